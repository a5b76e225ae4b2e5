//! The library. The crate's root re-exports what is public; the rest is for the command line.

mod error;
pub mod history;
mod items;
pub mod landing;
pub mod locate;
pub mod losses;
pub mod lost_work;
mod plan;
pub mod project;
pub mod quoting;
mod records;
mod recovery;
pub mod report;
mod restore;
pub mod salvage;
mod scan;
pub mod search;
mod standing;
pub mod undo;
pub mod verify;

pub use error::{Error, ErrorKind, Result};
pub use items::{Commit, File, FileStatus, Loss, Version};
pub use plan::{Delivery, Plan, Target};
pub use recovery::{Recovery, RecoveryBuilder};
pub use restore::{Restore, Restored};
pub use salvage::{Salvage, Salvaged};
pub use scan::{Scan, ScanReport, Session, SessionState};
pub use undo::{Undo, UndoPlan};
pub use verify::{Verification, Verify};
