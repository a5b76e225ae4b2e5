//! What happened to the checkout outside the sessions: another branch, a pull, the user's own
//! commit.

use std::collections::HashMap;
use std::sync::Arc;

use super::engine::Engine;
use super::later_output::{Outlook, head_before};
use super::printed::status_entry;
use super::repository::{SHARED_BRANCHES, is_other_checkout};
use crate::base::paths::AbsPath;
use crate::commits;
use crate::facts::reason::FileReason;
use crate::facts::{CallContext, Command, GitStatus, Time, TranscriptId};
use crate::git::merge::{Sides, merge_diff3};
use crate::git::object::Id;
use crate::git::object::subject;
use crate::git::output::Logged;
use crate::model::checkout::CommitRef;
use crate::model::entry::{Cause, Entry};
use crate::model::tree::{PathScope, PendingDoubt};
use crate::model::version_cause::VersionCause;
use crate::model::version_id::VersionId;
use crate::sources::text_view;

/// If a move puts more files than this in doubt, the whole checkout is doubted at once.
const MOST_FILES_DOUBTED_SINGLY: usize = 200;

/// How long after a checkout a record may still name the previous branch.
const BRANCH_LAG_SECONDS: i64 = 60;

#[derive(Default)]
pub(super) struct HeadTracker {
    /// The branch that each transcript last named.
    named: HashMap<TranscriptId, Arc<str>>,
    /// The branch that each transcript last named while it was in some other folder.
    named_elsewhere: HashMap<TranscriptId, Arc<str>>,
    /// When HEAD last moved in the model, and the position of that event.
    pub seconds: i64,
    pub since: usize,
}

/// A commit that HEAD is to move to.
struct HeadTarget {
    commit: CommitRef,
    /// No reflog shows the commit, so it was picked by its time.
    guessed: bool,
}

/// Where an event stands in its session.
#[derive(Clone, Copy, PartialEq, Eq)]
enum SessionPhase {
    Starting,
    Running,
}

impl HeadTracker {
    pub fn note_call_elsewhere(&mut self, now: &CallContext) {
        self.named_elsewhere
            .insert(now.transcript, now.branch.clone());
    }

    pub fn note_head_moved(&mut self, now: &CallContext, position: usize) {
        (self.seconds, self.since) = (now.time.timestamp(), position);
    }
}

impl Engine<'_> {
    /// Brings HEAD to where the current record and the repository say that it was.
    pub fn follow_checkout(&mut self) {
        let now = self.world.now.clone();
        if self.head_tracker.named.is_empty() {
            self.head_tracker.seconds = now.started.timestamp();
        }
        let named = self
            .head_tracker
            .named
            .insert(now.transcript, now.branch.clone());
        // A record's branch can be out of date, and a subagent's is its parent's. So only a change
        // in the main session's own records counts.
        let names_new_branch = named.as_ref() != Some(&now.branch)
            && now.agent.is_none()
            && !["", "HEAD"].contains(&&*now.branch)
            && !(named.is_some() && self.names_foreign_branch());
        let is_lagging = named.is_some()
            && self.world.git.previous.as_deref() == Some(&now.branch)
            && now.started.timestamp() - self.head_tracker.seconds < BRANCH_LAG_SECONDS;
        if names_new_branch && !is_lagging && self.world.git.branch.as_deref() != Some(&now.branch)
        {
            self.switch_to(&now.branch);
            if named.is_none() {
                self.detect_fresh_checkout();
            }
            return;
        }
        let phase = if named.is_none() && now.agent.is_none() {
            SessionPhase::Starting
        } else {
            SessionPhase::Running
        };
        if let Some(mut target) = self.new_branch_tip(phase) {
            if target.guessed {
                let shown = self.outlook(self.position).head().map(CommitRef::Real);
                target.guessed = shown != Some(target.commit);
            }
            self.move_to(target);
        }
    }

    /// Whether the record still names the branch of another repository that the session visited.
    fn names_foreign_branch(&self) -> bool {
        let (now, repository) = (&self.world.now, &self.world.context.repository);
        self.head_tracker.named_elsewhere.get(&now.transcript) == Some(&now.branch)
            && !self.world.git.branches.contains_key(&*now.branch)
            && repository
                .as_ref()
                .is_some_and(|repository| repository.branch_ref(&now.branch).is_none())
    }

    pub fn outlook(&self, position: usize) -> Outlook<'_> {
        Outlook {
            context: &self.world.context,
            evidence: self.evidence,
            position,
            now: &self.world.now,
            branch: self.world.git.branch.as_deref(),
        }
    }

    /// Call when a command has moved HEAD. If the model only guessed where to, later output may
    /// show it.
    pub fn confirm_head_by_later_output(&mut self) {
        let git = &self.world.git;
        let is_open = match git.head {
            CommitRef::Real(_) => git.guessed,
            CommitRef::Session(index) => {
                git.commits[index].is_placeholder() && git.id_of(git.head).is_none()
            }
            CommitRef::Unborn | CommitRef::Unknown => false,
        };
        if !is_open || git.interrupted.is_some() {
            return;
        }
        let logged = self.outlook(self.position + 1).head().and_then(|id| {
            let commit = self.world.context.repository.as_ref()?.commit(id)?;
            Some(Logged {
                id: id.to_string(),
                subject: subject(&commit.message),
            })
        });
        self.see_head(logged);
    }

    /// Call before a command. Its output may show that the user has committed or pulled by hand.
    pub fn see_head_before(&mut self, command: &Command) {
        if self
            .world
            .context
            .in_checkout(&self.world.now.cwd)
            .is_some()
            && self.world.git.interrupted.is_none()
        {
            self.see_head(head_before(command));
        }
    }

    fn see_head(&mut self, logged: Option<Logged>) {
        if let Some(logged) = logged {
            let head = self.world.git.head;
            commits::observe(&mut self.world, &[Some(head)], &[logged]);
            self.record_changes(VersionCause::HeadMoved);
        }
    }

    /// The commit that the branch has moved to since HEAD last moved. Without a reflog, this is
    /// guessed only when a session starts.
    fn new_branch_tip(&mut self, phase: SessionPhase) -> Option<HeadTarget> {
        let repository = self.world.context.repository.clone()?;
        let (name, seconds) = (
            format!("refs/heads/{}", self.world.git.branch.as_ref()?),
            self.world.now.started.timestamp() - 1,
        );
        let log = repository.reflog(&name);
        let (id, moved, guessed) =
            match log[..log.partition_point(|entry| entry.seconds <= seconds)].last() {
                Some(entry) => (entry.id, entry.seconds, false),
                None if phase == SessionPhase::Starting => repository
                    .ref_at(&name, seconds)
                    .map(|id| (id, repository.seconds_of(id), true))?,
                None => return None,
            };
        let is_new = moved > self.head_tracker.seconds
            && self.world.git.id_of(self.world.git.head) != Some(id)
            && repository.commit(id).is_some();
        let branch = self.world.git.branch.as_ref().filter(|_| is_new)?;
        Some(HeadTarget {
            commit: CommitRef::Real(id),
            guessed: guessed
                || (phase == SessionPhase::Running
                    && is_other_checkout(&self.world.context, branch)),
        })
    }

    fn switch_to(&mut self, branch: &str) {
        let (context, seconds) = (
            self.world.context.clone(),
            self.world.now.started.timestamp(),
        );
        let at_the_time = |branch: &str| {
            let repository = context.repository.as_ref()?;
            let name = repository.branch_ref(branch)?.0;
            Some((
                repository.ref_at(name, seconds)?,
                repository.logged_at(name, seconds).is_none(),
            ))
        };
        let (left_at, had_branch) = (
            self.world.git.branches.get(branch).copied(),
            self.world.git.branch.is_some(),
        );
        self.world.git.change_branch(Some(branch.to_owned()));
        let logged = at_the_time(branch).filter(|(_, guessed)| !guessed);
        let is_open = logged.is_none() && !matches!(left_at, Some(CommitRef::Session(_)));
        let shown = is_open
            .then(|| self.outlook(self.position).head())
            .flatten();
        match (shown.map(|id| (id, false)).or(at_the_time(branch)), left_at) {
            (Some((id, guessed)), _)
                if !guessed || !matches!(left_at, Some(CommitRef::Session(_))) =>
            {
                self.move_to(HeadTarget {
                    commit: CommitRef::Real(id),
                    guessed,
                })
            }
            (None, Some(revision @ CommitRef::Session(_)))
                if SHARED_BRANCHES.contains(&branch)
                    && self.world.git.id_of(revision).is_none() =>
            {
                self.return_to_shared(branch, revision)
            }
            (_, Some(commit)) => self.move_to(HeadTarget {
                commit,
                guessed: self.world.git.guessed,
            }),
            _ if had_branch => {
                // The new branch began either at the current commit or at the default branch.
                let default = context
                    .repository
                    .as_ref()
                    .and_then(|repository| at_the_time(&repository.default_branch()?));
                let other = self
                    .world
                    .tree_of(default.map_or(CommitRef::Unknown, |(id, _)| CommitRef::Real(id)));
                let head = self.world.head_tree();
                self.doubt_unmodified_files(
                    head.candidates(&other, &context).into_iter().collect(),
                    branch,
                );
            }
            _ => {}
        }
    }

    /// Returns to a shared branch. A user who does that by hand usually pulls too, and no
    /// repository shows whether this one did.
    fn return_to_shared(&mut self, branch: &str, left_at: CommitRef) {
        self.move_files(left_at);
        let reason = FileReason::SharedBranchMayHaveMoved {
            branch: branch.to_owned(),
        };
        let doubt = self.world.new_doubt(reason, Cause::Other);
        let stand_in = self.world.unknown_commit(
            &format!("Changes to {branch} outside the sessions"),
            &doubt,
            None,
        );
        self.move_to(HeadTarget {
            commit: stand_in,
            guessed: self.world.git.guessed,
        });
    }

    /// Doubts those of `paths` that a checkout of `branch` would have replaced.
    fn doubt_unmodified_files(&mut self, paths: Vec<AbsPath>, branch: &str) {
        let doubt = self.world.new_doubt(
            FileReason::UnknownBranchCheckedOut {
                branch: branch.to_owned(),
            },
            Cause::Other,
        );
        let (context, head) = (self.world.context.clone(), self.world.head_tree());
        let (known, unread): (Vec<_>, Vec<_>) = paths
            .into_iter()
            .partition(|path| self.world.work.changes.contains_key(path));
        for path in known {
            let entry = self.world.get(&path);
            if entry.exists() && entry.same_as(&head.get(&context, &path)) {
                self.world.set(
                    &path,
                    Entry {
                        version: entry.version,
                        ..entry.doubted(&doubt)
                    },
                );
            }
        }
        for path in if unread.len() > MOST_FILES_DOUBTED_SINGLY {
            vec![context.top.clone()]
        } else {
            unread
        } {
            self.world.work.add_pending_doubt(PendingDoubt {
                scope: PathScope::all_of(path),
                doubt: doubt.clone(),
            });
        }
        self.record_changes(VersionCause::BranchChanged);
    }

    fn move_to(&mut self, target: HeadTarget) {
        self.move_files(target.commit);
        self.world.git.guessed = target.guessed;
        self.head_tracker
            .note_head_moved(&self.world.now, self.position);
        self.head_tracker.seconds = self.world.now.started.timestamp() - 1;
        self.record_changes(VersionCause::HeadMoved);
    }

    fn move_files(&mut self, target: CommitRef) {
        let (old, new, context) = (
            self.world.head_tree(),
            self.world.tree_of(target),
            self.world.context.clone(),
        );
        let uncommitted = self.world.uncommitted();
        self.world.move_head(target);
        // Git moves HEAD past a modified file only when that file is committed, so the commit has
        // the newer version.
        for path in uncommitted {
            let (own, committed) = (self.world.get(&path), new.get(&context, &path));
            if committed.bytes().is_some()
                && committed.body != old.get(&context, &path).body
                && committed.body != own.body
                && own.exists()
            {
                if own.doubt.is_none() && builds_on(&committed, &own, &old.get(&context, &path)) {
                    self.world.change(&path, committed.clone());
                } else {
                    self.doubt(&path, FileReason::OutsideCommitDiffers);
                }
            }
            if committed.body != old.get(&context, &path).body {
                self.world.unstage(&path);
            }
        }
    }

    /// Applies the git status that the client recorded when a session began.
    pub fn opening_status(&mut self, status: &GitStatus) {
        // A subagent may be given what its parent saw long before.
        if self.world.now.agent.is_some() {
            return;
        }
        if let Some(user) = &status.user {
            self.world
                .git
                .config
                .insert("user.name".to_owned(), user.clone());
        }
        let head = self.world.git.head;
        commits::observe(&mut self.world, &[Some(head)], &status.log);
        self.see_status(&status.dirty);
        let head = self.world.git.id_of(self.world.git.head);
        let is_at_head = head
            .zip(status.log.first())
            .is_some_and(|(head, top)| head.starts_with(&top.id));
        if status.dirty_whole && is_at_head {
            self.check_status_omissions(&status.dirty.join("\n"));
        }
        let top = &self.world.context.top;
        if status.dirty_whole
            && status
                .dirty
                .iter()
                .all(|line| status_entry(line, top).is_some())
        {
            self.world.untracked_listed = VersionId::next();
        }
        self.record_changes(VersionCause::SeenByGitStatus);
    }

    /// Doubts each file that a later commit on the same branch changed again.
    pub fn check_later_commits(&mut self, until: Option<Time>) {
        let context = self.world.context.clone();
        let Some(repository) = &context.repository else {
            return;
        };
        let Some((name, tip)) = self
            .world
            .git
            .branch
            .as_ref()
            .and_then(|branch| repository.branch_ref(branch))
        else {
            return;
        };
        let Some(tip) = until.map_or(Some(tip), |until| {
            repository.ref_at(name, until.timestamp())
        }) else {
            return;
        };
        let worked = self
            .world
            .work
            .changes
            .iter()
            .filter(|(_, entry)| entry.sure_bytes().is_some() && entry.version.is_changed());
        for (path, entry) in worked
            .map(|(path, entry)| (path.clone(), entry.clone()))
            .collect::<Vec<_>>()
        {
            let Some((relative, changed)) = context
                .in_checkout(&path)
                .zip(self.version_log.last_change(&path))
            else {
                continue;
            };
            let newest = repository.entry(tip, relative).map(|(_, blob)| blob);
            let is_own = |blob: Id| {
                repository
                    .blob(blob)
                    .zip(entry.bytes())
                    .is_some_and(|(theirs, own)| text_view::shown(&theirs) == text_view::shown(own))
            };
            if newest.is_none_or(is_own) {
                continue;
            }
            let mut later = repository
                .first_parents(tip)
                .take_while(|(_, commit)| commit.committer.seconds > changed.time.timestamp());
            let changes_it = |parent: Option<&Id>| {
                parent
                    .and_then(|&parent| repository.entry(parent, relative))
                    .map(|(_, blob)| blob)
                    != newest
            };
            if let Some((id, _)) = later.find(|(_, commit)| changes_it(commit.parents.first())) {
                self.doubt(
                    &path,
                    FileReason::ChangedByLaterCommit {
                        short_id: id.short().to_string(),
                    },
                );
            }
        }
        self.world.touched = Default::default();
    }
}

/// Whether `newer` has every change that `own` made to `base`.
fn builds_on(newer: &Entry, own: &Entry, base: &Entry) -> bool {
    let Some((newer, own)) = newer.bytes().zip(own.bytes()) else {
        return false;
    };
    let base = base.bytes().map_or(&[][..], |bytes| bytes);
    let merged = merge_diff3(Sides {
        base,
        ours: own,
        theirs: newer,
    });
    !merged.has_conflicts && merged.bytes == **newer
}
