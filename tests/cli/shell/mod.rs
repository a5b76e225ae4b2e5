//! Recorded shell commands, replayed in memory.

mod confinement;
#[cfg(target_os = "linux")]
mod contents;
#[cfg(target_os = "linux")]
mod differential;
mod doubts;
mod python;
#[cfg(target_os = "linux")]
mod scripts;

use crate::replay::story::Replayed;

#[track_caller]
fn assert_doubted(replayed: &Replayed, path: &str) {
    assert!(
        matches!(replayed.status(path), "uncertain" | "partial" | "missing"),
        "{path}: {:#}",
        replayed.report
    );
}
