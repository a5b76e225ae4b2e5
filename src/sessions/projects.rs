//! The projects that a scan's sessions worked in, and which of them are likeliest to have lost work.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use super::Time;
use super::report::Session;
use super::risks::is_gone;
use crate::losses::checkout_of;

pub struct ActiveProject {
    pub path: PathBuf,
    /// Its folder is gone, a command may have discarded work, or git does not bear a session out.
    pub is_suspect: bool,
    pub last_active: Time,
    /// The size of its sessions' transcripts.
    pub bytes: u64,
}

/// Suspects first, and then the newest.
pub fn of(sessions: &[Session]) -> Vec<ActiveProject> {
    let mut projects: Vec<ActiveProject> = Vec::new();
    for session in sessions {
        let agents = session.agents.iter().map(|agent| &agent.transcript);
        let transcripts = session.transcript.iter().chain(agents);
        let bytes: u64 = transcripts
            .filter_map(|path| Some(path.metadata().ok()?.len()))
            .sum();
        let has_doubts = (session.git.as_ref()).is_some_and(|git| !git.unconfirmed.is_empty());
        let mut paths: Vec<(PathBuf, bool)> = (session.details.claims.iter())
            .filter_map(|claims| claims.cwd.as_deref())
            .map(|cwd| (checkout_of(Path::new(cwd)), is_gone(cwd)))
            .collect();
        paths.sort();
        paths.dedup();
        for (path, is_gone) in paths {
            let is_suspect = is_gone || has_doubts || !session.details.losses.is_empty();
            match projects.iter_mut().find(|project| project.path == path) {
                Some(project) => {
                    project.is_suspect |= is_suspect;
                    project.last_active = project.last_active.max(session.last_active);
                    project.bytes += bytes;
                }
                None => projects.push(ActiveProject {
                    path,
                    is_suspect,
                    last_active: session.last_active,
                    bytes,
                }),
            }
        }
    }
    projects.sort_by_key(|project| (!project.is_suspect, Reverse(project.last_active)));
    projects
}
