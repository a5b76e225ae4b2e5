//! How replay asks a source what that program's file tools do to a file's bytes.

use crate::facts::reason::FileReason;
use crate::facts::{CallContext, CellEdit, Edit, ExternalChange, Replacement, Substitution, Write};

/// The behaviour of one program's file tools. `call` says which release of the program made the
/// call.
///
/// Replay calls a method only for a kind of fact that the source reports. The methods with a
/// default are for facts that few programs record.
pub trait FileTools: Sync {
    /// The bytes that a write leaves in place of `old`, which is empty if the file is new or
    /// unknown.
    fn write(&self, call: &CallContext, old: &[u8], write: &Write) -> Written;

    fn edit(&self, call: &CallContext, old: &[u8], edit: &Edit) -> Result<Edited, Misfit>;

    /// One replacement in some lines of a file that is known only in part. `None` if it does not
    /// match.
    fn replace(&self, call: &CallContext, text: &str, replacement: &Replacement) -> Option<String>;

    /// `None` if `old` is not a notebook, or lacks the cell.
    fn edit_cell(&self, _call: &CallContext, _old: &[u8], _edit: &CellEdit) -> Option<Rewritten> {
        None
    }

    /// The bytes after a `Substitution`, if they are certain.
    fn substitute(&self, _old: &[u8], _substitution: &Substitution) -> Option<Vec<u8>> {
        None
    }

    /// Whether these bytes have the hash that an `ExternalChange` gives.
    fn has_hash(&self, _bytes: &[u8], _hash: u64) -> bool {
        false
    }

    /// The text after an `ExternalChange`, if its regions can be placed in `old`.
    fn apply_external_change(&self, _old: &str, _change: &ExternalChange) -> Option<String> {
        None
    }

    /// The files, from a project's root, in which it may set up hooks.
    fn settings_files(&self) -> &'static [&'static str] {
        &[]
    }

    /// The hooks that run after this call of a file tool, given the text of those files.
    fn hooks_after(&self, _call: &CallContext, _settings: &[Vec<u8>]) -> Vec<ConfiguredHook> {
        Vec::new()
    }
}

pub struct ConfiguredHook {
    pub command: String,
    pub time: HookTime,
}

#[derive(Clone, Copy)]
pub enum HookTime {
    AfterEdit,
    EndOfTurn,
}

pub struct Written {
    pub bytes: Vec<u8>,
    /// The program could also have left other bytes.
    pub ambiguous: bool,
    /// The program may take its line endings from the old file, or from the files around a new one.
    pub may_copy_line_endings: bool,
}

#[derive(Debug)]
pub struct Edited {
    pub bytes: Vec<u8>,
    /// The recorded diff has the same lines at the same places.
    pub fits_hunks: bool,
    /// The program could also have left other bytes.
    pub ambiguous: bool,
}

/// A notebook after an edit of one cell.
pub struct Rewritten {
    pub text: String,
    /// The program could also have left other text, such as another id for a new cell.
    pub ambiguous: bool,
}

/// Why an edit cannot be applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Misfit {
    NotFound,
    Ambiguous,
    TooLarge,
}

impl Misfit {
    pub fn reason(self) -> FileReason {
        match self {
            Self::NotFound => FileReason::EditTextNotFound,
            Self::Ambiguous => FileReason::EditTextAmbiguous,
            Self::TooLarge => FileReason::EditTooLarge,
        }
    }
}
