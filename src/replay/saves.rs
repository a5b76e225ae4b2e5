//! Weighs what the user saved in an editor.
//!
//! A save gives a file's exact bytes at one moment. But an editor sees no deletion, checkout or
//! other program, and keeps its copies for years. So a save of a file that no session touched
//! enters the model only if it probably still stood. Any other is only listed among the versions.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use chrono::{TimeDelta, Utc};

use super::engine::Engine;
use super::host::Host;
use crate::base::limits::{EDITOR_SAVE_DAYS, HISTORY_COMMITS};
use crate::base::paths::AbsPath;
use crate::facts::reason::FileReason;
use crate::facts::{Action, CallContext, Change, Fact, Time};
use crate::git::object::{Id, Kind};
use crate::model::context::ReplayContext;
use crate::model::entry::{Assumed, Blob, Body, Cause, Entry, Source};
use crate::model::tree::Base;
use crate::model::version_cause::VersionCause;
use crate::model::version_id::VersionId;
use crate::model::versions::Transition;
use crate::sources::text_view;

pub(super) struct Saves {
    /// When the first session began. `None` if only an editor shows the project.
    sessions_began: Option<Time>,
    /// For each file that was looked up, its last save that went into a commit.
    last_committed: HashMap<AbsPath, Option<CommittedSave>>,
    pub unsaved: BTreeMap<AbsPath, Entry>,
}

#[derive(Clone, Copy)]
struct CommittedSave {
    time: Time,
    commit: Id,
}

impl Saves {
    pub fn new(first: &CallContext) -> Self {
        Self {
            sessions_began: (!first.is_in_editor()).then_some(first.started),
            last_committed: HashMap::new(),
            unsaved: BTreeMap::new(),
        }
    }
}

/// An editor names no branch. Where a replay starts from one, take what is checked out today.
pub fn with_checked_out_branch(
    first: Arc<CallContext>,
    context: &ReplayContext,
    host: &dyn Host,
) -> Arc<CallContext> {
    let branch = || {
        let head = context.repository.as_ref()?.main.target_of("HEAD")?;
        Some(head.strip_prefix("refs/heads/")?.into())
    };
    if first.is_in_editor()
        && host.is_folder(Path::new(&context.project.spelled))
        && let Some(branch) = branch()
    {
        return Arc::new(CallContext {
            branch,
            ..CallContext::clone(&first)
        });
    }
    first
}

impl Engine<'_> {
    pub fn see_save(&mut self, path: &AbsPath, bytes: Blob) {
        let old = self.world.get(path);
        let is_known = self.is_known_to_sessions(path);
        if old.bytes() == Some(&bytes) {
            if is_known {
                self.see_bytes(path, bytes, Source::Backup);
            }
            return;
        }
        let saved = Entry {
            mode: old.mode,
            source: Source::Backup,
            assumed: Assumed {
                line_endings: false,
                mode: old.assumed.mode || !old.exists(),
            },
            ..Entry::of(Body::Bytes(bytes.clone()))
        };
        if self.is_result_of_next_call(path, &bytes) || !(is_known || self.probably_stood(path)) {
            let cause = VersionCause::SavedIn(self.world.now.kind.clone());
            return self.only_list(path, &saved, cause);
        }
        let reason = if is_known {
            self.went_to_other_branch(path)
                .then_some(FileReason::SavedForOtherBranch)
        } else {
            (!self.is_held_elsewhere(path, &bytes)).then_some(FileReason::KnownOnlyFromEditor)
        };
        let doubt = reason.map(|reason| self.world.new_doubt(reason, Cause::Other));
        // This is the user's own choice, so what it replaces is no loss.
        self.world.change(path, Entry { doubt, ..saved });
    }

    pub fn see_rename(&mut self, from: &AbsPath, to: &AbsPath) {
        let entry = self.world.get(from);
        let began = self.saves.sessions_began;
        let is_after_start = began.is_some_and(|began| began <= self.world.now.time);
        // The commit that the replay starts from already shows any earlier rename of a tracked file.
        if !entry.exists() || !(entry.version.is_changed() || is_after_start) {
            return;
        }
        let is_known = self.is_known_to_sessions(from);
        self.move_file(from, to);
        if !is_known {
            self.doubt(to, FileReason::KnownOnlyFromEditor);
        }
    }

    pub fn see_unsaved(&mut self, path: &AbsPath, bytes: Blob) {
        let entry = Entry {
            source: Source::Backup,
            doubt: Some(self.world.new_doubt(FileReason::NeverSaved, Cause::Other)),
            version: VersionId::next(),
            ..Entry::of(Body::Bytes(bytes))
        };
        let cause = VersionCause::UnsavedIn(self.world.now.kind.clone());
        self.only_list(path, &entry, cause);
        self.saves.unsaved.insert(path.clone(), entry);
    }

    /// Adds a version to a file's history, and leaves the model as it is.
    fn only_list(&mut self, path: &AbsPath, entry: &Entry, cause: VersionCause) {
        let step = Transition {
            before: &Entry::default(),
            after: entry,
            is_change: false,
            call_context: &self.world.now,
            cause: &Arc::new(cause),
        };
        self.version_log.record(path, &step);
    }

    pub fn is_known_to_sessions(&self, path: &AbsPath) -> bool {
        let versions = self.version_log.files.get(path);
        let mut versions = versions.into_iter().flat_map(|versions| &versions.list);
        versions.any(|version| !version.call_context.session.is_empty())
    }

    /// An editor that shows an agent's change for approval saves it before the call has ended.
    fn is_result_of_next_call(&self, path: &AbsPath, bytes: &[u8]) -> bool {
        let mut later = self.evidence.timeline.about(path, self.position + 1);
        let Some(next) = later.next() else {
            return false;
        };
        if next.call_context.started > self.world.now.time {
            return false;
        }
        match &next.action {
            Action::File(_, Fact::Change(Change::Write(write))) => {
                text_view::shows(bytes, &write.content)
            }
            Action::File(_, Fact::Change(Change::Edit(edit))) => {
                let text = text_view::shown(bytes);
                edit.replacements.iter().all(|replacement| {
                    let (old, new) = (&replacement.old, &replacement.new);
                    text.contains(new) && (new.contains(old) || !text.contains(old))
                })
            }
            _ => false,
        }
    }

    /// Whether the current save was probably still there, uncommitted, when it next mattered.
    fn probably_stood(&mut self, path: &AbsPath) -> bool {
        let now = self.world.now.time;
        self.next_mattered(path) - now <= TimeDelta::days(EDITOR_SAVE_DAYS)
            && !self.was_replaced_in_base(path)
            && self.last_committed(path).is_none_or(|save| save.time < now)
    }

    /// When a session next touched the file, or else when the project was last worked on.
    fn next_mattered(&self, path: &AbsPath) -> Time {
        let timeline = &self.evidence.timeline;
        let mut later = timeline.about(path, self.position);
        if let Some(event) = later.find(|event| !event.call_context.is_in_editor()) {
            return event.call_context.time;
        }
        let project = &self.world.context.project;
        if self.saves.sessions_began.is_none() && self.host.is_folder(Path::new(&project.spelled)) {
            return Utc::now();
        }
        timeline.span().map_or(self.world.now.time, |span| span.1)
    }

    /// Whether a commit that is checked out changed or removed the file after the current save.
    fn was_replaced_in_base(&self, path: &AbsPath) -> bool {
        let context = &self.world.context;
        let (Some(repository), Some(relative), Base::Commit(base)) = (
            &context.repository,
            context.in_checkout(path),
            self.world.work.base,
        ) else {
            return false;
        };
        let (saved, current) = (self.world.now.time, repository.entry(base, relative));
        for (id, commit) in repository.first_parents(base).take(HISTORY_COMMITS) {
            if repository.entry(id, relative) != current {
                return true;
            }
            if commit.committer.seconds <= saved.timestamp() {
                return false;
            }
        }
        current.is_some()
    }

    /// The last save of a file, from the current one on, whose bytes a later commit has.
    fn last_committed(&mut self, path: &AbsPath) -> Option<CommittedSave> {
        if let Some(known) = self.saves.last_committed.get(path) {
            return *known;
        }
        let found = self.find_last_committed(path);
        self.saves.last_committed.insert(path.clone(), found);
        found
    }

    fn find_last_committed(&self, path: &AbsPath) -> Option<CommittedSave> {
        let context = &self.world.context;
        let (repository, relative) = (context.repository.as_ref()?, context.in_checkout(path)?);
        let since = self.world.now.time.timestamp();
        // The oldest commit that has each blob, and its time.
        let mut committed: HashMap<Id, (Id, i64)> = HashMap::new();
        let commits = repository.walk(repository.branch_tips());
        for (id, commit) in commits.take(HISTORY_COMMITS) {
            if commit.committer.seconds < since {
                break;
            }
            let entry = repository.entry(id, relative);
            let is_inherited = |parent: &Id| repository.entry(*parent, relative) == entry;
            if let Some((_, blob)) = entry.filter(|_| !commit.parents.iter().any(is_inherited)) {
                committed.insert(blob, (id, commit.committer.seconds));
            }
        }
        let mut last = None;
        for event in self.evidence.timeline.about(path, self.position) {
            let Action::File(_, Fact::Saved(bytes)) = &event.action else {
                continue;
            };
            let time = event.call_context.time;
            // Git may have stored it with LF for CRLF.
            let with_lf = text_view::with_lf(text_view::decode(bytes));
            for form in [&bytes[..], with_lf.as_bytes()] {
                let holder = committed.get(&Id::of(context.format(), Kind::Blob, form));
                if let Some(&(commit, _)) = holder.filter(|held| held.1 >= time.timestamp()) {
                    last = Some(CommittedSave { time, commit });
                }
            }
        }
        last
    }

    /// Whether the current save was committed, and not on the branch that the model is on.
    fn went_to_other_branch(&mut self, path: &AbsPath) -> bool {
        let now = self.world.now.time;
        let Some(save) = self.last_committed(path).filter(|save| save.time == now) else {
            return false;
        };
        let (repository, branch) = (&self.world.context.repository, &self.world.git.branch);
        repository
            .as_ref()
            .zip(branch.as_ref())
            .is_some_and(|(repository, branch)| {
                let tip = repository.branch_ref(branch);
                tip.is_some_and(|(_, tip)| !repository.contains(tip, save.commit))
            })
    }

    /// Whether HEAD or the disk has these bytes at `path`, so that the editor is not the only witness.
    fn is_held_elsewhere(&self, path: &AbsPath, bytes: &Blob) -> bool {
        let context = &self.world.context;
        let on_disk = || {
            let project = &context.project;
            let file = Path::new(&project.spelled).join(project.relative(path)?);
            self.host.regular_file(&file)
        };
        self.world.head_tree().get(context, path).bytes() == Some(bytes)
            || on_disk().is_some_and(|file| file.bytes == **bytes)
    }
}
