//! Whether a file parses. Its code is never run: each checker only reads it from standard input.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use serde::Serialize;
use serde::de::IgnoredAny;

use super::parser_process::{Language, ParserProcess};
use crate::base::text::{one_line, pattern};

#[derive(Clone, Serialize)]
#[serde(tag = "result", rename_all = "kebab-case")]
pub enum Syntax {
    Valid {
        checker: &'static str,
    },
    Invalid {
        checker: &'static str,
        message: String,
    },
    NotInstalled {
        checker: &'static str,
    },
    NoChecker,
}

/// Starts Node.js and Python when a file first needs them, and keeps them for the later files.
#[derive(Default)]
pub struct Checkers {
    node: Mutex<Parser>,
    python: Mutex<Parser>,
}

#[derive(Default)]
enum Parser {
    #[default]
    NotStarted,
    NotInstalled,
    Running(ParserProcess),
}

impl Checkers {
    pub fn check(&self, path: &str, bytes: &[u8]) -> Syntax {
        let name = path.rsplit('/').next().unwrap_or(path);
        let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
        let text = String::from_utf8_lossy(bytes);
        let text = text.trim_start_matches('\u{feff}');
        let runs_with = |programs: &[&str]| {
            text.strip_prefix("#!")
                .and_then(|rest| rest.lines().next())
                .is_some_and(|line| line.split(['/', ' ']).any(|word| programs.contains(&word)))
        };
        // The tools that read these JSON files allow comments in them.
        let is_relaxed_json =
            pattern!(r"(^|/)([jt]sconfig[^/]*|\.vscode/[^/]+|\.?devcontainer|\.eslintrc)\.json$")
                .is_match(path);
        match extension {
            "json" | "ipynb" if !is_relaxed_json => verdict(
                "JSON",
                serde_json::from_str::<IgnoredAny>(text)
                    .err()
                    .map(|error| error.to_string()),
            ),
            "toml" => verdict(
                "TOML",
                text.parse::<toml::Table>()
                    .err()
                    .map(|error| error.message().to_owned()),
            ),
            "js" | "mjs" | "cjs" => self.check_javascript(extension, bytes),
            _ if extension == "py" || runs_with(&["python", "python3"]) => {
                self.parse(Language::Python, bytes)
            }
            _ if runs_with(&["bash", "sh"])
                || (matches!(extension, "sh" | "bash") && !text.starts_with("#!")) =>
            {
                check_bash(bytes)
            }
            _ => Syntax::NoChecker,
        }
    }

    fn check_javascript(&self, extension: &str, bytes: &[u8]) -> Syntax {
        let language = match extension {
            "cjs" => Language::CommonJs,
            _ => Language::EsModule,
        };
        let is_common_js = || matches!(self.parse(Language::CommonJs, bytes), Syntax::Valid { .. });
        match self.parse(language, bytes) {
            Syntax::Invalid { checker, .. } if extension == "js" && is_common_js() => {
                Syntax::Valid { checker }
            }
            // Node cannot parse JSX, which many projects keep in .js files.
            Syntax::Invalid { message, .. } if message.contains("Unexpected token '<'") => {
                Syntax::NoChecker
            }
            result => result,
        }
    }

    fn parse(&self, language: Language, bytes: &[u8]) -> Syntax {
        let parser = match language {
            Language::EsModule | Language::CommonJs => &self.node,
            Language::Python => &self.python,
        };
        let mut parser = parser.lock().unwrap_or_else(PoisonError::into_inner);
        let checker = language.program();
        // A process may also die of what earlier files left in its memory, so a new one tries again.
        for _ in 0..2 {
            if matches!(*parser, Parser::NotStarted) {
                *parser =
                    ParserProcess::start(language).map_or(Parser::NotInstalled, Parser::Running);
            }
            let Parser::Running(process) = &mut *parser else {
                return Syntax::NotInstalled { checker };
            };
            match process.parse(language, bytes) {
                Ok(error) => return verdict(checker, error),
                Err(_) => *parser = Parser::NotStarted,
            }
        }
        verdict(checker, Some(format!("{checker} crashed on this file")))
    }
}

fn verdict(checker: &'static str, error: Option<String>) -> Syntax {
    error.map_or(Syntax::Valid { checker }, |message| Syntax::Invalid {
        checker,
        message: one_line(&crate::base::secrets::mask(&message), 200),
    })
}

/// Bash has no way to parse a second script without running the first, so each file gets a process.
fn check_bash(input: &[u8]) -> Syntax {
    let result = run_bash(input);
    // Windows comes with a `bash` that fails on everything until WSL is installed.
    let rejects_anything = || !matches!(run_bash(b""), Syntax::Valid { .. });
    match result {
        Syntax::Invalid { checker, .. } if rejects_anything() => Syntax::NotInstalled { checker },
        result => result,
    }
}

fn run_bash(input: &[u8]) -> Syntax {
    let checker = "bash";
    let Ok(mut child) = Command::new(checker)
        .args(["-O", "extglob", "-n"])
        // It may name code to run first.
        .env_remove("BASH_ENV")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
    else {
        return Syntax::NotInstalled { checker };
    };
    let stdin = child.stdin.take();
    let output = std::thread::scope(|scope| {
        scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
        child.wait_with_output()
    });
    let Ok(output) = output else {
        return Syntax::NotInstalled { checker };
    };
    let errors = String::from_utf8_lossy(&output.stderr);
    let message = errors.lines().next();
    verdict(
        checker,
        (!output.status.success()).then(|| message.unwrap_or_default().to_owned()),
    )
}
