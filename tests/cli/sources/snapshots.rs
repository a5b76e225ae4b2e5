//! The snapshots that other tools leave in git. They are made here with git's plumbing.

use super::{field, make_shop, undo, versions};
use crate::harness::Sandbox;
use crate::replay::story::{PROJECT, Replayed, Story};

const AFTER_THE_STORY: &str = "2020-03-01T11:00:00Z";

/// Commits `app.js` with this text on top of HEAD, and leaves the checkout as it is. `keep` is a
/// command that gets `$commit`, `$tree` and the start of HEAD's id as `$base`.
fn snapshot(sandbox: &Sandbox, text: &str, date: &str, keep: &str) {
    sandbox.sh(&format!(
        "cd shop; export GIT_COMMITTER_DATE={date}; base=$(git rev-parse --short=7 HEAD)
         blob=$(printf '{text}' | git hash-object -w --stdin)
         tree=$(printf '100644 blob %s\\tapp.js\\n' $blob | git mktree)
         commit=$(git commit-tree -p HEAD -m snapshot $tree); {keep}"
    ));
}

const JJ: &str = "git update-ref refs/jj/keep/$commit $commit";
const ENTIRE: &str = "git update-ref refs/heads/entire/$base-e3b0c4 $commit";
const CODEX_TURN: &str = "rm .git/objects/${commit:0:2}/${commit:2}
     git update-ref refs/codex/turn-diffs/captures/1583060400000/a/base $tree";
const CODEX_GHOST: &str = "rm .git/objects/${commit:0:2}/${commit:2}
     GIT_COMMITTER_EMAIL=snapshot@codex.local git commit-tree -p HEAD -m ghost $tree";

/// A checkout in which an agent edited `app.js`.
fn edited_shop() -> (Sandbox, Story) {
    let sandbox = Sandbox::new();
    let mut story = Story::at(&make_shop(&sandbox));
    story.edit("app.js", "one", "1");
    (sandbox, story)
}

#[test]
fn a_later_snapshot_gives_what_was_changed_by_hand() {
    for (tool, keep) in [("jj", JJ), ("Entire", ENTIRE), ("Codex", CODEX_TURN)] {
        let (sandbox, story) = edited_shop();
        snapshot(&sandbox, "1\\ntwo\\nhand\\n", AFTER_THE_STORY, keep);
        let replayed = story.replay_in(sandbox, &[]);
        assert_eq!(replayed.text("app.js"), "1\ntwo\nhand\n", "{tool}");
        let reason = replayed.file("app.js")["reason"].as_str().unwrap();
        assert!(reason.contains(&format!("{tool}'s snapshot")), "{reason}");
        let listed = versions(&replayed.sandbox, &story.cwd, "app.js");
        assert_eq!(field(&listed, "source").last(), Some(&"git-snapshots"));
    }
}

#[test]
fn undo_takes_lost_work_from_a_snapshot_where_no_session_ran() {
    for keep in [JJ, ENTIRE, CODEX_TURN, CODEX_GHOST] {
        let sandbox = Sandbox::new();
        make_shop(&sandbox);
        snapshot(&sandbox, "one\\ntwo\\nhand\\n", AFTER_THE_STORY, keep);
        let located = sandbox.run(&["locate", "./shop", "--json"]).json();
        assert_eq!(located["tool_snapshots"][0]["count"], 1, "{keep}");
        assert_eq!(located["lost_commits"], serde_json::json!([]), "{keep}");
        undo(&sandbox);
        assert_eq!(sandbox.read("shop/app.js"), "one\ntwo\nhand\n", "{keep}");
    }
}

#[test]
fn work_that_only_a_snapshot_has_does_not_count_as_committed() {
    let (sandbox, story) = edited_shop();
    story.save(&sandbox);
    snapshot(&sandbox, "1\\ntwo\\n", AFTER_THE_STORY, JJ);
    undo(&sandbox);
    assert_eq!(sandbox.read("shop/app.js"), "1\ntwo\n");
}

#[test]
fn snapshots_can_be_turned_off() {
    let (sandbox, story) = edited_shop();
    snapshot(&sandbox, "hand\\n", AFTER_THE_STORY, JJ);
    let replayed = story.replay_in(sandbox, &["--no-source", "git-snapshots"]);
    assert_eq!(replayed.exact("app.js"), "1\ntwo\n");
}

#[test]
fn what_is_no_state_of_this_checkout_is_passed_over() {
    for keep in [
        "git update-ref refs/heads/entire/$base-123456 $commit",
        "git update-ref refs/codex/snapshots/0123456789012345678901234567890123456789 $commit",
        &format!("{JJ}; git update-ref refs/remotes/origin/next $commit"),
        "git update-ref refs/codex/turn-diffs/captures/1583060400000/a/base $blob",
    ] {
        let (sandbox, story) = edited_shop();
        snapshot(&sandbox, "other\\n", AFTER_THE_STORY, keep);
        let replayed = story.replay_in(sandbox, &[]);
        assert_eq!(replayed.exact("app.js"), "1\ntwo\n", "{keep}");
    }
}

#[test]
fn a_snapshot_is_never_taken_for_the_commit_that_was_checked_out() {
    for keep in [JJ, ENTIRE, CODEX_GHOST] {
        let sandbox = Sandbox::new();
        make_shop(&sandbox);
        let head = sandbox.sh("git -C shop rev-parse HEAD");
        snapshot(&sandbox, "dirty\\n", "2020-03-01T09:00:00Z", keep);
        let mut story = Story::new();
        story.branch = "gone".into();
        story.read("app.js", "dirty\n").save(&sandbox);
        let replayed = Replayed::of(sandbox, &["--project", PROJECT, "--repo", "shop"]);
        assert_eq!(replayed.report["base"]["commit"], head, "{keep}");
    }
}
