//! Examines a branch: where it forked, what its reflog says, and whether it was pushed or merged.

use std::collections::HashSet;
use std::path::PathBuf;

use serde::Serialize;

use super::{Moment, moment};
use crate::base::limits::HISTORY_COMMITS;
use crate::deliver::branch::branch_ref;
use crate::git::backend::ReflogEntry;
use crate::git::object::Id;
use crate::git::repository::Repository;

#[derive(Debug, Serialize)]
pub struct Branch {
    pub name: String,
    /// False when it was deleted. `tip` is then that of a remote's copy, if there is one.
    pub exists: bool,
    pub tip: Option<Id>,
    /// The worktree that is on it now.
    pub checked_out: Option<PathBuf>,
    /// The branch that it forked from, and the last commit that both have.
    pub base: Option<String>,
    pub fork_point: Option<Id>,
    /// The commits since the fork point.
    pub commits: usize,
    pub files: usize,
    pub stale_base: Option<StaleBase>,
    pub reflog: Option<Reflog>,
    /// The remote branch that has all of its commits.
    pub pushed_to: Option<String>,
    pub unpushed: usize,
    pub merged: Option<Merged>,
}

/// A local main that lags its remote, so that a diff against it shows other people's commits as work.
#[derive(Debug, Serialize)]
pub struct StaleBase {
    pub local: String,
    pub remote: String,
    pub commits: usize,
}

#[derive(Debug, Serialize)]
pub struct Merged {
    pub into: String,
    /// The commit that has the same files, after a squash or a rebase.
    pub as_commit: Option<Id>,
}

#[derive(Debug, Serialize)]
pub struct Reflog {
    /// `None` once that entry has expired.
    pub created: Option<Moment>,
    pub commits: usize,
    /// Merges, rebases, resets and the like.
    pub other_moves: usize,
    /// The last reset, and the commit that the branch pointed to before it.
    pub reset: Option<(Moment, Id)>,
}

/// The tips of the default branch: first the remote's, then the local one.
pub(super) fn mainlines(repository: &Repository) -> Vec<(String, Id)> {
    let Some(default) = repository.default_branch() else {
        return Vec::new();
    };
    let local = repository
        .refs
        .get(&branch_ref(&default))
        .map(|&tip| (default.clone(), tip));
    remote_branches(repository)
        .filter(|(name, _)| is_copy_of(name, &default))
        .chain(local)
        .collect()
}

pub(super) fn remote_branches(repository: &Repository) -> impl Iterator<Item = (String, Id)> {
    let short =
        |(name, tip): (&String, &Id)| Some((name.strip_prefix("refs/remotes/")?.to_owned(), *tip));
    repository
        .refs
        .iter()
        .filter_map(short)
        .filter(|(name, _)| !name.ends_with("/HEAD"))
}

fn is_copy_of(remote_branch: &str, branch: &str) -> bool {
    remote_branch
        .split_once('/')
        .is_some_and(|(_, name)| name == branch)
}

impl Branch {
    pub(super) fn examine(repository: &Repository, name: &str) -> Self {
        let log = repository.reflog(&branch_ref(name));
        let mut branch = Self {
            name: name.to_owned(),
            exists: repository.refs.contains_key(&branch_ref(name)),
            tip: repository.branch_ref(name).map(|(_, tip)| tip),
            checked_out: repository
                .main
                .worktrees()
                .into_iter()
                .find(|tree| !tree.is_gone && tree.branch.as_deref() == Some(name))
                .map(|tree| tree.path),
            base: None,
            fork_point: None,
            commits: 0,
            files: 0,
            stale_base: None,
            reflog: Reflog::of(repository, &log),
            pushed_to: None,
            unpushed: 0,
            merged: None,
        };
        if let Some(tip) = branch.tip {
            branch.compare(repository, tip, &log);
        }
        branch
    }

    fn compare(&mut self, repository: &Repository, tip: Id, log: &[ReflogEntry]) {
        let mainlines: Vec<_> = mainlines(repository)
            .into_iter()
            .filter(|(name, _)| *name != self.name)
            .collect();
        let bases: Vec<(String, Id)> = mainlines
            .iter()
            .cloned()
            .chain(stacked_on(repository, &self.name, log))
            .collect();
        let own = repository.only_in(tip, &bases.iter().map(|base| base.1).collect::<Vec<_>>());
        let is_own: HashSet<&Id> = own.iter().collect();
        self.fork_point = repository
            .first_parents(tip)
            .map(|(id, _)| id)
            .find(|id| !is_own.contains(id));
        self.base = self
            .fork_point
            .and_then(|fork| bases.iter().find(|base| repository.contains(base.1, fork)))
            .map(|base| base.0.clone());
        // If the base was merged into the branch, compare with the last commit that was merged.
        let taken_in = own
            .iter()
            .filter_map(|&id| repository.commit(id))
            .flat_map(|commit| commit.parents.clone());
        self.fork_point = taken_in
            .filter(|id| !is_own.contains(id))
            .max_by_key(|&id| repository.seconds_of(id))
            .or(self.fork_point);
        let changed = repository.changed_between(self.fork_point, tip);
        (self.commits, self.files) = (own.len(), changed.len());
        if let [(remote, remote_tip), .., (local, local_tip)] = &mainlines[..]
            && !local.contains('/')
        {
            let foreign = repository
                .only_in(tip, &[*local_tip])
                .len()
                .saturating_sub(repository.only_in(tip, &[*local_tip, *remote_tip]).len());
            self.stale_base = (foreign > 0).then(|| StaleBase {
                local: local.clone(),
                remote: remote.clone(),
                commits: foreign,
            });
        }
        let remotes: Vec<(String, Id)> = remote_branches(repository).collect();
        let unpushed = repository.only_in(
            tip,
            &remotes.iter().map(|remote| remote.1).collect::<Vec<_>>(),
        );
        self.unpushed = unpushed.iter().filter(|id| is_own.contains(id)).count();
        if unpushed.is_empty() && !own.is_empty() {
            let (copies, others): (Vec<_>, Vec<_>) = remotes
                .iter()
                .partition(|remote| is_copy_of(&remote.0, &self.name));
            self.pushed_to = copies
                .into_iter()
                .chain(others)
                .find(|remote| repository.contains(remote.1, tip))
                .map(|remote| remote.0.clone());
        }
        let has_commits = self
            .reflog
            .as_ref()
            .is_some_and(|log| log.commits > 0 && log.reset.is_none())
            || !self.exists;
        let is_mainline = repository.default_branch().as_ref() == Some(&self.name);
        if (!own.is_empty() || has_commits) && !is_mainline {
            self.merged = merged(repository, &mainlines, tip, &changed, self.fork_point);
        }
        if self
            .merged
            .as_ref()
            .is_some_and(|merged| merged.as_commit.is_none())
        {
            self.stale_base = None;
        }
    }
}

/// Where the branch began, if that was on another branch.
fn stacked_on(repository: &Repository, name: &str, log: &[ReflogEntry]) -> Option<(String, Id)> {
    let start = log
        .first()
        .filter(|entry| entry.message.starts_with("branch: Created from"))?
        .id;
    let others = repository
        .refs
        .iter()
        .filter_map(|(other, tip)| Some((other.strip_prefix("refs/heads/")?, *tip)));
    let began_earlier = |other: &str| {
        repository
            .reflog(&branch_ref(other))
            .iter()
            .any(|entry| entry.id == start && entry.message.starts_with("commit"))
    };
    others
        .into_iter()
        .find(|(other, _)| *other != name && began_earlier(other))
        .map(|(other, _)| (other.to_owned(), start))
}

/// Whether a mainline has `tip`, or one commit with `tip`'s version of every `changed` file.
pub(super) fn merged(
    repository: &Repository,
    mainlines: &[(String, Id)],
    tip: Id,
    changed: &[String],
    fork: Option<Id>,
) -> Option<Merged> {
    let since = fork.map_or(i64::MIN, |fork| repository.seconds_of(fork));
    mainlines.iter().find_map(|(name, mainline)| {
        if repository.contains(*mainline, tip) {
            return Some(Merged {
                into: name.clone(),
                as_commit: None,
            });
        }
        let has_all = |id: &Id| {
            !changed.is_empty()
                && changed
                    .iter()
                    .all(|path| repository.entry(*id, path) == repository.entry(tip, path))
        };
        let recent = repository
            .first_parents(*mainline)
            .take(HISTORY_COMMITS)
            .take_while(|(_, commit)| commit.committer.seconds >= since);
        recent
            .map(|(id, _)| id)
            .filter(has_all)
            .last()
            .map(|id| Merged {
                into: name.clone(),
                as_commit: Some(id),
            })
    })
}

impl Reflog {
    fn of(repository: &Repository, log: &[ReflogEntry]) -> Option<Self> {
        let first = log.first()?;
        let is_creation = ["branch: Created", "clone:", "ccrecover:"]
            .iter()
            .any(|start| first.message.starts_with(start));
        let moves = &log[usize::from(is_creation)..];
        let commits = moves
            .iter()
            .filter(|entry| entry.message.starts_with("commit"))
            .count();
        let is_step_back = |pair: &&[ReflogEntry]| {
            ["reset:", "branch: Reset"]
                .iter()
                .any(|start| pair[1].message.starts_with(start))
                && log
                    .last()
                    .is_some_and(|last| !repository.contains(last.id, pair[0].id))
        };
        let renames = moves
            .iter()
            .filter(|entry| entry.message.starts_with("Branch: renamed"))
            .count();
        Some(Self {
            created: is_creation.then(|| moment(first.seconds)),
            commits,
            other_moves: moves.len() - commits - renames,
            reset: log
                .windows(2)
                .rev()
                .find(is_step_back)
                .map(|pair| (moment(pair[1].seconds), pair[0].id)),
        })
    }
}

/// The last fetch was before the work ended, or over an hour ago, so it may miss a push or a merge.
#[derive(Debug, Serialize)]
pub struct StaleRemote {
    /// `None` if the time of the last fetch is not known.
    pub fetched: Option<Moment>,
}

pub(super) fn stale_remote(
    repository: &Repository,
    last_work: Option<Moment>,
    now: Moment,
) -> Option<StaleRemote> {
    let has_remote = remote_branches(repository).next().is_some()
        || repository.main.config("remote.origin.url").is_some();
    let records = repository
        .main
        .worktrees()
        .into_iter()
        .map(|worktree| worktree.records)
        .chain([repository.main.git_dir.clone()]);
    // A fetch that failed leaves the file empty.
    let written = records.filter_map(|folder| {
        folder
            .join("FETCH_HEAD")
            .metadata()
            .ok()
            .filter(|file| file.len() > 0)?
            .modified()
            .ok()
    });
    let cloned = repository
        .reflog("HEAD")
        .first()
        .filter(|entry| entry.message.starts_with("clone:"))
        .map(|entry| moment(entry.seconds));
    let fetched = written.map(Moment::from).chain(cloned).max();
    let is_fresh = |fetched: Moment| {
        now - fetched < chrono::TimeDelta::hours(1) && last_work.is_none_or(|work| fetched >= work)
    };
    (has_remote && !fetched.is_some_and(is_fresh)).then_some(StaleRemote { fetched })
}
