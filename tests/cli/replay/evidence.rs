//! What sightings settle, and what they leave in doubt.

use serde_json::json;

use super::story::{Replayed, Story};
use crate::harness::Sandbox;

fn numbered(lines: usize) -> String {
    (1..=lines)
        .map(|number| format!("line {number}\n"))
        .collect()
}

fn notice(story: &mut Story, path: &str, snippet: &str) {
    let attachment =
        json!({"type": "edited_text_file", "filename": story.path(path), "snippet": snippet});
    story.record(json!({"type": "attachment", "attachment": attachment}));
}

#[test]
fn an_edit_that_does_not_match_marks_its_file_and_no_other() {
    let replayed = Story::new()
        .write("a", "one\n")
        .write("b", "two\n")
        .edit("a", "absent", "new text")
        .replay(&[]);
    assert_eq!(
        (
            replayed.run.code,
            replayed.status("a"),
            replayed.exact("b").as_str()
        ),
        (1, "uncertain", "two\n")
    );
    assert_eq!(replayed.text("a"), "one\n");
    assert!(
        replayed
            .text(".ccrecover/fragments/a")
            .contains("absent\n[ccrecover: with]\nnew text")
    );
}

#[test]
fn a_refused_call_changes_nothing_and_an_unanswered_one_is_in_doubt() {
    let mut story = Story::new();
    story.write("a", "one\n").write("b", "one\n");
    story
        .ask("Write", json!({"file_path": "a", "content": "no"}))
        .answer("The user doesn't want to proceed", json!("x"));
    story.ask(
        "Edit",
        json!({"file_path": "b", "old_string": "one", "new_string": "two"}),
    );
    let replayed = story.replay(&[]);
    assert_eq!(replayed.exact("a"), "one\n");
    assert_eq!(
        (replayed.status("b"), replayed.text("b").as_str()),
        ("uncertain", "two\n")
    );
}

#[test]
fn windows_are_stitched_into_a_base_and_a_gap_leaves_only_fragments() {
    let text = numbered(30);
    let mut story = Story::new();
    story
        .read_lines("whole", &text, 1, 20)
        .read_lines("whole", &text, 15, 99)
        .edit("whole", "line 7\n", "seven\n");
    story
        .read_lines("part", &text, 5, 5)
        .edit("part", "line 7", "seven");
    let replayed = story.replay(&[]);
    assert_eq!(replayed.exact("whole"), text.replace("line 7\n", "seven\n"));
    assert_eq!(
        replayed.file("whole")["assumed"],
        json!(["line-endings", "mode"])
    );
    assert_eq!(
        replayed.file("part")["reason"],
        "5 of 30 lines were recorded"
    );
    assert!(!replayed.sandbox.path("out/part").exists());
    assert!(
        replayed
            .text(".ccrecover/fragments/part")
            .contains("lines 1 to 4 were never seen]\nline 5\nline 6\nseven\n")
    );
}

#[test]
fn a_window_raises_doubt_but_only_a_whole_sighting_clears_it() {
    let (text, changed) = (numbered(30), numbered(30).replace("line 2\n", "two\n"));
    let mut story = Story::new();
    story
        .write("a", &text)
        .read_lines("a", &changed, 1, 3)
        .read_lines("a", &changed, 10, 3);
    assert_eq!(story.replay(&[]).status("a"), "uncertain");
    assert_eq!(story.read("a", &changed).replay(&[]).exact("a"), changed);
}

#[test]
fn a_notice_raises_doubt_unless_it_shows_a_change_that_was_replayed() {
    let mut story = Story::new();
    story
        .write("known", "a\n")
        .write("unknown", "a\nb\n")
        .bash("echo b >> known");
    notice(&mut story, "known", "1\ta\n2\tb");
    // Its one region is in the old text too, since the change removed the last line.
    notice(&mut story, "unknown", "1\ta");
    let replayed = story.replay(&[]);
    assert_eq!(
        (replayed.exact("known").as_str(), replayed.status("unknown")),
        ("a\nb\n", "uncertain")
    );
}

#[test]
fn a_sighting_overrules_an_interpreted_command_and_is_counted() {
    let replayed = Story::new()
        .bash("echo one > a; echo one > b")
        .read("a", "other\n")
        .read("b", "one\n")
        .replay(&[]);
    assert_eq!(replayed.exact("a"), "other\n");
    assert_eq!(
        (
            &replayed.file("b")["interpreted"],
            &replayed.file("b")["confirmed"]
        ),
        (&json!(true), &json!(true))
    );
    assert_eq!(
        replayed.report["shell"]["contradicted"][0]["path"],
        "/home/dev/shop/a"
    );
}

#[test]
fn a_recorded_diff_is_exact_only_where_it_stays_clear_of_the_files_end() {
    let hunk = |lines: &[&str]| json!([{"oldStart": 1, "newStart": 1, "lines": lines}]);
    let mut story = Story::new();
    let files = [
        ("top", hunk(&["-a", "+A", " b"])),
        ("end", hunk(&[" a", "-b", "+B"])),
    ];
    let files = files.map(|(name, hunks)| json!({"filePath": story.path(name), "hunks": hunks}));
    let diff = json!({"files": files, "changedFiles": ["top", "end", "named"]});
    story
        .write("top", "a\nb")
        .write("end", "a\nb\n")
        .write("named", "a\n")
        .write("spared.js", "a\n");
    story
        .ask("Bash", json!({"command": "prettier --write ."}))
        .answer("", json!({"stdout": "", "bashEditDiff": diff}));
    let replayed = story.replay(&[]);
    assert_eq!(
        (
            replayed.exact("top").as_str(),
            replayed.exact("spared.js").as_str()
        ),
        ("A\nb", "a\n")
    );
    assert_eq!(
        (replayed.status("end"), replayed.text("end").as_str()),
        ("uncertain", "a\nB\n")
    );
    assert_eq!(replayed.status("named"), "uncertain");
}

#[test]
fn the_blob_id_in_a_diff_proves_what_a_formatter_left() {
    let sandbox = Sandbox::new();
    let diff = sandbox
        .sh("git init -q r; cd r; echo 'x=1' > a.js; git add .; echo 'x = 1;' > a.js; git diff");
    let mut story = Story::new();
    story.write("a.js", "x=1\n").bash("prettier --write a.js");
    assert_eq!(story.replay(&[]).status("a.js"), "uncertain");
    assert_eq!(
        story.ran("git diff", 0, &diff).replay(&[]).exact("a.js"),
        "x = 1;\n"
    );
}

#[test]
fn cat_hides_how_a_file_ends_unless_known_text_follows_it() {
    let mut story = Story::new();
    story
        .bash("date > a; date > b")
        .ran("cat a", 0, "Sun\n")
        .ran("echo =a=; cat b; echo =b=", 0, "=a=\nMon\n=b=\n");
    let replayed = story.replay(&[]);
    assert_eq!(
        (replayed.status("a"), replayed.text("a").as_str()),
        ("uncertain", "Sun\n")
    );
    assert_eq!(replayed.exact("b"), "Mon\n");
}

#[test]
fn a_read_that_finds_the_file_gone_does_not_take_its_bytes_away() {
    let mut story = Story::new();
    story
        .write("a", "work\n")
        .ask("Read", json!({"file_path": "a"}))
        .answer("File does not exist.", json!("Error"));
    let replayed = story.replay(&[]);
    assert_eq!(
        (replayed.status("a"), replayed.text("a").as_str()),
        ("uncertain", "work\n")
    );
}

#[test]
fn windows_paths_are_replayed_on_any_host() {
    let mut story = Story::at(r"E:\work\shop");
    story
        .ask(
            "Write",
            json!({"file_path": r"E:\work\shop\src\a.js", "content": "one\n"}),
        )
        .answer("File created", json!({}));
    story.edit("/e/work/shop/src/a.js", "one", "two");
    let sandbox = Sandbox::new();
    story.save(&sandbox);
    assert_eq!(
        Replayed::of(sandbox, &["--project", "e:/work/shop"]).exact("src/a.js"),
        "two\n"
    );
}

#[test]
fn an_agents_read_that_is_written_out_late_keeps_its_own_time() {
    let mut story = Story::new();
    story.write("a", "old\n");
    let mut agent = Story {
        records: Vec::new(),
        session: "agent".into(),
        ..story.clone()
    };
    agent.read("a", "old\n");
    story.prompt("").prompt("").edit("a", "old", "new");
    for nested in agent.records {
        story.record(
            json!({"type": "progress", "data": {"type": "agent_progress", "agentId": "a1", "message": nested}}),
        );
    }
    assert_eq!(story.replay(&[]).exact("a"), "new\n");
}

#[test]
fn one_file_that_was_formatted_unnoticed_doubts_the_unseen_others_of_its_kind() {
    let statuses = |between: Option<&str>, seen: &str| {
        let mut story = Story::new();
        story
            .write("before.js", "f('a')\n")
            .write("notes.md", "it's\n")
            .write("read.js", "f('b')\n");
        between.map(|command| story.bash(command));
        story
            .read("read.js", seen)
            .write("after.js", "f('c')\n")
            .write("checked.js", "f()\n");
        let replayed = story.read("checked.js", "f()\n").replay(&[]);
        ["before.js", "after.js", "notes.md", "read.js", "checked.js"]
            .map(|path| replayed.status(path) == "exact")
    };
    assert_eq!(
        statuses(None, "f(\"b\");\n"),
        [false, false, true, true, true]
    );
    assert_eq!(statuses(None, "g('by hand')\n"), [true; 5]);
    assert_eq!(statuses(Some("ls"), "f(\"b\");\n"), [true; 5]);
}

#[test]
fn a_shared_branch_that_the_user_went_back_to_may_have_moved_on() {
    let statuses = |branch: &str| {
        let mut story = Story {
            branch: branch.into(),
            ..Story::new()
        };
        story.write("a", "one\n").write("b", "one\n");
        story.ran(
            "git add a b && git commit -m One",
            0,
            &format!("[{branch} 1234abc] One"),
        );
        story.bash("git checkout -b task").branch = "task".into();
        story.write("c", "one\n");
        let sandbox = Sandbox::new();
        story.save(&sandbox);
        let mut later = Story {
            branch: branch.into(),
            ..story.next("22222222")
        };
        let replayed = later
            .write("b", "two\n")
            .bash("git checkout -- b")
            .replay_in(sandbox, &[]);
        assert_eq!([replayed.text("a"), replayed.text("b")], ["one\n"; 2]);
        ["a", "b", "c"].map(|path| replayed.status(path).to_owned())
    };
    assert_eq!(statuses("main"), ["uncertain", "uncertain", "exact"]);
    assert_eq!(statuses("my-idea"), ["exact"; 3]);
}

#[test]
fn a_hook_that_names_a_formatter_doubts_what_was_just_edited() {
    let doubted = |form: &str, command: &str, output: &str| {
        let mut story = Story::new();
        for path in ["a.py", "b.md"] {
            story.write(path, "x\n");
            let call =
                story.records[story.records.len() - 2]["message"]["content"][0]["id"].clone();
            let hook = json!({"hookName": "PostToolUse:Write", "command": command, "stdout": output, "toolUseID": call});
            let words = format!(
                "\x1b[1mPostToolUse:Write\x1b[22m [{command}] completed successfully: {output}"
            );
            let result = (form == "progress").then(|| story.records.pop().unwrap());
            story.record(match form {
                "progress" => json!({"type": "progress", "data": hook, "toolUseID": call}),
                "attachment" => json!({"type": "attachment", "attachment": hook}),
                "words" => json!({"type": "system", "content": words, "toolUseID": call}),
                _ => json!({"type": "system", "hookInfos": [{"command": "say done"}, hook]}),
            });
            story.records.extend(result);
        }
        let replayed = story.replay(&[]);
        ["a.py", "b.md"].map(|path| replayed.status(path) == "uncertain")
    };
    for form in ["progress", "attachment", "words", "stop"] {
        assert_eq!(
            doubted(form, "uv run ruff format", "1 file reformatted"),
            [true, false],
            "{form}"
        );
    }
    assert_eq!(
        doubted("words", "ruff format", "3 files left unchanged"),
        [false, false]
    );
    assert_eq!(
        doubted(
            "progress",
            "jq -r .tool_input.file_path | xargs npx prettier --write",
            ""
        ),
        [false, true]
    );
    assert_eq!(
        doubted(
            "progress",
            "\"$CLAUDE_PROJECT_DIR\"/hooks/auto-format.sh",
            ""
        ),
        [true, true]
    );
    assert_eq!(
        doubted("progress", "prettier --check . && git log --format=%h", ""),
        [false, false]
    );
    assert_eq!(doubted("stop", "git log --format=%h", ""), [false, false]);
}
