//! What `sed -i` and `perl -i` share: each file is replaced by a new one, perhaps after a backup.

use std::sync::Arc;

use super::operands::{for_operands, found, operand};
use crate::base::paths::AbsPath;
use crate::facts::reason::CommandProblem;
use crate::model::entry::{Body, Doubt, Entry};
use crate::model::tree::HOLE;
use crate::shell::budget::check_size;
use crate::shell::context::ToolContext;
use crate::shell::state::{ExitStatus, Flow, OK};
use crate::shell::streams::Io;

/// A file's new bytes, and any doubt about them.
pub type Edited = (Vec<u8>, Option<Arc<Doubt>>);

/// `edit` gives `None` if it cannot tell what became of the bytes.
pub(super) fn edit_in_place<C: ToolContext>(
    context: &mut C,
    words: &[String],
    backup: &str,
    io: &Io,
    mut edit: impl FnMut(&mut C, &[u8]) -> Option<Edited>,
) -> Flow {
    for_operands(context, words, io, |context, word| {
        let likely = likely_file(context, word);
        let Some(path) = operand(context, word) else {
            if let Some(path) = likely {
                edit_doubted(context, &path, &mut edit)?;
            }
            return Ok(ExitStatus::Unknown);
        };
        let (own, old) = (
            context.world().get(&path),
            context.world().get(&context.world().follow_links(&path)),
        );
        let status = if context.world().is_folder(&path) == Some(true) {
            ExitStatus::Failed
        } else {
            found(context, word, io)
        };
        if status.succeeded() == Some(false) {
            return Ok(ExitStatus::Failed);
        }
        if let Some(copy) = Some(backup)
            .filter(|backup| !backup.is_empty())
            .and_then(|backup| operand(context, &format!("{word}{backup}")))
        {
            let body = if own.exists() {
                own.body.clone()
            } else {
                Body::ExistsUnread
            };
            context.world_mut().change(
                &copy,
                Entry {
                    body,
                    interpreted: true,
                    ..own.clone()
                },
            );
        }
        let Some((bytes, doubt)) = old.bytes().and_then(|bytes| edit(context, bytes)) else {
            let doubt = context.new_doubt(if old.bytes().is_some() {
                CommandProblem::EditNotReplayed
            } else {
                CommandProblem::EditedUnseen
            });
            context.world_mut().doubt(&path, &doubt);
            return Ok(if old.bytes().is_some() {
                ExitStatus::Unknown
            } else {
                status
            });
        };
        check_size(bytes.len())?;

        let (length, body) = (bytes.len(), Body::Bytes(bytes.into()));
        // A pass over a whole tree leaves most files as they were, and those are no work to
        // recover.
        if body != own.body || doubt.is_some() || own.doubt.is_some() {
            context.spend(length)?;
            context.world_mut().change(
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

/// `grep -l` marks a doubted file as one that it may have listed. That file is far likelier to have
/// been edited than not.
fn likely_file(context: &impl ToolContext, word: &str) -> Option<AbsPath> {
    let path = context.file(word.strip_suffix(HOLE)?);
    context.entry(&path).doubt.is_some().then_some(path)
}

/// Changes the bytes of a file, which stays in doubt.
fn edit_doubted<C: ToolContext>(
    context: &mut C,
    path: &AbsPath,
    edit: impl FnOnce(&mut C, &[u8]) -> Option<Edited>,
) -> Flow<()> {
    let old = context.entry(path);
    let Some((bytes, _)) = old.bytes().and_then(|bytes| edit(context, bytes)) else {
        return Ok(());
    };
    check_size(bytes.len())?;
    context.spend(bytes.len())?;
    let body = Body::Bytes(bytes.into());
    if body != old.body {
        let entry = Entry {
            body,
            fragments: None,
            interpreted: true,
            ..old
        };
        context.world_mut().change(path, entry);
    }
    Ok(())
}
