//! Turns what other programs recorded into facts. Each program has a module, which holds all of its
//! quirks.

pub mod claude;
pub mod file_tools;
mod gather;
pub mod source;
pub mod text_view;

pub use gather::{Evidence, gather};
