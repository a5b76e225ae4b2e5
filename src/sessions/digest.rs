//! One pass over a whole transcript, for what its ending cannot tell.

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
use crate::base::text::one_line;
use crate::sources::claude::transcript::conversation::{
    Call, Event, Launch, Link, QueueStep, Record, TaskStatus, TitleKind, Work, skim,
};
use crate::sources::claude::transcript::lines;

/// A result follows its call closely, unless it was lost. Bounds the calls that are watched for one.
const WATCHED_CALLS: usize = 64;

/// Matches the record of every Bash call that commits, is a [`loss_point`] or starts in the background.
static TELLING_COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    let words = r#"git commit|reset +-|checkout |restore |clean +-|stash +[dc]|rm +-|run_in_background":true"#;
    Regex::new(words).expect("a fixed pattern")
});

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Depth {
    Full,
    /// Parses only the lines that look notable or damaged. It misses which files were written.
    Skim,
}

#[derive(Default)]
pub(super) struct Digest {
    pub title: Option<(TitleKind, String)>,
    pub first_cwd: Option<String>,
    pub relocated: Option<String>,
    pub started: Option<Time>,
    pub queue: VecDeque<Queued>,
    pub launches: Vec<Launched>,
    /// The latest word on each piece of background work: its status, and when.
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
    /// A prompt has been sent since.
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
struct Watched {
    id: String,
    time: Option<Time>,
    cwd: Option<String>,
    commits: bool,
    discards: bool,
    writes: Option<String>,
}

#[derive(Default)]
struct Reader {
    digest: Digest,
    chain: Chain,
    watched: VecDeque<Watched>,
    /// The inputs of the latest calls that may turn out to run in the background.
    inputs: VecDeque<(String, String)>,
}

pub(super) fn read(path: &Path, owner: Owner, depth: Depth) -> io::Result<Digest> {
    let mut reader = Reader::default();
    let damage = lines::read_file(path, |line, text| {
        if depth == Depth::Skim && !reader.wants(text) {
            let link = skim::plain_link(text, &TELLING_COMMAND);
            link.inspect(|link| reader.link(line, link, owner));
            if link.is_some() || skim::is_bookkeeping(text, &TELLING_COMMAND) {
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
    let mut digest = reader.digest;
    // A command can be moved to the background after its call, which was then passed over.
    let lacks_text = |it: &Launched| {
        matches!(it.launch.work, Work::Command)
            && it.input.is_none()
            && !digest.ended.contains_key(&it.launch.task)
    };
    if depth == Depth::Skim && digest.launches.iter().any(lacks_text) {
        return read(path, owner, Depth::Full);
    }
    digest.lost = if owner == Owner::Agent {
        0
    } else {
        reader.chain.assess(&damage).lost
    };
    digest.damaged_lines = damage
        .iter()
        .filter(|damage| !damage.at_end)
        .map(|damage| damage.line)
        .collect();
    digest.damaged_lines.dedup();
    Ok(digest)
}

impl Reader {
    /// Whether a line that looks plain could still matter, after what came before it.
    fn wants(&self, line: &str) -> bool {
        self.digest
            .title
            .as_ref()
            .is_none_or(|(kind, _)| *kind == TitleKind::Command)
            || self.digest.first_cwd.is_none()
            || self
                .digest
                .queue
                .iter()
                .any(|queued| queued.prompt.is_some() && !queued.overtaken)
            || self.watched.iter().any(|call| line.contains(&call.id))
    }

    fn link(&mut self, line: u64, link: &Link<'_>, owner: Owner) {
        match (owner, link.sidechain) {
            (Owner::Agent, _) => {}
            (Owner::Session, true) => self.digest.has_inline_agents = true,
            (Owner::Session, false) => self.chain.push(line, link),
        }
    }

    fn record(&mut self, record: &Record<'_>, owner: Owner) {
        let time = record.time();
        self.digest.started = self.digest.started.or(time);
        self.digest.first_cwd = self.digest.first_cwd.take().or_else(|| record.cwd.clone());
        for event in record.events() {
            match event {
                Event::Title(kind, text) if owner == Owner::Agent || !record.is_sidechain() => {
                    self.title(kind, &text)
                }
                Event::Title(..) => {}
                Event::Relocated(cwd) => self.digest.relocated = Some(cwd),
                Event::Queue(step) => self.queue(step, time),
                Event::Call(call) => self.call(&call, time, &record.cwd),
                Event::Ended { task, status } => {
                    self.digest.ended.insert(task, (status, time));
                }
                Event::Launched(launch) => {
                    let input = self
                        .inputs
                        .iter()
                        .rfind(|(id, _)| *id == launch.call)
                        .map(|(_, input)| input.clone());
                    self.digest.launches.push(Launched {
                        launch,
                        time,
                        input,
                    });
                }
                Event::Result(reply) => {
                    let at = self.watched.iter().position(|call| call.id == reply.call);
                    let Some(call) = at.and_then(|at| self.watched.remove(at)) else {
                        continue;
                    };
                    if call.discards && !reply.ran() {
                        self.digest.losses.pop_if(|loss| loss.call == call.id);
                    }
                    let Some(time) = call.time.filter(|_| !reply.failed) else {
                        continue;
                    };
                    self.digest
                        .written
                        .extend(call.writes.map(|path| (path, time)));
                    if call.commits {
                        self.digest.last_commit = Some(CommitCall {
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
            self.digest
                .queue
                .iter_mut()
                .for_each(|queued| queued.overtaken = true);
        }
        // The first prompt names a session better than the last, but titles are revised.
        if self
            .digest
            .title
            .as_ref()
            .is_none_or(|(known, _)| kind > *known || kind == *known && kind != TitleKind::Prompt)
        {
            self.digest.title = Some((kind, one_line(text, 120)));
        }
    }

    fn queue(&mut self, step: QueueStep, time: Option<Time>) {
        let queue = &mut self.digest.queue;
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
                // An idle client takes a prompt at once. Older entries are then left from an earlier crash.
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

    fn call(&mut self, call: &Call<'_>, time: Option<Time>, cwd: &Option<String>) {
        // 2.1.358 records each call twice, and only the second has the directory.
        if let Some(known) = self.watched.iter_mut().find(|known| known.id == call.id) {
            known.cwd = known.cwd.take().or_else(|| cwd.clone());
            return;
        }
        let command = call.command();
        let loss = command.as_deref().and_then(loss_point);
        let watched = Watched {
            id: call.id.to_owned(),
            time,
            cwd: cwd.clone(),
            commits: command.as_deref().is_some_and(commits_here),
            discards: loss.is_some(),
            writes: call.written_path(),
        };
        self.digest.losses.extend(loss.map(|command| Loss {
            call: call.id.to_owned(),
            command,
            time,
        }));
        if watched.commits || watched.discards || watched.writes.is_some() {
            push_recent(&mut self.watched, watched);
        }
        if let Some(input) = command.or_else(|| call.workflow_arguments()) {
            push_recent(&mut self.inputs, (call.id.to_owned(), input));
        }
    }
}

fn push_recent<T>(recent: &mut VecDeque<T>, item: T) {
    if recent.len() == WATCHED_CALLS {
        recent.pop_front();
    }
    recent.push_back(item);
}

/// Whether a command commits in the directory that it starts in. After a `cd`, it may be any repository.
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
