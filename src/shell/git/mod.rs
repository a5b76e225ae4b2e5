//! Git commands, acting on the modelled HEAD, index and stash.

use super::state::{Flow, Shell};
use super::streams::Io;
use crate::text::among;

pub fn only_reads(arguments: &[String]) -> bool {
    arguments.first().is_some_and(|command| among(command, "status log diff show"))
}

impl Shell<'_> {
    pub fn git(&mut self, arguments: &[String], io: &Io) -> Flow {
        self.unmodelled(arguments, io)
    }
}
