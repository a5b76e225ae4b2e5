//! Finds transcripts and turns their bytes, damaged or not, into records and calls.

pub mod calls;
pub mod conversation;
pub mod discover;
pub mod hits;
pub mod lines;
pub mod mentions;
mod prompt;
mod raw;
mod typed;
