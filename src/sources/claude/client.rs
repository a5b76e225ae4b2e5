//! How the client turns a file's bytes into text and back, in each release that was measured.

use std::borrow::Cow;

use crate::base::text::version_numbers;

pub const BOM: char = '\u{feff}';
/// The client judges a file's line endings by this much of its start.
const SAMPLE_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Client {
    /// Measured at 1.0.128 and 2.0.77.
    Early,
    /// Measured at 2.1.100 and 2.1.240.
    Middle,
    /// Measured at 2.1.358.
    Late,
}

impl Client {
    /// The behaviours that a release may have: two, if it lies between measured ones that differ.
    pub fn of(version: &str) -> &'static [Self] {
        let numbers = version_numbers(version);
        match numbers[..] {
            [] => &[Self::Late, Self::Middle, Self::Early],
            _ if numbers[..] <= [2, 0, 77][..] => &[Self::Early],
            _ if numbers[..] < [2, 1, 100][..] => &[Self::Middle, Self::Early],
            _ if numbers[..] <= [2, 1, 240][..] => &[Self::Middle],
            _ if numbers[..] < [2, 1, 358][..] => &[Self::Middle, Self::Late],
            _ => &[Self::Late],
        }
    }

    /// The bytes that a Write leaves in place of `old`.
    pub fn write(self, content: &str, old: &[u8], over_crlf: bool) -> Vec<u8> {
        let text = decode(old);
        let mut content = Cow::Borrowed(content);
        if self == Self::Early && (over_crlf || is_mostly_crlf(&text)) && !is_utf16(old) {
            content = content.replace('\n', "\r\n").into();
        }
        if self == Self::Late && text.starts_with(BOM) && !content.starts_with(BOM) {
            content = format!("{BOM}{content}").into();
        }
        encode(content.into_owned(), old)
    }
}

pub fn is_utf16(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\xff\xfe")
}

/// A file's text, with its line endings and BOM.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if !is_utf16(bytes) {
        return str::from_utf8(bytes)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_between_measured_ones_may_behave_as_either() {
        assert_eq!(Client::of("1.0.24"), [Client::Early]);
        assert_eq!(Client::of("2.1.7"), [Client::Middle, Client::Early]);
        assert_eq!(Client::of("2.1.240"), [Client::Middle]);
        assert_eq!(Client::of("3.0.0-beta"), [Client::Late]);
    }

    #[test]
    fn only_early_writes_keep_crlf_and_only_late_ones_the_bom() {
        let old = "\u{feff}a\r\n".as_bytes();
        assert_eq!(Client::Early.write("b\n", old, false), b"b\r\n");
        assert_eq!(Client::Middle.write("b\n", old, false), b"b\n");
        assert_eq!(
            Client::Late.write("b\n", old, false),
            "\u{feff}b\n".as_bytes()
        );
    }
}
