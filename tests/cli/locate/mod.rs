//! `locate`, on real repositories.

mod branches;
mod story;
mod unreachable;

use serde_json::Value;

use crate::commits::session::fingerprint;
use crate::harness::{Run, Sandbox};

/// The report and the text for `path`. Neither may change a file.
fn locate(sandbox: &Sandbox, path: &str) -> (Value, String) {
    let before = fingerprint(sandbox, ".");
    let (json, text) = (
        sandbox.run(&["locate", path, "--json"]),
        sandbox.run(&["locate", path]),
    );
    assert_eq!(fingerprint(sandbox, "."), before);
    assert!(
        json.code == 0 && text.code == 0 && json.json()["schema"] == 1,
        "{json:#?}"
    );
    let too_wide = text.stdout.lines().find(|line| {
        line.chars().count() > 80
            && !line.trim_start().starts_with("ccrecover")
            && !line.trim_start().starts_with("git ")
    });
    assert_eq!(too_wide, None);
    (
        json.json(),
        text.stdout.split_whitespace().collect::<Vec<_>>().join(" "),
    )
}

/// Runs the report's next command as a user would, by pasting it into a shell.
fn follow(sandbox: &Sandbox, report: &Value) -> Run {
    let next = report["next"].as_str().unwrap();
    let yes = if next.starts_with("ccrecover undo") {
        " --yes"
    } else {
        ""
    };
    let script = format!(
        "ccrecover() {{ '{}' \"$@\"; }}; {next}{yes}",
        env!("CARGO_BIN_EXE_ccrecover"),
    );
    let run = Run::from(
        sandbox
            .program("bash")
            .args(["-c", &script])
            .output()
            .unwrap(),
    );
    assert_eq!(run.code, 0, "{script}\n{run:#?}");
    run
}

#[track_caller]
fn says(text: &str, words: &str) {
    assert!(text.contains(words), "{words:?} is not in {text:?}");
}
