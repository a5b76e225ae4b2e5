//! Bundles that are damaged or made to mislead, and places that must not be written to.

use crate::harness::sha256_hex;
use serde_json::{Value, json};

use super::scene::{self, EDITS, VERIFY, clone, footprint, inside, restore};
use crate::harness::Sandbox;

fn saved() -> Sandbox {
    let sandbox = clone();
    inside(&sandbox, "w", EDITS);
    scene::salvage(&sandbox, &[]);
    sandbox.sh("cp -a b sound");
    sandbox
}

/// Both commands refuse `b`, naming `what`, and write nothing. Then `b` is made sound again.
fn assert_refused(sandbox: &Sandbox, what: &str) {
    for run in [restore(sandbox, "b"), sandbox.run(&[VERIFY, "b"])] {
        assert!(
            run.code == 2 && run.stderr.contains(what) && run.stderr.contains("hint:"),
            "{what}: {run:#?}"
        );
    }
    sandbox.sh("test ! -e out -a ! -e victim; rm -rf b; cp -a sound b");
}

/// Puts a file into the bundle, with a receipt that vouches for it.
fn forge(sandbox: &Sandbox, path: &str, bytes: &[u8]) {
    sandbox.write(format!("b/{path}"), bytes);
    let mut receipt: Value = serde_json::from_str(&sandbox.read("b/receipt.json")).unwrap();
    let files = receipt["files"].as_array_mut().unwrap();
    files.retain(|file| file["path"] != path);
    files.push(json!({ "path": path, "bytes": bytes.len(), "sha256": sha256_hex(bytes) }));
    sandbox.write("b/receipt.json", receipt.to_string());
}

fn forge_manifest(sandbox: &Sandbox, edit: impl FnOnce(&mut Value)) {
    let mut manifest: Value = serde_json::from_str(&sandbox.read("b/manifest.json")).unwrap();
    edit(&mut manifest);
    forge(sandbox, "manifest.json", manifest.to_string().as_bytes());
}

#[test]
fn a_damaged_bundle_is_refused_by_name() {
    let sandbox = saved();
    for (damage, named) in [
        (
            "echo x >> b/files/a.txt",
            "files/a.txt does not match its hash",
        ),
        ("rm b/packs/index.pack", "packs/index.pack is missing"),
        (
            "mv b/files moved; ln -s ../moved b/files",
            "files/a.txt is missing",
        ),
        ("truncate -s 90 b/receipt.json", "receipt.json is damaged"),
        (
            "rm b/receipt.json; mkfifo b/receipt.json",
            "cannot read receipt.json",
        ),
        ("truncate -s 1G b/receipt.json", "larger than 512 MiB"),
        (
            "sed -i 's/\"version\": 1/\"version\": 9/' b/receipt.json",
            "format version 9",
        ),
        (
            "tar -czf t b; rm -r b; head -c 30000 t > b",
            "cannot use the bundle b",
        ),
    ] {
        sandbox.sh(damage);
        assert_refused(&sandbox, named);
    }
}

#[test]
fn paths_that_would_leave_the_folder_are_refused() {
    let sandbox = saved();
    let link = |path: &str| json!({ "path": path, "kind": "link", "target": sandbox.root });
    let victim = sandbox.path("victim").to_str().unwrap().to_owned();
    for path in ["../victim", &victim, ".git/hooks/x", "a//b", "up/victim"] {
        forge_manifest(&sandbox, |manifest| {
            manifest["entries"] = if path.starts_with("up") {
                json!([link("up"), link(path)])
            } else {
                json!([link(path)])
            };
        });
        assert_refused(&sandbox, &format!("{path} is refused"));
    }
    forge(
        &sandbox,
        "index-entries.z",
        format!("100644 {} 0\t../victim\0", "a".repeat(40)).as_bytes(),
    );
    assert_refused(&sandbox, "../victim is refused");
}

#[test]
fn a_bundle_cannot_configure_git() {
    let sandbox = saved();
    for path in [
        "gitdir/config",
        "gitdir/hooks/post-checkout",
        "gitdir/objects/info/alternates",
    ] {
        forge(&sandbox, path, b"x");
        assert_refused(&sandbox, &format!("{path} is refused"));
    }
    forge_manifest(&sandbox, |manifest| {
        manifest["git"]["config"] = json!([["core.fsmonitor", "touch victim"]])
    });
    assert_refused(&sandbox, "core.fsmonitor is refused");
    forge_manifest(&sandbox, |manifest| {
        manifest["git"]["base"] = json!("--output=victim")
    });
    assert_refused(&sandbox, "no object id");
    forge(
        &sandbox,
        "gitdir/rebase-merge/git-rebase-todo",
        b"exec make\n",
    );
    assert!(
        restore(&sandbox, "b").json()["warnings"][0]
            .as_str()
            .unwrap()
            .contains("exec make")
    );
}

#[test]
fn a_hostile_archive_is_refused() {
    let sandbox = saved();
    for (name, kind, size, named) in [
        (
            "bundle/../../victim",
            tar::EntryType::Regular,
            0,
            "leads out",
        ),
        (
            "bundle/files",
            tar::EntryType::Symlink,
            0,
            "not a regular file",
        ),
        (
            "bundle/huge",
            tar::EntryType::Regular,
            1 << 40,
            "more than 256 GiB",
        ),
        (
            "././@LongLink",
            tar::EntryType::GNULongName,
            1 << 32,
            "header in it is too large",
        ),
    ] {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(kind);
        header.set_size(size);
        header.set_cksum();
        sandbox.write("header", header.as_bytes());
        sandbox.sh("rm -r b; (cat header; head -c 2000000 /dev/zero) | gzip -1 > b");
        assert_refused(&sandbox, named);
    }
}

#[test]
fn verify_rebuilds_and_so_finds_what_hashes_cannot() {
    let sandbox = saved();
    assert_eq!(sandbox.run(&[VERIFY, "b"]).code, 0);
    forge(&sandbox, "packs/index.pack", b"no pack");
    let run = sandbox.run(&[VERIFY, "b"]);
    assert!(
        run.code == 1 && run.stdout.contains("cannot restore the saved commits"),
        "{run:#?}"
    );
}

#[test]
fn without_its_repository_restore_asks_for_one() {
    let sandbox = saved();
    sandbox.sh("rm -rf w; mv origin elsewhere");
    assert_refused(&sandbox, "name the clone with --repo");
    let before = footprint(&sandbox, &["elsewhere"]);
    assert_eq!(
        sandbox
            .run(&["restore", "b", "--out", "out", "--repo", "elsewhere"])
            .code,
        0
    );
    assert_eq!(footprint(&sandbox, &["elsewhere"]), before);
    sandbox.sh("rm -rf elsewhere; git -C out fsck");
}

#[test]
fn nothing_that_exists_is_overwritten() {
    let sandbox = saved();
    sandbox.sh("ln -s w/src inside; echo mine > file");
    let before = scene::files(&sandbox.root);
    for arguments in [
        &["salvage", "w", "--out", "b"][..],
        &["salvage", "w", "--out", "file"],
        &["salvage", "w", "--out", "file", "--archive"],
        &["salvage", "w", "--out", "w/bundle"],
        &["salvage", "w", "--out", "inside/new/bundle"],
        &["salvage", "file"],
        &["restore", "b", "--out", "w"],
        &["restore", "b", "--out", "file"],
        &["restore", "b", "--out", "out", "--repo", "claude"],
    ] {
        let run = sandbox.run(arguments);
        assert!(
            run.code == 2 && run.stderr.contains("hint:"),
            "{arguments:?}: {run:#?}"
        );
    }
    assert_eq!(sandbox.run(&["salvage", "w", "--dry-run"]).code, 0);
    assert_eq!(scene::files(&sandbox.root), before);
}
