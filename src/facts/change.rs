//! Changes that a file tool made: a whole write, an edit of text, or an edit of a notebook.

use serde::{Deserialize, Serialize};

use crate::base::patch::Hunk;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Change {
    Write(Write),
    Edit(Edit),
    Cell(CellEdit),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Write {
    pub content: String,
    /// Whether the client said that the file was new.
    pub created: bool,
    pub original: Option<String>,
    /// The replaced text as the client's diff gives it, where `original` is missing. Each tab at
    /// the start of a line has become two spaces.
    pub original_from_diff: Option<String>,
    /// The client's own diff showed that the old file had CRLF.
    pub over_crlf: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Edit {
    pub replacements: Vec<Replacement>,
    pub original: Option<String>,
    /// The client's diff. It shows tabs as spaces, so it can check a result but cannot give bytes.
    pub hunks: Vec<Hunk>,
    /// The client said that the file had changed since it was last read.
    pub stale: bool,
    /// The patch that made the edit, if one did and its result was not recorded.
    pub chunks: Vec<Chunk>,
}

/// A part of a patch that finds its place by the lines around it, and has no line numbers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Chunk {
    /// A line to find first. The search for `lines` goes on below it.
    pub after: Option<String>,
    /// Each starts with a space, `-` or `+`.
    pub lines: Vec<String>,
    pub ends_file: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Replacement {
    #[serde(rename = "old_string")]
    pub old: String,
    #[serde(rename = "new_string")]
    pub new: String,
    #[serde(rename = "replace_all", default, deserialize_with = "loose_bool")]
    pub everywhere: bool,
    /// The text that really matched, where the result names it. Its quotes may be curly.
    #[serde(default)]
    pub matched: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CellEdit {
    pub cell: Option<String>,
    pub operation: CellOperation,
    pub cell_type: Option<String>,
    pub source: String,
    pub new_cell: Option<String>,
    pub original: Option<String>,
    pub updated: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum CellOperation {
    #[default]
    Replace,
    Insert,
    Delete,
}

/// Reads a boolean that may also be written as the string `"true"`, as models sometimes do.
pub fn loose_bool<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    if !deserializer.is_human_readable() {
        return bool::deserialize(deserializer);
    }
    serde_json::Value::deserialize(deserializer).map(|value| value == true || value == "true")
}
