//! What happened to the files, in no client's words, and the timeline that puts it in order.

mod call;
mod change;
mod checkpoint;
mod command;
mod event;
mod ids;
mod prompt;
pub mod reason;
mod sighting;
pub mod timeline;

pub use call::{CallContext, CallKind, Time, is_plausible};
pub use change::{CellEdit, CellOperation, Change, Chunk, Edit, Replacement, Write, loose_bool};
pub use checkpoint::{Checkpoint, Comparison, MissingFile};
pub use command::{
    Command, Edition, Ending, FileDiff, GitStatus, GrepKind, HookRun, Lifetime, RecordedDiff,
    ShellKind, Substitution,
};
pub use event::{Action, Event, Fact};
pub use ids::{SessionId, SourceId, TranscriptId};
pub use prompt::Prompt;
pub use sighting::{ExternalChange, Sighting, Window};
