//! Doubts that come from a file tool, a sighting or the choice of a base.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Reason;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileReason {}

impl From<FileReason> for Reason {
    fn from(reason: FileReason) -> Self {
        Self::File(reason)
    }
}

impl fmt::Display for FileReason {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {}
    }
}
