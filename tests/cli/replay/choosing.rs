//! Choosing the project, the moment and the files.

use serde_json::json;

use super::story::{PROJECT, Replayed, Story};
use crate::harness::Sandbox;

fn listed(replayed: &Replayed) -> Vec<&str> {
    replayed.report["files"]
        .as_array()
        .unwrap()
        .iter()
        .map(|file| file["path"].as_str().unwrap())
        .collect()
}

/// Two files are written, `rm -r` discards both, and one is begun again.
fn wiped() -> Story {
    let mut story = Story::new();
    story
        .write("docs/a", "1\n2\n3\n")
        .write("docs/b", "b\n")
        .write("tmp/x", "x\n")
        .bash("rm -r tmp")
        .bash("rm -r docs");
    story.write("docs/b", "later\n").write("c", "c\n");
    story
}

#[test]
fn a_session_id_a_transcript_or_a_path_selects_the_whole_project() {
    let (mut first, file) = (Story::new(), Story::new().file());
    let mut second = first.write("a", "one\n").next("22222222");
    second.cwd = "/home/dev".into();
    second.edit("shop/a", "one", "two");
    for named in ["1111", &file, PROJECT] {
        let sandbox = Sandbox::new();
        [&first, &second]
            .iter()
            .for_each(|story| story.save(&sandbox));
        assert_eq!(Replayed::of(sandbox, &[named]).exact("a"), "two\n");
    }
}

#[test]
fn with_no_argument_it_is_the_current_directory() {
    let sandbox = Sandbox::new();
    Story::at(sandbox.root.to_str().unwrap())
        .write("a", "one\n")
        .save(&sandbox);
    assert_eq!(Replayed::of(sandbox, &[]).exact("a"), "one\n");
}

#[test]
fn a_project_that_lived_in_two_places_is_replayed_as_one() {
    let (mut first, sandbox) = (Story::new(), Sandbox::new());
    first.write("a", "one\n").save(&sandbox);
    Story {
        cwd: "/home/dev/moved".into(),
        ..first.next("second")
    }
    .edit("a", "one", "two")
    .save(&sandbox);
    assert_eq!(
        Replayed::of(sandbox, &[PROJECT, "--also", "/home/dev/moved"]).exact("a"),
        "two\n"
    );
}

#[test]
fn times_and_globs_narrow_the_result() {
    let mut story = Story::new();
    story
        .write("src/a.js", "one\n")
        .write("src/deep/b.js", "b")
        .write("c.md", "c")
        .edit("src/a.js", "one", "two");
    assert_eq!(
        story.replay(&["--until", "10:00:04"]).exact("src/a.js"),
        "one\n"
    );
    assert_eq!(
        listed(&story.replay(&["--since", "2020-03-01T10:00:05Z"])),
        ["c.md", "src/a.js"]
    );
    assert_eq!(
        listed(&story.replay(&["--include", "*.js", "--exclude", "deep/"])),
        ["src/a.js"]
    );
    assert_eq!(listed(&story.replay(&["--since", "2h ago"])), [""; 0]);
}

#[test]
fn discarded_work_is_led_with_and_can_be_stopped_before_or_undone() {
    let plain = wiped().replay(&[]);
    assert_eq!((plain.run.code, plain.status("docs/a")), (1, "deleted"));
    assert_eq!(
        (
            &plain.report["losses"][1]["files"],
            &plain.report["losses"][1]["lines"]
        ),
        (&json!(["docs/a", "docs/b"]), &json!(4))
    );

    let before = wiped().replay(&["--before-loss"]);
    assert_eq!(
        (
            before.exact("docs/b").as_str(),
            before.status("c"),
            before.status("tmp/x")
        ),
        ("b\n", "unlisted", "deleted")
    );
    assert_eq!(
        wiped().replay(&["--before-loss", "1"]).exact("tmp/x"),
        "x\n"
    );

    let undone = wiped().replay(&["--undo-loss"]);
    assert_eq!(
        (undone.exact("docs/a").as_str(), undone.exact("c").as_str()),
        ("1\n2\n3\n", "c\n")
    );
    assert!(undone.status("docs/b") == "uncertain" && undone.text("docs/b").starts_with("<<<<<<<"));
}

#[test]
fn undoing_a_reset_merges_with_later_edits_of_the_same_file() {
    let sandbox = Sandbox::new();
    sandbox
        .sh("git init -q repo; cd repo; seq 9 > a; git add a; GIT_COMMITTER_DATE=2020-01-01T00:00Z git commit -qm a");
    let mut story = Story::new();
    story
        .edit("a", "1", "lost")
        .bash("git reset -q --hard")
        .edit("a", "9", "later");
    assert_eq!(
        story
            .replay_in(sandbox, &["--repo", "repo", "--undo-loss"])
            .text("a"),
        "lost\n2\n3\n4\n5\n6\n7\n8\nlater\n"
    );
}

#[test]
fn work_that_came_back_is_no_loss() {
    let replayed = Story::new()
        .write("d/a", "one\n")
        .bash("rm -r d")
        .write("d/a", "one\nand more\n")
        .replay(&[]);
    assert_eq!(
        (replayed.run.code, &replayed.report["losses"]),
        (0, &json!([]))
    );
}

#[test]
fn a_stash_that_was_never_popped_is_written_aside() {
    let replayed = Story::new()
        .bash("git init -q")
        .write("a", "work\n")
        .bash("git stash -q -u")
        .replay(&[]);
    assert_eq!(replayed.text(".ccrecover/aside/stash-0/a"), "work\n");
}

#[test]
fn a_transcript_that_other_tools_saved_gives_the_same_files() {
    let mut story = Story::new();
    let text = story.read("a", "one\né\n").edit("a", "one", "two").text();
    let pretty: String = story
        .records
        .iter()
        .map(|record| format!("{record:#}\n"))
        .collect();
    let forms = [
        format!("\u{feff}{}", text.replace("}\n", "}\r\n\r\n")),
        format!("// a note\n{text}{text}"),
        text.replace("\"totalLines\":3", "\"totalLines\":3.0")
            .replace("\"startLine\":1", "\"startLine\":\"1\""),
        text.replace("}\n", "}"),
        pretty,
    ];
    for form in forms {
        let sandbox = Sandbox::new();
        sandbox.write("saved.jsonl", &form);
        assert_eq!(
            Replayed::of(sandbox, &["saved.jsonl"]).exact("a"),
            "two\né\n",
            "{form}"
        );
    }
}
