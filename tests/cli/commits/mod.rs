//! `replay --commits`, `--branch` and `--worktree`.

mod approximate;
mod faults;
mod ids;
pub mod landing;
pub mod session;
