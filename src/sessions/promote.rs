//! Turns a dead agent's sidechain into a session of its own.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::Serialize;

use super::agents::{self, Sidechain, find_parent};
use super::ending::{self, StopReason};
use super::files::{self, Owner, folder_name, in_claude_dir, last_write};
use super::liveness::{Blocker, ClientState, Liveness};
use super::mend::{ChainCheck, Conversation};
use super::report::Agent;
use super::summary::{self, ReadDepth};
use crate::base::error::hinted;
use crate::base::home::ClaudeDir;
use crate::base::writer::{Writer, mode};
use crate::sources::claude::transcript::conversation::title_record;
use crate::sources::claude::transcript::discover::{self, TranscriptFile};

#[derive(Debug, Serialize)]
pub struct Promotion {
    pub session: String,
    pub cwd: String,
    pub transcript: PathBuf,
    pub agent: String,
    pub messages: usize,
    /// Lines of the agent's transcript that held something unreadable, which the session lacks.
    pub damaged_lines: Vec<u64>,
    /// The workflow run that the agent worked for.
    pub run: Option<String>,
}

pub fn promote(claude: &ClaudeDir, given: &str, grace: u64) -> Result<Promotion> {
    let named = files::named_file(given)?;
    let listed = discover::list(claude).map(|listing| listing.files);
    let listed = if named.is_some() {
        listed.unwrap_or_default()
    } else {
        listed?
    };
    let (mut file, agent) = match named {
        Some(file) => in_file(file)?,
        None => by_id(&listed, given.strip_prefix("agent-").unwrap_or(given))?,
    };
    let check = ChainCheck::take(
        &file.path,
        if file.agent.is_none() {
            Conversation::Inline(&agent.id)
        } else {
            Conversation::Whole
        },
    )?;
    let cwd = agent
        .summary
        .first_cwd
        .clone()
        .filter(|_| check.assessment.messages > 0)
        .ok_or_else(|| {
            hinted(
                format!(
                    "{} holds no conversation that can be read",
                    file.path.display()
                ),
                "start that agent afresh",
            )
        })?;
    find_parent(&mut file);
    let parent = agent
        .ending
        .session
        .clone()
        .or(file.session)
        .unwrap_or_default();
    if let Some(blocker) = blocker(claude, &listed, &parent, &agent, grace) {
        let hint = match blocker.waivable {
            true => "if you are sure that it has stopped, add --grace 0",
            false => "let it finish, or leave its session with /exit, then run this again",
        };
        return Err(hinted(
            format!(
                "agent {} belongs to session {parent}, and {}",
                agent.id, blocker.why
            ),
            hint,
        ));
    }

    let session = uuid::Uuid::new_v4().to_string();
    let own_folder = || {
        Some(
            file.path
                .strip_prefix(claude.projects())
                .ok()?
                .iter()
                .next()?
                .to_str()?
                .to_owned(),
        )
    };
    let folder = folder_name(&cwd)
        .or_else(own_folder)
        .unwrap_or_else(|| "promoted".to_owned());
    let projects = Writer::create(&claude.projects()).map_err(in_claude_dir)?;
    let path = Path::new(&folder).join(format!("{session}.jsonl"));
    let written = projects.write_with(&path, mode::PRIVATE, |out| {
        check.write_mended(&mut *out, Some(&session))?;
        writeln!(
            out,
            "{}",
            title_record(&session, &format!("Agent: {}", agent.description))
        )?;
        out.sync_all()
    });
    written.map_err(in_claude_dir)?;
    let mut damaged_lines: Vec<u64> = check.damage.iter().map(|damage| damage.line).collect();
    damaged_lines.dedup();
    Ok(Promotion {
        session,
        cwd,
        transcript: projects.root().join(path),
        run: agent.run().map(str::to_owned),
        messages: check.assessment.messages,
        agent: agent.id.clone(),
        damaged_lines,
    })
}

/// The session that `agent` was last promoted to. It starts with the same record.
pub(super) fn promoted_session<'t>(
    agent: &Agent,
    listed: &'t [TranscriptFile],
) -> Option<&'t TranscriptFile> {
    let own = listed
        .iter()
        .find(|file| file.path == agent.transcript && file.agent.is_some())?;
    let start = |file: &TranscriptFile| {
        agents::first_record(&file.path)
            .ok()
            .flatten()
            .map(|(record, _)| record)
    };
    let began = start(own)?;
    let later = listed
        .iter()
        .filter(|file| file.agent.is_none() && file.modified >= own.modified);
    later
        .filter(|file| start(file).as_ref() == Some(&began))
        .max_by_key(|file| file.modified)
}

/// An agent and the file that holds it: its own, or under client 1.0 its session's.
type Found = (TranscriptFile, Sidechain);

fn own_file(file: TranscriptFile) -> Result<Found> {
    let agent = Sidechain::read(&file, ReadDepth::Skim)
        .with_context(|| format!("cannot read {}", file.path.display()))?;
    Ok((file, agent))
}

fn in_file(file: TranscriptFile) -> Result<Found> {
    if file.agent.is_some() {
        return own_file(file);
    }
    let path = file.path.display();
    let mut inside = agents::read_inline(&file).with_context(|| format!("cannot read {path}"))?;
    if inside.len() > 1 {
        inside.retain(|agent| agent.ending.stop != StopReason::Finished);
    }
    match (inside.pop(), inside.is_empty()) {
        (Some(agent), true) => Ok((file, agent)),
        (Some(last), false) => {
            let ids: Vec<&str> = inside
                .iter()
                .chain([&last])
                .take(8)
                .map(|agent| agent.id.as_str())
                .collect();
            Err(hinted(
                format!("{path} holds more than one unfinished agent"),
                format!("name one: {}", ids.join(", ")),
            ))
        }
        (None, _) => Err(hinted(
            format!("{path} is not an agent's transcript, and holds no unfinished agent"),
            "ccrecover scan --json lists each session's agents by id",
        )),
    }
}

fn by_id(listed: &[TranscriptFile], given: &str) -> Result<Found> {
    if listed
        .iter()
        .any(|file| file.agent.as_ref().is_some_and(|id| id.starts_with(given)))
    {
        let id = files::complete(
            "agent",
            given,
            listed.iter().filter_map(|file| file.agent.as_deref()),
        )?;
        let copies = listed
            .iter()
            .filter(|file| file.agent.as_deref() == Some(id));
        // A copy in a spliced run is the same or has gone on; the longest holds the most.
        return own_file(
            copies
                .max_by_key(|file| file.bytes)
                .context("the agent has no file")?
                .clone(),
        );
    }
    let has_inline = |file: &&TranscriptFile| {
        file.agent.is_none()
            && summary::read(&file.path, Owner::Session, ReadDepth::Skim)
                .is_ok_and(|it| it.has_inline_agents)
    };
    let inside = |file: &TranscriptFile| {
        let agents = agents::read_inline(file).unwrap_or_default().into_iter();
        agents
            .filter(|agent| agent.id.starts_with(given))
            .map(|agent| (file.clone(), agent))
            .collect::<Vec<_>>()
    };
    let found: Vec<Found> = listed
        .par_iter()
        .filter(has_inline)
        .flat_map_iter(inside)
        .collect();
    let names_session = |file: &TranscriptFile| {
        file.session
            .as_ref()
            .is_some_and(|id| id.starts_with(given))
    };
    if found.is_empty() && !given.is_empty() && listed.iter().any(names_session) {
        let hint =
            format!("ccrecover open-tabs {given} reopens it; scan --verbose shows its agents");
        return Err(hinted(format!("{given} is a session, not an agent"), hint));
    }
    files::complete(
        "agent",
        given,
        found.iter().map(|(_, agent)| agent.id.as_str()),
    )?;
    found
        .into_iter()
        .max_by_key(|(_, agent)| agent.wrote)
        .context("the agent has no file")
}

/// Why `agent`, of the session `parent`, may still be at work.
pub(super) fn blocker(
    claude: &ClaudeDir,
    listed: &[TranscriptFile],
    parent: &str,
    agent: &Sidechain,
    grace: u64,
) -> Option<Blocker> {
    let main = listed
        .iter()
        .find(|file| file.agent.is_none() && file.session.as_deref() == Some(parent));
    let recorded = main.and_then(|main| ending::peek_time(&main.path, Owner::Session).ok()?);
    let wrote = main.map_or(agent.wrote, |main| {
        last_write(main, recorded).max(agent.wrote)
    });
    match Liveness::observe(claude).of(parent, agent.summary.first_cwd.as_deref(), wrote) {
        // The running client started after the agent's last record, and has not revived the agent.
        ClientState::Running {
            since: Some(since), ..
        } if agent.ending.time < Some(since) && recorded > Some(since) => None,
        client_state => client_state.blocker(agent.wrote, grace),
    }
}
