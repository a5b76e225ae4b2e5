//! Learns from the copies of the working tree that other tools left in the repository.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::sync::Arc;

use super::engine::Engine;
use crate::base::paths::AbsPath;
use crate::facts::reason::FileReason;
use crate::facts::{CallContext, CallKind, SessionId, Sighting, SourceId, Time, is_plausible};
use crate::git::object::{Id, mode};
use crate::git::repository::Repository;
use crate::git::snapshots::ToolSnapshot;
use crate::model::entry::{Blob, Body, Cause, Entry, Mode, Source};
use crate::model::version_cause::VersionCause;
use crate::model::world::World;
use crate::sources::{Evidence, text_view};

#[derive(Default)]
pub(super) struct Snapshots {
    /// Those under refs that the replay has not reached, oldest first.
    waiting: VecDeque<ToolSnapshot>,
    /// Each content that an earlier one had. jj writes old content anew when it rewrites a commit,
    /// so only the first appearance of a content shows when the file had it.
    seen: HashSet<(AbsPath, Id)>,
}

impl Snapshots {
    pub fn new(world: &World, evidence: &Evidence) -> Self {
        let context = &world.context;
        let repository = context.repository.as_ref();
        let Some(repository) = repository.filter(|_| evidence.uses_git_snapshots) else {
            return Self::default();
        };
        let mut waiting = repository.tool_snapshots(&context.top);
        // Of those from before the work began, only the last says how the files then stood.
        let began = world.now.started.timestamp();
        let earlier = waiting.partition_point(|snapshot| snapshot.seconds < began);
        waiting.drain(..earlier.saturating_sub(1));
        Self {
            waiting: waiting.into(),
            seen: HashSet::new(),
        }
    }
}

/// A file as a snapshot has it.
struct Held {
    id: Id,
    mode: Mode,
    bytes: Blob,
}

impl Held {
    /// `None` also where git stores something else than the file's bytes.
    fn of(repository: &Repository, snapshot: &ToolSnapshot, relative: &str) -> Option<Self> {
        let (bits, id) = repository.entry_in_tree(snapshot.tree, relative)?;
        let bytes = repository.blob(id).filter(|bytes| {
            bits != mode::SUBMODULE && !bytes.starts_with(b"version https://git-lfs")
        })?;
        Some(Self {
            id,
            mode: Mode::from_git(bits),
            bytes: bytes.into(),
        })
    }

    /// Git may have stored the file with LF for CRLF.
    fn is_same_text_as(&self, entry: &Entry) -> bool {
        entry.bytes().is_some_and(|own| {
            *own == self.bytes
                || *text_view::with_lf(text_view::decode(own)).as_bytes() == *self.bytes
        })
    }

    fn into_entry(self) -> Entry {
        Entry {
            mode: self.mode,
            source: Source::Git,
            ..Entry::of(Body::Bytes(self.bytes))
        }
    }
}

impl Engine<'_> {
    /// A snapshot that a session recorded as it took it. It is surely of this checkout, just now.
    pub fn see_own_snapshot(&mut self, commit: Id) {
        let (context, cwd) = (self.world.context.clone(), self.world.now.cwd.clone());
        let repository = context.repository.as_ref();
        let Some(repository) = repository.filter(|_| self.evidence.uses_git_snapshots) else {
            return;
        };
        let snapshot = repository.commit_as_snapshot("Codex", commit);
        let Some(snapshot) = snapshot.filter(|_| context.in_checkout(&cwd).is_some()) else {
            return;
        };
        let changed = snapshot.changes_from(repository, snapshot.base.unwrap_or(commit));
        let changed: BTreeSet<AbsPath> = changed.iter().map(|it| context.top.join(it)).collect();
        let mut paths = changed.clone();
        paths.extend(
            self.world
                .work
                .changes_in(&cwd)
                .map(|(path, _)| path.clone()),
        );
        // Codex copies only what lies in its own directory.
        for path in paths.iter().filter(|path| path.is_within(&cwd)) {
            let Some(relative) = context.in_checkout(path) else {
                continue;
            };
            let own = self.world.get(path);
            let is_there = repository.entry_in_tree(snapshot.tree, relative).is_some();
            match Held::of(repository, &snapshot, relative) {
                Some(held) if held.is_same_text_as(&own) => self.confirm(path),
                Some(held) => self.learn(path, held.into_entry().confirmed()),
                None if is_there || !own.exists() => {}
                None if changed.contains(path) => self.world.remove(path),
                // It leaves out ignored files, and large ones that git does not track.
                None if self.world.is_ignored(path) => {}
                None => self.see(path, &Sighting::NotFound),
            }
        }
        self.record_changes(VersionCause::SeenBy(self.world.now.kind.clone()));
    }

    /// Applies the snapshots under refs that were taken before `time`, or all that are left.
    pub fn see_snapshots_before(&mut self, time: Option<Time>) {
        let limit = time.map_or(i64::MAX, |time| time.timestamp());
        while let Some(snapshot) = self.snapshots.waiting.pop_front_if(|it| it.seconds < limit) {
            let (kind, previous) = (
                CallKind::Snapshot(snapshot.tool.to_owned()),
                self.world.now.clone(),
            );
            let time = Time::from_timestamp(snapshot.seconds, 0)
                .filter(is_plausible)
                .unwrap_or(previous.time);
            self.world.now = Arc::new(CallContext {
                source: SourceId::GitSnapshots,
                call_id: snapshot.id.to_string(),
                kind: kind.clone(),
                session: SessionId::default(),
                agent: None,
                started: time,
                time,
                ..CallContext::clone(&previous)
            });
            self.see_found_snapshot(&snapshot);
            self.record_changes(VersionCause::SeenBy(kind));
            self.world.now = previous;
        }
    }

    /// Nothing proves that such a snapshot is of this checkout, so what it adds stays in doubt.
    fn see_found_snapshot(&mut self, snapshot: &ToolSnapshot) {
        let context = self.world.context.clone();
        let head = self.world.git.id_of(self.world.git.head);
        let Some((repository, head)) = context.repository.as_ref().zip(head) else {
            return;
        };
        if snapshot.base.is_some_and(|base| base != head) {
            return;
        }
        for relative in snapshot.changes_from(repository, head) {
            let path = context.top.join(&relative);
            // Without a base, it may differ from HEAD only because it is of another branch.
            if snapshot.base.is_none() && !self.is_known_to_sessions(&path) {
                continue;
            }
            let Some(held) = Held::of(repository, snapshot, &relative) else {
                continue;
            };
            let is_new = self.snapshots.seen.insert((path.clone(), held.id));
            let last_change = self.version_log.last_change(&path);
            let is_later = last_change.is_none_or(|call| call.time.timestamp() < snapshot.seconds);
            if is_new && is_later && !held.is_same_text_as(&self.world.get(&path)) {
                let place = snapshot.to_string();
                let reason = FileReason::TakenFromSnapshot { place };
                let doubt = Some(self.world.new_doubt(reason, Cause::Other));
                let entry = held.into_entry();
                self.world.change(&path, Entry { doubt, ..entry });
            }
        }
    }
}
