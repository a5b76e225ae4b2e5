//! The claim that a tab's script makes on its session, just before it starts the client.
//!
//! The claim does three jobs: it is the last check that the session is dead, it proves that the tab
//! opened, and it keeps a second tab from opening.

use std::env;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::bootstrap::ENDED;
use super::files::{self, Owner, last_write, name_of, read_json};
use super::liveness::Liveness;
use super::{ending, processes, repair};
use crate::base::error::hinted;
use crate::base::home::ClaudeDir;
use crate::base::writer::{Writer, mode};
use crate::sources::claude::transcript::discover;

pub(super) const CLAIM: &str = "claim.json";
/// Holds why a script did not resume its session.
pub(super) const REFUSED: &str = "refused";

/// The shell that runs a tab's script.
#[derive(Deserialize, Serialize)]
struct Claim {
    version: u32,
    pid: u32,
    started: i64,
    ticks: Option<u64>,
}

pub(super) fn is_claimed(folder: &Path) -> bool {
    let claim = read_json::<Claim>(&folder.join(CLAIM))
        .ok()
        .filter(|_| !folder.join(ENDED).exists());
    claim.is_some_and(
        |Claim {
             pid,
             started,
             ticks,
             ..
         }| {
            processes::Process {
                pid,
                started,
                ticks,
                parent: None,
                arguments: Vec::new(),
            }
            .still_runs()
        },
    )
}

/// Run by the script in `folder`, whose shell is `pid`. Fails if the session must not be resumed
/// now.
pub fn claim(claude: &ClaudeDir, folder: &Path, pid: u32, grace: u64) -> Result<()> {
    let (session, writer) = (name_of(folder), Writer::open(folder)?);
    let _lock = files::lock(folder)?;
    let refusal = |why: &str| {
        hinted(
            format!("session {session} was not resumed: {why}"),
            "ccrecover scan shows its state",
        )
    };
    if is_claimed(folder) {
        return Err(refusal("it is open in another tab"));
    }
    let mut listed = discover::list(claude)?.files;
    listed.retain(|file| file.session.as_deref() == Some(session));
    let wrote = listed.iter().map(|file| {
        last_write(
            file,
            ending::peek_time(&file.path, Owner::of(file))
                .ok()
                .flatten(),
        )
    });
    let wrote = wrote
        .max()
        .ok_or_else(|| refusal("its transcript is gone"))?;
    let cwd = env::current_dir()?;
    let client_state = Liveness::observe(claude).of(session, cwd.to_str(), wrote);
    if let Some(blocker) = client_state.blocker(wrote, grace) {
        writer.write(REFUSED, blocker.why.as_bytes(), mode::PRIVATE)?;
        return Err(refusal(&blocker.why));
    }
    if let Some(main) = listed
        .iter()
        .filter(|file| file.agent.is_none() && !file.set_aside)
        .max_by_key(|it| it.modified)
    {
        repair::supply_missing_start(&main.path, session, &cwd.to_string_lossy())?;
    }
    let shell = processes::one(pid).with_context(|| format!("there is no process {pid}"))?;
    let claim = Claim {
        version: 1,
        pid,
        started: shell.started,
        ticks: shell.ticks,
    };
    [ENDED, REFUSED]
        .iter()
        .try_for_each(|name| writer.remove(name))?;
    writer.write(CLAIM, &serde_json::to_vec(&claim)?, mode::PRIVATE)
}
