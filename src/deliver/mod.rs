//! Turns a replay into files, a receipt, a branch or a worktree. Each is planned before it is written.

pub mod branch;
pub mod files;
mod permissions;
pub mod pins;
mod plan;
pub mod receipt;
pub mod rest;
pub mod worktree;
