//! The commands of a recorded call, each with what became of its output and its exit status.
//!
//! A record holds the output of the whole call. This tells whether a message in it, or the lack of
//! one, says anything about one run of a program.

use crate::facts::{Command as Record, Ending};
use crate::shell::ast::{
    Command, CompoundCommand, ListOperator, Redirect, RedirectKind, SimpleCommand, Word,
};
use crate::shell::dispatch::program_name;
use crate::shell::syntax;

#[derive(Default)]
pub struct Step {
    /// A word that has expansions stands as it was written.
    pub words: Vec<String>,
    /// The commands that its output was piped through.
    pub filters: Vec<Vec<String>>,
    /// Its output went to a file, or to `/dev/null`.
    pub is_redirected: bool,
    /// The record shows that it exited with 0, if it ran at all.
    pub succeeded: bool,
}

impl Step {
    /// Whether one of its first words names `program`, also as in `$(which program)`.
    pub fn starts(&self, program: &str) -> bool {
        self.words.iter().take(6).any(|word| {
            program_name(word) == program || (word.starts_with("$(") && word.contains(program))
        })
    }

    /// Whether it runs a task or a script, which may start any program.
    pub fn is_launcher(&self) -> bool {
        #[rustfmt::skip]
        const LAUNCHERS: &[&str] = &[
            "bash", "bun", "deno", "gmake", "just", "make", "mise", "npm", "pnpm", "sh", "task",
            "tox", "yarn",
        ];
        let is_script = |word: &String| word.contains('/') && !word.contains("bin/");
        LAUNCHERS.iter().any(|name| self.starts(name)) || self.words.first().is_some_and(is_script)
    }

    pub fn is_commit(&self) -> bool {
        self.starts("git") && self.starts("commit")
    }

    pub fn is_unfiltered(&self) -> bool {
        !self.is_redirected
            && self.filters.is_empty()
            && self.words.iter().all(|word| word != "rtk")
    }
}

/// `None` if the call has a loop, a branch or a function, so that a step may run any number of
/// times.
pub fn steps_of(record: &Record) -> Option<Vec<Step>> {
    let script = syntax::parse(&record.text).ok()?;
    let mut steps = Vec::new();
    let mut operators = Vec::new();
    for command in &script {
        flatten(
            command,
            &ListOperator::Semicolon,
            &mut steps,
            &mut operators,
        )?;
    }
    let mut rest_succeeded = record.ending == Ending::Succeeded;
    for at in (0..steps.len()).rev() {
        let next_operator = operators.get(at + 1);
        rest_succeeded &= next_operator.is_none_or(|operator| *operator == Link::And);
        let is_echoed =
            next_operator == Some(&Link::Then) && shows_status_zero(&steps[at + 1], &record.output);
        steps[at].succeeded = steps[at].filters.is_empty() && (rest_succeeded || is_echoed);
    }
    Some(steps)
}

/// How a step follows the one before it.
#[derive(PartialEq, Eq)]
enum Link {
    And,
    Then,
    Other,
}

fn flatten(
    command: &Command,
    before: &ListOperator,
    steps: &mut Vec<Step>,
    links: &mut Vec<Link>,
) -> Option<()> {
    let stages = match command {
        Command::List(list) => {
            flatten(&list.first, before, steps, links)?;
            for (operator, command) in &list.rest {
                flatten(command, operator, steps, links)?;
            }
            return Some(());
        }
        Command::Compound(CompoundCommand::Subshell(body), redirects) if redirects.is_empty() => {
            let mut befores = std::iter::once(before);
            for command in body {
                let before = befores.next().unwrap_or(&ListOperator::Semicolon);
                flatten(command, before, steps, links)?;
            }
            return Some(());
        }
        Command::Pipeline(pipeline) if !pipeline.negated => &pipeline.commands[..],
        _ => std::slice::from_ref(command),
    };
    let mut simples = Vec::new();
    for stage in stages {
        let Command::Simple(simple) = stage else {
            return None;
        };
        simples.push(simple);
    }
    let mut stages = simples.iter().map(|simple| words_of(simple));
    let step = Step {
        words: stages.next()?,
        filters: stages.collect(),
        is_redirected: simples
            .iter()
            .flat_map(|simple| &simple.redirects)
            .any(discards_output),
        succeeded: false,
    };
    if step.filters.iter().flatten().any(|word| word == "xargs") {
        return None;
    }
    links.push(match before {
        ListOperator::And => Link::And,
        ListOperator::Semicolon => Link::Then,
        _ => Link::Other,
    });
    steps.push(step);
    Some(())
}

fn words_of(simple: &SimpleCommand) -> Vec<String> {
    let text = |word: &Word| word.literal().or(word.source.clone()).unwrap_or_default();
    std::iter::once(&simple.name)
        .chain(&simple.arguments)
        .map(text)
        .collect()
}

fn discards_output(redirect: &Redirect) -> bool {
    matches!(
        redirect.kind,
        RedirectKind::Output | RedirectKind::Append | RedirectKind::OutputBoth
    )
}

/// Whether `step` is like `echo "exit: $?"`, and every line that it may have printed has a 0.
fn shows_status_zero(step: &Step, output: &str) -> bool {
    let Some((_, arguments)) = step.words.split_first().filter(|(name, _)| *name == "echo") else {
        return false;
    };
    let text = arguments.join(" ").replace('"', "");
    let Some((before, after)) = text.split_once("$?") else {
        return false;
    };
    let statuses: Vec<u32> = output
        .lines()
        .filter_map(|line| line.strip_prefix(before)?.strip_suffix(after)?.parse().ok())
        .collect();
    step.is_unfiltered() && statuses == [0]
}
