//! Turns what other programs recorded into facts. Each program has a module, which holds all of its
//! quirks.

pub mod claude;
pub mod codex;
pub mod editor;
pub mod file_tools;
mod gather;
pub mod places;
pub mod source;
pub mod text_view;
pub mod uri;

pub use gather::{Evidence, gather};
