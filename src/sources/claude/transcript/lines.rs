//! Streams a transcript's bytes as JSON objects, and says what could not be read.

use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::base::limits::{DAMAGED_PLACES, RECORD_BYTES};

/// How much of a damaged line is kept to tell what it held.
const REMNANT_BYTES: usize = 4096;
const BUFFER_BYTES: usize = 120 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DamageKind {
    /// The start of a record, cut short.
    Torn,
    Nul,
    Garbled,
    TooLong,
}

#[derive(Clone, Debug)]
pub struct Damage {
    /// Counted from 1.
    pub line: u64,
    pub kind: DamageKind,
    /// The start of what was there.
    pub remnant: String,
    /// No record follows, so this is only an early end.
    pub at_end: bool,
}

impl fmt::Display for DamageKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Torn => formatter.write_str("a record that is cut short"),
            Self::Nul => formatter.write_str("NUL bytes"),
            Self::Garbled => formatter.write_str("text that is not a record"),
            Self::TooLong => write!(formatter, "a record over {} MiB", RECORD_BYTES >> 20),
        }
    }
}

/// Calls `visit` with each record's line number and text, in which lone surrogates are U+FFFD.
///
/// `visit` parses the text and returns whether it could. When it cannot, it must have changed
/// nothing: the line is then taken apart and `visit` is offered each whole record in it.
/// A file that grows meanwhile is read up to the length it had when it was opened.
pub fn read_file(path: &Path, visit: impl FnMut(u64, &str) -> bool) -> io::Result<Vec<Damage>> {
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    read(
        file.take(if metadata.is_file() {
            metadata.len()
        } else {
            u64::MAX
        }),
        visit,
    )
}

/// [`read_file`] for any source of bytes.
pub fn read(source: impl Read, visit: impl FnMut(u64, &str) -> bool) -> io::Result<Vec<Damage>> {
    let mut source = BufReader::with_capacity(BUFFER_BYTES, source);
    if !matches!(source.fill_buf()?, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        return read_utf8(source, visit);
    }
    read_utf8(
        BufReader::new(encoding_rs_io::DecodeReaderBytes::new(source)),
        visit,
    )
}

fn read_utf8(
    mut source: impl BufRead,
    visit: impl FnMut(u64, &str) -> bool,
) -> io::Result<Vec<Damage>> {
    let mut records = Records {
        visit,
        damage: Vec::new(),
        followed_by_record: 0,
        multiline: None,
    };
    let mut line = Vec::new();
    for number in 1.. {
        // Nearly every line is clean and lies whole in the buffer, so it needs no copy.
        let buffer = source.fill_buf()?;
        if let Some(end) =
            memchr::memchr3(b'\n', b'\r', 0, buffer).filter(|&end| buffer[end] == b'\n')
        {
            records.line(number, &buffer[..end]);
            source.consume(end + 1);
            continue;
        }
        match next_line(&mut source, &mut line)? {
            None => break,
            Some(Fit::Whole) => records.line(number, &line),
            Some(Fit::TooLong) => records.report(number, DamageKind::TooLong, &line),
        }
    }
    records.finish_multiline();
    Ok(records.damage)
}

enum Fit {
    Whole,
    TooLong,
}

/// Reads up to a line end. A NUL run counts as one byte, since a power cut can leave gigabytes.
fn next_line(source: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<Option<Fit>> {
    line.clear();
    let mut fit = Fit::Whole;
    loop {
        let buffer = source.fill_buf()?;
        let Some(&first) = buffer.first() else {
            return Ok((!line.is_empty()).then_some(fit));
        };
        if first == 0 {
            let run = buffer
                .iter()
                .position(|&byte| byte != 0)
                .unwrap_or(buffer.len());
            if line.last() != Some(&0) && line.len() < RECORD_BYTES {
                line.push(0);
            }
            source.consume(run);
            continue;
        }
        let stop = memchr::memchr3(b'\n', b'\r', 0, buffer);
        let length = stop.unwrap_or(buffer.len());
        if line.len() + length > RECORD_BYTES {
            fit = Fit::TooLong;
        } else if matches!(fit, Fit::Whole) {
            line.extend_from_slice(&buffer[..length]);
        }
        let ending = stop.map(|at| buffer[at]).filter(|&byte| byte != 0);
        source.consume(length + usize::from(ending.is_some()));
        if ending == Some(b'\r') && source.fill_buf()?.first() == Some(&b'\n') {
            source.consume(1);
        }
        if ending.is_some() {
            return Ok(Some(fit));
        }
    }
}

/// A record that a pretty-printer spread over many lines.
struct MultilineRecord {
    line: u64,
    indent: usize,
    text: Vec<u8>,
}

struct Records<F> {
    visit: F,
    damage: Vec<Damage>,
    /// How many of `damage` are known to have a record after them.
    followed_by_record: usize,
    multiline: Option<MultilineRecord>,
}

impl<F: FnMut(u64, &str) -> bool> Records<F> {
    fn line(&mut self, number: u64, line: &[u8]) {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        let text = line.trim_ascii();
        let indent = line.len() - line.trim_ascii_start().len();
        if let Some(multiline) = &mut self.multiline {
            let starts_another = indent <= multiline.indent && text.starts_with(b"{");
            if !starts_another && multiline.text.len() <= RECORD_BYTES {
                multiline.text.extend_from_slice(text);
                if indent <= multiline.indent && text.starts_with(b"}") {
                    self.finish_multiline();
                }
                return;
            }
            self.finish_multiline();
        }
        match text {
            b"" | b"[" | b"]" | b"\x1a" => {}
            b"{" => {
                self.multiline = Some(MultilineRecord {
                    line: number,
                    indent,
                    text: text.to_vec(),
                })
            }
            _ => self.text(number, text),
        }
    }

    fn finish_multiline(&mut self) {
        if let Some(multiline) = self.multiline.take() {
            self.text(multiline.line, &multiline.text);
        }
    }

    fn text(&mut self, number: u64, text: &[u8]) {
        if self.offer(number, text) {
            return;
        }
        for (index, piece) in text.split(|&byte| byte == 0).enumerate() {
            if index > 0 {
                self.report(number, DamageKind::Nul, b"");
            }
            self.take_apart(number, piece);
        }
    }

    /// Finds the whole records at either end of a line; what lies between them is damage.
    fn take_apart(&mut self, number: u64, mut rest: &[u8]) {
        if rest.starts_with(b"[{") && rest.ends_with(b"}]") {
            rest = &rest[1..rest.len() - 1];
        }
        loop {
            rest = rest.trim_ascii();
            rest = rest.strip_prefix(b",").unwrap_or(rest).trim_ascii();
            match leading_object(rest) {
                Some(length) if self.offer(number, &rest[..length]) => rest = &rest[length..],
                _ => break,
            }
        }
        let mut glued = Vec::new();
        while let Some(start) = trailing_record(rest) {
            glued.push(&rest[start..]);
            rest = &rest[..start];
        }
        if !rest.is_empty() {
            let torn = rest.starts_with(b"{")
                && serde_json::from_slice::<IgnoredAny>(rest).is_err_and(|e| e.is_eof());
            self.report(
                number,
                if torn {
                    DamageKind::Torn
                } else {
                    DamageKind::Garbled
                },
                rest,
            );
        }
        for record in glued.into_iter().rev() {
            if !self.offer(number, record) {
                self.report(number, DamageKind::Garbled, record);
            }
        }
    }

    fn offer(&mut self, number: u64, bytes: &[u8]) -> bool {
        let taken = bytes.starts_with(b"{")
            && simdutf8::basic::from_utf8(bytes)
                .is_ok_and(|text| (self.visit)(number, &without_lone_surrogates(text)));
        if taken {
            self.damage[self.followed_by_record..]
                .iter_mut()
                .for_each(|damage| damage.at_end = false);
            self.followed_by_record = self.damage.len();
        }
        taken
    }

    fn report(&mut self, line: u64, mut kind: DamageKind, mut bytes: &[u8]) {
        // A record that is too long is always listed, since it may be sound and no copy may drop
        // it.
        if self.damage.len() >= DAMAGED_PLACES && kind != DamageKind::TooLong {
            let is_listed = self.damage.len() > DAMAGED_PLACES.max(self.followed_by_record);
            if is_listed {
                return;
            }
            (kind, bytes) = (DamageKind::Garbled, b"");
        }
        let remnant =
            String::from_utf8_lossy(&bytes[..bytes.len().min(REMNANT_BYTES)]).into_owned();
        self.damage.push(Damage {
            line,
            kind,
            remnant,
            at_end: true,
        });
    }
}

fn leading_object(bytes: &[u8]) -> Option<usize> {
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<IgnoredAny>();
    (bytes.starts_with(b"{") && values.next()?.is_ok()).then(|| values.byte_offset())
}

/// Where the record that ends `bytes` starts, found by matching its braces backwards.
fn trailing_record(bytes: &[u8]) -> Option<usize> {
    #[derive(serde::Deserialize)]
    struct Keys<'a> {
        #[serde(borrow, rename = "sessionId")]
        session: Option<&'a RawValue>,
        #[serde(borrow, rename = "type")]
        kind: &'a RawValue,
    }
    if !bytes.ends_with(b"}") {
        return None;
    }
    let (mut depth, mut in_string) = (0usize, false);
    for (at, &byte) in bytes.iter().enumerate().rev() {
        match byte {
            b'"' if bytes[..at]
                .iter()
                .rev()
                .take_while(|&&byte| byte == b'\\')
                .count()
                % 2
                == 0 =>
            {
                in_string = !in_string;
            }
            b'}' if !in_string => depth += 1,
            b'{' if !in_string && depth > 1 => depth -= 1,
            b'{' if !in_string => {
                // A line torn just after one of its own inner objects ends in an object too.
                let keys: Keys<'_> = serde_json::from_slice(&bytes[at..]).ok()?;
                let kind = keys.kind.get();
                let is_record = keys.session.is_some()
                    || kind.starts_with("\"file-history")
                    || kind == "\"call-started\"";
                return is_record.then_some(at);
            }
            _ => {}
        }
    }
    None
}

/// The client writes half a surrogate pair to disk as U+FFFD, and serde_json refuses to read one.
fn without_lone_surrogates(text: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(br"\u"));
    let bytes = text.as_bytes();
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix(r"\u")?, 16).ok();
    let mut mended = Cow::Borrowed(text);
    let mut paired_low = None;
    for at in ESCAPE.find_iter(bytes) {
        let Some(first @ 0xd800..=0xdfff) = unit(at) else {
            continue;
        };
        if paired_low == Some(at)
            || bytes[..at]
                .iter()
                .rev()
                .take_while(|&&byte| byte == b'\\')
                .count()
                % 2
                == 1
        {
            continue;
        }
        if first < 0xdc00 && matches!(unit(at + 6), Some(0xdc00..=0xdfff)) {
            paired_low = Some(at + 6);
        } else {
            mended.to_mut().replace_range(at..at + 6, r"\ufffd");
        }
    }
    mended
}

#[cfg(test)]
mod tests {
    use super::*;

    const A: &str = r#"{"type":"user","sessionId":"s","n":"a"}"#;
    const B: &str = r#"{"type":"user","sessionId":"s","n":"b \"}{\\"}"#;

    fn read_all(bytes: &[u8]) -> (Vec<String>, Vec<(u64, DamageKind, bool)>) {
        let mut names = Vec::new();
        let damage = read(bytes, |_, text| {
            match serde_json::from_str::<serde_json::Value>(text) {
                Ok(record) => {
                    names.push(record["n"].as_str().unwrap().chars().take(3).collect());
                    true
                }
                Err(_) => false,
            }
        });
        (
            names,
            damage
                .unwrap()
                .iter()
                .map(|d| (d.line, d.kind, d.at_end))
                .collect(),
        )
    }

    #[test]
    fn ordinary_variants_read_like_the_clean_file() {
        let value = |text| serde_json::from_str::<serde_json::Value>(text).unwrap();
        let utf16: Vec<u8> = format!("\u{feff}{A}\r\n{B}\r\n")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        let variants = [
            format!("\u{feff}{A}\r\n\r\n  {B}  ").into_bytes(),
            format!("{A}\r{B}\r").into_bytes(),
            format!("{A}{B}").into_bytes(),
            format!("[{A},{B}]").into_bytes(),
            format!("{:#}\n{:#}\n", value(A), value(B)).into_bytes(),
            format!("{:#}\n", serde_json::json!([value(A), value(B)])).into_bytes(),
            utf16,
        ];
        for bytes in variants {
            assert_eq!(
                read_all(&bytes),
                (vec!["a".into(), "b \"".into()], vec![]),
                "{}",
                bytes.escape_ascii()
            );
        }
    }

    #[test]
    fn a_record_glued_to_a_torn_one_is_kept() {
        let (names, damage) = read_all(format!("{A}\n{}{B}\n", &A[..20]).as_bytes());
        assert_eq!(names.len(), 2);
        assert_eq!(damage, [(2, DamageKind::Torn, false)]);
    }

    #[test]
    fn nul_runs_split_records_and_a_torn_tail_is_an_early_end() {
        let (names, damage) = read_all(format!("{A}\0\0\0{B}\n{}\0\0", &A[..9]).as_bytes());
        assert_eq!(names.len(), 2);
        assert_eq!(
            damage,
            [
                (1, DamageKind::Nul, false),
                (2, DamageKind::Torn, true),
                (2, DamageKind::Nul, true)
            ]
        );
    }

    #[test]
    fn only_lone_surrogates_are_replaced() {
        assert_eq!(
            without_lone_surrogates(r"\ud83d\ude00 \ud83d \\ud83d \ude00"),
            r"\ud83d\ude00 \ufffd \\ud83d \ufffd"
        );
    }

    #[test]
    fn a_record_past_the_limit_costs_only_itself() {
        let huge = io::repeat(b'x').take(RECORD_BYTES as u64 + 1);
        let mut seen = 0;
        let damage = read(huge.chain(format!("\n{A}\n").as_bytes()), |_, _| {
            seen += 1;
            true
        });
        assert_eq!((seen, damage.unwrap()[0].kind), (1, DamageKind::TooLong));
    }
}
