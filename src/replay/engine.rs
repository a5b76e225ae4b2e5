//! Applies the timeline's events to the model, one at a time.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;

use super::bases::Bases;
use super::checkpoints::SavedCopies;
use super::discards::{Discards, Step, as_known};
use super::formatter_detector::FormatterDetector;
use super::head::HeadTracker;
use super::hooks::AppliedHooks;
use super::host::Host;
use super::losses::LossPoint;
use super::metadata_hints::MetadataHints;
use super::overlaps::Overlaps;
use super::saves::Saves;
use super::shell_stats::ShellStats;
use super::snapshots::Snapshots;
use crate::base::paths::AbsPath;
use crate::base::progress::{self, Progress, Stage};
use crate::facts::reason::FileReason;
use crate::facts::reason::Reason;
use crate::facts::{Action, Event, Fact, SessionId, TranscriptId};
use crate::model::entry::{Cause, Entry};
use crate::model::tree::{PathScope, Tree};
use crate::model::version_cause::VersionCause;
use crate::model::version_id::VersionId;
use crate::model::versions::{Transition, VersionLog};
use crate::model::world::World;
use crate::sources::Evidence;
use crate::sources::file_tools::FileTools;

pub(super) struct Engine<'a> {
    pub evidence: &'a Evidence,
    pub host: &'a dyn Host,
    /// The position in the timeline of the event that is being applied.
    pub position: usize,
    pub world: World,
    /// The state when `record_changes` last ran.
    recorded: World,
    pub version_log: VersionLog<'a>,
    pub losses: Vec<LossPoint>,
    pub discards: Discards,
    pub bases: Bases,
    pub metadata_hints: HashMap<AbsPath, MetadataHints>,
    pub head_tracker: HeadTracker,
    pub overlaps: Overlaps,
    pub saved_copies: SavedCopies,
    pub formatter_detector: FormatterDetector,
    pub applied_hooks: AppliedHooks,
    /// The clients' settings files in the surviving checkout, each read once.
    pub settings_on_disk: HashMap<&'static str, Option<Vec<u8>>>,
    /// The version of each file that the client of each transcript last read or wrote.
    pub viewed: HashMap<(TranscriptId, AbsPath), VersionId>,
    pub saves: Saves,
    pub snapshots: Snapshots,
    pub sessions: BTreeSet<SessionId>,
    pub shell_stats: ShellStats,
}

impl<'a> Engine<'a> {
    pub fn new(
        evidence: &'a Evidence,
        host: &'a dyn Host,
        world: World,
        version_log: VersionLog<'a>,
    ) -> Self {
        Self {
            evidence,
            host,
            position: 0,
            saves: Saves::new(&world.now),
            snapshots: Snapshots::new(&world, evidence),
            recorded: world.clone(),
            world,
            version_log,
            losses: Vec::new(),
            discards: Discards::default(),
            bases: Bases::default(),
            metadata_hints: HashMap::new(),
            head_tracker: HeadTracker::default(),
            overlaps: Overlaps::default(),
            saved_copies: SavedCopies::default(),
            formatter_detector: FormatterDetector::default(),
            applied_hooks: AppliedHooks::default(),
            settings_on_disk: HashMap::new(),
            viewed: HashMap::new(),
            sessions: BTreeSet::new(),
            shell_stats: ShellStats::default(),
        }
    }

    pub fn run(&mut self, events: usize, progress: &dyn Progress) -> Result<()> {
        progress.start(Stage::Replaying, events as u64);
        for position in 0..events {
            progress::check(progress)?;
            self.position = position;
            self.begin_commands()?;
            self.apply(&*self.evidence.timeline.get(position)?);
            progress.advance(1);
        }
        Ok(())
    }

    fn apply(&mut self, event: &Event) {
        self.see_snapshots_before(Some(event.call_context.started));
        self.world.now = event.call_context.clone();
        self.discards.begin(event);

        // A checkpoint's record names neither its own directory nor its branch.
        if let Action::Checkpoint(checkpoint) = &event.action {
            return self.checkpoint(checkpoint);
        }
        if let Action::File(path, fact) = &event.action
            && event.call_context.is_in_editor()
        {
            // An editor shows nothing of sessions or branches.
            return self.file(path, fact);
        }
        let is_here = self
            .world
            .context
            .in_checkout(&event.call_context.cwd)
            .is_some();
        if self
            .world
            .context
            .project
            .relative(&event.call_context.cwd)
            .is_some()
        {
            self.sessions.insert(event.call_context.session.clone());
        }
        if is_here {
            self.follow_checkout();
        } else {
            self.head_tracker.note_call_elsewhere(&event.call_context);
        }
        match &event.action {
            // Removing a link leaves what it points to.
            Action::File(path, fact @ Fact::Removed) => {
                self.file(&self.world.follow_parent_links(path), fact);
            }
            Action::File(path, fact) => self.file(&self.world.follow_links(path), fact),
            Action::Command(command) => {
                self.formatter_detector.last_command = Some(self.position);
                let before = self.world.clone();
                self.command(command);
                self.discards.record_cleaned(command, &before, &self.world);
            }
            Action::Status(status) if is_here => self.opening_status(status),
            Action::Status(_) | Action::Checkpoint(_) => {}
            Action::Snapshot(commit) => self.see_own_snapshot(*commit),
            Action::Gap(reason) => self.doubt_everything(reason.clone()),
        }
    }

    fn file(&mut self, path: &AbsPath, fact: &Fact) {
        let kind = self.world.now.kind.clone();
        match fact {
            Fact::Change(change) => self.change(path, change),
            Fact::Unanswered(change) => self.unanswered(path, change),
            Fact::Removed => self.world.remove(path),
            Fact::MovedTo(to) if self.world.now.is_in_editor() => self.see_rename(path, to),
            Fact::MovedTo(to) => self.move_file(path, to),
            Fact::Saved(bytes) => self.see_save(path, bytes.clone().into()),
            Fact::Unsaved(bytes) => self.see_unsaved(path, bytes.clone().into()),
            Fact::Saw(sighting) => self.see(path, sighting),
            Fact::Doubt(FileReason::HookChanged) => self.hook_changed(path),
            Fact::Doubt(reason) => self.doubt(path, reason.clone()),
            Fact::HookRan(hook) => self.hook_ran(path, hook),
        }
        self.record_changes(match fact {
            Fact::Saw(_) => VersionCause::SeenBy(kind),
            Fact::MovedTo(_) if self.world.now.is_in_editor() => VersionCause::RenamedIn(kind),
            Fact::Saved(_) => VersionCause::SavedIn(kind),
            _ => VersionCause::ChangedBy(kind),
        });
    }

    /// The file tools of the program that made the current call.
    pub fn file_tools(&self) -> &'static dyn FileTools {
        self.evidence.file_tools(&self.world.now)
    }

    pub fn doubt(&mut self, path: &AbsPath, reason: impl Into<Reason>) {
        let doubt = self.world.new_doubt(reason, Cause::Other);
        self.world.doubt(path, &doubt);
    }

    pub fn doubt_everything(&mut self, reason: FileReason) {
        let doubt = self.world.new_doubt(reason.clone(), Cause::Other);
        self.world.doubt_scope(
            &PathScope::all_of(self.world.context.project.root.clone()),
            &doubt,
        );
        self.record_changes(VersionCause::Gap(reason));
    }

    /// Changes the model without giving the file a new version in its history.
    pub fn set_unrecorded(&mut self, path: &AbsPath, entry: Entry) {
        for world in [&mut self.world, &mut self.recorded] {
            world.work.changes.insert_mut(path.clone(), entry.clone());
        }
    }

    /// Notes that the current transcript's client has the file as it is now.
    pub fn note_view(&mut self, path: &AbsPath) {
        self.viewed.insert(
            (self.world.now.transcript, path.clone()),
            self.world.get(path).version,
        );
    }

    /// The old and the new HEAD, if it moved other than by a commit that a session made. A file
    /// that only followed such a move does not count as work.
    fn heads_if_moved(&self) -> Option<[Tree; 2]> {
        let (old, new) = (&self.recorded.git, &self.world.git);
        let committed = new
            .commits
            .iter()
            .skip(old.commits.len())
            .any(|commit| commit.obstacle.is_none());
        (old.head != new.head && !committed)
            .then(|| [self.recorded.head_tree(), self.world.head_tree()])
    }

    /// Records what has changed since the last time, and why.
    pub fn record_changes(&mut self, cause: VersionCause) {
        self.discards.record(&Step {
            before: &self.recorded,
            after: &self.world,
            cause: &cause,
        });
        let cause = Arc::new(cause);
        let touched: BTreeSet<AbsPath> = std::mem::take(&mut self.world.touched)
            .iter()
            .cloned()
            .collect();
        let heads = self.heads_if_moved();
        let is_sighting = matches!(
            *cause,
            VersionCause::SeenBy(_) | VersionCause::SeenInOutput | VersionCause::FoundAsBase
        );
        // The user moved HEAD some time ago, perhaps before the client saved its latest copy.
        let is_noticed_late = matches!(
            *cause,
            VersionCause::HeadMoved | VersionCause::BranchChanged
        );
        for path in &touched {
            self.doubt_if_job_writes(path);
            let (was, is) = (self.recorded.get(path), self.world.get(path));
            if is_sighting {
                self.overlaps.note_sighting(path, &is);
                self.saved_copies.correct(path, &was, &is);
            } else if was.version != is.version {
                self.overlaps.note_change(path);
            }
            if is_noticed_late {
                self.saved_copies.correct(path, &was, &is);
            }
            let follows =
                |entry: &Entry, head: &Tree| entry.same_as(&head.get(&self.world.context, path));
            let was_carried = heads
                .as_ref()
                .is_some_and(|[old, new]| follows(&was, old) && follows(&is, new));
            let is_work = was.version != is.version && !was_carried;
            let is_in_project = self.world.context.project.relative(path).is_some();
            if is_work && is_in_project && !self.world.now.session.is_empty() {
                self.sessions.insert(self.world.now.session.clone());
            }
            self.losses
                .iter_mut()
                .for_each(|point| point.see_later_version(path, &is));
            self.version_log.record(
                path,
                &Transition {
                    before: &was,
                    after: &as_known(&self.world, path, is),
                    is_change: is_work,
                    call_context: &self.world.now,
                    cause: &cause,
                },
            );
        }
        let now = self.world.now.clone();
        self.losses.extend(
            std::mem::take(&mut self.world.losses)
                .into_iter()
                .map(|loss| LossPoint::new(loss, &now)),
        );
        self.recorded = self.world.clone();
    }
}
