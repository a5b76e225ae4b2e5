//! `git reset`.

use super::Git;
use super::restore::RestoreTargets;
use crate::facts::reason::GitEffect;
use crate::git::object::subject;
use crate::git::output::{Refusal, new_head_ids};
use crate::model::checkout::CommitRef;
use crate::shell::state::{ExitStatus, OK};

impl Git<'_, '_> {
    pub(super) fn reset(&mut self) -> ExitStatus {
        let flags = self.flags;
        let moves_head = flags.has(["--hard", "--soft", "--keep", "--merge"]);
        let (revisions, paths) =
            self.split_operands(|at, word| at == 0 && (moves_head || self.is_revision(word)));
        let word = revisions.first().map_or("HEAD", String::as_str);
        if self.was_refused(Refusal::Reset) {
            return ExitStatus::Failed;
        }
        if !paths.is_empty() || flags.has(["-p", "--patch"]) {
            let everything = [":/".to_owned()];
            return self.restore_paths(
                Some(word),
                if paths.is_empty() { &everything } else { paths },
                RestoreTargets {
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
        } else if flags.has(["--keep", "--merge"]) {
            self.check_out_commit(target);
        } else if !flags.has("--soft") {
            self.shell.world.git.index = self.world().tree_of(target);
        }
        let is_announced = self.announced_head() == Some(target);
        let git = &mut self.shell.world.git;
        git.guessed &= !is_announced;
        git.last_reset = Some(before.now.time);
        (git.original_head, git.head) = (before.git.head, target);
        git.interrupted
            .take_if(|interrupted| !interrupted.is_rebase);
        OK
    }

    fn reset_target(&mut self, word: &str) -> CommitRef {
        let found = self.resolve_or_placeholder(word);
        self.shell.world.git.guessed |= found.guessed;
        let announced = new_head_ids(self.output())
            .first()
            .copied()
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
                self.shell
                    .world
                    .git
                    .update_commit(index, |commit| commit.printed = Some(announced.to_owned()));
                found.commit
            }
            _ => {
                let doubt = self.doubt(GitEffect::TakenFromMissingCommit);
                let placeholder = self.shell.world.foreign_commit(word, &doubt);
                if let CommitRef::Session(index) = placeholder {
                    self.shell
                        .world
                        .git
                        .update_commit(index, |commit| commit.printed = Some(announced.to_owned()));
                }
                placeholder
            }
        }
    }

    fn is_subject_shown(&self, revision: CommitRef) -> bool {
        self.history()
            .message_of(revision)
            .is_none_or(|message| self.output().contains(&subject(&message)))
    }
}
