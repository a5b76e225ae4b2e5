//! Replays a recorded command once for each execution path, and keeps what the paths agree on. An
//! execution path is one set of answers to what the record leaves open, such as whether a test
//! passed.

use std::collections::BTreeSet;

use super::budget::Allowance;
use super::control_flow::Control;
use super::printed::{self, Observed};
use super::state::{Choices, ExitStatus, Shell, Stop};
use super::streams::Io;
use super::{outcome, programs, syntax};
use crate::base::limits::COMMAND_EXECUTION_PATHS;
use crate::base::text::pattern;
use crate::facts::reason::{CommandProblem, GiveUpReason};
use crate::facts::{Command, Ending, ShellKind};
use crate::model::world::World;

/// How far we got with a command before we gave up.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Parsing,
    Running,
}

pub struct Replayed {
    pub world: World,
    pub observed: Observed,
}

struct ExecutionPath {
    world: World,
    observed: Observed,
    /// The recorded lines that it accounts for; `None` if the record rules it out.
    explained: Option<BTreeSet<String>>,
}

pub fn replay(before: &World, record: &Command) -> Replayed {
    if outcome::was_never_started(record) {
        return Replayed {
            world: before.clone(),
            observed: Observed::default(),
        };
    }
    let allowance = Allowance::for_command();
    let mut choices = Choices::default();
    let script = match syntax::parse(&super::powershell::as_bash(record)) {
        Ok(script) => script,
        Err(stop) => {
            return give_up(
                Shell::new(before.clone(), record, &mut choices, allowance.clone()),
                before,
                &stop,
                Stage::Parsing,
            );
        }
    };
    let mut execution_paths: Vec<ExecutionPath> = Vec::new();
    let mut followed_all = false;
    while !followed_all && execution_paths.len() < COMMAND_EXECUTION_PATHS {
        let mut shell = Shell::new(before.clone(), record, &mut choices, allowance.clone());
        let status = match shell.subshell(|shell| shell.sequence(&script, &Io::terminal())) {
            Ok(status) => status,
            Err(stop) => return give_up(shell, before, &stop, Stage::Running),
        };
        let explained =
            printed::explained(&shell.printed, record).filter(|_| fits(status, record.ending));
        if matches!(record.ending, Ending::Succeeded | Ending::Ended) {
            shell
                .observed
                .finalize(&shell.printed, record, &shell.world);
        }
        execution_paths.push(ExecutionPath {
            world: shell.world,
            observed: shell.observed,
            explained,
        });
        followed_all = !choices.advance();
    }
    let is_contradicted = execution_paths
        .iter()
        .all(|execution_path| execution_path.explained.is_none());
    let mut replayed = agree(execution_paths, followed_all, before, record);
    if is_contradicted {
        // We may have got a status wrong and skipped something that ran, so doubt what any branch
        // changes.
        let mut shell = Shell::new(before.clone(), record, &mut choices, allowance.clone());
        shell.control = Control::distrusting();
        shell.current = record.text.clone();
        let doubt = shell.new_doubt(CommandProblem::Contradicted);
        if let Err(stop) = shell.subshell(|shell| shell.sequence(&script, &Io::terminal())) {
            return give_up(shell, before, &stop, Stage::Running);
        }
        shell
            .world
            .touched_since(before)
            .iter()
            .for_each(|path| replayed.world.doubt(path, &doubt));
        add_pending_doubts(&mut replayed.world, &shell.world);
    }
    replayed
}

fn fits(status: ExitStatus, ending: Ending) -> bool {
    match (ending, status.succeeded()) {
        (Ending::Succeeded, Some(succeeded)) => succeeded,
        (Ending::Failed, Some(succeeded)) => !succeeded,
        _ => true,
    }
}

fn agree(
    execution_paths: Vec<ExecutionPath>,
    followed_all: bool,
    before: &World,
    record: &Command,
) -> Replayed {
    let explains_less = |own: &BTreeSet<String>| {
        execution_paths
            .iter()
            .filter_map(|other| other.explained.as_ref())
            .any(|other| other.len() > own.len() && other.is_superset(own))
    };
    let possible: Vec<&ExecutionPath> = execution_paths
        .iter()
        .filter(|execution_path| {
            execution_path
                .explained
                .as_ref()
                .is_some_and(|own| !explains_less(own))
        })
        .collect();
    let trouble = match record.ending {
        Ending::Unfinished => Some(CommandProblem::Unfinished),
        _ if !followed_all => Some(CommandProblem::TooManyPaths),
        _ if possible.is_empty() => Some(CommandProblem::Contradicted),
        _ => None,
    };
    let kept = if trouble.is_some() {
        execution_paths.iter().collect()
    } else {
        possible
    };
    let (mut world, mut observed) = (kept[0].world.clone(), kept[0].observed.clone());
    let mut choices = Choices::default();
    let mut shell = Shell::new(
        world.clone(),
        record,
        &mut choices,
        Allowance::for_command(),
    );
    shell.current = record.text.clone();
    let doubt = shell.new_doubt(trouble.clone().unwrap_or(CommandProblem::PathsDisagree));
    for other in &kept[1..] {
        let paths = other
            .world
            .touched_since(before)
            .into_iter()
            .chain(kept[0].world.touched_since(before));
        for path in paths.collect::<BTreeSet<_>>() {
            let (own, others) = (world.get(&path), other.world.get(&path));
            let alike = (own.is_absent() && others.is_absent())
                || (own.body == others.body && own.mode == others.mode);
            if !alike || (own.doubt.is_none() && others.doubt.is_some()) {
                world.set(
                    &path,
                    if own.bytes().is_some() || !others.exists() {
                        own
                    } else {
                        others
                    }
                    .doubted(&doubt),
                );
            }
        }
        world.doubt_git_differences(&other.world, &doubt);
        add_pending_doubts(&mut world, &other.world);
    }
    if trouble.is_some() {
        world.doubt_since(before, &doubt);
        observed = Observed::default();
    } else if kept.len() > 1 {
        observed = Observed {
            logs: if kept
                .iter()
                .all(|execution_path| execution_path.observed.logs == observed.logs)
            {
                observed.logs
            } else {
                Vec::new()
            },
            ..Observed::default()
        };
    }
    if !followed_all {
        shell.world = world;
        programs::doubt_mentions(&mut shell, &record.text, &doubt);
        world = shell.world;
    }
    Replayed { world, observed }
}

fn add_pending_doubts(world: &mut World, other: &World) {
    for pending in other.work.pending_doubts.iter() {
        if !world
            .work
            .pending_doubts
            .iter()
            .any(|own| own.scope == pending.scope && own.doubt.version >= pending.doubt.version)
        {
            world.work.add_pending_doubt(pending.clone());
        }
    }
}

/// Doubts what a command that cannot be followed has changed so far, and all that it may yet
/// change.
fn give_up(mut shell: Shell<'_>, before: &World, stop: &Stop, stage: Stage) -> Replayed {
    let text = &shell.record.text;
    shell.current = text.clone();
    let doubt = shell.new_doubt(CommandProblem::GaveUp(match stop {
        Stop::GaveUp(reason) => *reason,
        _ => GiveUpReason::Other,
    }));
    // What it wrote so far may be huge, and is no better than what was there.
    for path in std::mem::replace(&mut shell.world, before.clone()).touched_since(before) {
        shell.world.doubt(&path, &doubt);
    }
    let writes = pattern!(
        r"(?:^|[^0-9&=-])>>? *[^&/\s=]|> */[^d]|\b(?:sed|perl) .*-\w*i|\b(?:rm|mv|cp|tee|patch|python3?|sh|bash|make|npm)\b|\bgit (?:\S+ )*?(?:checkout|switch|restore|reset|clean|stash|apply|merge|rebase|pull)\b|--(?:write|fix)"
    );
    if matches!(shell.record.shell, ShellKind::PowerShell(_)) {
        shell.doubt_everything(&doubt);
    } else if stage == Stage::Running || writes.is_match(text) {
        shell.scope.cwd = before.now.cwd.clone();
        programs::doubt_mentions(&mut shell, text, &doubt);
        if pattern!(r"[$*`]|\bgit |\bcd |\b(?:ba|z)?sh |\./").is_match(text)
            && (writes.is_match(text) || text.contains("./"))
        {
            shell.doubt_everything(&doubt);
        }
    }
    Replayed {
        world: shell.world,
        observed: Observed::default(),
    }
}
