//! Merges lost work back into the checkout that lost it.

use std::fmt;
use std::path::{Path, PathBuf};

use super::error::{Result, attempt};
use super::losses::Assess;
use super::project::ProjectQuery;
use crate::base::error::hinted;
use crate::base::home::ClaudeDir;
use crate::base::progress::{Progress, Silent};
use crate::sources::places::Places;
use crate::undo::{self, Journals, Purpose};

/// Puts lost work back into a checkout that still exists, and keeps what was changed since.
///
/// ```no_run
/// if let Some(plan) = ccrecover::Undo::new("/home/dev/shop").plan()? {
///     println!("{}", plan.description()); // Nothing is written yet.
///     plan.apply()?;
/// }
/// # Ok::<(), ccrecover::Error>(())
/// ```
#[must_use]
pub struct Undo<'a> {
    checkout: PathBuf,
    claude_dir: Option<PathBuf>,
    places: Places,
    loss: Option<String>,
    progress: &'a dyn Progress,
}

impl<'a> Undo<'a> {
    /// Starts to describe an undo in the folder `checkout`.
    pub fn new(checkout: impl Into<PathBuf>) -> Self {
        Self {
            checkout: checkout.into(),
            claude_dir: None,
            places: Places::default(),
            loss: None,
            progress: &Silent,
        }
    }

    /// Claude Code's directory. As for a [recovery](crate::RecoveryBuilder::claude_dir), the home is
    /// searched only if no place is named.
    pub fn claude_dir(mut self, directory: impl Into<PathBuf>) -> Self {
        self.claude_dir = Some(directory.into());
        self
    }

    /// Codex's directory.
    pub fn codex_dir(mut self, directory: impl Into<PathBuf>) -> Self {
        self.places.codex_dir = Some(directory.into());
        self
    }

    /// Adds a data folder of VS Code or a fork.
    pub fn editor_dir(mut self, directory: impl Into<PathBuf>) -> Self {
        self.places.editor_dirs.push(directory.into());
        self
    }

    /// Takes the loss with this id, instead of the first-ranked one.
    pub fn loss(mut self, id: impl Into<String>) -> Self {
        self.loss = Some(id.into());
        self
    }

    /// Reports to `progress`, which can cancel while the transcripts are read and replayed.
    pub fn progress(mut self, progress: &'a dyn Progress) -> Self {
        self.progress = progress;
        self
    }

    /// Plans the undo, and writes nothing. `None` if no work is lost. If the last undo here was
    /// interrupted, the plan finishes that one instead.
    pub fn plan(self) -> Result<Option<UndoPlan>> {
        attempt(|| {
            let journals = journals_of(&self.checkout)?;
            let plan = match plan_finish(&journals)? {
                Some(plan) => Some(plan),
                None => self.plan_loss()?,
            };
            Ok(plan.map(|plan| UndoPlan { plan, journals }))
        })
    }

    /// Plans to take back the last undo, keeping what was changed after it. `None` if there is none.
    pub fn plan_revert(self) -> Result<Option<UndoPlan>> {
        attempt(|| {
            let journals = journals_of(&self.checkout)?;
            let plan = journals.plan_revert()?;
            Ok(plan.map(|plan| UndoPlan { plan, journals }))
        })
    }

    fn plan_loss(&self) -> anyhow::Result<Option<undo::Plan>> {
        let assess = Assess {
            claude: &ClaudeDir::resolve(self.claude_dir.as_deref())?,
            query: &ProjectQuery {
                path: Some(self.checkout.to_string_lossy().into_owned()),
                places: self.places.clone().for_library(self.claude_dir.as_deref()),
                ..ProjectQuery::default()
            },
            repositories: &[],
            progress: self.progress,
        };
        let assessment = assess.run()?.assessment;
        undo::choose_loss(&assessment, self.loss.as_deref(), &|_| true)?
            .map(|loss| undo::plan_loss(&assessment.root, loss, &|_| true))
            .transpose()
    }
}

pub fn journals_of(checkout: &Path) -> anyhow::Result<Journals> {
    if checkout.is_dir() {
        return Journals::of(checkout);
    }
    Err(hinted(
        format!(
            "there is no folder {} to put work back into",
            checkout.display()
        ),
        format!(
            "to see how to bring the whole folder back:\nccrecover locate {}",
            super::quoting::path_to_paste(checkout)
        ),
    ))
}

/// The plan that finishes an interrupted undo. Fails if it was a revert that was interrupted.
pub fn plan_finish(journals: &Journals) -> anyhow::Result<Option<undo::Plan>> {
    match journals.plan_finish()? {
        Some(plan) if plan.purpose != Purpose::Undo => Err(hinted(
            "the last `undo --revert` in this checkout was interrupted",
            "add --revert to finish it first",
        )),
        plan => Ok(plan),
    }
}

/// The changes that an [`Undo`] will make. Only [`apply`](Self::apply) writes anything.
#[must_use]
pub struct UndoPlan {
    plan: undo::Plan,
    journals: Journals,
}

impl UndoPlan {
    /// The loss that it concerns, in words for a person.
    pub fn description(&self) -> &str {
        &self.plan.description
    }

    /// The changes as a git patch.
    pub fn patch(&self) -> Result<Vec<u8>> {
        attempt(|| self.plan.patch())
    }

    /// The files that will need a look: those with a conflict or a doubt, and those that cannot be
    /// put back in place.
    pub fn gaps(&self) -> impl Iterator<Item = &str> {
        let gaps = self.plan.steps.iter().filter(|step| !step.is_clean());
        gaps.map(|step| step.path.as_str())
    }

    /// Whether it leaves no [`gaps`](Self::gaps).
    pub fn is_whole(&self) -> bool {
        self.plan.is_whole()
    }

    /// Saves the old files in a journal, and then writes the new ones. It fails, and changes
    /// nothing, if one of them has changed since the plan was made.
    pub fn apply(self) -> Result<()> {
        attempt(|| self.journals.apply(&self.plan))
    }
}

impl fmt::Debug for UndoPlan {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("UndoPlan")
            .field("description", &self.description())
            .finish_non_exhaustive()
    }
}
