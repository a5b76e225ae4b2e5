//! npm scripts, Makefile targets and similar tasks. We follow a task whose text we know, and judge
//! any other by its name.

use std::sync::Arc;

use super::ProgramCall;
use super::claims::heed_claims;
use super::formatters::{self, WEB};
use super::generators::{ProgramKind, judge_by_name, only_looks};
use super::marks::doubt_mentions;
use super::packages::{NAMES_FOLDER, NAMES_MEMBER, nearest, plain_words};
use super::recipes::{self, Rules, Runner};
use crate::base::paths::AbsPath;
use crate::base::text::{pattern, shell_word};
use crate::facts::reason::CommandProblem;
use crate::model::entry::{Cause, Doubt};
use crate::model::tree::Extensions;
use crate::model::tree::HOLE;
use crate::shell::context::{FileContext, LauncherContext};
use crate::shell::state::Flow;
use crate::shell::streams::{Io, Sink};
use crate::sources::text_view;

/// Runners whose files we do not read.
#[rustfmt::skip]
const OTHER_RUNNERS: &[&str] = &[
    "gradle", "gradlew", "grunt", "gulp", "invoke", "lerna", "mage", "moon", "mvn", "mvnw", "nox",
    "nx", "poe", "rake", "sbt", "task", "tox", "turbo",
];

/// A task's commands, and the folder that they run in.
struct Recipe {
    folder: AbsPath,
    commands: Vec<String>,
    /// Its text is not in doubt, and its runner never skips it.
    is_sure: bool,
}

/// Follows a task. Returns false if the program is not a task runner.
pub(super) fn run_task(
    context: &mut impl LauncherContext,
    call: ProgramCall<'_>,
    io: &Io,
) -> Flow<bool> {
    let words = plain_words(call);
    let names = words
        .strip_prefix(&["run"])
        .or(words.strip_prefix(&["run-script"]))
        .or(words.strip_prefix(&["task"]))
        .unwrap_or(&words);
    let folder = context.file(call.value(NAMES_FOLDER).unwrap_or("."));
    let name = names.first().copied().unwrap_or_default();
    let at = call
        .arguments
        .iter()
        .position(|word| word == name)
        .map_or(call.arguments.len(), |at| at + 1);
    let arguments: Vec<String> = call.arguments[at..]
        .iter()
        .filter(|word| *word != "--")
        .cloned()
        .collect();
    let quoted = arguments
        .iter()
        .map(|word| shell_word(word))
        .collect::<Vec<_>>()
        .join(" ");
    match call.name {
        "bun" | "deno"
            if name.contains(['.', '/'])
                || call.has(["-e", "--eval"])
                || matches!(name, "test" | "eval") && words.len() == names.len() =>
        {
            return Ok(false);
        }
        "npm" | "pnpm" | "yarn" | "bun" | "deno" | "composer" => {
            let manifest = if matches!(call.name, "deno" | "composer") {
                format!("{}.json", call.name)
            } else {
                "package.json".to_owned()
            };
            let picks_members = call.arguments[..at]
                .iter()
                .any(|word| NAMES_MEMBER.contains(&word.split('=').next().unwrap_or(word)));
            let nearest_text = nearest_text(context, &folder, &manifest).filter(|_| !picks_members);
            let is_stopped = pattern!(r"(?i)missing script|command not found|: not found")
                .is_match(&context.record().output);
            let recipe = nearest_text.as_ref().and_then(|(folder, text)| {
                Some(Recipe {
                    folder: folder.clone(),
                    commands: recipes::from_json(text, name, &quoted)?,
                    is_sure: has_sure_scripts(context, &folder.join(&manifest)) && !is_stopped,
                })
            });
            // These also run a package's own program by its name.
            let is_program = recipe.is_none()
                && matches!(call.name, "pnpm" | "yarn" | "bun")
                && words.len() == names.len()
                && (nearest_text.is_some() || !arguments.is_empty());
            if is_program && !name.is_empty() && !picks_members {
                context.run(&call.arguments[at - 1..], &silent(io))?;
            } else {
                let name = if matches!(name, "workspace" | "workspaces") {
                    names.join(" ")
                } else {
                    name.to_owned()
                };
                follow(
                    context,
                    recipe,
                    &name,
                    (call.name != "composer").then_some(WEB),
                    &arguments,
                    io,
                )?;
            }
        }
        "make" | "gmake" | "just" if call.has(["-n", "-l", "--list", "--just-print"]) => {}
        "make" | "gmake" | "just" => make(context, call, &folder, io)?,
        "mise"
            if matches!(
                name,
                "tasks"
                    | "ls"
                    | "install"
                    | "upgrade"
                    | "trust"
                    | "which"
                    | "where"
                    | "env"
                    | "doctor"
            ) && words.len() == names.len() => {}
        "mise" => follow(
            context,
            mise_task(context, &folder, name, &quoted),
            name,
            None,
            &arguments,
            io,
        )?,
        "run-s" | "run-p" | "npm-run-all" => {
            for name in names {
                context.run(&["npm", "run", name].map(str::to_owned), &silent(io))?;
            }
        }
        "cross-env" | "dotenv" => {
            context.run(
                call.arguments
                    .rsplit(|word| word == "--")
                    .next()
                    .unwrap_or_default(),
                &silent(io),
            )?;
        }
        runner if OTHER_RUNNERS.contains(&runner) => {
            for name in names {
                judge_by_name(context, name, None, &arguments);
            }
        }
        _ => return Ok(false),
    }
    Ok(true)
}

/// Package managers and formatters leave a manifest's scripts as they are.
fn has_sure_scripts(context: &impl FileContext, manifest: &AbsPath) -> bool {
    let doubt = context.entry(manifest).doubt;
    doubt.is_none_or(|doubt| {
        matches!(doubt.cause, Cause::Packages { .. }) || doubt.cause.is_formatter()
    })
}

/// The text of the nearest file of this name, and its folder.
fn nearest_text(
    context: &impl FileContext,
    folder: &AbsPath,
    name: &str,
) -> Option<(AbsPath, String)> {
    let path = nearest(context, folder, name)?;
    let home = AbsPath::new(path.strip_suffix(name)?);
    Some((
        home,
        text_view::shown(context.entry(&path).bytes()?).into_owned(),
    ))
}

fn make(
    context: &mut impl LauncherContext,
    call: ProgramCall<'_>,
    folder: &AbsPath,
    io: &Io,
) -> Flow<()> {
    let is_just = call.name == "just";
    let given = call.value(["-f", "--file", "--justfile"]);
    let names: &[&str] = match &given {
        Some(name) => &name.split(' ').collect::<Vec<_>>(),
        None if is_just => &["justfile", "Justfile", ".justfile"],
        None => &["GNUmakefile", "makefile", "Makefile"],
    };
    let nearest_text = names
        .iter()
        .find_map(|name| nearest_text(context, folder, name))
        .filter(|(home, _)| is_just || home == folder);
    let mut rules = nearest_text
        .as_ref()
        .map(|(_, text)| Rules::parse(text, if is_just { Runner::Just } else { Runner::Make }))
        .unwrap_or_default();
    let mut targets = Vec::new();
    for word in plain_words(call)
        .into_iter()
        .filter(|word| Some(*word) != given && word.parse::<u32>().is_err())
    {
        match word.split_once('=') {
            Some((name, value)) => rules.set(name, value),
            None => targets.push(word.to_owned()),
        }
    }
    if targets.is_empty() {
        targets.extend(rules.first.clone());
    }
    for target in targets.iter().take(if is_just { 1 } else { usize::MAX }) {
        let recipe =
            nearest_text
                .as_ref()
                .zip(rules.commands(target))
                .map(|((folder, text), commands)| Recipe {
                    is_sure: always_runs(text, target)
                        && names
                            .iter()
                            .all(|name| context.entry(&folder.join(name)).doubt.is_none()),
                    folder: folder.clone(),
                    commands,
                });
        follow(context, recipe, target, None, &[], io)?;
    }
    Ok(())
}

/// Whether make runs a target each time, and nothing in the Makefile is conditional.
fn always_runs(makefile: &str, target: &str) -> bool {
    let mut phony = makefile
        .lines()
        .filter_map(|line| line.strip_prefix(".PHONY"));
    phony.any(|names| names.split([' ', ':']).any(|name| name == target))
        && !pattern!(r"(?m)^\s*(?:ifn?(?:eq|def)|-?include)\b").is_match(makefile)
}

fn mise_task(
    context: &impl FileContext,
    folder: &AbsPath,
    name: &str,
    arguments: &str,
) -> Option<Recipe> {
    let listed = ["mise.toml", ".mise.toml"]
        .into_iter()
        .filter_map(|file| nearest_text(context, folder, file));
    let listed = listed.into_iter().find_map(|(folder, text)| {
        // mise skips a task whose outputs are newer than its sources.
        let is_sure = !pattern!(r"(?m)^\s*sources\b").is_match(&text)
            && ["mise.toml", ".mise.toml"]
                .iter()
                .all(|file| context.entry(&folder.join(file)).doubt.is_none());
        Some(Recipe {
            folder,
            commands: recipes::from_mise(&text, name, arguments)?,
            is_sure,
        })
    });
    let files = ["mise-tasks", ".mise-tasks", ".mise/tasks", "mise/tasks"].into_iter();
    let mut files = files.flat_map(|tasks| {
        ["", "/_default", ".sh"].map(|end| format!("{tasks}/{}{end}", name.replace(':', "/")))
    });
    listed.or_else(|| {
        let (file, (folder, text)) =
            files.find_map(|file| Some((file.clone(), nearest_text(context, folder, &file)?)))?;
        let needed = pattern!(r"(?m)^# ?\[?MISE\]? depends *= *\[(.*)\]")
            .captures(&text)
            .map(|found| found[1].replace(['"', '\'', ','], " "))
            .unwrap_or_default();
        let own = format!("./{} {arguments}", shell_word(&file));
        Some(Recipe {
            folder,
            commands: needed
                .split_whitespace()
                .map(|task| format!("mise run {task}"))
                .chain([own])
                .collect(),
            is_sure: false,
        })
    })
}

/// One short command line runs like any other. Of a longer recipe it is not known which commands ran,
/// so all that it changes is doubted.
fn follow(
    context: &mut impl LauncherContext,
    recipe: Option<Recipe>,
    name: &str,
    extensions: Extensions,
    arguments: &[String],
    io: &Io,
) -> Flow<()> {
    let Some(Recipe {
        folder,
        commands,
        is_sure,
    }) = recipe
    else {
        if !judge_by_name(context, name, extensions, arguments) && !only_looks(name) {
            heed_claims(context, ProgramKind::Script);
        }
        return Ok(());
    };
    if let Some(commands) = formatters::commands_that_ran(context.record(), &commands) {
        return context
            .run_recipe(&commands, &folder, &silent(io))
            .map(drop);
    }
    let doubt = context.new_doubt(CommandProblem::MayHaveChanged);
    let is_short = matches!(&commands[..], [only] if !only.contains([HOLE, '\n', '$', ';', '|']) && only.matches("&&").count() < 2);
    let was_followed = if is_sure && is_short {
        run_or_undo(context, |context| {
            context.run_recipe(&commands, &folder, &silent(io))
        })?
    } else {
        run_doubtfully(context, &commands, &folder, &doubt, io)?
    };
    if !was_followed {
        let writes = pattern!(r"--write|--fix|\s-[wi]\b|[^2&]> *[^/&\s]|\b(?:cp|mv|rm|tee)\b");
        for command in commands.iter().filter(|command| writes.is_match(command)) {
            doubt_mentions(context, command, &doubt);
        }
    }
    // If an unknown variable names the program, only the task's name tells what it does.
    let names_no_program = commands
        .iter()
        .any(|command| command.trim_start().starts_with(HOLE));
    if !was_followed || names_no_program {
        judge_by_name(context, name, extensions, arguments);
    }
    Ok(())
}

/// Runs commands that may not have run, and doubts all that they change. False if they cannot be
/// followed.
pub(super) fn run_doubtfully(
    context: &mut impl LauncherContext,
    commands: &[String],
    folder: &AbsPath,
    doubt: &Arc<Doubt>,
    io: &Io,
) -> Flow<bool> {
    run_or_undo(context, |context| {
        context.uncertainly(doubt, |context| {
            context.run_recipe(commands, folder, &silent(io))
        })
    })
}

/// False, with the files as they were, if the interpreter gives up on `run`.
fn run_or_undo<C: LauncherContext>(
    context: &mut C,
    run: impl FnOnce(&mut C) -> Flow,
) -> Flow<bool> {
    let before = context.world().clone();
    if run(context).is_ok() {
        return Ok(true);
    }
    *context.world_mut() = before;
    context.step().map(|()| false)
}

/// What a task prints is written once, as unknown, for the whole of it.
fn silent(io: &Io) -> Io {
    Io {
        output: Sink::Null,
        errors: Sink::Null,
        ..io.clone()
    }
}
