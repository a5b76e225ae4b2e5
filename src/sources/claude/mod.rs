//! Claude Code's transcripts and backups, and how its tools treat a file's bytes.

mod attachments;
mod bash;
mod client;
mod edit;
mod extract;
mod file_tools;
mod files;
mod hooks;
mod json;
mod notebook;
mod notice;
pub mod projects;
mod quoting;
mod reads;
mod source;
pub mod transcript;
pub mod version;

pub use source::ClaudeSource;
