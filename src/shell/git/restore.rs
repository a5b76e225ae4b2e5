//! `git restore`, and the forms of `git checkout` and `git reset` that take paths.

use std::sync::Arc;

use super::Git;
use super::pathspec::Pathspec;
use crate::facts::reason::GitEffect;
use crate::git::output::Refusal;
use crate::model::entry::Body;
use crate::model::tree::{PathScope, PendingDoubt, Tree};
use crate::shell::state::{ExitStatus, OK};

/// Where the restored files go.
#[derive(Clone, Copy)]
pub struct RestoreTargets {
    pub index: bool,
    pub disk: bool,
    /// Files that the source lacks are left alone.
    pub overlay: bool,
}

impl Git<'_, '_> {
    pub(super) fn restore(&mut self) -> ExitStatus {
        let index = self.flags.has(["-S", "--staged"]);
        let targets = RestoreTargets {
            index,
            disk: !index || self.flags.has(["-W", "--worktree"]),
            overlay: self.flags.has("--overlay"),
        };
        self.restore_paths(
            self.flags
                .value(["-s", "--source"])
                .or(index.then_some("HEAD")),
            &self.flags.operands,
            targets,
        )
    }

    /// Without a `source`, the files come from the index.
    pub(super) fn restore_paths(
        &mut self,
        source: Option<&str>,
        words: &[String],
        targets: RestoreTargets,
    ) -> ExitStatus {
        if self.was_refused(Refusal::Restore) {
            return ExitStatus::Failed;
        }
        let (spec, before) = (self.pathspec(words), self.world().clone());
        let mut tree = source.map_or_else(
            || before.git.index.clone(),
            |word| self.source_tree(word, &spec),
        );
        let trees = if targets.overlay {
            vec![&tree]
        } else {
            vec![&tree, &before.git.index]
        };
        if self.name != "reset" && self.stderr_not_recorded() && self.matches_nothing(words, &trees)
        {
            return ExitStatus::Failed;
        }
        if self.flags.has([
            "-p",
            "--patch",
            "--ours",
            "--theirs",
            "-m",
            "--merge",
            "--conflict",
            "--pathspec-from-file",
        ]) {
            tree = self.doubted_where(tree, &spec, GitEffect::RestoredInPart);
        }
        let mut paths = self.candidates(&spec, &tree, &before.git.index);
        paths.extend(self.candidates(&spec, &tree, &before.work));
        // Git refuses a name that it does not know, so a file that is named was tracked after all.
        for path in paths {
            let is_named = self.name != "reset" && spec.named().any(|named| *named == path);
            let (wanted, is_tracked) = (
                before.entry_to_restore(&tree, &path),
                before.is_tracked(&path),
            );
            if wanted.is_absent() && (targets.overlay || is_tracked == Some(false)) {
                if is_named && targets.disk && self.errors_are_shown() && before.get(&path).exists()
                {
                    let doubt = self.doubt(GitEffect::RestoredFromUnseenCommit);
                    self.shell.world.doubt(&path, &doubt);
                }
                continue;
            }
            if targets.disk {
                self.shell.world.put_back(&path, wanted);
            }
            if targets.index {
                let staged = self.entry_in(&tree, &path);
                self.set_staged(
                    &path,
                    if targets.disk && staged.body != Body::NoInformation {
                        self.world().get(&path)
                    } else {
                        staged
                    },
                );
            }
        }
        let world = &mut self.shell.world;
        for target in [
            targets.index.then_some(&mut world.git.index),
            targets.disk.then_some(&mut world.work),
        ]
        .into_iter()
        .flatten()
        {
            take_pending_doubts(target, &tree, &spec);
        }
        world.drop_emptied_folders(&before);
        self.note_loss(&before);
        OK
    }

    /// The tree that a word names. Where it is a guess or not at hand, the matching files are
    /// doubted.
    fn source_tree(&mut self, word: &str, spec: &Pathspec) -> Tree {
        if let Some(tree) = self.stash_tree(word) {
            return tree;
        }
        match self.history().resolve(word) {
            Some(found) if !found.guessed => self.world().tree_of(found.commit),
            Some(found) => self.doubted_where(
                self.world().tree_of(found.commit),
                spec,
                GitEffect::TakenFromGuessedBranch,
            ),
            None => self.doubted_where(
                self.world().head_tree(),
                spec,
                GitEffect::TakenFromMissingCommit,
            ),
        }
    }

    fn doubted_where(&self, mut tree: Tree, spec: &Pathspec, effect: GitEffect) -> Tree {
        let (world, doubt) = (self.world(), self.doubt(effect));
        for path in self.candidates(spec, &tree, &world.work) {
            let (own, work) = (self.entry_in(&tree, &path), world.get(&path));
            let is_named = spec.named().any(|named| *named == path);
            let may_come_back = work.is_absent() && effect == GitEffect::TakenFromMissingCommit;
            if own.exists() || is_named || may_come_back || world.is_tracked(&path) != Some(false) {
                let is_partial = self.flags.has(["-p", "--patch"]);
                tree.changes.insert_mut(
                    path,
                    if own.bytes().is_some() && !is_partial {
                        own
                    } else {
                        work
                    }
                    .doubted(&doubt),
                );
            }
        }
        for folder in spec
            .folders()
            .filter(|folder| world.is_folder(folder) != Some(false))
        {
            tree.add_pending_doubt(PendingDoubt {
                scope: PathScope::all_of(folder),
                doubt: doubt.clone(),
            });
        }
        tree
    }
}

/// Within `spec`, replaces the pending doubts of `target` with those of `source`.
fn take_pending_doubts(target: &mut Tree, source: &Tree, spec: &Pathspec) {
    // The doubt of a program that may create files stays, since git leaves untracked files alone.
    Arc::make_mut(&mut target.pending_doubts)
        .retain(|pending| pending.scope.creates || !spec.holds(pending));
    source
        .pending_doubts
        .iter()
        .flat_map(|pending| spec.parts_of(pending))
        .for_each(|pending| target.add_pending_doubt(pending));
}
