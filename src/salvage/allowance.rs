//! Decides which git-ignored files are worth keeping, within the limits on their size and number.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::omission::OmitReason;
use super::raw_path::RawPath;
use crate::base::limits::{IGNORED_FILE_BYTES, IGNORED_FILES, IGNORED_TOTAL_BYTES};
use crate::base::secrets::is_usually_private;

/// Left out only where git ignores them too.
pub const REBUILDABLE: [&str; 26] = [
    "node_modules",
    "bower_components",
    "target",
    "build",
    "dist",
    "vendor",
    "venv",
    ".venv",
    ".tox",
    ".nox",
    "__pycache__",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".next",
    ".nuxt",
    ".turbo",
    ".parcel-cache",
    ".gradle",
    ".terraform",
    ".dart_tool",
    ".build",
    "_build",
    "Pods",
    "DerivedData",
    "coverage",
];

/// Collects ignored files during a breadth-first walk, in groups that then share the limits.
///
/// A group is an outermost ignored folder, or the ignored files of one other folder.
#[derive(Default)]
pub(super) struct Allowance {
    ignored_folders: BTreeSet<RawPath>,
    /// Each group's files with their sizes, those nearest to its top first.
    groups: BTreeMap<RawPath, Vec<(RawPath, u64)>>,
}

impl Allowance {
    /// Why an ignored folder is not entered, if it is not.
    pub fn refuses_folder(&mut self, path: &RawPath, on_disk: &Path) -> Option<OmitReason> {
        let has_usual_name = REBUILDABLE
            .iter()
            .any(|name| name.as_bytes() == path.name());
        let signs = ["CACHEDIR.TAG", "pyvenv.cfg"];
        if has_usual_name || signs.iter().any(|sign| on_disk.join(sign).exists()) {
            return Some(OmitReason::IgnoredBuildFolder);
        }
        let Some(outermost) = self.ignored_folder_above(path) else {
            self.ignored_folders.insert(path.clone());
            return None;
        };
        let is_full = self.groups.get(&outermost)?.len() >= IGNORED_FILES;
        is_full.then_some(OmitReason::IgnoredPastLimit)
    }

    /// Why an ignored file is left out at once, if it is. Otherwise `left_out` decides.
    pub fn refuses_file(&mut self, path: &RawPath, bytes: u64) -> Option<OmitReason> {
        if bytes > IGNORED_FILE_BYTES {
            return Some(OmitReason::IgnoredAndLarge);
        }
        let parent = || path.folders().next_back().unwrap_or_default().into();
        let group = self.ignored_folder_above(path).unwrap_or_else(parent);
        self.groups
            .entry(group)
            .or_default()
            .push((path.clone(), bytes));
        None
    }

    fn ignored_folder_above(&self, path: &RawPath) -> Option<RawPath> {
        let mut folders = path.folders().map(RawPath::from);
        folders.find(|folder| self.ignored_folders.contains(folder))
    }

    /// The files that do not fit. Those that people would miss most are kept first. Then the group
    /// that has had the least so far gets the next turn, so that no cache crowds out the rest.
    pub fn left_out(self) -> BTreeSet<RawPath> {
        let mut ranked = Vec::new();
        for files in self.groups.into_values() {
            let mut share = 0;
            for (path, bytes) in files {
                // A file uses up a part of both limits.
                share += bytes + IGNORED_TOTAL_BYTES / IGNORED_FILES as u64;
                ranked.push((!is_irreplaceable(&path), share, path, bytes));
            }
        }
        ranked.sort();
        let (mut kept_files, mut kept_bytes) = (0, 0);
        let mut left_out = BTreeSet::new();
        for (_, _, path, bytes) in ranked {
            if kept_files < IGNORED_FILES && kept_bytes + bytes <= IGNORED_TOTAL_BYTES {
                kept_files += 1;
                kept_bytes += bytes;
            } else {
                left_out.insert(path);
            }
        }
        left_out
    }
}

/// Whether its name shows it to hold keys, local settings or local data.
fn is_irreplaceable(path: &RawPath) -> bool {
    let name = String::from_utf8_lossy(path.name());
    let endings = [".local", ".sqlite", ".sqlite3", ".db"];
    is_usually_private(&name)
        || name.contains(".local.")
        || endings.iter().any(|end| name.ends_with(end))
}
