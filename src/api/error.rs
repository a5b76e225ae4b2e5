//! The library's one error type.

use std::fmt;

use crate::base::error::Hinted;
use crate::base::progress::Cancelled;

/// The result of anything in this library that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Why an operation failed, and what to do next.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    hint: Option<String>,
}

/// What a program can tell apart. Messages are for people, and may be reworded in any release.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// [`Progress::is_cancelled`](crate::Progress::is_cancelled) asked the work to stop.
    Cancelled,
    /// No transcript shows work in the project.
    NothingRecorded,
    /// The request cannot be carried out as it stands. [`Error::hint`] says what to change.
    Refused,
    /// Anything else, such as a failure of the disk or of git. A later release may give some of
    /// these a kind of their own.
    Other,
}

impl Error {
    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What went wrong, with its causes. It may quote paths and transcripts, so escape control
    /// characters before showing it on a terminal.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The next step for a person. It names options as the command line spells them.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }

    // Not a `From`, which would make anyhow part of the public interface.
    pub(crate) fn of(error: &anyhow::Error) -> Self {
        let hint = error.chain().find_map(|cause| {
            let hinted = cause.downcast_ref::<Hinted>().map(|it| it.hint.clone());
            hinted.or_else(|| cause.downcast_ref::<Self>()?.hint.clone())
        });
        let kind = if error.chain().any(|cause| cause.is::<Cancelled>()) {
            ErrorKind::Cancelled
        } else if hint.is_some() {
            ErrorKind::Refused
        } else {
            ErrorKind::Other
        };
        Self {
            kind,
            message: format!("{error:#}"),
            hint,
        }
    }

    pub(super) fn with_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }
}

/// Runs the crate's own code, and converts its error for a caller of the library.
pub(super) fn attempt<T>(work: impl FnOnce() -> anyhow::Result<T>) -> Result<T> {
    work().map_err(|error| Error::of(&error))
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
