//! Commands, each with its output and its ending, replayed in a small project with and without its repository.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use crate::facts::{Command, Ending, ShellKind};
use crate::model::world::World;
use crate::shell::{self, destructive};

use super::transcript::{PROJECT, Records, replay};
use super::{FIELD, STEP, fields, fixtures};

const FILES: [(&str, &str); 5] = [
    ("notes.txt", "one\ntwo é\r\n\tthree"),
    (
        "src/cart.js",
        "export const total = 1;\nexport const tax = 2;\n",
    ),
    ("run.sh", "echo \"$1\" >> notes.txt\n"),
    (
        "Makefile",
        "OUT = built\nall: more\n\tcp notes.txt $(OUT)\nmore:\n\t@sh run.sh $@\n",
    ),
    (
        "package.json",
        r#"{"scripts": {"fix": "prettier --write src", "test": "npm run fix && make"}}"#,
    ),
];

static WORLDS: LazyLock<[World; 2]> = LazyLock::new(|| {
    let mut records = Records::default();
    for (path, content) in FILES {
        records.write(&format!("{PROJECT}/{path}"), content);
        fixtures::scratch_file(
            format!("repository/{path}"),
            content.replace("two", "2").as_bytes(),
        );
    }
    let repository = fixtures::commit_all("repository");
    [&[][..], &[repository]]
        .map(|repositories| replay(records.text.as_bytes(), repositories).unwrap().world)
});

pub fn run(input: &[u8]) -> bool {
    replay_steps(input, ShellKind::Usual, destructive::first_destructive)
}

/// Each command also goes through `guard_check`. Returns whether a file changed.
pub fn replay_steps(
    input: &[u8],
    shell: ShellKind,
    guard_check: fn(&str) -> Option<String>,
) -> bool {
    let start = &WORLDS[input.len() % 2];
    let mut world = start.clone();
    for step in String::from_utf8_lossy(input).split(STEP).take(8) {
        let [text, output, ending] = fields(step);
        guard_check(text);
        let ending = [
            Ending::Succeeded,
            Ending::Failed,
            Ending::Ended,
            Ending::Unfinished,
        ][ending.len() % 4];
        let (text, output) = (text.to_owned(), output.to_owned());
        let command = Command {
            text,
            ignores_errexit: true,
            ending,
            output,
            output_whole: true,
            shell,
            ..Command::default()
        };
        world = shell::replay(&world, &command).world;
    }
    !world.touched_since(start).is_empty()
}

pub fn seeds() -> Vec<Vec<u8>> {
    let mut seeds: BTreeSet<String> = include_str!("commands.txt")
        .split("\n\n")
        .map(str::to_owned)
        .collect();
    for records in fixtures::transcripts("recordings") {
        let mut command = None;
        for block in records
            .iter()
            .map(|record| &record["message"]["content"][0])
        {
            match block["content"].as_str() {
                Some(output) => {
                    seeds.extend(command.take().map(|command| [command, output].join(FIELD)))
                }
                None => command = block["input"]["command"].as_str(),
            }
        }
    }
    // Python's sandbox is not ours, and is too slow to fuzz through.
    seeds
        .into_iter()
        .filter(|seed| seed.len() < 1024 && !seed.contains("python"))
        .map(String::into_bytes)
        .collect()
}
