//! Searches the raw bytes of transcripts, so that only those which hold some text are replayed.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use regex::bytes::Regex;

use super::raw::{RawRecord, decode};
use super::{lines, prompt};
use crate::base::text::pattern;
use crate::facts::Time;

/// Small enough to stay in the processor's cache between the read and the search.
const CHUNK_BYTES: usize = 64 * 1024;
/// How much of a text is looked for, and the most that it can take up in a record.
const NEEDLE_CHARS: usize = 32;
const OVERLAP_BYTES: usize = NEEDLE_CHARS * 12;
/// A shorter stretch of plain characters is in too many records to choose by.
const SHORTEST_PLAIN_RUN: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Case {
    Exact,
    Ignored,
}

/// Matches a record that holds a text, however JSON escaped it. It may match others too.
pub struct RawPattern(Regex);

/// The records of one transcript that a pattern matched.
#[derive(Default)]
pub struct Hits {
    pub calls: BTreeSet<CallHit>,
    pub prompts: Vec<FoundPrompt>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct CallHit {
    /// Empty if the record does not name it.
    pub cwd: String,
    /// The file that the record is about, if it names one.
    pub file: Option<String>,
    /// The match is in what the tool was given, and not only in what it showed.
    pub is_in_request: bool,
}

/// A whole prompt. Its secrets are not masked yet.
pub struct FoundPrompt {
    pub cwd: String,
    pub session: String,
    pub time: Time,
    pub text: String,
}

impl RawPattern {
    pub fn any_of(texts: &[String], case: Case) -> anyhow::Result<Self> {
        let choices: Vec<String> = texts.iter().map(|text| in_json(text, case)).collect();
        let flags = match case {
            Case::Exact => "(?-u)",
            Case::Ignored => "(?i-u)",
        };
        Ok(Self(Regex::new(&format!("{flags}{}", choices.join("|")))?))
    }

    /// Parses only the records that match, and nothing of a file that has none.
    pub fn hits_in(&self, path: &Path) -> io::Result<Hits> {
        let mut hits = Hits::default();
        if self.is_in_stream(File::open(path)?)? {
            lines::read_file(path, |_, text| {
                !self.0.is_match(text.as_bytes())
                    || RawRecord::parse(text)
                        .map(|record| self.add(&record, text, &mut hits))
                        .is_some()
            })?;
        }
        Ok(hits)
    }

    pub fn is_in(&self, record: &str) -> bool {
        self.0.is_match(record.as_bytes())
    }

    pub fn is_in_stream(&self, mut file: impl Read) -> io::Result<bool> {
        let mut buffer = vec![0; OVERLAP_BYTES + CHUNK_BYTES];
        let mut kept = 0;
        loop {
            let end = kept + file.read(&mut buffer[kept..])?;
            if end == kept {
                return Ok(false);
            }
            let is_utf16 = matches!(buffer[..end], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
            if is_utf16 || self.0.is_match(&buffer[..end]) {
                return Ok(true);
            }
            kept = end.min(OVERLAP_BYTES);
            buffer.copy_within(end - kept..end, 0);
        }
    }

    fn add(&self, record: &RawRecord<'_>, text: &str, hits: &mut Hits) {
        let cwd: String = decode(record.cwd).unwrap_or_default();
        if let Some(text) = prompt::of(record) {
            return hits.prompts.push(FoundPrompt {
                cwd,
                session: decode(record.session_id).unwrap_or_default(),
                time: decode(record.timestamp).unwrap_or_default(),
                text,
            });
        }
        let message = record.message.as_ref().and_then(|it| it.as_object());
        let blocks = message.map(|it| it.content.objects()).unwrap_or_default();
        let inputs = blocks.iter().map(|block| block.input).chain([record.input]);
        let is_in_request = text.contains("<bash-input>")
            || inputs
                .flatten()
                .any(|input| self.0.is_match(input.get().as_bytes()));
        let may_show_a_file = blocks.iter().any(|block| block.tool_use_id.is_some())
            || record.attachment.is_some()
            || record.data.is_some();
        if is_in_request || may_show_a_file {
            let named = pattern!(
                r#""(?:file_path|filePath|notebook_path|filename)": ?("(?:[^"\\]|\\.)*")"#
            );
            let file = named
                .captures(text)
                .and_then(|found| serde_json::from_str(&found[1]).ok());
            hits.calls.insert(CallHit {
                cwd,
                file,
                is_in_request,
            });
        }
    }
}

/// A pattern for a part of `text`, as it may be spelled inside a JSON string.
fn in_json(text: &str, case: Case) -> String {
    // Some writer of JSON escapes each of the others.
    let is_plain = |c: char| matches!(c, ' '..='~') && !r#""\/<>&'"#.contains(c);
    let longest = text.split(|c| !is_plain(c)).max_by_key(|run| run.len());
    // One line at most, since a Read puts a number before each.
    let line = || text.lines().max_by_key(|line| line.len());
    let part = longest
        .filter(|run| run.len() >= SHORTEST_PLAIN_RUN)
        .or_else(line);
    let spellings = |c: char| {
        if is_plain(c) {
            return regex::escape(&c.to_string());
        }
        let mut forms = BTreeSet::from([c]);
        if case == Case::Ignored {
            forms.extend(c.to_uppercase().chain(c.to_lowercase()));
        }
        let forms: Vec<String> = forms.into_iter().map(escaped_forms).collect();
        format!("(?:{})", forms.join("|"))
    };
    let chars = part.unwrap_or_default().chars().take(NEEDLE_CHARS);
    chars.map(spellings).collect()
}

/// Alternatives for a character itself, its `\u` escape, and its short escape such as `\"` or `\t`.
fn escaped_forms(c: char) -> String {
    let itself: String = c
        .to_string()
        .bytes()
        .map(|byte| format!(r"\x{byte:02x}"))
        .collect();
    let units: String = c
        .encode_utf16(&mut [0; 2])
        .iter()
        .map(|unit| format!(r"\\u{unit:04x}"))
        .collect();
    let short = if c.is_ascii() { r"|\\." } else { "" };
    format!("{itself}|(?i:{units}){short}")
}
