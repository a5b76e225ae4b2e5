//! Makes the assessment: work is lost when evidence shows that it existed, and neither the disk
//! nor a reachable commit has it now.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use chrono::TimeDelta;

use super::assessment::{Assessment, Cause, CommittedFile, Loss, OutsideFile, Place, SetAside};
use super::present::{Present, folder_exists};
use super::saved::{self, SavedState};
use super::suspects::{self, Incident, Suspect, Weight, doubt_about};
use super::verdict::{Verdict, judge};
use super::{dangling, disposable, start_order, tool_snapshots};
use crate::base::text::sha256_hex;
use crate::commits;
use crate::facts::Time;
use crate::git::repository::Repository;
use crate::git::snapshots::ToolSnapshot;
use crate::replay::Replay;

const ID_DIGITS: usize = 6;
/// A session that reverts fewer lines than this and works on was trying something out.
const SMALL_REVERT_LINES: usize = 10;
/// The same for work that was thrown away before a commit.
const SMALL_BEFORE_COMMIT_LINES: usize = 100;
/// Losses this close to the latest one are ranked by whose work they were and by size.
const EQUALLY_RECENT: TimeDelta = TimeDelta::days(1);

/// Everything that may show what a project once held.
pub struct Sources<'a> {
    /// The project's folder, which may be gone.
    pub root: &'a Path,
    pub replay: Option<&'a Replay>,
    pub repository: Option<&'a Repository>,
    /// Guard's snapshots and the salvage bundles of the folder, oldest first.
    pub saved: &'a [SavedState],
    /// What jj, Codex and Entire saved in the repository, oldest first.
    pub tool_snapshots: &'a [ToolSnapshot],
}

pub fn assess(sources: &Sources<'_>) -> Assessment {
    let Sources { root, replay, .. } = *sources;
    let starts = replay.map(|replay| replay.span.0).into_iter();
    let starts = starts.chain(sources.saved.iter().map(|state| state.time));
    let since = starts
        .chain(dangling::oldest_stash(
            sources.repository.filter(|_| folder_exists(root)),
        ))
        .min();
    let since = since.unwrap_or_else(chrono::Utc::now);
    let present = Present::new(root, replay, sources.repository, since);

    let mut incidents = Vec::new();
    if let Some(replay) = replay {
        incidents.extend(suspects::during_sessions(replay));
        incidents.extend(suspects::after_sessions(replay, &present));
        incidents.extend(suspects::left_in_stashes(replay, &present));
    }
    // From the weakest source to the best, since each replaces what an earlier one gave.
    dangling::add_blobs(&present, &mut incidents);
    tool_snapshots::add(&present, sources.tool_snapshots, &mut incidents);
    let examined_stashes = dangling::add_dropped_stashes(&present, &mut incidents);
    saved::add(&present, sources.saved, &mut incidents);

    let history = replay.map_or_else(Vec::new, |replay| commits::lines(&replay.world));
    let head = replay.map(|replay| replay.world.git.head);
    let mut assessment = Assessment {
        root: root.to_owned(),
        exists: present.exists,
        examined_stashes,
        outside: replay.map(vanished_outside).unwrap_or_default(),
        lost_commits: history.iter().map(|line| line.lost).sum(),
        is_head_lost: history
            .iter()
            .any(|line| Some(line.tip) == head && line.lost > 0),
        ..Assessment::default()
    };
    for incident in &incidents {
        assessment.examine(&present, incident);
    }
    for loss in &mut assessment.losses {
        if let (Cause::Call { what, .. }, Some(replay)) = (&mut loss.cause, replay) {
            *what = crate::base::secrets::mask_tokens(what, &replay.prompt_secrets);
        }
    }
    if let Some(replay) = replay {
        start_order::move_bases_before_start(replay, &mut assessment.losses);
    }
    rank(&mut assessment.losses);
    assessment
}

impl Assessment {
    fn examine(&mut self, present: &Present<'_>, incident: &Incident) {
        let mut findings = Vec::new();
        for suspect in &incident.suspects {
            // Whether a file that was only read is committed is for its own repository to say.
            if suspect.file.is_users_own && present.is_in_inner_repository(&suspect.file.path) {
                continue;
            }
            let (lines, is_rewritten) = match judge(present, incident, suspect) {
                Verdict::Missing { lines } => (lines, false),
                Verdict::Rewritten { lines } => (lines, true),
                safe => {
                    self.note_safe(present, incident, suspect, safe);
                    continue;
                }
            };
            let weight = match suspect.weight {
                // Only a record of the loss tells it from work that someone carried on.
                _ if is_rewritten && !incident.is_witnessed => Weight::Hearsay,
                Weight::Draft if is_rewritten && !suspect.file.is_users_own => Weight::Hearsay,
                Weight::Work if is_rewritten && suspect.was_redone => Weight::Slight,
                Weight::Draft
                    if suspect.was_redone || present.was_committed_after(incident.time) =>
                {
                    Weight::Slight
                }
                Weight::Draft => Weight::Work,
                weight => weight,
            };
            findings.push(Finding {
                suspect,
                lines,
                weight,
            });
        }
        let is_minor = is_minor(present, incident, &findings);
        if is_minor {
            let carried_on = findings.extract_if(.., |it| it.weight == Weight::Hearsay);
            let carried_on = carried_on.count();
            self.files_in_folder += if incident.is_witnessed { 0 } else { carried_on };
        }
        if !findings.is_empty() {
            self.losses.push(Loss {
                is_minor,
                ..loss_of(incident, &findings)
            });
        }
    }

    fn note_safe(
        &mut self,
        present: &Present<'_>,
        incident: &Incident,
        suspect: &Suspect,
        verdict: Verdict,
    ) {
        let path = &suspect.file.path;
        match verdict {
            Verdict::SetAside(place) => self.set_aside(place, path),
            _ if incident.is_witnessed => {}
            Verdict::Committed(commit) => {
                let branch = present.branch_with(commit);
                if present.exists && !present.is_checked_out(commit) {
                    self.set_aside(Place::Branch(branch.clone()), path);
                }
                self.committed.push(CommittedFile {
                    path: path.clone(),
                    branch,
                    only_there: suspect.file.content.bytes().is_none()
                        || suspect.file.doubt.is_some(),
                });
            }
            _ => self.files_in_folder += 1,
        }
    }

    fn set_aside(&mut self, place: Place, path: &str) {
        match self.set_aside.iter_mut().find(|it| it.place == place) {
            Some(known) if known.files.iter().any(|file| file == path) => {}
            Some(known) => known.files.push(path.to_owned()),
            None => self.set_aside.push(SetAside {
                place,
                files: vec![path.to_owned()],
            }),
        }
    }
}

/// A version whose work is not in its file any more.
struct Finding<'a> {
    suspect: &'a Suspect,
    lines: usize,
    weight: Weight,
}

/// Whether nothing that matters is missing, or the work went on as if it had been meant to go.
fn is_minor(present: &Present<'_>, incident: &Incident, findings: &[Finding<'_>]) -> bool {
    let work = || findings.iter().filter(|it| it.weight == Weight::Work);
    if work().next().is_none() {
        return true;
    }
    let took_users_work = incident.is_witnessed && work().any(|it| it.suspect.file.is_users_own);
    if took_users_work || !(present.exists || incident.is_witnessed) {
        return false;
    }
    let lines: usize = work().map(|finding| finding.lines).sum();
    let worked_on = || {
        let authors = present.replay.map(|replay| &replay.discards.authors);
        let mut writes = authors.into_iter().flat_map(|authors| authors.values());
        incident.is_witnessed && writes.any(|call| call.time > incident.time)
    };
    (lines < SMALL_REVERT_LINES && worked_on())
        || (lines < SMALL_BEFORE_COMMIT_LINES && present.was_committed_after(incident.time))
}

fn loss_of(incident: &Incident, findings: &[Finding<'_>]) -> Loss {
    let mut files = Vec::new();
    for finding in findings {
        let mut file = finding.suspect.file.clone();
        file.lines = finding.lines;
        files.push(file);
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    let last_seen = findings.iter().map(|it| it.suspect.changed).max();
    Loss {
        id: sha256_hex(incident.key.as_bytes())[..ID_DIGITS].to_owned(),
        time: (last_seen.filter(|_| !incident.is_witnessed)).unwrap_or(incident.time),
        cause: incident.cause.clone(),
        branch: incident.branch.clone(),
        is_minor: false,
        point: incident.point,
        files,
    }
}

fn rank(losses: &mut [Loss]) {
    let alarms = losses.iter().filter(|loss| !loss.is_minor);
    let latest = alarms.map(|loss| loss.time).max().unwrap_or_default();
    losses.sort_by_cached_key(|loss| {
        let is_ranked_by_size = !loss.is_minor && latest - loss.time < EQUALLY_RECENT;
        let size = is_ranked_by_size.then(|| (loss.is_users_own(), loss.lines()));
        let is_gone = !loss.is_recoverable();
        (loss.is_minor, is_gone, Reverse(size), Reverse(loss.time))
    });
}

/// The files that sessions wrote outside the project, did not remove, and that are gone now.
fn vanished_outside(replay: &Replay) -> Vec<OutsideFile> {
    let mut files = Vec::new();
    for path in replay.outside() {
        let (entry, place) = (replay.world.get(&path), PathBuf::from(&*path));
        let is_work = !disposable::has_generated_name(&path) && !path.contains("/.git/");
        let is_gone = matches!(place.try_exists(), Ok(false));
        if let Some((bytes, author)) = entry.bytes().zip(replay.discards.authors.get(&path))
            && is_work
            && is_gone
            && !bytes.is_empty()
        {
            files.push(OutsideFile {
                path: place,
                bytes: bytes.clone(),
                mode: entry.mode,
                doubt: doubt_about(&entry),
                time: author.time,
            });
        }
    }
    files.sort_by_key(|file| Reverse::<Time>(file.time));
    files
}
