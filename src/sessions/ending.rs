//! How a conversation ended, read from the end of its file.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use super::Time;
use super::files::Owner;
use super::owed::Owed;
use crate::base::text::one_line;
use crate::sources::claude::transcript::conversation::{Event, Record, Turn, skim};
use crate::sources::claude::transcript::lines;

/// Past this, an ending is judged by what has been seen, so that memory stays bounded.
const LONGEST_TAIL: u64 = 4 * crate::base::limits::RECORD_BYTES as u64;
const LONGEST_PEEK: u64 = crate::base::limits::RECORD_BYTES as u64;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum StopReason {
    /// Nothing was ever asked.
    #[default]
    Empty,
    Finished,
    Interrupted,
    /// With what it still owes.
    Cut(Vec<Owed>),
}

#[derive(Clone, Debug, Default)]
pub(super) struct Ending {
    pub stop: StopReason,
    /// Some user or assistant record was saved.
    pub has_conversation: bool,
    /// The user's last act was `/exit`.
    pub exited: bool,
    /// The text of a finished turn's last message.
    pub answer: String,
    /// JSON, if the turn finished by giving a structured result.
    pub structured: Option<String>,
    pub time: Option<Time>,
    /// When the model last wrote.
    pub last_answer_time: Option<Time>,
    pub session: Option<String>,
    pub cwd: Option<String>,
    pub branch: Option<String>,
    pub version: Option<String>,
}

struct Node {
    id: String,
    parent: Option<String>,
    turn: Turn,
    time: Option<Time>,
}

struct OpenCall {
    id: String,
    time: Option<Time>,
    /// How many nodes came before it.
    position: usize,
    owed: Owed,
    structured: Option<String>,
}

/// The records of one conversation, or the last of them.
#[derive(Default)]
pub(super) struct Thread {
    nodes: Vec<Node>,
    calls: Vec<OpenCall>,
    answered: HashSet<String>,
    /// The call that the latest result answered, if it succeeded.
    last_success: Option<String>,
    ending: Ending,
}

impl Thread {
    pub fn push(&mut self, record: &Record<'_>) {
        let (time, turn) = (record.time(), record.turn());
        if matches!(turn, Turn::Prompt | Turn::Answer { .. }) {
            self.last_success = None;
        }
        for event in record.events() {
            match event {
                Event::ToolCall(call) => self.calls.push(OpenCall {
                    id: call.id.to_owned(),
                    time,
                    position: self.nodes.len(),
                    owed: Owed::UnansweredCall {
                        tool: call.tool.to_owned(),
                        subject: one_line(&call.subject(), 400),
                    },
                    structured: call.structured_output(),
                }),
                // A dying terminal kills the command, and the client just has time to say so.
                Event::Result(reply) if reply.was_killed() => {}
                Event::Result(reply) => {
                    self.last_success = (!reply.failed).then(|| reply.call.to_owned());
                    self.answered.insert(reply.call.to_owned());
                }
                _ => {}
            }
        }
        let ending = &mut self.ending;
        ending.time = ending.time.max(time);
        if matches!(turn, Turn::Answer { .. }) {
            ending.last_answer_time = time;
        }
        let Some(link) = record.link() else { return };
        ending.has_conversation |= link.is_message;
        ending.session = record
            .session_id
            .map(str::to_owned)
            .or(ending.session.take());
        ending.version = record.version.map(str::to_owned).or(ending.version.take());
        ending.cwd = record.cwd.clone().or(ending.cwd.take());
        ending.branch = record
            .git_branch
            .clone()
            .filter(|branch| !branch.is_empty())
            .or(ending.branch.take());
        self.nodes.push(Node {
            id: link.id.to_owned(),
            parent: link.parent.map(str::to_owned),
            turn,
            time,
        });
    }

    /// The newest branch, last record first, without the records that say nothing.
    fn branch(&self) -> Vec<usize> {
        let positions: HashMap<&str, usize> = self
            .nodes
            .iter()
            .enumerate()
            .map(|(at, node)| (&*node.id, at))
            .collect();
        let parent = |&at: &usize| positions.get(self.nodes[at].parent.as_deref()?).copied();
        let speaks = |&at: &usize| self.nodes[at].turn != Turn::Neutral;
        let mut has_reply = vec![false; self.nodes.len()];
        for at in (0..self.nodes.len()).filter(speaks) {
            let mut next = parent(&at);
            while let Some(earlier) = next.filter(|&earlier| !has_reply[earlier]) {
                has_reply[earlier] = true;
                next = parent(&earlier);
            }
        }
        let leaf = (0..self.nodes.len())
            .rev()
            .filter(speaks)
            .find(|&at| !has_reply[at]);
        std::iter::successors(leaf, parent)
            .take(self.nodes.len())
            .filter(speaks)
            .collect()
    }

    /// Whether the model's last message is here from its start.
    fn is_enough(&self) -> bool {
        let mut messages = self
            .nodes
            .iter()
            .skip_while(|node| !matches!(node.turn, Turn::Prompt | Turn::ToolResult));
        messages.any(|node| matches!(node.turn, Turn::Answer { .. }))
    }

    pub fn finish(mut self) -> Ending {
        let mut branch = self.branch();
        self.ending.exited = branch
            .first()
            .is_some_and(|&at| self.nodes[at].turn == Turn::Exit);
        branch.retain(|&at| self.nodes[at].turn != Turn::Exit);
        let turns = || branch.iter().map(|&at| &self.nodes[at].turn);
        let over = turns().next() == Some(&Turn::Over);
        let given = self
            .calls
            .iter()
            .rfind(|call| Some(&call.id) == self.last_success.as_ref());
        let structured = given.and_then(|call| call.structured.clone());
        let stop = match turns().find(|&turn| *turn != Turn::Over) {
            Some(Turn::ApiError(error)) => StopReason::Cut(vec![Owed::ApiError {
                error: error.clone(),
            }]),
            Some(Turn::Interrupted) => StopReason::Interrupted,
            Some(Turn::Answer { ends: true, .. }) => StopReason::Finished,
            _ if over || structured.is_some() => StopReason::Finished,
            Some(_) => StopReason::Cut(vec![Owed::NoReply]),
            None => StopReason::Empty,
        };
        let calls = self.open_calls(&branch);
        self.ending.stop = if calls.is_empty() {
            stop
        } else {
            StopReason::Cut(calls)
        };
        if self.ending.stop == StopReason::Finished {
            self.ending.answer = last_message(turns().skip_while(|&turn| *turn == Turn::Over));
            self.ending.structured = structured;
        }
        self.ending
    }

    /// Calls without a result since the turn last began or ended.
    fn open_calls(&self, branch: &[usize]) -> Vec<Owed> {
        let bounds = |&&at: &&usize| {
            !matches!(
                self.nodes[at].turn,
                Turn::ToolResult | Turn::Answer { ends: false, .. }
            )
        };
        let bound = branch
            .iter()
            .find(bounds)
            .map(|&at| (self.nodes[at].time, at));
        let mut listed = HashSet::new();
        let open = self.calls.iter().filter(|call| {
            // By time first: a `call-started` record is written ahead of rows that are still
            // buffered.
            bound.is_none_or(|bound| (call.time, call.position) >= bound)
                && !self.answered.contains(&call.id)
                && listed.insert(&call.id)
        });
        open.map(|call| call.owed.clone()).collect()
    }
}

/// Joins the text blocks of the message that `turns`, last first, start with.
fn last_message<'t>(turns: impl Iterator<Item = &'t Turn>) -> String {
    let mut id = None;
    let mut texts: Vec<&str> = turns
        .map_while(|turn| match turn {
            Turn::Answer { message, text, .. } if *id.get_or_insert(message) == message => {
                Some(text.as_str())
            }
            _ => None,
        })
        .filter(|text| !text.is_empty())
        .collect();
    texts.reverse();
    texts.join("\n\n")
}

/// The ending of a session's main conversation, or of an agent's own file, from as little of its
/// end as will tell.
pub(super) fn read(path: &Path, owner: Owner) -> io::Result<Ending> {
    let mut file = &File::open(path)?;
    let length = file.metadata()?.len();
    let mut wanted = 8 * 1024;
    loop {
        let start = file.seek(SeekFrom::Start(length.saturating_sub(wanted)))?;
        let mut tail = BufReader::new(file.take(length - start));
        if start > 0 {
            // Searching the rest of a line for whole records is slow, and a wider try will read it
            // anyway.
            tail.skip_until(b'\n')?;
        }
        let mut thread = Thread::default();
        if !tail.fill_buf()?.is_empty() {
            lines::read(tail, |_, text| {
                let record = Record::parse(text);
                record
                    .iter()
                    .filter(|record| owner == Owner::Agent || !record.is_sidechain())
                    .for_each(|it| thread.push(it));
                record.is_some()
            })?;
        }
        if thread.is_enough() || wanted >= length.min(LONGEST_TAIL) {
            return Ok(thread.finish());
        }
        wanted *= 4;
    }
}

/// Estimates the time of the last record, reading as few bytes as possible. The mtime will not do,
/// since copying a file changes it.
pub(super) fn peek_time(path: &Path, owner: Owner) -> io::Result<Option<Time>> {
    let mut file = &File::open(path)?;
    let length = file.metadata()?.len();
    let (mut end, mut size, mut piece, mut latest) = (length, 4 * 1024, Vec::new(), None);
    while end > 0 && length - end < LONGEST_PEEK {
        let start = file.seek(SeekFrom::Start(end.saturating_sub(size)))?;
        piece.resize((length.min(end + skim::OVERLAP) - start) as usize, 0);
        file.read_exact(&mut piece)?;
        let (time, is_whole) = skim::latest_time(&piece);
        latest = latest.max(time);
        if is_whole && latest.is_some() {
            return Ok(latest);
        }
        (end, size) = (start, (size * 2).min(128 * 1024));
    }
    // Another program has laid the records out in its own way, or there are none.
    Ok(read(path, owner)?.time)
}
