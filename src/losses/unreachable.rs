//! What git still holds that no branch shows, each piece named and tied to a session where it can be.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use serde::Serialize;

use super::branch::{Merged, mainlines, merged};
use super::session_index::{Match, SessionIndex};
use super::{Moment, moment};
use crate::base::limits::HISTORY_COMMITS;
use crate::base::text::pattern;
use crate::deliver::pins::{self, IndexCommit};
use crate::git::lost::{self, Lost};
use crate::git::object::{Id, mode, subject};
use crate::git::repository::Repository;

#[derive(Debug, Serialize)]
pub struct LostTip {
    pub id: Id,
    pub subject: String,
    pub time: Moment,
    /// The tip, and those of its ancestors that no branch has.
    pub commits: usize,
    /// The branch that it was on, where a reflog or a session says so.
    pub branch: Option<String>,
    pub session: Option<Match>,
    /// The commit that took its place in an amend or a rebase.
    pub replaced_by: Option<Id>,
    pub merged: Option<Merged>,
    pub pinned: bool,
}

#[derive(Debug, Serialize)]
pub struct Stash {
    pub id: Id,
    /// Its number in `git stash list`; `None` once it is dropped.
    pub listed: Option<usize>,
    pub subject: String,
    pub time: Moment,
    pub files: Vec<String>,
    /// The files of its third parent, which `git stash show` leaves out.
    pub untracked: Vec<String>,
    pub session: Option<Match>,
    /// Its changes are in the files or in a commit, as after `git stash pop`.
    pub applied: bool,
    pub pinned: bool,
}

#[derive(Debug, Serialize)]
pub struct LostBlob {
    pub id: Id,
    pub bytes: usize,
    /// The file that had this content in a transcript.
    pub path: Option<String>,
    pub pinned: bool,
}

#[derive(Debug, Serialize)]
pub struct LeftIndex {
    pub worktree: PathBuf,
    pub branch: Option<String>,
    pub time: Moment,
    /// The files that differ from its HEAD.
    pub staged: Vec<String>,
    /// The commit that `--pin` makes of it.
    pub commit: Id,
    pub pinned: bool,
    #[serde(skip)]
    pub(super) as_commit: std::sync::Arc<IndexCommit>,
}

fn is_pinned(repository: &Repository, what: &str, id: Id) -> bool {
    repository.refs.contains_key(&pins::name(what, id))
}

pub(super) fn indexes(repository: &Repository, lost: &Lost) -> Vec<LeftIndex> {
    let read = |index: &lost::LeftIndex| {
        let as_commit = IndexCommit::new(repository, &index.name, &index.entries, index.head);
        let committed = index
            .head
            .map(|head| repository.changed_between(None, head))
            .unwrap_or_default();
        // A sparse index has whole folders as entries.
        let is_listed = |path: &str| {
            index.entries.contains_key(path)
                || path
                    .match_indices('/')
                    .any(|(at, _)| index.entries.contains_key(&path[..=at]))
        };
        let differs = |(path, entry): &(&String, &(u32, Id))| {
            index.head.and_then(|head| repository.entry(head, path)) != Some(**entry)
        };
        let changed = index
            .entries
            .iter()
            .filter(differs)
            .map(|(path, _)| path.clone());
        LeftIndex {
            worktree: index.worktree.clone(),
            branch: index.branch.clone(),
            time: moment(index.seconds),
            staged: changed
                .chain(committed.into_iter().filter(|path| !is_listed(path)))
                .collect(),
            commit: as_commit.id,
            pinned: is_pinned(repository, "index", as_commit.id),
            as_commit: as_commit.into(),
        }
    };
    lost.indexes.iter().map(read).collect()
}

/// The unreachable tips. First come those that no amend replaced, that a session made, and that are new.
pub(super) fn tips(
    repository: &Repository,
    lost: &Lost,
    indexes: &[LeftIndex],
    session_index: &SessionIndex,
) -> Vec<LostTip> {
    let (names, mainlines) = (branch_names(repository), mainlines(repository));
    // An amend or a rebase keeps the author and the author's date.
    let oldest = lost
        .tips
        .iter()
        .map(|&id| repository.seconds_of(id))
        .min()
        .unwrap_or(i64::MAX);
    let recent = repository
        .walk(repository.branch_tips().chain(lost.tips.iter().copied()))
        .take_while(|(_, commit)| commit.committer.seconds >= oldest);
    let mut by_author: HashMap<(String, i64), Vec<Id>> = HashMap::new();
    recent.for_each(|(id, commit)| {
        by_author
            .entry((commit.author.who.clone(), commit.author.seconds))
            .or_default()
            .push(id)
    });
    let amended = amended(repository);
    // If a pinned index still exists, report its HEAD as the lost tip, and not the pin's commit.
    let own = |&id: &Id| match indexes.iter().any(|index| index.commit == id) {
        true => repository
            .commit(id)?
            .parents
            .first()
            .copied()
            .filter(|parent| lost.commits.contains(parent)),
        false => Some(id),
    };
    let tip = |(rank, id): (usize, Id)| {
        let commit = repository.commit(id)?;
        let line: Vec<Id> = repository
            .first_parents(id)
            .map(|(id, _)| id)
            .take_while(|id| lost.commits.contains(id))
            .collect();
        let fork = repository.commit(*line.last()?)?.parents.first().copied();
        let is_rewrite = |other: &&Id| {
            let is_newer = !lost.commits.contains(other)
                || repository.seconds_of(**other) > commit.committer.seconds;
            **other != id
                && is_newer
                && repository
                    .commit(**other)
                    .is_some_and(|other| subject(&other.message) == subject(&commit.message))
        };
        let rewrites = by_author.get(&(commit.author.who.clone(), commit.author.seconds));
        let replaced_by = rewrites
            .and_then(|ids| ids.iter().find(is_rewrite))
            .or(amended.get(&id))
            .copied()
            .or_else(|| session_index.amended_into(id));
        let is_examined = replaced_by.is_none() && rank < MOST_COMPARED;
        let changed = if is_examined {
            repository.changed_between(fork, id)
        } else {
            Vec::new()
        };
        let branch = names.get(&id).cloned();
        let blobs: Vec<Id> = changed
            .iter()
            .filter_map(|path| repository.entry(id, path))
            .map(|entry| entry.1)
            .collect();
        let session =
            session_index.session_of(&line, branch.as_deref(), commit.committer.seconds, &blobs);
        Some(LostTip {
            id,
            subject: subject(&commit.message),
            time: moment(commit.committer.seconds),
            commits: line.len(),
            branch: branch.or_else(|| session_index.branch_of(id)),
            session,
            replaced_by,
            merged: is_examined
                .then(|| merged(repository, &mainlines, id, &changed, fork))
                .flatten(),
            pinned: is_pinned(repository, "commit", id) || is_pinned(repository, "index", id),
        })
    };
    let mut seen = HashSet::new();
    let mut tips: Vec<LostTip> = lost
        .tips
        .iter()
        .filter_map(own)
        .filter(|id| seen.insert(*id))
        .enumerate()
        .filter_map(tip)
        .collect();
    tips.sort_by_key(|tip| (!tip.is_work(), tip.session.is_none()));
    tips
}

/// Lost tips, newest first, whose files are compared with the sessions' and the mainline's.
const MOST_COMPARED: usize = HISTORY_COMMITS / 10;

impl LostTip {
    /// Whether it holds work that no other commit has.
    pub fn is_work(&self) -> bool {
        self.replaced_by.is_none() && self.merged.is_none()
    }
}

/// `branch -D` drops the branch's reflog, but each worktree's still says what it had checked out.
fn branch_names(repository: &Repository) -> HashMap<Id, String> {
    let mut names = HashMap::new();
    for worktree in repository.main.worktrees() {
        let mut branch = worktree.branch.clone();
        for entry in repository.main.reflog(&worktree.head_ref()).iter().rev() {
            if let Some(branch) = &branch {
                names.entry(entry.id).or_insert_with(|| branch.clone());
            }
            if let Some(moved) =
                pattern!(r"^checkout: moving from (\S+) to ").captures(&entry.message)
            {
                branch = Some(moved[1].to_owned()).filter(|name| Id::parse(name).is_none());
            }
        }
    }
    names
}

/// Each commit that a reflog shows being amended, and what it became.
fn amended(repository: &Repository) -> HashMap<Id, Id> {
    let logs = repository
        .main
        .worktrees()
        .into_iter()
        .map(|worktree| repository.main.reflog(&worktree.head_ref()));
    let amends = |log: Vec<crate::git::backend::ReflogEntry>| {
        let pairs = log.windows(2).filter(|pair| {
            pair[1].message.starts_with("commit (amend)") && repository.commit(pair[1].id).is_some()
        });
        pairs
            .map(|pair| (pair[0].id, pair[1].id))
            .collect::<Vec<_>>()
    };
    logs.flat_map(amends).collect()
}

pub(super) fn stashes(
    repository: &Repository,
    lost: &Lost,
    session_index: &SessionIndex,
) -> Vec<Stash> {
    let worktrees: Vec<_> = repository
        .main
        .worktrees()
        .into_iter()
        .filter(|worktree| !worktree.is_gone)
        .collect();
    let read = |(rank, stash): (usize, &lost::Stash)| {
        let commit = repository.commit(stash.id)?;
        let mut files = repository.changed_between(commit.parents.first().copied(), stash.id);
        let untracked = stash
            .parts
            .get(2)
            .map(|&part| repository.changed_between(None, part))
            .unwrap_or_default();
        let versions = files.iter().map(|path| (path, stash.id)).chain(
            untracked
                .iter()
                .zip(std::iter::repeat(*stash.parts.last()?)),
        );
        let versions: Vec<(&String, Option<(u32, Id)>)> = versions
            .map(|(path, part)| (path, repository.entry(part, path)))
            .collect();
        let blobs: Vec<Id> = versions
            .iter()
            .filter_map(|(_, entry)| entry.map(|entry| entry.1))
            .collect();
        let on_disk = |worktree: &crate::git::worktrees::Worktree| {
            versions.iter().all(|(path, entry)| {
                super::id_on_disk(repository.main.format, &worktree.path.join(path))
                    == entry.map(|entry| entry.1)
            })
        };
        let committed = || {
            let later = repository
                .walk(repository.branch_tips())
                .take(HISTORY_COMMITS)
                .take_while(|(_, later)| later.committer.seconds >= commit.committer.seconds);
            later.into_iter().any(|(id, _)| {
                versions
                    .iter()
                    .all(|(path, entry)| repository.entry(id, path) == *entry)
            })
        };
        let applied = stash.listed.is_none()
            && !versions.is_empty()
            && rank < MOST_COMPARED
            && (worktrees.iter().any(on_disk) || committed());
        let branch = pattern!(r"^(?:WIP on|On) ([^\s:]+):")
            .captures(&commit.message)
            .map(|found| found[1].to_owned());
        let session =
            session_index.session_of(&[], branch.as_deref(), commit.committer.seconds, &blobs);
        // A change that was staged and then undone on the disk is only in the stash's second parent.
        files.extend(
            repository.changed_between(commit.parents.first().copied(), *stash.parts.get(1)?),
        );
        files.sort();
        files.dedup();
        let (subject, time) = (subject(&commit.message), moment(commit.committer.seconds));
        let pinned = is_pinned(repository, "stash", stash.id);
        Some(Stash {
            id: stash.id,
            listed: stash.listed,
            subject,
            time,
            files,
            untracked,
            session,
            applied,
            pinned,
        })
    };
    let mut stashes: Vec<Stash> = lost.stashes.iter().enumerate().filter_map(read).collect();
    stashes.sort_by_key(|stash| (stash.applied, stash.session.is_none()));
    stashes
}

/// The dangling blobs, named ones first. Those of a leftover index are reported with that index.
pub(super) fn blobs(
    repository: &Repository,
    lost: &Lost,
    session_index: &SessionIndex,
) -> Vec<LostBlob> {
    let in_indexes = lost.indexes.iter().flat_map(|index| index.entries.values());
    let in_indexes: HashSet<Id> = in_indexes
        .filter(|entry| entry.0 != mode::FOLDER)
        .map(|entry| entry.1)
        .collect();
    let blob = |&id: &Id| {
        let bytes = repository.size(id).filter(|&bytes| bytes > 0)?;
        Some(LostBlob {
            id,
            bytes,
            path: session_index.name_of(id, bytes, || repository.blob(id)),
            pinned: is_pinned(repository, "blob", id),
        })
    };
    let mut blobs: Vec<LostBlob> = lost
        .blobs(repository)
        .iter()
        .filter(|id| !in_indexes.contains(id))
        .filter_map(blob)
        .collect();
    blobs.sort_by(|a, b| (a.path.is_none(), &a.path).cmp(&(b.path.is_none(), &b.path)));
    blobs
}
