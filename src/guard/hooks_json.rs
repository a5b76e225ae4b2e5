//! Finds and replaces guard's hooks in the text of a settings file.
//!
//! Only the text of the `hooks` member is replaced. Every other byte of the file stays.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::events::{BASIC_EVENTS, STOP_FAILURE};

/// Tells guard's hooks from the user's, wherever the program lay when they were installed.
pub(super) const SIGNATURE: &str = " guard hook --claude-dir ";
pub(super) const EMPTY: &str = "{\n}\n";
const TIMEOUT_SECONDS: u32 = 60;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Hook {
    pub event: String,
    pub matcher: Option<String>,
    pub command: String,
}

pub(super) fn own_command(hook: &Value) -> Option<&str> {
    hook["command"]
        .as_str()
        .filter(|command| command.contains(SIGNATURE))
}

pub(super) fn members(text: &str) -> Result<HashMap<String, &RawValue>> {
    // Windows editors start a file with a byte order mark, which the client accepts.
    let text = text.trim_start_matches('\u{feff}');
    Ok(serde_json::from_str(if text.trim().is_empty() {
        EMPTY
    } else {
        text
    })?)
}

pub(super) fn hooks_of(text: &str) -> Result<Map<String, Value>> {
    let hooks = members(text)?
        .get("hooks")
        .map(|raw| serde_json::from_str::<Option<Map<String, Value>>>(raw.get()));
    let hooks = hooks
        .transpose()
        .context("its \"hooks\" is not an object")?
        .flatten()
        .unwrap_or_default();
    match BASIC_EVENTS
        .iter()
        .chain([&STOP_FAILURE])
        .find(|(event, _)| hooks.get(*event).is_some_and(|groups| !groups.is_array()))
    {
        Some((event, _)) => bail!("its hooks for {event} are not a list"),
        None => Ok(hooks),
    }
}

/// `text` with `wanted` as the only hooks of guard's.
pub(super) fn with_hooks(text: &str, wanted: &[Hook]) -> Result<String> {
    let text = if text.trim().is_empty() { EMPTY } else { text };
    let mut events = hooks_of(text)?;
    // Remove a list only if removing guard's hooks made it empty.
    let emptied = |list: Option<&mut Value>, keep: &mut dyn FnMut(&mut Value) -> bool| {
        list.and_then(Value::as_array_mut)
            .filter(|list| !list.is_empty())
            .is_some_and(|list| {
                list.retain_mut(keep);
                list.is_empty()
            })
    };
    let mut keep_group = |group: &mut Value| {
        !emptied(group.get_mut("hooks"), &mut |hook| {
            own_command(hook).is_none()
        })
    };
    events.retain(|_, groups| !emptied(Some(groups), &mut keep_group));
    for Hook {
        event,
        matcher,
        command,
    } in wanted
    {
        let hooks = json!([{ "type": "command", "command": command, "timeout": TIMEOUT_SECONDS }]);
        let group = matcher.as_ref().map_or(
            json!({ "hooks": hooks }),
            |matcher| json!({ "matcher": matcher, "hooks": hooks }),
        );
        events
            .entry(event)
            .or_insert(json!([]))
            .as_array_mut()
            .into_iter()
            .for_each(|groups| groups.push(group.clone()));
    }
    let value = serde_json::to_string_pretty(&events)?.replace('\n', "\n  ");
    let members = members(text)?;
    let Some(old) = members.get("hooks").map(|raw| raw.get()) else {
        let (before, after) = text.split_once('{').context("it is not an object")?;
        return Ok(format!(
            "{before}{{\n  \"hooks\": {value}{}{after}",
            if members.is_empty() { "" } else { "," }
        ));
    };
    let start = old.as_ptr().addr() - text.as_ptr().addr();
    let (before, after) = (&text[..start], &text[start + old.len()..]);
    let before_key = before
        .trim_end()
        .strip_suffix(':')
        .and_then(|rest| rest.trim_end().strip_suffix("\"hooks\""));
    Ok(
        match (
            before_key.filter(|_| events.is_empty()).map(str::trim_end),
            after.trim_start().strip_prefix(','),
        ) {
            (Some(before), Some(after)) => format!("{before}{after}"),
            (Some(before), None) => format!("{}{after}", before.trim_end_matches(',')),
            (None, _) => format!("{before}{value}{after}"),
        },
    )
}
