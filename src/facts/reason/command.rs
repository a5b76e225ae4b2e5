//! Doubts that come from a shell command or a program that it ran.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Reason;

/// In each variant, `shown` is the command as the user may see it: shortened, with secrets masked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CommandReason {
    Command {
        shown: String,
        problem: CommandProblem,
    },
    /// A command that was started with `&` may have changed the file at any time.
    Background,
    /// The file was changed in a loop that ran an unknown number of times.
    UnknownLoopCount,
}

/// What a command did that leaves a file in doubt. Its wording follows the command in a sentence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CommandProblem {
    GaveUp(GiveUpReason),
    Python(PythonProblem),

    // Which way the command went.
    Contradicted,
    Unfinished,
    TimedOut,
    PipeClosed,
    Refused,
    TooManyPaths,
    PathsDisagree,
    UnknownCondition,
    PartlyKnownScript,
    UnknownNames,
    // Redirections and pipelines.
    UnknownTarget,
    UnknownText,
    AppendedToUnseen,
    AppendedToUntracked,
    ReadAndWritten,
    WrittenWhileRead,
    CreatedWhileListed,
    // Results that differ between systems.
    UnportableEcho,
    UnportableAwk,
    UnportableSed,
    UnportableFilter,
    UnportableEncoding,
    // Tools that we model.
    UnmodelledUse,
    UnmodelledSideEffects,
    EditNotReplayed,
    EditedUnseen,
    UnknownSource,
    UnknownDestination,
    UnseenSource,
    UnreadSource,
    PartlyKnownSource,
    PartlyKnownLink,
    PatchNotClean,
    PatchBackup,
    NoPythonInBuild,
    // Programs that we cannot run.
    Made,
    MayHaveChanged,
    MayHaveWritten,
    MayHaveRewritten,
    MayHaveRegenerated,
    MayHaveUpdatedSnapshot,
    MayHaveUnpacked,
    PassedAsArgument,
    EditedInPlace,
    RanWritingScript,
    SaidItWrote,
    UnknownProgram,
    RanHooks,
}

/// Why the interpreter stopped following a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum GiveUpReason {
    Unparsed,
    TooLong,
    TooDeep,
    TooManyWords,
    TooManySteps,
    TooSlow,
    TooMuchText,
    TooMuchWritten,
    UnmodelledConstruct,
    UnmodelledOption,
    UnmodelledDescriptors,
    Other,
}

/// Why the replay of a Python script is not trusted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PythonProblem {
    /// It uses this module, function or kind of file, which the sandbox does not offer.
    Uses(String),
    UnseenPath,
    UnseenContent,
    PartlyKnownFolder,
    UnknownLink,
    PartlyKnownScript,
    WroteToFolder,
    MovedFolder,
    RemovedProject,
    TooMuchWritten,
    PastLimit,
    EndedDifferently,
    DependsOnLocation,
    Other,
}

impl CommandReason {
    /// Whether its wording starts with the command that caused it.
    pub fn names_a_command(&self) -> bool {
        matches!(self, Self::Command { .. })
    }
}

impl From<CommandReason> for Reason {
    fn from(reason: CommandReason) -> Self {
        Self::Command(reason)
    }
}

impl fmt::Display for CommandReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Command { shown, problem } => write!(formatter, "`{shown}` {problem}"),
            Self::Background => {
                formatter.write_str("a command in the background may have changed it")
            }
            Self::UnknownLoopCount => {
                formatter.write_str("a loop changed it, and how often that ran is not known")
            }
        }
    }
}

impl fmt::Display for CommandProblem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::GaveUp(reason) => return reason.fmt(formatter),
            Self::Python(problem) => return problem.fmt(formatter),
            Self::Contradicted => "did not replay as the record says it ran",
            Self::Unfinished => "was cut off or left running, so how far it got is not known",
            Self::TimedOut => "may have been stopped by `timeout` before it was done",
            Self::PipeClosed => "may not have run, since `head` stopped reading its pipeline",
            Self::Refused => "reported an error that the replayed files do not explain",
            Self::TooManyPaths => "branches too often on what is not known",
            Self::PathsDisagree => "may have gone more than one way",
            Self::UnknownCondition => "decided a branch, and its result is not known",
            Self::PartlyKnownScript => "ran a script that is known only in part",
            Self::UnknownNames => "ran on names that are not known",
            Self::UnknownTarget => "wrote to a path that is not known",
            Self::UnknownText => "wrote text that is not known",
            Self::AppendedToUnseen => "appended to it",
            Self::AppendedToUntracked => "appended to it, and it may not have been new",
            Self::ReadAndWritten => "read and wrote it at once",
            Self::WrittenWhileRead => "wrote a file while an earlier part of its pipeline read it",
            Self::CreatedWhileListed => {
                "made it while an earlier part of its pipeline listed its folder"
            }
            Self::UnportableEcho => "prints differently in each `sh`",
            Self::UnportableAwk => "gives a result that depends on which awk ran",
            Self::UnportableSed => {
                "gives a result that depends on which sed ran, or in which locale"
            }
            Self::UnportableEncoding => "gives bytes that depend on the edition of PowerShell",
            Self::UnportableFilter => "gives a result that depends on the locale or the system",
            Self::UnmodelledUse => "may have changed it, and could not be replayed",
            Self::UnmodelledSideEffects => "writes files or runs commands, which is not replayed",
            Self::EditNotReplayed => "edited it, and could not be replayed",
            Self::EditedUnseen => "edited it before its content was seen",
            Self::UnknownSource => "may have put a file that is not known in its place",
            Self::UnknownDestination => "moved it to a path that is not known",
            Self::UnseenSource => "put a file or folder there that was never seen",
            Self::UnreadSource => "made it from a file whose content was never seen",
            Self::PartlyKnownSource => "put a folder there that is known only in part",
            Self::PartlyKnownLink => "made a link that is not fully known",
            Self::PatchNotClean => "did not apply cleanly",
            Self::PatchBackup => "may have left it as a backup",
            Self::NoPythonInBuild => "may have changed it, and this build cannot replay Python",
            Self::Made => "made it",
            Self::MayHaveChanged => "may have changed it",
            Self::MayHaveWritten => "may have written it",
            Self::MayHaveRewritten => "may have rewritten it",
            Self::MayHaveRegenerated => "may have generated it again",
            Self::MayHaveUpdatedSnapshot => "may have updated it",
            Self::MayHaveUnpacked => "may have unpacked another file over it",
            Self::PassedAsArgument => "was given it, and may have changed it",
            Self::EditedInPlace => "edited it in place",
            Self::SaidItWrote => "said that it wrote files, and may have changed it",
            Self::UnknownProgram => "ran a program whose name is not known",
            Self::RanWritingScript => "ran a script that writes files, and may have changed it",
            Self::RanHooks => "ran hooks that may have rewritten it",
        })
    }
}

impl fmt::Display for GiveUpReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Unparsed => "could not be parsed",
            Self::TooLong => "is longer than the limit",
            Self::TooDeep => "is nested deeper than the limit",
            Self::TooManyWords => "has more words than the limit",
            Self::TooManySteps => "takes more steps than the limit",
            Self::TooSlow => "ran past the limit on time",
            Self::TooMuchText => "made more text than the limit",
            Self::TooMuchWritten => "wrote more than the limit",
            Self::UnmodelledConstruct => "uses a construct that is not modelled",
            Self::UnmodelledOption => "sets an option that is not modelled",
            Self::UnmodelledDescriptors => "uses file descriptors that are not modelled",
            Self::Other => "could not be followed",
        })
    }
}

impl fmt::Display for PythonProblem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Uses(name) => return write!(formatter, "uses {name}, which cannot be replayed"),
            Self::UnseenPath => "looked for a file that was never seen",
            Self::UnseenContent => "read a file whose content was never seen",
            Self::PartlyKnownFolder => "went through a folder that is known only in part",
            Self::UnknownLink => "followed a link that is not known",
            Self::PartlyKnownScript => "ran a script with parts that are not known",
            Self::WroteToFolder => "wrote to a folder",
            Self::MovedFolder => "moved a folder, which is not replayed",
            Self::RemovedProject => "removed the project",
            Self::TooMuchWritten => "wrote more than the limit",
            Self::PastLimit => "ran past a limit",
            Self::EndedDifferently => "ended otherwise than its replay",
            Self::DependsOnLocation => "wrote text that depends on where it ran",
            Self::Other => "could not be replayed",
        })
    }
}
