//! Doubts that come from a git command, or from what a commit shows.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Reason;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum GitReason {}

impl From<GitReason> for Reason {
    fn from(reason: GitReason) -> Self {
        Self::Git(reason)
    }
}

impl fmt::Display for GitReason {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {}
    }
}
