//! A configuration file, then a command that may format with its output. No formatter is started.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::LazyLock;

use serde_json::json;

use crate::formatters::{self, FormatterUse};

use super::transcript::{PROJECT, Records, replay_with};
use super::{FIELD, fields, fixtures};

const SOURCES: [&str; 5] = ["a.py", "src/b.ts", "c.go", "src/d.rs", "notes.md"];

/// It has an empty stand-in for each formatter, since configuration is read only for one that is installed.
static REPOSITORY: LazyLock<[PathBuf; 1]> = LazyLock::new(|| {
    fixtures::scratch_file("formatted/.gitignore", b"node_modules\n");
    for name in "biome black eslint gofmt goimports prettier ruff rustfmt".split(' ') {
        let program = fixtures::scratch_file(format!("formatted/node_modules/.bin/{name}"), b"");
        fs::set_permissions(program, Permissions::from_mode(0o755)).unwrap();
    }
    [fixtures::commit_all("formatted")]
});

pub fn run(input: &[u8]) -> bool {
    let input = String::from_utf8_lossy(input);
    let [name, config, command, output] = fields(&input);
    let mut records = Records::default();
    records.write(&format!("{PROJECT}/{name}"), config);
    for path in SOURCES {
        records.write(&format!("{PROJECT}/{path}"), "one \n");
    }
    let detail = json!({"stdout": output, "stderr": ""});
    records.call("Bash", json!({"command": command}), output, detail);
    let runner = formatters::runner(FormatterUse::List);
    replay_with(records.text.as_bytes(), &*REPOSITORY, runner.clone());
    let programs = runner.unwrap().programs();
    programs.iter().any(|program| program.problem.is_none())
}

pub fn seeds() -> Vec<Vec<u8>> {
    let cases = include_str!("formatters.txt").split("\n\n");
    cases
        .map(|case| case.replace("\n--\n", FIELD).into_bytes())
        .collect()
}
