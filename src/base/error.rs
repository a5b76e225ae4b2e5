//! Errors that say what to do next.

use std::fmt;

/// A failure and the next step. The binary finds it in an error's chain and prints the hint.
#[derive(Debug)]
pub struct Hinted {
    message: String,
    pub hint: String,
}

impl fmt::Display for Hinted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Hinted {}

pub fn hinted(message: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    Hinted {
        message: message.into(),
        hint: hint.into(),
    }
    .into()
}
