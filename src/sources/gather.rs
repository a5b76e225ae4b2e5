//! Reads any number of sources in parallel, and merges their events into one timeline.

use std::collections::{BTreeSet, HashSet};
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
    /// Indexed by `SourceId`.
    file_tools: Vec<&'static dyn FileTools>,
}

impl Evidence {
    /// The file tools of the program that made a call.
    pub fn file_tools(&self, call: &CallContext) -> &'static dyn FileTools {
        self.file_tools[call.source.0]
    }
}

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
    let read = |(index, (source, file)): (usize, &(SourceId, Transcript))| {
        if progress.is_cancelled() {
            return (Ok(None), Vec::new());
        }
        let mut sink = EventSink {
            source: *source,
            transcript: TranscriptId(index),
            store: &store,
            filter,
            events: Vec::new(),
        };
        let report = sources[source.0].read(&file.path, &mut sink);
        progress.advance(file.bytes);
        (report, sink.events)
    };
    let results: Vec<_> = files
        .par_iter()
        .with_max_len(1)
        .enumerate()
        .map(read)
        .collect();
    progress::check(progress)?;

    let mut events = Vec::new();
    let mut prompt_secrets = BTreeSet::new();
    let mut prompts = Vec::new();
    let mut warnings = Vec::new();
    let mut unreadable = false;
    for ((_, file), (result, own_events)) in files.iter().zip(results) {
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
        file_tools: sources.iter().map(|source| source.file_tools()).collect(),
    })
}

fn distinct_transcripts(sources: &[&dyn EventSource]) -> Vec<(SourceId, Transcript)> {
    let mut files = Vec::new();
    for (index, source) in sources.iter().enumerate() {
        let mut seen = HashSet::new();
        for file in source.transcripts() {
            if seen.insert(file.path.clone()) {
                files.push((SourceId(index), file));
            }
        }
    }
    files
}
