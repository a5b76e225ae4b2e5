//! What a plan does to one file.

use serde::{Deserialize, Serialize};

use super::checkout::Content;
use crate::git::patch::{FileChange, LineCounts, Side};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// The file gets the wanted version, since there is nothing later to keep.
    Restore,
    /// The file gets the wanted changes, and keeps the later ones.
    Merge,
    /// The same, with conflict markers where both changed the same lines.
    Conflict,
    /// The two cannot be merged, so the wanted version goes into a new file beside this one.
    Beside,
    /// A revert removes a file that the undo made.
    Remove,
    /// A revert leaves a file that the undo made, because it has been changed since.
    Keep,
    AlreadyThere,
    /// Nothing can be written at this path.
    Blocked,
    /// No source has the whole content.
    Gone,
}

#[derive(Clone, Debug)]
pub struct Step {
    /// Relative to the checkout, with `/`.
    pub path: String,
    pub action: Action,
    /// The path that is written instead, for [`Action::Beside`].
    pub beside: Option<String>,
    /// Why it is blocked, gone or put beside the file.
    pub reason: Option<String>,
    /// Why the wanted bytes may be wrong.
    pub doubt: Option<String>,
    /// What the written path holds before and after. `None` is no file.
    pub before: Option<Content>,
    pub after: Option<Content>,
    /// An interrupted run has carried it out already.
    pub is_done: bool,
}

impl Step {
    /// A step that changes nothing.
    pub(super) fn idle(path: &str, action: Action) -> Self {
        Self {
            path: path.to_owned(),
            action,
            beside: None,
            reason: None,
            doubt: None,
            before: None,
            after: None,
            is_done: false,
        }
    }

    pub(super) fn because(self, reason: impl ToString) -> Self {
        Self {
            reason: Some(reason.to_string()),
            ..self
        }
    }

    pub fn written_path(&self) -> &str {
        self.beside.as_deref().unwrap_or(&self.path)
    }

    pub fn is_pending(&self) -> bool {
        !self.is_done && self.before != self.after
    }

    pub(super) fn change(&self) -> FileChange {
        let side = |content: &Content| Side {
            path: self.written_path().to_owned(),
            bytes: content.bytes.to_vec(),
            mode: content.mode.to_git(),
        };
        FileChange {
            old: self.before.as_ref().map(side),
            new: self.after.as_ref().map(side),
        }
    }

    /// `None` for a binary file.
    pub fn line_counts(&self) -> Option<LineCounts> {
        self.change().line_counts()
    }

    /// Whether it leaves the user nothing to look into.
    pub fn is_clean(&self) -> bool {
        let is_settled = matches!(
            self.action,
            Action::Restore | Action::Merge | Action::Remove | Action::AlreadyThere
        );
        is_settled && self.doubt.is_none()
    }
}
