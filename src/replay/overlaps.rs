//! Commands that were still running while other calls were made.
//!
//! A command is applied when it ends, but it may have acted at any moment since it began. So it is
//! also tried on the state at its start, and the files that it changes there are doubted while it
//! runs. At its end, a file is sure only if that moment makes no difference, or a sighting shows it.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::Result;

use super::commands::summary;
use super::engine::Engine;
use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::facts::reason::{CommandReason, FileReason};
use crate::facts::{Action, Command, Lifetime, RecordedDiff, Time};
use crate::model::entry::{Body, Cause, Doubt, Entry};
use crate::model::tree::PathScope;
use crate::model::world::World;
use crate::shell::Observed;

#[derive(Default)]
pub(super) struct Overlaps {
    running: Vec<Running>,
    jobs: Vec<Job>,
}

/// A command that has begun, and whose event is still ahead.
pub(super) struct Running {
    /// The position of its event.
    position: usize,
    at_start: World,
    /// The state that it would have left if it had acted at once.
    early: World,
    doubt: Arc<Doubt>,
    /// The files that it changes in `early`.
    written: BTreeSet<AbsPath>,
    /// The files that another call has changed since, or may have.
    changed: HashSet<AbsPath>,
    /// The files that have been seen whole since.
    seen: HashSet<AbsPath>,
    /// Those of `written` that were seen just as the command leaves them.
    finished: HashSet<AbsPath>,
}

/// Something in the background whose effect was applied at its start, and that may go on writing.
struct Job {
    scope: PathScope,
    until: Time,
    doubt: Arc<Doubt>,
}

fn is_sure(entry: &Entry) -> bool {
    entry.sure_bytes().is_some() || entry.body == Body::Absent
}

impl Overlaps {
    pub fn note_change(&mut self, path: &AbsPath) {
        for running in &mut self.running {
            running.changed.insert(path.clone());
        }
    }

    pub fn note_sighting(&mut self, path: &AbsPath, seen: &Entry) {
        for running in self.running.iter_mut().filter(|_| is_sure(seen)) {
            running.seen.insert(path.clone());
            if !running.written.contains(path) || running.changed.contains(path) {
                continue;
            }
            let result = running.early.get(path);
            let shows_effect = is_sure(&result)
                && result.body == seen.body
                && result.body != running.at_start.get(path).body;
            if shows_effect {
                running.finished.insert(path.clone());
            } else {
                running.finished.remove(path);
            }
        }
    }
}

impl Running {
    /// Drops what the command's output shows of files that may have changed since it printed them.
    pub fn drop_outdated(&self, observed: &mut Observed) {
        let is_current = |path: &AbsPath| !self.changed.contains(path);
        observed.files.retain(|shown| is_current(&shown.path));
        observed.diff_is_current &= self.changed.is_empty();
        observed.status_is_current &= self.changed.is_empty();
    }

    /// The client's diff without the files that other calls dealt with. It includes their changes.
    pub fn own_part_of(&self, diff: &RecordedDiff) -> RecordedDiff {
        let mut own = diff.clone();
        own.changed
            .retain(|path| !self.changed.contains(path) && !self.seen.contains(path));
        own.names_all &= own.changed.len() == diff.changed.len();
        own
    }

    /// The best guess at a file, if its content depends on when the command acted. `before` and
    /// `late` are the file before and after the command was applied at its end.
    fn in_doubt(&self, path: &AbsPath, before: Entry, late: Entry) -> Option<Entry> {
        let early = self.early.get(path);
        let is_alike = |a: &Entry, b: &Entry| a.body == b.body || (a.is_absent() && b.is_absent());
        let (likely, other) = if self.changed.contains(path) {
            if is_alike(&before, &late) {
                return None;
            }
            // Unless the file was seen without the effect, the other call was applied on top of it.
            if self.written.contains(path) && !self.seen.contains(path) {
                (before, late)
            } else {
                (late, before)
            }
        } else if self.seen.contains(path) {
            if is_alike(if is_sure(&early) { &early } else { &before }, &late) {
                return None;
            }
            (early, late)
        } else {
            // Only what the command read can have changed.
            let saw_own_work = self.written.iter().any(|own| self.seen.contains(own));
            if is_alike(&early, &late) || !(is_sure(&early) || saw_own_work) {
                return None;
            }
            (early, late)
        };
        Some(if likely.bytes().is_some() {
            likely
        } else {
            other
        })
    }
}

impl Engine<'_> {
    /// Starts the commands that began since the previous event, and end after the current one.
    pub fn begin_commands(&mut self) -> Result<()> {
        let timeline = &self.evidence.timeline;
        for &position in timeline.commands_begun_before(self.position) {
            let event = timeline.get(position)?;
            let Action::Command(command) = &event.action else {
                continue;
            };
            let mut at_start = self.world.clone();
            at_start.now = event.call_context.clone();
            let early = self
                .interpret(&at_start, command)
                .map_or(at_start.clone(), |ran| ran.world);
            let command = summary(command);
            let mut running = Running {
                position,
                doubt: at_start.new_doubt(FileReason::UsedWhileRunning { command }, Cause::Other),
                written: early.touched_since(&at_start),
                changed: HashSet::new(),
                seen: HashSet::new(),
                finished: HashSet::new(),
                at_start,
                early,
            };
            for path in &running.written {
                let others = &self.overlaps.running;
                if others.iter().any(|other| other.written.contains(path)) {
                    running.changed.insert(path.clone());
                }
                self.overlaps.note_change(path);
                let result = running.early.get(path);
                let likely = if result.bytes().is_some() {
                    result
                } else {
                    self.world.get(path)
                };
                self.set_unrecorded(path, likely.doubted(&running.doubt));
            }
            self.overlaps.running.push(running);
        }
        Ok(())
    }

    /// If other calls overlapped the current command, takes back the doubts that it raised at its
    /// start, so that it can now be applied.
    pub fn end_command(&mut self) -> Option<Running> {
        let all = &mut self.overlaps.running;
        let index = all.iter().position(|one| one.position == self.position)?;
        let mut running = all.remove(index);
        for path in &running.written {
            if !running.changed.contains(path) && !is_sure(&self.world.get(path)) {
                self.set_unrecorded(path, running.at_start.get(path));
                running.seen.remove(path);
                running.finished.remove(path);
            }
        }
        Some(running)
    }

    /// Corrects what an overlapped command did when it was applied to `before`.
    pub fn settle(&mut self, running: &Running, before: &World) {
        let mut paths = self.world.touched_since(before);
        paths.extend(running.written.iter().cloned());
        for path in &paths {
            let (was, is) = (before.get(path), self.world.get(path));
            if running.finished.contains(path) {
                self.world.change(path, was);
            } else if let Some(likely) = running.in_doubt(path, was, is) {
                self.world.set(path, likely.doubted(&running.doubt));
            }
        }
    }

    /// Remembers what a command has left running in the background.
    pub fn keep_jobs(&mut self, command: &Command, before: &World) {
        let session_end = self.evidence.timeline.end_of(&self.world.now.session);
        let until = match command.lifetime {
            Lifetime::RunsUntil(time) => time,
            _ => session_end.unwrap_or(self.world.now.time),
        };
        if matches!(command.lifetime, Lifetime::RunsUntil(_) | Lifetime::RunsOn) {
            self.world.note_job(before);
        } else if pattern!(r"(?s)[^&>|]&[^&>].*\b(?:wait|p?kill)\b").is_match(&command.text) {
            self.world.job_scopes = Default::default();
        }
        for scope in &std::mem::take(&mut self.world.job_scopes) {
            let doubt = self
                .world
                .new_doubt(CommandReason::Background, Cause::Other);
            let jobs = &mut self.overlaps.jobs;
            jobs.retain(|job| job.scope != *scope || job.until > until);
            jobs.push(Job {
                scope: scope.clone(),
                until,
                doubt,
            });
        }
    }

    /// Keeps a file in doubt while something in the background may still write it.
    pub fn doubt_if_job_writes(&mut self, path: &AbsPath) {
        let (now, jobs) = (self.world.now.time, &mut self.overlaps.jobs);
        jobs.retain(|job| job.until >= now);
        let Some(job) = jobs.iter().find(|job| job.scope.covers(path)) else {
            return;
        };
        let entry = self.world.get(path);
        if entry.sure_bytes().is_some() {
            let doubted = Entry {
                version: entry.version,
                ..entry.doubted(&job.doubt)
            };
            self.world.work.changes.insert_mut(path.clone(), doubted);
        }
    }
}
