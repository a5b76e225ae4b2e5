//! Text tools that bashkit runs for us, on inputs that we hand it.

use super::inputs::{LineUse, deliver, fails_on_missing_input, gather};
use super::operands::{Stdin, skip};
use super::sandbox::{self};
use super::views::view;
use crate::base::paths::Platform;
use crate::base::text::{is_unfinished, pattern};
use crate::facts::reason::CommandProblem;
use crate::shell::assumptions::is_sorted_everywhere;
use crate::shell::context::{FileContext, ToolContext};
use crate::shell::flags::Flags;
use crate::shell::redirects::OpenMode;
use crate::shell::state::{ExitStatus, Flow};
use crate::shell::streams::{Io, Stream};

/// Each tool, its flags that take a value, and the flags with which bashkit's matches the real one.
const FILTERS: &[(&str, &[&str], &[&str])] = &[
    ("head", &["-n", "-c"], &["-n", "-c", "-q"]),
    ("tail", &["-n", "-c"], &["-n", "-c", "-q"]),
    (
        "sort",
        &["-k", "-t", "-o", "--output"],
        &["-r", "-u", "-n", "-k", "-t", "-s"],
    ),
    ("uniq", &["-f", "-s"], &["-c", "-d", "-u"]),
    ("cut", &["-d", "-f", "-c", "-b"], &["-d", "-f", "-c", "-s"]),
    ("tr", &[], &["-d", "-s"]),
    ("wc", &[], &["-l", "-c", "-w"]),
    ("seq", &["-s", "-f"], &["-s"]),
    ("base64", &["-w", "-i", "-o"], &["-d", "--decode"]),
    ("paste", &["-d"], &["-d", "-s"]),
    ("nl", &["-b", "-w", "-s"], &[]),
    ("tac", &[], &[]),
    ("rev", &[], &[]),
    ("comm", &[], &["-1", "-2", "-3"]),
];

/// `head -5` is `head -n 5`.
fn parse(name: &str, arguments: &[String]) -> Option<Flags> {
    let (_, valued, _) = FILTERS.iter().find(|(tool, ..)| *tool == name)?;
    let mut arguments = arguments.to_vec();
    if let Some(first) = arguments
        .first_mut()
        .filter(|first| matches!(name, "head" | "tail") && pattern!(r"^-\d+$").is_match(first))
    {
        *first = format!("-n{}", &first[1..]);
    }
    Some(Flags::parse(&arguments, *valued))
}

fn written<'f>(name: &str, flags: &'f Flags) -> Option<&'f str> {
    match name {
        "sort" | "base64" => flags.value(["-o", "--output"]),
        "uniq" => flags.operands.get(1).map(String::as_str),
        _ => None,
    }
}

/// Checks the input first, because bashkit's `base64` skips invalid bytes where the real one fails.
fn is_base64(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes).replace('\n', "");
    text.len().is_multiple_of(4) && pattern!(r"^[A-Za-z0-9+/]*={0,2}$").is_match(&text)
}

pub fn only_reads(name: &str, arguments: &[String]) -> Option<bool> {
    parse(name, arguments).map(|flags| written(name, &flags).is_none())
}

pub(super) fn filter(
    context: &mut impl ToolContext,
    name: &str,
    arguments: &[String],
    io: &Io,
) -> Option<Flow> {
    let mut flags = parse(name, arguments)?;
    let Some(target) = written(name, &flags).map(str::to_owned) else {
        return Some(run_filter(context, name, &flags, io));
    };
    flags
        .flags
        .retain(|(flag, _)| !matches!(flag.as_str(), "-o" | "--output"));
    flags
        .operands
        .truncate(if name == "uniq" { 1 } else { usize::MAX });
    let (captured, buffer) = io.captured();
    Some(
        run_filter(context, name, &flags, &captured).and_then(|status| {
            // These tools open their input first, so they create no output file if that fails.
            match (status != ExitStatus::Failed)
                .then(|| context.open(&target, OpenMode::Truncate, io))
                .flatten()
            {
                Some(sink) => context.write(&sink, buffer.take()).map(|()| status),
                None => Ok(ExitStatus::Failed),
            }
        }),
    )
}

fn run_filter(context: &mut impl ToolContext, name: &str, flags: &Flags, io: &Io) -> Flow {
    let files = if matches!(name, "tr" | "seq") {
        &[][..]
    } else {
        &flags.operands
    };
    let stdin =
        Stdin::read_if(name != "seq" && (files.is_empty() || files.iter().any(|file| file == "-")));
    if let ("head", [file], true, Ok(most)) = (
        name,
        files,
        flags.only("-n"),
        flags.value("-n").unwrap_or("10").parse(),
    ) && let Some(status) = view(context, file, 1, Some(most), io)
    {
        return Ok(status);
    }
    if fails_on_missing_input(context, files, io)? {
        return Ok(ExitStatus::Failed);
    }
    let allowed = FILTERS
        .iter()
        .any(|(tool, _, allowed)| *tool == name && flags.only(*allowed));
    if !allowed || !context.result_matters(io) || !is_portable(context, name, flags) {
        return skip(context, io, stdin);
    }
    let valued = FILTERS
        .iter()
        .find(|(tool, ..)| *tool == name)
        .map_or(&[][..], |(_, valued, _)| *valued);
    let line_use = if matches!(name, "sort" | "uniq") && flags.only(["-r", "-u"]) {
        LineUse::Selects
    } else {
        LineUse::Other
    };
    let Some(mut gathered) = gather(context, flags.words(valued), files, stdin, line_use, io)
    else {
        return skip(context, io, stdin);
    };
    if name == "base64" && flags.has(["-d", "--decode"]) && !gathered.job.inputs().all(is_base64) {
        return skip(context, io, stdin);
    }
    let counts_bytes = matches!(name, "wc" | "base64") && !flags.has("-w")
        || matches!(name, "head" | "tail") && flags.has("-c");
    let ran = if counts_bytes {
        sandbox::run(name, &gathered.job, context.allowance()).map(|ran| (ran, true))
    } else {
        sandbox::run_in_both_locales(name, &gathered.job, context.allowance())
    };
    let Some((mut ran, mut is_sure)) = ran.filter(|(ran, _)| ran.code == 0) else {
        return skip(context, io, stdin);
    };
    if name == "sort" {
        is_sure &= collate_output(context, flags, &mut ran.output);
    }
    // BSD's tools differ from GNU's on whether they finish an unfinished last line.
    let is_ragged = gathered.job.inputs().any(is_unfinished);
    is_sure &= !is_ragged
        || matches!(name, "head" | "tail" | "tr" | "wc" | "base64" | "sort")
        || (context.world().now.platform != Platform::MacOs && !matches!(name, "rev" | "tac"));
    if !is_sure {
        gathered
            .doubt
            .get_or_insert_with(|| context.new_doubt(CommandProblem::UnportableFilter));
    }
    if name == "head" && stdin.is_read() {
        io.input.replace(Stream::hole());
    }
    deliver(context, ran, gathered, io)
}

fn is_portable(context: &impl FileContext, name: &str, flags: &Flags) -> bool {
    let is_bsd = context.world().now.platform == Platform::MacOs;
    let is_number = |text: &str| pattern!(r"^\d{1,9}$").is_match(text);
    match name {
        "head" | "tail" => {
            let sign = if name == "tail" {
                "+"
            } else if is_bsd {
                ""
            } else {
                "-"
            };
            flags
                .values(["-n", "-c"])
                .iter()
                .all(|count| is_number(count.strip_prefix(sign).unwrap_or(count)))
        }
        // BSD pads its counts differently.
        "wc" => !is_bsd && flags.flags.len() == 1 && flags.operands.len() <= 1,
        "uniq" => !is_bsd || !flags.has("-c"),
        "seq" => {
            flags.operands.iter().all(|word| is_number(word))
                && !(is_bsd && (flags.has("-s") || flags.operands.iter().any(|word| word == "0")))
        }
        "base64" => !is_bsd || flags.has(["-d", "--decode"]),
        "tr" => flags
            .operands
            .iter()
            .all(|set| set.is_ascii() && !pattern!(r"\\[0-9]|\[.\*|\[=").is_match(set)),
        _ => true,
    }
}

/// Puts lines that bashkit sorted by bytes into this execution path's order. False if that order is
/// not known.
fn collate_output(context: &mut impl ToolContext, flags: &Flags, output: &mut Vec<u8>) -> bool {
    let text = String::from_utf8_lossy(output).into_owned();
    let mut lines: Vec<String> = text.split_terminator('\n').map(str::to_owned).collect();
    if flags.only(["-r", "-u"]) {
        context.collate(&mut lines);
        if flags.has("-r") {
            lines.reverse();
        }
        *output = lines
            .into_iter()
            .flat_map(|line| (line + "\n").into_bytes())
            .collect();
        return true;
    }
    // Lines with the same number are ordered as text.
    let number = |line: &str| {
        pattern!(r"^\s*(\d{0,15})(?:$|[^\d,.-])")
            .captures(line)
            .map(|found| found[1].parse().unwrap_or(0u64))
    };
    let is_clear = |pair: &[String]| {
        let ascending = if flags.has("-r") {
            [pair[1].clone(), pair[0].clone()]
        } else {
            [pair[0].clone(), pair[1].clone()]
        };
        number(&pair[0])
            .zip(number(&pair[1]))
            .is_some_and(|(a, b)| a != b || is_sorted_everywhere(&ascending))
    };
    let has_no_ties = || lines.windows(2).all(is_clear);
    context.sorts_by_bytes() || (flags.only(["-n", "-r"]) && has_no_ties())
}
