//! What a repository still holds that no branch shows.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::OnceLock;

use super::backend::Backend;
use super::object::{Commit, Id, Kind, mode, visit_tree};
use super::repository::Repository;
use super::snapshots::{is_by_codex, is_snapshot_ref};
use super::worktrees::Worktree;

type IdSet = HashSet<Id, foldhash::fast::RandomState>;

#[derive(Debug, Default)]
pub struct Lost {
    /// Commits that no ref and no other commit reaches, newest first. Stashes are not among them.
    pub tips: Vec<Id>,
    /// Every commit that no ref reaches.
    pub commits: HashSet<Id>,
    pub stashes: Vec<Stash>,
    /// The copies of a working tree that Codex committed under no ref. They are not among `tips`.
    pub codex_snapshots: Vec<Id>,
    pub indexes: Vec<LeftIndex>,
    /// No repository was too large to search.
    pub(super) is_complete: bool,
    objects: Vec<(Id, Kind)>,
    blobs: OnceLock<Vec<Id>>,
}

#[derive(Debug)]
pub struct Stash {
    pub id: Id,
    /// The stash commit, then the commits of its index and of its untracked files.
    pub parts: Vec<Id>,
    /// Its number in `git stash list`; `None` once it is dropped.
    pub listed: Option<usize>,
}

/// What git keeps of a worktree whose directory is gone, until `git worktree prune`.
#[derive(Debug)]
pub struct LeftIndex {
    pub name: String,
    pub worktree: PathBuf,
    pub branch: Option<String>,
    pub head: Option<Id>,
    pub seconds: i64,
    pub entries: BTreeMap<String, (u32, Id)>,
}

impl Lost {
    pub(super) fn survey(repository: &Repository, most: usize) -> Self {
        let listings: Vec<_> = repository
            .backends()
            .map(|backend| backend.all_objects(most))
            .collect();
        let is_complete = listings.iter().all(Option::is_some);
        let all: Vec<(Id, Kind)> = listings.into_iter().flatten().flatten().collect();
        let of_kind = |kind: Kind| {
            all.iter()
                .filter(move |object| object.1 == kind)
                .map(|object| object.0)
        };
        let listed: Vec<Id> = repository
            .reflog("refs/stash")
            .iter()
            .rev()
            .map(|entry| entry.id)
            .collect();
        let (mut lost, mut in_use) = (Self::default(), Vec::new());
        for backend in repository.backends() {
            let (gone, present): (Vec<_>, Vec<_>) = backend
                .worktrees()
                .into_iter()
                .partition(|tree| tree.is_gone);
            lost.indexes.extend(
                gone.into_iter()
                    .filter_map(|worktree| left_index(backend, worktree)),
            );
            in_use.extend(present.into_iter().filter_map(|worktree| worktree.head));
        }
        if !all.is_empty() {
            let kept = repository.refs.iter().filter(|it| is_snapshot_ref(it.0));
            let roots = repository.branch_tips().chain(in_use);
            let roots = roots.chain(kept.map(|(_, id)| *id));
            let reached: IdSet = repository.walk(roots).map(|(id, _)| id).collect();
            lost.commits = of_kind(Kind::Commit)
                .filter(|id| !reached.contains(id))
                .collect();
        }
        lost.commits.extend(&listed);
        let mut commits: Vec<_> = lost
            .commits
            .iter()
            .filter_map(|&id| Some((id, repository.commit(id)?)))
            .collect();
        commits.sort_by_key(|(id, commit)| (-commit.committer.seconds, *id));
        let by_codex = commits.extract_if(.., |(_, commit)| is_by_codex(commit));
        lost.codex_snapshots = by_codex.map(|(id, _)| id).collect();
        let (stashes, others): (Vec<_>, Vec<_>) = commits
            .into_iter()
            .partition(|(_, commit)| is_stash(repository, commit));
        for (id, commit) in stashes {
            let parts = std::iter::once(id)
                .chain(commit.parents[1..].iter().copied())
                .collect();
            lost.stashes.push(Stash {
                id,
                parts,
                listed: listed.iter().position(|&entry| entry == id),
            });
        }
        let in_stashes = lost.stashes.iter().flat_map(|stash| &stash.parts);
        let covered: HashSet<&Id> = others
            .iter()
            .filter(|(_, commit)| !commit.message.starts_with("index on "))
            .flat_map(|(_, commit)| &commit.parents)
            .chain(in_stashes)
            .collect();
        lost.tips = others
            .iter()
            .map(|(id, _)| *id)
            .filter(|id| !covered.contains(id))
            .collect();
        Self {
            is_complete,
            objects: all,
            ..lost
        }
    }

    /// Blobs that no commit holds and no checkout has staged. Finding them reads every tree.
    pub fn blobs(&self, repository: &Repository) -> &[Id] {
        self.blobs.get_or_init(|| {
            let of_kind = |kind: Kind| {
                self.objects
                    .iter()
                    .filter(move |object| object.1 == kind)
                    .map(|object| object.0)
            };
            let mut held = blobs_of(repository, of_kind(Kind::Commit));
            for backend in repository.backends() {
                let present = backend
                    .worktrees()
                    .into_iter()
                    .filter(|worktree| !worktree.is_gone);
                let staged = present.filter_map(|worktree| worktree.index(backend.format));
                held.extend(staged.flat_map(BTreeMap::into_values).map(|(_, blob)| blob));
            }
            of_kind(Kind::Blob).filter(|id| held.insert(*id)).collect()
        })
    }
}

fn is_stash(repository: &Repository, commit: &Commit) -> bool {
    commit
        .parents
        .get(1)
        .and_then(|&index| repository.commit(index))
        .is_some_and(|index| index.message.starts_with("index on "))
}

fn left_index(backend: &Backend, worktree: Worktree) -> Option<LeftIndex> {
    let modified = worktree
        .records
        .join("index")
        .metadata()
        .ok()?
        .modified()
        .ok()?;
    // The reflog still knows where a deleted branch stood.
    let head = worktree.head.or_else(|| {
        backend
            .reflog(&worktree.head_ref())
            .last()
            .map(|entry| entry.id)
    });
    Some(LeftIndex {
        entries: worktree.index(backend.format)?,
        name: worktree.name?,
        worktree: worktree.path,
        branch: worktree.branch,
        head,
        seconds: chrono::DateTime::<chrono::Utc>::from(modified).timestamp(),
    })
}

/// Every blob in the trees of `commits`.
fn blobs_of(repository: &Repository, commits: impl Iterator<Item = Id>) -> IdSet {
    let mut held = IdSet::default();
    let commits = commits.filter_map(|id| repository.commit(id));
    let mut roots: Vec<_> = commits.map(|it| (it.committer.seconds, it.tree)).collect();
    // Git stores a tree as a change to one that is near in time, so this order unpacks each once.
    roots.sort_unstable();
    for (_, root) in roots {
        let mut pending = vec![root];
        while let Some(tree) = pending.pop() {
            // It is not needed again, so it is kept out of the cache.
            let bytes = repository.read(tree, Kind::Tree).unwrap_or_default();
            visit_tree(&bytes, tree.as_bytes().len(), |bits, _, id| {
                if held.insert(id) && bits == mode::FOLDER {
                    pending.push(id);
                }
            });
        }
    }
    held
}
