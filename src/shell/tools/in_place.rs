//! What `sed -i` and `perl -i` share: each file is replaced by a new one, perhaps after a backup.

use std::sync::Arc;

use crate::facts::reason::CommandProblem;
use crate::model::entry::{Body, Doubt, Entry};
use crate::shell::state::{Flow, OK, Shell, Status};
use crate::shell::streams::Io;

/// A file's new bytes, and any doubt about them.
pub type Edited = (Vec<u8>, Option<Arc<Doubt>>);

impl Shell<'_> {
    /// `edit` gives `None` if it cannot tell what became of the bytes.
    pub(super) fn edit_in_place(
        &mut self,
        words: &[String],
        backup: &str,
        io: &Io,
        mut edit: impl FnMut(&mut Self, &[u8]) -> Option<Edited>,
    ) -> Flow {
        self.for_operands(words, io, |shell, word| {
            let Some(path) = shell.operand(word) else {
                return Ok(Status::Unknown);
            };
            let (own, old) = (
                shell.world.get(&path),
                shell.world.get(&shell.world.follow_links(&path)),
            );
            let status = if shell.world.is_folder(&path) == Some(true) {
                Status::Failed
            } else {
                shell.found(word, io)
            };
            if status.succeeded() == Some(false) {
                return Ok(Status::Failed);
            }
            if let Some(copy) = Some(backup)
                .filter(|backup| !backup.is_empty())
                .and_then(|backup| shell.operand(&format!("{word}{backup}")))
            {
                let body = if own.exists() {
                    own.body.clone()
                } else {
                    Body::ExistsUnread
                };
                shell.world.change(
                    &copy,
                    Entry {
                        body,
                        interpreted: true,
                        ..own.clone()
                    },
                );
            }
            let Some((bytes, doubt)) = old.bytes().and_then(|bytes| edit(shell, bytes)) else {
                let doubt = shell.new_doubt(if old.bytes().is_some() {
                    CommandProblem::EditNotReplayed
                } else {
                    CommandProblem::EditedUnseen
                });
                shell.world.doubt(&path, &doubt);
                return Ok(if old.bytes().is_some() {
                    Status::Unknown
                } else {
                    status
                });
            };
            Self::check_size(bytes.len())?;

            let (length, body) = (bytes.len(), Body::Bytes(bytes.into()));
            // A pass over a whole tree leaves most files as they were, and those are no work to recover.
            if body != own.body || doubt.is_some() || own.doubt.is_some() {
                shell.spend(length)?;
                shell.world.change(
                    &path,
                    Entry {
                        body,
                        doubt: old.doubt.clone().or(doubt),
                        fragments: None,
                        interpreted: true,
                        ..old
                    },
                );
            }
            Ok(OK)
        })
    }
}
