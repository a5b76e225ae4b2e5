//! The disk and the checkout as the evidence shows them at one moment.
//!
//! Every map is persistent, so a whole state is kept, forked or thrown away in constant time.

mod cache;
pub mod checkout;
pub mod context;
pub mod entry;
pub mod folders;
pub mod formatting;
pub mod fragments;
pub mod hints;
pub mod idle_snapshots;
mod ignores;
pub mod line_counts;
mod line_endings;
mod moving;
pub mod previews;
mod refine;
mod spellings;
pub mod status;
pub mod tree;
pub mod version_cause;
pub mod version_id;
pub mod versions;
pub mod world;
