//! Writes a recovery to a directory, a branch or a worktree.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::error::{Result, attempt};
use super::items::Commit;
use super::landing::{self, CommitTarget, Landed, Landing, RestMessage};
use super::recovery::{Recovery, clamped};
use super::report::Report;
use crate::deliver::files::{self, Effect, OnConflict, Options};
use crate::facts::Time;
use crate::replay::FileSelection;

/// Where recovered work is to go.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// The files and a receipt, in this directory. It is made if it does not exist.
    Directory(PathBuf),
    /// The commits alone, on a new branch of this name. No branch that exists is ever moved.
    Branch(String),
    /// A git worktree in this new or empty directory, with the commits and the uncommitted work.
    /// It is on the original branch where that is free.
    Worktree(PathBuf),
}

/// What to write, and where. Only [`apply`](Self::apply) writes anything.
///
/// The options that choose files concern [`Target::Directory`]. They never change what a
/// recovered commit or a worktree holds.
#[must_use]
pub struct Plan<'a> {
    recovery: &'a Recovery,
    directory: Option<PathBuf>,
    commits: Option<CommitTarget>,
    filter: Box<dyn Fn(&str) -> bool + 'a>,
    since: Option<Time>,
    has_unchanged_files: bool,
    on_conflict: OnConflict,
}

impl<'a> Plan<'a> {
    /// Unlike a [`Target`], this can ask for both files and commits.
    pub(crate) fn new(
        recovery: &'a Recovery,
        directory: Option<PathBuf>,
        commits: Option<CommitTarget>,
    ) -> Self {
        Self {
            recovery,
            directory,
            commits,
            filter: Box::new(|_| true),
            since: None,
            has_unchanged_files: false,
            on_conflict: OnConflict::Keep,
        }
    }

    pub(super) fn for_target(recovery: &'a Recovery, target: Target) -> Self {
        let mut commits = CommitTarget::default();
        match target {
            Target::Directory(path) => return Self::new(recovery, Some(path), None),
            Target::Branch(name) => commits.branch = Some(name),
            Target::Worktree(path) => commits.worktree = Some(path),
        }
        Self::new(recovery, None, Some(commits))
    }

    /// Takes only the files whose path, from the project's root, passes `filter`.
    pub fn only(mut self, filter: impl Fn(&str) -> bool + 'a) -> Self {
        self.filter = Box::new(filter);
        self
    }

    /// Takes only the files that changed at or after `time`.
    pub fn changed_since(mut self, time: SystemTime) -> Self {
        self.since = Some(clamped(time));
        self
    }

    /// Also takes the files that the work left alone, so that the tree builds.
    pub fn with_unchanged_files(mut self) -> Self {
        self.has_unchanged_files = true;
        self
    }

    /// Replaces a different file that is already in the directory, after saving it. By default
    /// that file stays, and the recovered one goes under `.ccrecover/displaced`.
    pub fn replace_differing_files(mut self) -> Self {
        self.on_conflict = OnConflict::Replace;
        self
    }

    /// For [`Target::Worktree`], also commits the uncommitted files that pass [`only`](Self::only).
    /// The commit's message starts with `message`. The plan fails if it would commit a likely secret.
    pub fn commit_rest(mut self, message: Option<&str>) -> Self {
        if let Some(commits) = &mut self.commits {
            commits.rest = Some(RestMessage(message.map(str::to_owned)));
        }
        self
    }

    /// Says what [`apply`](Self::apply) would do now, and writes nothing.
    pub fn preview(&self) -> Result<Delivery> {
        self.deliver(Effect::DryRun)
    }

    /// Writes the work. It looks at the target afresh, so a file that appeared since a preview is safe.
    pub fn apply(&self) -> Result<Delivery> {
        self.deliver(Effect::Write)
    }

    fn deliver(&self, effect: Effect) -> Result<Delivery> {
        let replay = &self.recovery.replay;
        let out = self.directory.as_deref();
        let files = replay.files(FileSelection {
            full: self.has_unchanged_files,
            since: self.since,
            only: Some(&*self.filter),
        });
        let options = Options {
            out,
            on_conflict: self.on_conflict,
            effect,
            prompt_secrets: &self.recovery.prompt_secrets,
        };
        attempt(|| {
            let delivered = files::deliver(replay, &files, &options)?;
            let landed = match &self.commits {
                Some(target) => landing::land(&Landing {
                    target,
                    recovery: self.recovery,
                    out,
                    filter: &*self.filter,
                    effect,
                })?,
                None => Landed::default(),
            };
            let out = self.directory.clone();
            let report = Report::new(self.recovery, &files, delivered, landed, out, effect);
            Ok(Delivery { report })
        })
    }
}

/// What a [`Plan`] wrote, or would write.
pub struct Delivery {
    pub(crate) report: Report,
}

impl Delivery {
    /// Whether nothing is in doubt, missing, displaced or still discarded. The command line exits
    /// with 0 exactly when this is true.
    pub fn is_whole(&self) -> bool {
        self.report.whole
    }

    /// For a directory, each recovered file's path in the project and the place of its bytes.
    pub fn files(&self) -> impl Iterator<Item = (&str, PathBuf)> {
        self.report.receipt.files.iter().filter_map(|file| {
            let place = self.report.out.as_ref()?.join(file.written.as_ref()?);
            Some((file.path.as_str(), place))
        })
    }

    /// The folder that holds the files which were replaced, if any were.
    pub fn backup(&self) -> Option<&Path> {
        self.report.saved_in.as_deref()
    }

    /// The branch that has the commits. `None` for a directory, and when there was no commit.
    pub fn branch(&self) -> Option<&str> {
        self.report.history.branch.as_deref()
    }

    /// The recovered commits on that branch, oldest first.
    pub fn commits(&self) -> Vec<Commit> {
        self.report.history.commits.iter().map(Commit::of).collect()
    }
}

impl fmt::Debug for Delivery {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Delivery")
            .field("is_whole", &self.is_whole())
            .field("branch", &self.branch())
            .finish_non_exhaustive()
    }
}
