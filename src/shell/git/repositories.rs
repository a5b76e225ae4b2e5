//! `git init`, `git clone` and `git worktree`.

use super::history::Resolved;
use super::{Git, Location};
use crate::base::paths::AbsPath;
use crate::git::output::{Message, Refusal, initial_branch};
use crate::model::checkout::CommitRef;
use crate::model::entry::Entry;
use crate::model::folders::FolderAge;
use crate::model::tree::{Base, HOLE, Tree};
use crate::shell::state::{ExitStatus, OK};

impl Git<'_, '_> {
    pub(super) fn init(&mut self) -> ExitStatus {
        let (folder, world) = (
            self.shell.file(if self.operand(0).is_empty() {
                "."
            } else {
                self.operand(0)
            }),
            self.world(),
        );
        if folder != world.context.top || self.flags.has("--bare") {
            let is_above = world.context.top.is_within(&folder);
            if !is_above {
                self.note_other_repository(&folder);
            }
            return OK;
        }
        // With `-q`, git does not say whether the repository is new. We take it as new if the
        // client recorded no branch.
        let had_none = (world.now.branch.is_empty() || &*world.now.branch == "HEAD")
            && world.git.commits.is_empty()
            && world.git.head == CommitRef::Unknown;
        let says_new = Message::NewRepository.is_in(self.output());
        if self.output().contains("Reinitialized existing") || !(says_new || had_none) {
            return OK;
        }
        let announced = initial_branch(self.output());
        let git = &mut self.shell.world.git;
        git.branch = self
            .flags
            .value(["-b", "--initial-branch"])
            .or(announced)
            .map(str::to_owned);
        (git.head, git.index, git.guessed) = (CommitRef::Unborn, Tree::of(Base::Empty), false);
        git.branches = Default::default();
        OK
    }

    pub(super) fn clone_repository(&mut self) -> ExitStatus {
        let source = self.operand(0).trim_end_matches('/');
        let name = source
            .rsplit(['/', ':'])
            .next()
            .unwrap_or(source)
            .trim_end_matches(".git");
        let folder = self.shell.file(if self.operand(1).is_empty() {
            name
        } else {
            self.operand(1)
        });
        if self.was_refused(Refusal::Clone) {
            return ExitStatus::Failed;
        }
        if folder == self.world().context.top {
            let branch = self
                .flags
                .value(["-b", "--branch"])
                .map(str::to_owned)
                .or_else(|| self.repository()?.default_branch());
            let start = branch
                .as_ref()
                .and_then(|branch| self.history().resolve(&format!("origin/{branch}")));
            self.replace_checkout(branch, start.map(|found| found.commit));
        } else {
            self.note_other_repository(&folder);
        }
        ExitStatus::Unknown
    }

    pub(super) fn worktree(&mut self) -> ExitStatus {
        let folder = self.shell.file(self.operand(1));
        if self.operand(1).is_empty() || self.was_refused(Refusal::Worktree) {
            return ExitStatus::Failed;
        }
        let top = self.world().context.top.clone();
        match self.operand(0) {
            "add" => self.add_worktree(&folder),
            // Git also takes a worktree by the last part of its path.
            "remove" | "move"
                if folder == top
                    || (self.operand(1) == top.name()
                        && self.world().is_folder(&folder) != Some(true)) =>
            {
                self.shell.world.removed_by =
                    Some(self.world().now.clone()).filter(|_| self.operand(0) == "remove");
            }
            "remove" | "move" if !folder.contains(HOLE) && !top.is_within(&folder) => {
                self.shell.world.remove_folder(&folder);
                self.shell.world.git.others.retain(|other| *other != folder);
                if self.operand(0) == "move" {
                    self.note_other_repository(&self.shell.file(self.operand(2)));
                }
            }
            _ => {}
        }
        ExitStatus::Unknown
    }

    fn add_worktree(&mut self, folder: &AbsPath) {
        let (created, start) = (self.flags.value(["-b", "-B"]), self.operand(2));
        if *folder != self.world().context.top {
            // What is committed over there moves the branch without our seeing it.
            self.shell
                .world
                .git
                .branches
                .remove_mut(created.unwrap_or(start));
            // The folder that the command ran in belongs to the same repository as the new one.
            if self.location == Location::Ours {
                self.shell.world.git.worktrees.push(folder.clone());
            }
            return self.note_other_repository(folder);
        }
        let is_detached =
            self.flags.has(["--detach", "-d"]) || self.output().contains("(detached HEAD");
        let branch = created.unwrap_or(if start.is_empty() {
            folder.name()
        } else {
            start
        });
        // `HEAD` is that of the checkout where the command ran, which is not ours.
        let named = Some(start)
            .filter(|start| !start.is_empty() && !start.starts_with("HEAD"))
            .unwrap_or(branch);
        let found = self.announced_head().map(Resolved::sure);
        let found = found.or_else(|| self.history().resolve(named));
        if let Some(found) = found {
            self.shell.world.git.guessed = found.guessed;
        }
        let found = found.map(|found| found.commit);
        self.replace_checkout(Some(branch.to_owned()).filter(|_| !is_detached), found);
    }

    /// Replaces the project's root with a clean checkout of `start`, or of the current HEAD.
    fn replace_checkout(&mut self, branch: Option<String>, start: Option<CommitRef>) {
        let before = self.world().clone();
        let world = &mut self.shell.world;
        let untracked: Vec<AbsPath> = before
            .work
            .changes_in(&before.context.top)
            .map(|(path, _)| path.clone())
            .collect();
        world.git.change_branch(branch);
        world.force_head(start.unwrap_or(before.git.head));
        for path in untracked
            .iter()
            .filter(|path| before.context.in_checkout(path).is_some())
        {
            if world.is_tracked(path) == Some(false) && world.get(path).exists() {
                world.remove(path);
            }
        }
        (world.removed_by, world.git.interrupted) = (None, None);
        self.note_loss(&before);
    }

    fn note_other_repository(&mut self, folder: &AbsPath) {
        let world = &mut self.shell.world;
        if folder.contains(HOLE) || world.context.top.is_within(folder) {
            return;
        }
        let filled = self.name != "init";
        let stale: Vec<AbsPath> = world
            .work
            .changes_in(folder)
            .filter(|(_, entry)| filled && !entry.exists())
            .map(|(path, _)| path.clone())
            .collect();
        stale
            .iter()
            .for_each(|path| world.set(path, Entry::default()));
        world.make_folder(folder, FolderAge::MayHaveExisted);
        world.program_ran();
        world.git.others.push(folder.clone());
    }
}
