//! `history`: every version of one file.

use std::path::Path;

use crate::base::error::hinted;
use crate::base::paths::{self, AbsPath, Project};
use crate::base::text::{count, grouped, one_line};
use crate::facts::Time;
use crate::model::status::FileStatus;
use crate::model::versions::Versions;
use crate::replay::Replay;
use anyhow::Result;
use serde::Serialize;
use similar::TextDiff;

use super::replay::{Selection, globs, style_of};
use super::ui::{BAD, BOLD, COMMAND, DIM, GOOD, PLAIN, Ui};
use super::wording::{self, WIDTH, cell, short};
use super::{Common, Outcome, moment};
use crate::api::project::absolute;

const MATCHES_SHOWN: usize = 12;

/// List, show and compare every version of one file
///
/// That includes your own version from before the first edit, and versions that were later deleted or reverted.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ccrecover history src/cart.js
  ccrecover history cart.js --project ~/shop --diff 3
  ccrecover history '*.env' --show 1 > .env")]
pub struct Args {
    /// The file: its path, only its name, or a glob
    path: String,
    #[command(flatten)]
    selection: Selection,
    /// Print the bytes of version N
    #[arg(long, value_name = "N", conflicts_with = "diff")]
    show: Option<usize>,
    /// Print what version N changed
    #[arg(long, value_name = "N")]
    diff: Option<usize>,
}

#[derive(Serialize)]
struct Document<'a> {
    path: &'a str,
    versions: Vec<Listed<'a>>,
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
    cause: String,
    status: FileStatus,
    bytes: Option<usize>,
}

pub fn run(args: &Args, common: &Common, ui: &mut Ui) -> Result<Outcome> {
    let replay = replay(args, common, ui)?;
    let project = &replay.world.context.project;
    let (path, versions) = choose(&args.path, &replay)?;
    let name = project.relative(path).unwrap_or(path);
    let mut document = Document {
        path: name,
        versions: listed(versions),
        text: None,
        diff: None,
    };
    let chosen = args
        .show
        .or(args.diff)
        .map(|number| index_of(number, versions))
        .transpose()?;
    match chosen {
        Some(index) if args.show.is_some() => {
            let bytes = bytes_of(versions, index)?;
            if !ui.json {
                ui.bytes(&bytes);
            }
            document.text = Some(String::from_utf8_lossy(&bytes).into_owned());
        }
        Some(index) => document.diff = Some(diff(name, versions, index)?),
        None => {}
    }
    match (&document.diff, chosen) {
        _ if ui.json => ui.document(&document)?,
        (Some(diff), _) => print_diff(diff, ui),
        (None, None) => print_list(&document, &args.selection.words(project), common, ui),
        (None, Some(_)) => {}
    }
    let is_uncertain =
        chosen.is_some_and(|index| versions.list[index].status == FileStatus::Uncertain);
    if is_uncertain {
        ui.warn("this version is uncertain: something may have changed the file unseen");
    }
    Ok(if is_uncertain {
        Outcome::Gaps
    } else {
        Outcome::Whole
    })
}

fn replay(args: &Args, common: &Common, ui: &mut Ui) -> Result<Replay> {
    let mut selection = args.selection.clone();
    let here = AbsPath::new(&absolute(".")?);
    // For an absolute path outside the current directory, the project is the checkout that holds
    // the file, or else its folder.
    if selection.project.is_none()
        && paths::is_absolute(&args.path)
        && !AbsPath::new(&args.path).is_within(&here)
    {
        let file = AbsPath::new(&args.path);
        let checkout = file
            .ancestors()
            .find(|folder| Path::new(&**folder).join(".git").exists());
        selection.project = checkout
            .or_else(|| file.parent())
            .map(|folder| folder.to_string());
    }
    let gathered = selection.gather(&[], common, ui)?;
    let matches = matcher(&args.path, &gathered.project)?;
    let recovery = selection.recover(&gathered, None, &|path| matches(path).is_some())?;
    Ok(recovery.replay)
}

/// Ranks a path against what the user typed: 0 for an exact match, 1 for a match by name or glob.
fn matcher(
    given: &str,
    project: &Project,
) -> Result<impl Fn(&AbsPath) -> Option<u8> + Sync + use<>> {
    let platform = paths::Platform::of(&project.spelled);
    let exact = [
        project.resolve(given, &project.root, platform),
        AbsPath::new(&absolute(given)?),
    ];
    // A name that is no valid glob, such as one with an open bracket, can still match literally.
    let glob = globs(&[format!("**/{}", given.trim_start_matches('/'))]).or_else(|_| globs(&[]))?;
    let suffix = format!("/{given}");
    Ok(move |path: &AbsPath| {
        if exact.contains(path) {
            Some(0)
        } else {
            (path.ends_with(&suffix) || glob.is_match(&path[1..])).then_some(1)
        }
    })
}

fn choose<'r>(given: &str, replay: &'r Replay) -> Result<(&'r AbsPath, &'r Versions)> {
    let project = &replay.world.context.project;
    let matches = matcher(given, project)?;
    let rank = |path: &AbsPath| matches(path).map(|rank| (rank, project.relative(path).is_none()));
    let best = replay.versions.keys().filter_map(rank).min();
    let found: Vec<_> = replay
        .versions
        .iter()
        .filter(|(path, _)| best.is_some() && rank(path) == best)
        .collect();
    let names = || {
        found
            .iter()
            .take(MATCHES_SHOWN)
            .map(|(path, _)| wording::word(project.relative(path).unwrap_or(path)))
            .collect::<Vec<_>>()
    };
    match found[..] {
        [only] => Ok(only),
        [] => Err(hinted(
            format!(
                "no session in {} read or changed a file like {given}",
                project.spelled
            ),
            "try part of its name as a glob, such as '*cart*', or name another project with --project",
        )),
        _ => Err(hinted(
            format!("{given} fits {}", count(found.len(), "file")),
            format!("give one of them, such as:\n{}", names().join("\n")),
        )),
    }
}

fn listed(versions: &Versions) -> Vec<Listed<'_>> {
    let listed = versions
        .list
        .iter()
        .zip(1..)
        .map(|(version, number)| Listed {
            number,
            time: version.call_context.time,
            session: &version.call_context.session,
            call: &version.call_context.call_id,
            cause: version.cause.to_string(),
            status: version.status,
            bytes: version.size,
        });
    listed.collect()
}

fn index_of(number: usize, versions: &Versions) -> Result<usize> {
    let index = number
        .checked_sub(1)
        .filter(|&index| index < versions.list.len());
    index.ok_or_else(|| {
        hinted(
            format!("there is no version {number}"),
            format!("choose one from 1 to {}", versions.list.len()),
        )
    })
}

fn bytes_of(versions: &Versions, index: usize) -> Result<Vec<u8>> {
    versions.bytes(index).ok_or_else(|| {
        hinted(
            format!("version {} has no content to show: it is {}", index + 1, versions.list[index].status.name()),
            "choose a version that is listed with a size; `ccrecover replay` writes what is known of a partial file",
        )
    })
}

fn diff(name: &str, versions: &Versions, index: usize) -> Result<String> {
    let is_deleted = |index: usize| versions.list[index].status == FileStatus::Deleted;
    let new = if is_deleted(index) {
        Vec::new()
    } else {
        bytes_of(versions, index)?
    };
    let earlier =
        (0..index).rfind(|&index| versions.list[index].size.is_some() || is_deleted(index));
    let old = earlier
        .and_then(|index| versions.bytes(index))
        .unwrap_or_default();
    let (old, new) = (String::from_utf8_lossy(&old), String::from_utf8_lossy(&new));
    let diff = TextDiff::configure()
        .timeout(std::time::Duration::from_secs(2))
        .diff_lines(&*old, &*new);
    Ok(diff
        .unified_diff()
        .header(&format!("a/{name}"), &format!("b/{name}"))
        .to_string())
}

fn print_diff(diff: &str, ui: &mut Ui) {
    if diff.is_empty() {
        return ui.warn("this version has the same bytes as the one before it");
    }
    for (index, line) in diff.lines().enumerate() {
        let style = match line.bytes().next() {
            _ if index < 2 => BOLD,
            Some(b'+') => GOOD,
            Some(b'-') => BAD,
            Some(b'@') => COMMAND,
            _ => PLAIN,
        };
        ui.styled(&[(style, line)]);
    }
}

fn print_list(document: &Document<'_>, selection: &[String], common: &Common, ui: &mut Ui) {
    ui.styled(&[(
        BOLD,
        &format!(
            "{} has {}",
            document.path,
            count(document.versions.len(), "version")
        ),
    )]);
    ui.line("");
    let time_width = document
        .versions
        .iter()
        .map(|version| moment::short(version.time).len())
        .max()
        .unwrap_or(0);
    for version in &document.versions {
        let size = version
            .bytes
            .map(|bytes| format!("{} B", grouped(bytes)))
            .unwrap_or_default();
        let start = format!(
            "{:>4}  {:>time_width$}  ",
            version.number,
            moment::short(version.time)
        );
        let (session, status) = (
            cell(short(version.session), 8),
            format!("  {:<9}", version.status.name()),
        );
        let cause = one_line(&version.cause, WIDTH - start.len() - 31);
        ui.styled(&[
            (PLAIN, &start),
            (DIM, &session),
            (style_of(version.status), &status),
            (PLAIN, &format!("{size:>10}  {cause}")),
        ]);
    }
    if let Some(last) = document
        .versions
        .iter()
        .rfind(|version| version.bytes.is_some())
    {
        let number = last.number.to_string();
        let words = ["history", document.path]
            .into_iter()
            .chain(selection.iter().map(String::as_str))
            .chain(["--show", &number]);
        ui.line("");
        ui.line("To print a version (--diff shows what it changed):");
        ui.command(&wording::ccrecover(common, &words.collect::<Vec<_>>()));
    }
}
