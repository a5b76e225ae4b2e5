//! Commits come back under the ids that git gave them.

use serde_json::json;

use super::session::{Session, shop};
use crate::harness::Sandbox;
use crate::support::story::{PROJECT, Story};

/// Loses the clone that `work` was done in, and expects its last commit back in `origin`.
fn comes_back(work: impl Fn(&mut Session<'_>)) {
    comes_back_in("", work);
}

fn comes_back_in(init_flags: &str, work: impl Fn(&mut Session<'_>)) {
    let sandbox = shop(init_flags);
    let mut session = Session::new(&sandbox, "shop");
    work(&mut session);
    let head = session.lose();
    let run = session.replay(&["--repo", "origin", "--branch", "back"]);
    assert_eq!(
        sandbox.sh("git -C origin rev-parse back || true"),
        head,
        "{}",
        sandbox.screen(&run)
    );
    sandbox.sh("git -C origin fsck --strict");
}

#[test]
fn the_recorded_commits_of_every_client_come_back() {
    for client in ["1.0.128", "2.0.77", "2.1.100", "2.1.358"] {
        let sandbox = Sandbox::unpack(&format!("recordings/lost-commits.{client}.tar.gz"));
        let case: serde_json::Value = serde_json::from_str(&sandbox.read("case.json")).unwrap();
        let run = sandbox.run(&[
            "replay",
            "--project",
            case["project"].as_str().unwrap(),
            "--repo",
            "repo",
            "--branch",
            "back",
        ]);
        let back = sandbox.sh("git -C repo rev-list --reverse main..back");
        assert_eq!(
            serde_json::json!(back.lines().collect::<Vec<_>>()),
            case["commits"],
            "{run:#?}"
        );
    }
}

#[test]
fn only_what_was_staged_is_committed() {
    comes_back(|session| {
        session
            .write("a.js", "staged\n")
            .write("b.js", "never staged\n")
            .bash("git add a.js");
        session
            .write("a.js", "changed after staging\n")
            .bash("git commit -m 'Add a'");
        session
            .write("src/cart.js", "tracked\n")
            .bash("git commit -am 'Take the tracked ones'");
        session
            .write("debug.log", "ignored\n")
            .bash("git add -A && git commit -m 'Take the rest'");
    });
}

#[test]
fn modes_links_renames_and_removals() {
    comes_back(|session| {
        session
            .write("bin/run", "#!/bin/sh\n")
            .write("src.js", "sorts before the folder\n");
        session.bash(
            "chmod +x bin/run && ln -s bin/run run && git mv src/cart.js basket.js && git add -A && git commit -m Move",
        );
        session.bash("git rm -q src/old.js && git commit -m 'Empty a folder'");
        session.bash("rm run && mkdir run && echo x > run/x && git add -A && git commit -m 'Make a link a folder'");
    });
}

#[test]
fn messages_are_cleaned_as_git_does() {
    comes_back(|session| {
        session.bash("git commit --allow-empty -m 'One  ' -m '' -m 'Two\n\n\n# kept\n'");
        session
            .write("../message", "\n\nFrom a file\t\n\n\nwith a body\n")
            .bash("git commit --allow-empty -F ../message");
        session.bash("git commit --allow-empty -F - <<'EOF'\nFrom a heredoc: é $x\n\nBody\nEOF");
        session.bash(
            "git commit --allow-empty -m \"$(cat <<'EOF'\nSubstituted\n\nCo-Authored-By: A <a@example.com>\nEOF\n)\"",
        );
    });
}

#[test]
fn chosen_authors_and_dates() {
    comes_back(|session| {
        session
            .write("a", "1\n")
            .bash("git add a && git commit --author='Ann Other <ann@example.org>' -m One");
        session
            .write("a", "2\n")
            .bash("git commit -a --date='2021-03-04T05:06:07-0330' -m Two");
        session
            .write("a", "3\n")
            .bash("git commit -a --date='2021-03-04 05:06:07' -m 'Three, in local time'");
        session
            .write("a", "4\n")
            .bash("GIT_COMMITTER_DATE='1600000000 +0100' git commit -am Four");
    });
}

#[test]
fn an_amended_commit_keeps_its_author_date() {
    comes_back(|session| {
        session
            .write("a", "1\n")
            .bash("git add a && git commit -q -m Frist");
        session
            .write("a", "2\n")
            .bash("sleep 1; git commit -a --amend -m First");
        session
            .write("b", "3\n")
            .bash("git add b && git commit --amend --no-edit");
    });
}

#[test]
fn a_commit_that_survives_can_be_amended() {
    comes_back(|session| {
        session
            .bash("git log --oneline")
            .write("a", "1\n")
            .bash("git add a && git commit -m Work && git push -q origin HEAD:work");
        session
            .write("a", "2\n")
            .bash("git commit -a --amend --no-edit");
    });
}

#[test]
fn a_log_names_quiet_commits_even_with_one_subject() {
    comes_back(|session| {
        for number in ["1", "2", "3"] {
            session
                .write("a", number)
                .bash("git add a && git commit -qm wip");
        }
        session.bash("git log --oneline");
    });
}

#[test]
fn a_later_id_proves_earlier_commits_that_showed_none() {
    comes_back(|session| {
        session
            .write("a", "1\n")
            .bash("git add a && git commit -qm One && sleep 1");
        session.write("a", "2\n").bash("git commit -qam Two");
        session.write("a", "3\n").bash("git commit -am Three");
    });
}

#[test]
fn a_name_comes_from_the_transcript_or_the_commits_nearby() {
    comes_back(|session| {
        session.bash("git config user.name 'Set Here' && git config user.email here@example.org");
        session
            .write("a", "1\n")
            .bash("git add a && git commit -m One");
    });
    comes_back(|session| {
        session.by_hand("git config user.name Seen && git config user.email seen@example.org");
        session
            .write("a", "1\n")
            .bash("git add a && git commit -qm One && git log -1");
    });
    let sandbox = shop("");
    let mut session = Session::new(&sandbox, "shop");
    let head = session
        .write("a", "1\n")
        .bash("git add a && git commit -m One")
        .lose();
    sandbox.write(".gitconfig", "");
    session.replay(&["--repo", "origin", "--branch", "back"]);
    assert_eq!(sandbox.sh("git -C origin rev-parse back"), head);
}

#[test]
fn line_endings_that_git_dropped_stay_in_the_file() {
    let sandbox = shop("");
    let mut session = Session::new(&sandbox, "shop");
    session.by_hand("git config core.autocrlf input");
    let head = session
        .write("a.bat", "one\r\ntwo\r\n")
        .bash("git add -A && git commit -m CRLF")
        .lose();
    session.replay(&["--repo", "origin", "--branch", "back", "--out", "out"]);
    assert_eq!(
        (
            sandbox.sh("git -C origin rev-parse back"),
            sandbox.read("out/a.bat")
        ),
        (head, "one\r\ntwo\r\n".to_owned())
    );
}

#[test]
fn a_commit_made_by_hand_is_found_among_the_states_of_the_files() {
    comes_back(|session| {
        session
            .write_earlier("plan.md", "first\n", 40)
            .write_earlier("notes.md", "left out\n", 39);
        session.by_hand("git add plan.md && git commit -qm 'Save it'");
        session
            .write("plan.md", "second\n")
            .bash("git log --oneline");
        session.bash("git commit -am 'Go on'");
    });
}

#[test]
fn a_commit_made_by_hand_is_found_below_a_later_one() {
    comes_back(|session| {
        session
            .write_earlier("plan.md", "first\n", 40)
            .by_hand("git add -A && git commit -qm 'Save it'");
        session
            .write("b", "second\n")
            .bash("git add b && git commit -m 'Go on'")
            .bash("git log --oneline");
    });
}

#[test]
fn a_parent_that_the_user_pushed_unseen_is_taken_from_the_repository() {
    comes_back(|session| {
        session.bash("git log --oneline").write("a", "1\n");
        session.by_hand(
            "echo own > own && git add own && git commit -qm Own && git -C ../origin pull -q ../shop main && sleep 2",
        );
        session.bash("git add a && git commit -m One");
    });
}

fn commits_get_their_ids_back(flags: &str) {
    comes_back_in(flags, |session| {
        session
            .write(
                "src/a.js",
                &"long enough for a size of three bytes\n".repeat(200),
            )
            .bash("git add -A && git commit -m One");
        session.bash("git rm -q src/old.js && git commit -m Two");
    });
}
super::session::in_each_kind_of_repository!(commits_get_their_ids_back);

fn status_of(run: &crate::harness::Run, path: &str) -> String {
    let files = run.json()["files"].as_array().unwrap().clone();
    files
        .iter()
        .find(|file| file["path"] == path)
        .map_or("unlisted", |file| file["status"].as_str().unwrap())
        .to_owned()
}

#[test]
fn a_matched_id_clears_doubt_and_a_missed_one_does_not() {
    for (formatter, status) in [("true", "exact"), ("echo formatted > a.js", "uncertain")] {
        let sandbox = shop("");
        sandbox.write("bin/prettier", format!("#!/bin/sh\n{formatter}\n"));
        sandbox.sh("chmod +x bin/prettier");
        let mut session = Session::new(&sandbox, "shop");
        session
            .write("a.js", "let a\n")
            .bash("PATH=../bin:$PATH prettier --write a.js")
            .bash("git add -A && git commit -m One")
            .lose();
        assert_eq!(
            status_of(
                &session.replay(&["--repo", "origin", "--dry-run", "--json"]),
                "a.js"
            ),
            status
        );
    }
}

#[test]
fn a_commit_that_survives_gives_the_bytes_that_no_transcript_has() {
    let sandbox = shop("");
    let mut session = Session::new(&sandbox, "shop");
    session.bash(
        "date +%N > stamp && git add -A && git commit -qm Stamp && git push -q origin HEAD:work",
    );
    let stamp = sandbox.read("shop/stamp");
    session.lose();
    sandbox.sh("git -C origin branch -D work");
    let run = session.replay(&[
        "--repo", "origin", "--branch", "back", "--out", "out", "--json",
    ]);
    assert_eq!(
        (status_of(&run, "stamp"), sandbox.read("out/stamp")),
        ("exact".to_owned(), stamp)
    );
    assert_eq!(super::session::statuses(&run), ["found"]);
}

#[test]
fn a_file_that_the_real_commit_left_out_keeps_its_work() {
    let sandbox = shop("");
    let mut session = Session::new(&sandbox, "shop");
    session
        .write("src/cart.js", "work\n")
        .write("a", "1\n")
        .bash("git add -A")
        .by_hand("git reset -q src/cart.js");
    session
        .bash("git commit -m One && git push -q origin HEAD:work")
        .lose();
    session.replay(&["--repo", "origin", "--out", "out"]);
    assert_eq!(sandbox.read("out/src/cart.js"), "work\n");
}

#[test]
fn a_merge_and_a_cherry_pick_come_back_with_their_sides() {
    comes_back(|session| {
        session
            .bash("git checkout -b side")
            .write("a", "1\n")
            .bash("git add a && git commit -m Side");
        session
            .bash("git checkout -b other main")
            .write("c", "3\n")
            .bash("git add c && git commit -m Picked");
        session
            .bash("git checkout main")
            .write("b", "2\n")
            .bash("git add b && git commit -m Main");
        session
            .bash("git merge --no-edit side")
            .bash("git cherry-pick other");
    });
}

#[test]
fn a_checksum_after_a_log_is_not_taken_for_a_commit() {
    comes_back(|session| {
        session
            .write("a", "1\n")
            .bash("git log --oneline origin/main..HEAD; sha1sum a; echo 1234567 bytes");
        session.bash("git add a && git commit -m One");
    });
}

#[test]
fn a_dangling_blob_fills_a_file_that_was_seen_in_part() {
    let sandbox = shop("");
    sandbox.sh("git -C shop worktree add -q ../task -b task");
    let mut session = Session::new(&sandbox, "task");
    session
        .bash("od -An -x -N200 /dev/urandom | tr -d ' ' > data")
        .bash("head -4 data")
        .bash("git add data");
    let data = sandbox.read("task/data");
    sandbox.sh("git -C shop worktree remove --force ../task; echo other | git -C shop hash-object -w --stdin");
    let run = session.replay(&["--repo", "shop", "--out", "out", "--json"]);
    assert_eq!(
        (status_of(&run, "data"), sandbox.read("out/data")),
        ("uncertain".to_owned(), data)
    );
    assert_eq!(
        sandbox
            .run(&["locate", "task", "--repo", "shop", "--json"])
            .json()["blobs"][0]["path"],
        "data"
    );
}

#[test]
fn a_trailer_that_a_hook_put_right_below_the_subject() {
    comes_back(|session| {
        session.by_hand(
            "mkdir -p .git/hooks; printf '#!/bin/sh\\necho \"Checkpoint-Id: 7\" >> \"$1\"\\n' > .git/hooks/commit-msg
            chmod +x .git/hooks/commit-msg",
        );
        session
            .write("src/cart.js", "new\n")
            .bash("git commit -am Work");
    });
}

#[test]
fn a_commit_on_a_pull_whose_output_was_hidden() {
    comes_back(|session| {
        session.write("src/cart.js", "new\n");
        session.by_hand(
            "cd ../origin; echo theirs > theirs.js; git add -A
            GIT_COMMITTER_DATE=2020-01-02T00:00Z git commit -qm Theirs",
        );
        session
            .bash("git pull -q --ff-only")
            .bash("git commit -am Work");
    });
}

/// The id that `story` gets back for a commit of `a`, and the one that git gave it at `seconds`
/// after the story began.
fn with_story(seconds: u8, tell: impl Fn(&mut Story, &str)) -> (String, String) {
    let sandbox = Sandbox::new();
    let real = sandbox.sh(&format!(
        "at() {{ export GIT_{{AUTHOR,COMMITTER}}_DATE=\"$1\"; }}
        git init -q -b main repo; cd repo; at '2020-01-01 00:00:00 +0400'
        export GIT_{{AUTHOR,COMMITTER}}_{{NAME=Ada,EMAIL=ada@example.com}}
        git config user.name Ada; git config user.email ada@example.com
        by_forge() {{ GIT_AUTHOR_NAME=GitHub GIT_COMMITTER_NAME=GitHub GIT_AUTHOR_EMAIL=noreply@github.com GIT_COMMITTER_EMAIL=noreply@github.com git \"$@\"; }}
        by_forge commit -q --allow-empty -m Start
        git switch -qc work; git commit -q --allow-empty -m Earlier
        git switch -q main; by_forge merge -q --no-ff --no-edit work; git branch -qD work
        git clone -q . ../lost; cd ../lost; at '2020-03-01 14:00:{seconds:02} +0400'
        echo a > a; git add a; git commit -qm 'Add the letter'; git rev-parse HEAD"
    ));
    let mut story = Story::new();
    tell(story.write("a", "a\n"), &real[..7]);
    story.save(&sandbox);
    sandbox.run(&[
        "replay",
        "--project",
        PROJECT,
        "--repo",
        "repo",
        "--branch",
        "back",
    ]);
    (sandbox.sh("git -C repo rev-parse back"), real)
}

const COMMIT: &str = "git add a && git commit -m 'Add the letter'";

#[test]
fn a_subject_that_the_client_cut_short_is_not_taken_for_a_hooks() {
    let (ours, real) = with_story(3, |story, id| {
        let output = format!("{}[main {id}] Add the l", "test passed\n".repeat(2500));
        story.ran(COMMIT, 0, &output);
    });
    assert_eq!(ours, real);
}

#[test]
fn an_id_that_was_never_shown_is_met_by_the_start_of_the_call_and_the_zone_of_merged_work() {
    let (ours, real) = with_story(3, |story, _| {
        story.ask(
            "Bash",
            json!({"command": format!("{COMMIT} -q && git push")}),
        );
        story.time += chrono::TimeDelta::minutes(2);
        story.answer(
            "Command running in background with ID: b1.",
            json!({"stdout": "", "stderr": "", "backgroundTaskId": "b1"}),
        );
    });
    assert_eq!(ours, real);
}
