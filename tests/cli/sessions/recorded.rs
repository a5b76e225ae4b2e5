//! `scan` on crashes recorded with the real client.

use std::fs;

use serde_json::{Value, json};

use super::stage::{Crash, HOUR, StandIn, VERSIONS, contents_below, items, session, succeed, text};

fn assert_agrees(crash: &Crash, arguments: &[&str]) {
    let scan = succeed(&crash.sandbox, arguments);
    assert_eq!(items(&scan["sessions"]).len(), 8);
    let only = |list: &Value, fields: &[&str]| -> Vec<Vec<Value>> {
        items(list)
            .iter()
            .map(|item| fields.iter().map(|&field| item[field].clone()).collect())
            .collect()
    };
    for expected in &crash.expected {
        let (found, why) = (session(&scan, text(&expected["id"])), &expected["why"]);
        assert_eq!(
            (&found["state"], &found["cwd"]),
            (&expected["state"], &expected["cwd"]),
            "{why}"
        );
        for (list, fields) in [
            ("agents", &["id", "state"][..]),
            ("runs", &["id", "script", "journal", "unfinished"]),
        ] {
            assert_eq!(
                only(&found[list], fields),
                only(&expected[list], fields),
                "{why}"
            );
        }
    }
}

fn state(crash: &Crash, why: &str, grace: &str) -> Value {
    session(
        &succeed(&crash.sandbox, &["scan", "--grace", grace]),
        crash.id(why),
    )["state"]
        .clone()
}

#[test]
fn a_scan_agrees_with_what_was_staged_at_once_next_morning_and_next_week() {
    for version in VERSIONS {
        for (age, arguments) in [
            (5, &["scan", "--grace", "0"][..]),
            (14 * HOUR, &["scan"]),
            (170 * HOUR, &["scan", "--all"]),
        ] {
            let crash = Crash::load(version, age);
            let _client = StandIn::client_of(&crash.sandbox, crash.id("idle-at-prompt"));
            let before = contents_below(&crash.sandbox.root);
            assert_agrees(&crash, arguments);
            assert_eq!(
                session(
                    &succeed(&crash.sandbox, arguments),
                    crash.id("killed-workflow")
                )["runs"][0]["state"],
                "cut"
            );
            assert!(
                contents_below(&crash.sandbox.root) == before,
                "a scan changed something"
            );
        }
    }
}

#[test]
fn each_session_owes_what_was_in_flight() {
    for version in VERSIONS {
        let crash = Crash::load(version, HOUR);
        let scan = succeed(&crash.sandbox, &["scan"]);
        for (why, kind) in [
            ("rate-limited", "api-error"),
            ("killed-in-bash", "unanswered-call"),
            ("killed-awaiting-model", "no-reply"),
            ("killed-subagent", "agent"),
            ("killed-workflow", "run"),
        ] {
            let kinds: Vec<_> = items(&session(&scan, crash.id(why))["owed"])
                .iter()
                .map(|it| &it["kind"])
                .collect();
            assert_eq!(kinds, [kind], "{version} {why}");
        }
    }
}

#[test]
fn a_reused_pid_keeps_no_session_alive() {
    let crash = Crash::load(VERSIONS[0], HOUR);
    let (sandbox, id) = (&crash.sandbox, crash.id("killed-in-bash"));
    let other = StandIn::client_of(sandbox, id);
    assert_eq!(state(&crash, "killed-in-bash", "0"), "live");
    let other_boot = json!({ "startedAt": 1_000_000 });
    for stale in [
        json!({ "procStart": "1" }),
        other_boot,
        json!({ "procStart": null, "startedAt": 1_000_000 }),
    ] {
        other.register(sandbox, id, stale.clone());
        assert_eq!(state(&crash, "killed-in-bash", "0"), "owed", "{stale}");
    }
}

#[test]
fn without_a_registry_a_recent_writer_is_writing_and_a_quiet_one_is_dead() {
    for version in VERSIONS {
        let crash = Crash::load(version, HOUR);
        fs::remove_dir_all(crash.sandbox.path("claude/sessions")).unwrap();
        assert_eq!(state(&crash, "killed-subagent", "120"), "owed");
        assert_eq!(state(&crash, "idle-at-prompt", "120"), "clean");
        assert_eq!(state(&crash, "killed-in-bash", "7200"), "writing");

        let scan = succeed(&crash.sandbox, &["scan"]);
        let agent = text(&session(&scan, crash.id("killed-subagent"))["agents"][0]["transcript"]);
        let record = json!({ "type": "progress", "timestamp": chrono::Utc::now() + chrono::TimeDelta::seconds(1) });
        fs::write(
            agent,
            format!("{}{record}\n", fs::read_to_string(agent).unwrap()),
        )
        .unwrap();
        assert_eq!(state(&crash, "killed-subagent", "120"), "writing");
        assert_eq!(state(&crash, "killed-subagent", "0"), "owed");
    }
}

#[test]
fn when_the_registry_cannot_be_read_none_is_dead() {
    let crash = Crash::load(VERSIONS[0], HOUR);
    crash
        .sandbox
        .sh("rm -r claude/sessions && touch claude/sessions");
    let scan = succeed(&crash.sandbox, &["scan", "--grace", "0"]);
    assert!(
        items(&scan["sessions"])
            .iter()
            .all(|session| session["state"] == "writing"),
        "{scan:#}"
    );
    assert!(text(&scan["warnings"][0]).contains("any session may still be running"));
}

#[test]
fn a_client_without_a_registry_entry_is_known_by_its_command_line() {
    let crash = Crash::load(VERSIONS[0], HOUR);
    let (sandbox, id) = (&crash.sandbox, crash.id("killed-in-bash"));
    sandbox.write("old/claude", "read -r _");
    let start = |directory: &str| {
        let mut command = sandbox.program("sh");
        command
            .args(["old/claude", "--resume", id])
            .env("CLAUDE_CONFIG_DIR", sandbox.path(directory));
        StandIn::start(command.stdin(std::process::Stdio::piped()))
    };
    let _of_another_directory = start("old");
    assert_eq!(state(&crash, "killed-in-bash", "0"), "owed");
    let _ours = start("claude");
    assert_eq!(state(&crash, "killed-in-bash", "0"), "live");
}
