//! Writes the patches that `git diff` would write, and that `git apply` takes.

use std::collections::HashMap;
use std::fmt::Write as _;

use anyhow::{Context, Result};
use git2::{DiffOptions, Patch};
use serde::Serialize;

use super::object::{Format, Id, Kind, mode};
use crate::base::limits::RENAME_PAIRS;
use crate::base::text::common_ends;

/// Like git, we take a removed and an added file for one if they share this much.
const RENAME_SIMILARITY_PERCENT: usize = 50;

/// A file before or after a change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Side {
    /// Relative, with `/`.
    pub path: String,
    /// For a symbolic link, its target.
    pub bytes: Vec<u8>,
    /// One of the constants in `git::object::mode`.
    pub mode: u32,
}

/// What happened to one file. A side is `None` where the file does not exist.
#[derive(Clone, Debug)]
pub struct FileChange {
    pub old: Option<Side>,
    pub new: Option<Side>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct LineCounts {
    pub added: usize,
    pub removed: usize,
}

impl LineCounts {
    /// `None` if either side is binary.
    pub fn between(old: &[u8], new: &[u8]) -> Option<Self> {
        if is_binary(old) || is_binary(new) {
            return None;
        }
        // Leaving out the lines that both share at either end makes a small edit of a large file cheap.
        let (start, end) = common_ends(old, new);
        let start = memchr::memrchr(b'\n', &old[..start]).map_or(0, |at| at + 1);
        let end = memchr::memchr(b'\n', &old[old.len() - end..]).map_or(0, |at| end - at - 1);
        let (old, new) = (&old[start..old.len() - end], &new[start..new.len() - end]);
        let mut options = DiffOptions::new();
        let patch = Patch::from_buffers(old, None, new, None, Some(options.force_text(true)));
        let (_, added, removed) = patch.ok()?.line_stats().ok()?;
        Some(Self { added, removed })
    }
}

impl std::ops::Add for LineCounts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            added: self.added + other.added,
            removed: self.removed + other.removed,
        }
    }
}

/// Git's own test: a NUL byte near the start.
pub fn is_binary(bytes: &[u8]) -> bool {
    memchr::memchr(0, &bytes[..bytes.len().min(8000)]).is_some()
}

impl FileChange {
    /// The file's name after the change, or before it if it was removed.
    pub fn path(&self) -> &str {
        let side = self.new.as_ref().or(self.old.as_ref());
        side.map_or("", |side| &side.path)
    }

    /// `None` for a binary file.
    pub fn line_counts(&self) -> Option<LineCounts> {
        LineCounts::between(bytes_of(self.old.as_ref()), bytes_of(self.new.as_ref()))
    }
}

/// The patch of all `changes`. `format` is that of the repository which is to take it.
pub fn write(changes: &[FileChange], format: Format) -> Result<Vec<u8>> {
    let mut patch = Vec::new();
    for change in changes.iter().filter(|change| change.old != change.new) {
        let (old, new) = (change.old.as_ref(), change.new.as_ref());
        let is_link = |side: &Side| side.mode == mode::LINK;
        if old.zip(new).is_some_and(|(a, b)| is_link(a) != is_link(b)) {
            // Git has no way to say that a file became a link, but as a removal and an addition.
            patch.extend(file_patch(old, None, format)?);
            patch.extend(file_patch(None, new, format)?);
        } else {
            patch.extend(file_patch(old, new, format)?);
        }
    }
    Ok(patch)
}

/// Joins each removed file with an added one that has the same or similar content.
pub fn with_renames(changes: Vec<FileChange>) -> Vec<FileChange> {
    let (mut removed, mut added, mut result) = (Vec::new(), Vec::new(), Vec::new());
    for change in changes {
        match (change.old, change.new) {
            (Some(old), None) => removed.push(Some(old)),
            (None, Some(new)) => added.push(new),
            (old, new) => result.push(FileChange { old, new }),
        }
    }
    let mut sources: Vec<Option<Side>> = vec![None; added.len()];
    for (new, source) in added.iter().zip(&mut sources) {
        let is_same = |old: &mut Side| can_be_renamed(old, new) && old.bytes == new.bytes;
        *source = removed.iter_mut().find_map(|old| old.take_if(is_same));
    }
    if added.len() * removed.len() <= RENAME_PAIRS {
        for (new, source) in added.iter().zip(&mut sources) {
            *source = source
                .take()
                .or_else(|| take_most_similar(&mut removed, new));
        }
    }
    for (new, old) in added.into_iter().zip(sources) {
        let new = Some(new);
        result.push(FileChange { old, new });
    }
    let left = removed.into_iter().filter(Option::is_some);
    result.extend(left.map(|old| FileChange { old, new: None }));
    result.sort_by(|a, b| a.path().cmp(b.path()));
    result
}

fn can_be_renamed(old: &Side, new: &Side) -> bool {
    !old.bytes.is_empty() && old.mode != mode::LINK && new.mode != mode::LINK
}

fn take_most_similar(removed: &mut [Option<Side>], new: &Side) -> Option<Side> {
    let score = |old: &Option<Side>| match old {
        Some(old) if can_be_renamed(old, new) => similarity(&old.bytes, &new.bytes),
        _ => 0,
    };
    let best = removed.iter_mut().max_by_key(|old| score(old))?;
    if score(best) < RENAME_SIMILARITY_PERCENT {
        return None;
    }
    best.take()
}

/// How much of the larger side lies in lines that both have, in percent.
fn similarity(old: &[u8], new: &[u8]) -> usize {
    let mut unmatched: HashMap<&[u8], usize> = HashMap::new();
    for line in old.split_inclusive(|&byte| byte == b'\n') {
        *unmatched.entry(line).or_default() += 1;
    }
    let mut shared = 0;
    for line in new.split_inclusive(|&byte| byte == b'\n') {
        if let Some(left @ 1..) = unmatched.get_mut(line) {
            *left -= 1;
            shared += line.len();
        }
    }
    shared * 100 / old.len().max(new.len()).max(1)
}

fn bytes_of(side: Option<&Side>) -> &[u8] {
    side.map_or(&[], |side| &side.bytes)
}

fn file_patch(old: Option<&Side>, new: Option<&Side>, format: Format) -> Result<Vec<u8>> {
    let (Some(first), Some(last)) = (old.or(new), new.or(old)) else {
        return Ok(Vec::new());
    };
    let (old_bytes, new_bytes) = (bytes_of(old), bytes_of(new));
    let (old_name, new_name) = (quoted("a/", &first.path), quoted("b/", &last.path));
    let mut header = format!("diff --git {old_name} {new_name}\n");
    match (old, new) {
        (None, _) => writeln!(header, "new file mode {:o}", last.mode)?,
        (_, None) => writeln!(header, "deleted file mode {:o}", first.mode)?,
        _ if first.mode != last.mode => writeln!(
            header,
            "old mode {:o}\nnew mode {:o}",
            first.mode, last.mode
        )?,
        _ => {}
    }
    if first.path != last.path {
        let percent = similarity(old_bytes, new_bytes);
        writeln!(header, "similarity index {percent}%")?;
        writeln!(header, "rename from {}", quoted("", &first.path))?;
        writeln!(header, "rename to {}", quoted("", &last.path))?;
    }
    let is_in_both = old.is_some() && new.is_some();
    if is_in_both && old_bytes == new_bytes {
        return Ok(header.into_bytes());
    }

    let has_binary_side = is_binary(old_bytes) || is_binary(new_bytes);
    let [old_id, new_id] = [old, new].map(|side| {
        let id = side.map_or(Id::null(format), |it| Id::of(format, Kind::Blob, &it.bytes));
        // Git applies a binary patch only if it has the full ids.
        if has_binary_side {
            id.to_string()
        } else {
            id.short()
        }
    });
    write!(header, "index {old_id}..{new_id}")?;
    if is_in_both && first.mode == last.mode {
        write!(header, " {:o}", last.mode)?;
    }
    header.push('\n');
    if old_bytes == new_bytes {
        return Ok(header.into_bytes());
    }

    let mut options = DiffOptions::new();
    let body = if has_binary_side {
        options.force_binary(true).show_binary(true);
        printed_from("GIT binary patch\n", old_bytes, new_bytes, options)?
    } else {
        writeln!(header, "--- {}", label(old, &old_name))?;
        writeln!(header, "+++ {}", label(new, &new_name))?;
        options.force_text(true).indent_heuristic(true);
        printed_from("@@ -", old_bytes, new_bytes, options)?
    };
    Ok([header.into_bytes(), body].concat())
}

/// A tab shows where a name with a space ends.
fn label(side: Option<&Side>, name: &str) -> String {
    match side {
        None => "/dev/null".to_owned(),
        Some(_) if name.contains(' ') => format!("{name}\t"),
        Some(_) => name.to_owned(),
    }
}

/// What libgit2 prints from `start` on. Its header is of no use, since it knows no modes.
fn printed_from(start: &str, old: &[u8], new: &[u8], mut options: DiffOptions) -> Result<Vec<u8>> {
    let printed = Patch::from_buffers(old, None, new, None, Some(&mut options))?.to_buf()?;
    let at = memchr::memmem::find(&printed, start.as_bytes());
    Ok(printed[at.context("libgit2 found no difference")?..].to_vec())
}

/// A name as git writes it: in quotes and with C's escapes, if it is anything but plain ASCII.
fn quoted(prefix: &str, path: &str) -> String {
    let mut escaped = String::new();
    for byte in path.bytes() {
        match byte {
            b'"' => escaped += "\\\"",
            b'\\' => escaped += r"\\",
            b'\t' => escaped += r"\t",
            b'\n' => escaped += r"\n",
            b' '..=b'~' => escaped.push(char::from(byte)),
            _ => escaped += &format!(r"\{byte:03o}"),
        }
    }
    if escaped == path {
        format!("{prefix}{path}")
    } else {
        format!("\"{prefix}{escaped}\"")
    }
}
