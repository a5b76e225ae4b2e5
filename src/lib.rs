//! Gets back work lost around Claude Code: files, commits, worktrees and sessions.
//!
//! The library has three roles:
//!
//! - **Before a loss**, [`Salvage`] saves a worktree whole into a bundle, and [`Restore`] brings
//!   it back.
//! - **After a loss**, a [`Recovery`] replays a project's transcripts in memory, and lists its
//!   files, their versions, its commits and its losses. A [`Plan`] writes the work to a directory,
//!   a branch or a worktree. [`Verify`] checks such a directory, or a bundle. [`Undo`] merges
//!   lost work back into a checkout that still exists.
//! - **After a crash**, [`Scan`] finds the sessions that died with work in flight.
//!
//! ```no_run
//! use ccrecover::{Recovery, Target};
//!
//! let recovery = Recovery::builder("/home/dev/shop").run()?;
//! for file in recovery.files() {
//!     println!("{}: {:?}", file.path(), file.status());
//! }
//! let delivery = recovery.plan(Target::Directory("shop-recovered".into())).apply()?;
//! if !delivery.is_whole() {
//!     println!("Some of the work is in doubt or missing.");
//! }
//! # Ok::<(), ccrecover::Error>(())
//! ```
//!
//! Every call blocks until it is done. A [`Progress`] can follow long work and cancel it. The
//! library never prints or exits, and never runs a command from a transcript.

#![forbid(unsafe_code)]
#![warn(missing_docs)]
#![deny(clippy::print_stdout, clippy::print_stderr, clippy::exit)]

mod api;
mod base;
mod cli;
mod commits;
mod deliver;
mod facts;
mod formatters;
mod git;
mod guard;
mod history;
mod losses;
mod model;
mod replay;
mod salvage;
mod sessions;
mod shell;
mod sources;
mod terminal;
mod undo;
mod verify;

#[cfg(any(fuzzing, all(test, unix)))]
#[doc(hidden)]
#[path = "../tests/fuzz/targets/mod.rs"]
pub mod fuzz_targets;
#[cfg(all(test, unix))]
#[allow(dead_code, reason = "tests/cli uses the rest")]
#[allow(clippy::print_stdout, reason = "it passes on what a test printed")]
#[path = "../tests/support/mod.rs"]
mod test_support;

pub use api::{
    Commit, Delivery, Error, ErrorKind, File, FileStatus, Loss, Plan, Recovery, RecoveryBuilder,
    Restore, Restored, Result, Salvage, Salvaged, Scan, ScanReport, Session, SessionState, Target,
    Undo, UndoPlan, Verification, Verify, Version,
};
pub use base::progress::{Progress, Stage};

/// The entry of the `ccrecover` binary. It is not part of the library.
#[doc(hidden)]
pub use cli::main as run_command_line;
