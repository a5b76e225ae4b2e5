//! Which commit was checked out when the work began.

use std::collections::HashSet;

use super::fit;
use super::later_output::Outlook;
use crate::base::paths::AbsPath;
use crate::facts::{Action, CallContext};
use crate::git::object::Id;
use crate::git::snapshots;
use crate::model::checkout::CommitRef;
use crate::model::context::ReplayContext;
use crate::model::entry::Body;
use crate::model::tree::{Base, Tree};
use crate::sources::Evidence;

/// Limits on the events and the commits that are compared to choose a start.
const EARLY_EVENTS: usize = 400;
const MOST_CANDIDATES: usize = 24;
const MOST_COMPARED: usize = 100;

/// The commit, and whether it is only a guess. `first` is the first call made in the checkout.
pub fn commit(
    context: &ReplayContext,
    evidence: &Evidence,
    first: &CallContext,
) -> (CommitRef, bool) {
    let Some(repository) = &context.repository else {
        return (CommitRef::Unknown, false);
    };
    let seconds = first.started.timestamp();
    let branch = repository
        .branch_ref(&first.branch)
        .map(|(name, _)| name)
        .filter(|_| &*first.branch != "HEAD");
    let logged = || {
        repository.logged_at(
            branch.filter(|name| name.starts_with("refs/heads/"))?,
            seconds,
        )
    };
    let outlook = Outlook {
        context,
        evidence,
        position: 0,
        now: first,
        branch: Some(&first.branch),
    };
    let shown = outlook.head();
    let shown = shown.filter(|&id| repository.seconds_of(id) <= seconds);
    if let Some(id) = shown.or_else(logged) {
        return (CommitRef::Real(id), false);
    }
    let default = repository
        .default_branch()
        .and_then(|name| Some(repository.branch_ref(&name)?.0));
    let names = branch.into_iter().chain(default).chain(
        repository
            .refs
            .keys()
            .map(String::as_str)
            .filter(|name| !name.starts_with("refs/tags/") && *name != "refs/stash")
            .filter(|name| !snapshots::is_snapshot_ref(name)),
    );
    let mut seen = HashSet::new();
    let tips = names
        .take(10 * MOST_CANDIDATES)
        .filter_map(|name| repository.ref_at(name, seconds))
        .filter(|&id| seen.insert(id));
    let mut candidates: Vec<Id> = tips.take(MOST_CANDIDATES).collect();
    let sightings = early_sightings(context, evidence);
    let misfits = |id: &Id| misfits(context, evidence, &sightings, *id);
    if candidates.first().is_none_or(|first| misfits(first) > 0) {
        let before_start = |tip: &Id| {
            repository
                .first_parents(*tip)
                .find(|(_, commit)| commit.committer.seconds <= seconds)
        };
        let lost = repository
            .lost()
            .tips
            .iter()
            .filter_map(before_start)
            .take(MOST_CANDIDATES);
        let older = candidates
            .first()
            .into_iter()
            .flat_map(|&id| repository.first_parents(id).skip(1).take(MOST_CANDIDATES));
        candidates.extend(lost.chain(older).map(|(id, _)| id).collect::<Vec<_>>());
    }
    let best = if candidates.first().is_some_and(|first| misfits(first) == 0) {
        candidates.first().copied()
    } else {
        candidates.into_iter().min_by_key(misfits)
    };
    best.map_or((CommitRef::Unknown, false), |id| {
        (CommitRef::Real(id), true)
    })
}

/// How many of the early sightings disagree with the files of a commit.
fn misfits(
    context: &ReplayContext,
    evidence: &Evidence,
    sightings: &[(AbsPath, usize)],
    commit: Id,
) -> usize {
    let tree = Tree::of(Base::Commit(commit));
    let misfit = |(path, position): &&(AbsPath, usize)| match tree.get(context, path).body {
        Body::Bytes(bytes) => {
            fit::consistent_event_count(
                evidence,
                &bytes,
                evidence.timeline.about(path, *position).take(1),
            ) == 0
        }
        _ => true,
    };
    sightings.iter().filter(misfit).count()
}

/// The commits from before `seconds` that fit the early sightings as well as `chosen` does. `None`
/// if there are too many to try.
pub fn equally_likely_commits(
    context: &ReplayContext,
    evidence: &Evidence,
    chosen: Id,
    seconds: i64,
) -> Option<Vec<Id>> {
    let repository = context.repository.as_ref()?;
    let tips = repository
        .refs
        .iter()
        .filter(|(name, _)| !snapshots::is_snapshot_ref(name))
        .map(|(_, id)| id)
        .chain(&repository.lost().tips)
        .copied();
    let earlier = repository
        .walk(tips)
        .filter(|(_, commit)| commit.committer.seconds <= seconds);
    let mut commits: Vec<Id> = earlier.map(|(id, _)| id).take(MOST_COMPARED + 1).collect();
    if commits.len() > MOST_COMPARED {
        return None;
    }
    let sightings = early_sightings(context, evidence);
    let allowed = misfits(context, evidence, &sightings, chosen);
    commits.retain(|&id| misfits(context, evidence, &sightings, id) <= allowed);
    Some(commits)
}

/// The files whose first event, early on, shows what they held; each with that event's position.
pub fn early_sightings(context: &ReplayContext, evidence: &Evidence) -> Vec<(AbsPath, usize)> {
    let mut seen = HashSet::new();
    let look = |position: usize| {
        let event = evidence.timeline.get(position).ok()?;
        let Action::File(path, _) = &event.action else {
            return None;
        };
        // A lone NUL byte disagrees with any event that shows content, and agrees with a Write.
        let shows_content = seen.insert(path.clone())
            && fit::consistent_event_count(
                evidence,
                b"\0",
                evidence.timeline.about(path, position).take(1),
            ) == 0;
        (shows_content && context.in_checkout(path).is_some()).then(|| (path.clone(), position))
    };
    let is_of_a_session = |position: &usize| {
        let event = evidence.timeline.get(*position);
        event.is_ok_and(|event| !event.call_context.is_in_editor())
    };
    (0..evidence.timeline.count_until(None))
        .filter(is_of_a_session)
        .take(EARLY_EVENTS)
        .filter_map(look)
        .collect()
}
