//! Looks over a Claude directory, and changes nothing.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use chrono::{TimeDelta, Utc};
use rayon::prelude::*;

use super::agents::find_parent;
use super::files::{self, Owner, SessionFiles};
use super::liveness::Liveness;
use super::reconcile::Checkouts;
use super::report::{RunState, Scan, Session, SessionState};
use super::summary::ReadDepth;
use super::{Time, ending, risks, runs, session, swept};
use crate::base::home::ClaudeDir;
use crate::base::paths::RealPath;
use crate::base::progress::{self, Progress};
use crate::sources::claude::transcript::discover::{self, TranscriptFile};

pub const DEFAULT_MINUTES: u64 = 24 * 60;
pub const DEFAULT_GRACE: u64 = 120;

/// Sessions further apart than this did not die in the same crash, and an older one is only
/// skimmed.
const ONE_CRASH: TimeDelta = TimeDelta::hours(24);

pub enum Selection {
    /// Active in the last so many minutes, or running now.
    Recent(u64),
    All,
    /// By id, or the start of one.
    Named(Vec<String>),
    /// The ids of an earlier scan, whose transcripts may be gone by now.
    Saved(Vec<String>),
}

pub struct ScanOptions {
    pub selection: Selection,
    pub project: Option<PathBuf>,
    pub grace: u64,
}

/// A transcript, and the time of its last record as far as we have looked.
struct DatedTranscript {
    file: TranscriptFile,
    time: Time,
    /// Otherwise `time` is the mtime, which is only an upper bound.
    peeked: bool,
    /// It was read, and holds neither a time nor a message.
    blank: bool,
}

impl DatedTranscript {
    fn peek(&mut self) {
        if !self.peeked {
            // A file that cannot be read keeps its mtime. The error is reported later, when the
            // whole file is read.
            if let Ok(recorded) = ending::peek_time(&self.file.path, Owner::of(&self.file)) {
                self.blank = recorded.is_none()
                    && ending::read(&self.file.path, Owner::Agent)
                        .is_ok_and(|it| !it.has_conversation);
                self.time = recorded.unwrap_or(self.time).min(self.time);
            }
            self.peeked = true;
        }
    }
}

pub fn scan(claude: &ClaudeDir, request: &ScanOptions, progress: &dyn Progress) -> Result<Scan> {
    let (listing, mut liveness) =
        rayon::join(|| discover::list(claude), || Liveness::observe(claude));
    let discover::Listing {
        files,
        mut warnings,
    } = listing?;
    warnings.append(&mut liveness.warnings);
    let now = Utc::now();
    let cutoff = match request.selection {
        Selection::Recent(minutes) => ago(now, minutes),
        _ => Time::MIN_UTC,
    };
    let dated = |file: TranscriptFile| DatedTranscript {
        time: file.modified.into(),
        file,
        peeked: false,
        blank: false,
    };
    let mut swept_sessions = match request.selection {
        Selection::Recent(_) | Selection::All => swept::find(claude, &files),
        Selection::Named(_) | Selection::Saved(_) => Vec::new(),
    };
    swept_sessions.retain(|session| {
        let is_inside = |project: &PathBuf| Path::new(&session.cwd).starts_with(project);
        session.last_active >= cutoff && request.project.as_ref().is_none_or(is_inside)
    });
    let mut dated: Vec<DatedTranscript> = files
        .into_iter()
        .filter(|file| !file.set_aside)
        .map(dated)
        .collect();
    let peek_after = if cutoff == Time::MIN_UTC {
        now - ONE_CRASH
    } else {
        cutoff
    };
    dated
        .par_iter_mut()
        .filter(|dated| dated.time >= peek_after)
        .for_each(DatedTranscript::peek);

    let chosen = choose(&mut dated, &request.selection, cutoff, &liveness)?;
    let recent = dated.iter().filter(|dated| dated.time >= now - ONE_CRASH);
    let recent: HashSet<&str> = recent
        .filter_map(|dated| dated.file.session.as_deref())
        .collect();
    let folders = if chosen.is_empty() {
        Default::default()
    } else {
        runs::session_folders(claude)
    };
    let read = |files: &SessionFiles| {
        let closely = recent.contains(&*files.id)
            || matches!(request.selection, Selection::Named(_) | Selection::Saved(_));
        let options = session::ReadOptions {
            liveness: &liveness,
            grace: request.grace,
            folders: folders.get(&files.id).map_or(&[], Vec::as_slice),
            depth: if closely {
                ReadDepth::Full
            } else {
                ReadDepth::Skim
            },
        };
        let mut warnings = Vec::new();
        (session::read(files, &options, &mut warnings), warnings)
    };
    let (sessions, read_warnings): (Vec<_>, Vec<_>) = chosen
        .par_iter()
        .filter(|_| !progress.is_cancelled())
        .map(read)
        .unzip();
    progress::check(progress)?;
    warnings.extend(read_warnings.into_iter().flatten());
    if let Selection::Saved(ids) = &request.selection {
        let found: HashSet<&String> = chosen.iter().map(|files| &files.id).collect();
        warnings.extend(
            ids.iter()
                .filter(|id| !found.contains(id))
                .map(|id| format!("session {id} has no transcript now")),
        );
    }
    let mut sessions: Vec<Session> = sessions.into_iter().flatten().collect();
    sessions.retain(|session| session.last_active >= cutoff || session.state == SessionState::Live);
    sessions.retain(|session| {
        request
            .project
            .as_ref()
            .is_none_or(|project| works_in(session, project))
    });
    sessions.sort_by_key(|session| (session.state, Reverse(session.last_active)));
    mark_earlier_crashes(&mut sessions);
    warnings.extend(
        sessions
            .iter()
            .flat_map(|session| [session.unchecked_client(), session.damage()])
            .flatten(),
    );

    let checkouts = Checkouts::read(&sessions, &mut warnings);
    sessions
        .par_iter_mut()
        .for_each(|session| session.git = checkouts.facts(session));
    let mut risks = risks::of_sessions(&sessions);
    risks.extend(risks::of_orphans(claude, &sessions));
    risks.extend(risks::of_checkouts(&checkouts, &sessions, &liveness));
    let shown = |file: &&TranscriptFile| {
        sessions
            .iter()
            .any(|it| it.transcript.as_ref() == Some(&file.path))
    };
    let considered = dated
        .iter()
        .map(|dated| &dated.file)
        .filter(|file| request.project.is_none() || shown(file));
    risks.extend(risks::of_expiry(claude, considered));
    risks.sort_by_key(|risk| risk.kind);
    let last_activity = if sessions.is_empty() {
        last_activity(&mut dated)
    } else {
        None
    };
    Ok(Scan {
        sessions,
        risks,
        swept_sessions,
        since: cutoff,
        last_activity,
        warnings,
    })
}

fn ago(now: Time, minutes: u64) -> Time {
    let span = i64::try_from(minutes).ok().and_then(TimeDelta::try_minutes);
    span.and_then(|span| now.checked_sub_signed(span))
        .unwrap_or(Time::MIN_UTC)
}

fn choose(
    dated: &mut [DatedTranscript],
    selection: &Selection,
    cutoff: Time,
    liveness: &Liveness,
) -> Result<Vec<SessionFiles>> {
    let mut wanted: HashSet<String> = HashSet::new();
    if let Selection::Named(names) = selection {
        for name in names {
            let known = dated
                .iter()
                .filter_map(|dated| dated.file.session.as_deref());
            wanted.insert(files::complete("session", name, known)?.to_owned());
        }
    } else if let Selection::Saved(ids) = selection {
        wanted.extend(ids.iter().cloned());
    } else {
        let is_active = |dated: &DatedTranscript| dated.time >= cutoff && !dated.blank;
        dated
            .par_iter_mut()
            .filter(|dated| is_active(dated))
            .for_each(|dated| find_parent(&mut dated.file));
        wanted.extend(
            dated
                .iter()
                .filter(|dated| is_active(dated))
                .filter_map(|dated| dated.file.session.clone()),
        );
        wanted.extend(liveness.running().map(str::to_owned));
    }
    let is_wanted = |file: &TranscriptFile| {
        file.session
            .as_ref()
            .is_some_and(|session| wanted.contains(session))
    };
    let folders = dated
        .iter()
        .filter(|dated| is_wanted(&dated.file))
        .filter_map(|dated| dated.file.path.parent());
    let folders: HashSet<PathBuf> = folders.map(Path::to_owned).collect();
    let beside = |dated: &&mut DatedTranscript| {
        dated
            .file
            .path
            .parent()
            .is_some_and(|folder| folders.contains(folder))
    };
    dated
        .par_iter_mut()
        .filter(beside)
        .for_each(|dated| find_parent(&mut dated.file));

    let files = dated
        .iter()
        .map(|dated| &dated.file)
        .filter(|file| is_wanted(file))
        .cloned()
        .collect();
    let mut chosen: Vec<_> = files::by_session(files).into_values().collect();
    // The largest first, so that no core is left alone with one at the end.
    chosen.sort_by_key(|session| Reverse(session.all().map(|file| file.bytes).sum::<u64>()));
    Ok(chosen)
}

fn works_in(session: &Session, project: &Path) -> bool {
    let resolved = project.real_path().ok();
    let inside = |cwd: &String| {
        [Some(project), resolved.as_deref()]
            .iter()
            .flatten()
            .any(|it| Path::new(cwd).starts_with(it))
    };
    session
        .details
        .claims
        .iter()
        .flat_map(|claims| claims.directories())
        .any(inside)
}

fn mark_earlier_crashes(sessions: &mut [Session]) {
    let owing = sessions
        .iter()
        .filter(|session| session.state == SessionState::Owed);
    let Some(latest) = owing.map(|session| session.last_active).max() else {
        return;
    };
    let earlier = sessions
        .iter_mut()
        .filter(|session| latest - session.last_active > ONE_CRASH);
    for run in earlier
        .flat_map(|session| &mut session.runs)
        .filter(|run| run.state == RunState::Cut)
    {
        run.state = RunState::Abandoned;
    }
}

fn last_activity(dated: &mut [DatedTranscript]) -> Option<Time> {
    dated.sort_by_key(|dated| Reverse(dated.time));
    let mut latest = None;
    for dated in dated {
        if latest >= Some(dated.time) {
            break;
        }
        dated.peek();
        latest = latest.max(Some(dated.time).filter(|_| !dated.blank));
    }
    latest
}
