//! Identifiers of sessions, of the transcripts that record them, and of sources.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// The id that a client gave to a session.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SessionId(Arc<str>);

impl SessionId {
    pub fn new(id: impl Into<Arc<str>>) -> Self {
        Self(id.into())
    }
}

impl std::ops::Deref for SessionId {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// The position of a transcript in `Evidence::transcripts`.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct TranscriptId(pub usize);

/// The kind of record that a fact comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SourceId {
    #[default]
    Claude,
    Codex,
    /// The local history and the unsaved buffers of VS Code and its forks.
    Editor,
    /// The snapshots that other tools left in the repository.
    GitSnapshots,
}

impl SourceId {
    pub const ALL: [Self; 4] = [Self::Claude, Self::Codex, Self::Editor, Self::GitSnapshots];

    /// As JSON and `--no-source` spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Editor => "editor",
            Self::GitSnapshots => "git-snapshots",
        }
    }
}
