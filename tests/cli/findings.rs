//! What the fuzzers in `tests/fuzz` found.

use serde_json::json;

use crate::harness::Sandbox;
use crate::limits::{assert_warns, replay_around, replay_capped};
use crate::replay::story::Story;

#[test]
fn millions_of_damaged_lines_fit_in_memory() {
    assert_warns(
        &replay_around("yes x | head -n 3000000 >> $file"),
        "more damaged lines",
    );
}

#[test]
fn a_recorded_diff_may_name_any_line() {
    let mut story = Story::new();
    let (path, hunk) = (
        story.path("a.txt"),
        json!({"oldStart": u64::MAX, "newStart": u64::MAX, "lines": ["-x", "+y"]}),
    );
    story.read_lines("a.txt", "a\nb\nc\n", 1, 2);
    story.ask(
        "Edit",
        json!({"file_path": path, "old_string": "x", "new_string": "y"}),
    );
    story.answer(
        "Updated.",
        json!({"filePath": path, "structuredPatch": [hunk]}),
    );
    assert_eq!(story.replay(&[]).status("a.txt"), "partial");
}

#[test]
fn edits_that_swell_every_piece_of_a_partial_file_fit_in_memory() {
    let (sandbox, mut story) = (Sandbox::new(), Story::new());
    for line in (1..40).step_by(2) {
        story.read_lines("a.txt", &"a\n".repeat(40), line, 1);
    }
    let input = json!({"file_path": story.path("a.txt"), "old_string": "a", "new_string": "a".repeat(5000), "replace_all": true});
    for _ in 0..2 {
        story
            .ask("Edit", input.clone())
            .answer("Updated.", json!({}));
    }
    story.save(&sandbox);
    assert_eq!(replay_capped(sandbox).status("a.txt"), "partial");
}

#[test]
fn many_lines_are_added_to_a_long_file_with_mixed_endings() {
    let (old, added) = (
        format!("a\r\n{}end\n", "b\n".repeat(50_000)),
        "c\n".repeat(50_000),
    );
    let replayed = Story::new()
        .write("a.txt", &old)
        .edit("a.txt", "end\n", &format!("end\n{added}"))
        .replay(&[]);
    assert!(replayed.text("a.txt") == old + &added);
}

#[test]
fn a_time_at_the_end_of_the_calendar_is_passed_over() {
    for time in ["+262142-12-31T23:59:59.999Z", "-262143-01-01T00:00:00Z"] {
        let mut story = Story::new();
        story.write("a.txt", "one\n").read("a.txt", "two\n");
        story.records[2..]
            .iter_mut()
            .for_each(|record| record["timestamp"] = time.into());
        assert_eq!(story.replay(&[]).exact("a.txt"), "two\n");
    }
}

#[test]
fn a_bundles_counts_may_be_any_numbers() {
    let sandbox = Sandbox::unpack("formats/bundle-1.tar.gz");
    let receipt = sandbox.sh("find . -maxdepth 2 -name receipt.json");
    let mut fields: serde_json::Value = serde_json::from_str(&sandbox.read(&receipt)).unwrap();
    for count in ["staged", "unstaged", "untracked"] {
        *fields["contents"].get_mut(count).unwrap() = u64::MAX.into();
    }
    sandbox.write(&receipt, fields.to_string());
    let run = sandbox.run(&[
        "restore",
        receipt.trim_end_matches("receipt.json"),
        "--out",
        "out",
    ]);
    assert!(sandbox.path("out/a.txt").exists(), "{run:#?}");
}

#[test]
fn a_long_chain_of_assignments_in_powershell_stops_at_the_depth_limit() {
    let mut story = Story::new();
    let command = format!("{}{}", "$a ".repeat(8), "= $a ".repeat(100_000));
    story.ask("PowerShell", json!({"command": command}));
    story.answer("", json!({"stdout": "", "stderr": ""}));
    story.write("a.txt", "one\n");
    assert_eq!(story.replay(&[]).exact("a.txt"), "one\n");
}

#[test]
fn a_terminal_may_end_gits_lines_with_crlf() {
    let mut story = Story::new();
    story.write("a.txt", "1\n").write("b.txt", "2\n");
    story.ran("git clean -f", 0, "Removing a.txt\r\nRemoving b.txt\r\n");
    story.write("c.txt", "3\n");
    let replayed = story.replay(&[]);
    let statuses = ["a.txt", "b.txt"].map(|path| replayed.status(path));
    assert_eq!(statuses, ["deleted", "deleted"]);
}
