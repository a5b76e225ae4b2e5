//! Checks a directory of recovered files, or a bundle.

use std::path::{Path, PathBuf};

use super::error::{Result, attempt};
use super::restore::Restored;
use crate::base::progress::{Progress, Silent};
use crate::deliver::receipt::Receipt;
use crate::salvage::{self, Bundle, is_bundle};
use crate::verify::against::{Baseline, Comparison};
use crate::verify::syntax::Syntax;
use crate::verify::{CheckedFile, Integrity, check};

/// Checks what a [`Plan`](crate::Plan) or a [`Salvage`](crate::Salvage) wrote.
///
/// Recovered files are compared with their receipt, and their syntax is checked without running
/// them. A bundle is proved by restoring it into a temporary folder.
#[must_use]
pub struct Verify<'a> {
    path: PathBuf,
    repositories: Vec<PathBuf>,
    baseline: Option<String>,
    progress: &'a dyn Progress,
}

impl<'a> Verify<'a> {
    /// Starts to describe the check of `path`, a directory of recovered files or a bundle.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            repositories: Vec::new(),
            baseline: None,
            progress: &Silent,
        }
    }

    /// Adds a clone that has a bundle's pushed commits, for when the original repository is gone.
    pub fn repository(mut self, path: impl Into<PathBuf>) -> Self {
        self.repositories.push(path.into());
        self
    }

    /// Lets `progress` cancel before each file.
    pub fn progress(mut self, progress: &'a dyn Progress) -> Self {
        self.progress = progress;
        self
    }

    /// Also compares recovered files with this folder or commit.
    pub(crate) fn against(mut self, baseline: &str) -> Self {
        self.baseline = Some(baseline.to_owned());
        self
    }

    /// Runs the checks. A bundle whose hashes do not match is an error.
    pub fn run(self) -> Result<Verification> {
        let findings = if is_bundle(&self.path) {
            attempt(|| self.check_bundle())
        } else {
            attempt(|| self.check_directory())
        };
        findings.map(Verification)
    }

    fn check_bundle(&self) -> anyhow::Result<Findings> {
        let bundle = Bundle::open(&self.path)?;
        let report = salvage::verify(&bundle, &self.repositories, self.progress)?;
        let receipt = bundle.receipt;
        Ok(Findings::Bundle(Box::new(Restored { receipt, report })))
    }

    fn check_directory(&self) -> anyhow::Result<Findings> {
        let receipt = Receipt::read(&self.path)?;
        let repositories = match &self.repositories[..] {
            [] => vec![&self.path, Path::new(&receipt.project), Path::new(".")],
            given => given.iter().map(PathBuf::as_path).collect(),
        };
        let find = |name| Baseline::find(name, &repositories);
        let baseline = self.baseline.as_deref().map(find).transpose()?;
        Ok(Findings::Directory {
            is_finished: receipt.complete,
            files: check(&self.path, &receipt, baseline.as_ref(), self.progress)?,
        })
    }
}

/// What a [`Verify`] found.
#[must_use = "the checks may have failed"]
pub struct Verification(pub(crate) Findings);

pub enum Findings {
    Bundle(Box<Restored>),
    Directory {
        /// The replay that wrote the directory ran to its end.
        is_finished: bool,
        files: Vec<CheckedFile>,
    },
}

impl Verification {
    /// Whether every check that could be run passed.
    pub fn passed(&self) -> bool {
        match &self.0 {
            Findings::Bundle(restored) => restored.is_complete(),
            Findings::Directory { .. } => self.problems().is_empty(),
        }
    }

    /// What failed, in words for a person.
    pub fn problems(&self) -> Vec<String> {
        match &self.0 {
            Findings::Bundle(restored) => restored.problems().to_vec(),
            Findings::Directory { is_finished, files } => {
                let unfinished = (!is_finished).then(|| "the replay did not finish".to_owned());
                let of_files = files
                    .iter()
                    .filter_map(|file| Some(format!("{} {}", file.path, problem(file)?)));
                unfinished.into_iter().chain(of_files).collect()
            }
        }
    }
}

impl std::fmt::Debug for Verification {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Verification")
            .field("problems", &self.problems())
            .finish_non_exhaustive()
    }
}

/// What is wrong with `file`, as the rest of a sentence that begins with its path.
pub fn problem(file: &CheckedFile) -> Option<String> {
    match (file.receipt, &file.syntax, file.against) {
        (Some(Integrity::Gone), ..) => Some("is gone".to_owned()),
        (Some(Integrity::Unreadable), ..) => Some("cannot be read".to_owned()),
        (Some(Integrity::Changed), ..) => Some("has changed since it was recovered".to_owned()),
        (_, Some(Syntax::Invalid { checker, message }), _) => {
            Some(format!("does not parse ({checker}): {message}"))
        }
        (.., Some(Comparison::Differs)) => Some("differs from the other version".to_owned()),
        (.., Some(Comparison::NotThere)) => Some("is not in the other version".to_owned()),
        _ => None,
    }
}
