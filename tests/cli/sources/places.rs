//! Where sources are looked for, and how to name another place or turn one off.

use ccrecover::{Recovery, RecoveryBuilder};
use chrono::TimeDelta;

use super::editor::write_history;
use super::rollout::{self, Rollout};
use crate::harness::{Run, Sandbox, with_temporary_home};
use crate::replay::story::{PROJECT, Story};

/// Gives each source one file of the project, which is named after the source.
fn fill(sandbox: &Sandbox, codex_dir: &str, editor_dir: &str) {
    let mut story = Story::new();
    story.write("claude", "1\n").save(sandbox);
    let rollout = Rollout::new("0.120.0")
        .patch("*** Add File: codex\n+2")
        .text();
    sandbox.write(format!("{codex_dir}/sessions/{}", rollout::name()), rollout);
    let saves = [(story.time + TimeDelta::minutes(1), "3\n")];
    write_history(
        sandbox,
        editor_dir,
        &format!("file://{PROJECT}/editor"),
        &saves,
    );
}

fn recovered(sandbox: &Sandbox, flags: &[&str], variables: &[(&str, &str)]) -> String {
    let replay = ["replay", "--project", PROJECT, "--dry-run", "--json"];
    let mut command = sandbox.ccrecover(&[&replay, flags].concat());
    for (name, path) in variables {
        command.env(name, sandbox.path(path));
    }
    let report = Run::from(command.output().unwrap()).json();
    super::field(report["files"].as_array().unwrap(), "path").join(" ")
}

#[test]
fn each_source_is_found_unaided_and_can_be_turned_off() {
    let sandbox = Sandbox::new();
    fill(&sandbox, ".codex", ".config/Code");
    let without = |sources| recovered(&sandbox, &["--no-source", sources], &[]);
    assert_eq!(recovered(&sandbox, &[], &[]), "claude codex editor");
    assert_eq!(without("codex"), "claude editor");
    assert_eq!(without("editor,claude"), "codex");
}

#[test]
fn another_place_is_named_by_a_flag_or_a_variable() {
    let sandbox = Sandbox::new();
    fill(&sandbox, "moved/codex", "moved/Code");
    assert_eq!(recovered(&sandbox, &[], &[]), "claude");
    let variables = [("CODEX_HOME", "moved/codex"), ("XDG_CONFIG_HOME", "moved")];
    assert_eq!(recovered(&sandbox, &[], &variables), "claude codex editor");
    for editor in ["moved/Code", "moved/Code/User", "moved/Code/User/History"] {
        let flags = ["--codex-dir", "moved/codex", "--editor-dir", editor];
        assert_eq!(recovered(&sandbox, &flags, &[]), "claude codex editor");
    }
}

#[test]
fn a_named_place_that_is_wrong_is_an_error() {
    let sandbox = Sandbox::new();
    for (flag, place, message) in [
        ("--codex-dir", "nowhere", "there is no folder nowhere"),
        ("--editor-dir", "claude", "holds no editor's local history"),
    ] {
        let run = sandbox.run(&["replay", "--project", PROJECT, flag, place]);
        assert!(run.code == 2 && run.stderr.contains(message), "{run:#?}");
    }
}

#[test]
fn the_next_command_keeps_the_flags() {
    let sandbox = Sandbox::new();
    fill(&sandbox, "moved", ".config/Code");
    let flags = ["--codex-dir", "moved", "--no-source", "editor"];
    let run = sandbox.run(&[&["history", "codex", "--project", PROJECT], &flags[..]].concat());
    let advice = run
        .stdout
        .lines()
        .rfind(|line| line.contains("ccrecover "))
        .unwrap();
    assert!(
        advice.contains("--codex-dir ") && advice.contains("--no-source editor"),
        "{run:#?}"
    );
}

#[test]
fn the_library_leaves_the_home_alone_once_a_place_is_named() {
    with_temporary_home(|| {
        let sandbox = Sandbox::new();
        fill(&sandbox, ".codex", ".config/Code");
        let home = std::env::home_dir().unwrap();
        let home = home.display();
        sandbox.sh(&format!(
            "cp -r .codex .config '{home}'; cp -r claude '{home}/.claude'"
        ));
        let paths = |builder: RecoveryBuilder<'_>| {
            let files = builder.run().unwrap().files();
            let paths: Vec<&str> = files.iter().map(|file| file.path()).collect();
            paths.join(" ")
        };
        let builder = || Recovery::builder(PROJECT);
        assert_eq!(paths(builder()), "claude codex editor");
        assert_eq!(
            paths(builder().claude_dir(sandbox.path("claude"))),
            "claude"
        );
        assert_eq!(paths(builder().codex_dir(sandbox.path(".codex"))), "codex");
        let editor = sandbox.path(".config/Code");
        assert_eq!(paths(builder().editor_dir(editor)), "editor");
    });
}

/// `CODEX_HOME`, `APPDATA` and the XDG variables would lead a test to a developer's own data.
#[test]
fn the_harness_passes_on_no_variable_that_names_a_real_folder() {
    let sandbox = Sandbox::new();
    let printed = Run::from(sandbox.program("env").output().unwrap()).stdout;
    let names = printed.lines().filter_map(|line| line.split_once('='));
    let names: Vec<&str> = names.map(|(name, _)| name).collect();
    assert_eq!(names, ["GIT_CONFIG_NOSYSTEM", "HOME", "LANG", "PATH", "TZ"]);
    assert_eq!(sandbox.sh("echo ~"), sandbox.root.to_str().unwrap());
}
