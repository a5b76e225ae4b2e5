//! Worktrees that are already harmed, or hold things that a naive copy trips over.

use super::scene::{self, EDITS, clone, files, inside, linked, restore, round_trip};
use crate::harness::Sandbox;

/// Salvages `w` and restores it. Both must say that it is incomplete, and why.
fn partial_trip(sandbox: &Sandbox, why: &str) {
    let run = sandbox.run(&["salvage", "w", "--out", "b"]);
    assert!(run.code == 1 && run.stdout.contains(why), "{run:#?}");
    sandbox.sh("rm -rf w repo");
    let run = restore(sandbox, "b");
    assert!(
        run.code == 1 && run.json()["complete"] == false && run.stdout.contains(why),
        "{run:#?}"
    );
}

#[test]
fn a_stale_lock_is_saved_but_not_restored() {
    let sandbox = clone();
    inside(
        &sandbox,
        "w",
        &format!("{EDITS}; echo half > .git/index.lock"),
    );
    round_trip(&sandbox, &[]);
    assert_eq!(
        sandbox.sh("test ! -e out/.git/index.lock; cat b/gitdir/index.lock"),
        "half"
    );
}

#[test]
fn a_half_deleted_worktree_is_found_through_its_registration() {
    let sandbox = linked();
    inside(&sandbox, "w", &format!("{EDITS}; rm -r .git docs"));
    let before = files(&sandbox.path("w"));
    scene::salvage(&sandbox, &[]);
    assert_eq!(restore(&sandbox, "b").code, 0);
    assert_eq!(files(&sandbox.path("out")), before);
    assert_eq!(
        inside(
            &sandbox,
            "out",
            "git show :b.txt; git branch --show-current"
        ),
        "index-only\ntask"
    );
}

#[test]
fn a_deleted_worktree_far_from_its_repository_yields_its_staged_work() {
    let sandbox = linked();
    sandbox
        .sh("cd repo; git worktree add -q ~/x/y/z/far; cd ~/x/y/z/far; echo staged > a.txt; git add a.txt; rm -rf ~/x");
    let run = sandbox.run(&["salvage", "x/y/z/far", "--out", "b"]);
    assert!(run.code == 2 && run.stderr.contains("--repo"), "{run:#?}");
    assert_eq!(
        sandbox
            .run(&["salvage", "x/y/z/far", "--out", "b", "--repo", "repo"])
            .code,
        0
    );
    assert_eq!(restore(&sandbox, "b").code, 0);
    assert_eq!(sandbox.read("out/a.txt"), "staged\n");
}

#[test]
fn an_unregistered_worktree_yields_its_files() {
    let sandbox = linked();
    inside(
        &sandbox,
        "w",
        &format!("{EDITS}; rm -rf ~/repo/.git/worktrees"),
    );
    let before = files(&sandbox.path("w"));
    partial_trip(&sandbox, "git cannot read it");
    assert_eq!(files(&sandbox.path("out")), before);
}

#[test]
fn a_forgotten_folder_is_not_taken_for_the_repository_around_it() {
    let sandbox = clone();
    inside(
        &sandbox,
        "w",
        "mkdir -p node_modules/task; echo work > node_modules/task/x",
    );
    assert_eq!(
        sandbox
            .run(&["salvage", "w/node_modules/task", "--out", "b"])
            .code,
        1
    );
    assert_eq!(sandbox.read("b/files/x"), "work\n");
    assert_eq!(
        sandbox
            .run(&["salvage", "w/src", "--out", "c", "--json"])
            .json()["worktree"],
        serde_json::json!(sandbox.path("w"))
    );
}

#[test]
fn a_repository_that_git_cannot_read_is_copied_plainly() {
    let sandbox = clone();
    inside(
        &sandbox,
        "w",
        &format!("{EDITS}; : > .git/HEAD; cp .git/index ~/index"),
    );
    let before = files(&sandbox.path("w"));
    partial_trip(&sandbox, "git cannot read it");
    assert_eq!(files(&sandbox.path("out")), before);
    sandbox.sh("cmp index b/set-aside/_.git/index; test ! -e out/.git");
}

#[test]
fn a_damaged_index_yields_the_files_and_the_entries_that_are_whole() {
    let sandbox = clone();
    inside(
        &sandbox,
        "w",
        &format!("{EDITS}; truncate -s 250 .git/index; cp .git/index ~/index"),
    );
    let before = files(&sandbox.path("w"));
    partial_trip(&sandbox, "the index is damaged");
    assert_eq!(files(&sandbox.path("out")), before);
    assert_eq!(
        inside(
            &sandbox,
            "out",
            "cmp ~/index ~/b/gitdir/index.damaged; git show :b.txt"
        ),
        "index-only"
    );
}

#[test]
fn a_lost_object_is_told_of_and_the_files_are_saved_instead() {
    let lose = |name: &str| format!("rm .git/objects/$(git rev-parse {name} | sed 's,..,&/,')");
    for script in [
        format!("echo new > a.txt; git add a.txt; {}", lose(":a.txt")),
        format!(
            "echo new > a.txt; git commit -qam new; {}",
            lose("HEAD^{tree}")
        ),
    ] {
        let sandbox = clone();
        inside(&sandbox, "w", &script);
        assert_eq!(sandbox.run(&["salvage", "w", "--out", "b"]).code, 1);
        assert_eq!(restore(&sandbox, "b").code, 1);
        assert_eq!(sandbox.read("out/a.txt"), "new\n");
    }
}

#[test]
fn links_are_not_followed_and_fifos_do_not_block() {
    let sandbox = clone();
    let script = "mkdir ~/outside; echo SECRET > ~/outside/c.txt; rm -r src; ln -s ~/outside src; ln -s ~/outside/c.txt leak; ln -s . loop
        rm b.txt; mkfifo pipe b.txt docs/.gitignore .gitattributes .git/MERGE_MSG; echo u > docs/u";
    inside(&sandbox, "w", script);
    assert_eq!(
        scene::salvage(&sandbox, &[])["omitted"]
            .as_array()
            .unwrap()
            .len(),
        4
    );
    assert_eq!(restore(&sandbox, "b").code, 0);
    assert_eq!(
        sandbox.sh(
            "! grep -r SECRET b; test -L out/src -a -L out/leak -a ! -e out/b.txt; cat out/docs/u"
        ),
        "u"
    );
}

#[test]
fn names_that_pass_for_git_are_saved_but_never_placed() {
    let sandbox = clone();
    inside(
        &sandbox,
        "w",
        "mkdir -p .GIT/hooks; echo x > .GIT/hooks/y; echo z > docs/git~1",
    );
    scene::salvage(&sandbox, &[]);
    let run = restore(&sandbox, "b");
    assert!(
        run.code == 1 && run.stdout.contains("2 files named like"),
        "{run:#?}"
    );
    assert_eq!(
        sandbox.sh("test ! -e out/.GIT; cat b/set-aside/_.GIT/hooks/y b/set-aside/docs/_git~1"),
        "x\nz"
    );
}

#[test]
fn without_git_the_files_are_still_saved() {
    let sandbox = clone();
    let run = crate::harness::Run::from(
        sandbox
            .ccrecover(&["salvage", "w", "--out", "b"])
            .env("PATH", "/none")
            .output()
            .unwrap(),
    );
    assert!(
        run.code == 1 && run.stdout.contains("git is not installed"),
        "{run:#?}"
    );
    assert_eq!(sandbox.read("b/files/b.txt"), "b\n");
}

#[test]
fn repositories_nested_past_the_limit_are_named() {
    let sandbox = clone();
    inside(
        &sandbox,
        "w",
        "for level in $(seq 17); do git init -q --template= n; cd n; done",
    );
    let run = sandbox.run(&["salvage", "w", "--dry-run"]);
    assert!(
        run.code == 1 && run.stdout.contains("more than 16 repositories deep"),
        "{run:#?}"
    );
}
