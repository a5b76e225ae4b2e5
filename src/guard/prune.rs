//! Keeps the snapshot store within its size and age.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use chrono::{TimeDelta, Utc};

use super::folder::{LOCK_TIMEOUT, lock};
use super::store::{POOL, Snapshot, SnapshotSet, Store};
use crate::base::limits::{SNAPSHOT_DAYS, SNAPSHOT_STORE_BYTES};
use crate::salvage::RawPath;
use crate::salvage::disk::{self, FileStat};

/// The room that the snapshots take, with shared files counted once.
#[derive(Default)]
pub(super) struct DiskUsage {
    pub bytes: u64,
    /// How many names each inode has among the snapshots.
    names: HashMap<u64, usize>,
}

impl DiskUsage {
    pub fn of(store: &Store) -> Self {
        let mut usage = Self::default();
        for stat in store.sets().iter().flat_map(|set| stats(&set.folder)) {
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

/// Deletes the oldest snapshots until the store is within its limits of age and size. A locked
/// worktree is skipped.
pub(super) fn prune(store: &Store) {
    let Ok(_only_one) = lock(&store.root, Duration::ZERO) else {
        return;
    };
    let (sets, mut usage) = (store.sets(), DiskUsage::of(store));
    let mut bundles: Vec<_> = (0..sets.len())
        .flat_map(|set| {
            sets[set]
                .bundles()
                .into_iter()
                .map(move |(time, path)| (time, path, set))
        })
        .collect();
    bundles.sort();
    let mut kept = HashMap::new();
    let mut dropped = false;
    for (time, bundle, set) in bundles {
        if Utc::now() - time < TimeDelta::days(SNAPSHOT_DAYS) && usage.bytes <= SNAPSHOT_STORE_BYTES
        {
            break;
        }
        if !kept
            .entry(set)
            .or_insert_with(|| protected(&sets[set]))
            .contains(&bundle)
            && let Ok(_idle) = lock(&sets[set].folder, Duration::ZERO)
        {
            usage.subtract(&bundle);
            dropped |= drop_bundle(&bundle).is_ok();
        }
    }
    if dropped {
        empty_pool(store);
    }
}

/// The snapshots that pruning must keep. A worktree can be deleted at any moment, so its last
/// snapshot always stays.
fn protected(set: &SnapshotSet) -> Vec<PathBuf> {
    let snapshots = set.snapshots();
    let mut kept = vec![snapshots.first()];
    if set.has_vanished() {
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

/// Removes pooled files that no snapshot uses. Snapshots hold hard links, so this cannot damage
/// one.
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
    for set in store
        .sets()
        .iter()
        .filter(|set| set.label.worktree == worktree)
    {
        let _lock = lock(&set.folder, LOCK_TIMEOUT)?;
        for (_, bundle) in set.bundles() {
            drop_bundle(&bundle)?;
            dropped += 1;
        }
    }
    empty_pool(&store);
    Ok(dropped)
}
