//! Learning more about a version of a file, wherever the model holds that version.

use super::entry::Entry;
use super::world::World;
use crate::base::paths::AbsPath;

impl World {
    /// Replaces what is known of the file at `path`, which has not changed. The index, stashes and
    /// commits that took the file at this revision learn the same.
    pub fn refine_version(&mut self, path: &AbsPath, entry: Entry) {
        let old = self.get(path);
        let entry = Entry {
            version: old.version,
            ..entry
        };
        self.set(path, entry.clone());
        if old.version.is_original() || old.sure_bytes().is_some() {
            return;
        }
        let context = self.context.clone();
        let is_same = |other: &Entry| other.version == old.version && other.sure_bytes().is_none();
        if is_same(&self.git.index.get(&context, path)) {
            self.git
                .index
                .changes
                .insert_mut(path.clone(), entry.clone());
        }
        let stashed = self
            .git
            .stashes
            .iter_mut()
            .flat_map(|stash| &mut stash.files)
            .filter(|file| file.path == *path);
        for held in stashed
            .flat_map(|file| [&mut file.head, &mut file.staged, &mut file.work])
            .filter(|held| is_same(held))
        {
            *held = entry.clone();
        }
        for index in self.git.commit_indexes() {
            if self.git.commits[index]
                .tree
                .changes
                .get(path)
                .is_some_and(is_same)
            {
                self.git.update_commit(index, |commit| {
                    commit.tree.changes.insert_mut(path.clone(), entry.clone())
                });
            }
        }
    }
}
