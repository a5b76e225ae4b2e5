//! The transcripts of Codex CLI, which it calls rollouts, and what its patches do to a file's bytes.
//!
//! Newer releases record the result of each patch and command. Older ones record only the model's
//! call and the answer to it. Both are read, and the timeline keeps the more complete record.

mod calls;
mod command;
mod discover;
mod file_tools;
mod hits;
mod mcp;
mod output;
mod patch;
mod reader;
mod results;
mod script;
mod session;
mod source;

pub use discover::{Rollout, describe, list};
pub use source::CodexSource;
