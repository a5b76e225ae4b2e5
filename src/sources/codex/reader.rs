//! Reads the lines of one rollout, and hands each kind of record to the code for it.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::calls::Calls;
use super::results;
use super::session::{Call, Position, RECORDED, Session, text};
use crate::base::paths::Project;
use crate::base::text::pattern;
use crate::facts::reason::FileReason;
use crate::facts::{Action, CallKind, Time, is_plausible};
use crate::git::object::Id;
use crate::sources::claude::describe_damage;
use crate::sources::claude::transcript::lines::Damage;
use crate::sources::source::{EventSink, ReadReport};

#[derive(Deserialize)]
struct Line<'a> {
    timestamp: Option<Time>,
    ordinal: Option<u64>,
    #[serde(rename = "type", default)]
    kind: String,
    #[serde(borrow)]
    payload: Option<&'a RawValue>,
}

pub struct Reader<'a, 'store> {
    session: Session<'a, 'store>,
    calls: Calls,
    has_begun: bool,
    /// A subagent's records before this ordinal are copies of its parent's.
    first_own_ordinal: u64,
    /// Of every record, to give a time to the damaged lines between them.
    positions: Vec<Position>,
}

impl<'a, 'store> Reader<'a, 'store> {
    pub fn new(project: &'a Project, sink: &'a mut EventSink<'store>) -> Self {
        Self {
            session: Session::new(project, sink),
            calls: Calls::default(),
            has_begun: false,
            first_own_ordinal: 0,
            positions: Vec::new(),
        }
    }

    /// Returns false, and changes nothing, if the line is not a record.
    pub fn read(&mut self, line: u64, json: &str) -> bool {
        let Ok(record) = serde_json::from_str::<Line<'_>>(json) else {
            return false;
        };
        let Some((time, payload)) = record.timestamp.zip(record.payload) else {
            return true;
        };
        if !is_plausible(&time) {
            return false;
        }
        let at = Position { time, line };
        let is_inherited = record.ordinal.is_some_and(|n| n < self.first_own_ordinal);
        let is_needed = ["session_meta", "turn_context", "response_item", "event_msg"]
            .contains(&record.kind.as_str());
        if is_needed && !is_inherited {
            let Ok(payload) = serde_json::from_str::<Value>(payload.get()) else {
                return false;
            };
            self.record(&record.kind, &payload, at);
        }
        self.positions.push(at);
        true
    }

    fn record(&mut self, kind: &str, payload: &Value, at: Position) {
        let session = &mut self.session;
        match (kind, text(&payload["type"])) {
            // A fork repeats the `session_meta` of its parent after its own.
            ("session_meta", _) if !self.has_begun => {
                self.has_begun = true;
                let first_own = &payload["subagent_history_start_ordinal"];
                self.first_own_ordinal = first_own.as_u64().unwrap_or(0);
                session.begin(payload, at);
            }
            ("turn_context", _) => session.enter(text(&payload["cwd"])),
            (_, "function_call" | "custom_tool_call" | "local_shell_call") => {
                self.calls.open(payload, at);
            }
            (_, "function_call_output" | "custom_tool_call_output") => {
                self.calls.answer(session, payload, at);
            }
            (_, "ghost_snapshot") => snapshot(session, text(&payload["ghost_commit"]["id"]), at),
            (_, "task_started") => self.calls.close_all(session),
            (_, "item_completed") => {
                let started = payload["started_at_ms"].as_i64();
                let started = started
                    .and_then(Time::from_timestamp_millis)
                    .filter(is_plausible);
                self.result(&payload["item"], started, at);
            }
            ("event_msg", _) => self.result(payload, None, at),
            _ => {}
        }
    }

    /// Takes in an event that Codex wrote for its own use, in its older or its newer spelling.
    fn result(&mut self, record: &Value, started: Option<Time>, at: Position) {
        let (session, calls) = (&mut self.session, &mut self.calls);
        match text(&record["type"]) {
            "FileChange" | "patch_apply_end" => results::patch(session, calls, record, at),
            "CommandExecution" | "exec_command_end" => {
                results::command(session, calls, record, started, at);
            }
            _ => {
                if let Some(prompt) = prompt_in(record) {
                    session.prompt(&prompt, at);
                }
            }
        }
    }

    /// `None` if the rollout has nothing to do with the project.
    pub fn finish(mut self, path: &Path, damage: &[Damage]) -> Option<ReadReport> {
        if self.positions.is_empty() {
            let path = path.display();
            return Some(ReadReport {
                warnings: vec![format!(
                    "{path}: skipped a Codex session in an unknown format"
                )],
                ..ReadReport::default()
            });
        }
        self.calls.close_all(&mut self.session);
        for damage in damage.iter().filter(|damage| may_hide_a_change(damage)) {
            let before = self.positions.partition_point(|at| at.line < damage.line);
            let at = Position {
                time: self.positions[before.saturating_sub(1)].time,
                line: damage.line,
            };
            let call = Call::new("", CallKind::Damaged, at, RECORDED);
            self.session
                .push(&call, vec![Action::Gap(FileReason::DamagedLine)]);
        }
        let mut report = self.session.into_report()?;
        report.warnings = describe_damage(path, damage);
        Some(report)
    }
}

/// What the user typed, if that is what an event records.
pub fn prompt_in(record: &Value) -> Option<String> {
    match text(&record["type"]) {
        "user_message" => Some(text(&record["message"]).to_owned()),
        "UserMessage" => {
            let parts = record["content"].as_array()?.iter();
            let parts: Vec<&str> = parts.filter_map(|part| part["text"].as_str()).collect();
            Some(parts.join("\n"))
        }
        _ => None,
    }
}

/// Some releases commit the whole working tree at the start of each turn, under no ref.
fn snapshot(session: &mut Session<'_, '_>, id: &str, at: Position) {
    if let Some(commit) = Id::parse(id) {
        let call = Call::new(id, CallKind::Snapshot("Codex".to_owned()), at, RECORDED);
        session.push(&call, vec![Action::Snapshot(commit)]);
    }
}

/// A lost answer hides nothing, since its call then counts as unfinished.
fn may_hide_a_change(damage: &Damage) -> bool {
    let harmless = pattern!(
        r#"^[^{]*\{[^{]*(?:"type":"(?:compacted|world_state|token_usage_record)"|\{"type":"(?:token_count|message|reasoning|agent_\w+|user_message|task_\w+|\w+_call_output)")"#
    );
    !damage.at_end && !harmless.is_match(&damage.remnant)
}
