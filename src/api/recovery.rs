//! Replays a project's transcripts in memory.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use chrono::{DateTime, TimeDelta};

use super::error::{Error, ErrorKind, Result, attempt};
use super::items::{Commit, File, Loss, Version};
use super::plan::{Plan, Target};
use super::project::{Gathered, ProjectQuery, ReplayOptions};
use super::report::{self, LossRecord, LossState};
use crate::base::home::ClaudeDir;
use crate::base::progress::{Progress, Silent};
use crate::commits;
use crate::facts::Time;
use crate::losses::{Assessment, Cause};
use crate::replay::{FileSelection, Replay};

/// A project's work, rebuilt in memory from its transcripts. Nothing is written until a
/// [`Plan`] is applied.
pub struct Recovery {
    pub(crate) replay: Replay,
    pub(super) loss_records: Vec<LossRecord>,
    pub(crate) prompt_secrets: BTreeSet<String>,
    pub(super) has_unreadable_transcript: bool,
    warnings: Vec<String>,
    /// The replay stopped early, so the files of today say nothing of its final state.
    is_cut_short: bool,
    assessment: OnceLock<Assessment>,
}

/// Says what to recover. Made by [`Recovery::builder`].
#[must_use]
pub struct RecoveryBuilder<'a> {
    query: ProjectQuery,
    claude_dir: Option<PathBuf>,
    repositories: Vec<PathBuf>,
    until: Option<Time>,
    progress: &'a dyn Progress,
}

impl<'a> RecoveryBuilder<'a> {
    /// Reads Claude Code's transcripts from this directory.
    ///
    /// If no place is named, those of Claude Code, Codex and editors are all looked for under the
    /// user's home. Once one is named, only the named places are read.
    pub fn claude_dir(mut self, directory: impl Into<PathBuf>) -> Self {
        self.claude_dir = Some(directory.into());
        self
    }

    /// Reads Codex's rollouts from this directory. See [`claude_dir`](Self::claude_dir).
    pub fn codex_dir(mut self, directory: impl Into<PathBuf>) -> Self {
        self.query.places.codex_dir = Some(directory.into());
        self
    }

    /// Adds a data folder of VS Code or a fork, to read its local history. See
    /// [`claude_dir`](Self::claude_dir).
    pub fn editor_dir(mut self, directory: impl Into<PathBuf>) -> Self {
        self.query.places.editor_dirs.push(directory.into());
        self
    }

    /// Adds another path where the same project lived, to replay as one with it.
    pub fn also(mut self, path: impl AsRef<Path>) -> Self {
        let path = path.as_ref().to_string_lossy();
        self.query.aliases.push(path.into_owned());
        self
    }

    /// Adds a surviving repository of the project. Branches and worktrees are made in the first,
    /// and the others are only searched. With none, one is looked for.
    pub fn repository(mut self, path: impl Into<PathBuf>) -> Self {
        self.repositories.push(path.into());
        self
    }

    /// Stops the replay at this time.
    pub fn until(mut self, time: SystemTime) -> Self {
        self.until = Some(clamped(time));
        self
    }

    /// Reports to `progress`, which can cancel before each transcript and each event.
    pub fn progress(mut self, progress: &'a dyn Progress) -> Self {
        self.progress = progress;
        self
    }

    /// Reads the transcripts and replays them. No command from a transcript is run.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NothingRecorded`] if they show no work in the project.
    pub fn run(mut self) -> Result<Recovery> {
        self.query.places = self.query.places.for_library(self.claude_dir.as_deref());
        let gathered = attempt(|| {
            let claude = ClaudeDir::resolve(self.claude_dir.as_deref())?;
            self.query.gather(&claude, self.progress)
        })?;
        let options = ReplayOptions {
            repositories: &self.repositories,
            until: self.until,
            keep_versions: &|_| true,
            progress: self.progress,
        };
        attempt(|| Recovery::of(&gathered, &options))?.ok_or_else(|| {
            Error::of(&gathered.nothing_found()).with_kind(ErrorKind::NothingRecorded)
        })
    }
}

impl Recovery {
    /// Starts to describe the recovery of `project`. That is its path as the transcripts recorded
    /// it, and it need not exist any more.
    pub fn builder<'a>(project: impl AsRef<Path>) -> RecoveryBuilder<'a> {
        RecoveryBuilder {
            query: ProjectQuery {
                path: Some(project.as_ref().to_string_lossy().into_owned()),
                ..ProjectQuery::default()
            },
            claude_dir: None,
            repositories: Vec::new(),
            until: None,
            progress: &Silent,
        }
    }

    /// The files that the work made, changed or deleted, sorted by path.
    pub fn files(&self) -> Vec<File> {
        let files = self.replay.files(FileSelection::default());
        files.into_iter().map(File).collect()
    }

    /// Every version of one file, oldest first. `path` is absolute, or from the project's root.
    /// The list is empty if no session read or changed the file.
    pub fn versions(&self, path: &str) -> Vec<Version<'_>> {
        let context = &self.replay.world.context;
        let project = &context.project;
        let path = project.resolve(path, &project.root, context.platform);
        let Some(versions) = self.replay.versions.get(&path) else {
            return Vec::new();
        };
        (0..versions.list.len())
            .map(|index| Version { versions, index })
            .collect()
    }

    /// The commits that [`Target::Branch`] would write, oldest first.
    pub fn commits(&self) -> Vec<Commit> {
        let world = &self.replay.world;
        let Some(line) = commits::lines(world).into_iter().next() else {
            return Vec::new();
        };
        let plan = commits::plan::Plan::new(world, &line);
        plan.commits.iter().map(Commit::of).collect()
    }

    /// The work that neither the disk nor a reachable commit has now, the most important first.
    /// Small or deliberate reverts come last.
    pub fn losses(&self) -> Vec<Loss> {
        self.assessment().losses.iter().cloned().map(Loss).collect()
    }

    pub(crate) fn assessment(&self) -> &Assessment {
        self.assessment.get_or_init(|| {
            let mut assessment = super::losses::assess(self);
            if self.is_cut_short {
                let end = self.replay.span.1;
                let is_by_call = |cause: &Cause| matches!(cause, Cause::Call { .. });
                (assessment.losses).retain(|loss| is_by_call(&loss.cause) && loss.time <= end);
            }
            assessment
        })
    }

    /// What had to be skipped, such as a damaged line of a transcript.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Plans to write the work to `target`. This writes nothing.
    pub fn plan(&self, target: Target) -> Plan<'_> {
        Plan::for_target(self, target)
    }

    /// `None` if the transcripts show nothing of the project by `options.until`.
    pub(crate) fn of(
        gathered: &Gathered,
        options: &ReplayOptions<'_>,
    ) -> anyhow::Result<Option<Self>> {
        let evidence = &gathered.evidence;
        Ok(gathered.replay(options)?.map(|replay| Self {
            loss_records: report::loss_records(&replay),
            replay,
            prompt_secrets: evidence.prompt_secrets.clone(),
            has_unreadable_transcript: evidence.unreadable,
            warnings: evidence.warnings.clone(),
            is_cut_short: options.until.is_some(),
            assessment: OnceLock::new(),
        }))
    }

    /// Goes back to just before loss point `number`, or before the largest.
    pub(crate) fn stop_before_loss(&mut self, number: Option<usize>) -> anyhow::Result<()> {
        let index = self.replay.loss(number)?;
        // The assessment must see the state that the sessions really left.
        self.assessment();
        self.replay.stop_before(index);
        self.loss_records[index].state = LossState::StoppedBefore;
        for later in &mut self.loss_records[index + 1..] {
            later.state = LossState::Later;
        }
        Ok(())
    }

    /// Brings back what loss point `number`, or the largest, discarded, and keeps the later work.
    pub(crate) fn undo_loss(&mut self, number: Option<usize>) -> anyhow::Result<()> {
        let index = self.replay.loss(number)?;
        self.assessment();
        self.replay.undo(index);
        self.loss_records[index].state = LossState::Undone;
        Ok(())
    }
}

impl fmt::Debug for Recovery {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Recovery")
            .field("project", &self.replay.world.context.project.spelled)
            .finish_non_exhaustive()
    }
}

/// Converts `time` without the panic that chrono has for one beyond its calendar.
pub(super) fn clamped(time: SystemTime) -> Time {
    let epoch = DateTime::UNIX_EPOCH;
    match time.duration_since(SystemTime::UNIX_EPOCH) {
        Ok(after) => TimeDelta::from_std(after)
            .ok()
            .and_then(|after| epoch.checked_add_signed(after))
            .unwrap_or(Time::MAX_UTC),
        Err(before) => TimeDelta::from_std(before.duration())
            .ok()
            .and_then(|before| epoch.checked_sub_signed(before))
            .unwrap_or(Time::MIN_UTC),
    }
}
