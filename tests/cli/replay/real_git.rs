//! Git sessions that really run. Each replay's claims are checked against the real checkout.

use serde_json::Value;

use crate::commits::session::{Session, shop};
use crate::harness::Sandbox;

/// What is left when the checkout is lost.
#[derive(Clone, Copy)]
enum Left {
    OwnRepository,
    Origin,
    Nothing,
}

struct Outcome {
    report: Value,
}

impl Outcome {
    fn file(&self, path: &str) -> &Value {
        let mut files = self.report["files"].as_array().unwrap().iter();
        files
            .find(|file| file["path"] == path)
            .unwrap_or(&Value::Null)
    }

    fn status(&self, path: &str) -> &str {
        self.file(path)["status"].as_str().unwrap_or("unlisted")
    }
}

/// The shop, with two files of twenty lines.
fn checkout() -> Sandbox {
    let sandbox = shop("");
    sandbox.sh(
        "cd origin && seq 101 120 > a.go && seq 201 220 > b.go && git add -A
        GIT_COMMITTER_DATE='2020-02-01T00:00:00Z' git commit -qm Numbers && git -C ../shop pull -q",
    );
    sandbox
}

/// Loses the checkout and replays it. No file may be falsely called exact or deleted.
#[track_caller]
fn recover(sandbox: &Sandbox, session: &Session<'_>, left: Left) -> Outcome {
    sandbox.sh("mv shop truth");
    let repository: &[&str] = match left {
        Left::OwnRepository => {
            sandbox.sh("mkdir shop && mv truth/.git shop");
            &[]
        }
        Left::Origin => {
            sandbox.sh("git clone -q --bare origin origin.git");
            &["--repo", "origin.git"]
        }
        Left::Nothing => {
            sandbox.sh("rm -rf origin wt");
            &[]
        }
    };
    let run = session.replay(&[&["--json", "--out", "out"], repository].concat());
    let report = run.json();
    for file in report["files"].as_array().unwrap() {
        let path = file["path"].as_str().unwrap();
        let read = |folder: &str| std::fs::read(sandbox.path(folder).join(path)).ok();
        if file["status"] == "exact" || file["status"] == "deleted" {
            assert_eq!(read("out"), read("truth"), "{file:#}");
        }
    }
    Outcome { report }
}

/// Runs each step in a new checkout. A step that starts with `!` is done by hand, unrecorded.
#[track_caller]
fn play(left: Left, steps: &[&str]) -> Outcome {
    let sandbox = checkout();
    let mut session = Session::new(&sandbox, "shop");
    for step in steps {
        match step.strip_prefix('!') {
            Some(script) => drop(session.by_hand(script)),
            None => _ = session.bash(step),
        }
    }
    recover(&sandbox, &session, left)
}

/// Gives every commit an id that no search can find, so that only its counts are evidence.
const SALT: &str = "!printf '#!/bin/sh\\n(echo; echo \"Salt: 8c1f\") >> \"$1\"\\n' > .git/hooks/commit-msg; chmod +x .git/hooks/*";
const FORMAT: &str = "gofmt -w . 2>/dev/null; true";

#[test]
fn counts_that_agree_make_a_doubted_file_probably_right_and_never_exact() {
    let steps = [SALT, "sed -i 2d a.go", FORMAT, "git commit -am Less"];
    let outcome = play(Left::Origin, &steps);
    assert_eq!(outcome.status("a.go"), "uncertain");
    assert_eq!(outcome.file("a.go")["probably_right"], true);

    let outcome = play(
        Left::Origin,
        &[&steps[..], &["sed -i 5d a.go", FORMAT]].concat(),
    );
    assert_eq!(outcome.file("a.go")["probably_right"], false);

    let steps = [SALT, "sed -i 2d a.go", FORMAT, "!sed -i 9d a.go", steps[3]];
    let outcome = play(Left::Origin, &steps);
    assert_eq!(outcome.file("a.go")["probably_right"], false);
}

#[test]
fn counts_that_differ_doubt_what_was_committed() {
    let edit = "sed -i 2d a.go && git mv b.go c.go && sed -i 3d c.go";
    let outcome = play(Left::Origin, &[SALT, edit, "git commit -am Less"]);
    assert_eq!(
        [outcome.status("a.go"), outcome.status("c.go")],
        ["exact"; 2]
    );

    let steps = [SALT, edit, "!sed -i 9s/1/x/ a.go", "git commit -am Less"];
    assert_eq!(play(Left::Origin, &steps).status("a.go"), "uncertain");
}

#[test]
fn a_commit_of_files_that_no_call_shows_is_not_whole() {
    let steps = [
        SALT,
        "sed -i 2d a.go",
        "!sed -i 9d b.go",
        "git commit -am Less",
    ];
    let outcome = play(Left::Origin, &steps);
    assert_eq!(outcome.status("a.go"), "exact");
    assert_eq!(outcome.report["whole"], false);
    let note = outcome.report["unlisted_doubts"][0].as_str().unwrap();
    assert!(note.ends_with("changed 1 more file than the transcripts show"));
}

#[test]
fn a_diffstat_names_the_file_that_was_missed() {
    for show in [
        "git diff --stat",
        "git diff --numstat HEAD",
        "git add -A && git diff --cached --stat",
        "git commit -qam Less && git show --stat",
    ] {
        let outcome = play(
            Left::Origin,
            &[SALT, "sed -i 2d a.go", "!sed -i 9d b.go", show],
        );
        let statuses = [outcome.status("a.go"), outcome.status("b.go")];
        assert_eq!(statuses, ["exact", "uncertain"], "{show}");
    }
}

#[test]
fn the_blob_id_in_a_commits_patch_proves_the_file() {
    for show in [
        "git commit -qam Less && git show",
        "git add -A && git diff --cached",
    ] {
        let steps = [SALT, "sed -i 2d a.go", FORMAT, "!sed -i 9d a.go", show];
        assert_eq!(play(Left::Origin, &steps).status("a.go"), "exact", "{show}");
    }
}

#[test]
fn a_commit_that_a_hook_rejected_is_not_restored_from() {
    for (says, commit) in [
        ("lint failed", "git commit -qam Work 2>&1 | tail -3"),
        ("Please run the tests first.", "git commit -qam Work; true"),
        (
            "Please run the tests first.",
            "git commit -am Work 2>&1 | tail -3",
        ),
        (
            "2 problems",
            "git add -A && git commit -qm Work 2>&1 | head; echo done",
        ),
    ] {
        let hook = format!(
            "!printf '#!/bin/sh\\necho {says}; exit 1\\n' > .git/hooks/pre-commit; chmod +x .git/hooks/*"
        );
        let steps = [
            &hook,
            "sed -i 2d a.go",
            commit,
            "git reset -q --hard",
            "sed -i 5d a.go",
        ];
        assert_ne!(play(Left::Origin, &steps).status("a.go"), "unlisted");
    }
}

#[test]
fn a_checkout_that_was_refused_behind_a_pipe_moves_nothing() {
    let side = "!git checkout -qb side && echo 1 > new.go && sed -i 1d b.go && git add -A
        git commit -qm Side && git push -q origin side && git checkout -q - && echo 2 > new.go";
    let steps = [
        side,
        "true",
        "git checkout side 2>&1 | tail -1",
        "sed -i 5d b.go",
    ];
    assert_ne!(play(Left::OwnRepository, &steps).status("b.go"), "unlisted");
}

#[test]
fn worktrees_share_one_stash() {
    let stash_both = [
        "sed -i 2d b.go; git stash -q",
        "sed -i 2d a.go; git stash -q",
    ];
    let pop_there = "git worktree add -q ../wt -b other && git -C ../wt stash pop -q";
    let outcome = play(
        Left::Origin,
        &[&stash_both[..], &[pop_there, "git stash pop -q"]].concat(),
    );
    assert_eq!(
        [outcome.status("a.go"), outcome.status("b.go")],
        ["unlisted", "exact"]
    );

    for push in ["git stash", "git stash -q"] {
        let there = format!("git worktree add -q ../wt && cd ../wt && sed -i 7d b.go && {push}");
        let outcome = play(Left::Origin, &[stash_both[1], &there, "git stash pop"]);
        assert_eq!(outcome.status("b.go"), "uncertain", "{push}");
    }
}

#[test]
fn a_stash_pushed_by_hand_is_not_taken_for_the_sessions() {
    let steps = [
        "sed -i 2d a.go; git stash",
        "!sed -i 7d b.go; git stash -q",
        "git stash pop",
    ];
    let outcome = play(Left::Origin, &steps);
    assert_eq!(
        [outcome.status("a.go"), outcome.status("b.go")],
        ["unlisted", "uncertain"]
    );
}

#[test]
fn a_stash_is_not_the_result_of_a_pull() {
    let steps = ["sed -i 2d a.go", "git stash && git pull -q"];
    assert_ne!(play(Left::OwnRepository, &steps).status("a.go"), "exact");
}

#[test]
fn a_stash_follows_a_renamed_file() {
    for (rename, status) in [
        ("git mv a.go c.go", "exact"),
        ("git mv a.go c.go && sed -i 18d c.go", "uncertain"),
    ] {
        let commit = format!("{rename} && git commit -qam Move");
        let steps = ["sed -i 2d a.go; git stash -q", &commit, "git stash pop -q"];
        assert_eq!(play(Left::Origin, &steps).status("c.go"), status);
    }
}

#[test]
fn ignored_files_stay_when_git_takes_the_untracked_ones() {
    let global = "!mkdir -p ~/.config/git && echo notes.md > ~/.config/git/ignore";
    for take in [
        "git stash -u",
        "git clean -qfd",
        "git add -A && git reset -q --hard",
    ] {
        let steps = [
            global,
            "echo 1 > x.log; echo 2 > notes.md; echo 3 > new.go",
            take,
        ];
        let outcome = play(Left::Origin, &steps);
        let statuses = ["x.log", "notes.md", "new.go"].map(|path| outcome.status(path));
        assert_eq!(statuses, ["exact", "exact", "deleted"], "{take}");

        let sandbox = checkout();
        let mut session = Session::new(&sandbox, "shop");
        session
            .write("x.log", "1\n")
            .write("new.go", "2\n")
            .bash(take);
        let outcome = recover(&sandbox, &session, Left::Nothing);
        assert_eq!(outcome.status("x.log"), "uncertain", "{take}");
    }
}

#[test]
fn git_converts_the_line_endings_of_what_it_writes() {
    for (setting, text) in [
        ("!git config core.autocrlf true", r"1\n2\n"),
        ("!git config core.autocrlf input", r"1\r\n2\r\n"),
        (
            "echo '*.bat text eol=crlf' > .gitattributes; git add -A; git commit -qm A",
            r"1\n2\n",
        ),
        (
            "echo '* text=auto' > .gitattributes; git add -A; git commit -qm A",
            r"1\r\n2\r\n",
        ),
    ] {
        let write = format!("printf '{text}' > run.bat");
        let steps = [
            setting,
            &write,
            "git add -A && git stash -q && git stash pop -q",
        ];
        assert_eq!(
            play(Left::Origin, &steps).status("run.bat"),
            "exact",
            "{setting}"
        );
    }
}

#[test]
fn a_commit_by_hand_is_not_forgotten_by_a_restore() {
    for (sign, restore) in [
        ("git status", "git checkout -q -- ."),
        ("true", "git stash"),
    ] {
        let steps = [
            "sed -i 2d a.go",
            "!git commit -qam Mine",
            sign,
            "sed -i 3d a.go",
            restore,
            "sed -i 9d a.go",
        ];
        assert_ne!(play(Left::Origin, &steps).status("a.go"), "unlisted");
    }
}

#[test]
fn a_file_that_the_user_may_have_pulled_is_doubted() {
    let upstream = "!sleep 1; cd ../origin && sed -i 18d a.go && git commit -qam Theirs";
    let steps = [
        "echo 1 > new.go",
        upstream,
        "!git pull -q",
        "sed -i 2d a.go b.go",
    ];
    let outcome = play(Left::Origin, &steps);
    assert_eq!(
        [outcome.status("a.go"), outcome.status("b.go")],
        ["uncertain", "exact"]
    );
}

#[test]
fn a_pull_without_its_ids_is_found_by_its_totals_or_by_a_later_log() {
    for (pull, later) in [
        ("git pull 2>&1 | tail -1", "true"),
        ("git pull -q", "git commit -qam Mine && git log --oneline"),
    ] {
        let upstream = "!cd ../origin && sed -i 18d a.go b.go
            GIT_COMMITTER_DATE=2021-01-01T00:00Z git commit -qam Theirs";
        let steps = [
            SALT,
            "git log --oneline",
            upstream,
            pull,
            "sed -i 2d a.go",
            later,
        ];
        let outcome = play(Left::Origin, &steps);
        let statuses = [outcome.status("a.go"), outcome.status("b.go")];
        assert_eq!(statuses, ["exact", "unlisted"], "{pull}");
    }
}

#[test]
fn a_quiet_commit_is_recognised_after_a_hook_added_to_its_subject() {
    let hook = SALT.replace("echo; ", "");
    let upstream = "!cd ../origin && sed -i 18d a.go && git commit -qam Theirs";
    let commit = "git commit -qam Mine && git log --oneline";
    let steps = [
        &hook,
        "git log --oneline",
        upstream,
        "git pull -q",
        "sed -i 2d a.go",
        commit,
    ];
    assert_ne!(play(Left::Origin, &steps).status("a.go"), "unlisted");
}

#[test]
fn a_file_made_again_in_the_output_proves_its_commit() {
    let sandbox = checkout();
    let mut session = Session::new(&sandbox, "shop");
    session.bash("sed -i 2d a.go");
    session.by_hand("echo locked > deps.lock");
    session.bash("git add -A && git commit -m Lock");
    let head = session.lose();
    let replay = || {
        let flags = ["--json", "--out", "out", "--repo", "origin", "--commits"];
        let report = session.replay(&flags).json();
        Outcome { report }
    };
    assert_eq!(replay().status("deps.lock"), "missing");
    sandbox.write("out/deps.lock", "another\n");
    assert_eq!(replay().status("deps.lock"), "missing");
    sandbox.write("out/deps.lock", "locked\n");
    let outcome = replay();
    assert_eq!(outcome.status("deps.lock"), "exact");
    assert_eq!(outcome.report["history"]["commits"][0]["id"], head);
}
