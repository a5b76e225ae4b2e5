//! What a repository still holds that no branch shows.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::backend::Backend;
use super::object::{Commit, Id, Kind, mode};
use super::repository::Repository;
use super::runner::Git;

#[derive(Debug, Default)]
pub struct Lost {
    /// Commits that no ref and no other commit reaches, newest first. Stashes are not among them.
    pub tips: Vec<Id>,
    /// Every commit that no ref reaches.
    pub commits: HashSet<Id>,
    pub stashes: Vec<Stash>,
    /// Blobs that no commit holds: staged once, and never committed.
    pub blobs: Vec<Id>,
    pub indexes: Vec<LeftIndex>,
}

#[derive(Debug)]
pub struct Stash {
    pub id: Id,
    /// Itself, its index and its untracked files.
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
    pub seconds: i64,
    pub entries: BTreeMap<String, (u32, Id)>,
}

impl Lost {
    pub(super) fn survey(repository: &Repository, most: usize) -> Self {
        let all: Vec<(Id, Kind)> =
            repository.backends().filter_map(|backend| backend.all_objects(most)).flatten().collect();
        let of_kind = |kind: Kind| all.iter().filter(move |object| object.1 == kind).map(|object| object.0);
        let listed: Vec<Id> = repository.reflog("refs/stash").iter().rev().map(|entry| entry.id).collect();
        let mut lost = Self { indexes: repository.backends().flat_map(left_indexes).collect(), ..Self::default() };
        if !all.is_empty() {
            let roots = repository.refs.iter().filter(|(name, _)| *name != "refs/stash").map(|(_, id)| *id);
            let reached: HashSet<Id> = repository.walk(roots).map(|(id, _)| id).collect();
            lost.commits = of_kind(Kind::Commit).filter(|id| !reached.contains(id)).collect();
            let mut held = HashSet::new();
            for tree in of_kind(Kind::Tree).filter_map(|tree| repository.tree(tree)) {
                held.extend(tree.iter().filter(|entry| entry.mode != mode::FOLDER).map(|entry| entry.id));
            }
            lost.blobs = of_kind(Kind::Blob).filter(|id| !held.contains(id)).collect();
        }
        lost.commits.extend(&listed);
        let mut commits: Vec<_> = lost.commits.iter().filter_map(|&id| Some((id, repository.commit(id)?))).collect();
        commits.sort_by_key(|(id, commit)| (-commit.committer.seconds, *id));
        let (stashes, others): (Vec<_>, Vec<_>) =
            commits.into_iter().partition(|(_, commit)| is_stash(repository, commit));
        for (id, commit) in stashes {
            let parts = std::iter::once(id).chain(commit.parents[1..].iter().copied()).collect();
            lost.stashes.push(Stash { id, parts, listed: listed.iter().position(|&entry| entry == id) });
        }
        let in_stashes = lost.stashes.iter().flat_map(|stash| &stash.parts);
        let covered: HashSet<&Id> = others
            .iter()
            .filter(|(_, commit)| !commit.message.starts_with("index on "))
            .flat_map(|(_, commit)| &commit.parents)
            .chain(in_stashes)
            .collect();
        lost.tips = others.iter().map(|(id, _)| *id).filter(|id| !covered.contains(id)).collect();
        lost
    }
}

fn is_stash(repository: &Repository, commit: &Commit) -> bool {
    commit
        .parents
        .get(1)
        .and_then(|&index| repository.commit(index))
        .is_some_and(|index| index.message.starts_with("index on "))
}

/// Each worktree that a repository has registered: the folder of its records, and where it was.
pub fn registered_worktrees(git_dir: &Path) -> Vec<(PathBuf, PathBuf)> {
    let folders = git_dir.join("worktrees").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let place = |folder: PathBuf| {
        let link = std::fs::read_to_string(folder.join("gitdir")).ok()?;
        let worktree = folder.join(link.trim_end()).parent()?.to_owned();
        Some((folder, worktree))
    };
    folders.filter_map(place).collect()
}

fn left_indexes(backend: &Backend) -> Vec<LeftIndex> {
    let read = |(folder, worktree): (PathBuf, PathBuf)| {
        let modified = folder.join("index").metadata().ok()?.modified().ok()?;
        let name = folder.file_name()?.to_string_lossy().into_owned();
        let branch = backend.target_of(&format!("worktrees/{name}/HEAD")).or_else(|| {
            Some(std::fs::read_to_string(folder.join("HEAD")).ok()?.strip_prefix("ref: ")?.trim().to_owned())
        });
        Some(LeftIndex {
            branch: branch.and_then(|name| Some(name.strip_prefix("refs/heads/")?.to_owned())),
            name,
            worktree,
            seconds: chrono::DateTime::<chrono::Utc>::from(modified).timestamp(),
            entries: index_entries(&folder)?,
        })
    };
    registered_worktrees(&backend.git_dir)
        .into_iter()
        .filter(|(_, worktree)| !worktree.join(".git").exists())
        .filter_map(read)
        .collect()
}

fn index_entries(folder: &Path) -> Option<BTreeMap<String, (u32, Id)>> {
    if let Ok(index) = git2::Index::open(&folder.join("index")) {
        let entry = |entry: git2::IndexEntry| {
            (String::from_utf8_lossy(&entry.path).into_owned(), (entry.mode, Id::from_bytes(entry.id.as_bytes())))
        };
        return Some(index.iter().map(entry).collect());
    }
    let listing = Git::at(folder).args(["--git-dir=.", "ls-files", "--stage", "-z"]).text().ok()?;
    let entry = |record: &str| {
        let (fields, path) = record.split_once('\t')?;
        let mut fields = fields.split(' ');
        Some((path.to_owned(), (u32::from_str_radix(fields.next()?, 8).ok()?, Id::parse(fields.next()?)?)))
    };
    Some(listing.split('\0').filter_map(entry).collect())
}
