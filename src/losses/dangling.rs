//! Takes lost files from what git still holds: dropped stashes, and blobs that were once staged.

use super::assessment::{Cause, Content, MergeBase, Source};
use super::disposable::has_generated_name;
use super::moment;
use super::present::Present;
use super::suspects::{Incident, Suspect, Weight};
use crate::base::text::pattern;
use crate::commits::blobs::TELLING_LINES;
use crate::facts::Time;
use crate::git::object::{Id, mode};
use crate::git::repository::Repository;
use crate::model::entry::Mode;

/// The newest dropped stashes that are looked at. Every `git stash pop` leaves one behind.
const MOST_STASHES: usize = 30;
/// The dangling blobs that are read to find a file of which only some lines were seen.
const MOST_BLOBS: usize = 2_000;

fn dropped_stashes(repository: &Repository) -> impl Iterator<Item = Id> {
    let all = repository.lost().stashes.iter();
    let dropped = all.filter(|stash| stash.listed.is_none());
    dropped.map(|stash| stash.id).take(MOST_STASHES)
}

pub(super) fn oldest_stash(repository: Option<&Repository>) -> Option<Time> {
    let repository = repository?;
    let times = dropped_stashes(repository).map(|id| repository.seconds_of(id));
    times.min().map(moment)
}

/// Completes each file that is known only in part, if exactly one dangling blob has its lines.
pub(super) fn add_blobs(present: &Present<'_>, incidents: &mut [Incident]) {
    let Some(repository) = present.repository else {
        return;
    };
    for suspect in incidents.iter_mut().flat_map(|it| &mut it.suspects) {
        let Content::Partial(fragments) = &suspect.file.content else {
            continue;
        };
        if fragments.known_lines() < TELLING_LINES || !fragments.is_current() {
            continue;
        }
        let blobs = repository.lost().blobs(repository).iter().take(MOST_BLOBS);
        let mut fitting = blobs
            .filter_map(|&id| Some((id, repository.blob(id)?)))
            .filter(|(_, bytes)| str::from_utf8(bytes).is_ok_and(|text| fragments.fit(text)));
        if let (Some((id, bytes)), None) = (fitting.next(), fitting.next()) {
            suspect.file.content = Content::Whole(bytes.into());
            suspect.file.source = Source::Blob(id);
            suspect.file.doubt = None;
            // Someone staged it, so it was meant to stay.
            suspect.weight = Weight::Work;
        }
    }
}

/// Puts the files of each dropped stash into the incident that they belong to. Any other stash of
/// this branch is an incident of its own. Returns the stashes that it placed.
pub(super) fn add_dropped_stashes(present: &Present<'_>, incidents: &mut Vec<Incident>) -> Vec<Id> {
    let mut placed = Vec::new();
    let Some(repository) = present.repository.filter(|_| present.exists) else {
        return placed;
    };
    for id in dropped_stashes(repository) {
        let time = moment(repository.seconds_of(id));
        let mut files = stashed_files(present, repository, id, time);
        let known = incidents.iter().position(|it| holds_the_same(it, &files));
        files.retain(|it| !was_written_after(present, &it.file.path, time));
        let named = pattern!(r"^(?:WIP on|On) ([^\s:]+):");
        let branch = (repository.commit(id))
            .and_then(|commit| Some(named.captures(&commit.message)?[1].to_owned()));
        let checked_out = present.checkout.as_ref().and_then(|it| it.branch.as_ref());
        if let Some(known) = known {
            files
                .into_iter()
                .for_each(|file| incidents[known].take(file));
        } else if branch.is_some() && branch.as_ref() == checked_out {
            // The stash may have been popped, or dropped as a dead end, long ago.
            if present.was_committed_after(time) {
                files.iter_mut().for_each(|it| it.weight = Weight::Slight);
            }
            incidents.push(Incident {
                key: id.to_string(),
                cause: Cause::DroppedStash,
                branch,
                suspects: files,
                ..Incident::unwitnessed(present, time)
            });
        } else {
            continue;
        }
        placed.push(id);
    }
    placed
}

/// Whether the stash has a version that the incident took.
fn holds_the_same(incident: &Incident, stashed: &[Suspect]) -> bool {
    let is_same = |own: &Suspect, stashed: &Suspect| match own.file.content.bytes() {
        _ if own.file.path != stashed.file.path => false,
        Some(bytes) if own.file.doubt.is_none() => stashed.file.content.bytes() == Some(bytes),
        _ => {
            let made = stashed.changed.timestamp();
            own.changed.timestamp() <= made
                && (!incident.is_witnessed || stashed.changed <= incident.time)
        }
    };
    (incident.suspects.iter()).any(|own| stashed.iter().any(|stashed| is_same(own, stashed)))
}

/// Whether a session wrote the file after `time`, so that the replay knows better.
pub(super) fn was_written_after(present: &Present<'_>, relative: &str, time: Time) -> bool {
    author_time(present, relative).is_some_and(|written| written.timestamp() > time.timestamp())
}

/// When a session last wrote the file.
pub(super) fn author_time(present: &Present<'_>, relative: &str) -> Option<Time> {
    let replay = present.replay?;
    let path = replay.world.context.project.root.join(relative);
    Some(replay.discards.authors.get(&path)?.started)
}

/// The version that `commit` has of a file, as the base of a merge.
pub(super) fn base_in(repository: &Repository, commit: Option<Id>, path: &str) -> MergeBase {
    if commit.is_some_and(|commit| repository.commit(commit).is_none()) {
        return MergeBase::Unknown;
    }
    match commit.and_then(|commit| repository.entry(commit, path)) {
        None => MergeBase::Absent,
        Some((_, blob)) => {
            (repository.blob(blob)).map_or(MergeBase::Unknown, |it| MergeBase::Bytes(it.into()))
        }
    }
}

fn stashed_files(
    present: &Present<'_>,
    repository: &Repository,
    stash: Id,
    time: Time,
) -> Vec<Suspect> {
    let parents = (repository.commit(stash)).map_or_else(Vec::new, |it| it.parents.clone());
    let head = parents.first().copied();
    let mut paths = Vec::new();
    for path in repository.changed_between(head, stash) {
        paths.push((path, stash));
    }
    if let Some(&untracked) = parents.get(2) {
        let names = repository.changed_between(None, untracked).into_iter();
        let names = names.filter(|path| !has_generated_name(path));
        paths.extend(names.map(|path| (path, untracked)));
    }
    let read = |(path, part): (String, Id)| {
        let relative = present.in_project(&path)?;
        let (bits, blob) = (repository.entry(part, &path)).filter(|it| it.0 != mode::SUBMODULE)?;
        let content = Content::Whole(repository.blob(blob)?.into());
        let mut suspect = Suspect::new(relative.to_owned(), content, Source::Stash(stash), time);
        suspect.file.mode = Mode::from_git(bits);
        suspect.file.is_users_own = author_time(present, relative).is_none();
        suspect.set_base(base_in(repository, head, &path));
        Some(suspect)
    };
    paths.into_iter().filter_map(read).collect()
}

impl Incident {
    /// Adds a file from a better source than the replay, in place of the replay's version of it.
    pub(super) fn take(&mut self, better: Suspect) {
        let mut known = self.suspects.iter_mut();
        let Some(own) = known.find(|it| it.file.path == better.file.path) else {
            return self.suspects.push(better);
        };
        own.file.content = better.file.content;
        own.file.mode = better.file.mode;
        own.file.is_mode_assumed = false;
        own.file.source = better.file.source;
        own.file.doubt = better.file.doubt;
        own.changed = own.changed.max(better.changed);
        if !matches!(own.file.base, MergeBase::Bytes(_)) && !self.is_witnessed {
            own.set_base(better.file.base);
        }
        if own.weight == Weight::Hearsay {
            own.weight = better.weight;
        }
    }
}
