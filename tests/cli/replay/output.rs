//! Where files go, and what is never overwritten, escaped or claimed.

use std::fs;
use std::process::Stdio;

use serde_json::{Value, json};

use super::story::{PROJECT, Story};
use crate::harness::{Run, Sandbox};

fn many_files() -> Sandbox {
    let (mut story, sandbox) = (Story::new(), Sandbox::new());
    for number in 0..40 {
        story.write(&format!("f{number:02}"), &"text\n".repeat(number * 200));
    }
    story.save(&sandbox);
    sandbox
}

const INTO_OUT: [&str; 5] = ["replay", "--project", PROJECT, "--out", "out"];

/// Whether the receipt claims success. Either way, no file may be there in part.
fn claims_success(sandbox: &Sandbox) -> bool {
    let present = (0..40).filter_map(|number| {
        Some((
            number,
            fs::read(sandbox.path(format!("out/f{number:02}"))).ok()?,
        ))
    });
    let whole = present
        .map(|(number, bytes)| assert_eq!(bytes.len(), number * 1000))
        .count();
    let receipt = fs::read(sandbox.path("out/.ccrecover/receipt.json"));
    let complete = receipt
        .is_ok_and(|bytes| serde_json::from_slice::<Value>(&bytes).unwrap()["complete"] == true);
    assert!(!complete || whole == 40);
    complete
}

#[test]
fn a_differing_file_is_kept_and_force_saves_it_for_the_printed_undo() {
    let sandbox = Sandbox::new();
    sandbox.write("out/a", "mine\n");
    sandbox.write("out/same", "same\n");
    let replayed = Story::new()
        .write("a", "recovered\n")
        .write("same", "same\n")
        .replay_in(sandbox, &[]);
    assert_eq!(
        (replayed.run.code, replayed.text("a").as_str()),
        (1, "mine\n")
    );
    assert_eq!(
        (
            &replayed.file("a")["outcome"],
            &replayed.file("same")["outcome"]
        ),
        (&json!("kept"), &json!("already-there"))
    );
    assert_eq!(replayed.text(".ccrecover/displaced/a"), "recovered\n");

    let forced = replayed
        .sandbox
        .run(&[&INTO_OUT[..], &["--force"]].concat());
    assert_eq!(
        (forced.code, replayed.text("a").as_str()),
        (0, "recovered\n")
    );
    replayed.sandbox.sh(forced
        .stdout
        .lines()
        .find(|line| line.starts_with("  cp "))
        .unwrap());
    assert_eq!(replayed.text("a"), "mine\n");
}

#[test]
fn no_recorded_path_or_link_leads_out_or_into_a_git_directory() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir -p out/.git victim; ln -s ../victim out/planted");
    let mut story = Story::new();
    story
        .write("../sibling", "x")
        .write(".git/hooks/pre-commit", "x")
        .write(".GIT/config", "x")
        .write("planted/a", "x");
    story
        .write(".ccrecover/receipt.json", "forged")
        .bash("ln -s ../victim up; ln -s /etc/passwd absolute");
    let replayed = story.replay_in(sandbox, &["--force"]);
    assert_eq!(
        replayed
            .sandbox
            .sh("find victim out/.git -mindepth 1; find out -type l; ls"),
        "out/planted\nclaude\nout\nvictim"
    );
    assert_eq!(
        replayed.report["outside"],
        json!(["/home/dev/shop/.git/hooks/pre-commit", "/home/dev/sibling"])
    );
    for path in [
        ".GIT/config",
        "planted/a",
        ".ccrecover/receipt.json",
        "up",
        "absolute",
    ] {
        let place = replayed.file(path)["written"].as_str().unwrap();
        assert!(
            place.starts_with(".ccrecover/displaced/") && !replayed.text(place).is_empty(),
            "{place}"
        );
    }
}

#[test]
fn a_dry_run_writes_nothing_and_reports_what_a_real_run_does() {
    let mut story = Story::new();
    let dry = story.write("a", "one\n").replay(&["--dry-run"]);
    assert!(!dry.sandbox.path("out").exists());
    assert_eq!(dry.report["files"], story.replay(&[]).report["files"]);
}

#[test]
fn a_secret_from_a_prompt_is_warned_of_masked_and_left_as_it_is() {
    let secret = "9f8e7d6c5b4a39281706abcd";
    let replayed = Story::new()
        .prompt(&format!("the token is {secret}"))
        .write(".env", &format!("\nT={secret}\n"))
        .replay(&[]);
    assert!(
        replayed
            .run
            .stderr
            .contains(".env:2 holds a secret that was typed into a prompt (9f8e7d****)")
    );
    assert!(
        ![
            &replayed.run.stdout,
            &replayed.run.stderr,
            &replayed.text(".ccrecover/receipt.json")
        ]
        .iter()
        .any(|text| text.contains(secret))
    );
    assert!(replayed.exact(".env").contains(secret));
}

#[test]
fn a_write_that_fails_leaves_no_half_file_and_claims_nothing() {
    let sandbox = many_files();
    // The size limit fails a write in its middle, as a full disk does.
    let script = format!(
        "trap '' XFSZ; ulimit -f 32; exec \"$0\" --claude-dir claude {}",
        INTO_OUT.join(" ")
    );
    let run = Run::from(
        sandbox
            .program("bash")
            .args(["-c", &script, env!("CARGO_BIN_EXE_ccrecover")])
            .output()
            .unwrap(),
    );
    assert!(
        run.code == 2 && run.stderr.contains("cannot write out/f33") && !claims_success(&sandbox),
        "{run:?}"
    );
    assert_eq!(sandbox.sh("find out -name '.ccrecover-tmp-*'"), "");
    assert_eq!(sandbox.run(&["verify", "out"]).code, 1);
    assert!(sandbox.run(&INTO_OUT).code == 0 && claims_success(&sandbox));
}

#[test]
fn a_kill_while_writing_claims_nothing_false() {
    let sandbox = many_files();
    for waited_for in [
        ".ccrecover",
        ".ccrecover/receipt.json",
        "f00",
        "f10",
        "f25",
        "f39",
    ] {
        let mut child = sandbox
            .ccrecover(&INTO_OUT)
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        while !sandbox.path("out").join(waited_for).exists() && child.try_wait().unwrap().is_none()
        {
        }
        child.kill().and_then(|()| child.wait()).unwrap();
        claims_success(&sandbox);
        assert!(sandbox.run(&INTO_OUT).code == 0 && claims_success(&sandbox));
        sandbox.sh("rm -r out");
    }
}

#[test]
fn copies_that_run_at_once_all_succeed() {
    let sandbox = many_files();
    let copies = [(); 4].map(|()| {
        sandbox
            .ccrecover(&INTO_OUT)
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    });
    assert!(
        copies.map(|mut copy| copy.wait().unwrap().success()) == [true; 4]
            && claims_success(&sandbox)
    );
}

#[test]
fn an_ordinary_user_is_told_of_an_unreadable_transcript_and_a_read_only_target() {
    let sandbox = many_files();
    sandbox.sh("echo '{}' > claude/projects/private.jsonl; chmod 000 claude/projects/private.jsonl; mkdir -m 555 out; mkdir -m 777 free");
    let run = sandbox.run_unprivileged(&INTO_OUT);
    assert!(
        run.code == 2
            && run.stderr.contains("cannot write out/.ccrecover")
            && !claims_success(&sandbox),
        "{run:?}"
    );
    let run = sandbox.run_unprivileged(&["replay", "--project", PROJECT, "--out", "free"]);
    assert!(
        run.code == 1
            && run.stderr.contains("private.jsonl: skipped the whole file")
            && run.stdout.contains("Recovered 40 files"),
        "{run:?}"
    );
}

#[test]
fn a_closed_pipe_does_not_stop_the_recovery() {
    let sandbox = many_files();
    let mut child = sandbox
        .ccrecover(&INTO_OUT)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    assert!(child.wait().unwrap().success() && claims_success(&sandbox));
}

#[test]
fn a_receipt_of_format_1_still_verifies() {
    let sandbox = Sandbox::unpack("formats/receipt-1.tar.gz");
    let report = sandbox.run(&["verify", "out", "--json"]).json();
    assert_eq!(
        (&report["passed"], report["files"].as_array().unwrap().len()),
        (&json!(true), 6)
    );
}
