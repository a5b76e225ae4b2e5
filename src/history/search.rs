//! Finds text in the versions of a project's files, and in prompts.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::Serialize;

use super::{FileHistory, Query};
use crate::base::paths::AbsPath;
use crate::base::secrets;
use crate::facts::Time;
use crate::model::status::FileStatus;
use crate::sources::claude::transcript::hits::FoundPrompt;

/// How much of a long line is kept before a match, and in all.
const BYTES_BEFORE_MATCH: usize = 30;
const LINE_BYTES: usize = 300;
/// How the lines start that mark the gaps in a partial version.
const GAP_MARK: &[u8] = b"[ccrecover: ";

/// One file in which some version has the text.
#[derive(Clone, Serialize)]
pub struct FileMatch {
    pub project: String,
    /// From the project's root, or absolute if it lies outside.
    pub path: String,
    #[serde(skip)]
    pub absolute_path: AbsPath,
    /// The number of the last whole version with the text, or else of the last partial one.
    pub version: usize,
    pub status: FileStatus,
    /// The matching line, with secrets masked.
    pub line: String,
    /// `None` in a partial version.
    pub line_number: Option<usize>,
    pub appeared: Step,
    /// `None` if no version is known to have lost it.
    pub vanished: Option<Step>,
    pub on_disk: OnDisk,
}

#[derive(Clone, Serialize)]
pub struct Step {
    pub version: usize,
    pub time: Time,
    pub cause: String,
}

/// From the most to the least alarming.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum OnDisk {
    TextGone,
    FileGone,
    Present,
}

#[derive(Clone, Serialize)]
pub struct PromptMatch {
    pub project: String,
    pub session: String,
    pub time: Time,
    /// The matching line, with secrets masked.
    pub line: String,
}

impl FileHistory<'_> {
    pub fn search(self, query: &Query) -> Option<FileMatch> {
        let (list, mut cursor) = (self.list(), self.versions.cursor());
        let holding: Vec<usize> = (0..list.len())
            .filter(|&index| {
                let text = cursor.seek_known_text(index);
                text.and_then(|text| matching_line(query, text)).is_some()
            })
            .collect();
        let (first, last) = (*holding.first()?, *holding.last()?);
        let last_whole = holding.iter().rfind(|&&index| list[index].size.is_some());
        let best = self.surest_copy(*last_whole.unwrap_or(&last));
        let text = cursor.seek_known_text(best)?;
        let line = matching_line(query, text)?;
        let lines_before = memchr::memchr_iter(b'\n', &text[..line.start]).count();
        let step = |index: usize| Step {
            version: index + 1,
            time: list[index].call_context.time,
            cause: self.cause(index),
        };
        let lacks_it = |&index: &usize| list[index].size.is_some() || self.is_deleted(index);
        Some(FileMatch {
            project: self.history.project().spelled.clone(),
            path: self.name().to_owned(),
            absolute_path: self.path.clone(),
            version: best + 1,
            status: list[best].status,
            line: excerpt(query, &text[line], &self.history.prompt_secrets),
            line_number: last_whole.map(|_| lines_before + 1),
            appeared: step(first),
            vanished: (last + 1..list.len()).find(lacks_it).map(step),
            on_disk: match self.on_disk() {
                None => OnDisk::FileGone,
                Some(file) if query.find(&file.bytes, 0).is_some() => OnDisk::Present,
                Some(_) => OnDisk::TextGone,
            },
        })
    }
}

impl FileMatch {
    /// Puts what the disk lacks first, and within that the most recent.
    pub fn sort(matches: &mut [Self]) {
        matches.sort_by_key(|found| {
            let latest = found.vanished.as_ref().unwrap_or(&found.appeared).time;
            (found.on_disk, std::cmp::Reverse(latest))
        });
    }
}

impl PromptMatch {
    /// The matches among `prompts`, latest first. Secrets are masked before the search.
    pub fn among(prompts: &[FoundPrompt], query: &Query) -> Vec<Self> {
        let texts = prompts.iter().map(|prompt| &prompt.text);
        let tokens: BTreeSet<String> = texts.flat_map(|text| secrets::in_prompt(text)).collect();
        let search = |prompt: &FoundPrompt| {
            let text = secrets::mask_tokens(&secrets::mask_prompt(&prompt.text), &tokens);
            let line = matching_line(query, text.as_bytes())?;
            Some(Self {
                project: prompt.cwd.clone(),
                session: prompt.session.clone(),
                time: prompt.time,
                line: excerpt(query, &text.as_bytes()[line], &tokens),
            })
        };
        let mut matches: Vec<Self> = prompts.iter().filter_map(search).collect();
        matches.sort_by_key(|found| std::cmp::Reverse(found.time));
        // A forked session repeats its parent's prompts.
        matches.dedup_by(|a, b| a.time == b.time && a.line == b.line);
        matches
    }
}

/// The line in which the first match starts.
fn matching_line(query: &Query, text: &[u8]) -> Option<Range<usize>> {
    let mut from = 0;
    while from <= text.len() {
        let at = query.find(text, from)?.start;
        let start = memchr::memrchr(b'\n', &text[..at]).map_or(0, |newline| newline + 1);
        let end = memchr::memchr(b'\n', &text[at..]).map_or(text.len(), |rest| at + rest);
        if !text[start..].starts_with(GAP_MARK) {
            return Some(start..end);
        }
        from = end + 1;
    }
    None
}

/// A line with its secrets masked, and cut so that the match is near its start.
fn excerpt(query: &Query, line: &[u8], tokens: &BTreeSet<String>) -> String {
    let line = secrets::mask_tokens(String::from_utf8_lossy(line).trim(), tokens);
    let at = query.find(line.as_bytes(), 0).map_or(0, |it| it.start);
    let start = if at > 2 * BYTES_BEFORE_MATCH {
        line.floor_char_boundary(at - BYTES_BEFORE_MATCH)
    } else {
        0
    };
    let kept = &line[start..line.floor_char_boundary(start + LINE_BYTES)];
    format!("{}{kept}", if start > 0 { "…" } else { "" })
}
