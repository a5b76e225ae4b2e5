//! Tells how a folder that is gone relates to one that is there: it may have been a worktree or a
//! clone of it, or the very same folder before a move.

use std::path::{Path, PathBuf};

use super::places::near;
use super::present::{DiskFile, folder_exists, read_file};
use crate::git::object::{Id, Kind};
use crate::git::repository::Repository;
use crate::model::checkout::CommitRef;
use crate::model::entry::Blob;
use crate::replay::Replay;

/// A shorter file may well be the same in two unrelated projects.
const TELLING_BYTES: usize = 40;
const MOST_COMPARED_FILES: usize = 50;

/// Whether the replayed work was done on the history that `repository` has.
pub fn shares_history(replay: &Replay, repository: &Repository) -> bool {
    let world = &replay.world;
    let start = world.git.id_of(replay.start);
    if start.is_some_and(|start| repository.commit(start).is_some()) {
        return true;
    }
    let mut printed = world.git.commits.iter().flat_map(|it| &it.printed);
    if printed.any(|digits| repository.expand_commit(digits).is_some()) {
        return true;
    }
    let seen = world.first_seen.iter().filter_map(|(path, entry)| {
        let bytes = entry.bytes().filter(|bytes| bytes.len() >= TELLING_BYTES)?;
        world.context.project.relative(path).map(|_| bytes)
    });
    let (known, unknown): (Vec<_>, Vec<_>) = seen
        .take(MOST_COMPARED_FILES)
        .partition(|bytes| repository.has(Id::of(repository.main.format, Kind::Blob, bytes)));
    known.len() > unknown.len()
}

/// Whether `folder` is the replayed project under another name. Its work having been merged into
/// `folder` is not enough: it must have been committed there, or still be uncommitted there.
pub fn has_moved_to(replay: &Replay, folder: &Path) -> bool {
    let (world, project) = (&replay.world, &replay.world.context.project);
    if project.root.contains("/.claude/worktrees/") {
        return false;
    }
    let written = replay.discards.authors.keys().filter_map(|path| {
        let bytes = world.work.changes.get(path)?.bytes()?;
        (bytes.len() >= TELLING_BYTES).then_some((project.relative(path)?, bytes))
    });
    let mut written: Vec<_> = written.collect();
    written.sort_by_key(|(relative, _)| *relative);
    written.truncate(MOST_COMPARED_FILES);
    let all = written.len();
    written.retain(|(relative, bytes)| {
        matches!(read_file(&folder.join(relative)), DiskFile::Bytes(now) if now == ***bytes)
    });
    let has_most_files = written.len() * 2 > all;
    let may_be_it = has_most_files || !world.git.commits.is_empty();
    if !may_be_it || !folder.join(".git").exists() {
        return has_most_files;
    }
    let Ok(repository) = Repository::open(folder, &[] as &[&Path]) else {
        return false;
    };
    let worktrees = repository.main.worktrees();
    let Some(checkout) = worktrees.iter().find(|worktree| worktree.path == folder) else {
        return false;
    };
    let log = repository.main.reflog(&checkout.head_ref());
    let made_here = log.iter().filter(|it| it.message.starts_with("commit"));
    let made_here: Vec<Id> = made_here.map(|entry| entry.id).collect();
    let is_made_here = |index| {
        let (commit, id) = (&world.git.commits[index], CommitRef::Session(index));
        made_here.iter().any(|here| {
            world.git.id_of(id) == Some(*here)
                || (commit.printed.as_ref()).is_some_and(|digits| here.starts_with(digits))
        })
    };
    if world.git.commit_indexes().any(is_made_here) {
        return true;
    }
    let arrived_by_git = |(relative, bytes): &(&str, &Blob)| {
        let blob = Id::of(repository.main.format, Kind::Blob, bytes);
        let has =
            |commit: &Id| (repository.entry(*commit, relative)).is_some_and(|it| it.1 == blob);
        let was_committed_here = checkout.branch == world.git.branch && made_here.iter().any(has);
        checkout.head.as_ref().is_some_and(has) && !was_committed_here
    };
    has_most_files && !written.iter().all(arrived_by_git)
}

/// Where a project that is gone went, if it was only moved or renamed.
pub fn moved_to(replay: &Replay, old: &Path) -> Option<PathBuf> {
    let repository = replay.world.context.repository.as_ref();
    let found = repository.map(|repository| repository.place().to_owned());
    // Without a repository to go by, only a folder that holds one of its files is worth a look.
    let project = &replay.world.context.project;
    let names = (replay.discards.authors.keys()).filter_map(|path| project.relative(path));
    let names: Vec<&str> = names.take(MOST_COMPARED_FILES).collect();
    let has_a_file = |folder: &PathBuf| names.iter().any(|it| folder.join(it).exists());
    let mut candidates = found.into_iter().chain(near(old).filter(has_a_file));
    candidates.find(|folder| folder_exists(folder) && has_moved_to(replay, folder))
}
