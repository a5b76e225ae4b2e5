//! Names as git and the disk hold them: bytes, which need not be text.

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// A path with `/` between its parts, or a ref's name. In JSON a string, or an array of bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct RawPath(pub(crate) Vec<u8>);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored {
    Text(String),
    Bytes(Vec<u8>),
}

impl From<Stored> for RawPath {
    fn from(stored: Stored) -> Self {
        match stored {
            Stored::Text(text) => Self(text.into_bytes()),
            Stored::Bytes(bytes) => Self(bytes),
        }
    }
}

impl From<RawPath> for Stored {
    fn from(path: RawPath) -> Self {
        String::from_utf8(path.0).map_or_else(|error| Self::Bytes(error.into_bytes()), Self::Text)
    }
}

impl<T: AsRef<[u8]> + ?Sized> From<&T> for RawPath {
    fn from(bytes: &T) -> Self {
        Self(bytes.as_ref().to_owned())
    }
}

impl fmt::Display for RawPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text())
    }
}

impl RawPath {
    pub fn of(path: &Path) -> Self {
        let bytes = path.as_os_str().as_encoded_bytes().iter();
        Self(
            bytes
                .map(|&byte| {
                    if cfg!(windows) && byte == b'\\' {
                        b'/'
                    } else {
                        byte
                    }
                })
                .collect(),
        )
    }

    pub fn to_path(&self) -> PathBuf {
        #[cfg(unix)]
        return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(&self.0).into();
        #[cfg(not(unix))]
        return self.text().into_owned().into();
    }

    pub(crate) fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.0)
    }

    /// The empty path is the root: joining it to a name gives that name.
    pub(crate) fn join(&self, name: impl AsRef<[u8]>) -> Self {
        let separator: &[u8] = if self.0.is_empty() { b"" } else { b"/" };
        Self([&self.0, separator, name.as_ref()].concat())
    }

    pub(crate) fn name(&self) -> &[u8] {
        self.0
            .rsplit(|&byte| byte == b'/')
            .next()
            .unwrap_or_default()
    }

    /// Each folder above this path, outermost first, without the root.
    pub(crate) fn folders(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        memchr::memchr_iter(b'/', &self.0).map(|end| &self.0[..end])
    }

    /// The rest of this path, if it lies below `folder`.
    pub(crate) fn below(&self, folder: &Self) -> Option<Self> {
        self.0
            .strip_prefix(folder.join("").0.as_slice())
            .map(Self::from)
    }

    /// In C quotes: the one form that git's line-by-line inputs accept for any name.
    pub(crate) fn quoted(&self) -> String {
        let escaped = self.0.iter().map(|&byte| match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
            _ => format!("\\{byte:03o}"),
        });
        format!("\"{}\"", escaped.collect::<String>())
    }
}
