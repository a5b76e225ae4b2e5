//! Doubts that come from a git command, or from what a commit shows.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Reason;
use crate::base::text::count;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum GitReason {
    /// A git command did something that the replay cannot follow exactly.
    Command {
        /// The command, shortened and with its secrets masked.
        command: String,
        effect: GitEffect,
    },
    /// A proven commit changed the file, but its blob is not what the disk held.
    StoredThroughFilter,
    /// `to` is the new commit's short id, if that is known.
    HeadMovedOutside {
        to: Option<String>,
    },
    /// A log showed a commit that no session made, and no search found its content.
    CommittedOutside {
        id: String,
    },
    TakenFromDanglingBlob {
        id: String,
    },
    /// A commit's summary counted files that the replay has no change to.
    UnseenFiles {
        id: String,
        files: usize,
    },
    /// This is about a commit, not about a file.
    Obstacle(Obstacle),
}

/// What a git command did, or may have done, to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum GitEffect {
    // Any subcommand.
    RepositoryUnknown,
    ArgumentsUnknown,
    InOtherRepository,
    NotModelled,
    ChangedSetting,

    // Staging and removing.
    StagedInPart,
    StagedIfTracked,
    ChangedIndexFlags,
    RemovedIfTracked,
    RemovedUnlessTracked,
    MovedUnknownPaths,
    MovedUnreadFile,

    // Committing.
    HookMayHaveRewritten,
    NotListedAsNew,
    CommittedUnseenRemoval,
    CommittedUnseenStaging,
    CommittedOtherFileType,
    CommittedUnseenContent,

    // What git printed about a change.
    CountedOtherTotals,
    CountedOtherLines,
    ShowedNoChange,

    // Checking out, restoring and stashing.
    OverwroteLocalChanges,
    RestoredInPart,
    RestoredFromUnseenCommit,
    TakenFromGuessedBranch,
    TakenFromMissingCommit,
    StashedInPart,
    StashConflicted,
    AppliedUnseenStash,
    StashOrderUnknown,
    TookUnlessIgnored,

    // Merging.
    MergedIntoFile,
    CouldNotMerge,
    MergeMayDiffer,
    LeftConflict,
    MayHaveMergedRename,
    StoppedAtConflict,
    MergeResultUnknown,

    // Applying a patch.
    PatchUnknown,
    PatchOptionsNotModelled,
    PatchDidNotApply,
    PatchedUnreadFile,
    AppliedDiffElsewhere,

    // Output that another command used.
    ReadGuessedBranch,
    TrackedFilesUnknown,
    DiffMayDiffer,
}

/// Why no search can find a commit's original id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Obstacle {
    Signed,
    MessageUnknown,
    RebasedWithConflicts,
    MadeOutside,
}

impl From<GitReason> for Reason {
    fn from(reason: GitReason) -> Self {
        Self::Git(reason)
    }
}

impl From<Obstacle> for Reason {
    fn from(obstacle: Obstacle) -> Self {
        Self::Git(GitReason::Obstacle(obstacle))
    }
}

impl fmt::Display for GitReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Command { command, effect } => write!(formatter, "`{command}` {effect}"),
            Self::StoredThroughFilter => {
                formatter.write_str("a commit changed it, and git stores it through a filter")
            }
            Self::HeadMovedOutside { to } => write!(
                formatter,
                "{} was checked out outside the sessions, and has a different version of it",
                to.as_deref().unwrap_or("another commit")
            ),
            Self::CommittedOutside { id } => write!(
                formatter,
                "commit {id} was made outside the sessions, and what it held is a guess"
            ),
            Self::TakenFromDanglingBlob { id } => write!(
                formatter,
                "taken from the dangling blob {id}, which has the lines that were seen"
            ),
            Self::UnseenFiles { id, files } => write!(
                formatter,
                "commit {id} changed {} than the transcripts show",
                count(*files, "more file")
            ),
            Self::Obstacle(obstacle) => obstacle.fmt(formatter),
        }
    }
}

/// Completes a sentence that begins with the command.
impl fmt::Display for GitEffect {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::RepositoryUnknown => "ran in a folder that may belong to this repository",
            Self::ArgumentsUnknown => "had arguments that were not recorded",
            Self::InOtherRepository => "ran in another repository, and was not replayed",
            Self::NotModelled => "cannot be replayed, and may have changed it",
            Self::ChangedSetting => "changed a setting in it",
            Self::StagedInPart => "staged part of it, and which part was not recorded",
            Self::StagedIfTracked => "staged it only if git already tracked it",
            Self::ChangedIndexFlags => "changed how git treats it",
            Self::RemovedIfTracked => "removed it if it was tracked, which is not known",
            Self::RemovedUnlessTracked => "removed it if it was untracked, which is not known",
            Self::MovedUnknownPaths => "moved files whose names are not known",
            Self::MovedUnreadFile => "moved it here, and its content was never shown",
            Self::HookMayHaveRewritten => "ran a hook that may have reformatted it",
            Self::NotListedAsNew => "did not list it as new, so whether git tracks it is not known",
            Self::CommittedUnseenRemoval => {
                "committed its removal, and no transcript shows what removed it"
            }
            Self::CommittedUnseenStaging => {
                "committed it, and no transcript shows when it was staged"
            }
            Self::CommittedOtherFileType => "committed another kind of file here",
            Self::CommittedUnseenContent => "committed it, and no transcript shows its content",
            Self::CountedOtherTotals => {
                "reported more or fewer changed lines than were recovered, in this file or another"
            }
            Self::CountedOtherLines => {
                "reported more or fewer changed lines in it than were recovered"
            }
            Self::ShowedNoChange => {
                "showed no change to it, so it was committed or reverted outside the sessions"
            }
            Self::StashOrderUnknown => {
                "applied a stash, and another worktree may have changed which one that was"
            }
            Self::TookUnlessIgnored => {
                "removed it unless git ignores it, and the ignore rules were not recorded"
            }
            Self::OverwroteLocalChanges => "changed it while it had local changes",
            Self::RestoredInPart => "restored only part of it, or one side of a conflict",
            Self::RestoredFromUnseenCommit => "restored it from a commit that no transcript shows",
            Self::TakenFromGuessedBranch => {
                "took it from a branch, and that branch's commit at the time is not known"
            }
            Self::TakenFromMissingCommit => "took it from a commit that could not be found",
            Self::StashedInPart => "stashed only part of it",
            Self::StashConflicted => "ran into a conflict",
            Self::AppliedUnseenStash => "applied a stash that no transcript shows",
            Self::MergedIntoFile => "merged other text into it",
            Self::CouldNotMerge => "had to merge two versions of it",
            Self::MergeMayDiffer => {
                "merged two versions of it, and git's result may differ from this one"
            }
            Self::LeftConflict => "left a conflict in it",
            Self::MayHaveMergedRename => "may have merged a renamed file into it",
            Self::StoppedAtConflict => "stopped at a conflict, or went on after one",
            Self::MergeResultUnknown => "may have changed it, and its result could not be found",
            Self::PatchUnknown => "applied a patch that is not known in full",
            Self::PatchOptionsNotModelled => {
                "applied a patch with options that ccrecover cannot replay"
            }
            Self::PatchDidNotApply => "applied a patch that did not apply in the replay",
            Self::PatchedUnreadFile => "patched it, and its content is not known",
            Self::AppliedDiffElsewhere => "applied a part of a diff, or applied it to other text",
            Self::ReadGuessedBranch => {
                "read a branch, and that branch's commit at the time is not known"
            }
            Self::TrackedFilesUnknown => {
                "listed the files that git tracks, which are not all known"
            }
            Self::DiffMayDiffer => "was recomputed, and git's own output may have differed",
        })
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Signed => "it was signed",
            Self::MessageUnknown => "its message is not known in full",
            Self::RebasedWithConflicts => "it was made in a rebase that had conflicts",
            Self::MadeOutside => {
                "it was made outside the sessions, so its files and time are a guess"
            }
        })
    }
}
