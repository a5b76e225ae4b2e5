//! What is generated from the command line's definition: docs/commands.md, completions and man pages.

use std::fs;
use std::path::Path;

use crate::harness::Sandbox;

const UPDATE: &str = "UPDATE_DOCS";

/// Each command's words and its `--help`, the program itself first.
fn helps(sandbox: &Sandbox, words: &[&str]) -> Vec<(String, String)> {
    let run = sandbox.run(&[words, &["--help"]].concat());
    assert_eq!(run.code, 0, "{run:#?}");
    let listed = run
        .stdout
        .lines()
        .skip_while(|line| !["Commands:", "Find out what happened:"].contains(line))
        .take_while(|line| *line != "Options:");
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let inner = names.filter(|name| !["", "help"].contains(name));
    let mut found = vec![(
        [&["ccrecover"], words].concat().join(" "),
        run.stdout.clone(),
    )];
    found.extend(inner.flat_map(|name| helps(sandbox, &[words, &[name]].concat())));
    found
}

/// A command's help without the options that all commands share.
fn own_part(help: &str) -> String {
    let mut shared = false;
    let kept = help.lines().filter(|line| {
        if line.starts_with(|first: char| first != ' ') {
            shared = *line == "Common options:";
        }
        !shared
    });
    kept.collect::<Vec<_>>().join("\n")
}

#[test]
fn the_command_reference_is_current() {
    let mut page = format!(
        "# Commands\n\n<!-- Generated from --help by: {UPDATE}=1 cargo test --test cli reference -->\n\n\
         Every command takes the common options, which are listed once, under the first heading.\n"
    );
    for (command, help) in helps(&Sandbox::new(), &[]) {
        assert!(
            help.contains("\nExamples:\n"),
            "`{command} --help` has no examples"
        );
        let help = if command == "ccrecover" {
            help
        } else {
            own_part(&help)
        };
        let lines: Vec<_> = help.lines().map(str::trim_end).collect();
        page += &format!("\n## {command}\n\n```text\n{}\n```\n", lines.join("\n"));
    }
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/commands.md");
    if std::env::var_os(UPDATE).is_some() {
        fs::write(&path, &page).unwrap();
    }
    let current = fs::read_to_string(&path).unwrap();
    let diff = diffy::create_patch(&current, &page);
    assert!(
        current == page,
        "{diff}\ndocs/commands.md is stale: run this test with {UPDATE}=1"
    );
}

#[test]
fn bash_completes_commands_and_options() {
    let sandbox = Sandbox::new();
    sandbox.write("completions", sandbox.run(&["completions", "bash"]).stdout);
    let offered = |words: &str| {
        sandbox.sh(&format!(
            "source completions; COMP_WORDS=(ccrecover {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _ccrecover ccrecover ${{COMP_WORDS[COMP_CWORD]}} ${{COMP_WORDS[COMP_CWORD - 1]}}; echo ${{COMPREPLY[*]}}"
        ))
    };
    assert_eq!(offered("open"), "open-tabs");
    assert_eq!(offered("replay --undo"), "--undo-loss");
    assert_eq!(offered("guard unin"), "uninstall");
}

#[test]
fn every_shell_gets_a_script() {
    let sandbox = Sandbox::new();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = sandbox.run(&["completions", shell]).stdout;
        assert!(script.contains("undo-loss"), "{shell}");
        assert_eq!(
            sandbox.run(&["completions", shell, "--json"]).json()["script"],
            script
        );
    }
}

#[test]
fn every_command_gets_a_man_page_with_its_examples() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run(&["man", "--out", "man1"]).code, 0);
    let commands = helps(&sandbox, &[]);
    for (command, _) in &commands {
        assert!(
            sandbox
                .read(format!("man1/{}.1", command.replace(' ', "-")))
                .contains("Examples:"),
            "{command}"
        );
    }
    assert_eq!(
        fs::read_dir(sandbox.path("man1")).unwrap().count(),
        commands.len()
    );
}

#[test]
fn the_readmes_recovery_prints_what_the_readme_shows() {
    let shown = include_str!("../../README.md")
        .split("```console\n$ cargo run -q -- ")
        .nth(1)
        .unwrap();
    let (command, output) = shown.split("```").next().unwrap().split_once('\n').unwrap();
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(crate::harness::fixture(""), sandbox.path("fixtures")).unwrap();
    let run = sandbox.run(&command.split(' ').collect::<Vec<_>>());
    assert_eq!((run.code, run.stdout.as_str()), (0, output));
}

#[test]
fn a_usage_error_is_json_when_json_was_asked_for() {
    let run = Sandbox::new().run(&["replay", "--json", "--no-such-option"]);
    let document: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!(run.code, 2);
    assert_eq!(
        document["error"],
        "unexpected argument '--no-such-option' found"
    );
}
