//! Git commands that only print: what their output can show us, and what they feed to other
//! commands.

use std::collections::BTreeSet;

use super::{Git, Location};
use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::facts::reason::GitEffect;
use crate::git::output::{bare_ids, pushed};
use crate::model::checkout::CommitRef;
use crate::model::entry::Body;
use crate::model::tree::{Base, HOLE};
use crate::shell::state::{ExitStatus, Flow, GUESS, OK, UNLISTED_FILES};
use crate::shell::streams::{Sink, Stream};

/// Whether the model knows every file that a list should have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    Complete,
    Partial,
}

impl Git<'_, '_> {
    pub(super) fn read(&mut self) -> Flow {
        if !matches!(self.io.output, Sink::Null | Sink::File(_)) || self.name == "push" {
            self.observe();
        }
        let is_needed = self.location == Location::Ours
            && self.shell.result_matters(self.io)
            && !self.flags.operands.iter().any(|word| word.contains(HOLE));
        let computed = match self.name {
            _ if !is_needed => None,
            "show" | "cat-file" => self.shown_file(),
            "diff" => self.diff(),
            "ls-files" => self.listed_files(),
            "rev-parse" | "branch" | "symbolic-ref" | "merge-base" => self
                .one_line_answer()
                .map(|line| (Stream::sure(line + "\n"), OK)),
            _ => None,
        };
        match computed {
            Some((stream, status)) => self.shell.write(&self.io.output, stream).map(|()| status),
            None => self
                .shell
                .unknown_output(self.io)
                .map(|()| ExitStatus::Unknown),
        }
    }

    /// Tells the replay which logs, diffs and statuses to look for in the recorded output, and
    /// which state each one describes.
    fn observe(&mut self) {
        let (flags, is_ours) = (self.flags, self.location == Location::Ours);
        let has_patch = flags.has(["-p", "--patch", "-u"])
            || !flags.has([
                "--stat",
                "--name-only",
                "--name-status",
                "--numstat",
                "--shortstat",
                "--quiet",
                "-s",
                "--no-patch",
                "--check",
            ]);
        let shows_commit =
            self.name == "show" && !flags.operands.iter().any(|word| word.contains(':'));
        if self.name == "log" || shows_commit || matches!(self.name, "reflog" | "shortlog") {
            let head = (is_ours && self.starts_at_head()).then_some(self.world().git.head);
            self.shell.observed.logs.push(head);
        }
        if (self.name == "diff" || shows_commit) && has_patch
            || matches!(self.name, "log" | "stash") && flags.has(["-p", "--patch"])
            || self.name == "format-patch"
        {
            let state = (is_ours && self.name == "diff" && self.shows_the_disk())
                .then(|| self.world().clone());
            self.shell.observed.diffs.push(state);
        }
        match self.name {
            "status" => {
                let is_from_top = is_ours && self.shell.scope.cwd == self.world().context.top;
                if is_from_top {
                    self.clear_what_status_omits();
                    self.single_out_what_status_names();
                }
                let state = (is_from_top && !flags.has("-z")).then(|| self.world().clone());
                self.shell.observed.statuses.push(state);
            }
            "diff" | "show" => self.check_printed_diff(),
            "config" if is_ours => self.learn_config(),
            "rev-parse" | "push" if is_ours && self.is_only_run() => self.learn_head_id(),
            _ => {}
        }
    }

    /// Whether the first commit that this `git log` or `git show` prints is HEAD, and the rest its
    /// ancestors.
    fn starts_at_head(&self) -> bool {
        let filters = [
            "--all",
            "--branches",
            "--remotes",
            "--tags",
            "--reverse",
            "--grep",
            "--author",
            "--committer",
            "--until",
            "--before",
            "--skip",
            "--merges",
            "--no-merges",
            "-S",
            "-G",
            "-L",
            "-g",
            "--follow",
            "--diff-filter",
        ];
        let is_head = |word: &String| {
            let end = word
                .rsplit_once("..")
                .filter(|_| !word.contains("..."))
                .map_or(word.as_str(), |(_, end)| end);
            end.is_empty()
                || matches!(end, "HEAD" | "@")
                || self.world().git.branch.as_deref() == Some(end)
        };
        let is_cut_from_the_top = matches!(self.io.output, Sink::Buffer(_))
            && !pattern!(r"git (?:--no-pager )?(?:log|show)[^|;&\n]*(?:2>&1 *)?\| *(?:head|cat)\b")
                .is_match(&self.shell.record.text);
        matches!(self.name, "log" | "show")
            && !self.flags.has(filters)
            && self.flags.operands.iter().all(is_head)
            && !is_cut_from_the_top
    }

    /// Whether the new side of this `git diff` is the working files, line for line.
    fn shows_the_disk(&self) -> bool {
        let (revisions, _) = self.split_operands(|_, word| self.is_revision(word));
        let is_plain = self.flags.flags.iter().all(|(flag, _)| {
            pattern!(
                r"^(?:-[pUu\d]|--(?:patch|unified|stat|no-color|no-ext-diff|full-index|binary))$"
            )
            .is_match(flag)
        });
        // Dropping the lines with some word leaves the headers, and their blob ids check the rest.
        let script = pattern!(r#"\| *grep -i?vi? ["']?[A-Za-z_]{6,}["']?(?:[\s;&]|$)"#)
            .replace_all(&self.shell.record.text, " ");
        let is_filtered = matches!(self.io.output, Sink::Buffer(_))
            && pattern!(r"\| *(?:grep|sed|awk|cut|sort|tr|rg|perl|python)").is_match(&script);
        is_plain
            && !is_filtered
            && revisions.len() <= 1
            && !revisions.iter().any(|word| word.contains(".."))
    }

    /// Gives HEAD the id that `git rev-parse HEAD` or `git push` printed, if it has none yet.
    fn learn_head_id(&mut self) {
        let git = &self.world().git;
        let CommitRef::Session(index) = git.head else {
            return;
        };
        let ids: Vec<&str> = if self.name == "push" {
            pushed(self.output())
                .into_iter()
                .filter(|push| push.source == "HEAD" || git.branch.as_deref() == Some(push.source))
                .map(|push| push.id)
                .collect()
        } else {
            let asks_for_head = self.flags.operands == ["HEAD"]
                && self.flags.only(["--short", "--verify"])
                && self.output_is_shown();
            if asks_for_head {
                bare_ids(self.output())
            } else {
                Vec::new()
            }
        };
        let is_own = git.commits[index].call_context.call_id == self.world().now.call_id
            && git.commits[index].printed.is_none();
        if let ([id], true) = (&ids[..], is_own) {
            self.shell
                .world
                .git
                .update_commit(index, |commit| commit.printed = Some((*id).to_owned()));
        }
    }

    /// `git show REV:PATH`
    fn shown_file(&mut self) -> Option<(Stream, ExitStatus)> {
        let word = match &self.flags.operands[..] {
            [word] if self.flags.only("-p") => word,
            [kind, word] if kind == "blob" => word,
            _ => return None,
        };
        let (name, file) = word.split_once(':')?;
        let path = if file.starts_with("./") || file.starts_with("../") {
            self.shell.path(file)
        } else {
            self.world().context.top.join(file)
        };
        let (tree, guessed) = match self.stash_tree(name) {
            _ if name.is_empty() => (self.world().git.index.clone(), false),
            Some(tree) => (tree, false),
            None => self
                .history()
                .resolve(name)
                .map(|found| (self.world().tree_of(found.commit), found.guessed))?,
        };
        let (entry, work) = (
            self.world().checked_out(&tree, &path),
            self.world().get(&path),
        );
        let entry = if entry.version.is_changed() && entry.version == work.version {
            work
        } else {
            entry
        };
        let doubt = entry
            .doubt
            .clone()
            .or_else(|| guessed.then(|| self.doubt(GitEffect::ReadGuessedBranch)));
        Some((
            Stream {
                bytes: entry.bytes()?.to_vec(),
                doubt,
            },
            OK,
        ))
    }

    fn one_line_answer(&self) -> Option<String> {
        let (flags, git, top) = (self.flags, &self.world().git, &self.world().context.top);
        let id = |revision: CommitRef| git.id_of(revision).map(|id| id.to_string());
        let sure = |word: &str| {
            self.history()
                .resolve(word)
                .filter(|found| !found.guessed && !git.guessed)
                .map(|found| found.commit)
        };
        match (self.name, &flags.operands[..]) {
            ("rev-parse", []) if flags.has("--show-toplevel") && flags.flags.len() == 1 => {
                let spelled = self.shell.spelled(top).text;
                // Without a repository, the checkout may begin above the project.
                Some(if self.repository().is_some() {
                    spelled
                } else {
                    format!("{spelled}{}", GUESS)
                })
            }
            ("rev-parse", [head]) if head == "HEAD" && flags.has("--abbrev-ref") => {
                git.branch.clone()
            }
            ("symbolic-ref", [head]) if head == "HEAD" && flags.has("--short") => {
                git.branch.clone()
            }
            ("branch", []) if flags.has("--show-current") => git.branch.clone(),
            ("rev-parse", [word]) if flags.only(["--verify", "-q", "--quiet"]) => id(sure(word)?),
            ("merge-base", [one, other]) if flags.flags.is_empty() => {
                id(self.history().merge_base(sure(one)?, sure(other)?)?)
            }
            _ => None,
        }
    }

    fn listed_files(&self) -> Option<(Stream, ExitStatus)> {
        let (flags, world, cwd) = (self.flags, self.world(), &self.shell.scope.cwd);
        if !flags.only(["-z", "-c", "--cached"]) {
            return None;
        }
        let here = [".".to_owned()];
        let spec = self.pathspec(if flags.operands.is_empty() {
            &here
        } else {
            &flags.operands
        });
        let mut paths = self.files_matching(&spec, &world.git.index);
        let is_whole = world.git.index.base != Base::Unknown
            && !world
                .git
                .index
                .pending_doubts
                .iter()
                .any(|pending| pending.scope.creates);
        let unsure: BTreeSet<AbsPath> = self
            .files_matching(&spec, &world.work)
            .into_iter()
            .filter(|path| world.is_tracked(path).is_none())
            .collect();
        let has_unsure_files = !unsure.is_empty()
            || world
                .git
                .index
                .changes
                .values()
                .any(|entry| entry.body == Body::NoInformation && entry.doubt.is_some());
        paths.extend(unsure);
        let listing = if is_whole {
            Listing::Complete
        } else {
            Listing::Partial
        };
        let mut stream = self.name_list(&paths, cwd, listing)?;
        stream.doubt = has_unsure_files.then(|| self.doubt(GitEffect::TrackedFilesUnknown));
        Some((stream, OK))
    }

    /// Paths as git lists them, relative to `folder`. A partial list ends in `UNLISTED_FILES`.
    /// `None` if git would quote a name or print one outside `folder`.
    pub(super) fn name_list(
        &self,
        paths: &BTreeSet<AbsPath>,
        folder: &AbsPath,
        listing: Listing,
    ) -> Option<Stream> {
        let end = if self.flags.has("-z") { '\0' } else { '\n' };
        let names: Vec<&str> = paths
            .iter()
            .map(|path| path.below(folder))
            .collect::<Option<_>>()?;
        let needs_quotes = end == '\n'
            && names.iter().any(|name| {
                name.contains(|c: char| !c.is_ascii() || c.is_control() || "\"\\".contains(c))
            });
        let unlisted = (listing == Listing::Partial).then(|| UNLISTED_FILES.to_string());
        (!needs_quotes).then(|| {
            Stream::sure(
                names
                    .into_iter()
                    .chain(unlisted.as_deref())
                    .map(|name| format!("{name}{end}"))
                    .collect::<String>(),
            )
        })
    }
}
