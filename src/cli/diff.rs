//! `diff`: a git patch of a loss, a session or a stretch of time.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::history::{ScopeArgs, query_of};
use super::replay::Selection;
use super::ui::{BAD, GOOD, PLAIN, Ui};
use super::wording::{self, place, screen_width};
use super::{Common, Outcome, pager};
use crate::api::losses::Assess;
use crate::api::project::{ProjectQuery, absolute};
use crate::base::text::{count, grouped};
use crate::git::patch::{FileChange, LineCounts};
use crate::history::nesting::nested_projects;
use crate::history::{Diff, Doubted, export};
use crate::losses::checkout_of;

/// Print lost work, or a session's changes, as a git patch
///
/// By default it shows all recorded work that is missing from your files, as `undo` would merge it in. In a pipe it is a
/// plain patch for `git apply`. Changes that only came from a checkout or a pull are left out, and
/// files that may be wrong are named on standard error.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ccrecover diff                                  all missing work
  ccrecover diff 3fa9c1 --stat                    a summary of one loss
  ccrecover diff --session 5e1cb08f > work.patch
  ccrecover diff --since 'yesterday 2pm' --until yesterday")]
pub struct Args {
    /// A loss's id, as `ccrecover locate` and `ccrecover history` show it
    #[arg(value_name = "LOSS", conflicts_with_all = ["session", "since", "until"])]
    loss: Option<String>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    scope: ScopeArgs,
    /// Only count the changed lines of each file
    #[arg(long)]
    stat: bool,
    /// Write the patched files into this folder, instead of printing the patch
    #[arg(long, value_name = "DIR", conflicts_with = "stat")]
    out: Option<PathBuf>,
}

#[derive(Serialize)]
struct Document<'a> {
    project: &'a str,
    files: Vec<Listed<'a>>,
    doubted: &'a [Doubted],
    nested_projects: &'a [String],
    warnings: &'a [String],
    /// Bytes that are not UTF-8 are replaced here, and are exact only without `--json`.
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<String>,
}

#[derive(Serialize)]
struct Listed<'a> {
    path: &'a str,
    change: Kind,
    renamed_from: Option<&'a str>,
    /// `None` for a binary file.
    lines: Option<LineCounts>,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    Added,
    Deleted,
    Renamed,
    Modified,
}

/// A patch, and the project that it is for.
struct Found {
    project: PathBuf,
    diff: Diff,
    /// The repositories below the project whose changes are left out.
    nested: Vec<String>,
    warnings: Vec<String>,
}

pub fn run(args: &Args, common: &Common, ui: &mut Ui) -> Result<Outcome> {
    let Found {
        project,
        diff,
        nested,
        warnings,
    } = if args.scope.is_given() {
        what_changed(args, common, ui)?
    } else {
        what_the_disk_lacks(args, query_of(&args.selection, common), common, ui)?
    };
    for folder in &nested {
        ui.warn(format!(
            "{folder} is a repository of its own, so name it with --project"
        ));
    }
    let files: Vec<Listed<'_>> = diff.changes.iter().map(Listed::of).collect();
    if let Some(folder) = args.out.as_ref().filter(|_| !files.is_empty()) {
        export::to_folder(folder, &diff.new_files())?;
    }
    if ui.json {
        let patch = (!args.stat).then(|| diff.patch()).transpose()?;
        ui.document(&Document {
            project: &project.to_string_lossy(),
            files,
            doubted: &diff.doubted,
            nested_projects: &nested,
            warnings: &warnings,
            patch: patch.map(|patch| String::from_utf8_lossy(&patch).into_owned()),
        })?;
    } else if files.is_empty() {
        explain_empty(&project, args, ui);
    } else if let Some(folder) = &args.out {
        let written = count(diff.new_files().len(), "file");
        ui.line(format!("Wrote {written} into {}", folder.display()));
    } else if args.stat {
        print_stat(&files, ui);
    } else {
        pager::show_patch(&diff.patch()?, ui);
    }
    warn_of_doubts(&diff, ui);
    Ok(Outcome::whole_if(
        diff.doubted.is_empty() && nested.is_empty(),
    ))
}

fn what_changed(args: &Args, common: &Common, ui: &mut Ui) -> Result<Found> {
    let (history, scope) = args.scope.open(&args.selection, common, ui)?;
    let nested = history.nested_projects_changed(&scope);
    Ok(Found {
        project: history.folder().to_owned(),
        diff: history.diff(&scope),
        nested: nested.iter().map(ToString::to_string).collect(),
        warnings: history.warnings.clone(),
    })
}

fn what_the_disk_lacks(
    args: &Args,
    mut query: ProjectQuery,
    common: &Common,
    ui: &mut Ui,
) -> Result<Found> {
    if query.path.is_none() {
        let checkout = checkout_of(Path::new(&absolute(".")?));
        query.path = Some(checkout.to_string_lossy().into_owned());
    }
    let assessed = Assess {
        claude: &common.claude_dir()?,
        query: &query,
        repositories: &args.selection.repo,
        progress: &ui.progress("Reading transcripts"),
    }
    .run()?;
    let (assessment, recovery) = (&assessed.assessment, assessed.recovery.as_ref());
    let replay = recovery.map(|recovery| &recovery.replay);
    ui.hide(&assessed.gathered.evidence.prompt_secrets);
    let mut diff = match (&args.loss, replay) {
        (Some(id), _) => Diff::of_losses(assessment, &[assessment.find(id)?], replay)?,
        (None, Some(replay)) if !assessment.exists => Diff::of_final_state(replay),
        (None, None) if assessment.losses.is_empty() => {
            return Err(assessed.gathered.nothing_found());
        }
        (None, _) => Diff::of_all_losses(assessment, replay)?,
    };
    let mut nested = Vec::new();
    if let Some(replay) = replay {
        let root = &replay.world.context.project.root;
        for folder in nested_projects(replay) {
            if diff.remove_folder(folder.below(root).unwrap_or_default()) {
                nested.push(folder.to_string());
            }
        }
    }
    if let ([only], []) = (&nested[..], &diff.changes[..]) {
        query.path = Some(only.clone());
        return what_the_disk_lacks(args, query, common, ui);
    }
    let warnings = recovery.map(|it| it.warnings()).unwrap_or_default();
    wording::warn(warnings, ui);
    Ok(Found {
        project: assessment.root.clone(),
        diff,
        nested,
        warnings: warnings.to_vec(),
    })
}

/// A pipe gets an empty patch, and nothing else.
fn explain_empty(project: &Path, args: &Args, ui: &mut Ui) {
    let project = place(project);
    let text = if args.scope.is_given() {
        format!("No change to show in {project}. `ccrecover history` lists the work.")
    } else {
        format!(
            "No recoverable work is missing from {project}. --session and --since show past work."
        )
    };
    if io::stdout().is_terminal() {
        ui.line(text)
    } else {
        ui.warn(text)
    }
}

impl<'a> Listed<'a> {
    fn of(change: &'a FileChange) -> Self {
        let old_path = change.old.as_ref().map(|old| old.path.as_str());
        let renamed_from = old_path.filter(|old| *old != change.path());
        Self {
            path: change.path(),
            change: match (&change.old, &change.new) {
                (None, _) => Kind::Added,
                (_, None) => Kind::Deleted,
                _ if renamed_from.is_some() => Kind::Renamed,
                _ => Kind::Modified,
            },
            renamed_from,
            lines: change.line_counts(),
        }
    }

    fn label(&self) -> String {
        match (&self.change, self.renamed_from) {
            (_, Some(old)) => format!("{old} => {}", self.path),
            (Kind::Added, _) => format!("{} (new)", self.path),
            (Kind::Deleted, _) => format!("{} (gone)", self.path),
            _ => self.path.to_owned(),
        }
    }
}

fn print_stat(files: &[Listed<'_>], ui: &mut Ui) {
    let widths = files.iter().map(|file| file.label().width());
    let name_columns = widths.max().unwrap_or(0).min(screen_width() * 5 / 8);
    let counts = files.iter().filter_map(|file| file.lines);
    let most = counts.clone().map(|it| it.added + it.removed).max();
    let (most, room) = (most.unwrap_or(0), screen_width() - name_columns - 12);
    let scaled = |lines: usize| (lines * room).div_ceil(most.max(room));
    for file in files {
        let (label, lines) = (file.label(), file.lines.unwrap_or_default());
        let padding = " ".repeat(name_columns.saturating_sub(label.width()));
        let total = match file.lines {
            Some(_) => (lines.added + lines.removed).to_string(),
            None => "Bin".to_owned(),
        };
        let gap = if lines == LineCounts::default() {
            ""
        } else {
            " "
        };
        ui.styled(&[
            (PLAIN, &format!(" {label}{padding} | {total:>5}{gap}")),
            (GOOD, &"+".repeat(scaled(lines.added))),
            (BAD, &"-".repeat(scaled(lines.removed))),
        ]);
    }
    let total = counts.fold(LineCounts::default(), |sum, more| sum + more);
    ui.line(format!(
        " {} changed, {}(+), {}(-)",
        count(files.len(), "file"),
        count(total.added, "insertion"),
        count(total.removed, "deletion")
    ));
}

/// `+12 -3`. It is empty if no line is known to have changed.
pub fn signed(lines: Option<LineCounts>) -> String {
    let LineCounts { added, removed } = lines.unwrap_or_default();
    let parts = [('+', added), ('-', removed)].into_iter();
    let parts: Vec<String> = parts
        .filter(|(_, lines)| *lines > 0)
        .map(|(sign, lines)| format!("{sign}{}", grouped(lines)))
        .collect();
    parts.join(" ")
}

/// Names every doubted file, and gives each reason once.
pub fn warn_of_doubts(diff: &Diff, ui: &mut Ui) {
    let mut by_reason: BTreeMap<(bool, &str), Vec<&str>> = BTreeMap::new();
    for doubted in &diff.doubted {
        let paths = by_reason.entry((doubted.in_patch, &doubted.reason));
        paths.or_default().push(&doubted.path);
    }
    for ((in_patch, reason), paths) in by_reason {
        let verdict = if in_patch { "may be wrong" } else { "left out" };
        let names = wording::wrapped(
            &format!("{verdict}: {}", paths.join(", ")),
            screen_width() - "warning: ".len(),
        );
        let start = if paths.len() > 1 { "for each, " } else { "" };
        let reason = wording::wrapped(&format!("({start}{reason})"), screen_width() - 2);
        ui.warn([names, reason].concat().join("\n"));
    }
}
