//! pre-commit, lint-staged, and the client's hooks after an edit.

use serde_json::json;

use super::{check, in_doubt, wrote};
use crate::replay::story::Story;

const PRE_COMMIT: &str = "
repos:
  - repo: https://example.com/ruff-pre-commit
    rev: v0.9.0
    hooks:
      - id: ruff-format
        exclude: ^old/
  - repo: https://example.com/pre-commit-hooks
    rev: v5.0.0
    hooks:
      - id: trailing-whitespace
      - id: check-yaml
  - repo: local
    hooks:
      - id: web
        name: Fix the web
        entry: eslint --fix
        types: [ts]
";
const PASSED: &str = "ruff format....Passed\ntrim trailing whitespace....Passed\ncheck yaml....Passed\nFix the web....Passed";
const ALL: &str = "a.py b.ts notes.md";

fn with_pre_commit() -> Story {
    wrote(&[
        (".pre-commit-config.yaml", PRE_COMMIT),
        ("a.py", "a\n"),
        ("b.ts", "b\n"),
        ("notes.md", "a space \n"),
        ("old/c.py", "c\n"),
    ])
}

/// The project in a new repository, with everything staged.
fn staged(mut story: Story) -> Story {
    story.ran(
        "git init && git add -A",
        0,
        "Initialized empty Git repository",
    );
    story
}

#[test]
#[rustfmt::skip]
fn only_the_hooks_that_may_have_failed_doubt_their_files() {
    let changed = PASSED.replacen("Passed", "Failed\n- hook id: ruff-format\n- files were modified by this hook\n", 1);
    let only_complained = PASSED.replace("web....Passed", "web....Failed\n- hook id: web\n- exit code: 1\n\nb.ts: bad");
    check(&staged(with_pre_commit()), &[
        ("prek run --all-files | tail -20", 0, PASSED, ""),
        ("pre-commit run --all-files", 1, &changed, "a.py"),
        ("pre-commit run --all-files", 1, &only_complained, ""),
        ("prek run -a | tail -2", 0, "check yaml....Passed\nFix the web....Passed", "a.py notes.md"),
        ("prek run --files b.ts >/dev/null; ls", 0, "", "b.ts"),
        ("prek run ruff-format -a >/dev/null; ls", 0, "", "a.py"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_hidden_run_passed_if_its_status_or_its_filter_would_have_shown_a_failure() {
    check(&staged(with_pre_commit()), &[
        ("prek run -a >/dev/null && ls", 0, "", ""),
        ("prek run -a >/dev/null; ls", 0, "", ALL),
        (r#"prek run -a >/dev/null 2>&1; echo "exit: $?""#, 0, "exit: 0", ""),
        (r#"prek run -a >/dev/null 2>&1; echo "exit: $?""#, 0, "exit: 1", ALL),
        (r#"prek run -a | tail -0; echo "exit: $?""#, 0, "exit: 0", ALL),
        ("prek run -a 2>&1 | grep Failed | head -3; echo over", 0, "over", ""),
        ("prek run -a 2>&1 | grep Failed | head -3", 0, "ruff format....Failed", "a.py"),
        ("prek run -a 2>&1 | grep Failed | head -1", 0, "ruff format....Failed", ALL),
        ("prek run -a | grep -cE Failed; echo over", 0, "0\nover", ""),
        ("prek run -a | grep -cE Failed", 0, "1", ALL),
        ("prek run -a | grep mypy; echo over", 0, "over", ALL),
    ]);
}

#[test]
fn a_file_that_a_hook_passed_before_is_not_the_one_that_it_changes_later() {
    let mut story = staged(with_pre_commit());
    story.ran("prek run -a", 0, PASSED).write("new.py", "new\n");
    let failed = PASSED.replacen("Passed", "Failed", 1);
    check(&story, &[("git add -A; prek run -a", 1, &failed, "new.py")]);
}

#[test]
fn a_commit_that_pre_commit_let_through_was_not_changed() {
    let output = format!("{PASSED}\n[main (root-commit) 1234567] One");
    check(
        &staged(with_pre_commit()),
        &[("git commit -m One", 0, &output, "")],
    );
}

#[test]
#[rustfmt::skip]
fn lint_staged_doubts_only_the_files_that_its_fixers_get() {
    let manifest = r#"{"lint-staged": {"*.{js,ts}": ["prettier --write"], "*.md": "markdownlint"}}"#;
    let story = staged(wrote(&[
        ("package.json", manifest), (".husky/pre-commit", "npx lint-staged\n"), ("a.md", "a\n"), ("src/b.ts", "b\n"),
    ]));
    let made = "[main (root-commit) 1234567] One";
    let ran = format!("[STARTED] Running tasks for staged files...\n{made}");
    check(&story, &[
        ("git commit -m One", 0, &ran, "src/b.ts"),
        ("git commit -m One", 0, made, ""),
        ("git commit -m One 2>&1 | tail -1", 0, made, "src/b.ts"),
        ("git commit --no-verify -m One 2>&1 | tail -1", 0, made, ""),
    ]);
}

pub fn settings(matcher: &str, command: &str) -> String {
    let hooks = json!([{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]);
    json!({"hooks": {"PostToolUse": hooks}}).to_string()
}

#[test]
fn a_hook_in_the_projects_settings_doubts_what_it_formats() {
    let doubted = |matcher: &str, command: &str| {
        let story = wrote(&[
            ("tools/after.py", "run([\n  'ruff', 'format',\n  path])\n"),
            (".claude/settings.json", &settings(matcher, command)),
            ("a.py", "a\n"),
            ("b.go", "b\n"),
        ]);
        in_doubt(&story.replay(&[]))
    };
    let gofmt = "jq -r .tool_input.file_path | xargs gofmt -w";
    assert_eq!(doubted("Edit|Write", gofmt), "b.go");
    assert_eq!(doubted("Bash", gofmt), "");
    assert_eq!(
        doubted("", "python3 \"$CLAUDE_PROJECT_DIR\"/tools/after.py"),
        "a.py"
    );
    assert_eq!(doubted("W.*", "gofmt -l . && echo 'run black'"), "");
}

#[test]
fn a_recorded_run_of_that_hook_can_clear_the_file() {
    let command = "ruff format \"$(jq -r .tool_input.file_path)\"";
    let doubted = |stdout: &str| {
        let mut story = wrote(&[
            (".claude/settings.json", &settings("Write", command)),
            ("a.py", "a\n"),
        ]);
        let result = &story.records.last().unwrap()["message"]["content"][0];
        let attachment = json!({
            "type": "hook_success", "hookName": "PostToolUse:Write", "command": command,
            "toolUseID": result["tool_use_id"], "stdout": stdout,
        });
        story.record(json!({"type": "attachment", "attachment": attachment}));
        in_doubt(&story.replay(&[]))
    };
    assert_eq!(doubted("1 file left unchanged"), "");
    assert_eq!(doubted("1 file reformatted"), "a.py");
}

#[test]
fn a_secret_in_a_hooks_command_stays_out_of_the_reason() {
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let command = format!("T={token} black -q .");
    let story = wrote(&[
        (".claude/settings.local.json", &settings("", &command)),
        ("a.py", "a\n"),
    ]);
    let replayed = story.replay(&[]);
    let reason = replayed.file("a.py")["reason"].as_str().unwrap();
    assert!(
        reason.contains("hook") && !reason.contains(&token[..16]),
        "{reason}"
    );
}
