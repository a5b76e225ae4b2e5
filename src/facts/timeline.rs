//! The events of many transcripts in one order, in bounded memory.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::File;
use std::hash::{BuildHasher, Hash};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context as _, Result};
use foldhash::quality::FixedState;

use super::{
    Action, CallContext, Change, Checkpoint, Event, Fact, Lifetime, SessionId, Sighting, Time,
};
use crate::base::error::hinted;
use crate::base::limits::TIMELINE_MEMORY_BYTES;
use crate::base::paths::AbsPath;

const SPILL_BUFFER_BYTES: usize = 1 << 20;

/// Holds events in memory up to a budget, and the rest in a temporary file that has no name.
#[derive(Default)]
pub struct EventStore {
    held_bytes: AtomicUsize,
    spill: Mutex<Spill>,
}

#[derive(Default)]
struct Spill {
    file: Option<BufWriter<File>>,
    length: u64,
    failure: Option<io::Error>,
}

enum Body {
    Held(Box<Event>),
    Spilled { offset: u64, length: u32 },
    Nothing,
}

/// Where a record stands in its transcript.
#[derive(Clone, Copy)]
pub struct Place {
    pub time: Time,
    /// Increases through the transcript.
    pub order: u64,
    /// Records with the same stream keep their `order`, even where the clock steps back.
    /// With `None`, only the time places the record.
    pub stream: Option<u64>,
}

/// How much of a call one record of it holds. Of several records of a call, the most complete is
/// kept.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Completeness(pub u8);

/// An event with what is needed to sort it and to drop its duplicates.
pub struct PlacedEvent {
    place: Place,
    /// A hash of the source and the call's id, if it has one.
    call: Option<u64>,
    completeness: Completeness,
    topic: Topic,
    /// A hash of the session's id.
    session: u64,
    /// When it began, if it is a command whose event stands at its end.
    began: Option<Time>,
    body: Body,
}

impl PlacedEvent {
    /// A call that did nothing. It only displaces less complete records of the same call.
    pub fn without_effect(call: &CallContext, place: Place, completeness: Completeness) -> Self {
        Self {
            place,
            call: (!call.call_id.is_empty()).then(|| hash((call.source, &call.call_id))),
            completeness,
            topic: Topic::Other,
            session: hash(&call.session),
            began: None,
            body: Body::Nothing,
        }
    }
}

fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

/// What an event is about. Replay uses it to look ahead without loading every event.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Topic {
    File(u64),
    Git,
    Other,
}

impl EventStore {
    pub fn keep(&self, event: Event, place: Place, completeness: Completeness) -> PlacedEvent {
        let topic = match &event.action {
            Action::File(path, _) => Topic::File(hash(path)),
            Action::Command(command) if command.text.contains("git ") => Topic::Git,
            Action::Status(_) => Topic::Git,
            Action::Command(_) | Action::Gap(_) | Action::Checkpoint(_) | Action::Snapshot(_) => {
                Topic::Other
            }
        };
        let stands_at_end = matches!(&event.action, Action::Command(command)
            if matches!(command.lifetime, Lifetime::Awaited | Lifetime::EndedInBackground));
        let placed = PlacedEvent {
            topic,
            began: stands_at_end.then_some(event.call_context.started),
            ..PlacedEvent::without_effect(&event.call_context, place, completeness)
        };
        if self
            .held_bytes
            .fetch_add(estimated_bytes(&event.action), Ordering::Relaxed)
            < TIMELINE_MEMORY_BYTES
        {
            return PlacedEvent {
                body: Body::Held(Box::new(event)),
                ..placed
            };
        }
        let bytes =
            postcard::to_allocvec(&event).map_err(|error| io::Error::other(error.to_string()));
        let mut spill = self.spill.lock().unwrap_or_else(PoisonError::into_inner);
        let body = bytes
            .and_then(|bytes| spill.append(&bytes))
            .unwrap_or_else(|error| {
                spill.failure = Some(error);
                Body::Nothing
            });
        PlacedEvent { body, ..placed }
    }
}

impl Spill {
    fn append(&mut self, bytes: &[u8]) -> io::Result<Body> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(BufWriter::with_capacity(
                SPILL_BUFFER_BYTES,
                tempfile::tempfile()?,
            )),
        };
        file.write_all(bytes)?;
        let offset = self.length;
        self.length += bytes.len() as u64;
        Ok(Body::Spilled {
            offset,
            length: u32::try_from(bytes.len()).map_err(io::Error::other)?,
        })
    }
}

/// Moves times forward where needed, so that sorting by time cannot reorder the records of a
/// stream. Commands that were requested together still ran one after the other.
fn keep_streams_in_order(events: &mut [PlacedEvent]) {
    let mut latest_times: HashMap<u64, Time> = HashMap::new();
    for PlacedEvent { place, began, .. } in events {
        if let Some(stream) = place.stream {
            let latest = latest_times.entry(stream).or_insert(Time::MIN_UTC);
            *began = began.map(|began| began.max(*latest));
            *latest = place.time.max(*latest);
            place.time = *latest;
        }
    }
}

/// Roughly how much memory an event takes.
fn estimated_bytes(action: &Action) -> usize {
    let length = |text: &Option<String>| text.as_ref().map_or(0, String::len);
    600 + match action {
        Action::File(_, Fact::Change(change) | Fact::Unanswered(change)) => match change {
            Change::Write(write) => {
                write.content.len() + length(&write.original) + length(&write.original_from_diff)
            }
            Change::Cell(cell) => {
                cell.source.len() + length(&cell.original) + length(&cell.updated)
            }
            Change::Edit(edit) => {
                length(&edit.original)
                    + edit
                        .replacements
                        .iter()
                        .map(|r| 800 + 4 * (r.old.len() + r.new.len()))
                        .sum::<usize>()
            }
        },
        Action::File(_, Fact::Saw(sighting)) => match sighting {
            Sighting::Text(text) | Sighting::Lacks(text) => text.len(),
            Sighting::Raw { bytes, .. } => bytes.len(),
            Sighting::Window(window) => window.lines.iter().map(|line| 40 + length(line)).sum(),
            Sighting::ExternalChange(notice) => {
                notice.regions.iter().map(|(_, text)| text.len()).sum()
            }
            Sighting::NotFound => 0,
        },
        Action::Command(command) => {
            command.text.len() + command.output.len() + command.diff.as_ref().map_or(0, |_| 20_000)
        }
        Action::File(_, Fact::HookRan(hook)) => hook.command.len() + hook.output.len(),
        Action::File(_, Fact::Saved(bytes) | Fact::Unsaved(bytes)) => bytes.len(),
        Action::File(_, Fact::Removed | Fact::MovedTo(_)) | Action::Snapshot(_) => 0,
        Action::Checkpoint(Checkpoint::Compared(comparison)) => {
            40 * (comparison.matching.len() + comparison.missing.len())
        }
        Action::File(_, Fact::Doubt(_))
        | Action::Gap(_)
        | Action::Status(_)
        | Action::Checkpoint(_) => 0,
    }
}

pub struct Timeline {
    events: Vec<PlacedEvent>,
    by_topic: HashMap<Topic, Vec<usize>>,
    /// The positions of overlapped commands, by that of the first event during each.
    by_first_overlap: HashMap<usize, Vec<usize>>,
    /// The time of each session's last event.
    session_ends: HashMap<u64, Time>,
    store: EventStore,
}

impl Timeline {
    /// Sorts the events of all transcripts by time, and keeps one record of each call.
    pub fn merge(transcripts: Vec<Vec<PlacedEvent>>, mut store: EventStore) -> Result<Self> {
        let spill = store
            .spill
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner);
        let flushed = spill.file.as_mut().map_or(Ok(()), BufWriter::flush);
        if let Some(error) = spill.failure.take().or(flushed.err()) {
            return Err(hinted(
                format!("cannot write a temporary file: {error}"),
                "set TMPDIR to a place with free space",
            ));
        }
        let mut events: Vec<(usize, PlacedEvent)> =
            Vec::with_capacity(transcripts.iter().map(Vec::len).sum());
        for (transcript, mut own) in transcripts.into_iter().enumerate() {
            own.sort_by_key(|placed| placed.place.order);
            keep_streams_in_order(&mut own);
            events.extend(own.into_iter().map(|placed| (transcript, placed)));
        }
        events.sort_by_key(|(transcript, placed)| {
            (
                placed.place.time,
                placed.place.stream.is_some(),
                *transcript,
                placed.place.order,
            )
        });
        // Of the copies of one call, the most complete is kept, and of those the first.
        let mut best: HashMap<Option<u64>, (Completeness, usize, u64)> = HashMap::new();
        for (transcript, placed) in events.iter().filter(|(_, placed)| placed.call.is_some()) {
            let copy = (placed.completeness, *transcript, placed.place.order);
            best.entry(placed.call)
                .and_modify(|kept| *kept = if copy.0 > kept.0 { copy } else { *kept })
                .or_insert(copy);
        }
        let is_kept = |(transcript, placed): &(usize, PlacedEvent)| {
            !matches!(placed.body, Body::Nothing)
                && best
                    .get(&placed.call)
                    .is_none_or(|kept| (kept.1, kept.2) == (*transcript, placed.place.order))
        };
        let events: Vec<PlacedEvent> = events
            .into_iter()
            .filter(is_kept)
            .map(|(_, placed)| placed)
            .collect();
        let mut by_topic: HashMap<Topic, Vec<usize>> = HashMap::new();
        let mut by_first_overlap: HashMap<usize, Vec<usize>> = HashMap::new();
        let mut session_ends = HashMap::new();
        for (position, placed) in events.iter().enumerate() {
            by_topic.entry(placed.topic).or_default().push(position);
            session_ends.insert(placed.session, placed.place.time);
            if let Some(began) = placed.began {
                let first = events.partition_point(|other| other.place.time <= began);
                if first < position {
                    by_first_overlap.entry(first).or_default().push(position);
                }
            }
        }
        Ok(Self {
            events,
            by_topic,
            by_first_overlap,
            session_ends,
            store,
        })
    }

    /// The positions of the commands that began just before the event at `position`, and ended
    /// after it.
    pub fn commands_begun_before(&self, position: usize) -> &[usize] {
        self.by_first_overlap
            .get(&position)
            .map_or(&[], Vec::as_slice)
    }

    /// The time of a session's last event.
    pub fn end_of(&self, session: &SessionId) -> Option<Time> {
        self.session_ends.get(&hash(session)).copied()
    }

    /// How many events there are up to and including `time`.
    pub fn count_until(&self, time: Option<Time>) -> usize {
        self.events
            .partition_point(|placed| time.is_none_or(|time| placed.place.time <= time))
    }

    /// The times of the first and the last event.
    pub fn span(&self) -> Option<(Time, Time)> {
        Some((
            self.events.first()?.place.time,
            self.events.last()?.place.time,
        ))
    }

    pub fn get(&self, position: usize) -> Result<Cow<'_, Event>> {
        match &self.events[position].body {
            Body::Held(event) => Ok(Cow::Borrowed(event)),
            Body::Nothing => {
                unreachable!("calls without effect are dropped when the timeline is merged")
            }
            Body::Spilled { offset, length } => {
                let mut spill = self
                    .store
                    .spill
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner);
                let file = spill
                    .file
                    .as_mut()
                    .context("the temporary file is gone")?
                    .get_mut();
                let mut bytes = vec![0; *length as usize];
                file.seek(SeekFrom::Start(*offset))?;
                file.read_exact(&mut bytes)
                    .context("cannot read a temporary file back")?;
                Ok(Cow::Owned(
                    postcard::from_bytes(&bytes).map_err(anyhow::Error::msg)?,
                ))
            }
        }
    }

    /// The tool events about `path`, from `position` on.
    pub fn about(
        &self,
        path: &AbsPath,
        position: usize,
    ) -> impl Iterator<Item = Cow<'_, Event>> + use<'_> {
        self.with_topic(Topic::File(hash(path)), position)
            .map(|(_, event)| event)
    }

    /// The commands that may have run git, and the reports of its status, with their positions.
    pub fn about_git(&self) -> impl Iterator<Item = (usize, Cow<'_, Event>)> {
        self.about_git_from(0)
    }

    /// The same, from a position on.
    pub fn about_git_from(&self, from: usize) -> impl Iterator<Item = (usize, Cow<'_, Event>)> {
        self.with_topic(Topic::Git, from)
    }

    fn with_topic(
        &self,
        topic: Topic,
        from: usize,
    ) -> impl Iterator<Item = (usize, Cow<'_, Event>)> {
        let positions = self.by_topic.get(&topic).map_or(&[][..], Vec::as_slice);
        let later = &positions[positions.partition_point(|&position| position < from)..];
        later
            .iter()
            .filter_map(|&position| Some((position, self.get(position).ok()?)))
    }
}
