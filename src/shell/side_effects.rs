//! Classifies a command by what its text says it can change, so that most need no interpreting.

use super::ast::{
    AssignmentValue, Command, CompoundCommand, GuardedBody, Redirect, RedirectKind, Segment, Word,
};
use super::{dispatch, git};
use crate::model::tree::HOLE;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SideEffects {
    /// It only prints.
    None,
    /// It changes variables, the directory or what runs next.
    State,
    /// It may change files.
    Files,
}

pub fn of_all<'a>(commands: impl IntoIterator<Item = &'a Command>) -> SideEffects {
    commands
        .into_iter()
        .map(of)
        .max()
        .unwrap_or(SideEffects::None)
}

pub fn of(command: &Command) -> SideEffects {
    match command {
        Command::Simple(simple) => {
            let values = simple
                .assignments
                .iter()
                .flat_map(|assignment| match &assignment.value {
                    AssignmentValue::Scalar(word) => std::slice::from_ref(word),
                    AssignmentValue::Array(words) => words,
                });
            let words: Vec<String> = std::iter::once(&simple.name)
                .chain(&simple.arguments)
                .map(outline)
                .collect();
            let inner = of_words(values.chain([&simple.name]).chain(&simple.arguments));
            of_program(&words)
                .max(inner)
                .max(of_redirects(&simple.redirects))
        }
        Command::Pipeline(pipeline) => of_all(&pipeline.commands),
        Command::List(list) => of_all(
            list.rest
                .iter()
                .map(|(_, command)| command)
                .chain([&*list.first]),
        ),
        Command::Compound(compound, redirects) => {
            of_compound(compound).max(of_redirects(redirects))
        }
        Command::Function { .. } => SideEffects::State,
    }
}

fn of_compound(compound: &CompoundCommand) -> SideEffects {
    match compound {
        CompoundCommand::If { arms, otherwise } => {
            of_all(arms.iter().flat_map(GuardedBody::commands).chain(otherwise))
        }
        CompoundCommand::For(each) => of_all(&each.body).max(of_words(each.words.iter().flatten())),
        CompoundCommand::ArithmeticFor(each) => of_all(&each.body),
        CompoundCommand::While(repeat) | CompoundCommand::Until(repeat) => {
            of_all(repeat.commands())
        }
        CompoundCommand::Case(case) => {
            of_all(case.arms.iter().flat_map(|arm| &arm.commands)).max(of_words([&case.word]))
        }
        CompoundCommand::Subshell(body) | CompoundCommand::BraceGroup(body) => of_all(body),
        CompoundCommand::Time(timed) => of_all(timed.as_deref()),
        CompoundCommand::Conditional(words) => of_words(words),
        CompoundCommand::Arithmetic(_) => SideEffects::State,
        CompoundCommand::Unmodelled => SideEffects::Files,
    }
}

fn of_redirects(redirects: &[Redirect]) -> SideEffects {
    let writes = |redirect: &Redirect| {
        let target = outline(&redirect.target);
        let reads = matches!(
            redirect.kind,
            RedirectKind::Input | RedirectKind::HereDoc | RedirectKind::HereString
        );
        let duplicates = matches!(
            redirect.kind,
            RedirectKind::DupOutput | RedirectKind::DupInput
        ) && matches!(target.as_str(), "0" | "1" | "2" | "-");
        !reads && !duplicates && !target.starts_with("/dev/")
    };
    if redirects.iter().any(writes) {
        SideEffects::Files
    } else {
        of_words(redirects.iter().map(|redirect| &redirect.target))
    }
}

fn of_words<'a>(words: impl IntoIterator<Item = &'a Word>) -> SideEffects {
    let of_part = |part: &Segment| match part {
        Segment::Commands(commands) => of_all(commands),
        Segment::MayAssign => SideEffects::State,
        _ => SideEffects::None,
    };
    words
        .into_iter()
        .flat_map(|word| &word.outline)
        .map(of_part)
        .max()
        .unwrap_or(SideEffects::None)
}

fn of_program(words: &[String]) -> SideEffects {
    match words[0].as_str() {
        "" => SideEffects::State,
        "cd" | "pushd" | "popd" | "export" | "local" | "declare" | "typeset" | "readonly"
        | "unset" | "set" | "shift" | "read" | "exit" | "return" | "break" | "continue" | "let" => {
            SideEffects::State
        }
        "printf" if words.get(1).is_some_and(|first| first == "-v") => SideEffects::State,
        "git" if git::only_reads(&words[1..]) => SideEffects::None,
        _ if dispatch::only_reads(words) => SideEffects::None,
        _ => SideEffects::Files,
    }
}

/// A word's literal parts, with a hole for each other part.
fn outline(word: &Word) -> String {
    let text = |part: &Segment| {
        if let Segment::Literal(text) = part {
            text.clone()
        } else {
            HOLE.to_string()
        }
    };
    word.outline.iter().map(text).collect()
}
