//! `search`.

use insta::assert_snapshot;
use serde_json::Value;

use super::{COUPON, SECOND, column, screen, shop_with_an_overwritten_function};
use crate::harness::Sandbox;
use crate::support::story::{PROJECT, Story};

fn matches(sandbox: &Sandbox, arguments: &[&str]) -> Value {
    sandbox
        .run(&[&["search", "--json"], arguments].concat())
        .json()["matches"]
        .clone()
}

/// The text of the version that a match names, through `history`.
fn fetched(sandbox: &Sandbox, found: &Value) -> String {
    let (path, project) = (
        found["path"].as_str().unwrap(),
        found["project"].as_str().unwrap(),
    );
    let version = found["version"].to_string();
    sandbox
        .run(&[
            "history",
            path,
            "--project",
            project,
            "--show",
            &version,
            "--partial",
        ])
        .stdout
}

#[test]
fn an_overwritten_function_is_found_with_the_command_that_gets_it() {
    let sandbox = shop_with_an_overwritten_function();
    let searches = ["coupon", "Set()", "nowhere"].map(|text| screen(&sandbox, &["search", text]));
    assert_snapshot!(searches.join("\n"));
    assert_eq!(
        fetched(&sandbox, &matches(&sandbox, &["applyCoupon"])[0]),
        COUPON
    );
}

#[test]
fn case_counts_only_with_a_capital_and_a_regex_is_asked_for() {
    let sandbox = shop_with_an_overwritten_function();
    for (arguments, count) in [
        (&["applycoupon"][..], 1),
        (&["ApplyCoupon"], 0),
        (&["apply.oupon"], 0),
        (&["--regex", r"apply\Soupon"], 1),
        (&["--regex", r"^export (function|const) \w+"], 2),
        (&["--regex", "(?i)RECORDUSE|nothing"], 1),
        (&["--regex", "(nothing)?audit"], 1),
        (&["--regex", r"\d{4}"], 0),
    ] {
        assert_eq!(
            column(&matches(&sandbox, arguments), "path").len(),
            count,
            "{arguments:?}"
        );
    }
    for arguments in [&["search", "--regex", "("][..], &["search", ""]] {
        assert_eq!(sandbox.run(arguments).code, 2);
    }
}

#[test]
fn json_escapes_hide_nothing() {
    let (mut story, sandbox) = (Story::new(), Sandbox::new());
    story.write("a", "say(\"hi\")\tC:\\x\n<a/b> Étude 日本😀\none\ntwo\n");
    let escaped = |c: char| match c {
        '/' => r"\/".to_owned(),
        ' '..='~' | '\n' if !"<>".contains(c) => c.to_string(),
        _ => c
            .encode_utf16(&mut [0; 2])
            .iter()
            .map(|unit| format!(r"\u{unit:04X}"))
            .collect(),
    };
    for transcript in [story.text(), story.text().chars().map(escaped).collect()] {
        sandbox.write(story.file(), transcript);
        for text in ["(\"hi\")\t", "C:\\x", "<a/b>", "étu", "日本😀", "one\ntwo"] {
            assert_eq!(column(&matches(&sandbox, &[text]), "path"), ["a"], "{text}");
        }
    }
}

#[test]
fn a_match_across_two_chunks_of_a_transcript_is_found() {
    let sandbox = Sandbox::new();
    let mut story = Story::new();
    story.bash("echo straddling_name > a");
    let at = story.text().find("straddling_name").unwrap();
    for end in [65_536, 65_536 + 384] {
        sandbox.write(story.file(), " ".repeat(end - at - 5) + &story.text());
        assert_eq!(
            column(&matches(&sandbox, &["straddling_name"]), "path"),
            ["a"]
        );
    }
}

#[test]
fn every_project_is_searched_and_numbers_count_work_from_elsewhere() {
    let (mut shop, sandbox) = (Story::new(), Sandbox::new());
    let mut blog = Story {
        cwd: "/home/dev/blog".into(),
        ..shop.next(SECOND)
    };
    blog.write("/home/dev/shop/a", "first\n").save(&sandbox);
    shop.time = blog.time;
    shop.edit("a", "first", "rareName")
        .bash("rm a")
        .save(&sandbox);
    let mut other = Story {
        cwd: r"C:\work\app".into(),
        ..shop.next(super::THIRD)
    };
    other
        .write("/c/work/app/b", "rareName too\n")
        .save(&sandbox);
    let found = matches(&sandbox, &["rareName"]);
    assert_eq!(column(&found, "project"), [r"C:\work\app", PROJECT]);
    assert_eq!(fetched(&sandbox, &found[1]), "rareName\n");
    assert_eq!(found[1]["vanished"]["cause"], "Bash: rm a");
}

#[test]
fn text_that_only_a_command_produced_needs_the_project() {
    let (mut story, sandbox) = (Story::new(), Sandbox::new());
    story
        .write("a", "old_total\n")
        .bash("sed -i s/old/new/ a")
        .save(&sandbox);
    assert_eq!(column(&matches(&sandbox, &["new_total"]), "line"), [""; 0]);
    let found = matches(&sandbox, &["new_total", "--project", PROJECT]);
    assert_eq!(column(&found, "line"), ["new_total"]);
}

#[test]
fn the_known_lines_of_a_partial_file_are_searched_but_not_its_marks() {
    let (mut story, sandbox) = (Story::new(), Sandbox::new());
    let text = "one\ntwo\nwere seen\nfour\n";
    story
        .read_lines("a", text, 1, 1)
        .read_lines("a", text, 3, 1)
        .save(&sandbox);
    let found = matches(&sandbox, &["seen"]);
    assert_eq!(
        [&found[0]["status"], &found[0]["line"]],
        ["partial", "were seen"]
    );
    assert!(fetched(&sandbox, &found[0]).contains("lines 2 to 2 were never seen]\nwere seen\n"));
}

#[test]
fn a_prompt_is_found_in_a_session_that_touched_no_file() {
    let sandbox = Sandbox::new();
    Story::new()
        .prompt("First line\nWhy is the basket slow?")
        .save(&sandbox);
    let run = sandbox.run(&["search", "basket", "--json"]);
    assert_eq!(
        column(&run.json()["prompts"], "line"),
        ["Why is the basket slow?"]
    );
}

#[test]
fn a_powershell_call_is_named_as_one() {
    let (mut story, sandbox) = (Story::new(), Sandbox::new());
    story
        .write("a", "rareName\n")
        .ask(
            "PowerShell",
            serde_json::json!({"command": "Remove-Item a"}),
        )
        .answer("", serde_json::json!({"stdout": "", "stderr": ""}))
        .save(&sandbox);
    let found = matches(&sandbox, &["rareName"]);
    assert_eq!(found[0]["vanished"]["cause"], "PowerShell: Remove-Item a");
}
