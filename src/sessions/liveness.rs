//! Decides whether a client still runs a session. A session is never taken for dead just because it
//! is quiet, or because it cannot be checked.

use std::path::{Path, PathBuf};

use chrono::Utc;

use super::Time;
use super::processes::{self, Process};
use super::registry::{self, RegistryEntry};
use crate::base::home::ClaudeDir;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum ClientState {
    Running {
        pid: u32,
        since: Option<Time>,
    },
    /// With the reason why it may be running.
    Unknown(&'static str),
    /// No client shows here, but one was registered in a container or on another machine.
    Elsewhere,
    Gone,
}

pub(super) struct Liveness {
    /// Each entry, and the id here of the process that may have written it.
    entries: Vec<(RegistryEntry, Option<u32>)>,
    /// Clients of this directory that no trustworthy entry accounts for, and where each may hold a
    /// session.
    unregistered: Vec<(Process, Option<PathBuf>)>,
    why_unknown: Option<&'static str>,
    pub warnings: Vec<String>,
}

impl Liveness {
    pub fn observe(claude: &ClaudeDir) -> Self {
        let mut warnings = Vec::new();
        let registry = registry::read(claude, &mut warnings);
        let table = processes::all();
        let is_client = |pid| {
            table
                .iter()
                .flatten()
                .any(|process| process.pid == pid && process.is_client())
        };
        let is_unreadable =
            |entry: &RegistryEntry| entry.session_id.is_empty() && is_client(entry.pid);
        let why_unknown = match (&table, &registry) {
            (None, _) => Some("the process table cannot be read"),
            (_, Err(_)) => Some("Claude Code's list of running sessions cannot be read"),
            (_, Ok(entries)) if entries.iter().any(is_unreadable) => {
                Some("an entry in Claude Code's list of running sessions cannot be read")
            }
            _ => None,
        };
        warnings
            .extend(why_unknown.map(|why| format!("{why}, so any session may still be running")));
        let table = table.unwrap_or_default();
        let with_process = |entry: RegistryEntry| {
            let seen = table
                .iter()
                .find(|process| entry.may_be(process))
                .map(|process| process.pid);
            let unseen = table.iter().all(|process| process.pid != entry.pid)
                && processes::is_hidden(entry.pid);
            let pid = seen.or((why_unknown.is_some() || unseen).then_some(entry.pid));
            (entry, pid)
        };
        let entries: Vec<_> = registry
            .unwrap_or_default()
            .into_iter()
            .map(with_process)
            .collect();
        let registered = |pid| {
            entries
                .iter()
                .any(|(entry, it)| *it == Some(pid) && entry.names_its_session_reliably())
        };
        // The wrapper that started a registered client, or a helper that it started, holds no
        // session of its own.
        let serves_another = |client: &Process| {
            client.runs_subcommand()
                || client.parent.is_some_and(registered)
                || table
                    .iter()
                    .any(|child| child.parent == Some(client.pid) && registered(child.pid))
        };
        let clients = table
            .iter()
            .filter(|it| it.is_client() && !registered(it.pid));
        let unregistered = clients.filter_map(|client| {
            let ours = client.uses(&claude.root);
            let directory = (ours == Some(true) && !serves_another(client))
                .then(|| client.directory())
                .flatten();
            // One that has ended since the table was read has no environment either.
            let may_be_ours = ours
                .unwrap_or_else(|| processes::one(client.pid).is_some_and(|now| now.is_client()));
            may_be_ours.then(|| (client.clone(), directory))
        });
        Self {
            unregistered: unregistered.collect(),
            entries,
            why_unknown,
            warnings,
        }
    }

    /// `cwd` and `wrote` are where the session started and when it last wrote.
    pub fn of(&self, session: &str, cwd: Option<&str>, wrote: Time) -> ClientState {
        let running = || {
            self.entries
                .iter()
                .filter_map(|(entry, pid)| Some((entry, (*pid)?)))
        };
        let since = |entry: &RegistryEntry| entry.started_at.and_then(Time::from_timestamp_millis);
        let registered = running().filter(|(entry, _)| entry.session_id == session);
        if let Some((entry, pid)) = registered.min_by_key(|(entry, _)| entry.started_at) {
            return ClientState::Running {
                pid,
                since: since(entry),
            };
        }
        if let Some((client, _)) = self
            .unregistered
            .iter()
            .find(|(it, _)| it.named_session() == Some(session))
        {
            return ClientState::Running {
                pid: client.pid,
                since: Time::from_timestamp(client.started, 0),
            };
        }
        let may_hold_it = |(entry, _): (&RegistryEntry, u32)| {
            !entry.names_its_session_reliably()
                && cwd.is_some()
                && entry.cwd.as_deref() == cwd
                && since(entry) < Some(wrote)
        };
        // Old clients keep no registry, and a container that shares the directory can purge a live
        // entry.
        let may_have_written_it = |(client, directory): &(Process, Option<PathBuf>)| {
            cwd.is_some_and(|cwd| directory.as_deref() == Some(Path::new(cwd)))
                && client.named_session().is_none()
                && client.started < wrote.timestamp()
        };
        if let Some(why) = self.why_unknown {
            ClientState::Unknown(why)
        } else if running().any(may_hold_it) || self.unregistered.iter().any(may_have_written_it) {
            ClientState::Unknown(
                "Claude Code is running in its directory, and may have this session open",
            )
        } else if self
            .entries
            .iter()
            .any(|(entry, _)| entry.session_id == session && entry.is_foreign())
        {
            ClientState::Elsewhere
        } else {
            ClientState::Gone
        }
    }

    /// The sessions that the registry shows as running.
    pub fn running(&self) -> impl Iterator<Item = &str> {
        self.entries
            .iter()
            .filter(|(_, pid)| pid.is_some())
            .map(|(entry, _)| entry.session_id.as_str())
    }

    /// The directories that running clients work in.
    pub fn directories(&self) -> impl Iterator<Item = &str> {
        self.entries
            .iter()
            .filter(|(_, pid)| pid.is_some())
            .filter_map(|(entry, _)| entry.cwd.as_deref())
    }

    pub fn registered_cwd(&self, session: &str) -> Option<String> {
        self.entries
            .iter()
            .find(|(entry, _)| entry.session_id == session)?
            .0
            .cwd
            .clone()
    }
}

impl ClientState {
    /// Why the session must not be touched now, if there is a reason. With a grace of 0, the user
    /// vouches that a quiet session is over.
    pub fn blocker(&self, wrote: Time, grace: u64) -> Option<Blocker> {
        let waivable = |why: String| {
            Some(Blocker {
                why,
                waivable: true,
            })
        };
        match self {
            Self::Running { pid, .. } => Some(Blocker {
                why: format!("it is running, as process {pid}"),
                waivable: false,
            }),
            Self::Unknown(why) => Some(Blocker {
                why: format!("it may be running: {why}"),
                waivable: false,
            }),
            _ if within(wrote, grace) => waivable(format!(
                "it was active {} s ago and may be running",
                (Utc::now() - wrote).num_seconds().max(0)
            )),
            Self::Elsewhere if grace > 0 => {
                waivable("it may be running in a container or on another machine".into())
            }
            _ => None,
        }
    }
}

pub(super) struct Blocker {
    pub why: String,
    /// `--grace 0` overrides it.
    pub waivable: bool,
}

pub(super) fn within(wrote: Time, grace: u64) -> bool {
    u64::try_from((Utc::now() - wrote).num_seconds()).unwrap_or(0) < grace
}
