//! sed, in GNU's form and BSD's. bashkit runs the script as GNU's would.

use super::in_place::edit_in_place;
use super::inputs::{LineUse, deliver, fails_on_missing_input, gather};
use super::operands::{Stdin, doubt_operands, skip};
use super::sandbox::{self, ToolInput, ToolOutput};
use super::sed_script::{RegexSyntax, SedScript};
use super::views::view;
use crate::base::paths::Platform;
use crate::base::text::{is_unfinished, pattern};
use crate::facts::reason::CommandProblem;
use crate::shell::context::{FileContext, ToolContext};
use crate::shell::flags::Flags;
use crate::shell::state::{ExitStatus, Flow, is_marked};
use crate::shell::streams::{Io, Stream};

const VALUED: &[&str] = &["-e", "-f", "-l", "--expression", "--file"];
const EXTENDED: &[&str] = &["-E", "-r", "--regexp-extended"];

struct SedCall {
    flags: Flags,
    script: String,
    /// The suffix of the backup, if it edits in place.
    in_place: Option<String>,
    /// What follows a bare `-i`. BSD's sed takes that for the suffix.
    after_i: Option<String>,
}

fn is_suffix(word: &str) -> bool {
    pattern!(r"^(\.\w+|~)?$").is_match(word)
}

fn parse(arguments: &[String]) -> SedCall {
    let (mut rest, mut in_place, mut after_i) = (Vec::new(), None, None);
    let mut words = arguments.iter().peekable();
    while let Some(word) = words.next() {
        if let Some(found) = pattern!(r"^(?:-([nErsuz]*)i|--in-place=?)(.*)$").captures(word) {
            rest.extend(
                found
                    .get(1)
                    .filter(|others| !others.is_empty())
                    .map(|others| format!("-{}", others.as_str())),
            );
            after_i = words
                .peek()
                .filter(|_| found[2].is_empty() && !word.starts_with("--"))
                .map(|next| (*next).clone());
            in_place = Some(
                words
                    .next_if(|next| after_i.is_some() && is_suffix(next))
                    .map_or(&found[2], String::as_str)
                    .to_owned(),
            );
        } else {
            rest.push(word.clone());
            rest.extend(
                words
                    .next_if(|_| pattern!(r"^-[nErsuz]*[ef]$").is_match(word))
                    .cloned(),
            );
        }
    }
    let mut flags = Flags::parse(&rest, VALUED);
    let has_script = flags.has(["-e", "--expression", "-f", "--file"]) || flags.operands.is_empty();
    let script = if has_script {
        flags.values(["-e", "--expression"]).join("\n")
    } else {
        flags.operands.remove(0)
    };
    SedCall {
        flags,
        script,
        in_place,
        after_i,
    }
}

pub fn only_reads(arguments: &[String]) -> bool {
    let call = parse(arguments);
    let has_side_effects = SedScript::parse(&call.script)
        .is_some_and(|script| script.has("e") || !script.written.is_empty());
    call.in_place.is_none() && !has_side_effects && !call.flags.has(["-f", "--file"])
}

pub(super) fn sed<C: ToolContext>(
    context: &mut C,
    name: &str,
    arguments: &[String],
    io: &Io,
) -> Flow {
    let mut call = parse(arguments);
    if let Some(file) = call.flags.value(["-f", "--file"]) {
        let script = context
            .read_file(file)
            .filter(|script| script.is_sure() && call.script.is_empty());
        call.script = script.unwrap_or_else(Stream::hole).into_value().text;
    }
    let (flags, files) = (&call.flags, &call.flags.operands);
    if let Some(status) = sed_view(context, &call, io) {
        return Ok(status);
    }
    if sed_was_misread(context, &call) {
        return context
            .write(&io.errors, Stream::hole())
            .map(|()| ExitStatus::Failed);
    }
    let script = SedScript::parse(&call.script).filter(|_| !is_marked(&call.script));
    let has_side_effects = script
        .as_ref()
        .is_some_and(|script| doubt_sed_targets(context, script));
    let known = [
        &["-n", "-e", "-f", "-s", "--quiet", "--expression", "--file"],
        EXTENDED,
    ]
    .concat();
    let Some(script) = script
        .filter(|script| flags.only(known.as_slice()) && !has_side_effects && !script.has("F"))
    else {
        return if call.in_place.is_some() {
            doubt_operands(context, files, io)
        } else {
            skip(context, io, Stdin::read_if(files.is_empty()))
        };
    };
    let options = flags
        .flags
        .iter()
        .map(|(flag, _)| flag.clone())
        .filter(|flag| !VALUED.contains(&flag.as_str()));
    let arguments: Vec<String> = ["-e".to_owned(), call.script.clone()]
        .into_iter()
        .chain(options)
        .collect();
    let said_bsd = call.after_i.as_deref().is_some_and(is_suffix);
    let may_be_bsd = name == "sed" && (said_bsd || context.world().now.platform == Platform::MacOs);
    let syntax = if flags.has(EXTENDED) {
        RegexSyntax::Extended
    } else {
        RegexSyntax::Basic
    };
    let is_unsure = script.is_misread(syntax)
        || (may_be_bsd && !script.is_portable(syntax))
        || sed_form_is_unclear(context, &call, may_be_bsd, io)
        || context
            .record()
            .output
            .lines()
            .any(|line| pattern!(r"^g?sed: (-e expression|\d+: |RE error)").is_match(line));
    let run = |context: &C, job: &ToolInput| {
        run_sed(context, &script, job, syntax, may_be_bsd)
            .map(|(ran, is_sure)| (ran, is_sure && !is_unsure))
    };
    let Some(backup) = &call.in_place else {
        if fails_on_missing_input(context, files, io)? {
            return Ok(ExitStatus::Failed);
        }
        let stdin = Stdin::read_if(files.is_empty() || files.iter().any(|file| file == "-"));
        let (arguments, read) = (
            [&arguments[..], &["--".to_owned()], files].concat(),
            [&files[..], &script.read].concat(),
        );
        let gathered = context
            .result_matters(io)
            .then(|| gather(context, arguments, &read, stdin, LineUse::Other, io))
            .flatten();
        let Some(((ran, is_sure), mut gathered)) =
            gathered.and_then(|gathered| Some((run(context, &gathered.job)?, gathered)))
        else {
            return skip(context, io, stdin);
        };
        gathered.doubt = gathered
            .doubt
            .or_else(|| (!is_sure).then(|| context.new_doubt(CommandProblem::UnportableSed)));
        if stdin.is_read() && script.has("qQ") {
            io.input.replace(Stream::hole());
        }
        return deliver(context, ran, gathered, io);
    };
    // `q` ends the whole run, and the hold space lasts from one file to the next.
    if backup.contains(['*', '/']) || (files.len() > 1 && script.has("qQhHgGx")) {
        return doubt_operands(context, files, io);
    }
    let required_texts = script
        .required_texts()
        .filter(|_| !flags.has(["-n", "--quiet"]));
    edit_in_place(context, files, backup, io, |context, bytes| {
        let mut gathered = gather(
            context,
            arguments.clone(),
            &script.read,
            Stdin::Unused,
            LineUse::Other,
            io,
        )?;
        let mut run_on = |input: &[u8]| {
            // Over a whole tree, most files have no line that the script could change.
            if input.is_empty() && required_texts.is_some() {
                return Some((Vec::new(), !is_unsure));
            }
            gathered.job.input = input.to_vec();
            run(context, &gathered.job).map(|(ran, is_sure)| (ran.output, is_sure))
        };
        let (output, is_sure) = required_texts
            .as_ref()
            .and_then(|required_texts| on_lines_with(required_texts, bytes, &mut run_on))
            .or_else(|| run_on(bytes))?;
        Some((
            output,
            gathered
                .doubt
                .or_else(|| (!is_sure).then(|| context.new_doubt(CommandProblem::UnportableSed))),
        ))
    })
}

/// The result, and whether every sed that may have run gives it.
fn run_sed(
    context: &impl ToolContext,
    script: &SedScript<'_>,
    job: &ToolInput,
    syntax: RegexSyntax,
    may_be_bsd: bool,
) -> Option<(ToolOutput, bool)> {
    let (ran, mut is_sure) = sandbox::run_in_both_locales("sed", job, context.allowance())
        .filter(|(ran, _)| ran.code == 0 && ran.errors.is_empty())?;
    let reordered = script.reordered(syntax);
    if reordered != job.arguments[1] {
        let mut other = job.clone();
        other.arguments[1] = reordered;
        is_sure &=
            sandbox::run("sed", &other, context.allowance()).is_some_and(|other| other == ran);
    }
    // Some versions of BSD's sed finish an unfinished last line.
    let is_ragged = job.inputs().any(is_unfinished);
    // bashkit finishes that of a file which `r` reads.
    is_sure &= !job
        .files
        .iter()
        .any(|(name, bytes)| script.read.contains(name) && is_unfinished(bytes));
    Some((ran, is_sure && !(may_be_bsd && is_ragged)))
}

fn sed_view(context: &mut impl ToolContext, call: &SedCall, io: &Io) -> Option<ExitStatus> {
    let ([file], None, true) = (
        &call.flags.operands[..],
        &call.in_place,
        call.flags.has("-n") && call.flags.only(["-n", "-e"]),
    ) else {
        return None;
    };
    let range = pattern!(r"^(\d+)(?:,(\d+|\$))?p$").captures(&call.script)?;
    let first: usize = range[1].parse().ok().filter(|first| *first > 0)?;
    let last = range
        .get(2)
        .map_or(Some(first), |last| last.as_str().parse().ok());
    view(
        context,
        file,
        first,
        last.map(|last| last.saturating_sub(first) + 1),
        io,
    )
}

/// Whether the record shows that one sed was given the other's `-i`, and so changed nothing.
fn sed_was_misread(context: &impl FileContext, call: &SedCall) -> bool {
    let start = |text: &str| {
        text.lines()
            .next()
            .unwrap_or_default()
            .chars()
            .take(12)
            .collect::<String>()
    };
    let complaint = match (call.after_i.as_deref(), call.flags.operands.first()) {
        (Some(""), _) => format!("sed: can't read {}", start(&call.script)),
        (Some(next), Some(file)) if next == call.script => format!("sed: 1: \"{}", start(file)),
        _ => return false,
    };
    context.record().output.contains(&complaint)
}

/// Whether the form of `-i` suits only one sed, and nothing shows that it was that one.
fn sed_form_is_unclear(
    context: &impl ToolContext,
    call: &SedCall,
    may_be_bsd: bool,
    io: &Io,
) -> bool {
    match call.after_i.as_deref() {
        Some(next) if is_suffix(next) => {
            context.world().now.platform != Platform::MacOs
                && (!context.errors().shows_errors(io) || context.errors().has_error_from("sed"))
        }
        // BSD's sed takes `-e` for the suffix, and still edits.
        Some(next) if next.starts_with('-') => {
            may_be_bsd && (next != "-e" || call.flags.values("-e").len() > 1)
        }
        Some(_) => may_be_bsd && !context.errors().shows_errors(io),
        None => false,
    }
}

/// Doubts what `w` and `e` commands could reach. False if there are none.
fn doubt_sed_targets(context: &mut impl FileContext, script: &SedScript<'_>) -> bool {
    let doubt = context.new_doubt(CommandProblem::UnmodelledSideEffects);
    let targets: Vec<&str> = script
        .written
        .iter()
        .map(String::as_str)
        .chain(script.has("e").then_some("."))
        .collect();
    targets
        .iter()
        .for_each(|word| context.doubt_word(word, &doubt));
    script.has("wWe")
}

/// Runs sed on just the lines that it could change, which is much quicker. `None` unless each gave
/// one line.
fn on_lines_with(
    required_texts: &[&str],
    bytes: &[u8],
    mut run: impl FnMut(&[u8]) -> Option<(Vec<u8>, bool)>,
) -> Option<(Vec<u8>, bool)> {
    let text = str::from_utf8(bytes)
        .ok()
        .filter(|text| text.ends_with('\n') && !text.contains('\0'))?;
    if !required_texts.iter().any(|it| text.contains(it)) {
        return Some((bytes.to_vec(), run(b"")?.1));
    }
    let mut lines: Vec<&[u8]> = bytes.split_inclusive(|&byte| byte == b'\n').collect();
    let may_change = |(index, line): (usize, &str)| {
        required_texts
            .iter()
            .any(|required_text| line.contains(required_text))
            .then_some(index)
    };
    let chosen: Vec<usize> = text
        .split_inclusive('\n')
        .enumerate()
        .filter_map(may_change)
        .collect();
    let (output, is_sure) = run(&chosen
        .iter()
        .map(|&index| lines[index])
        .collect::<Vec<_>>()
        .concat())?;
    let changed: Vec<&[u8]> = output.split_inclusive(|&byte| byte == b'\n').collect();
    (changed.len() == chosen.len()).then(|| {
        chosen
            .into_iter()
            .zip(changed)
            .for_each(|(index, line)| lines[index] = line);
        (lines.concat(), is_sure)
    })
}
