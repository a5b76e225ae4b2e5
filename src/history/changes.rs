//! The net change that one session, or one stretch of time, made to each file.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::{Diff, FileHistory, History};
use crate::base::error::hinted;
use crate::facts::timeline::Timeline;
use crate::facts::{CallKind, SessionId, Time};
use crate::git::merge::{Sides, merge_diff3};
use crate::git::patch::{FileChange, Side, is_binary};
use crate::model::status::FileStatus;
use crate::model::version_cause::VersionCause;
use crate::model::versions::{Origin, Version, Versions};
use crate::replay::Replay;
use crate::sessions::complete;

/// A part of the recorded work. The default is all of it.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// A session with its agents.
    pub session: Option<SessionId>,
    pub since: Option<Time>,
    pub until: Option<Time>,
}

/// Versions in a row that all belong to the scope.
struct Run {
    /// The version before them, if the file has one.
    before: Option<usize>,
    last: usize,
}

/// A file at one moment.
#[derive(Clone, PartialEq)]
enum State {
    Absent,
    Whole(Side),
    Unknown,
}

/// Whether a session's call changed the file here, or may have.
pub(super) fn is_by_call(version: &Version) -> bool {
    version.is_change
        && matches!(
            *version.cause,
            VersionCause::ChangedBy(_) | VersionCause::Command(..) | VersionCause::Gap(_)
        )
}

fn is_sighting(version: &Version) -> bool {
    matches!(
        *version.cause,
        VersionCause::SeenBy(_) | VersionCause::SeenInOutput
    )
}

/// Whether a call is known to have changed the file here. One that only cast doubt is not.
pub(super) fn is_edit(versions: &Versions, index: usize) -> bool {
    let version = &versions.list[index];
    let is_by_file_tool = matches!(*version.cause, VersionCause::ChangedBy(CallKind::Tool(_)));
    let previous = versions.list[..index].last();
    is_by_call(version)
        && match version.status {
            FileStatus::Exact | FileStatus::Uncertain => previous.is_none_or(|previous| {
                previous.size.is_none() || previous.mode != version.mode || !versions.repeats(index)
            }),
            FileStatus::Partial | FileStatus::Missing => {
                is_by_file_tool || previous.is_none_or(|previous| previous.size.is_some())
            }
            FileStatus::Deleted => true,
        }
}

/// The project's files that a session or its agents changed, from the project's root.
pub fn files_changed_by(replay: &Replay, session: &SessionId) -> BTreeSet<String> {
    let is_own = |it: &Version| is_by_call(it) && it.call_context.session == *session;
    let changed = replay.versions.iter();
    changed
        .filter(|(_, versions)| versions.list.iter().any(is_own))
        .filter_map(|(path, _)| replay.world.context.project.relative(path))
        .map(str::to_owned)
        .collect()
}

/// The session whose id starts with `id`, and the time of the last thing that it or its agents did.
pub fn end_of_session(timeline: &Timeline, id: &str) -> Result<(SessionId, Time)> {
    let mut ends: BTreeMap<SessionId, Time> = BTreeMap::new();
    for position in 0..timeline.count_until(None) {
        let call = timeline.get(position)?.call_context.clone();
        let end = ends.entry(call.session.clone()).or_insert(call.time);
        *end = call.time.max(*end);
    }
    if !ends.keys().any(|session| session.starts_with(id)) {
        return Err(hinted(
            format!("session {id} read and changed nothing in this project"),
            "`ccrecover history` lists the sessions that did",
        ));
    }
    let session = SessionId::new(complete("session", id, ends.keys().map(|it| &**it))?);
    let end = ends[&session];
    Ok((session, end))
}

impl Scope {
    pub(super) fn holds(&self, session: Option<&SessionId>, time: Time) -> bool {
        self.session.as_ref().is_none_or(|own| Some(own) == session)
            && self.since.is_none_or(|since| time >= since)
            && self.until.is_none_or(|until| time <= until)
    }

    pub(super) fn changes(&self, versions: &Versions) -> bool {
        !self.runs(versions).is_empty()
    }

    /// Checkouts, pulls and the work of others lie between the runs.
    fn runs(&self, versions: &Versions) -> Vec<Run> {
        let mut runs: Vec<Run> = Vec::new();
        for (index, version) in versions.list.iter().enumerate() {
            let call = &version.call_context;
            let is_held = self.holds(Some(&call.session), call.time);
            let before = index.checked_sub(1);
            let open = runs.last_mut().filter(|run| Some(run.last) == before);
            // These show what the last change, or a formatter after it, really left.
            let tells_more = (is_held && is_sighting(version))
                || matches!(*version.cause, VersionCause::ProvedByCommit);
            // A change that was only seen is the user's. It belongs to a time, but to no session.
            let is_users = version.is_change
                && is_sighting(version)
                && before.is_some()
                && self.session.is_none();
            let is_own = is_held && (is_by_call(version) || is_users);
            match open {
                Some(run) if is_own || tells_more => run.last = index,
                None if is_own => runs.push(Run {
                    before,
                    last: index,
                }),
                _ => {}
            }
        }
        runs
    }
}

impl History {
    /// What `scope` changed, as a patch for the files as they were before it.
    pub fn diff(&self, scope: &Scope) -> Diff {
        let mut diff = Diff::empty(self.replay.world.context.format());
        for file in self.own_files() {
            file.add_net_change(&scope.runs(file.versions), &mut diff);
        }
        diff.leave_out_files_below_files();
        diff.with_renames()
    }
}

impl FileHistory<'_> {
    fn state(self, index: Option<usize>) -> State {
        match index.map(|index| self.side(index)) {
            Some(Ok(Some(side))) => State::Whole(side),
            Some(Ok(None)) => State::Absent,
            None if self.begins_as_new() => State::Absent,
            None | Some(Err(_)) => State::Unknown,
        }
    }

    fn add_net_change(self, runs: &[Run], diff: &mut Diff) {
        let (Some(first), Some(last)) = (runs.first(), runs.last()) else {
            return;
        };
        let old = self.state(first.before);
        let (mut new, mut is_mixed) = (self.state(Some(first.last)), false);
        for run in &runs[1..] {
            let after = self.state(Some(run.last));
            let merged = carried_over(&self.state(run.before), &after, &new);
            is_mixed |= merged.is_none();
            new = merged.unwrap_or(after);
        }
        let name = self.name();
        let was_edited = runs.iter().any(|run| {
            let start = run.before.map_or(0, |before| before + 1);
            (start..=run.last).any(|index| is_edit(self.versions, index))
        });
        let (old, new) = match (old.into_side(), new.into_side()) {
            (Some(old), Some(new)) => (old, new),
            _ if !was_edited => return,
            (None, _) => {
                return diff.leave_out(name, "its earlier content was not recorded in full");
            }
            (_, None) => return diff.leave_out(name, "its later content was not recorded in full"),
        };
        let is_of_unknown_origin =
            first.before.is_none() && self.versions.origin == Origin::Unknown;
        let earlier_doubt = || self.doubt(first.before?).filter(|_| old != new);
        match self.doubt(last.last).or_else(earlier_doubt) {
            Some(reason)
                if old == new
                    && first.before.and_then(|it| self.doubt(it)).as_ref() == Some(&reason) =>
            {
                diff.leave_out(
                    name,
                    "it was already uncertain, and may have changed here too",
                )
            }
            Some(reason) if old == new => {
                diff.leave_out(name, format!("it may have changed: {reason}"))
            }
            Some(reason) => diff.doubt(name, reason),
            None if old == new => {}
            None if is_mixed => diff.doubt(
                name,
                "its patch includes changes that others made meanwhile",
            ),
            None if is_of_unknown_origin => {
                diff.doubt(name, "it is shown as new, but may have existed")
            }
            None => {}
        }
        diff.push(FileChange { old, new });
    }
}

impl State {
    /// `None` if it is unknown, and `Some(None)` if there is no file.
    fn into_side(self) -> Option<Option<Side>> {
        match self {
            Self::Absent => Some(None),
            Self::Whole(side) => Some(Some(side)),
            Self::Unknown => None,
        }
    }
}

/// `target` with the change from `before` to `after`. `None` if that change cannot stand alone.
fn carried_over(before: &State, after: &State, target: &State) -> Option<State> {
    if before == target || *after == State::Absent {
        return Some(after.clone());
    }
    if before == after && *before != State::Unknown {
        return Some(target.clone());
    }
    let (State::Whole(before), State::Whole(after), State::Whole(target)) = (before, after, target)
    else {
        return None;
    };
    if [before, after, target]
        .iter()
        .any(|side| is_binary(&side.bytes))
    {
        return None;
    }
    let merged = merge_diff3(Sides {
        base: &before.bytes,
        ours: &target.bytes,
        theirs: &after.bytes,
    });
    let mode_from = if before.mode == after.mode {
        target
    } else {
        after
    };
    (!merged.has_conflicts).then(|| {
        State::Whole(Side {
            path: after.path.clone(),
            bytes: merged.bytes,
            mode: mode_from.mode,
        })
    })
}
