//! One thing that happened.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::call::CallContext;
use super::change::Change;
use super::checkpoint::Checkpoint;
use super::command::{Command, GitStatus, HookRun};
use super::reason::FileReason;
use super::sighting::Sighting;
use crate::base::paths::AbsPath;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub call_context: Arc<CallContext>,
    pub action: Action,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Action {
    File(AbsPath, Fact),
    Command(Box<Command>),
    /// Something ran that may have changed any file.
    Gap(FileReason),
    /// What git reported when a session began.
    Status(GitStatus),
    Checkpoint(Checkpoint),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Fact {
    Change(Change),
    /// A change with no result, which may or may not have been made.
    Unanswered(Change),
    Saw(Sighting),
    HookRan(HookRun),
    /// The file may have changed in a way that the record does not show.
    Doubt(FileReason),
}
