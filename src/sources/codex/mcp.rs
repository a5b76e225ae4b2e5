//! MCP tools are not modelled. We only tell which files one may have changed.

use serde_json::{Map, Value};

use crate::base::text::pattern;

/// Each path that a tool was given, if its name suggests that it writes.
pub fn paths_to_doubt(tool: &str, input: &Map<String, Value>) -> Vec<String> {
    let writes =
        pattern!(r"(?i)^mcp__.*(write|edit|replace|insert|patch|rename|move|delete|create|format)");
    let names_path = pattern!(r"(?i)path|^file|^source$|^destination$");
    input
        .iter()
        .filter(|(key, _)| writes.is_match(tool) && names_path.is_match(key))
        .filter_map(|(_, value)| Some(value.as_str()?.to_owned()))
        .collect()
}
