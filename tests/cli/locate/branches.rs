//! Fork points, reflogs, and work that was pushed or merged.

use super::{follow, locate, says};
use crate::commits::session::{Session, in_each_kind_of_repository, shop};
use crate::harness::Sandbox;

const COMMIT: &str = "commit() { echo $2 > $1/$2; git -C $1 add -A; git -C $1 commit -qm $2; }";

#[test]
fn a_stale_main_does_not_pass_for_work() {
    let sandbox = shop("");
    sandbox.sh(&format!("{COMMIT}; commit origin a; commit origin b; git -C shop fetch -q; git -C shop worktree add -q ../task -b task origin/main"));
    let (report, text) = locate(&sandbox, "task");
    says(&text, "task has no commits ahead of origin/main");
    says(
        &text,
        "main is behind origin/main, so a diff against it also shows 2 commits from outside this branch",
    );
    says(&text, "and never moved, so nothing was committed");
    assert_eq!(
        report["branches"][0]["fork_point"],
        sandbox.sh("git -C origin rev-parse main")
    );
    sandbox.sh(&format!("{COMMIT}; commit task own"));
    says(
        &locate(&sandbox, "task").1,
        "task has 1 commit (1 file) since it left origin/main",
    );
}

#[test]
fn a_branch_on_top_of_another_counts_only_its_own_commits() {
    let sandbox = shop("");
    sandbox.sh(&format!(
        "{COMMIT}; git -C shop checkout -qb lower; commit shop a; git -C shop checkout -qb upper; commit shop b"
    ));
    says(
        &locate(&sandbox, "shop").1,
        "upper has 1 commit (1 file) since it left lower",
    );
}

fn the_reflog_tells_of_a_reset_and_the_next_command_keeps_what_it_left(flags: &str) {
    let sandbox = shop(flags);
    let left = sandbox.sh(&format!("{COMMIT}; git -C origin checkout -qb task; commit origin a; commit origin b; git -C origin rev-parse HEAD; git -C origin reset -q --hard HEAD~2"));
    let (report, text) = locate(&sandbox, "origin");
    says(&text, "then 2 commits and 1 other update; a reset on");
    says(&text, &format!("left {} behind", &left[..7]));
    follow(&sandbox, &report);
    assert_eq!(sandbox.sh("git -C origin rev-parse recovered/task"), left);
}
in_each_kind_of_repository!(the_reflog_tells_of_a_reset_and_the_next_command_keeps_what_it_left);

#[test]
fn pushed_merged_and_squashed_work_is_not_recovered_twice() {
    for (afterwards, words) in [
        ("true", "pushed origin/task has all of its commits"),
        (
            "git merge -q --no-ff task -m Merge",
            "merged origin/main has all of its commits",
        ),
        (
            "git merge -q --squash task; git commit -qm Squashed; echo later > a; git commit -qam Later",
            "merged origin/main has the same files, as",
        ),
    ] {
        let sandbox = shop("");
        sandbox.sh(&format!("{COMMIT}; git -C shop checkout -qb task; commit shop a; commit shop b; git -C shop push -q origin task; cd origin; {afterwards}; git -C ../shop fetch -q"));
        let (report, text) = locate(&sandbox, "shop");
        says(&text, words);
        assert_eq!(report["lost"], false);
        follow(&sandbox, &report);
    }
}

#[test]
fn old_remote_branches_get_a_fetch_and_a_file_from_a_script_is_taken_from_them() {
    let sandbox = shop("");
    sandbox.sh("git clone -q origin spare; git -C spare fetch -q; touch -d 2021-01-01 spare/.git/FETCH_HEAD; rm spare/.git/logs/HEAD");
    let mut session = Session::new(&sandbox, "shop");
    session
        .bash("git checkout -b task")
        .write("a", "1\n")
        .bash("date +%N > data.json");
    let data =
        session.by_hand("git add -A; git commit -qm Mine; git push -q origin task; cat data.json");
    session.lose();
    let ask = || {
        sandbox
            .run(&["locate", "shop", "--repo", "spare"])
            .stdout
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    };
    says(
        &ask(),
        "last fetched Jan 1 00:00; to see later pushes and merges: git -C ~/spare fetch --all",
    );
    sandbox.sh("sleep 0.05; git -C spare fetch -q --all");
    says(
        &ask(),
        "origin/task has a and data.json; take data.json from there",
    );
    assert!(!ask().contains("fetch --all"));
    session.replay(&["--repo", "spare", "--out", "out"]);
    assert_eq!(sandbox.read("out/data.json").trim(), data);
}

#[test]
fn a_branch_whose_folder_alone_is_gone_is_checked_out_again() {
    let sandbox = shop("");
    sandbox.sh("git -C shop worktree add -q ../task -b task");
    let head = Session::new(&sandbox, "task")
        .write("a", "1\n")
        .bash("git add a && git commit -m One")
        .lose();
    let (report, text) = locate(&sandbox, "task");
    says(&text, "No lost work was found");
    follow(&sandbox, &report);
    assert_eq!(
        sandbox.sh("git -C task rev-parse HEAD --abbrev-ref HEAD"),
        format!("{head}\ntask")
    );
}

#[test]
fn a_path_that_nothing_knows_is_no_crash() {
    let sandbox = Sandbox::new();
    let run = sandbox.run(&["locate", "no/such\x1b[2J"]);
    assert!(
        run.code == 1
            && run.stdout.contains("ccrecover scan --all")
            && !run.stdout.contains('\x1b'),
        "{run:#?}"
    );
}

#[test]
fn commits_that_were_squashed_into_main_are_not_lost_even_when_pruned() {
    let sandbox = shop("");
    sandbox.sh("git -C shop worktree add -q ../task -b task");
    let mut session = Session::new(&sandbox, "task");
    session
        .write("a", "1\n")
        .bash("git add a && git commit -m One")
        .write("b", "2\n")
        .bash("git add b && git commit -m Two");
    // Later than the session's first second, or main would seem to have begun with both files.
    sandbox.sh("cd shop; git merge -q --squash task
        GIT_COMMITTER_DATE=\"@$(($(date +%s) + 60)) +0000\" git commit -qm 'Both (#1)'
        git worktree remove ../task; git branch -qD task; git gc -q --prune=now");
    let (report, text) = locate(&sandbox, "task");
    says(&text, "their commits are gone, but main has the same files");
    assert_eq!(
        (&report["lost"], &report["next"]),
        (&false.into(), &"git -C ~/shop log --stat -5 main".into())
    );
}
