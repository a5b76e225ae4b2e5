//! `git commit`, and what its output tells about the files.

use std::collections::{BTreeMap, BTreeSet};

use super::Git;
use super::staging::Untracked;
use crate::base::paths::AbsPath;
use crate::base::text::{among, pattern};
use crate::facts::Ending;
use crate::git::object::subject;
use crate::git::output::{Logged, commits_in, made_commits_in};
use crate::model::checkout::{CommitRef, SessionCommit};
use crate::model::entry::{Body, Entry, Mode};
use crate::model::tree::{HOLE, Tree};
use crate::model::version_id::VersionId;
use crate::shell::state::{OK, Status};

impl<'a> Git<'_, 'a> {
    pub(super) fn commit(&mut self) -> Status {
        let flags = self.flags;
        let (head, amends) = (self.world().git.head, flags.has("--amend"));
        let reused = flags
            .value("-C -c --reuse-message --reedit-message")
            .map(|word| self.resolve(word).map(|found| found.commit));
        let original = reused.unwrap_or(amends.then_some(head));
        let prepared = self
            .world()
            .git
            .interrupted
            .as_ref()
            .and_then(|interrupted| interrupted.message.clone());
        let message = self.message(
            original
                .and_then(|revision| self.message_of(revision))
                .or(prepared),
        );
        let (index, tree) = self.trees_to_commit();
        let announced = self.announced_commit(&message);
        if announced.is_none() && self.commit_failed(&message, &tree) {
            self.let_hooks_rewrite(&mut tree.clone());
            return Status::Failed;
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
            self.parents(head).get(1).copied()
        } else {
            self.conclude_interruption()
        };
        self.let_hooks_rewrite(&mut commit.tree);
        if let Some((logged, summary)) = announced {
            self.learn_from_summary(summary, &mut commit);
            if subject(&commit.message) != logged.subject {
                let body = commit
                    .message
                    .split_once("\n\n")
                    .map_or(String::new(), |(_, body)| format!("\n{body}"));
                commit.message = format!("{}\n{body}", logged.subject);
            }
            commit.printed = Some(logged.id);
        }
        self.shell.world.git.head = self.record_commit(commit);
        OK
    }

    fn parent_of_amended(&self, head: CommitRef) -> CommitRef {
        let is_root = matches!(head, CommitRef::Real(_)) && self.parents(head).is_empty();
        if is_root {
            CommitRef::Unborn
        } else {
            self.world().parent_of(head)
        }
    }

    /// Adds a commit to the model, with what the command shows about its names, dates and id.
    pub(super) fn record_commit(&mut self, mut commit: SessionCommit) -> CommitRef {
        commit.chosen = self.chosen(commit.amends.is_some());
        let is_on = |value: &str| among(value, "true yes on 1");
        let is_signed =
            self.flags.has("-S --gpg-sign") || self.config("commit.gpgsign").is_some_and(is_on);
        let obstacle = match () {
            () if is_signed && !self.flags.has("--no-gpg-sign") => Some("it was signed"),
            () if commit.message.contains(HOLE) => Some("its message is not known in full"),
            () => None,
        };
        commit.obstacle = commit.obstacle.or(obstacle.map(Into::into));
        commit.message = commit.message.replace(HOLE, "…");
        self.shell.world.git.add_commit(commit)
    }

    /// The index that the commit leaves, and the tree that it records.
    fn trees_to_commit(&self) -> (Tree, Tree) {
        let (flags, index) = (self.flags, self.world().git.index.clone());
        if flags.operands.is_empty() && !flags.has("-a --all") {
            return (
                index.clone(),
                if flags.has("-o --only") {
                    self.world().head_tree()
                } else {
                    index
                },
            );
        }
        let spec = self.pathspec_or_all(&flags.operands);
        let mut index = self.staged_from_disk(index, &spec, Untracked::None);
        if flags.has("-a --all -i --include") {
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
        // A hook may have changed the subject, so the only line is also the only commit's.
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

    /// For a commit that printed no id.
    fn commit_failed(&mut self, message: &str, tree: &Tree) -> bool {
        let (flags, output, world) = (self.flags, self.output(), self.world());
        let head = world.head_tree();
        let may_be_empty = flags.has("--allow-empty --amend") || world.git.interrupted.is_some();
        let is_empty = !may_be_empty
            && tree.differences(&head, &world.context).is_empty()
            && tree.pending_doubts.len() == head.pending_doubts.len();
        let said_empty = pattern!(
            r"(?m)^(?:nothing to commit|no changes added to commit|nothing added to commit)"
        )
        .is_match(output);
        let is_logged = commits_in(output)
            .iter()
            .any(|logged| logged.subject == subject(message));
        let is_repeated = self
            .message_of(world.git.head)
            .is_some_and(|last| subject(&last) == subject(message));
        if is_logged && !is_repeated {
            return false;
        }
        if (self.output_is_shown() && !self.is_quiet())
            || (is_empty && (said_empty || !self.output_is_shown()))
        {
            return true;
        }
        let refusals = pattern!(
            r"^(?:Author identity unknown|Aborting commit|error: (?:gpg failed|pathspec|Committing is not possible)|fatal: (?:failed to write commit|could not read log file|You have nothing to amend)|husky - .* \(code|.*hook (?:failed|exited))"
        );
        let ends_in_trouble = self.shell.record.ending == Ending::Failed
            || (said_empty && !self.shell.record.text.contains("status"));
        self.was_refused(refusals) || (ends_in_trouble && !self.shell.choose())
    }

    /// Doubts the staged files, where there is a sign of a hook that formats them.
    fn let_hooks_rewrite(&mut self, tree: &mut Tree) {
        let reported = pattern!(
            r"(?i)files were modified by this hook|Applying modifications from tasks|lint-staged|\breformatted \S|^Fixing \S|stage_fixed"
        );
        let rewrites = |text: &[u8]| {
            let signs = pattern!(
                r"(?m)^[^#\n]*(?:--write|--fix|(?:gofmt|goimports|gofumpt)[^\n]* -w|\bgit add\b)"
            );
            signs.is_match(&String::from_utf8_lossy(text))
        };
        let world = self.world();
        let folders = self
            .config("core.hookspath")
            .into_iter()
            .chain([".git/hooks"]);
        let in_model = folders.filter_map(|folder| {
            world
                .get(&world.context.top.join(folder).join("pre-commit"))
                .bytes()
                .cloned()
        });
        let is_held = in_model.into_iter().any(|text| rewrites(&text));
        let is_installed = || {
            self.repository()
                .and_then(|repository| {
                    std::fs::read(repository.main.git_dir.join("hooks/pre-commit")).ok()
                })
                .is_some_and(|text| rewrites(&text))
        };
        if self.flags.has("-n --no-verify")
            || !(reported.is_match(self.output()) || is_held || is_installed())
        {
            return;
        }
        let doubt = self.doubt("ran a hook that may have rewritten it");
        for path in tree.differences(&world.head_tree(), &world.context) {
            let committed = self.entry_in(tree, &path);
            if !committed.exists() {
                continue;
            }
            let was_whole = self.world().get(&path).same_as(&committed);
            self.shell.world.doubt(&path, &doubt);
            let rewritten = if was_whole {
                self.world().get(&path)
            } else {
                committed.doubted(&doubt)
            };
            self.set_staged(&path, rewritten.clone());
            tree.changes.insert_mut(path, rewritten);
        }
    }

    /// Takes in the `create mode`, `delete mode` and `mode change` lines that follow a commit's id.
    fn learn_from_summary(&mut self, text: &str, commit: &mut SessionCommit) {
        let lines: Vec<&str> = text
            .lines()
            .skip(1)
            .take_while(|line| line.starts_with(' '))
            .collect();
        let top = self.world().context.top.clone();
        let mut created = BTreeSet::new();
        for found in lines.iter().filter_map(|line| {
            pattern!(r"^ (create mode|delete mode|mode change \d+ =>) (1[02]\d+) (.+)")
                .captures(line)
        }) {
            let (path, mode) = (
                top.join(&unquoted(&found[3])),
                Mode::from_git(u32::from_str_radix(&found[2], 8).unwrap_or_default()),
            );
            if self.world().context.in_checkout(&path).is_some()
                && !self.world().is_in_other_repository(&path)
            {
                self.correct_committed(
                    &path,
                    Some(mode).filter(|_| &found[1] != "delete mode"),
                    &mut commit.tree,
                );
                created.insert(path);
            }
        }
        let names_all = self.output_is_shown()
            && lines.iter().any(|line| line.contains(" changed"))
            && !lines
                .iter()
                .any(|line| line.starts_with(" rename ") || line.starts_with(" copy "));
        if !names_all || commit.merges.is_some() || self.flags.has("--amend") {
            return;
        }
        // What git did not list as new was ignored by a rule that we never saw, or was not new.
        for path in commit
            .tree
            .differences(&self.world().head_tree(), &self.world().context)
        {
            let before = self.entry_in(&self.world().head_tree(), &path);
            let is_new = self
                .world()
                .first_seen
                .get(&path)
                .is_some_and(Entry::is_absent)
                && before.body == Body::NoInformation;
            let is_unlisted =
                !created.contains(&path) && self.entry_in(&commit.tree, &path).exists();
            if is_unlisted && (is_new || before.is_absent()) {
                let doubt =
                    self.doubt("did not list it as new, so whether git tracks it is not known");
                let unsure = Entry {
                    doubt: Some(doubt),
                    version: VersionId::next(),
                    ..Entry::default()
                };
                commit
                    .tree
                    .changes
                    .insert_mut(path.clone(), Entry::of(Body::Absent));
                self.set_staged(
                    &path,
                    if self.world().git.guessed {
                        unsure
                    } else {
                        Entry::of(Body::Absent)
                    },
                );
            }
        }
    }

    /// Makes the model agree that the commit has `path` with this mode, or with `None` that it lacks it.
    fn correct_committed(&mut self, path: &AbsPath, mode: Option<Mode>, tree: &mut Tree) {
        let (committed, work) = (self.entry_in(tree, path), self.world().get(path));
        let follows = work.same_as(&committed) || !committed.exists();
        let corrected = match mode {
            None if committed.is_absent() => return,
            None if follows && work.version.is_changed() && work.sure_bytes().is_some() => {
                let doubt = self.doubt("committed its removal, which no call shows");
                self.shell.world.doubt(path, &doubt);
                Entry::of(Body::Absent)
            }
            None => Entry {
                version: VersionId::next(),
                ..Entry::of(Body::Absent)
            },
            // An amended commit lists its older files too.
            Some(_) if committed.body == Body::NoInformation && self.flags.has("--amend") => return,
            Some(mode) if committed.exists() || work.exists() => {
                let unseen = || Entry {
                    doubt: Some(self.doubt("committed it, and no call shows when it was staged")),
                    ..work.clone()
                };
                let mut entry = if committed.exists() {
                    committed
                } else {
                    unseen()
                };
                if (entry.mode == Mode::Link) != (mode == Mode::Link) {
                    entry = entry.doubted(&self.doubt("committed another kind of file here"));
                }
                entry.assumed.mode = false;
                Entry { mode, ..entry }
            }
            Some(mode) => {
                let doubt = work
                    .doubt
                    .clone()
                    .unwrap_or_else(|| self.doubt("committed it, and no call shows its content"));
                Entry {
                    mode,
                    doubt: Some(doubt),
                    fragments: work.fragments.clone(),
                    version: VersionId::next(),
                    ..Entry::of(Body::ExistsUnread)
                }
            }
        };
        if follows && corrected.version == work.version && work.exists() && corrected.exists() {
            if (work.mode, work.assumed) != (corrected.mode, corrected.assumed) {
                self.shell.world.set(
                    path,
                    Entry {
                        mode: corrected.mode,
                        assumed: corrected.assumed,
                        ..work
                    },
                );
            }
        } else if follows && corrected.version.is_changed() {
            self.shell.world.set(path, corrected.clone());
        }
        self.set_staged(path, corrected.clone());
        tree.changes.insert_mut(path.clone(), corrected);
    }

    fn environment(&self, name: &str) -> Option<String> {
        let value = self.shell.scope.variables.get(name)?.first()?;
        (value.is_sure() && !value.text.is_empty())
            .then(|| value.text.replace(crate::shell::state::GUESS, ""))
    }

    /// `Name <address>` for `AUTHOR` or `COMMITTER`, where the command chose at least a part and the rest is known.
    pub(super) fn identity(&self, role: &str) -> Option<String> {
        let chosen = |variable: &str, key: &str| {
            self.environment(&format!("GIT_{role}_{variable}"))
                .or_else(|| self.settings.get(key).cloned())
        };
        let usual = |key: &str| {
            self.config(key)
                .map(str::to_owned)
                .or_else(|| self.repository()?.main.config(key))
        };
        let (name, email) = (chosen("NAME", "user.name"), chosen("EMAIL", "user.email"));
        name.as_ref().or(email.as_ref())?;
        Some(format!(
            "{} <{}>",
            name.or_else(|| usual("user.name"))?.trim(),
            email.or_else(|| usual("user.email"))?.trim()
        ))
    }

    fn chosen(&self, keeps_author: bool) -> BTreeMap<&'static str, String> {
        let flag = |name: &str| {
            self.flags
                .value(name)
                .filter(|value| !value.contains(HOLE))
                .map(str::to_owned)
        };
        let unless_kept = |value: Option<String>| value.filter(|_| !keeps_author);
        let values = [
            (
                "author",
                flag("--author")
                    .filter(|author| author.contains('<'))
                    .or_else(|| unless_kept(self.identity("AUTHOR"))),
            ),
            (
                "author_date",
                flag("--date").or_else(|| unless_kept(self.environment("GIT_AUTHOR_DATE"))),
            ),
            ("committer", self.identity("COMMITTER")),
            ("committer_date", self.environment("GIT_COMMITTER_DATE")),
        ];
        values
            .into_iter()
            .filter_map(|(key, value)| Some((key, value?)))
            .collect()
    }
}

/// A path as git prints it, without the quotes and escapes that it puts on unusual ones.
pub fn unquoted(text: &str) -> String {
    let Some(inner) = text
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
    else {
        return text.to_owned();
    };
    let bytes = pattern!(r"\\([0-7]{3})|\\(.)|[^\\]+")
        .captures_iter(inner)
        .flat_map(
            |found| match (found.get(1), found.get(2).map(|letter| letter.as_str())) {
                (Some(digits), _) => vec![u8::from_str_radix(digits.as_str(), 8).unwrap_or(b'?')],
                (_, Some("t")) => vec![b'\t'],
                (_, Some("n")) => vec![b'\n'],
                (_, Some(letter)) => letter.into(),
                _ => found[0].into(),
            },
        );
    String::from_utf8_lossy(&bytes.collect::<Vec<u8>>()).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_path_gets_its_bytes_back() {
        assert_eq!(unquoted(r#""caf\303\251 \"x\".md""#), "café \"x\".md");
        assert_eq!(unquoted(r"a\b"), r"a\b");
    }
}
