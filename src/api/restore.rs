//! Rebuilds a worktree from a bundle.

use std::path::{Path, PathBuf};

use super::error::{Result, attempt};
use crate::base::progress::{Progress, Silent};
use crate::salvage::{self, Bundle, BundleReceipt, RestoreAs, RestoreReport};

/// Rebuilds a salvaged worktree as a repository of its own, and compares it with the bundle.
#[must_use]
pub struct Restore<'a> {
    bundle: PathBuf,
    repositories: Vec<PathBuf>,
    kind: RestoreAs,
    progress: &'a dyn Progress,
}

impl<'a> Restore<'a> {
    /// Starts to describe the restore of `bundle`, a folder or an archive.
    pub fn new(bundle: impl Into<PathBuf>) -> Self {
        Self {
            bundle: bundle.into(),
            repositories: Vec::new(),
            kind: RestoreAs::Repository,
            progress: &Silent,
        }
    }

    /// Adds a clone that has the pushed commits, for when the original repository is gone.
    pub fn repository(mut self, path: impl Into<PathBuf>) -> Self {
        self.repositories.push(path.into());
        self
    }

    /// Makes a linked worktree of the original repository instead, or of the first one given. It is
    /// on the original branch where that is free.
    pub fn linked_worktree(mut self) -> Self {
        self.kind = RestoreAs::Worktree;
        self
    }

    /// Lets `progress` cancel before the first write, and before each saved file.
    pub fn progress(mut self, progress: &'a dyn Progress) -> Self {
        self.progress = progress;
        self
    }

    /// Restores into the new or empty folder `out`. Nothing that exists is changed.
    pub fn run(self, out: impl AsRef<Path>) -> Result<Restored> {
        attempt(|| {
            let bundle = Bundle::open(&self.bundle)?;
            let report = salvage::restore(
                &bundle,
                out.as_ref(),
                self.kind,
                &self.repositories,
                self.progress,
            )?;
            let receipt = bundle.receipt;
            Ok(Restored { receipt, report })
        })
    }
}

/// What a [`Restore`] rebuilt.
#[derive(Debug)]
#[must_use = "the restore may be incomplete"]
pub struct Restored {
    pub(crate) receipt: BundleReceipt,
    pub(crate) report: RestoreReport,
}

impl Restored {
    /// Whether the bundle was complete, and all that was rebuilt matches it.
    pub fn is_complete(&self) -> bool {
        self.report.complete
    }

    /// Why it is not complete, in words for a person.
    pub fn problems(&self) -> &[String] {
        &self.report.problems
    }

    /// What a person should know before going on with the work.
    pub fn warnings(&self) -> &[String] {
        &self.report.warnings
    }
}
