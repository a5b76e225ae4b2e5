//! `ccrecover salvage`.

use std::path::{Path, PathBuf};

use crate::api::salvage::{Packaging, write_bundle};
use crate::base::error::hinted;
use crate::base::home::data_dir;
use crate::base::text::count;
use crate::guard::restore_folder;
use crate::salvage::{AtStake, Contents, Omission, RawPath, Survey, SurveyOptions, Worktree};
use anyhow::Result;
use serde::Serialize;

use super::bundle_wording::{self, SHOWN, size, summary};
use crate::cli::Outcome;
use crate::cli::ui::{BAD, DIM, DOUBT, GOOD, PLAIN, Ui};
use crate::cli::wording::path_to_paste;

/// Save all uncommitted and unpushed work before a worktree is removed
///
/// Writes a private bundle with the staged and working versions of every changed file, untracked
/// and small ignored files, unpushed commits, stashes and any merge or rebase in progress. The
/// worktree is not changed. Exits 0 only when the bundle is checked and complete.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ccrecover salvage ../task && git worktree remove --force ../task
  ccrecover salvage --dry-run            show what would be saved
  ccrecover salvage --all                each worktree with something to lose
  ccrecover salvage --archive --self-contained --out ~/task.tar.gz")]
pub struct Args {
    /// The worktree, which may be half deleted [default: the current one]
    worktree: Option<PathBuf>,
    /// Where to write: a new folder or archive; with --all, a folder for the bundles
    /// [default: under ~/.local/share/ccrecover/bundles]
    #[arg(long, value_name = "BUNDLE")]
    out: Option<PathBuf>,
    /// Save every worktree of the repository that has something to lose
    #[arg(long)]
    all: bool,
    /// Make one .tar.gz instead of a folder
    #[arg(long)]
    archive: bool,
    /// Show the contents and size, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Keep all git-ignored files, even large ones and build folders
    #[arg(long)]
    all_ignored: bool,
    /// Include the pushed history too, so that restoring needs no repository
    #[arg(long)]
    self_contained: bool,
    /// The repository, for a worktree that has lost its .git
    #[arg(long, value_name = "PATH")]
    repo: Option<PathBuf>,
}

#[derive(Serialize)]
struct Report {
    /// Absent in a dry run.
    bundle: Option<RawPath>,
    complete: bool,
    worktree: RawPath,
    bytes: u64,
    contents: Contents,
    problems: Vec<String>,
    omitted: Vec<Omission>,
    #[serde(skip_serializing_if = "Option::is_none")]
    paths: Option<Vec<Row>>,
}

#[derive(Serialize)]
struct Row {
    status: String,
    path: RawPath,
}

#[derive(Serialize)]
struct AllReport {
    bundle: Option<RawPath>,
    complete: bool,
    worktrees: Vec<Report>,
    nothing_to_lose: Vec<RawPath>,
}

pub fn run(args: &Args, ui: &mut Ui) -> Result<Outcome> {
    let source = match &args.worktree {
        Some(path) => Worktree::find(path, args.repo.as_slice())?,
        None => Worktree::enclosing(Path::new(".")).ok_or_else(|| {
            hinted(
                "this folder is in no git worktree",
                "name the worktree to save: ccrecover salvage PATH",
            )
        })?,
    };
    let policy = SurveyOptions {
        all_ignored: args.all_ignored,
        self_contained: args.self_contained,
        without_siblings: args.all,
        most_bytes: None,
    };
    let out = match &args.out {
        Some(out) => std::path::absolute(out)?,
        None => {
            let now = chrono::Local::now().format("%Y%m%d-%H%M%S");
            let name = format!(
                "{}-{now}-{}",
                name_of(&source.root),
                &uuid::Uuid::new_v4().to_string()[..4]
            );
            std::path::absolute(data_dir()?)?
                .join("bundles")
                .join(name + if args.all { "" } else { args.extension() })
        }
    };
    if args.all {
        return save_all(args, &source, policy, &out, ui);
    }
    source.check_outside(&out)?;
    let report = save(args, &Survey::take(source, policy), &out, ui)?;
    if ui.json {
        ui.document(&report)?;
    } else {
        show(args, &report, ui);
    }
    Ok(Outcome::whole_if(report.problems.is_empty()))
}

impl Args {
    fn extension(&self) -> &'static str {
        if self.archive { ".tar.gz" } else { "" }
    }

    /// This command again, to be run for real or after a failure.
    fn again(&self, worktree: &RawPath) -> String {
        let flags = [
            (self.all, " --all"),
            (self.archive, " --archive"),
            (self.all_ignored, " --all-ignored"),
            (self.self_contained, " --self-contained"),
        ];
        let paths = [
            ("--out", self.out.as_ref().filter(|_| self.dry_run)),
            ("--repo", self.repo.as_ref()),
        ];
        let mut command = format!("ccrecover salvage {}", path_to_paste(&worktree.to_path()));
        command.extend(flags.iter().filter(|(set, _)| *set).map(|(_, flag)| *flag));
        command.extend(
            paths
                .iter()
                .filter_map(|(flag, path)| Some(format!(" {flag} {}", path_to_paste((*path)?)))),
        );
        command
    }
}

fn name_of(root: &Path) -> String {
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    name.trim_start_matches('.')
        .chars()
        .filter(|c| !c.is_control())
        .take(50)
        .collect()
}

fn save(args: &Args, survey: &Survey, out: &Path, ui: &Ui) -> Result<Report> {
    let worktree = RawPath::of(&survey.source.root);
    if args.dry_run {
        let paths = Some(
            survey
                .paths()
                .into_iter()
                .map(|(status, path)| Row { status, path })
                .collect(),
        );
        let (contents, problems, omitted) =
            (survey.contents(), survey.problems(), survey.omitted());
        return Ok(Report {
            bundle: None,
            complete: false,
            worktree,
            bytes: survey.estimated_bytes()?,
            contents,
            problems,
            omitted,
            paths,
        });
    }
    let packaging = if args.archive {
        Packaging::Archive
    } else {
        Packaging::Folder
    };
    let receipt = write_bundle(survey, out, packaging, &ui.progress("Saving"))?;
    let bytes = if args.archive {
        out.metadata()?.len()
    } else {
        receipt.bytes()
    };
    let (complete, contents, problems, omitted) = (
        receipt.complete,
        receipt.contents,
        receipt.problems,
        receipt.omitted,
    );
    Ok(Report {
        bundle: Some(RawPath::of(out)),
        complete,
        worktree,
        bytes,
        contents,
        problems,
        omitted,
        paths: None,
    })
}

fn show(args: &Args, report: &Report, ui: &mut Ui) {
    let Report {
        worktree, problems, ..
    } = report;
    let bytes = size(report.bytes);
    let (style, verdict, rest) = match &report.bundle {
        None => (
            PLAIN,
            "Would save ",
            format!("{worktree}, about {bytes}. Nothing was written."),
        ),
        Some(_) if report.complete => (
            GOOD,
            "Saved ",
            format!("{worktree}, checked and complete ({bytes})"),
        ),
        Some(_) => (
            BAD,
            "Incomplete: ",
            format!("only part of {worktree} is saved. Do not remove it yet."),
        ),
    };
    bundle_wording::headline(ui, style, verdict, &rest);
    bundle_wording::list(ui, PLAIN, "work", &[summary(&report.contents)], 1);
    let rows: Vec<_> = report
        .paths
        .iter()
        .flatten()
        .map(|row| format!("{} {}", row.status, row.path))
        .collect();
    bundle_wording::list(ui, PLAIN, "", &rows, 2 * SHOWN);
    bundle_wording::list(ui, PLAIN, "bundle", report.bundle.as_slice(), 1);
    bundle_wording::omissions(ui, &report.omitted, SHOWN);
    bundle_wording::list(ui, BAD, "problem", problems, SHOWN);
    mention_if_gone(worktree, ui);
    ui.line("");
    mention_all_ignored(&report.omitted, ui);
    let Some(bundle) = &report.bundle else {
        ui.line("To save it:");
        return ui.command(&args.again(worktree));
    };
    if !report.complete {
        ui.line("Fix the problem, and then save it again:");
        ui.command(&args.again(worktree));
    }
    ui.line(if report.complete {
        "To bring it back:"
    } else {
        "To bring back the part that is saved:"
    });
    ui.command(&restore_command(bundle, worktree));
}

fn mention_if_gone(worktree: &RawPath, ui: &mut Ui) {
    if !worktree.to_path().exists() {
        let text = "Its folder is gone, so this is only what was staged or committed. \
                    `ccrecover locate` looks for the rest.";
        bundle_wording::list(ui, DOUBT, "warning", &[text], 1);
    }
}

fn mention_all_ignored<'a>(omitted: impl IntoIterator<Item = &'a Omission>, ui: &mut Ui) {
    if omitted.into_iter().any(Omission::is_ignored) {
        ui.styled(&[(
            DIM,
            "--all-ignored keeps the ignored files that were left out.",
        )]);
    }
}

pub fn restore_command(bundle: &RawPath, worktree: &RawPath) -> String {
    format!(
        "ccrecover restore {} --out {}",
        path_to_paste(&bundle.to_path()),
        path_to_paste(&restore_folder(&worktree.to_path()))
    )
}

fn save_all(
    args: &Args,
    source: &Worktree,
    policy: SurveyOptions,
    out: &Path,
    ui: &mut Ui,
) -> Result<Outcome> {
    let sources = source.siblings()?;
    sources
        .iter()
        .try_for_each(|source| source.check_outside(out))?;
    let (mut worktrees, mut nothing_to_lose, mut names) = (Vec::new(), Vec::new(), Vec::new());
    // A bare repository has no main worktree, so the first worktree is checked for the shared
    // branches and the stash.
    let mut at_stake = if sources.iter().all(Worktree::is_linked) {
        AtStake::Repository
    } else {
        AtStake::Worktree
    };
    for source in sources {
        let worktree = RawPath::of(&source.root);
        let survey = Survey::take(source, policy);
        if !survey.has_something_to_lose(std::mem::replace(&mut at_stake, AtStake::Worktree)) {
            nothing_to_lose.push(worktree);
            continue;
        }
        let mut name = name_of(&survey.source.root);
        while name.is_empty() || names.contains(&name.to_lowercase()) {
            name += "_";
        }
        names.push(name.to_lowercase());
        // One that fails must not keep the others from being saved.
        worktrees.push(
            save(args, &survey, &out.join(name + args.extension()), ui).unwrap_or_else(|error| {
                let (contents, problems) = (survey.contents(), vec![format!("{error:#}")]);
                Report {
                    bundle: None,
                    complete: false,
                    worktree,
                    bytes: 0,
                    contents,
                    problems,
                    omitted: Vec::new(),
                    paths: None,
                }
            }),
        );
    }
    let whole = worktrees.iter().all(|report| report.problems.is_empty());
    let written = worktrees.iter().any(|report| report.bundle.is_some());
    let report = AllReport {
        bundle: written.then(|| RawPath::of(out)),
        complete: whole && !args.dry_run,
        worktrees,
        nothing_to_lose,
    };
    if ui.json {
        ui.document(&report)?;
    } else {
        show_all(args, &report, &RawPath::of(&source.root), ui);
    }
    Ok(Outcome::whole_if(whole))
}

fn show_all(args: &Args, all: &AllReport, start: &RawPath, ui: &mut Ui) {
    let Some(first) = all.worktrees.first() else {
        return ui.line(format!(
            "Nothing to save: no uncommitted or unpushed work in {}.",
            count(all.nothing_to_lose.len(), "worktree")
        ));
    };
    let (number, bytes) = (
        count(all.worktrees.len(), "worktree"),
        size(all.worktrees.iter().map(|report| report.bytes).sum()),
    );
    let (style, verdict, rest) = match &all.bundle {
        _ if args.dry_run => (
            PLAIN,
            "Would save ",
            format!("{number}, about {bytes}. Nothing was written."),
        ),
        Some(folder) if all.complete => (
            GOOD,
            "Saved ",
            format!("{number}, checked and complete ({bytes}), in {folder}"),
        ),
        _ => (
            BAD,
            "Incomplete: ",
            "do not remove the worktrees marked partial yet.".to_owned(),
        ),
    };
    bundle_wording::headline(ui, style, verdict, &rest);
    let listed = all
        .worktrees
        .iter()
        .map(|report| &report.worktree)
        .chain(&all.nothing_to_lose);
    let listed: Vec<PathBuf> = listed.map(RawPath::to_path).collect();
    for report in &all.worktrees {
        let (style, label) = if report.problems.is_empty() {
            (GOOD, "saved")
        } else {
            (BAD, "partial")
        };
        bundle_wording::list(
            ui,
            style,
            label,
            &[format!(
                "{}: {}",
                report.worktree,
                summary(&report.contents)
            )],
            1,
        );
        let is_unlisted = |omission: &&Omission| {
            !listed.contains(&report.worktree.to_path().join(omission.path.to_path()))
        };
        bundle_wording::omissions(ui, report.omitted.iter().filter(is_unlisted), 2);
        mention_if_gone(&report.worktree, ui);
        bundle_wording::list(ui, BAD, "problem", &report.problems, 2);
    }
    if !all.nothing_to_lose.is_empty() {
        bundle_wording::list(
            ui,
            DIM,
            "skipped",
            &[format!(
                "{} with nothing to lose",
                count(all.nothing_to_lose.len(), "worktree")
            )],
            1,
        );
    }
    ui.line("");
    mention_all_ignored(all.worktrees.iter().flat_map(|report| &report.omitted), ui);
    match &first.bundle {
        Some(bundle) if all.complete => {
            ui.line("To bring one back:");
            ui.command(&restore_command(bundle, &first.worktree));
        }
        _ => {
            ui.line(if args.dry_run {
                "To save them:"
            } else {
                "Fix the problems, and then save them again:"
            });
            ui.command(&args.again(start));
        }
    }
}
