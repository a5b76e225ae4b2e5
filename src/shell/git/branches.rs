//! `git checkout`, `git switch` and `git branch`.

use super::Git;
use super::history::Resolved;
use super::restore::RestoreTargets;
use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::facts::reason::GitEffect;
use crate::git::output::{Message, Refusal};
use crate::git::repository::Repository;
use crate::model::checkout::CommitRef;
use crate::model::tree::{Base, Tree};
use crate::shell::state::{ExitStatus, OK};

const CREATES: &[&str] = &[
    "-b",
    "-B",
    "-c",
    "-C",
    "--create",
    "--force-create",
    "--orphan",
];

impl Git<'_, '_> {
    pub(super) fn checkout(&mut self) -> ExitStatus {
        let announces = |word: &str| {
            self.output().contains(&format!("branch '{word}'"))
                || self.output().contains(&format!("Already on '{word}'"))
        };
        let restored = self.is_only_run() && Message::RestoredFromIndex.is_in(self.output());
        let is_revision = |word: &str| {
            self.flags.has(CREATES) || announces(word) || (!restored && self.is_revision(word))
        };
        let (revisions, paths) = self.split_operands(|at, word| at == 0 && is_revision(word));
        let source = revisions.first().map(String::as_str);
        if paths.is_empty() && !self.flags.has(["-p", "--patch", "--pathspec-from-file"]) {
            return self.switch();
        }
        let everything = [":/".to_owned()];
        let targets = RestoreTargets {
            index: source.is_some(),
            disk: true,
            overlay: !self.flags.has("--no-overlay"),
        };
        self.restore_paths(
            source,
            if paths.is_empty() { &everything } else { paths },
            targets,
        )
    }

    pub(super) fn switch(&mut self) -> ExitStatus {
        let flags = self.flags;
        let word = match self.operand(0) {
            "" => "HEAD".to_owned(),
            "-" | "@{-1}" => self
                .world()
                .git
                .previous
                .clone()
                .unwrap_or_else(|| "@{-1}".to_owned()),
            word => word.to_owned(),
        };
        if self.switch_was_refused(&word) {
            return ExitStatus::Failed;
        }
        let branch = match flags.value(CREATES) {
            Some(name) => Some(name.to_owned()),
            None if flags.has(["--detach", "-d"]) => None,
            None if matches!(word.as_str(), "HEAD" | "@") => self.world().git.branch.clone(),
            None if flags.has(["-t", "--track"]) => {
                word.split_once('/').map(|(_, name)| name.to_owned())
            }
            None => Some(word.clone()).filter(|word| self.is_branch(word)),
        };
        let before = self.world().clone();
        let stays = self.output().contains(&format!("Already on '{word}'"))
            && (before.git.branch.is_none()
                || (self.is_only_run() && flags.value(CREATES).is_none()));
        let target = match self.announced_head().filter(|_| branch.is_none()) {
            _ if stays => Resolved::sure(before.git.head),
            Some(announced) => Resolved::sure(announced),
            None => self.resolve_or_placeholder(&word),
        };
        let is_forced = flags.has(["-f", "--force", "--discard-changes"]);
        if !is_forced
            && self.stderr_not_recorded()
            && !self.was_announced(branch.as_deref())
            && self.would_overwrite(target.commit)
            && !flags.has(["-m", "--merge"])
        {
            return ExitStatus::Failed;
        }
        self.shell.world.git.change_branch(branch);
        self.shell.world.git.guessed |= target.guessed;
        self.shell.world.git.guessed &= self.announced_head() != Some(target.commit);
        if flags.has("--orphan") {
            if self.name == "switch" {
                self.check_out_commit(CommitRef::Unborn);
            }
            self.shell.world.git.head = CommitRef::Unborn;
        } else if is_forced {
            self.shell.world.force_head(target.commit);
            self.note_loss(&before);
        } else {
            self.check_out_commit(target.commit);
        }
        OK
    }

    fn was_announced(&self, branch: Option<&str>) -> bool {
        branch.is_some_and(|branch| {
            self.output().lines().any(|line| {
                line.starts_with("Switched to") && line.ends_with(&format!("'{branch}'"))
            })
        })
    }

    fn switch_was_refused(&mut self, word: &str) -> bool {
        let created = self.flags.value(CREATES);
        let says_new = self.output().contains(&format!(
            "Switched to a new branch '{}'",
            created.unwrap_or(word)
        ));
        let says_old = self
            .output()
            .contains(&format!("Switched to branch '{}'", created.unwrap_or(word)));
        if (created.is_some() && says_new) || (created.is_none() && says_old) {
            return false;
        }
        let creates_it_next = [" -b ", " -c "]
            .iter()
            .any(|flag| self.shell.record.text.contains(&format!("{flag}{word}")));
        let is_expected = match created {
            Some(name) => {
                !self.flags.has(["-B", "-C", "--force-create"])
                    && (self.has_branch(name) || says_old)
            }
            None => {
                creates_it_next
                    && self.shell.record.text.contains("||")
                    && !self.has_branch(word)
                    && (says_new || !self.shell.choose())
            }
        };
        self.was_refused(Refusal::SwitchBlocked)
            || self.was_refused(if created.is_some() {
                Refusal::SwitchToNew
            } else {
                Refusal::SwitchToUnknown
            })
            || (is_expected && self.stderr_not_recorded())
            || self.was_aborted()
            || (self.may_have_failed_silently() && !self.shell.choose())
    }

    /// Whether a local branch of this name surely existed before the call.
    fn has_branch(&self, name: &str) -> bool {
        let git = &self.world().git;
        let was_logged = |repository: &Repository| {
            repository
                .logged_at(
                    &format!("refs/heads/{name}"),
                    self.world().now.started.timestamp() - 1,
                )
                .is_some()
        };
        git.branch.as_deref() == Some(name)
            || (!git.deleted.contains(name)
                && (git.branches.contains_key(name) || self.repository().is_some_and(was_logged)))
    }

    /// Whether checking out a word leaves HEAD on a branch.
    fn is_branch(&self, word: &str) -> bool {
        let detaches = pattern!(
            r"[~^]|@\{|^[0-9a-f]{7,64}$|^(?:origin|upstream|refs|tags)/|HEAD$|^v\d+(?:\.\d+)*$"
        )
        .is_match(word);
        let is_tag = self
            .repository()
            .is_some_and(|repository| repository.refs.contains_key(&format!("refs/tags/{word}")));
        self.has_branch(word) || self.was_announced(Some(word)) || !(detaches || is_tag)
    }

    /// The files with local changes that also differ between HEAD and `target`.
    fn blocking_changes(&self, target: &Tree) -> Vec<AbsPath> {
        let (world, head) = (self.world(), self.world().head_tree());
        let mut changed = world.uncommitted();
        changed.extend(world.git.index.differences(&head, &world.context));
        changed.retain(|path| {
            let wanted = self.entry_in(target, path);
            let is_known = wanted.doubt.is_none()
                && (wanted.exists()
                    || target.base != Base::Unknown
                    || self.entry_in(&head, path).exists());
            is_known
                && !world.get(path).is_absent()
                && !wanted.same_as(&self.entry_in(&head, path))
                && !wanted.same_as(&self.staged(path))
        });
        changed
    }

    pub(super) fn would_overwrite(&self, target: CommitRef) -> bool {
        self.blocking_changes(&self.world().tree_of(target))
            .iter()
            .any(|path| self.world().get(path).sure_bytes().is_some())
    }

    /// Moves HEAD and the files, for a command that succeeded. If the model has a local change in
    /// the way, git either merged it or the model is wrong, so that file is doubted.
    pub(super) fn check_out_commit(&mut self, target: CommitRef) {
        let (before, tree) = (self.world().clone(), self.world().tree_of(target));
        if target == before.git.head {
            return;
        }
        let blocking_changes = self.blocking_changes(&tree);
        self.shell.world.move_head(target);
        let doubt = self.doubt(GitEffect::OverwroteLocalChanges);
        for path in blocking_changes {
            let (work, wanted) = (before.get(&path), self.entry_in(&tree, &path));
            if work.sure_bytes().is_none() || work.body != wanted.body {
                let merged = self
                    .merger()
                    .merged_entry(&self.entry_in(&before.head_tree(), &path), &wanted, &work)
                    .entry;
                self.shell.world.set(&path, merged.doubted(&doubt));
            }
        }
    }

    pub(super) fn branch(&mut self) -> ExitStatus {
        let (flags, first, second) = (self.flags, self.operand(0), self.operand(1));
        if flags.has(["-d", "-D", "--delete"]) {
            let is_kept = |name: &str| {
                self.output()
                    .lines()
                    .any(|line| line.starts_with("error: ") && line.contains(&format!("'{name}'")))
            };
            let deleted: Vec<String> = flags
                .operands
                .iter()
                .filter(|name| !is_kept(name))
                .cloned()
                .collect();
            self.shell.world.git.deleted.extend(deleted);
            return ExitStatus::Unknown;
        }
        if self.was_refused(Refusal::Branch) {
            return ExitStatus::Failed;
        }
        let names_two = flags.has(["-m", "-M", "--move", "-c", "-C", "--copy"]);
        let (name, start) = match (names_two, second) {
            (_, "") => (first, "HEAD"),
            (true, _) => (second, first),
            (false, _) => (first, second),
        };
        if !flags.has(["-f", "--force", "-M", "-C"])
            && self.has_branch(name)
            && self.stderr_not_recorded()
        {
            return ExitStatus::Failed;
        }
        let found = self.history().resolve(start).filter(|found| !found.guessed);
        let git = &mut self.shell.world.git;
        git.deleted.remove(name);
        git.branches.remove_mut(name);
        if flags.has(["-m", "-M", "--move"])
            && (start == "HEAD" || git.branch.as_deref() == Some(start))
        {
            git.branch = Some(name.to_owned());
            return OK;
        }
        if flags.has(["-m", "-M", "--move"]) {
            git.branches.remove_mut(start);
        }
        if let Some(found) = found {
            git.branches.insert_mut(name.to_owned(), found.commit);
        }
        OK
    }

    /// `git update-ref` and `git symbolic-ref`, which move refs and leave the files.
    pub(super) fn move_ref(&mut self) {
        let (name, word) = (self.operand(0), self.operand(1));
        let short = name.strip_prefix("refs/heads/").unwrap_or(name);
        if self.flags.has(["-d", "--delete"]) || word.is_empty() {
            self.shell.world.git.deleted.insert(short.to_owned());
        } else if name == "HEAD" || self.world().git.branch.as_deref() == Some(short) {
            let is_unborn =
                self.world().git.head == CommitRef::Unborn && self.name == "symbolic-ref";
            let target = if is_unborn {
                CommitRef::Unborn
            } else {
                self.resolve_or_placeholder(word).commit
            };
            if self.name == "symbolic-ref" {
                self.shell
                    .world
                    .git
                    .change_branch(word.strip_prefix("refs/heads/").map(str::to_owned));
            }
            self.shell.world.git.head = target;
        } else if short != name {
            let target = self.resolve_or_placeholder(word).commit;
            self.shell
                .world
                .git
                .branches
                .insert_mut(short.to_owned(), target);
        }
    }
}
