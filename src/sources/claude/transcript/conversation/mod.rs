//! A transcript as a conversation: who spoke, what was set in motion, and how the records link up.

mod event;
mod record;
mod rewrite;
pub(crate) mod skim;

pub(crate) use event::{Call, Event, Launch, QueueStep, TaskStatus, TitleKind, Work};
pub(crate) use record::{Link, Record, Turn, Version};
pub(crate) use rewrite::{Fields, opening_record, title_record};
