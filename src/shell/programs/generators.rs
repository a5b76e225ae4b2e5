//! Scaffolders, code generators and snapshot updates, and programs of which only the words are
//! known.

use std::sync::Arc;

use regex::Regex;

use super::ProgramCall;
use super::claims::{heed_claims, heed_named_claims};
use super::marks::{doubt_existing, known_files, made_by_program, written_by_program};
use super::read_only::{NAMES_OUTPUT, UPDATES_SNAPSHOTS, only_builds};
use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::facts::reason::CommandProblem;
use crate::model::entry::{Doubt, Entry};
use crate::model::tree::Extensions;
use crate::model::tree::{HOLE, PathScope};
use crate::shell::context::{FileContext, ToolContext};

/// A script is often a one-off that edits the files it is given. An installed program seldom is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ProgramKind {
    Script,
    Installed,
}

/// Commands that fill a new folder, named by their next word.
const SCAFFOLDERS: &[&str] = &[
    "cargo init",
    "cargo new",
    "django-admin startapp",
    "django-admin startproject",
    "dotnet new",
    "flutter create",
    "mix new",
    "mix phx.new",
    "nest new",
    "ng new",
    "poetry new",
    "rails new",
    "uv init",
];

/// Commands that add to a project, and the files that they change besides making new ones.
const GENERATORS: &[(&str, &[&str])] = &[
    ("alembic revision", &[]),
    ("buf generate", &[]),
    ("drizzle-kit generate", &["**/_journal.json"]),
    ("go generate", &[]),
    ("husky", &["package.json", ".husky"]),
    ("mix ash.codegen", &[]),
    ("mix ecto.gen.migration", &[]),
    ("mockery", &[]),
    ("prisma db pull", &["**/schema.prisma"]),
    ("prisma format", &["**/schema.prisma"]),
    ("prisma generate", &[]),
    ("prisma migrate", &[]),
    ("protoc", &[]),
    ("rails db:migrate", &["db/schema.rb", "db/structure.sql"]),
    ("rails g", &["config/routes.rb"]),
    ("rails generate", &["config/routes.rb"]),
    (
        "shadcn add",
        &["package.json", "package-lock.json", "pnpm-lock.yaml"],
    ),
    (
        "shadcn init",
        &[
            "package.json",
            "package-lock.json",
            "pnpm-lock.yaml",
            "components.json",
            "tailwind.config.*",
            "**/globals.css",
            "**/index.css",
            "**/lib/utils.ts",
            "**/app/layout.tsx",
        ],
    ),
    ("sqlc generate", &[]),
    ("swag init", &[]),
    (
        "tailwindcss init",
        &["tailwind.config.*", "postcss.config.*"],
    ),
    ("templ generate", &[]),
];

/// These only add files, so they overwrite nothing that an earlier generator made.
const ADDERS: &[&str] = &["alembic", "husky", "rails", "shadcn", "tailwindcss"];

const FORMATS: &[&str] = &[
    "fmt",
    "format",
    "formatter",
    "fix",
    "autofix",
    "prettier",
    "prettify",
    "reformat",
    "tidy",
    "spotlessapply",
];
const GENERATES: &[&str] = &[
    "gen",
    "generate",
    "codegen",
    "regen",
    "regenerate",
    "scaffold",
    "makemigrations",
];
const ONLY_LOOKS: &[&str] = &[
    "check", "test", "tests", "lint", "verify", "validate", "ci", "diff",
];
/// In a script's name, these suggest that it leaves the files it is given alone.
const RUNS: &[&str] = &[
    "bench",
    "benchmark",
    "build",
    "demo",
    "dev",
    "run",
    "serve",
    "start",
    "show",
    "print",
    "list",
    "report",
];

/// Whether a task or script is named like a check.
pub(super) fn only_looks(name: &str) -> bool {
    has_part(name, ONLY_LOOKS)
}

fn has_part(name: &str, parts: &[&str]) -> bool {
    name.to_lowercase()
        .split(|c: char| !c.is_ascii_alphanumeric())
        .any(|part| parts.contains(&part))
}

/// Doubts what a scaffolder or generator writes. Returns false if the program is not one that we
/// know.
pub(super) fn generate(context: &mut impl ToolContext, call: ProgramCall<'_>) -> bool {
    let is_starter = matches!(call.name, "npm" | "pnpm" | "yarn" | "bun")
        && matches!(call.word(0), "create" | "init");
    let named = SCAFFOLDERS
        .iter()
        .find(|command| call.is(command))
        .map(|_| 1);
    if let Some(own_words) = named
        .or(is_starter.then_some(2))
        .or(call.name.starts_with("create-").then_some(0))
    {
        let folder = context.file(
            Some(call.word(own_words))
                .filter(|word| !word.is_empty())
                .unwrap_or("."),
        );
        let doubt = context.new_doubt(CommandProblem::MayHaveWritten);
        context
            .world_mut()
            .doubt_scope(&PathScope::all_of(folder), &doubt);
        mark_reported_files(context);
        return true;
    }
    let Some((_, changed)) = GENERATORS.iter().find(|(command, _)| call.is(command)) else {
        return false;
    };
    let doubt = context.new_doubt(CommandProblem::MayHaveChanged);
    changed
        .iter()
        .for_each(|word| doubt_existing(context, word, None, &doubt));
    if call.is("shadcn add") {
        // Without that flag, it asks before it replaces a component.
        let is_forced = call.has(["-o", "--overwrite"]);
        let components = if is_forced {
            vec!["*"]
        } else {
            call.words().skip(1).collect()
        };
        for name in components {
            doubt_existing(context, &format!("**/components/ui/{name}.*"), None, &doubt);
        }
    }
    heed_named_claims(context);
    if ADDERS.contains(&call.name) {
        mark_reported_files(context);
    } else {
        doubt_generated(context);
    }
    true
}

/// A generator overwrites what a generator made, as a file's name or first lines show.
fn doubt_generated(context: &mut impl FileContext) {
    let doubt = context.new_doubt(CommandProblem::MayHaveRegenerated);
    let names = pattern!(
        r"(?i)generated|/gen/|[._](?:gen|g|pb|pb2|templ|string|freezed)\.|mock|swagger|openapi"
    );
    doubt_marked(
        context,
        names,
        pattern!(
            r"(?i)\A(?s:.){0,600}(?:@generated|auto-?generated|(?:code|file|was|is) generated|(?m:^\W*)generated (?:by|from|with)|do not edit)"
        ),
        &doubt,
    );
    for name in ["generated", "_gen.", ".gen.", ".pb."] {
        doubt_existing(context, &format!("./{HOLE}{name}{HOLE}"), None, &doubt);
    }
    mark_reported_files(context);
}

/// Doubts the known files of the project whose path or text matches.
fn doubt_marked(context: &mut impl FileContext, names: &Regex, marks: &Regex, doubt: &Arc<Doubt>) {
    let top = context.world().context.top.clone();
    let folder = if context.cwd().is_within(&top) {
        top
    } else {
        context.cwd().clone()
    };
    for (path, entry) in known_files(context, &folder) {
        let is_named = names.is_match(&path[PathScope::all_of(folder.clone()).folder().len()..]);
        if is_named
            || entry
                .bytes()
                .is_some_and(|bytes| marks.is_match(&String::from_utf8_lossy(bytes)))
        {
            context.world_mut().doubt(&path, doubt);
        }
    }
}

/// Marks the files that the output says were written.
fn mark_reported_files(context: &mut impl FileContext) {
    let reports = pattern!(
        r"(?mi)^\W*(?:creat(?:e|ed|ing)|wrote|writing|generat(?:ed|ing)|updat(?:e|ed|ing))(?: file| to)?:? +([\w@./\[\]-]+\.[a-z]\w*)\s*$"
    );
    let record = context.record();
    let paths: Vec<AbsPath> = reports
        .captures_iter(&record.output)
        .map(|found| context.file(&found[1]))
        .collect();
    let lists = pattern!(r"(?m)(?:Created|Updated) \d+ files?:\n((?: +- .+\n?)+)")
        .captures_iter(&record.output);
    let listed: Vec<AbsPath> = lists
        .flat_map(|found| {
            found[1]
                .lines()
                .map(|line| context.file(line.trim_start_matches([' ', '-'])))
                .collect::<Vec<_>>()
        })
        .collect();
    for path in paths
        .into_iter()
        .chain(listed)
        .filter(|path| path.contains('/') && !path.contains(HOLE))
    {
        written_by_program(context, &path);
    }
}

pub(super) fn update_snapshots(context: &mut impl FileContext, call: ProgramCall<'_>) {
    let is_asked_by_variable = context
        .variable_names()
        .any(|name| pattern!(r"^(?:UPDATE_\w+|\w+_UPDATE|BLESS)$").is_match(name));
    let runs_tests = has_part(
        call.name,
        &["jest", "vitest", "pytest", "playwright", "ava"],
    ) || call.words().take(2).any(|word| has_part(word, &["test"]));
    if !(call.is("cargo insta")
        || (runs_tests && (call.has(UPDATES_SNAPSHOTS) || is_asked_by_variable)))
    {
        return;
    }
    let doubt = context.new_doubt(CommandProblem::MayHaveUpdatedSnapshot);
    let top = context.world().context.top.clone();
    let known = known_files(context, &top);
    let says = |entry: &Entry, marks: &Regex| {
        entry
            .bytes()
            .is_some_and(|bytes| marks.is_match(&String::from_utf8_lossy(bytes)))
    };
    // Where the expected files have a suffix of their own, the rest of the test data is input.
    let suffix = pattern!(r"\.golden\b");
    let has_suffix = known
        .iter()
        .any(|(path, entry)| suffix.is_match(path) || says(entry, suffix));
    for (path, entry) in &known {
        let name = path.below(&top).unwrap_or_default();
        let is_test =
            pattern!(r"(?:_test\.go|[._](?:test|spec)\.[jt]sx?|/test_\w+\.py)$").is_match(path);
        let is_expected = pattern!(r"snapshot|\.snap|golden|\.ambr$").is_match(name)
            || (name.contains("testdata/") && !has_suffix);
        if (is_expected && !is_test)
            || says(entry, pattern!(r"InlineSnapshot|snapshot!\(|expect!\["))
        {
            context.world_mut().doubt(path, &doubt);
        }
    }
    for end in [
        "golden",
        ".golden.*",
        "goldens",
        ".snap",
        "snapshots",
        "snapshots__",
    ] {
        doubt_existing(context, &format!("*{end}"), None, &doubt);
    }
}

/// Doubts what a task or script of this name would usually change. False if the name tells of no
/// change.
pub(super) fn judge_by_name(
    context: &mut impl FileContext,
    name: &str,
    extensions: Extensions,
    arguments: &[String],
) -> bool {
    let call = ProgramCall { name, arguments };
    let fixes = call.has(["--fix", "--write"]) || has_part(name, &["fix", "autofix"]);
    if fixes || (has_part(name, FORMATS) && !has_part(name, ONLY_LOOKS) && !call.has("--check")) {
        let doubt = context.new_doubt(CommandProblem::MayHaveRewritten);
        let named: Vec<&str> = call
            .words()
            .filter(|word| word.contains(['.', '/', HOLE]))
            .collect();
        // A task may well add its arguments to paths of its own.
        for word in named.into_iter().chain(["."]) {
            doubt_existing(context, word, extensions, &doubt);
        }
        return true;
    }
    let generates = has_part(name, GENERATES) && !has_part(name, ONLY_LOOKS);
    if generates {
        doubt_generated(context);
    }
    generates
}

/// Marks the files that flags such as `-o` name, and gives their words.
pub(super) fn mark_outputs<'w>(
    context: &mut impl FileContext,
    call: ProgramCall<'w>,
) -> Vec<&'w str> {
    let outputs = call.arguments.iter().enumerate().filter_map(|(at, word)| {
            let (flag, value) = word.split_once('=').or_else(|| Some((word, call.arguments.get(at + 1)?)))?;
            let names_output =
                pattern!(r"^(?:-o|-coverprofile|--junitxml|--?out(?:put)?(?:-?[fF]ile|-?[dD]ir|-json|-md|-path)?)$")
                    .is_match(flag);
            Some(value).filter(|value| {
                names_output && value.contains(['.', '/', HOLE]) && !value.contains('=') && !value.starts_with('-')
            })
        });
    let outputs: Vec<&str> = outputs.collect();
    for word in &outputs {
        made_by_program(context, word);
    }
    outputs
}

/// Guesses from its name, arguments and output what an unknown program may have changed.
pub(super) fn judge_by_words(
    context: &mut impl ToolContext,
    call: ProgramCall<'_>,
    kind: ProgramKind,
) {
    let verb = call.word(0);
    if call.name.contains(HOLE)
        && !context.is_unsure()
        && !only_looks(verb)
        && !has_part(verb, RUNS)
    {
        let doubt = context.new_doubt(CommandProblem::UnknownProgram);
        return context.doubt_word(".", &doubt);
    }
    let before = context.world().clone();
    judge_arguments(context, call, kind);
    if only_looks(call.name) || only_looks(verb) && !verb.contains(['.', '/']) {
        return;
    }
    if kind == ProgramKind::Script
        && !context.world().touched_since(&before).is_empty()
        && call.words().next().is_some()
    {
        // What it was given explains a report that names no file.
        heed_named_claims(context);
    } else {
        heed_claims(context, kind);
    }
}

pub(super) fn judge_arguments(
    context: &mut impl FileContext,
    call: ProgramCall<'_>,
    kind: ProgramKind,
) {
    let outputs = mark_outputs(context, call);
    let named: Vec<&str> = call
        .words()
        .filter(|word| !outputs.contains(word) && context.entry(&context.file(word)).exists())
        .collect();
    // Beside an output, `-i` names the input, and `-w` watches it.
    let names_input = !outputs.is_empty() || call.has(NAMES_OUTPUT) || call.name == "tailwindcss";
    let rewrites = call.has(["--in-place", "--inplace", "--write", "--fix"])
        || (call.has(["-i", "-w"]) && !only_builds(call) && !names_input);
    let stem = pattern!(r"\.\w{1,2}$|\.(?:mjs|cjs|bash|php)$").replace(call.name, "");
    let stem = &*stem;
    let may_edit = kind == ProgramKind::Script
        && !has_part(stem, ONLY_LOOKS)
        && !has_part(stem, RUNS)
        && outputs.is_empty();
    let verb = Some(call.word(0))
        .filter(|word| pattern!(r"^[\w:-]+$").is_match(word))
        .unwrap_or_default();
    if !named.is_empty() && (rewrites || may_edit || has_part(verb, FORMATS)) {
        let doubt = context.new_doubt(CommandProblem::PassedAsArgument);
        named
            .into_iter()
            .for_each(|word| doubt_existing(context, word, None, &doubt));
    } else {
        judge_by_name(context, &format!("{stem} {verb}"), None, call.arguments);
    }
}
