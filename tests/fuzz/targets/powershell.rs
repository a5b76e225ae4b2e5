//! PowerShell commands, each with its output and its ending, in the project of the `shell` target.

use crate::facts::{Edition, ShellKind};
use crate::shell::destructive::{self, Syntax};

use super::shell::replay_steps;

pub fn run(input: &[u8]) -> bool {
    let edition = [Edition::Core, Edition::Desktop, Edition::Either][input.len() % 3];
    replay_steps(input, ShellKind::PowerShell(edition), |text| {
        destructive::first_risky(text, Syntax::PowerShell)
    })
}

pub fn seeds() -> Vec<Vec<u8>> {
    let scripts = include_str!("../../cli/shell/powershell.txt").split("\n\n");
    let in_this_project = |script: &str| {
        let script = script.replace("a.txt", "notes.txt");
        script.replace("one.js", "cart.js").into_bytes()
    };
    scripts.map(in_this_project).collect()
}
