//! What the user reads.

use super::scene::{self, VERIFY, inside, linked};
use crate::harness::Sandbox;

fn screen(sandbox: &Sandbox, arguments: &[&str]) -> String {
    let varying =
        regex::Regex::new(r"[\d.]+ k?B|\w{3} [ \d]\d \d\d:\d\d:\d\d|\b[0-9a-f]{8}\b").unwrap();
    varying
        .replace_all(&sandbox.screen(&sandbox.run(arguments)), "…")
        .into_owned()
}

fn dirty() -> Sandbox {
    let sandbox = linked();
    inside(
        &sandbox,
        "w",
        "echo 1 >> a.txt; git add a.txt; echo 2 >> b.txt; mkdir node_modules; touch .env $'\\e[2Jnew'",
    );
    sandbox
}

#[test]
fn salvage_then_verify_then_restore() {
    let sandbox = dirty();
    insta::assert_snapshot!(screen(&sandbox, &["salvage", "w", "--dry-run"]), @r"
    Would save ~/w, about …. Nothing was written.

      work      1 staged, 1 unstaged, 1 untracked, 1 ignored
                M  a.txt
                 M b.txt
                ?? \u{1b}[2Jnew
                !! .env
      left out  node_modules (ignored build or dependency folder)

    --all-ignored keeps the ignored files that were left out.
    To save it:
      ccrecover salvage ~/w
    [exit 0]
    ");
    insta::assert_snapshot!(screen(&sandbox, &["salvage", "w", "--out", "b"]), @r"
    Saved ~/w, checked and complete (…)

      work      1 staged, 1 unstaged, 1 untracked, 1 ignored
      bundle    ~/b
      left out  node_modules (ignored build or dependency folder)

    --all-ignored keeps the ignored files that were left out.
    To bring it back:
      ccrecover restore ~/b --out ~/w-restored
    [exit 0]
    ");
    insta::assert_snapshot!(screen(&sandbox, &["salvage", "w", "--all", "--out", "all"]), @r"
    Saved 1 worktree, checked and complete (…), in ~/all

      saved     ~/w: 1 staged, 1 unstaged, 1 untracked, 1 ignored
      left out  node_modules (ignored build or dependency folder)
      skipped   1 worktree with nothing to lose

    --all-ignored keeps the ignored files that were left out.
    To bring one back:
      ccrecover restore ~/all/w --out ~/w-restored
    [exit 0]
    ");
    insta::assert_snapshot!(screen(&sandbox, &[VERIFY, "b"]), @r"
    Verified: every hash matches, and a trial restore of 10 files does too

      saved     …, from ~/w on task
      work      1 staged, 1 unstaged, 1 untracked, 1 ignored
      left out  node_modules (ignored build or dependency folder)

    To bring it back:
      ccrecover restore b --out ~/w-restored
    [exit 0]
    ");
    insta::assert_snapshot!(screen(&sandbox, &["restore", "b", "--out", "out"]), @r"
    Restored 10 files into out, and all match the bundle

      saved     …, from ~/w on task
      work      1 staged, 1 unstaged, 1 untracked, 1 ignored
      left out  node_modules (ignored build or dependency folder)

    To look at it:
      cd ~/out && git status
    [exit 0]
    ");
}

#[test]
fn a_deleted_folder_is_not_passed_off_as_saved() {
    let sandbox = dirty();
    sandbox.sh("rm -r w");
    insta::assert_snapshot!(screen(&sandbox, &["salvage", "w", "--out", "b"]), @r"
    Saved ~/w, checked and complete (…)

      work      1 staged
      bundle    ~/b
      warning   Its folder is gone, so this is only what was staged or committed. `ccrecover locate` looks for the rest.

    To bring it back:
      ccrecover restore ~/b --out ~/w-restored
    [exit 0]
    ");
}

#[test]
fn a_worktree_inside_its_repository_is_neither_counted_twice_nor_called_left_out() {
    let sandbox = scene::clone();
    inside(
        &sandbox,
        "w",
        "git commit -q --allow-empty -m own; git worktree add -q inner",
    );
    assert_eq!(
        sandbox.run(&["salvage", "w", "--dry-run", "--json"]).json()["contents"]["commits"],
        1
    );
    assert!(!screen(&sandbox, &["salvage", "w", "--all"]).contains("left out"));
}

#[test]
fn restore_of_a_project_points_to_locate_or_to_its_snapshots() {
    let sandbox = dirty();
    insta::assert_snapshot!(screen(&sandbox, &["restore", "w"]), @r"
    error: ~/w is not a bundle, and guard has no snapshot of it
    hint: if it is a project, this shows how to get its work back:
      ccrecover locate ~/w
    [exit 2]
    ");
    scene::before_bash(&sandbox, "w", "git reset --hard");
    insta::assert_snapshot!(screen(&sandbox, &["restore", "w"]), @r"
    Guard has 1 snapshot of ~/w. Nothing is restored yet.

    ~/w
    * …  …  3 changes  before git reset --hard

    To restore it into a new folder:
      ccrecover restore … --out ~/w-restored
    [exit 1]
    ");
}
