//! Guard's snapshots. Each is an ordinary bundle, and equal files are hard links into one pool.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use chrono::{DateTime, NaiveDateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{LOCK_PATIENCE, check_version, lock, open_versioned, prune};
use crate::base::home::data_dir;
use crate::base::limits::SNAPSHOT_BYTES;
use crate::base::text::{sha256_hex, shell_word};
use crate::base::writer::{Writer, mode};
use crate::salvage::disk::{self, FileStat};
use crate::salvage::{
    AtStake, BundleReceipt, CHANGED_MEANWHILE, Contents, RECEIPT, RawPath, Saved, Survey,
    SurveyOptions, Trigger, Worktree, capture_snapshot,
};

pub(super) const POOL: &str = "pool";
const WORKTREES: &str = "worktrees";
const LABEL: &str = "worktree.json";
const NAME_FORMAT: &str = "%Y%m%d-%H%M%S-%3f";
/// The agent waits for these, so only quick ones are repeated.
const TRIES: usize = 3;
const RETRY_WITHIN: Duration = Duration::from_secs(10);
const ID_DIGITS: usize = 8;
/// Starts the cause of a snapshot that was taken because work was about to be discarded.
pub(super) const BEFORE: &str = "before ";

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

/// Guard's snapshots of `project` and of its worktrees, or else of the worktree that it lies in. Newest first.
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
        .shelves()
        .into_iter()
        .flat_map(|shelf| shelf.bundles());
    Ok(bundles
        .map(|(_, bundle)| bundle)
        .find(|bundle| id_of(bundle) == id))
}

/// From the names of the bundle and its shelf, so that it stays when the store is moved.
fn id_of(bundle: &Path) -> String {
    let names: Vec<_> = bundle
        .iter()
        .rev()
        .take(2)
        .map(|name| name.as_encoded_bytes())
        .collect();
    sha256_hex(&names.concat())[..ID_DIGITS].to_owned()
}

/// Drops every snapshot of exactly this worktree, and says how many there were.
pub fn forget(worktree: &Path) -> Result<usize> {
    let (store, worktree) = (
        Store::locate()?,
        RawPath::of(&crate::base::paths::resolve_on_disk(worktree)?),
    );
    let mut dropped = 0;
    for shelf in store
        .shelves()
        .iter()
        .filter(|shelf| shelf.label.worktree == worktree)
    {
        let _lock = lock(&shelf.folder, LOCK_PATIENCE)?;
        for (_, bundle) in shelf.bundles() {
            prune::drop_bundle(&bundle)?;
            dropped += 1;
        }
    }
    prune::empty_pool(&store);
    Ok(dropped)
}

pub(super) struct Store {
    pub root: PathBuf,
}

/// The snapshots of one worktree.
pub(super) struct Shelf {
    pub folder: PathBuf,
    label: Label,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Label {
    worktree: RawPath,
    repository: Option<RawPath>,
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

impl Shelf {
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
    fn receipts(&self) -> impl Iterator<Item = (DateTime<Utc>, PathBuf, BundleReceipt)> + use<> {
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
                shell_word(&out.to_string_lossy())
            ),
            bundle: RawPath::of(&path),
        };
        self.receipts().map(snapshot).collect()
    }
}

/// A folder that does not exist yet, beside `worktree`.
pub fn restore_folder(worktree: &Path) -> PathBuf {
    let name = worktree.file_name().unwrap_or_default().to_string_lossy();
    let numbered = (2..).map(|number| format!("{name}-restored-{number}"));
    let mut folders = std::iter::once(format!("{name}-restored"))
        .chain(numbered)
        .map(|name| worktree.with_file_name(name));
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

    pub fn shelves(&self) -> Vec<Shelf> {
        let shelf = |folder: PathBuf| {
            Some(Shelf {
                label: serde_json::from_slice(&disk::read(&folder.join(LABEL)).ok()?).ok()?,
                folder,
            })
        };
        disk::children(&self.root.join(WORKTREES))
            .into_iter()
            .filter_map(shelf)
            .collect()
    }

    pub fn snapshots(&self, wanted: impl Fn(&Label) -> bool) -> Vec<Snapshot> {
        let mut all: Vec<_> = self
            .shelves()
            .iter()
            .filter(|shelf| wanted(&shelf.label))
            .flat_map(Shelf::snapshots)
            .collect();
        all.sort_by_key(|snapshot| std::cmp::Reverse(snapshot.time));
        all
    }

    /// Takes a snapshot, unless there is nothing to lose or nothing changed since the last one.
    pub fn take(&self, source: Worktree, cause: &str, at_stake: AtStake) -> Result<()> {
        let started = Instant::now();
        let mut problems = Vec::new();
        // Another agent may be at work in the same worktree. What it disturbed is kept, in case it was a wipe.
        for _ in 0..TRIES {
            problems = self.take_once(source.clone(), cause, at_stake)?;
            if started.elapsed() > RETRY_WITHIN
                || !problems.iter().any(|why| why.ends_with(CHANGED_MEANWHILE))
            {
                break;
            }
        }
        problems
            .first()
            .map_or(Ok(()), |problem| bail!("it is incomplete: {problem}"))
    }

    /// Returns the problems of the new snapshot, if there is one.
    fn take_once(&self, source: Worktree, cause: &str, at_stake: AtStake) -> Result<Vec<String>> {
        let survey = Survey::take(
            source,
            SurveyOptions {
                without_siblings: true,
                most_bytes: Some(SNAPSHOT_BYTES),
                ..SurveyOptions::default()
            },
        );
        if !survey.has_something_to_lose(at_stake) {
            return Ok(Vec::new());
        }
        let shelf = self.shelf_for(&survey.source)?;
        let held = lock(&shelf.folder, LOCK_PATIENCE)?;
        let fingerprint = survey.fingerprint()?;
        let last = shelf.receipts().next();
        let is_same = |receipt: &BundleReceipt| {
            receipt
                .trigger
                .as_ref()
                .is_some_and(|trigger| trigger.fingerprint == fingerprint)
        };
        let trigger = Trigger {
            cause: cause.to_owned(),
            fingerprint: fingerprint.clone(),
        };
        if let Some((_, bundle, receipt)) = &last
            && is_same(receipt)
            && receipt.problems == survey.problems()
        {
            // The user will look for the command that lost the work, and so does `likeliest`.
            if cause.starts_with(BEFORE) && receipt.trigger.as_ref() != Some(&trigger) {
                let relabelled = serde_json::to_vec_pretty(&BundleReceipt {
                    trigger: Some(trigger),
                    ..receipt.clone()
                })?;
                Writer::open(bundle)?.write_durably(RECEIPT, &relabelled, mode::PRIVATE)?;
            }
            return Ok(Vec::new());
        }
        // Names must rise even when the clock does not.
        let after_last = shelf
            .bundles()
            .last()
            .map(|(time, _)| *time + chrono::TimeDelta::milliseconds(1));
        let bundle = shelf.folder.join(
            after_last
                .unwrap_or_default()
                .max(Utc::now())
                .format(NAME_FORMAT)
                .to_string(),
        );
        let earlier = last
            .map(|(_, path, _)| path)
            .or_else(|| self.newest_of(shelf.label.repository.as_ref()?));
        let receipt = capture_snapshot(&survey, &bundle, trigger, earlier.as_deref())?;
        // Sharing only saves room, so a disk without hard links does without.
        let _ = self.share(&bundle, &receipt.files);
        drop(held);
        prune::prune(self);
        Ok(receipt.problems)
    }

    fn shelf_for(&self, source: &Worktree) -> Result<Shelf> {
        let worktree = RawPath::of(&source.root);
        let label = Label {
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
        Ok(Shelf {
            folder: self.root.join(folder),
            label,
        })
    }

    fn newest_of(&self, repository: &RawPath) -> Option<PathBuf> {
        let shelves = self
            .shelves()
            .into_iter()
            .filter(|shelf| shelf.label.repository.as_ref() == Some(repository));
        shelves
            .flat_map(|shelf| shelf.bundles())
            .max()
            .map(|(_, path)| path)
    }

    /// Replaces each file by a link to its equal in the pool, or adds it to the pool.
    fn share(&self, bundle: &Path, files: &[Saved]) -> Result<()> {
        let (pool, writer) = (
            Writer::create_private(&self.root.join(POOL))?,
            Writer::open(bundle)?,
        );
        for Saved { path, sha256, .. } in files {
            let own = bundle.join(path.to_path());
            let stat = FileStat::of(&own.symlink_metadata().context("a saved file is gone")?);
            let name = format!("{sha256}-{:o}", stat.mode);
            let pooled = pool.root().join(&name);
            match pooled
                .symlink_metadata()
                .map(|pooled| FileStat::of(&pooled).inode)
            {
                Ok(inode) if inode == stat.inode => {}
                // One damaged file in the pool must not spread.
                Ok(_) if disk::sha256(&pooled).is_ok_and(|hash| hash == *sha256) => {
                    writer.hard_link(path.to_path(), &pooled)?
                }
                _ => pool.hard_link(name, &own)?,
            }
        }
        Ok(())
    }
}
