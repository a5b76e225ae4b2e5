//! Collects the versions that may be lost work, from a replay. `assess` then checks each one.

use chrono::TimeDelta;

use super::assessment::{Cause, Content, LostFile, MergeBase, Source};
use super::disposable::{is_generated, looks_like_scratch};
use super::present::{DiskFile, Present};
use crate::base::line_changes::LineChanges;
use crate::base::paths::AbsPath;
use crate::facts::reason::{FileReason, Reason};
use crate::facts::{CallKind, SourceId, Time};
use crate::model::entry::{self, Blob, Body, Entry};
use crate::replay::Replay;
use crate::replay::discards::{Actor, Discard, Manner, hides_changes, may_be_work};
use crate::replay::line_endings::as_on_disk;

/// Uncommitted files whose last changes are further apart than this, with a commit in between,
/// probably did not vanish together.
const ONE_PIECE_OF_WORK: TimeDelta = TimeDelta::days(1);
/// How many earlier versions of a file are compared with the disk.
const MOST_EARLIER_VERSIONS: usize = 200;

/// Something that may have cost work, and the versions that it took off the disk.
pub(super) struct Incident {
    /// What its id is made from.
    pub key: String,
    pub time: Time,
    pub cause: Cause,
    pub branch: Option<String>,
    pub point: Option<usize>,
    /// Whether a record shows the versions leaving the disk. Otherwise they may still be there.
    pub is_witnessed: bool,
    pub suspects: Vec<Suspect>,
}

pub(super) struct Suspect {
    pub file: LostFile,
    /// The versions that lack the work: the committed one, and the one that took its place.
    pub without_work: Vec<Blob>,
    /// When it got this content, as far as that is known.
    pub changed: Time,
    pub weight: Weight,
    /// A session wrote the file again afterwards.
    pub was_redone: bool,
}

/// How much it matters if a version turns out to be missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Weight {
    Work,
    /// It is work, unless the sessions built on what took its place or went on to commit.
    Draft,
    /// It is listed, and raises no alarm by itself.
    Slight,
    /// It is listed only beside a file that does raise an alarm.
    Hearsay,
}

impl Suspect {
    /// A version of a file, before anything is known of how it went.
    pub fn new(path: String, content: Content, source: Source, changed: Time) -> Self {
        Self {
            weight: if looks_like_scratch(&path) {
                Weight::Slight
            } else {
                Weight::Work
            },
            file: LostFile {
                path,
                content,
                mode: Default::default(),
                is_mode_assumed: false,
                base: MergeBase::Unknown,
                source,
                doubt: None,
                lines: 0,
                is_users_own: false,
            },
            without_work: Vec::new(),
            changed,
            was_redone: false,
        }
    }

    pub fn set_base(&mut self, base: MergeBase) {
        if let MergeBase::Bytes(bytes) = &base {
            self.without_work.push(bytes.clone());
        }
        self.file.base = base;
    }

    fn replayed(path: &str, entry: &Entry, committed: &Entry, changed: Time) -> Self {
        let fragments = entry.fragments.clone().filter(|known| !known.is_empty());
        let content = match (entry.bytes(), fragments) {
            (Some(bytes), _) if !hides_changes(entry, committed) => Content::Whole(bytes.clone()),
            (_, Some(fragments)) => Content::Partial(fragments),
            _ => Content::Gone,
        };
        let mut suspect = Self::new(path.to_owned(), content, Source::Replay, changed);
        suspect.file.mode = entry.mode;
        suspect.file.is_mode_assumed = entry.assumed.mode;
        suspect.file.doubt = doubt_about(entry);
        suspect.without_work.extend(committed.bytes().cloned());
        suspect
    }
}

/// Why the bytes of `entry` may not be those that the file had. That the file went missing or was
/// changed afterwards is no doubt about them.
pub(super) fn doubt_about(entry: &Entry) -> Option<String> {
    match &entry.doubt.as_ref()?.reason {
        Reason::File(
            FileReason::FoundGone
            | FileReason::OmittedFromGitStatus
            | FileReason::ChangedByLaterCommit { .. },
        ) => None,
        reason => Some(reason.to_string()),
    }
}

fn base_of(entry: &Entry) -> MergeBase {
    match &entry.body {
        Body::Bytes(bytes) => MergeBase::Bytes(bytes.clone()),
        Body::Absent | Body::NotInGit => MergeBase::Absent,
        Body::ExistsUnread | Body::NoInformation => MergeBase::Unknown,
    }
}

/// When the replay last saw the file change, up to `limit`.
fn changed_before(replay: &Replay, path: &AbsPath, limit: Time) -> Time {
    let versions = replay.versions.get(path).into_iter();
    let times = versions
        .flat_map(|versions| versions.list.iter().enumerate())
        .filter(|(index, version)| version.is_change || *index == 0)
        .map(|(_, version)| version.call_context.time);
    let last = times.filter(|time| *time < limit).max();
    last.unwrap_or(replay.span.0)
}

/// Which record gave the file its last version before `limit`.
fn source_before(replay: &Replay, path: &AbsPath, limit: Time) -> Source {
    let versions = replay.versions.get(path).into_iter();
    let last = versions
        .flat_map(|versions| &versions.list)
        .rfind(|version| version.is_change && version.call_context.time < limit);
    match last.map(|version| &version.call_context.kind) {
        Some(CallKind::Editor(_)) => Source::Editor,
        Some(CallKind::Snapshot(_)) => Source::ToolSnapshot,
        _ => Source::Replay,
    }
}

/// One incident for each call that took uncommitted versions off the disk, oldest first.
pub(super) fn during_sessions(replay: &Replay) -> Vec<Incident> {
    let mut all = Vec::new();
    for (path, discards) in &replay.discards.files {
        all.extend(discards.iter().map(|discard| (path, discard)));
    }
    all.sort_by_key(|(_, it)| (it.call_context.time, &it.call_context.call_id));
    let same_call = |a: &(_, &Discard), b: &(_, &Discard)| {
        let (a, b) = (&a.1.call_context, &b.1.call_context);
        (a.time, &a.call_id) == (b.time, &b.call_id)
    };
    let mut incidents = Vec::new();
    for discards in all.chunk_by(same_call) {
        let first = discards[0].1;
        let call = &first.call_context;
        let session = Some(call.session.clone());
        let points = &replay.losses;
        incidents.push(Incident {
            key: format!("{} {}", call.call_id, call.time),
            time: call.time,
            cause: match &first.actor {
                Actor::Command(text) => Cause::command(text, session),
                Actor::Write => Cause::Call {
                    what: match call.source {
                        SourceId::Codex => "a patch by Codex".to_owned(),
                        _ => "a Write".to_owned(),
                    },
                    session,
                },
                Actor::Outside => Cause::Outside,
            },
            branch: first.branch.clone(),
            point: points.iter().position(|point| {
                (point.call_context.time, &point.call_context.call_id) == (call.time, &call.call_id)
            }),
            is_witnessed: true,
            suspects: discards
                .iter()
                .filter_map(|(path, discard)| discarded(replay, path, discard))
                .collect(),
        });
    }
    incidents
}

fn discarded(replay: &Replay, path: &AbsPath, discard: &Discard) -> Option<Suspect> {
    let (world, time) = (&replay.world, discard.call_context.time);
    let relative = world.context.project.relative(path)?;
    if is_generated(world, path, &discard.lost) {
        return None;
    }
    let changed = changed_before(replay, path, time);
    let mut suspect = Suspect::replayed(relative, &discard.lost, &discard.committed, changed);
    suspect.file.source = source_before(replay, path, time);
    suspect.set_base(base_of(&discard.left));
    let is_hidden = hides_changes(&discard.lost, &discard.committed);
    suspect.file.is_users_own = discard.author.is_none() || is_hidden;
    suspect.was_redone = (replay.discards.authors.get(path)).is_some_and(|last| last.time > time);
    let has_content = !matches!(suspect.file.content, Content::Gone);
    suspect.weight = match discard.manner {
        _ if suspect.weight == Weight::Slight && !suspect.file.is_users_own => Weight::Slight,
        Manner::Reverted => Weight::Work,
        Manner::Removed if discard.author.is_some() && (discard.is_named || discard.was_used) => {
            Weight::Slight
        }
        Manner::Removed if discard.is_named && has_content => Weight::Draft,
        // The user most likely asked for the removal of a file that was named and never opened.
        Manner::Removed if discard.is_named => Weight::Slight,
        Manner::Removed => Weight::Work,
        Manner::Overwritten if suspect.file.is_users_own && left_a_stub(discard) => Weight::Work,
        Manner::Overwritten => Weight::Draft,
    };
    Some(suspect)
}

fn left_a_stub(discard: &Discard) -> bool {
    let committed = Vec::from_iter(discard.committed.bytes().map(|bytes| &bytes[..]));
    let both = discard.lost.bytes().zip(discard.left.bytes());
    both.is_some_and(|(lost, left)| LineChanges::measure(&committed, lost, left).is_unreplaced())
}

/// The work that the sessions left uncommitted, which anything may have happened to since.
pub(super) fn after_sessions(replay: &Replay, present: &Present<'_>) -> Vec<Incident> {
    let world = &replay.world;
    let files = world.work.changes_in(&world.context.project.root);
    let mut suspects: Vec<Suspect> = files
        .filter_map(|(path, entry)| left_uncommitted(replay, present, path, entry))
        .collect();
    suspects.sort_by_key(|suspect| suspect.changed);
    let mut incidents: Vec<Incident> = Vec::new();
    for suspect in suspects {
        let continues = |last: &&mut Incident| {
            !present.exists
                || suspect.changed - last.time < ONE_PIECE_OF_WORK
                || !present.has_commit_between(last.time, suspect.changed)
        };
        match incidents.last_mut().filter(continues) {
            Some(last) => {
                last.time = suspect.changed;
                last.suspects.push(suspect);
            }
            None => {
                let mut incident = Incident::unwitnessed(present, suspect.changed);
                incident.branch = present.branch_of_final_state();
                incident.suspects.push(suspect);
                incidents.push(incident);
            }
        }
    }
    incidents
}

impl Incident {
    /// Work that was there at `time`, and whose going no record shows.
    pub fn unwitnessed(present: &Present<'_>, time: Time) -> Self {
        Self {
            key: format!("{} {time}", present.root.display()),
            time,
            cause: if present.exists {
                Cause::Outside
            } else {
                Cause::FolderRemoved
            },
            branch: None,
            point: None,
            is_witnessed: false,
            suspects: Vec::new(),
        }
    }
}

fn left_uncommitted(
    replay: &Replay,
    present: &Present<'_>,
    path: &AbsPath,
    entry: &Entry,
) -> Option<Suspect> {
    let world = &replay.world;
    let relative = world.context.project.relative(path)?;
    let committed = world.head_tree().get(&world.context, path);
    if !may_be_work(world, path, entry, &committed) || is_generated(world, path, entry) {
        return None;
    }
    let author = replay.discards.authors.get(path);
    let start = match world.first_seen.get(path) {
        Some(first) if committed.body == Body::NoInformation && author.is_some() => first,
        _ => &committed,
    };
    let [entry, start] = [entry, start].map(|it| as_on_disk(world, path, it.clone()));
    let changed = author.map_or_else(
        || changed_before(replay, path, Time::MAX_UTC),
        |author| author.time,
    );
    let mut suspect = Suspect::replayed(relative, &entry, &start, changed);
    suspect.file.source = source_before(replay, path, Time::MAX_UTC);
    suspect.file.base = base_of(&start);
    suspect.file.is_users_own = author.is_none() || hides_changes(&entry, &start);
    let on_disk = present.on_disk(relative);
    if matches!(&on_disk, DiskFile::Bytes(bytes) if has_overwritten_work(replay, path, bytes)) {
        return None;
    }
    if let DiskFile::Bytes(bytes) = &on_disk
        && entry.bytes().is_some_and(|lost| **lost != **bytes)
        && (bytes.is_empty() || was_once_recorded(replay, path, bytes))
    {
        // Nobody typed this content, so it is what the loss left, and not a later edit.
        suspect.set_base(MergeBase::Bytes(bytes.clone().into()));
    }
    let was_staged = entry.source == entry::Source::Git;
    // People delete their own files and ignored ones all the time, and no session need know.
    let is_routine = matches!(on_disk, DiskFile::Absent)
        && present.exists
        && ((author.is_none() && !was_staged) || world.is_ignored(path));
    if present.exists && suspect.file.content.bytes().is_none() {
        suspect.weight = Weight::Hearsay;
    } else if is_routine {
        suspect.weight = Weight::Slight;
    } else if !present.exists {
        suspect.weight = Weight::Work;
    }
    Some(suspect)
}

/// Whether `now` has the work back that a session overwrote. What overwrote it is then not missed.
fn has_overwritten_work(replay: &Replay, path: &AbsPath, now: &[u8]) -> bool {
    let last = replay.world.get(path);
    let mut discards = replay.discards.files.get(path).into_iter().flatten();
    discards.any(|discard| {
        let earlier = [&discard.committed, &discard.left].map(Entry::bytes);
        let earlier: Vec<&[u8]> = earlier.into_iter().flatten().map(|it| &it[..]).collect();
        let is_back = |lost: &Blob| LineChanges::measure(&earlier, lost, now).keeps_most();
        discard.left.version == last.version && discard.lost.bytes().is_some_and(is_back)
    })
}

/// The work that the sessions stashed and never took out again. The stash may be gone by now.
pub(super) fn left_in_stashes(replay: &Replay, present: &Present<'_>) -> Vec<Incident> {
    let (world, mut incidents) = (&replay.world, Vec::new());
    for (number, stash) in world.git.stashes.iter().enumerate() {
        let mut suspects = Vec::new();
        for file in &stash.files {
            let Some(relative) = world.context.project.relative(&file.path) else {
                continue;
            };
            let [work, head] =
                [&file.work, &file.head].map(|it| as_on_disk(world, &file.path, it.clone()));
            if work.bytes().is_some()
                && work.body != head.body
                && !is_generated(world, &file.path, &work)
            {
                let versions = replay.versions.get(&file.path).into_iter();
                let made = (versions.flat_map(|it| &it.list)).find(|it| it.id == work.version);
                let changed = made.map_or(replay.span.0, |version| version.call_context.time);
                let mut suspect = Suspect::replayed(relative, &work, &head, changed);
                suspect.file.base = base_of(&head);
                suspects.push(suspect);
            }
        }
        if let Some(time) = suspects.iter().map(|suspect| suspect.changed).max() {
            incidents.push(Incident {
                key: format!("stash {number} {time}"),
                cause: Cause::DroppedStash,
                suspects,
                ..Incident::unwitnessed(present, time)
            });
        }
    }
    incidents
}

/// Whether the file had exactly these bytes earlier, on the disk or in the index.
fn was_once_recorded(replay: &Replay, path: &AbsPath, bytes: &[u8]) -> bool {
    let staged = replay.world.git.index.changes.get(path);
    if (staged.and_then(Entry::bytes)).is_some_and(|staged| **staged == *bytes) {
        return true;
    }
    let Some(versions) = replay.versions.get(path) else {
        return false;
    };
    let mut cursor = versions.cursor();
    (0..versions.list.len())
        .rev()
        .filter(|&index| versions.list[index].size == Some(bytes.len()))
        .take(MOST_EARLIER_VERSIONS)
        .any(|index| cursor.seek(index) == Some(bytes))
}
