//! What a project has lost. Every command that speaks of lost work reads it from here.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde::{Serialize, Serializer};

use crate::base::error::hinted;
use crate::base::text::one_line;
use crate::facts::{SessionId, Time};
use crate::git::object::Id;
use crate::model::entry::{Blob, Mode};
use crate::model::fragments::Fragments;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Assessment {
    /// The project's folder.
    #[serde(skip)]
    pub root: PathBuf,
    #[serde(skip)]
    pub exists: bool,
    /// The most important first, and the minor ones last.
    pub losses: Vec<Loss>,
    pub set_aside: Vec<SetAside>,
    /// The files that sessions wrote outside the project, and that have vanished since.
    pub outside: Vec<OutsideFile>,
    /// The sessions' commits that no branch has.
    #[serde(skip)]
    pub lost_commits: usize,
    /// Some of those commits lie under the work that the sessions left uncommitted.
    #[serde(skip)]
    pub is_head_lost: bool,
    /// Files that the sessions left uncommitted, and that a branch has now.
    #[serde(skip)]
    pub committed: Vec<CommittedFile>,
    /// The dropped stashes whose files were judged.
    #[serde(skip)]
    pub examined_stashes: Vec<Id>,
    /// How many files that the sessions left uncommitted are still in the folder.
    #[serde(skip)]
    pub files_in_folder: usize,
}

/// The files that lost work together.
#[derive(Clone, Debug, Serialize)]
pub struct Loss {
    /// Stays the same between runs.
    pub id: String,
    /// When the call ran. Without a call, when the work was last known to exist.
    pub time: Time,
    #[serde(serialize_with = "as_text")]
    pub cause: Cause,
    pub branch: Option<String>,
    /// It was small or looks deliberate, so it raises no alarm. It can still be undone.
    #[serde(rename = "minor")]
    pub is_minor: bool,
    /// Its index among the loss points of the replay, if it is one of them.
    #[serde(skip)]
    pub point: Option<usize>,
    /// Sorted by path.
    pub files: Vec<LostFile>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// `what` is a command in backticks, or a tool as in "a Write".
    Call {
        what: String,
        session: Option<SessionId>,
    },
    Outside,
    DroppedStash,
    FolderRemoved,
}

#[derive(Clone, Debug, Serialize)]
pub struct LostFile {
    /// From the project's folder, with `/`. It comes from a transcript, so check it before writing.
    pub path: String,
    #[serde(serialize_with = "as_text")]
    pub content: Content,
    pub mode: Mode,
    /// No record shows the mode, so a file that exists should keep its own.
    #[serde(skip)]
    pub is_mode_assumed: bool,
    #[serde(skip)]
    pub base: MergeBase,
    #[serde(serialize_with = "as_text")]
    pub source: Source,
    /// Why the bytes may be wrong.
    pub doubt: Option<String>,
    /// How many lines are missing now.
    pub lines: usize,
    /// No session wrote it.
    #[serde(rename = "users_own")]
    pub is_users_own: bool,
}

#[derive(Clone, Debug)]
pub enum Content {
    Whole(Blob),
    Partial(Arc<Fragments>),
    /// It is known to have existed, and no source has any of it.
    Gone,
}

/// What the loss left, or else the version that the lost work started from.
#[derive(Clone, Debug)]
pub enum MergeBase {
    Absent,
    Bytes(Blob),
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Snapshot(PathBuf),
    Bundle(PathBuf),
    Stash(Id),
    Blob(Id),
    ToolSnapshot,
    Editor,
    Replay,
}

/// Work that is not in the folder, and is not lost either.
#[derive(Clone, Debug, Serialize)]
pub struct SetAside {
    pub place: Place,
    pub files: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Place {
    /// Its number in `git stash list`.
    Stash(usize),
    Branch(String),
    Worktree(PathBuf),
}

#[derive(Clone, Debug, Serialize)]
pub struct OutsideFile {
    pub path: PathBuf,
    #[serde(skip)]
    pub bytes: Blob,
    pub mode: Mode,
    pub doubt: Option<String>,
    /// When it was last written.
    pub time: Time,
}

#[derive(Clone, Debug, Serialize)]
pub struct CommittedFile {
    pub path: String,
    pub branch: String,
    /// The transcripts lack its content, so this is the only copy.
    pub only_there: bool,
}

impl Assessment {
    /// The loss whose id is `id`, or starts with it.
    pub fn find(&self, id: &str) -> Result<&Loss> {
        let is_named = |loss: &&Loss| !id.is_empty() && loss.id.starts_with(id);
        let named: Vec<&Loss> = self.losses.iter().filter(is_named).collect();
        match named[..] {
            [only] => Ok(only),
            [] => Err(hinted(
                format!("this project has no loss {id}, or that work is already back"),
                self.known_ids(),
            )),
            _ => Err(hinted(
                format!("more than one loss has an id that starts with {id}"),
                self.known_ids(),
            )),
        }
    }

    fn known_ids(&self) -> String {
        let ids: Vec<&str> = self.losses.iter().map(|loss| loss.id.as_str()).collect();
        if ids.is_empty() {
            return "`ccrecover locate` shows where the work is".to_owned();
        }
        format!("its losses are {}", ids.join(", "))
    }

    pub fn has_lost_work(&self) -> bool {
        self.lost_commits > 0 || self.alarms().next().is_some()
    }

    /// The loss for which `undo` is the best next step. Work that vanished together with the commits
    /// under it needs those back first.
    pub fn to_undo(&self) -> Option<&Loss> {
        let needs_commits = |loss: &Loss| self.is_head_lost && loss.cause == Cause::Outside;
        let mut alarms = self.alarms().filter(|_| self.exists);
        alarms.find(|loss| loss.is_recoverable() && !needs_commits(loss))
    }

    /// The losses that the user should hear of first.
    pub fn alarms(&self) -> impl Iterator<Item = &Loss> {
        self.losses.iter().filter(|loss| !loss.is_minor)
    }
}

impl Loss {
    pub fn lines(&self) -> usize {
        self.files.iter().map(|file| file.lines).sum()
    }

    pub fn is_users_own(&self) -> bool {
        self.files.iter().any(|file| file.is_users_own)
    }

    /// Whether any of its files can be brought back whole.
    pub fn is_recoverable(&self) -> bool {
        self.gone().count() < self.files.len()
    }

    /// The files that cannot be brought back whole.
    pub fn gone(&self) -> impl Iterator<Item = &LostFile> {
        self.files
            .iter()
            .filter(|file| file.content.bytes().is_none())
    }
}

impl Content {
    pub fn bytes(&self) -> Option<&Blob> {
        match self {
            Self::Whole(bytes) => Some(bytes),
            Self::Partial(_) | Self::Gone => None,
        }
    }
}

impl Cause {
    pub(super) fn command(text: &str, session: Option<SessionId>) -> Self {
        Self::Call {
            what: format!("`{}`", one_line(text, 60)),
            session,
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Call { what, .. } => what,
            Self::Outside => "something outside any session",
            Self::DroppedStash => "dropping a stash",
            Self::FolderRemoved => "the removal of the folder",
        })
    }
}

impl fmt::Display for Content {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Whole(_) => "whole",
            Self::Partial(_) => "partial",
            Self::Gone => "gone",
        })
    }
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Snapshot(_) => "guard's snapshot",
            Self::Bundle(_) => "a salvage bundle",
            Self::Stash(_) => "a dropped stash",
            Self::Blob(_) => "a staged copy that git still has",
            Self::ToolSnapshot => "another tool's snapshot in git",
            Self::Editor => "your editor's history",
            Self::Replay => "the transcripts",
        })
    }
}

fn as_text<S: Serializer>(value: &impl fmt::Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}
