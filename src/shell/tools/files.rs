//! Tools that create and remove files and folders without reading them.

use super::operands::{
    doubt_operands, for_operands, found, last_name, operand, write_verbose_output,
};
use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::facts::reason::CommandProblem;
use crate::model::entry::{Body, Entry, Mode, Source};
use crate::model::folders::FolderAge;
use crate::model::tree::HOLE;
use crate::model::world::FinalLink;
use crate::shell::context::{FileContext, ToolContext};
use crate::shell::flags::Flags;
use crate::shell::recorded_errors::Reporter;
use crate::shell::redirects::OpenMode;
use crate::shell::state::{ExitStatus, Flow, GUESS, OK, UNLISTED_FILES, is_marked};
use crate::shell::streams::{Io, Stream};

const FAILED: ExitStatus = ExitStatus::Code(1);

pub(super) fn rm(context: &mut impl ToolContext, arguments: &[String], io: &Io) -> Flow {
    let flags = Flags::parse(arguments, []);
    if !flags.only([
        "-r",
        "-R",
        "-f",
        "-v",
        "--recursive",
        "--force",
        "--verbose",
    ]) {
        return doubt_operands(context, &flags.operands, io);
    }
    write_verbose_output(context, &flags, io)?;
    let (recursive, forced) = (
        flags.has(["-r", "-R", "--recursive"]),
        flags.has(["-f", "--force"]),
    );
    let before = context.world().clone();
    let status = for_operands(context, &flags.operands, io, |context, word| {
        if word.is_empty() || pattern!(r"(^|/)\.\.?/*$").is_match(word) {
            return Ok(ExitStatus::of(forced && word.is_empty()));
        }
        let unknown = if forced { OK } else { ExitStatus::Unknown };
        let Some(path) = operand(context, word) else {
            return Ok(unknown);
        };
        let is_folder = context.world().is_folder(&path);
        let existed = is_folder == Some(true) || context.world().get(&path).exists();
        let status = if forced || existed {
            OK
        } else {
            found(context, word, io)
        };
        match is_folder {
            Some(true) if !recursive => return Ok(FAILED),
            Some(true) | None if recursive => remove_tree(context, &path),
            _ if existed || !context.world().get(&path).is_absent() || is_folder.is_none() => {
                context.world_mut().remove(&path)
            }
            _ => {}
        }
        Ok(status)
    })?;
    if recursive {
        let removed = context.world().touched_since(&before);
        let shown = context.shown();
        context.world_mut().note_loss(&shown, &before, removed);
    }
    Ok(if forced && flags.operands.is_empty() {
        OK
    } else {
        status
    })
}

/// Removes a folder. If that holds the project, we only note it, since that is the loss to recover
/// from.
pub(super) fn remove_tree(context: &mut impl FileContext, path: &AbsPath) {
    if context.world().context.project.root.is_within(path) {
        context.world_mut().removed_by = Some(context.world().now.clone());
        return;
    }
    let may_be_file =
        context.world().is_folder(path).is_none() && context.world().get(path).doubt.is_some();
    let maybes: Vec<AbsPath> = context
        .world()
        .work
        .changes_in(path)
        .filter(|(_, entry)| entry.body == Body::NoInformation)
        .map(|(path, _)| path.clone())
        .collect();
    maybes
        .iter()
        .chain(may_be_file.then_some(path))
        .for_each(|file| context.world_mut().remove(file));
    context.world_mut().remove_folder(path);
}

pub(super) fn mkdir(context: &mut impl ToolContext, arguments: &[String], io: &Io) -> Flow {
    let flags = Flags::parse(arguments, ["-m", "--mode"]);
    write_verbose_output(context, &flags, io)?;
    let parents = flags.has(["-p", "--parents"]);
    for_operands(context, &flags.operands, io, |context, word| {
        let path = context.file(word);
        if path.contains([HOLE, UNLISTED_FILES]) || context.errors().was_refused(word) {
            return Ok(if parents { OK } else { ExitStatus::Unknown });
        }
        let is_blocked = std::iter::once(path.clone())
            .chain(path.ancestors())
            .any(|place| context.world().get(&place).exists());
        let has_parent = parents
            || path
                .parent()
                .is_some_and(|parent| context.world().is_folder(&parent) != Some(false));
        let status = match context.world().is_folder(&path) {
            _ if is_blocked || word.is_empty() || !has_parent => return Ok(FAILED),
            Some(true) => return Ok(ExitStatus::of(parents)),
            None if !parents => found(context, word, io),
            _ => OK,
        };
        if status == OK {
            make_folders(context, &path, FolderAge::new_if(!parents));
        }
        Ok(status)
    })
}

/// Makes a folder and those above it.
pub(super) fn make_folders(context: &mut impl FileContext, path: &AbsPath, age: FolderAge) {
    let absent = std::iter::once(path.clone())
        .chain(path.ancestors())
        .filter(|place| context.world().is_folder(place) == Some(false))
        .last();
    if let Some(highest) = absent.filter(|_| !context.is_unsure()) {
        context.world_mut().make_folder(&highest, FolderAge::New);
    }
    let is_new = age == FolderAge::New && !context.is_unsure();
    context
        .world_mut()
        .make_folder(path, FolderAge::new_if(is_new));
}

pub(super) fn rmdir(context: &mut impl ToolContext, arguments: &[String], io: &Io) -> Flow {
    for_operands(
        context,
        &Flags::parse(arguments, []).operands,
        io,
        |context, word| {
            let path = context.file(word);
            if path.contains([HOLE, UNLISTED_FILES]) {
                return Ok(ExitStatus::Unknown);
            }
            let listing = context.world().list(&path);
            let status = match context.world().is_folder(&path) {
                Some(false) => FAILED,
                _ if !listing.names.is_empty() => FAILED,
                Some(true) if listing.complete => OK,
                _ => found(context, word, io),
            };
            if status == OK {
                remove_tree(context, &path);
            }
            Ok(status)
        },
    )
}

pub(super) fn touch(context: &mut impl ToolContext, arguments: &[String], io: &Io) -> Flow {
    let flags = Flags::parse(arguments, ["-d", "-r", "-t", "-A", "--date", "--reference"]);
    for_operands(context, &flags.operands, io, |context, word| {
        let path = context.file(word);
        // Whatever an unknown name stood for, no content changed.
        let is_there =
            path.contains([HOLE, UNLISTED_FILES]) || context.world().is_folder(&path) == Some(true);
        Ok(ExitStatus::of(
            is_there
                || flags.has(["-c", "--no-create"])
                || context.open(word, OpenMode::Append, io).is_some(),
        ))
    })
}

pub(super) fn truncate(context: &mut impl ToolContext, arguments: &[String], io: &Io) -> Flow {
    let flags = Flags::parse(arguments, ["-s", "--size", "-r"]);
    if flags.value(["-s", "--size"]) != Some("0") || !flags.only(["-s", "--size"]) {
        return doubt_operands(context, &flags.operands, io);
    }
    for_operands(context, &flags.operands, io, |context, word| {
        Ok(ExitStatus::of(
            context.open(word, OpenMode::Truncate, io).is_some(),
        ))
    })
}

/// We invent the name, so it is marked as a guess: it works as a path, but never as content.
pub(super) fn mktemp(context: &mut impl ToolContext, arguments: &[String], io: &Io) -> Flow {
    let (flags, path) = (
        Flags::parse(arguments, ["-p", "--suffix"]),
        context.temporary_path(),
    );
    if flags.has(["-d", "--directory"]) {
        context.world_mut().make_folder(&path, FolderAge::New);
    } else {
        context.world_mut().change(
            &path,
            Entry {
                source: Source::Shell,
                ..Entry::of(Body::Bytes(Vec::new().into()))
            },
        );
    }
    context
        .write(&io.output, Stream::sure(format!("{path}{GUESS}\n")))
        .map(|()| OK)
}

pub(super) fn ln(context: &mut impl ToolContext, arguments: &[String], io: &Io) -> Flow {
    let flags = Flags::parse(arguments, "-t");
    let (target, name) = match &flags.operands[..] {
        [target] => (target, "."),
        [target, name]
            if flags.only(["-s", "-f", "-n", "-h", "-v", "--symbolic", "--force"])
                && flags.has(["-s", "--symbolic"]) =>
        {
            (target, name.as_str())
        }
        // A hard link shares its later changes with its source.
        all if !flags.has(["-s", "--symbolic"]) => return doubt_operands(context, all, io),
        all => return doubt_operands(context, &all[all.len().saturating_sub(1)..], io),
    };
    write_verbose_output(context, &flags, io)?;
    for_operands(context, &[name.to_owned()], io, |context, name| {
        let Some(mut path) = operand(context, name) else {
            return Ok(ExitStatus::Unknown);
        };
        let folder = context
            .world()
            .real_path(&path, FinalLink::follow_if(!flags.has(["-n", "-h"])));
        if name.ends_with('/') || context.world().is_folder(&folder) == Some(true) {
            let Some(inner) = operand(context, &format!("{name}/{}", last_name(target))) else {
                return Ok(ExitStatus::Unknown);
            };
            path = inner;
        }
        let (old, forced) = (context.world().get(&path), flags.has(["-f", "--force"]));
        let was_refused = old.body != Body::Absent && context.errors().has_error_about(name);
        let is_taken = !forced
            && (old.exists()
                || (was_refused
                    && !(context
                        .errors()
                        .may_be_from_another_run(name, Reporter::Program)
                        && context.choose())));
        if is_taken || !context.can_create(&path, name) {
            return Ok(FAILED);
        }
        let is_sure = !is_marked(target)
            && flags.has(["-s", "--symbolic"])
            && (forced || old.is_absent() || context.errors().shows_errors(io));
        let doubt = (!is_sure).then(|| context.new_doubt(CommandProblem::PartlyKnownLink));
        let body = if target.contains([HOLE, UNLISTED_FILES]) {
            Body::ExistsUnread
        } else {
            Body::Bytes(target.replace(GUESS, "").into())
        };
        context.world_mut().change(
            &path,
            Entry {
                mode: Mode::Link,
                source: Source::Shell,
                interpreted: true,
                doubt,
                ..Entry::of(body)
            },
        );
        Ok(OK)
    })
}
