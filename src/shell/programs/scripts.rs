//! Scripts in languages that we cannot run. If we know the text, we search it for calls that write.

use super::ProgramCall;
use super::generators::{ProgramKind, judge_by_words};
use super::marks::{doubt_existing, doubt_mentions, known_files, written_by_program};
use super::targets::Script;
use crate::base::text::pattern;
use crate::facts::reason::CommandProblem;
use crate::model::tree::HOLE;
use crate::shell::context::FileContext;
use crate::shell::streams::Io;

#[rustfmt::skip]
const INTERPRETERS: &[&str] = &[
    "bun", "deno", "elixir", "lua", "node", "nodejs", "perl", "php", "py", "Rscript", "ruby",
    "swift", "ts-node", "tsx", "vite-node",
];

/// Doubts what a script may write. Returns false if the program is not an interpreter.
pub(super) fn run_other_language(
    context: &mut impl FileContext,
    call: ProgramCall<'_>,
    io: &Io,
) -> bool {
    if !INTERPRETERS.contains(&call.name)
        && !call.name.starts_with("python")
        && !call.is("go run")
        && !call.is("mix run")
    {
        return false;
    }
    let inline_flags: &[&str] = match call.name {
        "php" => &["-r"],
        name if name.starts_with("py") => &["-c"],
        "perl" | "ruby" => &["-e", "-E", "-pe", "-ne", "-pie", "-lne", "-0pe"],
        _ => &["-e", "--eval", "-p", "--print", "eval"],
    };
    let is_script = |word: &String| !word.starts_with('-') && word.contains(['.', '/', HOLE]);
    let file = call.arguments.iter().position(is_script);
    let inline = call
        .arguments
        .iter()
        .position(|word| inline_flags.contains(&word.as_str()))
        .filter(|at| file.is_none_or(|file| *at < file));
    if matches!(call.name, "perl" | "ruby")
        && call
            .arguments
            .iter()
            .any(|word| pattern!(r"^-[0-9a-z]{0,6}i").is_match(word))
    {
        let doubt = context.new_doubt(CommandProblem::EditedInPlace);
        let files = call.arguments[inline.map_or(0, |at| at + 2).min(call.arguments.len())..]
            .iter()
            .filter(|word| !word.starts_with('-'));
        files.for_each(|word| doubt_existing(context, word, None, &doubt));
    }
    match (inline, file) {
        _ if call.has(["--test", "--check"]) && inline.is_none()
            || call.is("bun test")
            || call.is("deno test") => {}
        (Some(at), _) => {
            let (text, arguments) = call.arguments[at + 1..]
                .split_first()
                .map_or(("", &[][..]), |(text, rest)| (text, rest));
            scan(
                context,
                &Script {
                    text,
                    path: "",
                    arguments,
                },
            );
        }
        (_, Some(at)) if !call.arguments[..at].iter().any(|word| word == "-") => {
            run_script_file(context, &call.arguments[at], &call.arguments[at + 1..])
        }
        _ => {
            let text = String::from_utf8_lossy(&io.input.borrow().bytes).into_owned();
            scan(
                context,
                &Script {
                    text: &text,
                    path: "",
                    arguments: call.arguments.get(1..).unwrap_or_default(),
                },
            );
        }
    }
    true
}

fn run_script_file(context: &mut impl FileContext, word: &str, arguments: &[String]) {
    let path = context.file(word);
    // Of a Go package, only what the sessions wrote may be a one-off script. The rest is the
    // product.
    let in_package = known_files(context, &path)
        .into_iter()
        .filter(|(file, entry)| {
            file.parent().as_ref() == Some(&path)
                && file.ends_with("/main.go")
                && entry.version.is_changed()
        });
    let entry = in_package
        .map(|(_, entry)| entry)
        .next()
        .unwrap_or_else(|| context.entry(&path));
    let call = ProgramCall {
        name: path.name(),
        arguments,
    };
    match entry.bytes() {
        Some(bytes) => scan(
            context,
            &Script {
                text: &String::from_utf8_lossy(bytes),
                path: &path,
                arguments,
            },
        ),
        None => judge_by_words(
            context,
            call,
            if path.extension().is_empty() {
                ProgramKind::Installed
            } else {
                ProgramKind::Script
            },
        ),
    }
}

fn scan(context: &mut impl FileContext, script: &Script<'_>) {
    let doubt = context.new_doubt(CommandProblem::RanWritingScript);
    let takes_arguments =
        pattern!(r"argv|ARGV|argparse|\bflag\.|os\.Args|cobra|Deno\.args").is_match(script.text);
    let walks = pattern!(r"(?i)readdir|glob|\bwalk|listdir|iterdir|scandir").is_match(script.text);
    for target in script.targets() {
        if target.path.starts_with(HOLE)
            && takes_arguments
            && !walks
            && !script.arguments.is_empty()
        {
            // The path is most likely one of its arguments, or a default that it spells out.
            doubt_mentions(
                context,
                &format!("{} {}", script.arguments.join(" "), script.text),
                &doubt,
            );
            judge_by_words(
                context,
                ProgramCall {
                    name: "",
                    arguments: script.arguments,
                },
                ProgramKind::Installed,
            );
        } else if target.creates {
            written_by_program(context, &target.path);
        } else {
            context.doubt_word(&target.path, &doubt);
        }
    }
    let starts_programs =
        pattern!(r"exec(?:File)?Sync|child_process|subprocess|\bsystem\b|exec\.Command|\$`")
            .is_match(script.text);
    if starts_programs && pattern!(r#"\bsed\b.{1,4}-i|--write|--fix|["'`](?:mv|cp|rm|patch|tee)\b|\bgit\b.{1,4}(?:apply|checkout|restore|reset|stash)"#).is_match(script.text) {
            context.doubt_word(".", &doubt);
        }
}
