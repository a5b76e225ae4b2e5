//! Lists the objects that a history plan asks for, and writes them as packs.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::disk;
use super::format::{INDEX_PACK, LFS, PACKS};
use super::history::HistoryPlan;
use super::plumbing::{lines, read_blobs};
use super::raw_path::RawPath;
use super::repo_view::RepoView;
use super::scratch_repo::ScratchRepo;
use super::sink::BundleSink;
use crate::base::writer::mode;
use crate::git::object::{Format, Id, Kind};

/// The specification keeps an LFS pointer below this size.
const POINTER_BYTES: u64 = 1024;

/// The objects of a bundle's two packs.
pub(super) struct PackContents {
    history: Vec<String>,
    loose: Vec<String>,
    missing: usize,
}

impl PackContents {
    /// Leaves out the history of the commits in `packed`.
    pub fn list(repo_view: &RepoView, packed: &BTreeSet<Id>) -> Result<Self> {
        let HistoryPlan { history, loose } = &repo_view.plan;
        let mut missing = 0;
        let mut list = |wanted: Vec<&Id>, unwanted: Vec<String>| -> Result<Vec<String>> {
            if wanted.is_empty() {
                return Ok(Vec::new());
            }
            let options = ["--objects", "--missing=print", "--ignore-missing"];
            let listed = repo_view
                .scratch_repo
                .rev_list(&options, wanted, unwanted)?;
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
        let kinds = repo_view.scratch_repo.describe(loose)?;
        let loose = if kinds
            .iter()
            .flatten()
            .all(|object| object.kind == Kind::Blob)
        {
            loose.iter().map(Id::to_string).collect()
        } else {
            let base_tree = repo_view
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
    pub fn stored_bytes(&self, scratch_repo: &ScratchRepo) -> Result<u64> {
        Ok(scratch_repo
            .describe(self.ids())?
            .iter()
            .flatten()
            .map(|object| object.stored_bytes)
            .sum())
    }

    pub fn save(
        &self,
        repo_view: &RepoView,
        sink: &BundleSink,
        folder: &RawPath,
        history_pack: usize,
    ) -> Result<()> {
        for (name, objects) in [
            (format!("history-{history_pack}.pack"), &self.history),
            (INDEX_PACK.into(), &self.loose),
        ] {
            if !objects.is_empty() {
                let options = ["pack-objects", "--stdout", "--quiet", "--delta-base-offset"];
                let git = repo_view
                    .scratch_repo
                    .git()
                    .args(options)
                    .input(lines(objects));
                sink.put_output(&folder.join(PACKS).join(name), git)?;
            }
        }
        self.save_lfs(repo_view, sink, folder)?;
        if self.missing > 0 && !repo_view.state.is_partial_clone() {
            bail!(
                "the repository has lost {}",
                crate::base::text::count(self.missing, "object")
            );
        }
        Ok(())
    }

    /// Copies the local LFS objects that the packed blobs point to.
    fn save_lfs(&self, repo_view: &RepoView, sink: &BundleSink, folder: &RawPath) -> Result<()> {
        let storage = repo_view.state.setting("lfs.storage").unwrap_or("lfs");
        let store = repo_view
            .repository
            .common_dir
            .join(storage)
            .join("objects");
        if !store.is_dir() {
            return Ok(());
        }
        let objects = repo_view.scratch_repo.describe(self.ids())?;
        let small = objects
            .iter()
            .flatten()
            .filter(|object| object.kind == Kind::Blob && object.bytes < POINTER_BYTES);
        let mut wanted = BTreeSet::new();
        read_blobs(
            repo_view.scratch_repo.git(),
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
