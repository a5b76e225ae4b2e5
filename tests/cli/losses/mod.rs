//! The assessment of what is lost, as `scan`, `locate` and `replay` give it.

mod agreement;
mod gone;
mod harmless;
mod places;
mod scan;
mod staged;

use serde_json::Value;

use crate::commits::session::Session;
use crate::harness::{Run, Sandbox};

/// A text of `functions` times three lines, in which `value_N()` occurs once for each N.
fn source(name: &str, functions: usize) -> String {
    let function =
        |number| format!("def {name}_{number}():\n    return {name}_value_{number}()\n\n");
    (0..functions).map(function).collect()
}

/// The repository `shop`, with `cart.py` and `stock.py` in one old commit.
fn shop() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("shop/cart.py", source("cart", 20));
    sandbox.write("shop/stock.py", source("stock", 20));
    sandbox.write("shop/.gitignore", "dist/\nnode_modules/\n");
    sandbox.sh("cd shop; git init -q; git add -A; GIT_COMMITTER_DATE=2020-01-01T00:00:00Z git commit -qm Start");
    sandbox
}

/// `cart.py` with one line changed.
fn cart_with_tax() -> String {
    source("cart", 20).replace("cart_value_2()", "with_tax()")
}

fn run_in(sandbox: &Sandbox, folder: &str, arguments: &[&str]) -> Run {
    let mut command = sandbox.ccrecover(arguments);
    let output = command.current_dir(sandbox.path(folder)).output();
    output.unwrap().into()
}

/// The document of a command that is run in `shop`.
fn ask(sandbox: &Sandbox, arguments: &[&str]) -> Value {
    run_in(sandbox, "shop", &[arguments, &["--json"]].concat()).json()
}

/// What a command that is run in `shop` prints, as one line.
fn screen(sandbox: &Sandbox, arguments: &[&str]) -> String {
    let printed = run_in(sandbox, "shop", arguments).stdout;
    let is_command = |line: &str| {
        ["ccrecover ", "git "]
            .iter()
            .any(|it| line.trim().starts_with(it))
    };
    for line in printed.lines().filter(|line| !is_command(line)) {
        assert!(line.chars().count() <= 80, "too wide: {line}");
    }
    printed.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Pastes an advised command into a shell in `shop`, and answers yes if it would ask.
fn paste(sandbox: &Sandbox, command: &str) -> Run {
    let yes = if command.starts_with("ccrecover undo") {
        " --yes"
    } else {
        ""
    };
    let binary = env!("CARGO_BIN_EXE_ccrecover");
    let script = format!("ccrecover() {{ '{binary}' \"$@\"; }}; cd shop; {command}{yes}");
    let output = sandbox.program("bash").args(["-c", &script]).output();
    output.unwrap().into()
}

/// Has guard take a snapshot, as it does when a turn ends.
fn snapshot(session: &Session<'_>) {
    let event =
        serde_json::json!({ "hook_event_name": "Stop", "session_id": "s", "cwd": session.cwd });
    let binary = env!("CARGO_BIN_EXE_ccrecover");
    session.by_hand(&format!(
        "echo '{event}' | '{binary}' --claude-dir ~/claude guard hook"
    ));
}

#[track_caller]
fn says(text: &str, words: &str) {
    assert!(text.contains(words), "{words:?} is not in {text:?}");
}
