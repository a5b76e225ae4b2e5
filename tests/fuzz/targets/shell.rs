//! Commands, each with its output and its ending, replayed in a small project with and without its repository.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use crate::facts::{Command, Ending};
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
    let repository = fixtures::scratch().join("repository");
    for arguments in [
        "init -qb main",
        "add .",
        "-c user.name=Dev -c user.email=dev@example.com commit -qm Start",
    ] {
        let mut git = std::process::Command::new("git");
        git.current_dir(&repository)
            .env("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
            .args(arguments.split(' '));
        assert!(git.status().unwrap().success());
    }
    [&[][..], &[repository]]
        .map(|repositories| replay(records.text.as_bytes(), repositories).unwrap().world)
});

pub fn run(input: &[u8]) -> bool {
    let start = &WORLDS[input.len() % 2];
    let mut world = start.clone();
    for step in String::from_utf8_lossy(input).split(STEP).take(8) {
        let [text, output, ending] = fields(step);
        destructive::first_destructive(text);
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
