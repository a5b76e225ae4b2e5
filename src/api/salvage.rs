//! Saves a worktree into a bundle.

use std::path::{Path, PathBuf};

use super::error::{Result, attempt};
use crate::base::progress::{self, Progress, Silent, Stage};
use crate::salvage::{BundleReceipt, Survey, SurveyOptions, Worktree, capture, capture_archive};

/// Saves a worktree whole before it is removed: staged and working versions, untracked and small
/// ignored files, unpushed commits, stashes, and any merge or rebase in progress.
///
/// ```no_run
/// let saved = ccrecover::Salvage::new("../task").run("bundles/task")?;
/// if saved.is_complete() {
///     // Only now is it safe to remove the worktree.
/// }
/// # Ok::<(), ccrecover::Error>(())
/// ```
#[must_use]
pub struct Salvage<'a> {
    worktree: PathBuf,
    repositories: Vec<PathBuf>,
    options: SurveyOptions,
    packaging: Packaging,
    progress: &'a dyn Progress,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Packaging {
    Folder,
    Archive,
}

impl<'a> Salvage<'a> {
    /// Starts to describe the salvage of `worktree`, which may be half deleted.
    pub fn new(worktree: impl Into<PathBuf>) -> Self {
        Self {
            worktree: worktree.into(),
            repositories: Vec::new(),
            options: SurveyOptions::default(),
            packaging: Packaging::Folder,
            progress: &Silent,
        }
    }

    /// Names the repository, for a worktree that has lost its `.git`.
    pub fn repository(mut self, path: impl Into<PathBuf>) -> Self {
        self.repositories.push(path.into());
        self
    }

    /// Keeps all ignored files, even large ones and build folders.
    pub fn with_all_ignored_files(mut self) -> Self {
        self.options.all_ignored = true;
        self
    }

    /// Includes the pushed history too, so that restoring needs no repository.
    pub fn self_contained(mut self) -> Self {
        self.options.self_contained = true;
        self
    }

    /// Makes one `.tar.gz` instead of a folder.
    pub fn archive(mut self) -> Self {
        self.packaging = Packaging::Archive;
        self
    }

    /// Reports to `progress`, which can cancel while files are copied and before commits are packed.
    pub fn progress(mut self, progress: &'a dyn Progress) -> Self {
        self.progress = progress;
        self
    }

    /// Writes the new bundle `out`, and checks it. The worktree is not changed.
    ///
    /// `Ok` does not mean that everything was saved: ask [`Salvaged::is_complete`].
    pub fn run(self, out: impl AsRef<Path>) -> Result<Salvaged> {
        attempt(|| {
            let worktree = Worktree::find(&self.worktree, &self.repositories)?;
            let out = std::path::absolute(out)?;
            worktree.check_outside(&out)?;
            let survey = Survey::take(worktree, self.options);
            let receipt = write_bundle(&survey, &out, self.packaging, self.progress)?;
            Ok(Salvaged(receipt))
        })
    }
}

/// The step of a salvage that writes. The command line takes the survey itself, because
/// `--dry-run` and `--all` look at it first.
pub fn write_bundle(
    survey: &Survey,
    out: &Path,
    packaging: Packaging,
    progress: &dyn Progress,
) -> anyhow::Result<BundleReceipt> {
    progress::check(progress)?;
    progress.start(Stage::Saving, survey.file_bytes());
    let receipt = match packaging {
        Packaging::Folder => capture(survey, out, progress)?,
        Packaging::Archive => capture_archive(survey, out, progress)?,
    };
    progress::check(progress)?;
    Ok(receipt)
}

/// What a [`Salvage`] saved.
#[derive(Debug)]
#[must_use = "the bundle may be incomplete"]
pub struct Salvaged(BundleReceipt);

impl Salvaged {
    /// Whether the bundle was checked and lacks nothing but what [`omitted`](Self::omitted) lists.
    pub fn is_complete(&self) -> bool {
        self.0.complete
    }

    /// Why it is not complete, in words for a person.
    pub fn problems(&self) -> &[String] {
        &self.0.problems
    }

    /// What was left out on purpose, such as a build folder, from the worktree's root.
    pub fn omitted(&self) -> impl Iterator<Item = PathBuf> {
        self.0.omitted.iter().map(|it| it.path.to_path())
    }
}
