//! Failures that the exit status of a call does not show.

use super::assert_doubted;
use crate::replay::story::{Replayed, Story};

fn ran(command: &str, output: &str) -> Replayed {
    let mut story = Story::new();
    story.write("a.txt", "a\n").write("b.txt", "b\n");
    story.ran(command, 0, output).replay(&[])
}

#[test]
fn a_timeout_that_may_have_fired_doubts_what_its_command_changes() {
    let slow = "timeout 1 bash -c 'echo start; echo 1 > a.txt; sleep 5; echo 2 >> a.txt'";
    for (end, output) in [
        ("; echo over", "start\nover"),
        (" || true", "start"),
        (" | tail -1", "start"),
        ("; echo $?", "start\n124"),
    ] {
        assert_doubted(&ran(&format!("{slow}{end}"), output), "a.txt");
    }
    let unknown = "timeout 1m sh -c 'make; echo 1 > a.txt'; true";
    assert_doubted(&ran(unknown, ""), "a.txt");
}

#[test]
fn a_timeout_that_cannot_have_fired_doubts_nothing() {
    for (command, output) in [
        ("timeout 9 sh -c 'make; echo 1 > a.txt'", ""),
        ("timeout 9 sh -c 'make; echo 1 > a.txt'; echo =$?", "=0"),
        ("timeout 9 sh -c 'sleep 1; echo 1 > a.txt'; true", ""),
    ] {
        assert_eq!(ran(command, output).exact("a.txt"), "1\n", "{command}");
    }
}

#[test]
fn head_may_kill_the_loop_that_feeds_it() {
    let edits = "for f in a b; do echo $f; echo 1 > $f.txt; done";
    let replayed = ran(&format!("{edits} | head -1"), "a");
    assert_eq!(replayed.exact("a.txt"), "1\n");
    assert_doubted(&replayed, "b.txt");
    assert_eq!(
        ran(&format!("{edits} | head -2"), "a\nb").exact("b.txt"),
        "1\n"
    );
}

#[test]
fn a_move_into_a_folder_that_may_be_missing_needs_its_errors_shown() {
    for hidden in ["2>/dev/null; true", "2>&1 | grep -v mv; true"] {
        assert_doubted(&ran(&format!("mv a.txt old/ {hidden}"), ""), "a.txt");
    }
    for shown in ["; true", "2>&1 | tail -5"] {
        assert_eq!(
            ran(&format!("mv a.txt old/ {shown}"), "").exact("old/a.txt"),
            "a\n"
        );
    }
}

#[test]
fn what_a_tool_or_the_shell_refused_is_not_done() {
    for (command, output) in [
        (
            "mv a.txt b.txt",
            "mv: cannot move 'a.txt' to 'b.txt': Device or resource busy",
        ),
        (
            "mv a.txt b.txt",
            "overwrite b.txt? (y/n [n]) not overwritten",
        ),
        ("cp a.txt b.txt", "cp: overwrite 'b.txt'?"),
        ("rm b.txt", "rm: remove regular file 'b.txt'?"),
        ("echo x > b.txt", "(eval):1: file exists: b.txt"),
        (
            "echo x > b.txt",
            "/bin/bash: line 1: b.txt: cannot overwrite existing file",
        ),
    ] {
        let replayed = ran(&format!("{command}; true"), output);
        assert_eq!(replayed.exact("a.txt") + &replayed.exact("b.txt"), "a\nb\n");
    }
}

#[test]
fn a_file_that_a_tool_did_not_find_is_doubted() {
    let replayed = ran(
        "mv a.txt b.txt; true",
        "mv: cannot stat 'a.txt': No such file or directory",
    );
    assert_doubted(&replayed, "a.txt");
    assert_eq!(replayed.exact("b.txt"), "b\n");
}

#[test]
fn a_program_that_may_be_missing_needs_its_errors_shown() {
    assert_doubted(&ran("gsed -i s/a/1/ a.txt 2>/dev/null; true", ""), "a.txt");
}

#[test]
fn zsh_runs_nothing_of_a_command_that_it_cannot_parse() {
    let mut story = Story::at("/Users/dev/shop");
    story.write("a.txt", "a\n");
    story.ran("echo 1 > a.txt\necho \"", 1, "(eval):2: unmatched \"");
    assert_eq!(story.replay(&[]).exact("a.txt"), "a\n");
}

#[test]
fn a_program_is_known_by_its_name_wherever_which_found_it() {
    for command in [
        "$(which sed) -i s/a/1/ a.txt",
        "SED=$(command -v gsed || command -v sed); \"$SED\" -i s/a/1/ a.txt",
    ] {
        assert_eq!(ran(command, "").exact("a.txt"), "1\n");
    }
    assert_doubted(&ran("which sed > a.txt", ""), "a.txt");
    assert_doubted(&ran("eval \"sed -i s/a/$WORD/ a.txt\"", ""), "a.txt");
}
