//! The client's events that guard hooks into.

use std::cmp::Reverse;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use crate::base::home::ClaudeDir;
use crate::base::text::pattern;
use crate::sources::claude::transcript::discover;
use crate::sources::claude::version::ClientVersion;

/// An event, and the tools that it is limited to.
pub(super) type Event = (&'static str, Option<&'static str>);

/// Every client that has hooks for the end of a session knows these.
pub(super) const BASIC_EVENTS: [Event; 4] = [
    ("PreToolUse", Some("Bash|PowerShell|Monitor|ExitWorktree")),
    ("Stop", None),
    ("SubagentStop", None),
    ("SessionEnd", None),
];
/// It takes the place of `Stop` when a turn ends in an API error or at a usage limit.
pub(super) const STOP_FAILURE: Event = ("StopFailure", None);

/// How many of the newest sessions show which clients are in use, and how much of each is read.
const SESSIONS_READ: usize = 5;
const TAIL_BYTES: u64 = 256 * 1024;

/// The events to hook into. A client before 2.1.78 ignores the whole settings file if it names
/// `StopFailure`, so that is left out while such a client is in use.
pub(super) fn supported(claude: &ClaudeDir) -> Vec<Event> {
    let mut sessions = discover::list(claude).unwrap_or_default().files;
    sessions.retain(|file| file.agent.is_none() && !file.set_aside && !file.archived);
    sessions.sort_by_key(|file| Reverse(file.modified));
    let mut versions = sessions
        .iter()
        .take(SESSIONS_READ)
        .filter_map(|file| last_version(&file.path));
    let has_old_client = versions.any(|version| version < ClientVersion::new(2, 1, 78));
    BASIC_EVENTS
        .into_iter()
        .chain((!has_old_client).then_some(STOP_FAILURE))
        .collect()
}

fn last_version(transcript: &Path) -> Option<ClientVersion> {
    let mut file = File::open(transcript).ok()?;
    let start = file.metadata().ok()?.len().saturating_sub(TAIL_BYTES);
    file.seek(SeekFrom::Start(start)).ok()?;
    let mut tail = Vec::new();
    file.take(TAIL_BYTES).read_to_end(&mut tail).ok()?;
    let tail = String::from_utf8_lossy(&tail);
    let versions = pattern!(r#""version": ?"([0-9]+\.[0-9]+\.[0-9]+)"#).captures_iter(&tail);
    Some(ClientVersion::parse(&versions.last()?[1]))
}
