//! What a source of events provides, and where it puts them.

use std::collections::{BTreeSet, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use super::file_tools::FileTools;
use crate::base::paths::AbsPath;
use crate::facts::timeline::{Completeness, EventStore, Place, PlacedEvent};
use crate::facts::{Action, CallContext, Event, Prompt, SourceId, TranscriptId};

/// The records that one program keeps, such as Claude Code's transcripts.
pub trait EventSource: Sync {
    fn id(&self) -> SourceId;

    /// The files to read. They are read in parallel.
    fn transcripts(&self) -> Vec<Transcript>;

    /// Adds the events of one of those files to `sink`.
    ///
    /// With `None`, the file has nothing to do with the project, and its events are dropped.
    /// After an error they are kept, so that a source can report the gap.
    fn read(&self, path: &Path, sink: &mut EventSink<'_>) -> io::Result<Option<ReadReport>>;

    /// `None` for a source that reports no writes or edits.
    fn file_tools(&self) -> Option<&'static dyn FileTools> {
        None
    }
}

/// One file of records. It need not hold a conversation.
pub struct Transcript {
    pub path: PathBuf,
    /// Its size, to report progress.
    pub bytes: u64,
}

/// What reading a transcript found besides events.
#[derive(Default)]
pub struct ReadReport {
    /// Secrets that the user typed, which must not appear in any output.
    pub prompt_secrets: BTreeSet<String>,
    pub prompts: Vec<Prompt>,
    pub warnings: Vec<String>,
}

/// Says whether an event is to enter the timeline. It sees each event as soon as it is read.
pub type EventFilter<'a> = &'a (dyn Fn(&Event) -> bool + Sync);

/// Collects the events of one transcript.
pub struct EventSink<'a> {
    /// The ids to put into the `CallContext` of each event.
    pub source: SourceId,
    pub transcript: TranscriptId,
    /// The files that the events of the sources before this one are about.
    pub files_of_earlier_sources: &'a HashSet<AbsPath>,
    pub(super) files: HashSet<AbsPath>,
    pub(super) store: &'a EventStore,
    pub(super) filter: EventFilter<'a>,
    pub(super) events: Vec<PlacedEvent>,
}

impl EventSink<'_> {
    /// Adds an event, and returns whether the filter let it in.
    pub fn push(&mut self, event: Event, place: Place, completeness: Completeness) -> bool {
        let is_wanted = (self.filter)(&event);
        if is_wanted {
            if let Action::File(path, _) = &event.action {
                self.files.insert(path.clone());
            }
            self.events
                .push(self.store.keep(event, place, completeness));
        }
        is_wanted
    }

    /// Notes that a call did nothing, which overrules any less complete record of it.
    pub fn push_no_effect(&mut self, call: &CallContext, place: Place, completeness: Completeness) {
        self.events
            .push(PlacedEvent::without_effect(call, place, completeness));
    }
}
