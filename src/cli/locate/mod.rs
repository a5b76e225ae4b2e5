//! `locate`: says where the work is, and ends with the one command to run next.

mod rows;

use std::path::{Path, PathBuf};

use crate::base::error::hinted;
use crate::base::paths::Project;
use crate::base::text::{count, one_line};
use crate::git::object::Id;
use crate::git::repository::Repository;
use crate::guard::snapshots_of;
use crate::losses::{self, Next, Report, Work, pin};
use crate::model::checkout::Proof;
use crate::replay::Replay;
use anyhow::Result;
use serde::Serialize;

use super::replay::Selection;
use super::ui::{BOLD, COMMAND, PLAIN, Ui};
use super::wording::{self, WIDTH, path_to_paste, place, word, wrapped};
use super::{Common, Outcome};
use crate::api::project::{Gathered, ReplayOptions, absolute};
use crate::base::progress::Silent;

const LABEL_WIDTH: usize = 15;

/// Say where your work is, and what to run next
///
/// Looks at the branch and its reflog, unreachable commits, stashes, dangling blobs, the indexes of
/// deleted worktrees, remote branches, guard's snapshots and the transcripts. Changes nothing without --pin.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ccrecover locate                         the work done in this folder
  ccrecover locate ~/task                  a worktree that is gone
  ccrecover locate ~/task --repo ~/shop    if its repository is not found
  ccrecover locate --pin                   keep what is lost safe from git gc")]
pub struct Args {
    /// The folder that the work was in, even if it is gone [default: the current directory]
    path: Option<String>,
    /// Another path where the same project lived
    #[arg(long, value_name = "PATH")]
    also: Vec<String>,
    /// A repository of the project that survives; further ones are searched too [default: found unaided]
    #[arg(long, value_name = "PATH")]
    repo: Vec<PathBuf>,
    /// Put each lost commit, stash, index and blob under refs/ccrecover/, safe from git gc
    #[arg(long)]
    pin: bool,
    /// As `replay` takes it.
    #[arg(long, hide = true, conflicts_with = "path")]
    project: Option<String>,
}

#[derive(Serialize)]
struct Document<'a> {
    /// Whether something is lost that the command in `next` brings back.
    lost: bool,
    next: &'a str,
    pinned: &'a [String],
    #[serde(flatten)]
    report: &'a Report,
    warnings: &'a [String],
}

pub fn run(args: &Args, common: &Common, ui: &mut Ui) -> Result<Outcome> {
    let path = absolute(
        args.path
            .as_ref()
            .or(args.project.as_ref())
            .map_or(".", String::as_str),
    )?;
    let path = losses::checkout_of(Path::new(&path));
    let selection = Selection {
        project: Some(path.to_string_lossy().into_owned()),
        also: args.also.clone(),
        repo: args.repo.clone(),
    };
    // Git alone still has answers on a machine where the client never ran.
    let has_transcripts = common.claude_dir.is_some()
        || common
            .claude_dir()?
            .roots()
            .iter()
            .any(|root| root.join("projects").exists());
    let gathered = has_transcripts
        .then(|| selection.gather(&[], common, ui))
        .transpose()?;
    let replay = gathered
        .as_ref()
        .map(|gathered| replay(&selection, gathered, &path))
        .transpose()?
        .flatten();
    let work = replay
        .as_ref()
        .zip(gathered.as_ref())
        .map(|(replay, gathered)| Work::new(replay, &gathered.evidence.timeline))
        .transpose()?;
    let repository = match replay
        .as_ref()
        .and_then(|replay| replay.world.context.repository.clone())
    {
        Some(repository) => Some(repository),
        None => losses::repository_of(&path, &args.repo)?.map(Into::into),
    };
    let mut warnings = gathered
        .as_ref()
        .map(|gathered| gathered.evidence.warnings.clone())
        .unwrap_or_default();
    let snapshots = snapshots_of(&path).unwrap_or_else(|error| {
        warnings.push(format!("cannot read guard's snapshots: {error:#}"));
        warnings.last().inspect(|warning| ui.warn(warning));
        Vec::new()
    });
    let mut report = Report::of(&path, repository.as_deref(), work.as_ref(), snapshots);
    let pinned = match (args.pin, &repository) {
        (false, _) => Vec::new(),
        (true, Some(repository)) => pin::all(repository, &mut report)?,
        (true, None) => {
            return Err(hinted(
                "no repository was found, so there is nothing to pin",
                "name one with --repo",
            ));
        }
    };
    let next = report.next(repository.as_deref());
    let (heading, command) = Step {
        args,
        common,
        report: &report,
        selection: &selection,
        repository: repository.as_deref(),
    }
    .words(&next);
    if ui.json {
        ui.document(&Document {
            lost: next.recovers(),
            next: &command,
            pinned: &pinned,
            report: &report,
            warnings: &warnings,
        })?;
    } else {
        print(&report, &headline(&report, &next), ui);
        if args.pin {
            ui.line(format!(
                "Added {} under refs/ccrecover/.",
                count(pinned.len(), "pin")
            ));
        }
        ui.line(heading);
        ui.command(&command);
    }
    Ok(if has_any_source(&report) {
        Outcome::Whole
    } else {
        Outcome::Gaps
    })
}

/// Replays the project. If no repository is found for it, tries those nearby, and takes the first
/// on which more commits get their original ids back.
fn replay(selection: &Selection, gathered: &Gathered, path: &Path) -> Result<Option<Replay>> {
    let replay_with = |repositories: &[PathBuf]| {
        gathered.replay(&ReplayOptions {
            repositories,
            until: None,
            keep_versions: &|_| true,
            progress: &Silent,
        })
    };
    let Some(alone) = replay_with(&selection.repo)? else {
        return Ok(None);
    };
    let proven = |replay: &Replay| {
        replay
            .world
            .git
            .commits
            .iter()
            .filter(|commit| !matches!(commit.proof, Proof::None))
            .count()
    };
    if alone.world.context.repository.is_some() || proven(&alone) == alone.world.git.commits.len() {
        return Ok(Some(alone));
    }
    let better = losses::likely_repositories(path, &alone)
        .into_iter()
        .filter_map(|repository| replay_with(&[repository]).ok()?)
        .find(|replay| proven(replay) > proven(&alone));
    Ok(better.or(Some(alone)))
}

fn print(report: &Report, headline: &str, ui: &mut Ui) {
    wrapped(headline, WIDTH)
        .iter()
        .for_each(|line| ui.styled(&[(BOLD, line)]));
    ui.line("");
    for row in rows::rows(report) {
        for (at, line) in wrapped(&row.text, WIDTH - LABEL_WIDTH).iter().enumerate() {
            let label = format!(
                "  {:<1$}",
                if at == 0 { row.label } else { "" },
                LABEL_WIDTH - 2
            );
            ui.styled(&[(row.style, &label), (PLAIN, line)]);
        }
        if let Some(command) = &row.command {
            ui.styled(&[(PLAIN, &" ".repeat(LABEL_WIDTH)), (COMMAND, command)]);
        }
    }
    ui.line("");
}

/// Whether there was a repository, a transcript or a snapshot to look in.
fn has_any_source(report: &Report) -> bool {
    report.repository.is_some() || report.transcripts.is_some() || !report.snapshots.is_empty()
}

fn headline(report: &Report, next: &Next<'_>) -> String {
    match next {
        Next::Restore(_) => "Your work is in one of guard's snapshots".to_owned(),
        Next::Worktree { .. } | Next::Files { .. } | Next::Commits { .. } => {
            let Some(work) = &report.transcripts else {
                return String::new();
            };
            let files = work.lost_files.len()
                + if work.ends_in_loss {
                    work.discarded_files
                } else {
                    0
                };
            let parts = [
                (work.lost_commits, "commit"),
                (files, "uncommitted file"),
                (work.incomplete_files.len(), "incomplete file"),
            ];
            let parts: Vec<String> = parts
                .into_iter()
                .filter(|part| part.0 > 0)
                .map(|(number, what)| count(number, what))
                .collect();
            format!("Your work can be brought back: {}", parts.join(", "))
        }
        Next::Branch { tip, .. } => format!(
            "Git still has {} that no branch shows",
            count(tip.commits, "commit")
        ),
        Next::Pin | Next::Staged { .. } => "Git still has what was staged in the folder".to_owned(),
        Next::Unstash(_) => "Git still has a stash that was dropped".to_owned(),
        Next::Blob(_) => "Git still has content that was staged and never committed".to_owned(),
        Next::Locate(_) => {
            "Nothing of this folder is lost, but a worktree of it is gone".to_owned()
        }
        Next::CheckOut { branch, .. } | Next::Log(branch) => {
            format!("Nothing is lost that left a trace: the work is on {branch}")
        }
        Next::Status => "Nothing is lost that left a trace: the work is in the folder".to_owned(),
        Next::Fetch | Next::Scan if has_any_source(report) => {
            "No lost work was found here".to_owned()
        }
        Next::Fetch | Next::Scan => {
            format!(
                "No repository, session or snapshot knows {}",
                place(&report.path, WIDTH / 2)
            )
        }
    }
}

/// Puts the next step into words.
struct Step<'a> {
    args: &'a Args,
    common: &'a Common,
    report: &'a Report,
    selection: &'a Selection,
    repository: Option<&'a Repository>,
}

impl Step<'_> {
    fn words(&self, next: &Next<'_>) -> (&'static str, String) {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let undo = |undo_loss: bool| undo_loss.then_some("--undo-loss");
        match next {
            Next::Restore(snapshot) => (
                "To restore it into a new folder:",
                snapshot.restore_command.clone(),
            ),
            Next::Worktree { folder, undo_loss } => (
                "To bring it back, as a git worktree:",
                self.replay(
                    ["--worktree", &text(folder)]
                        .into_iter()
                        .chain(undo(*undo_loss)),
                ),
            ),
            Next::Files {
                folder,
                commits,
                undo_loss,
            } => {
                let folder = text(folder);
                let flags = ["--out", &folder]
                    .into_iter()
                    .chain(commits.then_some("--commits"))
                    .chain(undo(*undo_loss));
                ("To bring it back, into a new folder:", self.replay(flags))
            }
            Next::Commits { name } => (
                "To bring it back, on a new branch:",
                self.replay(["--branch", name]),
            ),
            Next::Branch { tip, name } => (
                "To put it on a branch:",
                self.git(&format!("branch {} {}", word(name), unambiguous(tip.id))),
            ),
            Next::Pin => (
                "To make a commit of it, safe from a prune:",
                self.locate(&self.report.path, &["--pin"]),
            ),
            Next::Staged { index, name } => (
                "To put it on a branch:",
                self.git(&format!(
                    "branch {} {}",
                    word(name),
                    unambiguous(index.commit)
                )),
            ),
            Next::Unstash(stash) => {
                let command = format!(
                    "stash store -m {} {}",
                    word(&one_line(&stash.subject, 30).replace('…', "")),
                    unambiguous(stash.id)
                );
                ("To put it back in the list of stashes:", self.git(&command))
            }
            Next::Blob(blob) => (
                "To see the first of it:",
                self.git(&format!("show {}", unambiguous(blob.id))),
            ),
            Next::Locate(path) => ("To see what that one held:", self.locate(path, &[])),
            Next::CheckOut {
                branch,
                folder,
                force,
            } => {
                let flags = if *force { "-f -f " } else { "" };
                (
                    "To get the folder back:",
                    self.git(&format!(
                        "worktree add {flags}{} {}",
                        path_to_paste(folder),
                        word(branch)
                    )),
                )
            }
            Next::Fetch => (
                "To look in what was pushed since, fetch, and then ask again:",
                self.git("fetch --all"),
            ),
            Next::Log(branch) => (
                "To look at it:",
                self.git(&format!("log --stat -5 {}", word(branch))),
            ),
            Next::Status if self.repository.is_some() => (
                "To look at it:",
                format!("git -C {} status", path_to_paste(&self.report.path)),
            ),
            Next::Status => (
                "To look at it:",
                format!("ls {}", path_to_paste(&self.report.path)),
            ),
            Next::Scan => (
                "To see where sessions did work:",
                wording::ccrecover(self.common, &["scan", "--all"]),
            ),
        }
    }

    fn git(&self, rest: &str) -> String {
        format!(
            "git -C {} {rest}",
            path_to_paste(self.repository.map_or(&self.report.path, Repository::place))
        )
    }

    /// The repository is spelled out, so that the command does the same wherever it is pasted.
    fn repositories(&self, path: &Path) -> Vec<PathBuf> {
        let found = self
            .repository
            .map(|repository| repository.place().to_owned());
        match &self.args.repo[..] {
            [] => found
                .filter(|place| !path.starts_with(place) && !path.join(".git").exists())
                .into_iter()
                .collect(),
            given => given
                .iter()
                .map(|path| std::path::absolute(path).unwrap_or_else(|_| path.clone()))
                .collect(),
        }
    }

    fn replay<'f>(&self, flags: impl IntoIterator<Item = &'f str>) -> String {
        let selection = Selection {
            repo: self.repositories(&self.report.path),
            ..self.selection.clone()
        };
        let words = selection.words(&Project::new(&self.report.path.to_string_lossy()));
        let all = ["replay".to_owned()]
            .into_iter()
            .chain(words)
            .chain(flags.into_iter().map(str::to_owned));
        wording::ccrecover(self.common, &all.collect::<Vec<_>>())
    }

    fn locate(&self, path: &Path, flags: &[&str]) -> String {
        let repositories = self
            .repositories(path)
            .into_iter()
            .flat_map(|path| ["--repo".into(), path]);
        let words = ["locate".into(), path.to_owned()]
            .into_iter()
            .chain(repositories)
            .chain(flags.iter().map(PathBuf::from));
        wording::ccrecover(
            self.common,
            &words
                .map(|word| word.to_string_lossy().into_owned())
                .collect::<Vec<_>>(),
        )
    }
}

/// Abbreviates an id, with enough digits to be unique even in a very large repository.
fn unambiguous(id: Id) -> String {
    id.to_string()[..12].to_owned()
}
