//! `git merge`, `pull`, `rebase`, `cherry-pick`, `revert` and `am`.
//!
//! The result is taken from the repository if that has it (`merge_result`). Otherwise it is
//! computed if both sides are known (`merge_plan`). Failing that, every file that may have changed
//! is doubted.

use std::collections::BTreeSet;

use super::Git;
use super::invocation::Footprint;
use super::merge_plan::MergePlan;
use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::facts::reason::{GitEffect, Obstacle};
use crate::git::output::{Message, Refusal, conflicted_files, made_commits_in};
use crate::model::checkout::{CommitIndex, CommitRef, Interrupted, SessionCommit};
use crate::model::tree::{HOLE, Tree};
use crate::shell::state::{ExitStatus, OK};

impl Git<'_, '_> {
    pub(super) fn integrate(&mut self) -> ExitStatus {
        if self.was_refused(Refusal::Merge)
            || self.was_aborted()
            || (self.name == "pull" && self.was_refused(Refusal::Fetch))
            || (matches!(self.name, "cherry-pick" | "revert") && self.was_refused(Refusal::Pick))
        {
            return ExitStatus::Failed;
        }
        if self.flags.has("--abort") {
            return self.abort();
        }
        if self.flags.has(["--continue", "--skip"]) {
            return self.resume();
        }
        if self
            .flags
            .has(["--quit", "--show-current-patch", "--edit-todo"])
        {
            return OK;
        }
        if let Some(branch) = self.flags.operands.get(1).filter(|_| self.name == "rebase")
            && self.world().git.branch.as_ref() != Some(branch)
        {
            let target = self.resolve_or_placeholder(branch).commit;
            self.shell.world.git.change_branch(Some(branch.clone()));
            self.check_out_commit(target);
        }
        let is_current = Message::UpToDate.is_in(self.output());
        if is_current && self.is_only_merge() {
            return OK;
        }
        if self.failed_for_local_changes() {
            return ExitStatus::Failed;
        }
        self.merge_or_pick()
    }

    /// A pick needs a clean index and a rebase a clean checkout, even in files that they would not
    /// touch. This decides whether that stopped one whose errors are hidden.
    fn failed_for_local_changes(&mut self) -> bool {
        let (world, output) = (self.world(), self.output());
        let has_run = self.said_conflict()
            || Message::MergeDone.is_in(output)
            || !made_commits_in(output).is_empty();
        if has_run
            || self.errors_are_shown()
            || self.flags.has(["--autostash", "-n", "--no-commit"])
        {
            return false;
        }
        let differs = |one: &Tree, other: &Tree| {
            let paths = one.differences(other, &world.context);
            paths.iter().any(|path| {
                world.is_tracked(path) != Some(false) || self.entry_in(other, path).exists()
            })
        };
        let is_dirty = differs(&world.git.index, &world.head_tree())
            || (self.is_rebase() && differs(&world.work, &world.git.index));
        let is_unannounced =
            matches!(self.name, "cherry-pick" | "revert") && self.output_is_shown();
        is_unannounced || (is_dirty && self.failed_unseen())
    }

    fn merge_or_pick(&mut self) -> ExitStatus {
        let (start, stopped) = (self.world().git.head, self.said_conflict());
        let is_uncommitted = self.flags.has(["--squash", "--no-commit"])
            || (self.flags.has("-n") && matches!(self.name, "cherry-pick" | "revert"));
        let commits = self.world().git.next_commit_index();
        let found = self
            .result_in_repository()
            .filter(|_| !stopped && !is_uncommitted);
        let mut plan = found
            .map(|tip| MergePlan {
                tip,
                conflicts: BTreeSet::new(),
            })
            .or_else(|| self.plan())
            .unwrap_or_else(|| self.unknown_plan());
        let says_done = Message::MergeDone.is_in(self.output());
        if self.stderr_not_recorded()
            && !stopped
            && !says_done
            && self.would_overwrite(plan.tip)
            && !self.flags.has("--autostash")
        {
            self.shell.world.git.forget_commits_from(commits);
            return ExitStatus::Failed;
        }
        let stopped = (stopped && (self.is_only_merge() || !plan.conflicts.is_empty()))
            || (!plan.conflicts.is_empty() && !says_done && !self.output_is_shown());
        plan.conflicts
            .extend(self.named_conflicts().into_iter().filter(|_| stopped));
        self.shell.world.git.original_head = start;
        self.shell.world.git.guessed &= found.is_none();
        self.check_out_commit(plan.tip);
        let is_single = matches!(plan.tip, CommitRef::Session(index) if index == commits);
        let is_rebase =
            self.is_rebase() || (self.name != "merge" && self.name != "pull" && !is_single);
        let made = if let CommitRef::Session(index) = plan.tip {
            Some(self.world().git.commits[index].clone())
        } else {
            None
        };
        if is_uncommitted || (stopped && !is_rebase) {
            self.shell.world.git.head = start;
            self.shell.world.git.forget_commits_from(commits);
        }
        if stopped || (is_uncommitted && self.name == "merge" && !self.flags.has("--squash")) {
            let merges = made.as_ref().and_then(|commit| commit.merges);
            let unsettled = if is_rebase {
                &self.touched_by(plan.tip, commits) | &plan.conflicts
            } else {
                plan.conflicts
            };
            self.doubt_unmerged(&unsettled);
            let message = made
                .filter(|_| !is_rebase)
                .map(|commit| commit.message.clone());
            self.shell.world.git.interrupted = Some(Interrupted {
                start,
                merges,
                message,
                is_rebase,
                unsettled,
            });
        }
        ExitStatus::of(!stopped)
    }

    pub(super) fn is_rebase(&self) -> bool {
        let rebases = self.flags.has(["-r", "--rebase"])
            || self.config("pull.rebase") == Some("true")
            || Message::Rebased.is_in(self.output());
        self.name == "rebase" || (self.name == "pull" && rebases && !self.flags.has("--no-rebase"))
    }

    /// Whether no other command of the call can have printed what a merge prints.
    pub(super) fn is_only_merge(&self) -> bool {
        self.is_only_run()
            && pattern!(r"\bgit (?:-C \S+ )?(?:merge|pull|rebase|cherry-pick|revert|am)(?: |$|;)")
                .find_iter(&self.shell.record.text)
                .count()
                <= 1
    }

    fn said_conflict(&self) -> bool {
        Message::MergeStopped.is_in(self.output())
    }

    fn named_conflicts(&self) -> Vec<AbsPath> {
        conflicted_files(self.output())
            .into_iter()
            .map(|name| self.world().context.top.join(name))
            .collect()
    }

    /// The files that differ between any of the steps of a rebase. Those that only the upstream changed
    /// are the same in all of them.
    fn touched_by(&self, tip: CommitRef, first_new: CommitIndex) -> BTreeSet<AbsPath> {
        let (world, last) = (self.world(), self.world().tree_of(tip));
        let steps = world
            .git
            .commit_indexes_from(first_new)
            .flat_map(|index| [CommitRef::Session(index), world.git.commits[index].parent]);
        steps
            .flat_map(|step| world.tree_of(step).differences(&last, &world.context))
            .collect()
    }

    /// Doubts files that git has stopped in the middle of.
    fn doubt_unmerged(&mut self, paths: &BTreeSet<AbsPath>) {
        let doubt = self.doubt(GitEffect::StoppedAtConflict);
        for path in paths
            .iter()
            .filter(|path| self.world().context.in_checkout(path).is_some())
            .collect::<Vec<_>>()
        {
            self.shell.world.doubt(path, &doubt);
            self.set_staged(path, self.world().get(path));
        }
    }

    /// Marks a stopped merge or pick as concluded, and returns the second parent for its commit.
    pub(super) fn conclude_interruption(&mut self) -> Option<CommitRef> {
        self.shell
            .world
            .git
            .interrupted
            .take_if(|interrupted| !interrupted.is_rebase)?
            .merges
    }

    fn abort(&mut self) -> ExitStatus {
        let Some(interrupted) = self.shell.world.git.interrupted.take() else {
            // An abort whose errors are hidden is usually a precaution, with nothing to abort.
            return if self.stderr_not_recorded() {
                ExitStatus::Unknown
            } else {
                self.unmodelled(Footprint::WorkingFiles)
            };
        };
        let world = self.world();
        let is_local = |path: &AbsPath| {
            !interrupted.unsettled.contains(path)
                && self
                    .staged(path)
                    .same_as(&self.entry_in(&world.head_tree(), path))
        };
        let local: Vec<_> = world
            .uncommitted()
            .into_iter()
            .filter(|path| !interrupted.is_rebase && is_local(path))
            .map(|path| (world.get(&path), path))
            .collect();
        self.shell.world.force_head(interrupted.start);
        local
            .into_iter()
            .for_each(|(entry, path)| self.shell.world.put_back(&path, entry));
        OK
    }

    fn resume(&mut self) -> ExitStatus {
        let Some(interrupted) = self.shell.world.git.interrupted.take() else {
            return self.unmodelled(Footprint::WorkingFiles);
        };
        let (head, stopped) = (self.world().git.head, self.said_conflict());
        if interrupted.is_rebase || self.flags.has("--skip") {
            self.doubt_unmerged(&interrupted.unsettled);
        }
        let message = interrupted
            .message
            .clone()
            .or_else(|| self.history().message_of(head))
            .unwrap_or_else(|| HOLE.to_string());
        let parent = if interrupted.is_rebase {
            self.world().parent_of(head)
        } else {
            head
        };
        let mut commit = SessionCommit::new(
            parent,
            self.world().git.index.clone(),
            message,
            self.world().now.clone(),
        );
        commit.merges = interrupted.merges;
        if interrupted.is_rebase {
            commit.amends = Some(head);
            commit.obstacle = Some(Obstacle::RebasedWithConflicts.into());
        } else {
            commit.printed = self
                .announced_commit(&commit.message)
                .map(|(logged, _)| logged.id);
        }
        self.shell.world.git.head = self.record_commit(commit);
        if stopped {
            self.shell.world.git.interrupted = Some(Interrupted {
                is_rebase: true,
                ..interrupted
            });
        } else if let Some(tip) = self.result_in_repository() {
            self.check_out_commit(tip);
        }
        ExitStatus::of(!stopped)
    }
}
