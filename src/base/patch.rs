//! Unified diffs: reading them, and applying them without guessing.
//!
//! The diffs come from a command's recorded output, which may be cut off in the middle of a hunk.
//! diffy's parser rejects such a diff, while this one keeps the lines that are there and marks the
//! file as incomplete.

use serde::{Deserialize, Deserializer, Serialize};

/// Each line starts with a space, `-`, `+`, or `\` for a missing final newline.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hunk {
    #[serde(deserialize_with = "loose_number")]
    pub old_start: usize,
    #[serde(deserialize_with = "loose_number")]
    pub new_start: usize,
    pub lines: Vec<String>,
}

/// A line number, also as a tool that rewrote the JSON may have left it: `3.0` or `"3"`.
pub(crate) fn loose_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<usize, D::Error> {
    if !deserializer.is_human_readable() {
        return usize::deserialize(deserializer);
    }
    let text = serde_json::Value::deserialize(deserializer)?.to_string();
    let digits = text.trim_matches('"');
    digits
        .strip_suffix(".0")
        .unwrap_or(digits)
        .parse::<u32>()
        .map(|number| number as usize)
        .map_err(serde::de::Error::custom)
}

impl Hunk {
    pub fn old_lines(&self) -> impl Iterator<Item = &str> {
        self.lines
            .iter()
            .filter_map(|line| line.strip_prefix([' ', '-']))
    }

    pub fn new_lines(&self) -> impl Iterator<Item = &str> {
        self.lines
            .iter()
            .filter_map(|line| line.strip_prefix([' ', '+']))
    }

    pub fn reversed(&self) -> Self {
        let flip = |line: &String| match line.split_at_checked(1) {
            Some(("-", rest)) => format!("+{rest}"),
            Some(("+", rest)) => format!("-{rest}"),
            _ => line.clone(),
        };
        Self {
            old_start: self.new_start,
            new_start: self.old_start,
            lines: self.lines.iter().map(flip).collect(),
        }
    }

    /// One side's lines with their line ends.
    fn side(&self, sign: char) -> Vec<Vec<u8>> {
        let ends_bare = |index: usize| {
            self.lines
                .get(index + 1)
                .is_some_and(|next| next.starts_with('\\'))
        };
        let lines = self.lines.iter().enumerate().filter_map(|(index, line)| {
            let text = line.strip_prefix([' ', sign])?;
            Some([text.as_bytes(), if ends_bare(index) { b"" } else { b"\n" }].concat())
        });
        lines.collect()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    /// Where the hunk says, and nowhere else.
    Stated,
    /// At the nearest place where every line matches, as `patch` does without fuzz.
    Nearest,
    /// As `Nearest`, but a hunk that starts at the top or has no trailing context stays there, as
    /// in `git apply`.
    Anchored,
}

/// `None` if a hunk has no place.
pub fn apply(bytes: &[u8], hunks: &[Hunk], placement: Placement) -> Option<Vec<u8>> {
    let lines: Vec<&[u8]> = bytes.split_inclusive(|&byte| byte == b'\n').collect();
    let (mut result, mut done, mut drift) = (Vec::with_capacity(bytes.len()), 0, 0isize);
    for hunk in hunks {
        let old = hunk.side('-');
        let stated = if old.is_empty() && !lines.is_empty() {
            hunk.old_start
        } else {
            hunk.old_start.saturating_sub(1)
        };
        let last = lines.len().checked_sub(old.len())?;
        let fits = |at: &usize| {
            (done..=last).contains(at) && old.iter().zip(&lines[*at..]).all(|(a, b)| a == b)
        };
        let ends_file = hunk
            .lines
            .iter()
            .rfind(|line| !line.starts_with('\\'))
            .is_some_and(|line| !line.starts_with(' '));
        let at = match placement {
            Placement::Stated => Some(stated.min(lines.len())).filter(fits),
            Placement::Anchored if hunk.old_start <= 1 => {
                Some(0).filter(|at| fits(at) && (!ends_file || last == 0))
            }
            Placement::Anchored if ends_file => Some(last).filter(fits),
            Placement::Anchored | Placement::Nearest => {
                let from = if placement == Placement::Nearest {
                    stated.saturating_add_signed(drift)
                } else {
                    stated
                };
                let from = from.min(last);
                (0..=last)
                    .flat_map(|distance| [Some(from + distance), from.checked_sub(distance)])
                    .flatten()
                    .find(fits)
            }
        }?;
        drift = at as isize - stated.min(lines.len()) as isize;
        result.extend(lines[done..at].concat());
        result.extend(hunk.side('+').concat());
        done = at + old.len();
    }
    result.extend(lines[done..].concat());
    Some(result)
}

/// One file's part of a diff. A name is `None` for `/dev/null`, and still has its `a/` or `b/`.
#[derive(Debug, Default)]
pub struct FilePatch {
    pub old: Option<String>,
    pub new: Option<String>,
    pub hunks: Vec<Hunk>,
    /// The abbreviated blob ids of git's `index` line.
    pub blobs: Option<(String, String)>,
    pub executable: Option<bool>,
    /// Binary, a link, a copy, or cut short: the hunks do not tell the whole change.
    pub incomplete: bool,
}

pub fn parse(text: &str) -> Vec<FilePatch> {
    let mut patches: Vec<FilePatch> = Vec::new();
    let mut lines = text
        .strip_suffix('\n')
        .unwrap_or(text)
        .split('\n')
        .peekable();
    let mut in_git_header = false;
    let name = |text: &str| {
        Some(text.split('\t').next()?.trim_end().to_owned()).filter(|name| name != "/dev/null")
    };
    while let Some(line) = lines.next() {
        if let Some(names) = line.strip_prefix("diff --git ") {
            let split = names.find(" b/").or_else(|| names.find(' ')).unwrap_or(0);
            patches.push(FilePatch {
                old: name(&names[..split]),
                new: name(names[split..].trim()),
                ..FilePatch::default()
            });
            in_git_header = true;
        } else if let Some(old) = line.strip_prefix("--- ")
            && let Some(new) = lines.peek().and_then(|next| next.strip_prefix("+++ "))
        {
            let header = if std::mem::take(&mut in_git_header) {
                patches.pop()
            } else {
                None
            };
            patches.push(FilePatch {
                old: name(old),
                new: name(new),
                ..header.unwrap_or_default()
            });
        } else if let Some(patch) = patches.last_mut() {
            if let Some((mut hunk, mut old, mut new)) = hunk_header(line) {
                while let Some(line) = lines.next_if(|line| belongs(line, &mut old, &mut new)) {
                    hunk.lines
                        .push(if line.is_empty() { " " } else { line }.to_owned());
                }
                patch.incomplete |= old + new > 0;
                patch.hunks.push(hunk);
            } else if in_git_header {
                read_git_header(patch, line);
            }
        }
    }
    patches
}

fn belongs(line: &str, old: &mut usize, new: &mut usize) -> bool {
    let (from_old, from_new) = match line.bytes().next() {
        None | Some(b' ') => (1, 1),
        Some(b'-') => (1, 0),
        Some(b'+') => (0, 1),
        Some(first) => return first == b'\\',
    };
    let owed = *old >= from_old && *new >= from_new;
    if owed {
        (*old, *new) = (*old - from_old, *new - from_new);
    }
    owed
}

fn hunk_header(line: &str) -> Option<(Hunk, usize, usize)> {
    let (old, new) = line
        .strip_prefix("@@ -")?
        .split_once(" @@")?
        .0
        .split_once(" +")?;
    let range = |text: &str| {
        let (start, count) = text.split_once(',').unwrap_or((text, "1"));
        Some((
            start.parse::<u32>().ok()? as usize,
            count.parse::<u32>().ok()? as usize,
        ))
    };
    let ((old_start, old_count), (new_start, new_count)) = (range(old)?, range(new)?);
    Some((
        Hunk {
            old_start,
            new_start,
            lines: Vec::new(),
        },
        old_count,
        new_count,
    ))
}

fn read_git_header(patch: &mut FilePatch, line: &str) {
    if let Some(ids) = line.strip_prefix("index ") {
        let ids = ids.split(' ').next().and_then(|ids| ids.split_once(".."));
        patch.blobs = ids.map(|(old, new)| (old.to_owned(), new.to_owned()));
    } else if let Some(mode) = line
        .strip_prefix("new mode ")
        .or_else(|| line.strip_prefix("new file mode "))
    {
        patch.executable = Some(mode == "100755");
        patch.old = patch.old.take().filter(|_| !line.starts_with("new file"));
    } else if line.starts_with("deleted file mode") {
        patch.new = None;
    }
    patch.incomplete |= line.ends_with(" 120000")
        || ["Binary files", "GIT binary", "copy from"]
            .iter()
            .any(|s| line.starts_with(s));
}

#[cfg(test)]
mod tests {
    use super::*;

    const DIFF: &str = "--- a/f\n+++ b/f\n@@ -2,3 +2,3 @@\n a\n-b\n+B\n c\n";

    #[test]
    fn a_moved_hunk_applies_only_when_moving_is_allowed() {
        let hunks = &parse(DIFF)[0].hunks;
        assert_eq!(apply(b"x\ny\na\nb\nc\n", hunks, Placement::Stated), None);
        assert_eq!(
            apply(b"x\ny\na\nb\nc\n", hunks, Placement::Nearest).unwrap(),
            b"x\ny\na\nB\nc\n"
        );
    }

    #[test]
    fn a_missing_final_newline_is_kept_on_either_side() {
        let patch = parse(
            "--- a/f\n+++ b/f\n@@ -1 +1,2 @@\n-a\n\\ No newline at end of file\n+a\n+b\n\\ No newline at end of file\n",
        );
        assert_eq!(
            apply(b"a", &patch[0].hunks, Placement::Anchored).unwrap(),
            b"a\nb"
        );
        assert_eq!(
            apply(
                b"a\nb",
                &[patch[0].hunks[0].reversed()],
                Placement::Anchored
            )
            .unwrap(),
            b"a"
        );
    }

    #[test]
    fn a_cut_diff_is_marked_incomplete() {
        assert!(!parse(DIFF)[0].incomplete);
        assert!(parse(&DIFF[..DIFF.len() - 3])[0].incomplete);
    }
}
