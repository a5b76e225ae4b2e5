//! `restore --worktree`.

use super::scene::{EDITS, inside, linked};
use crate::harness::{Run, Sandbox};

const VIEW: &str =
    "git rev-parse HEAD; git status --short --ignored; git ls-files --stage; git diff --binary";

/// Saves the worktree `w`, and removes it with its branch, the stash and their objects.
fn save_and_reclaim(sandbox: &Sandbox) {
    assert_eq!(sandbox.run(&["salvage", "w", "--out", "bundle"]).code, 0);
    sandbox.sh(
        "cd repo; git worktree remove --force ../w; git branch -qD task; git stash clear
        git reflog expire --expire=now --all; git gc -q --prune=now",
    );
}

fn restore(sandbox: &Sandbox) -> Run {
    sandbox.run(&["restore", "bundle", "--worktree", "w", "--json"])
}

#[test]
fn a_bundle_comes_back_as_a_worktree_on_its_branch() {
    let sandbox = linked();
    inside(
        &sandbox,
        "w",
        &format!(
            "echo more >> b.txt; git commit -qam more; echo aside >> b.txt; git stash -q; echo KEY=1 > .env; {EDITS}"
        ),
    );
    let before = inside(&sandbox, "w", VIEW);
    save_and_reclaim(&sandbox);
    let checkout = || sandbox.sh("cd repo; cksum .git/config .git/index .git/HEAD *.txt");
    let untouched = checkout();

    let run = restore(&sandbox);
    assert_eq!(run.code, 0, "{run:#?}");
    assert_eq!(
        (inside(&sandbox, "w", VIEW), checkout()),
        (before, untouched)
    );
    assert!(sandbox.sh("git -C repo worktree list").ends_with("[task]"));
    assert_eq!(sandbox.sh("git -C repo fsck --strict --no-dangling"), "");
    let stash = run.json()["linked"]["pinned"][0]
        .as_str()
        .unwrap()
        .to_owned();
    assert!(
        sandbox
            .sh(&format!("git -C repo show {stash}:b.txt"))
            .ends_with("aside")
    );

    assert_eq!(sandbox.run(&["verify", "w"]).code, 0);
    sandbox.write("w/a.txt", "changed\n");
    assert_eq!(sandbox.run(&["verify", "w"]).code, 1);
    assert_eq!(restore(&sandbox).code, 2);
}

#[test]
fn a_branch_that_has_moved_is_left_alone() {
    let sandbox = linked();
    inside(
        &sandbox,
        "w",
        "echo more >> b.txt; git commit -qam more; echo new > new.txt",
    );
    save_and_reclaim(&sandbox);
    sandbox.sh("git -C repo branch task main");
    let run = restore(&sandbox);
    assert_eq!(run.json()["linked"]["branch"], "recovered/task", "{run:#?}");
    assert_eq!(sandbox.sh("git -C repo log --format=%s task"), "first");
    assert_eq!(sandbox.read("w/new.txt"), "new\n");
}

#[test]
fn a_rebase_can_be_continued_there() {
    let sandbox = linked();
    sandbox.sh("cd repo; echo theirs > b.txt; git commit -qam theirs");
    inside(
        &sandbox,
        "w",
        "echo ours > b.txt; git commit -qam ours; ! git rebase main",
    );
    save_and_reclaim(&sandbox);
    let run = restore(&sandbox);
    assert_eq!(run.code, 0, "{run:#?}");
    inside(
        &sandbox,
        "w",
        "echo both > b.txt; git add b.txt; git rebase --continue",
    );
    assert_eq!(
        sandbox.sh("git -C repo log --format=%s task"),
        "ours\ntheirs\nfirst"
    );
}

#[test]
fn another_project_at_the_recorded_path_is_not_written_to() {
    let sandbox = linked();
    inside(&sandbox, "w", "echo new > new.txt");
    save_and_reclaim(&sandbox);
    sandbox.sh("mv repo moved; git init -q repo; git -C repo commit -q --allow-empty -m other");
    let refused = restore(&sandbox);
    assert!(
        refused.code == 2 && refused.stderr.contains("--repo"),
        "{refused:#?}"
    );
    assert!(!sandbox.path("w").exists());
    let run = sandbox.run(&["restore", "bundle", "--worktree", "w", "--repo", "moved"]);
    assert_eq!(run.code, 0, "{run:#?}");
}
