//! What the hook saves, shares, drops and archives.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::scene::{
    self, EDITS, SESSION, before_bash, clone, files, guard_status, hook, inside, linked, restore,
    snapshots, stop,
};
use crate::harness::Sandbox;

fn bundle(snapshot: &Value) -> &str {
    snapshot["bundle"].as_str().unwrap()
}

fn causes(sandbox: &Sandbox) -> Vec<String> {
    snapshots(sandbox)
        .iter()
        .map(|snapshot| snapshot["cause"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn a_snapshot_is_taken_only_when_something_changed() {
    let sandbox = linked();
    stop(&sandbox, "w");
    inside(&sandbox, "w", EDITS);
    before_bash(&sandbox, "w", "cargo test && git status");
    assert!(snapshots(&sandbox).is_empty());
    stop(&sandbox, "w/docs");
    inside(&sandbox, "w", "touch a.txt .gitignore; git status");
    stop(&sandbox, "w");
    inside(&sandbox, "w", "echo again >> a.txt");
    let truth = files(&sandbox.path("w"));
    for command in ["git reset --hard", "git clean -fd"] {
        before_bash(&sandbox, "w", command);
        inside(&sandbox, "w", command);
    }
    stop(&sandbox, "w");
    assert_eq!(
        causes(&sandbox),
        [
            "before git clean -fd",
            "before git reset --hard",
            "turn ended"
        ]
    );

    let listed = sandbox.run(&["restore", "w"]);
    let command = listed.stdout.lines().last().unwrap().replacen(
        "ccrecover",
        env!("CARGO_BIN_EXE_ccrecover"),
        1,
    );
    sandbox.sh(&command);
    assert_eq!(
        (listed.code, files(&sandbox.path("w-restored"))),
        (1, truth)
    );
    assert_eq!(guard_status(&sandbox)["failures"], json!([]));
}

#[test]
fn work_from_an_earlier_turn_is_offered_whole_when_a_later_turn_wipes_it() {
    for commands in [
        &["git reset --hard"][..],
        &["git reset --hard", "git clean -fd"],
    ] {
        let sandbox = clone();
        inside(&sandbox, "w", EDITS);
        let truth = files(&sandbox.path("w"));
        stop(&sandbox, "w");
        for command in commands {
            before_bash(&sandbox, "w", command);
            inside(&sandbox, "w", command);
        }
        stop(&sandbox, "w");
        let oldest = snapshots(&sandbox).remove(1);
        assert_eq!(
            (snapshots(&sandbox).len(), &oldest["cause"]),
            (2, &json!("before git reset --hard"))
        );
        let id = oldest["id"].as_str().unwrap();
        assert!(
            sandbox
                .run(&["restore", "w"])
                .stdout
                .contains(&format!("ccrecover restore {id} --out"))
        );
        assert_eq!(
            (restore(&sandbox, id).code, files(&sandbox.path("out"))),
            (0, truth)
        );
    }
}

#[test]
fn the_offer_goes_back_past_a_wipe_but_never_past_newer_work() {
    let sandbox = clone();
    inside(&sandbox, "w", &format!("{EDITS}; touch scratch"));
    let run = |command: &str| {
        before_bash(&sandbox, "w", command);
        inside(
            &sandbox,
            "w",
            &format!("{command}; echo busy >> server.log"),
        );
    };
    run("rm scratch");
    inside(&sandbox, "w", "echo newer >> a.txt");
    run("git reset --hard");
    stop(&sandbox, "w");
    inside(&sandbox, "w", "echo busy >> server.log");
    run("git clean -fd");
    let listed = sandbox.run(&["restore", "w"]).stdout;
    assert!(
        listed
            .lines()
            .any(|row| row.starts_with('*') && row.ends_with("before git reset --hard")),
        "{listed}"
    );
}

#[test]
fn a_worktree_is_saved_when_another_one_removes_it() {
    for command in [
        "git worktree remove --force w",
        "cd .. && rm -rf w",
        "rm -rf ~/w*",
        "git -C ../w reset --hard",
        "rm -rf $dir \\ud83d",
    ] {
        let sandbox = linked();
        sandbox.write("w/new", "work");
        let event = json!({ "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": { "command": command }, "cwd": sandbox.path("repo") });
        hook(&sandbox, event.to_string().replace("\\\\u", "\\u"));
        sandbox.sh("git -C repo worktree remove --force ../w");
        for project in ["w", "repo"] {
            let found = sandbox.run(&["restore", project, "--json"]).json();
            assert_eq!(
                found["snapshots"][0]["vanished"], true,
                "{command}: {found}"
            );
        }
        assert_eq!(restore(&sandbox, bundle(&snapshots(&sandbox)[0])).code, 0);
        assert_eq!(sandbox.read("out/new"), "work");
    }
}

#[test]
fn snapshots_share_files_and_history_yet_each_stands_alone() {
    let sandbox = linked();
    inside(
        &sandbox,
        "w",
        "git remote remove origin; head -c 1000000 /dev/urandom | tee big | tac > old; git add old; git commit -qm old",
    );
    for round in 0..3 {
        inside(
            &sandbox,
            "w",
            &format!("echo {round} > a.txt; git commit -qam {round}"),
        );
        stop(&sandbox, "w");
    }
    inside(
        &sandbox,
        "repo",
        "git worktree add -q ../second task~; cp ../w/big ../second",
    );
    stop(&sandbox, "second");
    let (all, used) = (
        snapshots(&sandbox),
        guard_status(&sandbox)["snapshot_bytes"].as_u64().unwrap(),
    );
    assert!(
        all.len() == 4 && (2_000_000..2_200_000).contains(&used),
        "{used} in {all:#?}"
    );
    let truth = files(&sandbox.path("second"));
    assert_eq!(
        sandbox.run(&["guard", "forget", "w", "--json"]).json()["dropped"],
        3
    );
    sandbox.sh("rm -rf w repo second origin");
    assert_eq!(restore(&sandbox, bundle(&all[0])).code, 0);
    assert_eq!(files(&sandbox.path("out")), truth);
    sandbox.run(&["guard", "forget", "second"]);
    assert_eq!(sandbox.sh("ls .local/share/ccrecover/snapshots/pool"), "");
}

#[test]
fn limits_drop_the_oldest_but_never_the_last_of_a_vanished_worktree() {
    let make_old = "mv $snapshot $(dirname $snapshot)/2020$(basename $snapshot | cut -c5-)";
    for past_the_limit in [make_old, "truncate -s 3G $snapshot/padding"] {
        let sandbox = linked();
        for content in ["first", "last"] {
            sandbox.write("w/new", content);
            stop(&sandbox, "w");
        }
        for snapshot in snapshots(&sandbox) {
            sandbox.sh(&format!("snapshot={}; {past_the_limit}", bundle(&snapshot)));
        }
        // Another task takes over the folder.
        sandbox.sh("git -C repo worktree remove --force ../w; git -C repo worktree add -q ../w; echo other > w/new");
        stop(&sandbox, "w");
        let left = snapshots(&sandbox);
        assert_eq!(
            left.iter()
                .map(|snapshot| &snapshot["vanished"])
                .collect::<Vec<_>>(),
            [false, true]
        );
        assert_eq!(restore(&sandbox, bundle(&left[1])).code, 0);
        assert_eq!(sandbox.read("out/new"), "last");
    }
}

#[test]
fn the_hook_exits_0_whatever_happens_and_status_shows_why() {
    let sandbox = clone();
    sandbox.run(&["guard", "install"]);
    for escape_control_chars in [
        json!({}),
        json!({ "hook_event_name": "New" }),
        json!({ "hook_event_name": "Stop", "session_id": SESSION, "cwd": "/none" }),
    ] {
        hook(&sandbox, escape_control_chars);
    }
    assert_eq!(sandbox.run(&["guard", "status"]).code, 0);
    hook(&sandbox, "{\"torn");
    hook(
        &sandbox,
        json!({ "hook_event_name": "SessionEnd", "session_id": "../.." }),
    );
    sandbox.sh("truncate -s 600M w/huge; echo small > w/small");
    stop(&sandbox, "w");
    sandbox.sh("git init -q .");
    stop(&sandbox, "claude");
    let status = guard_status(&sandbox);
    for (at, expected) in [
        "what Claude Code sent",
        "session id",
        "huge is too large",
        "because it holds",
    ]
    .iter()
    .enumerate()
    {
        assert!(
            status["failures"][at]["message"]
                .as_str()
                .unwrap()
                .contains(expected),
            "{status:#}"
        );
    }
    assert_eq!(
        (
            sandbox.run(&["guard", "status"]).code,
            restore(&sandbox, bundle(&status["snapshots"][0])).code
        ),
        (1, 1)
    );
    assert_eq!(sandbox.read("out/small"), "small\n");
    sandbox.sh("rm -r .local; touch .local");
    stop(&sandbox, "w");
}

fn archive(sandbox: &Sandbox) -> PathBuf {
    guard_status(sandbox)["archive"].as_str().unwrap().into()
}

#[test]
fn the_archive_takes_transcripts_and_never_credentials() {
    let sandbox = Sandbox::new();
    let kept = [
        format!("file-history/{SESSION}/abc@v1"),
        format!("projects/-p/{SESSION}.jsonl"),
        format!("projects/-p/{SESSION}/subagents/agent-a.jsonl"),
        format!("projects/-p/{SESSION}/subagents/agent-a.meta.json"),
        format!("projects/-p/{SESSION}/workflows/scripts/w.js"),
    ];
    kept.iter()
        .for_each(|path| sandbox.write(format!("claude/{path}"), "{}\n"));
    for path in [
        ".credentials.json",
        "sessions/1.key",
        "projects/-p/token.json",
        "shell-snapshots/s.sh",
    ] {
        sandbox.write(format!("claude/{path}"), "SECRET");
    }
    sandbox.sh(
        "ln -s ../../.credentials.json claude/projects/-p/link.jsonl; touch -d 2020-01-02 claude/projects/-p/1*.jsonl",
    );
    assert_eq!(sandbox.run(&["guard", "install"]).code, 0);
    let listing = format!(
        "cd {}; ! grep -r SECRET .; find projects file-history ! -type d | LC_ALL=C sort; date -r projects/-p/*.jsonl +%F",
        archive(&sandbox).display()
    );
    assert_eq!(sandbox.sh(&listing), kept.join("\n") + "\n2020-01-02");
}

#[test]
fn the_archive_follows_a_transcript_that_grows_moves_and_shrinks() {
    let sandbox = Sandbox::new();
    let after = |script: &str| {
        sandbox.sh(&format!("cd claude/projects; S={SESSION}.jsonl; {script}"));
        stop(&sandbox, "claude");
        sandbox.sh(&format!(
            "cd {}/projects; grep -r . | sed 's/{SESSION}/S/; s/-[0-9]*:/:/' | LC_ALL=C sort",
            archive(&sandbox).display()
        ))
    };
    assert_eq!(after("mkdir a b; echo 1 > a/$S"), "a/S.jsonl:1");
    assert_eq!(
        after("echo 2 >> a/$S; mv a/$S b"),
        "b/S.jsonl:1\nb/S.jsonl:2"
    );
    let both = "b/S.jsonl.superseded:1\nb/S.jsonl.superseded:2\nb/S.jsonl:3";
    assert_eq!(after("echo 3 > b/$S"), both);
    assert_eq!(after("rm b/$S"), both);
    assert_eq!(scene::guard_status(&sandbox)["failures"], json!([]));
}
