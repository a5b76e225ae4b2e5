//! What happens to the working files when git moves HEAD or restores them.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::checkout::Revision;
use super::entry::{Body, Cause, Entry, next_revision};
use super::tree::{Base, Cloud, Tree};
use super::world::World;
use crate::paths::{AbsPath, Platform};

impl World {
    /// What a tree has at `path`, to put on the disk.
    pub fn checked_out(&self, tree: &Tree, path: &AbsPath) -> Entry {
        let mut entry = tree.get(&self.setting, path);
        entry.assumed.line_endings |= self.setting.platform == Platform::Windows && entry.exists();
        match (&entry.body, self.first_seen.get(path).filter(|_| entry.doubt.is_none())) {
            (Body::Unlisted, _) => Entry::of(Body::Absent),
            (Body::Unseen, Some(first)) if !first.exists() => first.clone(),
            (Body::Unseen, Some(first)) => self.restored_blindly(first, "this is how it was first seen"),
            _ => entry,
        }
    }

    fn restored_blindly(&self, best: &Entry, which: &str) -> Entry {
        let doubt = self.new_doubt(format!("git restored it from a commit that is not at hand; {which}"), Cause::Other);
        Entry { doubt: Some(doubt), revision: 0, confirmed: false, ..best.clone() }
    }

    /// Like `checked_out`, but with what the disk tells where it has the same file or nothing else is known.
    pub fn entry_to_restore(&self, tree: &Tree, path: &AbsPath) -> Entry {
        let (wanted, work) = (self.checked_out(tree, path), self.get(path));
        let is_same = wanted.same_as(&work)
            && (wanted.revision > 0 || wanted.sure_bytes().is_some() && work.sure_bytes().is_some());
        match wanted.body {
            _ if is_same => work,
            Body::Unseen if work.exists() => {
                let best = self.restored_blindly(&work, "this is how it was before");
                Entry { revision: if work.revision == 0 { 0 } else { next_revision() }, ..best }
            }
            _ => wanted,
        }
    }

    /// Puts a file that git had on the disk, keeping its revision so that it still counts as that file.
    pub fn put_back(&mut self, path: &AbsPath, mut entry: Entry) {
        let work = self.get(path);
        let is_alike =
            entry.body == work.body && entry.mode == work.mode && entry.doubt.is_none() && work.doubt.is_none();
        if (entry.is_absent() && work.is_absent()) || (is_alike && entry.bytes().is_some()) {
            return;
        }
        if entry.is_absent() {
            entry.body = Body::Absent;
        }
        let in_base = Tree::of(self.work.base).get(&self.setting, path);
        if entry.revision == 0 && (entry.is_absent() || !entry.same_as(&in_base)) {
            entry.revision = next_revision();
        }
        self.set(path, entry);
    }

    /// Moves HEAD as `git checkout` does: files without local changes follow it, and the others stay.
    pub fn move_head(&mut self, target: Revision) {
        let (setting, before) = (self.setting.clone(), self.clone());
        let (old, new) = (self.head_tree(), self.tree_of(target));
        let staged: BTreeSet<AbsPath> = before.git.index.differences(&old, &setting).into_iter().collect();
        self.git.index = Tree { clouds: carried(&before.git.index, &old, &new), ..new.clone() };
        for path in &staged {
            self.git.index.changes.insert_mut(path.clone(), before.git.index.get(&setting, path));
        }
        for path in before.paths_not_in_base(&old, &new) {
            let (work, was, becomes) = (before.get(&path), old.get(&setting, &path), new.get(&setting, &path));
            let unchanged = was.same_as(&becomes) && (was.body == Body::Unseen) == (becomes.body == Body::Unseen);
            // A file that was only in doubt may well have had no local change.
            let looks_clean = work.bytes().is_some() && work.body == was.body && work.mode == was.mode;
            let is_clean = (work.same_as(&was) || looks_clean || work.is_absent()) && !staged.contains(&path);
            let is_there = work.same_as(&becomes)
                && (becomes.sure_bytes().is_some() || becomes.is_absent() || becomes.revision > 0);
            if is_clean && !unchanged && !is_there {
                let taken = self.checked_out(&new, &path);
                let doubt = work.doubt.as_ref().filter(|_| !work.same_as(&was));
                self.set(&path, doubt.map_or_else(|| taken.clone(), |doubt| taken.doubted(doubt)));
            } else if !self.work.changes.contains_key(&path) {
                self.work.changes.insert_mut(path, work);
            }
        }
        self.work.clouds = carried(&before.work, &old, &new);
        self.git.head = target;
        self.change_base(new.base, &before);
    }

    /// Moves HEAD as `git reset --hard` does: only untracked files stay.
    pub fn force_head(&mut self, target: Revision) {
        let (before, new) = (self.clone(), self.tree_of(target));
        let paths = before.paths_not_in_base(&before.git.index, &new);
        let stays = |path: &AbsPath| before.is_tracked(path) == Some(false) && before.is_in(&new, path) == Some(false);
        let may_be_untracked = |path: &AbsPath| {
            before.git.index.get(&before.setting, path).doubt.is_some()
                && before.is_in(&before.head_tree(), path) != Some(true)
        };
        let after = |path: &AbsPath| match (before.get(path), before.entry_to_restore(&new, path)) {
            (work, _) if stays(path) => work,
            (work, wanted) if work.exists() && wanted.is_absent() && may_be_untracked(path) => {
                work.doubted(&before.new_doubt("git removed it if it was tracked", Cause::Other))
            }
            (_, wanted) => wanted,
        };
        let entries: Vec<(AbsPath, Entry)> = paths.into_iter().map(|path| (path.clone(), after(&path))).collect();
        // A program that may have made files may have made untracked ones.
        let kept = before
            .work
            .clouds
            .iter()
            .filter(|cloud| cloud.reach.creates || !cloud.reach.folder().is_within(&before.setting.top));
        let mut work = Tree { clouds: Arc::new(kept.cloned().collect()), base: new.base, ..before.work.clone() };
        new.clouds.iter().for_each(|cloud| work.add_cloud(cloud.clone()));
        self.work = work;
        for (path, entry) in entries {
            self.work.changes.insert_mut(path.clone(), before.get(&path));
            if !stays(&path) {
                self.put_back(&path, entry);
            }
        }
        (self.git.head, self.git.index) = (target, new.clone());
        self.change_base(new.base, &before);
    }

    /// The paths that a change of base alone would not bring from `old` to `new`.
    fn paths_not_in_base(&self, old: &Tree, new: &Tree) -> BTreeSet<AbsPath> {
        let mut paths = self.work.candidates(old, &self.setting);
        paths.extend(new.changes.keys().filter(|path| self.setting.in_checkout(path).is_some()).cloned());
        paths
    }

    fn change_base(&mut self, base: Base, before: &Self) {
        self.work.base = base;
        self.drop_emptied_folders(before);
        if base == before.work.base || self.folders.is_empty() {
            return;
        }
        for path in Tree::of(base).candidates(&Tree::of(before.work.base), &self.setting) {
            let folder = path.parent().filter(|folder| self.is_folder(folder) == Some(false));
            if let Some(folder) = folder.filter(|_| self.get(&path).exists()) {
                self.make_folder(&folder, false);
            }
        }
    }

    /// Git removes a folder along with its last file.
    pub fn drop_emptied_folders(&mut self, before: &Self) {
        let removed = self
            .touched_since(before)
            .into_iter()
            .filter(|path| self.get(path).is_absent() && before.get(path).exists());
        let folders: BTreeSet<AbsPath> = removed.flat_map(|path| path.ancestors()).collect();
        folders.iter().rev().for_each(|folder| self.drop_if_empty(folder));
    }

    pub fn drop_if_empty(&mut self, folder: &AbsPath) {
        let is_inner = self.setting.in_checkout(folder).is_some()
            && !self.now.cwd.is_within(folder)
            && *folder != self.setting.top;
        if is_inner && matches!(self.list(folder), listing if listing.complete && listing.names.is_empty()) {
            self.remove_folder(folder);
        }
    }
}

/// The doubts over `tree` once its commit is `new` and no longer `old`.
fn carried(tree: &Tree, old: &Tree, new: &Tree) -> Arc<Vec<Cloud>> {
    let is_in = |other: &Tree, cloud: &Cloud| {
        other.clouds.iter().any(|own| Arc::ptr_eq(&own.doubt, &cloud.doubt) && own.reach == cloud.reach)
    };
    let local = tree.clouds.iter().filter(|cloud| !is_in(old, cloud) && !is_in(new, cloud));
    Arc::new(new.clouds.iter().chain(local).cloned().collect())
}
