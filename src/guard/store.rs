//! Guard's snapshots. Each is an ordinary bundle, and equal files are hard links into one pool.

use std::path::{Path, PathBuf};

use anyhow::Result;
use chrono::{DateTime, NaiveDateTime, Utc};
use serde::{Deserialize, Serialize};

use super::folder::{check_version, open_versioned};
use crate::base::home::data_dir;
use crate::base::text::{sha256_hex, word_to_paste};
use crate::base::writer::mode;
use crate::salvage::disk::{self, FileStat};
use crate::salvage::{BundleReceipt, Contents, RawPath, Worktree};

pub(super) const POOL: &str = "pool";
const WORKTREES: &str = "worktrees";
const LABEL: &str = "worktree.json";
pub(super) const NAME_FORMAT: &str = "%Y%m%d-%H%M%S-%3f";
const ID_DIGITS: usize = 8;

#[derive(Clone, Debug, Serialize)]
pub struct Snapshot {
    /// Short, and accepted by `restore` in place of the bundle's path.
    pub id: String,
    pub time: DateTime<Utc>,
    pub worktree: RawPath,
    /// The worktree is gone, or another folder has its path.
    pub vanished: bool,
    /// Such as `before git reset --hard`.
    pub cause: String,
    pub complete: bool,
    pub contents: Contents,
    pub bundle: RawPath,
    /// Restores it into a new folder beside the worktree.
    pub restore_command: String,
}

/// Guard's snapshots of `project` and of its worktrees, or else of the worktree that it lies in.
/// Newest first.
pub fn snapshots_of(project: &Path) -> Result<Vec<Snapshot>> {
    let (store, project) = (
        Store::locate()?,
        crate::base::paths::resolve_on_disk(project)?,
    );
    let below = |path: &RawPath| path.to_path().starts_with(&project);
    let own = store
        .snapshots(|label| below(&label.worktree) || label.repository.as_ref().is_some_and(below));
    match own.is_empty() && project.exists() {
        true => Ok(store.snapshots(|label| {
            Worktree::enclosing_root(&project) == Some(label.worktree.to_path())
        })),
        false => Ok(own),
    }
}

/// The bundle of the snapshot with this id.
pub fn bundle_with_id(id: &str) -> Result<Option<PathBuf>> {
    if id.len() != ID_DIGITS {
        return Ok(None);
    }
    let bundles = Store::locate()?
        .sets()
        .into_iter()
        .flat_map(|set| set.bundles());
    Ok(bundles
        .map(|(_, bundle)| bundle)
        .find(|bundle| id_of(bundle) == id))
}

/// From the names of the bundle and its parent folder, so that it stays when the store is moved.
fn id_of(bundle: &Path) -> String {
    let names: Vec<_> = bundle
        .iter()
        .rev()
        .take(2)
        .map(|name| name.as_encoded_bytes())
        .collect();
    sha256_hex(&names.concat())[..ID_DIGITS].to_owned()
}

pub(super) struct Store {
    pub root: PathBuf,
}

/// The snapshots of one worktree.
pub(super) struct SnapshotSet {
    pub folder: PathBuf,
    pub label: WorktreeLabel,
}

#[derive(Serialize, Deserialize)]
pub(super) struct WorktreeLabel {
    pub worktree: RawPath,
    pub repository: Option<RawPath>,
    /// Tells the folder from a later one at the same path, since some apps reuse worktree folders.
    identity: Option<String>,
}

fn identity(worktree: &Path) -> Option<String> {
    let metadata = worktree.symlink_metadata().ok()?;
    let born = metadata
        .created()
        .ok()
        .and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    Some(format!(
        "{}-{}",
        FileStat::of(&metadata).inode,
        born.unwrap_or_default().as_nanos()
    ))
}

impl SnapshotSet {
    /// Oldest first.
    pub fn bundles(&self) -> Vec<(DateTime<Utc>, PathBuf)> {
        let dated = |path: PathBuf| {
            Some((
                NaiveDateTime::parse_from_str(path.file_name()?.to_str()?, NAME_FORMAT)
                    .ok()?
                    .and_utc(),
                path,
            ))
        };
        disk::children(&self.folder)
            .into_iter()
            .filter_map(dated)
            .collect()
    }

    /// Newest first, read as they are asked for.
    pub fn receipts(
        &self,
    ) -> impl Iterator<Item = (DateTime<Utc>, PathBuf, BundleReceipt)> + use<> {
        self.bundles().into_iter().rev().filter_map(|(time, path)| {
            BundleReceipt::read(&path)
                .ok()
                .map(|receipt| (time, path, receipt))
        })
    }

    pub fn has_vanished(&self) -> bool {
        let root = self.label.worktree.to_path();
        !root.join(".git").exists() || identity(&root) != self.label.identity
    }

    /// Newest first.
    pub fn snapshots(&self) -> Vec<Snapshot> {
        let (vanished, out) = (
            self.has_vanished(),
            restore_folder(&self.label.worktree.to_path()),
        );
        let snapshot = |(time, path, receipt): (DateTime<Utc>, PathBuf, BundleReceipt)| Snapshot {
            id: id_of(&path),
            time,
            worktree: self.label.worktree.clone(),
            vanished,
            cause: receipt
                .trigger
                .map(|trigger| trigger.cause)
                .unwrap_or_default(),
            complete: receipt.complete,
            contents: receipt.contents,
            restore_command: format!(
                "ccrecover restore {} --out {}",
                id_of(&path),
                word_to_paste(out.as_os_str().as_encoded_bytes())
            ),
            bundle: RawPath::of(&path),
        };
        self.receipts().map(snapshot).collect()
    }
}

/// A folder that does not exist yet, beside `worktree`.
pub fn restore_folder(worktree: &Path) -> PathBuf {
    let parent = crate::base::home::outside_checkouts(worktree.parent().unwrap_or(worktree));
    let numbered = (2..).map(|number| format!("-restored-{number}"));
    let mut folders = std::iter::once("-restored".to_owned())
        .chain(numbered)
        .map(|ending| {
            let mut name = worktree.file_name().unwrap_or_default().to_owned();
            name.push(ending);
            parent.join(name)
        });
    folders
        .find(|folder| folder.symlink_metadata().is_err())
        .unwrap_or_default()
}

impl Store {
    pub fn locate() -> Result<Self> {
        let root = crate::base::paths::resolve_on_disk(&data_dir()?.join("snapshots"))?;
        check_version(&root)?;
        Ok(Self { root })
    }

    pub fn sets(&self) -> Vec<SnapshotSet> {
        let set = |folder: PathBuf| {
            Some(SnapshotSet {
                label: serde_json::from_slice(&disk::read(&folder.join(LABEL)).ok()?).ok()?,
                folder,
            })
        };
        disk::children(&self.root.join(WORKTREES))
            .into_iter()
            .filter_map(set)
            .collect()
    }

    pub fn snapshots(&self, wanted: impl Fn(&WorktreeLabel) -> bool) -> Vec<Snapshot> {
        let mut all: Vec<_> = self
            .sets()
            .iter()
            .filter(|set| wanted(&set.label))
            .flat_map(SnapshotSet::snapshots)
            .collect();
        all.sort_by_key(|snapshot| std::cmp::Reverse(snapshot.time));
        all
    }

    pub fn set_for(&self, source: &Worktree) -> Result<SnapshotSet> {
        let worktree = RawPath::of(&source.root);
        let label = WorktreeLabel {
            worktree,
            repository: source.common_dir().map(RawPath::of),
            identity: identity(&source.root),
        };
        let key = sha256_hex(&serde_json::to_vec(&(&label.worktree, &label.identity))?);
        let name = source
            .root
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let name: String = name
            .chars()
            .filter(|c| c.is_ascii_alphanumeric() || "-_".contains(*c))
            .take(40)
            .collect();
        let folder = Path::new(WORKTREES).join(format!("{name}-{}", &key[..10]));
        let writer = open_versioned(&self.root)?;
        if disk::read(&self.root.join(&folder).join(LABEL))
            .unwrap_or_default()
            .is_empty()
        {
            writer.write_durably(
                folder.join(LABEL),
                &serde_json::to_vec_pretty(&label)?,
                mode::PRIVATE,
            )?;
        }
        Ok(SnapshotSet {
            folder: self.root.join(folder),
            label,
        })
    }
}
