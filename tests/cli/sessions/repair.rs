//! `repair`, for each kind of damage.

use std::fs;

use serde_json::json;

use super::stage::{HOUR, StandIn, Talk, records, refuse, succeed, text};
use crate::harness::Sandbox;

pub fn three_turns(sandbox: &Sandbox, age: i64) -> Talk {
    let mut talk = Talk::new(sandbox, "s", age);
    talk.ask("One")
        .answer("1")
        .ask("Two")
        .answer("2")
        .ask("Three")
        .answer("3");
    talk
}

#[test]
fn each_break_is_measured_and_mended_and_the_original_kept() {
    type Damage = fn(&mut Vec<String>);
    // The damage, then how many messages can be had, and how many of them a resume would forget.
    let cases: [(&str, Damage, usize, usize); 6] = [
        ("missing", |lines| drop(lines.remove(2)), 5, 2),
        ("torn", |lines| lines[2].truncate(70), 5, 2),
        ("NULs before", |lines| lines[2].insert_str(0, "\0\0"), 6, 3),
        ("NULs inside", |lines| lines[2].insert_str(80, "\0\0"), 5, 2),
        (
            "glued to a torn line",
            |lines| lines[2].insert_str(0, r#"{"parentUuid":"x","ty"#),
            6,
            3,
        ),
        (
            "two breaks",
            |lines| [1, 3].into_iter().for_each(|at| lines[at].truncate(70)),
            4,
            2,
        ),
    ];
    for (name, damage, messages, lost) in cases {
        let sandbox = Sandbox::new();
        let mut talk = three_turns(&sandbox, 100 * HOUR);
        damage(&mut talk.lines);
        let path = talk.save(&sandbox);
        let scan = succeed(&sandbox, &["scan", "--all"]);
        assert_eq!(
            scan["risks"][0]["detail"],
            format!("is damaged: a resume would forget {lost} messages"),
            "{name}"
        );
        let plan = succeed(&sandbox, &["repair", "s", "--dry-run"]);
        assert_eq!(
            (&plan["messages"], &plan["lost"]),
            (&json!(messages), &json!(lost)),
            "{name}"
        );
        assert_eq!(sandbox.read(&path), talk.bytes());

        let repair = succeed(&sandbox, &["repair", "s"]);
        assert_eq!(
            fs::read_to_string(text(&repair["original"])).unwrap(),
            talk.bytes()
        );
        let mended = records(&repair["transcript"]);
        assert_eq!(
            (mended.len(), &mended[0]["message"]["content"]),
            (messages, &json!("One")),
            "{name}"
        );
        assert!(
            mended
                .windows(2)
                .all(|pair| pair[1]["parentUuid"] == pair[0]["uuid"]),
            "{name}"
        );
        assert_eq!(
            succeed(&sandbox, &["repair", "s"])["needed"],
            false,
            "{name}"
        );
    }
}

#[test]
fn the_printed_undo_brings_the_original_back() {
    let sandbox = Sandbox::new();
    let mut talk = three_turns(&sandbox, HOUR);
    talk.lines.remove(2);
    let path = talk.save(&sandbox);
    let run = sandbox.run(&["repair", "s"]);
    assert!(
        run.stdout
            .starts_with("Repaired session s: a resume loads its 5 messages, 2 more than before"),
        "{run:#?}"
    );
    assert_ne!(sandbox.read(&path), talk.bytes());
    sandbox.sh(run
        .stdout
        .lines()
        .find(|line| line.starts_with("  cp "))
        .unwrap());
    assert_eq!(sandbox.read(&path), talk.bytes());
}

#[test]
fn a_live_session_and_what_is_no_session_are_refused() {
    let sandbox = Sandbox::new();
    let mut talk = three_turns(&sandbox, HOUR);
    talk.lines.remove(2);
    talk.save(&sandbox);
    let _client = StandIn::client_of(&sandbox, "s");
    refuse(&sandbox, &["repair", "s"], "it is running");
    refuse(&sandbox, &["repair", "t"], "no session is named t");
    sandbox.write("claude/projects/p/notes.jsonl", "plain text\n");
    refuse(&sandbox, &["repair", "notes"], "holds no conversation");
}

#[test]
fn a_transcript_that_only_the_archive_holds_is_restored() {
    let sandbox = Sandbox::new();
    let talk = three_turns(&sandbox, HOUR);
    let name = crate::harness::sha256_hex(sandbox.path("claude").as_os_str().as_encoded_bytes());
    sandbox.write(
        format!(
            ".local/share/ccrecover/archive/{}/projects/p/s.jsonl",
            &name[..16]
        ),
        talk.bytes(),
    );
    assert_eq!(
        succeed(&sandbox, &["scan"])["risks"][0]["command"],
        json!(["repair", "s"])
    );
    succeed(&sandbox, &["repair", "s"]);
    assert_eq!(sandbox.read("claude/projects/p/s.jsonl"), talk.bytes());
}

/// Gives the record at `at` the one at `parent` as its parent.
fn branch_off(lines: &mut [String], at: usize, parent: usize) {
    let record = |line: &str| serde_json::from_str::<serde_json::Value>(line).unwrap();
    let mut child = record(&lines[at]);
    child["parentUuid"] = record(&lines[parent])["uuid"].clone();
    lines[at] = child.to_string();
}

#[test]
fn a_fork_is_reported_and_joined_only_when_asked() {
    let sandbox = Sandbox::new();
    let mut talk = three_turns(&sandbox, 100 * HOUR);
    branch_off(&mut talk.lines, 4, 1);
    let path = talk.save(&sandbox);
    let told = sandbox.run(&["repair", "s"]).stdout;
    assert!(
        told.contains("skips 2 messages") && told.contains("--join-forks"),
        "{told}"
    );
    assert_eq!(fs::read_to_string(&path).unwrap(), talk.bytes());

    let joined = succeed(&sandbox, &["repair", "s", "--join-forks"]);
    assert_eq!(
        (&joined["messages"], &joined["lost"]),
        (&json!(6), &json!(2))
    );
    let again = succeed(&sandbox, &["repair", "s"]);
    assert_eq!(
        (&again["messages"], &again["skipped_by_forks"]),
        (&json!(6), &json!(0))
    );
}

#[test]
fn the_results_of_parallel_calls_are_no_fork() {
    let sandbox = Sandbox::new();
    let mut talk = Talk::new(&sandbox, "s", 100 * HOUR);
    talk.ask("Look")
        .bash("ls")
        .bash("pwd")
        .result("/", json!({}))
        .result("a", json!({}))
        .answer("Done");
    branch_off(&mut talk.lines, 4, 1);
    talk.save(&sandbox);
    assert_eq!(succeed(&sandbox, &["repair", "s"])["skipped_by_forks"], 0);
}
