//! When a package manager changes its files, and how to make them again.

use serde_json::json;

use super::in_doubt;
use crate::harness::Sandbox;
use crate::replay::story::{PROJECT, Story};
use crate::shell::on_commit;

#[test]
fn the_commands_that_restore_a_manifest_hold_the_versions_that_were_printed() {
    let mut story = Story::new();
    story
        .write("web/package.json", "{}\n")
        .ran(
            "cd web && bun add -d katex 2>&1 | tail -5",
            0,
            "installed katex@0.16.33",
        )
        .bash("cd web; bun remove hast && bun test");
    let commands = [
        "(cd ./web && bun add -d 'katex@^0.16.33')",
        "(cd ./web && bun remove hast)",
        "(cd ./web && bun install)",
    ];
    let replayed = story.replay(&[]);
    assert_eq!(
        replayed.file("web/package.json")["restore_with"],
        json!(commands[..2])
    );
    assert_eq!(
        replayed.file("web/bun.lock")["restore_with"],
        json!(commands[2..])
    );

    let sandbox = Sandbox::new();
    story.save(&sandbox);
    let screen = sandbox
        .run(&["replay", "--project", PROJECT, "--out", "out"])
        .stdout;
    assert!(screen.contains(&commands.join("\n  ")), "{screen}");
}

#[test]
fn each_manager_is_told_the_version_in_its_own_way() {
    for (manifest, command, output, restore) in [
        (
            "package.json",
            "pnpm add -E a",
            "+ a 1.2.3",
            "pnpm add -E a@1.2.3",
        ),
        (
            "package.json",
            "npm i a",
            "added 1 package",
            "npm i a --before 20",
        ),
        (
            "go.mod",
            "go get x.io/a@latest",
            "go: added x.io/a v1.2.3",
            "go get x.io/a@v1.2.3",
        ),
        (
            "Cargo.toml",
            "cargo add a",
            "  Adding a v1.2.3 to dependencies",
            "cargo add a@1.2.3",
        ),
        (
            "pyproject.toml",
            "uv add a",
            " + a==1.2.3",
            "uv add 'a>=1.2.3'",
        ),
    ] {
        let replayed = Story::new()
            .write(manifest, "\n")
            .ran(command, 0, output)
            .replay(&[]);
        let given = replayed.file(manifest)["restore_with"][0].as_str().unwrap();
        assert!(given.starts_with(restore), "{given}");
    }
}

#[test]
fn a_lock_file_is_doubted_only_if_its_manifest_changed_what_it_records() {
    let manifest = "[package]\nname = 'a'\n[dependencies]\n";
    for (added, doubted) in [
        ("[profile.release]\nlto = true\n", ""),
        ("b = '1'\n", "Cargo.lock"),
    ] {
        let mut story = Story::new();
        story
            .write("Cargo.toml", &format!("{manifest}{added}"))
            .bash("cargo check");
        let files = [("Cargo.toml", manifest), ("Cargo.lock", "\n")];
        assert_eq!(in_doubt(&on_commit(&files, &story)), doubted);
    }
}

#[test]
fn tidying_lists_the_module_files_only_if_it_found_something() {
    for (output, doubted) in [
        ("", ""),
        ("go: finding module for package x.io/a", "go.mod go.sum"),
    ] {
        let mut story = Story::new();
        story
            .write("a.go", "package a\n")
            .bash("go mod tidy")
            .ran("go mod tidy", 0, output);
        let replayed = on_commit(&[("go.mod", "module m\n"), ("go.sum", "\n")], &story);
        assert_eq!(in_doubt(&replayed), doubted);
        assert!(replayed.report["unlisted_doubts"][0].is_string());
    }
}
