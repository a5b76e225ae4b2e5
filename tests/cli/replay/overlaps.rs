//! Calls that are made while a command still runs.

use chrono::TimeDelta;
use serde_json::json;

use super::story::{Replayed, Story};
use crate::harness::Sandbox;

/// Writes `a.txt`, and runs `command` while another session does what `meanwhile` adds.
fn beside(command: &str, output: &str, meanwhile: impl FnOnce(&mut Story)) -> Replayed {
    let (sandbox, mut first) = (Sandbox::new(), Story::new());
    first
        .write("a.txt", "x = 1\n")
        .ask("Bash", json!({"command": command}));
    let mut second = first.next("22222222-2222-4222-8222-222222222222");
    meanwhile(&mut second);
    second.save(&sandbox);
    first.time += TimeDelta::minutes(5);
    first.answer(output, json!({"stdout": output, "stderr": ""}));
    first.replay_in(sandbox, &[])
}

const APPEND: &str = "echo 'y = 2' >> a.txt && sleep 300";

#[test]
fn a_command_applies_once_whether_a_read_came_before_or_after_it_acted() {
    for seen in ["x = 1\n", "x = 1\ny = 2\n"] {
        let replayed = beside(APPEND, "", |other| {
            other.read("a.txt", seen);
        });
        assert_eq!(replayed.exact("a.txt"), "x = 1\ny = 2\n");
    }
}

#[test]
fn an_edit_is_exact_only_if_a_read_shows_that_the_command_had_acted() {
    let shown = beside(APPEND, "", |other| {
        other
            .read("a.txt", "x = 1\ny = 2\n")
            .edit("a.txt", "1", "3");
    });
    assert_eq!(shown.exact("a.txt"), "x = 3\ny = 2\n");

    let unshown = beside("sed -i s/1/2/ a.txt; sleep 300", "", |other| {
        other.edit("a.txt", "x", "x1");
    });
    assert_eq!(unshown.status("a.txt"), "uncertain");
}

#[test]
fn a_read_of_a_half_written_file_is_not_built_on() {
    let twice = "echo 2 >> a.txt; sleep 300; echo 3 >> a.txt";
    let replayed = beside(twice, "", |other| {
        other.read("a.txt", "x = 1\n2\n");
    });
    assert_eq!(replayed.text("a.txt"), "x = 1\n2\n3\n");
}

#[test]
fn a_copy_is_doubted_if_its_source_changed_around_the_same_time() {
    let copied_meanwhile = beside(APPEND, "", |other| {
        other.bash("cp a.txt b.txt");
    });
    assert_eq!(copied_meanwhile.status("b.txt"), "uncertain");
    assert_eq!(copied_meanwhile.exact("a.txt"), "x = 1\ny = 2\n");

    let edited_meanwhile = beside("cp a.txt b.txt; sleep 300", "", |other| {
        other.edit("a.txt", "1", "3");
    });
    assert_eq!(edited_meanwhile.status("b.txt"), "uncertain");
    assert_eq!(edited_meanwhile.exact("a.txt"), "x = 3\n");
}

#[test]
fn what_a_command_printed_does_not_undo_a_later_edit() {
    let command = "echo A; cat a.txt; echo END; sleep 300";
    let replayed = beside(command, "A\nx = 1\nEND", |other| {
        other.edit("a.txt", "1", "3");
    });
    assert_eq!(replayed.exact("a.txt"), "x = 3\n");
}

fn in_background(command: &str) -> Story {
    let mut story = Story::new();
    story
        .write("a.txt", "1\n")
        .ask(
            "Bash",
            json!({"command": command, "run_in_background": true}),
        )
        .answer(
            "Command running in background with ID: b1.",
            json!({"stdout": "", "stderr": "", "backgroundTaskId": "b1"}),
        );
    story
}

fn ended(status: &str, summary: &str) -> String {
    format!(
        "<task-notification>\n<task-id>b1</task-id>\n<status>{status}</status>\n<summary>{summary}</summary>\n</task-notification>"
    )
}

#[test]
fn a_background_command_is_exact_once_its_exit_code_is_known() {
    let mut story = in_background("sleep 9; echo 2 >> a.txt");
    story.read("a.txt", "1\n");
    assert_eq!(story.replay(&[]).status("a.txt"), "uncertain");

    let mut asked = story.clone();
    asked.ask("BashOutput", json!({"bash_id": "b1"})).answer(
        "<status>completed</status>\n\n<exit_code>0</exit_code>",
        json!({}),
    );
    assert_eq!(asked.replay(&[]).exact("a.txt"), "1\n2\n");

    story.prompt(&ended("completed", "It completed (exit code 0)"));
    assert_eq!(story.replay(&[]).exact("a.txt"), "1\n2\n");
}

#[test]
fn only_a_read_after_a_background_command_was_killed_clears_its_doubt() {
    let mut story = in_background("date >> a.txt");
    story
        .read("a.txt", "1\n")
        .prompt(&ended("killed", "It was stopped"));
    assert_eq!(story.replay(&[]).status("a.txt"), "uncertain");
    story.read("a.txt", "1\nMonday\n");
    assert_eq!(story.replay(&[]).exact("a.txt"), "1\nMonday\n");
}

#[test]
fn a_job_that_a_command_detached_may_write_until_the_session_ends() {
    let status_after = |command: &str| {
        let mut story = Story::new();
        story.write("a.txt", "1\n").bash(command);
        let replayed = story.read("a.txt", "1\n2\n").replay(&[]);
        replayed.status("a.txt").to_owned()
    };
    assert_eq!(status_after("./serve >> a.txt 2>&1 &"), "uncertain");
    assert_eq!(status_after("./serve >> a.txt 2>&1 & wait"), "exact");
}
