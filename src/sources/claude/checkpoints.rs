//! Reads `file-history-*` records. They are the only trace that `/rewind` leaves of its changes.
//!
//! The client saves a copy of a file before it first changes it. At each later prompt it takes a
//! snapshot, which lists the latest copy again if the file still equals it, and a new one if not.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::version::ClientVersion;
use crate::base::limits::FILE_BYTES;
use crate::base::paths::AbsPath;
use crate::base::writer::{is_executable, refusal};
use crate::facts::{Comparison, MissingFile, Sighting, Time, is_plausible};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    tracking_path: Option<String>,
    backup: Option<Backup>,
    snapshot: Option<Snapshot>,
    /// The record adds a file to an earlier snapshot, and nothing was compared again.
    #[serde(default)]
    is_snapshot_update: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Snapshot {
    tracked_file_backups: BTreeMap<String, Backup>,
    timestamp: Option<Time>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Backup {
    /// `None` when the file did not exist.
    backup_file_name: Option<String>,
    backup_time: Time,
    version: Option<u64>,
    real_parent_dir: Option<String>,
}

/// A copy that no earlier record of the transcript listed.
pub struct NewCopy {
    pub path: AbsPath,
    pub name: String,
    pub time: Time,
    pub replaces: Option<Time>,
}

/// What one record adds.
#[derive(Default)]
pub struct Listed {
    pub copies: Vec<NewCopy>,
    pub comparison: Option<(Time, Comparison)>,
}

/// The files that one transcript's client tracks.
#[derive(Default)]
pub struct TrackedFiles(HashMap<String, Tracked>);

struct Tracked {
    /// `None` for a file outside the project.
    path: Option<AbsPath>,
    latest_copy: Option<Time>,
    is_new: bool,
}

impl TrackedFiles {
    /// `locate` gives a file's path from its tracked name and its real folder, if it is in the
    /// project.
    pub fn read(
        &mut self,
        record: &str,
        locate: impl Fn(&str, Option<&str>) -> Option<AbsPath>,
    ) -> Listed {
        let Ok(record) = serde_json::from_str::<Record>(record) else {
            return Listed::default();
        };
        let (mut backups, time) = match record.snapshot {
            Some(snapshot) => (
                snapshot.tracked_file_backups,
                snapshot.timestamp.filter(is_plausible),
            ),
            None => (BTreeMap::new(), None),
        };
        backups.extend(record.tracking_path.zip(record.backup));
        backups.retain(|_, backup| is_plausible(&backup.backup_time));
        let (mut copies, mut comparison) = (Vec::new(), Comparison::default());
        for (name, backup) in backups {
            let is_first = backup.version == Some(1);
            let tracked = self.0.entry(name).or_insert_with_key(|name| Tracked {
                path: locate(name, backup.real_parent_dir.as_deref()),
                latest_copy: None,
                is_new: is_first && backup.backup_file_name.is_none(),
            });
            let Some(path) = tracked.path.clone() else {
                continue;
            };
            let Some(name) = backup.backup_file_name else {
                let is_new = tracked.is_new;
                tracked.latest_copy = None;
                if !is_first {
                    comparison.missing.push(MissingFile { path, is_new });
                }
                continue;
            };
            let time = backup.backup_time;
            comparison.matching.push((path.clone(), time));
            if tracked.latest_copy.is_none_or(|latest| latest < time) {
                let replaces = tracked.latest_copy.replace(time);
                copies.push(NewCopy {
                    path,
                    name,
                    time,
                    replaces,
                });
            }
        }
        // If every file is missing, older ones too, the folder is gone. That is the loss itself.
        let is_informative =
            !comparison.matching.is_empty() || comparison.missing.iter().all(|file| file.is_new);
        let is_empty = comparison.matching.is_empty() && comparison.missing.is_empty();
        let time = time.filter(|_| !record.is_snapshot_update && is_informative && !is_empty);
        Listed {
            copies,
            comparison: time.map(|time| (time, comparison)),
        }
    }
}

/// Up to 2.1.22, the client could save its first copy of a file just after the edit. From 2.1.29
/// on, it was always seen to come first.
pub fn may_copy_after_edit(version: &str) -> bool {
    let version = ClientVersion::parse(version);
    !version.is_unknown() && version < ClientVersion::new(2, 1, 29)
}

/// The content of a copy, if it still exists. Both names come from a transcript, so each must be
/// one plain name.
pub fn read_copy(roots: &[PathBuf], session: &str, name: &str) -> Option<Sighting> {
    if !is_plain_name(session) || !is_plain_name(name) {
        return None;
    }
    roots.iter().find_map(|root| {
        let path = root.join("file-history").join(session).join(name);
        let metadata = path.symlink_metadata().ok()?;
        if !metadata.is_file() || metadata.len() > FILE_BYTES as u64 {
            return None;
        }
        Some(Sighting::Raw {
            bytes: std::fs::read(path).ok()?,
            executable: is_executable(&metadata),
        })
    })
}

fn is_plain_name(name: &str) -> bool {
    Path::new(name).components().count() == 1 && refusal(Path::new(name)).is_none()
}
