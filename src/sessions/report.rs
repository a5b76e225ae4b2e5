//! What a scan finds. This is the `--json` document, which `open-tabs --scan` reads back.

use std::path::PathBuf;

use serde::Serialize;

use super::Time;
pub use super::owed::Owed;
use super::swept::SweptSession;

#[derive(Debug, Default, Serialize)]
pub struct Scan {
    /// Most urgent first, then newest first.
    pub sessions: Vec<Session>,
    pub risks: Vec<Risk>,
    /// Sessions of which only the prompts are left, newest first.
    pub swept_sessions: Vec<SweptSession>,
    /// The start of the period that was scanned.
    #[serde(skip)]
    pub since: Time,
    /// Given only when there is no session to show.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_activity: Option<Time>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SessionState {
    Owed,
    Writing,
    Live,
    Clean,
}

#[derive(Debug, Serialize)]
pub struct Session {
    pub id: String,
    pub cwd: Option<String>,
    pub state: SessionState,
    pub title: String,
    pub branch: Option<String>,
    pub last_active: Time,
    /// `None` when only its agents' transcripts are left.
    pub transcript: Option<PathBuf>,
    /// For a session that is not dead, what it has in flight.
    pub owed: Vec<Owed>,
    pub agents: Vec<Agent>,
    pub runs: Vec<Run>,
    /// `None` outside a repository, and for a live session.
    pub git: Option<GitFacts>,
    #[serde(skip)]
    pub(super) details: super::details::SessionDetails,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum AgentState {
    Finished,
    Unfinished,
}

#[derive(Debug, Serialize)]
pub struct Agent {
    pub id: String,
    pub state: AgentState,
    pub description: String,
    pub transcript: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RunState {
    /// Its session is not dead, and it has not ended.
    Running,
    /// It died with its session.
    Cut,
    /// It never ended, and work went on without it.
    Abandoned,
    /// It ran to its end, was stopped on purpose, or goes on in a spliced copy.
    Ended,
}

#[derive(Debug, Serialize)]
pub struct Run {
    pub id: String,
    pub name: String,
    pub state: RunState,
    pub script: Option<PathBuf>,
    pub journal: Option<PathBuf>,
    /// The agents that started and have no result.
    pub unfinished: Vec<String>,
    #[serde(skip)]
    pub finished: usize,
    /// The JSON that it was started with.
    #[serde(skip)]
    pub arguments: Option<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct GitFacts {
    /// Made on the checked-out branch while the session worked, newest first.
    pub commits: Vec<Commit>,
    pub uncommitted: Vec<String>,
    /// What the transcript claims and git does not bear out.
    pub unconfirmed: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Commit {
    pub id: String,
    pub subject: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum RiskKind {
    Orphan,
    DirectoryGone,
    BrokenTranscript,
    LossPoint,
    DirtyWorktree,
    Expiring,
}

#[derive(Debug, Serialize)]
pub struct Risk {
    pub kind: RiskKind,
    pub path: PathBuf,
    /// What is wrong with `path`, as the rest of a sentence.
    pub detail: String,
    /// The arguments of the ccrecover command that deals with it.
    pub command: Vec<String>,
}
