//! Converts between a file's bytes and the text that a transcript shows for them.
//!
//! That text has LF line endings and no byte order mark (BOM), whatever the file has.

use std::borrow::Cow;

use crate::base::text::pattern;

pub const BOM: char = '\u{feff}';
/// The client judges a file's line endings by this much of its start.
const SAMPLE_BYTES: usize = 4096;

pub fn is_utf16(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\xff\xfe")
}

/// A file's text, with its line endings and BOM.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if !is_utf16(bytes) {
        return simdutf8::basic::from_utf8(bytes)
            .map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed);
    }
    let units: Vec<u16> = bytes
        .as_chunks()
        .0
        .iter()
        .map(|&pair| u16::from_le_bytes(pair))
        .collect();
    String::from_utf16_lossy(&units).into()
}

/// `text` in the encoding that `like` has.
pub fn encode(text: String, like: &[u8]) -> Vec<u8> {
    if is_utf16(like) {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    } else {
        text.into_bytes()
    }
}

pub fn with_lf(text: Cow<'_, str>) -> Cow<'_, str> {
    if memchr::memchr(b'\r', text.as_bytes()).is_some() {
        text.replace("\r\n", "\n").into()
    } else {
        text
    }
}

/// Like `mostly_crlf`, but judged by the start of the text alone.
pub fn is_mostly_crlf(text: &str) -> bool {
    mostly_crlf(&text[..text.floor_char_boundary(SAMPLE_BYTES)])
}

pub fn mostly_crlf(text: &str) -> bool {
    2 * text.matches("\r\n").count() > text.matches('\n').count()
}

/// The text that the client shows for these bytes: LF only, and no BOM.
pub fn shown(bytes: &[u8]) -> Cow<'_, str> {
    match with_lf(decode(bytes)) {
        Cow::Borrowed(text) => text.trim_start_matches(BOM).into(),
        Cow::Owned(text) if text.starts_with(BOM) => text.trim_start_matches(BOM).to_owned().into(),
        text => text,
    }
}

/// Whether the client could show `text` for these bytes.
pub fn shows(bytes: &[u8], text: &str) -> bool {
    // Read takes UTF-16 for UTF-8 up to 2.1.240.
    shown(bytes) == shown(text.as_bytes())
        || (is_utf16(bytes) && String::from_utf8_lossy(bytes) == text)
}

/// The likeliest bytes behind the client's `text`, for a file that was last known as `like`.
pub fn bytes_behind(text: &str, like: &[u8]) -> Vec<u8> {
    let old = decode(like);
    let mut text = if is_mostly_crlf(&old) && !text.contains('\r') {
        text.replace('\n', "\r\n")
    } else {
        text.to_owned()
    };
    if old.starts_with(BOM) && !text.starts_with(BOM) {
        text.insert(0, BOM);
    }
    encode(text, like)
}

/// The client's diffs show each tab at the start of a line as two spaces.
pub fn with_tabs_as_in_diff(text: &str) -> Cow<'_, str> {
    pattern!(r"(?m)^\t+").replace_all(text, |tabs: &regex::Captures<'_>| {
        "  ".repeat(tabs[0].len())
    })
}

/// The opposite, for a text that was indented with tabs.
pub fn with_tabs_restored(text: &str) -> Cow<'_, str> {
    pattern!(r"(?m)^(?:  )+").replace_all(text, |spaces: &regex::Captures<'_>| {
        "\t".repeat(spaces[0].len() / 2)
    })
}
