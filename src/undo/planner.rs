//! Decides the step for one file, from its base, its target and the disk.

use std::collections::HashSet;
use std::io;

use super::checkout::{Checkout, Content};
use super::plan::Purpose;
use super::step::{Action, Step};
use crate::git::merge::{Labels, Sides, merge_working_file};
use crate::model::entry::Mode;

const DISK_LABEL: &str = "on the disk";

pub(super) enum Base {
    Unknown,
    /// `None` is no file.
    Known(Option<Content>),
}

/// A change from `base` to `target`, to be made to a file that may have moved on from `base`.
pub(super) struct Change {
    pub path: String,
    pub base: Base,
    pub target: Option<Content>,
    pub doubt: Option<String>,
}

pub(super) struct Planner<'a> {
    checkout: &'a Checkout,
    /// What conflict markers call the target.
    target_label: &'static str,
    /// The paths that the plan may write, which no file beside another may take.
    taken: HashSet<String>,
}

impl<'a> Planner<'a> {
    pub fn new(
        checkout: &'a Checkout,
        purpose: Purpose,
        paths: impl Iterator<Item = String>,
    ) -> Self {
        let target_label = match purpose {
            Purpose::Undo => "recovered by ccrecover",
            Purpose::Revert(_) => "before ccrecover undo",
        };
        Self {
            checkout,
            target_label,
            taken: paths.collect(),
        }
    }

    pub fn plan(&mut self, change: Change, disk: io::Result<Option<Content>>) -> Step {
        let Change {
            path,
            base,
            target,
            doubt,
        } = change;
        let step = match (disk, target) {
            (Err(error), Some(target)) => self.put_beside(&path, target, &error.to_string()),
            (Err(error), None) => Step::idle(&path, Action::Blocked).because(error),
            (Ok(None), None) => Step::idle(&path, Action::AlreadyThere),
            (Ok(None), Some(target)) => Step {
                after: Some(target),
                ..Step::idle(&path, Action::Restore)
            },
            (Ok(Some(disk)), None) if base.content() == Some(&disk) => Step {
                before: Some(disk),
                ..Step::idle(&path, Action::Remove)
            },
            (Ok(Some(_)), None) => Step::idle(&path, Action::Keep),
            (Ok(Some(disk)), Some(target)) => self.combine(&path, &base, disk, target),
        };
        Step { doubt, ..step }
    }

    fn combine(&mut self, path: &str, base: &Base, disk: Content, target: Content) -> Step {
        if disk == target || base.content() == Some(&disk) {
            return replacement(path, Action::Restore, disk, target);
        }
        if disk.mode == Mode::Link || target.mode == Mode::Link {
            return self.put_beside(path, target, "a link cannot be merged");
        }
        let mode = match base.content() {
            Some(base) if base.mode != disk.mode => disk.mode,
            _ => target.mode,
        };
        let target = Content { mode, ..target };
        let base_bytes = base.content().map_or(&[][..], |base| &base.bytes);
        if disk.bytes.is_empty() || disk.bytes == target.bytes || *disk.bytes == *base_bytes {
            return replacement(path, Action::Restore, disk, target);
        }
        if matches!(base, Base::Unknown) {
            return self.put_beside(path, target, "no common version is known to merge from");
        }
        let sides = Sides {
            base: base_bytes,
            ours: &disk.bytes,
            theirs: &target.bytes,
        };
        let labels = Labels {
            ours: DISK_LABEL,
            theirs: self.target_label,
        };
        let Some(merged) = merge_working_file(sides, labels) else {
            return self.put_beside(path, target, "a binary or very large file cannot be merged");
        };
        let action = match merged.has_conflicts {
            true if self.has_our_markers(&disk) => {
                return Step::idle(path, Action::Blocked)
                    .because("resolve the conflict markers of the earlier undo first");
            }
            true => Action::Conflict,
            false => Action::Merge,
        };
        let bytes = merged.bytes.into();
        replacement(path, action, disk, Content { bytes, ..target })
    }

    fn has_our_markers(&self, file: &Content) -> bool {
        let marker = format!("\n>>>>>>> {}", self.target_label);
        memchr::memmem::find(&file.bytes, marker.as_bytes()).is_some()
    }

    /// Plans `target` as `<path>.recovered`, or under the first free name like it.
    fn put_beside(&mut self, path: &str, mut target: Content, reason: &str) -> Step {
        if let Ok(Some(neighbour)) = self.checkout.read(path)
            && neighbour.mode == target.mode
        {
            target = target.in_place_of(&neighbour);
        }
        let mut name = format!("{path}.recovered");
        let mut number = 1;
        let found = loop {
            match self.checkout.read(&name) {
                Err(error) => return Step::idle(path, Action::Blocked).because(error),
                Ok(found)
                    if found.as_ref().is_none_or(|found| *found == target)
                        && self.taken.insert(name.clone()) =>
                {
                    break found;
                }
                Ok(_) => number += 1,
            }
            name = format!("{path}.recovered-{number}");
        };
        Step {
            beside: Some(name),
            before: found,
            after: Some(target),
            ..Step::idle(path, Action::Beside).because(reason)
        }
    }
}

impl Base {
    fn content(&self) -> Option<&Content> {
        match self {
            Self::Known(content) => content.as_ref(),
            Self::Unknown => None,
        }
    }
}

fn replacement(path: &str, action: Action, disk: Content, new: Content) -> Step {
    if new == disk {
        return Step::idle(path, Action::AlreadyThere);
    }
    Step {
        after: Some(new.in_place_of(&disk)),
        before: Some(disk),
        ..Step::idle(path, action)
    }
}
