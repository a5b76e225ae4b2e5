//! `orphans`. Its only candidates are the stand-ins that each test registers in its own Claude directory.

#![cfg(target_os = "linux")]

use std::process::Stdio;

use serde_json::{Value, json};

use super::stage::{HOUR, StandIn, Talk, items, succeed, wait_until};
use crate::harness::Sandbox;

/// A shell in a session of its own, and so without a terminal, that runs `script` and then waits for input.
fn detached(
    sandbox: &Sandbox,
    name: &str,
    script: &str,
    arguments: &[&str],
    changes: Value,
) -> StandIn {
    let script = format!("echo > ready-{name}; {script} read -r _");
    let mut command = sandbox.program("setsid");
    let stand_in = StandIn::start(
        command
            .args(["sh", "-c", &script, "claude"])
            .args(arguments)
            .stdin(Stdio::piped()),
    );
    wait_until("the stand-in", || {
        sandbox.path(format!("ready-{name}")).exists()
    });
    stand_in.register(sandbox, name, changes);
    stand_in
}

fn fates(result: &Value) -> Vec<(&Value, &Value)> {
    items(&result["orphans"])
        .iter()
        .map(|orphan| (&orphan["session"], &orphan["state"]))
        .collect()
}

#[test]
fn only_an_interactive_client_of_this_directory_is_listed_and_ended() {
    let (sandbox, other_directory) = (Sandbox::new(), Sandbox::new());
    let mut orphan = detached(&sandbox, "orphan", "", &[], json!({}));
    let mut spared = [
        detached(&sandbox, "sdk", "", &[], json!({ "entrypoint": "sdk-cli" })),
        detached(&sandbox, "background", "", &[], json!({ "kind": "bg" })),
        detached(&sandbox, "printing", "", &["-p"], json!({})),
        detached(&sandbox, "reused", "", &[], json!({ "procStart": "1" })),
        detached(
            &sandbox,
            "contained",
            "",
            &[],
            json!({ "pidDomain": "linux::pid:[1]" }),
        ),
        detached(&other_directory, "stranger", "", &[], json!({})),
    ];
    assert_eq!(
        fates(&succeed(&sandbox, &["orphans"])),
        [(&json!("orphan"), &json!("running"))]
    );
    assert!(orphan.runs());
    assert_eq!(
        fates(&succeed(&sandbox, &["orphans", "--kill", "--force"])),
        [(&json!("orphan"), &json!("ended"))]
    );
    assert!(!orphan.runs() && spared.iter_mut().all(StandIn::runs));
}

#[test]
fn a_scan_says_that_a_live_session_has_lost_its_terminal() {
    let sandbox = Sandbox::new();
    Talk::new(&sandbox, "s", HOUR).ask("Work").save(&sandbox);
    let _orphan = detached(&sandbox, "s", "", &[], json!({}));
    let scan = succeed(&sandbox, &["scan"]);
    assert_eq!(
        (&scan["sessions"][0]["state"], &scan["risks"][0]["command"]),
        (&json!("live"), &json!(["orphans"]))
    );
}

fn stubborn(sandbox: &Sandbox) -> StandIn {
    let stand_in = detached(
        sandbox,
        "stubborn",
        "trap '' TERM; echo > trapped;",
        &[],
        json!({}),
    );
    wait_until("the trap", || sandbox.path("trapped").exists());
    stand_in
}

#[test]
fn a_client_that_ignores_term_is_left_without_force() {
    let sandbox = Sandbox::new();
    let mut client = stubborn(&sandbox);
    let run = sandbox.run(&["orphans", "--kill"]);
    assert!(
        run.code == 1 && run.stdout.contains("orphans --kill --force") && client.runs(),
        "{run:#?}"
    );
}

#[test]
fn a_client_that_ignores_term_is_killed_with_force() {
    let sandbox = Sandbox::new();
    let mut client = stubborn(&sandbox);
    assert_eq!(
        succeed(&sandbox, &["orphans", "--kill", "--force"])["orphans"][0]["state"],
        "killed"
    );
    assert!(!client.runs());
}

#[test]
fn its_own_ancestor_is_spared() {
    let sandbox = Sandbox::new();
    let script = r#"until [ -e go ]; do sleep 0.02; done; "$1" --claude-dir claude orphans --kill > out; echo > done;"#;
    let mut ancestor = detached(
        &sandbox,
        "ancestor",
        script,
        &[env!("CARGO_BIN_EXE_ccrecover")],
        json!({}),
    );
    assert_eq!(fates(&succeed(&sandbox, &["orphans"])).len(), 1);
    sandbox.write("go", "");
    wait_until("the command", || {
        sandbox.path("done").exists() || !ancestor.runs()
    });
    assert!(ancestor.runs() && sandbox.read("out").starts_with("No Claude Code session"));
}
