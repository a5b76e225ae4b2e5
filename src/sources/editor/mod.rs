//! The local history and the unsaved buffers of VS Code and its forks.

mod buffers;
mod data_folder;
mod history;
mod source;
mod unindexed;

pub use data_folder::DataFolder;
pub use source::EditorSource;
