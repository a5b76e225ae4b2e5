//! Gets back work lost around Claude Code.
//!
//! The library decides; it never prints or exits. Its modules are public only so that the
//! `ccrecover` binary can reach them: they are hidden from the docs and may change in any release.
//! Programs should use the command line and its `--json` output, which stay compatible.

#![forbid(unsafe_code)]
#![deny(clippy::print_stdout, clippy::print_stderr, clippy::exit)]

#[doc(hidden)]
pub mod base;
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod commits;
#[doc(hidden)]
pub mod deliver;
#[doc(hidden)]
pub mod facts;
#[doc(hidden)]
pub mod git;
#[doc(hidden)]
pub mod guard;
#[doc(hidden)]
pub mod losses;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
pub mod replay;
#[doc(hidden)]
pub mod salvage;
#[doc(hidden)]
pub mod sessions;
#[doc(hidden)]
pub mod shell;
#[doc(hidden)]
pub mod sources;
#[doc(hidden)]
pub mod terminal;
#[doc(hidden)]
pub mod verify;
