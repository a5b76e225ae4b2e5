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
            Self::DamagedLine => "a damaged line may have held a change",
            Self::CommandTextLost => "a command ran whose text is lost",
            Self::ChangeRecordLost => "a call changed it, and the record of how is lost",
            Self::UserAlteredEdit => "the user altered an edit, and the record does not say how",
            Self::CallUnanswered { tool } => {
                return write!(
                    f,
                    "its last {tool} has no result, so it may not have been made"
                );
            }
            Self::TranscriptUnreadable => "a transcript that could not be read may hold a change",
            Self::ToolRan { tool } => return write!(f, "{tool} ran, and may change any file"),
            Self::RanThroughTool { tool, command } => {
                return write!(f, "{tool} was given `{command}`, and may have run it here");
            }
            Self::UsedWhileRunning { command } => {
                return write!(
                    f,
                    "it depends on when `{command}` acted, which ran beside other calls"
                );
            }
            Self::SedMayNotHaveRun { command } => {
                return write!(f, "this client may have applied `{command}` in its own way");
            }
            Self::IndentationUnknown => "it comes from a recorded diff, which shows tabs as spaces",
            Self::RewoundToUnseen => "it was put back to an earlier version that was never seen",
            Self::GivenToTool { tool } => {
                return write!(f, "{tool} was given it");
            }
            Self::HookChanged => "a hook changed it after its last edit",
            Self::HookMayFormat { command } => {
                return write!(
                    f,
                    "the hook `{}` may have rewritten it",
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
                "something formats files of its kind after each edit, and the result was not seen"
            }
            Self::ClientsDiffer => {
                "clients differ in the bytes that they leave here, and nothing shows what this one did"
            }
            Self::EditTextNotFound => {
                "an Edit's text is not in the replayed file, so that Edit is left out"
            }
            Self::EditTextAmbiguous => {
                "an Edit's text is in the replayed file more than once, so that Edit is left out"
            }
            Self::NameNotUtf8 => "its name is not UTF-8, so it is not written; git has it",
            Self::EditTooLarge => "an Edit made it larger than the limit, so that Edit is left out",
            Self::EditDiffDiffers => "an Edit found other lines in it than the replay has",
            Self::CellNotFound => {
                "a NotebookEdit's cell is not in the replayed file, so that edit is left out"
            }
            Self::EditRefused => "an Edit was refused for lack of text that the replayed file has",
            Self::FoundGone => "it was later found to be gone, and nothing shows what removed it",
            Self::NotUtf8 => "it was seen only as text, and is not all UTF-8",
            Self::SeenOutOfOrder => {
                "it was seen with other content, in a record that is out of order"
            }
            Self::SeenLinesDiffer => "a later look at it showed other lines than the replay has",
            Self::ChangeNoticed => "the client noticed that it had changed",
            Self::UnrecordedChangeNoticed => {
                "the client noticed a change that the transcripts do not hold"
            }
            Self::OutputTrimmed => {
                "it was last seen in a command's output, which hides blank space at its ends"
            }
            Self::PrintedLinesDiffer => "a command printed other lines of it than the replay has",
            Self::GitDiffDiffers => "git diff showed other content than the replay has",
            Self::GitStatusShowedChanges => {
                "git status showed changes to it that the transcripts do not hold"
            }
            Self::OmittedFromGitStatus => {
                "git status later left it out, so it may have been removed"
            }
            Self::InterpreterFailed { command } => {
                return write!(f, "`{command}` could not be followed");
            }
            Self::ChangedDuringCommand { command } => {
                return write!(f, "the client saw it change during `{command}`");
            }
            Self::QuotingMayHaveAltered { command } => {
                return write!(
                    f,
                    "this client may have altered `{command}` as it quoted it"
                );
            }
            Self::ChangedWithoutDiff { command } => {
                return write!(
                    f,
                    "`{command}` changed it, and the record does not show how"
                );
            }
            Self::FinalNewlineUnknown => {
                "it comes from a recorded diff, which does not show whether it ends in a newline"
            }
            Self::ReplayedOnLf => "git checks it out with CRLF, and a command was replayed on LF",
            Self::BaseFromGit { place } => {
                return write!(
                    f,
                    "it builds on {place}, which fits what was seen but may differ elsewhere"
                );
            }
            Self::BaseFromDisk => {
                "it builds on the file now on disk, which fits what was seen but may differ elsewhere"
            }
            Self::OtherBaseFits { place } => {
                return write!(
                    f,
                    "nothing shows which commit was checked out, and the version in {place} fits too"
                );
            }
            Self::TakenFromGit { place } => {
                return write!(f, "taken from {place}, which may hold a later version");
            }
            Self::RestoredAsFirstSeen => {
                "git restored it from a commit that could not be found; this is how it was first seen"
            }
            Self::RestoredAsBefore => {
                "git restored it from a commit that could not be found; this is how it was before"
            }
            Self::RemovedIfTracked => "git removed it if it was tracked",
            Self::SharedBranchMayHaveMoved { branch } => {
                return write!(
                    f,
                    "{branch} was checked out outside the sessions, and may have moved on"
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
                "other uncommitted work was discarded between two sessions, and this is taken to have gone too"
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
                return write!(f, "taken from {place}, which may not be of this checkout");
            }
            Self::UndoMerged => "the discarded work was merged with later work, without conflict",
            Self::UndoConflicts => {
                "the discarded work conflicts with later work: see the <<<<<<< marks"
            }
            Self::UndoPartial => "the discarded version is known only in part: see its fragments",
        };
        f.write_str(text)
    }
}
