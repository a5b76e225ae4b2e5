//! One file's versions: their content, their prompts, and the difference between any two.

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::Result;

use super::changes::{is_by_call, is_edit};
use super::{Diff, History};
use crate::base::error::hinted;
use crate::base::paths::AbsPath;
use crate::facts::Time;
use crate::git::patch::{FileChange, LineCounts, Side};
use crate::losses::{Cause, Content, Loss};
use crate::model::entry::Mode;
use crate::model::status::FileStatus;
use crate::model::versions::{Origin, Version, Versions};
use crate::replay::host::{Host, LocalHost};
use crate::undo::{MergeBase, Wanted};

#[derive(Clone, Copy)]
pub struct FileHistory<'h> {
    pub history: &'h History,
    pub path: &'h AbsPath,
    pub versions: &'h Versions,
}

/// One side of a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// Counted from 1.
    Version(usize),
    Disk,
}

/// `N`, `N..M`, `N..disk` or `disk..N`.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    /// `None` for the version before `new`.
    pub old: Option<End>,
    pub new: End,
}

impl FromStr for Comparison {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORMS: &str = "write it as 3, 2..5 or disk..3";
        let end = |text: &str| match text {
            "disk" => Ok(End::Disk),
            number => number.parse().map(End::Version).map_err(|_| FORMS),
        };
        let (old, new) = match text.split_once("..") {
            Some((old, new)) => (Some(end(old)?), end(new)?),
            None => (None, end(text)?),
        };
        Ok(Self { old, new })
    }
}

/// The version that a user most likely wants.
pub struct Suggestion {
    pub index: usize,
    /// A loss took this very content away.
    pub was_lost: bool,
}

impl<'h> FileHistory<'h> {
    /// What made the version at `index`, without the credentials that its command may hold.
    pub fn cause(&self, index: usize) -> String {
        self.history.masked(&self.list()[index].cause.to_string())
    }

    /// Its path from the project's root, or its whole path if it lies outside.
    pub fn name(self) -> &'h str {
        let relative = self.history.project().relative(self.path);
        relative.unwrap_or(self.path)
    }

    pub fn is_inside(self) -> bool {
        self.history.project().relative(self.path).is_some()
    }

    /// The innermost repository below the project's folder that holds it.
    pub fn nested_project(self) -> Option<&'h AbsPath> {
        let mut nested = self.history.nested.iter();
        nested.rfind(|folder| self.path.is_within(folder))
    }

    pub fn list(self) -> &'h [Version] {
        &self.versions.list
    }

    pub fn last_time(self) -> Option<Time> {
        Some(self.list().last()?.call_context.time)
    }

    /// Whether a call is known to have changed it.
    pub fn was_edited(self) -> bool {
        (0..self.list().len()).any(|index| is_edit(self.versions, index))
    }

    /// The index of the version with this number.
    pub fn index_of(self, number: usize) -> Result<usize> {
        let count = self.list().len();
        let index = number.checked_sub(1).filter(|&index| index < count);
        index.ok_or_else(|| {
            hinted(
                format!("there is no version {number}"),
                format!("choose one from 1 to {count}"),
            )
        })
    }

    /// The start of the prompt that was being answered when a version was made or seen.
    pub fn prompt(self, index: usize) -> Option<&'h str> {
        let call = &self.list()[index].call_context;
        let prompt = self.history.prompt_index(&call.session, call.started)?;
        Some(self.history.prompts[prompt].text())
    }

    /// Why a version's bytes may be wrong.
    pub fn doubt(self, index: usize) -> Option<String> {
        let doubt = self.list()[index].doubt.as_ref()?;
        Some(self.history.masked(&doubt.reason.to_string()))
    }

    pub fn bytes(self, index: usize) -> Result<Vec<u8>> {
        let status = self.list()[index].status;
        let hint = match status {
            FileStatus::Partial => "add --partial to print the lines that were recorded",
            _ => "choose a version that is listed with a size",
        };
        self.versions.bytes(index).ok_or_else(|| {
            let (number, status) = (index + 1, status.name());
            let message = format!("version {number} has no content to show: it is {status}");
            hinted(message, hint)
        })
    }

    /// A version's bytes or, of a partial one, the known lines with the gaps marked.
    pub fn known_text(self, index: usize) -> Option<Vec<u8>> {
        let mut cursor = self.versions.cursor();
        cursor.seek_known_text(index).map(<[u8]>::to_vec)
    }

    /// The lines that each version added and removed, where both sides are known text.
    pub fn line_counts(self) -> Vec<Option<LineCounts>> {
        let mut counter = self.line_counter();
        let counts = (0..self.list().len()).map(|index| counter(index.checked_sub(1), index));
        counts.collect()
    }

    /// Counts the lines between two versions, and is quick when asked in order. `None` stands for
    /// the time before the first version.
    pub(super) fn line_counter(self) -> impl FnMut(Option<usize>, usize) -> Option<LineCounts> {
        let (mut olds, mut news) = (self.versions.cursor(), self.versions.cursor());
        move |old, new| {
            let old = match old {
                Some(old) if self.is_deleted(old) => &[][..],
                Some(old) => olds.seek(old)?,
                None if self.begins_as_new() => &[],
                None => return None,
            };
            let new = if self.is_deleted(new) {
                &[][..]
            } else {
                news.seek(new)?
            };
            LineCounts::between(old, new)
        }
    }

    /// Whether its first version may be the one that made it.
    pub(super) fn begins_as_new(self) -> bool {
        self.versions.origin != Origin::UnseenFile && is_by_call(&self.list()[0])
    }

    pub(super) fn is_deleted(self, index: usize) -> bool {
        self.list()[index].status == FileStatus::Deleted
    }

    /// The version before the file's loss, or else the last one with content.
    pub fn suggestion(self) -> Option<Suggestion> {
        let lost = self.lost_version();
        let last_whole = || self.list().iter().rposition(|it| it.size.is_some());
        let is_partial = |version: &Version| version.status == FileStatus::Partial;
        let last_partial = || self.list().iter().rposition(is_partial);
        let index = lost.or_else(last_whole).or_else(last_partial)?;
        Some(Suggestion {
            index: self.surest_copy(index),
            was_lost: lost.is_some(),
        })
    }

    fn lost_version(self) -> Option<usize> {
        let last_change = self.list().iter().rfind(|version| version.is_change);
        // Later work went on without what a minor loss took.
        let still_matters = |loss: &&Loss| {
            let is_last = last_change.is_none_or(|it| it.call_context.time <= loss.time);
            !matches!(loss.cause, Cause::FolderRemoved) && (!loss.is_minor || is_last)
        };
        let losses = self.history.assessment().losses.iter();
        let assessed = losses
            .filter(still_matters)
            .flat_map(|loss| &loss.files)
            .filter_map(|file| match &file.content {
                Content::Whole(bytes) if file.path == self.name() => Some(bytes),
                _ => None,
            });
        let points = self.history.replay.losses.iter().rev();
        let discarded = points
            .flat_map(|point| point.files())
            .filter(|file| file.path == *self.path)
            .filter_map(|file| file.lost.bytes());
        let mut cursor = self.versions.cursor();
        assessed.chain(discarded).find_map(|bytes| {
            (0..self.list().len()).rfind(|&index| {
                self.list()[index].size == Some(bytes.len())
                    && cursor.seek(index) == Some(&bytes[..])
            })
        })
    }

    /// The exact version just before `index` that has the same bytes, or else `index` itself.
    pub(super) fn surest_copy(self, index: usize) -> usize {
        let is_doubted_copy = |at: usize| {
            self.list()[at].status == FileStatus::Uncertain && self.versions.repeats(at)
        };
        let first = (0..=index).rfind(|&at| !is_doubted_copy(at));
        let exact = first.filter(|&at| self.list()[at].status == FileStatus::Exact);
        exact.unwrap_or(index)
    }

    pub fn place_on_disk(self) -> PathBuf {
        // Joining an absolute path replaces the folder.
        self.history.folder().join(self.name())
    }

    /// The file as it is now. `None` if it is gone, or is too large or no file.
    pub fn on_disk(self) -> Option<Side> {
        let place = self.place_on_disk();
        if let Ok(target) = place.read_link() {
            let target = target.into_os_string().into_encoded_bytes();
            return Some(self.side_of(target, Mode::Link));
        }
        let file = LocalHost.regular_file(&place)?;
        Some(self.side_of(file.bytes, file.mode))
    }

    /// Paths in a patch start at the top of the checkout, since `git apply` reads them so.
    fn side_of(self, bytes: Vec<u8>, mode: Mode) -> Side {
        let top = &self.history.replay.world.context.top;
        let path = self.path.below(top).unwrap_or(&self.path[1..]).to_owned();
        let mode = mode.to_git();
        Side { path, bytes, mode }
    }

    /// A version as one side of a patch. `None` if it is a deletion.
    pub fn side(self, index: usize) -> Result<Option<Side>> {
        if self.is_deleted(index) {
            return Ok(None);
        }
        let mode = self.list()[index].mode;
        Ok(Some(self.side_of(self.bytes(index)?, mode)))
    }

    /// A version as a file to write below some folder.
    pub fn exported(self, index: usize) -> Result<Side> {
        Ok(Side {
            path: self.name().trim_start_matches('/').to_owned(),
            bytes: self.bytes(index)?,
            mode: self.list()[index].mode.to_git(),
        })
    }

    pub fn compare(self, comparison: Comparison) -> Result<Diff> {
        let new = comparison.new;
        let old = comparison.old.or_else(|| self.last_known_before(new));
        let mut diff = Diff::empty(self.history.replay.world.context.format());
        let mut is_mode_assumed = false;
        let mut side = |end: Option<End>| match end {
            None => Ok(None),
            Some(End::Disk) => Ok(self.on_disk()),
            Some(End::Version(number)) => {
                let index = self.index_of(number)?;
                is_mode_assumed |= self.list()[index].is_mode_assumed;
                if let Some(reason) = self.doubt(index) {
                    diff.doubt(
                        self.name(),
                        format!("version {number} is uncertain: {reason}"),
                    );
                }
                self.side(index)
            }
        };
        let (mut new_side, old_side) = (side(Some(new))?, side(old)?);
        let is_against_disk = new == End::Disk || old == Some(End::Disk);
        if let (Some(old), Some(new)) = (&old_side, &mut new_side)
            && is_against_disk
            && is_mode_assumed
        {
            new.mode = old.mode;
        }
        diff.push(FileChange {
            old: old_side,
            new: new_side,
        });
        Ok(diff)
    }

    /// The last version before `end` that is whole, or is a deletion.
    fn last_known_before(self, end: End) -> Option<End> {
        let earlier = match end {
            End::Version(number) => number.saturating_sub(1).min(self.list().len()),
            End::Disk => self.list().len(),
        };
        let is_known = |&at: &usize| self.list()[at].size.is_some() || self.is_deleted(at);
        Some(End::Version((0..earlier).rfind(is_known)? + 1))
    }

    /// Asks an undo to put this very version in place.
    pub fn wanted(self, index: usize) -> Result<Wanted> {
        if !self.is_inside() {
            return Err(hinted(
                format!("{} lies outside the project", self.path),
                "write it into a new folder instead, with --show N --out DIR",
            ));
        }
        let version = &self.list()[index];
        Ok(Wanted {
            path: self.name().to_owned(),
            bytes: self.bytes(index)?.into(),
            mode: (!version.is_mode_assumed).then_some(version.mode),
            base: MergeBase::Overwrite,
            doubt: self.doubt(index),
        })
    }
}
