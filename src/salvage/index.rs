//! The entries of an index and of a commit, as git lists them.

use std::io::Write;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::disk::{self, FileStat};
use super::plumbing::{records, split_once};
use super::raw_path::RawPath;
use crate::git::object::mode::{EXECUTABLE, FOLDER, LINK, PLAIN, SUBMODULE};
use crate::git::object::{Format, Id};
use crate::git::runner::{Git, supported_version};

const INTENT_TO_ADD: u32 = 1 << 29;

/// One entry of an index or a tree. A sparse index has one entry, named `folder/`, for a whole tree
/// outside its cone.
#[derive(Clone, Debug)]
pub(super) struct IndexEntry {
    pub path: RawPath,
    pub mode: u32,
    pub id: Id,
    /// 0, or 1 to 3 in a conflict.
    pub stage: u8,
    pub skip_worktree: bool,
    pub intent_to_add: bool,
    pub assume_unchanged: bool,
    /// The low 32 bits of ctime, its nanoseconds, mtime, its nanoseconds, inode and size.
    seen: Option<[u32; 6]>,
}

impl IndexEntry {
    pub fn new(path: RawPath, mode: u32, id: Id) -> Self {
        Self {
            path,
            mode,
            id,
            stage: 0,
            skip_worktree: false,
            intent_to_add: false,
            assume_unchanged: false,
            seen: None,
        }
    }

    /// Whether the file's metadata still matches what git cached. A file from the same second as
    /// the index, or later, never counts as untouched (git's "racily clean" case).
    pub fn is_untouched(&self, stat: &FileStat, index_time: i64) -> bool {
        let FileStat {
            changed,
            modified,
            inode,
            bytes,
            ..
        } = *stat;
        let now = [
            changed.0,
            changed.1,
            modified.0,
            modified.1,
            inode as i64,
            bytes as i64,
        ]
        .map(|field| field as u32);
        self.seen == Some(now) && modified.0.max(changed.0) < index_time && bytes > 0
    }

    /// Whether a checkout of the index puts a file or a link here.
    pub fn is_checked_out(&self) -> bool {
        self.stage == 0
            && !self.skip_worktree
            && !self.intent_to_add
            && ![SUBMODULE, FOLDER].contains(&self.mode)
    }

    pub fn same_object(&self, other: &Self) -> bool {
        (self.mode, &self.id) == (other.mode, &other.id)
    }
}

/// Sorted by path, then by stage.
#[derive(Clone, Debug, Default)]
pub(super) struct EntryList(pub Vec<IndexEntry>);

impl EntryList {
    /// The index that `git` would use. `--debug` may change its form; files are then hashed
    /// instead.
    pub fn of_index(git: Git) -> Result<Self> {
        let listed = git
            .args(["ls-files", "-z", "--stage", "-v", "--debug"])
            .args(sparse_flag()?)
            .run()?;
        let mut entries = Vec::new();
        let mut rest = listed.as_slice();
        while let Some((record, after)) = split_once(rest, 0) {
            rest = after;
            while let Some((_, next)) = split_once(rest, b'\n').filter(|_| rest.starts_with(b"  "))
            {
                rest = next;
            }
            entries.push((record, &after[..after.len() - rest.len()]));
        }
        let parse = |(record, details): (&[u8], &[u8])| {
            let mut item = parse_entry(record.get(2..)?)?;
            item.skip_worktree = record[0].eq_ignore_ascii_case(&b'S');
            item.assume_unchanged = record[0].is_ascii_lowercase();
            read_details(details, &mut item);
            Some(item)
        };
        entries
            .into_par_iter()
            .map(parse)
            .collect::<Option<_>>()
            .map(Self)
            .context("git's listing of the index could not be read")
    }

    /// Rejects impossible entries, since git lists a damaged index without complaint.
    pub fn checked(self) -> Result<Self> {
        let sound = |item: &IndexEntry| {
            !item.path.0.is_empty()
                && [PLAIN, EXECUTABLE, LINK, SUBMODULE, FOLDER].contains(&item.mode)
        };
        ensure!(
            self.0.iter().all(sound) && self.0.is_sorted_by_key(|item| &item.path),
            "its entries are damaged"
        );
        Ok(self)
    }

    /// The stages that `git checkout -m` can bring back after a conflict was resolved.
    pub fn of_resolved_conflicts(git: Git) -> Result<Self> {
        let listed = git
            .args(["ls-files", "-z", "--resolve-undo"])
            .args(sparse_flag()?)
            .run()?;
        Ok(Self(records(&listed).filter_map(parse_entry).collect()))
    }

    /// A commit's files, and its folders as `folder/`.
    pub fn of_commit(git: Git, commit: &Id) -> Result<Self> {
        let listed = git
            .args([
                "ls-tree",
                "-r",
                "-t",
                "-z",
                "--full-tree",
                &commit.to_string(),
            ])
            .run()?;
        let item = |record: &[u8]| {
            let (fields, path) = split_once(record, b'\t')?;
            let mut fields = str::from_utf8(fields).ok()?.split(' ');
            let mode = u32::from_str_radix(fields.next()?, 8).ok()?;
            let path = if mode == FOLDER {
                RawPath::from(path).join("")
            } else {
                path.into()
            };
            Some(IndexEntry::new(path, mode, Id::parse(fields.nth(1)?)?))
        };
        let mut items: Vec<IndexEntry> = records(&listed).filter_map(item).collect();
        items.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(Self(items))
    }

    /// The entries that are still whole at the start of a damaged index of version 2 or 3.
    pub fn rescued_from(bytes: &[u8], format: Format) -> Self {
        let word = |bytes: &[u8], at: usize| {
            Some(u32::from_be_bytes(bytes.get(at..at + 4)?.try_into().ok()?))
        };
        let mut rest = bytes
            .get(12..)
            .filter(|_| matches!(word(bytes, 4), Some(2 | 3)))
            .unwrap_or_default();
        let next = || {
            let flags_at = 40 + format.id_bytes();
            let (mode, flags) = (word(rest, 24)?, word(rest, flags_at - 2)? & 0xffff);
            let path_at = flags_at + if flags & 0x4000 == 0 { 2 } else { 4 };
            let (path, _) = split_once(rest.get(path_at..)?, 0)?;
            let sound = [PLAIN, EXECUTABLE, LINK, SUBMODULE].contains(&mode)
                && path.len().min(0xfff) == flags as usize & 0xfff;
            let item = IndexEntry {
                stage: (flags >> 12) as u8 & 3,
                ..IndexEntry::new(path.into(), mode, Id::from_bytes(&rest[40..flags_at]))
            };
            rest = rest
                .get((path_at + path.len() + 8) & !7..)
                .unwrap_or_default();
            sound.then_some(item)
        };
        Self(std::iter::from_fn(next).collect())
    }

    /// The positions of everything below `folder`.
    pub fn below(&self, folder: &RawPath) -> Range<usize> {
        let prefix = folder.join("");
        let start = self.0.partition_point(|item| item.path < prefix);
        start..start + self.0[start..].partition_point(|item| item.path.0.starts_with(&prefix.0))
    }

    /// The position of the first entry for `path`, looked for `within` a range.
    pub fn position(&self, path: &RawPath, within: Range<usize>) -> Option<usize> {
        let at = within.start + self.0[within].partition_point(|item| item.path < *path);
        self.0.get(at).filter(|item| item.path == *path).map(|_| at)
    }

    /// The positions of the entries that `base` does not have. Both are sorted, so one pass finds
    /// them.
    pub fn differing_from(&self, base: &Self) -> Vec<usize> {
        let mut rest = base.0.iter().peekable();
        let differs = |&at: &usize| {
            let item = &self.0[at];
            while rest.next_if(|old| old.path < item.path).is_some() {}
            item.stage != 0
                || !rest
                    .peek()
                    .is_some_and(|old| old.path == item.path && old.same_object(item))
        };
        (0..self.0.len()).filter(differs).collect()
    }

    pub fn get(&self, path: &RawPath) -> Option<&IndexEntry> {
        self.position(path, 0..self.0.len()).map(|at| &self.0[at])
    }
}

/// Keeps `git ls-files` from expanding a sparse index. An older git always expands it.
fn sparse_flag() -> Result<Option<&'static str>> {
    Ok((supported_version()? >= (2, 35)).then_some("--sparse"))
}

/// Verifies the index's checksum, which git itself skips when it reads an index.
pub(super) fn verify_checksum(index: Option<&Vec<u8>>, format: Format) -> Result<()> {
    let split =
        index.and_then(|bytes| bytes.split_at_checked(bytes.len().checked_sub(format.id_bytes())?));
    // With `index.skipHash` the checksum is all zeros.
    if let Some((content, checksum)) =
        split.filter(|(_, checksum)| checksum.iter().any(|&byte| byte != 0))
    {
        ensure!(
            disk::git_hash(format, content)?.as_bytes() == checksum,
            "its checksum is wrong"
        );
    }
    Ok(())
}

/// As `git ls-files -z --stage` prints entries, and `git update-index -z --index-info` reads them.
pub(super) fn serialize<'a>(items: impl IntoIterator<Item = &'a IndexEntry>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for IndexEntry {
        mode,
        id,
        stage,
        path,
        ..
    } in items
    {
        let _ = write!(bytes, "{mode:06o} {id} {stage}\t");
        bytes.extend_from_slice(&path.0);
        bytes.push(0);
    }
    bytes
}

pub(super) fn parse_entry(record: &[u8]) -> Option<IndexEntry> {
    let (fields, path) = split_once(record, b'\t')?;
    let mut fields = str::from_utf8(fields).ok()?.split(' ');
    let item = IndexEntry::new(
        path.into(),
        u32::from_str_radix(fields.next()?, 8).ok()?,
        Id::parse(fields.next()?)?,
    );
    Some(IndexEntry {
        stage: fields.next()?.parse().ok()?,
        ..item
    })
}

fn read_details(text: &[u8], item: &mut IndexEntry) -> Option<()> {
    let mut words = str::from_utf8(text).ok()?.split_ascii_whitespace();
    let mut value = |label: &str| words.find(|word| *word == label).and_then(|_| words.next());
    let (changed, modified) = (
        value("ctime:")?.split_once(':')?,
        value("mtime:")?.split_once(':')?,
    );
    let fields = [
        changed.0,
        changed.1,
        modified.0,
        modified.1,
        value("ino:")?,
        value("size:")?,
    ];
    item.intent_to_add = u32::from_str_radix(value("flags:")?, 16).ok()? & INTENT_TO_ADD != 0;
    let mut seen = [0; 6];
    for (number, field) in seen.iter_mut().zip(fields) {
        *number = field.parse().ok()?;
    }
    item.seen = Some(seen);
    Some(())
}
