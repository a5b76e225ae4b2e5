//! Words a project's losses, and the one command to run next. `scan`, `locate` and `replay` all
//! take both from here, so that they cannot disagree.

use std::path::{Path, PathBuf};

use super::wording::{self, path_to_paste, place, word};
use super::{Common, moment};
use crate::api::locate::Located;
use crate::base::text::{count, one_line};
use crate::git::object::Id;
use crate::git::repository::Repository;
use crate::losses::{self, Assessment, Cause, Content, Loss, LostFile, Next};

/// Files that cannot be brought back are named up to this many, since the user has to redo them.
const GONE_SHOWN: usize = 8;
pub const UNDO_HEADING: &str =
    "To put it back (shows the diff and asks first; your later edits stay):";

pub struct Advice {
    pub heading: String,
    /// Ready to paste.
    pub command: String,
    /// Its arguments, if it runs ccrecover.
    pub arguments: Option<Vec<String>>,
}

/// `a.js`, `a.js and b.js`, `a.js, b.js and 3 more`.
pub fn some_of(names: &[impl AsRef<str>], most: usize) -> String {
    let shown = names.iter().take(most);
    let mut shown: Vec<String> = shown.map(|it| place(it.as_ref())).collect();
    shown.extend((names.len() > most).then(|| format!("{} more", names.len() - most)));
    match shown.split_last() {
        Some((last, [])) => last.clone(),
        Some((last, others)) => format!("{} and {last}", others.join(", ")),
        None => String::new(),
    }
}

/// `212 lines in 4 files`, or `2 files` where no line is known.
pub fn size_of<'a>(losses: impl IntoIterator<Item = &'a Loss>) -> String {
    let files: Vec<&LostFile> = losses.into_iter().flat_map(|loss| &loss.files).collect();
    let paths: std::collections::HashSet<&str> = files.iter().map(|it| it.path.as_str()).collect();
    match files.iter().map(|file| file.lines).sum() {
        0 => count(paths.len(), "file"),
        lines => format!("{} in {}", count(lines, "line"), count(paths.len(), "file")),
    }
}

/// What happened, and when.
pub fn event_of(loss: &Loss) -> String {
    let (time, size) = (moment::short(loss.time), size_of([loss]));
    match (&loss.cause, loss.point) {
        (Cause::Call { what, .. }, _) => format!("at {time}, {what} discarded {size}"),
        (Cause::Outside, Some(_)) => {
            format!("by {time}, something outside any session had discarded {size}")
        }
        (Cause::Outside, None) => {
            format!("after {time}, something outside any session discarded {size}")
        }
        (Cause::DroppedStash, _) => format!("after {time}, a stash was dropped with {size}"),
        (Cause::FolderRemoved, _) => {
            format!("the folder was removed after {time}, with uncommitted work: {size}")
        }
    }
}

/// The files that can be brought back, the largest first. `None` if there is none.
pub fn recoverable_files(loss: &Loss) -> Option<String> {
    let whole = loss.files.iter().filter(|it| it.content.bytes().is_some());
    let mut whole: Vec<&LostFile> = whole.collect();
    whole.sort_by_key(|file| std::cmp::Reverse(file.lines));
    let source = &whole.first()?.source;
    let names: Vec<&str> = whole.iter().map(|file| file.path.as_str()).collect();
    let from = match whole.iter().all(|file| file.source == *source) {
        true => format!(" from {source}"),
        false => String::new(),
    };
    Some(format!("{} can be brought back{from}", some_of(&names, 3)))
}

/// A sentence for the files of which nothing survives, and one for those that survive in part.
pub fn unrecoverable_files(loss: &Loss) -> Vec<String> {
    let (gone, partial): (Vec<_>, Vec<_>) = loss
        .gone()
        .partition(|it| matches!(it.content, Content::Gone));
    let sentence = |start: &str, files: Vec<&LostFile>| {
        let names: Vec<&str> = files.iter().map(|file| file.path.as_str()).collect();
        (!names.is_empty()).then(|| format!("{start} {}", some_of(&names, GONE_SHOWN)))
    };
    let gone = sentence("cannot be recovered, since no copy was found:", gone);
    let partial = sentence(
        "only some lines were recorded (see `ccrecover history FILE`):",
        partial,
    );
    gone.into_iter().chain(partial).collect()
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// The `undo` of one loss. `flags` are those that it takes to find the same project again.
pub fn undo_arguments(assessment: &Assessment, loss: &Loss, flags: Vec<String>) -> Vec<String> {
    let here = std::env::current_dir().map(|here| losses::checkout_of(&here));
    let mut words = vec!["undo".to_owned(), loss.id.clone()];
    if here.ok().as_ref() != Some(&assessment.root) {
        words.extend(["--project".to_owned(), text(&assessment.root)]);
    }
    words.extend(flags);
    words
}

/// The flags for these other paths and repositories of a project.
pub fn selection_flags(aliases: &[String], repositories: &[PathBuf]) -> Vec<String> {
    let mut flags = Vec::new();
    for alias in aliases {
        flags.extend(["--also".to_owned(), alias.clone()]);
    }
    for path in repositories {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.clone());
        flags.extend(["--repo".to_owned(), text(&path)]);
    }
    flags
}

impl Advice {
    pub fn of(located: &Located, common: &Common) -> Self {
        let (located, next) = located.next();
        Adviser { located, common }.advise(&next)
    }

    pub fn undo(located: &Located, loss: &Loss, common: &Common) -> Self {
        Adviser { located, common }.advise(&Next::Undo(loss))
    }

    /// How to get the files that vanished outside the project.
    pub fn export(located: &Located, common: &Common) -> Self {
        let (adviser, report) = (Adviser { located, common }, &located.report);
        let folder = text(&report.folder_beside("outside-files"));
        let words = adviser.locate(&report.path, &["--export", &folder]);
        adviser.ccrecover("To write them into a new folder:", words)
    }
}

struct Adviser<'a> {
    located: &'a Located,
    common: &'a Common,
}

impl Adviser<'_> {
    fn advise(&self, next: &Next<'_>) -> Advice {
        let report = &self.located.report;
        let words = |words: &[&str]| words.iter().map(|it| (*it).to_owned()).collect::<Vec<_>>();
        let undo_flags = |point: Option<usize>| {
            let flags = point.map(|it| ["--undo-loss".to_owned(), (it + 1).to_string()]);
            flags.into_iter().flatten()
        };
        match next {
            Next::Undo(loss) => {
                let flags =
                    selection_flags(&self.located.aliases, &self.located.given_repositories);
                self.ccrecover(
                    UNDO_HEADING,
                    undo_arguments(&report.assessment, loss, flags),
                )
            }
            Next::Restore {
                saved,
                folder,
                as_worktree,
            } => {
                let (heading, flag) = match as_worktree {
                    true => ("To restore it, as a git worktree:", "--worktree"),
                    false => ("To restore it into a new folder:", "--out"),
                };
                self.ccrecover(heading, words(&["restore", saved, flag, &text(folder)]))
            }
            Next::Worktree { folder, undo_loss } => {
                let mut flags = words(&["--worktree", &text(folder)]);
                flags.extend(undo_flags(*undo_loss));
                self.ccrecover("To bring it back, as a git worktree:", self.replay(flags))
            }
            Next::Files {
                folder,
                commits,
                full,
                undo_loss,
            } => {
                let mut flags = words(&["--out", &text(folder)]);
                flags.extend(commits.then(|| "--commits".to_owned()));
                flags.extend(full.then(|| "--full".to_owned()));
                flags.extend(undo_flags(*undo_loss));
                self.ccrecover("To bring it back, into a new folder:", self.replay(flags))
            }
            Next::Commits { name } => self.ccrecover(
                "To bring it back, on a new branch:",
                self.replay(words(&["--branch", name])),
            ),
            Next::History(path) => {
                let mut arguments = words(&["history", path, "--project", &text(&report.path)]);
                arguments.extend(self.selection(&report.path));
                self.ccrecover("To see what the transcripts have of it:", arguments)
            }
            Next::Branch { tip, name } => self.git(
                "To put it on a branch:",
                &format!("branch {} {}", word(name), unambiguous(tip.id)),
            ),
            Next::Pin => self.ccrecover(
                "To save it as a commit, so that git cannot prune it:",
                self.locate(&report.path, &["--pin"]),
            ),
            Next::Staged { index, name } => self.git(
                "To put it on a branch:",
                &format!("branch {} {}", word(name), unambiguous(index.commit)),
            ),
            Next::Unstash(stash) => {
                let subject = word(&one_line(&stash.subject, 30).replace('…', ""));
                self.git(
                    "To put it back in the list of stashes:",
                    &format!("stash store -m {subject} {}", unambiguous(stash.id)),
                )
            }
            Next::Blob(blob) => self.git(
                "To see the first of those files:",
                &format!("show {}", unambiguous(blob.id)),
            ),
            Next::Locate(path) => self.ccrecover(
                "To check that worktree for lost work:",
                self.locate(path, &[]),
            ),
            Next::Moved(path) => {
                let arguments = words(&["locate", &text(path), "--also", &text(&report.path)]);
                self.ccrecover("To check the work there:", arguments)
            }
            Next::InTrash(location) => other(
                "To move it back:",
                format!(
                    "mv -n {} {}",
                    path_to_paste(location),
                    path_to_paste(&report.path)
                ),
            ),
            Next::Prevent => self.ccrecover(
                "Your editor's local history may have it. To keep snapshots from now on:",
                words(&["guard", "install"]),
            ),
            Next::CheckOut {
                branch,
                folder,
                force,
            } => {
                let flags = if *force { "-f -f " } else { "" };
                let (folder, branch) = (path_to_paste(folder), word(branch));
                self.git(
                    "To get the folder back:",
                    &format!("worktree add {flags}{folder} {branch}"),
                )
            }
            Next::Fetch => self.git(
                "It may have been pushed. Fetch, and then run this command again:",
                "fetch --all",
            ),
            Next::Log(branch) => {
                self.git("To look at it:", &format!("log --stat -5 {}", word(branch)))
            }
            Next::ShowStash(number) => {
                let (path, stash) = (path_to_paste(&report.path), format!("stash@{{{number}}}"));
                let command = format!("git -C {path} stash show -p -u {}", word(&stash));
                other("To look at it:", command)
            }
            Next::Status(path) => {
                let command = match self.located.repository {
                    Some(_) => format!("git -C {} status", path_to_paste(path)),
                    None => format!("ls {}", path_to_paste(path)),
                };
                other("To look at it:", command)
            }
            Next::Scan => {
                self.ccrecover("To see where sessions did work:", words(&["scan", "--all"]))
            }
        }
    }

    fn ccrecover(&self, heading: &str, arguments: Vec<String>) -> Advice {
        Advice {
            heading: heading.to_owned(),
            command: wording::ccrecover(self.common, &arguments),
            arguments: Some(arguments),
        }
    }

    fn git(&self, heading: &str, rest: &str) -> Advice {
        let repository = self.located.repository.as_deref();
        let place = repository.map_or(&*self.located.report.path, Repository::place);
        other(heading, format!("git -C {} {rest}", path_to_paste(place)))
    }

    /// The repository is spelled out, so that the command does the same wherever it is pasted.
    fn selection(&self, path: &Path) -> Vec<String> {
        let located = self.located;
        let found = located.repository.iter().map(|it| it.place().to_owned());
        let needed = found.filter(|place| !path.starts_with(place) && !path.join(".git").exists());
        let is_own = path == located.report.path;
        let aliases = if is_own { &located.aliases[..] } else { &[] };
        match &located.given_repositories[..] {
            [] => selection_flags(aliases, &Vec::from_iter(needed)),
            given => selection_flags(aliases, given),
        }
    }

    fn replay(&self, flags: Vec<String>) -> Vec<String> {
        let path = &self.located.report.path;
        let start = vec!["replay".to_owned(), "--project".to_owned(), text(path)];
        [start, self.selection(path), flags].concat()
    }

    fn locate(&self, path: &Path, flags: &[&str]) -> Vec<String> {
        let mut words = vec!["locate".to_owned(), text(path)];
        words.extend(self.selection(path));
        words.extend(flags.iter().map(|flag| (*flag).to_owned()));
        words
    }
}

fn other(heading: &str, command: String) -> Advice {
    Advice {
        heading: heading.to_owned(),
        command,
        arguments: None,
    }
}

/// Abbreviates an id, with enough digits to be unique even in a very large repository.
fn unambiguous(id: Id) -> String {
    id.to_string()[..12].to_owned()
}
