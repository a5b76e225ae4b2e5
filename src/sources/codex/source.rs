//! Codex's rollouts as a source of events.

use std::io;
use std::path::Path;

use anyhow::Result;

use super::discover::{self, Rollout};
use super::file_tools::CodexFileTools;
use super::reader::Reader;
use crate::base::paths::Project;
use crate::facts::SourceId;
use crate::sources::claude::transcript::lines;
use crate::sources::claude::transcript::mentions::Mentions;
use crate::sources::file_tools::FileTools;
use crate::sources::source::{EventSink, EventSource, ReadReport, Transcript};

pub struct CodexSource<'a> {
    project: &'a Project,
    rollouts: &'a [Rollout],
    mentions: Mentions,
}

impl<'a> CodexSource<'a> {
    pub fn new(project: &'a Project, rollouts: &'a [Rollout]) -> Result<Self> {
        Ok(Self {
            project,
            rollouts,
            mentions: Mentions::of(project)?,
        })
    }
}

impl EventSource for CodexSource<'_> {
    fn id(&self) -> SourceId {
        SourceId::Codex
    }

    fn transcripts(&self) -> Vec<Transcript> {
        let describe = |rollout: &Rollout| Transcript {
            path: rollout.path.clone(),
            bytes: rollout.bytes,
        };
        self.rollouts.iter().map(describe).collect()
    }

    fn read(&self, path: &Path, sink: &mut EventSink<'_>) -> io::Result<Option<ReadReport>> {
        if !self.mentions.found_in_stream(discover::open(path)?)? {
            return Ok(None);
        }
        let mut reader = Reader::new(self.project, sink);
        let damage = lines::read(discover::open(path)?, |line, text| reader.read(line, text))?;
        Ok(reader.finish(path, &damage))
    }

    fn file_tools(&self) -> Option<&'static dyn FileTools> {
        Some(&CodexFileTools)
    }
}
