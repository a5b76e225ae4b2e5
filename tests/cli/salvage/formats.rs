//! Each stored format keeps opening. The fixtures are never made again; a new version gets a new one.

use std::fs;

use crate::harness::sha256_hex;

use super::scene::{self, SESSION, inside, restore};
use crate::harness::{Sandbox, fixture};

/// The bundle and the newer snapshot hold the same work.
fn assert_restores(sandbox: &Sandbox, bundle: &str) {
    let run = restore(sandbox, bundle);
    assert_eq!(run.code, 0, "{run:#?}");
    let shown = inside(
        sandbox,
        "out",
        "git status --porcelain; git show :a.txt stash:a.txt; cat a.txt .env inner/x; readlink link",
    );
    assert_eq!(
        shown,
        "MM a.txt\n D gone.txt\n?? \"bad\\377\"\n?? inner/\n?? link\nstaged\nstashed\nworking\nKEY=example\nx\na.txt"
    );
}

#[test]
fn a_bundle_of_version_1_restores() {
    assert_restores(
        &Sandbox::new(),
        fixture("formats/bundle-1.tar.gz").to_str().unwrap(),
    );
}

#[test]
fn a_snapshot_store_of_version_1_is_listed_and_restores() {
    let sandbox = Sandbox::unpack("formats/snapshots-1.tar.gz");
    sandbox.sh("mkdir -p .local/share/ccrecover; mv snapshots .local/share/ccrecover");
    let snapshots =
        sandbox.run(&["restore", "/home/dev/shop", "--json"]).json()["snapshots"].take();
    assert_eq!(
        [&snapshots[0]["cause"], &snapshots[1]["cause"]],
        ["before git reset --hard", "turn ended"]
    );
    assert_restores(&sandbox, snapshots[0]["bundle"].as_str().unwrap());

    sandbox.write(".local/share/ccrecover/snapshots/version", "2\n");
    assert!(
        sandbox
            .run(&["restore", "/home/dev/shop"])
            .stderr
            .contains("upgrade ccrecover")
    );
}

#[test]
fn a_transcript_archive_of_version_1_is_read_and_extended() {
    let sandbox = Sandbox::unpack("formats/archive-1.tar.gz");
    let name = sha256_hex(sandbox.path("claude").as_os_str().as_encoded_bytes());
    let archive = sandbox
        .path(".local/share/ccrecover/archive")
        .join(&name[..16]);
    fs::create_dir_all(archive.parent().unwrap()).unwrap();
    fs::rename(sandbox.path("archive"), &archive).unwrap();

    let transcript = format!("projects/-home-dev-shop/{SESSION}.jsonl");
    let scan = sandbox.run(&["scan", "--all", "--json"]).json();
    assert_eq!(scan["sessions"][0]["id"], SESSION, "{scan:#}");
    let grown = sandbox.read(archive.join(&transcript)) + "{}\n";
    sandbox.write(format!("claude/{transcript}"), &grown);
    scene::stop(&sandbox, "claude");
    assert_eq!(sandbox.read(archive.join(&transcript)), grown);
}
