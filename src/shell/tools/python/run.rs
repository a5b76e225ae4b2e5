//! Runs a script in bashkit's CPython, and decides whether to believe the run.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock, mpsc};

use bashkit::{CPythonLimits, FileSystem, InMemoryFs};

use super::Script;
use super::children::Children;
use super::disk::{Channel, Disk, Letter};
use super::doubts::{Progress, doubt_script};
use crate::base::limits::PYTHON_BYTES;
use crate::base::paths::Platform;
use crate::base::text::pattern;
use crate::facts::reason::{CommandProblem, PythonProblem};
use crate::model::entry::{Body, Entry};
use crate::model::tree::HOLE;
use crate::model::world::World;
use crate::shell::budget::Allowance;
use crate::shell::context::{FileContext, LauncherContext, ToolContext};
use crate::shell::state::{ExitStatus, Flow, GUESS, UNLISTED_FILES, is_marked};
use crate::shell::streams::{Io, Stream};
use crate::shell::tools::operands::{Stdin, last_name, skip};
use crate::shell::tools::sandbox::{self, ToolOutput};

/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

/// One run of a script.
struct Run {
    disk: Arc<Disk>,
    /// `None` if it passed a limit, or was not started.
    ran: Option<ToolOutput>,
    children: Children,
    /// The state after its last child, or else before the script.
    since: World,
}

impl Run {
    fn on(world: &World) -> Self {
        Self {
            disk: Arc::new(Disk::new(world.clone())),
            ran: None,
            children: Children::default(),
            since: world.clone(),
        }
    }
}

pub(super) fn run_python(context: &mut impl LauncherContext, script: &Script, io: &Io) -> Flow {
    let is_known = !script.source.text.contains([HOLE, UNLISTED_FILES])
        && !context.cwd().contains(HOLE)
        && !script
            .arguments
            .iter()
            .any(|word| word.contains([HOLE, UNLISTED_FILES]));
    let (before, input) = (context.world().clone(), io.input.borrow().clone());
    let mut run = Run::on(&before);
    if is_known && !compiled_driver().is_empty() {
        let backwards = context.has_assumed_backwards();
        execute(context, script, &mut run, io)?;
        let needs_other_order = run.disk.state().saw_order && run.disk.state().trouble.is_none();
        if needs_other_order && context.lists_backwards() != backwards {
            run = Run::on(&before);
            execute(context, script, &mut run, io)?;
        }
    }
    let Run {
        disk,
        ran,
        children,
        since,
    } = run;
    let state = disk.state();
    *context.world_mut() = state.world.clone();
    if state.assumed_line_endings {
        context.note_assumed_line_endings();
    }
    let trouble = match &ran {
        _ if state.trouble.is_some() => state.trouble.clone(),
        _ if children.listed_in_part => Some(PythonProblem::PartlyKnownFolder),
        None if !is_known => Some(PythonProblem::PartlyKnownScript),
        None => Some(PythonProblem::PastLimit),
        Some(ran) => contradiction(context, script, ran, io)
            .or_else(|| sandbox_leak(context, script, ran, &before)),
    };
    let inherited = state
        .inherited
        .clone()
        .or(script.source.doubt.clone())
        .or(input.doubt)
        .or(children.doubt)
        .or_else(|| {
            script
                .modules
                .values()
                .find_map(|module| module.source.doubt.clone())
        });
    let progress = if trouble.is_some() {
        Progress::Stopped
    } else {
        Progress::Finished
    };
    let doubt = trouble
        .map(|why| context.new_doubt(CommandProblem::Python(why)))
        .or(inherited);
    let Some(doubt) = doubt else {
        restore_unchanged(context, &since);
        let ran = ran.unwrap_or(ToolOutput {
            output: Vec::new(),
            errors: String::new(),
            code: 1,
        });
        let is_translated =
            context.world().now.platform == Platform::Windows && io.output.is_kept();
        context.print(
            &io.output,
            if is_translated || children.printed {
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
    doubt_script(context, script, progress, &doubt, io)?;
    skip(context, io, Stdin::Read)
}

/// Runs the script on a thread of its own, so that this one can interpret the commands that it starts.
fn execute(
    context: &mut impl LauncherContext,
    script: &Script,
    run: &mut Run,
    io: &Io,
) -> Flow<()> {
    let input = io.input.borrow().clone();
    let arguments = driver_arguments(context, script, &input);
    let ((requests, inbox), (outbox, answers)) = (mpsc::channel(), mpsc::channel());
    run.disk.state().channel = Some(Channel { requests, answers });
    let (disk, allowance) = (run.disk.clone(), context.allowance().clone());
    std::thread::scope(|scope| {
        // If a command gives up, dropping this stops the script.
        let outbox = outbox;
        let sandboxed = std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, || {
                let ran = run_sandboxed(disk.clone(), &arguments, &input.bytes, &allowance);
                disk.state().channel = None;
                ran
            });
        let Ok(sandboxed) = sandboxed else {
            return Ok(());
        };
        for Letter { text, world } in inbox {
            let Ok(request) = serde_json::from_str(&text) else {
                break;
            };
            *context.world_mut() = world;
            restore_unchanged(context, &run.since);
            let text = run.children.run(context, &request, io)?;
            run.since = context.world().clone();
            if outbox
                .send(Letter {
                    text,
                    world: run.since.clone(),
                })
                .is_err()
            {
                break;
            }
        }
        drop(outbox);
        run.ran = sandboxed.join().ok().flatten();
        Ok(())
    })
}

/// The driver's bytecode in hexadecimal. Compiling it takes longer than most scripts do.
pub(super) fn compiled_driver() -> &'static str {
    static BYTECODE: OnceLock<String> = OnceLock::new();
    let compile = || {
        let compiler = "import marshal, sys; print(marshal.dumps(compile(sys.argv[1], '<string>', 'exec')).hex())";
        let arguments = ["-c", compiler, include_str!("driver.py")].map(str::to_owned);
        let disk = Arc::new(InMemoryFs::new());
        let ran = run_sandboxed(disk, &arguments, &[], &Allowance::for_command())?;
        String::from_utf8(ran.output).ok()
    };
    // If this fails, no script is run, and each is doubted.
    BYTECODE.get_or_init(|| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        let compiled = thread.spawn(compile).ok().and_then(|it| it.join().ok()?);
        compiled.unwrap_or_default()
    })
}

fn driver_arguments(context: &impl ToolContext, script: &Script, input: &Stream) -> Vec<String> {
    let switches = [
        (context.has_assumed_backwards(), "backwards"),
        (context.world().now.platform == Platform::Windows, "windows"),
        (input.is_marked(), "unknown-input"),
    ];
    let switches: Vec<&str> = switches
        .iter()
        .filter(|(on, _)| *on)
        .map(|(_, name)| *name)
        .collect();
    let modules: BTreeMap<&String, [&str; 2]> = script
        .modules
        .iter()
        .map(|(name, module)| (name, [&module.path, module.source.text.as_str()]))
        .collect();
    let own = [
        "-c",
        "import marshal, sys; exec(marshal.loads(bytes.fromhex(sys.argv.pop(1))))",
        compiled_driver(),
        &switches.join(" "),
        include_str!("sets.py"),
        include_str!("children.py"),
        &serde_json::to_string(&modules).unwrap_or_default(),
        &script.package,
        context.cwd(),
        &script.source.text,
    ];
    let words = own
        .into_iter()
        .chain(script.arguments.iter().map(String::as_str));
    words.map(|word| word.replace(GUESS, "")).collect()
}

fn run_sandboxed(
    disk: Arc<dyn FileSystem>,
    arguments: &[String],
    input: &[u8],
    allowance: &Allowance,
) -> Option<ToolOutput> {
    let limits = CPythonLimits::default()
        .max_memory(PYTHON_BYTES)
        .max_duration(allowance.time_left());
    let builder = sandbox::builder("python3", allowance)
        .fs(disk)
        .follow_symlinks(false)
        .cwd("/")
        .cpython_with_limits(limits);
    let broke_down = |ran: &ToolOutput| {
        pattern!("(?m)^python3: |^(Memory|Recursion)Error").is_match(&ran.errors)
    };
    sandbox::execute(builder, "python3 \"$@\"", arguments, input, allowance)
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
