//! What a report leads with, what it leaves out, and where its advice writes.

use super::story::{PROJECT, Story};
use crate::commits::session::{Session, shop};
use crate::harness::{Run, Sandbox};

fn first_line(run: &Run) -> &str {
    run.stdout.lines().next().unwrap()
}

#[test]
fn the_report_leads_with_what_git_lacks() {
    let sandbox = shop("");
    let mut session = Session::new(&sandbox, "shop");
    session
        .write("kept.md", "kept\n")
        .bash("git add -A && git commit -m Keep");
    let safe = session.replay(&["--out", "safe"]);
    assert_eq!(
        safe.stdout,
        "Nothing was lost: git has the file that 1 session changed.\nA copy went into safe/ anyway.\n"
    );
    assert_eq!(sandbox.read("safe/kept.md"), "kept\n");

    // Staging gives git a blob, which no commit keeps alive.
    session.write("new.md", "new\n").bash("git add new.md");
    let run = session.replay(&["--out", "out"]);
    assert_eq!(
        first_line(&run),
        "Recovered 1 file not in git from 1 session into out/"
    );
    assert!(run.stdout.contains("new.md") && !run.stdout.contains("kept.md"));
    assert_eq!(sandbox.read("out/kept.md"), "kept\n");
}

#[test]
fn dependencies_and_files_that_followed_a_checkout_are_not_listed() {
    let sandbox = shop("");
    sandbox.sh(
        "cd shop; git switch -qc other; echo theirs > theirs.md; git add -A
        GIT_COMMITTER_DATE=2020-01-02T00:00Z git commit -qm Theirs; git switch -q main",
    );
    let mut session = Session::new(&sandbox, "shop");
    session
        .write("node_modules/left-pad/index.js", "patched\n")
        .bash("git switch other")
        .write("mine.md", "mine\n");
    let run = session.replay(&["--dry-run"]);
    assert!(run.stdout.contains("mine.md"), "{run:#?}");
    assert!(
        !run.stdout.contains("left-pad") && !run.stdout.contains("theirs.md"),
        "{run:#?}"
    );
}

#[test]
fn doubts_are_grouped_and_commands_come_whole_and_in_order() {
    let first = format!(
        "node zebra.mjs {} > z.txt",
        "--long-option ".repeat(9).trim()
    );
    let second = "node apple.mjs z.txt > a.txt";
    let (mut story, sandbox) = (Story::new(), Sandbox::new());
    story
        .bash(&first)
        .bash(second)
        .write("a.py", "x\n")
        .bash("black a.py");
    story
        .write("web/b.js", "b\n")
        .write("web/c.js", "c\n")
        .bash("prettier --write web");
    story.save(&sandbox);
    let screen = sandbox.run(&["replay", PROJECT]).stdout;
    let position = |text: &str| {
        screen
            .find(text)
            .unwrap_or_else(|| panic!("{text}: {screen}"))
    };
    assert!(
        position("web/b.js, web/c.js") < position("a.py"),
        "{screen}"
    );
    position(&format!("\n  {first}\n  {second}\n"));
}

#[test]
fn advice_never_writes_into_a_checkout() {
    let sandbox = shop("");
    sandbox.sh("git -C shop worktree add -q .claude/worktrees/task; echo new > shop/.claude/worktrees/task/new");
    let saved = sandbox.run(&["salvage", "shop/.claude/worktrees/task"]);
    assert!(
        saved.stdout.ends_with("--out ~/task-restored\n"),
        "{saved:#?}"
    );

    let mut session = Session::new(&sandbox, "shop");
    session
        .write("a", "a\n")
        .write(".claude/worktrees/task/b", "b\n");
    let mut replay = sandbox.ccrecover(&["replay", "--dry-run"]);
    let run = Run::from(replay.current_dir(&session.cwd).output().unwrap());
    assert!(run.stdout.contains("--out ~/task-recovered"), "{run:#?}");
}

#[test]
fn undoing_a_loss_keeps_later_work_on_the_disk_and_in_git() {
    let numbers = |edit: &str| Sandbox::new().sh(&format!("seq 9 | sed '{edit}'")) + "\n";
    for afterwards in [
        ":",
        "git add -A; GIT_COMMITTER_DATE=2090-01-01T00:00Z git commit -qm Later; git switch -q --detach HEAD^",
    ] {
        let sandbox = shop("");
        sandbox.sh(
            "cd shop; seq 9 > a; git add a; GIT_COMMITTER_DATE=2020-01-02T00:00Z git commit -qm a",
        );
        let mut session = Session::new(&sandbox, "shop");
        session
            .write("a", &numbers("s/1/lost/"))
            .bash("git reset --hard")
            .write("b", &numbers(""));
        session.by_hand(&format!(
            "for f in a b; do seq 9 | sed s/9/typed/ > $f; done; {afterwards}"
        ));
        session.replay(&["--undo-loss", "--out", "out"]);
        assert_eq!(
            sandbox.read("out/a"),
            numbers("s/1/lost/; s/9/typed/"),
            "{afterwards}"
        );
        assert_eq!(sandbox.read("out/b"), numbers("s/9/typed/"), "{afterwards}");
    }
}
