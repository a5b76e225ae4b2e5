//! `open-tabs`, with stand-ins for the terminal and the client.

use std::fs;

use serde_json::{Value, json};

use super::stage::{
    Crash, HOUR, StandIn, Talk, VERSIONS, finish, install, items, open_tabs, succeed, text,
    wait_until,
};
use crate::harness::Sandbox;

/// Runs what follows `--` in the background, as a terminal would.
const TERMINAL: &str =
    r#"echo "$*" >> ~/tabs; until [ "$1" = -- ]; do shift; done; shift; "$@" >/dev/null 2>&1 &"#;
/// Notes its arguments, and runs for as long as `~/hold` exists.
const CLIENT: &str = r#"printf '%s\n' "$PWD" "${CLAUDE_CODE_CHILD_SESSION-unset}" "$@" > ~/tmp-$2; mv ~/tmp-$2 ~/got-$2
while [ -e ~/hold ]; do sleep 0.05; done"#;

fn stand_ins(sandbox: &Sandbox) {
    install(sandbox, "tmux", TERMINAL);
    install(sandbox, "claude", CLIENT);
}

fn tab<'t>(result: &'t Value, session: &str) -> &'t Value {
    items(&result["tabs"])
        .iter()
        .find(|tab| tab["session"] == session)
        .unwrap_or_else(|| panic!("{result:#}"))
}

fn brief(result: &Value, session: &str) -> String {
    fs::read_to_string(text(&tab(result, session)["brief"])).unwrap()
}

#[test]
fn two_copies_at_once_open_each_owed_session_once() {
    let crash = Crash::load(VERSIONS[0], HOUR);
    let sandbox = &crash.sandbox;
    stand_ins(sandbox);
    sandbox.write("hold", "");
    let _live = StandIn::client_of(sandbox, crash.id("idle-at-prompt"));
    let run = || {
        let mut command = open_tabs(sandbox, &["--json", "--claude-args", "--model 'a b'"]);
        finish(
            command
                .env("TMUX", "x")
                .env("CLAUDE_CODE_CHILD_SESSION", "1"),
        )
    };
    let runs = std::thread::scope(|scope| {
        [scope.spawn(run), scope.spawn(run)].map(|thread| thread.join().unwrap())
    });
    assert_eq!([runs[0].code, runs[1].code], [0, 0], "{runs:#?}");
    assert_eq!(sandbox.read("tabs").lines().count(), 5);
    let opener = runs
        .iter()
        .map(|run| run.json())
        .find(|result| result["tabs"][0]["status"] == "opened")
        .unwrap();
    for owed in crash
        .expected
        .iter()
        .filter(|session| session["state"] == "owed")
    {
        let id = text(&owed["id"]);
        wait_until("the client", || sandbox.path(format!("got-{id}")).exists());
        let expected = format!(
            "{}\nunset\n--resume\n{id}\n{}--model\na b\n",
            text(&owed["cwd"]),
            brief(&opener, id)
        );
        assert_eq!(sandbox.read(format!("got-{id}")), expected);
    }
}

#[test]
fn a_brief_says_how_to_continue_on_each_client() {
    for (version, advice) in VERSIONS
        .into_iter()
        .zip(["continue with their context", "promote AGENT"])
    {
        let crash = Crash::load(version, HOUR);
        let result = finish(&mut open_tabs(&crash.sandbox, &["--dry-run", "--json"])).json();
        let (agent, run) = (
            &crash.case("killed-subagent")["agents"][0],
            &crash.case("killed-workflow")["runs"][0],
        );
        let of_agent = brief(&result, crash.id("killed-subagent"));
        assert!(
            of_agent.contains(&format!("SendMessage to {}", text(&agent["id"]))),
            "{of_agent}"
        );
        assert!(
            of_agent.contains("crashed") && of_agent.contains(r#"Uncommitted files: "cart.py""#),
            "{of_agent}"
        );
        let of_run = brief(&result, crash.id("killed-workflow"));
        for part in [
            &format!(r#""resumeFromRunId": {}"#, run["id"]),
            text(&run["script"]),
            advice,
        ] {
            assert!(of_run.contains(part), "{part}: {of_run}");
        }
    }
}

#[test]
fn a_brief_does_not_revive_an_agent_that_was_promoted() {
    let crash = Crash::load(VERSIONS[0], HOUR);
    let promotion = succeed(
        &crash.sandbox,
        &[
            "promote",
            text(&crash.case("killed-subagent")["agents"][0]["id"]),
        ],
    );
    let result = finish(&mut open_tabs(&crash.sandbox, &["--dry-run", "--json"])).json();
    let brief = brief(&result, crash.id("killed-subagent"));
    assert!(
        brief.contains(text(&promotion["transcript"])) && !brief.contains("SendMessage"),
        "{brief}"
    );
}

#[test]
fn the_command_that_waives_the_grace_keeps_the_users_options() {
    let sandbox = Sandbox::new();
    Talk::new(&sandbox, "s", 2).ask("Work").save(&sandbox);
    let run = finish(&mut open_tabs(
        &sandbox,
        &["s", "--dry-run", "--claude-args", "--model x"],
    ));
    assert!(
        run.stdout
            .contains("ccrecover open-tabs s --grace 0 --claude-args '--model x' --dry-run "),
        "{run:#?}"
    );
}

#[test]
fn a_brief_is_for_the_installed_client_and_stays_within_one_argument() {
    let crash = Crash::load("2.1.240", HOUR);
    install(&crash.sandbox, "2.1.400", "exit 1");
    crash.sandbox.sh("ln -s 2.1.400 bin/claude");
    let mut talk = Talk::new(&crash.sandbox, "busy", HOUR);
    talk.ask("Work");
    for _ in 0..100 {
        talk.queue("enqueue", Some(&"é".repeat(5000)));
    }
    talk.save(&crash.sandbox);
    let result = finish(&mut open_tabs(&crash.sandbox, &["--dry-run", "--json"])).json();
    assert!(brief(&result, crash.id("killed-workflow")).contains("continue with their context"));
    let long = brief(&result, "busy");
    assert!(
        long.len() <= crate::limits::limit("BRIEF_BYTES") && long.contains("left out for length")
    );
}

#[test]
fn a_script_checks_again_before_it_resumes() {
    let sandbox = Sandbox::new();
    stand_ins(&sandbox);
    Talk::new(&sandbox, "s", HOUR).ask("Work").save(&sandbox);
    let unknown_terminal = finish(&mut open_tabs(&sandbox, &["--json"]));
    assert!(unknown_terminal.stderr.contains("--terminal") && !sandbox.path("tabs").exists());
    let result = unknown_terminal.json();
    let run_script = || {
        finish(
            sandbox
                .program("sh")
                .arg(text(&tab(&result, "s")["script"])),
        )
    };

    let resumed_meanwhile = StandIn::client_of(&sandbox, "s");
    assert!(
        run_script()
            .stderr
            .contains("was not resumed: it is running")
    );
    assert!(!sandbox.path("got-s").exists());
    drop(resumed_meanwhile);
    assert_eq!(run_script().code, 0);
    assert!(sandbox.path("got-s").exists());
}

#[test]
fn a_session_that_died_before_its_first_message_was_saved_gets_one_as_it_is_resumed() {
    let sandbox = Sandbox::new();
    let folder: String = sandbox
        .path("shop")
        .to_str()
        .unwrap()
        .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let [unsaved, whole] =
        ["unsaved", "saved"].map(|id| format!("claude/projects/{folder}/{id}.jsonl"));
    let call = json!({ "type": "call-started", "toolUseId": "c", "name": "Bash", "input": { "command": "ls" } });
    let torn = Talk::new(&sandbox, "unsaved", HOUR).note(call).bytes() + r#"{"parentUu"#;
    let saved = Talk::new(&sandbox, "saved", HOUR).ask("Work").bytes();
    sandbox.write(&unsaved, &torn);
    sandbox.write(&whole, &saved);

    let result = finish(&mut open_tabs(
        &sandbox,
        &["--dry-run", "--json", "--grace", "0"],
    ))
    .json();
    assert_eq!(
        (&tab(&result, "unsaved")["cwd"], sandbox.read(&unsaved)),
        (&json!(sandbox.path("shop")), torn.clone())
    );
    for session in ["unsaved", "unsaved", "saved"] {
        assert_eq!(
            finish(
                sandbox
                    .program("sh")
                    .arg(text(&tab(&result, session)["script"]))
            )
            .code,
            0
        );
    }
    let added: Value =
        serde_json::from_str(sandbox.read(&unsaved).strip_prefix(&(torn + "\n")).unwrap()).unwrap();
    assert_eq!(
        (&added["type"], &added["sessionId"], sandbox.read(&whole)),
        (&json!("user"), &json!("unsaved"), saved)
    );
}

#[test]
fn what_cannot_open_is_explained_and_stops_nothing_else() {
    let sandbox = Sandbox::new();
    install(
        &sandbox,
        "tmux",
        &format!("case $* in *refused*) echo no space >&2; exit 1;; esac\n{TERMINAL}"),
    );
    install(
        &sandbox,
        "claude",
        &format!("[ $2 != exits ] || exit 3\n{CLIENT}"),
    );
    for name in ["refused", "exits", "fine"] {
        Talk::new(&sandbox, name, HOUR).ask("Work").save(&sandbox);
    }
    Talk::new(&sandbox, "idle", HOUR)
        .ask("Work")
        .answer("Done.")
        .save(&sandbox);
    Talk::new(&sandbox, "fresh", 2).ask("Work").save(&sandbox);
    Talk {
        cwd: sandbox.path("removed"),
        ..Talk::new(&sandbox, "gone", HOUR)
    }
    .ask("Work")
    .save(&sandbox);
    let mut broken = Talk::new(&sandbox, "broken", HOUR);
    broken.ask("One").answer("1").ask("Two").lines.remove(1);
    broken.save(&sandbox);

    let run = finish(&mut open_tabs(
        &sandbox,
        &["--terminal", "tmux", "--include-idle", "--json"],
    ));
    let result = run.json();
    assert_eq!(run.code, 1);
    let held = |session| {
        (
            text(&tab(&result, session)["status"]),
            text(&tab(&result, session)["command"][0]),
        )
    };
    assert_eq!(
        ["gone", "broken", "fresh"].map(held),
        [
            ("held", "replay"),
            ("held", "repair"),
            ("held", "open-tabs")
        ]
    );
    assert_eq!(tab(&result, "refused")["reason"], "tmux failed: no space");
    assert_eq!(
        ["fine", "idle"].map(|session| text(&tab(&result, session)["status"])),
        ["opened"; 2]
    );
    wait_until("the idle session", || sandbox.path("got-idle").exists());
    assert!(sandbox.read("got-idle").ends_with("--resume\nidle\n"));
}

#[test]
fn a_terminal_that_is_slow_to_refuse_a_tab_is_still_asked_for_a_window() {
    let sandbox = Sandbox::new();
    install(
        &sandbox,
        "kitty",
        &format!("[ $1 != @ ] || {{ sleep 4; exit 1; }}\n{TERMINAL}"),
    );
    Talk::new(&sandbox, "s", HOUR).ask("Work").save(&sandbox);
    let run = finish(&mut open_tabs(&sandbox, &["--terminal", "kitty"]));
    assert!(
        run.code == 0 && sandbox.read("tabs").starts_with("--detach"),
        "{run:#?}"
    );
}

#[test]
fn a_saved_scan_is_checked_against_the_present() {
    let sandbox = Sandbox::new();
    for name in ["still", "since"] {
        Talk::new(&sandbox, name, 100 * HOUR)
            .ask("Work")
            .save(&sandbox);
    }
    sandbox.write(
        "scan.json",
        succeed(&sandbox, &["scan", "--all"]).to_string(),
    );
    let _client = StandIn::client_of(&sandbox, "since");
    let result = finish(&mut open_tabs(
        &sandbox,
        &["--scan", "scan.json", "--dry-run", "--json"],
    ))
    .json();
    assert_eq!(
        [
            &tab(&result, "still")["status"],
            &tab(&result, "since")["status"]
        ],
        ["written", "running"]
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_session_from_a_container_or_its_host_waits_for_the_users_word() {
    let other_system = if cfg!(target_os = "macos") {
        "linux:"
    } else {
        "darwin"
    };
    for domain in ["linux::pid:[1]", other_system, "win32:host"] {
        held_until_vouched_for(domain);
    }
}

fn held_until_vouched_for(domain: &str) {
    let sandbox = Sandbox::new();
    Talk::new(&sandbox, "s", HOUR).ask("Work").save(&sandbox);
    let entry = json!({ "sessionId": "s", "procStart": "1", "startedAt": 1, "pidDomain": domain });
    sandbox.write("claude/sessions/7.json", entry.to_string());
    let status = |grace| {
        finish(&mut open_tabs(
            &sandbox,
            &["--dry-run", "--json", "--grace", grace],
        ))
        .json()["tabs"][0]["status"]
            .clone()
    };
    assert_eq!([status("120"), status("0")], ["held", "written"]);
}

#[test]
fn arguments_that_would_change_the_session_are_refused() {
    let sandbox = Sandbox::new();
    for arguments in ["--fork-session", "--model x --session-id=y", "'open"] {
        let run = finish(&mut open_tabs(
            &sandbox,
            &["--dry-run", "--claude-args", arguments],
        ));
        assert!(
            run.code == 2 && run.stderr.contains("--claude-args"),
            "{run:#?}"
        );
    }
}

#[test]
fn a_tab_at_the_trust_prompt_is_called_waiting() {
    for is_trusted in [false, true] {
        let sandbox = Sandbox::new();
        stand_ins(&sandbox);
        Talk::new(&sandbox, "s", HOUR)
            .ask("Work")
            .answer("Done")
            .save(&sandbox);
        let projects =
            json!({ sandbox.root.to_str().unwrap(): { "hasTrustDialogAccepted": is_trusted } });
        sandbox.write(
            "claude/.claude.json",
            json!({ "projects": projects }).to_string(),
        );
        let run = finish(&mut open_tabs(
            &sandbox,
            &["s", "--terminal", "tmux", "--json"],
        ));
        assert_eq!(
            (run.code, &tab(&run.json(), "s")["waiting"]),
            (i32::from(!is_trusted), &json!(!is_trusted))
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn ghostty_is_asked_for_a_window_only_in_a_way_that_its_release_understands() {
    for (version, start) in [("1.2.3", "--working-directory="), ("1.3.1", "+new-")] {
        let sandbox = Sandbox::new();
        stand_ins(&sandbox);
        install(
            &sandbox,
            "ghostty",
            &format!(
                r#"[ "$1" != +version ] || {{ echo Ghostty {version}; exit; }}
echo "$*" >> ~/tabs; until [ "$1" = -e ]; do shift; done; shift; "$@" >/dev/null 2>&1 &"#
            ),
        );
        Talk::new(&sandbox, "s", HOUR).ask("Work").save(&sandbox);
        let run = finish(&mut open_tabs(&sandbox, &["s", "--terminal", "ghostty"]));
        assert!(
            run.code == 0 && sandbox.read("tabs").starts_with(start),
            "{run:?}"
        );
    }
}
