//! The moments and the commands at which guard must save, and those at which it need not.

use std::fs;

use serde_json::{Value, json};

use super::scene::{SESSION, before_bash, guard_status, hook, inside, linked, snapshots, stop};
use crate::harness::Sandbox;

/// Makes new work in `folder`, and says whether `act` then leads to a snapshot that holds it.
fn saves(sandbox: &Sandbox, folder: &str, act: impl FnOnce()) -> bool {
    let work = uuid::Uuid::new_v4().to_string();
    sandbox.write(format!("{folder}/a.txt"), &work);
    act();
    snapshots(sandbox).iter().any(|snapshot| {
        let copy = format!("{}/files/a.txt", snapshot["bundle"].as_str().unwrap());
        fs::read_to_string(copy).is_ok_and(|text| text == work)
    })
}

fn settings(sandbox: &Sandbox) -> Value {
    serde_json::from_str(
        sandbox
            .read("claude/settings.json")
            .trim_start_matches('\u{feff}'),
    )
    .unwrap()
}

#[test]
fn a_failed_turn_and_the_end_of_a_session_are_saved() {
    let sandbox = linked();
    for event in ["StopFailure", "SessionEnd"] {
        let event =
            json!({ "hook_event_name": event, "session_id": SESSION, "cwd": sandbox.path("w") });
        assert!(saves(&sandbox, "w", || hook(&sandbox, &event)), "{event}");
    }
}

#[test]
fn a_command_that_writes_over_a_file_is_saved_before() {
    let sandbox = linked();
    for command in [
        "mv b.txt a.txt",
        "cp ../x a.txt",
        "git diff | patch -R -p1",
        "git archive HEAD | tar x",
        "rsync -a ../x/ ./",
        "git show HEAD:a.txt > a.txt",
        "cd docs && : > ../a.txt",
    ] {
        assert!(
            saves(&sandbox, "w", || before_bash(&sandbox, "w", command)),
            "{command}"
        );
    }
    for command in [
        "cargo test 2>&1 > new.log",
        "echo x >> a.txt",
        "tar czf x.tgz docs",
        "ls > /dev/null",
    ] {
        assert!(
            !saves(&sandbox, "w", || before_bash(&sandbox, "w", command)),
            "{command}"
        );
    }
}

#[test]
fn powershell_and_monitor_commands_are_saved_before() {
    let sandbox = linked();
    for (tool, command, is_saved) in [
        ("Monitor", "git reset --hard", true),
        ("PowerShell", "git.exe reset --hard", true),
        (
            "PowerShell",
            r"Get-ChildItem .\docs | % { remove-item -Recurse $_ }",
            true,
        ),
        ("PowerShell", "Get-Content a.txt; git status", false),
    ] {
        let event = json!({ "hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": { "command": command }, "cwd": sandbox.path("w") });
        assert_eq!(
            saves(&sandbox, "w", || hook(&sandbox, &event)),
            is_saved,
            "{command}"
        );
    }
}

#[test]
fn another_checkout_is_saved_however_it_is_named() {
    let sandbox = linked();
    sandbox.sh("git init -q 'group/my other'");
    for command in [
        r#"cd "$HOME/group/my other" && git reset --hard"#,
        r#"G=~/group; D="$G/my other"; git -C "${D}" clean -fd"#,
        r#"export D='../group/my other'; git -C "$D" clean -fd"#,
        r#"bash -c 'cd ../group && git -C "my other" clean -fd'"#,
        r#"for d in ../group/*; do git -C "$d" clean -fd; done"#,
        r#"git --work-tree="../group/my other" clean -fd"#,
        r#"rm -rf "../group/$(cat name)""#,
        "rm -rf ../gro*",
    ] {
        assert!(
            saves(&sandbox, "group/my other", || before_bash(
                &sandbox, "w", command
            )),
            "{command}"
        );
    }
    assert!(!saves(&sandbox, "group/my other", || before_bash(
        &sandbox,
        "w",
        "cd ~ && rm -r w/docs"
    )));
}

#[test]
fn a_growing_ignored_log_neither_fails_nor_multiplies_snapshots() {
    let sandbox = linked();
    inside(
        &sandbox,
        "w",
        "echo dev.log >> .gitignore; echo start > dev.log",
    );
    let writes = "for i in $(seq 3000); do echo request >> w/dev.log; sleep 0.005; done";
    let mut server = sandbox
        .program("bash")
        .args(["-c", writes])
        .spawn()
        .unwrap();
    (0..4).for_each(|_| stop(&sandbox, "w"));
    server.kill().and_then(|()| server.wait()).unwrap();
    assert_eq!(guard_status(&sandbox)["failures"], json!([]));
    assert_eq!(snapshots(&sandbox).len(), 1);
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "mounts a small disk; run with --ignored where `unshare -rm` works"]
fn a_snapshot_that_failed_on_a_full_disk_shows_once_there_is_room() {
    let sandbox = linked();
    let event =
        json!({ "hook_event_name": "Stop", "session_id": SESSION, "cwd": sandbox.path("w") });
    sandbox.write("event.json", event.to_string());
    let guard = format!(
        "'{}' --claude-dir claude --json guard",
        env!("CARGO_BIN_EXE_ccrecover")
    );
    sandbox.write(
        "script",
        format!(
            "mkdir .local; mount -t tmpfs -o size=1m none .local; {guard} install >/dev/null
         cat /dev/zero > .local/fill; echo work > w/a.txt; {guard} hook < event.json
         rm .local/fill; {guard} status; true"
        ),
    );
    let status: Value = serde_json::from_str(&sandbox.sh("unshare -rm bash script")).unwrap();
    assert!(
        status["failures"][0]["message"]
            .as_str()
            .unwrap()
            .contains("disk was full"),
        "{status}"
    );
}

#[test]
fn an_old_client_gets_no_hook_that_it_would_reject_until_it_is_upgraded() {
    let sandbox = Sandbox::new();
    let transcript = format!("claude/projects/p/{SESSION}.jsonl");
    sandbox.write(&transcript, "{\"type\":\"user\",\"version\":\"2.0.77\"}\n");
    sandbox.run(&["guard", "install"]);
    assert!(settings(&sandbox)["hooks"]["StopFailure"].is_null());
    assert_eq!(guard_status(&sandbox)["out_of_date"], false);

    sandbox.write(&transcript, "{\"type\":\"user\",\"version\":\"2.1.78\"}\n");
    let status = sandbox.run(&["guard", "status"]);
    assert!(
        status.code == 1 && status.stdout.contains("out of date"),
        "{status:?}"
    );
    sandbox.run(&["guard", "install"]);
    assert!(settings(&sandbox)["hooks"]["StopFailure"].is_array());
    assert_eq!(sandbox.run(&["guard", "status"]).code, 0);
}

#[test]
fn settings_with_a_byte_order_mark_are_accepted_and_given_back() {
    let (sandbox, original) = (Sandbox::new(), "\u{feff}{\"model\":\"x\"}\n");
    sandbox.write("claude/settings.json", original);
    assert_eq!(sandbox.run(&["guard", "install"]).code, 0);
    assert!(settings(&sandbox)["hooks"]["Stop"].is_array());
    sandbox.run(&["guard", "uninstall"]);
    assert_eq!(sandbox.read("claude/settings.json"), original);
}

#[test]
fn the_offered_command_names_the_same_folder_when_it_is_pasted() {
    for name in ["it's $(x)", "new\nline", "esc\x1b[31m"] {
        let sandbox = Sandbox::new();
        sandbox
            .program("git")
            .args(["init", "-q", name])
            .status()
            .unwrap();
        assert!(saves(&sandbox, name, || stop(&sandbox, name)));
        let offer = sandbox.run(&["restore", name]).stdout;
        sandbox.sh(&offer.lines().last().unwrap().replacen(
            "ccrecover",
            env!("CARGO_BIN_EXE_ccrecover"),
            1,
        ));
        assert!(
            sandbox.path(format!("{name}-restored/a.txt")).exists(),
            "{offer}"
        );
    }
}
