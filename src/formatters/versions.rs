//! Tells whether an installed formatter has the version that the session ran.

use std::collections::BTreeSet;

use regex::Regex;

use super::installed::{Installed, folders_up_to_top, on_path, program_in};
use super::{Problem, process};
use crate::base::paths::RealPath;
use crate::base::text::pattern;
use crate::model::formatting::{Formatter, Invocation, RecordedVersion};
use crate::model::world::World;

const UNKNOWN: &str = "of unknown version";

/// Asks a program for its version.
pub fn ask(installed: &Installed) -> Result<String, Problem> {
    let scratch = tempfile::tempdir()?;
    let mut command = match installed.formatter {
        // Go's tools have no such flag, but `go` reads the version out of their binaries.
        Formatter::Gofmt | Formatter::Goimports => {
            let real = installed.path.real_path()?;
            let beside = real.parent().and_then(|folder| program_in(folder, "go"));
            let Some(go) = beside.or_else(|| on_path("go")) else {
                return Ok(UNKNOWN.to_owned());
            };
            let mut command = process::command(&go, scratch.path());
            command.args(["version", "-m"]).arg(real);
            command
        }
        _ => {
            let mut command = process::command(&installed.path, scratch.path());
            command.arg("--version");
            command
        }
    };
    let finished = process::run(&mut command, b"")?;
    let number = match installed.formatter {
        Formatter::Gofmt => pattern!(r": go(\d+\.\d+(?:\.\d+)?)"),
        Formatter::Goimports => pattern!(r"golang\.org/x/tools\s+v(\d+\.\d+\.\d+)"),
        _ if finished.code != Some(0) => return Err(finished.failure()),
        _ => pattern!(r"(\d+\.\d+\.\d+(?:-(?:alpha|beta|rc|nightly)[\w.]*)?)"),
    };
    let output = String::from_utf8_lossy(&finished.output);
    let found = number.captures(&output);
    Ok(found.map_or(UNKNOWN.to_owned(), |found| found[1].to_owned()))
}

pub fn is_recorded(
    world: &World,
    invocation: &Invocation,
    installed: &Installed,
    version: &str,
) -> bool {
    match &invocation.version {
        RecordedVersion::Unknown => false,
        RecordedVersion::Exactly(recorded) => recorded == version,
        RecordedVersion::OfProject => {
            let pinned = pinned(world, invocation);
            // gofmt changes only with a release of the language, such as 1.26.
            let is_it = |pin: &String| {
                pin == version
                    || (invocation.formatter == Formatter::Gofmt
                        && version.starts_with(&format!("{pin}.")))
            };
            if pinned.is_empty() {
                installed.is_in_checkout
            } else {
                pinned.iter().all(is_it)
            }
        }
    }
}

/// The versions in the first file that pins the formatter, as the project was at the time.
fn pinned(world: &World, invocation: &Invocation) -> BTreeSet<String> {
    let Some((files, pins)) = pin_files(invocation.formatter) else {
        return BTreeSet::new();
    };
    for folder in folders_up_to_top(world, &invocation.folder) {
        for name in files {
            let entry = world.get(&folder.join(name));
            let Some(bytes) = entry.bytes() else { continue };
            let versions: BTreeSet<String> = pins
                .captures_iter(&String::from_utf8_lossy(bytes))
                .map(|found| found[1].to_owned())
                .collect();
            if !versions.is_empty() {
                return versions;
            }
        }
    }
    BTreeSet::new()
}

/// The files that may pin a formatter's version, and a pattern that finds it in any of them.
fn pin_files(formatter: Formatter) -> Option<(&'static [&'static str], &'static Regex)> {
    #[rustfmt::skip]
    const NODE: &[&str] = &[
        "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "package.json",
    ];
    #[rustfmt::skip]
    const PYTHON: &[&str] = &[
        "uv.lock", "poetry.lock", "pdm.lock", "pyproject.toml", "requirements-dev.txt",
        "requirements_dev.txt", "requirements.txt",
    ];
    const GO: &[&str] = &["mise.toml", ".mise.toml", ".tool-versions", "go.mod"];
    macro_rules! node {
        ($name:literal) => {
            pattern!(concat!(
                r#"(?m)(?:"node_modules/"#,
                $name,
                r#"": \{\s*"version": ""#,
                r#"|^"?"#,
                $name,
                r#"@.*:\r?\n +version:? "?"#,
                r#"|^  '?/?"#,
                $name,
                r#"@|\[""#,
                $name,
                r#"@|""#,
                $name,
                r#"": "=?"#,
                r")(\d+\.\d+\.\d+[\w.-]*)"
            ))
        };
    }
    macro_rules! python {
        ($name:literal) => {
            pattern!(concat!(
                r#"(?m)(?:^name = ""#,
                $name,
                r#""\r?\nversion = "|(?:^|["'])"#,
                $name,
                r" ?== ?)(\d+\.\d+\.\d+)"
            ))
        };
    }
    Some(match formatter {
        Formatter::Biome => (NODE, node!("@biomejs/biome")),
        Formatter::Eslint => (NODE, node!("eslint")),
        Formatter::Prettier => (NODE, node!("prettier")),
        Formatter::Black => (PYTHON, python!("black")),
        Formatter::RuffCheck | Formatter::RuffFormat => (PYTHON, python!("ruff")),
        Formatter::Gofmt => (GO, pattern!(r"(?m)^(?:go|golang) [^\d\n]*(\d+\.\d+)")),
        Formatter::Goimports | Formatter::Rustfmt => return None,
    })
}
