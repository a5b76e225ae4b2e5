//! `chmod`, and the one permission bit that git keeps.

use super::operands::{doubt_operands, for_operands, found, operand};
use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::model::entry::{Body, Mode};
use crate::model::world::World;
use crate::shell::context::ToolContext;
use crate::shell::state::{ExitStatus, Flow, OK};
use crate::shell::streams::Io;

const FAILED: ExitStatus = ExitStatus::Code(1);

pub fn set_mode(world: &mut World, path: &AbsPath, mode: Mode) {
    let mut entry = world.get(path);

    if entry.mode != Mode::Link && (entry.mode != mode || entry.assumed.mode || !entry.exists()) {
        (entry.mode, entry.assumed.mode) = (mode, false);
        entry.body = if entry.exists() {
            entry.body
        } else {
            Body::ExistsUnread
        };
        world.change(path, entry);
    }
}

/// What a `chmod` mode does to the owner's execute bit: `Some(None)` if it leaves the bit alone,
/// and `None` if we do not understand the mode.
pub fn executable_after(mode: &str) -> Option<Option<bool>> {
    if let Ok(bits) = u32::from_str_radix(mode, 8) {
        return Some(Some(bits & 0o100 != 0));
    }
    mode.split(',').try_fold(None, |executable, clause| {
        let (_, [who, operator, rights]) = pattern!("^([ugoa]*)([-+=])([rwxXst]*)$")
            .captures(clause)?
            .extract();
        Some(match operator {
            _ if !who.is_empty() && !who.contains(['u', 'a']) => executable,
            _ if rights.contains('x') => Some(operator != "-"),
            "=" | "-" if rights.contains('X') => return None,
            "=" => Some(false),
            _ => executable,
        })
    })
}

/// Whether a `chmod` mode takes from other users the right to read.
fn makes_private(mode: &str) -> bool {
    match u32::from_str_radix(mode, 8) {
        Ok(bits) => bits & 0o004 == 0,
        Err(_) => pattern!("(^|,)[ug]*[oa][ugoa]*(-[wx]*r[wx]*|=[wx]*)(,|$)").is_match(mode),
    }
}

pub(super) fn chmod(context: &mut impl ToolContext, arguments: &[String], io: &Io) -> Flow {
    let own = arguments
        .iter()
        .take_while(|word| pattern!("^-[Rfv-]+$").is_match(word))
        .count();
    let recursive = arguments[..own].iter().any(|word| word.contains('R'));
    let Some((mode, words)) = arguments[own..].split_first() else {
        return Ok(FAILED);
    };
    let Some(executable) = executable_after(mode) else {
        return doubt_operands(context, words, io);
    };
    if makes_private(mode) {
        for word in words {
            let path = context.file(word);
            context.world_mut().make_private(&path);
        }
    }
    for_operands(context, words, io, |context, word| {
        let Some(executable) = executable else {
            return Ok(found(context, word, io));
        };
        let Some(path) = operand(context, word) else {
            return Ok(ExitStatus::Unknown);
        };
        let path = context.world().follow_links(&path);
        if context.world().is_folder(&path) == Some(true) {
            let files = if recursive {
                context
                    .world()
                    .work
                    .files_in(&context.world().context, &path)
            } else {
                Default::default()
            };
            files.iter().for_each(|file| {
                set_mode(context.world_mut(), file, Mode::executable_if(executable))
            });
            return Ok(OK);
        }
        let status = found(context, word, io);
        if status == OK && (context.world().get(&path).exists() || !recursive) {
            set_mode(context.world_mut(), &path, Mode::executable_if(executable));
        }
        Ok(status)
    })
}
