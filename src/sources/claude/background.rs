//! Commands that the client left running, and the later records that say how they ended.

use serde_json::Value;

use super::json::lenient;
use super::transcript::calls::{ToolResult, ToolUse};
use crate::base::text::pattern;
use crate::facts::{Command, Ending, Lifetime, Time};

/// A command that was timed out or killed by a signal has this exit code, or a higher one.
const FIRST_CUT_OFF_CODE: u32 = 124;

pub struct TaskEnd {
    pub task: String,
    exit_code: Option<u32>,
}

/// The id under which the client went on running a command after it gave this result.
pub fn task_started_by(answer: &ToolResult) -> Option<String> {
    let said = pattern!(
        r"^(?:Command (?:running in|did not|was manually|exceeded)|Monitor started)[^\n]*?\b(?:ID:|task) ([\w-]+)"
    );
    let recorded = || {
        let detail = answer.detail.as_ref()?.get();
        pattern!(r#""backgroundTaskId": ?"([\w-]+)""#).captures(detail)
    };
    let found = said.captures(answer.text()).or_else(recorded)?;
    Some(found[1].to_owned())
}

/// Whether the command began only now. One that was moved to the background began with its call.
pub fn began_with_result(answer: &ToolResult) -> bool {
    pattern!(r"^(?:Command running in|Monitor started)").is_match(answer.text())
}

/// The tasks whose end a record announces.
pub fn announced_ends(record: &str) -> Vec<TaskEnd> {
    let end = |notice: &str| {
        let task = pattern!(r"<task-id>([\w-]+)</task-id>").captures(notice)?;
        end_of(&task[1], notice)
    };
    let notices = record.split("<task-notification>").skip(1);
    notices.filter_map(end).collect()
}

/// The end of a task that this call stopped or asked about.
pub fn reported_end(request: &ToolUse, answer: &ToolResult) -> Option<TaskEnd> {
    let stops = matches!(&*request.name, "KillShell" | "KillBash" | "TaskStop");
    if answer.is_error || !(stops || matches!(&*request.name, "BashOutput" | "TaskOutput")) {
        return None;
    }
    let input: Value = lenient(&request.input)?;
    let keys = ["task_id", "bash_id", "shell_id"];
    let task = keys.iter().find_map(|key| input[key].as_str())?;
    if stops {
        return Some(TaskEnd {
            task: task.to_owned(),
            exit_code: None,
        });
    }
    end_of(task, answer.text())
}

fn end_of(task: &str, report: &str) -> Option<TaskEnd> {
    let status = pattern!(r"<status>(\w+)</status>").captures(report)?;
    if !matches!(&status[1], "completed" | "failed" | "killed" | "stopped") {
        return None;
    }
    let code = pattern!(r"exit code (\d+)\)?</summary>|<exit_code>(\d+)<").captures(report);
    Some(TaskEnd {
        task: task.to_owned(),
        exit_code: code.and_then(|code| code.get(1).or(code.get(2))?.as_str().parse().ok()),
    })
}

/// Adds how a command ended. Its output went to a file that the transcript does not hold.
pub fn finish(command: &mut Command, end: &TaskEnd, time: Time) {
    // Git acts on HEAD and the index at once, and the calls that follow build on that.
    let runs_git = pattern!(r"\bgit\s").is_match(&command.text);
    match end.exit_code {
        Some(code) if code < FIRST_CUT_OFF_CODE && !runs_git => {
            command.ending = if code == 0 {
                Ending::Succeeded
            } else {
                Ending::Failed
            };
            command.lifetime = Lifetime::EndedInBackground;
            command.output.clear();
        }
        _ => command.lifetime = Lifetime::RunsUntil(time),
    }
}
