//! Doubts that come from a file tool, a sighting or the choice of a base.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Reason;
use crate::base::text::one_line;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileReason {
    NameNotUtf8,
    // What a transcript failed to record.
    DamagedLine,
    CommandTextLost,
    ChangeRecordLost,
    TranscriptUnreadable,
    UserAlteredEdit,
    CallUnanswered {
        tool: String,
    },

    // Tools and hooks whose effect is not modelled.
    ToolRan {
        tool: String,
    },
    RanThroughTool {
        tool: String,
        command: String,
    },
    GivenToTool {
        tool: String,
    },
    HookChanged,
    HookMayFormat {
        command: String,
    },
    FormattedAfterEdits,
    Formatted {
        release: String,
        caveat: FormatterCaveat,
    },

    // Writes and edits that could not be replayed exactly.
    ClientsDiffer,
    EditTextNotFound,
    EditTextAmbiguous,
    EditTooLarge,
    EditDiffDiffers,
    CellNotFound,

    // Sightings that are incomplete, or that disagree with the replay.
    EditRefused,
    FoundGone,
    NotUtf8,
    IndentationUnknown,
    RewoundToUnseen,
    SeenOutOfOrder,
    SeenLinesDiffer,
    ChangeNoticed,
    UnrecordedChangeNoticed,
    OutputTrimmed,
    PrintedLinesDiffer,
    GitDiffDiffers,
    GitStatusShowedChanges,
    OmittedFromGitStatus,

    // What the client recorded about a command. `command` is its start, with secrets masked.
    InterpreterFailed {
        command: String,
    },
    ChangedDuringCommand {
        command: String,
    },
    QuotingMayHaveAltered {
        command: String,
    },
    ChangedWithoutDiff {
        command: String,
    },
    UsedWhileRunning {
        command: String,
    },
    SedMayNotHaveRun {
        command: String,
    },
    FinalNewlineUnknown,
    ReplayedOnLf,

    // The content that edits were applied to. `place` says where git holds a version.
    BaseFromGit {
        place: String,
    },
    BaseFromDisk,
    OtherBaseFits {
        place: String,
    },
    TakenFromGit {
        place: String,
    },
    RestoredAsFirstSeen,
    RestoredAsBefore,
    RemovedIfTracked,

    // What happened to the checkout outside the sessions.
    SharedBranchMayHaveMoved {
        branch: String,
    },
    UnknownBranchCheckedOut {
        branch: String,
    },
    OutsideCommitDiffers,
    MayHaveBeenPulled {
        short_id: String,
    },
    ChangedByLaterCommit {
        short_id: String,
    },
    DiscardedWithOtherWork,

    // Patches and commands that Codex recorded only in part.
    PatchFailedPartway,
    PatchAmongCommands,
    TypedIntoProgram,

    // Copies that an editor or another tool kept.
    KnownOnlyFromEditor,
    SavedForOtherBranch,
    NeverSaved,
    TakenFromSnapshot {
        place: String,
    },

    // Undoing a loss.
    UndoMerged,
    UndoConflicts,
    UndoPartial,
}

/// Why a formatter that we ran may have given other bytes than it gave in the session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(clippy::enum_variant_names)]
pub enum FormatterCaveat {
    VersionUnsure,
    ConfigUnsure,
    RunUnsure,
}

impl From<FileReason> for Reason {
    fn from(reason: FileReason) -> Self {
        Self::File(reason)
    }
}

impl fmt::Display for FileReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self {
            Self::DamagedLine => "a damaged line in a transcript may have held a change to it",
            Self::CommandTextLost => "a command ran that is missing from the transcript",
            Self::ChangeRecordLost => "a tool changed it, and the transcript does not show how",
            Self::UserAlteredEdit => {
                "you altered a proposed edit, and the transcript does not show how"
            }
            Self::CallUnanswered { tool } => {
                return write!(
                    f,
                    "its last {tool} has no result, so that change may not have happened"
                );
            }
            Self::TranscriptUnreadable => "a transcript that could not be read may hold a change",
            Self::ToolRan { tool } => {
                return write!(f, "{tool} ran, and may have changed any file");
            }
            Self::RanThroughTool { tool, command } => {
                return write!(f, "{tool} was given `{command}`, and may have run it here");
            }
            Self::UsedWhileRunning { command } => {
                return write!(
                    f,
                    "`{command}` ran at the same time as other tools, and their order is not known"
                );
            }
            Self::SedMayNotHaveRun { command } => {
                return write!(
                    f,
                    "this release of Claude Code may have imitated `{command}` instead of running it"
                );
            }
            Self::IndentationUnknown => "it comes from a recorded diff, which shows tabs as spaces",
            Self::RewoundToUnseen => "it was put back to an earlier version that was never seen",
            Self::GivenToTool { tool } => {
                return write!(f, "{tool} ran on this file, and may have changed it");
            }
            Self::HookChanged => "a hook changed it after its last edit",
            Self::HookMayFormat { command } => {
                return write!(
                    f,
                    "the hook `{}` may have reformatted it",
                    one_line(command, 48)
                );
            }
            Self::Formatted { release, caveat } => {
                let caveat = match caveat {
                    FormatterCaveat::VersionUnsure => "the session may have run another version",
                    FormatterCaveat::ConfigUnsure => "the session may have had other settings",
                    FormatterCaveat::RunUnsure => "the session may not have run it at that point",
                };
                return write!(f, "it was formatted with {release}, but {caveat}");
            }
            Self::FormattedAfterEdits => {
                "it may have been reformatted after its last edit, as similar files were"
            }
            Self::ClientsDiffer => {
                "releases of the agent write different bytes here, and this one's result was not recorded"
            }
            Self::EditTextNotFound => {
                "one Edit is left out, because the text that it replaced was not found"
            }
            Self::EditTextAmbiguous => {
                "one Edit is left out, because the text that it replaced occurs more than once"
            }
            Self::NameNotUtf8 => "its name is not UTF-8, so it is not written; git has it",
            Self::EditTooLarge => {
                "one Edit is left out, because it made the file too large to replay"
            }
            Self::EditDiffDiffers => "an Edit showed lines that differ from the recovered ones",
            Self::CellNotFound => "one NotebookEdit is left out, because its cell was not found",
            Self::EditRefused => "an Edit failed to find text that the recovered file has",
            Self::FoundGone => "it was later found to be gone, and nothing shows what removed it",
            Self::NotUtf8 => "it is not valid UTF-8, so the transcript's copy may have wrong bytes",
            Self::SeenOutOfOrder => {
                "it was seen with other content, in a record that is out of order"
            }
            Self::SeenLinesDiffer => {
                "a later read showed lines that differ from the recovered ones"
            }
            Self::ChangeNoticed => "Claude Code noticed that something else had changed it",
            Self::UnrecordedChangeNoticed => {
                "Claude Code noticed a change that the transcripts do not show"
            }
            Self::OutputTrimmed => {
                "it comes from a command's output, so white space at its start or end may be missing"
            }
            Self::PrintedLinesDiffer => {
                "a command printed lines that differ from the recovered ones"
            }
            Self::GitDiffDiffers => "git diff showed content that differs from the recovered file",
            Self::GitStatusShowedChanges => {
                "git status listed it as changed, and the transcripts do not show how"
            }
            Self::OmittedFromGitStatus => {
                "a later git status did not list it, so it may have been removed"
            }
            Self::InterpreterFailed { command } => {
                return write!(f, "`{command}` could not be replayed");
            }
            Self::ChangedDuringCommand { command } => {
                return write!(f, "Claude Code saw it change during `{command}`");
            }
            Self::QuotingMayHaveAltered { command } => {
                return write!(
                    f,
                    "this release of Claude Code may have altered `{command}` when it quoted it"
                );
            }
            Self::ChangedWithoutDiff { command } => {
                return write!(
                    f,
                    "`{command}` changed it, and the transcript does not show how"
                );
            }
            Self::FinalNewlineUnknown => {
                "it comes from a recorded diff, which does not show whether it ends in a newline"
            }
            Self::ReplayedOnLf => "git checks it out with CRLF, and a command was replayed on LF",
            Self::BaseFromGit { place } => {
                return write!(
                    f,
                    "the edits were applied to the version in {place}; lines that no session saw may differ"
                );
            }
            Self::BaseFromDisk => {
                "the edits were applied to the file now on disk; lines that no session saw may differ"
            }
            Self::OtherBaseFits { place } => {
                return write!(
                    f,
                    "nothing shows which commit was checked out, and the edits also fit the version in {place}"
                );
            }
            Self::TakenFromGit { place } => {
                return write!(f, "taken from {place}, which may hold a later version");
            }
            Self::RestoredAsFirstSeen => {
                "git restored it from a commit that could not be found, so this is the first recorded version"
            }
            Self::RestoredAsBefore => {
                "git restored it from a commit that could not be found, so this is an earlier recorded version"
            }
            Self::RemovedIfTracked => {
                "git may have removed it, depending on whether it was tracked"
            }
            Self::SharedBranchMayHaveMoved { branch } => {
                return write!(
                    f,
                    "{branch} was checked out outside the sessions, and may have had newer commits"
                );
            }
            Self::UnknownBranchCheckedOut { branch } => {
                return write!(
                    f,
                    "branch {branch} was checked out, and nothing shows what it held"
                );
            }
            Self::OutsideCommitDiffers => {
                "a commit made outside the sessions has another version of it"
            }
            Self::MayHaveBeenPulled { short_id } => {
                return write!(
                    f,
                    "commit {short_id} changed it, and nothing shows whether that was pulled first"
                );
            }
            Self::ChangedByLaterCommit { short_id } => {
                return write!(f, "commit {short_id} changed it later on the same branch");
            }
            Self::DiscardedWithOtherWork => {
                "other uncommitted work was discarded between two sessions, so this probably was too"
            }
            Self::PatchFailedPartway => "a patch that names it failed, and may be half applied",
            Self::PatchAmongCommands => {
                "a patch ran among other commands, and its result was not recorded"
            }
            Self::TypedIntoProgram => "commands were typed into a running program",
            Self::KnownOnlyFromEditor => {
                "it comes from your editor's history, which shows no deletions or other changes"
            }
            Self::SavedForOtherBranch => {
                "you saved it in your editor, but committed that version on another branch"
            }
            Self::NeverSaved => "your editor held this text, and it was never saved",
            Self::TakenFromSnapshot { place } => {
                return write!(
                    f,
                    "taken from {place}, which may belong to another checkout"
                );
            }
            Self::UndoMerged => "the discarded work was merged with later work, without conflict",
            Self::UndoConflicts => {
                "the discarded work conflicts with later work: resolve the <<<<<<< markers"
            }
            Self::UndoPartial => {
                "only part of the discarded version was recorded: see .ccrecover/fragments"
            }
        };
        f.write_str(text)
    }
}
