//! What a session owes, for each way that a transcript can end.

use serde_json::{Value, json};

use super::stage::{HOUR, StandIn, Talk, items, notice, session, succeed, text};
use crate::harness::Sandbox;

type Play = fn(&mut Talk) -> &mut Talk;

fn background(talk: &mut Talk) -> &mut Talk {
    talk.bash("make test")
        .result("started", json!({ "backgroundTaskId": "b1" }))
        .answer("It runs.")
}

fn owed_kinds(session: &Value) -> String {
    items(&session["owed"])
        .iter()
        .map(|owed| text(&owed["kind"]))
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn each_ending_owes_the_same_whether_it_is_read_closely_or_skimmed() {
    let cases: &[(&str, &str, Play)] = &[
        ("finished", "", |talk| talk.answer("Done.")),
        ("no-answer", "no-reply", |talk| talk),
        ("mid-answer", "no-reply", |talk| {
            talk.say(json!({ "type": "text", "text": "Let me" }), Value::Null)
        }),
        ("hangup-in-bash", "unanswered-call", |talk| {
            talk.bash("make").error("Exit code 137")
        }),
        ("failed-bash", "no-reply", |talk| {
            talk.bash("make").error("Exit code 2")
        }),
        ("escape", "", |talk| {
            talk.bash("make")
                .error("refused")
                .ask("[Request interrupted by user for tool use]")
        }),
        ("local-command", "", |talk| {
            talk.answer("Done.")
                .ask("<local-command-stdout>Bye</local-command-stdout>")
        }),
        ("talks-of-limits", "", |talk| {
            talk.answer(r#"API Error: 429 {"isApiErrorMessage":true}"#)
        }),
        ("filler", "no-reply", |talk| {
            let content = json!([{ "type": "text", "text": "No response requested." }]);
            talk.add(
                "assistant",
                json!({ "model": "<synthetic>", "content": content, "stop_reason": "stop_sequence" }),
                json!({}),
            )
        }),
        ("prompt-written-last", "", |talk| {
            talk.answer("Done.").lines.swap(0, 1);
            talk
        }),
        ("only-call-started", "unanswered-call", |talk| {
            talk.note(json!({ "type": "call-started", "toolUseId": "c", "name": "Bash", "input": { "command": "ls" } }))
        }),
        ("long-last-record", "no-reply", |talk| {
            talk.bash("cat").result(&"x".repeat(200_000), json!({}))
        }),
        ("queued", "queued-prompt", |talk| {
            talk.queue("enqueue", Some("Then deploy")).answer("Done.")
        }),
        ("dequeued", "", |talk| {
            talk.queue("enqueue", Some("Next"))
                .queue("dequeue", None)
                .ask("Next")
                .answer("Done.")
        }),
        ("queue-taken-back", "", |talk| {
            talk.queue("enqueue", Some("Next"))
                .queue("popAll", None)
                .answer("Done.")
        }),
        ("queue-of-old-crash", "", |talk| {
            talk.queue("enqueue", Some("Old"))
                .ask("Resumed")
                .answer("Done.")
        }),
        ("background", "background-task", background),
        ("background-hangup", "background-task", |talk| {
            background(talk).queue("enqueue", Some(&notice("b1", "killed")))
        }),
        ("background-done", "", |talk| {
            background(talk)
                .ask(&notice("b1", "completed"))
                .answer("Passed.")
        }),
        ("background-quoted", "background-task", |talk| {
            background(talk).answer(&notice("b1", "completed"))
        }),
        ("background-stopped", "", |talk| {
            background(talk)
                .ask("Stop")
                .call("TaskStop", json!({}))
                .result("", json!({ "task_id": "b1" }))
                .answer("Ok.")
        }),
        ("unwritten-agent", "agent", |talk| {
            let launch =
                json!({ "status": "async_launched", "agentId": "a1", "description": "Look" });
            talk.call("Agent", json!({}))
                .result("launched", launch)
                .answer("Delegated.")
        }),
        ("background-forgotten", "", |talk| {
            background(talk)
                .later(7 * HOUR)
                .ask("Other work")
                .answer("Done.")
        }),
    ];
    for age in [9 * HOUR, 200 * HOUR] {
        let sandbox = Sandbox::new();
        for (name, _, play) in cases {
            play(Talk::new(&sandbox, name, age).ask("Do it")).save(&sandbox);
        }
        let scan = succeed(&sandbox, &["scan", "--all"]);
        for (name, owed, _) in cases {
            let found = session(&scan, name);
            let state = if owed.is_empty() { "clean" } else { "owed" };
            assert_eq!(
                (&*owed_kinds(found), text(&found["state"])),
                (*owed, state),
                "{name}, {age} s old"
            );
        }
    }
}

#[test]
fn an_agent_is_owed_until_its_parent_has_its_answer() {
    let launch = json!({ "status": "async_launched", "agentId": "a1" });
    let cases: &[(&str, bool, Option<&str>)] = &[
        ("agent", false, None),
        ("agent-result", true, None),
        ("", true, Some("completed")),
        ("", false, Some("killed")),
        ("agent", false, Some("stopped")),
    ];
    for &(owed, finishes, told) in cases {
        let sandbox = Sandbox::new();
        let mut parent = Talk::new(&sandbox, "s", HOUR);
        parent
            .ask("Delegate")
            .call("Agent", json!({}))
            .result("launched", launch.clone())
            .answer("Delegated.");
        let mut agent = parent.agent("a1");
        agent.ask("Look").bash("ls").result("a", json!({}));
        finishes.then(|| agent.answer("Found it."));
        agent.save(&sandbox);
        told.map(|status| parent.later(60).ask(&notice("a1", status)).answer("Noted."));
        parent.save(&sandbox);
        assert_eq!(
            owed_kinds(session(&succeed(&sandbox, &["scan"]), "s")),
            owed,
            "{finishes} {told:?}"
        );
    }
}

#[test]
fn a_run_abandoned_last_week_is_told_from_one_cut_last_night() {
    let sandbox = Sandbox::new();
    let mut talk = Talk::new(&sandbox, "s", 180 * HOUR);
    for (run, pause) in [("wf_1", 168 * HOUR), ("wf_2", 0)] {
        let launch = json!({ "status": "async_launched", "taskId": run, "runId": run });
        talk.ask("Audit")
            .call("Workflow", json!({}))
            .result("launched", launch)
            .answer("It runs.")
            .later(pause);
        let started = json!({ "type": "started", "key": "k", "agentId": "a" });
        sandbox.write(
            format!("claude/projects/other/s/subagents/workflows/{run}/journal.jsonl"),
            format!("{started}\n"),
        );
    }
    talk.save(&sandbox);
    let scan = succeed(&sandbox, &["scan"]);
    let found = session(&scan, "s");
    assert_eq!(
        [&found["runs"][0]["state"], &found["runs"][1]["state"]],
        ["abandoned", "cut"]
    );
    assert_eq!(
        found["owed"],
        json!([{ "kind": "run", "id": "wf_2", "name": "workflow" }])
    );
}

#[test]
fn the_window_goes_by_records_and_a_quiet_live_session_is_always_in_it() {
    let sandbox = Sandbox::new();
    Talk::new(&sandbox, "old", 100 * HOUR)
        .ask("Do it")
        .save(&sandbox);
    sandbox.write(
        "claude/projects/p/copied.jsonl",
        r#"{"type":"summary","summary":"Old work"}"#,
    );
    let run = sandbox.run(&[]);
    assert!(
        run.stdout.starts_with(
            "No session was active in the last 24 hours.\nThe last activity was 4d ago"
        ),
        "{run:#?}"
    );
    assert_eq!(
        session(&succeed(&sandbox, &["scan", "--minutes", "6100"]), "old")["state"],
        "owed"
    );
    assert_eq!(
        succeed(&sandbox, &["scan", "--all", "--project", "sho"])["sessions"],
        json!([])
    );
    assert_eq!(
        succeed(&sandbox, &["scan", "--all", "--project", "shop"])["sessions"][0]["id"],
        "old"
    );
    let _client = StandIn::client_of(&sandbox, "old");
    assert_eq!(
        session(&succeed(&sandbox, &["scan"]), "old")["state"],
        "live"
    );
}

#[test]
fn a_client_that_misnames_its_session_protects_those_in_its_directory() {
    let sandbox = Sandbox::new();
    let client = StandIn::client_of(&sandbox, "before-clear");
    client.register(&sandbox, "before-clear", json!({ "procStart": null }));
    Talk::new(&sandbox, "after-clear", -1)
        .ask("Do it")
        .save(&sandbox);
    sandbox.sh("sleep 0.05; touch claude/projects/p/after-clear.jsonl");
    Talk::new(&sandbox, "earlier", HOUR)
        .ask("Do it")
        .save(&sandbox);
    let scan = succeed(&sandbox, &["scan", "--grace", "0"]);
    assert_eq!(
        [
            &session(&scan, "after-clear")["state"],
            &session(&scan, "earlier")["state"]
        ],
        ["writing", "owed"]
    );
}

#[test]
fn a_quiet_client_outside_the_registry_protects_the_sessions_that_it_may_have_written() {
    let sandbox = Sandbox::new();
    Talk::new(&sandbox, "earlier", HOUR)
        .ask("Do it")
        .save(&sandbox);
    sandbox.write("old/claude", "read -r _");
    let start = |arguments: &[&str]| {
        let mut command = sandbox.program("sh");
        command
            .arg(sandbox.path("old/claude"))
            .args(arguments)
            .env("CLAUDE_CONFIG_DIR", sandbox.path("claude"));
        StandIn::start(
            command
                .current_dir(sandbox.path("shop"))
                .stdin(std::process::Stdio::piped()),
        )
    };
    let (client, _server) = (start(&[]), start(&["mcp", "serve"]));
    Talk::new(&sandbox, "quiet", -60)
        .ask("Do it")
        .save(&sandbox);
    let later = std::time::SystemTime::now() + std::time::Duration::from_secs(60);
    std::fs::File::open(sandbox.path("claude/projects/p/quiet.jsonl"))
        .unwrap()
        .set_modified(later)
        .unwrap();
    let states = || {
        let scan = succeed(&sandbox, &["scan", "--grace", "0"]);
        ["quiet", "earlier"].map(|id| session(&scan, id)["state"].clone())
    };
    assert_eq!(states(), ["writing", "owed"]);
    sandbox.write(
        format!("claude/sessions/{}.json", client.0.id()),
        r#"{"sessionId":"ear"#,
    );
    assert_eq!(states(), ["writing", "writing"]);
    drop(client);
    assert_eq!(states(), ["owed", "owed"]);
}

#[test]
fn a_command_names_a_session_that_has_no_prompt_and_a_warm_up_is_no_session() {
    for age in [HOUR, 200 * HOUR] {
        let sandbox = Sandbox::new();
        let goal = "<command-name>/goal</command-name>\n<command-args>green CI</command-args>";
        Talk::new(&sandbox, "goal", age)
            .ask(goal)
            .answer("Done.")
            .save(&sandbox);
        Talk::new(&sandbox, "asked", age)
            .ask(goal)
            .answer("Ok.")
            .ask("First")
            .ask("Second")
            .save(&sandbox);
        Talk::new(&sandbox, "unused", age)
            .agent("a1")
            .answer("I am ready.")
            .save(&sandbox);
        let scan = succeed(&sandbox, &["scan", "--all"]);
        assert_eq!(
            ["goal", "asked"].map(|id| text(&session(&scan, id)["title"])),
            ["/goal green CI", "First"]
        );
        assert_eq!(items(&scan["sessions"]).len(), 2);
    }
}

#[test]
fn twenty_crashed_sessions_fit_eighty_columns() {
    let sandbox = Sandbox::new();
    let titles = [
        "Fix the refund rounding in the ledger export",
        "日本語のテストを直す、そして説明する",
        "Tidy \x1b[2J up",
        "Bump",
    ];
    for index in 0..20 {
        let mut talk = Talk::new(
            &sandbox,
            &format!("{index:08x}-0000-4000-8000-000000000000"),
            (2 + index) * HOUR + 600,
        );
        talk.cwd =
            sandbox.path(["shop", "api", "work/clients/acme/packages/web"][index as usize % 3]);
        std::fs::create_dir_all(&talk.cwd).unwrap();
        talk.ask(titles[index as usize % 4]);
        match index % 5 {
            0 => talk.bash("npm run migrate -- --to latest && npm test"),
            1 => talk.queue("enqueue", Some("Then deploy")),
            2 => background(&mut talk),
            _ => &mut talk,
        }
        .save(&sandbox);
    }
    let run = sandbox.run(&[]);
    let screen = sandbox.screen(&run);
    assert!(
        screen
            .lines()
            .all(|line| unicode_width::UnicodeWidthStr::width(line) <= 80),
        "{screen}"
    );
    insta::assert_snapshot!(screen);
}
