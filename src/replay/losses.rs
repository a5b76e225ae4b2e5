//! Calls that discarded uncommitted work, and ways back from them.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use crate::base::paths::AbsPath;
use crate::facts::CallContext;
use crate::facts::reason::FileReason;
use crate::git::merge::{Merged, Sides, merge_diff3};
use crate::model::entry::{Body, Cause, Entry};
use crate::model::world::{Loss, LostFile, World};
use crate::sources::text_view;

pub struct LossPoint {
    pub call_context: Arc<CallContext>,
    loss: Arc<Loss>,
    /// Files that later held what was discarded again.
    returned: BTreeSet<AbsPath>,
}

impl LossPoint {
    pub(super) fn new(loss: Arc<Loss>, call_context: &Arc<CallContext>) -> Self {
        Self {
            call_context: call_context.clone(),
            loss,
            returned: BTreeSet::new(),
        }
    }

    pub fn what(&self) -> &str {
        &self.loss.what
    }

    pub fn before(&self) -> &World {
        &self.loss.before
    }

    /// What was discarded and never came back.
    pub fn files(&self) -> impl Iterator<Item = &LostFile> {
        self.loss
            .files
            .iter()
            .filter(|file| !self.returned.contains(&file.path))
    }

    /// The lines that only the discarded versions had.
    pub fn lines(&self) -> usize {
        let lines_in = |file: &LostFile| match &file.lost.fragments {
            Some(fragments) if file.lost.bytes().is_none() => {
                fragments.known_lines() + fragments.unapplied.len()
            }
            _ => lines_only_in(&file.lost, &file.left),
        };
        self.files().map(lines_in).sum()
    }

    /// Counts a file as returned if a later version is the one that was discarded.
    pub(super) fn see_later_version(&mut self, path: &AbsPath, entry: &Entry) {
        let Ok(index) = self.loss.files.binary_search_by(|file| file.path.cmp(path)) else {
            return;
        };
        let lost = &self.loss.files[index].lost;
        if lost.version == entry.version || (lost.bytes().is_some() && lost.body == entry.body) {
            self.returned.insert(path.clone());
        }
    }

    /// Counts as returned each file whose discarded lines the final state has after all, here or
    /// under another name.
    pub(super) fn compare_with_final_state(&mut self, world: &World) {
        let kept = || {
            world
                .work
                .changes_in(&world.context.project.root)
                .map(|(_, entry)| entry)
        };
        for LostFile { path, lost, left } in &self.loss.files {
            let is_redone =
                lines_only_in(lost, left) > 0 && lines_only_in(lost, &world.get(path)) == 0;
            if is_redone || (lost.bytes().is_some() && kept().any(|entry| entry.body == lost.body))
            {
                self.returned.insert(path.clone());
            }
        }
    }

    /// Brings back what was discarded, merging it with any later work on the same files.
    pub(super) fn undo(&self, world: &mut World) {
        for LostFile { path, lost, left } in self.files() {
            let later = world.get(path);
            let merged = match (lost.bytes(), later.bytes()) {
                (Some(discarded), Some(since)) if later.body != left.body => {
                    let base = left.bytes().map_or(&[][..], |bytes| bytes);
                    let Merged {
                        bytes,
                        has_conflicts,
                    } = merge_diff3(Sides {
                        base,
                        ours: since,
                        theirs: discarded,
                    });
                    let reason = if has_conflicts {
                        FileReason::UndoConflicts
                    } else {
                        FileReason::UndoMerged
                    };
                    Entry {
                        body: Body::Bytes(bytes.into()),
                        doubt: Some(world.new_doubt(reason, Cause::Other)),
                        fragments: None,
                        ..later
                    }
                }
                (None, Some(_)) => {
                    let doubt = world.new_doubt(FileReason::UndoPartial, Cause::Other);
                    Entry {
                        fragments: lost.fragments.clone(),
                        doubt: Some(doubt),
                        ..later
                    }
                }
                _ => lost.clone(),
            };
            world.change(path, merged);
        }
    }
}

fn lines_only_in(own: &Entry, other: &Entry) -> usize {
    let text = |entry: &Entry| {
        entry
            .bytes()
            .map(|bytes| text_view::shown(bytes).into_owned())
            .unwrap_or_default()
    };
    let (own, other) = (text(own), text(other));
    let others: HashSet<&str> = other.lines().collect();
    own.lines().filter(|line| !others.contains(line)).count()
}
