//! The file and text tools that are modelled.

pub mod sandbox;

use super::state::{Flow, Shell};
use super::streams::Io;

pub fn only_reads(_name: &str, _arguments: &[String]) -> Option<bool> {
    None
}

impl Shell<'_> {
    pub fn tool(&mut self, _name: &str, _arguments: &[String], _io: &Io) -> Option<Flow> {
        None
    }
}
