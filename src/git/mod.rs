//! Reading repositories, without changing them or running anything that they configure.

pub mod attributes;
pub mod backend;
mod batch;
pub mod line_counts;
pub mod lost;
pub mod merge;
pub mod object;
pub mod output;
pub mod past;
pub mod patch;
pub mod repository;
pub mod runner;
pub mod snapshots;
mod store;
pub mod worktrees;
