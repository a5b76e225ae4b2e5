//! Puts the sessions' commits on a branch, in a worktree or in a new repository.

use std::path::{Path, PathBuf};

use crate::base::error::hinted;
use crate::commits::plan::{CommitStatus, Plan, Planned};
use crate::commits::{HistoryLine, lines};
use crate::deliver::branch::{self, Uncommitted};
use crate::deliver::receipt::{FileRecord, Receipt};
use crate::deliver::rest::{Rest, RestOptions, plan_rest};
use crate::deliver::worktree::{self, Contents, Made, Place};
use crate::git::object::Id;
use crate::git::repository::Repository;
use crate::model::world::World;
use crate::replay::{FileSelection, Recovered};
use anyhow::Result;
use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};
use serde::Serialize;

use super::Recovery;
use super::quoting::path_to_paste;
use crate::deliver::files::Effect;

/// Where the commits are to go.
#[derive(Clone, Debug, Default)]
pub struct CommitTarget {
    /// `None` lets us choose a name.
    pub branch: Option<String>,
    pub worktree: Option<PathBuf>,
    /// Commits the uncommitted work too. It needs a worktree.
    pub rest: Option<RestMessage>,
}

/// The start of the message for the commit of the uncommitted work. `None` gives a default.
#[derive(Clone, Debug)]
pub struct RestMessage(pub Option<String>);

/// One request to land a recovery's commits.
pub struct Landing<'a> {
    pub target: &'a CommitTarget,
    pub recovery: &'a Recovery,
    /// Where a new repository is made, if none survives.
    pub out: Option<&'a Path>,
    /// Chooses the files for the commit of the uncommitted work.
    pub filter: &'a dyn Fn(&str) -> bool,
    pub effect: Effect,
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
    /// The commit of the uncommitted work, if one was asked for.
    pub rest: Option<Rest>,
    /// An earlier run made the worktree, and this one only committed the rest.
    #[serde(skip)]
    pub worktree_was_there: bool,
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

pub fn land(landing: &Landing<'_>) -> Result<Landed> {
    let (target, out) = (landing.target, landing.out);
    let dry_run = landing.effect == Effect::DryRun;
    let world = &landing.recovery.replay.world;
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
            landed.make_worktree(landing, repository, &line, &plan, path)?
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

/// What `verify` compares a worktree with. Its files are as git stores them, and lie below the top
/// of the checkout, which may be above the project.
fn worktree_receipt(recovery: &Recovery, line: &HistoryLine, uncommitted: Uncommitted) -> Receipt {
    let (replay, world) = (&recovery.replay, &recovery.replay.world);
    let (context, root) = (&world.context, &world.context.project.root);
    let mut records: Vec<FileRecord> = match uncommitted {
        Uncommitted::Include => {
            let files = replay.files(FileSelection::default()).into_iter();
            let describe = |mut file: Recovered| {
                file.entry = world.get(&root.join(&file.path));
                FileRecord::of(&file, &recovery.prompt_secrets)
            };
            files.map(describe).collect()
        }
        Uncommitted::Omit => {
            let tree = world.tree_of(line.tip);
            let changed = tree
                .changes_in(root)
                .filter(|(_, entry)| entry.version.is_changed());
            changed
                .filter_map(|(path, entry)| {
                    let relative = context.project.relative(path)?;
                    Some(FileRecord::of_entry(relative, entry.clone()))
                })
                .collect()
        }
    };
    for record in records.iter_mut().filter(|record| record.sha256.is_some()) {
        let path = root.join(&record.path);
        record.written = context.in_checkout(&path).map(str::to_owned);
    }
    Receipt {
        complete: true,
        ..Receipt::new(replay, records)
    }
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
        landing: &Landing<'_>,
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
        let (target, replay) = (landing.target, &landing.recovery.replay);
        let asked = target.branch.as_deref();
        let earlier = Place::made_earlier(repository, plan.tip, path)
            .filter(|place| target.rest.is_some() && asked.is_none_or(|name| name == place.branch));
        self.worktree_was_there = earlier.is_some();
        let place = match earlier {
            Some(place) => place,
            None => Place::choose(repository, plan.tip, path, asked, line.branch.as_deref())?,
        };
        self.branch_is_new = branch::check_free(&repository.main, &place.branch, plan.tip)?;
        let uncommitted = Uncommitted::for_line(&replay.world, line);
        let mut rest_commit = None;
        if let Some(RestMessage(message)) = &target.rest {
            let options = RestOptions {
                message: message.as_deref(),
                filter: landing.filter,
                prompt_secrets: &landing.recovery.prompt_secrets,
            };
            let (rest, commit) = plan_rest(replay, repository, plan, &options)?;
            self.tip = rest.id.or(self.tip);
            (self.rest, rest_commit) = (Some(rest), commit);
        }
        if !self.dry_run {
            let contents = Contents {
                plan,
                uncommitted,
                rest: rest_commit.as_ref(),
                receipt: &worktree_receipt(landing.recovery, line, uncommitted),
            };
            let made = if self.worktree_was_there {
                worktree::commit_in(&replay.world, repository, &contents, &place)?;
                Made::default()
            } else {
                worktree::make(&replay.world, repository, &contents, &place)?
            };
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
                    Uncommitted::for_line(world, line),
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
            && self.rest.as_ref().is_none_or(Rest::is_whole)
    }

    pub fn count(&self, status: CommitStatus) -> usize {
        self.commits
            .iter()
            .filter(|commit| commit.status == status)
            .count()
    }
}
