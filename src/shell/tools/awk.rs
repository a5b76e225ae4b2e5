//! awk, as long as it only filters: no commands, no files of its own, no clock and no array order.

use super::inputs::{LineUse, deliver, fails_on_missing_input, gather};
use super::operands::{Stdin, doubt_operands, skip};
use super::sandbox;
use crate::base::text::pattern;
use crate::facts::reason::CommandProblem;
use crate::model::tree::HOLE;
use crate::shell::context::{FileContext, ToolContext};
use crate::shell::flags::Flags;
use crate::shell::programs::doubt_mentions;
use crate::shell::state::{ExitStatus, Flow};
use crate::shell::streams::Io;

const VALUED: &[&str] = &["-F", "-v", "-f", "-i"];

/// The program without its strings and regular expressions.
fn code(program: &str) -> String {
    let literals = pattern!(r#""(?:[^"\\]|\\.)*"|(^|[(,~!&|{};\n])\s*/(?:[^/\\\n]|\\.)+/"#);
    literals.replace_all(program, "$1 _ ").into_owned()
}

fn has_side_effects(program: &str) -> bool {
    let code = code(program);
    let outside_brackets = pattern!(r"\([^()]*\)").replace_all(&code, "");
    pattern!(r"\bsystem\b|[^|]\|\s*getline").is_match(&code)
        || pattern!(r"\bprintf?\b[^;}\n]*(>|[^|]\|[^|])").is_match(&outside_brackets)
}

pub fn only_reads(arguments: &[String]) -> bool {
    let flags = Flags::parse(arguments, VALUED);
    !flags.has(["-i", "-f"])
        && !flags
            .operands
            .first()
            .is_some_and(|program| has_side_effects(program))
}

pub(super) fn awk(context: &mut impl ToolContext, arguments: &[String], io: &Io) -> Flow {
    let mut flags = Flags::parse(arguments, VALUED);
    if let Some(file) = flags.value("-f") {
        let program = context
            .read_file(file)
            .map(|program| program.into_value())
            .filter(|program| program.is_sure());
        flags
            .operands
            .insert(0, program.map_or(HOLE.to_string(), |program| program.text));
        flags.flags.retain(|(flag, _)| flag != "-f");
    }
    let Some((program, operands)) = flags.operands.split_first() else {
        return skip(context, io, Stdin::Read);
    };
    let files: Vec<String> = operands
        .iter()
        .filter(|word| !pattern!(r"^\w+=").is_match(word))
        .cloned()
        .collect();
    if flags.has("-i") {
        return doubt_operands(context, &files, io);
    }
    if has_side_effects(program) {
        doubt_awk_targets(context, program, arguments);
        return skip(context, io, Stdin::Read);
    }
    let code = code(program);
    let is_unknowable = pattern!(
        r"\b(getline|s?rand|systime|strftime|ENVIRON|PROCINFO|ARGV)\b|\bfor\s*\(\s*\w+\s+in\b"
    )
    .is_match(&code);
    if !code.contains("BEGIN")
        && !code.contains("END")
        && fails_on_missing_input(context, &files, io)?
    {
        return Ok(ExitStatus::Code(2));
    }
    let only_begins = pattern!(r"^\s*BEGIN\s*\{[^{}]*\}\s*$").is_match(&code);
    let stdin =
        Stdin::read_if((files.is_empty() && !only_begins) || files.iter().any(|file| file == "-"));
    if is_unknowable || !flags.only(["-F", "-v"]) || !context.result_matters(io) {
        return skip(context, io, stdin);
    }
    let Some(mut gathered) = gather(
        context,
        flags.words(VALUED),
        &files,
        stdin,
        LineUse::Other,
        io,
    ) else {
        return skip(context, io, stdin);
    };
    let ran = sandbox::run_in_both_locales("awk", &gathered.job, context.allowance())
        .filter(|(ran, _)| ran.errors.is_empty());
    let Some((ran, agree)) = ran else {
        return skip(context, io, stdin);
    };
    // bashkit takes the first alternative that matches, not the longest. Only GNU's awk knows the
    // escapes.
    let picks = pattern!(r"\b(g?sub|gensub|match|split)\b").is_match(&code)
        && pattern!(r"[^|\\]\|[^|]").is_match(program);
    let is_gnu = pattern!(r"\\[sSwWyB<>]|\{\d+,?\d*\}").is_match(program);
    if !agree || picks || is_gnu || context.errors().has_error_from("awk") {
        gathered
            .doubt
            .get_or_insert_with(|| context.new_doubt(CommandProblem::UnportableAwk));
    }
    deliver(context, ran, gathered, io)
}

fn doubt_awk_targets(context: &mut impl FileContext, program: &str, arguments: &[String]) {
    let doubt = context.new_doubt(CommandProblem::UnmodelledSideEffects);
    let named = pattern!(r#">\s*"([^"\\]+)"\s*(?:[;}\n]|$)"#);
    named
        .captures_iter(program)
        .for_each(|found| context.doubt_word(&found[1], &doubt));
    let rest = named.replace_all(program, ";");
    if has_side_effects(&rest) {
        doubt_mentions(context, &arguments.join(" "), &doubt);
        context.doubt_word(".", &doubt);
    }
}
