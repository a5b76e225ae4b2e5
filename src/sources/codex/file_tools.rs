//! The bytes that Codex's `apply_patch` leaves.

use std::ops::Range;

use crate::base::limits::FILE_BYTES;
use crate::base::patch::{self, Hunk, Placement};
use crate::facts::{CallContext, Chunk, Edit, Replacement, Write};
use crate::git::attributes::with_crlf;
use crate::sources::file_tools::{Edited, FileTools, Misfit, Written};

pub struct CodexFileTools;

/// How a release treats the lines around a change.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Generation {
    /// Measured from 0.42.0 to 0.160.1. It writes a chunk's context as the patch spells it, with LF.
    Rewriting,
    /// Measured at 0.177.3. It keeps context as it is, and new lines end as the first line does.
    Preserving,
}

impl Generation {
    /// Both, for a release that lies between the measured ones or is not known.
    fn of(version: &str) -> &'static [Self] {
        let mut numbers = version.split('.').map(|part| part.parse::<u32>().ok());
        match (numbers.next().flatten(), numbers.next().flatten()) {
            (Some(0), Some(1..=160)) => &[Self::Rewriting],
            (Some(0), Some(177..)) | (Some(1..), _) => &[Self::Preserving],
            _ => &[Self::Rewriting, Self::Preserving],
        }
    }
}

impl FileTools for CodexFileTools {
    fn write(&self, _: &CallContext, _: &[u8], write: &Write) -> Written {
        Written {
            bytes: write.content.clone().into_bytes(),
            ambiguous: false,
            may_copy_line_endings: false,
        }
    }

    fn edit(&self, call: &CallContext, old: &[u8], edit: &Edit) -> Result<Edited, Misfit> {
        let edited = if edit.chunks.is_empty() {
            apply_diff(old, &edit.hunks)
        } else {
            apply_patch(old, &edit.chunks, Generation::of(&call.client_version))
        };
        match edited {
            None => Err(Misfit::NotFound),
            Some(edited) if edited.bytes.len() > FILE_BYTES => Err(Misfit::TooLarge),
            Some(edited) => Ok(edited),
        }
    }

    fn replace(&self, _: &CallContext, text: &str, replacement: &Replacement) -> Option<String> {
        let (text, old) = (format!("\n{text}\n"), format!("\n{}", replacement.old));
        let (before, after) = text.split_once(&old)?;
        if replacement.old.is_empty() || format!("\n{after}").contains(&old) {
            return None;
        }
        let replaced = format!("{before}\n{}{after}", replacement.new);
        Some(replaced.strip_prefix('\n')?.strip_suffix('\n')?.to_owned())
    }
}

/// A recorded diff is the true change. If it fits only elsewhere, something else changed the file.
fn apply_diff(old: &[u8], hunks: &[Hunk]) -> Option<Edited> {
    // Git may have checked the file out with CRLF.
    let as_stated = patch::apply(old, hunks, Placement::Stated)
        .or_else(|| patch::apply(with_crlf(old)?.as_bytes(), hunks, Placement::Stated));
    Some(Edited {
        fits_hunks: as_stated.is_some(),
        bytes: as_stated.or_else(|| patch::apply(old, hunks, Placement::Nearest))?,
        ambiguous: false,
    })
}

fn apply_patch(old: &[u8], chunks: &[Chunk], generations: &[Generation]) -> Option<Edited> {
    let old = str::from_utf8(old).ok()?;
    let mut results = generations
        .iter()
        .filter_map(|&generation| patched(old, chunks, generation));
    let first = results.next()?;
    Some(Edited {
        ambiguous: results.any(|other| other != first),
        bytes: first.into_bytes(),
        fits_hunks: true,
    })
}

fn patched(old: &str, chunks: &[Chunk], generation: Generation) -> Option<String> {
    // A carriage return is part of a line's text in one generation, and of its ending in the other.
    let texts: Vec<&str> = match generation {
        Generation::Rewriting => old.split_terminator('\n').collect(),
        Generation::Preserving => old.lines().collect(),
    };
    let lines: Vec<&str> = old.split_inclusive('\n').collect();
    let is_crlf = lines.first().is_some_and(|first| first.ends_with("\r\n"));
    let ending = match generation {
        Generation::Preserving if is_crlf => "\r\n",
        _ => "\n",
    };
    let mut result = String::with_capacity(old.len());
    let mut push = |line: &str| {
        result.push_str(line);
        if !line.ends_with('\n') {
            result.push_str(ending);
        }
    };
    let mut done = 0;
    for placed in place(&texts, chunks, generation)? {
        lines
            .get(done..placed.range.start)?
            .iter()
            .for_each(|line| push(line));
        done = placed.range.start;
        for line in placed.lines {
            match line.split_at_checked(1) {
                Some((" ", _)) if generation == Generation::Preserving => push(lines.get(done)?),
                Some((" " | "+", text)) => push(text),
                _ => {}
            }
            done += usize::from(line.starts_with([' ', '-']));
        }
        done = placed.range.end;
    }
    lines[done..].iter().for_each(|line| push(line));
    if generation == Generation::Rewriting && (result == "\n" || result.ends_with("\n\n")) {
        result.pop();
    }
    Some(result)
}

/// The lines of a chunk, and those of the file that they replace.
struct Placed<'a> {
    range: Range<usize>,
    lines: Vec<&'a str>,
}

/// Finds the place of each chunk. The result is in the order of the file.
fn place<'a>(
    file: &[&str],
    chunks: &'a [Chunk],
    generation: Generation,
) -> Option<Vec<Placed<'a>>> {
    let (mut placed, mut from) = (Vec::new(), 0);
    for chunk in chunks {
        if let Some(line) = &chunk.after {
            from = find(file, &[line], from)? + 1;
        }
        let mut lines: Vec<&str> = chunk.lines.iter().map(String::as_str).collect();
        let mut old: Vec<&str> = (lines.iter())
            .filter_map(|line| line.strip_prefix([' ', '-']))
            .collect();
        if old.is_empty() {
            let skips_blank = generation == Generation::Rewriting && file.last() == Some(&"");
            let end = file.len() - usize::from(skips_blank);
            placed.push(Placed {
                range: end..end,
                lines,
            });
            continue;
        }
        let seek = |old: &[&str]| match chunk.ends_file && !old.is_empty() {
            true => find(file, old, file.len().saturating_sub(old.len())),
            false => find(file, old, from),
        };
        let mut start = seek(&old);
        if start.is_none() && old.last() == Some(&"") {
            old.pop();
            drop_final_newline(&mut lines);
            start = seek(&old);
        }
        from = start? + old.len();
        placed.push(Placed {
            range: start?..from,
            lines,
        });
    }
    placed.sort_by_key(|placed| placed.range.start);
    Some(placed)
}

/// Takes out the empty last line of each side, which may only stand for the file's final newline.
fn drop_final_newline(lines: &mut Vec<&str>) {
    if let Some(at) = lines.iter().rposition(|line| line.starts_with([' ', '-'])) {
        if lines[at] == " " {
            lines[at] = "+";
        } else {
            lines.remove(at);
        }
    }
    let last_new = lines.iter().rposition(|line| line.starts_with([' ', '+']));
    match last_new.map(|at| (at, lines[at])) {
        Some((at, "+")) => {
            lines.remove(at);
        }
        Some((at, " ")) => lines[at] = "-",
        _ => {}
    }
}

/// The first place from `from` on where the file has `wanted`. Ever looser matches are tried.
fn find(file: &[&str], wanted: &[&str], from: usize) -> Option<usize> {
    let comparisons: [fn(&str, &str) -> bool; 4] = [
        |a, b| a == b,
        |a, b| a.trim_end() == b.trim_end(),
        |a, b| a.trim() == b.trim(),
        |a, b| a.trim().chars().map(plain).eq(b.trim().chars().map(plain)),
    ];
    let last = file.len().checked_sub(wanted.len())?;
    comparisons.iter().find_map(|is_same| {
        (from..=last).find(|&at| wanted.iter().zip(&file[at..]).all(|(a, b)| is_same(a, b)))
    })
}

/// The ASCII form of a typographic dash, quote or space.
fn plain(character: char) -> char {
    match character {
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201f}' => '"',
        '\u{a0}' | '\u{2002}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}' => ' ',
        other => other,
    }
}
