//! Compares the model of git with real git.

mod commands;
mod random;
mod twin;
