//! The formatters and fixers that we know: when each one writes, and which files it reads.

use crate::model::tree::Extensions;
use crate::shell::programs::ProgramCall;
use crate::shell::programs::read_only::is_cluster_with;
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

/// A call of a formatter that is in the table.
#[derive(Clone, Copy)]
pub struct Known {
    /// The program with its subcommand, such as `prettier` or `cargo fmt`.
    pub command: &'static str,
    /// This call changes files, rather than only checking them.
    pub writes: bool,
    pub extensions: Extensions,
}

impl Known {
    pub(in crate::shell::programs) fn of(call: ProgramCall<'_>) -> Option<Self> {
        let (command, writes, extensions) =
            FORMATTERS.iter().find(|(command, ..)| call.is(command))?;
        let is_cluster_with_w = |word: &String| word.len() < 5 && is_cluster_with(word, ['w']);
        let writes = match writes {
            With(flags) => {
                call.has(*flags)
                    || (flags.contains(&"-w") && call.arguments.iter().any(is_cluster_with_w))
            }
            Unless(flags) => !call.has(*flags) && !call.arguments.iter().any(|word| word == "-"),
        };
        Some(Self {
            command,
            writes,
            extensions: Some(*extensions).filter(|extensions| !extensions.is_empty()),
        })
    }

    pub fn reads(self, extension: &str) -> bool {
        self.extensions
            .is_none_or(|extensions| extensions.contains(&extension))
    }
}
