//! Helpers that know nothing of git, transcripts or replay.

pub mod error;
pub mod home;
pub mod limits;
pub mod line_changes;
pub mod masked_json;
pub mod patch;
pub mod paths;
pub mod progress;
pub mod secrets;
pub mod substitute;
pub mod text;
pub mod writer;
