//! Finding what an orphan Edit started from, in real repositories.

use super::story::{Replayed, Story};
use crate::harness::Sandbox;

const TEXT: &str = "one\ntwo\nthree\n";

/// A repository at `repo` in which `commit DAY` commits everything, at noon on that day of February 2020 or later.
fn repository(script: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!(
        "commit() {{ git add -A; GIT_COMMITTER_DATE=\"2020-$1T12:00Z\" git commit -qm \"$1\"; }}
         git init -q repo; cd repo; printf '{TEXT}' > a; {script}"
    ));
    sandbox
}

fn edit_on(branch: &str, sandbox: Sandbox) -> Replayed {
    let mut story = Story {
        branch: branch.into(),
        ..Story::new()
    };
    story
        .read_lines("a", TEXT, 1, 1)
        .edit("a", "one", "1")
        .replay_in(sandbox, &["--repo", "repo"])
}

#[test]
fn the_base_is_the_commit_of_that_time_and_not_todays() {
    let replayed = edit_on(
        "gone",
        repository("commit 02-25; sed -i s/three/3/ a; commit 03-09"),
    );
    assert_eq!(replayed.exact("a"), "1\ntwo\nthree\n");
    assert_eq!(
        (
            replayed.report["base"]["guessed"].as_bool(),
            replayed.file("a")["git"].as_str()
        ),
        (Some(true), Some("other-version"))
    );
}

#[test]
fn a_guessed_base_is_doubted_when_another_recent_version_fits_as_well() {
    let script = "commit 02-25; sed -i s/three/3/ a; commit 02-27";
    assert_eq!(edit_on("gone", repository(script)).status("a"), "uncertain");
    // The reflog of a branch that survives leaves no guess.
    assert_eq!(
        edit_on("main", repository(script)).exact("a"),
        "1\ntwo\n3\n"
    );
}

#[test]
fn an_unreachable_commit_is_a_base_when_no_branch_fits() {
    let script = "echo other > a; commit 02-25; git checkout -qb gone; printf 'one\\ntwo\\nthree\\n' > a; commit 02-27
                  git checkout -q main; git branch -D gone; git reflog expire --expire=all --all";
    assert_eq!(
        edit_on("gone", repository(script)).exact("a"),
        "1\ntwo\nthree\n"
    );
}

#[test]
fn a_later_commit_on_the_same_branch_doubts_the_older_version() {
    let replayed = edit_on(
        "main",
        repository("commit 02-25; echo newer > a; commit 03-09"),
    );
    assert_eq!(
        (replayed.status("a"), replayed.text("a").as_str()),
        ("uncertain", "1\ntwo\nthree\n")
    );
    let replayed = edit_on(
        "main",
        repository("commit 02-25; sed -i s/one/1/ a; commit 03-09"),
    );
    assert_eq!(
        (replayed.status("a"), replayed.file("a")["git"].as_str()),
        ("exact", Some("same"))
    );
}

#[test]
fn a_pull_between_two_sessions_moves_the_base() {
    let sandbox = repository("commit 02-25; sed -i s/three/3/ a; commit 03-02");
    let mut first = Story::new();
    first.write("b", "b\n").save(&sandbox);
    let mut second = Story {
        time: "2020-03-03T10:00:00Z".parse().unwrap(),
        ..first.next("second")
    };
    assert_eq!(
        second
            .edit("a", "one", "1")
            .replay_in(sandbox, &["--repo", "repo"])
            .exact("a"),
        "1\ntwo\n3\n"
    );
}

#[test]
fn git_gives_the_raw_bytes_behind_the_clients_text_and_full_adds_the_rest() {
    let sandbox = repository("printf 'x\\r\\ny\\r\\n' > crlf; chmod +x crlf; commit 02-25");
    let replayed = Story::new()
        .read("crlf", "x\ny\n")
        .edit("crlf", "x\n", "z\n")
        .replay_in(sandbox, &["--repo", "repo", "--full"]);
    assert_eq!(
        (
            replayed.exact("crlf").as_str(),
            replayed.file("crlf")["mode"].as_str()
        ),
        ("z\r\ny\r\n", Some("executable"))
    );
    assert_eq!(replayed.exact("a"), TEXT);
}

#[test]
fn the_repository_of_a_deleted_worktree_is_found_unaided() {
    let sandbox = repository("commit 02-25; git worktree add -q ../shop -b work; rm -r ../shop");
    let mut story = Story::at(sandbox.path("shop").to_str().unwrap());
    assert_eq!(
        story
            .edit("a", "one", "1")
            .replay_in(sandbox, &[])
            .exact("a"),
        "1\ntwo\nthree\n"
    );
}

#[test]
fn a_project_may_be_a_folder_inside_its_repository() {
    let sandbox = repository("mkdir shop; mv a shop; commit 02-25");
    assert_eq!(edit_on("main", sandbox).exact("a"), "1\ntwo\nthree\n");
}

#[test]
fn a_file_that_only_a_script_wrote_is_taken_from_a_later_commit() {
    let sandbox =
        repository("commit 02-25; git checkout -qb pushed; echo Sunday > made; commit 03-02");
    let replayed = Story::new()
        .bash("date > made")
        .replay_in(sandbox, &["--repo", "repo"]);
    assert_eq!(
        (replayed.status("made"), replayed.text("made").as_str()),
        ("uncertain", "Sunday\n")
    );
}
