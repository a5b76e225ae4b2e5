//! Mends a session's transcript under the same id.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use chrono::Utc;
use serde::Serialize;

pub use super::chain::Forks;
use super::files::{
    Owner, find_session, in_claude_dir, in_own_folder, last_write, lock, own_folder,
};
use super::liveness::{ClientState, Liveness, within};
use super::mend::{ChainCheck, Conversation};
use super::scan::DEFAULT_GRACE;
use super::{ending, summary};
use crate::base::error::hinted;
use crate::base::home::ClaudeDir;
use crate::base::paths::RealPath;
use crate::base::writer::{Writer, mode};
use crate::sources::claude::transcript::conversation::opening_record;
use crate::sources::claude::transcript::discover::{self, TranscriptFile};

#[derive(Debug, Serialize)]
pub struct Repair {
    pub session: String,
    pub cwd: Option<String>,
    pub transcript: PathBuf,
    /// The messages that a resume loads after the repair.
    pub messages: usize,
    /// Those of them that it would have forgotten before.
    pub lost: usize,
    /// The messages that a resume skips, because the conversation went on from an earlier one.
    pub skipped_by_forks: usize,
    pub damaged_lines: Vec<u64>,
    /// Whether there is, or was, anything to mend.
    pub needed: bool,
    /// The transcript as it was. `None` if nothing was changed.
    pub original: Option<PathBuf>,
    /// Only `guard`'s archive had it.
    #[serde(skip)]
    pub from_archive: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RepairMode {
    /// Reports what a repair would do, and writes nothing.
    DryRun,
    Apply,
}

pub fn repair(
    claude: &ClaudeDir,
    session: &str,
    repair_mode: RepairMode,
    forks: Forks,
) -> Result<Repair> {
    let backups = if repair_mode == RepairMode::DryRun {
        None
    } else {
        Some(own_folder(claude, "repairs")?)
    };
    let _lock = backups
        .as_ref()
        .map(|backups| lock(backups.root()))
        .transpose()?;
    let file = find_session(claude, session)?;
    let mut check = ChainCheck::take(&file.path, Conversation::Main)?;
    if forks == Forks::Join {
        check.assessment = check.joined.clone();
    }
    let id = file.session.clone().unwrap_or_default();
    if check.assessment.messages == 0 {
        let message = format!(
            "{} holds no conversation that can be read",
            file.path.display()
        );
        return Err(hinted(
            message,
            "check that it is a session's transcript; a backup may have a better copy",
        ));
    }
    let ending = ending::read(&file.path, Owner::Session)?;
    let cwd = super::session::directory(
        &file,
        &summary::read(&file.path, Owner::Session, summary::ReadDepth::Skim)?,
        &ending,
    );
    let mut damaged_lines: Vec<u64> = check.damage.iter().map(|damage| damage.line).collect();
    damaged_lines.dedup();
    let mut repair = Repair {
        session: id,
        cwd,
        transcript: destination(claude, &file)?,
        messages: check.assessment.messages,
        lost: check.assessment.lost,
        skipped_by_forks: check
            .joined
            .messages
            .saturating_sub(check.assessment.messages),
        needed: check.assessment.lost > 0 || !damaged_lines.is_empty() || file.archived,
        damaged_lines,
        original: None,
        from_archive: file.archived,
    };
    let Some(backups) = backups else {
        return Ok(repair);
    };
    refuse_if_running(claude, &repair, last_write(&file, ending.time))?;
    if repair.needed {
        let original = if file.archived {
            file.path.clone()
        } else {
            keep(&backups, &check, &repair.session)?
        };
        // If the repair fails, remove the backup. It would only take the space that the next try
        // needs.
        replace(&repair.transcript, &check, &file).inspect_err(|_| {
            let _ = original
                .strip_prefix(backups.root())
                .map(|copy| backups.remove(copy));
        })?;
        repair.original = Some(original);
    }
    Ok(repair)
}

/// Lets a session that died before its first message was saved be resumed: the client refuses to,
/// and also refuses its id for a new one. Adds one message, and keeps every byte that is there.
pub(super) fn supply_missing_start(transcript: &Path, session: &str, cwd: &str) -> Result<()> {
    const START: &str = "(The start of this conversation was lost in a crash. If the task is unclear, ask the user.)";
    let ending = ending::read(transcript, Owner::Session)
        .with_context(|| format!("cannot read {}", transcript.display()))?;
    if ending.has_conversation {
        return Ok(());
    }
    let record = opening_record(session, cwd, ending.time.unwrap_or_else(Utc::now), START);
    let file = std::fs::File::options().append(true).open(transcript);
    // The last line may be torn.
    let added = file.and_then(|mut file| file.write_all(format!("\n{record}\n").as_bytes()));
    added
        .with_context(|| format!("cannot write {}", transcript.display()))
        .map_err(in_claude_dir)
}

fn destination(claude: &ClaudeDir, file: &TranscriptFile) -> Result<PathBuf> {
    match file.archived {
        true => Ok(claude.root.join(file.path.strip_prefix(claude.archive()?)?)),
        // A link stays a link, to the mended file.
        false => Ok(file.path.real_path()?),
    }
}

fn refuse_if_running(claude: &ClaudeDir, repair: &Repair, wrote: super::Time) -> Result<()> {
    let client_state = Liveness::observe(claude).of(&repair.session, repair.cwd.as_deref(), wrote);
    // A recent write alone does not block a repair, because `replace` notices a client that is
    // still writing.
    let grace = if client_state == ClientState::Elsewhere && within(wrote, DEFAULT_GRACE) {
        DEFAULT_GRACE
    } else {
        0
    };
    match client_state.blocker(wrote, grace) {
        None => Ok(()),
        Some(blocker) => Err(hinted(
            format!(
                "session {} cannot be repaired now: {}",
                repair.session, blocker.why
            ),
            "leave that session with /exit, then run this again",
        )),
    }
}

fn keep(backups: &Writer, check: &ChainCheck<'_>, session: &str) -> Result<PathBuf> {
    let name = format!("{session}.{}.jsonl", Utc::now().format("%Y%m%dT%H%M%S%3f"));
    backups
        .write_with(&name, mode::PRIVATE, |copy| {
            io::copy(&mut check.bytes()?, copy).and_then(|_| copy.sync_all())
        })
        .map_err(in_own_folder)?;
    Ok(backups.root().join(name))
}

fn replace(path: &Path, check: &ChainCheck<'_>, checked: &TranscriptFile) -> Result<()> {
    let (folder, name) = path
        .parent()
        .zip(path.file_name())
        .context("the transcript has no folder")?;
    let mut changed = false;
    let written =
        Writer::create(folder)
            .map_err(in_claude_dir)?
            .write_with(name, mode::PRIVATE, |mended| {
                check.write_mended(&mut *mended, None)?;
                mended.sync_all()?;
                let now = discover::describe(&checked.path)?;
                changed = now.is_none_or(|now| {
                    (now.bytes, now.modified) != (checked.bytes, checked.modified)
                });
                if changed {
                    Err(io::ErrorKind::Interrupted.into())
                } else {
                    Ok(())
                }
            });
    if changed {
        let message = format!(
            "something wrote to {} during the repair, so it was left as it is",
            path.display()
        );
        return Err(hinted(
            message,
            "leave that session with /exit, then run this again",
        ));
    }
    written.map_err(in_claude_dir)
}
