//! Claude Code's transcripts as a source of events.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::extract::Extractor;
use super::file_tools::ClaudeFileTools;
use super::transcript::discover::TranscriptFile;
use super::transcript::lines::Damage;
use super::transcript::mentions::Mentions;
use crate::base::paths::Project;
use crate::sources::file_tools::FileTools;
use crate::sources::source::{EventSink, EventSource, ReadReport, Transcript};

pub struct ClaudeSource<'a> {
    project: &'a Project,
    files: &'a [TranscriptFile],
    roots: &'a [PathBuf],
    mentions: Mentions,
}

impl<'a> ClaudeSource<'a> {
    /// `roots` are the directories that may hold the client's backups.
    pub fn new(
        project: &'a Project,
        files: &'a [TranscriptFile],
        roots: &'a [PathBuf],
    ) -> Result<Self> {
        Ok(Self {
            project,
            files,
            roots,
            mentions: Mentions::of(project)?,
        })
    }
}

impl EventSource for ClaudeSource<'_> {
    fn transcripts(&self) -> Vec<Transcript> {
        let describe = |file: &TranscriptFile| Transcript {
            path: file.path.clone(),
            bytes: file.bytes,
        };
        self.files.iter().map(describe).collect()
    }

    fn read(&self, path: &Path, sink: &mut EventSink<'_>) -> io::Result<Option<ReadReport>> {
        if !self.mentions.found_in(path)? {
            return Ok(None);
        }
        let (found, summary) = Extractor::new(self.project, self.roots, sink).read(path)?;
        Ok(found.relevant.then(|| ReadReport {
            prompt_secrets: found.prompt_secrets,
            prompts: found.prompts,
            warnings: describe_damage(path, &summary.damage),
        }))
    }

    fn file_tools(&self) -> &'static dyn FileTools {
        &ClaudeFileTools
    }
}

fn describe_damage(path: &Path, damage: &[Damage]) -> Vec<String> {
    // One more warning counts the rest, and together they fit on the screen.
    const SHOWN: usize = 4;
    let lines: Vec<&Damage> = damage
        .chunk_by(|a, b| a.line == b.line)
        .map(|on_line| &on_line[0])
        .collect();
    let describe = |damage: &&Damage| {
        let place = if damage.at_end { " at the end" } else { "" };
        format!(
            "{}:{}: skipped {}{place}",
            path.display(),
            damage.line,
            damage.kind
        )
    };
    let more = lines
        .len()
        .checked_sub(SHOWN + 1)
        .map(|more| format!("{}: and {} more damaged lines", path.display(), more + 1));
    lines.iter().take(SHOWN).map(describe).chain(more).collect()
}
