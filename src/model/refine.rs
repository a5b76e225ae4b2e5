//! Spreads what was learned about a version of a file to every place that holds that version.
//!
//! A file may be staged, stashed or committed while its bytes are unknown, and be seen only later.

use super::checkout::CommitRef;
use super::entry::Entry;
use super::tree::Tree;
use super::world::World;
use crate::base::paths::AbsPath;

impl Entry {
    /// Whether this is the same version as `learned`, and its bytes are unknown or in doubt.
    ///
    /// Unchanged files all share one id, whichever commit they come from, so they never match.
    fn is_unsure_copy_of(&self, learned: &Self) -> bool {
        self.version.is_changed() && self.version == learned.version && self.sure_bytes().is_none()
    }
}

impl Tree {
    fn can_learn(&self, path: &AbsPath, learned: &Entry) -> bool {
        self.changes
            .get(path)
            .is_some_and(|own| own.is_unsure_copy_of(learned))
    }

    /// Puts `learned` at `path`, if this tree holds an unsure copy of the same version there.
    pub fn refine(&mut self, path: &AbsPath, learned: &Entry) {
        if self.can_learn(path, learned) {
            self.changes.insert_mut(path.clone(), learned.clone());
        }
    }

    /// Refines each unsure file from the confirmed ones in `work`.
    fn refine_from(&mut self, work: &Self) {
        for (path, own) in &self.changes.clone() {
            if own.sure_bytes().is_none()
                && let Some(learned) = work.changes.get(path).filter(|entry| entry.confirmed)
            {
                self.refine(path, learned);
            }
        }
    }
}

impl World {
    /// Replaces what is known of the file at `path`, which has not changed. The index, stashes and
    /// commits that hold the same version learn the same.
    pub fn refine_version(&mut self, path: &AbsPath, entry: Entry) {
        let old = self.get(path);
        let learned = Entry {
            version: old.version,
            ..entry
        };
        self.set(path, learned.clone());
        if !old.is_unsure_copy_of(&learned) {
            return;
        }
        // The index may hold the version only through a pending doubt, which `get` applies.
        if self
            .git
            .index
            .get(&self.context, path)
            .is_unsure_copy_of(&learned)
        {
            self.git
                .index
                .changes
                .insert_mut(path.clone(), learned.clone());
        }
        let stashed = self
            .git
            .stashes
            .iter_mut()
            .flat_map(|stash| &mut stash.files);
        for file in stashed.filter(|file| file.path == *path) {
            for held in [&mut file.head, &mut file.staged, &mut file.work] {
                if held.is_unsure_copy_of(&learned) {
                    *held = learned.clone();
                }
            }
        }
        for index in self.git.commit_indexes() {
            // Updating a commit copies it, so ask first.
            if self.git.commits[index].tree.can_learn(path, &learned) {
                self.git
                    .update_commit(index, |commit| commit.tree.refine(path, &learned));
            }
        }
    }

    /// Refines the index, and an unproven HEAD, from the working files that were confirmed since.
    pub fn share_what_was_learned(&mut self) {
        self.git.index.refine_from(&self.work);
        if let CommitRef::Session(index) = self.git.head
            && self.git.id_of(self.git.head).is_none()
        {
            self.git
                .update_commit(index, |commit| commit.tree.refine_from(&self.work));
        }
    }
}
