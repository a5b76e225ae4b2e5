//! How much of a file was recovered, and how sure its bytes are.

use serde::{Deserialize, Serialize};

use super::entry::{Body, Entry};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FileStatus {
    Exact,
    Uncertain,
    Partial,
    Missing,
    Deleted,
}

impl FileStatus {
    pub const ALL: [Self; 5] = [
        Self::Exact,
        Self::Uncertain,
        Self::Partial,
        Self::Missing,
        Self::Deleted,
    ];

    pub fn of(entry: &Entry) -> Self {
        match entry.body {
            Body::Bytes(_) if entry.doubt.is_none() => Self::Exact,
            Body::Bytes(_) => Self::Uncertain,
            Body::Absent | Body::NotInGit => Self::Deleted,
            _ if entry
                .fragments
                .as_ref()
                .is_some_and(|fragments| !fragments.is_empty()) =>
            {
                Self::Partial
            }
            Body::ExistsUnread | Body::NoInformation => Self::Missing,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::Uncertain => "uncertain",
            Self::Partial => "partial",
            Self::Missing => "missing",
            Self::Deleted => "deleted",
        }
    }
}
