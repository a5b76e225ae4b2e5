//! `replay --commits`, `--branch` and `--worktree`: brings back the history as well as the files.

use std::path::{Path, PathBuf};

use crate::base::error::hinted;
use crate::base::text::{count, one_line};
use crate::commits::plan::{Plan, Planned, Status};
use crate::commits::{Line, lines};
use crate::deliver::branch;
use crate::deliver::worktree::{self, NOT_FETCHED, Place};
use crate::git::object::Id;
use crate::git::repository::Repository;
use crate::model::world::World;
use crate::replay::Replay;
use anyhow::Result;
use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};
use serde::Serialize;

use super::ui::{BOLD, DIM, DOUBT, GOOD, PLAIN, Ui};
use super::wording::{WIDTH, path_to_paste, place, word, wrapped};

const COMMITS_SHOWN: usize = 8;
const OTHERS_SHOWN: usize = 3;

#[derive(clap::Args)]
#[command(next_help_heading = "Commits")]
pub struct CommitArgs {
    /// Rebuild the lost commits on a new branch, under their original ids where that can be proven
    #[arg(long)]
    pub commits: bool,
    /// That new branch [default: recovered/ and the original name]; implies --commits
    #[arg(long, value_name = "NAME")]
    pub branch: Option<String>,
    /// Make a git worktree on the original branch, with the commits and the uncommitted work
    #[arg(long, value_name = "DIR")]
    pub worktree: Option<PathBuf>,
}

impl CommitArgs {
    pub fn wanted(&self) -> bool {
        self.commits || self.branch.is_some() || self.worktree.is_some()
    }
}

#[derive(Default, Serialize)]
pub struct Landed {
    /// Oldest first.
    commits: Vec<Planned>,
    /// `None` when there was no commit to put on one.
    branch: Option<String>,
    /// False when the branch already stood at `tip`.
    branch_is_new: bool,
    tip: Option<Id>,
    repository: Option<String>,
    worktree: Option<String>,
    /// Why the worktree is not on the original branch.
    detour: Option<String>,
    unwritten: Vec<Unwritten>,
    pinned: Vec<String>,
    other_lines: Vec<OtherLine>,
    #[serde(skip)]
    dry_run: bool,
    #[serde(skip)]
    wanted: bool,
}

#[derive(Serialize)]
struct Unwritten {
    path: String,
    reason: String,
}

/// Lost commits that the branch does not have.
#[derive(Serialize)]
struct OtherLine {
    branch: Option<String>,
    commits: usize,
    subject: String,
    /// The `--until` that brings them back.
    until: String,
}

pub fn land(
    args: &CommitArgs,
    replay: &Replay,
    out: Option<&Path>,
    dry_run: bool,
) -> Result<Landed> {
    if !args.wanted() {
        return Ok(Landed::default());
    }
    let world = &replay.world;
    args.branch.as_deref().map(branch::check_name).transpose()?;
    let mut lines = lines(world);
    // Uncommitted work belongs on the commit that it was done on.
    let needs_head = args.worktree.is_some() && !world.uncommitted().is_empty();
    let line = lines.remove(
        lines
            .iter()
            .position(|line| needs_head && line.tip == world.git.head)
            .unwrap_or(0),
    );
    let plan = Plan::new(world, &line);
    let other_lines = lines.iter().filter_map(OtherLine::of).collect();
    let mut landed = Landed {
        tip: plan.tip,
        other_lines,
        dry_run,
        wanted: true,
        ..Landed::default()
    };
    match (world.context.repository.as_deref(), &args.worktree) {
        (Some(repository), Some(path)) => {
            landed.as_worktree(args, world, repository, &line, &plan, path)?
        }
        (None, Some(path)) => {
            let hint = format!(
                "give --repo a clone of it, or use --commits --out {} for a new repository",
                path_to_paste(path)
            );
            return Err(hinted(
                "a worktree needs a repository, and none was found",
                hint,
            ));
        }
        (_, None) if plan.commits.is_empty() => {}
        (Some(repository), None) => {
            let free =
                || branch::free_name(&repository.main, line.branch.as_deref(), plan.tip, |_| true);
            let branch = args.branch.clone().unwrap_or_else(free);
            let is_missing = branch::check_free(&repository.main, &branch, plan.tip)?;
            landed.branch_is_new = if dry_run {
                is_missing
            } else {
                branch::branch(repository, &plan, &branch)?
            };
            (landed.branch, landed.repository) =
                (Some(branch), Some(repository.place().display().to_string()));
        }
        (None, None) => landed.as_repository(args, world, &line, &plan, out)?,
    }
    Ok(Landed {
        commits: plan.commits,
        ..landed
    })
}

impl OtherLine {
    fn of(line: &Line) -> Option<Self> {
        let (subject, time): (String, DateTime<Utc>) =
            line.newest.clone().filter(|_| line.lost > 0)?;
        let until =
            (time + TimeDelta::milliseconds(1)).to_rfc3339_opts(SecondsFormat::Millis, true);
        Some(Self {
            branch: line.branch.clone(),
            commits: line.lost,
            subject,
            until,
        })
    }
}

impl Landed {
    fn as_worktree(
        &mut self,
        args: &CommitArgs,
        world: &World,
        repository: &Repository,
        line: &Line,
        plan: &Plan,
        path: &Path,
    ) -> Result<()> {
        if plan.tip.is_none() {
            let message = format!(
                "{} has no commit that the work began from",
                repository.place().display()
            );
            return Err(hinted(
                message,
                "give --repo a clone that has it, or recover the files alone with --out",
            ));
        }
        let place = Place::choose(
            repository,
            plan,
            path,
            args.branch.as_deref(),
            line.branch.as_deref(),
        )?;
        self.branch_is_new = branch::check_free(&repository.main, &place.branch, plan.tip)?;
        if !self.dry_run {
            let made = worktree::make(world, repository, plan, line.tip == world.git.head, &place)?;
            self.unwritten = made
                .unwritten
                .into_iter()
                .map(|(path, reason)| Unwritten { path, reason })
                .collect();
            self.pinned = made.pinned;
        }
        self.repository = Some(repository.place().display().to_string());
        (self.worktree, self.branch, self.detour) = (
            Some(place.path.display().to_string()),
            Some(place.branch),
            place.detour,
        );
        Ok(())
    }

    fn as_repository(
        &mut self,
        args: &CommitArgs,
        world: &World,
        line: &Line,
        plan: &Plan,
        out: Option<&Path>,
    ) -> Result<()> {
        let original = line
            .branch
            .clone()
            .filter(|name| branch::check_name(name).is_ok());
        let branch = args
            .branch
            .clone()
            .or(original)
            .unwrap_or_else(|| "main".to_owned());
        match out {
            _ if self.dry_run => self.branch_is_new = true,
            Some(out) => {
                self.branch_is_new =
                    branch::new_repository(world, plan, line.tip == world.git.head, out, &branch)?
            }
            None => {
                let hint =
                    "give --repo a clone of it, or add --out DIR to make a new repository there";
                return Err(hinted(
                    "no repository was found to put the commits in",
                    hint,
                ));
            }
        }
        (self.branch, self.repository) = (Some(branch), out.map(|out| out.display().to_string()));
        Ok(())
    }

    pub fn is_whole(&self) -> bool {
        self.count(Status::Approximate) == 0
            && self.unwritten.is_empty()
            && self.other_lines.is_empty()
    }

    fn count(&self, status: Status) -> usize {
        self.commits
            .iter()
            .filter(|commit| commit.status == status)
            .count()
    }

    pub fn print(&self, ui: &mut Ui) {
        if !self.wanted {
            return;
        }
        ui.line("");
        wrapped(&self.headline(), WIDTH)
            .iter()
            .for_each(|line| ui.styled(&[(BOLD, line)]));
        if let Some(detour) = &self.detour {
            wrapped(
                &format!("The original branch was left alone: {detour}."),
                WIDTH,
            )
            .iter()
            .for_each(|line| ui.line(line));
        }
        self.print_commits(ui);
        self.print_leftovers(ui);
        let next = match (&self.worktree, &self.repository, &self.branch) {
            _ if self.dry_run => return,
            (Some(worktree), ..) => format!("cd {} && git status", word(worktree)),
            (_, Some(repository), Some(branch)) => {
                format!(
                    "git -C {} log --stat -{} {}",
                    word(repository),
                    self.commits.len(),
                    word(branch)
                )
            }
            _ => return,
        };
        ui.line("");
        ui.line(if self.worktree.is_some() {
            "To carry on there:"
        } else {
            "To look at them:"
        });
        ui.command(&next);
    }

    fn headline(&self) -> String {
        let Some(branch) = &self.branch else {
            return "The sessions made no commit, so no branch was made".to_owned();
        };
        let commits = count(self.commits.len(), "commit");
        match (&self.worktree, self.dry_run, self.branch_is_new) {
            (Some(path), dry_run, _) => {
                format!(
                    "{} the worktree {} on {branch}",
                    if dry_run { "Would make" } else { "Made" },
                    place(path, WIDTH / 2)
                )
            }
            (None, _, false) => format!("The branch {branch} already has {commits}"),
            (None, true, true) => format!("Would put {commits} on the new branch {branch}"),
            (None, false, true) => format!("Put {commits} on the new branch {branch}"),
        }
    }

    fn print_commits(&self, ui: &mut Ui) {
        if self.commits.is_empty() {
            return;
        }
        // The first approximate commit is the cause of all later ones, so it is always shown.
        let cause = self
            .commits
            .iter()
            .position(|commit| commit.status == Status::Approximate);
        let is_shown = |at: usize| at + COMMITS_SHOWN >= self.commits.len() || Some(at) == cause;
        let mut last_reason = None;
        ui.line("");
        for (_, commit) in self
            .commits
            .iter()
            .enumerate()
            .filter(|(at, _)| is_shown(*at))
        {
            let (style, label) = match commit.status {
                Status::Found => (GOOD, "found"),
                Status::Rebuilt => (GOOD, "original id"),
                Status::Approximate => (DOUBT, "approximate"),
            };
            let row = format!(
                "{} {}",
                commit.id.short(),
                one_line(&commit.subject, WIDTH - 23)
            );
            ui.styled(&[(style, &format!("  {label:<12} ")), (PLAIN, &row)]);
            if let Some(reason) = commit
                .reason
                .as_ref()
                .filter(|_| last_reason != commit.reason.as_ref())
            {
                let was = commit
                    .original
                    .as_ref()
                    .map(|id| format!("was {}; ", id.get(..7).unwrap_or(id)))
                    .unwrap_or_default();
                wrapped(&format!("{was}{reason}"), WIDTH - 15)
                    .iter()
                    .for_each(|line| ui.styled(&[(DIM, &format!("{:15}{line}", ""))]));
            }
            last_reason = commit.reason.as_ref();
        }
        if (0..self.commits.len()).any(|at| !is_shown(at)) {
            let [found, rebuilt, approximate] =
                [Status::Found, Status::Rebuilt, Status::Approximate]
                    .map(|status| self.count(status));
            ui.styled(&[(
                DIM,
                &format!(
                    "  In all {found} found, {rebuilt} with original ids, {approximate} approximate; --json lists them"
                ),
            )]);
        }
    }

    fn print_leftovers(&self, ui: &mut Ui) {
        if let Some(first) = self.unwritten.first() {
            ui.line("");
            ui.styled(&[(
                DOUBT,
                &format!(
                    "{} could not be written, and git status calls them deleted:",
                    count(self.unwritten.len(), "file")
                ),
            )]);
            self.unwritten
                .iter()
                .take(OTHERS_SHOWN)
                .for_each(|file| ui.line(format!("  {}: {}", file.path, file.reason)));
            if let Some(worktree) = self
                .worktree
                .as_ref()
                .filter(|_| first.reason == NOT_FETCHED)
            {
                ui.line("To fetch each one:");
                ui.command(&format!(
                    "git -C {} restore -- {}",
                    word(worktree),
                    word(&first.path)
                ));
            }
        }
        for name in &self.pinned {
            ui.line("");
            ui.line("The old worktree's index or HEAD held something else, and is kept:");
            ui.command(&format!("git show {name}"));
        }
        for line in self.other_lines.iter().take(OTHERS_SHOWN) {
            let branch = line
                .branch
                .as_ref()
                .map(|branch| format!(" on {branch}"))
                .unwrap_or_default();
            ui.line("");
            ui.styled(&[(
                DOUBT,
                &format!(
                    "Also lost: {}{branch}, up to \"{}\".",
                    count(line.commits, "commit"),
                    one_line(&line.subject, 30)
                ),
            )]);
            ui.line(format!(
                "For those, run it again with --commits --until {}",
                line.until
            ));
        }
    }
}
