//! Claude Code's transcripts and backups, and how its tools treat a file's bytes.

pub mod approximate;
mod attachments;
mod bash;
pub mod client;
pub mod edit;
mod extract;
mod files;
pub mod fit;
pub mod gather;
mod hooks;
pub mod notebook;
pub mod projects;
mod quoting;
mod reads;
pub mod transcript;

pub(crate) use files::loose_bool;
