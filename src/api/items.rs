//! What a recovery lists: files, their versions, commits and losses.

use std::fmt;
use std::time::SystemTime;

use crate::commits::plan::{CommitStatus, Planned};
use crate::deliver::receipt;
use crate::losses;
use crate::model::entry::Mode;
use crate::model::status;
use crate::model::versions::{self, Versions};
use crate::replay::Recovered;

/// How much of a file was recovered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileStatus {
    /// All of its bytes are known, and nothing casts doubt on them.
    Exact,
    /// There is a whole version, but something may have changed the file afterwards.
    Uncertain,
    /// Only some of its lines are known.
    Partial,
    /// Only its name is known.
    Missing,
    /// The work deleted it.
    Deleted,
}

impl FileStatus {
    fn of(status: status::FileStatus) -> Self {
        match status {
            status::FileStatus::Exact => Self::Exact,
            status::FileStatus::Uncertain => Self::Uncertain,
            status::FileStatus::Partial => Self::Partial,
            status::FileStatus::Missing => Self::Missing,
            status::FileStatus::Deleted => Self::Deleted,
        }
    }
}

/// A file as the recorded work left it.
pub struct File(pub(super) Recovered);

impl File {
    /// Its path from the project's root, with `/` between names. It comes from a transcript, so
    /// write files with a [`Plan`](crate::Plan), which keeps them inside the target.
    pub fn path(&self) -> &str {
        &self.0.path
    }

    /// How much of it was recovered.
    pub fn status(&self) -> FileStatus {
        FileStatus::of(self.0.status)
    }

    /// Why it is uncertain, partial or missing, in words for a person.
    pub fn reason(&self) -> Option<String> {
        receipt::reason_of(&self.0)
    }

    /// Its bytes, if it is exact or uncertain. For a symbolic link, they are its target.
    pub fn content(&self) -> Option<&[u8]> {
        self.0.entry.bytes().map(|bytes| &bytes[..])
    }

    /// Whether it is an executable file.
    pub fn is_executable(&self) -> bool {
        self.0.entry.mode == Mode::Executable
    }

    /// Whether it is a symbolic link.
    pub fn is_symlink(&self) -> bool {
        self.0.entry.mode == Mode::Link
    }
}

impl fmt::Debug for File {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("File")
            .field("path", &self.path())
            .field("status", &self.status())
            .finish_non_exhaustive()
    }
}

/// One state that a file went through.
pub struct Version<'a> {
    pub(super) versions: &'a Versions,
    pub(super) index: usize,
}

impl Version<'_> {
    fn record(&self) -> &versions::Version {
        &self.versions.list[self.index]
    }

    /// When the call that made or showed it ended.
    pub fn time(&self) -> SystemTime {
        self.record().call_context.time.into()
    }

    /// The id of that call's session. It is empty if no session made or showed it.
    pub fn session(&self) -> &str {
        &self.record().call_context.session
    }

    /// The kind of record that it comes from: `claude`, `codex`, `editor` or `git-snapshots`.
    pub fn source(&self) -> &str {
        self.record().call_context.source.name()
    }

    /// What made or showed it, in words for a person.
    pub fn cause(&self) -> String {
        self.record().cause.to_string()
    }

    /// How much of it is known.
    pub fn status(&self) -> FileStatus {
        FileStatus::of(self.record().status)
    }

    /// Its bytes, if it is exact or uncertain. They are rebuilt on each call.
    pub fn content(&self) -> Option<Vec<u8>> {
        self.versions.bytes(self.index)
    }
}

impl fmt::Debug for Version<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Version")
            .field("cause", &self.cause())
            .field("status", &self.status())
            .finish_non_exhaustive()
    }
}

/// A commit that a session made.
#[derive(Clone, Debug)]
pub struct Commit {
    id: String,
    subject: String,
    has_original_id: bool,
}

impl Commit {
    pub(super) fn of(planned: &Planned) -> Self {
        Self {
            id: planned.id.to_string(),
            subject: planned.subject.clone(),
            has_original_id: planned.status != CommitStatus::Approximate,
        }
    }

    /// The full id that it has once it is written.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The first line of its message.
    pub fn subject(&self) -> &str {
        &self.subject
    }

    /// Whether it has the id that it had before it was lost, which proves every byte of it.
    pub fn has_original_id(&self) -> bool {
        self.has_original_id
    }
}

/// The files that lost work together.
#[derive(Clone)]
pub struct Loss(pub(super) losses::Loss);

impl Loss {
    /// A short name that stays the same between runs, and that `ccrecover undo` takes.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// What discarded the work, in words for a person.
    pub fn description(&self) -> String {
        self.0.cause.to_string()
    }

    /// Whether it was small or looks deliberate, so that it is no cause for alarm.
    pub fn is_minor(&self) -> bool {
        self.0.is_minor
    }

    /// The files that lost work, from the project's root.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.files.iter().map(|file| file.path.as_str())
    }

    /// Those of them that no record has whole.
    pub fn unrecoverable_paths(&self) -> impl Iterator<Item = &str> {
        self.0.gone().map(|file| file.path.as_str())
    }
}

impl fmt::Debug for Loss {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Loss")
            .field("id", &self.id())
            .field("description", &self.description())
            .finish_non_exhaustive()
    }
}
