//! Input past each limit, with little memory to spare. It is refused by name, or saved as a stream.

use std::io::Write;

use serde_json::json;

use super::scene::{self, SESSION, clone, guard_status, inside};
use crate::harness::{Run, Sandbox};

/// Runs `script` where no process may hold more than 200 MB. `cc` is ccrecover.
fn capped(sandbox: &Sandbox, script: &str) -> Run {
    let binary = env!("CARGO_BIN_EXE_ccrecover");
    // Each thread's stack counts as data, so their number must not depend on the machine.
    let start = format!(
        "ulimit -d 200000; export RAYON_NUM_THREADS=2; cc() {{ '{binary}' --claude-dir claude \"$@\"; }}"
    );
    sandbox
        .program("bash")
        .args(["-c", &format!("{start}\n{script}")])
        .output()
        .unwrap()
        .into()
}

#[track_caller]
fn assert_says(run: Run, code: i32, text: &str) {
    assert!(
        run.code == code && format!("{}{}", run.stdout, run.stderr).contains(text),
        "{text}: {run:#?}"
    );
}

#[test]
fn records_past_the_limit_or_the_memory_are_refused() {
    let sandbox = clone();
    scene::salvage(&sandbox, &[]);
    let sizes = [("513M", "larger than 512 MiB"), ("500M", "out of memory")];
    // Only Linux applies the cap to large allocations.
    for (size, why) in &sizes[..if cfg!(target_os = "linux") { 2 } else { 1 }] {
        sandbox.sh(&format!(
            "truncate -s {size} b/receipt.json claude/settings.json"
        ));
        assert_says(capped(&sandbox, "cc restore b --out out"), 2, why);
        assert_says(capped(&sandbox, "cc guard install"), 2, why);
    }
    sandbox.sh("truncate -s 513M w/.git/MERGE_MSG");
    assert_says(
        capped(&sandbox, "cc salvage w --dry-run"),
        1,
        "MERGE_MSG: it is larger than 512 MiB",
    );
}

#[test]
fn ignored_files_past_each_limit_are_listed() {
    let sandbox = clone();
    for (script, kept, left_out) in [
        ("truncate -s 10G a.log", 0, 1),
        ("truncate -s 4M {1..17}.log", 16, 1),
        ("touch {1..2005}.log", 2000, 5),
    ] {
        inside(&sandbox, "w", &format!("rm -f *.log; {script}"));
        let report = capped(&sandbox, "cc salvage w --dry-run --json").json();
        assert_eq!(
            (
                &report["contents"]["ignored"],
                report["omitted"].as_array().unwrap().len()
            ),
            (&json!(kept), left_out)
        );
    }
}

#[test]
fn a_file_too_large_for_the_patches_is_saved_all_the_same() {
    let sandbox = clone();
    inside(&sandbox, "w", "truncate -s 17M data.bin");
    assert_says(
        capped(&sandbox, "cc salvage w --out b && cc restore b --out out"),
        0,
        "all match",
    );
    assert_eq!(
        sandbox.sh("cmp w/data.bin out/data.bin; cat b/worktree.patch"),
        ""
    );
    assert!(
        sandbox
            .read("b/README.md")
            .contains("too large for the patches")
    );
}

#[test]
fn the_hook_tells_of_an_event_or_a_file_past_its_limit() {
    let sandbox = clone();
    sandbox.write(
        "event",
        json!({ "hook_event_name": "Stop", "session_id": SESSION, "cwd": sandbox.path("w") })
            .to_string(),
    );
    let script = "truncate -s 10G w/huge; cc guard hook < /dev/zero && cc guard hook < event";
    assert_eq!(capped(&sandbox, script).code, 0);
    let failures = guard_status(&sandbox)["failures"].to_string();
    assert!(
        failures.contains("64 MiB or more") && failures.contains("huge is too large"),
        "{failures}"
    );
}

#[test]
#[ignore = "reads two million headers, which takes long without optimisation"]
fn an_archive_of_too_many_files_is_refused() {
    let sandbox = Sandbox::new();
    let mut header = tar::Header::new_gnu();
    header.set_path("bundle/a").unwrap();
    header.set_size(0);
    header.set_cksum();
    let file = std::fs::File::create(sandbox.path("b")).unwrap();
    let mut archive = flate2::write::GzEncoder::new(file, flate2::Compression::fast());
    let thousand = header.as_bytes().repeat(1000);
    (0..2001).for_each(|_| archive.write_all(&thousand).unwrap());
    archive.finish().unwrap();
    assert_says(
        capped(&sandbox, "cc restore b --out out"),
        2,
        "2000000 files",
    );
}
