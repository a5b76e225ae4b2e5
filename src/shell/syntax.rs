//! Parses a script with bashkit, and converts the result to our own syntax tree.

use std::rc::Rc;

use bashkit::parser as parsed;

use super::ast::{
    ArithmeticForLoop, Assignment, AssignmentValue, Case, CaseArm, Command, CommandList,
    CompoundCommand, ForLoop, GuardedBody, ListOperator, Pipeline, Redirect, RedirectKind, Segment,
    SimpleCommand, Word,
};
use super::panic_guard::guarded;
use super::state::{Flow, Stop};
use crate::base::limits::{SCRIPT_BYTES, SCRIPT_DEPTH};
use crate::facts::reason::GiveUpReason;

pub const UNPARSED: Stop = Stop::GaveUp(GiveUpReason::Unparsed);

pub fn parse(text: &str) -> Flow<Vec<Command>> {
    if text.len() > SCRIPT_BYTES {
        return Err(Stop::GaveUp(GiveUpReason::TooLong));
    }
    // bashkit drops carriage returns from `<<-`.
    if text.contains('\0') || (text.contains('\r') && text.contains("<<-")) {
        return Err(UNPARSED);
    }
    // It keeps the source of words only inside a function.
    let wrapped = format!("f() {{ :\n{text}\n\n}}");
    let script = guarded(|| {
        parsed::Parser::with_max_depth(&wrapped, SCRIPT_DEPTH)
            .parse()
            .ok()
    })
    .flatten()
    .ok_or(UNPARSED)?;
    let Ok([parsed::Command::Function(function)]) =
        <[parsed::Command; 1]>::try_from(script.commands)
    else {
        return Err(UNPARSED);
    };
    match *function.body {
        parsed::Command::Compound(parsed::CompoundCommand::BraceGroup(mut commands), _)
            if !commands.is_empty() =>
        {
            Ok(lower_commands(commands.split_off(1)))
        }
        _ => Err(UNPARSED),
    }
}

/// The words of every simple command in a script, however deeply it is nested. A word that is
/// computed is `None`. The result is `None` if the script cannot be parsed completely.
pub fn simple_command_words(script: &str) -> Option<Vec<Vec<Option<String>>>> {
    let analysis = bashkit::analysis::analyze(script)
        .ok()
        .filter(|analysis| !analysis.truncated)?;
    let commands = analysis
        .commands
        .into_iter()
        .filter(|command| !command.is_assignment_only())
        // A bare redirection has no name either, but runs nothing.
        .filter(|command| command.name.is_some() || analysis.has_dynamic_commands);
    Some(
        commands
            .map(|command| std::iter::once(command.name).chain(command.args).collect())
            .collect(),
    )
}

/// Whether a program runs the command in its arguments, as `sudo` and `xargs` do.
pub fn is_command_wrapper(name: &str) -> bool {
    bashkit::analysis::is_command_wrapper(name)
}

fn lower_commands(commands: Vec<parsed::Command>) -> Vec<Command> {
    commands.into_iter().map(lower_command).collect()
}

fn lower_command(command: parsed::Command) -> Command {
    match command {
        parsed::Command::Simple(simple) => Command::Simple(SimpleCommand {
            assignments: simple
                .assignments
                .into_iter()
                .map(lower_assignment)
                .collect(),
            name: lower_word(simple.name),
            arguments: lower_words(simple.args),
            redirects: simple.redirects.into_iter().map(lower_redirect).collect(),
        }),
        parsed::Command::Pipeline(pipeline) => Command::Pipeline(Pipeline {
            negated: pipeline.negated,
            commands: lower_commands(pipeline.commands),
        }),
        parsed::Command::List(list) => Command::List(lower_list(list)),
        parsed::Command::Compound(compound, redirects) => Command::Compound(
            lower_compound(compound),
            redirects.into_iter().map(lower_redirect).collect(),
        ),
        parsed::Command::Function(function) => Command::Function {
            name: function.name,
            body: Rc::new(lower_command(*function.body)),
        },
    }
}

fn lower_list(list: parsed::CommandList) -> CommandList {
    let mut rest = Vec::new();
    for (operator, command) in list.rest {
        let operator = match operator {
            parsed::ListOperator::And => ListOperator::And,
            parsed::ListOperator::Or => ListOperator::Or,
            parsed::ListOperator::Semicolon => ListOperator::Semicolon,
            parsed::ListOperator::Background => ListOperator::Background,
        };
        rest.push((operator, lower_command(command)));
    }
    CommandList {
        first: Box::new(lower_command(*list.first)),
        rest,
    }
}

fn lower_compound(compound: parsed::CompoundCommand) -> CompoundCommand {
    use parsed::CompoundCommand as Parsed;
    let guarded_body = |condition, body| GuardedBody {
        condition: lower_commands(condition),
        body: lower_commands(body),
    };
    match compound {
        Parsed::If(branch) => {
            let arms =
                std::iter::once((branch.condition, branch.then_branch)).chain(branch.elif_branches);
            CompoundCommand::If {
                arms: arms
                    .map(|(condition, body)| guarded_body(condition, body))
                    .collect(),
                otherwise: lower_commands(branch.else_branch.unwrap_or_default()),
            }
        }
        Parsed::For(each) => CompoundCommand::For(ForLoop {
            variable: each.variable,
            words: each.words.map(lower_words),
            body: lower_commands(each.body),
        }),
        Parsed::ArithmeticFor(each) => CompoundCommand::ArithmeticFor(ArithmeticForLoop {
            init: each.init,
            condition: each.condition,
            step: each.step,
            body: lower_commands(each.body),
        }),
        Parsed::While(repeat) => {
            CompoundCommand::While(guarded_body(repeat.condition, repeat.body))
        }
        Parsed::Until(repeat) => {
            CompoundCommand::Until(guarded_body(repeat.condition, repeat.body))
        }
        Parsed::Case(case) => CompoundCommand::Case(Case {
            word: lower_word(case.word),
            arms: case.cases.into_iter().map(lower_case_arm).collect(),
        }),
        Parsed::Subshell(body) => CompoundCommand::Subshell(lower_commands(body)),
        Parsed::BraceGroup(body) => CompoundCommand::BraceGroup(lower_commands(body)),
        Parsed::Arithmetic(expression) => CompoundCommand::Arithmetic(expression),
        Parsed::Conditional(words) => CompoundCommand::Conditional(lower_words(words)),
        Parsed::Time(timed) => CompoundCommand::Time(
            timed
                .command
                .map(|command| Box::new(lower_command(*command))),
        ),
        Parsed::Select(_) | Parsed::Coproc(_) => CompoundCommand::Unmodelled,
    }
}

fn lower_case_arm(arm: parsed::CaseItem) -> CaseArm {
    CaseArm {
        patterns: lower_words(arm.patterns),
        commands: lower_commands(arm.commands),
        falls_through: arm.terminator != parsed::CaseTerminator::Break,
    }
}

fn lower_assignment(assignment: parsed::Assignment) -> Assignment {
    let value = match assignment.value {
        parsed::AssignmentValue::Scalar(word) => AssignmentValue::Scalar(lower_word(word)),
        parsed::AssignmentValue::Array(words) => AssignmentValue::Array(lower_words(words)),
    };
    Assignment {
        name: assignment.name,
        value,
        has_index: assignment.index.is_some(),
        append: assignment.append,
    }
}

fn lower_redirect(redirect: parsed::Redirect) -> Redirect {
    use parsed::RedirectKind as Parsed;
    let kind = match redirect.kind {
        Parsed::Output | Parsed::Clobber => RedirectKind::Output,
        Parsed::HereDoc | Parsed::HereDocStrip => RedirectKind::HereDoc,
        Parsed::Append => RedirectKind::Append,
        Parsed::OutputBoth => RedirectKind::OutputBoth,
        Parsed::DupOutput => RedirectKind::DupOutput,
        Parsed::Input => RedirectKind::Input,
        Parsed::DupInput => RedirectKind::DupInput,
        Parsed::ReadWrite => RedirectKind::ReadWrite,
        Parsed::HereString => RedirectKind::HereString,
    };
    Redirect {
        fd: redirect.fd,
        kind,
        target: lower_word(redirect.target),
        is_literal: redirect
            .heredoc_delim
            .is_some_and(|delimiter| delimiter.starts_with('\'')),
    }
}

fn lower_words(words: Vec<parsed::Word>) -> Vec<Word> {
    words.into_iter().map(lower_word).collect()
}

fn lower_word(word: parsed::Word) -> Word {
    Word {
        source: word.raw,
        outline: word.parts.into_iter().map(lower_segment).collect(),
        quoted: word.quoted,
    }
}

fn lower_segment(part: parsed::WordPart) -> Segment {
    use parsed::WordPart as Parsed;
    match part {
        Parsed::Literal(text) => Segment::Literal(text),
        Parsed::CompoundAssignment {
            name,
            append,
            elements,
        } => Segment::ArrayAssignment {
            name,
            append,
            elements: lower_words(elements),
        },
        Parsed::CommandSubstitution(commands) | Parsed::ProcessSubstitution { commands, .. } => {
            Segment::Commands(lower_commands(commands))
        }
        Parsed::ParameterExpansion { .. } | Parsed::ArithmeticExpansion(_) => Segment::MayAssign,
        _ => Segment::Expansion,
    }
}
