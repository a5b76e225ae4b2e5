//! Guard's own folders: their format version, and the lock on each.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use crate::base::error::hinted;
use crate::base::home::data_dir;
use crate::base::writer::{Writer, mode, open_lock_file};
use crate::salvage::disk;

/// The version of the snapshot store's layout, and of the archive's.
const VERSION: &str = "1\n";
const VERSION_FILE: &str = "version";
/// Well below the time that the client gives a hook.
pub(super) const LOCK_TIMEOUT: Duration = Duration::from_secs(30);

/// Holds the list of failures, and the lock for edits of the client's settings.
pub(super) fn state_folder() -> Result<PathBuf> {
    Ok(data_dir()?.join("guard"))
}

/// Opens a private folder of guard's, and marks a new one with its version.
pub(super) fn open_versioned(folder: &Path) -> Result<Writer> {
    check_version(folder)?;
    let writer = Writer::create_private(folder)?;
    if !folder.join(VERSION_FILE).exists() {
        writer.write_durably(VERSION_FILE, VERSION.as_bytes(), mode::PRIVATE)?;
    }
    Ok(writer)
}

pub(super) fn check_version(folder: &Path) -> Result<()> {
    match disk::read(&folder.join(VERSION_FILE)) {
        Ok(found) if found != VERSION.as_bytes() => Err(hinted(
            format!(
                "{} has a format version that this ccrecover does not know",
                folder.display()
            ),
            "upgrade ccrecover",
        )),
        _ => Ok(()),
    }
}

/// Locks `folder` until the file is dropped or the process ends, however it ends.
pub(super) fn lock(folder: &Path, timeout: Duration) -> Result<File> {
    let path = folder.join("lock");
    let file = open_lock_file(&path);
    let file = file.with_context(|| format!("cannot write {}", path.display()))?;
    let started = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(std::fs::TryLockError::Error(error)) => {
                bail!("cannot lock {}: {error}", path.display())
            }
            Err(_) if started.elapsed() >= timeout => {
                bail!("another ccrecover is busy with {}", folder.display())
            }
            Err(_) => std::thread::sleep(Duration::from_millis(20)),
        }
    }
}
