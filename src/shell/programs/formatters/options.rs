//! Turns a recorded call into an `Invocation`, whose arguments come from the lists here.
//!
//! A call with any other flag is not run, since the flag may change the result or name a program.

use super::known::Known;
use crate::base::paths::{AbsPath, is_absolute};
use crate::base::text::pattern;
use crate::model::formatting::{Formatter, Invocation, RecordedVersion};
use crate::shell::programs::ProgramCall;
use crate::shell::state::is_marked;

type Names = &'static [&'static str];

/// The flags of one formatter that we understand.
struct Recognised {
    /// These change the result, and are passed on.
    switches: Names,
    valued: Names,
    /// These only say whether to write, or what to print.
    dropped: Names,
    dropped_valued: Names,
    /// These name a configuration file.
    configs: Names,
}

#[rustfmt::skip]
const PRETTIER: Recognised = Recognised {
    switches: &[
        "--single-quote", "--no-semi", "--use-tabs", "--no-bracket-spacing", "--jsx-single-quote",
        "--bracket-same-line", "--no-config", "--no-editorconfig", "--require-pragma",
        "--insert-pragma",
    ],
    valued: &[
        "--print-width", "--tab-width", "--trailing-comma", "--arrow-parens", "--end-of-line",
        "--prose-wrap", "--quote-props", "--parser",
    ],
    dropped: &[
        "--write", "-w", "--list-different", "-l", "--check", "-c", "--cache", "--no-color",
        "--ignore-unknown", "-u", "-uw", "-wu", "--no-error-on-unmatched-pattern",
    ],
    dropped_valued: &["--log-level", "--loglevel", "--cache-location", "--cache-strategy"],
    configs: &["--config", "--ignore-path"],
};

#[rustfmt::skip]
const BIOME: Recognised = Recognised {
    switches: &["--write", "--fix", "--unsafe", "--apply", "--apply-unsafe"],
    valued: &[
        "--indent-style", "--indent-width", "--line-width", "--line-ending", "--quote-style",
        "--semicolons", "--linter-enabled", "--formatter-enabled", "--assist-enabled",
        "--organize-imports-enabled",
    ],
    dropped: &["--no-errors-on-unmatched", "--error-on-warnings", "--verbose"],
    dropped_valued: &[
        "--colors", "--max-diagnostics", "--diagnostic-level", "--reporter", "--log-level",
        "--files-ignore-unknown",
    ],
    configs: &[],
};

#[rustfmt::skip]
const ESLINT: Recognised = Recognised {
    switches: &["--no-ignore", "--no-inline-config", "--quiet"],
    valued: &["--fix-type"],
    dropped: &[
        "--fix", "--cache", "--color", "--no-color", "--no-warn-ignored",
        "--no-error-on-unmatched-pattern",
    ],
    dropped_valued: &["--ext", "--max-warnings", "--format", "-f", "--cache-location"],
    configs: &["--config", "-c", "--ignore-path"],
};

#[rustfmt::skip]
const RUFF: Recognised = Recognised {
    switches: &[
        "--fix", "--fix-only", "--unsafe-fixes", "--no-unsafe-fixes", "--preview", "--no-preview",
        "--force-exclude", "--isolated",
    ],
    valued: &[
        "--select", "--extend-select", "--ignore", "--fixable", "--unfixable", "--line-length",
        "--target-version",
    ],
    dropped: &[
        "-q", "--quiet", "-s", "--silent", "--no-cache", "-n", "--exit-zero", "-e", "--show-fixes",
        "--exit-non-zero-on-fix", "--exit-non-zero-on-format", "--statistics",
    ],
    dropped_valued: &["--output-format"],
    configs: &["--config"],
};

#[rustfmt::skip]
const BLACK: Recognised = Recognised {
    switches: &[
        "-S", "--skip-string-normalization", "-C", "--skip-magic-trailing-comma", "--preview",
        "--fast", "--safe",
    ],
    valued: &["-l", "--line-length", "-t", "--target-version"],
    dropped: &["-q", "--quiet", "-v", "--verbose"],
    dropped_valued: &[],
    configs: &["--config"],
};

const GO: Recognised = Recognised {
    switches: &["-s", "-format-only"],
    valued: &["-local"],
    dropped: &["-w", "-l", "-e"],
    dropped_valued: &[],
    configs: &[],
};

const RUST: Recognised = Recognised {
    switches: &[],
    valued: &["--edition", "--style-edition"],
    dropped: &["--all", "-q", "--quiet", "-v", "--verbose", "-l"],
    dropped_valued: &["-p", "--package"],
    configs: &["--config-path"],
};

fn recognised(known: Known) -> Option<(Formatter, &'static Recognised)> {
    Some(match known.command {
        "biome" => (Formatter::Biome, &BIOME),
        "black" => (Formatter::Black, &BLACK),
        "eslint" => (Formatter::Eslint, &ESLINT),
        "gofmt" | "go fmt" => (Formatter::Gofmt, &GO),
        "goimports" => (Formatter::Goimports, &GO),
        "prettier" => (Formatter::Prettier, &PRETTIER),
        "ruff" | "ruff check" => (Formatter::RuffCheck, &RUFF),
        "ruff format" => (Formatter::RuffFormat, &RUFF),
        "rustfmt" | "cargo fmt" => (Formatter::Rustfmt, &RUST),
        _ => return None,
    })
}

/// Whether the word after `flag` is its value, and so no file to format.
pub fn takes_value(known: Known, flag: &str) -> bool {
    #[rustfmt::skip]
    const COMMON: Names = &[
        "--config", "--ignore-path", "--ignore-pattern", "--exclude", "--extend-exclude",
        "--select", "--ignore", "--ext", "--line-length", "--log-level", "--max-warnings",
        "--timeout", "--plugin", "--rule", "--style", "-local", "--profile",
    ];
    let is_own = |(_, flags): (_, &Recognised)| {
        [flags.valued, flags.dropped_valued, flags.configs]
            .iter()
            .any(|names| names.contains(&flag))
    };
    COMMON.contains(&flag) || recognised(known).is_some_and(is_own)
}

pub(super) fn invocation(
    call: ProgramCall<'_>,
    known: Known,
    folder: &AbsPath,
    version: RecordedVersion,
) -> Option<Invocation> {
    let (formatter, flags) = recognised(known).filter(|_| !is_marked(folder))?;
    let subcommand = match formatter {
        Formatter::Biome => Some(listed(&["check", "format", "lint"], call.word(0))?),
        Formatter::RuffCheck => Some("check"),
        Formatter::RuffFormat => Some("format"),
        _ => None,
    };
    let mut invocation = Invocation {
        formatter,
        options: subcommand.into_iter().map(str::to_owned).collect(),
        config_options: Vec::new(),
        folder: folder.clone(),
        version,
        is_through_cargo: call.name == "cargo",
    };
    let mut words = call.arguments.iter().map(String::as_str);
    while let Some(word) = words.next() {
        // `+nightly` picks a toolchain, and `!` starts a pattern of files to leave out.
        if !word.starts_with(['-', '+', '!']) || word == "--" {
            continue;
        }
        let (flag, attached) = match word.split_once('=') {
            Some((flag, value)) => (flag, Some(value)),
            None => (word, None),
        };
        if let Some(switch) = listed(flags.switches, word) {
            invocation.options.push(switch.to_owned());
        } else if let Some(flag) = listed(flags.valued, flag) {
            let value = attached.or_else(|| words.next())?;
            if !is_plain_value(flag, value) {
                return None;
            }
            invocation.options.extend([flag, value].map(str::to_owned));
        } else if let Some(flag) = listed(flags.configs, flag) {
            let file = attached
                .or_else(|| words.next())
                .filter(|file| !is_marked(file) && !file.contains('='))?;
            let path = if is_absolute(file) {
                AbsPath::new(file)
            } else {
                folder.join(file)
            };
            invocation.config_options.push((flag, path));
        } else if flags.dropped_valued.contains(&flag) {
            attached.or_else(|| words.next())?;
        } else if !flags.dropped.contains(&word) {
            return None;
        }
    }
    Some(invocation)
}

/// Our own copy of `word`, if it is on the list.
fn listed(names: Names, word: &str) -> Option<&'static str> {
    names.iter().copied().find(|name| *name == word)
}

/// Whether a value can be neither a flag nor a path. `-local` takes the start of an import path.
fn is_plain_value(flag: &str, value: &str) -> bool {
    pattern!(r"^[[:alnum:]][[:alnum:],._/-]{0,199}$").is_match(value)
        && (flag == "-local" || !value.contains('/'))
}
