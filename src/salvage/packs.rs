//! Lists the objects that a history plan asks for, and writes them as packs.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::disk;
use super::format::{INDEX_PACK, LFS, PACKS};
use super::history::Plan;
use super::name::RawPath;
use super::plumbing::{lines, read_blobs};
use super::shadow::Shadow;
use super::sink::Sink;
use super::tracking::Tracking;
use crate::base::writer::mode;
use crate::git::object::{Format, Id, Kind};

/// The specification keeps an LFS pointer below this size.
const POINTER_BYTES: u64 = 1024;

/// The objects of a bundle's two packs.
pub(super) struct Objects {
    history: Vec<String>,
    loose: Vec<String>,
    missing: usize,
}

impl Objects {
    /// Leaves out the history of the commits in `packed`.
    pub fn list(tracking: &Tracking, packed: &BTreeSet<Id>) -> Result<Self> {
        let Plan { history, loose } = &tracking.plan;
        let mut missing = 0;
        let mut list = |wanted: Vec<&Id>, unwanted: Vec<String>| -> Result<Vec<String>> {
            if wanted.is_empty() {
                return Ok(Vec::new());
            }
            let options = ["--objects", "--missing=print", "--ignore-missing"];
            let listed = tracking.shadow.rev_list(&options, wanted, unwanted)?;
            missing += listed.lines().filter(|line| line.starts_with('?')).count();
            // The names after the ids help git to find deltas.
            Ok(listed
                .lines()
                .filter(|line| !line.starts_with('?'))
                .map(str::to_owned)
                .collect())
        };
        let commits = list(
            history.tips.difference(packed).collect(),
            history
                .prerequisites
                .union(packed)
                .map(Id::to_string)
                .collect(),
        )?;
        let kinds = tracking.shadow.describe(loose)?;
        let loose = if kinds
            .iter()
            .flatten()
            .all(|object| object.kind == Kind::Blob)
        {
            loose.iter().map(Id::to_string).collect()
        } else {
            let base_tree = tracking
                .state
                .refs
                .base
                .as_ref()
                .map(|base| format!("{base}^{{tree}}"));
            list(
                loose.iter().collect(),
                history
                    .tips
                    .union(&history.prerequisites)
                    .map(Id::to_string)
                    .chain(base_tree)
                    .collect(),
            )?
        };
        Ok(Self {
            history: commits,
            loose,
            missing,
        })
    }

    fn ids(&self) -> impl Iterator<Item = &str> {
        self.history
            .iter()
            .chain(&self.loose)
            .filter_map(|line| line.split(' ').next())
    }

    /// What they take in the repository, which is about what they will take in the packs.
    pub fn stored_bytes(&self, shadow: &Shadow) -> Result<u64> {
        Ok(shadow
            .describe(self.ids())?
            .iter()
            .flatten()
            .map(|object| object.stored_bytes)
            .sum())
    }

    pub fn save(
        &self,
        tracking: &Tracking,
        sink: &Sink,
        folder: &RawPath,
        history_pack: usize,
    ) -> Result<()> {
        for (name, objects) in [
            (format!("history-{history_pack}.pack"), &self.history),
            (INDEX_PACK.into(), &self.loose),
        ] {
            if !objects.is_empty() {
                let options = ["pack-objects", "--stdout", "--quiet", "--delta-base-offset"];
                let git = tracking.shadow.git().args(options).input(lines(objects));
                sink.put_output(&folder.join(PACKS).join(name), git)?;
            }
        }
        self.save_lfs(tracking, sink, folder)?;
        if self.missing > 0 && !tracking.state.is_partial_clone() {
            bail!(
                "the repository has lost {}",
                crate::base::text::count(self.missing, "object")
            );
        }
        Ok(())
    }

    /// Copies the local LFS objects that the packed blobs point to.
    fn save_lfs(&self, tracking: &Tracking, sink: &Sink, folder: &RawPath) -> Result<()> {
        let storage = tracking.state.setting("lfs.storage").unwrap_or("lfs");
        let store = tracking.repository.common_dir.join(storage).join("objects");
        if !store.is_dir() {
            return Ok(());
        }
        let objects = tracking.shadow.describe(self.ids())?;
        let small = objects
            .iter()
            .flatten()
            .filter(|object| object.kind == Kind::Blob && object.bytes < POINTER_BYTES);
        let mut wanted = BTreeSet::new();
        read_blobs(
            tracking.shadow.git(),
            small.map(|object| &object.id),
            |_, content| {
                let text = content
                    .and_then(|content| std::io::read_to_string(content).ok())
                    .unwrap_or_default();
                wanted.extend(
                    text.lines()
                        .find_map(|line| line.strip_prefix("oid sha256:"))
                        .map(str::to_owned),
                );
                Ok(())
            },
        )?;
        for id in wanted {
            if let Some(path) = lfs_path(&id)
                .map(|path| store.join(path))
                .filter(|path| path.exists())
            {
                let file =
                    disk::open(&path).with_context(|| format!("cannot read {}", path.display()))?;
                sink.put(&folder.join(LFS).join(id), file, mode::PRIVATE)?;
            }
        }
        Ok(())
    }
}

/// Where an LFS store keeps an object. `None` for what is no id.
pub(super) fn lfs_path(id: &str) -> Option<std::path::PathBuf> {
    Format::Sha256
        .is_id(id)
        .then(|| Path::new(&id[..2]).join(&id[2..4]).join(id))
}
