//! Reads a transcript as a conversation: its turns, its events and the links between its records.

mod event;
mod record;
mod rewrite;
pub(crate) mod skim;

pub(crate) use event::{Event, Launch, QueueStep, TaskStatus, TitleKind, ToolCall, Work};
pub(super) use event::{slash_command, typed};
pub(crate) use record::{Link, Record, Turn, Version};
pub(crate) use rewrite::{Fields, opening_record, title_record};
