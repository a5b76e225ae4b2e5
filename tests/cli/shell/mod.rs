//! Recorded shell commands, replayed in memory.

mod confinement;
#[cfg(target_os = "linux")]
mod contents;
#[cfg(target_os = "linux")]
mod differential;
mod doubts;
mod hidden_failures;
mod powershell;
#[cfg(target_os = "linux")]
mod powershell_differential;
mod python;
mod ripgrep;
#[cfg(target_os = "linux")]
mod scripts;

use crate::harness::Sandbox;
use crate::replay::story::{Replayed, Story};

#[track_caller]
fn assert_doubted(replayed: &Replayed, path: &str) {
    assert!(
        matches!(replayed.status(path), "uncertain" | "partial" | "missing"),
        "{path}: {:#}",
        replayed.report
    );
}

/// A sandbox whose `repo` has one commit with these files.
fn repository(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, text) in files {
        sandbox.write(format!("repo/{name}"), text);
    }
    sandbox.sh("cd repo && git init -q -b main && git add -Af && export GIT_{AUTHOR,COMMITTER}_DATE=2020-01-01T00:00:00Z && git commit -qm Start");
    sandbox
}

/// Replays a story on a commit with these files.
pub fn on_commit(files: &[(&str, &str)], story: &Story) -> Replayed {
    story.replay_in(repository(files), &["--repo", "repo"])
}
