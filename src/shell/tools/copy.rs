//! `cp`, `mv` and `install`. They carry whole entries, so what is unknown or doubted stays so.

use std::collections::BTreeSet;

use super::files::{make_folders, mkdir, remove_tree};
use super::modes::{executable_after, set_mode};
use super::operands::{
    Stdin, attempt, doubt_operands, for_operands, found, last_name, operand, skip,
    write_verbose_output,
};
use crate::base::paths::{AbsPath, Platform};
use crate::facts::reason::CommandProblem;
use crate::model::entry::{Body, Entry, Mode};
use crate::model::folders::FolderAge;
use crate::model::tree::{HOLE, PathScope};
use crate::model::world::FinalLink;
use crate::shell::context::ToolContext;
use crate::shell::flags::Flags;
use crate::shell::outcome::{Complaint, Prospect};
use crate::shell::state::{ExitStatus, Flow, OK, UNLISTED_FILES};
use crate::shell::streams::Io;

const FAILED: ExitStatus = ExitStatus::Code(1);

#[derive(Clone, Copy)]
struct CopyOptions {
    moves: bool,
    /// It takes folders, and links as they are.
    recursive: bool,
    /// The target is replaced, mode and all. Otherwise it is written through.
    replaces: bool,
    keeps_mode: bool,
    keeps_existing: bool,
}

pub(super) fn copy(
    context: &mut impl ToolContext,
    name: &str,
    arguments: &[String],
    io: &Io,
) -> Flow {
    let mut flags = Flags::parse(
        arguments,
        if name == "install" {
            &["-t", "-m", "-o", "-g"][..]
        } else {
            &["-t", "--target-directory"]
        },
    );
    let folder = flags
        .value(["-t", "--target-directory"])
        .map(|folder| format!("{folder}/"));
    if name == "install" && flags.has("-d") {
        return mkdir(
            context,
            &[&["-p".to_owned()], &flags.operands[..]].concat(),
            io,
        );
    }
    let Some(target) = folder.or_else(|| flags.operands.pop()) else {
        return Ok(FAILED);
    };
    let mode =
        (name == "install").then(|| executable_after(flags.value("-m").unwrap_or("755")).flatten());
    let known = [
        "-r",
        "-R",
        "-a",
        "-p",
        "-f",
        "-n",
        "-v",
        "-t",
        "-m",
        "-D",
        "--recursive",
        "--archive",
        "--force",
        "--no-clobber",
        "--verbose",
        "--target-directory",
    ];
    if !flags.only(known) || mode == Some(None) {
        let is_folder = context.world().is_folder(&context.file(&target)) == Some(true)
            && !flags.has(["-T", "--parents"]);
        let inside = |source: &String| {
            if is_folder {
                format!("{target}/{}", last_name(source))
            } else {
                target.clone()
            }
        };
        let moved = flags.operands.iter().filter(|_| name == "mv").cloned();
        return doubt_operands(
            context,
            &flags
                .operands
                .iter()
                .map(inside)
                .chain(moved)
                .collect::<Vec<_>>(),
            io,
        );
    }
    write_verbose_output(context, &flags, io)?;
    let options = CopyOptions {
        moves: name == "mv",
        recursive: name == "mv" || flags.has(["-r", "-R", "-a", "--recursive", "--archive"]),
        replaces: name != "cp",
        keeps_mode: flags.has(["-p", "-a", "--archive"]),
        keeps_existing: flags.has(["-n", "--no-clobber"]),
    };
    if let Some(parent) = context
        .path(&format!("{target}x"))
        .parent()
        .filter(|parent| flags.has("-D") && !parent.contains(HOLE))
    {
        make_folders(context, &parent, FolderAge::MayHaveExisted);
    }
    if let ([source], "mv") = (&flags.operands[..], name) {
        let source = context.path(source);
        if let Some(new) = context.world().respelling(&source, &context.path(&target)) {
            context.world_mut().respell(&source, &new);
            return Ok(OK);
        }
    }
    let into = is_target_folder(context, &flags.operands, &target);
    for_operands(context, &flags.operands, io, |context, source| {
        // BSD's cp takes `folder/` for its contents.
        let is_bsd = context.world().now.platform == Platform::MacOs && name == "cp";
        let spills = is_bsd && source.ends_with('/') && into;
        let word = if into && !spills {
            format!("{target}/{}", last_name(source))
        } else {
            target.clone()
        };
        let status = attempt(context, &word, io, |context| {
            transfer(context, source, &word, options, io)
        })?;
        let path = context.file(&word);
        if let Some(Some(executable)) =
            mode.filter(|_| status == OK && context.entry(&path).exists())
        {
            set_mode(context.world_mut(), &path, Mode::executable_if(executable));
        }
        Ok(status)
    })
}

fn is_target_folder(context: &mut impl ToolContext, sources: &[String], target: &str) -> bool {
    let path = context.file(target);
    let [source] = sources else { return true };
    let source = context.file(source);
    let from_folder = context.world().is_folder(&source) == Some(true);
    match context.world().is_folder(&path) {
        Some(true) => true,
        known if target.ends_with('/') => {
            !from_folder
                || (known.is_none() && context.world().get(&path).body == Body::NoInformation)
        }
        Some(false) => false,
        // We cannot tell whether the target is a folder. Where both are likely, we follow both.
        None if !path.extension().is_empty() || path.contains(HOLE) => false,
        None if from_folder => {
            context.world().get(&path).body == Body::NoInformation
                && context.world().context.in_checkout(&path).is_some()
                && !context.choose()
        }
        None => !source.extension().is_empty() && !context.choose(),
    }
}

fn transfer(
    context: &mut impl ToolContext,
    source: &str,
    target: &str,
    options: CopyOptions,
    io: &Io,
) -> Flow {
    if target.starts_with("/dev/") {
        return skip(context, io, Stdin::Unused);
    }
    let from = context.world().real_path(
        &context.path(source),
        FinalLink::follow_if(!options.recursive || source.ends_with(['/', '.'])),
    );
    if from.contains([HOLE, UNLISTED_FILES]) || context.errors().was_refused(source) {
        if options.moves {
            operand(context, source);
        }
        let doubt = context.new_doubt(CommandProblem::UnknownSource);
        context.doubt_word(target, &doubt);
        return Ok(ExitStatus::Unknown);
    }
    let Some(to) = operand(context, target) else {
        let doubt = context.new_doubt(CommandProblem::UnknownDestination);
        options.moves.then(|| context.doubt_word(source, &doubt));
        return Ok(ExitStatus::Unknown);
    };
    let has_folder = to
        .parent()
        .is_some_and(|folder| context.world().is_folder(&folder) != Some(false));
    if from == to && options.keeps_existing {
        return Ok(ExitStatus::Unknown);
    }
    if source.is_empty() || target.is_empty() || from == to || !has_folder {
        return Ok(FAILED);
    }
    if to
        .parent()
        .is_some_and(|folder| context.world().is_folder(&folder).is_none())
    {
        // A copy that failed outside the project changes nothing in it, so it needs no fork.
        let matters = options.moves || context.world().context.in_checkout(&to).is_some();
        let prospect = if matters {
            Prospect::MayFail
        } else {
            Prospect::Works
        };
        let complaint = Complaint::own_if(has_error_about_folder(context, target));
        if !context.did_run(prospect, complaint, io) {
            return Ok(ExitStatus::Code(1));
        }
    }
    if context.world().is_folder(&from) == Some(true) {
        return Ok(if options.recursive {
            transfer_folder(context, &from, &to, options)
        } else {
            FAILED
        });
    }
    let mut entry = if source == "/dev/null" {
        Entry::of(Body::Bytes(Vec::new().into()))
    } else {
        context.world().get(&from)
    };
    if !entry.exists() {
        let mut status = found(context, source, io);
        if !context.decide(&mut status) {
            return Ok(FAILED);
        }
        if options.recursive && from.extension().is_empty() {
            let doubt = context.new_doubt(CommandProblem::UnseenSource);
            context
                .world_mut()
                .doubt_scope(&PathScope::all_of(to.clone()), &doubt);
            options.moves.then(|| remove_tree(context, &from));
            return Ok(OK);
        }
        entry.body = Body::ExistsUnread;
        entry.assumed.mode = true;
    }
    if entry.body == Body::ExistsUnread && entry.doubt.is_none() && entry.fragments.is_none() {
        entry.doubt = Some(context.new_doubt(CommandProblem::UnreadSource));
    }
    Ok(transfer_file(context, &from, entry, &to, options))
}

/// The error names the target as it was written, which may be without the file's name.
fn has_error_about_folder(context: &impl ToolContext, target: &str) -> bool {
    let folder = target.rsplit_once('/').map_or(target, |(folder, _)| folder);
    [target, &target.replace("//", "/"), folder]
        .iter()
        .any(|word| context.errors().has_error_about(word))
}

fn transfer_file(
    context: &mut impl ToolContext,
    from: &AbsPath,
    mut entry: Entry,
    to: &AbsPath,
    options: CopyOptions,
) -> ExitStatus {
    let writes_through = !options.replaces && entry.mode != Mode::Link;
    let to = &context
        .world()
        .real_path(to, FinalLink::follow_if(writes_through));
    let old = context.world().get(to);
    // Versions differ on whether leaving a file alone is a failure.
    if options.keeps_existing
        && (old.exists() || (old.body == Body::NoInformation && !context.choose()))
    {
        return ExitStatus::Unknown;
    }
    if context.world().is_folder(to) == Some(true)
        || from == to
        || (old.mode == Mode::Link && writes_through)
    {
        return FAILED;
    }
    if writes_through && !options.keeps_mode && old.exists() {
        (entry.mode, entry.assumed.mode) = (old.mode, old.assumed.mode);
    }
    if options.moves {
        context.world_mut().remove(from);
    }
    context.world_mut().change(
        to,
        Entry {
            interpreted: true,
            ..entry
        },
    );
    OK
}

fn transfer_folder(
    context: &mut impl ToolContext,
    from: &AbsPath,
    to: &AbsPath,
    options: CopyOptions,
) -> ExitStatus {
    let is_occupied = options.moves && !context.world().list(to).names.is_empty();
    if context.world().get(to).exists() || is_occupied || (options.moves && to.is_within(from)) {
        return FAILED;
    }
    let files: Vec<(AbsPath, Entry)> = context
        .world()
        .work
        .files_in(&context.world().context, from)
        .into_iter()
        .map(|path| (path.clone(), context.world().get(&path)))
        .collect();
    let mut folders: BTreeSet<AbsPath> = context
        .world()
        .folders_in(from)
        .into_iter()
        .chain([from.clone()])
        .collect();
    folders.extend(files.iter().filter_map(|(path, _)| path.parent()));
    let is_whole = !to.is_within(from)
        && folders
            .iter()
            .all(|folder| context.world().list(folder).complete);
    let is_new = options.moves || context.world().is_folder(to) == Some(false);
    if !is_whole {
        let doubt = context.new_doubt(CommandProblem::PartlyKnownSource);
        context
            .world_mut()
            .doubt_scope(&PathScope::all_of(to.clone()), &doubt);
    }
    make_folders(context, to, FolderAge::new_if(is_new && is_whole));
    let moved = |path: &AbsPath| to.join(path.below(from).unwrap_or_default());
    folders.iter().for_each(|folder| {
        context
            .world_mut()
            .make_folder(&moved(folder), FolderAge::MayHaveExisted)
    });
    let each = CopyOptions {
        moves: false,
        ..options
    };
    let status = files.into_iter().fold(OK, |status, (path, entry)| {
        status.and(transfer_file(context, &path, entry, &moved(&path), each))
    });
    if options.moves {
        remove_tree(context, from);
    }
    status
}

/// Its filters and rules are not modelled, so it doubts its target.
pub(super) fn rsync(context: &mut impl ToolContext, arguments: &[String], io: &Io) -> Flow {
    let flags = Flags::parse(
        arguments,
        [
            "-e",
            "-f",
            "--exclude",
            "--include",
            "--filter",
            "--exclude-from",
            "--files-from",
        ],
    );
    let first = if flags.has("--remove-source-files") {
        0
    } else {
        flags.operands.len().saturating_sub(1)
    };
    let is_local = |word: &&String| !word.contains(':') && !flags.has(["-n", "--dry-run"]);
    doubt_operands(
        context,
        &flags.operands[first..]
            .iter()
            .filter(is_local)
            .cloned()
            .collect::<Vec<_>>(),
        io,
    )
}
