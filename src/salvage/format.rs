//! The stored form of a bundle. `docs/salvage.md` describes it; a change needs a new version.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::raw_path::RawPath;
use crate::git::object::{Format, Id, mode as git_mode};

pub(crate) const FORMAT: &str = "ccrecover-bundle";
pub(crate) const VERSION: u32 = 1;

pub(crate) const RECEIPT: &str = "receipt.json";
pub(crate) const MANIFEST: &str = "manifest.json";
pub(crate) const INDEX_ENTRIES: &str = "index-entries.z";
pub(crate) const STATUS: &str = "status.z";
pub(crate) const FILES: &str = "files";
pub(crate) const SET_ASIDE: &str = "set-aside";
pub(crate) const GIT_DIR: &str = "gitdir";
pub(crate) const PACKS: &str = "packs";
pub(crate) const INDEX_PACK: &str = "index.pack";
pub(crate) const LFS: &str = "lfs";

/// Where the files of a bundle's `number`th nested repository lie.
pub(crate) fn nested_folder(parent: &RawPath, number: usize) -> RawPath {
    parent.join(format!("nested/{number}"))
}

/// What a bundle is, and whether it can be trusted. Written first, and again last.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BundleReceipt {
    pub(crate) format: String,
    pub(crate) version: u32,
    pub complete: bool,
    /// Why it is not complete.
    pub problems: Vec<String>,
    pub worktree: RawPath,
    pub created: DateTime<Utc>,
    pub contents: Contents,
    pub omitted: Vec<Omission>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) trigger: Option<Trigger>,
    /// Every other file of the bundle. Empty until the capture ends.
    pub(crate) files: Vec<SavedFile>,
}

impl BundleReceipt {
    pub fn bytes(&self) -> u64 {
        self.files
            .iter()
            .map(|file| file.bytes)
            .fold(0, u64::saturating_add)
    }
}

/// How much of each kind of work there is, nested repositories included.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contents {
    pub branch: Option<String>,
    /// A merge, rebase or the like that is in progress.
    pub operation: Option<String>,
    pub staged: usize,
    pub unstaged: usize,
    pub conflicted: usize,
    pub untracked: usize,
    pub ignored: usize,
    /// Commits on HEAD or a local branch that no remote-tracking branch holds.
    pub commits: usize,
    pub stashes: usize,
    pub repositories: usize,
}

impl Contents {
    /// Changes that no commit holds. A file that is staged and then changed again counts twice.
    pub fn changes(&self) -> usize {
        [self.staged, self.unstaged, self.conflicted, self.untracked]
            .into_iter()
            .fold(0, usize::saturating_add)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Omission {
    pub path: RawPath,
    pub reason: String,
}

/// Why guard took a snapshot, and what it compares to see that nothing changed since.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Trigger {
    pub cause: String,
    pub fingerprint: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SavedFile {
    pub path: RawPath,
    pub bytes: u64,
    pub sha256: String,
}

/// One worktree, described by how it differs from its index.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Manifest {
    /// Absent when git could not read the repository.
    pub git: Option<GitManifest>,
    /// Every index entry that is not named here is on the disk as the index has it.
    pub entries: Vec<ManifestEntry>,
    /// The permission bits of those files.
    pub modes: Modes,
    /// Saved files that restore will not place, since git would take their names for `.git`.
    pub set_aside: Vec<RawPath>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Modes {
    pub plain: u32,
    pub executable: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ManifestEntry {
    pub path: RawPath,
    #[serde(flatten)]
    pub kind: EntryKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(crate) enum EntryKind {
    File { mode: u32 },
    Link { target: RawPath },
    Directory { mode: u32 },
    Repository { mode: u32 },
    Absent,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct GitManifest {
    /// The common git directory: the first place to look for the prerequisites.
    pub repository: RawPath,
    pub object_format: Format,
    #[serde(flatten)]
    pub refs: Refs,
    pub config: Vec<(String, String)>,
    pub history: History,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Refs {
    /// The commit that both patches start from. Absent when HEAD is unborn.
    pub base: Option<Id>,
    /// Absent when HEAD is detached.
    pub branch: Option<RawPath>,
    pub local: Vec<Ref>,
    pub remote: Vec<Ref>,
    /// Oldest first, as is the log of HEAD.
    pub stashes: Vec<LogEntry>,
    pub head_log: Vec<LogEntry>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Ref {
    pub name: RawPath,
    pub id: Id,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct LogEntry {
    pub id: Id,
    /// `Name <address> seconds zone`.
    pub signature: String,
    pub message: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct History {
    /// The remote tips whose history is left out.
    pub pushed: BTreeSet<Id>,
    /// The packs hold these commits and their history, down to the prerequisites.
    pub tips: BTreeSet<Id>,
    /// Commits that another repository must supply.
    pub prerequisites: BTreeSet<Id>,
}

impl Modes {
    /// The permission bits of a file with this mode in the index.
    pub fn of(self, index_mode: u32) -> u32 {
        if index_mode == git_mode::EXECUTABLE {
            self.executable
        } else {
            self.plain
        }
    }
}
