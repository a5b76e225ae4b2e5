//! The session that a rollout records. It gives each event its context, and puts it into the sink.

use std::sync::Arc;

use serde_json::Value;

use crate::base::paths::{AbsPath, Platform, Project};
use crate::base::secrets;
use crate::facts::timeline::{Completeness, Place};
use crate::facts::{Action, CallContext, CallKind, Event, GitStatus, Prompt, SessionId, Time};
use crate::git::output::Logged;
use crate::sources::source::{EventSink, ReadReport};
use crate::sources::uri::Uri;

/// A call that has no answer, or whose answer says that it is still running.
pub const UNFINISHED: Completeness = Completeness(1);
/// A call with the answer that the model was given.
pub const ANSWERED: Completeness = Completeness(2);
/// Codex's own record of the result.
pub const RECORDED: Completeness = Completeness(3);

/// Where a record stands in its rollout.
#[derive(Clone, Copy, Default)]
pub struct Position {
    pub time: Time,
    pub line: u64,
}

/// One call, as one record tells of it.
#[derive(Clone)]
pub struct Call {
    pub id: String,
    pub kind: CallKind,
    /// As it was recorded. It is empty or relative if it depends on the turn's directory.
    pub cwd: String,
    pub started: Time,
    pub ended: Position,
    pub completeness: Completeness,
}

impl Call {
    pub fn new(id: &str, kind: CallKind, at: Position, completeness: Completeness) -> Self {
        Self {
            id: id.to_owned(),
            kind,
            cwd: String::new(),
            started: at.time,
            ended: at,
            completeness,
        }
    }
}

pub struct Session<'a, 'store> {
    project: &'a Project,
    sink: &'a mut EventSink<'store>,
    /// For a subagent, this is its parent's.
    id: SessionId,
    agent: Option<Arc<str>>,
    branch: Arc<str>,
    version: Arc<str>,
    /// The directory of the current turn.
    cwd: AbsPath,
    platform: Platform,
    report: ReadReport,
    /// Some call ran in the project, or named it.
    is_relevant: bool,
}

impl<'a, 'store> Session<'a, 'store> {
    pub fn new(project: &'a Project, sink: &'a mut EventSink<'store>) -> Self {
        Self {
            project,
            sink,
            id: SessionId::default(),
            agent: None,
            branch: "".into(),
            version: "".into(),
            cwd: AbsPath::new("/"),
            platform: Platform::of(&project.spelled),
            report: ReadReport::default(),
            is_relevant: false,
        }
    }

    /// Takes in the rollout's own `session_meta`.
    pub fn begin(&mut self, meta: &Value, at: Position) {
        let subagent = &meta["source"]["subagent"];
        let parent = &subagent["thread_spawn"]["parent_thread_id"];
        let root = [&meta["session_id"], parent, &meta["id"]]
            .into_iter()
            .find_map(Value::as_str);
        self.id = SessionId::new(root.unwrap_or_default());
        self.agent = (!subagent.is_null()).then(|| text(&meta["id"]).into());
        self.branch = text(&meta["git"]["branch"]).into();
        self.version = text(&meta["cli_version"]).into();
        self.enter(text(&meta["cwd"]));
        if let Some(commit) = meta["git"]["commit_hash"].as_str() {
            let head = Logged {
                id: commit.to_owned(),
                subject: String::new(),
            };
            let status = GitStatus {
                log: vec![head],
                ..GitStatus::default()
            };
            let call = Call::new("", CallKind::Attachment, at, RECORDED);
            self.push(&call, vec![Action::Status(status)]);
            // A session that only opened did no work.
            self.is_relevant = false;
        }
    }

    /// Sets the directory of the turn that begins.
    pub fn enter(&mut self, cwd: &str) {
        if !cwd.is_empty() {
            self.platform = Platform::of(&path_of(cwd));
            self.cwd = self.folder(cwd);
        }
    }

    pub fn is_on_windows(&self) -> bool {
        self.platform == Platform::Windows
    }

    fn folder(&self, recorded: &str) -> AbsPath {
        self.project
            .resolve(&path_of(recorded), &self.cwd, self.platform)
    }

    pub fn resolve(&self, call: &Call, path: &str) -> AbsPath {
        self.project
            .resolve(&path_of(path), &self.folder(&call.cwd), self.platform)
    }

    pub fn prompt(&mut self, text: &str, at: Position) {
        self.report.prompt_secrets.extend(secrets::in_prompt(text));
        if self.agent.is_none() {
            let prompt = Prompt::new(self.id.clone(), at.time, self.cwd.clone(), text);
            self.report.prompts.push(prompt);
        }
    }

    /// Adds all that a call did. With no actions, it overrules less complete records of the call.
    pub fn push(&mut self, call: &Call, actions: Vec<Action>) {
        let call_context = Arc::new(CallContext {
            source: self.sink.source,
            call_id: call.id.clone(),
            kind: call.kind.clone(),
            session: self.id.clone(),
            agent: self.agent.clone(),
            transcript: self.sink.transcript,
            line: call.ended.line,
            started: call.started.min(call.ended.time),
            time: call.ended.time,
            cwd: self.folder(&call.cwd),
            platform: self.platform,
            branch: self.branch.clone(),
            client_version: self.version.clone(),
        });
        let place = Place {
            time: call.ended.time,
            order: call.ended.line,
            stream: Some(0),
        };
        if actions.is_empty() {
            self.sink
                .push_no_effect(&call_context, place, call.completeness);
        }
        for action in actions {
            let event = Event {
                call_context: call_context.clone(),
                action,
            };
            let is_relevant = event.concerns(self.project);
            let was_kept = self.sink.push(event, place, call.completeness);
            self.is_relevant |= was_kept && is_relevant;
        }
    }

    /// `None` if the session had nothing to do with the project.
    pub fn into_report(self) -> Option<ReadReport> {
        self.is_relevant.then_some(self.report)
    }
}

/// A field's text. It is empty if the field is missing, or is no string.
pub fn text(field: &Value) -> &str {
    field.as_str().unwrap_or_default()
}

/// Newer releases write some paths as URIs.
fn path_of(recorded: &str) -> String {
    match Uri::parse(recorded) {
        Some(uri) if uri.scheme == "file" => uri.path,
        _ => recorded.to_owned(),
    }
}
