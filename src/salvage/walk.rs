//! One look at every path of a worktree. No file is opened, and no link is followed.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use unicode_normalization::UnicodeNormalization;

use super::allowance::Allowance;
use super::disk::FileStat;
use super::format::Omission;
use super::ignored::IgnoreRules;
use super::index::EntryList;
use super::omission::OmitReason;
use super::raw_path::RawPath;
use super::worktree::has_git;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FileKind {
    File,
    Link,
    Folder,
    /// A folder with a `.git` of its own. It is not entered.
    Repository,
    Special,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct DiskEntry {
    pub path: RawPath,
    pub shape: FileKind,
    /// Recorded for folders too. Otherwise a file that is moved between folders could be missed by
    /// both walks.
    pub stat: FileStat,
    /// Its position in the index.
    pub tracked: Option<usize>,
    /// Never true of what is tracked, nor of a folder that holds something tracked.
    pub ignored: bool,
    /// Its path as the disk spells it, where that differs from git's.
    decomposed: Option<RawPath>,
}

impl DiskEntry {
    /// Where to open it, in the worktree at `root`.
    pub fn on_disk(&self, root: &Path) -> PathBuf {
        root.join(self.decomposed.as_ref().unwrap_or(&self.path).to_path())
    }

    /// Whether it is an ignored log, which a running program may add to all the time.
    pub fn is_ignored_log(&self) -> bool {
        let is_in_logs = self
            .path
            .folders()
            .any(|folder| matches!(RawPath::from(folder).name(), b"log" | b"logs"));
        let name = self.path.name();
        self.ignored && (is_in_logs || name.ends_with(b".log") || name == b"nohup.out")
    }
}

#[derive(Debug, Default)]
pub(super) struct DiskTree {
    /// Absent when the folder is gone.
    pub root: Option<FileStat>,
    /// Level by level, and sorted within each folder.
    pub found: Vec<DiskEntry>,
    pub omitted: Vec<Omission>,
    pub unreadable: Vec<(RawPath, String)>,
}

pub(super) struct Walk<'a> {
    pub root: &'a Path,
    pub index: &'a EntryList,
    pub rules: Arc<IgnoreRules>,
    pub all_ignored: bool,
    /// The root's `.git` is copied like any folder when git cannot read it.
    pub with_git: bool,
    /// Git composes the accents in names that it reads from the disk, as it does on macOS.
    pub precomposes: bool,
}

struct Folder {
    path: RawPath,
    /// Its path as the disk spells it.
    spelled: RawPath,
    rules: Arc<IgnoreRules>,
    /// A pattern matches it or a folder above it, so all that is untracked in it is ignored.
    excluded: bool,
    inside_git: bool,
}

impl Walk<'_> {
    pub fn run(&self) -> DiskTree {
        let mut tree = DiskTree::default();
        match self.root.symlink_metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return tree,
            metadata => tree.root = metadata.ok().map(|metadata| FileStat::of(&metadata)),
        }
        let mut allowance = Allowance::default();
        let rules = Arc::clone(&self.rules);
        let mut level = vec![Folder {
            path: RawPath::default(),
            spelled: RawPath::default(),
            rules,
            excluded: false,
            inside_git: false,
        }];
        while !level.is_empty() {
            let listed: Vec<_> = level.par_iter().map(|folder| self.list(folder)).collect();
            let mut next = Vec::new();
            for (folder, children) in level.iter().zip(listed) {
                let children = children.unwrap_or_else(|error| {
                    tree.unreadable
                        .push((folder.path.clone(), error.to_string()));
                    Vec::new()
                });
                for (found, inner) in children {
                    match self.reason_to_omit(&found, &mut allowance) {
                        Some(reason) => tree.omitted.push(Omission::new(found.path, &reason)),
                        None => {
                            next.extend(inner);
                            tree.found.push(found);
                        }
                    }
                }
            }
            level = next;
        }
        let left_out = allowance.left_out();
        tree.found.retain(|found| !left_out.contains(&found.path));
        let omission = |path| Omission::new(path, &OmitReason::IgnoredPastLimit);
        tree.omitted.extend(left_out.into_iter().map(omission));
        tree
    }

    /// The name that git gives to an entry of `folder`. `names` are all those in that folder.
    fn git_path(&self, folder: &Folder, name: &[u8], names: &BTreeSet<Vec<u8>>) -> RawPath {
        let text = str::from_utf8(name)
            .ok()
            .filter(|text| self.precomposes && !text.is_ascii());
        let composed = text.map(|text| text.nfc().collect::<String>().into_bytes());
        // Only a disk that tells the two forms apart can hold both, and then they are two files.
        folder.path.join(
            composed
                .as_deref()
                .filter(|composed| !names.contains(*composed))
                .unwrap_or(name),
        )
    }

    fn reason_to_omit(&self, found: &DiskEntry, allowance: &mut Allowance) -> Option<OmitReason> {
        match found.shape {
            FileKind::Special => Some(OmitReason::SpecialFile),
            _ if !found.ignored || self.all_ignored => None,
            FileKind::Folder => allowance.refuses_folder(&found.path, &found.on_disk(self.root)),
            FileKind::File | FileKind::Link => {
                allowance.refuses_file(&found.path, found.stat.bytes)
            }
            FileKind::Repository => None,
        }
    }

    fn list(&self, folder: &Folder) -> io::Result<Vec<(DiskEntry, Option<Folder>)>> {
        let on_disk = self.root.join(folder.spelled.to_path());
        let mut entries = Vec::new();
        for entry in on_disk.read_dir()? {
            let entry = entry?;
            match entry.metadata() {
                Ok(metadata) => entries.push((entry.file_name().into_encoded_bytes(), metadata)),
                // Deleting it changed the folder's metadata, so the second walk will notice.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
        }
        let accented = entries
            .iter()
            .map(|(name, _)| name)
            .filter(|name| !name.is_ascii());
        let names: BTreeSet<Vec<u8>> = accented.cloned().collect();
        let mut entries: Vec<_> = entries
            .into_iter()
            .map(|(name, metadata)| (self.git_path(folder, &name, &names), name, metadata))
            .collect();
        entries.retain(|(path, ..)| self.with_git || path.0 != b".git");
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let rules = match entries
            .iter()
            .any(|(path, ..)| path.name() == b".gitignore")
        {
            true => folder
                .rules
                .with(folder.path.clone(), on_disk.join(".gitignore")),
            false => Arc::clone(&folder.rules),
        };
        let within = self.index.below(&folder.path);
        let mut next = within.start;
        let describe = |(path, name, metadata): (RawPath, Vec<u8>, std::fs::Metadata)| {
            let spelled = folder.spelled.join(name);
            let inside_git = folder.inside_git || path.name() == b".git";
            let shape = match metadata.file_type() {
                kind if kind.is_file() => FileKind::File,
                kind if kind.is_symlink() => FileKind::Link,
                kind if !kind.is_dir() => FileKind::Special,
                _ if !inside_git && has_git(&self.root.join(spelled.to_path())) => {
                    FileKind::Repository
                }
                _ => FileKind::Folder,
            };
            // The index is sorted too, so it is usually the entry after the last one found.
            let tracked = (self.index.position(&path, next..within.end.min(next + 1)))
                .or_else(|| self.index.position(&path, next..within.end));
            next = tracked.map_or(next, |at| at + 1);
            let excluded = (tracked.is_none() || metadata.is_dir())
                && !inside_git
                && (folder.excluded || rules.ignores(&path, metadata.file_type()));
            let ignored = excluded && tracked.is_none() && self.index.below(&path).is_empty();
            let inner = (shape == FileKind::Folder).then(|| Folder {
                path: path.clone(),
                spelled: spelled.clone(),
                rules: Arc::clone(&rules),
                excluded,
                inside_git,
            });
            (
                DiskEntry {
                    decomposed: (spelled != path).then_some(spelled),
                    path,
                    shape,
                    stat: FileStat::of(&metadata),
                    tracked,
                    ignored,
                },
                inner,
            )
        };
        Ok(entries.into_iter().map(describe).collect())
    }
}

impl DiskTree {
    /// The paths that differ in `later`. Folders are named only when nothing in them can be.
    pub fn differences(&self, later: &Self) -> Vec<RawPath> {
        // A nested repository has walks of its own.
        let same = |a: &DiskEntry, b: &DiskEntry| {
            a == b || (a.path == b.path && [a.shape, b.shape] == [FileKind::Repository; 2])
        };
        if self.found.len() == later.found.len()
            && self.found.iter().zip(&later.found).all(|(a, b)| same(a, b))
        {
            let agree = self.root == later.root && self.unreadable == later.unreadable;
            return if agree { Vec::new() } else { vec![".".into()] };
        }
        let mut pairs: BTreeMap<&RawPath, Vec<&DiskEntry>> = BTreeMap::new();
        for found in self.found.iter().chain(&later.found) {
            pairs.entry(&found.path).or_default().push(found);
        }
        let changed = pairs
            .into_values()
            .filter(|pair| !matches!(pair[..], [a, b] if same(a, b)))
            .map(|pair| pair[0]);
        let (folders, files): (Vec<_>, Vec<_>) =
            changed.partition(|found| found.shape == FileKind::Folder);
        if files.is_empty() { folders } else { files }
            .into_iter()
            .map(|found| found.path.clone())
            .collect()
    }
}
