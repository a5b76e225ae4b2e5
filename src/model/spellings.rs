//! Finds the real spelling of a path on a disk that ignores case, as macOS and Windows do.

use super::entry::Entry;
use super::tree::Base;
use super::world::World;
use crate::base::paths::{AbsPath, Platform};

impl World {
    fn ignores_case(&self) -> bool {
        self.now.platform != Platform::Linux
    }

    /// Remembers how a file or folder is spelled, and the folders above it.
    pub(super) fn note_spelling(&mut self, path: &AbsPath) {
        if !self.ignores_case() {
            return;
        }
        for place in std::iter::once(path.clone()).chain(path.ancestors()) {
            let folded = place.to_lowercase();
            if self.spellings.get(&folded) == Some(&place) {
                break;
            }
            self.spellings.insert_mut(folded, place);
        }
    }

    /// `path`, with each part spelled as the file or folder that is already there.
    pub(super) fn as_spelled_on_disk(&self, path: AbsPath) -> AbsPath {
        if !self.ignores_case() || self.has_file(&path) {
            return path;
        }
        let mut spelled = AbsPath::new("/");
        for name in path.split('/').filter(|name| !name.is_empty()) {
            spelled = self.child(&spelled, name);
        }
        spelled
    }

    /// The new path, if moving `source` to `target` changes only the case of its name.
    pub fn respelling(&self, source: &AbsPath, target: &AbsPath) -> Option<AbsPath> {
        let old = self.follow_parent_links(source);
        let is_same = old == self.follow_parent_links(target) && old.name() != target.name();
        is_same.then(|| old.parent().map(|folder| folder.join(target.name())))?
    }

    /// Gives a file or a folder the path that `respelling` returned.
    pub fn respell(&mut self, source: &AbsPath, new: &AbsPath) {
        let old = self.follow_parent_links(source);
        for path in self.work.files_in(&self.context, &old) {
            let entry = self.get(&path);
            self.remove(&path);
            self.change(&new.join(path.below(&old).unwrap_or_default()), entry);
        }
        if self.is_folder(&old) == Some(true) {
            self.remove_folder(&old);
        }
    }

    fn child(&self, folder: &AbsPath, name: &str) -> AbsPath {
        let given = folder.join(name);
        let is_there = |path: &AbsPath| self.has_file(path) || self.is_folder(path) == Some(true);
        let remembered = self.spellings.get(&given.to_lowercase()).cloned();
        let mut others = remembered
            .into_iter()
            .chain(self.spellings_in_base(folder, name))
            .filter(|other| *other != given);
        match others.find(is_there) {
            Some(other) if !is_there(&given) => other,
            _ => given,
        }
    }

    fn spellings_in_base(&self, folder: &AbsPath, name: &str) -> Vec<AbsPath> {
        let tree = self.work.base_folder(&self.context, folder);
        let entries = tree.and_then(|tree| self.context.repository.as_ref()?.tree(tree));
        let folded = name.to_lowercase();
        let names = entries.iter().flat_map(|entries| entries.iter());
        names
            .map(|entry| String::from_utf8_lossy(&entry.name))
            .filter(|own| own.len() == name.len() && own.to_lowercase() == folded)
            .map(|own| folder.join(&own))
            .collect()
    }

    /// Like `get(path).exists()`, without reading the file from git.
    fn has_file(&self, path: &AbsPath) -> bool {
        let in_base = || {
            let Base::Commit(commit) = self.work.base else {
                return None;
            };
            let (bits, _) = self.context.entry_in(commit, path)?;
            Some(bits != crate::git::object::mode::FOLDER)
        };
        let changed = self.work.changes.get(path).map(Entry::exists);
        changed.or_else(in_base).unwrap_or(false)
    }
}
