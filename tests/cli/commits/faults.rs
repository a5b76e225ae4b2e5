//! A full disk, a read-only target, a kill and a rival. Nothing is lost, and no success is claimed.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Instant;

use rustix::process::{Pid, Signal, geteuid, kill_process_group};

use super::landing::{reclaim, task, view};
use super::session::shop;
use crate::harness::{Run, Sandbox};

const BINARY: &str = env!("CARGO_BIN_EXE_ccrecover");
const NOBODY: u32 = 65534;

/// A sandbox whose worktree `task` is lost, and how that looked.
fn lost() -> (Sandbox, String) {
    let sandbox = shop("");
    task(&sandbox, "shop");
    let before = view(&sandbox, "task");
    reclaim(&sandbox, "shop");
    sandbox.sh("git -C shop commit-tree -m Dangling 'HEAD^{tree}'");
    (sandbox, before)
}

fn recover(sandbox: &Sandbox, folder: &str) -> Command {
    sandbox.ccrecover(&[
        "replay",
        "--project",
        sandbox.path("task").to_str().unwrap(),
        "--repo",
        "shop",
        "--worktree",
        folder,
    ])
}

#[test]
fn after_a_kill_the_worktree_is_whole_or_absent_and_a_second_run_finishes() {
    const KILLS: u32 = 10;
    let (sandbox, before) = lost();
    sandbox.sh("cp -a shop pristine");
    let began = Instant::now();
    assert!(recover(&sandbox, "task").output().unwrap().status.success());
    let whole = began.elapsed();
    for step in 1..=KILLS {
        sandbox.sh("rm -rf shop task .ccrecover-tmp-*; cp -a pristine shop");
        let mut child = recover(&sandbox, "task")
            .process_group(0)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(whole * (KILLS + 2 * step) / (3 * KILLS));
        let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        child.wait().unwrap();
        if !sandbox.path("task").exists() {
            let mut run = Run::from(recover(&sandbox, "task").output().unwrap());
            if run.stderr.contains("tax.lock and run it again") {
                sandbox.sh("rm shop/.git/refs/heads/feature/tax.lock");
                run = recover(&sandbox, "task").output().unwrap().into();
            }
            assert_eq!(run.code, 0, "{run:#?}");
        }
        assert_eq!(view(&sandbox, "task"), before);
        sandbox.sh("git -C shop fsck --strict");
    }
}

#[test]
fn a_worktree_that_git_was_killed_while_adding_is_cleared_away() {
    let (sandbox, before) = lost();
    sandbox.sh("mkdir -p .ccrecover-tmp-1/task shop/.git/worktrees/half; touch .ccrecover-tmp-1/ccrecover.lock
        echo gitdir: ~/shop/.git/worktrees/half > .ccrecover-tmp-1/task/.git; cd shop/.git/worktrees/half
        echo ~/.ccrecover-tmp-1/task/.git > gitdir; echo initializing > locked; printf '%040d\\n' 0 > HEAD");
    let run = Run::from(recover(&sandbox, "task").output().unwrap());
    assert_eq!((run.code, view(&sandbox, "task")), (0, before), "{run:#?}");
    sandbox.sh("git -C shop fsck --strict; test ! -e .ccrecover-tmp-1");
}

#[test]
fn of_two_copies_at_once_exactly_one_makes_the_worktree() {
    let (sandbox, before) = lost();
    let start = |_| {
        recover(&sandbox, "task")
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let mut runs = [0, 1]
        .map(start)
        .map(|child| Run::from(child.wait_with_output().unwrap()));
    runs.sort_by_key(|run| run.code);
    assert_eq!(
        ([runs[0].code, runs[1].code], view(&sandbox, "task")),
        ([0, 2], before),
        "{runs:#?}"
    );
    assert_eq!(
        sandbox.sh("git -C shop fsck --strict --no-dangling; git -C shop worktree list | wc -l"),
        "2"
    );
}

#[test]
fn a_read_only_repository_or_folder_is_told_of() {
    let (sandbox, _) = lost();
    sandbox.sh(&format!(
        "cp '{BINARY}' ccrecover; mkdir locked; [ $(id -u) != 0 ] || chown -R {NOBODY} .; chmod 555 locked"
    ));
    let refused = |arguments: &[&str]| {
        let mut command = sandbox.program(sandbox.path("ccrecover").to_str().unwrap());
        if geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        let run = Run::from(
            command
                .args(["--claude-dir", "claude"])
                .args(arguments)
                .output()
                .unwrap(),
        );
        assert!(
            run.code == 2
                && run.stderr.contains("Permission denied")
                && run.stderr.contains("hint:"),
            "{run:#?}"
        );
    };
    let project = sandbox.path("task");
    let replay = [
        "replay",
        "--project",
        project.to_str().unwrap(),
        "--repo",
        "shop",
    ];
    refused(&[&replay[..], &["--worktree", "locked/task"]].concat());
    sandbox.sh("chmod -R a-w shop");
    refused(&[&replay[..], &["--worktree", "task"]].concat());
    refused(&[&replay[..], &["--branch", "back"]].concat());
    refused(&["locate", "shop", "--pin"]);
    assert_eq!(
        sandbox.sh("chmod -R u+w shop; ls -A . locked | grep -c 'task\\|tmp' || true"),
        "0"
    );
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "mounts a small disk; run with --ignored where `unshare -rm` works"]
fn a_full_disk_leaves_no_worktree_and_no_branch() {
    let (sandbox, before) = lost();
    sandbox.sh("cp -a shop pristine");
    let replay = format!("'{BINARY}' --claude-dir claude replay --project ~/task");
    for script in [
        format!("mount -t tmpfs -o size=12k none small; {replay} --repo shop --worktree small/task; echo exit $?; ls -A small"),
        format!(
            "mount -t tmpfs -o size=1m none small; cp -a pristine small/shop; head -c 8192 /dev/zero > small/room; cat /dev/zero > small/fill
            rm small/room; {replay} --repo small/shop --branch back; echo exit $?; git -C small/shop branch --list back"
        ),
    ] {
        let run = Run::from(sandbox.program("unshare").args(["-rm", "bash", "-c", &format!("mkdir -p small; {script}")]).output().unwrap());
        assert!(run.stdout == "exit 2\n" && run.stderr.contains("error: cannot") && run.stderr.contains("space"), "{run:#?}");
    }
    assert_eq!(
        sandbox.sh("git -C shop worktree list | wc -l; git -C shop branch --list 'feature/*'"),
        "1"
    );
    assert!(recover(&sandbox, "task").output().unwrap().status.success());
    assert_eq!(view(&sandbox, "task"), before);
}
