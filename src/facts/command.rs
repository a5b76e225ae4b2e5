//! Shell commands and hooks that ran, and what was recorded of their results.

use serde::{Deserialize, Serialize};

use super::call::Time;
use crate::base::patch::Hunk;
use crate::base::paths::AbsPath;
use crate::git::output::Logged;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
    /// `output` still has the blank space at its ends, which Claude Code trims.
    pub output_untrimmed: bool,
    pub diff: Option<RecordedDiff>,
    /// Files that the client saw change during the command.
    pub stale: Vec<AbsPath>,
    pub shell: ShellKind,
    pub grep: GrepKind,
    pub lifetime: Lifetime,
    /// It was given to a tool that we do not know, which may have run it elsewhere or not at all.
    pub is_through_tool: bool,
    pub substitution: Option<Substitution>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ShellKind {
    /// The record does not say, so it is taken to be the platform's usual shell.
    #[default]
    Usual,
    Bash,
    Zsh,
    BashOrZsh,
    PowerShell(Edition),
}

/// The two editions of PowerShell write text in different encodings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Edition {
    /// PowerShell 7.
    Core,
    /// Windows PowerShell 5.1.
    Desktop,
    #[default]
    Either,
}

/// What runs when the command itself calls `grep`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum GrepKind {
    #[default]
    System,
    /// ugrep, which passes over binary files and those that a `.gitignore` names.
    Ignoring,
    Either,
}

/// How the time for which a command ran relates to its event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lifetime {
    /// Its agent waited for it, and the event stands at its end.
    #[default]
    Awaited,
    /// Its agent made other calls meanwhile, and the event stands at its end.
    EndedInBackground,
    /// The event stands at its start, and it ran in the background until this time.
    RunsUntil(Time),
    /// The event stands at its start, and nothing shows when it ended.
    RunsOn,
}

/// A `sed -i 's/…/…/'` that the client carried out in its own way, instead of running it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Substitution {
    pub path: AbsPath,
    pub pattern: String,
    pub replacement: String,
    pub flags: String,
    pub is_extended: bool,
    /// If this is false, the real sed may have run after all.
    pub is_certain: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Succeeded,
    Failed,
    /// It ran to its end, with a status that was not recorded.
    #[default]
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
