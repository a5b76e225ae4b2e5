//! Whether a file parses. Its code is never run: each checker only reads it from standard input.

use std::io::Write;
use std::process::{Command, Stdio};

use serde::Serialize;
use serde::de::IgnoredAny;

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

const COMPILE_PYTHON: &str = "import sys\ntry: compile(sys.stdin.buffer.read(), 'file', 'exec')\n\
    except (SyntaxError, ValueError) as error: sys.exit(f'{type(error).__name__}: {error}')";

pub fn check(path: &str, bytes: &[u8]) -> Syntax {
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
        "js" | "mjs" | "cjs" => {
            let as_kind =
                |kind: &str| run("node", &["--check", &format!("--input-type={kind}")], bytes);
            match as_kind(if extension == "cjs" {
                "commonjs"
            } else {
                "module"
            }) {
                Syntax::Invalid { .. }
                    if extension == "js" && matches!(as_kind("commonjs"), Syntax::Valid { .. }) =>
                {
                    verdict("node", None)
                }
                // Node cannot parse JSX, which many projects keep in .js files.
                Syntax::Invalid { message, .. } if message.contains("Unexpected token '<'") => {
                    Syntax::NoChecker
                }
                result => result,
            }
        }
        _ if extension == "py" || runs_with(&["python", "python3"]) => {
            run("python3", &["-I", "-S", "-c", COMPILE_PYTHON], bytes)
        }
        _ if runs_with(&["bash", "sh"])
            || (matches!(extension, "sh" | "bash") && !text.starts_with("#!")) =>
        {
            run("bash", &["-O", "extglob", "-n"], bytes)
        }
        _ => Syntax::NoChecker,
    }
}

fn verdict(checker: &'static str, error: Option<String>) -> Syntax {
    error.map_or(Syntax::Valid { checker }, |message| Syntax::Invalid {
        checker,
        message: one_line(&crate::base::secrets::mask(&message), 200),
    })
}

fn run(checker: &'static str, arguments: &[&str], input: &[u8]) -> Syntax {
    let result = run_once(checker, arguments, input);
    // macOS and Windows come with a `python3` that only offers to install one, and always fails.
    let rejects_anything = || !matches!(run_once(checker, arguments, b""), Syntax::Valid { .. });
    match result {
        Syntax::Invalid { .. } if rejects_anything() => Syntax::NotInstalled { checker },
        result => result,
    }
}

fn run_once(checker: &'static str, arguments: &[&str], input: &[u8]) -> Syntax {
    let mut command = Command::new(checker);
    // These variables name code to run first.
    command
        .args(arguments)
        .env_remove("NODE_OPTIONS")
        .env_remove("BASH_ENV");
    let Ok(mut child) = command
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
    let message = errors
        .lines()
        .find(|line| pattern!(r"^\w*Error\b").is_match(line))
        .or_else(|| errors.lines().next());
    verdict(
        checker,
        (!output.status.success()).then(|| message.unwrap_or_default().to_owned()),
    )
}
