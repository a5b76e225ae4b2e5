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
            Self::UnknownLoopCount => formatter
                .write_str("a loop changed it, and how many times the loop ran is not known"),
        }
    }
}

impl fmt::Display for CommandProblem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::GaveUp(reason) => return reason.fmt(formatter),
            Self::Python(problem) => return problem.fmt(formatter),
            Self::Contradicted => "gave a different result in the replay than in the session",
            Self::Unfinished => "was interrupted or left running, so it may not have finished",
            Self::TimedOut => "may have been stopped by `timeout` before it was done",
            Self::PipeClosed => "may not have run, since `head` stopped reading its pipeline",
            Self::Refused => "reported an error that did not happen in the replay",
            Self::TooManyPaths => "depends on too many conditions whose results were not recorded",
            Self::PathsDisagree => "depends on a condition whose result was not recorded",
            Self::UnknownCondition => "decided what ran next, and its result was not recorded",
            Self::PartlyKnownScript => "ran a script that is known only in part",
            Self::UnknownNames => "ran on files whose names were not recorded",
            Self::UnknownTarget => "wrote to a path that was not recorded",
            Self::UnknownText => "wrote text that was not recorded",
            Self::AppendedToUnseen => "appended to it, and its earlier content was not recorded",
            Self::AppendedToUntracked => "appended to it, and it may have had content before",
            Self::ReadAndWritten => "read it and wrote it at the same time",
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
            Self::EditedUnseen => "edited it, and its earlier content was not recorded",
            Self::UnknownSource => "may have replaced it with a file that was not recorded",
            Self::UnknownDestination => "moved it to a path that was not recorded",
            Self::UnseenSource => "put a file or folder there whose content was not recorded",
            Self::UnreadSource => "made it from a file whose content was not recorded",
            Self::PartlyKnownSource => "put a folder there that is known only in part",
            Self::PartlyKnownLink => "made a link that is not fully known",
            Self::PatchNotClean => "did not apply cleanly",
            Self::PatchBackup => "may have left it as a backup",
            Self::NoPythonInBuild => "may have changed it, and this build cannot replay Python",
            Self::Made => "created it",
            Self::MayHaveChanged => "may have changed it",
            Self::MayHaveWritten => "may have written it",
            Self::MayHaveRewritten => "may have reformatted or rewritten it",
            Self::MayHaveRegenerated => "may have regenerated it",
            Self::MayHaveUpdatedSnapshot => "may have updated it",
            Self::MayHaveUnpacked => "may have unpacked another file over it",
            Self::PassedAsArgument => "ran on this file, and may have changed it",
            Self::EditedInPlace => "edited it in place",
            Self::SaidItWrote => "said that it wrote files, and may have changed it",
            Self::UnknownProgram => "ran a program whose name was not recorded",
            Self::RanWritingScript => "ran a script that writes files, and may have changed it",
            Self::RanHooks => "ran hooks that may have reformatted it",
        })
    }
}

impl fmt::Display for GiveUpReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Unparsed => "could not be parsed",
            Self::TooLong => "is too long to replay",
            Self::TooDeep => "is nested too deeply to replay",
            Self::TooManyWords => "has too many arguments to replay",
            Self::TooManySteps => "takes too many steps to replay",
            Self::TooSlow => "took too long to replay",
            Self::TooMuchText => "makes too much text to replay",
            Self::TooMuchWritten => "writes too much to replay",
            Self::UnmodelledConstruct => "uses shell syntax that ccrecover cannot replay",
            Self::UnmodelledOption => "sets a shell option that ccrecover cannot replay",
            Self::UnmodelledDescriptors => "uses file descriptors that ccrecover cannot replay",
            Self::Other => "could not be replayed",
        })
    }
}

impl fmt::Display for PythonProblem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Uses(name) => return write!(formatter, "uses {name}, which cannot be replayed"),
            Self::UnseenPath => "looked for a file that no transcript shows",
            Self::UnseenContent => "read a file whose content was not recorded",
            Self::PartlyKnownFolder => "went through a folder that is known only in part",
            Self::UnknownLink => "followed a link that is not known",
            Self::PartlyKnownScript => "ran a script with parts that are not known",
            Self::WroteToFolder => "wrote to a folder",
            Self::MovedFolder => "moved a folder, which is not replayed",
            Self::RemovedProject => "removed the project",
            Self::TooMuchWritten => "writes too much to replay",
            Self::PastLimit => "needs too much time or memory to replay",
            Self::EndedDifferently => "ended differently in the replay than in the session",
            Self::DependsOnLocation => "wrote text that depends on where it ran",
            Self::Other => "could not be replayed",
        })
    }
}
