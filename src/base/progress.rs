//! How long work reports its progress, and learns that it should stop.

use std::fmt;

/// Follows long work, and can cancel it. Its methods may be called from several threads at once.
pub trait Progress: Sync {
    /// A stage begins, and will advance by about `total` in all.
    fn start(&self, _stage: Stage, _total: u64) {}

    /// The current stage has advanced by `amount`.
    fn advance(&self, _amount: u64) {}

    /// Once this returns true, it must go on doing so. The work then ends with an error of the kind
    /// [`Cancelled`](crate::ErrorKind::Cancelled). It is asked often, so keep it cheap.
    fn is_cancelled(&self) -> bool {
        false
    }
}

/// A part of the work. Each has its own unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Reading transcripts, in bytes.
    Reading,
    /// Replaying what they recorded, in events.
    Replaying,
    /// Copying a worktree's files into a bundle, in bytes.
    Saving,
}

/// Reports nothing, and never cancels.
pub struct Silent;

impl Progress for Silent {}

#[derive(Debug)]
pub struct Cancelled;

impl fmt::Display for Cancelled {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the work was cancelled")
    }
}

impl std::error::Error for Cancelled {}

/// Fails if the work should stop.
pub fn check(progress: &dyn Progress) -> Result<(), Cancelled> {
    if progress.is_cancelled() {
        return Err(Cancelled);
    }
    Ok(())
}
