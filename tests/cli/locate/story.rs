//! From the loss to the work, by the commands that `locate` prints.

use super::{follow, locate, says};
use crate::commits::landing::{reclaim, task, view};
use crate::commits::session::{SESSION, Session, shop};
use crate::harness::{Run, Sandbox};

fn screen(sandbox: &Sandbox, run: &Run) -> String {
    let ids = regex::Regex::new(r"\b[0-9a-f]{7}\b").unwrap();
    let times = regex::Regex::new(r"(\w{3} \d+ )?\d\d:\d\d").unwrap();
    let screen = sandbox.screen(run).replace(" --claude-dir ~/claude", "");
    times
        .replace_all(&ids.replace_all(&screen, "1a2b3c4"), "14:02")
        .into_owned()
}

#[test]
fn a_reclaimed_worktree_comes_back_whole_as_the_manual_shows() {
    let sandbox = shop("");
    sandbox.sh("git -C shop remote remove origin; rm -rf origin");
    task(&sandbox, "shop");
    let (before, head) = (
        view(&sandbox, "task"),
        sandbox.sh("git -C task rev-parse HEAD"),
    );
    reclaim(&sandbox, "shop");
    assert_eq!(
        sandbox.sh(&format!("git -C shop cat-file -e {head} || echo pruned")),
        "pruned"
    );

    let explained = screen(&sandbox, &sandbox.run(&["locate", "task"]));
    let recovered = screen(&sandbox, &follow(&sandbox, &locate(&sandbox, "task").0));
    assert_eq!(view(&sandbox, "task"), before);
    says(&locate(&sandbox, "task").1, "No lost work was found");

    let manual = regex::Regex::new(r"\b[0-9a-f]{7}\b")
        .unwrap()
        .replace_all(include_str!("../../../docs/locate.md"), "1a2b3c4");
    for shown in [explained, recovered] {
        assert!(
            manual.contains(shown.trim_end_matches("[exit 0]")),
            "docs/locate.md does not show:\n{shown}"
        );
    }
}

#[test]
fn a_file_that_the_user_reverted_is_lost_and_one_that_they_edited_is_not() {
    let sandbox = shop("");
    let mut session = Session::new(&sandbox, "shop");
    session
        .write("src/cart.js", "work\n")
        .write("src/old.js", "work\n")
        .by_hand("git checkout -q src/cart.js; echo more >> src/old.js");
    assert_eq!(
        locate(&sandbox, "shop").0["transcripts"]["lost_files"],
        serde_json::json!(["src/cart.js"])
    );
}

#[test]
fn with_no_repository_the_history_goes_into_a_new_one() {
    let sandbox = Sandbox::new();
    let mut session = Session::new(&sandbox, "fresh");
    let head = session
        .bash("git init -q")
        .write("a", "1\n")
        .bash("git add a && git commit -m First")
        .write("b", "2\n")
        .lose();
    follow(&sandbox, &locate(&sandbox, "fresh").0);
    assert_eq!(
        sandbox.sh("git -C fresh rev-parse HEAD; git -C fresh status --short"),
        format!("{head}\n?? b")
    );
}

#[test]
fn a_snapshot_that_is_newer_than_the_transcripts_comes_first() {
    let sandbox = shop("");
    task(&sandbox, "shop").by_hand("echo 'by hand' > own");
    let event = serde_json::json!({ "hook_event_name": "Stop", "session_id": SESSION, "cwd": sandbox.path("task") });
    sandbox.sh(&format!(
        "echo '{event}' | '{}' --claude-dir claude guard hook",
        env!("CARGO_BIN_EXE_ccrecover")
    ));
    reclaim(&sandbox, "shop");
    let (report, text) = locate(&sandbox, "task");
    says(&text, "snapshot guard saved");
    follow(&sandbox, &report);
    assert_eq!(sandbox.read("task/own"), "by hand\n");
}

#[test]
fn work_that_was_discarded_before_a_commit_is_told_of_but_not_brought_back_unasked() {
    let sandbox = shop("");
    let mut session = Session::new(&sandbox, "shop");
    session
        .write("src/cart.js", "a bad idea\n")
        .bash("git checkout src/cart.js")
        .write("a", "1\n")
        .bash("git add a && git commit -m One");
    let (report, text) = locate(&sandbox, "shop");
    says(
        &text,
        "`git checkout src/cart.js` discarded 1 line in 1 file",
    );
    assert_eq!(report["lost"], false);
}

#[test]
fn a_repository_that_nothing_proves_is_only_suggested() {
    let sandbox = shop("");
    sandbox.sh("rm -rf origin; git -C shop worktree add -q --detach ../task");
    Session::new(&sandbox, "task").write("src/cart.js", "work\n");
    sandbox.sh("git -C shop worktree remove --force ../task");
    let (report, text) = locate(&sandbox, "task");
    says(&text, "not known; if it was ~/shop, name that with --repo");
    assert!(report["repository"].is_null());
}
