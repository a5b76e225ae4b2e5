//! Salvage and restore on machines that differ from ours: in their git, their disk or their settings.

use super::scene::{inside, linked};
use crate::harness::{Run, Sandbox};

/// Runs ccrecover with a git that gives this version, and that lacks `ls-files --sparse`.
fn with_old_git(sandbox: &Sandbox, version: &str, arguments: &[&str]) -> Run {
    let real = sandbox.sh("command -v git");
    sandbox.write("bin/git", format!(
        "#!/bin/sh\ncase \"$*\" in *--sparse*) exit 129;; *--version) echo git version {version};; *) exec '{real}' \"$@\";; esac\n"
    ));
    sandbox.sh("chmod +x bin/git");
    sandbox
        .ccrecover(arguments)
        .env("PATH", sandbox.path("bin"))
        .output()
        .unwrap()
        .into()
}

#[test]
fn git_2_34_is_enough_and_an_older_one_is_named() {
    let sandbox = linked();
    sandbox.write("w/new.txt", "work\n");
    assert_eq!(
        with_old_git(&sandbox, "2.34.1", &["salvage", "w", "--out", "new"]).code,
        0
    );
    let refused = with_old_git(&sandbox, "2.25.1", &["salvage", "w", "--out", "old"]);
    assert!(
        refused.code == 1 && refused.stdout.contains("needs git 2.34 or newer"),
        "{refused:?}"
    );
    assert_eq!(sandbox.read("old/files/new.txt"), "work\n");
}

#[test]
fn restore_names_a_missing_git_or_temporary_folder() {
    let sandbox = linked();
    sandbox.write("w/new.txt", "work\n");
    sandbox.run(&["salvage", "w", "--out", "bundle"]);
    for (variable, cause) in [
        ("PATH", "git is not installed"),
        ("TMPDIR", "temporary folder"),
    ] {
        let mut restore = sandbox.ccrecover(&["restore", "bundle", "--out", variable]);
        let run = Run::from(
            restore
                .env(variable, sandbox.path("gone"))
                .output()
                .unwrap(),
        );
        assert!(run.code == 2 && run.stderr.contains(cause), "{run:?}");
    }
}

#[test]
fn decomposed_accents_are_no_change_where_git_composes_them() {
    let sandbox = linked();
    let (composed, decomposed) = ("caf\u{e9}", "cafe\u{301}");
    inside(&sandbox, "w", &format!(
        "mkdir {composed}; echo a > {composed}/{composed}.md; echo b > {composed}/b.md
         git add -A; git commit -qm accents; git config core.precomposeunicode true
         mv {composed}/{composed}.md {composed}/moving; mv {composed}/moving {composed}/{decomposed}.md
         mv {composed} moving; mv moving {decomposed}; echo edited > {decomposed}/b.md"
    ));
    assert_eq!(sandbox.run(&["salvage", "w", "--out", "bundle"]).code, 0);
    assert_eq!(
        sandbox.read(format!("bundle/files/{composed}/b.md")),
        "edited\n"
    );
    let receipt: serde_json::Value =
        serde_json::from_str(&sandbox.read("bundle/receipt.json")).unwrap();
    assert_eq!(
        (
            &receipt["contents"]["unstaged"],
            &receipt["contents"]["untracked"]
        ),
        (&1.into(), &0.into())
    );
}

#[test]
fn a_cache_crowds_out_neither_keys_nor_other_ignored_folders() {
    let sandbox = linked();
    inside(
        &sandbox,
        "w",
        "printf '%s\\n' .cache/ notes/ .env >> .gitignore; mkdir -p .cache notes/a/b api/config",
    );
    for number in 0..2_100 {
        sandbox.write(format!("w/.cache/{number}"), "x");
    }
    for path in ["api/config/.env", "notes/a/b/plan.md", ".cache/zz.pem"] {
        sandbox.write(format!("w/{path}"), "mine");
    }
    let run = sandbox.run(&["salvage", "w", "--out", "bundle"]);
    for path in ["api/config/.env", "notes/a/b/plan.md", ".cache/zz.pem"] {
        assert_eq!(sandbox.read(format!("bundle/files/{path}")), "mine");
    }
    assert!(run.stdout.contains("103 paths in .cache/"), "{run:?}");
}
