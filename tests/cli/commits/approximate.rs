//! A commit whose id cannot be found again says why, and the history goes on.

use super::session::{Session, history, shop, statuses};
use crate::harness::Sandbox;

/// The reason for each commit, after `work` was lost.
fn reasons(prepare: impl Fn(&Sandbox), work: impl Fn(&mut Session<'_>)) -> Vec<String> {
    let sandbox = shop("");
    prepare(&sandbox);
    let mut session = Session::new(&sandbox, "shop");
    work(&mut session);
    session.lose();
    let run = session.replay(&["--repo", "origin", "--branch", "back", "--json"]);
    assert_eq!(run.code, 1, "{run:#?}");
    sandbox.sh("git -C origin fsck --strict");
    history(&run)["commits"]
        .as_array()
        .unwrap()
        .iter()
        .map(|commit| commit["reason"].as_str().unwrap_or_default().to_owned())
        .collect()
}

#[test]
fn an_unknown_file_leaves_the_message_author_time_and_later_commits() {
    let sandbox = shop("");
    let mut session = Session::new(&sandbox, "shop");
    session
        .write("a", "1\n")
        .bash("git add a && git commit -m One");
    session
        .write("b", "2\n")
        .bash("date +%N > stamp; git add -A && git commit -m Two -m Body");
    session
        .write("c", "3\n")
        .bash("git add c && git commit -m Three");
    let format = "--format='%an %ae %ad %B' --date=format:%z";
    let (log, seconds) = (
        session.by_hand(&format!("git log {format}")),
        session.by_hand("git log -1 --format=%at"),
    );
    session.lose();
    let run = session.replay(&["--repo", "origin", "--branch", "back", "--json"]);
    assert_eq!(statuses(&run), ["rebuilt", "approximate", "approximate"]);
    assert_eq!(
        history(&run)["commits"][1]["reason"],
        "the content of stamp is not known"
    );
    assert_eq!(
        history(&run)["commits"][2]["reason"],
        "its parent has a new id, so it gets one too"
    );
    assert_eq!(
        sandbox.sh(&format!("git -C origin log {format} back")),
        log.replace("Body\n", "Body\n\nCcrecover-Missing: stamp\n")
    );
    assert_eq!(
        sandbox.sh("git -C origin diff --name-only main back"),
        "a\nb\nc"
    );
    let late = sandbox
        .sh("git -C origin log -1 --format=%at back")
        .parse::<i64>()
        .unwrap()
        - seconds.parse::<i64>().unwrap();
    assert!(late.abs() < 30, "{late}");
}

#[test]
fn a_signed_commit() {
    let prepare = |sandbox: &Sandbox| {
        sandbox.write(
            "gpg",
            "#!/bin/sh\ncat >/dev/null\nprintf '\\n[GNUPG:] SIG_CREATED \\n' >&2\necho \"signature $$\"\n",
        );
        sandbox.sh("chmod +x gpg; git config --global gpg.program ~/gpg; git config --global commit.gpgsign true");
    };
    let reasons = reasons(prepare, |session| {
        session
            .write("a", "1\n")
            .bash("git add a && git commit -m One");
    });
    assert_eq!(reasons, ["it was signed (commit.gpgsign is on)"]);
}

#[test]
fn a_message_that_a_hook_changed() {
    let hook = "for r in origin shop; do printf '#!/bin/sh\\necho \"\\nChange-Id: $$\" >> $1' > $r/.git/hooks/commit-msg; done";
    let prepare = |sandbox: &Sandbox| {
        drop(sandbox.sh(&format!(
            "mkdir -p {{origin,shop}}/.git/hooks; {hook}; chmod +x */.git/hooks/commit-msg"
        )))
    };
    let reasons = reasons(prepare, |session| {
        session
            .write("a", "1\n")
            .bash("git add a && git commit -m One");
    });
    assert_eq!(
        reasons,
        ["a hook (commit-msg) probably changed its files or its message"]
    );
}

#[test]
fn a_commit_that_no_output_named() {
    let reasons = reasons(
        |_| (),
        |session| {
            session
                .write("a", "1\n")
                .bash("git add a && git commit -qm One");
        },
    );
    assert_eq!(
        reasons,
        ["its original id was never printed, so it cannot be checked"]
    );
}

#[test]
fn a_commit_made_by_hand_with_a_file_that_no_session_saw() {
    let reasons = reasons(
        |_| (),
        |session| {
            session
                .write_earlier("a", "1\n", 5)
                .by_hand("echo unseen > b && git add -A && git commit -qm Mine");
            session.bash("git log --oneline");
        },
    );
    assert_eq!(
        reasons,
        ["it was made outside the sessions, so its files and time are a guess"]
    );
}

#[test]
fn a_trailer_on_earlier_commits_points_to_a_hook_that_is_gone() {
    let prepare = |sandbox: &Sandbox| {
        sandbox.write(
            "shop/.git/hooks/commit-msg",
            "#!/bin/sh\nprintf '\\nChange-Id: I%s\\n' $(date +%s%N) >> $1\n",
        );
        sandbox.sh("chmod +x shop/.git/hooks/commit-msg; git -C origin commit -q --allow-empty -m Earlier -m 'Change-Id: I0123abcd'; git -C shop pull -q");
    };
    let reasons = reasons(prepare, |session| {
        session
            .bash("git log --oneline")
            .write("a", "1\n")
            .bash("git add a && git commit -m One");
    });
    assert_eq!(
        reasons,
        ["a hook probably added a line to its message, as it added Change-Id to earlier ones"]
    );
}

#[test]
fn a_file_that_the_user_makes_again_in_the_output_proves_the_commit() {
    let sandbox = shop("");
    let mut session = Session::new(&sandbox, "shop");
    session.bash("git --version > made.txt; git add -A && git commit -m One");
    session.lose();
    let replay = || session.replay(&["--repo", "origin", "--out", "out", "--commits", "--json"]);
    assert_eq!(statuses(&replay()), ["approximate"]);
    sandbox.write("out/made.txt", "something else\n");
    assert_eq!(replay().json()["files"][0]["status"], "missing");
    sandbox.sh("git --version > out/made.txt");
    let run = replay();
    assert_eq!(statuses(&run), ["rebuilt"]);
    assert_eq!(run.json()["files"][0]["status"], "exact");
}
