//! Puts the sessions' commits on a branch, in a worktree or in a new repository.

use std::path::{Path, PathBuf};

use crate::base::error::hinted;
use crate::commits::plan::{CommitStatus, Plan, Planned};
use crate::commits::{HistoryLine, lines};
use crate::deliver::branch;
use crate::deliver::worktree::{self, Place};
use crate::git::object::Id;
use crate::git::repository::Repository;
use crate::model::world::World;
use crate::replay::Replay;
use anyhow::Result;
use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};
use serde::Serialize;

use super::quoting::path_to_paste;
use crate::deliver::files::Effect;

/// Where the commits are to go.
#[derive(Clone, Debug, Default)]
pub struct CommitTarget {
    /// `None` lets us choose a name.
    pub branch: Option<String>,
    pub worktree: Option<PathBuf>,
}

/// What became of the commits. It is the `history` of `replay --json`.
#[derive(Default, Serialize)]
pub struct Landed {
    /// Oldest first.
    pub commits: Vec<Planned>,
    /// `None` when there was no commit to put on one.
    pub branch: Option<String>,
    /// False when the branch already stood at `tip`.
    pub branch_is_new: bool,
    pub tip: Option<Id>,
    pub repository: Option<String>,
    pub worktree: Option<String>,
    /// Why the worktree is not on the original branch.
    pub detour: Option<String>,
    pub unwritten: Vec<Unwritten>,
    pub pinned: Vec<String>,
    pub other_lines: Vec<OtherLine>,
    #[serde(skip)]
    pub dry_run: bool,
}

#[derive(Serialize)]
pub struct Unwritten {
    pub path: String,
    pub reason: worktree::WhyUnwritten,
}

/// Lost commits that the branch does not have.
#[derive(Serialize)]
pub struct OtherLine {
    pub branch: Option<String>,
    pub commits: usize,
    pub subject: String,
    /// The `--until` that brings them back.
    pub until: String,
}

pub fn land(
    target: &CommitTarget,
    replay: &Replay,
    out: Option<&Path>,
    effect: Effect,
) -> Result<Landed> {
    let dry_run = effect == Effect::DryRun;
    let world = &replay.world;
    target
        .branch
        .as_deref()
        .map(branch::check_name)
        .transpose()?;
    let mut lines = lines(world);
    // Uncommitted work belongs on the commit that it was done on.
    let needs_head = target.worktree.is_some() && !world.uncommitted().is_empty();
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
        ..Landed::default()
    };
    match (world.context.repository.as_deref(), &target.worktree) {
        (Some(repository), Some(path)) => {
            landed.make_worktree(target, world, repository, &line, &plan, path)?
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
            let branch = target.branch.clone().unwrap_or_else(free);
            let is_missing = branch::check_free(&repository.main, &branch, plan.tip)?;
            landed.branch_is_new = if dry_run {
                is_missing
            } else {
                branch::branch(repository, &plan, &branch)?
            };
            (landed.branch, landed.repository) =
                (Some(branch), Some(repository.place().display().to_string()));
        }
        (None, None) => landed.make_repository(target, world, &line, &plan, out)?,
    }
    Ok(Landed {
        commits: plan.commits,
        ..landed
    })
}

impl OtherLine {
    fn of(line: &HistoryLine) -> Option<Self> {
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
    fn make_worktree(
        &mut self,
        target: &CommitTarget,
        world: &World,
        repository: &Repository,
        line: &HistoryLine,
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
            target.branch.as_deref(),
            line.branch.as_deref(),
        )?;
        self.branch_is_new = branch::check_free(&repository.main, &place.branch, plan.tip)?;
        if !self.dry_run {
            let made = worktree::make(
                world,
                repository,
                plan,
                branch::Uncommitted::for_line(world, line),
                &place,
            )?;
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

    fn make_repository(
        &mut self,
        target: &CommitTarget,
        world: &World,
        line: &HistoryLine,
        plan: &Plan,
        out: Option<&Path>,
    ) -> Result<()> {
        let original = line
            .branch
            .clone()
            .filter(|name| branch::check_name(name).is_ok());
        let branch = target
            .branch
            .clone()
            .or(original)
            .unwrap_or_else(|| "main".to_owned());
        match out {
            _ if self.dry_run => self.branch_is_new = true,
            Some(out) => {
                self.branch_is_new = branch::new_repository(
                    world,
                    plan,
                    branch::Uncommitted::for_line(world, line),
                    out,
                    &branch,
                )?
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
        self.count(CommitStatus::Approximate) == 0
            && self.unwritten.is_empty()
            && self.other_lines.is_empty()
    }

    pub fn count(&self, status: CommitStatus) -> usize {
        self.commits
            .iter()
            .filter(|commit| commit.status == status)
            .count()
    }
}
