//! Reads what git printed, as a transcript recorded it.
//!
//! The text may mix the output of several commands, and may be cut short. So each function looks
//! for its own lines anywhere in it, and the caller decides which command printed them.
//! A terminal ends lines with CRLF, which the `R` flag of a pattern allows for.

mod commits;
mod files;
mod messages;
mod refusals;
mod stat;

pub use commits::*;
pub use files::*;
pub use messages::*;
pub use refusals::*;
pub use stat::*;

use regex::{Captures, Regex};

/// The text of the first group that took part in a match.
fn first_group<'a>(found: &Captures<'a>) -> Option<&'a str> {
    Some(found.iter().skip(1).flatten().next()?.as_str())
}

/// The first group of each match.
fn captured<'a>(pattern: &Regex, output: &'a str) -> Vec<&'a str> {
    pattern
        .captures_iter(output)
        .filter_map(|found| first_group(&found))
        .collect()
}

/// The first group of the first match.
fn first_captured<'a>(pattern: &Regex, output: &'a str) -> Option<&'a str> {
    first_group(&pattern.captures(output)?)
}
