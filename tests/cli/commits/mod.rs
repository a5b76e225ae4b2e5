//! `replay --commits`, `--branch` and `--worktree`.

mod approximate;
mod faults;
mod ids;
pub mod landing;
mod rest;
pub mod session;
