//! Why a file is in doubt. Logic matches on these values, and only this module words them.

mod command;
mod commit;
mod file;
mod git;

use std::fmt;

use serde::{Deserialize, Serialize};

#[cfg(feature = "python")]
pub use command::PythonProblem;
pub use command::{CommandProblem, CommandReason, GiveUpReason};
pub use commit::{SomeFiles, WhyApproximate};
pub use file::{FileReason, FormatterCaveat};
pub use git::{GitEffect, GitReason, Obstacle};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    File(FileReason),
    Command(CommandReason),
    Git(GitReason),
}

impl Reason {
    /// Whether it blames one particular command for the doubt.
    pub fn names_a_command(&self) -> bool {
        match self {
            Self::Command(reason) => reason.names_a_command(),
            Self::Git(GitReason::Command { .. })
            | Self::File(
                FileReason::InterpreterFailed { .. } | FileReason::ChangedWithoutDiff { .. },
            ) => true,
            _ => false,
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(reason) => reason.fmt(formatter),
            Self::Command(reason) => reason.fmt(formatter),
            Self::Git(reason) => reason.fmt(formatter),
        }
    }
}
