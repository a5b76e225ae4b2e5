//! Reads the diffs that formatters print when they only check.

use crate::base::patch::{self, Hunk};
use crate::base::text::pattern;
use crate::facts::Command;
use crate::model::formatting::Formatter;
use crate::model::previews::Preview;

const RUSTFMT_HEADER: &str = "Diff in ";

pub fn previews_in(command: &Command) -> Vec<Preview> {
    let output = &command.output;
    let has = |text: &str| memchr::memmem::find(output.as_bytes(), text.as_bytes()).is_some();
    let plain = || pattern!(r"\x1b(?:\[[\d;]*m|\(B)|\x0f").replace_all(output, "");
    let diffs = if has(" │ + ") || has(" │ - ") {
        of_biome(&plain())
    } else if has(RUSTFMT_HEADER) {
        of_rustfmt(&plain())
    } else if has("\n@@ -")
        && let Some(formatter) = unified_diff_printer(&command.text)
    {
        of_unified(&plain(), formatter)
    } else {
        Vec::new()
    };
    diffs.into_iter().flat_map(into_balanced_parts).collect()
}

fn new_diff(formatter: Formatter, name: Option<&str>) -> Preview {
    Preview {
        formatter,
        is_fix: false,
        name: name.map(|name| name.trim_start_matches("./").replace('\\', "/")),
        hunks: Vec::new(),
    }
}

/// biome numbers each line on both sides, and draws the white space of changed lines.
fn of_biome(output: &str) -> Vec<Preview> {
    let header = pattern!(r"^ *(?:at )?(\S+?)(?::\d+:\d+)? \S+(?: +FIXABLE)? +━");
    let row = pattern!(r"^ +(?:(\d+) +\d+ │(?: {1,3}|$)|(\d+) +│ ([-+])(?: |$))");
    let (mut diffs, mut name) = (Vec::new(), None);
    let (mut is_in_diff, mut is_in_hunk) = (false, false);
    for line in output.lines() {
        let is_fix = line.contains("i Safe fix:");
        if let Some(found) = header.captures(line) {
            (name, is_in_diff) = (found.get(1).map(|name| name.as_str()), false);
        } else if is_fix || line.contains("Formatter would have printed") {
            let diff = new_diff(Formatter::Biome, name.take());
            diffs.push(Preview { is_fix, ..diff });
            (is_in_diff, is_in_hunk) = (true, false);
        } else if let Some(found) = row.captures(line)
            && let Some(diff) = diffs.last_mut().filter(|_| is_in_diff)
        {
            if !std::mem::replace(&mut is_in_hunk, true) {
                let number = found.get(1).or(found.get(2));
                let old_start = number.and_then(|number| number.as_str().parse().ok());
                diff.hunks.push(Hunk {
                    old_start: old_start.unwrap_or_default(),
                    ..Hunk::default()
                });
            }
            let text = &line[found[0].len()..];
            let line = match found.get(3) {
                Some(sign) => sign.as_str().to_owned() + &undrawn(text),
                None => format!(" {text}"),
            };
            let last = diff.hunks.len() - 1;
            diff.hunks[last].lines.push(line);
        } else {
            is_in_hunk = false;
            // After a cut, the lines that follow may be those of another file.
            is_in_diff &= line.trim().is_empty() || line.trim_end().ends_with("· │");
        }
    }
    diffs
}

fn undrawn(text: &str) -> String {
    text.replace("→ ", "\t").replace('·', " ")
}

fn of_rustfmt(output: &str) -> Vec<Preview> {
    let header = pattern!(r"^Diff in (.+?)(?::| at line )(\d+):$");
    let (mut diffs, mut is_in_hunk) = (Vec::<Preview>::new(), false);
    for line in output.lines() {
        if let Some(found) = header.captures(line) {
            let diff = new_diff(Formatter::Rustfmt, Some(&found[1]));
            if diffs.last().is_none_or(|last| last.name != diff.name) {
                diffs.push(diff);
            }
            let last = diffs.len() - 1;
            diffs[last].hunks.push(Hunk {
                old_start: found[2].parse().unwrap_or_default(),
                ..Hunk::default()
            });
            is_in_hunk = true;
            continue;
        }
        is_in_hunk &= line.starts_with([' ', '-', '+']);
        let hunk = diffs.last_mut().and_then(|diff| diff.hunks.last_mut());
        if let Some(hunk) = hunk.filter(|_| is_in_hunk) {
            hunk.lines.push(line.to_owned());
        }
    }
    diffs
}

fn unified_diff_printer(script: &str) -> Option<Formatter> {
    let call = pattern!(r"\b(ruff format|black|gofmt|goimports)\b[^\n;&|]* (?:--diff|-d)\b");
    Some(match &call.captures(script)?[1] {
        "ruff format" => Formatter::RuffFormat,
        "black" => Formatter::Black,
        "gofmt" => Formatter::Gofmt,
        _ => Formatter::Goimports,
    })
}

fn of_unified(output: &str, formatter: Formatter) -> Vec<Preview> {
    // A patch with blob ids comes from a `git diff` in the same call.
    let patches = patch::parse(output).into_iter();
    let own = patches.filter(|patch| patch.blobs.is_none());
    own.filter_map(|patch| {
        let diff = new_diff(formatter, Some(patch.new.as_deref()?));
        Some(Preview {
            hunks: patch.hunks,
            ..diff
        })
    })
    .collect()
}

/// Splits a file's diff into the shortest runs of hunks that only lay code out or reorder it. What
/// is left over was cut off, and would leave the file broken.
fn into_balanced_parts(diff: Preview) -> Vec<Preview> {
    let (mut parts, mut hunks) = (Vec::new(), Vec::new());
    let mut surplus = [0_i64; 256];
    for hunk in &diff.hunks {
        for line in &hunk.lines {
            let sign = match line.as_bytes().first() {
                Some(b'+') => 1,
                Some(b'-') => -1,
                _ => continue,
            };
            for byte in line.bytes().skip(1) {
                // Formatters add and drop brackets, but only in pairs.
                let (kind, count) = match byte {
                    b'(' | b'[' | b'{' => (b'(', sign),
                    b')' | b']' | b'}' => (b'(', -sign),
                    _ if byte.is_ascii_alphanumeric() => (byte.to_ascii_lowercase(), sign),
                    _ => continue,
                };
                surplus[usize::from(kind)] += count;
            }
        }
        hunks.push(hunk.clone());
        if surplus.iter().all(|count| *count == 0) {
            parts.push(Preview {
                name: diff.name.clone(),
                hunks: std::mem::take(&mut hunks),
                ..diff
            });
        }
    }
    // Without a line of its own to hold on to, a hunk would fit anywhere.
    parts.retain(|part| {
        part.hunks
            .iter()
            .all(|hunk| hunk.old_lines().any(|line| !line.trim().is_empty()))
    });
    parts
}
