//! Reads any number of sources in parallel, and merges their events into one timeline.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::ErrorKind;

use anyhow::Result;
use rayon::prelude::*;

use super::file_tools::FileTools;
use super::source::{EventFilter, EventSink, EventSource, Transcript};
use crate::base::progress::{self, Progress, Stage};
use crate::facts::timeline::{EventStore, Timeline};
use crate::facts::{CallContext, Prompt, SourceId, TranscriptId};

/// Everything that the sources recorded about a project.
pub struct Evidence {
    pub timeline: Timeline,
    pub prompt_secrets: BTreeSet<String>,
    /// Oldest first.
    pub prompts: Vec<Prompt>,
    pub warnings: Vec<String>,
    /// A transcript that may have mattered could not be read at all.
    pub unreadable: bool,
    /// Replay is also to look at the snapshots that other tools left in the repository.
    pub uses_git_snapshots: bool,
    file_tools: HashMap<SourceId, &'static dyn FileTools>,
}

impl Evidence {
    /// The file tools of the program that made a write or an edit.
    pub fn file_tools(&self, call: &CallContext) -> &'static dyn FileTools {
        self.file_tools[&call.source]
    }
}

/// The sources are read in the given order, and the files of each in parallel.
pub fn gather(
    sources: &[&dyn EventSource],
    filter: EventFilter<'_>,
    progress: &dyn Progress,
) -> Result<Evidence> {
    let files = distinct_transcripts(sources);
    progress.start(
        Stage::Reading,
        files.iter().map(|(_, file)| file.bytes).sum(),
    );
    let store = EventStore::default();
    let mut results = Vec::new();
    let mut known_files = HashSet::new();
    for source in sources {
        let read = |(index, (_, file)): (usize, &(SourceId, Transcript))| {
            if progress.is_cancelled() {
                return (Ok(None), Vec::new(), HashSet::new());
            }
            let mut sink = EventSink {
                source: source.id(),
                transcript: TranscriptId(index),
                files_of_earlier_sources: &known_files,
                files: HashSet::new(),
                store: &store,
                filter,
                events: Vec::new(),
            };
            let report = source.read(&file.path, &mut sink);
            progress.advance(file.bytes);
            (report, sink.events, sink.files)
        };
        let mut own: Vec<_> = files
            .par_iter()
            .with_max_len(1)
            .enumerate()
            .filter(|(_, (id, _))| *id == source.id())
            .map(read)
            .collect();
        for (_, _, files) in &mut own {
            known_files.extend(files.drain());
        }
        results.extend(own);
    }
    progress::check(progress)?;

    let mut events = Vec::new();
    let mut prompt_secrets = BTreeSet::new();
    let mut prompts = Vec::new();
    let mut warnings = Vec::new();
    let mut unreadable = false;
    for ((_, file), (result, own_events, _)) in files.iter().zip(results) {
        match result {
            Ok(Some(report)) => {
                events.push(own_events);
                prompt_secrets.extend(report.prompt_secrets);
                prompts.extend(report.prompts);
                warnings.extend(report.warnings);
            }
            Ok(None) => {}
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => {
                events.push(own_events);
                unreadable = true;
                let path = file.path.display();
                warnings.push(format!("{path}: skipped the whole file: {error}"));
            }
        }
    }
    prompts.sort_by_key(|prompt| prompt.time);
    for prompt in &mut prompts {
        prompt.mask(&prompt_secrets);
    }
    Ok(Evidence {
        timeline: Timeline::merge(events, store)?,
        prompt_secrets,
        prompts,
        warnings,
        unreadable,
        uses_git_snapshots: true,
        file_tools: sources
            .iter()
            .filter_map(|source| Some((source.id(), source.file_tools()?)))
            .collect(),
    })
}

fn distinct_transcripts(sources: &[&dyn EventSource]) -> Vec<(SourceId, Transcript)> {
    let mut files = Vec::new();
    for source in sources {
        let mut seen = HashSet::new();
        for file in source.transcripts() {
            if seen.insert(file.path.clone()) {
                files.push((source.id(), file));
            }
        }
    }
    files
}
