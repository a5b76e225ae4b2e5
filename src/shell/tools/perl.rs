//! `perl -p` with substitutions, which is how Perl edits files in practice. Anything else is
//! doubted.

use super::in_place::edit_in_place;
use super::operands::{Stdin, doubt_operands, skip};
use super::perl_script::substitutions;
use super::sandbox::{narrow, widen};
use crate::base::limits::FILE_BYTES;
use crate::base::text::pattern;
use crate::facts::reason::CommandProblem;
use crate::shell::context::ToolContext;
use crate::shell::programs::doubt_mentions;
use crate::shell::state::{ExitStatus, Flow, OK, is_marked};
use crate::shell::streams::{Io, Stream};

#[derive(Default)]
struct PerlCall {
    program: String,
    prints: bool,
    /// `-0` or `-0777`: a text file is one record.
    slurps: bool,
    in_place: Option<String>,
    has_other_flags: bool,
    files: Vec<String>,
}

fn parse(arguments: &[String]) -> PerlCall {
    let mut call = PerlCall::default();
    let mut words = arguments.iter().peekable();
    while let Some(word) = words.next_if(|word| word.starts_with('-') && word.len() > 1) {
        for flag in pattern!(r"(?s)[ieEMmIF].*|0\d*|.")
            .find_iter(&word[1..])
            .map(|found| found.as_str())
        {
            match flag {
                "p" => call.prints = true,
                "0" | "0777" | "g" => call.slurps = true,
                "w" | "-" => {}
                "e" | "E" => {
                    call.program += &format!("{}\n", words.next().map_or("", String::as_str))
                }
                _ if flag.starts_with(['e', 'E']) => call.program += &flag[1..],
                _ if flag.starts_with('i') => call.in_place = Some(flag[1..].to_owned()),
                _ => call.has_other_flags = true,
            }
        }
    }
    call.files = words.cloned().collect();
    call
}

fn has_side_effects(program: &str) -> bool {
    pattern!(
        r"\b(open|system|exec|qx|unlink|rename|symlink|chmod|truncate|require|use|do|eval)\b|`"
    )
    .is_match(program)
}

/// `None` for a script in a file, which is judged like any other program.
pub fn only_reads(arguments: &[String]) -> Option<bool> {
    let call = parse(arguments);
    (!call.program.is_empty()).then(|| call.in_place.is_none() && !has_side_effects(&call.program))
}

pub(super) fn perl(context: &mut impl ToolContext, arguments: &[String], io: &Io) -> Option<Flow> {
    let call = Some(parse(arguments)).filter(|call| !call.program.is_empty())?;
    let is_plain = call.prints
        && !call.has_other_flags
        && !is_marked(&call.program)
        && !pattern!(r"at -e line \d").is_match(&context.record().output);
    let is_needed =
        call.in_place.is_some() || context.result_matters(io) || has_side_effects(&call.program);
    let Some(substitutions) = (is_plain && is_needed)
        .then(|| substitutions(&call.program))
        .flatten()
    else {
        if has_side_effects(&call.program) {
            let doubt = context.new_doubt(CommandProblem::UnmodelledUse);
            doubt_mentions(context, &arguments.join(" "), &doubt);
        }
        return Some(if call.in_place.is_some() {
            doubt_operands(context, &call.files, io)
        } else {
            skip(context, io, Stdin::Read)
        });
    };
    let allowance = context.allowance().clone();
    let edit = |bytes: &[u8]| {
        let ends_record = |c: char| !call.slurps && c == '\n';
        let text = Some(widen(bytes)).filter(|text| !text.contains('\0'))?;
        text.split_inclusive(ends_record)
            .try_fold(Vec::new(), |mut all, record| {
                all.extend(narrow(
                    &substitutions
                        .iter()
                        .try_fold(record.to_owned(), |record, one| {
                            one.apply(record, &allowance)
                        })?,
                ));
                (all.len() <= FILE_BYTES).then_some(all)
            })
            .filter(|_| !call.slurps || !bytes.is_empty())
    };
    Some(match &call.in_place {
        Some(backup) if backup.contains(['*', '/']) => doubt_operands(context, &call.files, io),
        // Perl only warns of a file that it cannot open.
        Some(backup) => edit_in_place(context, &call.files, backup, io, |_, bytes| {
            Some((edit(bytes)?, None))
        })
        .map(|status| {
            if status == OK {
                OK
            } else {
                ExitStatus::Unknown
            }
        }),
        None => {
            let inputs: Option<Vec<Stream>> = if call.files.is_empty() {
                Some(vec![io.input.take()])
            } else {
                call.files
                    .iter()
                    .map(|file| context.read_file(file))
                    .collect()
            };
            let edited = |input: Stream| {
                Some(Stream {
                    bytes: edit(&input.bytes).filter(|_| !input.is_marked())?,
                    doubt: input.doubt,
                })
            };
            match inputs
                .and_then(|inputs| inputs.into_iter().map(edited).collect::<Option<Vec<_>>>())
            {
                Some(outputs) => outputs
                    .into_iter()
                    .try_for_each(|output| context.write(&io.output, output))
                    .map(|()| OK),
                None => skip(context, io, Stdin::Unused),
            }
        }
    })
}
