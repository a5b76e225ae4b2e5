//! Our own `git diff`, for commands that save a patch or act on the changed files.

use std::collections::BTreeSet;

use git2::{DiffOptions, Patch};

use super::counts::{Comparison, Side};
use super::reading::Listing;
use super::{Git, blame};
use crate::base::paths::AbsPath;
use crate::facts::reason::GitEffect;
use crate::git::object::Format;
use crate::model::entry::{Body, Cause, Entry};
use crate::model::tree::Base;
use crate::shell::state::{ExitStatus, OK};
use crate::shell::streams::Stream;

struct ChangedFile {
    path: AbsPath,
    old: Entry,
    new: Entry,
}

impl Git<'_, '_> {
    /// `None` where it cannot be worked out.
    pub(super) fn diff(&self) -> Option<(Stream, ExitStatus)> {
        let (flags, world) = (self.flags, self.world());
        let is_modelled = flags.only([
            "--cached",
            "--staged",
            "--name-only",
            "--diff-filter",
            "-z",
            "--quiet",
            "--exit-code",
            "-p",
            "--patch",
            "--no-color",
            "--no-ext-diff",
            "--binary",
        ]);
        if !is_modelled {
            return None;
        }
        let (revisions, words) = self.split_operands(|_, word| self.is_revision(word));
        let Comparison { old, new } = self.compared_sides(revisions)?;
        let (spec, disk) = (self.pathspec_or_all(words), new == Side::Disk);
        let new = self.tree_at(new);
        let changed = self.candidates(&spec, &old, &new).into_iter().map(|path| {
            let is_untracked = disk && world.is_tracked(&path) == Some(false);
            ChangedFile {
                old: self.entry_in(&old, &path),
                new: if is_untracked {
                    Entry::of(Body::Absent)
                } else {
                    self.entry_in(&new, &path)
                },
                path,
            }
        });
        let is_new_and_untracked = |file: &ChangedFile| {
            file.old.body == Body::NoInformation
                && disk
                && world.is_tracked(&file.path) == Some(false)
        };
        let changed: Vec<ChangedFile> = changed
            .filter(|file| {
                !file.old.same_as(&file.new)
                    && !is_new_and_untracked(file)
                    && self.passes_filter(file)
            })
            .collect();
        let has_pending_doubt = new.pending_doubts.iter().any(|pending| {
            old.pending_doubts
                .iter()
                .all(|other| other.doubt.version != pending.doubt.version)
                && !spec.parts_of(pending).is_empty()
        });
        let listing = if old.base == Base::Unknown || has_pending_doubt {
            Listing::Partial
        } else {
            Listing::Complete
        };
        let doubt = changed
            .iter()
            .find_map(|file| file.old.doubt.clone().or_else(|| file.new.doubt.clone()));
        let status = match () {
            () if !flags.has(["--quiet", "--exit-code"]) => OK,
            () if changed.is_empty() || doubt.is_some() => ExitStatus::Unknown,
            () => ExitStatus::Code(1),
        };
        let stream = match () {
            () if flags.has("--quiet") => Stream::default(),
            () if flags.has("--name-only") => {
                let paths: BTreeSet<AbsPath> =
                    changed.iter().map(|file| file.path.clone()).collect();
                Stream {
                    doubt,
                    ..self.name_list(&paths, &world.context.top, listing)?
                }
            }
            () if has_pending_doubt || (listing == Listing::Partial && words.is_empty()) => {
                return None;
            }
            () => {
                let parts = changed.iter().map(|file| {
                    file_diff(
                        world.context.in_checkout(&file.path)?,
                        file,
                        world.context.format(),
                    )
                });
                let own = || blame(self.shell, GitEffect::DiffMayDiffer, Cause::OwnDiff);
                Stream {
                    bytes: parts.collect::<Option<Vec<_>>>()?.concat(),
                    doubt: Some(doubt.unwrap_or_else(own)),
                }
            }
        };
        Some((stream, status))
    }

    /// What `git diff` compares, given these revisions.
    pub(super) fn compared_sides(&self, words: &[String]) -> Option<Comparison> {
        let world = self.world();
        let sure = |word: &str| {
            self.history()
                .resolve_exactly(if word.is_empty() { "HEAD" } else { word })
        };
        let local = if self.flags.has(["--cached", "--staged"]) {
            Side::Index
        } else {
            Side::Disk
        };
        let (old, new) = match words {
            [] if local == Side::Disk => {
                return Some(Comparison {
                    old: world.git.index.clone(),
                    new: Side::Disk,
                });
            }
            [] => (world.git.head, local),
            [word] => match (word.split_once("..."), word.split_once("..")) {
                (Some((old, new)), _) => (
                    self.history().merge_base(sure(old)?, sure(new)?)?,
                    Side::Commit(sure(new)?),
                ),
                (_, Some((old, new))) => (sure(old)?, Side::Commit(sure(new)?)),
                _ => (sure(word)?, local),
            },
            [old, new] => (sure(old)?, Side::Commit(sure(new)?)),
            _ => return None,
        };
        Some(Comparison {
            old: world.tree_of(old),
            new,
        })
    }

    fn passes_filter(&self, file: &ChangedFile) -> bool {
        let letter = if file.new.is_absent() {
            'D'
        } else if file.old.is_absent() {
            'A'
        } else {
            'M'
        };
        let filter = self.flags.value("--diff-filter").unwrap_or_default();
        !filter.contains(letter.to_ascii_lowercase())
            && (filter.contains(letter) || !filter.contains(char::is_uppercase))
    }
}

/// `None` for a side that is not known, a binary file, or a name that git would quote.
fn file_diff(name: &str, file: &ChangedFile, format: Format) -> Option<Vec<u8>> {
    let bytes = |entry: &Entry| {
        entry
            .bytes()
            .map(|bytes| bytes.to_vec())
            .or_else(|| entry.is_absent().then(Vec::new))
            .filter(|bytes| !bytes.contains(&0))
    };
    let (old, new) = (bytes(&file.old)?, bytes(&file.new)?);
    let [old_id, new_id] = [&file.old, &file.new].map(|entry| {
        entry
            .bytes()
            .map_or("0000000".to_owned(), |bytes| bytes.id(format).short())
    });
    let [old_mode, new_mode] = [&file.old, &file.new].map(|entry| entry.mode.to_git());
    let mut text = format!("diff --git a/{name} b/{name}\n");
    text += &match (file.old.exists(), file.new.exists()) {
        (false, _) => format!("new file mode {new_mode:o}\nindex {old_id}..{new_id}\n"),
        (_, false) => format!("deleted file mode {old_mode:o}\nindex {old_id}..{new_id}\n"),
        _ if old_mode == new_mode => format!("index {old_id}..{new_id} {new_mode:o}\n"),
        _ if old == new => format!("old mode {old_mode:o}\nnew mode {new_mode:o}\n"),
        _ => format!("old mode {old_mode:o}\nnew mode {new_mode:o}\nindex {old_id}..{new_id}\n"),
    };
    let mut hunks = Vec::new();
    if old != new {
        let tab = if name.contains(' ') { "\t" } else { "" };
        let side = |prefix: &str, entry: &Entry| {
            if entry.exists() {
                format!("{prefix}/{name}{tab}")
            } else {
                "/dev/null".to_owned()
            }
        };
        text += &format!(
            "--- {}\n+++ {}\n",
            side("a", &file.old),
            side("b", &file.new)
        );
        let printed = Patch::from_buffers(
            &old,
            None,
            &new,
            None,
            Some(DiffOptions::new().indent_heuristic(true).force_text(true)),
        )
        .ok()?
        .to_buf()
        .ok()?;
        hunks = printed[memchr::memmem::find(&printed, b"\n@@ -")? + 1..].to_vec();
    }
    name.bytes()
        .all(|byte| (b' '..=b'~').contains(&byte) && !b"\"\\".contains(&byte))
        .then(|| [text.into_bytes(), hunks].concat())
}
