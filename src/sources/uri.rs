//! The URIs by which Codex and editors name files.

use percent_encoding::percent_decode_str;

use crate::base::paths::is_windows;

pub struct Uri<'a> {
    pub scheme: &'a str,
    /// The host, still percent-encoded. It is empty if there is none.
    pub authority: &'a str,
    /// Decoded, and without the slash that stands before a Windows drive.
    pub path: String,
}

impl<'a> Uri<'a> {
    /// `None` for anything but a URI with an absolute path.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (scheme, rest) = text.split_once(':')?;
        let (authority, path) = match rest.strip_prefix("//") {
            Some(rest) => rest.split_at(rest.find('/')?),
            None => ("", rest),
        };
        let path = percent_decode_str(path).decode_utf8().ok()?;
        let unrooted = path.strip_prefix('/')?;
        let path = if is_windows(unrooted) {
            unrooted
        } else {
            &path
        };
        Some(Self {
            scheme,
            authority,
            path: path.to_owned(),
        })
    }
}
