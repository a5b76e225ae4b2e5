//! Keeps the snapshot store within its size and age.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use chrono::{TimeDelta, Utc};

use super::folder::{LOCK_PATIENCE, lock};
use super::store::{POOL, Shelf, Snapshot, Store};
use crate::base::limits::{SNAPSHOT_DAYS, SNAPSHOT_STORE_BYTES};
use crate::salvage::RawPath;
use crate::salvage::disk::{self, FileStat};

/// The room that the snapshots take, with shared files counted once.
#[derive(Default)]
pub(super) struct Usage {
    pub bytes: u64,
    /// How many names each inode has among the snapshots.
    names: HashMap<u64, usize>,
}

impl Usage {
    pub fn of(store: &Store) -> Self {
        let mut usage = Self::default();
        for stat in store
            .shelves()
            .iter()
            .flat_map(|shelf| stats(&shelf.folder))
        {
            let names = usage.names.entry(stat.inode).or_default();
            usage.bytes += if *names == 0 || stat.inode == 0 {
                stat.bytes
            } else {
                0
            };
            *names += 1;
        }
        usage
    }

    fn subtract(&mut self, bundle: &Path) {
        for stat in stats(bundle) {
            let names = self.names.entry(stat.inode).or_default();
            *names = names.saturating_sub(1);
            self.bytes = self
                .bytes
                .saturating_sub(if *names == 0 || stat.inode == 0 {
                    stat.bytes
                } else {
                    0
                });
        }
    }
}

fn stats(folder: &Path) -> impl Iterator<Item = FileStat> + use<> {
    disk::files_below(folder)
        .flatten()
        .filter_map(|path| Some(FileStat::of(&path.symlink_metadata().ok()?)))
}

/// Drops the oldest snapshots until the rest are young and small enough. What is in use waits.
pub(super) fn prune(store: &Store) {
    let Ok(_only_one) = lock(&store.root, Duration::ZERO) else {
        return;
    };
    let (shelves, mut usage) = (store.shelves(), Usage::of(store));
    let mut bundles: Vec<_> = (0..shelves.len())
        .flat_map(|shelf| {
            shelves[shelf]
                .bundles()
                .into_iter()
                .map(move |(time, path)| (time, path, shelf))
        })
        .collect();
    bundles.sort();
    let mut kept = HashMap::new();
    let mut dropped = false;
    for (time, bundle, shelf) in bundles {
        if Utc::now() - time < TimeDelta::days(SNAPSHOT_DAYS) && usage.bytes <= SNAPSHOT_STORE_BYTES
        {
            break;
        }
        if !kept
            .entry(shelf)
            .or_insert_with(|| protected(&shelves[shelf]))
            .contains(&bundle)
            && let Ok(_idle) = lock(&shelves[shelf].folder, Duration::ZERO)
        {
            usage.subtract(&bundle);
            dropped |= drop_bundle(&bundle).is_ok();
        }
    }
    if dropped {
        empty_pool(store);
    }
}

/// What only the user may drop. A worktree can vanish at any moment, so its last snapshot always stays.
fn protected(shelf: &Shelf) -> Vec<PathBuf> {
    let snapshots = shelf.snapshots();
    let mut kept = vec![snapshots.first()];
    if shelf.has_vanished() {
        kept.extend([
            snapshots.iter().find(|snapshot| snapshot.complete),
            Snapshot::likeliest(&snapshots),
        ]);
    }
    kept.into_iter()
        .flatten()
        .map(|snapshot| snapshot.bundle.to_path())
        .collect()
}

/// The receipt goes first, so that half a snapshot is never listed.
fn drop_bundle(bundle: &Path) -> Result<()> {
    let _ = std::fs::remove_file(bundle.join(crate::salvage::RECEIPT));
    std::fs::remove_dir_all(bundle).with_context(|| format!("cannot remove {}", bundle.display()))
}

/// Removes what no snapshot links to. A snapshot has names of its own, so this cannot harm one.
fn empty_pool(store: &Store) {
    for path in disk::children(&store.root.join(POOL)) {
        #[cfg(unix)]
        if path
            .symlink_metadata()
            .is_ok_and(|file| std::os::unix::fs::MetadataExt::nlink(&file) > 1)
        {
            continue;
        }
        let _ = std::fs::remove_file(path);
    }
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
            drop_bundle(&bundle)?;
            dropped += 1;
        }
    }
    empty_pool(&store);
    Ok(dropped)
}
