//! Makes salvage automatic through the client's hooks, and keeps transcripts from its sweep.

mod archive;
mod failures;
mod hook;
mod likeliest;
mod prune;
mod settings;
mod store;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde::Serialize;

pub use archive::archive_all;
pub use failures::Failure;
pub use hook::on_hook;
pub use settings::{Hook, SettingsChange, install, uninstall};
pub use store::{Snapshot, bundle_with_id, forget, restore_folder, snapshots_of};

use crate::base::error::hinted;
use crate::base::home::ClaudeDir;
use crate::base::writer::{Writer, mode};
use crate::salvage::disk;

/// The version of the snapshot store's layout, and of the archive's.
const VERSION: &str = "1\n";
const VERSION_FILE: &str = "version";
/// Well below the time that the client gives a hook.
const LOCK_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Debug, Serialize)]
pub struct GuardStatus {
    pub installed: bool,
    /// What keeps installed hooks from running.
    pub problems: Vec<String>,
    /// Newest first.
    pub snapshots: Vec<Snapshot>,
    pub snapshot_bytes: u64,
    pub archive: PathBuf,
    pub archive_bytes: u64,
    /// Those of the last week, oldest first.
    pub failures: Vec<Failure>,
}

pub fn status(claude: &ClaudeDir) -> Result<GuardStatus> {
    let (installed, mut problems) = settings::inspect(claude)?;
    let store = store::Store::locate()?;
    let archive = claude.archive()?;
    if let Err(error) = failures::check_writable().and_then(|()| check_version(&archive)) {
        problems.push(format!("{error:#}"));
    }
    let sizes = disk::files_below(&archive)
        .flatten()
        .filter_map(|path| Some(path.metadata().ok()?.len()));
    Ok(GuardStatus {
        installed,
        problems,
        snapshots: store.snapshots(|_| true),
        snapshot_bytes: prune::Usage::of(&store).bytes,
        archive_bytes: sizes.sum(),
        archive,
        failures: failures::recent(),
    })
}

/// Opens a private folder of guard's, and marks a new one with its version.
fn open_versioned(folder: &Path) -> Result<Writer> {
    check_version(folder)?;
    let writer = Writer::create_private(folder)?;
    if !folder.join(VERSION_FILE).exists() {
        writer.write_durably(VERSION_FILE, VERSION.as_bytes(), mode::PRIVATE)?;
    }
    Ok(writer)
}

fn check_version(folder: &Path) -> Result<()> {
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
fn lock(folder: &Path, patience: Duration) -> Result<File> {
    let path = folder.join("lock");
    let file = File::options().append(true).create(true).open(&path);
    let file = file.with_context(|| format!("cannot write {}", path.display()))?;
    let started = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(std::fs::TryLockError::Error(error)) => {
                bail!("cannot lock {}: {error}", path.display())
            }
            Err(_) if started.elapsed() >= patience => {
                bail!("another ccrecover is busy with {}", folder.display())
            }
            Err(_) => std::thread::sleep(Duration::from_millis(20)),
        }
    }
}
