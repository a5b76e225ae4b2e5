//! Claude Code's transcripts and backups, and how its tools treat a file's bytes.

mod approved_sed;
mod attachments;
mod background;
mod bash;
mod checkpoints;
mod client;
mod edit;
mod environment;
mod extract;
mod file_tools;
mod files;
mod filesystem_server;
mod hooks;
mod json;
mod notebook;
mod notice;
mod other_tools;
pub mod projects;
mod quoting;
mod reads;
mod source;
pub mod transcript;
pub mod version;

pub use source::ClaudeSource;
pub(super) use source::describe_damage;
