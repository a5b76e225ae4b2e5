//! Formatters, fixers, and the hooks that start them.
//!
//! A formatter doubts the files that it was pointed at and can read, unless the record shows that
//! it left them alone. If the replay was given a `FormatterRunner`, that supplies the new bytes.

mod call_steps;
mod hook_scripts;
mod known;
mod lint_staged;
mod options;
mod pre_commit;
mod pre_commit_config;
mod pre_commit_report;
mod previews;
mod reports;
mod rewrite;
mod targets;

pub use hook_scripts::{HookScript, may_format};
pub use known::WEB;
pub use lint_staged::{lint_staged_ran, run_lint_staged};
pub use pre_commit::{HookFiles, run_pre_commit};
pub use pre_commit_report::HookReport;
pub use previews::previews_in;
pub use rewrite::Reach;

use super::ProgramCall;
use super::marks::doubt_existing;
use crate::base::paths::AbsPath;
use crate::base::text::{pattern, shell_word};
use crate::facts::reason::{CommandProblem, CommandReason};
use crate::facts::{Command, Ending};
use crate::model::formatting::RecordedVersion;
use crate::model::world::World;
use crate::shell::context::{FileContext, LauncherContext};
use crate::shell::dispatch::program_name;
use crate::shell::state::Flow;
use crate::shell::streams::{Io, Sink};
use crate::sources::text_view;
use known::Known;
use reports::Report;
use rewrite::Rewrite;
use targets::Targets;

/// pre-commit sets this variable for its hooks. We set it for every hook, since the output of a
/// hook's commands is not in the record.
const HOOK_VARIABLE: &str = "PRE_COMMIT";

pub(super) fn only_checks(call: ProgramCall<'_>) -> bool {
    Known::of(call).is_some_and(|known| !known.writes && call.name != "cargo")
}

/// Follows a formatter or a runner of hooks. Returns false if the program is neither.
pub(super) fn format_files(
    context: &mut impl LauncherContext,
    call: ProgramCall<'_>,
    io: &Io,
) -> Flow<bool> {
    let was_followed = match call.name {
        "pre-commit" | "prek" => pre_commit::run_by_hand(context, call, io)?,
        "lint-staged" => {
            let staged = staged_files(context.world());
            run_lint_staged(context, &staged, io)?
        }
        "lefthook" => call.word(0) != "run",
        _ => return Ok(run_formatter(context, call, io)),
    };
    if !was_followed {
        let doubt = context.new_doubt(CommandProblem::RanHooks);
        let top = context.world().context.top.clone();
        doubt_existing(context, &top, None, &doubt);
    }
    Ok(true)
}

fn run_formatter(context: &mut impl FileContext, call: ProgramCall<'_>, io: &Io) -> bool {
    let Some(known) = Known::of(call) else {
        return false;
    };
    if !known.writes {
        return call.name != "cargo";
    }
    let report = Report::of_run(context, call, known, io);
    let targets = Targets::of(context, call, known);

    let record = context.record();
    // These fetch a release of their own choice.
    let version = if pattern!(r"\b(?:uvx|pipx|dlx|pnpx)\b|\w@(?:latest|\d)").is_match(&record.text)
    {
        RecordedVersion::Unknown
    } else {
        RecordedVersion::OfProject
    };
    let may_have_failed = record.ending != Ending::Succeeded
        || pattern!(r"(?i)not found|no such file|\berr(?:or)?\b").is_match(&record.output);
    let highest = if context.is_unsure() {
        Reach::Likely
    } else {
        Reach::Sure
    };
    let reach = |world: &World, path: &AbsPath| targets.reach(world, path).min(highest);
    let whole_run = Rewrite {
        reason: CommandReason::Command {
            shown: context.shown(),
            problem: CommandProblem::MayHaveRewritten,
        }
        .into(),
        invocation: options::invocation(call, known, context.cwd(), version),
        named: targets.named.clone(),
        scopes: targets.scopes.clone(),
        reach: &reach,
    };
    report.apply(context.world_mut(), &whole_run, &targets);
    if !may_have_failed {
        whole_run.remember(context.world_mut());
    }
    true
}

/// The commands of a task that only runs formatters, if the record shows that each of them ran.
/// The first always does, and the others if the task succeeded.
pub(super) fn commands_that_ran(record: &Command, recipe: &[String]) -> Option<Vec<String>> {
    let commands = recipe.iter().flat_map(|line| line.split("&&"));
    let commands: Vec<String> = commands.map(|text| text.trim().to_owned()).collect();
    let mut seen = Vec::new();
    for command in &commands {
        let words = shlex::split(command).filter(|_| !command.contains([';', '|', '&', '\n']))?;
        let is_wrapper = |word: &&String| {
            matches!(
                word.as_str(),
                "npx" | "bunx" | "uv" | "uvx" | "poetry" | "run" | "exec"
            )
        };
        let inner = &words[words.iter().take_while(is_wrapper).count()..];
        let (program, arguments) = inner.split_first()?;
        let call = ProgramCall::new(program_name(program), arguments);
        match Known::of(call) {
            // A Makefile may choose between two calls of one formatter.
            Some(known) if seen.contains(&known.command) => return None,
            Some(known) => seen.extend(known.writes.then_some(known.command)),
            // The task that it starts is judged in its turn.
            None if matches!(call.name, "npm" | "pnpm" | "yarn") && commands.len() == 1 => {}
            None => return None,
        }
    }
    let task_succeeded = || {
        let mut tasks = call_steps::steps_of(record).unwrap_or_default();
        tasks.retain(call_steps::Step::is_launcher);
        !tasks.is_empty() && tasks.iter().all(|task| task.succeeded)
    };
    (commands.len() == 1 || task_succeeded()).then_some(commands)
}

/// The files that are staged with new content.
fn staged_files(world: &World) -> Vec<AbsPath> {
    let index = &world.git.index;
    let mut paths = index.differences(&world.head_tree(), &world.context);
    paths.retain(|path| index.get(&world.context, path).exists());
    paths
}

/// Interprets a command from a hook's configuration, with `files` as its last arguments.
fn run_hook_command(
    context: &mut impl LauncherContext,
    command: &str,
    files: &[AbsPath],
    folder: &AbsPath,
    io: &Io,
) -> Flow<()> {
    let mut script = format!("export {HOOK_VARIABLE}=1; {}", command.trim_end());
    for path in files {
        script.push(' ');
        script.push_str(&shell_word(path));
    }
    let silent = Io {
        output: Sink::Null,
        errors: Sink::Null,
        ..io.with_input(Default::default())
    };
    context.run_recipe(&[script], folder, &silent).map(drop)
}

/// The text of a file whose bytes the model has.
fn text_of(world: &World, path: &AbsPath) -> Option<String> {
    Some(text_view::shown(world.get(path).bytes()?).into_owned())
}
