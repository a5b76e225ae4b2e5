//! Writes that fail, are killed or race. Nothing is lost, and no success is claimed.

use serde_json::json;

use super::repair::three_turns;
use super::stage::{Crash, HOUR, contents_below, finish, items, records, succeed, text};
use crate::harness::{Run, Sandbox};

/// Runs with files limited to a few blocks. A write past that kills the process, or with `survive` only fails.
fn cramped(sandbox: &Sandbox, survive: bool, arguments: &[&str]) -> Run {
    let script = format!(
        "{} ulimit -c 0; ulimit -f 2; exec \"$@\"",
        if survive { "trap '' XFSZ;" } else { "" }
    );
    let program = [
        "-c",
        &script,
        "sh",
        env!("CARGO_BIN_EXE_ccrecover"),
        "--claude-dir",
        "claude",
    ];
    finish(sandbox.program("sh").args(program).args(arguments))
}

#[test]
fn a_write_that_fails_or_is_killed_leaves_everything_as_it_was() {
    let crash = Crash::load("2.1.240", HOUR);
    let (sandbox, run) = (&crash.sandbox, &crash.case("killed-workflow")["runs"][0]);
    let mut talk = three_turns(sandbox, HOUR);
    talk.ask(&"long ".repeat(2000)).lines.remove(2);
    talk.save(sandbox);
    sandbox.write("result", "real");
    let agent = text(&run["unfinished"][0]);
    let commands = [
        &["repair", "s"][..],
        &["promote", agent],
        &[
            "splice",
            text(&run["id"]),
            "--agent",
            agent,
            "--result-file",
            "result",
        ],
    ];
    let (files, scan) = (
        contents_below(&sandbox.path("claude")),
        succeed(sandbox, &["scan"]),
    );
    for command in commands {
        let failed = cramped(sandbox, true, command);
        assert!(
            failed.code == 2 && failed.stderr.contains("cannot write") && failed.stdout.is_empty(),
            "{failed:#?}"
        );
        assert!(
            contents_below(&sandbox.path("claude")) == files,
            "{command:?}"
        );
    }
    for command in commands {
        assert_eq!(cramped(sandbox, false, command).code, -1, "{command:?}");
    }
    let after = contents_below(&sandbox.path("claude"));
    assert!(files.iter().all(|file| after.contains(file)));
    assert_eq!(
        succeed(sandbox, &["scan", "--grace", "0"])["risks"],
        scan["risks"]
    );
    assert_eq!(
        items(&succeed(sandbox, &["scan"])["sessions"]).len(),
        items(&scan["sessions"]).len()
    );
    commands
        .iter()
        .for_each(|command| drop(succeed(sandbox, command)));
}

fn twice_at_once(sandbox: &Sandbox, arguments: &[&str]) -> [Run; 2] {
    let run = || sandbox.run(&[arguments, &["--json"]].concat());
    std::thread::scope(|scope| {
        [scope.spawn(run), scope.spawn(run)].map(|thread| thread.join().unwrap())
    })
}

#[test]
fn of_two_copies_at_once_only_one_does_the_work() {
    let crash = Crash::load("2.1.240", HOUR);
    let (sandbox, run) = (&crash.sandbox, &crash.case("killed-workflow")["runs"][0]);
    let mut talk = three_turns(sandbox, HOUR);
    talk.lines.remove(2);
    talk.save(sandbox);
    let repairs = twice_at_once(sandbox, &["repair", "s"]).map(|run| run.json());
    let [kept] = &repairs
        .iter()
        .filter(|it| it["needed"] == true)
        .collect::<Vec<_>>()[..]
    else {
        panic!("{repairs:#?}")
    };
    assert_eq!(records(&kept["original"])[2]["parentUuid"], json!("s-2"));

    sandbox.write("result", "real");
    let splice = [
        "splice",
        text(&run["id"]),
        "--agent",
        text(&run["unfinished"][0]),
        "--result-file",
        "result",
    ];
    let mut codes = twice_at_once(sandbox, &splice).map(|run| run.code);
    codes.sort_unstable();
    assert_eq!(codes, [0, 2]);
}
