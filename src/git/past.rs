//! What a repository can tell about the past: where a branch stood, and which versions a file had.

use std::collections::{HashMap, HashSet};

use foldhash::fast::RandomState;

use super::line_counts::Counting;
use super::object::{Id, mode};
use super::output::Totals;
use super::patch::LineCounts;
use super::repository::Repository;
use crate::base::limits::HISTORY_COMMITS;

/// One content that a path has had.
#[derive(Clone, Debug)]
pub struct Version {
    pub blob: Id,
    pub mode: u32,
    pub seconds: i64,
    /// In words, as in `commit 1a2b3c4`.
    pub place: String,
}

pub(super) struct RecentCommit {
    id: Id,
    seconds: i64,
    tree: Id,
    parent_trees: Vec<Id>,
}

impl Repository {
    /// The ref that a branch name stands for: the local one, else a remote's.
    pub fn branch_ref(&self, branch: &str) -> Option<(&str, Id)> {
        let local = self.refs.get_key_value(&format!("refs/heads/{branch}"));
        let is_remote = |name: &str| {
            name.strip_prefix("refs/remotes/")
                .and_then(|rest| rest.split_once('/'))
                .is_some_and(|(_, rest)| rest == branch)
        };
        local
            .or_else(|| self.refs.iter().find(|(name, _)| is_remote(name)))
            .map(|(name, id)| (name.as_str(), *id))
    }

    /// The full name of the ref that git would take `name` for.
    pub fn named_ref(&self, name: &str) -> Option<&str> {
        let found = |space: &str| self.refs.get_key_value(&format!("{space}{name}"));
        ["", "refs/tags/", "refs/heads/", "refs/remotes/"]
            .into_iter()
            .find_map(found)
            .map(|(name, _)| name.as_str())
    }

    pub fn default_branch(&self) -> Option<String> {
        let remote = self
            .main
            .target_of("refs/remotes/origin/HEAD")
            .and_then(|name| Some(name.strip_prefix("refs/remotes/origin/")?.to_owned()));
        let current = || {
            Some(
                self.main
                    .target_of("HEAD")?
                    .strip_prefix("refs/heads/")?
                    .to_owned(),
            )
        };
        let usual = ["main", "master", "trunk", "develop"].map(str::to_owned);
        remote
            .into_iter()
            .chain(usual)
            .chain(current())
            .find(|branch| self.branch_ref(branch).is_some())
    }

    /// Where a ref stood at a moment: by its reflog, else by the times of its commits.
    pub fn ref_at(&self, name: &str, seconds: i64) -> Option<Id> {
        self.logged_at(name, seconds).or_else(|| {
            let mut line = self.first_parents(*self.refs.get(name)?);
            line.find(|(_, commit)| commit.committer.seconds <= seconds)
                .map(|(id, _)| id)
        })
    }

    pub fn logged_at(&self, name: &str, seconds: i64) -> Option<Id> {
        self.reflog(name)
            .iter()
            .rfind(|entry| entry.seconds <= seconds)
            .map(|entry| entry.id)
            .filter(|&id| self.commit(id).is_some())
    }

    /// Whether git would print these totals for the change between two commits.
    pub fn has_totals(&self, from: Id, to: Id, printed: Totals) -> bool {
        let names = self.changed_between(Some(from), to);
        let content = |commit: Id, name: &str| {
            let blob = self.entry(commit, name).and_then(|(_, id)| self.blob(id));
            blob.unwrap_or_default()
        };
        let lines = |counting: Counting| -> LineCounts {
            let counts = |name| counting.count(&content(from, name), &content(to, name));
            names.iter().map(String::as_str).map(counts).sum()
        };
        names.len() == printed.files
            && [Counting::Default, Counting::Patience]
                .into_iter()
                .any(|counting| lines(counting) == printed.lines)
    }

    /// The commits that `tip` reaches and none of `others` does, newest first.
    pub fn only_in(&self, tip: Id, others: &[Id]) -> Vec<Id> {
        let mut shared: HashSet<Id> = others.iter().copied().collect();
        let mut open: HashSet<Id> = HashSet::from([tip]);
        let (mut own, mut oldest) = (Vec::new(), i64::MAX);
        for (id, commit) in self.walk(others.iter().copied().chain([tip])) {
            // Commits of one second come in any order, so the walk goes a little further than it
            // seems to need.
            if open.iter().all(|id| shared.contains(id)) && commit.committer.seconds < oldest {
                break;
            }
            if open.remove(&id) && !shared.contains(&id) {
                own.push(id);
                open.extend(&commit.parents);
                oldest = oldest.min(commit.committer.seconds);
            }
            let mut spreading = if shared.contains(&id) {
                commit.parents.clone()
            } else {
                Vec::new()
            };
            while let Some(id) = spreading.pop() {
                if shared.insert(id) && self.seconds_of(id) >= oldest {
                    spreading.extend(self.commit(id).iter().flat_map(|commit| &commit.parents));
                }
            }
        }
        own.retain(|id| !shared.contains(id));
        own
    }

    fn recent_commits(&self) -> &[RecentCommit] {
        self.recent.get_or_init(|| {
            let lost = self.lost();
            let tips = self
                .refs
                .values()
                .chain(&lost.tips)
                .chain(&lost.codex_snapshots)
                .copied()
                .chain(lost.stashes.iter().map(|stash| stash.id));
            let tree_of = |id: &Id| Some(self.commit(*id)?.tree);
            self.walk(tips)
                .take(HISTORY_COMMITS)
                .map(|(id, commit)| RecentCommit {
                    id,
                    seconds: commit.committer.seconds,
                    tree: commit.tree,
                    parent_trees: commit.parents.iter().filter_map(tree_of).collect(),
                })
                .collect()
        })
    }

    /// Every content that `path` has had in recent commits, stashes, lost commits and leftover
    /// indexes, newest first.
    pub fn versions(&self, path: &str) -> Vec<Version> {
        let lost = self.lost();
        let staged = lost.indexes.iter().filter_map(|index| {
            let &(mode, blob) = index.entries.get(path)?;
            Some(Version {
                blob,
                mode,
                seconds: index.seconds,
                place: format!("the index of worktree {}", index.name),
            })
        });
        let mut entries: HashMap<Id, Option<(u32, Id)>, RandomState> = HashMap::default();
        let mut entry_in = |tree: Id| {
            *entries
                .entry(tree)
                .or_insert_with(|| self.entry_in_tree(tree, path))
        };
        let committed = self.recent_commits().iter().filter_map(|commit| {
            let (mode, blob) = entry_in(commit.tree)
                .filter(|entry| ![mode::FOLDER, mode::SUBMODULE].contains(&entry.0))?;
            let mut parents = commit.parent_trees.iter();
            if parents.any(|&parent| entry_in(parent) == Some((mode, blob))) {
                return None;
            }
            let mut stashes = lost.stashes.iter();
            let is_stash = stashes.any(|stash| stash.parts.contains(&commit.id));
            let kind = if is_stash { "stash" } else { "commit" };
            Some(Version {
                blob,
                mode,
                seconds: commit.seconds,
                place: format!("{kind} {}", commit.id.short()),
            })
        });
        // The walk may stop before the commit that last changed the file.
        let at_tips = self.refs.values().filter_map(|&tip| {
            let (mode, blob) = self
                .entry(tip, path)
                .filter(|entry| entry.0 != mode::FOLDER)?;
            Some(Version {
                blob,
                mode,
                seconds: 0,
                place: format!("commit {}", tip.short()),
            })
        });
        let mut seen = HashSet::new();
        let mut versions: Vec<Version> = committed
            .chain(at_tips)
            .chain(staged)
            .filter(|version| seen.insert(version.blob))
            .collect();
        versions.sort_by_key(|version| -version.seconds);
        versions
    }
}
