//! The events of many transcripts in one order, in bounded memory.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context as _, Result};

use super::{Action, Change, Event, Fact, Sighting, Time};
use crate::base::error::hinted;
use crate::base::limits::TIMELINE_MEMORY_BYTES;
use crate::base::paths::AbsPath;
use crate::sources::claude::transcript::calls::{RecordContext, hash};

/// Holds events in memory up to a budget, and the rest in a temporary file that has no name.
#[derive(Default)]
pub struct Store {
    held_bytes: AtomicUsize,
    spill: Mutex<Spill>,
}

#[derive(Default)]
struct Spill {
    file: Option<File>,
    failure: Option<io::Error>,
}

enum Body {
    Held(Box<Event>),
    Spilled { offset: u64, length: u32 },
    Nothing,
}

/// An event's place in the order.
pub struct Slot {
    time: Time,
    order: u64,
    lane: u64,
    /// A hash of the call's id; 0 if it has none.
    call: u64,
    fullness: u8,
    /// Its time is a fact of its own, unrelated to where its record stands.
    own_time: bool,
    topic: Topic,
    body: Body,
}

/// What an event is about, to look ahead without loading everything.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Topic {
    File(u64),
    Git,
    Other,
}

impl Slot {
    pub fn nothing(call: &str, at: &RecordContext, fullness: u8) -> Self {
        let call = if call.is_empty() { 0 } else { hash(call) };
        Self {
            time: at.time,
            order: at.order,
            lane: at.lane,
            call,
            fullness,
            own_time: false,
            topic: Topic::Other,
            body: Body::Nothing,
        }
    }

    pub fn at_its_own_time(self) -> Self {
        Self {
            own_time: true,
            ..self
        }
    }
}

impl Store {
    pub fn keep(&self, event: Event, at: &RecordContext, fullness: u8) -> Slot {
        let topic = match &event.action {
            Action::File(path, _) => Topic::File(hash(path)),
            Action::Command(command) if command.text.contains("git ") => Topic::Git,
            Action::Status(_) => Topic::Git,
            Action::Command(_) | Action::Gap(_) => Topic::Other,
        };
        let slot = Slot {
            topic,
            ..Slot::nothing(&event.call_context.call_id, at, fullness)
        };
        if self
            .held_bytes
            .fetch_add(weight(&event.action), Ordering::Relaxed)
            < TIMELINE_MEMORY_BYTES
        {
            return Slot {
                body: Body::Held(Box::new(event)),
                ..slot
            };
        }
        let bytes = serde_json::to_vec(&event).map_err(io::Error::from);
        let mut spill = self.spill.lock().unwrap_or_else(PoisonError::into_inner);
        let body = bytes
            .and_then(|bytes| spill.append(&bytes))
            .unwrap_or_else(|error| {
                spill.failure = Some(error);
                Body::Nothing
            });
        Slot { body, ..slot }
    }
}

impl Spill {
    fn append(&mut self, bytes: &[u8]) -> io::Result<Body> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile()?),
        };
        let offset = file.seek(SeekFrom::End(0))?;
        file.write_all(bytes)?;
        Ok(Body::Spilled {
            offset,
            length: u32::try_from(bytes.len()).map_err(io::Error::other)?,
        })
    }
}

/// Roughly how much memory an event takes.
fn weight(action: &Action) -> usize {
    let length = |text: &Option<String>| text.as_ref().map_or(0, String::len);
    600 + match action {
        Action::File(_, Fact::Change(change) | Fact::Unanswered(change)) => match change {
            Change::Write(write) => write.content.len() + length(&write.original),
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
        Action::File(_, Fact::Doubt(_)) | Action::Gap(_) | Action::Status(_) => 0,
    }
}

pub struct Timeline {
    slots: Vec<Slot>,
    by_topic: HashMap<Topic, Vec<usize>>,
    store: Store,
}

impl Timeline {
    /// Within one lane of a transcript the order of results wins over their times, which can step backwards.
    pub fn merge(transcripts: Vec<Vec<Slot>>, store: Store) -> Result<Self> {
        if let Some(error) = store
            .spill
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .failure
            .take()
        {
            return Err(hinted(
                format!("cannot write a temporary file: {error}"),
                "set TMPDIR to a place with free space",
            ));
        }
        let mut slots: Vec<(usize, Slot)> =
            Vec::with_capacity(transcripts.iter().map(Vec::len).sum());
        for (transcript, mut own) in transcripts.into_iter().enumerate() {
            own.sort_by_key(|slot| slot.order);
            let mut lanes: HashMap<u64, Time> = HashMap::new();
            for slot in own.iter_mut().filter(|slot| !slot.own_time) {
                let latest = lanes.entry(slot.lane).or_insert(slot.time);
                *latest = slot.time.max(*latest);
                slot.time = *latest;
            }
            slots.extend(own.into_iter().map(|slot| (transcript, slot)));
        }
        slots
            .sort_by_key(|(transcript, slot)| (slot.time, !slot.own_time, *transcript, slot.order));
        // Of the copies of one call, the fullest is kept, and of those the first.
        let mut best: HashMap<u64, (u8, usize, u64)> = HashMap::new();
        for (transcript, slot) in slots.iter().filter(|(_, slot)| slot.call != 0) {
            let copy = (slot.fullness, *transcript, slot.order);
            best.entry(slot.call)
                .and_modify(|kept| *kept = if copy.0 > kept.0 { copy } else { *kept })
                .or_insert(copy);
        }
        let is_kept = |(transcript, slot): &(usize, Slot)| {
            !matches!(slot.body, Body::Nothing)
                && best
                    .get(&slot.call)
                    .is_none_or(|kept| (kept.1, kept.2) == (*transcript, slot.order))
        };
        let slots: Vec<Slot> = slots
            .into_iter()
            .filter(is_kept)
            .map(|(_, slot)| slot)
            .collect();
        let mut by_topic: HashMap<Topic, Vec<usize>> = HashMap::new();
        for (position, slot) in slots.iter().enumerate() {
            by_topic.entry(slot.topic).or_default().push(position);
        }
        Ok(Self {
            slots,
            by_topic,
            store,
        })
    }

    /// How many events there are up to and including `time`.
    pub fn count_until(&self, time: Option<Time>) -> usize {
        self.slots
            .partition_point(|slot| time.is_none_or(|time| slot.time <= time))
    }

    /// The times of the first and the last event.
    pub fn span(&self) -> Option<(Time, Time)> {
        Some((self.slots.first()?.time, self.slots.last()?.time))
    }

    pub fn get(&self, position: usize) -> Result<Cow<'_, Event>> {
        match &self.slots[position].body {
            Body::Held(event) => Ok(Cow::Borrowed(event)),
            Body::Nothing => unreachable!("empty slots are dropped when the timeline is merged"),
            Body::Spilled { offset, length } => {
                let mut spill = self
                    .store
                    .spill
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner);
                let file = spill.file.as_mut().context("the temporary file is gone")?;
                let mut bytes = vec![0; *length as usize];
                file.seek(SeekFrom::Start(*offset))?;
                file.read_exact(&mut bytes)
                    .context("cannot read a temporary file back")?;
                Ok(Cow::Owned(serde_json::from_slice(&bytes)?))
            }
        }
    }

    /// The tool events about `path`, from `position` on.
    pub fn about(
        &self,
        path: &AbsPath,
        position: usize,
    ) -> impl Iterator<Item = Cow<'_, Event>> + use<'_> {
        self.on(Topic::File(hash(path)), position)
            .map(|(_, event)| event)
    }

    /// The commands that may have run git, and the reports of its status, with their positions.
    pub fn about_git(&self) -> impl Iterator<Item = (usize, Cow<'_, Event>)> {
        self.on(Topic::Git, 0)
    }

    fn on(&self, topic: Topic, from: usize) -> impl Iterator<Item = (usize, Cow<'_, Event>)> {
        let positions = self.by_topic.get(&topic).map_or(&[][..], Vec::as_slice);
        let later = &positions[positions.partition_point(|&position| position < from)..];
        later
            .iter()
            .filter_map(|&position| Some((position, self.get(position).ok()?)))
    }
}
