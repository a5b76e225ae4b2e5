//! What happens to the working files when git moves HEAD or restores them.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::checkout::CommitRef;
use super::entry::{Body, Cause, Entry};
use super::folders::FolderAge;
use super::tree::{Base, PendingDoubt, Tree};
use super::version_id::VersionId;
use super::world::World;
use crate::base::paths::{AbsPath, Platform};
use crate::facts::reason::FileReason;

impl World {
    /// What a tree has at `path`, to put on the disk.
    pub fn checked_out(&self, tree: &Tree, path: &AbsPath) -> Entry {
        let mut entry = tree.get(&self.context, path);
        entry.assumed.line_endings |= self.context.platform == Platform::Windows && entry.exists();
        match (
            &entry.body,
            self.first_seen.get(path).filter(|_| entry.doubt.is_none()),
        ) {
            (Body::NotInGit, _) => Entry::of(Body::Absent),
            (Body::NoInformation, Some(first)) if !first.exists() => first.clone(),
            (Body::NoInformation, Some(first)) => {
                let restored =
                    self.restored_from_unknown_commit(first, FileReason::RestoredAsFirstSeen);
                // A commit that may have changed the file no longer holds its first version.
                let mut pending = tree.pending_doubts.iter();
                match pending.rfind(|pending| pending.scope.covers(path)) {
                    Some(pending) => Entry {
                        version: pending.doubt.version,
                        ..restored
                    },
                    None => restored,
                }
            }
            _ => entry,
        }
    }

    fn restored_from_unknown_commit(&self, best: &Entry, reason: FileReason) -> Entry {
        let doubt = self.new_doubt(reason, Cause::Other);
        Entry {
            doubt: Some(doubt),
            version: VersionId::ORIGINAL,
            confirmed: false,
            ..best.clone()
        }
    }

    /// Like `checked_out`, but uses the working file if that is the same version, or if the tree
    /// tells nothing.
    pub fn entry_to_restore(&self, tree: &Tree, path: &AbsPath) -> Entry {
        let (wanted, work) = (self.checked_out(tree, path), self.get(path));
        let is_same = wanted.same_as(&work)
            && (wanted.version.is_changed()
                || wanted.sure_bytes().is_some() && work.sure_bytes().is_some());
        match wanted.body {
            _ if is_same => work,
            Body::NoInformation if work.exists() => {
                let best = self.restored_from_unknown_commit(&work, FileReason::RestoredAsBefore);
                Entry {
                    version: if work.version.is_original() {
                        VersionId::ORIGINAL
                    } else {
                        VersionId::next()
                    },
                    ..best
                }
            }
            _ => wanted,
        }
    }

    /// Writes a file from git to the modelled disk. It keeps its version id, so that it still
    /// matches the copy in git.
    pub fn put_back(&mut self, path: &AbsPath, mut entry: Entry) {
        let work = self.get(path);
        let is_alike = entry.body == work.body
            && entry.mode == work.mode
            && entry.doubt.is_none()
            && work.doubt.is_none();
        if (entry.is_absent() && work.is_absent()) || (is_alike && entry.bytes().is_some()) {
            return;
        }
        if entry.is_absent() {
            entry.body = Body::Absent;
        }
        let in_base = Tree::of(self.work.base).get(&self.context, path);
        if entry.version.is_original() && (entry.is_absent() || !entry.same_as(&in_base)) {
            entry.version = VersionId::next();
        }
        self.set(path, self.as_written_by_git(path, entry));
    }

    /// Makes the index hold what HEAD has at `path`.
    pub fn unstage(&mut self, path: &AbsPath) {
        match self.head_tree().changes.get(path) {
            Some(committed) => self
                .git
                .index
                .changes
                .insert_mut(path.clone(), committed.clone()),
            None => drop(self.git.index.changes.remove_mut(path)),
        }
    }

    /// Moves HEAD as `git checkout` does: files without local changes follow it, and the others
    /// stay.
    pub fn move_head(&mut self, target: CommitRef) {
        let (context, before) = (self.context.clone(), self.clone());
        let (old, new) = (self.head_tree(), self.tree_of(target));
        let staged: BTreeSet<AbsPath> = before
            .git
            .index
            .differences(&old, &context)
            .into_iter()
            .collect();
        self.git.index = Tree {
            pending_doubts: carry_pending_doubts(&before.git.index, &old, &new),
            ..new.clone()
        };
        for path in &staged {
            self.git
                .index
                .changes
                .insert_mut(path.clone(), before.git.index.get(&context, path));
        }
        // A version that all three trees hold stays as it is.
        for path in before.paths_not_in_base(&old, &new, Entry::is_same_sure_version) {
            let (work, was, becomes) = (
                before.get(&path),
                old.get(&context, &path),
                new.get(&context, &path),
            );
            let unchanged = was.same_as(&becomes)
                && (was.body == Body::NoInformation) == (becomes.body == Body::NoInformation);
            // A file that was only in doubt may well have had no local change.
            let looks_clean =
                work.bytes().is_some() && work.body == was.body && work.mode == was.mode;
            let is_clean =
                (work.same_as(&was) || looks_clean || work.is_absent()) && !staged.contains(&path);
            let is_there = work.same_as(&becomes)
                && (becomes.sure_bytes().is_some()
                    || becomes.is_absent()
                    || becomes.version.is_changed());
            if is_clean && !unchanged && !is_there {
                let taken = self.as_written_by_git(&path, self.checked_out(&new, &path));
                let doubt = work.doubt.as_ref().filter(|_| !work.same_as(&was));
                let doubted = |doubt| Entry {
                    doubted_in_bulk: work.doubted_in_bulk,
                    ..taken.doubted(doubt)
                };
                self.set(&path, doubt.map_or_else(|| taken.clone(), doubted));
            } else if !self.work.changes.contains_key(&path) {
                self.work.changes.insert_mut(path, work);
            }
        }
        self.work.pending_doubts = carry_pending_doubts(&before.work, &old, &new);
        self.git.head = target;
        self.change_base(new.base, &before);
    }

    /// Moves HEAD as `git reset --hard` does: only untracked files stay.
    pub fn force_head(&mut self, target: CommitRef) {
        let (before, new) = (self.clone(), self.tree_of(target));
        let paths = before.paths_not_in_base(&before.git.index, &new, |_, _| false);
        let stays = |path: &AbsPath| {
            before.is_tracked(path) == Some(false) && before.is_in(&new, path) == Some(false)
        };
        let after = |path: &AbsPath| match (before.get(path), before.entry_to_restore(&new, path)) {
            (work, _) if stays(path) => work,
            (work, wanted)
                if work.exists() && wanted.is_absent() && before.may_be_untracked(path) =>
            {
                work.doubted(&before.new_doubt(FileReason::RemovedIfTracked, Cause::Other))
            }
            (_, wanted) => wanted,
        };
        let entries: Vec<(AbsPath, Entry)> = paths
            .into_iter()
            .map(|path| (path.clone(), after(&path)))
            .collect();
        // A program that may have made files may have made untracked ones.
        let kept = before.work.pending_doubts.iter().filter(|pending| {
            pending.scope.creates || !pending.scope.folder().is_within(&before.context.top)
        });
        let mut work = Tree {
            pending_doubts: Arc::new(kept.cloned().collect()),
            base: new.base,
            ..before.work.clone()
        };
        new.pending_doubts
            .iter()
            .for_each(|pending| work.add_pending_doubt(pending.clone()));
        self.work = work;
        for (path, entry) in entries {
            self.work
                .changes
                .insert_mut(path.clone(), before.get(&path));
            if !stays(&path) {
                self.put_back(&path, entry);
            }
        }
        (self.git.head, self.git.index) = (target, new.clone());
        self.change_base(new.base, &before);
    }

    /// The paths that must be handled one by one in a move from `old` to `new`. All others follow
    /// when the base commit is swapped, or are `alike` in all three trees.
    fn paths_not_in_base(
        &self,
        old: &Tree,
        new: &Tree,
        alike: fn(&Entry, &Entry) -> bool,
    ) -> BTreeSet<AbsPath> {
        let mut paths = self.work.candidates_unless(old, &self.context, alike);
        paths.extend(old.unshared_changes(new, &self.context, alike));
        paths
    }

    fn change_base(&mut self, base: Base, before: &Self) {
        self.work.base = base;
        self.drop_emptied_folders(before);
        if base == before.work.base || self.folders.is_empty() {
            return;
        }
        for path in Tree::of(base).candidates(&Tree::of(before.work.base), &self.context) {
            let folder = path
                .parent()
                .filter(|folder| self.is_folder(folder) == Some(false));
            if let Some(folder) = folder.filter(|_| self.get(&path).exists()) {
                self.make_folder(&folder, FolderAge::MayHaveExisted);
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
        folders
            .iter()
            .rev()
            .for_each(|folder| self.drop_if_empty(folder));
    }

    pub fn drop_if_empty(&mut self, folder: &AbsPath) {
        let is_inner = self.context.in_checkout(folder).is_some()
            && !self.now.cwd.is_within(folder)
            && *folder != self.context.top;
        if is_inner
            && matches!(self.list(folder), listing if listing.complete && listing.names.is_empty())
        {
            self.remove_folder(folder);
        }
    }
}

/// The pending doubts of `tree` after its commit changes from `old` to `new`.
fn carry_pending_doubts(tree: &Tree, old: &Tree, new: &Tree) -> Arc<Vec<PendingDoubt>> {
    let is_in = |other: &Tree, pending: &PendingDoubt| {
        other
            .pending_doubts
            .iter()
            .any(|own| Arc::ptr_eq(&own.doubt, &pending.doubt) && own.scope == pending.scope)
    };
    let local = tree
        .pending_doubts
        .iter()
        .filter(|pending| !is_in(old, pending) && !is_in(new, pending));
    Arc::new(new.pending_doubts.iter().chain(local).cloned().collect())
}
