//! Corrects a modelled commit by the list of files that `git commit` printed.

use std::collections::BTreeSet;

use super::Git;
use crate::base::paths::AbsPath;
use crate::facts::reason::GitEffect;
use crate::git::output::CommitSummary;
use crate::model::checkout::SessionCommit;
use crate::model::entry::{Body, Entry, Mode};
use crate::model::tree::Tree;
use crate::model::version_id::VersionId;

impl Git<'_, '_> {
    /// Takes in the `create mode`, `delete mode` and `mode change` lines that follow a commit's id.
    pub(super) fn learn_from_summary(
        &mut self,
        summary: &CommitSummary,
        commit: &mut SessionCommit,
    ) {
        let top = self.world().context.top.clone();
        let mut created = BTreeSet::new();
        for file in &summary.files {
            let path = top.join(&file.path);
            if self.world().context.in_checkout(&path).is_some()
                && !self.world().is_in_other_repository(&path)
            {
                self.correct_committed(&path, file.mode.map(Mode::from_git), &mut commit.tree);
                created.insert(path);
            }
        }
        let names_all = self.output_is_shown() && summary.lists_all_new_files;
        if !names_all || commit.merges.is_some() || self.flags.has("--amend") {
            return;
        }
        // A file that we staged as new and git did not list was either ignored by a rule that we
        // never saw, or not new.
        for path in commit
            .tree
            .differences(&self.world().head_tree(), &self.world().context)
        {
            let before = self.entry_in(&self.world().head_tree(), &path);
            let is_new = self
                .world()
                .first_seen
                .get(&path)
                .is_some_and(Entry::is_absent)
                && before.body == Body::NoInformation;
            let is_unlisted =
                !created.contains(&path) && self.entry_in(&commit.tree, &path).exists();
            if is_unlisted && (is_new || before.is_absent()) {
                let doubt = self.doubt(GitEffect::NotListedAsNew);
                let unsure = Entry {
                    doubt: Some(doubt),
                    version: VersionId::next(),
                    ..Entry::default()
                };
                commit
                    .tree
                    .changes
                    .insert_mut(path.clone(), Entry::of(Body::Absent));
                self.set_staged(
                    &path,
                    if self.world().git.guessed {
                        unsure
                    } else {
                        Entry::of(Body::Absent)
                    },
                );
            }
        }
    }

    /// Corrects the model to what git's summary says: the commit has `path` with this mode, or
    /// deleted it if the mode is `None`.
    fn correct_committed(&mut self, path: &AbsPath, mode: Option<Mode>, tree: &mut Tree) {
        let (committed, work) = (self.entry_in(tree, path), self.world().get(path));
        let follows = work.same_as(&committed) || !committed.exists();
        let corrected = match mode {
            None if committed.is_absent() => return,
            None if follows && work.version.is_changed() && work.sure_bytes().is_some() => {
                let doubt = self.doubt(GitEffect::CommittedUnseenRemoval);
                self.shell.world.doubt(path, &doubt);
                Entry::of(Body::Absent)
            }
            None => Entry {
                version: VersionId::next(),
                ..Entry::of(Body::Absent)
            },
            // An amended commit lists its older files too.
            Some(_) if committed.body == Body::NoInformation && self.flags.has("--amend") => return,
            Some(mode) if committed.exists() || work.exists() => {
                let unseen = || Entry {
                    doubt: Some(self.doubt(GitEffect::CommittedUnseenStaging)),
                    ..work.clone()
                };
                let mut entry = if committed.exists() {
                    committed
                } else {
                    unseen()
                };
                if (entry.mode == Mode::Link) != (mode == Mode::Link) {
                    entry = entry.doubted(&self.doubt(GitEffect::CommittedOtherFileType));
                }
                entry.assumed.mode = false;
                Entry { mode, ..entry }
            }
            Some(mode) => {
                let doubt = work
                    .doubt
                    .clone()
                    .unwrap_or_else(|| self.doubt(GitEffect::CommittedUnseenContent));
                Entry {
                    mode,
                    doubt: Some(doubt),
                    fragments: work.fragments.clone(),
                    version: VersionId::next(),
                    ..Entry::of(Body::ExistsUnread)
                }
            }
        };
        if follows && corrected.version == work.version && work.exists() && corrected.exists() {
            if (work.mode, work.assumed) != (corrected.mode, corrected.assumed) {
                self.shell.world.set(
                    path,
                    Entry {
                        mode: corrected.mode,
                        assumed: corrected.assumed,
                        ..work
                    },
                );
            }
        } else if follows && corrected.version.is_changed() {
            self.shell.world.set(path, corrected.clone());
        }
        self.set_staged(path, corrected.clone());
        tree.changes.insert_mut(path.clone(), corrected);
    }
}
