//! Saves a worktree whole into a bundle, and rebuilds it from one.
//!
//! Saving runs `worktree -> survey -> capture`, and restoring `bundle -> restore -> compare`. Git
//! reads the index and the objects in a `scratch_repo`, and never sees the source's files:
//! whether a file changed is decided here, on raw bytes.

mod allowance;
mod archive;
mod bundle;
mod capture;
mod changes;
mod compare;
pub(crate) mod disk;
mod fingerprint;
mod format;
mod history;
mod ignored;
mod index;
mod linked;
mod omission;
mod packs;
mod patches;
mod plumbing;
mod raw_path;
mod rebuild;
mod repo_view;
mod restore;
mod scratch_repo;
mod sink;
mod state;
mod status;
mod survey;
mod uncommitted;
mod walk;
mod worktree;

pub(crate) use allowance::REBUILDABLE;
pub(crate) use bundle::uncommitted_work;
pub use bundle::{Bundle, is_bundle};
pub(crate) use capture::{Captured, capture_snapshot};
pub use capture::{capture, capture_archive};
pub use format::{BundleReceipt, Contents, Omission};
pub(crate) use format::{RECEIPT, SavedFile, Trigger};
pub use raw_path::RawPath;
pub use repo_view::AtStake;
pub use restore::{RestoreAs, RestoreReport, restore, verify};
pub use survey::{Survey, SurveyOptions};
pub use uncommitted::UncommittedFile;
pub use worktree::Worktree;
