//! The commands of hooks that ran after an edit or a turn, in each form that clients record them,
//! and as a project's settings give them.

use serde::Deserialize;
use serde_json::Value;

use crate::base::text::pattern;
use crate::facts::{Fact, HookRun};
use crate::sources::file_tools::{ConfiguredHook, HookTime};

pub struct Hook {
    /// The call that it followed. `None` if it ran at the end of a turn.
    pub call: Option<String>,
    command: String,
    output: String,
}

/// A `system` or `progress` record, the latter's `data`, or an attachment.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Record {
    #[serde(rename = "toolUseID")]
    call: Option<String>,
    hook_name: String,
    command: String,
    stdout: String,
    content: Value,
    data: Option<Box<Record>>,
    hook_infos: Vec<Record>,
}

pub fn read(text: &str) -> Vec<Hook> {
    let Ok(mut record) = serde_json::from_str::<Record>(text) else {
        return Vec::new();
    };
    if !record.hook_infos.is_empty() {
        let at_end = |info: Record| Hook {
            call: None,
            command: info.command,
            output: String::new(),
        };
        return record.hook_infos.into_iter().map(at_end).collect();
    }
    let (call, mut hook) = (
        record.call.take(),
        record.data.take().map_or(record, |data| *data),
    );
    let in_words = pattern!(
        r"(?s)^(?:\x1b\[1m)?(PostToolUse:\w+)\S* \[(.*?)\] (?:completed successfully|failed[^:]*):? ?(.*)"
    );
    if let Some(found) = hook
        .content
        .as_str()
        .and_then(|content| in_words.captures(content))
    {
        (hook.hook_name, hook.command, hook.stdout) = (
            found[1].to_owned(),
            found[2].to_owned(),
            found[3].to_owned(),
        );
    }
    let follows_edit =
        pattern!(r"^PostToolUse:(Write|\w*Edit)$").is_match(&hook.hook_name) && call.is_some();
    follows_edit
        .then_some(Hook {
            call,
            command: hook.command,
            output: hook.stdout,
        })
        .into_iter()
        .collect()
}

impl Hook {
    pub fn to_fact(&self) -> Fact {
        Fact::HookRan(HookRun {
            command: self.command.clone(),
            output: self.output.clone(),
        })
    }
}

/// The hooks that settings files attach to a call of `tool`. Later files take precedence.
pub fn configured(tool: &str, settings: &[Vec<u8>]) -> Vec<ConfiguredHook> {
    let parse = |bytes: &Vec<u8>| {
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        serde_json::from_slice(text).ok()
    };
    let settings: Vec<Value> = settings.iter().filter_map(parse).collect();
    let mut switches = settings.iter().rev();
    if switches.find_map(|file| file["disableAllHooks"].as_bool()) == Some(true) {
        return Vec::new();
    }
    let events = [
        ("PostToolUse", HookTime::AfterEdit),
        ("Stop", HookTime::EndOfTurn),
    ];
    let mut hooks = Vec::new();
    for (event, time) in events {
        let groups = settings
            .iter()
            .flat_map(|file| items(&file["hooks"][event]));
        let applies = |group: &&Value| {
            event == "Stop" || matches_tool(group["matcher"].as_str().unwrap_or_default(), tool)
        };
        for hook in groups
            .filter(applies)
            .flat_map(|group| items(&group["hooks"]))
        {
            let command = hook["command"].as_str().map(str::to_owned);
            hooks.extend(command.map(|command| ConfiguredHook { command, time }));
        }
    }
    hooks
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A matcher is a list of names with `|` between them, or else a regular expression.
fn matches_tool(matcher: &str, tool: &str) -> bool {
    if matches!(matcher, "" | "*") {
        true
    } else if pattern!(r"^[\w|, ]+$").is_match(matcher) {
        matcher.split(['|', ',']).any(|name| name.trim() == tool)
    } else {
        regex::Regex::new(matcher).is_ok_and(|pattern| pattern.is_match(tool))
    }
}
