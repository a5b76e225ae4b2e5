//! A session's subagents, in all three layouts, and how far each got.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Time;
use super::ending::{self, Ending, StopReason, Thread};
use super::files::{Owner, last_write, name_of, read_json};
use super::summary::{self, ReadDepth, TranscriptSummary};
use crate::base::text::one_line;
use crate::sources::claude::transcript::conversation::{Event, Record, TitleKind};
use crate::sources::claude::transcript::discover::TranscriptFile;
use crate::sources::claude::transcript::lines;

pub(super) struct Sidechain {
    pub id: String,
    pub path: PathBuf,
    pub description: String,
    pub ending: Ending,
    pub summary: TranscriptSummary,
    pub wrote: Time,
}

#[derive(Default, Deserialize)]
struct Meta {
    description: Option<String>,
}

impl Sidechain {
    pub fn read(file: &TranscriptFile, depth: ReadDepth) -> io::Result<Self> {
        let ending = ending::read(&file.path, Owner::Agent)?;
        let summary = summary::read(&file.path, Owner::Agent, depth)?;
        let meta: Meta = read_json(&file.path.with_extension("meta.json")).unwrap_or_default();
        let prompt = summary.title.as_ref().map(|(_, prompt)| prompt.clone());
        Ok(Self {
            id: file.agent.clone().unwrap_or_default(),
            path: file.path.clone(),
            description: one_line(&meta.description.or(prompt).unwrap_or_default(), 120),
            wrote: last_write(file, ending.time),
            ending,
            summary,
        })
    }

    /// Client 2.0 starts some agents only to warm its cache. Their prompt is "Warmup", or is
    /// missing.
    pub fn is_warm_up(&self) -> bool {
        self.description == "Warmup"
            || self.description.is_empty() && self.ending.stop == StopReason::Finished
    }

    pub fn run(&self) -> Option<&str> {
        let folder = self.path.parent()?;
        (name_of(folder.parent()?) == "workflows").then(|| name_of(folder))
    }
}

/// Separates the agents that client 1.0 records inside a session's file. An agent's id is that of
/// its first record.
#[derive(Default)]
pub(super) struct InlineAgents {
    owners: HashMap<String, usize>,
    ids: Vec<String>,
}

impl InlineAgents {
    /// The agent that the next record of the file belongs to.
    pub fn owner(&mut self, record: &Record<'_>) -> Option<&str> {
        let link = record.link().filter(|link| link.sidechain)?;
        // After a damaged line, the agent that started last is the likeliest.
        let known = link.parent.and_then(|parent| {
            self.owners
                .get(parent)
                .copied()
                .or(self.ids.len().checked_sub(1))
        });
        let owner = known.unwrap_or_else(|| {
            self.ids.push(link.id.to_owned());
            self.ids.len() - 1
        });
        self.owners.insert(link.id.to_owned(), owner);
        Some(&self.ids[owner])
    }
}

pub(super) fn read_inline(file: &TranscriptFile) -> io::Result<Vec<Sidechain>> {
    let mut agents = InlineAgents::default();
    let mut threads = HashMap::<String, (Thread, Option<String>, Option<String>)>::new();
    lines::read_file(&file.path, |_, text| {
        let Some(record) = Record::parse(text) else {
            return false;
        };
        if let Some(owner) = agents.owner(&record) {
            let first = || (Thread::default(), prompt_of(&record), record.cwd.clone());
            threads
                .entry(owner.to_owned())
                .or_insert_with(first)
                .0
                .push(&record);
        }
        true
    })?;
    let sidechain = |id: String| {
        let (thread, prompt, first_cwd) = threads.remove(&id)?;
        let ending = thread.finish();
        Some(Sidechain {
            id,
            path: file.path.clone(),
            description: one_line(&prompt.unwrap_or_default(), 120),
            wrote: ending.time.unwrap_or(file.modified.into()),
            ending,
            summary: TranscriptSummary {
                first_cwd,
                ..TranscriptSummary::default()
            },
        })
    };
    Ok(agents.ids.into_iter().filter_map(sidechain).collect())
}

fn prompt_of(record: &Record<'_>) -> Option<String> {
    record.events().into_iter().find_map(|event| match event {
        Event::Title(TitleKind::Prompt, prompt) => Some(prompt),
        _ => None,
    })
}

/// The id and session of a transcript's first linked record. Promotion keeps the id.
pub(super) fn first_record(path: &Path) -> io::Result<Option<(String, Option<String>)>> {
    for length in [16 * 1024, crate::base::limits::RECORD_BYTES as u64] {
        let mut first = None;
        lines::read(
            io::Read::take(std::fs::File::open(path)?, length),
            |_, text| {
                if first.is_some() {
                    return true;
                }
                let Some(record) = Record::parse(text) else {
                    return false;
                };
                first = record
                    .link()
                    .map(|link| (link.id.to_owned(), record.session_id.map(str::to_owned)));
                true
            },
        )?;
        if first.is_some() {
            return Ok(first);
        }
    }
    Ok(None)
}

/// A 2.0 agent names its session only in its records.
pub(super) fn find_parent(file: &mut TranscriptFile) {
    if file.session.is_none() {
        file.session = first_record(&file.path)
            .ok()
            .flatten()
            .and_then(|(_, session)| session);
    }
}
