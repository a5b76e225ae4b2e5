//! Runs salvage from the client's hooks, and archives transcripts before the client deletes them.

mod archive;
mod at_risk;
mod cause;
mod events;
mod failures;
mod folder;
mod hook;
mod hooks_json;
mod likeliest;
mod prune;
mod settings;
mod store;
mod take;

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

pub use archive::archive_all;
pub use failures::Failure;
pub use hook::on_hook;
pub use hooks_json::Hook;
pub use prune::forget;
pub use settings::{SettingsChange, install, uninstall};
pub use store::{Snapshot, bundle_with_id, restore_folder, snapshots_of};

use crate::base::home::ClaudeDir;
use crate::salvage::disk;

#[derive(Debug, Serialize)]
pub struct GuardStatus {
    pub installed: bool,
    /// The installed hooks are not those that `guard install` would write now.
    pub out_of_date: bool,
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
    let settings::Installation {
        installed,
        out_of_date,
        mut problems,
    } = settings::inspect(claude)?;
    let store = store::Store::locate()?;
    let archive = claude.archive()?;
    if let Err(error) = failures::check_writable().and_then(|()| folder::check_version(&archive)) {
        problems.push(format!("{error:#}"));
    }
    let sizes = disk::files_below(&archive)
        .flatten()
        .filter_map(|path| Some(path.metadata().ok()?.len()));
    Ok(GuardStatus {
        installed,
        out_of_date,
        problems,
        snapshots: store.snapshots(|_| true),
        snapshot_bytes: prune::DiskUsage::of(&store).bytes,
        archive_bytes: sizes.sum(),
        archive,
        failures: failures::recent(),
    })
}
