//! Doubts that come from a shell command or a program that it ran.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Reason;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CommandReason {}

impl From<CommandReason> for Reason {
    fn from(reason: CommandReason) -> Self {
        Self::Command(reason)
    }
}

impl fmt::Display for CommandReason {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {}
    }
}
