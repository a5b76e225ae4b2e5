//! Decides, on raw bytes, how the disk differs from the index.
//!
//! Git hides some edits: behind a filter, line-ending conversion, assume-unchanged or
//! skip-worktree.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::disk;
use super::format::{EntryKind, ManifestEntry, Modes};
use super::index::IndexEntry;
use super::plumbing::read_blobs;
use super::raw_path::RawPath;
use super::repo_view::RepoView;
use super::walk::{DiskEntry, DiskTree, FileKind};
use crate::base::paths::RealPath;
use crate::git::object::mode as git_mode;

#[derive(Debug)]
pub(super) struct Changes {
    pub entries: BTreeMap<RawPath, EntryKind>,
    /// Tracked paths that were edited. Others are saved too, for their mode or their raw bytes.
    pub edited: BTreeSet<RawPath>,
    pub modes: Modes,
    pub unreadable: Vec<(RawPath, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    AsIndex,
    Save,
    Edited,
}

/// How much git's checkout conversions may make an unedited file differ from its blob.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Conversion {
    None,
    /// Line endings or `$Id$`, which change the size whenever they change anything.
    Resizing,
    Any,
}

impl Changes {
    pub fn find(root: &Path, tree: &DiskTree, repo_view: Option<&RepoView>) -> Self {
        let comparer = repo_view.map(|repo_view| IndexComparer::new(root, tree, repo_view));
        let modes = comparer.as_ref().map_or(
            Modes {
                plain: 0o644,
                executable: 0o755,
            },
            |comparer| comparer.modes,
        );
        let mut changes = Self {
            entries: BTreeMap::new(),
            edited: BTreeSet::new(),
            modes,
            unreadable: Vec::new(),
        };
        let verdicts: Vec<_> = (tree.found.par_iter())
            .map(|found| {
                comparer
                    .as_ref()
                    .map_or(Ok(Verdict::Save), |comparer| comparer.verdict(found))
            })
            .collect();
        let mut parents: Vec<&[u8]> = tree
            .found
            .iter()
            .filter_map(|found| found.path.folders().next_back())
            .collect();
        parents.dedup();
        let parents: HashSet<&[u8]> = parents.into_iter().collect();
        for (found, verdict) in tree.found.iter().zip(verdicts) {
            let implied = found.shape == FileKind::Folder
                && found.tracked.is_none()
                && found.stat.mode == modes.executable | 0o700
                && parents.contains(found.path.0.as_slice());
            if !implied
                && let Err(error) = verdict.and_then(|verdict| changes.add(root, found, verdict))
            {
                changes
                    .unreadable
                    .push((found.path.clone(), error.to_string()));
            }
        }
        // If the whole worktree is gone, record no deletions, so that a restore checks out the
        // index.
        if let Some(repo_view) = repo_view.filter(|_| tree.root.is_some()) {
            changes.add_absent(tree, &repo_view.index.0);
        }
        changes
    }

    fn add(&mut self, root: &Path, found: &DiskEntry, verdict: Verdict) -> io::Result<()> {
        let mode = found.stat.mode;
        let kind = match found.shape {
            _ if verdict == Verdict::AsIndex => return Ok(()),
            FileKind::Link => EntryKind::Link {
                target: RawPath::of(&found.on_disk(root).read_link()?),
            },
            FileKind::Folder => EntryKind::Directory { mode },
            FileKind::Repository => EntryKind::Repository { mode },
            FileKind::File | FileKind::Special => EntryKind::File { mode },
        };
        self.entries.insert(found.path.clone(), kind);
        if verdict == Verdict::Edited {
            self.edited.insert(found.path.clone());
        }
        Ok(())
    }

    fn add_absent(&mut self, tree: &DiskTree, items: &[IndexEntry]) {
        let mut present = vec![false; items.len()];
        tree.found
            .iter()
            .filter_map(|found| found.tracked)
            .for_each(|at| present[at] = true);
        let unread: HashSet<&[u8]> = tree
            .unreadable
            .iter()
            .map(|(folder, _)| folder.0.as_slice())
            .collect();
        for (at, item) in items.iter().enumerate() {
            let first_stage = at == 0 || items[at - 1].path != item.path;
            let unknown = || {
                unread.contains(&b""[..])
                    || item.path.folders().any(|folder| unread.contains(folder))
            };
            if first_stage && !present[at] && !item.skip_worktree && !unknown() {
                self.entries.insert(item.path.clone(), EntryKind::Absent);
            }
        }
    }

    pub fn list(&self) -> Vec<ManifestEntry> {
        self.entries
            .iter()
            .map(|(path, kind)| ManifestEntry {
                path: path.clone(),
                kind: kind.clone(),
            })
            .collect()
    }
}

struct IndexComparer<'a> {
    root: &'a Path,
    repo_view: &'a RepoView,
    modes: Modes,
    conversion: Conversion,
    /// By position in the index. Known only when conversion may resize files.
    blob_sizes: Vec<Option<u64>>,
    honours_modes: bool,
}

impl<'a> IndexComparer<'a> {
    fn new(root: &'a Path, tree: &DiskTree, repo_view: &'a RepoView) -> Self {
        let conversion = conversion(root, tree, repo_view);
        let ids = repo_view
            .index
            .0
            .iter()
            .filter(|_| conversion == Conversion::Resizing)
            .map(|item| &item.id);
        let sizes = repo_view.scratch_repo.describe(ids).unwrap_or_default();
        let honours_modes = repo_view.state.flag("core.filemode") != Some(false);
        let commonest = |wanted: &dyn Fn(&DiskEntry) -> bool| {
            let mut counts = BTreeMap::new();
            tree.found
                .iter()
                .filter(|found| wanted(found))
                .for_each(|found| *counts.entry(found.stat.mode).or_insert(0) += 1);
            counts
                .into_iter()
                .max_by_key(|&(mode, count)| (count, mode))
                .map(|(mode, _)| mode)
        };
        let is_plain = |found: &DiskEntry| {
            let plain = found
                .tracked
                .is_some_and(|at| repo_view.index.0[at].mode == git_mode::PLAIN);
            plain
                && found.shape == FileKind::File
                && (!honours_modes || found.stat.mode & 0o100 == 0)
        };
        let plain = commonest(&is_plain).unwrap_or(0o644);
        Self {
            root,
            repo_view,
            modes: Modes {
                plain,
                executable: plain | (plain & 0o444) >> 2,
            },
            conversion,
            blob_sizes: sizes
                .into_iter()
                .map(|object| object.map(|object| object.bytes))
                .collect(),
            honours_modes,
        }
    }

    fn verdict(&self, found: &DiskEntry) -> io::Result<Verdict> {
        let Some(at) = found
            .tracked
            .filter(|_| matches!(found.shape, FileKind::File | FileKind::Link))
        else {
            return Ok(Verdict::Save);
        };
        let item = &self.repo_view.index.0[at];
        let is_link = found.shape == FileKind::Link;
        let same_type = match item.mode {
            git_mode::LINK => is_link,
            git_mode::SUBMODULE => false,
            mode => {
                !is_link
                    && (!self.honours_modes
                        || (mode == git_mode::EXECUTABLE) == (found.stat.mode & 0o100 != 0))
            }
        };
        if !same_type || item.stage != 0 || item.intent_to_add {
            return Ok(Verdict::Edited);
        }
        let untouched = item.is_untouched(&found.stat, self.repo_view.state.index_time);
        let unconverted = match self.conversion {
            Conversion::None => true,
            Conversion::Resizing => self.blob_sizes.get(at) == Some(&Some(found.stat.bytes)),
            Conversion::Any => false,
        };
        let blob_id = if is_link {
            disk::link_blob_id
        } else {
            disk::file_blob_id
        };
        let same_bytes = (untouched && unconverted)
            || blob_id(
                self.repo_view.scratch_repo.format,
                &found.on_disk(self.root),
            )? == item.id;
        let usual_mode = is_link || found.stat.mode == self.modes.of(item.mode);
        Ok(match same_bytes {
            false if !untouched => Verdict::Edited,
            true if usual_mode && item.is_checked_out() && !self.repo_view.is_damaged => {
                Verdict::AsIndex
            }
            _ => Verdict::Save,
        })
    }
}

/// The strongest conversion that any attribute or setting could apply to any file. Overestimating
/// is safe, since it only causes more files to be hashed.
fn conversion(root: &Path, tree: &DiskTree, repo_view: &RepoView) -> Conversion {
    let is_attributes = |path: &&RawPath| path.0.ends_with(b".gitattributes");
    let on_disk = tree
        .found
        .iter()
        .map(|found| &found.path)
        .filter(is_attributes);
    let mut files: Vec<PathBuf> = on_disk.map(|path| root.join(path.to_path())).collect();
    let elsewhere =
        repo_view.pattern_files(root, "core.attributesfile", "attributes", "attributes");
    files.extend(
        elsewhere
            .iter()
            .chain([&"/etc/gitattributes".into()])
            .filter_map(|path| path.real_path().ok()),
    );
    let mut texts: Vec<Vec<u8>> = files
        .iter()
        .filter_map(|file| disk::read(file).ok())
        .collect();
    // The files were checked out under the index's rules, whatever the disk's copy says now.
    let committed: Vec<_> = repo_view
        .index
        .0
        .iter()
        .filter(|item| is_attributes(&&item.path))
        .map(|item| &item.id)
        .collect();
    let collect = |_, content: Option<&mut dyn io::Read>| {
        texts.push(
            content
                .and_then(|content| io::read_to_string(content).ok())
                .unwrap_or("* filter=?".into())
                .into(),
        );
        Ok(())
    };
    if !committed.is_empty()
        && read_blobs(repo_view.scratch_repo.git(), committed, collect).is_err()
    {
        return Conversion::Any;
    }
    let words = texts
        .iter()
        .flat_map(|text| text.split(u8::is_ascii_whitespace));
    let effects =
        words.map(
            |word| match word.split(|&byte| byte == b'=').next().unwrap_or_default() {
                b"filter" | b"working-tree-encoding" => Conversion::Any,
                b"text" | b"eol" | b"crlf" | b"ident" => Conversion::Resizing,
                _ => Conversion::None,
            },
        );
    let configured =
        (repo_view.state.flag("core.autocrlf") == Some(true)).then_some(Conversion::Resizing);
    effects.chain(configured).max().unwrap_or(Conversion::None)
}
