//! The copies that a client keeps so that the user can go back, and what they show of the files.

use serde::{Deserialize, Serialize};

use super::call::Time;
use crate::base::paths::AbsPath;

/// A copy is identified by its file and the time when it was saved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Checkpoint {
    /// The client saved a copy of this file.
    Saved {
        path: AbsPath,
        /// The earlier copy, which the client compares with no more.
        replaces: Option<Time>,
        /// The copy still exists, and was reported as a sighting.
        has_survived: bool,
    },
    Compared(Comparison),
}

/// What the client found when it compared the files with their latest copies.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Comparison {
    /// Each of these files equalled the copy from that time.
    pub matching: Vec<(AbsPath, Time)>,
    pub missing: Vec<MissingFile>,
    /// The user had just gone back to an earlier point of the conversation.
    pub follows_rewind: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MissingFile {
    pub path: AbsPath,
    /// The session made the file, so going back may have removed it.
    pub is_new: bool,
}
