//! Programs that we cannot run, and what they may have touched.
//!
//! A program raises doubt only where there is a sign that it writes: it is a known writer, its
//! arguments or its output say so, or it runs a script whose text we know and which writes.

mod claims;
mod expressions;
pub mod formatters;
mod generators;
mod manifests;
mod marks;
mod packages;
mod read_only;
mod recipes;
mod restoring;
mod scripts;
pub mod targets;
mod tasks;
mod values;
mod writers;

pub use marks::{doubt_mentions, made_by_program};
pub use scripts::doubt_started_commands;

use super::dispatch::program_name;
use super::flags::FlagNames;
use super::state::{ExitStatus, Flow, GUESS};
use super::streams::Io;
use crate::model::tree::HOLE;
use crate::shell::context::{LauncherContext, ToolContext};
use crate::shell::programs::generators::ProgramKind;

/// A program's name and arguments.
#[derive(Clone, Copy)]
struct ProgramCall<'w> {
    name: &'w str,
    arguments: &'w [String],
}

impl<'w> ProgramCall<'w> {
    /// Sees through `python -m NAME` and `go tool NAME`.
    fn new(name: &'w str, arguments: &'w [String]) -> Self {
        match arguments {
            [flag, inner, rest @ ..]
                if (flag == "-m" && (name.starts_with("py") || name.contains(HOLE)))
                    || (flag == "tool" && name == "go") =>
            {
                Self {
                    name: inner,
                    arguments: rest,
                }
            }
            _ => Self { name, arguments },
        }
    }

    /// The arguments that are not flags. The values of flags are among them.
    fn words(&self) -> impl Iterator<Item = &'w str> + use<'w> {
        self.arguments
            .iter()
            .map(String::as_str)
            .filter(|word| !word.starts_with(['-', '+']))
    }

    /// The word at `index` of `words`, or an empty one.
    fn word(&self, index: usize) -> &'w str {
        self.words().nth(index).unwrap_or_default()
    }

    /// Whether it has one of these flags, spelled out in a word of its own.
    fn has(&self, flags: impl FlagNames) -> bool {
        self.arguments.iter().any(|word| {
            !word.ends_with("=false") && flags.includes(word.split('=').next().unwrap_or(word))
        })
    }

    fn value(&self, flags: impl FlagNames) -> Option<&'w str> {
        self.arguments
            .iter()
            .enumerate()
            .find_map(|(at, word)| match word.split_once('=') {
                Some((flag, value)) if flags.includes(flag) => Some(value),
                _ => self
                    .arguments
                    .get(at + 1)
                    .filter(|_| flags.includes(word))
                    .map(String::as_str),
            })
    }

    /// Whether its name and first words are those of `command`, as in `"cargo fmt"`.
    fn is(&self, command: &str) -> bool {
        let mut own = std::iter::once(self.name).chain(self.words());
        command.split(' ').all(|word| own.next() == Some(word))
    }

    fn asks_for_help(&self) -> bool {
        self.has(["--help", "--version", "--dry-run"])
            || matches!(self.arguments, [only] if matches!(only.as_str(), "-h" | "-v" | "-V" | "help" | "version"))
    }
}

/// Whether a program cannot change a file of the work, judged from its words alone.
pub fn only_reads(name: &str, arguments: &[String]) -> bool {
    let call = ProgramCall::new(name, arguments);
    call.asks_for_help()
        || read_only::only_prints(call)
        || formatters::only_checks(call)
        || read_only::only_builds(call)
}

pub fn judge(context: &mut impl LauncherContext, words: &[String], io: &Io) -> Flow {
    let words: Vec<String> = words.iter().map(|word| word.replace(GUESS, "")).collect();
    let Some((program, arguments)) = words.split_first() else {
        return Ok(ExitStatus::Unknown);
    };
    let call = ProgramCall::new(program_name(program), arguments);
    if !call.asks_for_help() && !read_only::only_prints(call) {
        let was_handled = formatters::format_files(context, call, io)?
            || writers::write_files(context, call, io)?
            || packages::manage_packages(context, call)
            || generators::generate(context, call)
            || tasks::run_task(context, call, io)?
            || scripts::run_other_language(context, call, io)?;
        if !was_handled && read_only::only_builds(call) {
            generators::mark_outputs(context, call);
        } else if !was_handled {
            generators::judge_by_words(
                context,
                call,
                if call.name.contains('.') && (program.contains('/') || call.name != program) {
                    ProgramKind::Script
                } else {
                    ProgramKind::Installed
                },
            );
        }
        generators::update_snapshots(context, call);
        context.world_mut().program_ran();
    }
    context.unknown_output(io).map(|()| ExitStatus::Unknown)
}

/// Judges a script whose text the transcript never shows. `words` start with its path.
pub fn judge_unseen_script(context: &mut impl ToolContext, words: &[String], io: &Io) -> Flow {
    if let Some((script, arguments)) = words.split_first() {
        generators::judge_by_words(
            context,
            ProgramCall::new(program_name(script), arguments),
            ProgramKind::Script,
        );
    }
    context.world_mut().program_ran();
    context.unknown_output(io).map(|()| ExitStatus::Unknown)
}
