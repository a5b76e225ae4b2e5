//! Lost commits, stashes, blobs and indexes, and `--pin`.

use serde_json::json;

use super::{follow, locate, says};
use crate::commits::session::{Session, in_each_kind_of_repository, shop};

#[test]
fn a_deleted_branch_is_found_without_any_reflog_and_tied_to_its_session() {
    let sandbox = shop("");
    sandbox.sh("git -C shop worktree add -q ../task -b task");
    let head = Session::new(&sandbox, "task")
        .write("a", "1\n")
        .bash("git add a && git commit -m One")
        .by_hand("git rev-parse HEAD");
    sandbox.sh("cd shop; git worktree remove ../task; git branch -qD task; GIT_COMMITTER_DATE='2021-01-01T00:00:00Z' git commit-tree -m Other 'HEAD^{tree}'");
    let (report, text) = locate(&sandbox, "task");
    let tips = &report["lost_commits"];
    assert_eq!(
        (&tips[0]["id"], &tips[0]["branch"], &tips[1]["session"]),
        (&json!(head), &json!("task"), &json!(null))
    );
    assert_eq!(tips[0]["session"]["by"], json!(["id", "time", "content"]));
    says(
        &text,
        "from session 5e551011 (matched by id, time, content)",
    );
    follow(&sandbox, &report);
    assert_eq!(
        sandbox.sh("git -C task rev-parse HEAD --abbrev-ref HEAD"),
        format!("{head}\ntask")
    );
}

#[test]
fn a_commit_made_by_hand_is_tied_by_branch_time_and_content() {
    let sandbox = shop("");
    let mut session = Session::new(&sandbox, "shop");
    session.by_hand("git checkout -qb task");
    session
        .write_earlier("a", "1\n", 2)
        .by_hand("git add a; git commit -qm Mine; git checkout -q main; git branch -qD task");
    assert_eq!(
        locate(&sandbox, "shop").0["lost_commits"][0]["session"]["by"],
        json!(["branch", "time", "content"])
    );
}

#[test]
fn amended_and_rebased_commits_are_not_lost_work() {
    let sandbox = shop("");
    sandbox.sh(
        "cd shop; git checkout -qb task; echo 1 > a; git add a; git commit -qm Frist; git commit -q --amend -m First
        git checkout -q main; git commit -q --allow-empty -m Moved; git rebase -q main task",
    );
    let (report, text) = locate(&sandbox, "shop");
    assert_eq!(
        (
            report["lost_commits"].as_array().unwrap().len(),
            &report["lost"]
        ),
        (2, &json!(false))
    );
    says(
        &text,
        "none found in git, apart from ones that were amended, rebased or merged",
    );
}

#[test]
fn a_dropped_stash_is_found_with_its_untracked_files_and_a_popped_one_is_not_lost() {
    let sandbox = shop("");
    sandbox.sh("cd shop; echo listed > src/old.js; git stash -q; echo dropped > src/cart.js; echo new > new.js; git stash -qu; git stash drop -q
        echo popped > .gitignore; git stash -q; git stash pop -q");
    let (report, text) = locate(&sandbox, "shop");
    says(&text, "has src/cart.js, and untracked new.js");
    says(&text, "stash@{0} of");
    assert!(
        !text.contains(".gitignore") && report["lost_commits"] == json!([]),
        "{text}"
    );
    follow(&sandbox, &report);
    assert_eq!(
        sandbox.sh("cd shop; cat src/cart.js new.js"),
        "dropped\nnew"
    );
}

#[test]
fn a_dangling_blob_is_named_by_the_transcript() {
    let sandbox = shop("");
    let mut session = Session::new(&sandbox, "shop");
    session
        .write("draft.js", "first draft\n")
        .by_hand("git add draft.js; echo other | git hash-object -w --stdin");
    session
        .write("draft.js", "second draft\n")
        .by_hand("git add draft.js");
    let (report, text) = locate(&sandbox, "shop");
    let first = sandbox.sh("echo first draft | git hash-object --stdin");
    assert_eq!(
        (&report["blobs"][0]["id"], &report["blobs"][0]["path"]),
        (&json!(first), &json!("draft.js"))
    );
    says(
        &text,
        &format!(
            "draft.js ({}); 1 file that no transcript names",
            &first[..7]
        ),
    );
}

fn the_index_of_a_deleted_worktree_leads_to_its_staged_files(flags: &str) {
    let sandbox = shop(flags);
    sandbox.sh("git -C origin worktree add -q ../task -b task; cd task; echo staged > new.js; git add new.js; git rm -q src/old.js; rm -rf ~/task");
    // Asked in the main checkout, it points to the worktree, then pins, then makes a branch.
    let mut report = locate(&sandbox, "origin").0;
    says(
        &follow(&sandbox, &report).stdout,
        "its index still has new.js and src/old.js",
    );
    for _ in 0..2 {
        report = sandbox
            .run(&["locate", "task", "--repo", "origin", "--json"])
            .json();
        follow(&sandbox, &report);
    }
    assert_eq!(
        sandbox.sh("git -C origin diff --name-status task recovered/task"),
        "A\tnew.js\nD\tsrc/old.js"
    );
}
in_each_kind_of_repository!(the_index_of_a_deleted_worktree_leads_to_its_staged_files);

fn pins_keep_everything_through_a_prune_and_add_nothing_else(flags: &str) {
    let sandbox = shop(flags);
    let objects = sandbox.sh(
            "cd origin; git commit-tree -m Lost -p HEAD 'HEAD^{tree}'; echo blob | git hash-object -w --stdin
            echo 1 > src/cart.js; echo 2 > new; git stash -qu; git rev-parse stash stash^3; git stash drop -q
            git worktree add -q ../task; cd ../task; echo staged > a; git add a; git rev-parse :a; rm -rf ~/task",
        );
    let refs = || sandbox.sh("git -C origin for-each-ref | grep -v refs/ccrecover/");
    let before = refs();
    let pinned = || {
        sandbox.run(&["locate", "origin", "--pin", "--json"]).json()["pinned"]
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!((pinned(), pinned(), refs()), (4, 0, before), "{flags}");
    sandbox.sh("cd origin; git worktree prune; git reflog expire --expire=now --all; git gc -q --prune=now; git fsck --strict; git log --all");
    objects
        .lines()
        .for_each(|id| drop(sandbox.sh(&format!("git -C origin cat-file -e {id}"))));
    let report = locate(&sandbox, "origin").0;
    assert_eq!(
        (
            report["lost_commits"].as_array().unwrap().len(),
            &report["stashes"][0]["pinned"]
        ),
        (2, &json!(true))
    );
}
in_each_kind_of_repository!(pins_keep_everything_through_a_prune_and_add_nothing_else);

#[test]
fn a_detached_worktree_has_lost_nothing() {
    let sandbox = shop("");
    sandbox.sh("git -C shop worktree add -q --detach ../task; cd task; git commit -q --allow-empty -m Here; echo 1 > a; git add a");
    let report = locate(&sandbox, "shop").0;
    assert_eq!(
        (&report["lost_commits"], &report["blobs"], &report["lost"]),
        (&json!([]), &json!([]), &json!(false))
    );
}
