//! Programs that we cannot run, and what they may have touched.

use std::sync::Arc;

use super::state::{Flow, Shell, Status};
use super::streams::Io;
use crate::model::entry::Doubt;
use crate::text::among;

pub fn only_reads(name: &str, _arguments: &[String]) -> bool {
    among(name, "ls echo cat")
}

impl Shell<'_> {
    pub fn unmodelled(&mut self, words: &[String], io: &Io) -> Flow {
        let doubt = self.doubt("was given it");
        self.doubt_mentions(&words.join(" "), &doubt);
        self.unknown_output(io).map(|()| Status::Unknown)
    }

    pub fn unheld_script(&mut self, words: &[String], io: &Io) -> Flow {
        self.unmodelled(words, io)
    }

    pub fn doubt_mentions(&mut self, text: &str, doubt: &Arc<Doubt>) {
        for word in text.split_whitespace() {
            if self.entry(&self.file(word)).exists() {
                self.doubt_word(word, doubt);
            }
        }
    }
}
