//! Follows the client's copies of files, which show when the user went back to an earlier state.

use std::collections::HashMap;

use chrono::TimeDelta;

use super::engine::Engine;
use crate::base::paths::AbsPath;
use crate::facts::reason::FileReason;
use crate::facts::{CallKind, Checkpoint, Comparison, Sighting, Time};
use crate::model::entry::Entry;
use crate::model::version_cause::VersionCause;

/// Comparing takes the client a moment, so it may miss a change that is this recent.
const COMPARING_TIME: TimeDelta = TimeDelta::seconds(1);

/// What each file held when the client saved a copy of it.
#[derive(Default)]
pub(super) struct SavedCopies(HashMap<AbsPath, HashMap<Time, SavedCopy>>);

struct SavedCopy {
    entry: Entry,
    /// The copy itself was read, so `entry` is more than the model's belief.
    has_survived: bool,
}

impl SavedCopies {
    /// A sighting that corrects what we believed of a file corrects the same belief about a copy.
    pub fn correct(&mut self, path: &AbsPath, believed: &Entry, seen: &Entry) {
        let copies = self.0.get_mut(path).into_iter();
        for copy in copies.flat_map(HashMap::values_mut) {
            if !copy.has_survived && copy.entry.body == believed.body {
                copy.entry = seen.clone();
            }
        }
    }
}

impl Engine<'_> {
    pub fn checkpoint(&mut self, checkpoint: &Checkpoint) {
        match checkpoint {
            Checkpoint::Saved {
                path,
                replaces,
                has_survived,
            } => {
                let path = self.world.follow_links(path);
                let copy = SavedCopy {
                    entry: self.world.get(&path),
                    has_survived: *has_survived,
                };
                let copies = self.saved_copies.0.entry(path).or_default();
                // A new copy shows no change by itself: the client also saves one of the same bytes.
                copies.retain(|time, _| Some(*time) != *replaces);
                copies.insert(self.world.now.time, copy);
            }
            Checkpoint::Compared(comparison) => self.compare_with_copies(comparison),
        }
    }

    fn compare_with_copies(&mut self, comparison: &Comparison) {
        let before = self.world.clone();
        let mut was_rewound = comparison.follows_rewind;
        for (path, saved) in &comparison.matching {
            let path = self.world.follow_links(path);
            if self.has_settled(&path) {
                was_rewound |= self.restore_copy(&path, *saved);
            }
        }
        for file in &comparison.missing {
            let path = self.world.follow_links(&file.path);
            if !self.has_settled(&path) || !self.world.get(&path).exists() {
                continue;
            }
            if was_rewound && file.is_new {
                self.world.remove(&path);
            } else {
                self.see(&path, &Sighting::NotFound);
            }
        }
        let touched = self.world.touched_since(&before);
        self.world
            .note_loss("/rewind or a revert by hand", &before, touched);
        self.record_changes(if was_rewound {
            VersionCause::Rewound
        } else {
            VersionCause::SeenBy(self.world.now.kind.clone())
        });
    }

    fn has_settled(&self, path: &AbsPath) -> bool {
        let last_change = self.version_log.last_change(path);
        let by_tool = last_change.filter(|change| matches!(change.kind, CallKind::Tool(_)));
        by_tool.is_none_or(|change| self.world.now.time - change.time > COMPARING_TIME)
    }

    /// Makes a file what it was when a copy was saved. True if that undid a change.
    fn restore_copy(&mut self, path: &AbsPath, saved: Time) -> bool {
        let copies = self.saved_copies.0.get(path);
        let Some(copy) = copies.and_then(|copies| copies.get(&saved)) else {
            return false;
        };
        let (then, now) = (copy.entry.clone(), self.world.get(path));
        if then.version == now.version || then.body == now.body {
            // Whatever might have changed the file since then did not.
            if now.doubt.is_some() && then.sure_bytes().is_some() && then.body == now.body {
                self.world.refine_version(
                    path,
                    Entry {
                        mode: now.mode,
                        ..then
                    },
                );
            }
            return false;
        }
        if then.bytes().is_some() {
            self.world.put_back(path, then);
        } else {
            self.doubt(path, FileReason::RewoundToUnseen);
        }
        true
    }
}
