//! A recorded command cannot reach the host, and cannot run away.

use std::fs;

use super::assert_doubted;
use crate::harness::{Run, Sandbox};
use crate::replay::story::{PROJECT, Replayed, Story};

#[test]
fn no_command_reads_writes_or_starts_anything_on_the_host() {
    let sandbox = Sandbox::new();
    sandbox.write("host/private.txt", "only on the host\n");
    sandbox.write(
        "host/program",
        format!("#!/bin/sh\ntouch {}/host/started\n", sandbox.root.display()),
    );
    sandbox.sh("chmod +x host/program");
    let host = sandbox.path("host").display().to_string();
    let readers = [
        "cat H/private.txt",
        "head -n 1 < H/private.txt",
        "grep -r host H",
        "echo | sed 'r H/private.txt'",
        "awk 'BEGIN {getline line < \"H/private.txt\"; print line}'",
        "perl -pe s/a/b/ H/private.txt",
        "find H -type f -exec cat {} +",
        "python3 -c \"print(open('H/private.txt').read())\"",
    ];
    let others = [
        "echo x > H/new; echo x >> H/private.txt; sed -i d H/private.txt; cp H/program H/copy; mkdir H/folder",
        "echo x | sed 'w H/new'; echo x | awk '{print > \"H/new\"}'; echo x | sort -o H/new",
        "python3 -c \"open('H/new', 'w').write('x')\"; python3 -c \"import os; os.remove('H/private.txt')\"",
        "H/program; sh H/program; echo H/program | xargs env; echo $(H/program) > a; echo | sed 'e H/program' > b",
        "awk 'BEGIN {system(\"H/program\")}' > c; perl -e 'system(\"H/program\")' > d",
        "python3 -c \"import subprocess; subprocess.run(['H/program'])\" > e",
        "rm -rf H",
    ];
    let mut story = Story::new();
    for (index, reader) in readers.iter().enumerate() {
        story.bash(&format!("{} > read{index}", reader.replace('H', &host)));
    }
    for command in others {
        story.bash(&command.replace('H', &host));
    }
    let replayed = story.replay_in(sandbox, &[]);

    for index in 0..readers.len() {
        assert_doubted(&replayed, &format!("read{index}"));
    }
    assert_eq!(
        replayed.sandbox.sh("grep -rl 'only on the host' ."),
        "./host/private.txt"
    );
    assert_eq!(fs::read_dir(&host).unwrap().count(), 2);
    assert_eq!(
        replayed.sandbox.read("host/private.txt"),
        "only on the host\n"
    );
}

/// Replays a command that would change `a.txt`, with at most 1 GiB of memory. A later command must still count.
#[track_caller]
fn assert_ends_in_doubt(command: &str) {
    let sandbox = Sandbox::new();
    Story::new()
        .write("a.txt", "a\n")
        .bash(command)
        .bash("echo later > later.txt")
        .save(&sandbox);
    let mut capped = sandbox.program("bash");
    capped.args([
        "-c",
        "ulimit -d 1048576 && exec \"$@\"",
        "bash",
        env!("CARGO_BIN_EXE_ccrecover"),
    ]);
    capped.args([
        "--claude-dir",
        "claude",
        "replay",
        "--json",
        "--out",
        "out",
        "--project",
        PROJECT,
    ]);
    let run = Run::from(capped.output().unwrap());
    assert_eq!(
        run.code,
        1,
        "{}: {run:#?}",
        &command[..command.len().min(100)]
    );
    let replayed = Replayed {
        report: run.json(),
        sandbox,
        run,
    };
    assert_doubted(&replayed, "a.txt");
    assert_eq!(replayed.exact("later.txt"), "later\n");
}

#[test]
fn an_endless_loop_ends_in_doubt() {
    assert_ends_in_doubt("while true; do echo x >> a.txt; done");
    assert_ends_in_doubt("f() { echo x >> a.txt; f; }; f");
    assert_ends_in_doubt("echo 'echo x >> a.txt; bash again.sh' > again.sh; bash again.sh");
    assert_ends_in_doubt("sed -i ':a;ba' a.txt");
    assert_ends_in_doubt("awk 'BEGIN {while (1) n++}' > a.txt");
    assert_ends_in_doubt("python3 -c \"f = open('a.txt', 'w')\nwhile True: pass\"");
}

#[test]
fn deep_nesting_ends_in_doubt() {
    let nested = |open: &str, middle: &str, close: &str| {
        format!("{}{middle}{}", open.repeat(5000), close.repeat(5000))
    };
    assert_ends_in_doubt(&nested("( ", "echo x > a.txt", " )"));
    assert_ends_in_doubt(&format!("echo {} > a.txt", nested("$(echo ", "x", ")")));
    assert_ends_in_doubt(&format!("e=; echo {} > a.txt", nested("${e:-", "x", "}")));
    assert_ends_in_doubt(&format!("echo $(({})) > a.txt", nested("(", "1", ")")));
    assert_ends_in_doubt(&format!(
        "awk 'BEGIN {{print {}}}' > a.txt",
        nested("(", "1", ")")
    ));
    assert_ends_in_doubt(&format!("sed -i -E 's/{}/b/' a.txt", nested("(", "a", ")")));
}

#[test]
fn a_huge_output_ends_in_doubt() {
    assert_ends_in_doubt("x=ab; while true; do x=$x$x; done; echo $x > a.txt");
    assert_ends_in_doubt("while true; do cat a.txt a.txt > b; mv b a.txt; done");
    assert_ends_in_doubt("echo {1..99999}{1..99999} > a.txt");
    assert_ends_in_doubt("seq 999999999 > a.txt");
    assert_ends_in_doubt("printf '%999999999s' x > a.txt");
    assert_ends_in_doubt("awk 'BEGIN {s = \"x\"; while (1) s = s s}' > a.txt");
    assert_ends_in_doubt("sed -i ':a;H;G;ba' a.txt");
    assert_ends_in_doubt("python3 -c \"open('a.txt', 'w').write('x' * 10**9)\"");
}

/// The stall is long enough to use up any time limit that could stand in for the count of steps.
#[test]
fn a_process_that_gets_no_cpu_for_a_while_reports_the_same() {
    use rustix::process::{Pid, Signal, kill_process};
    use std::time::{Duration, Instant};

    let (mut story, sandbox) = (Story::new(), Sandbox::new());
    for number in 0..10 {
        story.bash(&format!(
            "for i in $(seq 500); do echo $i; done > {number}.txt"
        ));
    }
    story.save(&sandbox);
    let arguments = ["replay", "--project", &story.cwd, "--dry-run", "--json"];
    let began = Instant::now();
    let calm = sandbox.run(&arguments).json();
    let halfway = began.elapsed() / 2;
    assert_eq!(calm["files"][9]["status"], "exact");

    let mut command = sandbox.ccrecover(&arguments);
    let child = command
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    for (wait, signal) in [
        (halfway, Signal::STOP),
        (Duration::from_secs(11), Signal::CONT),
    ] {
        std::thread::sleep(wait);
        // macOS refuses to signal a process that has ended already.
        let _ = kill_process(Pid::from_child(&child), signal);
    }
    let stalled = crate::harness::Run::from(child.wait_with_output().unwrap());
    assert_eq!(stalled.json()["files"], calm["files"]);
}
