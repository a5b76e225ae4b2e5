//! What the client does to files by itself, and what it records of the machine.

use serde_json::{Value, json};

use super::story::{PROJECT, Story};
use crate::harness::Sandbox;

/// Adds a prompt with its snapshot, and returns the snapshot's time.
fn snapshot(story: &mut Story, backups: impl FnOnce(&str) -> Value) -> String {
    story.time += chrono::TimeDelta::seconds(10);
    let now = story.prompt("Go on").time.to_rfc3339();
    let snapshot = json!({"trackedFileBackups": backups(&now), "timestamp": now});
    story.record(json!({"type": "file-history-snapshot", "snapshot": snapshot}));
    now
}

fn backup(name: Option<&str>, version: u8, time: &str) -> Value {
    json!({"backupFileName": name, "version": version, "backupTime": time})
}

#[test]
fn a_rewind_is_followed_without_the_backups_and_can_be_undone() {
    let mut story = Story::new();
    story.write("good.py", "return 1\n");
    let saved = snapshot(
        &mut story,
        |now| json!({"good.py": backup(Some("a@v2"), 2, now)}),
    );
    story.bash("echo broken >> good.py");
    snapshot(
        &mut story,
        |_| json!({"good.py": backup(Some("a@v2"), 2, &saved)}),
    );
    assert_eq!(story.replay(&[]).exact("good.py"), "return 1\n");
    let undone = story.replay(&["--undo-loss"]);
    assert_eq!(undone.exact("good.py"), "return 1\nbroken\n");
}

#[test]
fn a_prompt_after_the_folder_vanished_removes_no_file() {
    let mut story = Story::new();
    story.read("old.py", "1\n");
    snapshot(
        &mut story,
        |now| json!({"old.py": backup(Some("a@v1"), 1, now), "new.py": backup(None, 1, now)}),
    );
    story.edit("old.py", "1", "2").write("new.py", "3\n");
    snapshot(
        &mut story,
        |now| json!({"old.py": backup(None, 2, now), "new.py": backup(None, 2, now)}),
    );
    let replayed = story.replay(&[]);
    assert_eq!(
        replayed.exact("old.py") + &replayed.exact("new.py"),
        "2\n3\n"
    );
}

#[test]
fn typed_output_is_not_trusted_where_it_may_or_may_not_be_escaped() {
    let status = |version: &str| {
        let mut story = Story::new();
        story.version = version.into();
        story
            .write("a.html", "x\n")
            .bash("date >> a.html")
            .prompt("<bash-input>echo A; cat a.html; echo END</bash-input>")
            .prompt("<bash-stdout>A\nx &amp; y\nEND</bash-stdout><bash-stderr></bash-stderr>");
        let replayed = story.replay(&[]);
        (replayed.status("a.html") == "exact").then(|| replayed.text("a.html"))
    };
    assert_eq!(status("2.0.77").unwrap(), "x &amp; y\n");
    assert_eq!(status("2.1.170"), None);
    assert_eq!(status("2.1.358").unwrap(), "x & y\n");
}

#[test]
fn a_subagents_sed_is_doubted_only_if_approving_it_would_give_other_bytes() {
    let mut story = Story::new();
    story.version = "2.1.240".into();
    for (name, script) in [("first.txt", "s/a/b/"), ("all.txt", "s/a/b/g")] {
        let command = format!("sed -i '{script}' {name}");
        story.write(name, "a\na\n");
        story.ask("Bash", json!({"command": command}));
        story.answer("", Value::Null);
    }
    let replayed = story.replay(&[]);
    assert_eq!(replayed.status("first.txt"), "uncertain");
    assert_eq!(replayed.exact("all.txt"), "b\nb\n");
}

#[test]
fn an_ignored_file_is_doubted_if_nothing_shows_which_grep_ran() {
    let mut story = Story::new();
    story
        .write(".gitignore", "gen/\n")
        .write("gen/a.txt", "foo\n")
        .write("b.txt", "foo\n");
    let edit = "grep -rl foo . | xargs sed -i 's/foo/bar/'";
    let unknown = story.clone().bash(edit).replay(&[]);
    assert_eq!(unknown.status("gen/a.txt"), "uncertain");
    assert_eq!(unknown.exact("b.txt"), "bar\n");

    story.ask("Grep", json!({"pattern": "foo"}));
    story.answer("", json!({})).bash(edit);
    assert_eq!(story.replay(&[]).exact("gen/a.txt"), "bar\n");
}

fn on(platform: &str, shell: &str) -> Story {
    let mut story = Story::at("/srv/shop");
    let snapshot = json!({"platform": platform, "shell": shell});
    let attachment = json!({"type": "environment", "snapshot": snapshot});
    story.record(json!({"type": "attachment", "attachment": attachment}));
    story
}

#[test]
fn the_recorded_platform_and_shell_outrank_the_path() {
    let mut mac = on("darwin", "bash");
    mac.write("a.txt", "one\n")
        .bash(r"sed -i '' s/one/1/ a.txt; echo 'a\tb' > b.txt");
    let replayed = mac.replay(&[]);
    assert_eq!(replayed.exact("a.txt"), "1\n");
    assert_eq!(replayed.exact("b.txt"), "a\\tb\n");
}

#[test]
fn folders_and_committed_files_ignore_case_on_macos() {
    let sandbox = Sandbox::new();
    sandbox.write("repo/Docs/Guide.md", "one\n");
    sandbox.write("repo/Button.js", "two\n");
    sandbox.sh("cd repo && git init -q -b main && git add . && GIT_COMMITTER_DATE=2020-01-01T00:00:00Z git commit -qm Start");
    let mut story = on("darwin", "zsh");
    story
        .write("Lib/a.txt", "x\n")
        .write("Old/b.txt", "x\n")
        .write("readme.md", "x\n")
        .bash("echo more >> docs/guide.md; echo y > LIB/c.txt; rm -rf old")
        .bash("mv readme.md README.md && git mv Button.js button.js");
    let replayed = story.replay_in(sandbox, &["--repo", "repo"]);
    assert_eq!(replayed.exact("Docs/Guide.md"), "one\nmore\n");
    assert_eq!(replayed.exact("Lib/c.txt"), "y\n");
    assert_eq!(replayed.status("Old/b.txt"), "deleted");
    assert_eq!(replayed.exact("README.md"), "x\n");
    assert_eq!(replayed.exact("button.js"), "two\n");
}

#[test]
fn a_transcript_that_cannot_be_opened_doubts_its_own_project() {
    let status_beside = |folder: &str| {
        let (sandbox, mut story) = (Sandbox::new(), Story::new());
        story.write("a.txt", "old\n").save(&sandbox);
        sandbox.write(format!("claude/projects/{folder}/closed.jsonl"), "{}\n");
        sandbox.sh("chmod -R go+rX claude; chmod 0 claude/projects/*/closed.jsonl");
        let run =
            sandbox.run_unprivileged(&["replay", "--json", "--dry-run", "--project", PROJECT]);
        run.json()["files"][0]["status"].clone()
    };
    assert_eq!(status_beside("-home-dev-shop"), "uncertain");
    assert_eq!(status_beside("-home-dev"), "uncertain");
    assert_eq!(status_beside("-home-dev-blog"), "exact");
}

/// The status and the text of each version of a file.
fn versions(sandbox: &Sandbox, flags: &[&str]) -> Vec<(Value, String)> {
    let history =
        |more: &[&str]| sandbox.run(&[&["history", "--project", PROJECT], flags, more].concat());
    let listed = history(&["--json"]).json();
    let versions = listed["versions"].as_array().unwrap().iter().zip(1..);
    versions
        .map(|(version, number): (_, u8)| {
            let shown = history(&["--show", &number.to_string()]);
            (version["status"].clone(), shown.stdout)
        })
        .collect()
}

#[test]
fn a_writes_diff_gives_back_the_text_that_it_replaced() {
    let sandbox = Sandbox::unpack("recordings/overwritten.2.1.358.tar.gz");
    let line = |n| format!("entry {n}: $& {}\n", "x".repeat(40));
    let old = (json!("exact"), (0..1500).map(line).collect());
    assert!(versions(&sandbox, &["ledger.txt"]).contains(&old));
}

#[test]
fn indentation_from_a_writes_diff_is_a_guess() {
    let (sandbox, mut story) = (Sandbox::new(), Story::new());
    let (path, content) = (story.path("a.go"), "{\n\tkept\n}\n");
    let lines = [" {", "-  gone", "   kept", " }"];
    let hunks = json!([{"oldStart": 1, "newStart": 1, "lines": lines}]);
    story
        .ask("Write", json!({"file_path": path, "content": content}))
        .answer("", json!({"type": "update", "structuredPatch": hunks}))
        .save(&sandbox);
    let old = (json!("uncertain"), "{\n\tgone\n\tkept\n}\n".to_owned());
    assert_eq!(versions(&sandbox, &["a.go"])[0], old);
}

#[test]
fn replay_and_history_give_the_same_line_endings() {
    let (sandbox, mut story) = (Sandbox::new(), Story::new());
    sandbox.write("repo/.gitattributes", "*.bat text eol=crlf\n");
    sandbox.write("repo/run.bat", "echo one\r\n");
    sandbox.sh("cd repo && git init -q -b main && git add . && GIT_COMMITTER_DATE=2020-01-01T00:00:00Z git commit -qm Start");
    story
        .read("run.bat", "echo one\n")
        .edit("run.bat", "one", "two");
    let replayed = story.replay_in(sandbox, &["--repo", "repo"]);
    assert_eq!(replayed.exact("run.bat"), "echo two\r\n");
    let shown = versions(&replayed.sandbox, &["run.bat", "--repo", "repo"]);
    assert_eq!(shown.last().unwrap().1, "echo two\r\n");
}

#[test]
fn an_old_clients_copy_from_the_moment_of_an_edit_is_no_sign_of_a_rewind() {
    let mut story = Story {
        version: "2.0.76".into(),
        ..Story::new()
    };
    story.read("a", "old\n").edit("a", "old", "new");
    let saved = story.time.to_rfc3339();
    snapshot(
        &mut story,
        |_| json!({"a": backup(Some("a@v1"), 1, &saved)}),
    );
    assert_eq!(story.replay(&[]).exact("a"), "new\n");
}

#[test]
fn a_copy_that_was_saved_after_a_checkout_by_hand_is_no_sign_of_a_rewind() {
    let sandbox = crate::harness::Sandbox::new();
    sandbox.sh(
        "git init -q -b main repo; cd repo; export GIT_COMMITTER_DATE=2020-01-01T00:00Z
        echo main > a; git add a; git commit -qm Main
        git switch -qc other; echo other > a; git commit -qam Other",
    );
    let mut story = Story::new();
    story.read("a", "main\n");
    story.branch = "other".into();
    let saved = snapshot(&mut story, |now| json!({"a": backup(Some("a@v2"), 2, now)}));
    story.write("b", "b\n");
    snapshot(
        &mut story,
        |_| json!({"a": backup(Some("a@v2"), 2, &saved)}),
    );
    let replayed = story.replay_in(sandbox, &["--repo", "repo", "--full"]);
    assert_eq!(replayed.exact("a"), "other\n");
}
