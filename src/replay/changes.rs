//! Write, Edit and NotebookEdit.

use std::sync::Arc;

use super::engine::Engine;
use super::line_endings;
use crate::base::paths::{AbsPath, Platform};
use crate::facts::{CellEdit, Change, Edit, ExternalChange, Write};
use crate::model::entry::{Assumed, Body, Cause, Entry, Mode, Source};
use crate::sources::claude::client::{self, Client};
use crate::sources::claude::{approximate, edit, notebook};

const UNMEASURED: &str =
    "clients differ in the bytes that they leave here, and nothing shows what this one did";

impl Engine<'_> {
    pub fn change(&mut self, path: &AbsPath, change: &Change) {
        let original = match change {
            Change::Write(write) => write.original.as_ref().filter(|_| !write.created),
            Change::Edit(edit) => edit.original.as_ref().filter(|text| !text.is_empty()),
            Change::Cell(cell) => cell.original.as_ref(),
        };
        if let Some(text) = original {
            self.see_text(path, text);
            self.record_changes(&format!("seen by {}", self.world.now.tool));
        }
        match change {
            Change::Write(write) => self.write(path, write),
            Change::Edit(edit) => self.edit(path, edit),
            Change::Cell(cell) => self.edit_cell(path, cell),
        }
        self.note_edit(path);
        self.note_view(path);
    }

    /// Takes a change as made, since that keeps the most work, and doubts it.
    pub fn unanswered(&mut self, path: &AbsPath, change: &Change) {
        let before = self.world.get(path);
        if let (Change::Edit(edit), Some(bytes)) = (change, before.sure_bytes())
            && edit::apply(bytes, edit, self.clients()).is_err()
        {
            return;
        }
        self.change(path, change);
        if before.sure_bytes().is_none() || before.bytes() != self.world.get(path).bytes() {
            self.doubt(
                path,
                format!(
                    "its last {} has no result, so it may not have been made",
                    self.world.now.tool
                ),
            );
        }
    }

    fn clients(&self) -> &'static [Client] {
        Client::of(&self.world.now.client_version)
    }

    fn write(&mut self, path: &AbsPath, write: &Write) {
        if write.created {
            self.found_absent(path);
        }
        let old = if write.created {
            Entry::of(Body::Absent)
        } else {
            self.world.get(path)
        };
        let old_bytes = old.bytes().map_or(&[][..], |bytes| bytes);
        let over_crlf = write.over_crlf
            || (old.source == Source::Git
                && old.exists()
                && line_endings::is_checked_out_with_crlf(&self.world, path));
        let mut results = self
            .clients()
            .iter()
            .map(|client| client.write(&write.content, old_bytes, over_crlf));
        let bytes = results.next().unwrap_or_default();
        let doubt = results
            .any(|other| other != bytes)
            .then(|| self.world.new_doubt(UNMEASURED, Cause::Other));
        // Early clients take the endings of the old file, or for a new one those of the files around it.
        let follows_unseen = match write.created {
            true => self.world.now.platform == Platform::Windows,
            false => (old.bytes().is_none() || old.assumed.line_endings) && !write.over_crlf,
        };
        let assumed = Assumed {
            line_endings: follows_unseen && self.clients().contains(&Client::Early),
            mode: old.assumed.mode || (!write.created && !old.exists()),
        };
        let mode = if old.mode == Mode::Link {
            Mode::Plain
        } else {
            old.mode
        };
        self.world.change(
            path,
            Entry {
                mode,
                doubt,
                assumed,
                ..Entry::of(Body::Bytes(bytes.into()))
            },
        );
    }

    fn edit(&mut self, path: &AbsPath, edit: &Edit) {
        if edit.stale && edit.original.is_none() {
            self.see_external_change(
                path,
                &ExternalChange {
                    cut: true,
                    ..ExternalChange::default()
                },
            );
        }
        if edit
            .replacements
            .first()
            .is_some_and(|first| first.old.is_empty())
        {
            let old = self.world.get(path);
            self.found_absent(path);
            self.world.change(
                path,
                Entry {
                    mode: old.mode,
                    ..Entry::of(Body::Bytes("".into()))
                },
            );
        }
        if let Some(line) = edit
            .hunks
            .first()
            .filter(|hunk| hunk.old_start == 1)
            .and_then(|hunk| hunk.old_lines().next())
        {
            self.see_first_line(path, line);
        }
        let clients = self.clients();
        let attempt = |entry: &Entry| entry.bytes().map(|bytes| edit::apply(bytes, edit, clients));
        let mut result = attempt(&self.world.get(path));
        if matches!(&result, Some(Ok(edited)) if edited.fits_hunks) {
            self.question_guessed_base(path);
        } else if self.find_base(path) {
            result = attempt(&self.world.get(path));
        }
        let mut entry = self.world.get(path);
        if matches!(result, Some(Err(_)))
            && let Some(bytes) = entry
                .bytes()
                .and_then(|bytes| approximate::edited(bytes, edit))
        {
            result = Some(Ok(edit::Edited {
                bytes,
                fits_hunks: false,
                ambiguous: true,
            }));
        }
        let trouble = match &result {
            None => None,
            Some(Err(misfit)) => Some(misfit.reason()),
            Some(Ok(edited)) if !edited.fits_hunks => {
                Some("an Edit found other lines in it than the replay has")
            }
            Some(Ok(edited)) => edited.ambiguous.then_some(UNMEASURED),
        };
        if let Some(reason) = trouble {
            if reason != UNMEASURED {
                self.note_contradiction(path, &entry);
            }
            let doubt = self.world.new_doubt(reason, Cause::Other);
            // That an Edit is missing matters more than whatever made it miss.
            entry.doubt = entry
                .doubt
                .filter(|_| !matches!(result, Some(Err(_))))
                .or(Some(doubt));
        }
        if entry.fragments.is_some() || !matches!(result, Some(Ok(_))) {
            let fragments = Arc::make_mut(entry.fragments.get_or_insert_default());
            let (hunks, already_unapplied) = (
                if edit.replacements.len() == 1 {
                    &edit.hunks[..]
                } else {
                    &[]
                },
                fragments.unapplied.len(),
            );
            for replacement in &edit.replacements {
                fragments.replace(replacement, hunks, |run| {
                    edit::replace(run, replacement, clients[0]).ok()
                });
            }
            if matches!(result, Some(Ok(_))) {
                fragments.unapplied.truncate(already_unapplied);
            }
        }
        match result {
            Some(Ok(edited)) => entry.body = Body::Bytes(edited.bytes.into()),
            Some(Err(_)) => {}
            None => {
                (entry.assumed.mode, entry.body) =
                    (entry.assumed.mode || !entry.exists(), Body::ExistsUnread)
            }
        }
        self.world.change(path, entry);
    }

    fn edit_cell(&mut self, path: &AbsPath, cell: &CellEdit) {
        self.question_guessed_base(path);
        let mut entry = self.world.get(path);
        let old = entry.bytes().map_or_else(Vec::new, |bytes| bytes.to_vec());
        let mut results = self
            .clients()
            .iter()
            .filter_map(|&client| notebook::apply(&old, cell, client));
        let (text, trouble) = match (&cell.updated, results.next()) {
            (Some(updated), _) => {
                entry.doubt = None;
                (Some(updated.clone()), None)
            }
            (None, Some(first)) => {
                let ambiguous = first.ambiguous || results.any(|other| other.text != first.text);
                (Some(first.text), ambiguous.then_some(UNMEASURED))
            }
            (None, None) => (
                None,
                Some("a NotebookEdit's cell is not in the replayed file, so that edit is left out"),
            ),
        };
        entry.doubt = entry
            .doubt
            .or_else(|| trouble.map(|reason| self.world.new_doubt(reason, Cause::Other)));
        entry.fragments = entry.fragments.filter(|_| text.is_none());
        match text {
            Some(text) => entry.body = Body::Bytes(client::bytes_behind(&text, &old).into()),
            None => {
                Arc::make_mut(entry.fragments.get_or_insert_default()).append(&cell.source);
                entry.body = if entry.exists() {
                    entry.body
                } else {
                    Body::ExistsUnread
                };
            }
        }
        self.world.change(path, entry);
    }
}
