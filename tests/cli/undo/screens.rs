//! What `undo` prints and asks.

use std::io::Write;
use std::process::Stdio;

use insta::assert_snapshot;
use regex::Regex;

use super::scene::{lines, reset, state, undo, with_work};
use crate::harness::{Run, Sandbox};

fn screen(sandbox: &Sandbox, flags: &[&str]) -> String {
    let screen = sandbox.screen(&undo(sandbox, flags));
    let time = Regex::new(r"(\w{3} \d+ )?\d\d:\d\d").unwrap();
    time.replace_all(&screen, "14:02").into_owned()
}

#[test]
fn a_plan_its_result_and_its_revert() {
    let sandbox = reset();
    sandbox.sh("echo typed >> shop/cart.txt");
    sandbox.write(
        "shop/tax.txt",
        lines("tax.txt", 20).replace("line 2.", "mine"),
    );
    let runs: [&[&str]; 3] = [
        &["--include", "cart.txt"],
        &["--yes"],
        &["--revert", "--yes"],
    ];
    assert_snapshot!(runs.map(|flags| screen(&sandbox, flags)).join("\n\n"));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs the `script` of util-linux")]
fn on_a_terminal_it_pages_the_plan_and_only_a_yes_applies_it() {
    let sandbox = reset();
    let before = state(&sandbox);
    let answer = |typed: &str| {
        let undo = format!(
            "'{}' undo --project shop --claude-dir claude",
            env!("CARGO_BIN_EXE_ccrecover")
        );
        let mut terminal = sandbox
            .program("script")
            .args(["-qec", &undo, "/dev/null"])
            .env("PAGER", "cat > paged")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let keyboard = terminal.stdin.as_mut().unwrap();
        keyboard.write_all(typed.as_bytes()).unwrap();
        Run::from(terminal.wait_with_output().unwrap())
    };
    for refusal in ["\n", "n\n", "yesterday\n"] {
        let run = answer(refusal);
        assert!(
            run.stdout.contains("Change 3 files in ~/shop? [y/N]"),
            "{run:#?}"
        );
        assert_eq!((run.code, state(&sandbox)), (1, before.clone()));
    }
    let paged = sandbox.read("paged");
    assert!(paged.contains("git reset --hard") && paged.contains("+coupon line 1."));
    assert_eq!(answer("Y\n").code, 0);
    assert_eq!(sandbox.read("shop/cart.txt"), with_work("cart.txt"));
}
