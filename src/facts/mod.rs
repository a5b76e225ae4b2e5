//! What happened to the files, in no client's words, and the timeline that puts it in order.

mod ids;
pub mod reason;
pub mod timeline;

use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::base::patch::Hunk;
use crate::base::paths::{AbsPath, Platform};
use crate::git::output::Logged;

pub use ids::{SessionId, TranscriptId};

pub type Time = DateTime<Utc>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub call_context: Arc<CallContext>,
    pub action: Action,
}

/// Who did something, where and when.
#[derive(Debug, Serialize, Deserialize)]
pub struct CallContext {
    /// The call's id. Empty for what is no call.
    pub call_id: String,
    pub tool: String,
    pub session: SessionId,
    pub agent: Option<Arc<str>>,
    pub transcript: TranscriptId,
    pub line: u64,
    pub started: Time,
    pub time: Time,
    pub cwd: AbsPath,
    pub platform: Platform,
    pub branch: Arc<str>,
    pub client_version: Arc<str>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Action {
    File(AbsPath, Fact),
    Command(Box<Command>),
    /// Something ran, and what it was is lost.
    Gap(String),
    /// What git reported when a session began.
    Status(GitStatus),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Fact {
    Change(Change),
    /// A change with no result, which may or may not have been made.
    Unanswered(Change),
    Saw(Sighting),
    Doubt(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Change {
    Write(Write),
    Edit(Edit),
    Cell(CellEdit),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Write {
    pub content: String,
    /// Whether the client said that the file was new.
    pub created: bool,
    pub original: Option<String>,
    /// The client's own diff showed that the old file had CRLF.
    pub over_crlf: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Edit {
    pub replacements: Vec<Replacement>,
    pub original: Option<String>,
    /// With tabs shown as spaces: good to check against, never as bytes.
    pub hunks: Vec<Hunk>,
    /// The client said that the file had changed since it was last read.
    pub stale: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Replacement {
    #[serde(rename = "old_string")]
    pub old: String,
    #[serde(rename = "new_string")]
    pub new: String,
    #[serde(
        rename = "replace_all",
        default,
        deserialize_with = "crate::sources::claude::loose_bool"
    )]
    pub everywhere: bool,
    /// The text that really matched, where the result names it. Its quotes may be curly.
    #[serde(default)]
    pub matched: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CellEdit {
    pub cell: Option<String>,
    pub mode: String,
    pub cell_type: Option<String>,
    pub source: String,
    pub new_cell: Option<String>,
    pub original: Option<String>,
    pub updated: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Sighting {
    /// The whole file as the client shows it: LF only, and perhaps without its BOM.
    Text(String),
    /// The whole file as it was on disk.
    Raw {
        bytes: Vec<u8>,
        executable: bool,
    },
    Window(Window),
    /// The client noticed a change that its own tools did not make.
    ExternalChange(ExternalChange),
    /// An Edit was refused because this text was not there.
    Lacks(String),
    NotFound,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Window {
    /// Counted from 1.
    pub start: usize,
    /// `None` for a line that the client may have cut.
    pub lines: Vec<Option<String>>,
    /// The file's lines, counting the empty one after a final newline.
    pub total: Option<usize>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ExternalChange {
    /// Stretches of the new text, each with the line where it started in the old text.
    pub regions: Vec<(usize, String)>,
    /// There were more changes than `regions` shows.
    pub cut: bool,
    /// wyhash of the whole new text.
    pub hash: Option<u64>,
    /// It comes from a refusal, after which the client still has its old view of the file.
    pub refused: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Command {
    pub text: String,
    /// The client may have altered it on its way to the shell.
    pub may_differ: bool,
    /// The client ran it in a way that turns `set -e` off, even in a subshell. Claude Code does,
    /// because it runs a command as `eval … && pwd`.
    pub ignores_errexit: bool,
    pub ending: Ending,
    pub output: String,
    /// `output` is all that it printed.
    pub output_whole: bool,
    pub diff: Option<RecordedDiff>,
    /// Files that the client saw change during the command.
    pub stale: Vec<AbsPath>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Succeeded,
    Failed,
    /// It ran to its end, with a status that was not recorded.
    Ended,
    /// Unanswered, interrupted, timed out or left in the background: any part of it may have run.
    Unfinished,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecordedDiff {
    pub files: Vec<FileDiff>,
    pub changed: Vec<AbsPath>,
    /// `changed` names every file that git would show as changed.
    pub names_all: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileDiff {
    pub path: AbsPath,
    pub hunks: Vec<Hunk>,
    pub created: bool,
    pub deleted: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct GitStatus {
    pub user: Option<String>,
    /// Lines of `git status --short`.
    pub dirty: Vec<String>,
    pub dirty_whole: bool,
    pub log: Vec<Logged>,
}
