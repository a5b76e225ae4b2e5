//! Formatters and fixers. They doubt the files that they were pointed at and can read.

use std::sync::Arc;

use super::ProgramCall;
use super::marks::doubt_existing;
use super::read_only::is_cluster_with;
use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::facts::reason::{CommandReason, FormatterRun};
use crate::model::entry::{Cause, Doubt, Entry};
use crate::model::tree::Extensions;
use crate::shell::context::FileContext;
use crate::shell::dispatch::program_name;
use Writes::{Unless, With};

const SCRIPTS: &[&str] = &[
    "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte", "astro",
];
const STYLES: &[&str] = &["css", "scss", "sass", "less", "vue", "svelte"];
pub const WEB: &[&str] = &[
    "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte", "astro", "css", "scss",
    "less", "html", "json", "jsonc", "json5", "md", "mdx", "yaml", "yml", "graphql", "gql",
];
const BIOME: &[&str] = &[
    "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte", "astro", "css", "html",
    "json", "jsonc", "graphql", "gql",
];
const PYTHON: &[&str] = &["py", "pyi", "ipynb"];
const C: &[&str] = &[
    "c", "h", "cc", "cpp", "cxx", "hh", "hpp", "m", "mm", "cu", "java", "proto",
];

/// When a formatter changes files.
enum Writes {
    With(&'static [&'static str]),
    Unless(&'static [&'static str]),
}

const CHECKS: &[&str] = &[
    "--check",
    "--diff",
    "-check",
    "--check-only",
    "--check-formatted",
    "--verify-no-changes",
    "--lint",
    "--stdout",
    "--list-different",
];

/// Each command, when it writes, and the extensions that it reads. Empty means any.
const FORMATTERS: &[(&str, Writes, &[&str])] = &[
    ("autoflake", With(&["-i", "--in-place"]), PYTHON),
    ("autopep8", With(&["-i", "--in-place"]), PYTHON),
    (
        "biome",
        With(&["--write", "--fix", "--apply", "--apply-unsafe"]),
        BIOME,
    ),
    ("black", Unless(CHECKS), PYTHON),
    ("buf format", With(&["-w", "--write"]), &["proto"]),
    ("cargo clippy", With(&["--fix"]), &["rs"]),
    ("cargo fix", Unless(&[]), &["rs"]),
    ("cargo fmt", Unless(CHECKS), &["rs"]),
    ("clang-format", With(&["-i"]), C),
    ("clang-tidy", With(&["--fix", "-fix", "--fix-errors"]), C),
    ("codespell", With(&["-w", "--write-changes"]), &[]),
    ("dart fix", With(&["--apply"]), &["dart"]),
    ("dart format", Unless(&["-o", "--output"]), &["dart"]),
    ("deno fmt", Unless(CHECKS), WEB),
    ("deno lint", With(&["--fix"]), SCRIPTS),
    ("dos2unix", Unless(&["-i", "--info"]), &[]),
    ("dotnet format", Unless(CHECKS), &["cs", "vb"]),
    ("dprint fmt", Unless(CHECKS), &[]),
    ("eslint", With(&["--fix"]), SCRIPTS),
    ("gci write", Unless(&[]), &["go"]),
    ("go fix", Unless(&["-diff"]), &["go"]),
    ("go fmt", Unless(&["-n"]), &["go"]),
    ("gofmt", With(&["-w"]), &["go"]),
    ("gofumpt", With(&["-w"]), &["go"]),
    ("goimports", With(&["-w"]), &["go"]),
    ("golangci-lint fmt", Unless(&["-d", "--diff"]), &["go"]),
    ("golangci-lint run", With(&["--fix"]), &["go"]),
    ("golines", With(&["-w"]), &["go"]),
    (
        "isort",
        Unless(&["-c", "--check", "--check-only", "--diff"]),
        PYTHON,
    ),
    ("ktlint", With(&["-F", "--format"]), &["kt", "kts"]),
    ("markdownlint", With(&["-f", "--fix"]), &["md"]),
    ("markdownlint-cli2", With(&["--fix"]), &["md"]),
    ("mdformat", Unless(CHECKS), &["md"]),
    ("mix format", Unless(CHECKS), &["ex", "exs", "heex"]),
    ("next lint", With(&["--fix"]), SCRIPTS),
    ("nixfmt", Unless(CHECKS), &["nix"]),
    ("oxfmt", Unless(CHECKS), WEB),
    ("oxlint", With(&["--fix"]), SCRIPTS),
    ("php-cs-fixer fix", Unless(CHECKS), &["php"]),
    ("phpcbf", Unless(&[]), &["php"]),
    ("pint", Unless(&["--test"]), &["php"]),
    ("prettier", With(&["-w", "--write"]), WEB),
    ("pyupgrade", Unless(&[]), PYTHON),
    (
        "rubocop",
        With(&[
            "-a",
            "-A",
            "-x",
            "--autocorrect",
            "--autocorrect-all",
            "--auto-correct",
        ]),
        &["rb", "rake", "gemspec", "ru"],
    ),
    ("ruff check", With(&["--fix", "--fix-only"]), PYTHON),
    ("ruff format", Unless(CHECKS), PYTHON),
    ("ruff", With(&["--fix"]), PYTHON),
    ("rustfmt", Unless(CHECKS), &["rs"]),
    (
        "scalafmt",
        Unless(&["--test", "--check"]),
        &["scala", "sbt"],
    ),
    ("shfmt", With(&["-w", "--write"]), &["sh", "bash", "bats"]),
    ("sqlfluff fix", Unless(&[]), &["sql"]),
    ("standard", With(&["--fix"]), SCRIPTS),
    (
        "standardrb",
        With(&["--fix"]),
        &["rb", "rake", "gemspec", "ru"],
    ),
    ("stylelint", With(&["--fix"]), STYLES),
    ("stylua", Unless(CHECKS), &["lua"]),
    ("swift-format", With(&["-i", "--in-place"]), &["swift"]),
    ("swiftformat", Unless(CHECKS), &["swift"]),
    ("swiftlint", With(&["--fix", "--autocorrect"]), &["swift"]),
    ("taplo fmt", Unless(CHECKS), &["toml"]),
    ("taplo format", Unless(CHECKS), &["toml"]),
    ("terraform fmt", Unless(CHECKS), &["tf", "tfvars"]),
    ("tofu fmt", Unless(CHECKS), &["tf", "tfvars"]),
    ("typos", With(&["-w", "--write-changes"]), &[]),
    ("unix2dos", Unless(&["-i", "--info"]), &[]),
    ("yapf", With(&["-i", "--in-place"]), PYTHON),
    ("zig fmt", Unless(CHECKS), &["zig", "zon"]),
];

/// Flags whose value is no file to format.
#[rustfmt::skip]
const VALUED: &[&str] = &[
    "--config", "--ignore-path", "--ignore-pattern", "--exclude", "--extend-exclude", "--select",
    "--ignore", "--ext", "--line-length", "--edition", "--log-level", "--max-warnings", "--timeout",
    "--plugin", "--parser", "--rule", "--style", "-local", "--profile",
];

fn formatter(call: ProgramCall<'_>) -> Option<(&'static str, bool, Extensions)> {
    let (command, writes, extensions) = FORMATTERS.iter().find(|(command, ..)| call.is(command))?;
    let writes = match writes {
        With(flags) => {
            call.has(*flags)
                || (flags.contains(&"-w")
                    && call
                        .arguments
                        .iter()
                        .any(|word| word.len() < 5 && is_cluster_with(word, ['w'])))
        }
        Unless(flags) => !call.has(*flags) && !call.arguments.iter().any(|word| word == "-"),
    };
    Some((
        command,
        writes,
        Some(*extensions).filter(|extensions| !extensions.is_empty()),
    ))
}

pub fn only_checks(call: ProgramCall<'_>) -> bool {
    formatter(call).is_some_and(|(command, writes, _)| !writes && !command.starts_with("cargo"))
}

/// Whether a hook's command may rewrite a file with this extension. Its input is not recorded, so
/// only its words tell.
pub fn may_format(command: &str, output: &str, extension: &str) -> bool {
    const MOST_WORDS: usize = 200;
    let is_break = |c: char| c.is_whitespace() || ";|&()\"'".contains(c);
    let words: Vec<String> = command
        .split(is_break)
        .filter(|word| !word.is_empty())
        .take(MOST_WORDS)
        .map(str::to_owned)
        .collect();
    let at = |index: usize| {
        formatter(ProgramCall {
            name: program_name(&words[index]),
            arguments: &words[index + 1..],
        })
    };
    let known: Vec<_> = (0..words.len()).filter_map(at).collect();
    if known.is_empty() {
        let sounds_like_one =
            pattern!(r"(?i)^(\w+[-_:])*(auto)?(format(ter)?|fmt|prettier|fix)([-_.:]|$)");
        return words
            .iter()
            .any(|word| sounds_like_one.is_match(program_name(word)));
    }
    known.into_iter().any(|(name, writes, extensions)| {
        writes
            && extensions.is_none_or(|extensions| extensions.contains(&extension))
            && !says_no_change(name, output)
    })
}

fn says_no_change(command: &str, output: &str) -> bool {
    let says_so = match command {
        "black" | "ruff format" => pattern!(r"(?m)^\d+ files? left unchanged"),
        "ruff check" => pattern!(r"(?m)^All checks passed!"),
        "biome" => pattern!(r"No fixes applied"),
        _ => return false,
    };
    says_so.is_match(output) && !pattern!(r"(?i)reformatted|fixed").is_match(output)
}

/// Doubts what a formatter may have rewritten. Returns false if the program is not a formatter.
pub(super) fn format_files(context: &mut impl FileContext, call: ProgramCall<'_>) -> bool {
    let Some((command, writes, extensions)) = formatter(call) else {
        return false;
    };
    if !writes || (says_no_change(command, &context.record().output) && ran_once(context, command))
    {
        return call.name != "cargo" || writes;
    }
    let (doubt, unchanged) = (
        formatter_doubt(context, call, command),
        reported_unchanged(context, command),
    );
    for word in format_targets(context, call, command) {
        // Given a file, rustfmt also formats the modules that it declares.
        if call.name == "rustfmt"
            && context
                .read_file(&word)
                .is_some_and(|text| pattern!(r"\bmod \w+;").is_match(&text.into_value().text))
        {
            doubt_existing(context, &format!("{word}/.."), extensions, &doubt);
        }
        doubt_existing(context, &word, extensions, &doubt);
    }
    unchanged
        .into_iter()
        .for_each(|(path, entry)| context.world_mut().set(&path, entry));
    true
}

fn formatter_doubt(context: &impl FileContext, call: ProgramCall<'_>, command: &str) -> Arc<Doubt> {
    let run = FormatterRun {
        name: command.to_owned(),
        arguments: call.arguments.to_vec(),
        folder: context.cwd().clone(),
    };
    let shown = context.shown();
    context
        .world()
        .new_doubt(CommandReason::Formatter { shown, run }, Cause::Other)
}

fn format_targets(context: &impl FileContext, call: ProgramCall<'_>, command: &str) -> Vec<String> {
    let follows_flag = |at: usize| at > 0 && VALUED.contains(&call.arguments[at - 1].as_str());
    let words = call
        .arguments
        .iter()
        .enumerate()
        .filter(|(at, word)| !word.starts_with(['-', '+', '!']) && !follows_flag(*at));
    let may_be_a_path = |word: &&String| {
        let path = context.file(word);
        !word.bytes().all(|byte| byte.is_ascii_alphanumeric())
            || context.entry(&path).exists()
            || context.world().is_folder(&path) == Some(true)
    };
    let named: Vec<String> = words
        .map(|(_, word)| word)
        .skip(command.matches(' ').count())
        .filter(may_be_a_path)
        .cloned()
        .collect();
    match call.name {
        // These find the project's top themselves, and their other words name packages.
        "cargo" | "dotnet" if context.world().context.in_checkout(context.cwd()).is_some() => {
            vec![context.world().context.top.to_string()]
        }
        "cargo" | "dotnet" => vec![".".to_owned()],
        // Without a path these read their input.
        "gofmt" | "gofumpt" | "goimports" | "prettier" | "rustfmt" | "black" | "dos2unix"
            if call.words().next().is_none() =>
        {
            Vec::new()
        }
        _ if named.is_empty() => vec![".".to_owned()],
        _ => named,
    }
}

/// Whether this formatter ran only once, so that its messages in the record are about this run.
fn ran_once(context: &impl FileContext, command: &str) -> bool {
    let text = &context.record().text;
    text.matches(command).count() == 1
        && !pattern!(r"\bdone\b").is_match(text)
        && !context.is_unsure()
}

/// The files that prettier said it left as they were.
fn reported_unchanged(context: &impl FileContext, command: &str) -> Vec<(AbsPath, Entry)> {
    let lines = pattern!(r"(?m)^(.+) \d+ms \(unchanged\)$").captures_iter(&context.record().output);
    let paths = lines
        .filter(|_| ran_once(context, command))
        .map(|found| context.file(&found[1]));
    paths
        .filter_map(|path| {
            Some((
                path.clone(),
                context.world().work.changes.get(&path)?.clone(),
            ))
        })
        .collect()
}
