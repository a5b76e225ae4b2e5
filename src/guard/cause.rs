//! Why a snapshot was taken.

use std::fmt;

const BEFORE: &str = "before ";

/// A receipt stores the wording, so it is part of the snapshot store's format.
pub(super) enum Cause {
    /// This command or tool was about to discard work.
    Before(String),
    TurnEnded,
    TurnFailed,
    SubagentEnded,
    SessionEnded,
}

impl Cause {
    /// Reads back what a receipt stores. `None` for a cause that this version does not know.
    pub fn from_stored(text: &str) -> Option<Self> {
        if let Some(command) = text.strip_prefix(BEFORE) {
            return Some(Self::Before(command.to_owned()));
        }
        [
            Self::TurnEnded,
            Self::TurnFailed,
            Self::SubagentEnded,
            Self::SessionEnded,
        ]
        .into_iter()
        .find(|cause| cause.to_string() == text)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Before(command) => write!(formatter, "{BEFORE}{command}"),
            Self::TurnEnded => formatter.write_str("turn ended"),
            Self::TurnFailed => formatter.write_str("turn ended in an error"),
            Self::SessionEnded => formatter.write_str("session ended"),
            Self::SubagentEnded => formatter.write_str("subagent ended"),
        }
    }
}
