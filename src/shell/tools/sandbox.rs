//! Runs one of bashkit's utilities, with nothing of the host in reach.

use std::time::Instant;

use crate::shell::state::Value;

pub fn expand(
    _expression: &str,
    _variables: &[(&str, Value)],
    _arguments: &[Value],
    _deadline: Instant,
) -> Option<(String, Vec<(String, String)>)> {
    None
}

pub fn filter(_name: &str, _arguments: &[String], _input: &[u8], _deadline: Instant) -> Option<Vec<u8>> {
    None
}
