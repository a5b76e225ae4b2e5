//! Merges of files and trees. A result is vouched for only where it cannot depend on how git diffs.

use std::collections::BTreeSet;

use git2::{MergeFileInput, MergeFileOptions};

use super::Git;
use crate::base::paths::AbsPath;
use crate::model::entry::{Body, Entry, Mode};
use crate::model::tree::Tree;
use crate::model::version_id::VersionId;

pub struct MergedEntry {
    pub entry: Entry,
    /// Git surely stopped here. Where an input is in doubt, it may have all the same.
    pub conflicts: bool,
}

pub struct MergedTree {
    pub tree: Tree,
    pub conflicts: BTreeSet<AbsPath>,
}

struct MergedText {
    bytes: Vec<u8>,
    is_clean: bool,
    /// Three ways of diffing give the same result.
    is_agreed: bool,
}

fn merged_text(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<MergedText> {
    // `merge_file` is one of the few calls that do not start the library themselves.
    let _ = git2::Buf::new();
    let with = |patience: bool| {
        let [base, ours, theirs] = [base, ours, theirs].map(|bytes| {
            let mut input = MergeFileInput::new();
            input.content(bytes);
            input
        });
        let mut options = MergeFileOptions::new();
        options
            .our_label("HEAD")
            .their_label("theirs")
            .patience(patience);
        let result = git2::merge_file(&base, &ours, &theirs, Some(&mut options)).ok()?;
        Some((result.content().to_vec(), result.is_automergeable()))
    };
    let is_mergeable = [base, ours, theirs]
        .iter()
        .all(|bytes| !bytes.contains(&0) && !bytes.is_empty());
    let (bytes, is_clean) = is_mergeable.then(|| with(true))??;
    let is_agreed = is_clean
        && with(false).is_some_and(|other| other.0 == bytes)
        && diffy::merge_bytes(base, ours, theirs).is_ok_and(|other| other == bytes);
    Some(MergedText {
        bytes,
        is_clean,
        is_agreed,
    })
}

impl Git<'_, '_> {
    pub(super) fn merged_entry(&self, base: &Entry, ours: &Entry, theirs: &Entry) -> MergedEntry {
        if ours.same_as(base) && !theirs.same_as(base) {
            return MergedEntry {
                entry: theirs.clone(),
                conflicts: false,
            };
        }
        if theirs.same_as(base) || ours.same_as(theirs) {
            return MergedEntry {
                entry: ours.clone(),
                conflicts: false,
            };
        }
        let sides = [base, ours, theirs];
        let is_sure = sides
            .iter()
            .all(|side| side.doubt.is_none() && (side.bytes().is_some() || side.is_absent()));
        let texts = base
            .bytes()
            .zip(ours.bytes())
            .zip(theirs.bytes())
            .filter(|_| sides.iter().all(|side| side.mode != Mode::Link));
        let Some(merged) = texts.and_then(|((base, ours), theirs)| merged_text(base, ours, theirs))
        else {
            let best = if ours.bytes().is_some() && (theirs.bytes().is_none() || is_sure) {
                ours
            } else {
                theirs
            };
            return MergedEntry {
                entry: best.doubted(&self.doubt("had to merge two versions of it")),
                conflicts: is_sure,
            };
        };
        let mode = if ours.mode == base.mode {
            theirs.mode
        } else {
            ours.mode
        };
        let entry = Entry {
            body: Body::Bytes(merged.bytes.into()),
            mode,
            fragments: None,
            interpreted: true,
            confirmed: false,
            version: VersionId::next(),
            ..ours.clone()
        };
        let has_options =
            self.flags.has("-X --strategy-option -s --strategy") && self.name != "stash";
        let entry = match () {
            () if merged.is_agreed && is_sure && !has_options => entry,
            () if merged.is_clean => entry
                .doubted(&self.doubt("merged two versions of it, perhaps otherwise than we did")),
            () => entry.doubted(&self.doubt("left a conflict in it")),
        };
        MergedEntry {
            entry,
            conflicts: is_sure && !merged.is_clean && !has_options,
        }
    }

    /// `ours` with the changes from `base` to `theirs`.
    pub(super) fn merged_tree(&self, base: &Tree, ours: &Tree, theirs: &Tree) -> MergedTree {
        let context = &self.world().context;
        let mut merged = MergedTree {
            tree: ours.clone(),
            conflicts: BTreeSet::new(),
        };
        let mut may_be_renamed = false;
        for path in base.differences(theirs, context) {
            let [old, own, other] = [base, ours, theirs].map(|tree| self.entry_in(tree, &path));
            let MergedEntry {
                mut entry,
                conflicts,
            } = self.merged_entry(&old, &own, &other);
            may_be_renamed |= old.exists() && own.exists() != other.exists() && !own.same_as(&old);
            if entry.version.is_original() && !entry.same_as(&own) {
                entry.version = VersionId::next();
            }
            merged.conflicts.extend(conflicts.then(|| path.clone()));
            merged.tree.changes.insert_mut(
                path,
                if entry.is_absent() {
                    Entry {
                        body: Body::Absent,
                        ..entry
                    }
                } else {
                    entry
                },
            );
        }
        // Git follows a file that one side renamed and the other changed. We do not, so each new name is in doubt.
        for path in if may_be_renamed {
            base.differences(&merged.tree, context)
        } else {
            Vec::new()
        } {
            let entry = self.entry_in(&merged.tree, &path);
            if entry.exists() && !self.entry_in(base, &path).exists() {
                merged.tree.changes.insert_mut(
                    path,
                    entry.doubted(&self.doubt("may have merged a renamed file into it")),
                );
            }
        }
        let is_new = |pending: &&crate::model::tree::PendingDoubt| {
            base.pending_doubts
                .iter()
                .all(|old| old.doubt.version != pending.doubt.version)
        };
        theirs
            .pending_doubts
            .iter()
            .filter(is_new)
            .for_each(|pending| merged.tree.add_pending_doubt(pending.clone()));
        merged
    }
}
