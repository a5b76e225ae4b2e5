//! `xargs`. Names that are not known reach the command as such, so it doubts what they could be.

use super::operands::{Stdin, skip};
use crate::base::paths::Platform;
use crate::base::text::pattern;
use crate::facts::reason::CommandProblem;
use crate::model::tree::HOLE;
use crate::shell::context::LauncherContext;
use crate::shell::dispatch;
use crate::shell::flags::Flags;
use crate::shell::state::{ExitStatus, Flow, OK};
use crate::shell::streams::{Io, Stream};

const VALUED: &[&str] = &["-I", "-n", "-L", "-P", "-d", "-s", "-E", "-J", "-a"];

fn parse(arguments: &[String]) -> (Flags, Vec<String>) {
    let mut own = 0;
    while let Some(word) = arguments.get(own).filter(|word| word.starts_with('-')) {
        own += 1 + usize::from(pattern!("^-[0rt]*[InLPdsEJa]$").is_match(word));
    }
    let (own, command) = arguments.split_at(own.min(arguments.len()));
    (
        Flags::parse(own, VALUED),
        if command.is_empty() {
            vec!["echo".to_owned()]
        } else {
            command.to_vec()
        },
    )
}

pub fn only_reads(arguments: &[String]) -> bool {
    dispatch::only_reads(&parse(arguments).1)
}

/// `None` if they cannot be told apart.
fn items(flags: &Flags, input: &Stream) -> Option<Vec<String>> {
    let text = str::from_utf8(&input.bytes).ok()?;
    let items: Vec<&str> = match flags.value("-d") {
        _ if !flags.only([
            "-0",
            "-r",
            "-I",
            "-n",
            "-P",
            "-d",
            "--null",
            "--no-run-if-empty",
        ]) =>
        {
            return None;
        }
        _ if flags.has(["-0", "--null"]) => text.split_terminator('\0').collect(),
        Some(end) if end == r"\n" || end == "\n" => text.split_terminator('\n').collect(),
        None if text.contains(['\'', '"', '\\', '\0']) => return None,
        None if flags.has("-I") => text
            .split('\n')
            .map(|line| line.trim_start_matches([' ', '\t']))
            .filter(|line| !line.is_empty())
            .collect(),
        None => text
            .split([' ', '\t', '\n'])
            .filter(|item| !item.is_empty())
            .collect(),
        Some(_) => return None,
    };
    Some(items.into_iter().map(str::to_owned).collect())
}

pub(super) fn xargs(context: &mut impl LauncherContext, arguments: &[String], io: &Io) -> Flow {
    let (flags, command) = parse(arguments);
    if dispatch::only_reads(&command) && !context.result_matters(io) {
        return skip(context, io, Stdin::Read);
    }
    let input = io.input.take();
    let mut items = items(&flags, &input).unwrap_or_else(|| vec![HOLE.to_string()]);
    // A list that is in doubt may lack names, too.
    items.extend(input.doubt.is_some().then(|| HOLE.to_string()));
    let size = flags
        .value("-n")
        .and_then(|size| size.parse().ok())
        .filter(|size| *size > 0)
        .unwrap_or(usize::MAX);
    let runs_anyway = items.is_empty()
        && !flags.has(["-r", "--no-run-if-empty"])
        && context.world().now.platform != Platform::MacOs;
    let commands: Vec<Vec<String>> = match flags.value(["-I", "-J"]) {
        Some(place) => items
            .iter()
            .map(|item| {
                command
                    .iter()
                    .map(|word| word.replace(place, item))
                    .collect()
            })
            .collect(),
        None if runs_anyway => vec![command],
        None => items
            .chunks(size)
            .map(|items| [&command[..], items].concat())
            .collect(),
    };
    if flags.has("-P") {
        context.write(&io.output, Stream::hole())?;
    }
    let mut status = OK;
    for words in &commands {
        // Names that are not known may have been none, or many.
        let is_open = |word: &String| word.contains(HOLE);
        let may_not_run = input.has_hole()
            && if flags.has(["-I", "-J", "-n"]) {
                words.iter().any(is_open)
            } else {
                items.iter().all(is_open)
            };
        status =
            status.and(
                match input.doubt.clone().or_else(|| {
                    may_not_run.then(|| context.new_doubt(CommandProblem::UnknownNames))
                }) {
                    Some(doubt) => {
                        context.write(&io.output, Stream::hole())?;
                        context.uncertainly(&doubt, |context| context.run_inner(words, io))?
                    }
                    None => context.run_inner(words, io)?,
                },
            );
    }
    Ok(if status.succeeded() == Some(false) {
        ExitStatus::Code(123)
    } else {
        status
    })
}
