//! Pairs a transcript's tool calls with their results, and reports where damage lost records.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;
use std::io;
use std::panic::resume_unwind;
use std::path::Path;
use std::sync::{Arc, mpsc};

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::lines::{self, Damage, DamageKind};
use super::raw::{AnyShape, Content, Raw, RawBlock, RawRecord, decode};
use super::{prompt, typed};
use crate::base::text::pattern;
use crate::facts::is_plausible;

/// Where and when a record was written. What a record leaves out is carried over from the last.
#[derive(Clone, Debug, Default)]
pub struct RecordContext {
    pub line: u64,
    /// Counts records and blocks, since a line may hold several.
    pub order: u64,
    pub time: DateTime<Utc>,
    pub cwd: Arc<str>,
    pub session: Arc<str>,
    pub agent: Option<Arc<str>>,
    /// Identifies the main conversation or one agent. Records with the same lane are in the order
    /// in which they happened, but an agent's records may be written long after the main
    /// conversation's.
    pub lane: u64,
    pub version: Arc<str>,
    pub branch: Arc<str>,
}

pub struct ToolUse {
    pub name: String,
    pub input: Box<RawValue>,
    pub at: RecordContext,
}

pub struct ToolResult {
    content: Option<Box<RawValue>>,
    text: OnceCell<String>,
    pub is_error: bool,
    pub detail: Option<Box<RawValue>>,
    pub at: RecordContext,
}

impl ToolResult {
    /// What the model was shown. It is decoded only when needed, since `detail` mostly has it too.
    pub fn text(&self) -> &str {
        self.text.get_or_init(|| {
            match decode::<Content<'_>>(self.content.as_deref()).unwrap_or_default() {
                AnyShape::Text(text) => text.into_owned(),
                content => {
                    let blocks = content.objects().into_iter();
                    let texts: Vec<_> = blocks.filter_map(|block| block.text.as_text()).collect();
                    texts.join("\n")
                }
            }
        })
    }
}

pub enum Item {
    /// A tool call. At least one of `request` and `answer` is present.
    Call {
        id: String,
        request: Option<ToolUse>,
        answer: Option<ToolResult>,
    },
    Attachment {
        id: String,
        body: Box<RawValue>,
        at: RecordContext,
    },
    /// A `file-history-*` record.
    Backups { record: String, at: RecordContext },
    /// A record or an attachment that may tell of a hook's command.
    Hook {
        id: String,
        record: String,
        at: RecordContext,
    },
    /// Any text in the user's name, the client's own notes included.
    Prompt(String),
    /// What the user typed to start or steer a turn.
    Asked { text: String, at: RecordContext },
    /// A prompt that takes the place of an earlier one, because the user went back.
    Rewound,
    /// A record that may announce the end of a background task.
    Notification { record: String, at: RecordContext },
    /// The names of the tools that the model was offered.
    Tools {
        names: Vec<String>,
        at: RecordContext,
    },
    /// Damage took records away, and nothing shows what they were.
    Gap { at: RecordContext },
}

pub struct Summary {
    pub damage: Vec<Damage>,
    /// How many records had a `type`.
    pub records: u64,
    /// Whether any record was a part of a conversation.
    pub converses: bool,
}

/// A conversation record whose parent had not been seen.
struct MissingParent {
    after_line: u64,
    parent: Option<u64>,
    at: RecordContext,
}

struct Pairing<F> {
    emit: F,
    at: RecordContext,
    requests: HashMap<String, ToolUse>,
    early_answers: HashMap<String, ToolResult>,
    /// Hashes of the ids of finished calls and of records.
    known: HashSet<u64, foldhash::fast::RandomState>,
    missing_parents: Vec<MissingParent>,
    last_link_line: u64,
    /// The hash of each prompt's id, by that of its parent's.
    prompts_by_parent: HashMap<Option<u64>, Option<u64>>,
    /// A command that the user ran with `!`, waiting for its output.
    typed: Option<(String, ToolUse)>,
    summary: Summary,
}

/// Calls `emit` with each item, in order. A large file is parsed on a second thread meanwhile.
pub fn read(path: &Path, emit: impl FnMut(Item)) -> io::Result<Summary> {
    const LARGE_FILE_BYTES: u64 = 16 << 20;
    const BATCH_ITEMS: usize = 32;
    const WAITING_BATCHES: usize = 2;
    if path.metadata()?.len() < LARGE_FILE_BYTES {
        return parse(path, emit);
    }
    std::thread::scope(|scope| {
        let (sender, batches) = mpsc::sync_channel(WAITING_BATCHES);
        let parser = std::thread::Builder::new().spawn_scoped(scope, move || {
            let mut batch = Vec::new();
            let summary = parse(path, |item| {
                batch.push(item);
                if batch.len() == BATCH_ITEMS {
                    drop(sender.send(std::mem::take(&mut batch)));
                }
            });
            drop(sender.send(batch));
            summary
        })?;
        batches.into_iter().flatten().for_each(emit);
        parser.join().unwrap_or_else(|panic| resume_unwind(panic))
    })
}

fn parse(path: &Path, emit: impl FnMut(Item)) -> io::Result<Summary> {
    let mut pairing = Pairing {
        emit,
        at: RecordContext::default(),
        requests: HashMap::new(),
        early_answers: HashMap::new(),
        known: HashSet::default(),
        missing_parents: Vec::new(),
        last_link_line: 0,
        prompts_by_parent: HashMap::new(),
        typed: None,
        summary: Summary {
            damage: Vec::new(),
            records: 0,
            converses: false,
        },
    };
    pairing.summary.damage = lines::read_file(path, |line, text| {
        RawRecord::parse(text)
            .map(|record| pairing.record(line, &record, text))
            .is_some()
    })?;
    Ok(pairing.finish())
}

pub fn hash(text: &str) -> u64 {
    foldhash::quality::FixedState::default().hash_one(text)
}

fn string(raw: Raw<'_>) -> Option<String> {
    decode(raw)
}

impl<F: FnMut(Item)> Pairing<F> {
    fn record(&mut self, line: u64, record: &RawRecord<'_>, text: &str) {
        let Some(kind) = string(record.kind) else {
            return;
        };
        self.summary.records += 1;
        self.summary.converses |=
            record.session_id.is_some() || record.message.is_some() || kind == "summary";
        self.advance(line, record);
        if record.uuid.is_some() || record.message.is_some() {
            self.link(record);
        }
        if let Some(text) = &prompt::of(record) {
            (self.emit)(Item::Asked {
                text: text.to_string(),
                at: self.at.clone(),
            });
            self.note_fork(record);
        }
        if matches!(kind.as_str(), "user" | "attachment" | "queue-operation")
            && pattern!("<task-notification>").is_match(text)
        {
            (self.emit)(Item::Notification {
                record: text.to_owned(),
                at: self.at.clone(),
            });
        }
        match kind.as_str() {
            "assistant" | "user" => self.message(&kind, record),
            "call-started" => self.request(record.tool_use_id, record.name, record.input),
            "attachment" => {
                if let Some(body) = record.attachment {
                    self.hook(record, body.get());
                    (self.emit)(Item::Attachment {
                        id: string(record.uuid).unwrap_or_default(),
                        body: body.to_owned(),
                        at: self.at.clone(),
                    });
                }
            }
            "system" => self.hook(record, text),
            "api-request-shape" => self.offered_tools(text),
            "progress" => {
                self.hook(record, text);
                self.nested(record);
            }
            "file-history-snapshot" | "file-history-delta" => (self.emit)(Item::Backups {
                record: text.to_owned(),
                at: self.at.clone(),
            }),
            _ => {}
        }
    }

    fn advance(&mut self, line: u64, record: &RawRecord<'_>) {
        let at = &mut self.at;
        (at.line, at.order) = (line, at.order + 1);
        at.time = decode(record.timestamp)
            .filter(is_plausible)
            .unwrap_or(at.time);
        let fields = [
            (&mut at.cwd, record.cwd),
            (&mut at.session, record.session_id),
            (&mut at.version, record.version),
            (&mut at.branch, record.git_branch),
        ];
        for (field, raw) in fields {
            if raw.is_some_and(|raw| raw.get().trim_matches('"') != &**field)
                && let Some(value) = string(raw)
            {
                *field = value.into();
            }
        }
        if record.message.is_some() {
            at.agent = string(record.agent_id).map(Arc::from);
            at.lane = at
                .agent
                .as_deref()
                .map_or(u64::from(decode(record.is_sidechain) == Some(true)), hash);
        }
    }

    fn link(&mut self, record: &RawRecord<'_>) {
        let parent = record.parent_uuid.map(|parent| hash(parent.get()));
        let is_first = self.last_link_line == 0 && parent.is_none();
        if !is_first && !parent.is_some_and(|parent| self.known.contains(&parent)) {
            self.missing_parents.push(MissingParent {
                after_line: self.last_link_line,
                parent,
                at: self.at.clone(),
            });
        }
        self.known.extend(record.uuid.map(|uuid| hash(uuid.get())));
        self.last_link_line = self.at.line;
    }

    fn note_fork(&mut self, prompt: &RawRecord<'_>) {
        let [parent, own] = [prompt.parent_uuid, prompt.uuid].map(|id| id.map(|id| hash(id.get())));
        let earlier = self.prompts_by_parent.insert(parent, own);
        if earlier.is_some_and(|earlier| earlier != own) {
            (self.emit)(Item::Rewound);
        }
    }

    fn offered_tools(&mut self, text: &str) {
        let record: serde_json::Value = serde_json::from_str(text).unwrap_or_default();
        let tools = record["shape"]["tools"].as_array().into_iter().flatten();
        let names: Vec<String> = tools
            .filter_map(|tool| Some(tool["name"].as_str()?.to_owned()))
            .collect();
        (self.emit)(Item::Tools {
            names,
            at: self.at.clone(),
        });
    }

    fn hook(&mut self, record: &RawRecord<'_>, text: &str) {
        if pattern!(r#"PostToolUse:(Write|[A-Za-z]*Edit)|"hookInfos""#).is_match(text) {
            (self.emit)(Item::Hook {
                id: string(record.uuid).unwrap_or_default(),
                record: text.to_owned(),
                at: self.at.clone(),
            });
        }
    }

    /// Early 2.1 clients copy a subagent's records into `progress` records.
    fn nested(&mut self, record: &RawRecord<'_>) {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Progress<'a> {
            #[serde(borrow)]
            agent_id: Option<&'a RawValue>,
            message: RawRecord<'a>,
        }
        let Some(Progress {
            agent_id,
            message: inner,
        }) = decode(record.data)
        else {
            return;
        };

        let outer = (self.at.agent.clone(), self.at.lane);
        self.advance(self.at.line, &inner);
        self.at.agent = string(agent_id).map(Arc::from);
        self.at.lane = hash(self.at.agent.as_deref().unwrap_or_default());
        self.message(&string(inner.kind).unwrap_or_default(), &inner);
        (self.at.agent, self.at.lane) = outer;
    }

    fn message(&mut self, role: &str, record: &RawRecord<'_>) {
        let Some(AnyShape::Object(message)) = &record.message else {
            return;
        };
        if role == "user"
            && let Some(prompt) = message.content.as_text()
        {
            return self.prompt(prompt, record);
        }
        let blocks = message.content.objects();
        let answers = blocks
            .iter()
            .filter(|block| block.tool_use_id.is_some())
            .count();
        for block in blocks {
            self.at.order += 1;
            match string(block.kind).as_deref() {
                Some("tool_use") => self.request(block.id, block.name, block.input),
                // A record has one `toolUseResult`, so it is ambiguous when there are several
                // results.
                Some("tool_result") => {
                    self.answer(block, record.tool_use_result.filter(|_| answers == 1))
                }
                Some("text") if role == "user" => {
                    self.prompt(block.text.as_text().unwrap_or_default(), record)
                }
                _ => {}
            }
        }
    }

    fn prompt(&mut self, text: &str, record: &RawRecord<'_>) {
        if let Some(command) = text
            .strip_prefix("<bash-input>")
            .and_then(|rest| rest.strip_suffix("</bash-input>"))
        {
            let input = serde_json::value::to_raw_value(&serde_json::json!({ "command": command }))
                .unwrap_or_default();
            let request = ToolUse {
                name: "Typed".to_owned(),
                input,
                at: self.at.clone(),
            };
            self.typed = Some((string(record.uuid).unwrap_or_default(), request));
        } else if let Some(output) = text.strip_prefix("<bash-stdout>")
            && let Some((id, request)) = self.typed.take()
        {
            let output = typed::output(output, &self.at.version);
            let detail = serde_json::json!({ "isAmbiguous": output.is_ambiguous });
            let answer = ToolResult {
                content: None,
                text: output.text.into(),
                is_error: false,
                detail: serde_json::value::to_raw_value(&detail).ok(),
                at: self.at.clone(),
            };
            (self.emit)(Item::Call {
                id,
                request: Some(request),
                answer: Some(answer),
            });
        } else {
            (self.emit)(Item::Prompt(text.to_owned()));
        }
    }

    fn request(&mut self, id: Raw<'_>, name: Raw<'_>, input: Raw<'_>) {
        let (Some(id), Some(name), Some(input)) = (string(id), string(name), input) else {
            return;
        };
        if self.known.contains(&hash(&id)) {
            return;
        }
        let request = ToolUse {
            name,
            input: input.to_owned(),
            at: self.at.clone(),
        };
        match self.early_answers.remove(&id) {
            Some(answer) => self.complete(id, request, answer),
            None => drop(self.requests.insert(id, request)),
        }
    }

    fn answer(&mut self, block: &RawBlock<'_>, detail: Raw<'_>) {
        let Some(id) = string(block.tool_use_id).filter(|id| !self.known.contains(&hash(id)))
        else {
            return;
        };
        let is_error = decode(block.is_error).unwrap_or(false);
        let answer = ToolResult {
            content: block.content.map(RawValue::to_owned),
            text: OnceCell::new(),
            is_error,
            detail: detail.map(RawValue::to_owned),
            at: self.at.clone(),
        };
        match self.requests.remove(&id) {
            Some(request) => self.complete(id, request, answer),
            None => drop(self.early_answers.insert(id, answer)),
        }
    }

    fn complete(&mut self, id: String, request: ToolUse, answer: ToolResult) {
        self.known.insert(hash(&id));
        (self.emit)(Item::Call {
            id,
            request: Some(request),
            answer: Some(answer),
        });
    }

    fn finish(mut self) -> Summary {
        for (id, request) in self.requests.drain().chain(self.typed.take()) {
            (self.emit)(Item::Call {
                id,
                request: Some(request),
                answer: None,
            });
        }
        for (id, answer) in self.early_answers.drain() {
            (self.emit)(Item::Call {
                id,
                request: None,
                answer: Some(answer),
            });
        }
        let damage = &self.summary.damage;
        for broken in self.missing_parents.iter().filter(|broken| {
            !broken
                .parent
                .is_some_and(|parent| self.known.contains(&parent))
        }) {
            let from = damage.partition_point(|damage| damage.line < broken.after_line);
            let between = &damage[from..damage
                .partition_point(|damage| damage.line <= broken.at.line)
                .max(from)];
            // A damaged line that is a comment held no record. A single torn line held one; if that
            // was a call or a result, the unpaired half already shows the loss.
            let accounted_for = match between {
                _ if between.iter().all(|damage| {
                    damage.remnant.starts_with("//") || damage.remnant.starts_with("# ")
                }) =>
                {
                    true
                }
                [only] => {
                    only.kind == DamageKind::Torn && !only.remnant.contains("edited_text_file")
                }
                _ => false,
            };
            if !accounted_for {
                (self.emit)(Item::Gap {
                    at: RecordContext {
                        line: between[0].line,
                        ..broken.at.clone()
                    },
                });
            }
        }
        self.summary
    }
}
