//! Puts lost objects under `refs/ccrecover/`, where `git gc` and `git worktree prune` leave them
//! alone.

use std::collections::BTreeMap;

use anyhow::Result;

use super::branch::store;
use crate::commits::trees::{Objects, of_entries};
use crate::git::object::{Commit, Id, Kind, Signature};
use crate::git::repository::{PINS, Repository};
use crate::git::worktrees::Worktree;

const INDEX_SUBJECT: &str = "Staged in the worktree ";

/// The ref is named by the object, so pinning twice changes nothing.
pub fn name(what: &str, id: Id) -> String {
    format!("{PINS}{what}/{}", &id.to_string()[..12])
}

pub fn object(repository: &Repository, what: &str, id: Id, kind: Kind) -> Result<String> {
    write(repository, what, &Objects::default(), id, kind)
}

fn write(
    repository: &Repository,
    what: &str,
    objects: &Objects,
    id: Id,
    kind: Kind,
) -> Result<String> {
    let name = name(what, id);
    store(&repository.main, Some(repository), objects, (id, kind))?;
    repository
        .main
        .create_ref(&name, id, "ccrecover: pinned")
        .map(|_| name)
}

/// An index as a commit on top of `head`. Its id depends on nothing but its files and that parent.
#[derive(Debug)]
pub struct IndexCommit {
    pub id: Id,
    pub tree: Id,
    objects: Objects,
}

impl IndexCommit {
    pub fn new(
        repository: &Repository,
        name: &str,
        entries: &BTreeMap<String, (u32, Id)>,
        head: Option<Id>,
    ) -> Self {
        let (format, mut objects) = (repository.main.format, Objects::default());
        let head = head.filter(|&head| repository.commit(head).is_some());
        let tree = of_entries(format, entries, &mut objects);
        let seconds = head.map_or(0, |head| repository.seconds_of(head));
        let author = Signature {
            who: "ccrecover <ccrecover@example.invalid>".to_owned(),
            seconds,
            zone_minutes: 0,
        };
        let message = format!("{INDEX_SUBJECT}{name}\n");
        let commit = Commit {
            tree,
            parents: head.into_iter().collect(),
            committer: author.clone(),
            author,
            message,
            signed: false,
        };
        Self {
            id: objects.add(format, Kind::Commit, commit.to_bytes()),
            tree,
            objects,
        }
    }

    pub fn pin(&self, repository: &Repository) -> Result<String> {
        write(repository, "index", &self.objects, self.id, Kind::Commit)
    }
}

/// Pins the staged files or the HEAD that only the removed worktree `old` still holds. A new
/// worktree, with the index `staged` on `tip`, is about to overwrite its records.
pub fn worktree(
    repository: &Repository,
    old: &Worktree,
    staged: Id,
    tip: Id,
) -> Result<Option<String>> {
    let head = old.head.or_else(|| {
        repository
            .main
            .reflog(&old.head_ref())
            .last()
            .map(|entry| entry.id)
    });
    let head = head.and_then(|id| Some((id, repository.commit(id)?)));
    let entries = old.index(repository.main.format);
    let index = entries.map(|entries| {
        IndexCommit::new(
            repository,
            old.name.as_deref().unwrap_or_default(),
            &entries,
            head.as_ref().map(|head| head.0),
        )
    });
    match (index, head) {
        (Some(index), head)
            if index.tree != staged
                && head.as_ref().is_none_or(|head| head.1.tree != index.tree) =>
        {
            index.pin(repository).map(Some)
        }
        (_, Some((id, _)))
            if id != tip && !repository.reaches(repository.branch_tips().chain([tip]), id) =>
        {
            object(repository, "commit", id, Kind::Commit).map(Some)
        }
        _ => Ok(None),
    }
}
