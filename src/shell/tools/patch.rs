//! `patch`, for unified diffs whose every hunk has one clear place. Fuzz is never guessed.

use super::modes::set_mode;
use super::operands::{Stdin, doubt_operands, last_name, operand, skip};
use crate::base::patch::{self, FilePatch, Hunk, Placement};
use crate::base::text::pattern;
use crate::facts::reason::CommandProblem;
use crate::model::entry::{Body, Cause, Entry, Mode, Source};
use crate::shell::context::ToolContext;
use crate::shell::flags::Flags;
use crate::shell::state::{ExitStatus, Flow, OK};
use crate::shell::streams::{Io, Stream};

pub(super) fn patch(context: &mut impl ToolContext, arguments: &[String], io: &Io) -> Flow {
    let flags = Flags::parse(
        arguments,
        [
            "-p",
            "-i",
            "-d",
            "-o",
            "-F",
            "-r",
            "-z",
            "--strip",
            "--input",
            "--directory",
        ],
    );
    if flags.has(["--dry-run", "--check", "-C"]) {
        return skip(context, io, Stdin::Read);
    }
    let folder = flags
        .value(["-d", "--directory"])
        .map_or(String::new(), |folder| format!("{folder}/"));
    let within = |name: &str| {
        if name.starts_with('/') {
            name.to_owned()
        } else {
            format!("{folder}{name}")
        }
    };
    let diff = match flags
        .value(["-i", "--input"])
        .or(flags.operands.get(1).map(String::as_str))
    {
        Some(file) => context
            .read_file(&within(file))
            .unwrap_or_else(Stream::hole),
        None => io.input.take(),
    };
    let is_marked = diff.is_marked();
    let diff = diff.into_value();
    let patches = patch::parse(&diff.text);
    let strip = flags
        .value(["-p", "--strip"])
        .map(|count| count.parse::<usize>().unwrap_or(0));
    let is_doubted = is_marked
        || diff
            .doubt
            .as_ref()
            .is_some_and(|doubt| doubt.cause != Cause::OwnDiff);
    if patches.is_empty() || is_doubted {
        return doubt_operands(
            context,
            &[within(flags.operands.first().map_or(".", String::as_str))],
            io,
        );
    }
    let known = [
        "-p",
        "-i",
        "-d",
        "-R",
        "-s",
        "-f",
        "-N",
        "-u",
        "-t",
        "--strip",
        "--input",
        "--directory",
        "--reverse",
        "--silent",
        "--forward",
        "--batch",
        "--no-backup-if-mismatch",
    ];
    let went_wrong = pattern!(
            r"FAILED|hunks? (failed|ignored)|[Rr]eversed \(or|with fuzz|can't find file|malformed|patch: \*\*\*"
        )
        .is_match(&context.record().output);
    let is_plain = flags.only(known) && !diff.text.contains('\r') && diff.text.ends_with('\n');
    let mut status = OK;
    for patch in &patches {
        let stripped = |name: &String| match strip {
            Some(count) => name
                .splitn(count.saturating_add(1), '/')
                .nth(count)
                .map(within),
            None => Some(within(last_name(name))),
        };
        let mut names: Vec<String> = match flags.operands.first() {
            Some(file) => vec![within(file)],
            None => patch
                .old
                .iter()
                .chain(&patch.new)
                .filter_map(stripped)
                .collect(),
        };
        names.dedup();
        let before = context.world().clone();
        let applied = matches!(&names[..], [name] if is_plain && apply_patch(context, patch, name, &flags, io));
        if !applied {
            names.extend(flags.value("-o").map(within));
            status = doubt_operands(context, &names, io)?;
        } else if went_wrong {
            let doubt = context.new_doubt(CommandProblem::PatchNotClean);
            context.world_mut().doubt_since(&before, &doubt);
            status = ExitStatus::Unknown;
        }
    }
    context.write(&io.output, Stream::hole()).map(|()| status)
}

fn apply_patch(
    context: &mut impl ToolContext,
    patch: &FilePatch,
    name: &str,
    flags: &Flags,
    io: &Io,
) -> bool {
    let reversed = flags.has(["-R", "--reverse"]);
    let Some(path) = operand(context, name).filter(|path| *path == context.file(name)) else {
        return false;
    };
    let hunks: Vec<Hunk> = patch
        .hunks
        .iter()
        .map(|hunk| {
            if reversed {
                hunk.reversed()
            } else {
                hunk.clone()
            }
        })
        .collect();
    let (from, to) = if reversed {
        (&patch.new, &patch.old)
    } else {
        (&patch.old, &patch.new)
    };
    let old = context.world().get(&path);
    let is_new =
        old.is_absent() || (old.body == Body::NoInformation && context.errors().shows_errors(io));
    let bytes = match old.bytes() {
        None if from.is_none() && is_new => &[][..],
        Some(bytes) if from.is_some() => bytes,
        _ => return false,
    };
    let has_one_place = |hunk: &Hunk| {
        let lines: String = hunk.old_lines().flat_map(|line| [line, "\n"]).collect();
        memchr::memmem::find(bytes, lines.as_bytes())
            == memchr::memmem::rfind(bytes, lines.as_bytes())
    };
    let moved = || {
        patch::apply(bytes, &hunks, Placement::Nearest).filter(|_| {
            hunks
                .iter()
                .all(|hunk| has_one_place(hunk) && is_balanced(hunk))
        })
    };
    let is_watched = context.errors().shows(&io.output) && !flags.has(["-s", "--silent"]);
    let needs_no_fuzz = is_watched
        || is_new
        || hunks.iter().all(is_balanced)
        || patch::apply(bytes, &hunks, Placement::Anchored).is_some();
    let stated = patch::apply(bytes, &hunks, Placement::Stated).filter(|_| needs_no_fuzz);
    let leaves_backup = stated.is_none() && !flags.has("--no-backup-if-mismatch");
    let Some(result) = stated
        .or_else(moved)
        .filter(|_| !patch.incomplete && !hunks.is_empty())
    else {
        return false;
    };
    if let Some(backup) = leaves_backup
        .then(|| operand(context, &format!("{name}.orig")))
        .flatten()
    {
        let doubt = context.new_doubt(CommandProblem::PatchBackup);
        context.world_mut().set(&backup, old.doubted(&doubt));
    }
    if to.is_none() {
        context.world_mut().remove(&path);
        return result.is_empty();
    }
    let kept = if is_new {
        Entry {
            source: Source::Shell,
            ..Entry::default()
        }
    } else {
        old
    };
    context.world_mut().change(
        &path,
        Entry {
            body: Body::Bytes(result.into()),
            fragments: None,
            interpreted: true,
            ..kept
        },
    );
    if let Some(executable) = patch.executable {
        set_mode(
            context.world_mut(),
            &path,
            Mode::executable_if(executable != reversed),
        );
    }
    true
}

/// With less context on one side, `patch` ties a hunk to that end of the file.
fn is_balanced(hunk: &Hunk) -> bool {
    let is_context = |line: &&String| line.starts_with(' ');
    hunk.lines.iter().take_while(is_context).count()
        == hunk.lines.iter().rev().take_while(is_context).count()
}
