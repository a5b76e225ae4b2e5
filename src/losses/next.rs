//! The one step to take next. None of them changes a checkout or moves a branch.

use std::path::{Path, PathBuf};

use super::Report;
use super::unreachable::{LeftIndex, LostBlob, LostTip, Stash};
use crate::deliver::branch::{check_free, free_name};
use crate::git::repository::Repository;
use crate::guard::Snapshot;

#[derive(Debug)]
pub enum Next<'r> {
    Restore(&'r Snapshot),
    /// Replay the sessions into a new worktree.
    Worktree {
        folder: PathBuf,
        undo_loss: bool,
    },
    /// Replay them into a plain folder, since no repository has the commit that they began from.
    Files {
        folder: PathBuf,
        commits: bool,
        undo_loss: bool,
    },
    /// Only commits are lost, and the folder is still there.
    Commits {
        name: String,
    },
    /// Give a lost commit a branch.
    Branch {
        tip: &'r LostTip,
        name: String,
    },
    /// Pin a deleted worktree's index, since only a commit of it can be checked out.
    Pin,
    Staged {
        index: &'r LeftIndex,
        name: String,
    },
    Unstash(&'r Stash),
    Blob(&'r LostBlob),
    /// Run `locate` on another worktree, which is gone.
    Locate(&'r Path),
    /// All of the work is on this branch, and only its folder is gone.
    /// Git needs `force` while the old worktree is still registered.
    CheckOut {
        branch: &'r str,
        folder: PathBuf,
        force: bool,
    },
    Fetch,
    /// Nothing is lost, and the work is on this branch.
    Log(&'r str),
    /// Nothing is lost, and the work is in the folder.
    Status,
    Scan,
}

/// Whose lost objects count.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    /// Only those of this folder's sessions or branch.
    ThisFolder,
    WholeRepository,
}

/// Whether recovered work may go to the path that its folder had.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OldPath {
    Reuse,
    Avoid,
}

impl Next<'_> {
    /// Whether the step brings back something that was lost.
    pub fn recovers(&self) -> bool {
        !matches!(
            self,
            Self::CheckOut { .. } | Self::Fetch | Self::Log(_) | Self::Status | Self::Scan
        )
    }
}

impl Report {
    /// Prefers the most complete source, and this folder's work to the rest of the repository's.
    pub fn next(&self, repository: Option<&Repository>) -> Next<'_> {
        let snapshot = Snapshot::likeliest(&self.snapshots)
            .filter(|snapshot| snapshot.vanished || self.has_lost_work());
        let last_work = self.transcripts.as_ref().and_then(|work| work.last_change);
        let is_current = |snapshot: &&Snapshot| {
            snapshot.complete && last_work.is_none_or(|last| snapshot.time >= last)
        };
        (snapshot.filter(is_current).map(Next::Restore))
            .or_else(|| self.by_replay(repository))
            .or_else(|| self.by_git(repository?, Extent::ThisFolder))
            .or_else(|| snapshot.map(Next::Restore))
            .or_else(|| {
                self.gone_worktrees
                    .first()
                    .filter(|_| self.exists)
                    .map(|path| Next::Locate(path))
            })
            .or_else(|| {
                self.by_git(repository?, Extent::WholeRepository)
                    .filter(|_| self.exists || self.kept_on().is_none())
            })
            .unwrap_or_else(|| self.nothing_lost())
    }

    fn has_lost_work(&self) -> bool {
        self.transcripts.as_ref().is_some_and(|work| {
            work.lost_commits + work.lost_files.len() > 0
                || work.ends_in_loss
                || (!self.exists && !work.incomplete_files.is_empty())
        })
    }

    fn by_replay(&self, repository: Option<&Repository>) -> Option<Next<'_>> {
        let work = self.transcripts.as_ref().filter(|_| self.has_lost_work())?;
        let (folder, undo_loss) = (self.new_folder(OldPath::Reuse), work.ends_in_loss);
        Some(match repository.filter(|_| work.has_base) {
            Some(repository) if self.exists && work.lost_files.is_empty() && !undo_loss => {
                Next::Commits {
                    name: free_name(&repository.main, work.branch.as_deref(), None, |_| true),
                }
            }
            Some(_) => Next::Worktree { folder, undo_loss },
            None => Next::Files {
                folder,
                commits: work.lost_commits > 0,
                undo_loss,
            },
        })
    }

    /// The step that brings back an object which git still holds.
    fn by_git(&self, repository: &Repository, extent: Extent) -> Option<Next<'_>> {
        let only_own = extent == Extent::ThisFolder;
        let is_own_branch = |name: &String| self.branches.iter().any(|branch| branch.name == *name);
        let name = |original: Option<&str>, tip| {
            let is_free = |name: &&str| check_free(&repository.main, name, None).is_ok();
            original.filter(is_free).map_or_else(
                || free_name(&repository.main, original, Some(tip), |_| true),
                str::to_owned,
            )
        };
        let is_unused =
            |index: &&LeftIndex| !repository.branch_tips().any(|tip| tip == index.commit);
        let index = self
            .indexes
            .iter()
            .filter(is_unused)
            .find(|index| !index.staged.is_empty() && index.worktree == self.path);
        // If the transcripts show later work, the index holds only an older state of the files.
        let index = index
            .filter(|_| {
                self.transcripts
                    .as_ref()
                    .is_none_or(|work| work.kept_files.is_empty())
            })
            .map(|index| match index.pinned {
                true => Next::Staged {
                    index,
                    name: free_name(
                        &repository.main,
                        index.branch.as_deref(),
                        Some(index.commit),
                        |_| true,
                    ),
                },
                false => Next::Pin,
            });
        let tip = self
            .lost_commits
            .iter()
            .filter(|tip| tip.is_work())
            .find(|tip| {
                !only_own || tip.session.is_some() || tip.branch.as_ref().is_some_and(is_own_branch)
            });
        let stash = self.stashes.iter().find(|stash| {
            stash.listed.is_none() && !stash.applied && (!only_own || stash.session.is_some())
        });
        // A blob that has a name is an earlier version of a file which the sessions changed again.
        let blob = self
            .blobs
            .iter()
            .find(|_| !only_own && self.transcripts.is_none());
        let stash_is_newer = stash
            .zip(tip)
            .is_some_and(|(stash, tip)| stash.time > tip.time);
        let tip = tip.filter(|_| !stash_is_newer).map(|tip| Next::Branch {
            tip,
            name: name(tip.branch.as_deref(), tip.id),
        });
        index
            .or(tip)
            .or(stash.map(Next::Unstash))
            .or(blob.map(Next::Blob))
    }

    /// The branch that has the work.
    fn kept_on(&self) -> Option<&str> {
        let branch = self
            .branches
            .first()
            .and_then(|branch| match (&branch.merged, branch.tip) {
                (Some(merged), _) => Some(merged.into.as_str()),
                (None, Some(_)) if branch.commits > 0 => Some(branch.name.as_str()),
                _ => None,
            });
        let work = self.transcripts.as_ref();
        branch
            .or_else(|| Some(work?.squashed.as_ref()?.into.as_str()))
            .or_else(|| Some(work?.kept_files.first()?.branch.as_str()))
    }

    fn nothing_lost(&self) -> Next<'_> {
        let is_unmerged = |name: &str| {
            self.branches.first().is_some_and(|branch| {
                branch.name == name && branch.merged.is_none() && branch.checked_out.is_none()
            })
        };
        match self.kept_on() {
            _ if self.exists
                && self
                    .transcripts
                    .as_ref()
                    .is_some_and(|work| work.files_in_folder > 0) =>
            {
                Next::Status
            }
            Some(branch) if !self.exists && is_unmerged(branch) => {
                let old = self
                    .indexes
                    .iter()
                    .find(|index| index.worktree == self.path);
                // Adding a worktree at the old path would delete the old worktree's index.
                let folder = self.new_folder(match old {
                    Some(index) if !index.staged.is_empty() && !index.pinned => OldPath::Avoid,
                    _ => OldPath::Reuse,
                });
                Next::CheckOut {
                    branch,
                    folder,
                    force: old.is_some(),
                }
            }
            Some(branch) => Next::Log(
                self.branches
                    .first()
                    .filter(|own| own.name == branch && !own.exists)
                    .and_then(|own| own.pushed_to.as_deref())
                    .unwrap_or(branch),
            ),
            None if self.stale_remote.is_some() && (!self.exists || self.transcripts.is_none()) => {
                Next::Fetch
            }
            None => Next::Scan,
        }
    }

    /// The folder's old place if that is free, else one beside it, else one here.
    fn new_folder(&self, old_path: OldPath) -> PathBuf {
        let name = self
            .path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let name = name.rsplit('\\').next().unwrap_or_default();
        // For a path from another machine, only top-level folders such as `/home` exist here.
        let is_from_here = self.path.is_absolute()
            && self
                .path
                .ancestors()
                .skip(1)
                .take(3)
                .any(|folder| folder.is_dir() && folder.components().count() > 2);
        let parent = self
            .path
            .parent()
            .filter(|_| is_from_here)
            .unwrap_or(Path::new(""));
        let numbered = (2..).map(|number| format!("{name}-recovered-{number}"));
        let names = (is_from_here && old_path == OldPath::Reuse)
            .then(|| name.to_owned())
            .into_iter()
            .chain([format!("{name}-recovered")])
            .chain(numbered);
        names
            .map(|name| parent.join(name))
            .find(|folder| folder.symlink_metadata().is_err())
            .unwrap_or_default()
    }
}
