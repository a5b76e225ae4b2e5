//! `git commit`.

use super::Git;
use super::hooks::CommitResult;
use super::message::with_subject;
use super::staging::Untracked;
use crate::base::text::pattern;
use crate::facts::Ending;
use crate::facts::reason::Obstacle;
use crate::git::object::subject;
use crate::git::output::{CommitSummary, Logged, Message, Refusal, commits_in, made_commits_in};
use crate::model::checkout::{CommitRef, SessionCommit};
use crate::model::tree::{HOLE, Tree};
use crate::shell::state::{ExitStatus, OK};

impl<'a> Git<'_, 'a> {
    pub(super) fn commit(&mut self) -> ExitStatus {
        let flags = self.flags;
        let (head, amends) = (self.world().git.head, flags.has("--amend"));
        let reused = flags
            .value(["-C", "-c", "--reuse-message", "--reedit-message"])
            .map(|word| self.history().resolve(word).map(|found| found.commit));
        let original = reused.unwrap_or(amends.then_some(head));
        let prepared = self
            .world()
            .git
            .interrupted
            .as_ref()
            .and_then(|interrupted| interrupted.message.clone());
        let message = self.message(
            original
                .and_then(|revision| self.history().message_of(revision))
                .or(prepared),
        );
        let (index, tree) = self.trees_to_commit();
        let announced = self.announced_commit(&message);
        if announced.is_none() && self.commit_failed(&message, &tree) {
            self.run_commit_hook(&mut tree.clone(), CommitResult::Refused);
            return ExitStatus::Failed;
        }
        self.shell.world.git.index = index;
        let parent = if amends {
            self.parent_of_amended(head)
        } else {
            head
        };
        let mut commit = SessionCommit::new(parent, tree, message, self.world().now.clone());
        commit.amends = original.filter(|_| !flags.has("--reset-author"));
        commit.merges = if amends {
            self.history().parents(head).get(1).copied()
        } else {
            self.conclude_interruption()
        };
        self.run_commit_hook(&mut commit.tree, CommitResult::Made);
        let mut summary = None;
        if let Some((logged, text)) = announced {
            self.learn_from_summary(summary.insert(CommitSummary::parse(text)), &mut commit);
            let is_cut = !self.shell.record.output_whole
                && self.output().trim_end().ends_with(&logged.subject)
                && subject(&commit.message).starts_with(&logged.subject);
            if !is_cut {
                commit.message = with_subject(&commit.message, &logged.subject);
            }
            commit.printed = Some(logged.id);
        }
        let is_merge = commit.merges.is_some();
        self.shell.world.git.head = self.record_commit(commit);
        if let Some(summary) = summary.filter(|_| !is_merge)
            && let Some(totals) = summary.totals
        {
            self.check_commit_totals(totals, &summary.renames);
        }
        OK
    }

    fn parent_of_amended(&self, head: CommitRef) -> CommitRef {
        let is_root = matches!(head, CommitRef::Real(_)) && self.history().parents(head).is_empty();
        if is_root {
            CommitRef::Unborn
        } else {
            self.world().parent_of(head)
        }
    }

    /// Adds a commit to the model, with what the command shows about its names, dates and id.
    pub(super) fn record_commit(&mut self, mut commit: SessionCommit) -> CommitRef {
        commit.overrides = self.signature_overrides(&commit);
        let is_on = |value: &str| matches!(value, "true" | "yes" | "on" | "1");
        let is_signed = self.flags.has(["-S", "--gpg-sign"])
            || self.config("commit.gpgsign").is_some_and(is_on);
        if is_signed && !self.flags.has("--no-gpg-sign") {
            commit.obstacle.get_or_insert(Obstacle::Signed.into());
        } else if commit.message.contains(HOLE) {
            commit
                .obstacle
                .get_or_insert(Obstacle::MessageUnknown.into());
        }
        commit.message = commit.message.replace(HOLE, "…");
        self.shell.world.git.add_commit(commit)
    }

    /// The index that the commit leaves, and the tree that it records.
    fn trees_to_commit(&self) -> (Tree, Tree) {
        let (flags, index) = (self.flags, self.world().git.index.clone());
        if flags.operands.is_empty() && !flags.has(["-a", "--all"]) {
            return (
                index.clone(),
                if flags.has(["-o", "--only"]) {
                    self.world().head_tree()
                } else {
                    index
                },
            );
        }
        let spec = self.pathspec_or_all(&flags.operands);
        let mut index = self.staged_from_disk(index, &spec, Untracked::None);
        if flags.has(["-a", "--all", "-i", "--include"]) {
            return (index.clone(), index);
        }
        let mut tree = self.world().head_tree();
        for path in self.candidates(&spec, &index, &tree) {
            // A named file that HEAD has is taken from the disk, even after its removal was staged.
            let work = self.world().get(&path);
            if work.exists()
                && self.entry_in(&index, &path).is_absent()
                && !self.entry_in(&tree, &path).is_absent()
            {
                index.changes.insert_mut(path.clone(), work);
            }
            tree.changes
                .insert_mut(path.clone(), self.entry_in(&index, &path));
        }
        index
            .pending_doubts
            .iter()
            .flat_map(|pending| spec.parts_of(pending))
            .for_each(|pending| tree.add_pending_doubt(pending));
        (index, tree)
    }

    /// The `[branch id] subject` line that is this commit's, and the text after it.
    pub(super) fn announced_commit(&mut self, message: &str) -> Option<(Logged, &'a str)> {
        let (lines, first) = (
            made_commits_in(self.output()),
            self.shell.observed.commits_matched,
        );
        let own = subject(message);
        // A hook may have changed the subject. A single line from a single commit still belongs to
        // it.
        let fits = |line: &Logged| {
            line.subject == own.trim_end()
                || own.contains(HOLE)
                || (lines.len() == 1 && self.is_only_run() && self.name == "commit")
        };
        let at = first
            + lines
                .get(first..)?
                .iter()
                .position(fits)
                .filter(|_| !self.is_quiet())?;
        self.shell.observed.commits_matched = at + 1;
        let after = self.output().split_once(&format!(" {}]", lines[at].id))?.1;
        Some((lines[at].clone(), after))
    }

    /// Decides whether a commit that printed no id failed.
    fn commit_failed(&mut self, message: &str, tree: &Tree) -> bool {
        let (flags, output, world) = (self.flags, self.output(), self.world());
        let head = world.head_tree();
        let may_be_empty =
            flags.has(["--allow-empty", "--amend"]) || world.git.interrupted.is_some();
        let is_empty = !may_be_empty
            && tree.differences(&head, &world.context).is_empty()
            && tree.pending_doubts.len() == head.pending_doubts.len();
        let said_empty = Message::NothingToCommit.is_in(output);
        let is_logged = commits_in(output)
            .iter()
            .any(|logged| logged.subject == subject(message));
        let is_repeated = self
            .history()
            .message_of(world.git.head)
            .is_some_and(|last| subject(&last) == subject(message));
        let has_summary =
            !self.is_quiet() && self.own_totals().is_some() && !Message::Condensed.is_in(output);
        if (is_logged && !is_repeated) || has_summary {
            return false;
        }
        if (self.output_is_shown() && !self.is_quiet())
            || (is_empty && (said_empty || !self.output_is_shown()))
        {
            return true;
        }
        let ends_in_trouble = self.shell.record.ending == Ending::Failed
            || (said_empty && !self.shell.record.text.contains("status"))
            || self.hook_may_have_objected();
        self.was_refused(Refusal::Commit) || (ends_in_trouble && !self.shell.choose())
    }

    /// Whether the record has text that may come from a hook which rejected the commit. Git adds no
    /// word of its own then, and a pipe or a later command hides the exit status.
    fn hook_may_have_objected(&self) -> bool {
        if self.flags.has(["-n", "--no-verify"]) || Message::Condensed.is_in(self.output()) {
            return false;
        }
        let unquoted = pattern!(r#"(?s)"(?:[^"\\]|\\.)*"|'[^']*'|\d?>&\d"#)
            .replace_all(&self.shell.record.text, "");
        let is_silent = pattern!(r"^\s*(?:$|true\b|cd |tail\b|head\b|git (?:add|commit)\b)");
        let all_are_silent = unquoted
            .split(['\n', ';', '&', '|'])
            .all(|command| is_silent.is_match(command));
        let has_text = self
            .output()
            .lines()
            .any(|line| !line.trim().is_empty() && !line.starts_with("warning: "));
        Message::Objection.is_in(self.output()) || (all_are_silent && self.is_quiet() && has_text)
    }
}
