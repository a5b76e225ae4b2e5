//! The sessions' work, sorted by who else still has it: the folder, a branch, or nobody.

use std::path::Path;

use serde::Serialize;

use super::branch::{Merged, mainlines, remote_branches};
use super::{Moment, Session, Work, id_on_disk};
use crate::base::limits::HISTORY_COMMITS;
use crate::base::paths::AbsPath;
use crate::commits::{HistoryLine, lines};
use crate::deliver::branch::branch_ref;
use crate::git::object::Id;
use crate::git::repository::Repository;
use crate::model::checkout::{CommitIndex, CommitRef, Proof};
use crate::model::entry::{Entry, Source};
use crate::model::tree::Base;
use crate::model::world::World;

#[derive(Debug, Serialize)]
pub struct Transcripts {
    pub sessions: Vec<Session>,
    /// The commits that no branch has, and how many of those git itself has lost.
    pub lost_commits: usize,
    pub commits_only_here: usize,
    /// The commit that their commits were squashed into, if there is one.
    pub squashed: Option<Merged>,
    /// Uncommitted files that neither the folder nor a branch has.
    pub lost_files: Vec<String>,
    /// Uncommitted files that the folder still has.
    pub files_in_folder: usize,
    /// Lost files of which the transcripts show only the name or some lines.
    pub incomplete_files: Vec<String>,
    /// Files that the sessions left uncommitted, and that a branch has now.
    pub kept_files: Vec<KeptFile>,
    /// The calls that threw away work which never came back, the largest loss first.
    pub discarded_by: Vec<String>,
    /// No commit followed the largest loss. If one did, the work was probably thrown away on purpose.
    pub ends_in_loss: bool,
    /// The files of the largest loss.
    pub discarded_files: usize,
    pub last_change: Option<Moment>,
    /// The repository has the commit that the work began from.
    pub has_base: bool,
    /// The branch of the commits that would be brought back.
    pub branch: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct KeptFile {
    pub path: String,
    pub branch: String,
    /// The transcripts lack its content, so this is the only copy.
    pub only_there: bool,
}

impl Transcripts {
    pub(super) fn of(work: &Work<'_>, folder: &Path) -> Self {
        let (replay, world) = (work.replay, &work.replay.world);
        let changes = replay
            .versions
            .values()
            .flat_map(|versions| &versions.list)
            .filter(|version| version.is_change);
        let stamps = changes
            .map(|version| &version.call_context)
            .chain(world.git.commits.iter().map(|commit| &commit.call_context));
        let lines = lines(world);
        let mut losses: Vec<_> = replay.losses.iter().rev().collect();
        losses.sort_by_cached_key(|loss| std::cmp::Reverse(loss.lines()));
        let is_gone =
            |index: &CommitIndex| !matches!(world.git.commits[*index].proof, Proof::Found(_));
        let only_here = |line: &HistoryLine| {
            world
                .git
                .made_line(line.tip)
                .take(line.lost)
                .filter(is_gone)
                .count()
        };
        let mut transcripts = Self {
            sessions: work.sessions.clone(),
            lost_commits: lines.iter().map(|line| line.lost).sum(),
            commits_only_here: lines.iter().map(only_here).sum(),
            branch: lines.first().and_then(|line| line.branch.clone()),
            squashed: lines
                .iter()
                .find_map(|line| squashed(world, line.squashed?)),
            lost_files: Vec::new(),
            files_in_folder: 0,
            incomplete_files: Vec::new(),
            kept_files: Vec::new(),
            discarded_by: losses.iter().map(|loss| loss.what().to_owned()).collect(),
            ends_in_loss: losses.first().is_some_and(|loss| {
                world
                    .git
                    .commits
                    .iter()
                    .all(|commit| commit.call_context.time < loss.call_context.time)
            }),
            discarded_files: losses.first().map_or(0, |largest| largest.files().count()),
            last_change: stamps.map(|call_context| call_context.started).max(),
            has_base: world.context.repository.is_some()
                && !matches!(world.head_tree().base, Base::Unknown),
        };
        let since = work
            .sessions
            .iter()
            .map(|session| session.first.timestamp())
            .min()
            .unwrap_or_default();
        let later = world
            .context
            .repository
            .as_ref()
            .map(|repository| Later::of(world, repository, since));
        let head = world.head_tree();
        for (path, entry) in world
            .work
            .changes
            .iter()
            .filter(|(_, entry)| entry.version.is_changed() && entry.exists())
        {
            let Some(relative) = world.context.project.relative(path) else {
                continue;
            };
            let committed = head.get(&world.context, path);
            let is_committed = entry.same_as(&committed)
                || (entry.bytes().is_some() && entry.body == committed.body);
            if is_committed {
                continue;
            }
            match later
                .as_ref()
                .and_then(|later| later.holder(world, path, entry))
            {
                Some(branch) => transcripts.kept_files.push(KeptFile {
                    path: relative.to_owned(),
                    branch,
                    only_there: entry.bytes().is_none()
                        || (entry.source == Source::Git && entry.doubt.is_some()),
                }),
                None if is_on_disk(world, entry, &committed, &folder.join(relative)) => {
                    transcripts.files_in_folder += 1
                }
                None if entry.bytes().is_some() => transcripts.lost_files.push(relative.to_owned()),
                None => transcripts.incomplete_files.push(relative.to_owned()),
            }
        }
        transcripts
    }
}

fn squashed(world: &World, id: Id) -> Option<Merged> {
    let repository = world.context.repository.as_ref()?;
    let locals = repository
        .refs
        .iter()
        .filter_map(|(name, tip)| Some((name.strip_prefix("refs/heads/")?.to_owned(), *tip)));
    let mut branches = mainlines(repository)
        .into_iter()
        .chain(locals)
        .chain(remote_branches(repository));
    branches
        .find(|(_, tip)| repository.contains(*tip, id))
        .map(|(into, _)| Merged {
            into,
            as_commit: Some(id),
        })
}

/// Any content but the committed one counts as the work, since the user may have edited it further.
fn is_on_disk(world: &World, entry: &Entry, committed: &Entry, file: &Path) -> bool {
    let format = world.context.format();
    let id = |entry: &Entry| entry.bytes().map(|bytes| bytes.id(format));
    file.symlink_metadata().is_ok()
        && id_on_disk(format, file)
            .is_none_or(|found| Some(found) == id(entry) || Some(found) != id(committed))
}

/// The commits since the sessions began, on the branches where their work would have gone.
struct Later<'r> {
    repository: &'r Repository,
    /// Each branch, whether it is the sessions' own, and its commits.
    branches: Vec<(String, bool, Vec<Id>)>,
}

impl<'r> Later<'r> {
    fn of(world: &World, repository: &'r Repository, since: i64) -> Self {
        let name = world.git.branch.as_deref().unwrap_or_default();
        let copies = remote_branches(repository)
            .filter(|(remote, _)| remote.split_once('/').is_some_and(|(_, own)| own == name));
        let local = repository
            .refs
            .get(&branch_ref(name))
            .map(|&tip| (name.to_owned(), tip));
        let tips = copies
            .chain(local)
            .map(|tip| (tip, true))
            .chain(mainlines(repository).into_iter().map(|tip| (tip, false)));
        let recent = |tip: Id| {
            let commits = repository
                .walk([tip])
                .take(HISTORY_COMMITS)
                .take_while(|(_, commit)| commit.committer.seconds >= since);
            let is_the_sessions_own = |id: &Id| {
                world
                    .git
                    .made_line(world.git.head)
                    .any(|index| world.git.id_of(CommitRef::Session(index)) == Some(*id))
            };
            commits
                .map(|(id, _)| id)
                .take_while(|id| Some(*id) != world.git.id_of(world.git.head))
                .filter(|id| !is_the_sessions_own(id))
                .collect()
        };
        Self {
            repository,
            branches: tips
                .map(|((name, tip), is_own)| (name, is_own, recent(tip)))
                .collect(),
        }
    }

    /// The branch with these very bytes, or with a version that was committed after them.
    fn holder(&self, world: &World, path: &AbsPath, entry: &Entry) -> Option<String> {
        let (repository, relative) = (self.repository, world.context.in_checkout(path)?);
        let blob = entry.bytes().map(|bytes| bytes.id(world.context.format()));
        let holds = |&commit: &Id, is_own: bool| {
            let Some((_, stored)) = repository.entry(commit, relative) else {
                return false;
            };
            let parent = repository
                .commit(commit)
                .and_then(|commit| repository.entry(*commit.parents.first()?, relative));
            // On a mainline, only a new file is likely to be this work rather than someone else's.
            let is_successor = parent.map_or(is_own || blob.is_none(), |parent| {
                is_own && parent.1 != stored
            });
            blob == Some(stored)
                || (is_successor
                    && !world
                        .idle_snapshots
                        .changed_after(path, repository.seconds_of(commit)))
        };
        self.branches
            .iter()
            .find(|(_, is_own, commits)| commits.iter().any(|commit| holds(commit, *is_own)))
            .map(|branch| branch.0.clone())
    }
}
