//! `history FILE`: lists, shows, compares and restores the versions of one file.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

use super::{Args, query_of, with_reader};
use crate::api::project::absolute;
use crate::base::error::hinted;
use crate::base::paths::{self, AbsPath};
use crate::base::text::{count, grouped, one_line};
use crate::cli::diff::{signed, warn_of_doubts};
use crate::cli::replay::{Selection, style_of};
use crate::cli::ui::{BOLD, DIM, PLAIN, Ui};
use crate::cli::undo::{Consent, restore_files};
use crate::cli::wording::{self, place, screen_width, short};
use crate::cli::{Common, Outcome, moment, pager};
use crate::facts::Time;
use crate::git::patch::LineCounts;
use crate::history::nesting::checkout_holding;
use crate::history::{Comparison, FileHistory, FileName, export};
use crate::model::status::FileStatus;

/// The least room that a version's cause gets, even if the row grows too wide.
const CAUSE_COLUMNS: usize = 24;

#[derive(Serialize)]
struct Document<'a> {
    project: &'a str,
    path: &'a str,
    versions: Vec<Listed<'a>>,
    /// The version from before a loss, or else the last one with content.
    suggested: Option<usize>,
    warnings: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<String>,
}

#[derive(Serialize)]
struct Listed<'a> {
    number: usize,
    time: Time,
    session: &'a str,
    call: &'a str,
    source: &'static str,
    cause: String,
    status: FileStatus,
    bytes: Option<usize>,
    prompt: Option<&'a str>,
    lines: Option<LineCounts>,
    reason: Option<String>,
}

pub(super) fn run(typed: &str, args: &Args, common: &Common, ui: &mut Ui) -> Result<Outcome> {
    let name = FileName::new(typed, AbsPath::new(&absolute(typed)?));
    let mut query = query_of(&args.selection, common);
    // For an absolute path outside the current directory, the project is the checkout that holds
    // the file, or else its folder.
    let path = AbsPath::new(typed);
    if paths::is_absolute(typed) && !path.is_within(&AbsPath::new(&absolute(".")?)) {
        let folder = checkout_holding(&path).or_else(|| path.parent());
        query.path = query.path.or(folder.map(|folder| folder.to_string()));
    }
    let found = with_reader(&args.selection, common, ui, |it| it.file(&query, &name))?;
    ui.hide(&found.history.replay.prompt_secrets);
    wording::warn(&found.history.warnings, ui);
    let file = found.history.file(&found.path);
    let file = file.context("the transcripts changed while they were read")?;
    let is_listing = args.show.is_none() && args.diff.is_none() && args.restore.is_none();
    if found.is_elsewhere && !is_listing {
        let project = place(found.history.folder());
        ui.warn(format!(
            "this project has no such file, so the one in {project} is used"
        ));
    }

    if let Some(number) = args.restore {
        let consent = if args.yes {
            Consent::Given
        } else {
            Consent::Ask
        };
        return restore_versions(&[(file, file.index_of(number)?)], consent, ui);
    }
    if let Some(number) = args.show {
        return show(file, file.index_of(number)?, args, ui);
    }
    if let Some(comparison) = args.diff {
        return compare(file, comparison, ui);
    }
    if ui.json {
        ui.document(&Document::of(file))?;
    } else {
        let project = found.is_elsewhere.then(|| found.history.folder());
        print_list(&Document::of(file), project, ui);
        print_hint(file, &args.selection, common, ui);
    }
    Ok(Outcome::Whole)
}

impl<'a> Document<'a> {
    fn of(file: FileHistory<'a>) -> Self {
        let mut versions = Vec::new();
        for (index, (version, lines)) in file.list().iter().zip(file.line_counts()).enumerate() {
            versions.push(Listed {
                number: index + 1,
                time: version.call_context.time,
                session: &version.call_context.session,
                source: version.call_context.source.name(),
                call: &version.call_context.call_id,
                cause: version.cause.to_string(),
                status: version.status,
                bytes: version.size,
                prompt: file.prompt(index),
                lines,
                reason: file.doubt(index),
            });
        }
        Self {
            project: &file.history.project().spelled,
            path: file.name(),
            versions,
            suggested: file.suggestion().map(|it| it.index + 1),
            warnings: &file.history.warnings,
            text: None,
            diff: None,
        }
    }
}

/// Puts one version of each file in place, through the plan, the question and the journal of `undo`.
pub fn restore_versions(
    versions: &[(FileHistory<'_>, usize)],
    consent: Consent,
    ui: &mut Ui,
) -> Result<Outcome> {
    let &(first, index) = versions.first().context("no file was chosen")?;
    let folder = first.history.folder();
    if !folder.is_dir() {
        return Err(hinted(
            format!(
                "{} is gone, so the file cannot be restored there",
                folder.display()
            ),
            format!(
                "write it into a new folder instead, with --show {} --out DIR",
                index + 1
            ),
        ));
    }
    let heading = match versions.len() {
        1 => format!("This restores version {} of {}.", index + 1, first.name()),
        files => format!("This restores the chosen versions of {files} files."),
    };
    let wanted = versions.iter().map(|(file, index)| file.wanted(*index));
    restore_files(
        ui,
        folder,
        &heading,
        wanted.collect::<Result<_>>()?,
        consent,
    )
}

fn show(file: FileHistory<'_>, index: usize, args: &Args, ui: &mut Ui) -> Result<Outcome> {
    let bytes = match file.known_text(index).filter(|_| args.partial) {
        Some(text) => text,
        None => file.bytes(index)?,
    };
    if let Some(folder) = &args.out {
        export::to_folder(folder, &[file.exported(index)?])?;
    }
    if ui.json {
        let text = Some(String::from_utf8_lossy(&bytes).into_owned());
        ui.document(&Document {
            text,
            ..Document::of(file)
        })?;
    } else if let Some(folder) = &args.out {
        ui.line(format!("Wrote {} into {}", file.name(), folder.display()));
    } else {
        ui.bytes(&bytes);
    }
    let status = file.list()[index].status;
    if status == FileStatus::Partial {
        ui.warn("only some lines of this version are known, and the gaps are marked");
    } else if let Some(reason) = file.doubt(index) {
        ui.warn(format!("this version is uncertain: {reason}"));
    }
    Ok(Outcome::whole_if(status == FileStatus::Exact))
}

fn compare(file: FileHistory<'_>, comparison: Comparison, ui: &mut Ui) -> Result<Outcome> {
    let diff = file.compare(comparison)?;
    let mut patch = diff.patch()?;
    // One step's change of text needs none of git's header lines.
    let is_plain_edit = diff.changes.iter().all(|change| {
        let sides = change.old.as_ref().zip(change.new.as_ref());
        sides.is_some_and(|(old, new)| old.mode == new.mode)
    });
    if comparison.old.is_none()
        && is_plain_edit
        && let Some(header_end) = memchr::memmem::find(&patch, b"\n--- ")
    {
        patch.drain(..=header_end);
    }
    if ui.json {
        let diff = Some(String::from_utf8_lossy(&patch).into_owned());
        ui.document(&Document {
            diff,
            ..Document::of(file)
        })?;
    } else if patch.is_empty() {
        ui.warn("the two versions are identical");
    } else {
        pager::show_patch(&patch, ui);
    }
    warn_of_doubts(&diff, ui);
    Ok(Outcome::whole_if(diff.doubted.is_empty()))
}

fn print_list(document: &Document<'_>, other_project: Option<&Path>, ui: &mut Ui) {
    let versions = &document.versions;
    let within = other_project.map(|project| format!(" in {}", place(project)));
    let (within, total) = (within.unwrap_or_default(), count(versions.len(), "version"));
    ui.styled(&[(BOLD, &format!("{}{within} has {total}", document.path))]);
    let times: Vec<Time> = versions.iter().map(|version| version.time).collect();
    let sizes: Vec<String> = versions.iter().map(size_of).collect();
    let changes: Vec<String> = versions.iter().map(|it| signed(it.lines)).collect();
    let widest = |cells: &[String]| cells.iter().map(String::len).max().unwrap_or(0);
    let (size_width, change_width) = (widest(&sizes), widest(&changes));
    let status_width = versions.iter().map(|it| it.status.name().len()).max();
    let status_width = status_width.unwrap_or(0);
    let mut turn = None;
    for (index, (version, time)) in versions.iter().zip(moment::column(&times)).enumerate() {
        let own_turn = (version.session, version.prompt);
        if turn.replace(own_turn) != Some(own_turn) {
            let prompt = one_line(version.prompt.unwrap_or_default(), screen_width() - 10);
            let heading = match version.session {
                "" => "outside any session".to_owned(),
                session => format!("{}  {prompt}", short(session)),
            };
            ui.line("");
            ui.styled(&[(DIM, heading.trim_end())]);
        }
        let start = format!("{:>4}  {time}  ", version.number);
        let status = format!("{:status_width$}", version.status.name());
        let numbers = format!(
            "  {:>size_width$}  {:change_width$}  ",
            sizes[index], changes[index]
        );
        let room = screen_width().saturating_sub(start.len() + status.len() + numbers.len());
        ui.styled(&[
            (PLAIN, &start),
            (style_of(version.status), &status),
            (PLAIN, &numbers),
            (PLAIN, &one_line(&version.cause, room.max(CAUSE_COLUMNS))),
        ]);
    }
}

fn size_of(version: &Listed<'_>) -> String {
    let size = version.bytes.map(|bytes| format!("{} B", grouped(bytes)));
    size.unwrap_or_default()
}

fn print_hint(file: FileHistory<'_>, selection: &Selection, common: &Common, ui: &mut Ui) {
    let Some(suggestion) = file.suggestion() else {
        return;
    };
    let number = (suggestion.index + 1).to_string();
    let mut flags = vec!["--show", &number];
    ui.line("");
    if file.list()[suggestion.index].status == FileStatus::Partial {
        ui.line("No version was recorded in full. To print the lines that were:");
        flags.push("--partial");
    } else if suggestion.was_lost {
        ui.line(format!(
            "Version {number} is the one that was lost. To print it (--restore puts it back):"
        ));
    } else {
        ui.line("To print a version (--diff shows what it changed):");
    }
    let project = selection.words(file.history.project());
    ui.command(&command_for(file.name(), &project, &flags, common));
}

/// A `history` command for one file. `project` holds the flags that choose its project.
pub fn command_for(name: &str, project: &[String], flags: &[&str], common: &Common) -> String {
    let start = if name.starts_with(['-', '~']) {
        "./"
    } else {
        ""
    };
    let name = format!("{start}{name}");
    let mut words = vec!["history", &name];
    words.extend(project.iter().map(String::as_str));
    words.extend(flags);
    wording::ccrecover(common, &words)
}
