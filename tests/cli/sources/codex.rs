//! Codex's rollouts: the real client's recordings, and what those do not show.

use std::fs;

use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::{Value, json};

use super::rollout::{self, Rollout, SESSION, process};
use super::{field, make_shop, replay, undo, versions};
use crate::harness::{Sandbox, fixture};
use crate::replay::story::{PROJECT, Replayed};

const ADD: &str = "*** Add File: a.txt\n+one\n+two";

fn unpack(recording: &str) -> Sandbox {
    let sandbox = Sandbox::unpack(&format!("codex/{recording}"));
    fs::rename(sandbox.path("codex"), sandbox.path(".codex")).unwrap();
    sandbox
}

#[test]
fn every_recording_gives_back_its_files_and_claims_nothing_false() {
    let recordings: Vec<_> = fs::read_dir(fixture("codex")).unwrap().collect();
    assert!(recordings.len() >= 20);
    for recording in recordings {
        let name = recording.unwrap().file_name().into_string().unwrap();
        let replayed = Replayed::of(unpack(&name), &["--project", PROJECT, "--repo", "repo"]);
        let read = |path: String| fs::read(replayed.sandbox.path(path)).ok();
        let case: Value = serde_json::from_str(&replayed.sandbox.read("case.json")).unwrap();
        for (path, evidence) in case["files"].as_object().unwrap() {
            let is_exact = replayed.status(path) == "exact";
            assert!(is_exact || evidence == "none", "{name}: {path}");
        }
        for file in replayed.report["files"].as_array().unwrap() {
            let path = file["path"].as_str().unwrap();
            if file["status"] == "exact" || file["status"] == "deleted" {
                let (ours, truth) = (read(format!("out/{path}")), read(format!("truth/{path}")));
                assert_eq!(ours, truth, "{name}: {path}");
            }
        }
    }
}

#[test]
fn each_version_and_each_call_names_the_agent_that_made_it() {
    let sandbox = unpack("with-claude.0.177.3.tar.gz");
    let listed = versions(&sandbox, PROJECT, "cart.js");
    assert_eq!(field(&listed, "source"), ["claude", "codex"]);
    let replayed = replay(sandbox, PROJECT);
    let receipt: Value = serde_json::from_str(&replayed.text(".ccrecover/receipt.json")).unwrap();
    let files = receipt["files"].as_array().unwrap();
    let review = files.iter().find(|it| it["path"] == "review.js").unwrap();
    let calls = review["calls"].as_array().unwrap();
    assert_eq!(field(calls, "source"), ["codex", "claude"]);
}

#[test]
fn archived_and_compressed_rollouts_are_read_and_the_plain_form_wins() {
    let mut rollout = Rollout::new("0.120.0");
    rollout.patch(ADD);
    let compressed = compress_to_vec(rollout.text().as_bytes(), CompressionLevel::Fastest);
    let place = format!(".codex/archived_sessions/{}", rollout::name());
    let sandbox = Sandbox::new();
    sandbox.write(format!("{place}.zst"), &compressed);
    assert_eq!(replay(sandbox, PROJECT).exact("a.txt"), "one\ntwo\n");

    let sandbox = Sandbox::new();
    sandbox.write(format!("{place}.zst"), &compressed[..20]);
    sandbox.write(&place, rollout.text());
    let replayed = replay(sandbox, PROJECT);
    assert_eq!(replayed.exact("a.txt"), "one\ntwo\n");
    assert_eq!(replayed.report["warnings"], json!([]));
}

#[test]
fn a_session_can_be_named_by_its_id_or_its_file_with_no_claude_directory() {
    let sandbox = Sandbox::new();
    fs::remove_dir_all(sandbox.path("claude")).unwrap();
    let mut rollout = Rollout::new("0.120.0");
    rollout.patch(ADD).save(&sandbox);
    let replayed = Replayed::of(sandbox, &[&SESSION[..13]]);
    assert_eq!(replayed.exact("a.txt"), "one\ntwo\n");

    let sandbox = Sandbox::new();
    sandbox.write(rollout::name(), rollout.text());
    let replayed = Replayed::of(sandbox, &[&rollout::name()]);
    assert_eq!(replayed.exact("a.txt"), "one\ntwo\n");
}

#[test]
fn a_named_rollout_may_start_with_a_bom_and_a_blank_line_or_be_utf16() {
    let text = format!("\u{feff}\n{}", Rollout::new("0.120.0").patch(ADD).text());
    let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into_bytes(), utf16] {
        let sandbox = Sandbox::new();
        sandbox.write(rollout::name(), bytes);
        let replayed = Replayed::of(sandbox, &[&rollout::name()]);
        assert_eq!(replayed.exact("a.txt"), "one\ntwo\n");
    }
}

#[test]
fn the_recorded_commit_is_the_base() {
    let sandbox = Sandbox::new();
    make_shop(&sandbox);
    let first = sandbox.sh("cd shop; git rev-parse HEAD; echo three >> app.js
         GIT_COMMITTER_DATE=2019-06-01T00:00:00Z git commit -qam second");
    let git = json!({"commit_hash": first, "branch": "gone"});
    Rollout::at(PROJECT, "0.120.0", git)
        .patch("*** Update File: app.js\n@@\n-one\n+1")
        .save(&sandbox);
    let replayed = Replayed::of(sandbox, &["--project", PROJECT, "--repo", "shop"]);
    assert_eq!(replayed.exact("app.js"), "1\ntwo\n");
    assert_eq!(replayed.report["base"]["commit"], first);
}

#[test]
fn a_release_between_the_measured_ones_is_doubted_only_where_they_differ() {
    let replayed = Rollout::new("0.170.0")
        .command("printf 'a\\r\\nb\\r\\n' > crlf; printf 'a\\nb\\n' > lf", "")
        .patch("*** Update File: crlf\n@@\n a\n+new\n*** Update File: lf\n@@\n a\n+new")
        .replay();
    assert_eq!(replayed.status("crlf"), "uncertain");
    assert_eq!(replayed.exact("lf"), "a\nnew\nb\n");
}

#[test]
fn a_blank_last_line_of_context_may_stand_for_the_final_newline() {
    for version in ["0.120.0", "0.177.3"] {
        let replayed = Rollout::new(version)
            .patch(ADD)
            .patch("*** Update File: a.txt\n@@\n-two\n+2\n")
            .replay();
        assert_eq!(replayed.exact("a.txt"), "one\n2\n", "{version}");
    }
}

#[test]
fn an_append_to_an_unseen_file_is_not_taken_for_the_whole_file() {
    let replayed = Rollout::new("0.120.0")
        .patch("*** Update File: log.txt\n@@\n+last")
        .replay();
    assert_eq!(replayed.status("log.txt"), "partial");
}

#[test]
fn a_patch_that_a_crash_cut_off_is_kept_in_doubt() {
    let replayed = Rollout::new("0.120.0").ask_patch(ADD).replay();
    assert_eq!(replayed.status("a.txt"), "uncertain");
    assert_eq!(replayed.text("a.txt"), "one\ntwo\n");
}

#[test]
fn what_was_refused_changes_nothing() {
    let replayed = Rollout::new("0.120.0")
        .patch(ADD)
        .ask_patch("*** Delete File: a.txt")
        .answer("patch rejected by user")
        .ask("exec_command", json!({"cmd": "rm a.txt"}))
        .answer("exec_command failed for `/bin/zsh -lc 'rm a.txt'`: CreateProcess { message: \"Rejected(\\\"blocked by policy\\\")\" }")
        .replay();
    assert_eq!(replayed.exact("a.txt"), "one\ntwo\n");
}

#[test]
fn a_command_that_outlasts_its_call_counts_once_it_is_seen_to_end() {
    let mut rollout = Rollout::new("0.130.0");
    rollout
        .ask(
            "exec_command",
            json!({"cmd": "sleep 20; echo late >> a.txt"}),
        )
        .answer(process("running with session ID 7", ""));
    assert_ne!(rollout.replay().status("a.txt"), "exact");
    rollout
        .patch(ADD)
        .ask("write_stdin", json!({"session_id": 7, "chars": ""}))
        .answer(process("exited with code 0", ""));
    assert_eq!(rollout.replay().exact("a.txt"), "one\ntwo\nlate\n");
}

#[test]
fn a_command_that_left_no_record_is_a_gap() {
    let after = |script: &str| {
        let replayed = Rollout::new("0.144.6")
            .patch(ADD)
            .script(script, "")
            .replay();
        (replayed.status("a.txt").to_owned(), replayed.text("a.txt"))
    };
    let spelled_out =
        "// it's plain\nconst cmd = 'echo \\'3\\' >> a.txt';\nawait tools.exec_command({cmd});";
    assert_eq!(after(spelled_out), ("exact".into(), "one\ntwo\n3\n".into()));
    for script in [
        "await tools.exec_command({cmd: `echo ${n} >> a.txt`});",
        "await tools.exec_command({cmd: 'echo ' + n});",
        "for (const n of all) await tools.exec_command({cmd: 'echo 3 >> a.txt'});",
    ] {
        assert_eq!(after(script).0, "uncertain", "{script}");
    }
}

#[test]
fn commands_typed_into_a_running_shell_are_a_gap() {
    let replayed = Rollout::new("0.130.0")
        .ask("exec_command", json!({"cmd": "bash", "tty": true}))
        .answer(process("running with session ID 7", ""))
        .patch(ADD)
        .ask(
            "write_stdin",
            json!({"session_id": 7, "chars": "rm a.txt\n"}),
        )
        .answer(process("running with session ID 7", ""))
        .replay();
    assert_eq!(replayed.status("a.txt"), "uncertain");
}

#[test]
fn a_patch_among_other_commands_is_kept_in_doubt() {
    let text = format!("mkdir -p x && apply_patch <<'P'\n*** Begin Patch\n{ADD}\n*** End Patch\nP");
    let replayed = Rollout::new("0.120.0")
        .command(&text, "Success. Updated the following files:\nA a.txt\n")
        .replay();
    assert_eq!(replayed.status("a.txt"), "uncertain");
    assert_eq!(replayed.text("a.txt"), "one\ntwo\n");
}

#[test]
fn pages_of_a_file_join_into_the_whole_file() {
    let replayed = Rollout::new("0.130.0")
        .command("./generate > a.txt", "")
        .command("sed -n '1,2p' a.txt", "\none\n")
        .command("sed -n '3,9p' a.txt", "two\n\n")
        .replay();
    assert_eq!(replayed.exact("a.txt"), "\none\ntwo\n\n");
}

#[test]
fn output_that_was_cut_or_that_a_profile_added_to_is_not_taken_for_a_file() {
    for output in [
        "one\n…12 tokens truncated…two\n",
        "shellenv.sh: line 18: /bin/ps: Operation not permitted\none\ntwo\n",
    ] {
        let replayed = Rollout::new("0.130.0")
            .command("./generate > a.txt", "")
            .command("cat a.txt", output)
            .replay();
        assert_ne!(replayed.status("a.txt"), "exact", "{output}");
    }
}

#[test]
fn what_a_command_printed_beside_a_running_formatter_is_not_taken_for_the_file() {
    let mut rollout = Rollout::new("0.130.0");
    rollout
        .patch("*** Add File: a.go\n+package  a")
        .ask("exec_command", json!({"cmd": "gofmt -w a.go"}))
        .ask("exec_command", json!({"cmd": "sed -n '1,99p' a.go"}));
    for (id, printed) in [("call_3", ""), ("call_4", "package  a\n")] {
        let output = process("exited with code 0", printed);
        let answer = json!({"type": "function_call_output", "call_id": id, "output": output});
        rollout.record("response_item", answer);
    }
    assert_eq!(rollout.replay().status("a.go"), "uncertain");
    rollout.command("sed -n '1,99p' a.go", "package a\n");
    assert_eq!(rollout.replay().exact("a.go"), "package a\n");
}

#[test]
fn powershell_is_not_read_as_bash() {
    let replayed = Rollout::at(r"C:\work\shop", "0.130.0", Value::Null)
        .patch(ADD)
        .command("Get-Date | Set-Content a.txt", "")
        .patch("*** Add File: src\\b.txt\n+b")
        .replay();
    assert_ne!(replayed.status("a.txt"), "exact");
    assert_eq!(replayed.exact("src/b.txt"), "b\n");
}

#[test]
fn a_damaged_line_costs_a_warning_and_a_doubt_if_it_may_have_been_a_call() {
    let with_line = |torn: &str| {
        let mut rollout = Rollout::new("0.120.0");
        rollout.patch(ADD).lines.push(format!(
            "{{\"timestamp\":\"2020-03-01T10:00:04Z\",\"type\":\"response_item\",\"payload\":{torn}\n"
        ));
        let replayed = rollout.patch("*** Add File: b.txt\n+b").replay();
        assert!(replayed.run.stderr.contains(".jsonl:4: skipped"));
        assert_eq!(replayed.exact("b.txt"), "b\n");
        replayed.status("a.txt").to_owned()
    };
    assert_eq!(with_line(r#"{"type":"function_call","na"#), "uncertain");
    assert_eq!(with_line(r#"{"type":"reasoning","su"#), "exact");
}

#[test]
fn a_call_at_the_end_of_the_calendar_counts_as_damage() {
    let mut rollout = Rollout::new("0.120.0");
    rollout.patch(ADD).time = "+262142-12-31T23:59:00Z".parse().unwrap();
    rollout.patch("*** Add File: b.txt\n+b").time = "2020-03-02T10:00:00Z".parse().unwrap();
    let replayed = rollout.patch("*** Add File: c.txt\n+c").replay();
    assert!(replayed.run.stderr.contains(".jsonl:4: skipped"));
    assert_eq!(replayed.status("a.txt"), "uncertain");
    assert_eq!(replayed.exact("c.txt"), "c\n");
}

#[test]
fn undo_brings_back_what_a_reset_took_and_not_a_draft_that_codex_deleted() {
    let sandbox = Sandbox::new();
    Rollout::at(&make_shop(&sandbox), "0.120.0", json!({"branch": "main"}))
        .patch("*** Update File: app.js\n@@\n two\n+three")
        .command("git reset -q --hard", "")
        .patch("*** Add File: draft.js\n+1\n+2\n+3\n+4\n+5\n+6\n+7\n+8\n+9\n+10\n+11")
        .patch("*** Delete File: draft.js")
        .save(&sandbox);
    let run = sandbox.run(&["undo", "--dry-run", "--project", "shop"]);
    assert!(!run.stdout.contains("draft.js"), "{run:#?}");
    undo(&sandbox);
    assert_eq!(sandbox.read("shop/app.js"), "one\ntwo\nthree\n");
}

#[test]
fn a_search_of_all_projects_finds_codexs_files_and_prompts() {
    let sandbox = Sandbox::new();
    let prompt = json!({"type": "user_message", "message": "add the zebra crossing"});
    Rollout::new("0.120.0")
        .record("event_msg", prompt)
        .patch("*** Add File: road.js\n+const zebra = 1;")
        .save(&sandbox);
    let found = sandbox.run(&["search", "zebra"]).stdout;
    assert!(
        found.contains("road.js") && found.contains("add the zebra crossing"),
        "{found}"
    );
    let by_name = sandbox.run(&["history", "road.js", "--show", "1"]);
    assert_eq!(by_name.stdout, "const zebra = 1;\n", "{by_name:#?}");
}

#[test]
fn a_commit_that_codex_made_comes_back() {
    let sandbox = Sandbox::new();
    make_shop(&sandbox);
    let base = sandbox.sh("git -C shop rev-parse HEAD");
    let printed = sandbox.sh(
        "git clone -q shop lost; cd lost; printf 'one\\ntwo\\n' > a.txt; git add a.txt
         export GIT_AUTHOR_DATE=2020-03-01T10:00:05Z GIT_COMMITTER_DATE=2020-03-01T10:00:05Z
         git commit -m Add",
    );
    Rollout::at(
        PROJECT,
        "0.120.0",
        json!({"commit_hash": base, "branch": "main"}),
    )
    .patch(ADD)
    .command(
        "git add a.txt && git commit -m Add",
        &format!("{printed}\n"),
    )
    .save(&sandbox);
    let flags = ["--repo", "shop", "--commits", "--branch", "rebuilt"];
    let run = sandbox.run(&[&["replay", "--project", PROJECT], &flags[..]].concat());
    assert_eq!(
        sandbox.sh("git -C shop rev-parse rebuilt"),
        sandbox.sh("git -C lost rev-parse HEAD"),
        "{run:#?}"
    );
}
