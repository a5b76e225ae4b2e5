//! Which folders exist, and how fully their contents are known.

use std::collections::BTreeMap;

use super::entry::Body;
use super::tree::Base;
use super::version_id::VersionId;
use super::world::World;
use crate::base::paths::AbsPath;
use crate::git::object::mode;

#[derive(Clone, Copy, Debug)]
pub(super) struct Folder {
    exists: bool,
    /// Marks when the folder was last known to be empty.
    emptied: Option<VersionId>,
}

pub struct Listing {
    /// Each name, and whether it is a folder.
    pub names: BTreeMap<String, bool>,
    /// There is no sign of anything else in the folder.
    pub complete: bool,
}

/// Whether a folder that a command makes or enters was there before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FolderAge {
    /// It was not, so it is known to be empty.
    New,
    MayHaveExisted,
}

impl FolderAge {
    pub fn new_if(condition: bool) -> Self {
        if condition {
            Self::New
        } else {
            Self::MayHaveExisted
        }
    }
}

impl World {
    /// `None` when nothing shows whether there is a folder at `path`.
    pub fn is_folder(&self, path: &AbsPath) -> Option<bool> {
        let marked = self.folders.get(path).map(|folder| folder.exists);
        let holds_a_file = || {
            self.work
                .changes_in(path)
                .any(|(inner, entry)| inner != path && entry.exists())
        };
        let in_base = || {
            marked.is_none()
                && self.work.base_folder(&self.context, path).is_some()
                && self.emptied_at(path).is_none()
        };
        let well_known = self.now.cwd.is_within(path)
            || self.context.top.is_within(path)
            || ["/tmp", "/var/tmp"].contains(&&**path);
        if marked == Some(true) || holds_a_file() || in_base() || (well_known && marked.is_none()) {
            return Some(true);
        }
        matches!(
            self.get(path).body,
            Body::Bytes(_) | Body::ExistsUnread | Body::Absent
        )
        .then_some(false)
    }

    pub fn make_folder(&mut self, path: &AbsPath, age: FolderAge) {
        self.note_spelling(path);
        let emptied = if age == FolderAge::New {
            Some(VersionId::next())
        } else {
            self.folders.get(path).and_then(|folder| folder.emptied)
        };
        self.folders.insert_mut(
            path.clone(),
            Folder {
                exists: true,
                emptied,
            },
        );
        for above in path.ancestors() {
            let emptied = self.folders.get(&above).and_then(|folder| folder.emptied);
            self.folders.insert_mut(
                above,
                Folder {
                    exists: true,
                    emptied,
                },
            );
        }
    }

    /// Removes a folder and every file in it.
    pub fn remove_folder(&mut self, path: &AbsPath) {
        self.work
            .files_in(&self.context, path)
            .iter()
            .for_each(|file| self.remove(file));
        for inner in self.folders_in(path) {
            self.folders.remove_mut(&inner);
        }
        self.folders.insert_mut(
            path.clone(),
            Folder {
                exists: false,
                emptied: Some(VersionId::next()),
            },
        );
    }

    /// The folders at or below `path` that commands made or used.
    pub fn folders_in(&self, path: &AbsPath) -> Vec<AbsPath> {
        let from = self
            .folders
            .range(path.clone()..)
            .take_while(|(inner, _)| inner.starts_with(&**path));
        from.filter(|(inner, folder)| folder.exists && inner.is_within(path))
            .map(|(inner, _)| inner.clone())
            .collect()
    }

    /// When `path`, or a folder above it, was last known to be empty.
    pub(super) fn emptied_at(&self, path: &AbsPath) -> Option<VersionId> {
        if self.folders.is_empty() {
            return None;
        }
        std::iter::once(path.clone())
            .chain(path.ancestors())
            .filter_map(|place| self.folders.get(&place)?.emptied)
            .max()
    }

    pub fn list(&self, folder: &AbsPath) -> Listing {
        let mut names = BTreeMap::new();
        let tree = self
            .work
            .base_folder(&self.context, folder)
            .and_then(|tree| self.context.repository.as_ref()?.tree(tree));
        for entry in tree.iter().flat_map(|entries| entries.iter()) {
            let name = String::from_utf8_lossy(&entry.name).into_owned();
            let path = folder.join(&name);
            if entry.mode == mode::FOLDER && self.is_folder(&path) == Some(true)
                || entry.mode != mode::FOLDER && !self.work.changes.contains_key(&path)
            {
                names.insert(name, entry.mode == mode::FOLDER);
            }
        }
        let files = self
            .work
            .changes_in(folder)
            .filter(|(_, entry)| entry.exists())
            .map(|(path, _)| (path.clone(), false));
        for (path, is_folder) in
            files.chain(self.folders_in(folder).into_iter().map(|path| (path, true)))
        {
            match path.below(folder).map(|rest| {
                rest.split_once('/')
                    .map_or((rest, is_folder), |(name, _)| (name, true))
            }) {
                Some(("", _)) | None => {}
                Some((name, is_folder)) => drop(names.insert(name.to_owned(), is_folder)),
            }
        }
        let emptied = self.emptied_at(folder);
        let tracked = self.work.base != Base::Unknown
            && self.context.in_checkout(folder).is_some()
            && !self.is_ignored_folder(folder);
        let may_have_new_files = self.work.pending_doubts.iter().any(|pending| {
            let overlaps = folder.is_within(&pending.scope.folder())
                || pending.scope.folder().parent().as_ref() == Some(folder);
            pending.scope.creates
                && overlaps
                && emptied.is_none_or(|emptied| pending.doubt.version > emptied)
        });
        let has_unknown_entries = self.work.changes_in(folder).any(|(path, entry)| {
            entry.body == Body::NoInformation && path.parent().as_ref() == Some(folder)
        });
        let fresh = emptied.is_some_and(|emptied| emptied > self.last_program);
        Listing {
            names,
            complete: !has_unknown_entries && (fresh || (tracked && !may_have_new_files)),
        }
    }
}
