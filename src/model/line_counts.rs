//! Compares the model with the counts of files and lines that git printed.
//!
//! A change within a line keeps the counts. So a match is never a proof, but a mismatch is one.

use std::sync::Arc;

use super::context::ReplayContext;
use super::entry::{Blob, Body, Entry};
use super::hints::Hint;
use super::tree::Tree;
use super::world::World;
use crate::base::paths::AbsPath;
use crate::facts::reason::{FileReason, Reason};
use crate::git::line_counts::Counting;
use crate::git::output::{Rename, Totals};
use crate::git::patch::LineCounts;

/// The two sides of one file in a diff.
pub struct ComparedFile {
    pub path: AbsPath,
    pub old: Entry,
    pub new: Entry,
    /// Git treats it as binary, and counts no lines.
    is_binary: bool,
    context: Arc<ReplayContext>,
}

/// What a line of totals says against the model.
#[derive(Default)]
pub struct Mismatch {
    /// Files that the model is sure of, although one of them must be wrong.
    pub suspects: Vec<ComparedFile>,
    /// How many more files changed than the model can name.
    pub unseen_files: usize,
}

impl ComparedFile {
    /// `None` if the content of a side is not known.
    pub fn counts(&self, counting: Counting) -> Option<LineCounts> {
        let content = |entry: &Entry| {
            let nothing = || entry.is_absent().then(|| Blob::from(""));
            entry.bytes().cloned().or_else(nothing)
        };
        let (old, new) = (content(&self.old)?, content(&self.new)?);
        Some(if self.is_binary {
            LineCounts::default()
        } else {
            self.context.count_lines(&old, &new, counting)
        })
    }

    pub fn is_sure(&self) -> bool {
        [&self.old, &self.new]
            .iter()
            .all(|side| side.doubt.is_none() && (side.bytes().is_some() || side.is_absent()))
    }

    /// Whether the model has a change here, and not only a doubt that there may have been one.
    pub fn is_change(&self) -> bool {
        let (old, new) = (&self.old, &self.new);
        match (&old.body, &new.body) {
            (_, Body::NoInformation) => false,
            (Body::ExistsUnread, Body::ExistsUnread) => true,
            _ if old.is_absent() && new.is_absent() => false,
            _ => old.body != new.body || old.mode != new.mode,
        }
    }
}

impl World {
    pub fn file_change(&self, old: &Tree, new: &Tree, path: &AbsPath) -> ComparedFile {
        let mut before = old.get(&self.context, path);
        if before.body == Body::NoInformation && self.is_in(old, path) == Some(false) {
            before = Entry::of(Body::Absent);
        }
        ComparedFile {
            path: path.clone(),
            old: before,
            new: new.get(&self.context, path),
            is_binary: new.attributes(&self.context, path).is_undiffable(),
            context: self.context.clone(),
        }
    }

    /// Compares the changes from `old` to `new` with git's totals for them.
    pub fn compare_totals(
        &mut self,
        old: &Tree,
        new: &Tree,
        printed: Totals,
        renames: &[Rename],
    ) -> Mismatch {
        let (changed, others): (Vec<_>, Vec<_>) = self
            .file_changes(old, new, renames)
            .into_iter()
            .partition(|file| file.is_change() || is_renamed_to(self, file, renames));
        let lines = |counting| -> Option<LineCounts> {
            changed.iter().map(|file| file.counts(counting)).sum()
        };
        let is_match = |counting| lines(counting) == Some(printed.lines);
        if changed.len() == printed.files && Counting::ALL.into_iter().any(is_match) {
            for file in changed.iter().chain(&others) {
                self.counts_agree(file);
            }
            return Mismatch::default();
        }
        let unseen_files = printed.files.saturating_sub(changed.len());
        let (sure, unsure): (Vec<_>, Vec<_>) = changed.into_iter().partition(ComparedFile::is_sure);
        let leaves_room = |counting| {
            let counts = sure.iter().filter_map(|file| file.counts(counting));
            counts.sum::<LineCounts>().fits_within(printed.lines)
        };
        let is_explained = (unseen_files > 0 || !unsure.is_empty())
            && sure.len() <= printed.files
            && Counting::ALL.into_iter().any(leaves_room);
        Mismatch {
            suspects: if is_explained { Vec::new() } else { sure },
            unseen_files,
        }
    }

    /// The files that may differ, with each renamed one under its new name alone.
    fn file_changes(&self, old: &Tree, new: &Tree, renames: &[Rename]) -> Vec<ComparedFile> {
        let paths = new.differences(old, &self.context);
        let mut files: Vec<ComparedFile> = paths
            .iter()
            .map(|path| self.file_change(old, new, path))
            .collect();
        for rename in renames {
            let [from, to] = [&rename.from, &rename.to].map(|name| self.context.top.join(name));
            files.retain(|file| file.path != from);
            if let Some(file) = files.iter_mut().find(|file| file.path == to) {
                file.old = old.get(&self.context, &from);
            }
        }
        files
    }

    /// Notes that git counted for this file what the model has.
    ///
    /// That says nothing about a fault which both sides share, such as a wrong base.
    pub fn counts_agree(&mut self, file: &ComparedFile) {
        let Some(doubt) = file
            .new
            .doubt
            .as_ref()
            .filter(|_| file.new.bytes().is_some())
        else {
            return;
        };
        let has_guessed_base = matches!(
            doubt.reason,
            Reason::File(
                FileReason::BaseFromGit { .. }
                    | FileReason::BaseFromDisk
                    | FileReason::OtherBaseFits { .. }
            )
        );
        let is_old_trusted = file.old.doubt.is_none()
            || self.hint(&file.path, &file.old) == Some(Hint::ProbablyRight);
        let now = self.get(&file.path);
        let is_still_so = now.version == file.new.version && now.body == file.new.body;
        if is_old_trusted && is_still_so && now.was_formatted_by_us() {
            // A formatter's own result and git's counts are two separate checks.
            let settled = Entry {
                doubt: None,
                fragments: None,
                ..now
            };
            self.refine_version(&file.path, settled);
        } else if is_old_trusted && !has_guessed_base {
            self.note_hint(&file.path, &file.new, Hint::ProbablyRight);
        }
    }
}

fn is_renamed_to(world: &World, file: &ComparedFile, renames: &[Rename]) -> bool {
    let name = world.context.in_checkout(&file.path);
    renames.iter().any(|rename| name == Some(&rename.to))
}
