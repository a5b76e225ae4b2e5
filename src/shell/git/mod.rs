//! Git commands, acting on the modelled HEAD, index and stash.
//!
//! `invocation` parses the words, and `Git::change` or `Git::read` picks the subcommand's file. The
//! subcommands share four helpers, and none of them changes the model:
//!
//! - `outcome` asks the recorded output whether the command failed.
//! - `history` resolves revisions and walks commits.
//! - `pathspec` selects files.
//! - `three_way` merges files and trees.

mod apply;
mod branches;
mod clean;
mod commit;
mod commit_summary;
mod config;
mod counts;
mod diff;
mod history;
mod hooks;
mod identity;
mod invocation;
mod merge;
mod merge_plan;
mod merge_result;
mod message;
mod outcome;
mod pathspec;
mod reading;
mod remove;
mod rename;
mod repositories;
mod reset;
mod restore;
mod revisions;
mod staging;
mod stash;
mod status;
#[cfg(all(test, unix))]
#[allow(clippy::print_stdout, reason = "the random test prints its tally")]
mod tests;
mod three_way;

pub use invocation::only_reads;

use std::collections::BTreeMap;
use std::sync::Arc;

use history::History;
use invocation::{Footprint, Invocation, READERS};
use three_way::Merger;

use super::flags::Flags;
use super::state::{ExitStatus, Flow, OK, Shell, UNLISTED_FILES};
use super::streams::Io;
use crate::base::paths::AbsPath;
use crate::facts::reason::{GitEffect, GitReason};
use crate::git::output::eol_warnings;
use crate::git::repository::Repository;
use crate::model::entry::{Cause, Doubt, Entry};
use crate::model::tree::{HOLE, PathScope, Tree};
use crate::model::world::World;

/// Whether a command runs in the repository that is being recovered.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Location {
    Ours,
    PerhapsOurs,
    Other,
}

/// One git command that is being replayed.
struct Git<'s, 'a> {
    shell: &'s mut Shell<'a>,
    io: &'s Io,
    name: &'s str,
    flags: &'s Flags,
    /// What `-c` set, with keys in lower case.
    settings: BTreeMap<String, String>,
    location: Location,
}

/// A doubt that names the running git command as its cause.
fn blame(shell: &Shell<'_>, effect: GitEffect, cause: Cause) -> Arc<Doubt> {
    let command = shell.shown();
    shell
        .world
        .new_doubt(GitReason::Command { command, effect }, cause)
}

impl Shell<'_> {
    pub fn git(&mut self, arguments: &[String], io: &Io) -> Flow {
        let invocation = Invocation::parse(arguments);
        let outer = self.scope.cwd.clone();
        for folder in invocation.options.values("-C") {
            self.scope.cwd = self.file(folder);
        }
        let result = self.git_in_cwd(&invocation, io);
        self.scope.cwd = outer;
        result
    }

    fn git_in_cwd(&mut self, invocation: &Invocation, io: &Io) -> Flow {
        let location = self.git_location(&invocation.options);
        if invocation.only_reads() {
            return Git::new(self, io, invocation, location).read();
        }
        let run = |shell: &mut Self| {
            let mut git = Git::new(shell, io, invocation, location);
            let before = git.world().clone();
            let mut status = git.change(invocation.footprint());
            if status == OK && git.ended_the_call_in_error() {
                (git.shell.world, status) = (before, ExitStatus::Failed);
            }
            git.print_unknown_output(status)
        };
        let flags = &invocation.flags;
        let has_unknown_words =
            invocation.name.contains(HOLE) || flags.operands.iter().any(|word| word.contains(HOLE));
        if location == Location::PerhapsOurs
            && !matches!(invocation.name.as_str(), "init" | "clone" | "worktree")
        {
            let doubt = blame(self, GitEffect::RepositoryUnknown, Cause::Other);
            self.uncertainly(&doubt, run)
        } else if has_unknown_words
            && !matches!(
                invocation.name.as_str(),
                "branch" | "clone" | "config" | "init" | "worktree"
            )
        {
            let doubt = blame(self, GitEffect::ArgumentsUnknown, Cause::Other);
            self.uncertainly(&doubt, run)
        } else {
            run(self)
        }
    }

    fn git_location(&self, options: &Flags) -> Location {
        let (context, cwd) = (&self.world.context, &self.scope.cwd);
        let is_set = |name: &&str| {
            self.scope
                .variables
                .get(*name)
                .is_some_and(|values| values.iter().any(|value| !value.text.is_empty()))
        };
        let redirected = options.has(["--git-dir", "--work-tree"])
            || ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"]
                .iter()
                .any(is_set);
        let work_tree = options.value("--work-tree").map(|folder| self.path(folder));
        let cwd = work_tree.as_ref().unwrap_or(cwd);
        if cwd.contains(HOLE) {
            let known = PathScope::all_of(cwd.clone()).folder();
            let may_be_ours = context
                .top
                .starts_with(cwd.split(HOLE).next().unwrap_or_default())
                || known.is_within(&context.top);
            return if may_be_ours {
                Location::PerhapsOurs
            } else {
                Location::Other
            };
        }
        // Without a repository, we cannot tell whether the checkout begins above the project.
        let may_be_above = context.repository.is_none()
            && context.top.is_within(cwd)
            && !context.top.contains("worktree");
        match context.in_checkout(cwd) {
            _ if self.world.is_in_other_repository(cwd) => Location::Other,
            Some(_) if !redirected => Location::Ours,
            Some(_) => Location::PerhapsOurs,
            None if may_be_above => Location::PerhapsOurs,
            None => Location::Other,
        }
    }
}

impl<'s, 'a> Git<'s, 'a> {
    fn new(
        shell: &'s mut Shell<'a>,
        io: &'s Io,
        invocation: &'s Invocation,
        location: Location,
    ) -> Self {
        let pairs = invocation
            .options
            .values("-c")
            .into_iter()
            .filter_map(|setting| setting.split_once('='));
        let settings = pairs
            .map(|(key, value)| (key.to_lowercase(), value.to_owned()))
            .collect();
        Self {
            shell,
            io,
            name: &invocation.name,
            flags: &invocation.flags,
            settings,
            location,
        }
    }

    fn change(&mut self, footprint: Footprint) -> ExitStatus {
        if self.was_blocked() {
            return ExitStatus::Failed;
        }
        self.shell.world.share_what_was_learned();
        self.note_eol_warnings();
        match self.name {
            "apply" => self.apply(),
            "mv" => self.move_files(),
            "init" => self.init(),
            "clone" => self.clone_repository(),
            "worktree" => self.worktree(),
            "archive" | "bundle" | "format-patch" | "merge-file" => self.write_named_output(),
            _ if READERS.contains(&self.name) => self.write_named_output(),
            "config" => self.set_config(),
            _ if self.location == Location::Other => {
                if self.name == "stash" {
                    self.stash_elsewhere();
                }
                self.in_other_repository(footprint)
            }
            "add" | "stage" => self.add(),
            "rm" => self.remove_files(),
            "commit" => self.commit(),
            "checkout" => self.checkout(),
            "switch" => self.switch(),
            "branch" => self.branch(),
            "restore" => self.restore(),
            "reset" => self.reset(),
            "clean" => self.clean(),
            "stash" => self.stash(),
            "merge" | "pull" | "rebase" | "cherry-pick" | "revert" | "am" => self.integrate(),
            "update-index" => self.update_index(),
            _ => self.unmodelled(footprint),
        }
    }

    fn note_eol_warnings(&mut self) {
        if self.location != Location::Ours {
            return;
        }
        for (name, eol) in eol_warnings(self.output()) {
            let path = self.world().context.top.join(name);
            self.shell.world.git.eol_warnings.insert_mut(path, eol);
        }
    }

    fn print_unknown_output(&mut self, status: ExitStatus) -> Flow {
        let is_silent =
            matches!(self.name, "add" | "stage" | "mv" | "restore" | "config") || self.is_quiet();
        if status != OK || !is_silent {
            self.shell.unknown_output(self.io)?;
        }
        Ok(status)
    }

    /// For a command in another repository. Its files may be copied back later, so they are
    /// doubted.
    fn in_other_repository(&mut self, footprint: Footprint) -> ExitStatus {
        let (world, cwd) = (self.world(), &self.shell.scope.cwd);
        let root = world
            .git
            .others
            .iter()
            .rfind(|other| cwd.is_within(other))
            .unwrap_or(cwd);
        let scope = PathScope::all_of(root.clone());
        let is_theirs = |path: &AbsPath| {
            world.context.in_checkout(path).is_none() || world.is_in_other_repository(path)
        };
        let folder = scope.folder();
        let known = world.work.changes_in(&folder).map(|(path, _)| path.clone());
        let mut paths: Vec<AbsPath> = known
            .filter(|path| {
                footprint == Footprint::WorkingFiles && scope.covers(path) && is_theirs(path)
            })
            .collect();
        if self.name == "rm" {
            let named = self.pathspec(&self.flags.operands);
            paths.retain(|path| named.matches(path));
        }
        let doubt = self.doubt(GitEffect::InOtherRepository);
        paths
            .iter()
            .for_each(|path| self.shell.world.doubt(path, &doubt));
        self.shell.world.program_ran();
        ExitStatus::Unknown
    }

    fn unmodelled(&mut self, footprint: Footprint) -> ExitStatus {
        let doubt = self.doubt(GitEffect::NotModelled);
        match self.name {
            "submodule" if matches!(self.operand(0), "add" | "set-url" | "set-branch") => {
                self.shell.doubt_word(".gitmodules", &doubt)
            }
            "lfs" if matches!(self.operand(0), "track" | "untrack") => {
                self.shell.doubt_word(".gitattributes", &doubt)
            }
            "submodule" | "lfs" => self.shell.world.program_ran(),
            "update-ref" | "symbolic-ref" => self.move_ref(),
            "subtree" if self.flags.has("--prefix") => self
                .shell
                .doubt_word(self.flags.value("--prefix").unwrap_or("."), &doubt),
            _ if footprint == Footprint::WorkingFiles => self.doubt_checkout(&doubt),
            _ => {}
        }
        ExitStatus::Unknown
    }

    /// Unlike other programs, git may also bring back a file that was deleted.
    fn doubt_checkout(&mut self, doubt: &Arc<Doubt>) {
        let world = self.world();
        let deleted = world
            .work
            .changes_in(&world.context.top)
            .filter(|(_, entry)| entry.is_absent());
        let deleted: Vec<AbsPath> = deleted.map(|(path, _)| path.clone()).collect();
        deleted
            .iter()
            .for_each(|path| self.shell.world.doubt(path, doubt));
        self.shell.doubt_everything(doubt);
    }

    fn write_named_output(&mut self) -> ExitStatus {
        let word = match self.name {
            "bundle" => self.operand(1),
            "merge-file" => self.operand(0),
            "format-patch" => "",
            _ => self.flags.value(["-o", "--output"]).unwrap_or_default(),
        };
        if self.name == "merge-file" {
            let doubt = self.doubt(GitEffect::MergedIntoFile);
            self.shell.doubt_word(word, &doubt);
        } else if !word.is_empty() {
            self.shell.made_by_program(word);
        }
        self.shell.world.program_ran();
        ExitStatus::Unknown
    }

    fn world(&self) -> &World {
        &self.shell.world
    }

    fn repository(&self) -> Option<&Repository> {
        self.shell.world.context.repository.as_deref()
    }

    fn entry_in(&self, tree: &Tree, path: &AbsPath) -> Entry {
        tree.get(&self.shell.world.context, path)
    }

    fn staged(&self, path: &AbsPath) -> Entry {
        self.entry_in(&self.shell.world.git.index, path)
    }

    fn set_staged(&mut self, path: &AbsPath, entry: Entry) {
        self.shell
            .world
            .git
            .index
            .changes
            .insert_mut(path.clone(), entry);
    }

    /// The operand at `index`, or an empty string.
    fn operand(&self, index: usize) -> &'s str {
        self.flags.operands.get(index).map_or("", String::as_str)
    }

    /// Splits the operands into revisions and paths: at `--`, or else after the leading ones for
    /// which `is_revision` holds.
    fn split_operands(
        &self,
        is_revision: impl Fn(usize, &str) -> bool,
    ) -> (&'s [String], &'s [String]) {
        let operands = &self.flags.operands;
        let leading = || {
            operands
                .iter()
                .enumerate()
                .take_while(|(at, word)| !word.contains(UNLISTED_FILES) && is_revision(*at, word))
                .count()
        };
        operands.split_at(self.flags.separator.unwrap_or_else(leading))
    }

    fn is_quiet(&self) -> bool {
        self.flags.has(["-q", "--quiet"])
    }

    fn doubt(&self, effect: GitEffect) -> Arc<Doubt> {
        blame(self.shell, effect, Cause::Other)
    }

    fn history(&self) -> History<'_> {
        History::new(self.world(), &self.shell.record.text)
    }

    fn merger(&self) -> Merger<'_, 'a> {
        Merger {
            shell: self.shell,
            has_custom_strategy: self
                .flags
                .has(["-X", "--strategy-option", "-s", "--strategy"])
                && self.name != "stash",
        }
    }

    /// The value of a setting, from `-c` or from what an earlier command set or printed.
    fn config(&self, key: &str) -> Option<&str> {
        self.settings
            .get(key)
            .or_else(|| self.world().git.config.get(key))
            .map(String::as_str)
    }

    fn note_loss(&mut self, before: &World) {
        let (what, paths) = (self.shell.shown(), self.world().touched_since(before));
        self.shell.world.note_loss(&what, before, paths);
    }
}
