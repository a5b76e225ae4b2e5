//! Recorded shell commands. The only module that names bashkit.

pub mod destructive;
