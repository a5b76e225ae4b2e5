//! What a record shows of a file without changing it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Sighting {
    /// The whole file as the client shows it: LF only, and perhaps without its BOM.
    Text(String),
    /// The whole file as it was on disk.
    Raw {
        bytes: Vec<u8>,
        executable: bool,
    },
    Window(Window),
    /// The client noticed a change that its own tools did not make.
    ExternalChange(ExternalChange),
    /// An Edit was refused because this text was not there.
    Lacks(String),
    NotFound,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Window {
    /// Counted from 1.
    pub start: usize,
    /// `None` for a line that the client may have cut.
    pub lines: Vec<Option<String>>,
    /// The file's lines, counting the empty one after a final newline.
    pub total: Option<usize>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ExternalChange {
    /// Stretches of the new text, each with the line where it started in the old text.
    pub regions: Vec<(usize, String)>,
    /// There were more changes than `regions` shows.
    pub cut: bool,
    /// wyhash of the whole new text.
    pub hash: Option<u64>,
    /// The client noticed the change when it refused an edit, so it has not read the new content.
    pub refused: bool,
}
