//! Credentials stay off screens and receipts, private files stay private, and no edit is overwritten.

use crate::harness::Sandbox;

use super::story::Story;

const REPLAY: [&str; 5] = ["replay", "--project", "/home/dev/shop", "--out", "out"];

fn saved(story: &Story) -> Sandbox {
    let sandbox = Sandbox::new();
    story.save(&sandbox);
    sandbox
}

const TYPED_KEY: &str = "9f8e7d6c5b4a39281706abcd";

fn story_with_a_typed_key() -> Story {
    let mut story = Story::new();
    story
        .prompt(&format!("the API key is {TYPED_KEY}"))
        .write("api.js", &format!("const key = '{TYPED_KEY}';\n"))
        .ask("Bash", serde_json::json!({ "command": "npm test" }));
    story
}

fn mode(sandbox: &Sandbox, path: &str) -> u32 {
    std::os::unix::fs::MetadataExt::mode(&sandbox.path(path).metadata().unwrap()) & 0o777
}

#[test]
fn a_credential_in_a_command_reaches_no_screen_document_or_receipt() {
    let (typed, password) = ("9f8e7d6c5b4a39281706abcd", "Hunter2Hunter2");
    let content = format!("postgres://admin:{password}@db\n");
    let sandbox = saved(
        Story::new()
            .prompt(&format!("the API key is {typed}"))
            .write("url.txt", &content)
            .bash(&format!(
                "pg_dump postgres://admin:{password}@db/prod > schema.sql"
            ))
            .bash(&format!("fetch {typed} > api.json")),
    );
    let runs = [
        sandbox.run(&REPLAY),
        sandbox.run(&[&REPLAY[..], &["--json"]].concat()),
        sandbox.run(&["history", "api.json", "--project", "/home/dev/shop"]),
    ];
    let printed = runs.map(|run| run.stdout + &run.stderr);
    for text in printed
        .iter()
        .chain([&sandbox.read("out/.ccrecover/receipt.json")])
    {
        assert!(
            text.contains("api.json") && !text.contains(&typed[..12]) && !text.contains(password),
            "{text}"
        );
    }
    assert_eq!(sandbox.read("out/url.txt"), content);
}

#[test]
fn a_key_from_a_prompt_is_masked_wherever_the_prompt_is_quoted() {
    let sandbox = saved(&story_with_a_typed_key());
    for arguments in [
        &["scan", "--all", "--verbose"][..],
        &["open-tabs", "--dry-run", "--grace", "0", "1111"],
        &["history", "--project", "/home/dev/shop"],
        &["history", "api.js", "--project", "/home/dev/shop"],
        &["search", "the api key"],
        &["search", "const key"],
    ] {
        for format in [&[][..], &["--json"]] {
            let run = sandbox.run(&[arguments, format].concat());
            let text = run.stdout + &run.stderr;
            assert!(
                text.contains("9f8e7d****") && !text.contains(&TYPED_KEY[..8]),
                "{arguments:?}: {text}"
            );
        }
    }
}

#[test]
fn a_file_that_was_private_or_holds_a_credential_comes_back_private() {
    let sandbox = saved(
        Story::new()
            .write(".env", "A=1\n")
            .write("token.js", &format!("ghp_{}\n", "Ab1".repeat(12)))
            .write("diary.md", "mine\n")
            .write("plain.md", "ours\n")
            .bash("chmod go-rwx diary.md"),
    );
    sandbox.sh(&format!(
        "umask 022; '{}' --claude-dir claude {}",
        env!("CARGO_BIN_EXE_ccrecover"),
        REPLAY.join(" ")
    ));
    let modes = [".env", "token.js", "diary.md", "plain.md"]
        .map(|path| mode(&sandbox, &format!("out/{path}")));
    assert_eq!(modes, [0o600, 0o600, 0o600, 0o644]);
}

#[test]
fn a_file_with_a_secret_from_a_prompt_is_private_in_a_worktree_too() {
    let typed = "9f8e7d6c5b4a39281706abcd";
    let sandbox = saved(
        Story::new()
            .prompt(&format!("the API key is {typed}"))
            .write("client.js", &format!("connect('{typed}');\n"))
            .write("plain.md", "ours\n"),
    );
    sandbox.sh(&format!(
        "umask 022; git init -q repo
        GIT_COMMITTER_DATE=2020-01-01T00:00Z git -C repo commit -qm Start --allow-empty
        '{}' --claude-dir claude replay --project /home/dev/shop --repo repo --worktree w",
        env!("CARGO_BIN_EXE_ccrecover"),
    ));
    let modes = ["w/client.js", "w/plain.md"].map(|path| mode(&sandbox, path));
    assert_eq!(modes, [0o600, 0o644]);
}

#[test]
fn a_replaced_file_keeps_its_mode() {
    let sandbox = saved(Story::new().write("a.txt", "new\n"));
    sandbox.sh("mkdir out; echo old > out/a.txt; chmod 640 out/a.txt");
    sandbox.run(&[&REPLAY[..], &["--force"]].concat());
    assert_eq!(
        (
            sandbox.read("out/a.txt").as_str(),
            mode(&sandbox, "out/a.txt")
        ),
        ("new\n", 0o640)
    );
}

#[test]
fn a_second_replay_keeps_the_users_edits_to_fragments() {
    let sandbox = saved(Story::new().edit("big.js", "old()", "new()"));
    sandbox.run(&REPLAY);
    let (path, first) = (
        "out/.ccrecover/fragments/big.js",
        sandbox.read("out/.ccrecover/fragments/big.js"),
    );
    sandbox.write(path, "filled in by hand\n");
    sandbox.run(&REPLAY);
    assert_eq!(sandbox.read(path), "filled in by hand\n");
    assert_eq!(sandbox.read(format!("{path}.2")), first);
}

#[test]
fn a_project_is_found_behind_a_link_and_under_decomposed_accents() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir real; ln -s real link");
    Story::at(sandbox.path("real/caf\u{e9}").to_str().unwrap())
        .write("a.txt", "work\n")
        .save(&sandbox);
    for given in ["link/caf\u{e9}", "real/cafe\u{301}"] {
        let run = sandbox.run(&["replay", "--project", given, "--dry-run", "--json"]);
        assert_eq!(run.json()["files"][0]["path"], "a.txt", "{run:?}");
    }
}

#[test]
fn a_python_that_fails_on_everything_is_no_verdict_on_a_file() {
    let sandbox = saved(Story::new().write("ok.py", "x = 1\n"));
    sandbox.run(&REPLAY);
    sandbox.sh("mkdir bin; printf '#!/bin/sh\\nexit 1\\n' > bin/python3; chmod +x bin/python3");
    let verify = sandbox
        .ccrecover(&["verify", "out"])
        .env("PATH", sandbox.path("bin"))
        .output();
    assert!(verify.unwrap().status.success());
}
