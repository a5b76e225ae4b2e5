//! Answers "where is my work?" by looking everywhere that it may be. Only `pin` and `export` write.

mod assess;
pub mod assessment;
pub mod branch;
mod dangling;
mod disposable;
mod export;
mod next;
pub mod pin;
mod places;
mod present;
pub mod relatives;
mod saved;
mod session_index;
mod start_order;
mod suspects;
pub mod tool_snapshots;
pub mod traces;
pub mod transcripts;
pub mod trash;
pub mod unreachable;
mod verdict;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use chrono::{DateTime, Utc};
use serde::Serialize;

pub use assess::{Sources, assess};
pub use assessment::{Assessment, Cause, Content, Loss, LostFile, MergeBase, Source};
pub use export::export;
pub use next::Next;
pub use places::{checkout_of, likely_repositories, repository_of};
pub use present::folder_exists;
pub use saved::SavedState;
pub use session_index::{Match, Sign};

use crate::facts::SessionId;
use crate::facts::timeline::Timeline;
use crate::git::object::{Format, Id, Kind};
use crate::git::repository::Repository;
use crate::guard::Snapshot;
use crate::replay::Replay;
use branch::{Branch, StaleRemote};
use session_index::SessionIndex;
use traces::Traces;
use transcripts::Transcripts;
use unreachable::{LeftIndex, LostBlob, LostTip, Stash};

pub type Moment = DateTime<Utc>;

fn moment(seconds: i64) -> Moment {
    DateTime::from_timestamp(seconds, 0).unwrap_or_default()
}

/// A replay of the project that kept every version of every file, and its sessions.
pub struct Work<'r> {
    replay: &'r Replay,
    sessions: Vec<Session>,
}

impl<'r> Work<'r> {
    pub fn new(replay: &'r Replay, timeline: &Timeline) -> Result<Self> {
        let mut sessions: BTreeMap<SessionId, Session> = BTreeMap::new();
        for position in 0..timeline.count_until(None) {
            let call_context = timeline.get(position)?.call_context.clone();
            if replay.sessions.contains(&call_context.session) {
                let new = || Session {
                    id: call_context.session.to_string(),
                    branches: Vec::new(),
                    first: call_context.started,
                    last: call_context.time,
                };
                let session = sessions
                    .entry(call_context.session.clone())
                    .or_insert_with(new);
                session.last = session.last.max(call_context.time);
                if !["", "HEAD"].contains(&&*call_context.branch)
                    && !session
                        .branches
                        .iter()
                        .any(|known| **known == *call_context.branch)
                {
                    session.branches.push(call_context.branch.to_string());
                }
            }
        }
        let mut sessions: Vec<Session> = sessions.into_values().collect();
        sessions.sort_by_key(|session| session.first);
        Ok(Self { replay, sessions })
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Session {
    pub id: String,
    pub branches: Vec<String>,
    pub first: Moment,
    pub last: Moment,
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub path: PathBuf,
    pub exists: bool,
    /// Where it is now, if it is gone only because it was moved or renamed.
    pub moved_to: Option<PathBuf>,
    #[serde(flatten)]
    pub assessment: Assessment,
    /// The session that removed the folder, and when.
    pub removed_by: Option<(String, Moment)>,
    pub repository: Option<PathBuf>,
    /// If no repository was found, a nearby one that has files of the same names.
    pub likely_repository: Option<PathBuf>,
    /// The sessions' branch, and the one that the folder has now if that is another.
    pub branches: Vec<Branch>,
    pub stale_remote: Option<StaleRemote>,
    pub lost_commits: Vec<LostTip>,
    pub stashes: Vec<Stash>,
    pub blobs: Vec<LostBlob>,
    pub indexes: Vec<LeftIndex>,
    /// Newest first, as are the salvage bundles.
    pub snapshots: Vec<Snapshot>,
    pub bundles: Vec<SavedState>,
    pub transcripts: Option<Transcripts>,
    #[serde(flatten)]
    pub traces: Traces,
    /// Other worktrees of the repository whose folders are gone.
    pub gone_worktrees: Vec<PathBuf>,
    /// The vanished worktrees and clones whose sessions were assessed too.
    #[serde(skip)]
    pub examined_worktrees: Vec<PathBuf>,
}

impl Report {
    pub fn of(
        assessment: Assessment,
        repository: Option<&Repository>,
        work: Option<&Work<'_>>,
    ) -> Self {
        let path = &assessment.root.clone();
        let mut report = Self {
            path: path.clone(),
            exists: assessment.exists,
            moved_to: work
                .filter(|_| !assessment.exists)
                .and_then(|work| relatives::moved_to(work.replay, path)),
            removed_by: work
                .and_then(|work| work.replay.world.removed_by.as_ref())
                .map(|call_context| (call_context.session.to_string(), call_context.time)),
            repository: repository.map(|repository| repository.place().to_owned()),
            likely_repository: work
                .filter(|_| repository.is_none())
                .and_then(|work| likely_repositories(path, work.replay).into_iter().next()),
            branches: Vec::new(),
            stale_remote: None,
            lost_commits: Vec::new(),
            stashes: Vec::new(),
            blobs: Vec::new(),
            indexes: Vec::new(),
            snapshots: Vec::new(),
            bundles: Vec::new(),
            transcripts: work.map(|work| Transcripts::of(work, &assessment)),
            traces: Traces::default(),
            gone_worktrees: Vec::new(),
            examined_worktrees: Vec::new(),
            assessment,
        };
        if let Some(repository) = repository {
            report.search(repository, work);
        }
        let inner = work
            .into_iter()
            .flat_map(|work| work.replay.inner_worktrees())
            .map(|inner| PathBuf::from(&*inner));
        let inner: Vec<PathBuf> = inner
            .filter(|inner| !inner.join(".git").exists() && !report.gone_worktrees.contains(inner))
            .collect();
        report.gone_worktrees.extend(inner);
        report
    }

    fn search(&mut self, repository: &Repository, work: Option<&Work<'_>>) {
        let (lost, session_index) = (
            repository.lost_at_any_cost(),
            work.map(SessionIndex::of).unwrap_or_default(),
        );
        let worktrees = repository.main.worktrees();
        let holds_it = |tree: &&crate::git::worktrees::Worktree| {
            self.path == tree.path || (self.exists && self.path.starts_with(&tree.path))
        };
        let own = worktrees
            .iter()
            .filter(holds_it)
            .max_by_key(|tree| tree.path.as_os_str().len());
        let mut names: Vec<String> = work
            .and_then(|work| work.replay.world.git.branch.clone())
            .into_iter()
            .chain(own.and_then(|tree| tree.branch.clone()))
            .collect();
        names.dedup();
        self.branches = names
            .iter()
            .map(|name| Branch::examine(repository, name))
            .collect();
        let last_work =
            work.and_then(|work| work.sessions.iter().map(|session| session.last).max());
        self.stale_remote = branch::stale_remote(repository, last_work, Utc::now());
        self.indexes = unreachable::indexes(repository, lost);
        self.indexes
            .sort_by_key(|index| (index.worktree != self.path, index.staged.is_empty()));
        self.lost_commits = unreachable::tips(repository, lost, &self.indexes, &session_index);
        // Without a session, the branch is what ties a commit to this folder.
        self.lost_commits.sort_by_key(|tip| {
            (
                !tip.is_work(),
                tip.session.is_none(),
                !tip.branch.as_ref().is_some_and(|name| names.contains(name)),
            )
        });
        self.stashes = unreachable::stashes(repository, lost, &session_index);
        let lost_files = || self.assessment.losses.iter().flat_map(|loss| &loss.files);
        for stash in &mut self.stashes {
            let is_needed = lost_files().any(|file| file.source == Source::Stash(stash.id));
            stash.applied |= self.assessment.examined_stashes.contains(&stash.id) && !is_needed;
        }
        self.blobs = unreachable::blobs(repository, lost, &session_index);
        self.gone_worktrees = worktrees
            .iter()
            .filter(|tree| tree.is_gone && tree.path != self.path)
            .map(|tree| tree.path.clone())
            .collect();
    }
}

/// The blob id of a file on the disk. `None` if it is not there, or cannot be read.
fn id_on_disk(format: Format, file: &Path) -> Option<Id> {
    match present::read_file(file) {
        present::DiskFile::Bytes(bytes) => Some(Id::of(format, Kind::Blob, &bytes)),
        _ => None,
    }
}
