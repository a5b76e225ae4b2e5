//! After a crash: which sessions were interrupted, and how to bring them and their agents back.

mod agents;
mod bootstrap;
mod brief;
mod chain;
mod checkout;
mod claims;
mod details;
mod ending;
mod files;
mod liveness;
mod loss_point;
mod mend;
pub mod orphans;
mod owed;
mod processes;
pub mod projects;
pub mod promote;
mod reconcile;
mod registry;
pub mod repair;
pub mod report;
mod risks;
mod runs;
pub mod scan;
mod session;
pub mod splice;
mod summary;
pub mod swept;
mod tab_claim;
pub mod tabs;
mod trust;

pub use files::complete;

type Time = chrono::DateTime<chrono::Utc>;
