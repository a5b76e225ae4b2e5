//! One look at every path of a worktree. No file is opened, and no link is followed.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::disk::FileStat;
use super::format::Omission;
use super::ignored::{IgnoreRules, IgnoredBudget};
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
}

struct Folder {
    path: RawPath,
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
        let mut budget = IgnoredBudget::default();
        let rules = Arc::clone(&self.rules);
        let mut level = vec![Folder {
            path: RawPath::default(),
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
                    match self.reason_to_omit(&found, &mut budget) {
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
        tree
    }

    fn reason_to_omit(&self, found: &DiskEntry, budget: &mut IgnoredBudget) -> Option<OmitReason> {
        match found.shape {
            FileKind::Special => Some(OmitReason::SpecialFile),
            _ if !found.ignored || self.all_ignored => None,
            FileKind::Folder => budget.refuses_folder(&self.root.join(found.path.to_path())),
            FileKind::File | FileKind::Link => budget.refuses_file(found.stat.bytes),
            FileKind::Repository => None,
        }
    }

    fn list(&self, folder: &Folder) -> io::Result<Vec<(DiskEntry, Option<Folder>)>> {
        let on_disk = self.root.join(folder.path.to_path());
        let mut entries = Vec::new();
        for entry in on_disk.read_dir()? {
            let entry = entry?;
            match entry.metadata() {
                Ok(metadata) => entries.push((
                    folder.path.join(entry.file_name().as_encoded_bytes()),
                    metadata,
                )),
                // Deleting it changed the folder's metadata, so the second walk will notice.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
        }
        entries.retain(|(path, _)| self.with_git || path.0 != b".git");
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let rules = match entries.iter().any(|(path, _)| path.name() == b".gitignore") {
            true => folder
                .rules
                .with(folder.path.clone(), on_disk.join(".gitignore")),
            false => Arc::clone(&folder.rules),
        };
        let within = self.index.below(&folder.path);
        let mut next = within.start;
        let describe = |(path, metadata): (RawPath, std::fs::Metadata)| {
            let inside_git = folder.inside_git || path.name() == b".git";
            let shape = match metadata.file_type() {
                kind if kind.is_file() => FileKind::File,
                kind if kind.is_symlink() => FileKind::Link,
                kind if !kind.is_dir() => FileKind::Special,
                _ if !inside_git && has_git(&self.root.join(path.to_path())) => {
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
                rules: Arc::clone(&rules),
                excluded,
                inside_git,
            });
            (
                DiskEntry {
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
