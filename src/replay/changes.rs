//! Applies Write, Edit and NotebookEdit calls to the model.

use std::sync::Arc;

use super::engine::Engine;
use super::{approximate, line_endings};
use crate::base::paths::{AbsPath, Platform};
use crate::facts::reason::FileReason;
use crate::facts::{CellEdit, Change, Edit, ExternalChange, Write};
use crate::model::entry::{Assumed, Body, Cause, Entry, Mode, Source};
use crate::model::version_cause::VersionCause;
use crate::sources::file_tools::Edited;
use crate::sources::text_view;

impl Engine<'_> {
    pub fn change(&mut self, path: &AbsPath, change: &Change) {
        let original = match change {
            Change::Write(write) => write.original.as_ref().filter(|_| !write.created),
            Change::Edit(edit) => edit.original.as_ref().filter(|text| !text.is_empty()),
            Change::Cell(cell) => cell.original.as_ref(),
        };
        if let Some(text) = original {
            self.see_text(path, text);
            self.record_changes(VersionCause::SeenBy(self.world.now.kind.clone()));
        }
        if let Change::Write(write) = change
            && let Some(text) = &write.original_from_diff
        {
            self.see_text_from_diff(path, text, &write.content);
            self.record_changes(VersionCause::SeenBy(self.world.now.kind.clone()));
        }
        match change {
            Change::Write(write) => self.write(path, write),
            Change::Edit(edit) => self.edit(path, edit),
            Change::Cell(cell) => self.edit_cell(path, cell),
        }
        self.note_edit(path);
        self.note_view(path);
        self.run_configured_hooks(path);
    }

    /// Applies a change that has no recorded result, since that keeps the most work, and doubts the
    /// file.
    pub fn unanswered(&mut self, path: &AbsPath, change: &Change) {
        let before = self.world.get(path);
        if let (Change::Edit(edit), Some(bytes)) = (change, before.sure_bytes())
            && self
                .file_tools()
                .edit(&self.world.now, bytes, edit)
                .is_err()
        {
            return;
        }
        self.change(path, change);
        if before.sure_bytes().is_none() || before.bytes() != self.world.get(path).bytes() {
            self.doubt(
                path,
                FileReason::CallUnanswered {
                    tool: self.world.now.kind.to_string(),
                },
            );
        }
    }

    /// Writes the content of `from` to `to`, and removes `from`.
    pub fn move_file(&mut self, from: &AbsPath, to: &AbsPath) {
        let (mut entry, to) = (self.world.get(from), self.world.follow_links(to));
        if !entry.exists() {
            entry.body = Body::ExistsUnread;
        }
        // A program that moves a file by writing it anew may not keep its mode.
        entry.assumed.mode |= entry.mode == Mode::Executable;
        self.world.remove(from);
        self.world.change(&to, entry);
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
        let on_disk = Write {
            content: write.content.clone(),
            original: None,
            original_from_diff: None,
            over_crlf,
            ..*write
        };
        let written = self
            .file_tools()
            .write(&self.world.now, old_bytes, &on_disk);
        let doubt = written.ambiguous.then(|| {
            self.world
                .new_doubt(FileReason::ClientsDiffer, Cause::Other)
        });
        // Whether the file that the tool would copy line endings from has endings that we do not
        // know.
        let follows_unseen = match write.created {
            true => self.world.now.platform == Platform::Windows,
            false => (old.bytes().is_none() || old.assumed.line_endings) && !write.over_crlf,
        };
        let assumed = Assumed {
            line_endings: follows_unseen && written.may_copy_line_endings,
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
                ..Entry::of(Body::Bytes(written.bytes.into()))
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
            .is_some_and(|first| first.old.is_empty() && edit.chunks.is_empty())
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
        let (tools, call) = (self.file_tools(), self.world.now.clone());
        let attempt = |entry: &Entry| entry.bytes().map(|bytes| tools.edit(&call, bytes, edit));
        let mut result = attempt(&self.world.get(path));
        if matches!(&result, Some(Ok(edited)) if edited.fits_hunks) {
            self.doubt_if_base_is_ambiguous(path);
        } else if self.find_base(path) {
            result = attempt(&self.world.get(path));
        }
        let mut entry = self.world.get(path);
        if matches!(result, Some(Err(_)))
            && let Some(bytes) = entry
                .bytes()
                .and_then(|bytes| approximate::edited(bytes, edit))
        {
            result = Some(Ok(Edited {
                bytes,
                fits_hunks: false,
                ambiguous: true,
            }));
        }
        let problem = match &result {
            None => None,
            Some(Err(misfit)) => Some(misfit.reason()),
            Some(Ok(edited)) if !edited.fits_hunks => Some(FileReason::EditDiffDiffers),
            Some(Ok(edited)) => edited.ambiguous.then_some(FileReason::ClientsDiffer),
        };
        if let Some(reason) = problem {
            if reason != FileReason::ClientsDiffer {
                self.note_contradiction(path, &entry);
            }
            let doubt = self.world.new_doubt(reason, Cause::Other);
            // If the Edit was left out, say so in place of any earlier doubt.
            entry.doubt = entry
                .doubt
                .filter(|old| !matches!(result, Some(Err(_))) && old.cause != Cause::FormatterRan)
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
                    tools.replace(&call, run, replacement)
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
        self.doubt_if_base_is_ambiguous(path);
        let mut entry = self.world.get(path);
        let old = entry.bytes().map_or_else(Vec::new, |bytes| bytes.to_vec());
        let rewritten = self.file_tools().edit_cell(&self.world.now, &old, cell);
        let (text, problem) = match (&cell.updated, rewritten) {
            (Some(updated), _) => {
                entry.doubt = None;
                (Some(updated.clone()), None)
            }
            (None, Some(first)) => (
                Some(first.text),
                first.ambiguous.then_some(FileReason::ClientsDiffer),
            ),
            (None, None) => (None, Some(FileReason::CellNotFound)),
        };
        entry.doubt = entry
            .doubt
            .or_else(|| problem.map(|reason| self.world.new_doubt(reason, Cause::Other)));
        entry.fragments = entry.fragments.filter(|_| text.is_none());
        match text {
            Some(text) => entry.body = Body::Bytes(text_view::bytes_behind(&text, &old).into()),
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
