//! Clients that outlived their terminal. Only those of the given Claude directory are considered.

use std::collections::HashSet;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::Serialize;
use sysinfo::Signal;

use super::processes::{self, Process};
use super::{Time, registry};
use crate::base::error::hinted;
use crate::base::home::ClaudeDir;

/// A client gets this long to save its transcript and run its hooks.
const TERM_WAIT: Duration = Duration::from_secs(5);
const KILL_WAIT: Duration = Duration::from_secs(2);

/// A client started with one of these never had a terminal to lose.
const HEADLESS: [&str; 7] = [
    "-p",
    "--print",
    "--bg",
    "--background",
    "--sdk-url",
    "--input-format",
    "--output-format",
];

#[derive(Debug, Serialize)]
pub struct Orphans {
    pub orphans: Vec<Orphan>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum OrphanState {
    Running,
    /// It exited, on TERM or just before.
    Ended,
    Killed,
}

#[derive(Debug, Serialize)]
pub struct Orphan {
    pub pid: u32,
    /// `None` for a client that has left the registry and does not name its session.
    pub session: Option<String>,
    pub cwd: Option<String>,
    pub started: Option<Time>,
    pub state: OrphanState,
    #[serde(skip)]
    process: Process,
}

pub fn find(claude: &ClaudeDir) -> Result<Orphans> {
    let mut warnings = Vec::new();
    let entries = registry::read(claude, &mut warnings)
        .with_context(|| format!("cannot read {}", claude.root.join("sessions").display()))?;
    let table = processes::all().ok_or_else(|| {
        hinted(
            "the process table cannot be read",
            "run this outside any sandbox, as the user who ran Claude Code",
        )
    })?;
    let mut ancestors = HashSet::new();
    let mut next = Some(std::process::id());
    while let Some(pid) = next.filter(|&pid| ancestors.insert(pid)) {
        next = table
            .iter()
            .find(|process| process.pid == pid)
            .and_then(|process| process.parent);
    }
    let orphan = |process: Process| {
        let (session, cwd) = match entries.iter().find(|entry| entry.pid == process.pid) {
            Some(entry) if entry.is_surely(&process) && entry.is_interactive() => {
                (Some(entry.session_id.clone()), entry.cwd.clone())
            }
            None if is_unregistered_orphan(&process, claude) => {
                let cwd = process
                    .directory()
                    .map(|cwd| cwd.to_string_lossy().into_owned());
                (process.named_session().map(str::to_owned), cwd)
            }
            _ => return None,
        };
        let spared = ancestors.contains(&process.pid) || process.has_flag(&HEADLESS);
        (!spared && process.has_terminal() == Some(false)).then(|| Orphan {
            pid: process.pid,
            session,
            cwd,
            started: Time::from_timestamp(process.started, 0),
            state: OrphanState::Running,
            process,
        })
    };
    let mut orphans: Vec<_> = table.into_iter().filter_map(orphan).collect();
    orphans.sort_by_key(|orphan| orphan.pid);
    Ok(Orphans { orphans, warnings })
}

/// A client leaves the registry when its terminal hangs up, and may then fail to exit.
fn is_unregistered_orphan(process: &Process, claude: &ClaudeDir) -> bool {
    process.is_client()
        && !process.runs_subcommand()
        && process.is_client_on_closed_terminal()
        && process.uses(&claude.root) == Some(true)
}

/// What to do with a client that does not exit on TERM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Survivors {
    Leave,
    Kill,
}

impl Orphans {
    /// Sends TERM and waits for the clients to exit.
    pub fn end(&mut self, survivors: Survivors) {
        self.signal(Signal::Term, TERM_WAIT, OrphanState::Ended);
        if survivors == Survivors::Kill {
            self.signal(Signal::Kill, KILL_WAIT, OrphanState::Killed);
        }
    }

    fn signal(&mut self, signal: Signal, wait: Duration, fate: OrphanState) {
        let mut left: Vec<_> = self
            .orphans
            .iter_mut()
            .filter(|orphan| orphan.state == OrphanState::Running)
            .collect();
        for orphan in &left {
            if !orphan.process.signal(signal) && orphan.process.still_runs() {
                self.warnings.push(format!(
                    "process {} cannot be signalled: it may be another user's",
                    orphan.pid
                ));
            }
        }
        let deadline = Instant::now() + wait;
        while !left.is_empty() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(25));
            left.extract_if(.., |orphan| !orphan.process.still_runs())
                .for_each(|orphan| orphan.state = fate);
        }
    }
}
