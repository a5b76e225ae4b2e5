//! What gave a file a new version, or showed one.

use std::fmt;

use crate::facts::reason::FileReason;
use crate::facts::{CallKind, ShellKind};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum VersionCause {
    /// A file tool or a hook changed the file, or may have.
    ChangedBy(CallKind),
    SeenBy(CallKind),
    /// A shell command changed it. The text is the command's start, with secrets masked.
    Command(ShellKind, String),
    /// Something happened that may have changed any file.
    Gap(FileReason),
    /// The file as it was before its first recorded change.
    Before,
    ProvedByCommit,
    FoundAsBase,
    TakenFromGit,
    SeenInOutput,
    SeenByGitStatus,
    BranchChanged,
    HeadMoved,
    Discarded,
    /// The client found the file as it had been at an earlier prompt.
    Rewound,
    /// The user saved it in this editor.
    SavedIn(CallKind),
    RenamedIn(CallKind),
    /// This editor held it, and it was never on the disk.
    UnsavedIn(CallKind),
}

impl fmt::Display for VersionCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ChangedBy(kind) => kind.fmt(f),
            Self::SeenBy(CallKind::Backup) => f.write_str("from Claude Code's backup"),
            Self::SeenBy(CallKind::Attachment) => f.write_str("seen by Claude Code"),
            Self::SeenBy(kind @ CallKind::Snapshot(_)) => write!(f, "seen in {kind}"),
            Self::SeenBy(kind) => write!(f, "seen by {kind}"),
            Self::Command(ShellKind::PowerShell(_), command) => write!(f, "PowerShell: {command}"),
            Self::Command(_, command) => write!(f, "Bash: {command}"),
            Self::Gap(reason) => reason.fmt(f),
            Self::SavedIn(editor) => write!(f, "saved in {editor}"),
            Self::RenamedIn(editor) => write!(f, "renamed in {editor}"),
            Self::UnsavedIn(editor) => write!(f, "never saved in {editor}"),
            Self::Before => f.write_str("before the first edit"),
            Self::ProvedByCommit => f.write_str("proved by a commit"),
            Self::FoundAsBase => f.write_str("the version that the edits fit"),
            Self::TakenFromGit => f.write_str("taken from git"),
            Self::SeenInOutput => f.write_str("seen in a command's output"),
            Self::SeenByGitStatus => f.write_str("seen by git status"),
            Self::BranchChanged => f.write_str("another branch was checked out"),
            Self::HeadMoved => f.write_str("HEAD moved outside the sessions"),
            Self::Rewound => f.write_str("put back by /rewind or by hand"),
            Self::Discarded => f.write_str("discarded outside the sessions"),
        }
    }
}
