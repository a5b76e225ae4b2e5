//! The copies of a working tree that other tools leave in a repository. None of them is a commit
//! that was checked out.

use std::collections::HashSet;
use std::fmt;

use sha1::{Digest, Sha1};

use super::object::{Commit, Id};
use super::repository::Repository;
use crate::base::limits::HISTORY_COMMITS;
use crate::base::text::{hex, pattern, sha256_hex};

const JJ: &str = "refs/jj/keep/";
const CODEX_TURNS: &str = "refs/codex/turn-diffs/";
const CODEX_WORKTREES: &str = "refs/codex/snapshots/";

#[derive(Clone, Debug)]
pub struct ToolSnapshot {
    pub tool: &'static str,
    /// A commit, or a tree where the tool makes no commit.
    pub id: Id,
    pub tree: Id,
    /// The commit that was checked out, where the tool notes it.
    pub base: Option<Id>,
    pub seconds: i64,
    owner: Owner,
}

/// How a tool marks the checkout that a snapshot is of.
#[derive(Clone, Debug)]
enum Owner {
    Unmarked,
    PathSha1(String),
    /// The start of the SHA-256 of git's name for the worktree. That is empty for the main one.
    WorktreeSha256(String),
}

impl fmt::Display for ToolSnapshot {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}'s snapshot {}", self.tool, self.id.short())
    }
}

impl ToolSnapshot {
    /// False if it is marked as being of another checkout than the one at `top`.
    fn may_be_of(&self, repository: &Repository, top: &str) -> bool {
        match &self.owner {
            Owner::Unmarked => true,
            Owner::PathSha1(hash) => *hash == hex(&Sha1::digest(top)),
            Owner::WorktreeSha256(start) => {
                let worktrees = repository.main.worktrees();
                let listed = worktrees.into_iter().find(|it| it.path.as_os_str() == top);
                // A worktree that git has forgotten most likely had the name of its folder.
                let names = match listed {
                    Some(worktree) => vec![worktree.name.unwrap_or_default()],
                    None => vec![String::new(), top.rsplit('/').take(1).collect()],
                };
                names
                    .iter()
                    .any(|name| sha256_hex(name.as_bytes()).starts_with(start))
            }
        }
    }

    /// The files in which it differs from a commit, without those that the tool keeps for itself.
    pub fn changes_from(&self, repository: &Repository, commit: Id) -> Vec<String> {
        let tree = repository.commit(commit).map(|commit| commit.tree);
        let mut paths = repository.differences("", tree, Some(self.tree));
        paths.retain(|path| !pattern!(r"^(?:\.entire/|\.jjconflict-|JJ-CONFLICT)").is_match(path));
        paths
    }
}

pub fn is_snapshot_ref(name: &str) -> bool {
    [
        "refs/jj/",
        "refs/codex/",
        "refs/entire/",
        "refs/heads/entire/checkpoints/",
    ]
    .iter()
    .any(|start| name.starts_with(start))
        || entire_branch(name).is_some()
}

/// Whether it is one of the commits that Codex made at the start of each turn, under no ref.
pub(super) fn is_by_codex(commit: &Commit) -> bool {
    commit.committer.who.ends_with("<snapshot@codex.local>")
}

/// The start of the base commit's id, and the mark of the worktree.
fn entire_branch(name: &str) -> Option<(&str, &str)> {
    let found = pattern!(r"^refs/heads/entire/([0-9a-f]{7})(?:-([0-9a-f]{6}))?$").captures(name)?;
    let mark = found.get(2).map_or("", |mark| mark.as_str());
    Some((found.get(1)?.as_str(), mark))
}

impl Repository {
    /// The snapshots under refs that may be of the checkout at `top`, oldest first. Broken ones are
    /// passed over.
    pub fn tool_snapshots(&self, top: &str) -> Vec<ToolSnapshot> {
        let mut snapshots = Vec::new();
        for (name, &id) in self.refs.iter().filter(|(name, _)| is_snapshot_ref(name)) {
            let found = self.snapshots_under(name, id);
            if found
                .first()
                .is_some_and(|first| first.may_be_of(self, top))
            {
                snapshots.extend(found);
            }
        }
        // jj also keeps a ref to each ordinary commit that it has seen.
        if let Some(oldest) = snapshots.iter().map(|snapshot| snapshot.seconds).min() {
            let ordinary: HashSet<Id> = self
                .walk(self.branch_tips())
                .take_while(|(_, commit)| commit.committer.seconds >= oldest)
                .map(|(id, _)| id)
                .collect();
            snapshots.retain(|snapshot| !ordinary.contains(&snapshot.id));
        }
        snapshots.sort_by_key(|snapshot| snapshot.seconds);
        snapshots
    }

    /// Oldest first.
    fn snapshots_under(&self, name: &str, id: Id) -> Vec<ToolSnapshot> {
        if let Some((digits, mark)) = entire_branch(name) {
            let base = self.expand_commit(digits);
            let own = self
                .first_parents(id)
                .take_while(|(id, _)| Some(*id) != base);
            let snapshot = |(id, _)| {
                Some(ToolSnapshot {
                    base,
                    owner: Owner::WorktreeSha256(mark.to_owned()),
                    ..self.commit_as_snapshot("Entire", id)?
                })
            };
            let mut snapshots: Vec<_> = own.take(HISTORY_COMMITS).filter_map(snapshot).collect();
            snapshots.reverse();
            return snapshots;
        }
        Vec::from_iter(if let Some(hash) = name.strip_prefix(CODEX_WORKTREES) {
            let snapshot = self.commit_as_snapshot("Codex", id);
            snapshot.map(|snapshot| ToolSnapshot {
                owner: Owner::PathSha1(hash.to_owned()),
                ..snapshot
            })
        } else if name.starts_with(CODEX_TURNS) {
            self.tree_as_snapshot(name, id)
        } else {
            self.commit_as_snapshot("jj", id)
                .filter(|_| name.starts_with(JJ))
        })
    }

    pub fn commit_as_snapshot(&self, tool: &'static str, id: Id) -> Option<ToolSnapshot> {
        let commit = self.commit(id)?;
        Some(ToolSnapshot {
            tool,
            id,
            tree: commit.tree,
            base: commit.parents.first().copied(),
            seconds: commit.committer.seconds,
            owner: Owner::Unmarked,
        })
    }

    /// The Codex app points a ref at a tree, and puts the time in milliseconds into its name.
    fn tree_as_snapshot(&self, name: &str, id: Id) -> Option<ToolSnapshot> {
        self.tree(id)?;
        Some(ToolSnapshot {
            tool: "Codex",
            id,
            tree: id,
            base: None,
            seconds: pattern!(r"/(\d{10})\d{3}\b").captures(name)?[1]
                .parse()
                .ok()?,
            owner: Owner::Unmarked,
        })
    }
}
