//! What `replay`, `history` and `verify` print.

use insta::assert_snapshot;

use super::story::{PROJECT, Story};
use crate::harness::Sandbox;

fn screen(sandbox: &Sandbox, arguments: &[&str]) -> String {
    sandbox.screen(&sandbox.run(arguments))
}

fn eventful() -> Sandbox {
    let (mut story, sandbox) = (Story::new(), Sandbox::new());
    story
        .read("src/cart.js", "let a;\n")
        .edit("src/cart.js", "a", "b")
        .write("web/app.js", "1\n")
        .write("a.json", "{");
    story
        .bash("prettier --write web")
        .read_lines("topics.txt", "a\nb\nc\n", 1, 1)
        .edit("topics.txt", "a", "A");
    story
        .bash("node extract.mjs > voice.txt")
        .write("tmp/\x1b[2Jx", "x\n")
        .bash("rm -r tmp")
        .write("/home/dev/notes", "n");
    story.save(&sandbox);
    sandbox
}

#[test]
fn a_replay_with_every_status_and_its_check() {
    let sandbox = eventful();
    assert_snapshot!(screen(&sandbox, &["replay", PROJECT]));
    sandbox.write("shop-recovered/web/app.js", "2\n");
    assert_snapshot!(screen(
        &sandbox,
        &["verify", "shop-recovered", "--run", "exit 3"]
    ));
}

#[test]
fn mistakes_get_the_next_step() {
    let sandbox = eventful();
    sandbox.write("notes.txt", "not a transcript\n");
    let mistakes: [&[&str]; 7] = [
        &["replay", "--project", "/home/dev/shopp"],
        &["replay", "notes.txt"],
        &["replay", PROJECT, "--until", "2019-01-01"],
        &["replay", PROJECT, "--undo-loss", "4"],
        &["history", "*.js", "--project", PROJECT],
        &["history", "topics.txt", "--project", PROJECT, "--show", "1"],
        &["verify", "claude"],
    ];
    assert_snapshot!(
        mistakes
            .map(|arguments| screen(&sandbox, arguments))
            .join("\n")
    );
}

#[test]
fn history_has_the_users_own_version_and_deleted_ones() {
    let (mut story, sandbox) = (Story::new(), Sandbox::new());
    story
        .read("src/cart.js", "mine\n")
        .edit("src/cart.js", "mine", "theirs")
        .bash("echo more >> src/cart.js");
    story.bash("rm src/cart.js").save(&sandbox);
    let history = |flags: &[&str]| {
        screen(
            &sandbox,
            &[&["history", "cart.js", "--project", PROJECT], flags].concat(),
        )
    };
    assert_snapshot!(history(&[]));
    assert_eq!(history(&["--show", "1"]), "mine\n[exit 0]");
    assert_eq!(history(&["--show", "3"]), "theirs\nmore\n[exit 0]");
    assert_eq!(
        history(&["--diff", "2"]),
        "--- a/src/cart.js\n+++ b/src/cart.js\n@@ -1 +1 @@\n-mine\n+theirs\n[exit 0]"
    );
}

#[test]
fn verify_checks_syntax_without_running_the_code() {
    let mut story = Story::new();
    story
        .write("good.py", "open('ran', 'w')\n")
        .write("good.sh", "touch ran\n")
        .write("good.toml", "a = 1\n");
    story
        .write(
            "good.js",
            "import fs from 'fs'; fs.writeFileSync('ran', '')\n",
        )
        .write("old.js", "with (a) {}\n")
        .write("tool.cjs", "#!/usr/bin/env node\nreturn\n")
        .write("tool.mjs", "#!/usr/bin/env node\nawait 'é'\n")
        .write("bad.cjs", "export const a = 1\n");
    story
        .write("bad.py", "def\n")
        .write("bad.sh", "if\n")
        .write("bad.toml", "a\n")
        .write("bad.js", "let let\n");
    let sandbox = story.replay(&[]).sandbox;
    for file in sandbox.run(&["verify", "out", "--json"]).json()["files"]
        .as_array()
        .unwrap()
    {
        let expected = if file["path"].as_str().unwrap().starts_with("bad") {
            "invalid"
        } else {
            "valid"
        };
        let lacks_node =
            file["syntax"]["checker"] == "node" && file["syntax"]["result"] == "not-installed";
        assert!(file["syntax"]["result"] == expected || lacks_node, "{file}");
    }
    assert_eq!(sandbox.sh("find . -name ran"), "");
}

#[test]
fn verify_keeps_one_parser_for_all_files_and_replaces_one_that_dies() {
    let mut story = Story::new();
    for number in 0..20 {
        story.write(&format!("{number}.py"), "a = 1\n");
    }
    let sandbox = story.replay(&[]).sandbox;
    // The first process answers the trial with empty input, and dies on the first file.
    sandbox.write(
        "bin/python3",
        r#"#!/bin/sh
        echo started >> ~/starts
        if mkdir ~/first; then head -c 11 > /dev/null; echo; exit 1; fi
        PATH=${PATH#*:} exec python3 "$@""#,
    );
    let report = sandbox.sh(&format!(
        "chmod +x bin/python3; PATH=~/bin:$PATH '{}' --claude-dir claude verify out --json",
        env!("CARGO_BIN_EXE_ccrecover"),
    ));
    assert_eq!(sandbox.read("starts"), "started\nstarted\n");
    assert_eq!(report.matches(r#""valid""#).count(), 20, "{report}");
}

#[test]
fn verify_compares_with_a_commit_or_a_folder() {
    let sandbox = Story::new()
        .write("a", "1\n")
        .write("b", "2\n")
        .write("c", "3\n")
        .replay(&[])
        .sandbox;
    sandbox.sh("git init -q repo; cd repo; echo 1 | tee a > b; git add .; git commit -qm one");
    for against in [
        &["--against", "repo"][..],
        &["--against", "HEAD", "--repo", "repo"],
    ] {
        let run = sandbox.run(&[&["verify", "out", "--json"], against].concat());
        let found: Vec<String> = run.json()["files"]
            .as_array()
            .unwrap()
            .iter()
            .map(|file| file["against"].to_string())
            .collect();
        assert_eq!(
            (run.code, found.join(" ").as_str()),
            (1, r#""same" "differs" "not-there""#)
        );
    }
}
