//! Why a file is in doubt. Logic matches on these values, and only this module words them.

mod command;
mod file;
mod git;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use command::{CommandProblem, CommandReason, FormatterRun, GiveUpReason, PythonProblem};
pub use file::FileReason;
pub use git::GitReason;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    File(FileReason),
    Command(CommandReason),
    Git(GitReason),
    /// A reason that has no variant of its own yet.
    Text(String),
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(reason) => reason.fmt(formatter),
            Self::Command(reason) => reason.fmt(formatter),
            Self::Git(reason) => reason.fmt(formatter),
            Self::Text(text) => formatter.write_str(text),
        }
    }
}

impl From<String> for Reason {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&String> for Reason {
    fn from(text: &String) -> Self {
        Self::Text(text.clone())
    }
}

impl From<&str> for Reason {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}
