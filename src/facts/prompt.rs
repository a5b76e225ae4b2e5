//! What the user asked for. Prompts stand beside the timeline, since they change no file.

use std::collections::BTreeSet;

use super::{SessionId, Time};
use crate::base::paths::AbsPath;
use crate::base::secrets;

/// Enough to recognise a prompt. A whole one may hold megabytes of pasted logs.
const KEPT_BYTES: usize = 500;

#[derive(Clone, Debug)]
pub struct Prompt {
    pub session: SessionId,
    pub time: Time,
    pub cwd: AbsPath,
    /// Its start, with secrets masked.
    text: String,
}

impl Prompt {
    pub fn new(session: SessionId, time: Time, cwd: AbsPath, text: &str) -> Self {
        let masked = secrets::mask_prompt(text);
        let text = masked[..masked.floor_char_boundary(KEPT_BYTES)].to_owned();
        Self {
            session,
            time,
            cwd,
            text,
        }
    }

    /// Also masks the secrets that only another prompt shows to be such.
    pub fn mask(&mut self, tokens: &BTreeSet<String>) {
        self.text = secrets::mask_tokens(&self.text, tokens);
    }

    pub fn text(&self) -> &str {
        &self.text
    }
}
