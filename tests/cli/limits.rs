//! The page of limits, and transcripts past each limit with little memory to spare.

use serde_json::json;

use crate::harness::{Run, Sandbox};
use crate::replay::story::{PROJECT, Replayed, Story};

const SOURCE: &str = include_str!("../../src/base/limits.rs");

/// The value of a constant in `src/base/limits.rs`, which the library does not export.
pub fn limit(name: &str) -> usize {
    let (_, rest) = SOURCE.split_once(&format!(" const {name}:")).unwrap();
    value_of(rest.split(['=', ';']).nth(1).unwrap()) as usize
}

fn value_of(product: &str) -> u64 {
    let factor = |text: &str| {
        if text.contains("MIB") {
            1 << 20
        } else {
            text.trim().replace('_', "").parse().unwrap()
        }
    };
    product.split('*').map(factor).product()
}

fn grouped(number: usize) -> String {
    if number < 1000 {
        return number.to_string();
    }
    format!("{},{:03}", grouped(number / 1000), number % 1000)
}

/// A constant's value as the page gives it.
fn in_words(name: &str, product: &str) -> String {
    let value = value_of(product);
    let units = [("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)];
    match units
        .into_iter()
        .find(|(_, size)| name.ends_with("_BYTES") && value.is_multiple_of(*size))
    {
        Some((unit, size)) => format!("{} {unit}", value / size),
        None => grouped(value as usize),
    }
}

#[test]
fn the_page_states_every_limit_with_its_value() {
    let page = include_str!("../../docs/limits.md");
    let constants: Vec<&str> = SOURCE.split("\npub const ").skip(1).collect();
    for constant in &constants {
        let name = constant.split(':').next().unwrap();
        let cells = format!(
            "<!-- {name} --> | {} |",
            in_words(name, constant.split(['=', ';']).nth(1).unwrap())
        );
        assert!(
            page.contains(&cells),
            "docs/limits.md needs a row with: {cells}"
        );
    }
    assert_eq!(
        page.matches("--> |").count(),
        constants.len(),
        "docs/limits.md states a limit that is gone"
    );
}

/// Runs ccrecover where it may hold no more than 256 MiB.
pub fn capped(sandbox: &Sandbox, arguments: &[&str]) -> Run {
    let mut command = sandbox.program("bash");
    command.args([
        "-c",
        "ulimit -d 262144; exec \"$0\" --claude-dir claude \"$@\"",
        env!("CARGO_BIN_EXE_ccrecover"),
    ]);
    // Each thread's stack counts as data, so their number must not depend on the machine.
    command
        .args(arguments)
        .env("RAYON_NUM_THREADS", "2")
        .output()
        .unwrap()
        .into()
}

pub fn replay_capped(sandbox: Sandbox) -> Replayed {
    let run = capped(
        &sandbox,
        &["replay", "--json", "--out", "out", "--project", PROJECT],
    );
    Replayed {
        report: run.json(),
        sandbox,
        run,
    }
}

/// Puts what `script` appends to `$file` between two Writes, which must both come back.
pub fn replay_around(script: &str) -> Replayed {
    let (sandbox, mut story) = (Sandbox::new(), Story::new());
    story.write("before.txt", "before\n").save(&sandbox);
    let start = story.text().len();
    sandbox.write("rest", &story.write("after.txt", "after\n").text()[start..]);
    sandbox.sh(&format!(
        "file={}; {script}; echo >> $file; cat rest >> $file",
        story.file()
    ));
    let scan = capped(&sandbox, &["scan", "--all", "--json"]).json();
    assert_eq!(scan["sessions"].as_array().unwrap().len(), 1);
    let replayed = replay_capped(sandbox);
    assert_eq!(
        [replayed.exact("before.txt"), replayed.exact("after.txt")],
        ["before\n", "after\n"]
    );
    replayed
}

#[track_caller]
pub fn assert_warns(replayed: &Replayed, text: &str) {
    assert!(
        replayed.run.stderr.contains(text),
        "{text}: {}",
        replayed.run.stderr
    );
}

#[test]
fn a_record_past_the_limit_is_skipped_and_not_repaired() {
    let replayed = replay_around(&format!(
        "head -c {} /dev/zero | tr '\\0' x >> $file",
        limit("RECORD_BYTES") + 1
    ));
    assert_warns(&replayed, ":3: skipped a record over 64 MiB");
    let repair = capped(&replayed.sandbox, &["repair", "1111"]);
    assert!(
        repair.code == 2 && repair.stderr.contains("which a copy would lose"),
        "{repair:?}"
    );
}

#[test]
fn a_run_of_nul_bytes_larger_than_the_memory_is_skipped() {
    assert_warns(
        &replay_around("dd if=/dev/null of=$file bs=1048576 seek=270"),
        ":3: skipped NUL bytes",
    );
}

#[test]
fn json_nested_a_hundred_thousand_deep_costs_only_itself() {
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let (sandbox, mut story) = (Sandbox::new(), Story::new());
    story
        .write("kept.txt", "kept\n")
        .record(json!({"type": "user", "message": {"content": "DEEP"}}));
    story.record(json!({"type": "attachment", "attachment": {"type": "file", "content": "DEEP"}}));
    for tool in ["Read", "Agent", "Workflow", "mcp__files__write"] {
        story
            .ask(tool, json!({"file_path": "other.txt", "args": "DEEP"}))
            .answer("", json!({"file": "DEEP"}));
    }
    sandbox.write(
        story.file(),
        story.text().replace("\"DEEP\"", &deep) + &"{\"a\":".repeat(100_000),
    );
    assert_eq!(capped(&sandbox, &["scan", "--all"]).code, 0);
    assert_eq!(capped(&sandbox, &["repair", "1111"]).code, 0);
    assert_eq!(replay_capped(sandbox).exact("kept.txt"), "kept\n");
}

#[test]
fn an_edit_that_passes_the_file_limit_is_left_out() {
    let (sandbox, mut story, content) = (Sandbox::new(), Story::new(), "a".repeat(100_000));
    let new = "b".repeat(100 * limit("FILE_BYTES") / content.len());
    let input = json!({"file_path": story.path("a.txt"), "old_string": "a", "new_string": new, "replace_all": true});
    story
        .write("a.txt", &content)
        .ask("Edit", input)
        .answer("Updated.", json!({}))
        .save(&sandbox);
    let replayed = replay_capped(sandbox);
    assert_eq!(
        (replayed.status("a.txt"), replayed.text("a.txt")),
        ("uncertain", content)
    );
    assert!(
        replayed.file("a.txt")["reason"]
            .as_str()
            .unwrap()
            .contains("too large to replay")
    );
}

#[test]
fn events_past_the_memory_budget_wait_on_the_disk() {
    let (sandbox, mut story, output) = (
        Sandbox::new(),
        Story::new(),
        "x".repeat(limit("TIMELINE_MEMORY_BYTES") / 8),
    );
    for _ in 0..9 {
        story
            .ask("Bash", json!({"command": "true"}))
            .answer("", json!({"stdout": "OUTPUT", "stderr": ""}));
    }
    sandbox.write(
        story.write("last.txt", "last\n").file(),
        story.text().replace("OUTPUT", &output),
    );
    let mut without_room = sandbox.ccrecover(&["replay", "--dry-run", "--project", PROJECT]);
    let refused = Run::from(
        without_room
            .env("TMPDIR", sandbox.path("absent"))
            .output()
            .unwrap(),
    );
    assert!(
        refused.code == 2 && refused.stderr.contains("set TMPDIR"),
        "{refused:?}"
    );
    assert_eq!(replay_capped(sandbox).exact("last.txt"), "last\n");
}

#[test]
fn very_many_records_fit_in_memory() {
    let replayed =
        replay_around(r#"seq 200000 | sed 's/.*/{"type":"system","uuid":"&"}/' >> $file"#);
    assert_eq!(replayed.run.code, 0);
}
