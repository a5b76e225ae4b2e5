//! Claude Code's transcripts as a source of events.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::extract::Extractor;
use super::file_tools::ClaudeFileTools;
use super::transcript::discover::TranscriptFile;
use super::transcript::lines::Damage;
use super::transcript::mentions::Mentions;
use crate::base::paths::{AbsPath, Platform, Project};
use crate::base::text::pattern;
use crate::facts::reason::FileReason;
use crate::facts::timeline::{Completeness, Place};
use crate::facts::{Action, CallContext, CallKind, Event, SessionId, SourceId, Time};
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

    fn extract(&self, path: &Path, sink: &mut EventSink<'_>) -> io::Result<Option<ReadReport>> {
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

    /// Judges a transcript that cannot be read by the name of its folder, which is that of the
    /// directory where its session began. Only one that is clearly another project's is ruled out.
    fn may_hold_work(&self, path: &Path) -> bool {
        let letters = |text: &str| {
            let words = text.split(|c: char| !c.is_ascii_alphanumeric());
            let words = words.filter(|word| !word.is_empty() && *word != "private");
            words
                .map(|word| word.to_lowercase() + "-")
                .collect::<String>()
        };
        let below_projects = |root: &PathBuf| path.strip_prefix(root.join("projects")).ok();
        let folder = self.roots.iter().find_map(below_projects);
        let Some(folder) = folder.and_then(|rest| rest.iter().next()?.to_str()) else {
            return true;
        };
        let is_related = |place: &AbsPath| {
            let (folder, place) = (letters(folder), letters(place));
            folder.starts_with(&place) || place.starts_with(&folder)
        };
        !pattern!(r"^(?:[A-Za-z]-)?-").is_match(folder) || self.project.places().any(is_related)
    }
}

impl EventSource for ClaudeSource<'_> {
    fn id(&self) -> SourceId {
        SourceId::Claude
    }

    fn transcripts(&self) -> Vec<Transcript> {
        let describe = |file: &TranscriptFile| Transcript {
            path: file.path.clone(),
            bytes: file.bytes,
        };
        self.files.iter().map(describe).collect()
    }

    fn read(&self, path: &Path, sink: &mut EventSink<'_>) -> io::Result<Option<ReadReport>> {
        let result = self.extract(path, sink);
        if result.is_err() && self.may_hold_work(path) {
            push_gap(path, sink);
        }
        result
    }

    fn file_tools(&self) -> Option<&'static dyn FileTools> {
        Some(&ClaudeFileTools)
    }
}

/// Reports that anything may have happened until a transcript was last written.
fn push_gap(path: &Path, sink: &mut EventSink<'_>) {
    let Ok(modified) = path.metadata().and_then(|metadata| metadata.modified()) else {
        return;
    };
    let time = Time::from(modified);
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let call = CallContext {
        source: sink.source,
        call_id: String::new(),
        kind: CallKind::Damaged,
        session: SessionId::new(name),
        agent: None,
        transcript: sink.transcript,
        line: 0,
        started: time,
        time,
        cwd: AbsPath::new("/"),
        platform: Platform::Linux,
        branch: "".into(),
        client_version: "".into(),
    };
    let event = Event {
        call_context: call.into(),
        action: Action::Gap(FileReason::TranscriptUnreadable),
    };
    let place = Place {
        time,
        order: u64::MAX,
        stream: None,
    };
    sink.push(event, place, Completeness::default());
}

pub fn describe_damage(path: &Path, damage: &[Damage]) -> Vec<String> {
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
