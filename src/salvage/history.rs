//! Decides which objects a bundle must hold, and writes them as packs.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::disk;
use super::format::{History, INDEX_PACK, LFS, ObjectFormat, PACKS};
use super::index::read_blobs;
use super::name::{RawPath, lines};
use super::shadow::Shadow;
use super::sink::Sink;
use super::state::{SHALLOW, State};
use super::tracking::Tracking;

/// The specification keeps an LFS pointer below this size.
const POINTER_BYTES: u64 = 1024;

#[derive(Clone, Debug, Default)]
pub(super) struct Plan {
    pub history: History,
    /// What no commit reaches: staged blobs, trees in state files, annotated tags.
    pub loose: BTreeSet<String>,
}

impl Plan {
    pub fn new(shadow: &Shadow, state: &State, self_contained: bool) -> Result<Self> {
        let refs = &state.refs;
        let logged = refs
            .stashes
            .iter()
            .chain(&refs.head_log)
            .map(|entry| entry.id.as_str());
        let named = refs
            .base
            .iter()
            .chain(refs.local.iter().map(|found| &found.id))
            .map(String::as_str);
        let names: BTreeSet<&str> = named
            .chain(logged)
            .chain(mentioned(state, shadow.format))
            .collect();
        let objects = shadow.describe(
            names
                .iter()
                .flat_map(|name| [name.to_string(), format!("{name}^{{}}")]),
        )?;
        let mut plan = Self::default();
        let mut commits = BTreeSet::new();
        for object in objects.into_iter().flatten() {
            if object.kind == "commit" {
                &mut commits
            } else {
                &mut plan.loose
            }
            .insert(object.id);
        }
        if !self_contained {
            let tips = shadow.describe(pushed_tips(state))?.into_iter().flatten();
            plan.history.pushed = tips
                .filter(|object| object.kind == "commit")
                .map(|object| object.id)
                .collect();
        }
        if plan.history.pushed.is_empty() {
            plan.history.tips = commits;
            return Ok(plan);
        }
        for line in shadow
            .rev_list(&["--boundary"], &commits, &plan.history.pushed)?
            .lines()
        {
            match line.strip_prefix('-') {
                Some(boundary) => drop(plan.history.prerequisites.insert(boundary.to_owned())),
                None => plan.history.tips.extend(commits.take(line)),
            }
        }
        plan.history.prerequisites.append(&mut commits);
        Ok(plan)
    }
}

/// A topic branch may be deleted or rewritten on its remote, so only default branches are relied on.
fn pushed_tips(state: &State) -> BTreeSet<&String> {
    let remote = &state.refs.remote;
    let usual = remote
        .iter()
        .filter(|found| [&b"main"[..], b"master"].contains(&found.name.name()));
    let usual = usual.filter(|found| found.name.folders().count() == 3);
    let tips: BTreeSet<&String> = state
        .default_tips
        .iter()
        .chain(usual.map(|found| &found.id))
        .collect();
    if tips.is_empty() {
        remote.iter().map(|found| &found.id).collect()
    } else {
        tips
    }
}

/// The object ids in state files. A todo list shortens them, and an autostash is named nowhere else.
fn mentioned(state: &State, format: ObjectFormat) -> impl Iterator<Item = &str> {
    state
        .operation_files()
        .filter(|(name, _)| *name != SHALLOW)
        .flat_map(move |(name, bytes)| {
            let shortened = name.ends_with("todo") || name.ends_with("/done");
            let words = bytes
                .split(|byte| !byte.is_ascii_alphanumeric())
                .filter_map(|word| str::from_utf8(word).ok());
            let is_short_id = move |word: &str| {
                shortened && word.len() >= 4 && word.bytes().all(|byte| byte.is_ascii_hexdigit())
            };
            words.filter(move |word| format.is_id(word) || is_short_id(word))
        })
}

/// The objects of a bundle's two packs.
pub(super) struct Objects {
    history: Vec<String>,
    loose: Vec<String>,
    missing: usize,
}

impl Objects {
    /// Leaves out the history of the commits in `packed`.
    pub fn list(tracking: &Tracking, packed: &BTreeSet<String>) -> Result<Self> {
        let Plan { history, loose } = &tracking.plan;
        let mut missing = 0;
        let mut list = |wanted: Vec<&String>, unwanted: Vec<&String>| -> Result<Vec<String>> {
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
            history.prerequisites.union(packed).collect(),
        )?;
        let kinds = tracking.shadow.describe(loose)?;
        let loose = if kinds.iter().flatten().all(|object| object.kind == "blob") {
            loose.iter().cloned().collect()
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
                    .chain(&base_tree)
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
            .filter(|object| object.kind == "blob" && object.bytes < POINTER_BYTES);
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
                sink.put(&folder.join(LFS).join(id), file, false)?;
            }
        }
        Ok(())
    }
}

/// Where an LFS store keeps an object. `None` for what is no id.
pub(super) fn lfs_path(id: &str) -> Option<std::path::PathBuf> {
    ObjectFormat::Sha256
        .is_id(id)
        .then(|| Path::new(&id[..2]).join(&id[2..4]).join(id))
}
