//! Checks what a transcript claims against what git shows. Where they disagree, git is right.

use crate::base::paths::RealPath;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use chrono::TimeDelta;
use rayon::prelude::*;

use super::Time;
use super::checkout::{self, Branches, Checkout, LoggedCommit};
use super::claims::{Claims, CommitClaim};
use super::report::{GitFacts, Session, SessionState};

/// A commit can land a little after the last record that a dying client got to write.
const LATE_COMMIT: TimeDelta = TimeDelta::seconds(60);

struct History {
    checkout: Checkout,
    on_branch: Vec<LoggedCommit>,
    anywhere: Vec<LoggedCommit>,
}

/// The checkouts that sessions worked in, and their repositories' other worktrees.
pub(super) struct Checkouts {
    roots: HashMap<String, PathBuf>,
    histories: BTreeMap<PathBuf, History>,
}

impl Checkouts {
    pub fn read(sessions: &[Session], warnings: &mut Vec<String>) -> Self {
        let mut roots = HashMap::new();
        let mut since = BTreeMap::<PathBuf, Time>::new();
        for session in sessions
            .iter()
            .filter(|session| session.state != SessionState::Live)
        {
            let started = session.details.started.unwrap_or(session.last_active);
            for directory in session.details.claims.iter().flat_map(Claims::directories) {
                let root = roots
                    .entry(directory.clone())
                    .or_insert_with(|| checkout::root_of(Path::new(directory)));
                if let Some(root) = root.clone() {
                    since
                        .entry(root)
                        .and_modify(|time| *time = started.min(*time))
                        .or_insert(started);
                }
            }
        }
        let others: BTreeSet<PathBuf> = since
            .par_iter()
            .flat_map(|(root, _)| checkout::worktrees(root))
            .collect();
        let all: BTreeSet<&PathBuf> = since.keys().chain(&others).collect();
        let read: Vec<_> = all
            .into_par_iter()
            .map(|root| (root, History::read(root, since.get(root))))
            .collect();
        let mut histories = BTreeMap::new();
        for (root, history) in read {
            match history {
                Ok(history) => drop(histories.insert(root.clone(), history)),
                Err(error) => warnings.push(format!(
                    "cannot ask git about {}: {error:#}",
                    root.display()
                )),
            }
        }
        Self {
            roots: roots
                .into_iter()
                .filter_map(|(cwd, root)| Some((cwd, root?)))
                .collect(),
            histories,
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Checkout> {
        self.histories.values().map(|history| &history.checkout)
    }

    fn at(&self, directory: Option<&String>) -> Option<&History> {
        self.histories.get(self.roots.get(directory?)?)
    }

    pub fn facts(&self, session: &Session) -> Option<GitFacts> {
        let history = self
            .at(session.cwd.as_ref())
            .filter(|_| session.state != SessionState::Live)?;
        let started = session.details.started.unwrap_or(session.last_active);
        let during = |landed: &&LoggedCommit| {
            (started.timestamp()..=(session.last_active + LATE_COMMIT).timestamp())
                .contains(&landed.time.timestamp())
        };
        let unconfirmed = session.details.claims.iter().flat_map(|claims| {
            let who = claims
                .agent
                .as_ref()
                .map_or("it".to_owned(), |agent| format!("agent {agent}"));
            let doubts = self
                .commit_doubt(claims, started)
                .into_iter()
                .chain(self.file_doubts(claims));
            doubts.map(move |doubt| format!("{who} {doubt}"))
        });
        Some(GitFacts {
            commits: history
                .on_branch
                .iter()
                .filter(during)
                .map(|landed| landed.commit.clone())
                .collect(),
            uncommitted: history.checkout.uncommitted.clone(),
            unconfirmed: unconfirmed.collect(),
        })
    }

    /// Only the last commit is checked: earlier ones are often amended or rebased away on purpose.
    fn commit_doubt(&self, claims: &Claims, started: Time) -> Option<String> {
        let call = claims.last_commit.as_ref();
        let history = self.at(call
            .and_then(|call| call.cwd.as_ref())
            .or(claims.cwd.as_ref()))?;
        let id = match &claims.commit_claim {
            Some(CommitClaim::Commit(id)) => Some(id),
            _ => call.and_then(|call| call.id.as_ref()),
        };
        if let Some(id) = id {
            return match history.checkout.holds(id) {
                Some(true) => None,
                Some(false) => Some(format!("made commit {id}, which is on no branch now")),
                None => Some(format!("reports commit {id}, which git does not have")),
            };
        }
        let landed = history
            .anywhere
            .iter()
            .any(|landed| landed.time.timestamp() >= started.timestamp());
        let claimed = call.is_some() || claims.commit_claim.is_some();
        (claimed && !landed)
            .then(|| "reports a commit, but git has none from after its start".to_owned())
    }

    fn file_doubts(&self, claims: &Claims) -> Vec<String> {
        let Some(history) = self.at(claims.cwd.as_ref()) else {
            return Vec::new();
        };
        let mut suspects: Vec<String> = Vec::new();
        for (path, &time) in &claims.written {
            let Some(path) = history
                .relative(path)
                .filter(|path| !history.checkout.is_uncommitted(path))
            else {
                continue;
            };
            let mut since = history
                .anywhere
                .iter()
                .filter(|landed| landed.time.timestamp() >= time.timestamp());
            if !since.any(|landed| landed.files.contains(&path)) {
                suspects.push(path);
            }
        }
        let ignored = match &suspects[..] {
            [] => HashSet::new(),
            _ => history
                .checkout
                .ignored(&suspects.iter().map(String::as_str).collect::<Vec<_>>()),
        };
        let doubt = |path: &String| format!("wrote {path}, but git shows no such change");
        suspects
            .iter()
            .filter(|path| !ignored.contains(*path))
            .map(doubt)
            .collect()
    }
}

impl History {
    fn read(root: &Path, since: Option<&Time>) -> Result<Self> {
        let checkout = Checkout::read(root)?;
        let commits = |branches| {
            since.map_or(Ok(Vec::new()), |&since| {
                checkout.commits_since(since, branches)
            })
        };
        Ok(Self {
            on_branch: commits(Branches::CheckedOut)?,
            anywhere: commits(Branches::All)?,
            checkout,
        })
    }

    /// A recorded path as git names it, if it lies in this checkout and not in one nested in it.
    fn relative(&self, path: &str) -> Option<String> {
        let (folder, name) = Path::new(path).parent().zip(Path::new(path).file_name())?;
        let folder = folder
            .real_path()
            .ok()
            .filter(|it| checkout::root_of(it).as_ref() == Some(&self.checkout.root))?;
        let relative = folder
            .join(name)
            .strip_prefix(&self.checkout.root)
            .ok()?
            .to_str()?
            .replace('\\', "/");
        Some(relative).filter(|relative| !relative.starts_with(".git/"))
    }
}
