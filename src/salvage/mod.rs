//! Saves a worktree whole into a bundle, and rebuilds it from one.
//!
//! Saving runs `source -> survey -> capture`, and restoring `bundle -> restore -> compare`. Git
//! reads the index and the objects in a `shadow` directory, and never sees the source's files:
//! whether a file changed is decided here, on raw bytes.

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
mod name;
mod omission;
mod packs;
mod patches;
mod plumbing;
mod rebuild;
mod restore;
mod shadow;
mod sink;
mod source;
mod state;
mod status;
mod survey;
mod tracking;
mod walk;

pub(crate) use bundle::uncommitted_work;
pub use bundle::{Bundle, is_bundle};
pub(crate) use capture::{Captured, capture_snapshot};
pub use capture::{capture, capture_archive};
pub use format::{BundleReceipt, Contents, Omission};
pub(crate) use format::{RECEIPT, Saved, Trigger};
pub use name::RawPath;
pub use restore::{RestoreReport, restore, verify};
pub use source::Worktree;
pub use survey::{Survey, SurveyOptions};
pub use tracking::AtStake;
