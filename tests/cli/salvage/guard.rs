//! Installing and uninstalling the hooks.

use serde_json::{Value, json};

use super::scene::guard_status;
use crate::harness::Sandbox;

const SETTINGS: &str = "claude/settings.json";
const OWN_HOOKS: &str = r#"{"big": 12345678901234567890123, "hooks":
    {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}], "Notification": []}, "env": {"KEY": "s3cret\u00e9"}}"#;

fn settings(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.read(SETTINGS)).unwrap()
}

#[test]
fn installing_keeps_the_rest_and_uninstalling_undoes_it() {
    for original in [
        OWN_HOOKS,
        "{}",
        "",
        "{\r\n\t\"model\": \"x\"\r\n}\r\n",
        r#"{"hooks":{}}"#,
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(SETTINGS, original);
        let run = sandbox.run(&["guard", "install"]);
        assert!(
            run.code == 0
                && run.stdout.contains("+ SubagentStop hook")
                && !run.stdout.contains("s3cret"),
            "{run:#?}"
        );
        let installed = sandbox.read(SETTINGS);
        if original == OWN_HOOKS {
            assert!(
                installed.starts_with(r#"{"big": 12345678901234567890123, "#)
                    && installed.ends_with(r#""s3cret\u00e9"}}"#)
            );
            assert_eq!(
                settings(&sandbox)["hooks"]["Stop"][0]["hooks"][0]["command"],
                "say done"
            );
        }
        assert_eq!(
            sandbox.run(&["guard", "install", "--json"]).json()["added"],
            json!([])
        );
        assert_eq!(
            (
                sandbox.read(SETTINGS),
                sandbox.run(&["guard", "status"]).code
            ),
            (installed, 0)
        );
        assert_eq!(sandbox.run(&["guard", "uninstall"]).code, 0);
        assert_eq!(
            (
                sandbox.read(SETTINGS).as_str(),
                sandbox.sh("ls claude").as_str()
            ),
            (original, "projects\nsettings.json")
        );
        assert_eq!(sandbox.run(&["guard", "status"]).code, 1);
    }
}

#[test]
fn a_file_that_install_made_is_removed_again() {
    let sandbox = Sandbox::new();
    let rivals = [0, 1].map(|_| {
        sandbox
            .ccrecover(&["guard", "install"])
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap()
    });
    assert!(
        rivals
            .into_iter()
            .all(|mut rival| rival.wait().unwrap().success())
    );
    assert_eq!(
        settings(&sandbox)["hooks"]["Stop"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    sandbox.run(&["guard", "uninstall"]);
    assert_eq!(sandbox.sh("ls claude"), "projects");
}

#[test]
fn edits_made_since_the_install_survive_the_uninstall() {
    for edit in ["s/^{/{\"model\": \"y\",/", "s/^}/,\"model\": \"y\"}/"] {
        let sandbox = Sandbox::new();
        sandbox.run(&["guard", "install"]);
        sandbox.sh(&format!("sed -i '{edit}' {SETTINGS}"));
        sandbox.run(&["guard", "uninstall"]);
        assert_eq!(settings(&sandbox), json!({ "model": "y" }));
    }
}

#[test]
fn a_linked_file_stays_a_link_and_keeps_its_mode() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo '{}' > dotfile; chmod 640 dotfile; ln -s ../dotfile claude/settings.json");
    assert_eq!(sandbox.run(&["guard", "install"]).code, 0);
    assert_eq!(
        sandbox
            .sh("test -L claude/settings.json; grep -c 'guard hook' dotfile; stat -c %a dotfile"),
        "5\n640"
    );
}

#[test]
fn settings_that_cannot_be_understood_are_left_alone() {
    for original in [
        "{ // note\n}",
        "[]",
        r#"{"hooks": []}"#,
        r#"{"hooks": {"Stop": {}}}"#,
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(SETTINGS, original);
        let run = sandbox.run(&["guard", "install"]);
        assert!(
            run.code == 2 && run.stderr.contains("settings.json") && run.stderr.contains("hint:"),
            "{run:#?}"
        );
        assert_eq!(sandbox.read(SETTINGS), original);
    }
}

#[test]
fn a_program_that_is_gone_blocks_nothing_and_status_says_so() {
    let sandbox = Sandbox::new();
    let program = "\"./it's \\$(touch pwned)\"";
    sandbox.sh(&format!(
        "cp '{}' {program}; {program} --claude-dir claude guard install",
        env!("CARGO_BIN_EXE_ccrecover")
    ));
    let command = settings(&sandbox)["hooks"]["Stop"][0]["hooks"][0]["command"]
        .as_str()
        .unwrap()
        .to_owned();
    assert_eq!(
        sandbox.sh(&format!(
            "echo junk | {command}; rm {program}; {command}; test ! -e pwned"
        )),
        ""
    );
    let status = guard_status(&sandbox);
    assert!(
        status["problems"][0]
            .as_str()
            .unwrap()
            .contains("which is gone")
            && status["failures"][0].is_object(),
        "{status}"
    );
    assert_eq!(
        sandbox.run(&["guard", "install", "--json"]).json()["removed"]
            .as_array()
            .unwrap()
            .len(),
        5
    );
    assert_eq!(guard_status(&sandbox)["problems"], json!([]));
}
