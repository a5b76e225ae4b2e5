//! The ways in which git may count the lines that a change adds and removes.

use std::iter::Sum;

use git2::{DiffOptions, Patch};

use super::attributes::without_crlf;
use super::patch::{LineCounts, is_binary};
use crate::base::text::line_count;

/// The settings that make git count the same change differently.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Counting {
    Default,
    /// `diff.algorithm` is `patience`. It is also the nearest to `histogram` that we have.
    Patience,
    /// Git stores the files with LF, whatever they have on disk.
    WithoutCrlf,
}

impl Counting {
    pub const ALL: [Self; 3] = [Self::Default, Self::Patience, Self::WithoutCrlf];

    /// Unlike `LineCounts::between`, it compares the whole files. In a large change git settles for
    /// a diff that is not the shortest, and which one depends on all of their lines.
    pub fn count(self, old: &[u8], new: &[u8]) -> LineCounts {
        if old == new || is_binary(old) || is_binary(new) {
            return LineCounts::default();
        }
        if old.is_empty() || new.is_empty() {
            let [removed, added] = [old, new].map(line_count);
            return LineCounts { added, removed };
        }
        if let Self::WithoutCrlf = self {
            return Self::Default.count(&without_crlf(old), &without_crlf(new));
        }
        let mut options = DiffOptions::new();
        options
            .force_text(true)
            .patience(matches!(self, Self::Patience));
        let (_, added, removed) = Patch::from_buffers(old, None, new, None, Some(&mut options))
            .and_then(|patch| patch.line_stats())
            .unwrap_or_default();
        LineCounts { added, removed }
    }
}

impl LineCounts {
    /// Whether these may be a part of `whole`.
    pub fn fits_within(self, whole: Self) -> bool {
        self.added <= whole.added && self.removed <= whole.removed
    }
}

impl Sum for LineCounts {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), |sum, next| Self {
            added: sum.added + next.added,
            removed: sum.removed + next.removed,
        })
    }
}
