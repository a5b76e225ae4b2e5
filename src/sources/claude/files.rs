//! Write, Edit, MultiEdit and NotebookEdit calls. Where input and result differ, the result wins.

use serde::Deserialize;
use serde_json::Value;

use super::json::lenient;
use super::transcript::calls::{ToolResult, ToolUse};
use crate::base::patch::{self, Hunk, Placement};
use crate::base::text::pattern;
use crate::facts::reason::FileReason;
use crate::facts::{
    CellEdit, CellOperation, Change, Edit, ExternalChange, Fact, Replacement, Sighting, Write,
    loose_bool,
};
use crate::sources::text_view;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    #[serde(alias = "notebook_path")]
    file_path: Option<String>,
    content: Option<String>,
    old_string: Option<String>,
    new_string: Option<String>,
    #[serde(deserialize_with = "loose_bool")]
    replace_all: bool,
    edits: Option<Vec<Replacement>>,
    cell_id: Option<String>,
    cell_number: Option<u32>,
    cell_type: Option<String>,
    edit_mode: Option<String>,
    new_source: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Detail {
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(alias = "notebook_path")]
    file_path: Option<String>,
    content: Option<String>,
    old_string: Option<String>,
    new_string: Option<String>,
    replace_all: Option<bool>,
    edits: Option<Vec<Replacement>>,
    #[serde(alias = "originalFileContents", alias = "original_file")]
    original_file: Option<String>,
    structured_patch: Option<Vec<Hunk>>,
    user_modified: Option<bool>,
    staged: Option<bool>,
    #[serde(rename = "updated_file")]
    updated_file: Option<String>,
    #[serde(rename = "cell_id")]
    cell_id: Option<String>,
    error: Option<String>,
}

/// The path that a call names, and what the call shows about it.
pub fn facts(
    request: Option<&ToolUse>,
    answer: Option<&ToolResult>,
) -> Option<(String, Vec<Fact>)> {
    let input: Input = request
        .and_then(|request| lenient(&request.input))
        .unwrap_or_default();
    let detail: Detail = answer
        .and_then(|answer| lenient(answer.detail.as_ref()?))
        .unwrap_or_default();
    let text = answer.map_or("", |answer| answer.text());
    let named_in_text = || {
        let found = pattern!(
            r"^(?:The file (.+?) has been |File created successfully at: (.+?)(?: \(file state|$))"
        )
        .captures(text)?;
        Some(found.get(1).or(found.get(2))?.as_str().to_owned())
    };
    let given = || {
        lenient::<Value>(&request?.input)?
            .get("file_path")?
            .as_str()
            .map(str::to_owned)
    };
    let path = input
        .file_path
        .clone()
        .or_else(|| detail.file_path.clone())
        .or_else(given)
        .or_else(named_in_text)?;
    if answer.is_some_and(|answer| answer.is_error) {
        return Some((
            path,
            refusal(text, input).map(Fact::Saw).into_iter().collect(),
        ));
    }
    if detail.staged == Some(true) || detail.error.as_ref().is_some_and(|error| !error.is_empty()) {
        return Some((path, Vec::new()));
    }
    let user_altered_it =
        detail.file_path.is_none() && text.contains("user modified your proposed changes");
    let mut facts = vec![match change(input, detail, text) {
        None => Fact::Doubt(FileReason::ChangeRecordLost),
        Some(change) if answer.is_none() => Fact::Unanswered(change),
        Some(change) => Fact::Change(change),
    }];
    if user_altered_it {
        facts.push(Fact::Doubt(FileReason::UserAlteredEdit));
    }
    Some((path, facts))
}

/// A refused call changes nothing, but its reason can show what the file held.
fn refusal(text: &str, input: Input) -> Option<Sighting> {
    let text = text.strip_prefix("<tool_use_error>").unwrap_or(text);
    if text.starts_with("String to replace not found") {
        input.old_string.map(Sighting::Lacks)
    } else if text.starts_with("File has been modified since read")
        || text.starts_with("File has been unexpectedly modified")
    {
        Some(Sighting::ExternalChange(ExternalChange {
            cut: true,
            refused: true,
            ..ExternalChange::default()
        }))
    } else {
        text.starts_with("File does not exist")
            .then_some(Sighting::NotFound)
    }
}

/// The text that a Write replaced, found by applying its diff backwards.
fn replaced_text(content: &str, hunks: &[Hunk]) -> Option<String> {
    let reversed: Vec<Hunk> = hunks.iter().map(Hunk::reversed).collect();
    let shown = text_view::with_tabs_as_in_diff(content);
    String::from_utf8(patch::apply(
        shown.as_bytes(),
        &reversed,
        Placement::Stated,
    )?)
    .ok()
}

fn change(input: Input, detail: Detail, text: &str) -> Option<Change> {
    let hunks = detail.structured_patch.unwrap_or_default();
    if let Some(source) = input
        .new_source
        .or_else(|| detail.updated_file.as_ref().map(|_| String::new()))
    {
        let inserted =
            || Some(pattern!(r"^Inserted cell (\S+) with").captures(text)?[1].to_owned());
        return Some(Change::Cell(CellEdit {
            cell: input
                .cell_id
                .or(input.cell_number.map(|number| format!("cell-{number}"))),
            operation: match input.edit_mode.as_deref() {
                Some("insert") => CellOperation::Insert,
                Some("delete") => CellOperation::Delete,
                _ => CellOperation::Replace,
            },
            cell_type: input.cell_type,
            source,
            new_cell: detail
                .cell_id
                .or_else(inserted)
                .filter(|id| id != "undefined"),
            original: detail.original_file.filter(|text| !text.is_empty()),
            updated: detail.updated_file.filter(|text| !text.is_empty()),
        }));
    }
    let is_write =
        input.content.is_some() || matches!(detail.kind.as_deref(), Some("create" | "update"));
    if is_write {
        let content = detail.content.or(input.content)?;
        let lacks_original = detail.original_file.is_none() && !hunks.is_empty();
        return Some(Change::Write(Write {
            original_from_diff: lacks_original
                .then(|| replaced_text(&content, &hunks))
                .flatten(),
            content,
            created: detail.kind.as_deref() == Some("create") || text.starts_with("File created"),
            original: detail.original_file,
            over_crlf: hunks
                .iter()
                .flat_map(Hunk::old_lines)
                .any(|line| line.ends_with('\r')),
        }));
    }
    let replacements = match detail.edits.or(input.edits) {
        Some(edits) => edits,
        None => {
            let asked = input
                .old_string
                .filter(|_| detail.user_modified != Some(true));
            vec![Replacement {
                old: asked.or_else(|| detail.old_string.clone())?,
                new: detail.new_string.or(input.new_string)?,
                everywhere: detail.replace_all.unwrap_or(input.replace_all),
                matched: detail.old_string,
            }]
        }
    };
    let creates = replacements
        .first()
        .is_some_and(|first| first.old.is_empty());
    let original = detail
        .original_file
        .filter(|text| creates || !text.is_empty());
    let stale = text
        .lines()
        .next()
        .is_some_and(|line| line.contains("had been modified on disk"));
    Some(Change::Edit(Edit {
        replacements,
        original,
        hunks,
        stale,
        ..Edit::default()
    }))
}
