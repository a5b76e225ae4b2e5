//! Kills, busy writers, rivals, full disks and ordinary users. Nothing is lost, and no success is claimed.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::scene::{self, EDITS, clone, files, git_view, inside, repetitions, restore, snapshots};
use crate::harness::{Run, Sandbox};

const BINARY: &str = env!("CARGO_BIN_EXE_ccrecover");
const NOBODY: u32 = 65534;

fn dirty() -> Sandbox {
    let sandbox = clone();
    inside(
        &sandbox,
        "w",
        &format!(
            "git commit -q --allow-empty -m own\n{EDITS}; mkdir many; for n in $(seq 30); do echo $n > many/$n; done"
        ),
    );
    sandbox.sh("mkdir tmp");
    sandbox
}

/// Runs ccrecover to its end, and then again and again, killed at seeded moments up to a little past that.
fn kill_often(
    sandbox: &Sandbox,
    kills: u32,
    command: impl Fn() -> Command,
    mut after: impl FnMut(),
) {
    let start = || {
        command()
            .env("TMPDIR", sandbox.path("tmp"))
            .process_group(0)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    let (mut whole, mut killed, mut seed) = (Duration::ZERO, 0, 5_u64);
    while killed < kills {
        let (began, mut child) = (Instant::now(), start());
        if whole.is_zero() {
            assert!(child.wait().unwrap().success());
            whole = began.elapsed();
        } else {
            seed = seed
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            std::thread::sleep(whole.mul_f64((seed >> 40) as f64 / f64::from(1 << 24) * 1.1));
            let _ = rustix::process::kill_process_group(
                rustix::process::Pid::from_child(&child),
                rustix::process::Signal::KILL,
            );
            // One that ended first was no kill. It only shows that the machine is quicker by now.
            match child.wait().unwrap().code() {
                None => killed += 1,
                Some(_) => whole = whole.min(began.elapsed()),
            }
        }
        after();
    }
}

fn is_complete(sandbox: &Sandbox, bundle: &str) -> Option<bool> {
    let receipt = fs::read(sandbox.path(bundle).join("receipt.json")).ok()?;
    Some(serde_json::from_slice::<Value>(&receipt).unwrap()["complete"] == true)
}

#[test]
fn a_killed_salvage_never_leaves_a_complete_receipt_on_a_wrong_bundle() {
    let sandbox = dirty();
    let (truth, view) = (files(&sandbox.path("w")), git_view(&sandbox, "w"));
    let source = scene::footprint(&sandbox, &["w"]);
    let mut outcomes = std::collections::BTreeMap::new();
    kill_often(
        &sandbox,
        repetitions("CCRECOVER_TEST_KILLS", 8),
        || sandbox.ccrecover(&["salvage", "w", "--out", "b"]),
        || {
            let (complete, run) = (is_complete(&sandbox, "b"), restore(&sandbox, "b"));
            assert_eq!(run.code == 0, complete == Some(true), "{run:#?}");
            if run.code == 0 {
                assert_eq!(
                    (files(&sandbox.path("out")), git_view(&sandbox, "out")),
                    (truth.clone(), view.clone())
                );
            } else if run.code == 1 {
                assert!(
                    files(&sandbox.path("out"))
                        .iter()
                        .all(|(path, found)| truth.get(path) == Some(found)),
                    "{run:#?}"
                );
            }
            *outcomes.entry((complete, run.code)).or_insert(0) += 1;
            sandbox.sh("rm -rf b out");
        },
    );
    println!("(receipt complete, restore's exit code): {outcomes:?}");
    assert_eq!(scene::footprint(&sandbox, &["w"]), source);
}

#[test]
fn a_killed_archive_is_whole_or_absent() {
    let sandbox = dirty();
    let command = || sandbox.ccrecover(&["salvage", "w", "--archive", "--out", "b"]);
    kill_often(
        &sandbox,
        repetitions("CCRECOVER_TEST_KILLS", 8) / 4,
        command,
        || {
            assert_eq!(restore(&sandbox, "b").code == 0, sandbox.path("b").exists());
            sandbox.sh("rm -rf b b.partial out");
        },
    );
}

#[test]
fn a_killed_restore_is_whole_or_marked() {
    let sandbox = dirty();
    let truth = files(&sandbox.path("w"));
    scene::salvage(&sandbox, &[]);
    kill_often(
        &sandbox,
        repetitions("CCRECOVER_TEST_KILLS", 8) / 4,
        || sandbox.ccrecover(&["restore", "b", "--out", "out"]),
        || {
            let found = if sandbox.path("out").exists() {
                files(&sandbox.path("out"))
            } else {
                Default::default()
            };
            assert!(
                found.is_empty()
                    || found == truth
                    || sandbox.path("out/RESTORE-UNFINISHED").exists()
            );
            sandbox.sh("rm -rf out");
        },
    );
}

#[test]
fn a_killed_hook_does_not_keep_the_next_one_from_saving() {
    let sandbox = dirty();
    sandbox.write(
        "event",
        serde_json::json!({ "hook_event_name": "Stop", "session_id": scene::SESSION, "cwd": sandbox.path("w") })
            .to_string(),
    );
    let command = || {
        sandbox.sh("echo more >> w/a.txt; git -C w commit -q --allow-empty -m more b.txt");
        let mut command = sandbox.ccrecover(&["guard", "hook"]);
        command.stdin(fs::File::open(sandbox.path("event")).unwrap());
        command
    };
    kill_often(
        &sandbox,
        repetitions("CCRECOVER_TEST_KILLS", 8) / 4,
        command,
        || {
            scene::stop(&sandbox, "w");
            assert_eq!(
                restore(&sandbox, snapshots(&sandbox)[0]["bundle"].as_str().unwrap()).code,
                0
            );
            assert_eq!(files(&sandbox.path("out")), files(&sandbox.path("w")));
            sandbox.sh("rm -rf out");
        },
    );
}

/// The writer gives three files the same number, one after another, and moves a fourth between folders.
/// At any one moment they differ by at most one, and the fourth is in exactly one place.
#[test]
fn beside_a_busy_writer_a_complete_bundle_shows_one_moment() {
    let sandbox = dirty();
    let (names, places) = (
        ["a.txt", "many/1", "docs/z"],
        ["docs/moving", "many/moving"].map(|path| sandbox.path("w").join(path)),
    );
    let write_all = |round: usize| {
        for name in names {
            let mut file = fs::File::options()
                .write(true)
                .create(true)
                .truncate(false)
                .open(sandbox.path("w").join(name))
                .unwrap();
            std::io::Write::write_all(&mut file, format!("{round:040}").as_bytes()).unwrap();
        }
    };
    write_all(0);
    fs::write(&places[0], "here").unwrap();
    let mut round = 0;
    let (mut complete, mut last_run) = (0, Duration::ZERO);
    let runs = repetitions("CCRECOVER_TEST_KILLS", 6);
    for run_number in 0..runs {
        // It falls silent after a while, early in some runs and never in others.
        let busy_for = [Duration::MAX, Duration::ZERO]
            .get(run_number as usize)
            .copied();
        let busy_for = busy_for.unwrap_or(last_run * (run_number * 37 % 100) / 100);
        let (done, began) = (AtomicBool::new(false), Instant::now());
        let run = std::thread::scope(|scope| {
            scope.spawn(|| {
                while !done.load(Ordering::Relaxed) && began.elapsed() < busy_for {
                    fs::rename(&places[round % 2], &places[(round + 1) % 2]).unwrap();
                    round += 1;
                    write_all(round);
                }
            });
            let run = sandbox.run(&["salvage", "w", "--out", "b"]);
            done.store(true, Ordering::Relaxed);
            run
        });
        last_run = began.elapsed();
        assert_eq!(is_complete(&sandbox, "b"), Some(run.code == 0), "{run:#?}");
        if run.code == 0 {
            complete += 1;
            assert_eq!(restore(&sandbox, "b").code, 0);
            let [first, second, third] = names.map(|name| {
                sandbox
                    .read(format!("out/{name}"))
                    .parse::<usize>()
                    .unwrap()
            });
            assert!(
                first >= second && second >= third && first <= third + 1,
                "{first} {second} {third}"
            );
            assert_eq!(sandbox.sh("cat out/*/moving"), "here");
        } else {
            assert!(
                run.stdout.contains("changed during the capture")
                    || run.stdout.contains("cannot read"),
                "{run:#?}"
            );
            assert!(sandbox.path("b/files/untracked.bin").exists());
        }
        sandbox.sh("rm -rf b out");
    }
    println!("{complete} of {runs} runs were complete");
    assert!(0 < complete && complete < runs);
}

/// A stand-in for git makes one change in the middle of the capture, so no timing is involved.
#[test]
fn any_change_during_the_capture_is_noticed() {
    for (change, named) in [
        (
            "touch -r run.sh ~/then; echo 'echo HI' > run.sh; touch -r ~/then run.sh",
            "run.sh changed",
        ),
        ("echo late > docs/late", "docs/late changed"),
        ("rm untracked.bin", "untracked.bin changed"),
        ("git add a.txt", "git's index changed"),
        ("git update-ref HEAD HEAD~", "HEAD changed"),
        ("echo x >> ~/b/files/a.txt", "files/a.txt does not match"),
    ] {
        let sandbox = dirty();
        sandbox.write("bin/git", format!("#!/bin/bash\nPATH=${{PATH#*:}}\n[[ $* != *hash-object* ]] || env -i HOME=$HOME PATH=$PATH bash -c \"cd ~/w; {change}\" </dev/null\nexec git \"$@\"\n"));
        let output = sandbox.sh(&format!(
            "chmod +x bin/git; PATH=~/bin:$PATH '{BINARY}' salvage w --out b || echo exit $?"
        ));
        assert!(
            output.contains(named) && output.ends_with("exit 1"),
            "{change}: {output}"
        );
        assert_eq!(is_complete(&sandbox, "b"), Some(false));
    }
}

#[test]
fn a_snapshot_that_another_agent_disturbs_is_taken_again() {
    let sandbox = clone();
    let disturb = "[[ $* != *hash-object* || -e ~/w/late ]] || echo late > ~/w/late";
    sandbox.write(
        "bin/git",
        format!("#!/bin/bash\nPATH=${{PATH#*:}}\n{disturb}\nexec git \"$@\"\n"),
    );
    let event = serde_json::json!({ "hook_event_name": "Stop", "session_id": scene::SESSION, "cwd": sandbox.path("w") });
    sandbox.sh(&format!(
        "echo new > w/new; chmod +x bin/git; echo '{event}' | PATH=~/bin:$PATH '{BINARY}' --claude-dir claude guard hook"
    ));
    let complete: Vec<_> = snapshots(&sandbox)
        .iter()
        .map(|snapshot| snapshot["complete"] == true)
        .collect();
    assert_eq!(
        (complete, &scene::guard_status(&sandbox)["failures"]),
        (vec![true, false], &serde_json::json!([]))
    );
}

#[test]
fn of_two_at_once_exactly_one_writes() {
    let sandbox = dirty();
    for arguments in [
        &["salvage", "w", "--out", "b"][..],
        &["salvage", "w", "--archive", "--out", "t"],
        &["restore", "b", "--out", "out"],
    ] {
        let rivals = [0, 1].map(|_| {
            sandbox
                .ccrecover(arguments)
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap()
        });
        let mut codes = rivals.map(|mut rival| rival.wait().unwrap().code());
        codes.sort();
        assert_eq!(codes, [Some(0), Some(2)], "{arguments:?}");
    }
    assert_eq!(files(&sandbox.path("out")), files(&sandbox.path("w")));
    std::thread::scope(|scope| {
        [0, 1]
            .map(|_| scope.spawn(|| scene::stop(&sandbox, "w")))
            .map(|hook| hook.join().unwrap())
    });
    assert_eq!(snapshots(&sandbox).len(), 1);
}

/// Needs a mount namespace, which not every container allows.
#[test]
#[ignore = "mounts a small disk; run with --ignored where `unshare -rm` works"]
fn a_full_disk_is_told_of_and_what_fits_is_kept() {
    let sandbox = dirty();
    sandbox.sh("head -c 3000000 /dev/urandom > w/zz-large; mkdir small");
    scene::salvage(&sandbox, &[]);
    let on_small_disk = |kilobytes: u32, script: &str| {
        let start = format!(
            "mount -t tmpfs -o size={kilobytes}k none small; cc() {{ '{BINARY}' --claude-dir \"${{CLAUDE:-claude}}\" \"$@\" 2>&1; echo \"exit $?\"; }}"
        );
        let run = Run::from(
            sandbox
                .program("unshare")
                .args(["-rm", "bash", "-c", &format!("{start}\n{script}")])
                .output()
                .unwrap(),
        );
        assert!(
            run.stdout.contains("No space left") && !run.stdout.contains("panicked"),
            "{script}: {run:#?}"
        );
        run.stdout
    };
    for kilobytes in [4, 8, 24, 64, 200, 2000] {
        let output = on_small_disk(
            kilobytes,
            "cc salvage w --out small/b; cat small/b/receipt.json",
        );
        assert!(
            !output.contains("exit 0") && !output.contains("\"complete\": true"),
            "{output}"
        );
        assert!(!on_small_disk(kilobytes, "cc restore b --out small/out").contains("exit 0"));
    }
    let output = on_small_disk(
        2000,
        "cc salvage w --out small/b >/dev/null; cat small/b/receipt.json; cc restore small/b --out out",
    );
    assert!(
        output.ends_with("exit 1\n") && sandbox.read("out/a.txt").ends_with("working\n"),
        "{output}"
    );
    let output = on_small_disk(
        4500,
        "cc salvage w --archive --out small/t; cc restore small/t.partial --out whole",
    );
    assert!(
        output.contains("exit 2") && output.ends_with("exit 0\n"),
        "{output}"
    );
    let event = serde_json::json!({ "hook_event_name": "Stop", "session_id": scene::SESSION, "cwd": sandbox.path("w") });
    let output = on_small_disk(
        2000,
        &format!("export CCRECOVER_HOME=~/small; echo '{event}' | cc guard hook; cc guard status"),
    );
    assert!(output.starts_with("exit 0"), "{output}");
    let output = on_small_disk(
        4,
        "echo '{}' > small/settings.json; CLAUDE=small cc guard install; cat small/*",
    );
    assert!(output.ends_with("exit 2\n{}\n"), "{output}");
}

#[test]
fn an_ordinary_user_is_told_what_could_not_be_read_or_written() {
    let sandbox = dirty();
    sandbox.sh(&format!(
        "mkdir locked; echo '{{}}' > claude/settings.json; mkdir w/kept; echo k > w/kept/k
         [ $(id -u) != 0 ] || chown -R {NOBODY} .; chmod 555 locked claude w/kept"
    ));
    assert_eq!(
        sandbox
            .run_unprivileged(&["salvage", "w", "--out", "whole"])
            .code,
        0
    );
    assert_eq!(sandbox.run_unprivileged(&[scene::VERIFY, "whole"]).code, 0);
    for arguments in [
        &["salvage", "w", "--out", "locked/b"][..],
        &["restore", "whole", "--out", "locked"],
        &["guard", "install"],
    ] {
        let run = sandbox.run_unprivileged(arguments);
        assert!(
            run.code == 2
                && run.stderr.contains("Permission denied")
                && run.stderr.contains("hint:"),
            "{run:#?}"
        );
    }
    assert_eq!(
        sandbox.sh("ls locked; cat claude/settings.json; chmod 0 w/untracked.bin w/many"),
        "{}"
    );
    let run = sandbox.run_unprivileged(&["salvage", "w", "--out", "b"]);
    assert!(
        run.code == 1
            && run.stdout.contains("w/untracked.bin: Permission")
            && run.stdout.contains("w/many: Permission"),
        "{run:#?}"
    );
    assert_eq!(
        sandbox
            .run_unprivileged(&["restore", "b", "--out", "out"])
            .code,
        1
    );
    assert!(sandbox.read("out/a.txt").ends_with("working\n"));
    sandbox.sh("chmod -R u+rwx w out claude");
}
