//! The one step to take next. Only `undo` changes a checkout, and it asks first.

use std::path::{Path, PathBuf};

use super::assessment::{Cause, Content, Loss, Place};
use super::unreachable::{LeftIndex, LostBlob, LostTip, Stash};
use super::{Moment, Report};
use crate::base::home::outside_checkouts;
use crate::deliver::branch::{check_free, free_name};
use crate::git::repository::Repository;
use crate::guard::Snapshot;

#[derive(Debug)]
pub enum Next<'r> {
    /// Merge lost work back into the folder.
    Undo(&'r Loss),
    /// Restore a snapshot or a bundle, given by its id or its path.
    Restore {
        saved: String,
        folder: PathBuf,
        as_worktree: bool,
    },
    /// Replay the sessions into a new worktree. `undo_loss` is the index of a loss point.
    Worktree {
        folder: PathBuf,
        undo_loss: Option<usize>,
    },
    /// Replay them into a plain folder, since no repository has the commit that they began from.
    Files {
        folder: PathBuf,
        commits: bool,
        /// Also write the files that were only read.
        full: bool,
        undo_loss: Option<usize>,
    },
    /// Look at the versions of a file that no command can put back whole.
    History(&'r str),
    /// What was lost is in no record, so all that is left is to guard against the next loss.
    Prevent,
    /// The project is at this path now.
    Moved(&'r Path),
    /// The whole folder is at this path in the trash.
    InTrash(&'r Path),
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
    /// Nothing is lost, and the work is in the stash with this number.
    ShowStash(usize),
    /// Nothing is lost, and the work is in this folder.
    Status(&'r Path),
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
    /// Whether any work is lost, even if it cannot be brought back.
    pub fn follows_a_loss(&self) -> bool {
        !matches!(
            self,
            Self::CheckOut { .. }
                | Self::Fetch
                | Self::Log(_)
                | Self::Moved(_)
                | Self::ShowStash(_)
                | Self::Status(_)
                | Self::Scan
        )
    }

    /// Whether the step brings back something that was lost.
    pub fn recovers(&self) -> bool {
        self.follows_a_loss() && !matches!(self, Self::Prevent)
    }
}

/// A snapshot or a bundle that `restore` takes.
struct Saved {
    name: String,
    /// It is whole, and no session changed a file after it.
    is_current: bool,
}

impl Report {
    /// Prefers the most complete source, and this folder's work to the rest of the repository's.
    pub fn next(&self, repository: Option<&Repository>) -> Next<'_> {
        if let Some(path) = &self.moved_to {
            return Next::Moved(path);
        }
        if let Some(location) = self.in_trash() {
            return Next::InTrash(location);
        }
        let saved = self.best_saved();
        let restore = |saved: &Saved| Next::Restore {
            saved: saved.name.clone(),
            folder: self.new_folder(self.old_path()),
            as_worktree: repository.is_some(),
        };
        (self.assessment.to_undo().map(Next::Undo))
            .or_else(|| saved.as_ref().filter(|it| it.is_current).map(restore))
            .or_else(|| self.by_replay(repository))
            .or_else(|| self.by_git(repository?, Extent::ThisFolder))
            .or_else(|| saved.as_ref().map(restore))
            .or_else(|| self.beyond_repair())
            .or_else(|| self.worktree_to_examine().map(Next::Locate))
            .or_else(|| {
                self.by_git(repository?, Extent::WholeRepository)
                    .filter(|_| self.exists || self.kept_on().is_none())
            })
            .unwrap_or_else(|| self.nothing_lost())
    }

    /// Where the trash has the folder, if that is its last state and it can go back to its place.
    fn in_trash(&self) -> Option<&Path> {
        let newest = self.traces.trash.first()?;
        let last_work = self.transcripts.as_ref().and_then(|work| work.last_change);
        // The trash notes whole seconds only.
        let seconds = |time: Option<Moment>| time.map(|time| time.timestamp());
        let is_free = self.path.symlink_metadata().is_err() && self.path.parent()?.is_dir();
        (newest.path == self.path && is_free && seconds(newest.deleted) >= seconds(last_work))
            .then_some(&newest.location)
    }

    /// The newest snapshot or bundle that has something which the folder and git lack.
    fn best_saved(&self) -> Option<Saved> {
        let last_work = self.transcripts.as_ref().and_then(|work| work.last_change);
        let saved = |name: String, complete: bool, time| Saved {
            name,
            is_current: complete && last_work.is_none_or(|last| time >= last),
        };
        let is_needed = match self.exists {
            true => self.assessment.lost_commits > 0,
            false => self.assessment.has_lost_work() || self.transcripts.is_none(),
        };
        // A later worktree may have taken the path of one that vanished.
        let snapshot = Snapshot::likeliest(&self.snapshots)
            .filter(|it| is_needed || (self.exists && it.vanished && self.is_unexamined(it)))
            .map(|it| (it.time, saved(it.id.clone(), it.complete, it.time)));
        let bundle = self.bundles.first().filter(|_| is_needed).map(|it| {
            let name = it.bundle.to_string_lossy().into_owned();
            (it.time, saved(name, it.complete, it.time))
        });
        let newest = snapshot.into_iter().chain(bundle).max_by_key(|it| it.0);
        newest.map(|(_, saved)| saved)
    }

    fn is_unexamined(&self, snapshot: &Snapshot) -> bool {
        snapshot.contents.changes() > 0
            && !self
                .examined_worktrees
                .contains(&snapshot.worktree.to_path())
    }

    fn by_replay(&self, repository: Option<&Repository>) -> Option<Next<'_>> {
        let (work, assessment) = (self.transcripts.as_ref()?, &self.assessment);
        let recoverable = || assessment.alarms().filter(|loss| loss.is_recoverable());
        let undo_loss = recoverable().find_map(|loss| loss.point);
        let has_files = undo_loss.is_some()
            || !work.lost_files.is_empty()
            || (assessment.alarms()).any(|loss| loss.cause == Cause::FolderRemoved);
        if !has_files && work.lost_commits == 0 {
            return None;
        }
        let folder = self.new_folder(OldPath::Reuse);
        Some(match repository.filter(|_| work.has_base) {
            Some(repository) if self.exists && !has_files => Next::Commits {
                name: free_name(&repository.main, work.branch.as_deref(), None, |_| true),
            },
            Some(_) => Next::Worktree { folder, undo_loss },
            None => Next::Files {
                folder,
                commits: work.lost_commits > 0,
                full: work.had_no_repository,
                undo_loss,
            },
        })
    }

    /// The step for a loss that nothing can put back whole.
    fn beyond_repair(&self) -> Option<Next<'_>> {
        let mut files = self
            .assessment
            .alarms()
            .flat_map(|loss| &loss.files)
            .peekable();
        files.peek()?;
        let known = files.find(|file| !matches!(file.content, Content::Gone));
        Some(known.map_or(Next::Prevent, |file| Next::History(&file.path)))
    }

    /// A vanished worktree that may hold work which this report knows nothing of.
    fn worktree_to_examine(&self) -> Option<&Path> {
        let has_staged_files = |path: &PathBuf| {
            (self.indexes.iter()).any(|index| index.worktree == *path && !index.staged.is_empty())
        };
        let mut gone = self.gone_worktrees.iter().filter(|_| self.exists);
        let open = gone.find(|it| !self.examined_worktrees.contains(it) || has_staged_files(it));
        open.map(PathBuf::as_path)
    }

    /// Adding a worktree at the old path would delete the old worktree's index.
    fn old_path(&self) -> OldPath {
        let is_at_risk = |index: &LeftIndex| {
            index.worktree == self.path && !index.staged.is_empty() && !index.pinned
        };
        match self.indexes.iter().any(is_at_risk) {
            true => OldPath::Avoid,
            false => OldPath::Reuse,
        }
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
            let is_examined = self.assessment.examined_stashes.contains(&stash.id);
            stash.listed.is_none()
                && !stash.applied
                && !is_examined
                && (!only_own || stash.session.is_some())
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
        match self.assessment.set_aside.first().map(|aside| &aside.place) {
            Some(Place::Stash(number)) if self.exists => return Next::ShowStash(*number),
            Some(Place::Worktree(path)) => return Next::Status(path),
            _ => {}
        }
        match self.kept_on() {
            _ if self.exists && self.assessment.files_in_folder > 0 => Next::Status(&self.path),
            Some(branch) if !self.exists && is_unmerged(branch) => Next::CheckOut {
                branch,
                folder: self.new_folder(self.old_path()),
                force: self.indexes.iter().any(|it| it.worktree == self.path),
            },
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
            None if self.exists && self.transcripts.is_some() => Next::Status(&self.path),
            None => Next::Scan,
        }
    }

    /// The folder's old place if that is free and in no checkout, and else a new one beside it.
    fn new_folder(&self, old_path: OldPath) -> PathBuf {
        let is_free = self.path.symlink_metadata().is_err();
        match old_path == OldPath::Reuse && is_free && self.path.parent() == Some(&self.nearby()) {
            true => self.path.clone(),
            false => self.folder_beside("recovered"),
        }
    }

    /// A folder that does not exist yet, named after the project and `suffix`.
    pub fn folder_beside(&self, suffix: &str) -> PathBuf {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let name = format!("{}-{suffix}", name.rsplit('\\').next().unwrap_or_default());
        let (parent, numbered) = (
            self.nearby(),
            (2..).map(|number| format!("{name}-{number}")),
        );
        (std::iter::once(name.clone()).chain(numbered))
            .map(|name| parent.join(name))
            .find(|folder| folder.symlink_metadata().is_err())
            .unwrap_or_default()
    }

    /// The place for new folders: near the project, or else here, but never inside a checkout.
    fn nearby(&self) -> PathBuf {
        // For a path from another machine, only top-level folders such as `/home` exist here.
        let mut above = self.path.ancestors().skip(1).take(3);
        let is_from_here = self.path.is_absolute()
            && above.any(|folder| folder.is_dir() && folder.components().count() > 2);
        let here = std::env::current_dir().unwrap_or_default();
        let parent = self.path.parent().filter(|_| is_from_here);
        outside_checkouts(parent.unwrap_or(&here)).to_owned()
    }
}
