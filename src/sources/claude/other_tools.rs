//! MCP tools and other tools that we do not know. Unless its name shows that a tool only reads,
//! whatever its input lets it reach is doubted.

use std::collections::BTreeSet;

use serde_json::Value;

use super::filesystem_server;
use super::json::lenient;
use super::transcript::calls::{ToolResult, ToolUse};
use crate::base::paths::is_absolute;
use crate::base::text::{pattern, shell_word};
use crate::facts::reason::FileReason;
use crate::facts::{Change, Fact, Write};

/// The client's own tools that change no file of the work. A subagent's calls are read from its
/// own transcript.
#[rustfmt::skip]
const HARMLESS: &[&str] = &[
    "Agent", "Artifact", "AskUserQuestion", "BashOutput", "CronCreate", "EnterPlanMode",
    "EnterWorktree", "ExitPlanMode", "ExitWorktree", "Glob", "Grep", "LS", "LSP", "NotebookRead",
    "ReportFindings", "SendMessage", "SendUserFile", "SendUserMessage", "Skill", "SlashCommand",
    "StructuredOutput", "Task", "TaskCreate", "TaskOutput", "TaskUpdate", "TodoWrite", "WebFetch",
    "Workflow",
];

pub enum Effect {
    /// The path is as the call spelled it.
    File(String, Fact),
    /// The tool did exactly what this shell command does.
    SameAsCommand(String),
    /// The tool was asked to run this shell command.
    GivenCommand(String),
    AnyFile(FileReason),
}

pub fn effects(request: &ToolUse, answer: Option<&ToolResult>) -> Vec<Effect> {
    let tool = &request.name;
    if HARMLESS.contains(&tool.as_str()) || answer.is_some_and(was_refused) {
        return Vec::new();
    }
    let input: Value = lenient(&request.input).unwrap_or_default();
    let succeeded = answer.filter(|answer| !answer.is_error);
    if let Some(effects) =
        succeeded.and_then(|answer| filesystem_server::effects(tool, &input, answer.text()))
    {
        return effects;
    }
    let name = words_of(tool.rsplit("__").next().unwrap_or(tool));
    if let Some(command) = given_command(tool, &input) {
        return vec![Effect::GivenCommand(command)];
    }
    let is_remote = ["owner", "repo", "repository", "bucket", "host"]
        .iter()
        .any(|key| input.get(key).is_some());
    // A tool that fails has seldom written, but a command that fails often has.
    if only_reads(&name) || is_remote || answer.is_some_and(|answer| answer.is_error) {
        return Vec::new();
    }
    let reason = || FileReason::GivenToTool { tool: tool.clone() };
    if reaches_any_file(&name, &input) {
        return vec![Effect::AnyFile(FileReason::ToolRan { tool: tool.clone() })];
    }
    let mut paths = BTreeSet::new();
    collect_paths("", &input, &mut paths);
    let mut effects: Vec<Effect> = likely_write(&name, &input).into_iter().collect();
    for path in paths {
        effects.push(Effect::File(path, Fact::Doubt(reason())));
    }
    effects
}

fn was_refused(answer: &ToolResult) -> bool {
    let said = pattern!(
        r"^(?:<tool_use_error>(?:Error: No such tool|InputValidationError)|The user doesn't want|Permission (?:to use|for this)|Claude requested permissions|PreToolUse|Hook PreToolUse)"
    );
    answer.is_error && said.is_match(answer.text())
}

/// `renameSymbol` and `rename-symbol` both become `rename symbol`.
fn words_of(name: &str) -> String {
    let spaced = pattern!(r"([a-z])([A-Z])").replace_all(name, "$1 $2");
    spaced.replace(['_', '-', '.'], " ").to_lowercase()
}

fn only_reads(name: &str) -> bool {
    let reads = pattern!(
        r"\b(?:read|get|list|search|find|view|show|open|query|grep|glob|tree|outline|hover|info|status|log|diff|diagnostics|definition|references|analy[sz]e|check|index|upload|describe|inspect)\b"
    );
    let writes = pattern!(
        r"\b(?:write|edit|replace|insert|patch|apply|rename|move|delete|remove|create|update|(?:re)?format|fix|save)\b"
    );
    reads.is_match(name) && !writes.is_match(name)
}

/// Whether the tool changes files that its input does not name.
fn reaches_any_file(name: &str, input: &Value) -> bool {
    let wide = pattern!(
        r"\brename symbol|\brefactor|\bcodemod|\bgit (?:checkout|switch|restore|reset|clean|stash|merge|rebase|pull|revert|cherry)|\breplace in (?:files|project)"
    );
    let is_writing_agent = name.starts_with("codex") && input["sandbox"] != "read-only";
    wide.is_match(name) || is_writing_agent
}

/// The shell command that does what a tool was asked to run.
fn given_command(tool: &str, input: &Value) -> Option<String> {
    let first_of = |keys: &[&str]| keys.iter().find_map(|key| input.get(key));
    let runs_python = pattern!(r"(?i)python|jupyter|ide__executeCode").is_match(tool);
    let runs_commands =
        pattern!(r"(?i)bash|shell|terminal|exec|run|command|process|tmux").is_match(tool);
    let command = match first_of(&["command", "cmd", "commands", "script", "code"])? {
        Value::String(code) if runs_python => format!("python3 -c {}", shell_word(code)),
        _ if !runs_commands => return None,
        Value::String(code) if input.get("code").is_some() => {
            let program = match input["language"].as_str()? {
                "shell" | "bash" | "sh" => "bash -c",
                "python" => "python3 -c",
                _ => "node -e",
            };
            format!("{program} {}", shell_word(code))
        }
        Value::String(text) => text.clone(),
        Value::Array(items) => {
            let texts = items.iter().filter_map(Value::as_str);
            if input.get("commands").is_some() {
                texts.collect::<Vec<_>>().join("\n")
            } else {
                texts.map(shell_word).collect::<Vec<_>>().join(" ")
            }
        }
        _ => return None,
    };
    let folder = first_of(&["cwd", "workdir", "directory", "working_directory"]);
    Some(match folder.and_then(Value::as_str) {
        Some(folder) if !folder.is_empty() => format!("cd {}\n{command}", shell_word(folder)),
        _ => command,
    })
}

/// The whole text that a tool was given for a file is the best guess at its content.
fn likely_write(name: &str, input: &Value) -> Option<Effect> {
    let text_of = |keys: &[&str]| keys.iter().find_map(|key| input[key].as_str());
    let is_write = pattern!(r"^(?:write|(?:write|create) (?:new |text )?file\b.*)$").is_match(name);
    if !is_write || input["mode"] == "append" {
        return None;
    }
    let path = text_of(&["path", "file_path"])
        .filter(|path| is_absolute(path))
        .or_else(|| text_of(&["relative_path", "pathInProject"]))?;
    let write = Write {
        content: text_of(&["content", "text"])?.to_owned(),
        ..Write::default()
    };
    Some(Effect::File(
        path.to_owned(),
        Fact::Change(Change::Write(write)),
    ))
}

/// Finds the values that name a file, and the files that a patch names. The JSON parser limits the
/// depth of the recursion.
fn collect_paths(key: &str, value: &Value, paths: &mut BTreeSet<String>) {
    let names_file = pattern!(
        r"(?i)path|^files?(?:_?names?)?$|_file$|^(?:source|destination|target|output|uri)$"
    );
    match value {
        Value::String(text) if text.contains('\n') => {
            let header = pattern!(r"(?m)^(?:\*\*\* \w+ File: |\+\+\+ (?:b/)?|--- a/)([^\t\n]+)");
            if pattern!(r"(?i)patch|diff|input").is_match(key) {
                paths.extend(header.captures_iter(text).map(|found| found[1].to_owned()));
            }
        }
        Value::String(text) if names_file.is_match(key) && !text.is_empty() => {
            paths.insert(text.trim_start_matches("file://").to_owned());
        }
        Value::Array(items) => {
            for item in items {
                collect_paths(key, item, paths);
            }
        }
        Value::Object(fields) => {
            for (key, value) in fields {
                collect_paths(key, value, paths);
            }
        }
        _ => {}
    }
}
