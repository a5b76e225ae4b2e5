//! Which project the user means, and which ones the transcripts know.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::Deserialize;

use super::transcript::discover::TranscriptFile;
use super::transcript::lines;
use super::transcript::mentions::recorded_cwd;
use crate::base::error::hinted;
use crate::base::paths::{AbsPath, Project};

/// A transcript names its directory well within this much of its start.
const HEAD_BYTES: u64 = 256 * 1024;

/// The directory that a transcript's session began in.
pub fn of_transcript(path: &Path) -> Result<String> {
    #[derive(Deserialize)]
    struct Record {
        cwd: Option<String>,
    }
    if let Some(cwd) = early_cwd(path) {
        return Ok(cwd);
    }
    let mut cwd = None;
    let visit = |_, text: &str| {
        serde_json::from_str::<Record>(text)
            .map(|record| cwd = cwd.take().or(record.cwd))
            .is_ok()
    };
    lines::read_file(path, visit).with_context(|| format!("cannot read {}", path.display()))?;
    cwd.ok_or_else(|| {
        hinted(
            format!("{} is not a Claude Code transcript, or is one of a session that did nothing", path.display()),
            "transcripts are the .jsonl files under ~/.claude/projects; `ccrecover scan --all` lists their sessions",
        )
    })
}

fn early_cwd(path: &Path) -> Option<String> {
    let mut head = Vec::new();
    File::open(path)
        .ok()?
        .take(HEAD_BYTES)
        .read_to_end(&mut head)
        .ok()?;
    recorded_cwd(&head).filter(|cwd| !cwd.is_empty())
}

/// A directory in which sessions began.
#[derive(Clone, Debug)]
pub struct RecordedProject {
    pub path: String,
    pub sessions: usize,
    /// When a transcript of one of them was last written.
    pub modified: SystemTime,
}

/// The most recent first.
pub fn recorded(files: &[TranscriptFile]) -> Vec<RecordedProject> {
    recorded_with(files, Vec::new())
}

/// The same with another agent's sessions, each as its directory and when it was last written.
pub fn recorded_with(
    files: &[TranscriptFile],
    others: Vec<(String, SystemTime)>,
) -> Vec<RecordedProject> {
    let sessions = files.par_iter().filter(|file| file.agent.is_none());
    let starts = sessions.filter_map(|file| Some((early_cwd(&file.path)?, file.modified)));
    let mut by_path: HashMap<String, RecordedProject> = HashMap::new();
    for (path, modified) in starts.chain(others).collect::<Vec<_>>() {
        let project = by_path.entry(path.clone()).or_insert(RecordedProject {
            path,
            sessions: 0,
            modified,
        });
        project.sessions += 1;
        project.modified = project.modified.max(modified);
    }
    let mut projects: Vec<RecordedProject> = by_path.into_values().collect();
    projects.sort_by(|a, b| (b.modified, &b.path).cmp(&(a.modified, &a.path)));
    projects
}

/// The recorded directories that most resemble `project`, then the most recent.
pub fn nearest(project: &Project, files: &[TranscriptFile], most: usize) -> Vec<String> {
    let wanted = project.root.name().to_lowercase();
    let likeness = |cwd: &str| {
        let name = AbsPath::new(cwd).name().to_lowercase();
        let ratio = similar::TextDiff::from_chars(name.as_str(), wanted.as_str()).ratio();
        if ratio < 0.6 {
            u8::from(cwd.to_lowercase().contains(&wanted))
        } else {
            (ratio * 100.0) as u8
        }
    };
    let paths = recorded(files).into_iter().map(|other| other.path);
    let mut others: Vec<String> = paths
        .filter(|it| AbsPath::new(it) != project.root)
        .collect();
    others.sort_by_cached_key(|cwd| std::cmp::Reverse(likeness(cwd)));
    others.truncate(most);
    others
}
