//! The local history and the unsaved buffers of VS Code and its forks.

use std::fs;

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::json;

use super::{field, make_shop, replay, undo, versions};
use crate::harness::{Sandbox, sha256_hex};
use crate::replay::story::{PROJECT, Replayed, Story};

pub const CODE: &str = ".config/Code";
const SERVER: &str = ".local/share/code-server/User";

/// Writes a folder of history with these versions of the file at `uri`.
pub fn write_history(sandbox: &Sandbox, app: &str, uri: &str, saves: &[(DateTime<Utc>, &str)]) {
    let folder = format!("{app}/User/History/{}", &sha256_hex(uri.as_bytes())[..8]);
    let mut entries = Vec::new();
    for (number, (time, text)) in saves.iter().enumerate() {
        let id = format!("{number:04}.txt");
        sandbox.write(format!("{folder}/{id}"), text);
        entries.push(json!({"id": id, "timestamp": time.timestamp_millis()}));
    }
    let index = json!({"version": 1, "resource": uri, "entries": entries});
    sandbox.write(format!("{folder}/entries.json"), index.to_string());
}

/// Saves a story's file by hand, each time a number of minutes after the story's last record.
fn save(sandbox: &Sandbox, story: &Story, file: &str, saves: &[(i64, &str)]) {
    let at = |minutes: i64| story.time + TimeDelta::minutes(minutes);
    let saves: Vec<_> = saves.iter().map(|save| (at(save.0), save.1)).collect();
    write_history(
        sandbox,
        CODE,
        &format!("file://{}", story.path(file)),
        &saves,
    );
}

const DAY: i64 = 24 * 60;

/// A home with what the real code-server wrote.
fn sample() -> Sandbox {
    let sandbox = Sandbox::unpack("editor-history.tar.gz");
    sandbox.sh(&format!("mkdir -p {SERVER}; mv History Backups {SERVER}"));
    sandbox
}

#[test]
fn the_real_sample_gives_each_files_last_bytes_and_never_as_exact() {
    let replayed = replay(sample(), PROJECT);
    for (path, text) in [
        ("a.js", "/*3*//*2*//*1*/const a = 1;\n"),
        ("crlf.bat", "\u{feff}rem set A=1\r\nset B=2\r\n"),
        ("doc s/naïve #1.md", "zx\n"),
        ("new.txt", "zto rename\n"),
    ] {
        assert_eq!(replayed.status(path), "uncertain", "{path}");
        assert_eq!(replayed.text(path), text);
    }
    assert!(!replayed.sandbox.path("out/old.txt").exists());
    assert_eq!(replayed.report["sessions"], json!([]));
    assert_eq!(replayed.report["warnings"], json!([]));
    assert!(!replayed.run.stdout.contains("settings.json"));
}

#[test]
fn the_real_samples_versions_name_the_editor() {
    let listed = versions(&sample(), PROJECT, "a.js");
    assert_eq!(field(&listed, "source"), ["editor"; 2]);
    assert_eq!(field(&listed, "cause"), ["saved in code-server"; 2]);
}

#[test]
fn an_unsaved_buffer_is_offered_beside_the_file_and_never_as_the_file() {
    let replayed = Story::new()
        .write("dirty.txt", "base\n")
        .replay_in(sample(), &[]);
    assert_eq!(replayed.exact("dirty.txt"), "base\n");
    let offered = replayed.report["aside"][0]["files"][0]["written"].as_str();
    assert_eq!(replayed.text(offered.unwrap()), "unsaved base\n");
}

#[test]
fn copies_that_are_not_indexed_yet_are_taken() {
    let sandbox = sample();
    sandbox.sh(&format!(
        "cd {SERVER}/History; echo newest > 76707b3d/Zz9a.bat; touch -r ../Backups/*/*/* 76707b3d/Zz9a.bat
         rm ./-7c2d571d/entries.json; touch -d '2020-03-02' ./-7c2d571d/sa3r.js; touch -d '2020-03-03' ./-7c2d571d/poIC.js"
    ));
    let replayed = Story::new()
        .write("a.js", "const a = 1;\n")
        .replay_in(sandbox, &[]);
    assert_eq!(replayed.text("crlf.bat"), "newest\n");
    assert_eq!(replayed.exact("a.js"), "/*3*//*2*//*1*/const a = 1;\n");
}

#[test]
fn a_rename_in_the_editor_moves_the_agents_file() {
    let replayed = Story::new()
        .write("old.txt", "to rename\n")
        .replay_in(sample(), &[]);
    assert_eq!(replayed.status("old.txt"), "deleted");
    assert_eq!(replayed.text("new.txt"), "zto rename\n");
}

#[test]
fn a_save_by_hand_after_the_agents_last_edit_comes_back() {
    let (sandbox, mut story) = (Sandbox::new(), Story::new());
    story.write("cart.js", "agent\n");
    save(&sandbox, &story, "cart.js", &[(1, "agent\nhand\n")]);
    let replayed = story.replay_in(sandbox, &[]);
    assert_eq!(replayed.exact("cart.js"), "agent\nhand\n");
    let calls = replayed.file("cart.js")["calls"].as_array().unwrap();
    assert_eq!(field(calls, "source"), ["claude", "editor"]);
}

#[test]
fn the_users_text_that_an_agent_overwrote_unread_comes_back() {
    let (sandbox, mut story) = (Sandbox::new(), Story::new());
    save(&sandbox, &story, "notes.md", &[(-5, "my own notes\n")]);
    story.bash("echo agent > notes.md").save(&sandbox);
    let listed = versions(&sandbox, PROJECT, "notes.md");
    assert_eq!(field(&listed, "source"), ["editor", "claude"]);
    let shown = sandbox.run(&["history", "notes.md", "--project", PROJECT, "--show", "1"]);
    assert_eq!(shown.stdout, "my own notes\n");
    assert_eq!(replay(sandbox, PROJECT).exact("notes.md"), "agent\n");
}

#[test]
fn a_file_deleted_months_ago_stays_deleted_and_a_recent_one_comes_back() {
    let (sandbox, mut story) = (Sandbox::new(), Story::new());
    save(&sandbox, &story, "draft.js", &[(-120 * DAY, "dead\n")]);
    save(&sandbox, &story, ".env.local", &[(-2 * DAY, "PORT=1\n")]);
    let replayed = story.write("cart.js", "agent\n").replay_in(sandbox, &[]);
    assert_eq!(replayed.status("draft.js"), "unlisted");
    assert!(!replayed.sandbox.path("out/draft.js").exists());
    assert_eq!(replayed.status(".env.local"), "uncertain");
    assert_eq!(replayed.text(".env.local"), "PORT=1\n");
    assert_eq!(versions(&replayed.sandbox, PROJECT, "draft.js").len(), 1);
}

#[test]
fn a_save_is_the_base_of_an_edit() {
    let (sandbox, mut story) = (Sandbox::new(), Story::new());
    save(&sandbox, &story, "big.js", &[(-5, "one\nmine\n")]);
    let replayed = story.edit("big.js", "one", "1").replay_in(sandbox, &[]);
    assert_eq!(replayed.text("big.js"), "1\nmine\n");
}

#[test]
fn a_save_of_the_agents_own_edit_does_not_apply_it_twice() {
    let (sandbox, mut story) = (Sandbox::new(), Story::new());
    story.write("a.js", "one\n").edit("a.js", "one", "one two");
    let during = story.time - TimeDelta::milliseconds(200);
    let uri = format!("file://{PROJECT}/a.js");
    write_history(&sandbox, CODE, &uri, &[(during, "one two\n")]);
    assert_eq!(story.replay_in(sandbox, &[]).exact("a.js"), "one two\n");
}

#[test]
fn a_save_that_the_next_save_replaced_is_no_loss() {
    let sandbox = Sandbox::new();
    let mut story = Story::at(&make_shop(&sandbox));
    story.read("app.js", "one\ntwo\n");
    save(
        &sandbox,
        &story,
        "app.js",
        &[(1, "an idea\n"), (2, "one\ntwo\n")],
    );
    let replayed = story.replay_in(sandbox, &[]);
    assert_eq!(replayed.report["losses"], json!([]));
    assert_eq!(replayed.status("app.js"), "unlisted");
}

#[test]
fn a_save_that_the_agents_reset_discarded_is_a_loss() {
    let sandbox = Sandbox::new();
    let mut story = Story::at(&make_shop(&sandbox));
    save(&sandbox, &story, "app.js", &[(-5, "one\ntwo\nmine\n")]);
    story.bash("git reset -q --hard");
    let replayed = story.replay_in(sandbox, &["--before-loss"]);
    assert_eq!(replayed.text("app.js"), "one\ntwo\nmine\n");
}

#[test]
fn undo_puts_back_the_users_text_that_an_agent_overwrote() {
    let sandbox = Sandbox::new();
    let mut story = Story::at(&make_shop(&sandbox));
    save(&sandbox, &story, "notes.md", &[(-5, "my\nown\nnotes\n")]);
    story.bash(": > notes.md").save(&sandbox);
    sandbox.write("shop/notes.md", "");
    undo(&sandbox);
    assert_eq!(sandbox.read("shop/notes.md"), "my\nown\nnotes\n");
}

#[test]
fn undo_works_from_the_editor_alone_on_the_branch_that_is_checked_out() {
    let sandbox = Sandbox::new();
    let uri = format!("file://{}/app.js", make_shop(&sandbox));
    fs::remove_dir_all(sandbox.path("claude")).unwrap();
    sandbox.sh("cd shop; git switch -qc task; echo task >> app.js
         GIT_COMMITTER_DATE=2019-02-01T00:00:00Z git commit -qam task");
    let saved = Utc::now() - TimeDelta::hours(1);
    write_history(&sandbox, CODE, &uri, &[(saved, "mine\none\ntwo\ntask\n")]);
    undo(&sandbox);
    assert_eq!(sandbox.read("shop/app.js"), "mine\none\ntwo\ntask\n");
}

#[test]
fn saves_that_git_has_since_taken_or_replaced_are_not_recovered() {
    let sandbox = Sandbox::new();
    let mut story = Story::at(&make_shop(&sandbox));
    save(
        &sandbox,
        &story,
        "app.js",
        &[(-3 * DAY, "before the pull\n")],
    );
    save(
        &sandbox,
        &story,
        "side.js",
        &[(-4 * DAY, "half\n"), (-3 * DAY, "whole\n")],
    );
    sandbox.sh("cd shop; export GIT_COMMITTER_DATE=2020-02-29T00:00:00Z
         echo pulled > app.js; git commit -qam pulled
         git switch -qc side; echo whole > side.js; git add .; git commit -qm side; git switch -q main");
    let replayed = story
        .edit("app.js", "pulled", "edited")
        .replay_in(sandbox, &[]);
    assert_eq!(replayed.exact("app.js"), "edited\n");
    assert_eq!(replayed.status("side.js"), "unlisted");
}

#[test]
fn each_editor_is_found_and_only_this_machines_entries_count() {
    let remote = format!("vscode-remote://ssh-remote%2Bbox{PROJECT}/a.js");
    let local = format!("file://{PROJECT}/a.js");
    for (app, own, foreign) in [
        (".config/Cursor", &local, &remote),
        (".config/Some New Fork", &local, &remote),
        ("Library/Application Support/Windsurf", &local, &remote),
        ("AppData/Roaming/Code - Insiders", &local, &remote),
        (
            ".var/app/com.vscodium.codium/config/VSCodium",
            &local,
            &remote,
        ),
        (".vscode-server/data", &remote, &local),
        (".cursor-server/data", &remote, &local),
    ] {
        let (sandbox, mut story) = (Sandbox::new(), Story::new());
        let later = |minutes| story.time + TimeDelta::minutes(minutes);
        write_history(&sandbox, app, own, &[(later(1), "here\n")]);
        write_history(&sandbox, app, foreign, &[(later(2), "elsewhere\n")]);
        let replayed = story.write("a.js", "agent\n").replay_in(sandbox, &[]);
        assert_eq!(replayed.exact("a.js"), "here\n", "{app}");
    }
}

#[test]
fn a_windows_uri_names_the_projects_file() {
    let (sandbox, story) = (Sandbox::new(), Story::new());
    let uri = "file:///c%3A/work/shop/src/a.js";
    write_history(&sandbox, CODE, uri, &[(story.time, "mine\r\n")]);
    assert_eq!(
        replay(sandbox, r"C:\work\shop").text("src/a.js"),
        "mine\r\n"
    );
}

#[test]
fn a_damaged_or_unknown_entry_costs_a_warning_and_leads_nowhere_else() {
    let sandbox = sample();
    sandbox.write("private", "not the project's");
    let index = |folder: &str| sandbox.path(format!("{SERVER}/History/{folder}/entries.json"));
    let change = |folder: &str, old: &str, new: &str| {
        let text = fs::read_to_string(index(folder)).unwrap();
        fs::write(index(folder), text.replace(old, new)).unwrap();
    };
    change("-7c2d571d", "sa3r.js", "../../../../../../private");
    change("76707b3d", "\"version\":1", "\"version\":2");
    change("1ad4de2", "]}", "");
    change("-df17f18", "]}", "");
    sandbox.sh(&format!(
        "ln -sf ~/private {SERVER}/History/6dd8ab15/JNpf.txt"
    ));
    let replayed = Replayed::of(sandbox, &["--project", PROJECT]);
    assert_eq!(replayed.report["warnings"].as_array().unwrap().len(), 4);
    assert_eq!(replayed.text("doc s/naïve #1.md"), "zx\n");
    assert_eq!(replayed.status("crlf.bat"), "unlisted");
    assert_eq!(replayed.text("new.txt"), "zto rename\n");
    let listed = versions(&replayed.sandbox, PROJECT, "a.js");
    assert_eq!(listed.len(), 2);
}

#[test]
fn a_save_at_the_end_of_the_calendar_is_dated_by_its_copy() {
    let (sandbox, uri) = (Sandbox::new(), format!("file://{PROJECT}/a.txt"));
    write_history(&sandbox, CODE, &uri, &[(DateTime::<Utc>::MAX_UTC, "one\n")]);
    let replayed = Replayed::of(sandbox, &["--project", PROJECT]);
    assert!(replayed.run.stderr.contains("skipped a damaged entry"));
    assert_eq!(replayed.text("a.txt"), "one\n");
}
