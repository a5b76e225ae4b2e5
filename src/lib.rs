//! Gets back work lost around Claude Code.
//!
//! The library decides; it never prints or exits. Its modules are public only so that the
//! `ccrecover` binary can reach them: they are hidden from the docs and may change in any release.
//! Programs should use the command line and its `--json` output, which stay compatible.

#![forbid(unsafe_code)]
#![deny(clippy::print_stdout, clippy::print_stderr, clippy::exit)]

#[doc(hidden)]
pub mod commits;
#[doc(hidden)]
pub mod error;
#[doc(hidden)]
pub mod evidence;
#[doc(hidden)]
pub mod git;
#[doc(hidden)]
pub mod guard;
#[doc(hidden)]
pub mod home;
#[doc(hidden)]
pub mod limits;
#[doc(hidden)]
pub mod locate;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
pub mod output;
#[doc(hidden)]
pub mod patch;
#[doc(hidden)]
pub mod paths;
#[doc(hidden)]
pub mod replay;
#[doc(hidden)]
pub mod salvage;
#[doc(hidden)]
pub mod secrets;
#[doc(hidden)]
pub mod sessions;
#[doc(hidden)]
pub mod shell;
#[doc(hidden)]
pub mod terminal;
#[doc(hidden)]
pub mod text;
#[doc(hidden)]
pub mod transcript;
#[doc(hidden)]
pub mod verify;
