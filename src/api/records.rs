//! Lists the records of every source, and reads those of one project.

use std::path::PathBuf;

use anyhow::Result;
use rayon::prelude::*;

use crate::base::home::ClaudeDir;
use crate::base::paths::Project;
use crate::base::progress::Progress;
use crate::facts::SourceId;
use crate::replay;
use crate::sources::Evidence;
use crate::sources::claude::ClaudeSource;
use crate::sources::claude::projects::{self, RecordedProject};
use crate::sources::claude::transcript::discover::{self, TranscriptFile};
use crate::sources::codex::{self, CodexSource, Rollout};
use crate::sources::editor::{DataFolder, EditorSource};
use crate::sources::places::Places;

#[derive(Clone)]
pub struct Records {
    pub transcripts: Vec<TranscriptFile>,
    pub rollouts: Vec<Rollout>,
    editors: Vec<DataFolder>,
    /// What could not be listed, and why.
    pub warnings: Vec<String>,
    /// The directories that may hold Claude Code's backups.
    claude_roots: Vec<PathBuf>,
    /// Claude Code's directory, if it was to be read and has no transcripts.
    empty_claude_dir: Option<ClaudeDir>,
    uses_git_snapshots: bool,
}

impl Records {
    /// A source that is absent is no error here, since another may show the project.
    pub fn list(claude: &ClaudeDir, places: &Places) -> Result<Self> {
        let mut records = Self {
            transcripts: Vec::new(),
            rollouts: Vec::new(),
            editors: places.editors()?,
            warnings: Vec::new(),
            claude_roots: Vec::new(),
            empty_claude_dir: None,
            uses_git_snapshots: places.uses(SourceId::GitSnapshots),
        };
        if places.uses(SourceId::Claude) {
            records.claude_roots = claude.roots();
            match discover::list(claude) {
                Ok(found) => {
                    (records.transcripts, records.warnings) = (found.files, found.warnings)
                }
                Err(_) => records.empty_claude_dir = Some(claude.clone()),
            }
        }
        if let Some(directory) = places.codex()? {
            records.rollouts = codex::list(&directory, &mut records.warnings);
        }
        Ok(records)
    }

    /// The error to give where nothing was found, if the likely cause is a wrong Claude directory.
    pub fn missing_claude_dir(&self) -> Option<anyhow::Error> {
        let has_others = !self.transcripts.is_empty() || !self.rollouts.is_empty();
        let claude = self.empty_claude_dir.as_ref().filter(|_| !has_others)?;
        discover::list(claude).err()
    }

    /// Fails if no agent's records were found at all.
    pub fn require_transcripts(self) -> Result<Self> {
        self.missing_claude_dir().map_or(Ok(self), Err)
    }

    pub fn session_ids(&self) -> impl Iterator<Item = &str> {
        let of_claude = self
            .transcripts
            .iter()
            .filter_map(|it| it.session.as_deref());
        of_claude.chain(self.rollouts.iter().map(|it| it.id.as_str()))
    }

    /// The folders in which sessions began, the most recent first.
    pub fn projects(self) -> Result<Vec<RecordedProject>> {
        let records = self.require_transcripts()?;
        let start = |rollout: &Rollout| Some((rollout.first_cwd().ok()?, rollout.modified));
        let of_codex = records.rollouts.par_iter().filter_map(start).collect();
        Ok(projects::recorded_with(&records.transcripts, of_codex))
    }

    pub fn read(&self, project: &Project, progress: &dyn Progress) -> Result<Evidence> {
        let claude = ClaudeSource::new(project, &self.transcripts, &self.claude_roots)?;
        let codex = CodexSource::new(project, &self.rollouts)?;
        // It comes last, because it needs the names of the files that the agents touched.
        let editor = EditorSource::new(project, &self.editors);
        let mut evidence = replay::gather(&[&claude, &codex, &editor], progress)?;
        evidence.unreadable |= !self.warnings.is_empty();
        evidence.warnings.splice(..0, self.warnings.iter().cloned());
        evidence.uses_git_snapshots = self.uses_git_snapshots;
        Ok(evidence)
    }
}
