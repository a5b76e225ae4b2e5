//! Finds work that is lost or at risk for another reason than the crash.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Deserialize;

use super::checkout::root_of;
use super::files::read_json;
use super::liveness::Liveness;
use super::orphans::{self, Orphan};
use super::reconcile::Checkouts;
use super::report::{Risk, RiskKind, Session, SessionState};
use super::summary::Loss;
use crate::base::home::ClaudeDir;
use crate::base::text::{count, one_line};
use crate::sources::claude::transcript::discover::TranscriptFile;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const DEFAULT_RETENTION_DAYS: u32 = 30;
const NOTICE_DAYS: u32 = 3;

fn risk(kind: RiskKind, path: impl Into<PathBuf>, detail: String, command: &[&str]) -> Risk {
    Risk {
        kind,
        path: path.into(),
        detail,
        command: command.iter().map(|&word| word.to_owned()).collect(),
    }
}

pub(super) fn is_gone(directory: &str) -> bool {
    // A folder that we may not look into is not gone.
    matches!(Path::new(directory).try_exists(), Ok(false))
}

pub(super) fn of_sessions(sessions: &[Session]) -> Vec<Risk> {
    let mut risks = Vec::new();
    let mut directories = HashSet::new();
    let mut losses = BTreeMap::<&str, Vec<&Loss>>::new();
    for session in sessions {
        risks.extend(of_transcript(session));
        let Some(cwd) = &session.cwd else { continue };
        if directories.insert(cwd) && is_gone(cwd) {
            risks.push(risk(
                RiskKind::DirectoryGone,
                cwd,
                "is gone".into(),
                &["locate", cwd],
            ));
        }
        losses
            .entry(cwd)
            .or_default()
            .extend(&session.details.losses);
    }
    for (cwd, losses) in losses {
        let Some(latest) = losses.iter().max_by_key(|loss| loss.time) else {
            continue;
        };
        // A resumed or forked session repeats its predecessor's calls.
        let others = losses
            .iter()
            .map(|loss| &loss.call)
            .collect::<BTreeSet<_>>()
            .len()
            - 1;
        let more = if others == 0 {
            String::new()
        } else {
            format!(" and {others} more")
        };
        let detail = format!("ran `{}`{more}", one_line(&latest.command, 30));
        risks.push(risk(RiskKind::LossPoint, cwd, detail, &["locate", cwd]));
    }
    risks
}

fn of_transcript(session: &Session) -> Option<Risk> {
    let transcript = session
        .transcript
        .as_ref()
        .filter(|_| session.state != SessionState::Live)?;
    let detail = match session.details.lost {
        _ if session.details.archived => "was deleted by Claude Code; guard kept a copy".to_owned(),
        0 => return None,
        lost => format!(
            "is damaged: a resume would forget {}",
            count(lost, "message")
        ),
    };
    Some(risk(
        RiskKind::BrokenTranscript,
        transcript,
        detail,
        &["repair", &session.id],
    ))
}

/// A client without a terminal keeps its session live, though the user can no longer reach it.
pub(super) fn of_orphans(claude: &ClaudeDir, sessions: &[Session]) -> Vec<Risk> {
    let held: Vec<_> = sessions
        .iter()
        .filter(|it| matches!(it.state, SessionState::Live | SessionState::Writing))
        .collect();
    // What keeps orphans from being found has been reported with the sessions' liveness.
    let found = if held.is_empty() {
        None
    } else {
        orphans::find(claude).ok()
    };
    let of_orphan = |orphan: Orphan| {
        let holds = |session: &&&Session| match &orphan.session {
            Some(id) => *id == session.id,
            None => orphan.cwd == session.cwd,
        };
        let detail = format!(
            "has Claude Code still running without a terminal, pid {}",
            orphan.pid
        );
        Some(risk(
            RiskKind::Orphan,
            held.iter().find(holds)?.cwd.as_ref()?,
            detail,
            &["orphans"],
        ))
    };
    found
        .into_iter()
        .flat_map(|found| found.orphans)
        .filter_map(of_orphan)
        .collect()
}

pub(super) fn of_checkouts(
    checkouts: &Checkouts,
    sessions: &[Session],
    liveness: &Liveness,
) -> Vec<Risk> {
    let live = sessions
        .iter()
        .filter(|session| session.state == SessionState::Live);
    let in_use = live
        .flat_map(|session| &session.details.claims)
        .flat_map(|claims| claims.directories());
    let in_use = in_use.map(String::as_str).chain(liveness.directories());
    let attended: HashSet<PathBuf> = in_use
        .filter_map(|directory| root_of(Path::new(directory)))
        .collect();
    let dirty = checkouts
        .all()
        .filter(|it| !it.uncommitted.is_empty() && !attended.contains(&it.root));
    dirty
        .map(|checkout| {
            let detail = format!(
                "has {}",
                count(checkout.uncommitted.len(), "uncommitted file")
            );
            risk(
                RiskKind::DirtyWorktree,
                &checkout.root,
                detail,
                &["salvage", &checkout.root.to_string_lossy()],
            )
        })
        .collect()
}

/// The client deletes a transcript some days after its mtime, the next time that it starts.
pub(super) fn of_expiry<'a>(
    claude: &ClaudeDir,
    files: impl Iterator<Item = &'a TranscriptFile>,
) -> Option<Risk> {
    #[derive(Deserialize)]
    struct Settings {
        #[serde(rename = "cleanupPeriodDays")]
        days: u32,
    }
    let settings = read_json::<Settings>(&claude.root.join("settings.json"));
    let days = settings.map_or(DEFAULT_RETENTION_DAYS, |settings| settings.days);
    let deadline = SystemTime::now().checked_sub(DAY * days.saturating_sub(NOTICE_DAYS))?;
    let archive = claude.archive().ok();
    let is_kept = |file: &TranscriptFile| {
        let inside = archive
            .as_ref()
            .zip(file.path.strip_prefix(&claude.root).ok());
        file.archived || inside.is_some_and(|(archive, inside)| archive.join(inside).exists())
    };
    let expiring = files
        .filter(|file| file.agent.is_none() && file.modified < deadline && !is_kept(file))
        .count();
    let detail = format!(
        "has {} that Claude Code will delete within {NOTICE_DAYS} days",
        count(expiring, "transcript")
    );
    (expiring > 0).then(|| {
        risk(
            RiskKind::Expiring,
            &claude.root,
            detail,
            &["guard", "install"],
        )
    })
}
