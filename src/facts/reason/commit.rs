//! Why a recovered commit has a new id.

use std::fmt;

use super::Reason;
use crate::base::text::count;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WhyApproximate {
    /// The command that made the commit already showed that its id could not be found.
    Obstacle(Reason),
    ContentUnknown(SomeFiles),
    ContentInDoubt(SomeFiles, Reason),
    /// A command may have changed files that the model does not list.
    MayHoldMore(Reason),
    ParentMissing,
    ParentChanged,
    IdNeverShown,
    /// Earlier commits have a trailer with this key, and a new value each time.
    GeneratedTrailer(String),
    SigningConfigured,
    ProbablySigned,
    /// The date as the command gave it, such as `yesterday`.
    InexactDate(String),
    /// The name of a hook, or of the file that configures one.
    Hook(&'static str),
    NoMatch,
}

/// One file by name, and a count of the rest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SomeFiles {
    pub first: String,
    pub others: usize,
}

impl fmt::Display for SomeFiles {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.others {
            0 => formatter.write_str(&self.first),
            others => write!(
                formatter,
                "{} and {}",
                self.first,
                count(others, "other file")
            ),
        }
    }
}

impl fmt::Display for WhyApproximate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Obstacle(reason) => reason.fmt(formatter),
            Self::ContentUnknown(files) => write!(formatter, "the content of {files} is not known"),
            Self::ContentInDoubt(files, reason) => {
                write!(formatter, "{files} may differ: {reason}")
            }
            Self::MayHoldMore(reason) => write!(formatter, "the original may have had other changes: {reason}"),
            Self::ParentMissing => {
                formatter.write_str("the commit that it was made on could not be found")
            }
            Self::ParentChanged => {
                formatter.write_str("its parent has a new id, so it gets one too")
            }
            Self::IdNeverShown => {
                formatter.write_str("its original id was never printed, so it cannot be checked")
            }
            Self::GeneratedTrailer(key) => write!(
                formatter,
                "a hook probably added a line to its message, as it added {key} to earlier ones"
            ),
            Self::SigningConfigured => formatter.write_str("it was signed (commit.gpgsign is on)"),
            Self::ProbablySigned => {
                formatter.write_str("it was probably signed, as its committer's last commit was")
            }
            Self::InexactDate(date) => write!(
                formatter,
                "its date was given as \"{date}\", which names no exact second"
            ),
            Self::Hook(name) => write!(
                formatter,
                "a hook ({name}) probably changed its files or its message"
            ),
            Self::NoMatch => formatter.write_str(
                "its original id could not be reproduced; it may lack a change that was not recorded",
            ),
        }
    }
}
