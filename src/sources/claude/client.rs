//! The generations of the client that treat a file's bytes differently, and what a Write leaves in
//! each.

use std::borrow::Cow;

use super::version::ClientVersion;
use crate::facts::Write;
use crate::sources::text_view::{BOM, decode, encode, is_mostly_crlf, is_utf16};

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
        let version = ClientVersion::parse(version);
        match version {
            _ if version.is_unknown() => &[Self::Late, Self::Middle, Self::Early],
            _ if version <= ClientVersion::new(2, 0, 77) => &[Self::Early],
            _ if version < ClientVersion::new(2, 1, 100) => &[Self::Middle, Self::Early],
            _ if version <= ClientVersion::new(2, 1, 240) => &[Self::Middle],
            _ if version < ClientVersion::new(2, 1, 358) => &[Self::Middle, Self::Late],
            _ => &[Self::Late],
        }
    }

    /// The bytes that a Write leaves in place of `old`.
    pub fn write(self, write: &Write, old: &[u8]) -> Vec<u8> {
        let text = decode(old);
        let mut content = Cow::Borrowed(write.content.as_str());
        if self == Self::Early && (write.over_crlf || is_mostly_crlf(&text)) && !is_utf16(old) {
            content = content.replace('\n', "\r\n").into();
        }
        if self == Self::Late && text.starts_with(BOM) && !content.starts_with(BOM) {
            content = format!("{BOM}{content}").into();
        }
        encode(content.into_owned(), old)
    }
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
        let write = Write {
            content: "b\n".to_owned(),
            ..Write::default()
        };
        assert_eq!(Client::Early.write(&write, old), b"b\r\n");
        assert_eq!(Client::Middle.write(&write, old), b"b\n");
        assert_eq!(Client::Late.write(&write, old), "\u{feff}b\n".as_bytes());
    }
}
