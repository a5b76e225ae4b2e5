//! `diff`, and `replay --session`.

use insta::assert_snapshot;

use super::terminal::Terminal;
use super::{COUPON, SECOND, STUB, column, repository, screen, shop_with_an_overwritten_function};
use crate::harness::Sandbox;
use crate::replay::story::Replayed;
use crate::support::story::{PROJECT, Story};

const LINES: &str = "seq 1 30 | sed 's/^/line /; s/$/./' > a";

/// Only the added and removed lines of a patch.
fn changed_lines(sandbox: &Sandbox, flags: &[&str]) -> String {
    let patch = sandbox.run(&[&["diff"], flags].concat()).stdout;
    let is_change =
        |line: &&str| line.starts_with(['+', '-']) && !line[1..].starts_with(['+', '-']);
    patch
        .lines()
        .filter(is_change)
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn by_default_it_is_what_the_disk_lacks_and_git_applies_it() {
    let sandbox = shop_with_an_overwritten_function();
    let run = sandbox.run(&["diff", "--project", "shop"]);
    let timeline = sandbox
        .run(&["history", "--json", "--project", "shop"])
        .json();
    let id = timeline["turns"][1]["losses"][0]["id"].as_str().unwrap();
    assert_eq!(
        sandbox.run(&["diff", id, "--project", "shop"]).stdout,
        run.stdout
    );
    assert_eq!(
        (run.code, sandbox.read("shop/src/coupon.js").as_str()),
        (0, STUB)
    );
    sandbox.write("lost.patch", run.stdout);
    sandbox.sh("git -C shop apply ../lost.patch");
    assert_eq!(sandbox.read("shop/src/coupon.js"), COUPON);
    let again = sandbox.run(&["diff", "--project", "shop"]).stdout;
    assert!(!again.contains("+export function applyCoupon"), "{again}");
}

#[test]
fn once_the_work_is_back_the_stub_that_replaced_it_is_no_loss() {
    let sandbox = shop_with_an_overwritten_function();
    sandbox.write("shop/src/coupon.js", COUPON);
    assert_eq!(sandbox.run(&["diff", "--project", "shop"]).stdout, "");
}

#[test]
fn for_a_folder_that_is_gone_every_file_is_new_and_doubts_are_named() {
    let (mut story, sandbox) = (Story::new(), Sandbox::new());
    story
        .write("a.txt", "a\n")
        .write("web/app.js", "1\n")
        .bash("prettier --write web")
        .read_lines("topics.txt", "a\nb\nc\n", 1, 1)
        .edit("topics.txt", "a", "A")
        .save(&sandbox);
    assert_snapshot!(screen(&sandbox, &["diff", "--project", PROJECT]));
}

#[test]
fn a_sessions_patch_is_the_one_that_git_writes() {
    let sandbox = Sandbox::new();
    let setup = format!("{LINES}; echo 1 > run.sh; echo x > 'b c'; echo y > kind; printf z > bare");
    let script = "rm -rf é; mv a é; chmod +x run.sh; rm 'b c' kind; ln -s run.sh kind; true > empty; printf w >> bare";
    repository(&sandbox, "shop", &setup)
        .bash(script)
        .save(&sandbox);
    let ours = sandbox.run(&["diff", "--session", "1111"]);
    let gits = sandbox.sh(&format!(
        "cd shop; {script}; git add -A; git diff --cached -M"
    ));
    assert_eq!((ours.code, ours.stdout.trim_end()), (0, gits.as_str()));
    assert_snapshot!(screen(&sandbox, &["diff", "--session", "1111", "--stat"]));
}

#[test]
fn a_move_that_may_have_met_a_folder_still_gives_a_patch_that_applies() {
    let sandbox = Sandbox::new();
    repository(&sandbox, "shop", "echo 1 > a.txt")
        .bash("mv a.txt b")
        .save(&sandbox);
    sandbox.write("patch", sandbox.run(&["diff", "--session", "1111"]).stdout);
    assert_eq!(sandbox.sh("cd shop; git apply ../patch; cat b"), "1");
}

#[test]
fn from_a_parent_folder_it_is_the_one_repository_that_lacks_work() {
    let sandbox = shop_with_an_overwritten_function();
    let run = sandbox.run(&["diff", "--json"]).json();
    assert_eq!(run["project"], sandbox.path("shop").to_str().unwrap());
    assert_eq!(column(&run["files"], "path"), ["src/coupon.js"]);
}

#[test]
fn another_sessions_edit_in_between_is_left_out() {
    let sandbox = Sandbox::new();
    let mut first = repository(&sandbox, "shop", LINES);
    first.edit("a", "line 1.", "first");
    let mut second = first.next(SECOND);
    second
        .edit("a", "line 15.", "second")
        .write("b", "b\n")
        .save(&sandbox);
    first.time = second.time;
    first.edit("a", "line 30.", "third").save(&sandbox);
    assert_eq!(
        changed_lines(&sandbox, &["--session", "1111"]),
        "-line 1. +first -line 30. +third"
    );
    assert_eq!(
        changed_lines(&sandbox, &["--session", "2222"]),
        "-line 15. +second +b"
    );
    let range = [
        "--project",
        "shop",
        "--since",
        "10:01",
        "--until",
        "10:01:04",
    ];
    assert_eq!(changed_lines(&sandbox, &range), "-line 15. +second");
}

#[test]
fn what_came_from_a_checkout_is_left_out() {
    let sandbox = Sandbox::new();
    let mut story = repository(&sandbox, "shop", &format!("{LINES}; echo old > b"));
    sandbox.sh(
        "cd shop; export GIT_COMMITTER_DATE=2020-01-02T00:00Z; git checkout -qb other
         sed -i 's/line 15/theirs/' a; echo new > b; git commit -qam Other; git checkout -q main",
    );
    story
        .read("b", "old\n")
        .ran("git checkout other", 0, "Switched to branch 'other'");
    story.branch = "other".into();
    story
        .read("b", "new\n")
        .edit("a", "line 1.", "first")
        .save(&sandbox);
    assert_eq!(
        changed_lines(&sandbox, &["--session", "1111"]),
        "-line 1. +first"
    );
}

#[test]
fn a_session_includes_its_agents_and_replay_writes_its_files_as_it_left_them() {
    let (mut story, sandbox) = (Story::new(), Sandbox::new());
    story.write("earlier", "0\n").save(&sandbox);
    let mut own = story.next(SECOND);
    own.write("a", "one\n").save(&sandbox);
    let mut agent = own.next("agent");
    agent.write("b", "agent\n");
    for record in &mut agent.records {
        (record["sessionId"], record["agentId"]) = (SECOND.into(), "a1".into());
    }
    sandbox.write(
        own.file().replace(".jsonl", "/subagents/agent-a1.jsonl"),
        agent.text(),
    );
    agent
        .next(super::THIRD)
        .edit("a", "one", "later")
        .save(&sandbox);
    assert_eq!(
        changed_lines(&sandbox, &["--session", "2222"]),
        "+one +agent"
    );
    let replayed = Replayed::of(sandbox, &["--session", "2222"]);
    assert_eq!(column(&replayed.report["files"], "path"), ["a", "b"]);
    assert_eq!(replayed.exact("a"), "one\n");
}

#[test]
fn on_a_terminal_it_is_coloured_and_goes_through_gits_pager() {
    let (mut story, sandbox) = (Story::new(), Sandbox::new());
    story.write("a", "\x1b[2Jtext\n").save(&sandbox);
    sandbox.sh("git config --global core.pager 'cat > paged'");
    let terminal = Terminal::run(&sandbox, "ccrecover diff --session 1111");
    terminal.wait_for("[exit 0]");
    assert!(
        sandbox
            .read("paged")
            .contains("\x1b[32m+\\u{1b}[2Jtext\x1b[0m\n")
    );
    drop(terminal);
    let terminal = Terminal::run(
        &sandbox,
        "GIT_PAGER=no-such-pager ccrecover diff --session 1111",
    );
    assert!(terminal.wait_for("[exit 0]").contains("+\\u{1b}[2Jtext"));
}
