//! Summarises a whole transcript in one pass, for the facts that its last records do not show.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::io;
use std::path::Path;
use std::sync::LazyLock;

use chrono::TimeDelta;
use regex::Regex;

use super::Time;
use super::chain::Chain;
use super::files::Owner;
use super::loss_point::loss_point;
use crate::base::secrets::mask_prompt;
use crate::base::text::one_line;
use crate::sources::claude::transcript::conversation::{
    Event, Launch, Link, QueueStep, Record, TaskStatus, TitleKind, ToolCall, Work, skim,
};
use crate::sources::claude::transcript::lines;

/// How many calls may wait for a result at once. A result follows its call closely, unless it was
/// lost.
const PENDING_CALLS: usize = 64;

/// Matches the record of every Bash call that commits, is a [`loss_point`] or starts in the
/// background.
static NOTABLE_COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    let words = r#"git commit|reset +-|checkout |restore |clean +-|stash +[dc]|rm +-|run_in_background":true"#;
    Regex::new(words).expect("a fixed pattern")
});

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ReadDepth {
    Full,
    /// Parses only the lines that look notable or damaged. It misses which files were written.
    Skim,
}

#[derive(Default)]
pub(super) struct TranscriptSummary {
    pub title: Option<(TitleKind, String)>,
    pub first_cwd: Option<String>,
    pub relocated: Option<String>,
    pub started: Option<Time>,
    pub queue: VecDeque<Queued>,
    pub launches: Vec<Launched>,
    /// The last reported status of each background task, and when it was reported.
    pub ended: HashMap<String, (TaskStatus, Option<Time>)>,
    /// Each file that a tool wrote, and when last.
    pub written: BTreeMap<String, Time>,
    pub last_commit: Option<CommitCall>,
    pub losses: Vec<Loss>,
    pub has_inline_agents: bool,
    /// Messages that a resume would forget.
    pub lost: usize,
    pub damaged_lines: Vec<u64>,
}

pub(super) struct Queued {
    /// `None` for the client's own notice.
    pub prompt: Option<String>,
    time: Option<Time>,
    /// A later prompt was sent while this one was still queued.
    pub overtaken: bool,
}

pub(super) struct Launched {
    pub launch: Launch,
    pub time: Option<Time>,
    /// A command's text, or a workflow's arguments.
    pub input: Option<String>,
}

pub(super) struct CommitCall {
    pub cwd: Option<String>,
    /// The id that its result showed.
    pub id: Option<String>,
}

pub(super) struct Loss {
    pub call: String,
    pub command: String,
    pub time: Option<Time>,
}

/// A call whose result matters.
struct PendingCall {
    id: String,
    time: Option<Time>,
    cwd: Option<String>,
    commits: bool,
    discards: bool,
    writes: Option<String>,
}

#[derive(Default)]
struct Reader {
    summary: TranscriptSummary,
    chain: Chain,
    pending: VecDeque<PendingCall>,
    /// The inputs of the latest calls that may turn out to run in the background.
    inputs: VecDeque<(String, String)>,
}

pub(super) fn read(path: &Path, owner: Owner, depth: ReadDepth) -> io::Result<TranscriptSummary> {
    let mut reader = Reader::default();
    let damage = lines::read_file(path, |line, text| {
        if depth == ReadDepth::Skim && !reader.wants(text) {
            let link = skim::plain_link(text, &NOTABLE_COMMAND);
            link.inspect(|link| reader.link(line, link, owner));
            if link.is_some() || skim::is_bookkeeping(text, &NOTABLE_COMMAND) {
                return true;
            }
        }
        let Some(record) = Record::parse(text) else {
            return false;
        };
        record.link().inspect(|link| reader.link(line, link, owner));
        reader.record(&record, owner);
        true
    })?;
    let mut summary = reader.summary;
    // A command can be moved to the background after it starts. Skimming skipped its call, so read
    // the file in full to get its text.
    let lacks_text = |it: &Launched| {
        matches!(it.launch.work, Work::Command)
            && it.input.is_none()
            && !summary.ended.contains_key(&it.launch.task)
    };
    if depth == ReadDepth::Skim && summary.launches.iter().any(lacks_text) {
        return read(path, owner, ReadDepth::Full);
    }
    summary.lost = if owner == Owner::Agent {
        0
    } else {
        reader.chain.assess(&damage).lost
    };
    summary.damaged_lines = damage
        .iter()
        .filter(|damage| !damage.at_end)
        .map(|damage| damage.line)
        .collect();
    summary.damaged_lines.dedup();
    Ok(summary)
}

impl Reader {
    /// Whether a line that looks plain could still matter, after what came before it.
    fn wants(&self, line: &str) -> bool {
        self.summary
            .title
            .as_ref()
            .is_none_or(|(kind, _)| *kind == TitleKind::Command)
            || self.summary.first_cwd.is_none()
            || self
                .summary
                .queue
                .iter()
                .any(|queued| queued.prompt.is_some() && !queued.overtaken)
            || self.pending.iter().any(|call| line.contains(&call.id))
    }

    fn link(&mut self, line: u64, link: &Link<'_>, owner: Owner) {
        match (owner, link.sidechain) {
            (Owner::Agent, _) => {}
            (Owner::Session, true) => self.summary.has_inline_agents = true,
            (Owner::Session, false) => self.chain.push(line, link),
        }
    }

    fn record(&mut self, record: &Record<'_>, owner: Owner) {
        let time = record.time();
        self.summary.started = self.summary.started.or(time);
        self.summary.first_cwd = self.summary.first_cwd.take().or_else(|| record.cwd.clone());
        for event in record.events() {
            match event {
                Event::Title(kind, text) if owner == Owner::Agent || !record.is_sidechain() => {
                    self.title(kind, &text)
                }
                Event::Title(..) => {}
                Event::Relocated(cwd) => self.summary.relocated = Some(cwd),
                Event::Queue(step) => self.queue(step, time),
                Event::ToolCall(call) => self.call(&call, time, &record.cwd),
                Event::Ended { task, status } => {
                    self.summary.ended.insert(task, (status, time));
                }
                Event::Launched(launch) => {
                    let input = self
                        .inputs
                        .iter()
                        .rfind(|(id, _)| *id == launch.call)
                        .map(|(_, input)| input.clone());
                    self.summary.launches.push(Launched {
                        launch,
                        time,
                        input,
                    });
                }
                Event::Result(reply) => {
                    let at = self.pending.iter().position(|call| call.id == reply.call);
                    let Some(call) = at.and_then(|at| self.pending.remove(at)) else {
                        continue;
                    };
                    if call.discards && !reply.ran() {
                        self.summary.losses.pop_if(|loss| loss.call == call.id);
                    }
                    let Some(time) = call.time.filter(|_| !reply.failed) else {
                        continue;
                    };
                    self.summary
                        .written
                        .extend(call.writes.map(|path| (path, time)));
                    if call.commits {
                        self.summary.last_commit = Some(CommitCall {
                            cwd: call.cwd,
                            id: reply.commit(),
                        });
                    }
                }
            }
        }
    }

    fn title(&mut self, kind: TitleKind, text: &str) {
        if kind == TitleKind::Prompt {
            self.summary
                .queue
                .iter_mut()
                .for_each(|queued| queued.overtaken = true);
        }
        // The first prompt names a session better than the last, but titles are revised.
        if self
            .summary
            .title
            .as_ref()
            .is_none_or(|(known, _)| kind > *known || kind == *known && kind != TitleKind::Prompt)
        {
            self.summary.title = Some((kind, one_line(&mask_prompt(text), 120)));
        }
    }

    fn queue(&mut self, step: QueueStep, time: Option<Time>) {
        let queue = &mut self.summary.queue;
        match step {
            QueueStep::Add(prompt) => queue.push_back(Queued {
                prompt,
                time,
                overtaken: false,
            }),
            QueueStep::Clear => queue.clear(),
            QueueStep::Take(Some(text)) => {
                let same = queue
                    .iter()
                    .position(|queued| queued.prompt.as_ref() == Some(&text));
                same.or_else(|| queue.iter().position(|queued| queued.prompt.is_none()))
                    .map(|at| queue.remove(at));
            }
            QueueStep::Take(None) => {
                // An idle client takes a prompt at once. Older entries are then left from an
                // earlier crash.
                let just_added = |queued: &mut Queued| {
                    time.zip(queued.time)
                        .is_some_and(|(taken, added)| taken - added < TimeDelta::milliseconds(100))
                };
                let oldest_is_fresh = queue.front_mut().is_some_and(just_added);
                if oldest_is_fresh || queue.pop_back_if(just_added).is_none() {
                    queue.pop_front();
                }
            }
        }
    }

    fn call(&mut self, call: &ToolCall<'_>, time: Option<Time>, cwd: &Option<String>) {
        // 2.1.358 records each call twice, and only the second has the directory.
        if let Some(known) = self.pending.iter_mut().find(|known| known.id == call.id) {
            known.cwd = known.cwd.take().or_else(|| cwd.clone());
            return;
        }
        let command = call.command();
        let loss = command.as_deref().and_then(loss_point);
        let pending = PendingCall {
            id: call.id.to_owned(),
            time,
            cwd: cwd.clone(),
            commits: command.as_deref().is_some_and(commits_here),
            discards: loss.is_some(),
            writes: call.written_path(),
        };
        self.summary.losses.extend(loss.map(|command| Loss {
            call: call.id.to_owned(),
            command,
            time,
        }));
        if pending.commits || pending.discards || pending.writes.is_some() {
            push_recent(&mut self.pending, pending);
        }
        if let Some(input) = command.or_else(|| call.workflow_arguments()) {
            push_recent(&mut self.inputs, (call.id.to_owned(), input));
        }
    }
}

fn push_recent<T>(recent: &mut VecDeque<T>, item: T) {
    if recent.len() == PENDING_CALLS {
        recent.pop_front();
    }
    recent.push_back(item);
}

/// Whether a command commits in the directory that it starts in. After a `cd`, it may be any
/// repository.
fn commits_here(command: &str) -> bool {
    let Some((before, after)) = command.split_once("git commit") else {
        return false;
    };
    let starts_a_command = before
        .trim_end_matches(' ')
        .chars()
        .next_back()
        .is_none_or(|last| "&;\n(".contains(last));
    starts_a_command
        && !before.contains("cd ")
        && !before.contains("<<")
        && !after.contains("--dry-run")
}
