//! The stored journal: its format, damage to it, and a disk that fills up.

use std::fs;

use super::scene::{Session, journals, lines, reset, shop_with, state, undo, with_work};
use crate::harness::{Run, Sandbox};

/// The fixture has an undo, its revert, and a second undo that was killed before it wrote `tax.txt`.
fn interrupted_undo_of_version_1() -> Sandbox {
    let sandbox = Sandbox::unpack("formats/undo-1.tar.gz");
    fs::create_dir_all(journals(&sandbox).parent().unwrap()).unwrap();
    fs::rename(sandbox.path("journals"), journals(&sandbox)).unwrap();
    sandbox
}

#[test]
fn a_journal_of_version_1_is_finished_and_reverted() {
    let sandbox = interrupted_undo_of_version_1();
    sandbox.sh("echo typed >> shop/tax.txt");
    let run = undo(&sandbox, &["--yes"]);
    assert!(
        run.code == 0 && run.stdout.contains("interrupted"),
        "{run:#?}"
    );
    assert_eq!(
        sandbox.read("shop/tax.txt"),
        with_work("tax.txt") + "typed\n"
    );

    assert_eq!(undo(&sandbox, &["--revert", "--yes"]).code, 0);
    assert_eq!(
        sandbox.read("shop/tax.txt"),
        lines("tax.txt", 20) + "typed\n"
    );
    assert_eq!(sandbox.read("shop/cart.txt"), lines("cart.txt", 20));
    assert_eq!(sandbox.sh("ls -A shop"), "cart.txt\ntax.txt");
    assert_eq!(undo(&sandbox, &["--revert", "--yes"]).code, 2);
}

#[test]
fn a_damaged_or_newer_journal_is_refused_and_changes_nothing() {
    for (damage, told) in [
        ("echo '{' > 000003.json", "is damaged"),
        ("echo '{\"version\": 2}' > 000003.json", "update ccrecover"),
        (
            "for file in contents/*; do echo more >> $file; done",
            "has been changed",
        ),
    ] {
        let sandbox = interrupted_undo_of_version_1();
        sandbox.sh(&format!("cd '{}'; {damage}", journals(&sandbox).display()));
        let before = state(&sandbox);
        let run = undo(&sandbox, &["--revert", "--yes"]);
        assert!(run.code == 2 && run.stderr.contains(told), "{run:#?}");
        assert_eq!(state(&sandbox), before);
    }
}

#[test]
fn the_journal_is_private_and_a_failure_to_save_it_changes_nothing() {
    let sandbox = reset();
    let before = state(&sandbox);
    sandbox.write(".local/share/ccrecover/undo", "in the way");
    let run = undo(&sandbox, &["--yes"]);
    assert!(
        run.code == 2 && run.stderr.contains("no file was changed"),
        "{run:#?}"
    );
    assert_eq!(state(&sandbox), before);

    sandbox.sh("rm .local/share/ccrecover/undo");
    assert_eq!(undo(&sandbox, &["--yes"]).code, 0);
    let mode = sandbox.sh(&format!(
        "ls -ld '{}' | cut -c1-10",
        journals(&sandbox).display()
    ));
    assert_eq!(mode, "drwx------");
}

/// Needs a mount namespace, which not every container allows.
#[test]
#[ignore = "mounts a small disk; run with --ignored where `unshare -rm` works"]
fn after_a_full_disk_the_undo_is_finished_or_reverted() {
    let sandbox = shop_with(&["big/a.txt", "big/b.txt", "big/c.txt"]);
    let mut session = Session::new(&sandbox, "shop");
    for path in ["big/a.txt", "big/b.txt", "big/c.txt"] {
        session.write(path, &(lines(path, 20) + &lines("work", 6000)));
    }
    sandbox.sh("cp -R shop/big work");
    session.bash("git reset --hard");
    sandbox.sh("cp -R shop/big committed");
    let room = "mount -o remount,size=9m shop/big";
    for (small, afterwards, expected) in [
        ("shop/big", "cc --revert", "committed"),
        ("shop/big", &format!("{room}; cc"), "work"),
        (".local", "true", "committed"),
    ] {
        let script = format!(
            "rm -rf .local; mkdir .local; mount -t tmpfs -o size=160k none {small}; cp committed/* shop/big
            cc() {{ '{}' undo --claude-dir claude --project shop --yes \"$@\"; }}
            cc && exit 9
            {afterwards} && diff -r shop/big {expected}",
            env!("CARGO_BIN_EXE_ccrecover")
        );
        let mut unshare = sandbox.program("unshare");
        let run = Run::from(
            unshare
                .args(["-rm", "bash", "-c", &script])
                .output()
                .unwrap(),
        );
        assert!(
            run.code == 0 && run.stderr.contains("No space left"),
            "{script}\n{run:#?}"
        );
    }
}
