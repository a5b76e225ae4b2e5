//! What a replay recovered: each file with its status, and what lies outside the project's final
//! state.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Replay;
use crate::base::limits::HISTORY_COMMITS;
use crate::base::paths::AbsPath;
use crate::facts::reason::FileReason;
use crate::facts::reason::{GitEffect, GitReason, Reason};
use crate::facts::{CallContext, Time};
use crate::model::checkout::{CommitIndex, CommitRef, Proof};
use crate::model::entry::Cause;
use crate::model::entry::{Body, Entry};
use crate::model::formatting::ProgramRecord;
use crate::model::hints::Hint;
use crate::model::status::FileStatus;
use crate::model::tree::{Base, HOLE, Tree};
use crate::model::version_cause::VersionCause;
use crate::model::versions::Version;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum InGit {
    /// The repository has these very bytes.
    Same,
    OtherVersion,
    Never,
}

pub struct Recovered {
    /// Relative to the project, with `/`.
    pub path: String,
    pub status: FileStatus,
    pub entry: Entry,
    /// It is in doubt, but a check that catches most wrong files has passed.
    pub probably_right: bool,
    /// `None` without a repository.
    pub git: Option<InGit>,
    /// The calls that changed it.
    pub calls: Vec<Arc<CallContext>>,
    /// The formatters that we ran on it, with their versions.
    pub formatted_by: Vec<String>,
}

/// Which files to report.
#[derive(Clone, Copy, Default)]
pub struct FileSelection<'a> {
    /// Also the files that the work left alone.
    pub full: bool,
    /// Only files that changed at or after this time.
    pub since: Option<Time>,
    pub only: Option<&'a dyn Fn(&str) -> bool>,
}

/// Work that was left in a stash, on another branch or unsaved in an editor.
pub struct ShelvedWork {
    /// As in `stash 0` or `branch fix/login`.
    pub name: String,
    pub files: Vec<Recovered>,
}

impl Replay {
    /// The files that the work made, changed or deleted, by path.
    pub fn files(&self, selection: FileSelection<'_>) -> Vec<Recovered> {
        let (context, start) = (&self.world.context, self.world.tree_of(self.start));
        let root = &context.project.root;
        let mut paths: BTreeSet<AbsPath> = self
            .world
            .work
            .changes_in(root)
            .map(|(path, _)| path.clone())
            .collect();
        if selection.full {
            paths.extend(self.world.work.files_in(context, root));
        }
        let recovered = |path: &AbsPath| {
            if selection.full
                && path.contains(char::REPLACEMENT_CHARACTER)
                && !self.world.get(path).exists()
            {
                let doubt = Some(self.world.new_doubt(FileReason::NameNotUtf8, Cause::Other));
                return self.recovered(
                    path,
                    Entry {
                        doubt,
                        ..Entry::of(Body::ExistsUnread)
                    },
                );
            }
            let file = self
                .recovered(path, self.world.get(path))
                .filter(|file| selection.only.is_none_or(|only| only(&file.path)))?;
            let first = self.at_start(path);
            let is_as_it_began = (file.status == FileStatus::Exact
                || (file.probably_right && !self.was_surely_changed(path)))
                && self.is_unchanged(path, &self.world.get(path));
            let is_recent = selection
                .since
                .is_none_or(|since| file.calls.iter().any(|call| call.time >= since));
            let changed_unseen = file.entry.version.is_changed()
                && file.status == FileStatus::Exact
                && start.base != Base::Unknown;
            let git_saw_change =
                self.world.hint(path, &self.world.get(path)) == Some(Hint::Differs);
            let is_work = (changed_unseen || git_saw_change || !file.calls.is_empty())
                && !is_as_it_began
                && !self.is_only_doubted_in_bulk(path)
                && is_recent;
            let is_worth_naming = match file.entry.body {
                Body::Bytes(_) | Body::ExistsUnread => true,
                Body::NoInformation => file.status == FileStatus::Partial || first.exists(),
                Body::Absent | Body::NotInGit => !file.calls.is_empty(),
            };
            (is_worth_naming && (is_work || (selection.full && file.entry.bytes().is_some())))
                .then_some(file)
        };
        let mut files: Vec<Recovered> = paths.iter().filter_map(recovered).collect();
        self.compare_with_git(&mut files);
        files
    }

    fn at_start(&self, path: &AbsPath) -> Entry {
        let first_seen = self.world.first_seen.get(path).cloned();
        first_seen.unwrap_or_else(|| {
            self.world
                .tree_of(self.start)
                .get(&self.world.context, path)
        })
    }

    /// Whether all that is known of a file is that a command may have changed it along with many others.
    /// That a call happened to read it makes it no more of a loss than the rest, which are not listed.
    fn is_only_doubted_in_bulk(&self, path: &AbsPath) -> bool {
        let entry = self.world.get(path);
        let mut pending_doubts = self.world.work.pending_doubts.iter();
        if entry.doubt.is_none()
            || !entry.doubted_in_bulk
            || self.world.hint(path, &entry) == Some(Hint::Differs)
            || !pending_doubts.any(|pending| pending.scope.covers(path))
        {
            return false;
        }
        entry.bytes().is_some() && self.is_unchanged(path, &entry)
    }

    /// Whether a file is as it began, or was only seen to be as a commit on a branch has it.
    fn is_unchanged(&self, path: &AbsPath, entry: &Entry) -> bool {
        let is_like = |other: Entry| entry.body == other.body && entry.mode == other.mode;
        if is_like(self.at_start(path)) {
            return true;
        }
        let context = &self.world.context;
        let Some(repository) = &context.repository else {
            return false;
        };
        let mut versions = self
            .versions
            .get(path)
            .into_iter()
            .flat_map(|all| &all.list);
        let is_own_work = |version: &Version| match *version.cause {
            VersionCause::SeenBy(_) | VersionCause::SeenInOutput | VersionCause::HeadMoved => false,
            VersionCause::Command(..) => version.is_change && version.doubt.is_none(),
            _ => version.is_change,
        };
        let is_in = |id| is_like(Tree::of(Base::Commit(id)).get(context, path));
        let branch = self.world.git.branch.as_ref();
        let tip = || Some(repository.branch_ref(branch?)?.1);
        let base_has_it = || {
            matches!(self.world.work.base, Base::Commit(id)
                if is_in(id) && repository.reaches(repository.branch_tips(), id))
        };
        !versions.any(is_own_work) && (tip().is_some_and(is_in) || base_has_it())
    }

    /// Whether a file that a call read is left out of the list although it may have changed.
    pub fn leaves_out_doubted_files(&self) -> bool {
        let mut known = self.world.work.changes_in(&self.world.context.project.root);
        known.any(|(path, _)| self.is_only_doubted_in_bulk(path))
    }

    /// Whether some call is known to have changed the file, and not only may have.
    fn was_surely_changed(&self, path: &AbsPath) -> bool {
        let mut versions = self
            .versions
            .get(path)
            .into_iter()
            .flat_map(|all| &all.list);
        versions.any(|version| version.is_change && version.status == FileStatus::Exact)
    }

    fn recovered(&self, path: &AbsPath, entry: Entry) -> Option<Recovered> {
        let relative = self
            .world
            .context
            .project
            .relative(path)
            .filter(|relative| is_project_file(relative))?;
        let probably_right = match self.world.hint(path, &entry) {
            Some(hint) => hint == Hint::ProbablyRight,
            None => entry.was_formatted_by_us(),
        };
        let entry = super::line_endings::as_on_disk(&self.world, path, entry);
        let changes = self
            .versions
            .get(path)
            .into_iter()
            .flat_map(|versions| &versions.list)
            .filter(|version| version.is_change);
        let mut calls: Vec<Arc<CallContext>> = changes
            .map(|version| version.call_context.clone())
            .filter(|call_context| self.cut.is_none_or(|cut| call_context.time < cut))
            .collect();
        calls.dedup_by(|a, b| Arc::ptr_eq(a, b));
        let formatters = self.world.context.formatters.as_ref();
        Some(Recovered {
            formatted_by: formatters.map_or(Vec::new(), |runner| runner.releases_run_on(path)),
            path: relative.to_owned(),
            status: FileStatus::of(&entry),
            entry,
            probably_right,
            git: None,
            calls,
        })
    }

    fn compare_with_git(&self, files: &mut [Recovered]) {
        let context = &self.world.context;
        let Some(repository) = &context.repository else {
            return;
        };
        let mut unplaced = Vec::new();
        for file in files {
            let is_held = file
                .entry
                .bytes()
                .is_some_and(|bytes| repository.has(bytes.id(context.format())));
            file.git = Some(if is_held { InGit::Same } else { InGit::Never });
            let path = context.project.root.join(&file.path);
            unplaced.extend(
                context
                    .in_checkout(&path)
                    .filter(|_| !is_held)
                    .map(|relative| (relative.to_owned(), file)),
            );
        }
        let tips = repository
            .refs
            .values()
            .copied()
            .chain(self.world.git.id_of(self.start));
        for (commit, _) in repository.walk(tips).take(HISTORY_COMMITS) {
            let had = unplaced.extract_if(.., |(relative, _)| {
                repository.entry(commit, relative).is_some()
            });
            had.for_each(|(_, file)| file.git = Some(InGit::OtherVersion));
            if unplaced.is_empty() {
                break;
            }
        }
    }

    /// The files written outside the project, or inside its `.git`. They are named, and never
    /// written.
    pub fn outside(&self) -> Vec<AbsPath> {
        let project = &self.world.context.project;
        let is_outside = |path: &AbsPath| {
            project.inner_worktree(path).is_none()
                && project
                    .relative(path)
                    .is_none_or(|relative| !is_project_file(relative))
        };
        let written = self
            .world
            .work
            .changes
            .iter()
            .filter(|(_, entry)| entry.version.is_changed() && entry.bytes().is_some());
        written
            .map(|(path, _)| path.clone())
            .filter(|path| is_outside(path) && !path.starts_with("/tmp/.ccrecover/"))
            .collect()
    }

    /// The client's own worktrees below the project in which files changed. Each is a project of
    /// its own.
    pub fn inner_worktrees(&self) -> BTreeSet<AbsPath> {
        let changed = self
            .versions
            .iter()
            .filter(|(_, versions)| versions.list.iter().any(|version| version.is_change));
        changed
            .filter_map(|(path, _)| self.world.context.project.inner_worktree(path))
            .collect()
    }

    /// The formatters that the replay needed, if it was told to run or to list them.
    pub fn formatters(&self) -> Vec<ProgramRecord> {
        let formatters = self.world.context.formatters.as_ref();
        formatters.map_or(Vec::new(), |runner| runner.programs())
    }

    /// Why files that the transcripts never show may have changed too.
    pub fn unlisted_doubts(&self) -> BTreeSet<String> {
        let root = &self.world.context.project.root;
        let pending_doubts = self.world.work.pending_doubts.iter().filter(|pending| {
            pending.scope.folder().is_within(root) || root.is_within(&pending.scope.folder())
        });
        pending_doubts
            .map(|pending| pending.doubt.reason.to_string())
            .chain(self.unseen_changes().iter().map(ToString::to_string))
            .collect()
    }

    /// The commits behind HEAD that git showed to hold changes which the replay lacks.
    pub fn unseen_changes(&self) -> Vec<GitReason> {
        let git = &self.world.git;
        // A proven commit has every file right, whatever its ancestors lack.
        let unproven = git
            .made_line(git.head)
            .map(|index| &git.commits[index])
            .take_while(|commit| matches!(commit.proof, Proof::None));
        unproven
            .filter(|commit| commit.unseen_files > 0)
            .map(|commit| GitReason::UnseenFiles {
                id: commit.printed.clone().unwrap_or_default(),
                files: commit.unseen_files,
            })
            .collect()
    }

    /// The stashes and other branches that hold work which neither the final state nor the
    /// repository has.
    pub fn shelved_work(&self) -> Vec<ShelvedWork> {
        let git = &self.world.git;
        let stashes = git.stashes.iter().rev().enumerate().map(|(number, stash)| {
            (
                format!("stash {number}"),
                stash
                    .files
                    .iter()
                    .map(|file| (file.path.clone(), file.work.clone()))
                    .collect::<BTreeMap<_, _>>(),
            )
        });
        let on_head: BTreeSet<CommitIndex> = git.made_line(git.head).collect();
        let is_lost = |tip: CommitRef| matches!(tip, CommitRef::Session(index) if !on_head.contains(&index) && !matches!(git.commits[index].proof, Proof::Found(_)));
        let branches = git
            .branches
            .iter()
            .filter(|(_, tip)| is_lost(**tip))
            .map(|(name, tip)| {
                let tree = self.world.tree_of(*tip);
                // Commits that the branch shares with HEAD are not its own work.
                let own_commits = git
                    .made_line(*tip)
                    .take_while(|index| !on_head.contains(index));
                let paths: BTreeSet<&AbsPath> = own_commits
                    .flat_map(|index| self.changed_by(index))
                    .collect();
                let files = paths
                    .into_iter()
                    .map(|path| (path.clone(), tree.get(&self.world.context, path)));
                (format!("branch {name}"), files.collect())
            });
        let shelved = |(name, files): (String, BTreeMap<AbsPath, Entry>)| {
            let differing = files.into_iter().filter(|(path, entry)| {
                let work = self.world.get(path);
                let may_be_gone = work.doubt.as_ref().is_some_and(|doubt| {
                    matches!(
                        doubt.reason,
                        Reason::Git(GitReason::Command {
                            effect: GitEffect::TookUnlessIgnored,
                            ..
                        })
                    )
                });
                entry.bytes().is_some()
                    && entry.version.is_changed()
                    && (entry.body != work.body || may_be_gone)
            });
            let files: Vec<Recovered> = differing
                .filter_map(|(path, entry)| self.recovered(&path, entry))
                .collect();
            (!files.is_empty()).then_some(ShelvedWork { name, files })
        };
        let unsaved = ("unsaved in your editor".to_owned(), self.unsaved.clone());
        let all = stashes.chain(branches).chain([unsaved]);
        all.filter_map(shelved).collect()
    }

    /// The paths where a commit of the sessions' own differs from its parent.
    fn changed_by(&self, index: CommitIndex) -> impl Iterator<Item = &AbsPath> {
        let commit = &self.world.git.commits[index];
        let parent = self.world.tree_of(commit.parent);
        let is_own = move |(path, entry): &(&AbsPath, &Entry)| {
            !commit.foreign && entry.body != parent.get(&self.world.context, path).body
        };
        commit
            .tree
            .changes
            .iter()
            .filter(is_own)
            .map(|(path, _)| path)
    }
}

fn is_project_file(relative: &str) -> bool {
    !relative.is_empty()
        && !relative.contains(HOLE)
        && relative.split('/').all(|name| name != ".git")
}
