//! Learning more about a version of a file, wherever the model holds that version.

use super::entry::Entry;
use super::world::World;
use crate::paths::AbsPath;

impl World {
    /// Replaces what is known of the file at `path`, which has not changed. The index, stashes and
    /// commits that took the file at this revision learn the same.
    pub fn teach(&mut self, path: &AbsPath, entry: Entry) {
        let old = self.get(path);
        let entry = Entry { revision: old.revision, ..entry };
        self.set(path, entry.clone());
        if old.revision == 0 || old.sure_bytes().is_some() {
            return;
        }
        let setting = self.setting.clone();
        let is_same = |other: &Entry| other.revision == old.revision && other.sure_bytes().is_none();
        if is_same(&self.git.index.get(&setting, path)) {
            self.git.index.changes.insert_mut(path.clone(), entry.clone());
        }
        let stashed = self.git.stashes.iter_mut().flat_map(|stash| &mut stash.files).filter(|file| file.path == *path);
        for held in
            stashed.flat_map(|file| [&mut file.head, &mut file.staged, &mut file.work]).filter(|held| is_same(held))
        {
            *held = entry.clone();
        }
        for index in 0..self.git.commits.len() {
            if self.git.commits[index].tree.changes.get(path).is_some_and(is_same) {
                self.git.update_commit(index, |commit| commit.tree.changes.insert_mut(path.clone(), entry.clone()));
            }
        }
    }
}
