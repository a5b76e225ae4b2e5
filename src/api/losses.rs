//! Assesses what a project has lost, from every source that this machine has.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::Recovery;
use super::project::{Gathered, ProjectQuery, ReplayOptions};
use crate::base::home::ClaudeDir;
use crate::base::progress::{Progress, Silent};
use crate::git::repository::Repository;
use crate::git::snapshots::ToolSnapshot;
use crate::guard::{Snapshot, snapshots_of};
use crate::losses::{self, Assessment, Cause, Loss, SavedState, Sources, tool_snapshots};
use crate::model::checkout::Proof;
use crate::replay::Replay;

#[derive(Clone, Copy)]
pub struct Assess<'a> {
    pub claude: &'a ClaudeDir,
    pub query: &'a ProjectQuery,
    /// With none, one is looked for.
    pub repositories: &'a [PathBuf],
    pub progress: &'a dyn Progress,
}

/// An assessment, and what it was made from.
pub struct Assessed {
    pub assessment: Assessment,
    /// `None` if no transcript shows the project. It keeps every version of every file.
    pub recovery: Option<Recovery>,
    pub gathered: Gathered,
    pub repository: Option<Arc<Repository>>,
    pub stores: Stores,
}

/// What guard, `salvage` and other tools saved of a project.
#[derive(Default)]
pub struct Stores {
    /// Newest first, as are the bundles. These include the snapshots of its other worktrees.
    pub snapshots: Vec<Snapshot>,
    pub bundles: Vec<SavedState>,
    /// Oldest first.
    pub tool_snapshots: Vec<ToolSnapshot>,
    pub warnings: Vec<String>,
}

impl Stores {
    /// `repository` is the one to search for the snapshots of other tools.
    fn of(root: &Path, repository: Option<&Repository>) -> Self {
        let mut stores = Self::default();
        if let Some(repository) = repository {
            stores.tool_snapshots = tool_snapshots::find(repository, root);
        }
        match snapshots_of(root) {
            Ok(snapshots) => stores.snapshots = snapshots,
            Err(error) => {
                (stores.warnings).push(format!("cannot read guard's snapshots: {error:#}"))
            }
        }
        stores.bundles = SavedState::of_bundles(root).unwrap_or_default();
        stores
    }

    fn assess(
        &self,
        root: &Path,
        replay: Option<&Replay>,
        repository: Option<&Repository>,
    ) -> Assessment {
        let mut saved = SavedState::of_snapshots(root, &self.snapshots);
        saved.extend(self.bundles.iter().cloned());
        saved.sort_by_key(|state| state.time);
        let mut assessment = losses::assess(&Sources {
            root,
            replay,
            repository,
            saved: &saved,
            tool_snapshots: &self.tool_snapshots,
        });
        crate::undo::forget_replaced(&mut assessment);
        assessment
    }
}

impl Assess<'_> {
    pub fn run(&self) -> Result<Assessed> {
        // Git and the stores still have answers without any transcript.
        let gathered = self.query.gather(self.claude, self.progress)?;
        let root = PathBuf::from(&gathered.project.spelled);
        let recovery = self.recover(&gathered, &root)?;
        let replay = recovery.as_ref().map(|recovery| &recovery.replay);
        let repository = match replay.and_then(|replay| replay.world.context.repository.clone()) {
            Some(repository) => Some(repository),
            None => losses::repository_of(&root, self.repositories)?.map(Arc::new),
        };
        let uses_git_snapshots = gathered.evidence.uses_git_snapshots;
        let stores = Stores::of(&root, repository.as_deref().filter(|_| uses_git_snapshots));
        Ok(Assessed {
            assessment: stores.assess(&root, replay, repository.as_deref()),
            recovery,
            gathered,
            repository,
            stores,
        })
    }

    /// Replays the project. If no repository is found for it, tries those nearby, and takes the
    /// first on which more commits get their original ids back.
    fn recover(&self, gathered: &Gathered, root: &Path) -> Result<Option<Recovery>> {
        let recover_with = |repositories: &[PathBuf]| {
            let options = ReplayOptions {
                repositories,
                until: None,
                keep_versions: &|_| true,
                progress: &Silent,
            };
            Recovery::of(gathered, &options)
        };
        let Some(alone) = recover_with(self.repositories)? else {
            return Ok(None);
        };
        let unproven = |recovery: &Recovery| {
            let commits = recovery.replay.world.git.commits.iter();
            commits.filter(|it| matches!(it.proof, Proof::None)).count()
        };
        if alone.replay.world.context.repository.is_some() || unproven(&alone) == 0 {
            return Ok(Some(alone));
        }
        let better = losses::likely_repositories(root, &alone.replay)
            .into_iter()
            .filter_map(|repository| recover_with(&[repository]).ok()?)
            .find(|recovery| unproven(recovery) < unproven(&alone));
        Ok(better.or(Some(alone)))
    }
}

/// Assesses a recovery that has not been taken back to a loss point yet.
pub fn assess(recovery: &Recovery) -> Assessment {
    assess_replay(&recovery.replay)
}

pub(super) fn assess_replay(replay: &Replay) -> Assessment {
    let context = &replay.world.context;
    let root = Path::new(&context.project.spelled);
    let repository = context.repository.as_deref();
    let stores = Stores::of(root, repository.filter(|_| replay.uses_git_snapshots));
    stores.assess(root, Some(replay), repository)
}

/// The parts of the sessions' losses that neither a replay nor its `--undo-loss` writes.
pub fn beyond_replay(recovery: &Recovery) -> Vec<Loss> {
    if recovery.replay.discards.files.values().all(Vec::is_empty) {
        return Vec::new();
    }
    let by_calls = recovery.assessment().alarms();
    let by_calls = by_calls.filter(|loss| matches!(loss.cause, Cause::Call { .. }));
    let mut losses: Vec<Loss> = by_calls.cloned().collect();
    for loss in &mut losses {
        let undone = loss.point.map(|point| &recovery.loss_records[point].files);
        let is_undone = |path: &String| undone.is_some_and(|files| files.contains(path));
        let files = std::mem::take(&mut loss.files);
        let beyond = files
            .iter()
            .filter(|it| it.content.bytes().is_none() || !is_undone(&it.path));
        loss.files = beyond.cloned().collect();
    }
    losses.retain(|loss| !loss.files.is_empty());
    losses
}
