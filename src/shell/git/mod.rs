//! Git commands, acting on the modelled HEAD, index and stash.

mod apply;
mod branches;
mod commit;
mod diff;
mod merge;
mod message;
mod outcome;
mod pathspec;
mod places;
mod reading;
mod restore;
mod rev_parse;
mod staging;
mod stash;
mod status;
mod three_way;

use std::collections::BTreeMap;
use std::sync::Arc;

use super::flags::Flags;
use super::state::{Flow, GUESS, OK, Shell, Status, UNLISTED_FILES};
use super::streams::Io;
use crate::base::paths::AbsPath;
use crate::base::text::among;
use crate::git::repository::Repository;
use crate::model::entry::{Doubt, Entry};
use crate::model::tree::{HOLE, PathScope, Tree};
use crate::model::world::World;

/// Subcommands that change neither the files nor anything that we model.
const READERS: &str = "annotate blame bugreport cat-file check-attr check-ignore check-mailmap check-ref-format cherry \
    commit-graph commit-tree count-objects credential describe diff diff-files diff-index diff-tree difftool fetch \
    for-each-ref fsck gc grep hash-object help index-pack interpret-trailers log ls-files ls-remote ls-tree maintenance \
    merge-base merge-tree mktree name-rev notes pack-objects pack-refs patch-id prune push range-diff reflog remote \
    repack replace request-pull rerere rev-list rev-parse shortlog show show-branch show-index show-ref status tag \
    unpack-objects var verify-commit verify-pack verify-tag version whatchanged write-tree";

/// Flags that take a value in the next word, by subcommand.
fn valued_flags(name: &str) -> &'static str {
    match name {
        "add" | "stage" => "--chmod --pathspec-from-file",
        "apply" => "-p -C --directory --include --exclude --whitespace",
        "archive" | "format-patch" => "-o --output --output-directory --format --prefix",
        "branch" => "-u --set-upstream-to --sort --format",
        "checkout" => "-b -B --orphan",
        "cherry-pick" | "revert" => "-m --mainline -X --strategy --strategy-option",
        "clean" => "-e --exclude",
        "clone" | "init" => {
            "-b --branch --initial-branch -o --origin -c --depth --filter --reference --template"
        }
        "commit" => {
            "-m --message -F --file -C -c --reuse-message --reedit-message --author --date --cleanup --trailer --fixup --squash -t"
        }
        "config" => "-f --file --type --default",
        "diff" | "log" | "show" => {
            "-n -S -G -L --max-count --since --until --author --grep --skip --output"
        }
        "merge" | "pull" | "rebase" => {
            "-m --message -F -s --strategy -X --strategy-option --onto -x --exec --depth"
        }
        "restore" => "-s --source",
        "stash" => "-m --message",
        "switch" => "-c -C --create --force-create --orphan",
        "worktree" => "-b -B --reason",
        _ => "",
    }
}

/// A git command's words, split at the subcommand.
struct Invocation {
    options: Flags,
    name: String,
    flags: Flags,
}

impl Invocation {
    fn parse(arguments: &[String]) -> Self {
        const VALUED: &str = "-C -c --git-dir --work-tree --namespace";
        let arguments: Vec<String> = arguments
            .iter()
            .map(|word| word.replace(GUESS, ""))
            .collect();
        let mut at = 0;
        while let Some(option) = arguments.get(at).filter(|word| word.starts_with('-')) {
            at += 1 + usize::from(among(option, VALUED));
        }
        let (options, rest) = arguments.split_at(at.min(arguments.len()));
        let name = rest.first().map_or("version", String::as_str).to_owned();
        let flags = Flags::parse(rest.get(1..).unwrap_or_default(), valued_flags(&name));
        Self {
            options: Flags::parse(options, VALUED),
            name,
            flags,
        }
    }

    fn only_reads(&self) -> bool {
        let Self { name, flags, .. } = self;
        let first = flags.operands.first().map_or("", String::as_str);
        let reads = match name.as_str() {
            "add" | "clean" | "mv" | "rm" => flags.has("-n --dry-run"),
            "apply" => flags.has("--check --stat --numstat --summary") && !flags.has("--apply"),
            "archive" => !flags.has("-o --output"),
            "bisect" => among(first, "log view visualize terms"),
            "branch" => {
                let lists = "-l --list -a -r --contains --no-contains --merged --no-merged --points-at -u --set-upstream-to";
                first.is_empty() || flags.has(lists)
            }
            "bundle" => first != "create",
            "commit" => flags.has("--dry-run"),
            "config" => {
                let asks =
                    flags.has("--get --get-all --get-regexp -l --list") || among(first, "get list");
                asks || (flags.operands.len() < 2 && !flags.has("--unset"))
            }
            "format-patch" | "merge-file" => {
                flags.has("--stdout") || (name == "merge-file" && flags.has("-p"))
            }
            "lfs" => !among(first, "track untrack pull checkout migrate"),
            "sparse-checkout" => first == "list",
            "stash" => among(first, "list show create"),
            "submodule" => first.is_empty() || among(first, "status summary init sync"),
            "symbolic-ref" => flags.operands.len() < 2,
            "worktree" => among(first, "list prune lock unlock repair"),
            _ => among(name, READERS) && !flags.has("--output"),
        };
        reads || flags.has("-h --help")
    }

    /// Whether it can change the working files.
    fn changes_files(&self) -> bool {
        let Self { name, flags, .. } = self;
        match name.as_str() {
            "checkout" | "switch" => !flags.operands.is_empty() || !flags.has("-b -B -c -C"),
            "reset" => flags.has("--hard --merge --keep"),
            "restore" => !flags.has("-S --staged") || flags.has("-W --worktree"),
            "apply" | "rm" => !flags.has("--cached"),
            _ => !among(
                name,
                "add stage branch commit config symbolic-ref update-index update-ref",
            ),
        }
    }
}

/// Whether a git command changes nothing that we model, judged from its words alone.
pub fn only_reads(arguments: &[String]) -> bool {
    Invocation::parse(arguments).only_reads()
}

/// Whose repository a command runs in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Ours,
    Perhaps,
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
    place: Place,
}

impl Shell<'_> {
    pub fn git(&mut self, arguments: &[String], io: &Io) -> Flow {
        let invocation = Invocation::parse(arguments);
        let outer = self.scope.cwd.clone();
        for folder in invocation.options.values("-C") {
            self.scope.cwd = self.file(folder);
        }
        let result = self.git_here(&invocation, io);
        self.scope.cwd = outer;
        result
    }

    fn git_here(&mut self, invocation: &Invocation, io: &Io) -> Flow {
        let place = self.git_place(&invocation.options);
        if invocation.only_reads() {
            return Git::new(self, io, invocation, place).read();
        }
        let run = |shell: &mut Self| {
            let mut git = Git::new(shell, io, invocation, place);
            let before = git.world().clone();
            let mut status = git.change(invocation.changes_files());
            if status == OK && git.ended_the_call_in_error() {
                (git.shell.world, status) = (before, Status::Failed);
            }
            git.say_something(status)
        };
        let flags = &invocation.flags;
        let has_unknown_words =
            invocation.name.contains(HOLE) || flags.operands.iter().any(|word| word.contains(HOLE));
        if place == Place::Perhaps && !among(&invocation.name, "init clone worktree") {
            let doubt = self.doubt("ran in a folder that may belong to this repository");
            self.uncertainly(&doubt, run)
        } else if has_unknown_words && !among(&invocation.name, "branch clone config init worktree")
        {
            let doubt = self.doubt("was given words that are not known");
            self.uncertainly(&doubt, run)
        } else {
            run(self)
        }
    }

    fn git_place(&self, options: &Flags) -> Place {
        let (context, cwd) = (&self.world.context, &self.scope.cwd);
        let is_set = |name: &&str| {
            self.scope
                .variables
                .get(*name)
                .is_some_and(|values| values.iter().any(|value| !value.text.is_empty()))
        };
        let redirected = options.has("--git-dir --work-tree")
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
                Place::Perhaps
            } else {
                Place::Other
            };
        }
        // Without a repository, nothing tells how far above the project its checkout begins.
        let may_be_above = context.repository.is_none()
            && context.top.is_within(cwd)
            && !context.top.contains("worktree");
        match context.in_checkout(cwd) {
            _ if self.world.is_in_other_repository(cwd) => Place::Other,
            Some(_) if !redirected => Place::Ours,
            Some(_) => Place::Perhaps,
            None if may_be_above => Place::Perhaps,
            None => Place::Other,
        }
    }
}

impl<'s, 'a> Git<'s, 'a> {
    fn new(shell: &'s mut Shell<'a>, io: &'s Io, invocation: &'s Invocation, place: Place) -> Self {
        let pairs = invocation
            .options
            .values("-c")
            .into_iter()
            .filter_map(|context| context.split_once('='));
        let settings = pairs
            .map(|(key, value)| (key.to_lowercase(), value.to_owned()))
            .collect();
        Self {
            shell,
            io,
            name: &invocation.name,
            flags: &invocation.flags,
            settings,
            place,
        }
    }

    fn change(&mut self, changes_files: bool) -> Status {
        if self.was_blocked() {
            return Status::Failed;
        }
        self.shell.world.share_what_was_learned();
        match self.name {
            "apply" => self.apply(),
            "mv" => self.move_files(),
            "init" => self.init(),
            "clone" => self.clone_repository(),
            "worktree" => self.worktree(),
            "archive" | "bundle" | "format-patch" | "merge-file" => self.write_named_output(),
            _ if among(self.name, READERS) => self.write_named_output(),
            "config" => self.set_config(),
            _ if self.place == Place::Other => self.elsewhere(changes_files),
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
            _ => self.unmodelled(changes_files),
        }
    }

    fn say_something(&mut self, status: Status) -> Flow {
        let is_silent = among(self.name, "add stage mv restore config") || self.is_quiet();
        if status != OK || !is_silent {
            self.shell.unknown_output(self.io)?;
        }
        Ok(status)
    }

    /// Files parked in another repository may be copied back later, so they are doubted too.
    fn elsewhere(&mut self, changes_files: bool) -> Status {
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
            .filter(|path| changes_files && scope.covers(path) && is_theirs(path))
            .collect();
        if self.name == "rm" {
            let named = self.pathspec(&self.flags.operands);
            paths.retain(|path| named.matches(path));
        }
        let doubt = self.doubt("ran in another repository, which is not modelled");
        paths
            .iter()
            .for_each(|path| self.shell.world.doubt(path, &doubt));
        self.shell.world.program_ran();
        Status::Unknown
    }

    fn unmodelled(&mut self, changes_files: bool) -> Status {
        let doubt = self.doubt("is not modelled");
        match self.name {
            "submodule" if among(self.operand(0), "add set-url set-branch") => {
                self.shell.doubt_word(".gitmodules", &doubt)
            }
            "lfs" if among(self.operand(0), "track untrack") => {
                self.shell.doubt_word(".gitattributes", &doubt)
            }
            "submodule" | "lfs" => self.shell.world.program_ran(),
            "update-ref" | "symbolic-ref" => self.move_ref(),
            "subtree" if self.flags.has("--prefix") => self
                .shell
                .doubt_word(self.flags.value("--prefix").unwrap_or("."), &doubt),
            _ if changes_files => self.doubt_checkout(&doubt),
            _ => {}
        }
        Status::Unknown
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

    fn write_named_output(&mut self) -> Status {
        let word = match self.name {
            "bundle" => self.operand(1),
            "merge-file" => self.operand(0),
            "format-patch" => "",
            _ => self.flags.value("-o --output").unwrap_or_default(),
        };
        if self.name == "merge-file" {
            let doubt = self.doubt("merged other text into it");
            self.shell.doubt_word(word, &doubt);
        } else if !word.is_empty() {
            self.shell.made_by_program(word);
        }
        self.shell.world.program_ran();
        Status::Unknown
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

    /// Empty where there is none.
    fn operand(&self, index: usize) -> &'s str {
        self.flags.operands.get(index).map_or("", String::as_str)
    }

    /// The operands before `--` and after it. Without one, `is_revision` tells how many are revisions.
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
        self.flags.has("-q --quiet")
    }

    fn doubt(&self, what: &str) -> Arc<Doubt> {
        self.shell.doubt(what)
    }

    /// A setting as this command saw it, as far as any command showed.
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
