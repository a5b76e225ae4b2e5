//! Codex's own records of what a patch changed, and of how a command ended.

use serde_json::Value;

use super::calls::Calls;
use super::command::{self, Invocation};
use super::output::Output;
use super::patch::{self, FileChange, Operation, Outcome};
use super::session::{Call, Position, RECORDED, Session, text};
use crate::facts::reason::FileReason;
use crate::facts::{Action, CallKind, Time};

fn id_of(record: &Value) -> &str {
    record["call_id"].as_str().unwrap_or(text(&record["id"]))
}

pub fn patch(session: &mut Session<'_, '_>, calls: &mut Calls, record: &Value, at: Position) {
    let Some(recorded) = record["changes"].as_object() else {
        return;
    };
    let kind = CallKind::Tool(patch::TOOL.to_owned());
    let call = Call::new(id_of(record), kind, at, RECORDED);
    calls.patch_was_recorded(session, &call);
    let outcome = match text(&record["status"]) {
        "declined" => return session.push(&call, Vec::new()),
        "failed" => Outcome::Failed(text(&record["stderr"])),
        _ if record["success"] == false => Outcome::Failed(text(&record["stderr"])),
        _ => Outcome::Applied,
    };
    let mut changes: Vec<FileChange> = recorded
        .iter()
        .map(|(path, change)| FileChange {
            path: path.clone(),
            operation: operation_of(change),
        })
        .collect();
    // The record has lost their order. A file may have been deleted to make room for another.
    changes.sort_by_key(|change| !matches!(change.operation, Operation::Delete(_)));
    let actions = patch::actions(session, &call, changes, &outcome);
    session.push(&call, actions);
}

fn operation_of(change: &Value) -> Operation {
    let content = change["content"].as_str().map(str::to_owned);
    match (text(&change["type"]), content, &change["unified_diff"]) {
        ("add", Some(content), _) => Operation::Add(content),
        ("delete", content, _) => Operation::Delete(content),
        ("update", _, Value::String(diff)) => Operation::Update {
            edit: patch::edit_of_diff(diff),
            moved_to: change["move_path"].as_str().map(str::to_owned),
        },
        _ => Operation::Unknown,
    }
}

pub fn command(
    session: &mut Session<'_, '_>,
    calls: &mut Calls,
    record: &Value,
    started: Option<Time>,
    at: Position,
) {
    // This only reports on a command that is still running, which gets a record of its own.
    if record["source"] == "unified_exec_interaction" {
        return;
    }
    let kind = CallKind::Tool(command::TOOL.to_owned());
    let mut call = Call::new(id_of(record), kind, at, RECORDED);
    call.cwd = text(&record["cwd"]).to_owned();
    let invocation = Invocation::of(&record["command"]);
    let asked = calls.command_was_recorded(session, &call, invocation.as_ref());
    call.started = started.or(asked).unwrap_or(at.time);
    let actions = match invocation {
        _ if record["status"] == "declined" => Vec::new(),
        None => vec![Action::Gap(FileReason::CommandTextLost)],
        Some(invocation) => {
            let printed = record["aggregated_output"].as_str();
            let mut output =
                Output::exited(record["exit_code"].as_i64(), printed.unwrap_or_default());
            output.is_whole &= printed.is_some();
            invocation.actions(session, &call, &output)
        }
    };
    session.push(&call, actions);
}
