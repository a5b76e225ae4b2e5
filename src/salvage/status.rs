//! The status of each path, in the two letters of `git status --porcelain --no-renames`.

use std::collections::BTreeMap;

use super::changes::Changes;
use super::format::{Contents, EntryKind};
use super::index::{EntryList, IndexEntry};
use super::raw_path::RawPath;
use super::repo_view::RepoView;
use super::walk::{DiskTree, FileKind};
use crate::git::object::mode as git_mode;

const UNTRACKED: [u8; 2] = *b"??";
const IGNORED: [u8; 2] = *b"!!";

#[derive(Debug, Default)]
pub(super) struct WorktreeStatus {
    pub tracked: BTreeMap<RawPath, [u8; 2]>,
    pub others: BTreeMap<RawPath, [u8; 2]>,
}

impl WorktreeStatus {
    /// `moved` lists the submodules that are dirty or at another commit.
    pub fn new(
        tree: &DiskTree,
        changes: &Changes,
        repo_view: Option<&RepoView>,
        moved: &[RawPath],
    ) -> Self {
        let mut status = Self::default();
        for found in tree
            .found
            .iter()
            .filter(|found| found.tracked.is_none() && found.shape != FileKind::Folder)
        {
            let path = if found.shape == FileKind::Repository {
                found.path.join("")
            } else {
                found.path.clone()
            };
            status
                .others
                .insert(path, if found.ignored { IGNORED } else { UNTRACKED });
        }
        if let Some(repo_view) = repo_view {
            status.add_unstaged(changes, &repo_view.index, moved);
            status.add_staged(repo_view);
        }
        status
    }

    fn letters(&mut self, path: &RawPath) -> &mut [u8; 2] {
        self.tracked.entry(path.clone()).or_insert(*b"  ")
    }

    fn add_unstaged(&mut self, changes: &Changes, index: &EntryList, moved: &[RawPath]) {
        for (path, kind, item) in changes
            .entries
            .iter()
            .filter_map(|(path, kind)| Some((path, kind, index.get(path)?)))
        {
            self.letters(path)[1] = match kind {
                EntryKind::Repository { .. } if moved.contains(path) => b'M',
                EntryKind::Repository { .. } | EntryKind::Directory { .. }
                    if item.mode == git_mode::SUBMODULE =>
                {
                    b' '
                }
                EntryKind::Absent | EntryKind::Directory { .. } | EntryKind::Repository { .. } => {
                    b'D'
                }
                _ if item.intent_to_add => b'A',
                _ if !changes.edited.contains(path) => b' ',
                EntryKind::Link { .. } => change_letter(item.mode, git_mode::LINK),
                EntryKind::File { .. } => change_letter(item.mode, git_mode::PLAIN),
            };
        }
        self.tracked.retain(|_, letters| letters != b"  ");
    }

    fn add_staged(
        &mut self,
        RepoView {
            index,
            base,
            staged,
            ..
        }: &RepoView,
    ) {
        let staged: Vec<&IndexEntry> = staged.iter().map(|&at| &index.0[at]).collect();
        for stages in staged.chunk_by(|a, b| a.path == b.path) {
            let (item, old) = (stages[0], base.get(&stages[0].path));
            match stages.iter().fold(0, |mask, item| mask | 1 << item.stage) >> 1 {
                0 if item.intent_to_add && old.is_some() => self.letters(&item.path)[0] = b'D',
                0 if item.intent_to_add => {}
                0 => {
                    self.letters(&item.path)[0] =
                        old.map_or(b'A', |old| change_letter(old.mode, item.mode))
                }
                mask => {
                    *self.letters(&item.path) =
                        *[b"DD", b"AU", b"UD", b"UA", b"DU", b"AA", b"UU"][(mask - 1) % 7]
                }
            }
        }
        let mut rest = index.0.iter().peekable();
        let mut sparse_folder: Option<&RawPath> = None;
        for old in &base.0 {
            while rest.next_if(|item| item.path < old.path).is_some() {}
            let kept = rest.peek().is_some_and(|item| item.path == old.path);
            if old.mode == git_mode::FOLDER {
                sparse_folder = if kept { Some(&old.path) } else { sparse_folder };
            } else if !kept
                && !sparse_folder.is_some_and(|folder| old.path.0.starts_with(&folder.0))
            {
                self.letters(&old.path)[0] = b'D';
            }
        }
    }

    pub fn rows(&self) -> impl Iterator<Item = (&RawPath, &[u8; 2])> {
        self.tracked.iter().chain(&self.others)
    }

    pub fn serialize(&self) -> Vec<u8> {
        self.rows()
            .flat_map(|(path, letters)| [&letters[..], b" ", &path.0, b"\0"].concat())
            .collect()
    }

    pub fn count_into(&self, contents: &mut Contents) {
        for (_, letters) in self.rows() {
            match letters {
                &UNTRACKED => contents.untracked += 1,
                &IGNORED => contents.ignored += 1,
                [b'U', _] | [_, b'U'] | b"AA" | b"DD" => contents.conflicted += 1,
                [staged, unstaged] => {
                    contents.staged += usize::from(*staged != b' ');
                    contents.unstaged += usize::from(*unstaged != b' ');
                }
            }
        }
    }
}

fn change_letter(old_mode: u32, new_mode: u32) -> u8 {
    if old_mode >> 12 == new_mode >> 12 {
        b'M'
    } else {
        b'T'
    }
}
