//! One thing that happened.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::call::CallContext;
use super::change::Change;
use super::checkpoint::Checkpoint;
use super::command::{Command, GitStatus, HookRun};
use super::reason::FileReason;
use super::sighting::Sighting;
use crate::base::paths::{AbsPath, Project};
use crate::git::object::Id;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub call_context: Arc<CallContext>,
    pub action: Action,
}

impl Event {
    /// Whether it happened in the project, or names it.
    pub fn concerns(&self, project: &Project) -> bool {
        match &self.action {
            _ if self.call_context.cwd.is_within(&project.root) => true,
            Action::File(path, _) => path.is_within(&project.root),
            Action::Command(command) => project
                .places()
                .any(|place| command.text.contains(place.name())),
            _ => false,
        }
    }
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
    /// This commit holds the working tree as it was at that moment, but for ignored files.
    Snapshot(Id),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Fact {
    Change(Change),
    /// A change with no result, which may or may not have been made.
    Unanswered(Change),
    Removed,
    /// Its content was written to this path, and the file was removed.
    MovedTo(AbsPath),
    Saw(Sighting),
    /// The user saved these bytes in an editor.
    Saved(Vec<u8>),
    /// An editor held these bytes for the file. They were never on the disk.
    Unsaved(Vec<u8>),
    HookRan(HookRun),
    /// The file may have changed in a way that the record does not show.
    Doubt(FileReason),
}
