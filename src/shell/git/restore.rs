//! The commands that throw work away: `git restore`, `git checkout -- PATH`, `git reset` and `git clean`.

use std::sync::Arc;

use super::Git;
use super::commit::unquoted;
use super::pathspec::Pathspec;
use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::model::checkout::CommitRef;
use crate::model::entry::Body;
use crate::model::tree::{PendingDoubt, Tree};
use crate::shell::globs::glob;
use crate::shell::state::{OK, Status};

/// Where `git restore` and its kin put files.
#[derive(Clone, Copy)]
pub struct Targets {
    pub index: bool,
    pub disk: bool,
    /// Files that the source lacks are left alone.
    pub overlay: bool,
}

impl Git<'_, '_> {
    pub(super) fn restore(&mut self) -> Status {
        let index = self.flags.has("-S --staged");
        let targets = Targets {
            index,
            disk: !index || self.flags.has("-W --worktree"),
            overlay: self.flags.has("--overlay"),
        };
        self.restore_paths(
            self.flags.value("-s --source").or(index.then_some("HEAD")),
            &self.flags.operands,
            targets,
        )
    }

    /// Without a `source`, the files come from the index.
    pub(super) fn restore_paths(
        &mut self,
        source: Option<&str>,
        words: &[String],
        targets: Targets,
    ) -> Status {
        let refusals = pattern!(
            r"^error: (?:pathspec |path '.*' (?:is unmerged|does not have))|^fatal: (?:invalid reference|reference is not a tree|could not resolve|you must specify path)"
        );
        if self.was_refused(refusals) {
            return Status::Failed;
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
            return Status::Failed;
        }
        if self
            .flags
            .has("-p --patch --ours --theirs -m --merge --conflict --pathspec-from-file")
        {
            tree = self.doubted_where(tree, &spec, "restored a part or a side of it");
        }
        let mut paths = self.candidates(&spec, &tree, &before.git.index);
        paths.extend(self.candidates(&spec, &tree, &before.work));
        // Git refuses a name that it does not know, so a file that is named was tracked after all.
        let is_named =
            |path: &AbsPath| self.name != "reset" && spec.named().any(|named| named == path);
        for path in paths
            .into_iter()
            .map(|path| (is_named(&path), path))
            .collect::<Vec<_>>()
        {
            let (is_named, path) = path;
            let (wanted, is_tracked) = (
                before.entry_to_restore(&tree, &path),
                before.is_tracked(&path),
            );
            if wanted.is_absent() && (targets.overlay || is_tracked == Some(false)) {
                if is_named && targets.disk && self.errors_are_shown() && before.get(&path).exists()
                {
                    let doubt = self.doubt("restored it from a commit that no call shows");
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
            take_clouds(target, &tree, &spec);
        }
        world.drop_emptied_folders(&before);
        self.note_loss(&before);
        OK
    }

    /// The tree that a word names. Where it is a guess or not at hand, the matching files are doubted.
    fn source_tree(&mut self, word: &str, spec: &Pathspec) -> Tree {
        if let Some(tree) = self.stash_tree(word) {
            return tree;
        }
        match self.resolve(word) {
            Some(found) if !found.guessed => self.world().tree_of(found.commit),
            Some(found) => self.doubted_where(
                self.world().tree_of(found.commit),
                spec,
                "took it from a branch whose place at that time is not known",
            ),
            None => self.doubted_where(
                self.world().head_tree(),
                spec,
                "took it from a commit that is not at hand",
            ),
        }
    }

    fn doubted_where(&self, mut tree: Tree, spec: &Pathspec, what: &str) -> Tree {
        let (world, doubt) = (self.world(), self.doubt(what));
        for path in self.candidates(spec, &tree, &world.work) {
            let (own, work) = (self.entry_in(&tree, &path), world.get(&path));
            let is_named = spec.named().any(|named| *named == path);
            if own.exists() || is_named || world.is_tracked(&path) != Some(false) {
                let is_partial = self.flags.has("-p --patch");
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
                scope: crate::model::tree::PathScope::all_of(folder),
                doubt: doubt.clone(),
            });
        }
        tree
    }

    pub(super) fn reset(&mut self) -> Status {
        let flags = self.flags;
        let moves_head = flags.has("--hard --soft --keep --merge");
        let (revisions, paths) =
            self.split_operands(|at, word| at == 0 && (moves_head || self.is_revision(word)));
        let word = revisions.first().map_or("HEAD", String::as_str);
        let refusals = pattern!(
            r"^fatal: (?:ambiguous argument|Cannot do (?:a )?\w+ reset|Could not (?:reset index|parse object)|Failed to resolve)"
        );
        if self.was_refused(refusals) {
            return Status::Failed;
        }
        if !paths.is_empty() || flags.has("-p --patch") {
            let everything = [":/".to_owned()];
            return self.restore_paths(
                Some(word),
                if paths.is_empty() { &everything } else { paths },
                Targets {
                    index: true,
                    disk: false,
                    overlay: false,
                },
            );
        }
        let before = self.world().clone();
        let target = self
            .announced_head()
            .filter(|_| flags.has("--hard"))
            .unwrap_or_else(|| self.reset_target(word));
        if flags.has("--hard") || (flags.has("--merge") && before.git.interrupted.is_some()) {
            self.shell.world.force_head(target);
            self.note_loss(&before);
        } else if flags.has("--keep --merge") {
            self.go_to(target);
        } else if !flags.has("--soft") {
            self.shell.world.git.index = self.world().tree_of(target);
        }
        let git = &mut self.shell.world.git;
        (git.original_head, git.head) = (before.git.head, target);
        git.interrupted
            .take_if(|interrupted| !interrupted.is_rebase);
        OK
    }

    fn reset_target(&mut self, word: &str) -> CommitRef {
        let found = self.resolve_or_stand_in(word);
        self.shell.world.git.guessed |= found.guessed;
        let announced = pattern!(r"(?m)^HEAD is now at ([0-9a-f]{7,64})\b")
            .captures(self.output())
            .filter(|_| self.is_only_run() && self.flags.has("--hard") && !self.is_quiet());
        let Some(announced) = announced else {
            return found.commit;
        };
        // Git named a commit that we do not know by that id.
        match found.commit {
            CommitRef::Unknown => found.commit,
            CommitRef::Session(index)
                if self.world().git.commits[index].printed.is_none()
                    && self.is_subject_shown(found.commit) =>
            {
                self.shell.world.git.update_commit(index, |commit| {
                    commit.printed = Some(announced[1].to_owned())
                });
                found.commit
            }
            _ => {
                let doubt = self.doubt("took it from a commit that is not at hand");
                let stand_in = self.shell.world.foreign_commit(word, &doubt);
                if let CommitRef::Session(index) = stand_in {
                    self.shell.world.git.update_commit(index, |commit| {
                        commit.printed = Some(announced[1].to_owned())
                    });
                }
                stand_in
            }
        }
    }

    fn is_subject_shown(&self, revision: CommitRef) -> bool {
        self.message_of(revision).is_none_or(|message| {
            self.output()
                .contains(&crate::git::object::subject(&message))
        })
    }

    pub(super) fn clean(&mut self) -> Status {
        let (flags, before) = (self.flags, self.world().clone());
        if self.was_refused(pattern!(r"^fatal: clean\.requireForce"))
            || (!flags.has("-f --force -i") && self.stderr_not_recorded())
        {
            return Status::Failed;
        }
        let cwd = self.shell.scope.cwd.clone();
        let spec = if flags.operands.is_empty() {
            Pathspec::all_of(&cwd)
        } else {
            self.pathspec(&flags.operands)
        };
        let listed = pattern!(r"(?m)^Removing (.+)$")
            .captures_iter(self.output())
            .map(|found| self.shell.path(&unquoted(&found[1])));
        let listed: Vec<AbsPath> = listed
            .filter(|path| spec.matches(path) && before.context.in_checkout(path).is_some())
            .collect();
        let list_is_whole = self.output_is_shown() && !self.is_quiet() && self.is_only_run();
        for path in self.candidates(&spec, &before.work, &before.git.index) {
            let is_listed = listed.iter().any(|removed| path.is_within(removed));
            let is_tracked = before.is_tracked(&path);
            if before.get(&path).is_absent()
                || (is_tracked == Some(true) && !(is_listed && list_is_whole))
            {
                continue;
            }
            match is_tracked {
                _ if list_is_whole && !is_listed => {}
                _ if list_is_whole => self.shell.world.remove(&path),
                _ if !self.is_cleaned(&path, &spec) => {}
                Some(false) if !flags.has("-i --interactive") => self.shell.world.remove(&path),
                _ => {
                    let doubt = self.doubt("removed it unless git tracked it");
                    self.shell.world.doubt(&path, &doubt);
                }
            }
        }
        if flags.has("-d") || !flags.operands.is_empty() {
            let folders = spec
                .folders()
                .flat_map(|folder| before.folders_in(&folder))
                .filter(|folder| spec.matches(folder) && *folder != cwd);
            let folders: Vec<AbsPath> = folders
                .filter(|folder| flags.has("-x") || !before.is_ignored_folder(folder))
                .collect();
            folders
                .iter()
                .rev()
                .for_each(|folder| self.shell.world.drop_if_empty(folder));
            self.shell.world.drop_emptied_folders(&before);
        }
        self.note_loss(&before);
        OK
    }

    /// Whether this `git clean` takes an untracked file.
    fn is_cleaned(&self, path: &AbsPath, spec: &Pathspec) -> bool {
        let (flags, world) = (self.flags, self.world());
        let is_excluded = flags
            .values("-e --exclude")
            .into_iter()
            .filter_map(|pattern| glob(pattern.trim_matches('/')))
            .any(|pattern| {
                let mut places = std::iter::once(path.clone()).chain(path.ancestors());
                places.any(|place| {
                    world.context.in_checkout(&place).is_some_and(|relative| {
                        pattern.is_match(relative) || pattern.is_match(place.name())
                    })
                })
            });
        let is_ignored = is_excluded || (!flags.has("-x") && world.is_ignored(path));
        let in_tracked_folder = |folder: AbsPath| {
            spec.folders().any(|start| start == folder)
                || !world.git.index.files_in(&world.context, &folder).is_empty()
        };
        let is_reached = flags.has("-d")
            || !flags.operands.is_empty()
            || path.parent().is_some_and(in_tracked_folder);
        is_reached && is_ignored == flags.has("-X")
    }
}

/// Within `spec`, puts the doubts that hang over `source` in place of those over `target`.
fn take_clouds(target: &mut Tree, source: &Tree, spec: &Pathspec) {
    // A program that may have made files may have made untracked ones, which git leaves.
    Arc::make_mut(&mut target.pending_doubts)
        .retain(|pending| pending.scope.creates || !spec.holds(pending));
    source
        .pending_doubts
        .iter()
        .flat_map(|pending| spec.parts_of(pending))
        .for_each(|pending| target.add_pending_doubt(pending));
}
