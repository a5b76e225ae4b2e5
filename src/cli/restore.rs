//! `ccrecover restore`, and `verify` for a bundle.

use std::path::{Path, PathBuf};

use crate::api::{Restore, Restored};
use crate::base::error::hinted;
use crate::base::text::count;
use crate::guard::{bundle_with_id, snapshots_of};
use crate::salvage::{Bundle, Contents, Omission, RawPath, RestoreReport, is_bundle};
use anyhow::Result;
use serde::Serialize;

use super::bundle_wording::{self, SHOWN, summary};
use super::salvage::restore_command;
use crate::cli::Outcome;
use crate::cli::ui::{BAD, DOUBT, GOOD, PLAIN, Ui};
use crate::cli::wording::path_to_paste;

/// Restore a worktree from a salvage bundle or a guard snapshot
///
/// Brings back the files, index, HEAD, branches, stashes and any merge or rebase in progress as a
/// repository of its own, then compares it with the bundle. Nothing that exists is changed.
/// With --worktree it becomes a worktree of the original repository instead.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ccrecover restore ~/task.tar.gz --out ~/task-restored
  ccrecover restore ~/task.tar.gz --worktree ~/task
  ccrecover restore BUNDLE --out task --repo ~/fresh-clone
  ccrecover restore ~/shop               list guard's snapshots of that project
  ccrecover restore 3fa9c1e0 --out ~/shop-restored")]
pub struct Args {
    /// A bundle's folder or archive, a snapshot's id, or a project's path to list its snapshots
    #[arg(default_value = ".")]
    bundle: PathBuf,
    /// A new or empty folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// A new or empty folder, to become a worktree of the original repository on the saved branch
    #[arg(long, value_name = "DIR", conflicts_with = "out")]
    worktree: Option<PathBuf>,
    /// A clone that has the pushed commits, if the original repository is gone; repeat for submodules
    #[arg(long, value_name = "PATH")]
    repo: Vec<PathBuf>,
}

#[derive(Serialize)]
struct Report<'a> {
    bundle: RawPath,
    #[serde(skip_serializing_if = "Option::is_none")]
    out: Option<RawPath>,
    worktree: &'a RawPath,
    #[serde(flatten)]
    restored: RestoreReport,
    contents: &'a Contents,
    omitted: &'a [Omission],
}

pub fn run(args: &Args, ui: &mut Ui) -> Result<Outcome> {
    let path = match is_bundle(&args.bundle) {
        true => Some(args.bundle.clone()),
        false => bundle_with_id(&args.bundle.to_string_lossy())?,
    };
    let Some(path) = path else {
        return suggest_sources(&args.bundle, ui);
    };
    let Some(out) = args.out.as_ref().or(args.worktree.as_ref()) else {
        let worktree = Bundle::open(&path)?.receipt.worktree;
        let command = restore_command(&RawPath::of(&args.bundle), &worktree);
        return Err(hinted(
            "restore needs a new folder to write to",
            format!("name one with --out:\n{command}"),
        ));
    };
    let mut restore = args
        .repo
        .iter()
        .fold(Restore::new(&path), Restore::repository);
    if args.worktree.is_some() {
        restore = restore.linked_worktree();
    }
    report(&path, restore.run(out)?, Some(out), ui)
}

/// Prints the result of a restore. `out` is `None` for the trial restore of `verify`.
pub fn report(path: &Path, restored: Restored, out: Option<&Path>, ui: &mut Ui) -> Result<Outcome> {
    let Restored {
        receipt,
        report: restored,
    } = restored;
    let (worktree, contents, omitted) =
        (&receipt.worktree, &receipt.contents, &receipt.omitted[..]);
    let report = Report {
        bundle: RawPath::of(path),
        out: out.map(RawPath::of),
        worktree,
        restored,
        contents,
        omitted,
    };
    let RestoreReport {
        complete,
        files,
        problems,
        warnings,
        linked,
    } = &report.restored;
    if ui.json {
        return ui.document(&report).map(|()| Outcome::whole_if(*complete));
    }
    let files = count(*files, "file");
    let (style, word, rest) = match (&report.out, complete) {
        (Some(out), true) => (
            GOOD,
            "Restored ",
            format!("{files} into {out}, and all match the bundle"),
        ),
        (Some(out), false) => (
            BAD,
            "Incomplete: ",
            format!("restored {files} into {out}, but some of the work is missing"),
        ),
        (None, true) => (
            GOOD,
            "Verified: ",
            format!("every hash matches, and a trial restore of {files} does too"),
        ),
        (None, false) => (
            BAD,
            "Incomplete: ",
            format!("a trial restore gave {files}, but some of the work is missing"),
        ),
    };
    bundle_wording::headline(ui, style, word, &rest);
    let branch = contents
        .branch
        .as_ref()
        .map(|branch| format!(" on {branch}"))
        .unwrap_or_default();
    bundle_wording::list(
        ui,
        PLAIN,
        "saved",
        &[format!(
            "{}, from {worktree}{branch}",
            bundle_wording::time(receipt.created)
        )],
        1,
    );
    bundle_wording::list(ui, PLAIN, "work", &[summary(contents)], 1);
    if let Some(linked) = linked {
        let branch = linked.branch.as_deref().unwrap_or("a detached HEAD");
        let mut place = format!("of {}, on {branch}", linked.repository);
        place.extend(linked.detour.iter().map(|why| format!(", since {why}")));
        bundle_wording::list(ui, PLAIN, "worktree", &[place], 1);
        bundle_wording::list(ui, PLAIN, "kept as", &linked.pinned, SHOWN);
    }
    bundle_wording::omissions(ui, omitted, SHOWN);
    bundle_wording::list(ui, BAD, "problem", problems, SHOWN);
    bundle_wording::list(ui, DOUBT, "warning", warnings, SHOWN);
    ui.line("");
    match out {
        Some(_) if receipt.complete && !complete => {
            ui.line("The bundle is unchanged. Fix the problem, and then restore it again:");
            ui.command(&restore_command(&report.bundle, worktree));
        }
        Some(out) => {
            ui.line("To look at it:");
            let look = if out.join(".git").exists() {
                "git status"
            } else {
                "ls -A"
            };
            ui.command(&format!(
                "cd {} && {look}",
                path_to_paste(&std::path::absolute(out)?)
            ));
        }
        None => {
            ui.line("To bring it back:");
            ui.command(&restore_command(&report.bundle, worktree));
        }
    }
    Ok(Outcome::whole_if(*complete))
}

/// Handles an argument that is no bundle. It is probably a project, so this lists guard's snapshots
/// of it, or suggests a replay.
fn suggest_sources(project: &Path, ui: &mut Ui) -> Result<Outcome> {
    let inner = project
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    if let Some(bundle) = inner.filter(|path| path.is_dir() && is_bundle(path)).min() {
        let hint = format!("name one of them, such as {}", path_to_paste(&bundle));
        return Err(hinted(
            format!("{} is a folder of bundles", project.display()),
            hint,
        ));
    }
    let (snapshots, project) = (snapshots_of(project)?, &std::path::absolute(project)?);
    if snapshots.is_empty() {
        let replay = format!("ccrecover locate {}", path_to_paste(project));
        return Err(hinted(
            format!(
                "{} is not a bundle, and guard has no snapshot of it",
                project.display()
            ),
            format!("if it is a project, this shows how to get its work back:\n{replay}"),
        ));
    }
    if ui.json {
        ui.document(&serde_json::json!({ "complete": false, "snapshots": snapshots }))?;
    } else {
        let number = count(snapshots.len(), "snapshot");
        bundle_wording::headline(
            ui,
            PLAIN,
            "Guard has ",
            &format!(
                "{number} of {}. Nothing is restored yet.",
                project.display()
            ),
        );
        bundle_wording::snapshots(ui, &snapshots, 2 * SHOWN);
    }
    Ok(Outcome::Gaps)
}
