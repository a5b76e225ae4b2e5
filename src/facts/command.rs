//! Shell commands and hooks that ran, and what was recorded of their results.

use serde::{Deserialize, Serialize};

use crate::base::patch::Hunk;
use crate::base::paths::AbsPath;
use crate::git::output::Logged;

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

/// A hook that ran after a file was edited. Its input is not recorded.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HookRun {
    pub command: String,
    pub output: String,
}
