//! The events in a record: titles, queued prompts, tool calls, results and background work.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::record::{Block, Record, Turn, text_of};
use crate::base::text::pattern;
use crate::sources::claude::transcript::raw::decode;

pub enum Event<'a> {
    Title(TitleKind, String),
    Relocated(String),
    Queue(QueueStep),
    ToolCall(ToolCall<'a>),
    Result(ToolReply<'a>),
    Launched(Launch),
    /// The model was told that background work is over, or ended it itself.
    Ended {
        task: String,
        status: TaskStatus,
    },
}

/// How background work ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskStatus {
    Completed,
    /// A resumed client says this of work that died with the previous client. It is still owed.
    Stopped,
    /// It failed, or was killed or cancelled.
    Other,
}

impl TaskStatus {
    fn named(status: &str) -> Self {
        match status {
            "completed" => Self::Completed,
            "stopped" => Self::Stopped,
            _ => Self::Other,
        }
    }

    /// Whether nothing more is to be expected of the work.
    pub fn is_final(self) -> bool {
        self != Self::Stopped
    }
}

/// In rising order of how well each names a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TitleKind {
    /// One that the client runs itself, such as `/goal`, which can set a whole session going.
    Command,
    Prompt,
    Generated,
    Chosen,
}

pub enum QueueStep {
    /// `None` is the client's own notice about background work, not a prompt.
    Add(Option<String>),
    Take(Option<String>),
    Clear,
}

#[derive(Clone, Debug)]
pub struct Launch {
    /// The call that started it.
    pub call: String,
    pub task: String,
    pub work: Work,
}

#[derive(Clone, Debug)]
pub enum Work {
    Command,
    Agent { description: String },
    Run { id: String, script: Option<String> },
}

pub struct ToolCall<'a> {
    pub id: &'a str,
    pub tool: &'a str,
    input: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    command: Option<String>,
    #[serde(alias = "notebook_path")]
    file_path: Option<String>,
    description: Option<String>,
    pattern: Option<String>,
    url: Option<String>,
}

impl ToolCall<'_> {
    fn fields(&self) -> Input {
        decode(self.input).unwrap_or_default()
    }

    pub fn command(&self) -> Option<String> {
        (self.tool == "Bash").then(|| self.fields().command)?
    }

    pub fn written_path(&self) -> Option<String> {
        matches!(self.tool, "Write" | "Edit" | "MultiEdit" | "NotebookEdit")
            .then(|| self.fields().file_path)?
    }

    /// What the call was about, for a reader.
    pub fn subject(&self) -> String {
        let input = self.fields();
        input
            .command
            .or(input.file_path)
            .or(input.pattern)
            .or(input.url)
            .or(input.description)
            .unwrap_or_default()
    }

    /// The JSON that a workflow was started with, which a resume must repeat.
    pub fn workflow_arguments(&self) -> Option<String> {
        #[derive(Deserialize)]
        struct Workflow<'a> {
            #[serde(borrow)]
            args: Option<&'a RawValue>,
        }
        let input: Workflow<'_> = decode(self.input.filter(|_| self.tool == "Workflow"))?;
        Some(input.args?.get().to_owned())
    }

    /// The JSON that an agent gave as its structured result.
    pub fn structured_output(&self) -> Option<String> {
        Some(
            self.input
                .filter(|_| self.tool == "StructuredOutput")?
                .get()
                .to_owned(),
        )
    }
}

pub struct ToolReply<'a> {
    pub call: &'a str,
    pub failed: bool,
    content: Option<&'a RawValue>,
    commit: Option<String>,
}

impl ToolReply<'_> {
    fn text(&self) -> String {
        text_of(self.content).unwrap_or_default()
    }

    /// A command that ran and failed says its exit code. One that was refused never ran.
    pub fn ran(&self) -> bool {
        !self.failed || self.text().contains("Exit code")
    }

    pub fn was_killed(&self) -> bool {
        self.failed && self.text().starts_with("Exit code 137")
    }

    /// The short id of the commit that the call reports having made.
    pub fn commit(&self) -> Option<String> {
        let summary = pattern!(r"(?m)^\[[^\]\n]+ ([0-9a-f]{7,64})\] ");
        self.commit
            .clone()
            .or_else(|| Some(summary.captures_iter(&self.text()).last()?[1].to_owned()))
    }
}

/// The parts of `toolUseResult` that tell of background work and commits.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Details {
    status: Option<String>,
    background_task_id: Option<String>,
    agent_id: Option<String>,
    description: Option<String>,
    task_id: Option<String>,
    run_id: Option<String>,
    script_path: Option<String>,
    shell_id: Option<String>,
    #[serde(rename = "task_id", alias = "shell_id")]
    stopped: Option<String>,
    task: Option<Polled>,
    git_operation: Option<GitOperation>,
}

#[derive(Deserialize)]
struct Polled {
    task_id: Option<String>,
    status: Option<String>,
}

#[derive(Deserialize)]
struct GitOperation {
    commit: Option<Commit>,
}

#[derive(Deserialize)]
struct Commit {
    sha: String,
}

impl Details {
    fn event<'a>(self, call: &str) -> Option<Event<'a>> {
        let launch = |task, work| {
            Some(Event::Launched(Launch {
                call: call.to_owned(),
                task,
                work,
            }))
        };
        if let Some(task) = self.background_task_id {
            return launch(task, Work::Command);
        }
        if self.status.as_deref() == Some("async_launched") {
            return match self.run_id {
                Some(id) => launch(
                    self.task_id?,
                    Work::Run {
                        id,
                        script: self.script_path,
                    },
                ),
                None => launch(
                    self.agent_id?,
                    Work::Agent {
                        description: self.description.unwrap_or_default(),
                    },
                ),
            };
        }
        let (task, status) = match (self.stopped, self.task) {
            (Some(task), _) => (task, "cancelled".to_owned()),
            (None, Some(polled)) => (polled.task_id?, polled.status?),
            (None, None) => (self.agent_id.or(self.shell_id)?, self.status?),
        };
        matches!(&*status, "completed" | "failed" | "killed" | "cancelled").then_some(
            Event::Ended {
                task,
                status: TaskStatus::named(&status),
            },
        )
    }
}

const NOTICE: &str = "<task-notification>";

impl<'a> Record<'a> {
    pub fn events(&self) -> Vec<Event<'a>> {
        let title = |kind, text: &Option<String>| text.clone().map(|text| Event::Title(kind, text));
        match self.kind {
            "assistant" => self
                .blocks()
                .iter()
                .filter(|block| block.kind == "tool_use")
                .map(call)
                .collect(),
            "user" => self.user_events(),
            "attachment" => self.attached_notices(),
            "call-started" => {
                let started = self.tool_use_id.zip(decode(self.name));
                Vec::from_iter(started.map(|(id, tool)| {
                    Event::ToolCall(ToolCall {
                        id,
                        tool,
                        input: self.input,
                    })
                }))
            }
            "queue-operation" => vec![Event::Queue(self.queue_step())],
            "custom-title" => Vec::from_iter(title(TitleKind::Chosen, &self.custom_title)),
            "ai-title" => Vec::from_iter(title(TitleKind::Generated, &self.ai_title)),
            "relocated" => Vec::from_iter(self.relocated_cwd.clone().map(Event::Relocated)),
            _ => Vec::new(),
        }
    }

    fn user_events(&self) -> Vec<Event<'a>> {
        let mut events = Vec::new();
        for block in self
            .blocks()
            .iter()
            .filter(|block| block.kind == "tool_result")
        {
            let mut details: Details = decode(self.tool_use_result).unwrap_or_default();
            let commit = details
                .git_operation
                .take()
                .and_then(|operation| Some(operation.commit?.sha));
            events.extend(details.event(block.tool_use_id));
            let failed = block.is_error == Some(true);
            events.push(Event::Result(ToolReply {
                call: block.tool_use_id,
                failed,
                content: block.content,
                commit,
            }));
        }
        events.extend(self.texts().flat_map(notices));
        if self.turn() == Turn::Prompt {
            events.extend(
                self.texts()
                    .find_map(typed)
                    .map(|text| Event::Title(TitleKind::Prompt, text.chars().take(200).collect())),
            );
        } else if let Some(text) = self.texts().find(|text| text.starts_with("<command-name>")) {
            let has_arguments = tagged(text, "command-args").any(|arguments| !arguments.is_empty());
            events.extend(
                has_arguments.then(|| Event::Title(TitleKind::Command, slash_command(text))),
            );
        }
        events
    }

    /// A notice that arrives in mid-turn is attached to a tool result.
    fn attached_notices(&self) -> Vec<Event<'a>> {
        #[derive(Deserialize)]
        struct Attachment<'a> {
            #[serde(rename = "type")]
            kind: &'a str,
            prompt: String,
        }
        let queued =
            decode::<Attachment<'_>>(self.attachment).filter(|it| it.kind == "queued_command");
        queued
            .map(|queued| notices(&queued.prompt))
            .unwrap_or_default()
    }

    fn queue_step(&self) -> QueueStep {
        let text = text_of(self.content);
        match self.operation {
            Some("enqueue") => QueueStep::Add(text.filter(|text| !text.starts_with(NOTICE))),
            Some("popAll") => QueueStep::Clear,
            _ => QueueStep::Take(text),
        }
    }
}

fn call<'a>(block: &Block<'a>) -> Event<'a> {
    Event::ToolCall(ToolCall {
        id: block.id,
        tool: block.name,
        input: block.input,
    })
}

/// Only text that starts as a notice is one: a prompt may quote them.
fn notices<'a>(text: &str) -> Vec<Event<'a>> {
    if !text.trim_start().starts_with(NOTICE) {
        return Vec::new();
    }
    let each = |notice: &str| {
        let head = notice.split("<summary>").next().unwrap_or_default();
        let status = tagged(head, "status").next();
        let ended = |task: &str| {
            Some(Event::Ended {
                task: task.to_owned(),
                status: TaskStatus::named(status?),
            })
        };
        tagged(head, "task-id")
            .filter_map(ended)
            .collect::<Vec<_>>()
    };
    text.split(NOTICE).flat_map(each).collect()
}

fn tagged<'t>(text: &'t str, tag: &'t str) -> impl Iterator<Item = &'t str> {
    text.split('<')
        .filter_map(move |element| element.strip_prefix(tag)?.strip_prefix('>'))
}

pub fn slash_command(text: &str) -> String {
    tagged(text, "command-name")
        .chain(tagged(text, "command-args"))
        .collect::<Vec<_>>()
        .join(" ")
}

/// What the user typed, if this block is not the client's own wrapping.
pub fn typed(text: &str) -> Option<String> {
    let text = text.trim_start();
    if text.starts_with("<command-message>") {
        return Some(slash_command(text));
    }
    let wrapped = [NOTICE, "<ide_", "<system-reminder>"]
        .iter()
        .any(|tag| text.starts_with(tag));
    (!wrapped && !text.is_empty()).then(|| text.to_owned())
}
