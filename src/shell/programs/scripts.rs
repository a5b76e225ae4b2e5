//! Scripts in languages that we cannot run. If we know the text, we search it for calls that write.

use std::sync::Arc;

use super::ProgramCall;
use super::claims::{heed_claims, heed_named_claims};
use super::generators::{ProgramKind, judge_arguments, judge_by_words, only_looks};
use super::marks::{doubt_existing, doubt_mentions, known_files, written_by_program};
use super::targets::{Language, Script};
use super::tasks::run_doubtfully;
use crate::base::text::pattern;
use crate::facts::reason::CommandProblem;
use crate::model::entry::Doubt;
use crate::model::tree::HOLE;
use crate::shell::context::LauncherContext;
use crate::shell::state::Flow;
use crate::shell::streams::Io;

#[rustfmt::skip]
const INTERPRETERS: &[&str] = &[
    "bun", "deno", "elixir", "lua", "node", "nodejs", "perl", "php", "py", "Rscript", "ruby",
    "swift", "ts-node", "tsx", "vite-node",
];

/// Doubts what a script may write. Returns false if the program is not an interpreter.
pub(super) fn run_other_language(
    context: &mut impl LauncherContext,
    call: ProgramCall<'_>,
    io: &Io,
) -> Flow<bool> {
    let is_interpreter = INTERPRETERS.contains(&call.name)
        || call.name.starts_with("python")
        || call.is("go run")
        || call.is("mix run");
    // A program that a variable names is an interpreter if it is given a script.
    let takes_script = call.name.contains(HOLE)
        && (pattern!(r"\.(?:py|[cm]?[jt]s|rb|php|pl)$").is_match(call.word(0))
            || call.has(["-", "-c"]));
    if !is_interpreter && !takes_script {
        return Ok(false);
    }
    let language = if call.name.starts_with("py") || call.name.contains(HOLE) {
        Language::Python
    } else {
        Language::Other
    };
    let inline_flags: &[&str] = match call.name {
        "php" => &["-r"],
        _ if language == Language::Python => &["-c"],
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
    let (text, arguments) = match (inline, file) {
        _ if call.has(["--test", "--check"]) && inline.is_none()
            || call.is("bun test")
            || call.is("deno test") =>
        {
            return Ok(true);
        }
        (Some(at), _) => match call.arguments[at + 1..].split_first() {
            Some((text, rest)) => (text.clone(), rest),
            None => return Ok(true),
        },
        (_, Some(at)) if !call.arguments[..at].iter().any(|word| word == "-") => {
            run_script_file(context, &call.arguments[at], &call.arguments[at + 1..], io)?;
            return Ok(true);
        }
        _ => (
            String::from_utf8_lossy(&io.input.borrow().bytes).into_owned(),
            call.arguments.get(1..).unwrap_or_default(),
        ),
    };
    let script = Script {
        text: &text,
        language,
        path: "",
        arguments,
        environment: &context.environment(),
    };
    scan_with_imports(context, &script, io).map(|()| true)
}

fn run_script_file(
    context: &mut impl LauncherContext,
    word: &str,
    arguments: &[String],
    io: &Io,
) -> Flow<()> {
    let path = context.file(word);
    // Of a Go package, only what the sessions wrote may be a one-off script. The rest is the
    // product.
    let in_package = known_files(context, &path)
        .into_iter()
        .find(|(file, entry)| {
            file.parent().as_ref() == Some(&path)
                && file.ends_with("/main.go")
                && entry.version.is_changed()
        });
    let entry = in_package.map_or_else(|| context.entry(&path), |(_, entry)| entry);
    let Some(bytes) = entry.bytes() else {
        let kind = if path.extension().is_empty() {
            ProgramKind::Installed
        } else {
            ProgramKind::Script
        };
        judge_by_words(
            context,
            ProgramCall {
                name: path.name(),
                arguments,
            },
            kind,
        );
        return Ok(());
    };
    let script = Script {
        text: &String::from_utf8_lossy(bytes),
        language: if path.extension() == "py" {
            Language::Python
        } else {
            Language::Other
        },
        path: &path,
        arguments,
        environment: &context.environment(),
    };
    scan_with_imports(context, &script, io)
}

/// Doubts what a script writes, and what its uncommitted helpers do. The project's other modules are
/// mostly the product, of which a script uses a small part, so only the output tells of their writes.
fn scan_with_imports(context: &mut impl LauncherContext, script: &Script<'_>, io: &Io) -> Flow<()> {
    let mut writes = scan(context, script, io)?;
    let imports = pattern!(
        r#"(?:require\(|import\(|from |import |require_relative )["'](\.\.?/[^"'\n]+)["']"#
    );
    let folder = if script.path.is_empty() {
        ".".to_owned()
    } else {
        format!("{}/..", script.path)
    };
    for import in imports.captures_iter(script.text) {
        context.tick()?;
        let ends = [
            "",
            ".js",
            ".ts",
            ".mjs",
            ".cjs",
            ".rb",
            "/index.js",
            "/index.ts",
        ];
        let mut paths = ends
            .iter()
            .map(|end| context.file(&format!("{folder}/{}{end}", &import[1])));
        let Some((path, bytes)) =
            paths.find_map(|path| Some((path.clone(), context.entry(&path).bytes()?.clone())))
        else {
            continue;
        };
        let world = context.world();
        if !world.head_tree().get(&world.context, &path).exists()
            && world.get(&path).version.is_changed()
        {
            let text = &String::from_utf8_lossy(&bytes);
            writes |= scan(
                context,
                &Script {
                    text,
                    path: &path,
                    ..*script
                },
                io,
            )?;
        }
    }
    let name = script.path.rsplit('/').next().unwrap_or_default();
    let uses_other_code = pattern!(r"\b(?:import|require\w*|use|include)\b").is_match(script.text);
    match (uses_other_code && !only_looks(name), writes) {
        (false, _) => {}
        (true, true) => drop(heed_named_claims(context)),
        (true, false) => heed_claims(context, ProgramKind::Script),
    }
    Ok(())
}

/// Doubts what one file of code writes. False if it has no call that does.
fn scan(context: &mut impl LauncherContext, script: &Script<'_>, io: &Io) -> Flow<bool> {
    let doubt = context.new_doubt(CommandProblem::RanWritingScript);
    let takes_arguments =
        pattern!(r"argv|ARGV|argparse|\bflag\.|os\.Args|cobra|Deno\.args").is_match(script.text);
    let walks = pattern!(r"(?i)readdir|glob|\bwalk|listdir|iterdir|scandir").is_match(script.text);
    let targets = script.targets();
    for target in &targets {
        context.tick()?;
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
            judge_arguments(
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
    doubt_started_commands(context, script, &doubt, io)?;
    Ok(!targets.is_empty())
}

/// Doubts what the commands change that a script may start.
pub fn doubt_started_commands(
    context: &mut impl LauncherContext,
    script: &Script<'_>,
    doubt: &Arc<Doubt>,
    io: &Io,
) -> Flow<()> {
    let (unknown, known): (Vec<String>, Vec<String>) = script
        .commands()
        .into_iter()
        .partition(|command| command.trim_start_matches(['\'', '"']).starts_with(HOLE));
    let folder = context.cwd().clone();
    let was_followed = known.is_empty() || run_doubtfully(context, &known, &folder, doubt, io)?;
    let has_other_ways =
        pattern!(r"child_process|\bsystem\b|\$`|from subprocess").is_match(script.text);
    let names_a_writer = pattern!(
        r#"\bsed\b.{1,4}-i|--write|--fix|["'`](?:mv|cp|rm|patch|tee)\b|\bgit\b.{1,4}(?:apply|checkout|restore|reset|stash)"#
    );
    let is_open = !was_followed || !unknown.is_empty() || (has_other_ways && known.is_empty());
    if is_open && names_a_writer.is_match(script.text) {
        context.doubt_word(".", doubt);
    }
    Ok(())
}
