//! What a Read, or a file attached like one, shows of a file.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::json::lenient;
use super::transcript::calls::{ToolResult, ToolUse};
use crate::base::text::pattern;
use crate::facts::{Sighting, Window};

/// Clients show at most this many lines unless asked, and older ones this many characters of a
/// line.
const DEFAULT_READ_LIMIT: usize = 2000;

#[derive(Deserialize)]
struct Detail {
    file: File,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    file_path: String,
    content: Option<String>,
    start_line: Option<Number>,
    total_lines: Option<Number>,
    truncated_by_token_cap: Option<bool>,
}

#[derive(Deserialize)]
struct Number(#[serde(deserialize_with = "crate::base::patch::loose_number")] usize);

pub fn sighting(request: Option<&ToolUse>, answer: &ToolResult) -> Option<(String, Sighting)> {
    let input: Value = request
        .and_then(|request| lenient(&request.input))
        .unwrap_or_default();
    let asked = input["file_path"].as_str().map(str::to_owned);
    if answer.is_error {
        let text = answer.text().trim_start_matches("<tool_use_error>");
        return Some((asked?, Sighting::NotFound))
            .filter(|_| text.starts_with("File does not exist"));
    }
    if let Some(detail) = answer
        .detail
        .as_ref()
        .filter(|detail| detail.get().starts_with('{'))
    {
        return structured(detail).map(|(path, sighting)| (asked.unwrap_or(path), sighting));
    }
    let limit = input["limit"]
        .as_u64()
        .or_else(|| input["limit"].as_str()?.parse().ok());
    Some((
        asked?,
        from_text(
            answer.text(),
            limit.map_or(DEFAULT_READ_LIMIT, |limit| limit as usize),
        )?,
    ))
}

/// `None` for an image, a notebook, or the stub that says that nothing changed.
pub fn structured(detail: &RawValue) -> Option<(String, Sighting)> {
    let Detail { file } = lenient(detail)?;
    let content = file.content?;
    let start = file.start_line.map_or(1, |start| start.0.max(1));
    // An empty file is said to have no lines or one.
    let total = file.total_lines.map(|total| total.0.max(1));
    let mut lines: Vec<&str> = content.split('\n').collect();
    if file.truncated_by_token_cap == Some(true) {
        lines.pop();
    } else if content.is_empty() && total != Some(1) || total.is_some_and(|total| start > total) {
        lines.clear();
    }
    Some((file.file_path, window(start, &lines, total)))
}

/// Subagent transcripts keep only the numbered text.
fn from_text(text: &str, limit: usize) -> Option<Sighting> {
    if text.starts_with("<system-reminder>Warning: the file exists but the contents are empty") {
        return Some(Sighting::Text(String::new()));
    }
    let too_short = pattern!(
        r"^<system-reminder>Warning: the file exists but is shorter .*The file has (\d+) lines"
    );
    if let Some(found) = too_short.captures(text) {
        let total = (found[1].parse::<u32>().ok()? as usize).max(1);
        return Some(window(total + 1, &[], Some(total)));
    }
    let all: Vec<&str> = text.split('\n').collect();
    let first = all.iter().position(|line| numbered(line).is_some())?;
    let start = numbered(all[first])?.0;
    let in_sequence = |(offset, line): (usize, &'_ &str)| {
        numbered(line).is_some_and(|(number, _)| number == start + offset)
    };
    let count = all[first..]
        .iter()
        .enumerate()
        .take_while(|&pair| in_sequence(pair))
        .count();
    let lines: Vec<&str> = all[first..first + count]
        .iter()
        .filter_map(|line| Some(numbered(line)?.1))
        .collect();
    let (before, after) = (all[..first].join("\n"), all[first + count..].join("\n"));
    let is_remark = |text: &str| {
        let text = text.trim();
        text.is_empty()
            || (text.starts_with("<system-reminder>") && !text.to_lowercase().contains("truncated"))
    };
    let start = start.max(1);
    let reached_end = count < limit && is_remark(&before) && is_remark(&after);
    Some(window(
        start,
        &lines,
        reached_end.then_some(start + count - 1),
    ))
}

/// A line of `N<tab>text` or `     N→text`.
pub fn numbered(line: &str) -> Option<(usize, &str)> {
    let line = line.trim_start_matches(' ');
    let (number, rest) = line.split_at(line.find(|c: char| !c.is_ascii_digit())?);
    Some((
        number.parse::<u32>().ok()? as usize,
        rest.strip_prefix(['\t', '→'])?,
    ))
}

fn window(start: usize, lines: &[&str], total: Option<usize>) -> Sighting {
    let may_be_cut = |line: &str| {
        line.len() >= DEFAULT_READ_LIMIT && line.encode_utf16().count() == DEFAULT_READ_LIMIT
    };
    if start == 1 && total == Some(lines.len()) && !lines.iter().any(|line| may_be_cut(line)) {
        return Sighting::Text(lines.join("\n"));
    }
    let lines = lines
        .iter()
        .map(|line| (!may_be_cut(line)).then(|| (*line).to_owned()))
        .collect();
    Sighting::Window(Window {
        start,
        lines,
        total,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_whole_only_when_it_stops_short_of_the_limit() {
        let text = "     1→a\n     2→\tb\n     3→\n\n<system-reminder>\nnote\n</system-reminder>\n";
        assert!(matches!(from_text(text, 2000), Some(Sighting::Text(text)) if text == "a\n\tb\n"));
        assert!(matches!(
            from_text(text, 3),
            Some(Sighting::Window(Window { total: None, .. }))
        ));
    }

    #[test]
    fn a_truncated_view_and_a_cut_line_are_not_whole() {
        let truncated =
            "<system-reminder>[Truncated: PARTIAL view]</system-reminder>\n\n1\ta\n2\tb";
        assert!(matches!(
            from_text(truncated, 2000),
            Some(Sighting::Window(Window { total: None, .. }))
        ));
        let long = format!("1\t{}\n2\t", "x".repeat(2000));
        assert!(
            matches!(from_text(&long, 2000), Some(Sighting::Window(window)) if window.lines[0].is_none())
        );
    }
}
