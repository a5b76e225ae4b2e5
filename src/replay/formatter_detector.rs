//! Detects an unrecorded hook or watcher that formats files after each edit.

use std::collections::{HashMap, HashSet};

use super::engine::Engine;
use crate::base::paths::AbsPath;
use crate::facts::CallKind;
use crate::facts::SessionId;
use crate::facts::reason::FileReason;
use crate::model::entry::Entry;
use crate::model::version_id::VersionId;

/// A session, and an extension of the files that it edits.
type Scope = (SessionId, String);

#[derive(Default)]
pub(super) struct FormatterDetector {
    /// Each file's version after its last Write or Edit, and that call's position in the timeline.
    edits: HashMap<Scope, HashMap<AbsPath, (VersionId, usize)>>,
    formatted: HashSet<Scope>,
    pub last_command: Option<usize>,
}

impl Engine<'_> {
    /// Call after a Write or an Edit.
    pub fn note_edit(&mut self, path: &AbsPath) {
        let scope = self.scope_of(path);
        if self.formatter_detector.formatted.contains(&scope) {
            return self.doubt(path, FileReason::FormattedAfterEdits);
        }
        let edit = (self.world.get(path).version, self.position);
        self.formatter_detector
            .edits
            .entry(scope)
            .or_default()
            .insert(path.clone(), edit);
    }

    /// Call when a file that was not in doubt turns out to hold `seen` instead of `old`.
    pub fn suspect_formatter(&mut self, path: &AbsPath, old: &Entry, seen: &Entry) {
        let scope = self.scope_of(path);
        let edit = self
            .formatter_detector
            .edits
            .get(&scope)
            .and_then(|edits| edits.get(path));
        let is_unexplained = edit.is_some_and(|&(version, position)| {
            version == old.version && self.formatter_detector.last_command < Some(position)
        });
        let is_reformatted = || {
            old.bytes()
                .zip(seen.bytes())
                .is_some_and(|(old, seen)| differ_in_layout(old, seen))
        };
        // A client that reported this change reports every such change, so the other files need no
        // doubt.
        if !is_unexplained || self.world.now.kind == CallKind::Attachment || !is_reformatted() {
            return;
        }
        for (other, (version, _)) in self
            .formatter_detector
            .edits
            .remove(&scope)
            .unwrap_or_default()
        {
            let entry = self.world.get(&other);
            if other != *path && entry.version == version && !entry.confirmed {
                self.doubt(&other, FileReason::FormattedAfterEdits);
            }
        }
        self.formatter_detector.formatted.insert(scope);
    }

    fn scope_of(&self, path: &AbsPath) -> Scope {
        (self.world.now.session.clone(), path.extension().to_owned())
    }
}

/// Whether they have the same letters and digits, and differ in more than line endings.
fn differ_in_layout(old: &[u8], seen: &[u8]) -> bool {
    fn without(bytes: &[u8], is_left_out: fn(&u8) -> bool) -> impl Iterator<Item = &u8> {
        bytes
            .trim_ascii_end()
            .iter()
            .filter(move |byte| !is_left_out(byte))
    }
    let is_layout = |byte: &u8| byte.is_ascii() && !byte.is_ascii_alphanumeric();
    let is_return = |byte: &u8| *byte == b'\r';
    without(old, is_layout).eq(without(seen, is_layout))
        && without(old, is_return).ne(without(seen, is_return))
}
