//! `git stash`.

use std::sync::Arc;

use super::Git;
use super::invocation::Footprint;
use super::pathspec::Pathspec;
use crate::base::paths::AbsPath;
use crate::facts::Ending;
use crate::facts::reason::GitEffect;
use crate::git::object::{Commit, Id};
use crate::git::output::{Message, Refusal, dropped_stash_id, files_in_long_status};
use crate::model::checkout::{CommitRef, Stash, Stashed};
use crate::model::entry::{Body, Entry};
use crate::model::tree::{Base, Tree};
use crate::model::world::LostFile;
use crate::shell::state::{ExitStatus, OK};

impl Git<'_, '_> {
    pub(super) fn stash(&mut self) -> ExitStatus {
        let (operands, has_verb) = (&self.flags.operands[..], self.flags.separator != Some(0));
        match self.operand(0) {
            "push" if has_verb => self.push_stash(&operands[1..]),
            "save" if has_verb => self.push_stash(&[]),
            "pop" | "apply" if has_verb => self.apply_stash(self.operand(1)),
            "drop" if has_verb => {
                let refused = self.was_refused(Refusal::StashDrop);
                let position = self.stash_position(self.operand(1)).filter(|_| !refused);
                position
                    .into_iter()
                    .for_each(|position| self.drop_stash(position));
                if position.is_some() {
                    OK
                } else {
                    ExitStatus::Unknown
                }
            }
            "clear" if has_verb => {
                (0..self.world().git.stashes.len())
                    .rev()
                    .for_each(|position| self.drop_stash(position));
                OK
            }
            "branch" if has_verb => self.unmodelled(Footprint::WorkingFiles),
            "store" if has_verb => self.unmodelled(Footprint::RepositoryOnly),
            _ => self.push_stash(operands),
        }
    }

    fn push_stash(&mut self, words: &[String]) -> ExitStatus {
        let (flags, before) = (self.flags, self.world().clone());
        let takes_untracked = self.stashes_untracked();
        let known: &[&Tree] = if takes_untracked {
            &[&before.git.index, &before.work]
        } else {
            &[&before.git.index]
        };
        let names_prefixed = words.iter().any(|word| {
            self.output()
                .lines()
                .any(|line| line.starts_with("error: pathspec ':(") && line.contains(word.as_str()))
        });
        if names_prefixed
            || self.was_refused(Refusal::StashPush)
            || (self.stderr_not_recorded()
                && !takes_untracked
                && self.matches_nothing(words, known))
        {
            return ExitStatus::Failed;
        }
        let (spec, head) = (self.pathspec_or_all(words), before.head_tree());
        let files = self.files_to_stash(&spec, &head);
        let (said_saved, said_nothing) = (
            self.output().contains("Saved working directory"),
            self.output().contains("No local changes to save"),
        );
        if (said_nothing && !said_saved && !self.is_quiet())
            || (files.is_empty() && (said_nothing || !said_saved || self.is_quiet()))
        {
            self.shell.observed.stashed_nothing = true;
            return OK;
        }
        let mut stash = Stash {
            files,
            also_staged: self.staged_outside(&spec, &head),
            head: Some(before.git.head),
            call_context: before.now.clone(),
            may_have_moved: false,
        };
        // With paths, git takes the changes away by a patch, which may not apply.
        let broke_off = !words.is_empty() && Message::StashCleanupFailed.is_in(self.output());
        let partial = (broke_off
            || flags.has(["-p", "--patch", "-S", "--staged", "--pathspec-from-file"]))
        .then(|| self.doubt(GitEffect::StashedInPart));
        for file in &mut stash.files {
            let keeps_index = flags.has(["-k", "--keep-index"]);
            let is_untracked = before.is_tracked(&file.path) == Some(false)
                && before.is_in(&head, &file.path) == Some(false);
            let may_be_ignored = !flags.has(["-a", "--all"])
                && before.is_in(&head, &file.path) == Some(false)
                && (is_untracked || file.staged.doubt.is_some())
                && before.may_be_ignored(&file.path);
            let left = if may_be_ignored {
                file.work.doubted(&self.doubt(GitEffect::TookUnlessIgnored))
            } else if is_untracked {
                Entry::of(Body::Absent)
            } else {
                before.entry_to_restore(
                    if keeps_index {
                        &before.git.index
                    } else {
                        &head
                    },
                    &file.path,
                )
            };
            if !keeps_index {
                let staged = partial
                    .as_ref()
                    .filter(|_| broke_off)
                    .map(|doubt| file.staged.doubted(doubt));
                self.set_staged(&file.path, staged.unwrap_or_else(|| file.head.clone()));
            }
            match &partial {
                Some(doubt) => {
                    self.shell.world.doubt(&file.path, doubt);
                    file.work = file.work.doubted(doubt);
                }
                None => self.shell.world.put_back(&file.path, left),
            }
            // Without the commit, what was left on the disk is all that we know of HEAD's version.
            if (file.head.body == Body::NoInformation && !keeps_index) || may_be_ignored {
                file.head = self.world().get(&file.path);
            }
        }
        self.shell.world.drop_emptied_folders(&before);
        self.shell.world.git.stashes.push(stash);
        OK
    }

    fn stashes_untracked(&self) -> bool {
        self.flags.has(["-u", "--include-untracked", "-a", "--all"])
    }

    fn files_to_stash(&self, spec: &Pathspec, head: &Tree) -> Vec<Stashed> {
        let world = self.world();
        let mut paths = self.candidates(spec, &world.work, head);
        paths.extend(self.candidates(spec, &world.git.index, head));
        let files = paths.into_iter().map(|path| Stashed {
            head: self.entry_in(head, &path),
            staged: self.staged(&path),
            work: world.get(&path),
            path,
        });
        let is_taken = |file: &Stashed| {
            let is_tracked = world.is_tracked(&file.path) != Some(false)
                || world.is_in(head, &file.path) != Some(false);
            let is_wanted = self.stashes_untracked()
                && file.work.exists()
                && (self.flags.has(["-a", "--all"]) || !world.is_ignored(&file.path));
            let is_staged = !file.staged.same_as(&file.head);
            let has_changes = is_staged
                || (!file.work.same_as(&file.head) && !self.flags.has(["-S", "--staged"]));
            (is_tracked || is_wanted) && has_changes
        };
        files.filter(is_taken).collect()
    }

    fn staged_outside(&self, spec: &Pathspec, head: &Tree) -> Vec<Stashed> {
        let world = self.world();
        let paths = world.git.index.differences(head, &world.context);
        let stashed = |path: AbsPath| Stashed {
            head: self.entry_in(head, &path),
            staged: self.staged(&path),
            work: self.staged(&path),
            path,
        };
        let outside = paths.into_iter().filter(|path| !spec.matches(path));
        outside.map(stashed).collect()
    }

    /// Where `stash@{N}` is among the modelled stashes.
    fn stash_position(&self, word: &str) -> Option<usize> {
        let digits = word
            .strip_prefix("stash@{")
            .and_then(|rest| rest.strip_suffix('}'))
            .unwrap_or(word);
        let number = if word.is_empty() || word == "stash" {
            0
        } else {
            digits.parse().ok().filter(|_| digits.len() < 4)?
        };
        self.world().git.stashes.len().checked_sub(number + 1)
    }

    /// The files of a modelled stash, as `git checkout stash@{0} -- PATH` sees them.
    pub(super) fn stash_tree(&self, word: &str) -> Option<Tree> {
        let position = self
            .stash_position(word)
            .filter(|_| word.starts_with("stash"))?;
        let mut tree = self.world().head_tree();
        self.world().git.stashes[position]
            .files
            .iter()
            .for_each(|file| {
                tree.changes
                    .insert_mut(file.path.clone(), file.work.clone())
            });
        Some(tree)
    }

    fn apply_stash(&mut self, word: &str) -> ExitStatus {
        if self.was_refused(Refusal::StashApply) {
            return ExitStatus::Failed;
        }
        let position = self.stash_position(word);
        let position = position.filter(|&at| !self.applied_another(&self.world().git.stashes[at]));
        let stash = position.map(|at| self.world().git.stashes[at].clone());
        let own = stash.clone().filter(|stash| stash.head.is_some());
        let Some(stash) = own.or_else(|| self.stash_in_repository()) else {
            if let Some(at) = position.filter(|_| self.operand(0) == "pop") {
                self.shell.world.git.stashes.remove(at);
            }
            return self.apply_unknown_stash();
        };
        let (files, renamed) = self.following_renames(&stash);
        if self.stderr_not_recorded()
            && !self.output().contains("Dropped ")
            && files.iter().any(|file| self.blocks(file))
        {
            return ExitStatus::Failed;
        }
        let (before, mut is_clean) = (self.world().clone(), true);
        for file in &files {
            is_clean &= self.unstash(file);
        }
        self.shell.world.drop_emptied_folders(&before);
        let doubt = self.doubt(GitEffect::MayHaveMergedRename);
        for path in &renamed {
            self.shell.world.doubt(path, &doubt);
        }
        if stash.may_have_moved {
            let doubt = self.doubt(GitEffect::StashOrderUnknown);
            self.shell.world.doubt_since(&before, &doubt);
            self.apply_unknown_stash();
        }
        let said_kept = Message::StashKept.is_in(self.output());
        if said_kept && is_clean && self.is_only_run() {
            let doubt = self.doubt(GitEffect::StashConflicted);
            files
                .iter()
                .for_each(|file| self.shell.world.doubt(&file.path, &doubt));
        }
        let succeeded = if said_kept {
            is_clean && !self.is_only_run()
        } else {
            is_clean || (self.output_is_shown() && !self.output().contains("CONFLICT"))
        };
        if let Some(position) = position.filter(|_| self.operand(0) == "pop" && succeeded) {
            self.shell.world.git.stashes.remove(position);
        }
        ExitStatus::of(succeeded)
    }

    /// Whether the record shows that git applied some other stash than this one, such as one that
    /// the user pushed by hand.
    fn applied_another(&self, stash: &Stash) -> bool {
        if let Some(real) = self.dropped_stash() {
            let call = &stash.call_context;
            let pushed = call.started.timestamp() - 1..=call.time.timestamp() + 1;
            return !pushed.contains(&real.committer.seconds);
        }
        // Git ends with a status, which would name each tracked file that the stash changed.
        let status = files_in_long_status(self.output());
        let is_missing = |file: &Stashed| {
            let staged = self.staged(&file.path);
            file.head.sure_bytes().is_some()
                && file.work.sure_bytes().is_some()
                && file.head.body != file.work.body
                && staged.same_as(&file.head)
                && !self.output().contains(file.path.name())
                && file.path.is_ascii()
        };
        self.output_is_shown()
            && !self.is_quiet()
            && self.is_only_run()
            && !status.is_empty()
            && stash.files.iter().any(is_missing)
    }

    /// The commit of the stash that git said it dropped, if the repository still has it.
    fn dropped_stash(&self) -> Option<Arc<Commit>> {
        let id = dropped_stash_id(self.output()).filter(|_| self.is_only_run())?;
        self.repository()?.commit(Id::parse(id)?)
    }

    /// The stash's files, each under the name that it has now, and the files that git may have
    /// merged a change into without our knowing which.
    fn following_renames(&self, stash: &Stash) -> (Vec<Stashed>, Vec<AbsPath>) {
        let world = self.world();
        let base = world.tree_of(stash.head.unwrap_or_default());
        let mut new_names = world.git.index.differences(&base, &world.context);
        new_names.retain(|path| self.staged(path).exists() && !self.entry_in(&base, path).exists());
        let (mut files, mut unsure) = (stash.files.clone(), Vec::new());
        let is_gone = |file: &&Stashed| !self.staged(&file.path).same_as(&file.staged);
        files.extend(stash.also_staged.iter().filter(is_gone).cloned());
        for file in files.iter_mut().filter(|file| file.head.exists()) {
            let staged = self.staged(&file.path);
            let is_same = |path: &&AbsPath| {
                file.head.sure_bytes().is_some()
                    && self.staged(path).sure_bytes() == file.head.sure_bytes()
            };
            if staged.is_absent() && file.work.exists() {
                match new_names.iter().filter(is_same).collect::<Vec<_>>()[..] {
                    [only] => file.path = only.clone(),
                    _ => unsure.extend(new_names.iter().cloned()),
                }
            } else if file.work.is_absent() && staged.exists() && !staged.same_as(&file.head) {
                // The stash itself may hold a rename, of a file that has changed since.
                let added = stash.files.iter().filter(|other| !other.head.exists());
                unsure.extend(added.map(|other| other.path.clone()));
            }
        }
        (files, unsure)
    }

    /// Follows a `git stash` in another folder, since all worktrees of a repository share one stack.
    pub(super) fn stash_elsewhere(&mut self) {
        let (git, cwd) = (&self.world().git, &self.shell.scope.cwd);
        let is_in = |folders: &[AbsPath]| folders.iter().any(|folder| cwd.is_within(folder));
        let (is_worktree, is_made) = (is_in(&git.worktrees), is_in(&git.others));
        let verb = self.operand(0);
        if (is_made && !is_worktree) || verb == "apply" {
            return;
        }
        let output = self.output();
        let is_sure = is_worktree && self.is_only_run();
        let position = self.stash_position(self.operand(1));
        let call_context = self.world().now.clone();
        let has_failed = Refusal::StashApply.is_in(output)
            || Message::StashKept.is_in(output)
            || output.contains("No local changes to save");
        let shows_failure =
            self.errors_are_shown() && self.shell.record.ending == Ending::Succeeded;
        let stashes = &mut self.shell.world.git.stashes;
        match (verb, position) {
            _ if is_sure && has_failed => {}
            ("pop" | "drop", Some(at)) if is_sure && shows_failure => drop(stashes.remove(at)),
            ("clear", _) if is_sure => stashes.clear(),
            _ if is_sure && output.contains("Saved working directory") => stashes.push(Stash {
                files: Vec::new(),
                also_staged: Vec::new(),
                head: None,
                call_context,
                may_have_moved: false,
            }),
            _ => stashes
                .iter_mut()
                .for_each(|stash| stash.may_have_moved = true),
        }
    }

    /// Whether a local change surely keeps git from applying this part of a stash.
    fn blocks(&self, file: &Stashed) -> bool {
        let (work, staged) = (self.world().get(&file.path), self.staged(&file.path));
        let is_local = if staged.body == Body::NoInformation {
            work.version.is_changed() && !work.same_as(&file.head)
        } else {
            !work.same_as(&staged)
        };
        work.sure_bytes().is_some() && is_local && !file.work.same_as(&file.head)
    }

    /// Brings one file back. False if it is in conflict.
    fn unstash(&mut self, file: &Stashed) -> bool {
        let (path, work) = (&file.path, self.world().get(&file.path));
        // A file that was added and then deleted is stashed as it was staged.
        let stashed = if file.work.is_absent() && file.head.is_absent() && file.staged.exists() {
            &file.staged
        } else {
            &file.work
        };
        let is_untouched = work.version.is_original()
            && file.head.version.is_original()
            && self.world().work.base == Base::Unknown;
        let merged = self.merger().merged_entry(
            &file.head,
            if is_untouched { &file.head } else { &work },
            stashed,
        );
        self.shell.world.put_back(path, merged.entry);
        if self.flags.has("--index") && !file.staged.same_as(&file.head) {
            self.set_staged(path, file.staged.clone());
        } else if file.staged.exists() && self.world().is_tracked(path) == Some(false) {
            self.set_staged(path, self.world().get(path));
        }
        !merged.conflicts
    }

    /// A stash from before the sessions, by the id that git printed for it.
    fn stash_in_repository(&self) -> Option<Stash> {
        let (world, repository) = (self.world(), self.repository()?);
        let dropped = dropped_stash_id(self.output()).filter(|_| self.is_only_run());
        let id = dropped.map_or_else(
            || {
                repository
                    .expand_commit(self.operand(1))
                    .filter(|_| self.operand(1).len() >= 7)
            },
            Id::parse,
        )?;
        let commit = repository.commit(id)?;
        let (&base, &index) = commit.parents.first().zip(commit.parents.get(1))?;
        let tracked = repository
            .changed_between(Some(base), id)
            .into_iter()
            .map(|name| (name, id));
        let untracked = commit.parents.get(2).into_iter().flat_map(|&part| {
            repository
                .changed_between(None, part)
                .into_iter()
                .map(move |name| (name, part))
        });
        let stashed = |(name, part): (String, Id)| {
            let path = world.context.top.join(&name);
            let [head, staged, work] = [base, index, part]
                .map(|id| self.entry_in(&world.tree_of(CommitRef::Real(id)), &path));
            Stashed {
                path,
                head,
                staged,
                work,
            }
        };
        Some(Stash {
            files: tracked.chain(untracked).map(stashed).collect(),
            also_staged: Vec::new(),
            head: Some(CommitRef::Real(base)),
            call_context: world.now.clone(),
            may_have_moved: false,
        })
    }

    fn apply_unknown_stash(&mut self) -> ExitStatus {
        // In `git stash; …; git stash pop` with nothing to stash, we assume that there was no older
        // stash to pop.
        if self.shell.observed.stashed_nothing
            && !self.output().contains("Dropped ")
            && (self.stderr_not_recorded() || !self.is_quiet())
        {
            return ExitStatus::Unknown;
        }
        let doubt = self.doubt(GitEffect::AppliedUnseenStash);
        if self.output_is_shown() && !self.is_quiet() {
            for name in files_in_long_status(self.output()) {
                self.shell.doubt_word(&name, &doubt);
            }
        } else {
            self.doubt_checkout(&doubt);
        }
        ExitStatus::Unknown
    }

    fn drop_stash(&mut self, position: usize) {
        let before = self.world().clone();
        let stash = self.shell.world.git.stashes.remove(position);
        let lost_file = |file: Stashed| {
            let left = before.get(&file.path);
            let is_work = file.work.bytes().is_some()
                && file.work.body != file.head.body
                && file.work.body != left.body;
            (is_work && before.context.project.relative(&file.path).is_some()).then_some(LostFile {
                path: file.path,
                lost: file.work,
                left,
            })
        };
        let lost: Vec<LostFile> = stash.files.into_iter().filter_map(lost_file).collect();
        // Undoing the loss must give the stashed work, so the earlier state gets it on its disk.
        let mut with_work = before.clone();
        lost.iter()
            .for_each(|file| with_work.set(&file.path, file.lost.clone()));
        let what = self.shell.shown();
        self.shell.world.add_loss(&what, &with_work, lost);
    }
}
