//! `--run-formatters`, with stand-in programs that squeeze spaces and log how they were started.

use serde_json::json;

use super::hooks::settings;
use super::wrote;
use crate::harness::{Run, Sandbox};
use crate::replay::story::{PROJECT, Replayed, Story};

const STAND_IN: &str = r#"#!/bin/sh
{ printf '%s' "${0##*/}"; printf ' [%s]' "$@"; echo; } >> "$HOME/calls"
[ "$1" = --version ] && echo 3.1.0 && exit
cat prettier.config.js .prettierrc >> "$HOME/configs" 2>/dev/null
find . -type f >> "$HOME/present"
if [ "${0##*/}" = ruff ]; then
  for last; do :; done
  find "$last" -name '*.py' | while read -r file; do
    tr -s ' ' < "$file" > "$TMPDIR/new" && cp "$TMPDIR/new" "$file"
  done
elif tr -s ' ' | tee "$TMPDIR/new" && grep -q broken "$TMPDIR/new"; then
  echo 'cannot parse' >&2; exit 2
fi
"#;
const PINNED: &str =
    r#"{"scripts": {"format": "prettier --write src"}, "devDependencies": {"prettier": "3.1.0"}}"#;
const FLAG: &str = "--run-formatters";

/// A sandbox with the stand-ins in `bin`, and a repository whose one commit has `files`.
fn machine(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["prettier", "ruff", "npx", "npm"] {
        sandbox.write(format!("bin/{name}"), STAND_IN);
    }
    for (path, text) in files {
        sandbox.write(format!("repo/{path}"), text);
    }
    sandbox.sh("chmod +x bin/*; git init -q repo; cd repo; git add -A
         GIT_COMMITTER_DATE=2020-02-01T12:00Z git commit -q --allow-empty -m Start; : > ../calls");
    sandbox
}

fn search_path(sandbox: &Sandbox) -> String {
    format!("{}:/usr/bin:/bin", sandbox.path("bin").display())
}

fn run(sandbox: &Sandbox, story: &Story, flags: &[&str]) -> Run {
    story.save(sandbox);
    let path = search_path(sandbox);
    let own = [
        "replay",
        "--project",
        PROJECT,
        "--repo",
        "repo",
        "--out",
        "out",
    ];
    let mut command = sandbox.ccrecover(&[&own, flags].concat());
    command.env("PATH", path).output().unwrap().into()
}

fn replay(sandbox: Sandbox, story: &Story, flags: &[&str]) -> Replayed {
    let run = run(&sandbox, story, &[flags, &["--json"]].concat());
    Replayed {
        report: run.json(),
        sandbox,
        run,
    }
}

fn formatted_then_edited(command: &str) -> Story {
    let mut story = wrote(&[("src/a.js", "let  a\n")]);
    story.bash(command).edit("src/a.js", "let a", "let b");
    story
}

#[test]
fn without_the_flag_no_formatter_starts_and_the_report_offers_it() {
    let sandbox = machine(&[("package.json", PINNED)]);
    let mut story = wrote(&[("src/a.js", "let  a\n")]);
    let screen = run(&sandbox, story.bash("npm run format"), &[]).stdout;
    assert!(
        screen.contains("1 file may have been reformatted."),
        "{screen}"
    );
    assert!(
        screen.contains("--run-formatters --out out-formatted"),
        "{screen}"
    );
    assert_eq!(sandbox.read("out/src/a.js"), "let  a\n");
    assert_eq!(sandbox.read("calls"), "");
}

#[test]
fn a_dry_run_lists_the_programs_and_the_code_and_starts_nothing() {
    let sandbox = machine(&[("prettier.config.js", "export default {}\n")]);
    let story = formatted_then_edited("npx prettier --write .");
    let screen = run(&sandbox, &story, &[FLAG, "--dry-run"]).stdout;
    assert!(screen.contains("bin/prettier"), "{screen}");
    assert!(
        screen.contains("prettier.config.js from the checkout"),
        "{screen}"
    );
    assert_eq!(sandbox.read("calls"), "");
}

#[test]
fn the_projects_own_version_gives_an_exact_file_that_later_edits_match() {
    for command in ["npx prettier --write src/a.js", "npm run format | tail -3"] {
        let sandbox = machine(&[("package.json", PINNED), ("src/old.js", "old  style\n")]);
        let replayed = replay(sandbox, &formatted_then_edited(command), &[FLAG]);
        assert_eq!(replayed.exact("src/a.js"), "let b\n");
        assert_eq!(
            replayed.file("src/a.js")["formatted_by"],
            json!(["prettier 3.1.0"])
        );
        assert_eq!(replayed.report["formatters"][0]["version"], "3.1.0");
        let expected = if command.starts_with("npm") {
            "exact"
        } else {
            "unlisted"
        };
        assert_eq!(replayed.status("src/old.js"), expected);
    }
}

#[test]
fn another_version_is_exact_only_once_a_record_confirms_it() {
    let files = [
        ("package.json", &*PINNED.replace("3.1.0", "2.0.0")),
        ("src/old.js", "old  style\n"),
    ];
    let mut story = formatted_then_edited("npm run format");
    let replayed = replay(machine(&files), &story, &[FLAG]);
    assert_eq!(replayed.status("src/a.js"), "uncertain");
    assert_eq!(replayed.text("src/a.js"), "let b\n");
    assert_eq!(replayed.status("src/old.js"), "unlisted");
    story.read("src/a.js", "let b\n");
    assert_eq!(
        replay(machine(&files), &story, &[FLAG]).exact("src/a.js"),
        "let b\n"
    );
}

#[test]
fn a_later_doubt_is_not_hidden_behind_the_formatters() {
    let mut story = formatted_then_edited("prettier --write src");
    let replayed = replay(machine(&[]), story.bash("vim src/a.js"), &[FLAG]);
    let reason = replayed.file("src/a.js")["reason"].as_str().unwrap();
    assert!(reason.contains("vim"), "{reason}");
}

#[test]
fn the_copy_in_a_surviving_checkout_comes_before_the_one_on_path() {
    let sandbox = machine(&[]);
    sandbox.sh("mkdir -p repo/node_modules/.bin; sed s/3.1.0/3.2.0/ bin/prettier > repo/node_modules/.bin/prettier
         chmod +x repo/node_modules/.bin/prettier");
    let replayed = replay(sandbox, &formatted_then_edited("prettier -w src"), &[FLAG]);
    assert_eq!(replayed.exact("src/a.js"), "let b\n");
    assert_eq!(replayed.report["formatters"][0]["version"], "3.2.0");
}

#[test]
fn hooks_of_each_kind_are_followed_to_their_formatter() {
    let config = "repos:\n- repo: x\n  rev: v3.1.0\n  hooks:\n  - id: ruff-format\n";
    let mut story = wrote(&[("a.py", "a  = 1\n")]);
    story.ran("prek run --files a.py", 1, "ruff format....Failed");
    let sandbox = machine(&[(".pre-commit-config.yaml", config)]);
    assert_eq!(replay(sandbox, &story, &[FLAG]).exact("a.py"), "a = 1\n");

    let hook = settings(
        "Write",
        "jq -r .tool_input.file_path | xargs npx prettier --write",
    );
    let sandbox = machine(&[("package.json", PINNED), (".claude/settings.json", &hook)]);
    let mut story = wrote(&[("a.js", "let  a\n")]);
    assert_eq!(replay(sandbox, &story, &[FLAG]).exact("a.js"), "let a\n");

    let tasks = r#"{"*.js": "prettier --write"}"#;
    let sandbox = machine(&[("package.json", PINNED), (".lintstagedrc", tasks)]);
    let output = "Running tasks for staged files...\n[main 1234567] One";
    story.ran("git add a.js && git commit -m One", 0, output);
    assert_eq!(replay(sandbox, &story, &[FLAG]).exact("a.js"), "let a\n");
}

#[test]
fn no_recorded_text_reaches_a_shell_or_becomes_a_flag() {
    let names = ["$(touch ran).js", "; touch ran #.js", "--plugin=x.js"];
    let mut story = wrote(&names.map(|name| (name, "let  a\n")));
    story.write("b.js", "let  b\n");
    story.bash("touch ran; npx prettier --write --tab-width 4 ./*');'* ./\\$* ./\\;* ./--p*");
    for flags in [
        "--plugin ./b.js",
        "--tab-width '4; touch ran'",
        "--config /etc/passwd",
    ] {
        story.bash(&format!("prettier --write {flags} b.js"));
    }
    let replayed = replay(machine(&[("package.json", PINNED)]), &story, &[FLAG]);
    for name in names {
        assert_eq!(replayed.text(name), "let a\n");
    }
    assert_eq!(replayed.text("b.js"), "let  b\n");
    assert_eq!(replayed.status("b.js"), "uncertain");
    let sandbox = &replayed.sandbox;
    let shape = regex::Regex::new(
        r"^prettier (\[--version\]|\[--tab-width\] \[4\] \[--ignore-unknown\] \[--stdin-filepath\] \[/[^\]]*/ccrecover-format-\w+/project/[^/\]]+\])$",
    );
    let (calls, shape) = (sandbox.read("calls"), shape.unwrap());
    assert!(calls.lines().all(|call| shape.is_match(call)), "{calls}");
    assert!(!sandbox.read("present").contains("ran"));
    assert!(!sandbox.path("ran").exists() && !sandbox.path("repo/ran").exists());
}

#[test]
fn a_configuration_that_is_code_never_comes_from_the_replay() {
    let format_with = |sandbox: Sandbox, name: &str, text: &str| {
        let mut story = wrote(&[(name, text), ("src/a.js", "let  a\n")]);
        replay(sandbox, story.bash("prettier --write src"), &[FLAG])
    };
    for (name, text) in [
        ("prettier.config.js", "replayed()"),
        (".prettierrc", r#"{"plugins": ["./src/a.js"]}"#),
        (".prettierrc", r#""./src/a.js""#),
        ("package.json", r#"{"prettier": "./src/a.js"}"#),
    ] {
        let replayed = format_with(machine(&[]), name, text);
        assert_eq!(replayed.sandbox.read("calls"), "prettier [--version]\n");
        let problem = replayed.report["formatters"][0]["problem"]
            .as_str()
            .unwrap();
        assert!(problem.contains("is code"), "{problem}");
    }
    let files = [
        ("package.json", PINNED),
        ("prettier.config.js", "committed()"),
    ];
    let replayed = format_with(machine(&files), "prettier.config.js", "replayed()");
    assert_eq!(replayed.sandbox.read("configs"), "committed()");
    assert!(!replayed.sandbox.read("present").contains("a.js"));
    assert_eq!(replayed.status("src/a.js"), "uncertain");

    let replayed = format_with(machine(&files[..1]), ".prettierrc", "semi: false");
    assert_eq!(replayed.sandbox.read("configs"), "semi: false");
    assert_eq!(replayed.exact("src/a.js"), "let a\n");
}

#[test]
fn a_formatter_that_fails_or_is_missing_leaves_the_bytes_and_says_why() {
    let mut story = wrote(&[("a.js", "broken  a\n"), ("b.py", "b  = 1\n")]);
    story.bash("prettier --write a.js; goimports -w .; biome format --write a.js");
    let sandbox = machine(&[("package.json", PINNED)]);
    let screen = run(&sandbox, &story, &[FLAG]).stdout;
    assert_eq!(sandbox.read("out/a.js"), "broken  a\n");
    assert!(screen.contains("it failed: cannot parse"), "{screen}");
    assert!(
        screen.contains("neither in the checkout nor on PATH"),
        "{screen}"
    );
}

#[test]
fn undo_offers_the_flag_and_with_it_brings_back_the_formatted_file() {
    let sandbox = machine(&[("package.json", PINNED)]);
    let mut story = Story::at(sandbox.path("repo").to_str().unwrap());
    story.write("src/a.js", &"let  a\n".repeat(20));
    story.bash("npm run format").bash("git add -A");
    story.bash("git reset -q --hard").save(&sandbox);
    let undo = |flags: &[&str]| {
        let mut command = sandbox.ccrecover(&[&["undo", "--project", "repo"], flags].concat());
        let output = command.env("PATH", search_path(&sandbox)).output();
        Run::from(output.unwrap()).stdout
    };
    let screen = undo(&[]);
    assert!(
        screen.contains("1 file may have been reformatted."),
        "{screen}"
    );
    assert_eq!(sandbox.read("calls"), "");
    let screen = undo(&[FLAG, "--yes"]);
    assert!(screen.contains("prettier 3.1.0"), "{screen}");
    assert_eq!(sandbox.read("repo/src/a.js"), "let a\n".repeat(20));
}

#[test]
fn another_version_is_probably_right_and_exact_once_the_commits_counts_agree() {
    let story = formatted_then_edited("prettier --write src");
    let replayed = replay(machine(&[]), &story, &[FLAG]);
    assert_eq!(replayed.file("src/a.js")["probably_right"], true);
    for (lines, status) in [("1 insertion", "exact"), ("2 insertions", "uncertain")] {
        let summary = format!(
            "[main 1234567] One\n 1 file changed, {lines}(+)\n create mode 100644 src/a.js"
        );
        let mut story = story.clone();
        story.ran("git add -A && git commit -m One", 0, &summary);
        assert_eq!(
            replay(machine(&[]), &story, &[FLAG]).status("src/a.js"),
            status
        );
    }
}
