//! Keeps what commands showed of a file's mode and line endings until the file's text is known.

use super::engine::Engine;
use super::{line_endings, modes};
use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::facts::{Command, Ending};
use crate::git::attributes::Eol;
use crate::model::entry::{Entry, Mode};

#[derive(Clone, Copy, Default)]
pub(super) struct MetadataHints {
    crlf: bool,
    mode: Option<Mode>,
}

impl Engine<'_> {
    /// Collects hints from a command that succeeded, and is simple enough that all of it ran here.
    pub fn see_metadata_hints(&mut self, command: &Command) {
        let moves_or_branches =
            pattern!(r"\bcd |\bpushd |<<|\|\||\b(?:if|for|while|chmod|ssh|docker) ");
        if command.ending != Ending::Succeeded || moves_or_branches.is_match(&command.text) {
            return;
        }
        for (name, mode) in modes::shown_by(command) {
            self.add_hint(&name, |hints| hints.mode = Some(mode));
        }
        for name in line_endings::shown_with_crlf(command) {
            self.add_hint(&name, |hints| hints.crlf = true);
        }
    }

    fn add_hint(&mut self, name: &str, add: impl FnOnce(&mut MetadataHints)) {
        let path = self.world.resolve(name, &self.world.now.cwd);
        let path = self.world.follow_links(&path);
        add(self.metadata_hints.entry(path.clone()).or_default());
        let entry = self.world.get(&path);
        if entry.bytes().is_some() {
            let hinted = self.apply_hints(&path, entry.clone());
            if hinted.assumed != entry.assumed {
                self.world.set(&path, hinted);
            }
        }
    }

    /// Replaces what `entry` only assumes. A hint is used once, since later calls may make it
    /// untrue.
    pub fn apply_hints(&mut self, path: &AbsPath, mut entry: Entry) -> Entry {
        let hints = self.metadata_hints.remove(path).unwrap_or_default();
        if let Some(mode) = hints.mode.filter(|_| entry.assumed.mode) {
            (entry.mode, entry.assumed.mode) = (mode, false);
        }
        if hints.crlf && entry.assumed.line_endings && !entry.interpreted {
            entry = entry.with_eol(Eol::Crlf);
            entry.assumed.line_endings = false;
        }
        entry
    }
}
