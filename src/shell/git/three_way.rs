//! Merges of modelled files and trees. A result is exact only if it cannot depend on git's diff
//! algorithm.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::blame;
use crate::base::paths::AbsPath;
use crate::facts::reason::GitEffect;
use crate::git::merge::{Labels, Sides, is_unambiguous, merge};
use crate::model::entry::{Body, Cause, Doubt, Entry, Mode};
use crate::model::tree::{PendingDoubt, Tree};
use crate::model::version_id::VersionId;
use crate::shell::state::Shell;

pub struct MergedEntry {
    pub entry: Entry,
    /// Git certainly stopped with a conflict. If an input is in doubt, `false` does not rule one
    /// out.
    pub conflicts: bool,
}

pub struct MergedTree {
    pub tree: Tree,
    pub conflicts: BTreeSet<AbsPath>,
}

/// Merges on behalf of the running git command. It only reads the model.
pub struct Merger<'s, 'a> {
    pub shell: &'s Shell<'a>,
    /// The command chose a merge strategy or options for one, which we do not model.
    pub has_custom_strategy: bool,
}

const LABELS: Labels<'_> = Labels {
    ours: "HEAD",
    theirs: "theirs",
};

impl Merger<'_, '_> {
    fn doubt(&self, effect: GitEffect) -> Arc<Doubt> {
        blame(self.shell, effect, Cause::Other)
    }

    fn entry_in(&self, tree: &Tree, path: &AbsPath) -> Entry {
        tree.get(&self.shell.world.context, path)
    }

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
        let texts = texts.map(|((base, ours), theirs)| Sides { base, ours, theirs });
        let Some((texts, merged)) = texts.and_then(|texts| Some((texts, merge(texts, LABELS)?)))
        else {
            let best = if ours.bytes().is_some() && (theirs.bytes().is_none() || is_sure) {
                ours
            } else {
                theirs
            };
            return MergedEntry {
                entry: best.doubted(&self.doubt(GitEffect::CouldNotMerge)),
                conflicts: is_sure,
            };
        };
        let is_exact = is_sure && !self.has_custom_strategy && is_unambiguous(texts, &merged);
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
        let entry = if is_exact {
            entry
        } else if merged.has_conflicts {
            entry.doubted(&self.doubt(GitEffect::LeftConflict))
        } else {
            entry.doubted(&self.doubt(GitEffect::MergeMayDiffer))
        };
        MergedEntry {
            entry,
            conflicts: is_sure && merged.has_conflicts && !self.has_custom_strategy,
        }
    }

    /// `ours` with the changes from `base` to `theirs`.
    pub(super) fn merged_tree(&self, base: &Tree, ours: &Tree, theirs: &Tree) -> MergedTree {
        let context = &self.shell.world.context;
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
        // Git follows a file that one side renamed and the other changed. We do not, so each new
        // name is in doubt.
        let changed = if may_be_renamed {
            base.differences(&merged.tree, context)
        } else {
            Vec::new()
        };
        for path in changed {
            let entry = self.entry_in(&merged.tree, &path);
            if entry.exists() && !self.entry_in(base, &path).exists() {
                merged.tree.changes.insert_mut(
                    path,
                    entry.doubted(&self.doubt(GitEffect::MayHaveMergedRename)),
                );
            }
        }
        let is_new = |pending: &&PendingDoubt| {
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
