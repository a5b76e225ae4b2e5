//! Tells the versions of a file apart, also when their bytes are not known.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

/// Identifies one real content of a file.
///
/// A file gets a new id whenever it changed or may have changed, and keeps its id when we only
/// learn more about it. Ids increase, so they also show which of two things happened first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VersionId(u64);

impl VersionId {
    /// The file as it was before any replayed call changed it.
    pub const ORIGINAL: Self = Self(0);

    /// An id that is later than every id given out so far.
    pub fn next() -> Self {
        static LAST: AtomicU64 = AtomicU64::new(0);
        Self(LAST.fetch_add(1, Ordering::Relaxed) + 1)
    }

    pub fn is_original(self) -> bool {
        self == Self::ORIGINAL
    }

    pub fn is_changed(self) -> bool {
        !self.is_original()
    }
}

impl fmt::Display for VersionId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
