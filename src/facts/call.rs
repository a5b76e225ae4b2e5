//! Who did something, where and when.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::ids::{SessionId, SourceId, TranscriptId};
use crate::base::paths::{AbsPath, Platform};

pub type Time = chrono::DateTime<chrono::Utc>;

/// Whether a recorded time may be used. Date arithmetic could overflow outside these years.
pub fn is_plausible(time: &Time) -> bool {
    (0..=9999).contains(&chrono::Datelike::year(time))
}

/// The call, or the other record, that an event comes from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallContext {
    pub source: SourceId,
    /// Empty for a record that has no id.
    pub call_id: String,
    pub kind: CallKind,
    pub session: SessionId,
    /// The subagent that made the call, if one did.
    pub agent: Option<Arc<str>>,
    pub transcript: TranscriptId,
    /// The line of the transcript that holds the result.
    pub line: u64,
    pub started: Time,
    /// When the call ended.
    pub time: Time,
    pub cwd: AbsPath,
    pub platform: Platform,
    /// The git branch that the record names. It is empty or `HEAD` if there is none.
    pub branch: Arc<str>,
    /// The version of the program that wrote the record, as that program spells it.
    pub client_version: Arc<str>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CallKind {
    /// A call of a tool. The name is only for display, and is empty if the request is lost.
    Tool(String),
    /// Something that the client added to the conversation by itself.
    Attachment,
    /// A copy of a file that the client saved.
    Backup,
    Hook,
    /// Something that the user did in the editor of this name. It belongs to no session.
    Editor(String),
    /// A copy of the working tree that the tool of this name put into git.
    Snapshot(String),
    /// A line that could not be read.
    Damaged,
}

impl CallContext {
    pub fn is_in_editor(&self) -> bool {
        matches!(self.kind, CallKind::Editor(_))
    }
}

impl fmt::Display for CallKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Tool(name) => name,
            Self::Attachment => "attachment",
            Self::Backup => "backup",
            Self::Hook => "hook",
            Self::Editor(name) => name,
            Self::Snapshot(tool) => return write!(f, "a snapshot of {tool}"),
            Self::Damaged => "",
        })
    }
}

#[cfg(test)]
impl CallContext {
    pub fn for_test(cwd: &str) -> Self {
        Self {
            source: SourceId::default(),
            call_id: String::new(),
            kind: CallKind::Tool("Test".to_owned()),
            session: SessionId::new("test"),
            agent: None,
            transcript: TranscriptId::default(),
            line: 0,
            started: Time::UNIX_EPOCH,
            time: Time::UNIX_EPOCH,
            cwd: AbsPath::new(cwd),
            platform: Platform::Linux,
            branch: "".into(),
            client_version: "".into(),
        }
    }
}
