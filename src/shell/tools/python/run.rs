//! Runs a script in bashkit's CPython, and decides whether to believe the run.

use std::sync::Arc;

use bashkit::CPythonLimits;

use super::disk::Disk;
use super::{Script, doubt_script};
use crate::base::limits::PYTHON_BYTES;
use crate::base::paths::Platform;
use crate::base::text::pattern;
use crate::facts::reason::{CommandProblem, PythonProblem};
use crate::model::entry::{Body, Entry};
use crate::model::tree::HOLE;
use crate::model::world::World;
use crate::shell::context::{FileContext, ToolContext};
use crate::shell::state::{ExitStatus, Flow, GUESS, UNLISTED_FILES, is_marked};
use crate::shell::streams::{Io, Stream};
use crate::shell::tools::operands::{Stdin, last_name, skip};
use crate::shell::tools::sandbox::{self, ToolOutput};

pub(super) fn run_python(context: &mut impl ToolContext, script: &Script, io: &Io) -> Flow {
    let is_known = !script.source.text.contains([HOLE, UNLISTED_FILES])
        && !context.cwd().contains(HOLE)
        && !script
            .arguments
            .iter()
            .any(|word| word.contains([HOLE, UNLISTED_FILES]));
    let (before, input) = (context.world().clone(), io.input.borrow().clone());
    let (mut disk, mut ran) = (Arc::new(Disk::new(before.clone())), None);
    if is_known {
        let backwards = context.has_assumed_backwards();
        ran = execute(context, script, &input, &disk, backwards);
        if disk.state().saw_order
            && disk.state().trouble.is_none()
            && context.lists_backwards() != backwards
        {
            disk = Arc::new(Disk::new(before.clone()));
            ran = execute(context, script, &input, &disk, true);
        }
    }
    let state = disk.state();
    *context.world_mut() = state.world.clone();
    if state.assumed_line_endings {
        context.note_assumed_line_endings();
    }
    let trouble = match &ran {
        _ if state.trouble.is_some() => state.trouble.clone(),
        None if !is_known => Some(PythonProblem::PartlyKnownScript),
        None => Some(PythonProblem::PastLimit),
        Some(ran) => contradiction(context, script, ran, io)
            .or_else(|| sandbox_leak(context, script, ran, &before)),
    };
    let inherited = state
        .inherited
        .clone()
        .or(script.source.doubt.clone())
        .or(input.doubt);
    let doubt = trouble
        .map(|why| context.new_doubt(CommandProblem::Python(why)))
        .or(inherited);
    let Some(doubt) = doubt else {
        restore_unchanged(context, &before);
        let ran = ran.unwrap_or(ToolOutput {
            output: Vec::new(),
            errors: String::new(),
            code: 1,
        });
        let is_translated =
            context.world().now.platform == Platform::Windows && io.output.is_kept();
        context.print(
            &io.output,
            if is_translated {
                Stream::hole()
            } else {
                Stream::sure(ran.output)
            },
        )?;
        if !ran.errors.is_empty() {
            context.write(&io.errors, Stream::hole())?;
        }
        if !input.bytes.is_empty() {
            io.input.replace(Stream::hole());
        }
        return Ok(ExitStatus::Code(ran.code));
    };
    for path in context.world().touched_since(&before) {
        // A run that stopped early leaves the files that it had just opened empty.
        let (was, is) = (before.get(&path), context.world().get(&path));
        let is_worse = is.bytes().is_some_and(|bytes| bytes.is_empty());
        let best = if is_worse && !was.exists() {
            Entry::of(Body::ExistsUnread)
        } else if is_worse {
            was
        } else {
            is
        };
        context.world_mut().set(&path, best);
    }
    context.world_mut().doubt_since(&before, &doubt);
    doubt_script(context, script, &doubt);
    skip(context, io, Stdin::Read)
}

fn execute(
    context: &impl ToolContext,
    script: &Script,
    input: &Stream,
    disk: &Arc<Disk>,
    backwards: bool,
) -> Option<ToolOutput> {
    let switches = [
        (backwards, "backwards"),
        (context.world().now.platform == Platform::Windows, "windows"),
        (input.is_marked(), "unknown-input"),
    ];
    let switches: Vec<&str> = switches
        .iter()
        .filter(|(on, _)| *on)
        .map(|(_, name)| *name)
        .collect();
    let own = [
        "-c",
        include_str!("driver.py"),
        &switches.join(" "),
        include_str!("sets.py"),
        context.cwd(),
        &script.source.text,
    ]
    .map(str::to_owned);
    let arguments: Vec<String> = own
        .iter()
        .chain(&script.arguments)
        .map(|word| word.replace(GUESS, ""))
        .collect();
    let limits = CPythonLimits::default()
        .max_memory(PYTHON_BYTES)
        .max_duration(context.allowance().time_left());
    let builder = sandbox::builder("python3", context.allowance())
        .fs(disk.clone())
        .follow_symlinks(false)
        .cwd("/")
        .cpython_with_limits(limits);
    let broke_down = |ran: &ToolOutput| {
        pattern!("(?m)^python3: |^(Memory|Recursion)Error").is_match(&ran.errors)
    };
    sandbox::execute(
        builder,
        "python3 \"$@\"",
        &arguments,
        &input.bytes,
        context.allowance(),
    )
    .filter(|ran| !broke_down(ran))
}

/// A script that rewrites a whole tree leaves most files as they were, and those are no work to
/// recover.
fn restore_unchanged(context: &mut impl FileContext, before: &World) {
    let (after, touched) = (
        context.world().clone(),
        context.world().touched_since(before),
    );
    context.world_mut().work = before.work.clone();
    context.world_mut().touched = before.touched.clone();
    for path in touched {
        let (was, is) = (before.get(&path), after.get(&path));
        if was.doubt.is_some() || was.body != is.body || was.mode != is.mode {
            context.world_mut().set(&path, is);
        }
    }
}

/// Why the run does not fit the record, if it does not. The real Python may have been older than
/// ours, or our files may be wrong.
fn contradiction(
    context: &impl ToolContext,
    script: &Script,
    ran: &ToolOutput,
    io: &Io,
) -> Option<PythonProblem> {
    let output = &context.record().output;
    let is_about_data = |text: &str| {
        pattern!(r"(?m)^(Assertion|Value|Key|Index|FileNotFound)Error\b").is_match(text)
    };
    let error = ran
        .errors
        .contains("Traceback (most")
        .then(|| {
            pattern!(r"(?m)^[\w.]+(Error|Exception|Iteration)\b")
                .find_iter(&ran.errors)
                .last()
        })
        .flatten();
    let fits = match error.map(|error| error.as_str()) {
        Some(error) => {
            output.contains(error) || (!context.errors().shows_errors(io) && is_about_data(error))
        }
        None if ran.code != 0 => {
            !ran.errors.contains("Traceback (most")
                && (!context.errors().shows_errors(io) || output.contains(ran.errors.trim()))
        }
        None => {
            let file = match script.arguments[0].as_str() {
                "-c" => "<string>",
                "-" | "" => "<stdin>",
                file => last_name(file),
            };
            let has_others = pattern!(r"\bpython3?\b")
                .find_iter(&context.record().text)
                .count()
                > 1;
            !output.contains(&format!("{file}\", line ")) || (has_others && is_about_data(output))
        }
    };
    (!fits).then_some(PythonProblem::EndedDifferently)
}

/// Checks whether a value from our sandbox, such as a memory address or a guessed path, got into
/// the output.
fn sandbox_leak(
    context: &impl ToolContext,
    script: &Script,
    ran: &ToolOutput,
    before: &World,
) -> Option<PythonProblem> {
    let cwd = context.spelled(context.cwd()).text;
    let guesses = script
        .arguments
        .iter()
        .chain([&cwd])
        .filter_map(|word| Some(regex::escape(word.split_once(GUESS)?.0)));
    let own = regex::bytes::Regex::new(
        &guesses
            .chain([" at 0x[0-9a-f]+>".to_owned()])
            .collect::<Vec<_>>()
            .join("|"),
    )
    .ok()?;
    let count = |world: &World, path| {
        world
            .get(path)
            .bytes()
            .map_or(0, |bytes| own.find_iter(bytes).count())
    };
    let touched = context.world().touched_since(before);
    let leaked = is_marked(&script.source.text)
        || own.is_match(&ran.output)
        || touched
            .iter()
            .any(|path| count(context.world(), path) > count(before, path));
    leaked.then_some(PythonProblem::DependsOnLocation)
}
