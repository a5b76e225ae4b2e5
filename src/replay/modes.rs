//! Works out from a command whether a file is executable, which no file tool records.

use crate::base::text::pattern;
use crate::facts::Command;
use crate::model::entry::Mode;

/// The modes that a successful command shows, with each file as the command names it.
pub fn shown_by(command: &Command) -> Vec<(String, Mode)> {
    let (text, output) = (command.text.trim(), command.output.as_str());
    let mut modes = run_as_programs(text, output);
    modes.extend(listed_by_ls(text, output));
    modes
}

fn run_as_programs(text: &str, output: &str) -> Vec<(String, Mode)> {
    let programs = pattern!(r"(?:^|&& )(\.?/[\w./-]+)(?: |$)");
    let may_have_failed =
        || text.contains("2>/") || output.to_lowercase().contains("permission denied");
    if !programs.is_match(text) || may_have_failed() {
        return Vec::new();
    }
    programs
        .captures_iter(text)
        .map(|found| (found[1].to_owned(), Mode::Executable))
        .collect()
}

fn listed_by_ls(text: &str, output: &str) -> Vec<(String, Mode)> {
    let mut modes = Vec::new();
    let Some(operands) = pattern!(r"^ls -[laAhtr]+((?: [\w./*-]+)*)$").captures(text) else {
        return modes;
    };
    let operands: Vec<&str> = operands[1].split_whitespace().collect();
    for found in pattern!(r"(?m)^-[r-][w-]([x-])\S{6,7} .* (\S+)$").captures_iter(output) {
        let name = match operands[..] {
            [folder] if output.starts_with("total ") => format!("{folder}/{}", &found[2]),
            // With several folders listed, a line does not say which one it belongs to.
            [_, _, ..] if output.contains("\ntotal ") => break,
            _ => found[2].to_owned(),
        };
        modes.push((name, Mode::executable_if(&found[1] == "x")));
    }
    modes
}
