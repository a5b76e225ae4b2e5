//! The commands of hooks that ran after an edit or a turn, in each form that clients record them.

use serde::Deserialize;

use crate::base::text::pattern;
use crate::facts::{Fact, HookRun};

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
    content: serde_json::Value,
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
