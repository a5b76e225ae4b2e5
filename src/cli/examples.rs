//! Checks that every command line in the help, the docs and the plugin parses. None is run.

use std::fs;
use std::path::Path;

use clap::error::ErrorKind;
use clap::{Command, CommandFactory, Parser};
use walkdir::WalkDir;

use super::Cli;

/// The arguments of each ccrecover command in a line of shell. Three spaces begin a remark.
fn invocations(line: &str) -> Vec<Vec<String>> {
    let line = line
        .trim()
        .trim_start_matches("$ ")
        .split("   ")
        .next()
        .unwrap_or_default();
    let Some(words) = shlex::split(line) else {
        assert!(
            !line.starts_with("ccrecover "),
            "a quote is left open: {line}"
        );
        return Vec::new();
    };
    words
        .split(|word| ["&&", "||", "|", ";", "<", ">", ">>", "2>", "2>&1"].contains(&word.as_str()))
        .filter_map(|command| command.split_first())
        .filter(|(program, _)| program.rsplit('/').next() == Some("ccrecover"))
        .map(|(_, arguments)| {
            arguments
                .iter()
                .map(|word| filled(word).to_owned())
                .collect()
        })
        .collect()
}

/// A value for each placeholder whose option does not take just any text.
fn filled(word: &str) -> &str {
    match word {
        "N" | "SECONDS" => "1",
        "TIME" => "14:05",
        "SHELL" => "bash",
        _ => word,
    }
}

/// The commands in the code blocks and code spans of a Markdown text.
fn commands_in(markdown: &str) -> Vec<Vec<String>> {
    let mut commands = Vec::new();
    for (index, part) in markdown.split("```").enumerate() {
        if index % 2 == 1 {
            commands.extend(part.replace("\\\n", "").lines().flat_map(invocations));
        } else {
            let spans = part
                .split('`')
                .skip(1)
                .step_by(2)
                .map(|span| span.replace('\n', " "));
            // Prose may name a command without the arguments that it needs.
            commands.extend(
                spans
                    .flat_map(|span| invocations(&span))
                    .map(|mut arguments| {
                        if arguments.len() == 1 {
                            arguments.push("--help".into());
                        }
                        arguments
                    }),
            );
        }
    }
    commands
}

fn mistakes(commands: &[Vec<String>]) -> Vec<String> {
    let mistake = |arguments: &Vec<String>| {
        let error = Cli::try_parse_from(
            ["ccrecover"]
                .into_iter()
                .chain(arguments.iter().map(String::as_str)),
        )
        .err()?;
        let asked_for = matches!(
            error.kind(),
            ErrorKind::DisplayHelp | ErrorKind::DisplayVersion
        );
        (!asked_for).then(|| format!("ccrecover {}\n{error}", arguments.join(" ")))
    };
    commands.iter().filter_map(mistake).collect()
}

fn check_help(command: &Command) {
    let after = command
        .get_after_help()
        .map(ToString::to_string)
        .unwrap_or_default();
    let examples: Vec<_> = after.lines().flat_map(invocations).collect();
    assert!(
        after.contains("Examples:") && !examples.is_empty(),
        "`{command}` has no examples"
    );
    let commands = [
        examples,
        commands_in(&command.clone().render_long_help().to_string()),
    ]
    .concat();
    let mistakes = mistakes(&commands);
    assert!(
        mistakes.is_empty(),
        "in the help of `{command}`:\n{}",
        mistakes.join("\n")
    );
    command
        .get_subcommands()
        .filter(|inner| !inner.is_hide_set())
        .for_each(check_help);
}

#[test]
fn every_command_has_examples_that_parse() {
    Cli::command().debug_assert();
    check_help(&Cli::command());
}

#[test]
fn every_command_in_the_docs_parses() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (mut checked, mut found) = (0, Vec::new());
    for (folder, depth) in [("", 1), ("docs", usize::MAX), ("plugin", usize::MAX)] {
        for page in WalkDir::new(root.join(folder))
            .max_depth(depth)
            .into_iter()
            .map(|entry| entry.unwrap().into_path())
        {
            // The reference is generated from the help, and has a test of its own.
            if page.extension().is_some_and(|extension| extension == "md")
                && !page.ends_with("docs/commands.md")
            {
                let commands = commands_in(&fs::read_to_string(&page).unwrap());
                checked += commands.len();
                found.extend(
                    mistakes(&commands)
                        .iter()
                        .map(|mistake| format!("{}: {mistake}", page.display())),
                );
            }
        }
    }
    assert!(checked > 20, "only {checked} commands were found");
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn a_wrong_command_is_noticed_wherever_it_stands() {
    for wrong in [
        "Run `ccrecover rewind`.",
        "Run `ccrecover scan\n--everything`.",
        "```sh\ncd shop && ccrecover scan --minutes many  # a remark\n```",
        "```text\n$ ccrecover search\n```",
        "```sh\ntarget/release/ccrecover scan \\\n--all --minutes 5 > scan.txt\n```",
    ] {
        assert_eq!(mistakes(&commands_in(wrong)).len(), 1, "{wrong}");
    }
}
