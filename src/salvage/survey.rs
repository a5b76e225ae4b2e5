//! Examines a worktree and decides all that its bundle will hold, before anything is written.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use chrono::{DateTime, Utc};
use rayon::prelude::*;

use super::changes::Changes;
use super::disk;
use super::format::{Contents, EntryKind, Manifest, Omission, SavedFile};
use super::history::HistoryScope;
use super::ignored::{Case, IgnoreRules};
use super::index::{self, EntryList};
use super::omission::OmitReason;
use super::packs::PackContents;
use super::raw_path::RawPath;
use super::repo_view::{AtStake, RepoView};
use super::state::GitDirState;
use super::status::WorktreeStatus;
use super::walk::{DiskEntry, DiskTree, FileKind, Walk};
use super::worktree::Worktree;
use crate::base::limits::NESTED_REPOSITORIES;
use crate::base::writer::refusal;
use crate::git::object::mode as git_mode;

/// Timestamps are coarse, so a file that changed this shortly before a survey could change again
/// without a new timestamp.
const CLOCK_SLACK_SECONDS: i64 = 2;

#[derive(Clone, Copy, Debug, Default)]
pub struct SurveyOptions {
    /// Keep every git-ignored file, whatever its size or folder.
    pub all_ignored: bool,
    /// Pack the whole history, so that restoring needs no repository.
    pub self_contained: bool,
    /// Leave out the repository's other worktrees, because they get bundles of their own.
    pub without_siblings: bool,
    /// Leave out the largest files until the rest take no more than this.
    pub most_bytes: Option<u64>,
}

pub struct Survey {
    pub source: Worktree,
    pub(super) taken: DateTime<Utc>,
    pub(super) repo_view: Option<RepoView>,
    pub(super) changes: Changes,
    pub(super) status: WorktreeStatus,
    pub(super) set_aside: Vec<RawPath>,
    /// In the order of their entries.
    pub(super) nested: Vec<(RawPath, Survey)>,
    tree: DiskTree,
    omitted: Vec<Omission>,
    pub(super) problems: Vec<String>,
    options: SurveyOptions,
}

impl Survey {
    /// Never fails: what cannot be read becomes one of its problems.
    pub fn take(source: Worktree, options: SurveyOptions) -> Self {
        Self::at_depth(source, options, 0)
    }

    fn at_depth(source: Worktree, options: SurveyOptions, depth: usize) -> Self {
        let taken = Utc::now();
        let mut problems = Vec::new();
        let repo_view = source.repository.clone().and_then(|repository| {
            let scope = if options.self_contained {
                HistoryScope::Whole
            } else {
                HistoryScope::Unpushed
            };
            RepoView::read(&repository, scope, &mut problems).map_err(|error| format!("{error:#}"))
        });
        let unreadable = |why| {
            problems.push(format!(
                "only plain copies of the files, since git cannot read it: {why}"
            ))
        };
        let repo_view = repo_view.map_err(unreadable).ok();
        let tree = walk(&source.root, repo_view.as_ref(), options);
        let changes = Changes::find(&source.root, &tree, repo_view.as_ref());
        let unread = tree.unreadable.iter().chain(&changes.unreadable);
        problems.extend(unread.map(|(path, why)| {
            format!(
                "cannot read {}: {why}",
                source.root.join(path.to_path()).display()
            )
        }));
        let (status, omitted, set_aside, nested) = (
            WorktreeStatus::default(),
            tree.omitted.clone(),
            Vec::new(),
            Vec::new(),
        );
        let mut survey = Self {
            source,
            taken,
            repo_view,
            changes,
            status,
            set_aside,
            nested,
            tree,
            omitted,
            problems,
            options,
        };
        survey.set_aside_refused_names();
        survey.survey_nested(depth);
        survey.keep_within_limit();
        let moved: Vec<RawPath> = survey.moved_submodules().cloned().collect();
        survey.status = WorktreeStatus::new(
            &survey.tree,
            &survey.changes,
            survey.repo_view.as_ref(),
            &moved,
        );
        let left_out: BTreeSet<RawPath> = survey
            .omitted
            .iter()
            .flat_map(|o| [o.path.clone(), o.path.join("")])
            .collect();
        survey
            .status
            .others
            .retain(|path, _| !left_out.contains(path) && refusal(&path.to_path()).is_none());
        survey
    }

    fn omit(&mut self, path: &RawPath, reason: OmitReason) {
        self.changes.entries.remove(path);
        self.omitted.push(Omission::new(path.clone(), &reason));
    }

    fn set_aside_refused_names(&mut self) {
        let refused: Vec<_> = self
            .changes
            .entries
            .extract_if(.., |path, _| refusal(&path.to_path()).is_some())
            .collect();
        for (path, kind) in refused {
            match kind {
                EntryKind::File { .. } => self.set_aside.push(path),
                EntryKind::Link { target } => {
                    self.omit(&path, OmitReason::LinkNamedLikeGit { target })
                }
                EntryKind::Repository { .. } => self
                    .problems
                    .push(format!("{path} is a repository named like a .git")),
                EntryKind::Directory { .. } | EntryKind::Absent => {}
            }
        }
    }

    fn survey_nested(&mut self, depth: usize) {
        let repositories = self
            .changes
            .entries
            .iter()
            .filter(|(_, kind)| matches!(kind, EntryKind::Repository { .. }));
        for path in repositories
            .map(|(path, _)| path.clone())
            .collect::<Vec<_>>()
        {
            let source = Worktree::at(self.source.root.join(path.to_path()));
            if self.options.without_siblings
                && source.is_linked()
                && source.common_dir() == self.source.common_dir()
            {
                self.omit(&path, OmitReason::SiblingWorktree);
            } else if depth == NESTED_REPOSITORIES {
                self.omit(&path, OmitReason::NestedTooDeep);
                self.problems.push(format!(
                    "{path} lies more than {NESTED_REPOSITORIES} repositories deep"
                ));
            } else {
                self.nested
                    .push((path, Self::at_depth(source, self.options, depth + 1)));
            }
        }
    }

    fn keep_within_limit(&mut self) {
        let Some(limit) = self.options.most_bytes else {
            return;
        };
        let mut sizes: Vec<_> = self
            .saved_files()
            .map(|found| (found.stat.bytes, found.path.clone()))
            .collect();
        sizes.sort_by_key(|(bytes, _)| Reverse(*bytes));
        let mut total: u64 = sizes.iter().map(|(bytes, _)| bytes).sum();
        for (bytes, path) in sizes {
            if total > limit {
                total -= bytes;
                self.omit(&path, OmitReason::TooLargeForSnapshot);
                self.set_aside.retain(|other| *other != path);
                self.problems
                    .push(format!("{path} is too large for a snapshot"));
            }
        }
    }

    fn moved_submodules(&self) -> impl Iterator<Item = &RawPath> {
        self.nested.iter().filter_map(|(path, nested)| {
            let item = self
                .repo_view
                .as_ref()?
                .index
                .get(path)
                .filter(|item| item.mode == git_mode::SUBMODULE)?;
            let head = nested.repo_view.as_ref()?.state.refs.base.as_ref();
            (head != Some(&item.id) || nested.status.rows().any(|(_, letters)| letters != b"!!"))
                .then_some(path)
        })
    }

    /// The files that the bundle gets a copy of, nested repositories apart.
    pub(super) fn saved_files(&self) -> impl Iterator<Item = &DiskEntry> {
        self.tree
            .found
            .iter()
            .filter(|found| found.shape == FileKind::File && self.is_saved(&found.path))
    }

    fn is_saved(&self, path: &RawPath) -> bool {
        self.changes.entries.contains_key(path) || self.set_aside.binary_search(path).is_ok()
    }

    /// This survey and every nested one, each with its path from this one's root.
    pub(super) fn all(&self) -> Vec<(RawPath, &Self)> {
        let inner = self.nested.iter().flat_map(|(path, nested)| {
            let rebased = |inner: RawPath| {
                if inner.0.is_empty() {
                    path.clone()
                } else {
                    path.join(inner.0)
                }
            };
            nested
                .all()
                .into_iter()
                .map(move |(inner, survey)| (rebased(inner), survey))
        });
        std::iter::once((RawPath::default(), self))
            .chain(inner)
            .collect()
    }

    pub(super) fn manifest(&self) -> Manifest {
        let git = self.repo_view.as_ref().map(RepoView::manifest);
        Manifest {
            git,
            entries: self.changes.list(),
            modes: self.changes.modes,
            set_aside: self.set_aside.clone(),
        }
    }

    /// What already keeps a bundle from being complete.
    pub fn problems(&self) -> Vec<String> {
        let named = |path: &RawPath, why: &String| {
            if path.0.is_empty() {
                why.clone()
            } else {
                format!("{path}: {why}")
            }
        };
        self.all()
            .iter()
            .flat_map(|(path, survey)| survey.problems.iter().map(|why| named(path, why)))
            .collect()
    }

    pub fn omitted(&self) -> Vec<Omission> {
        let moved = |to: &RawPath, omission: &Omission| Omission {
            path: to.join(&omission.path.0),
            ..omission.clone()
        };
        self.all()
            .iter()
            .flat_map(|(path, survey)| survey.omitted.iter().map(|omission| moved(path, omission)))
            .collect()
    }

    /// Each changed, untracked or kept ignored path, after its two status letters.
    pub fn paths(&self) -> Vec<(String, RawPath)> {
        let row = |to: &RawPath, path: &RawPath, letters: &[u8; 2]| {
            (String::from_utf8_lossy(letters).into(), to.join(&path.0))
        };
        self.all()
            .iter()
            .flat_map(|(to, survey)| {
                survey
                    .status
                    .rows()
                    .map(|(path, letters)| row(to, path, letters))
            })
            .collect()
    }

    pub fn contents(&self) -> Contents {
        let mut contents = Contents {
            repositories: self.all().len() - 1,
            ..Contents::default()
        };
        let mut counted = BTreeSet::new();
        for (_, survey) in self.all() {
            survey.status.count_into(&mut contents);
            let Some(repo_view) = &survey.repo_view else {
                continue;
            };
            contents.operation = contents
                .operation
                .or(repo_view.state.operation().map(str::to_owned));
            // A worktree inside another one of its repository has the same branches and stash.
            if counted.insert(&repo_view.repository.common_dir) {
                contents.commits += repo_view.count_commits(
                    AtStake::Repository,
                    repo_view.state.refs.remote.iter().map(|found| &found.id),
                );
                contents.stashes += repo_view.state.refs.stashes.len();
            }
        }
        let branch = self
            .repo_view
            .as_ref()
            .and_then(|repo_view| repo_view.state.refs.branch.as_ref());
        Contents {
            branch: branch.map(|name| name.text().trim_start_matches("refs/heads/").to_owned()),
            ..contents
        }
    }

    /// Whether removing what is `at_stake` would lose work. Removing a main worktree always puts
    /// the whole repository at stake.
    pub fn has_something_to_lose(&self, at_stake: AtStake) -> bool {
        let Some(repo_view) = &self.repo_view else {
            return true;
        };
        let refs = &repo_view.state.refs;
        let at_stake = if self.source.is_linked() {
            at_stake
        } else {
            AtStake::Repository
        };
        let shared = at_stake == AtStake::Repository;
        let other_branches = refs.local.iter().filter(|found| {
            !shared
                && found.name.0.starts_with(b"refs/heads/")
                && Some(&found.name) != refs.branch.as_ref()
        });
        self.status.rows().next().is_some()
            || !(self.problems.is_empty() && self.set_aside.is_empty())
            || self.omitted.iter().any(Omission::may_be_work)
            || repo_view.state.operation().is_some()
            || (shared && !refs.stashes.is_empty())
            || repo_view.count_commits(
                at_stake,
                refs.remote
                    .iter()
                    .chain(other_branches)
                    .map(|found| &found.id),
            ) > 0
            || self
                .nested
                .iter()
                .any(|(_, nested)| nested.has_something_to_lose(AtStake::Worktree))
    }

    /// The size of the files to copy.
    pub fn file_bytes(&self) -> u64 {
        self.all()
            .iter()
            .flat_map(|(_, survey)| survey.saved_files())
            .map(|found| found.stat.bytes)
            .sum()
    }

    /// About how large the bundle would be, its patches and LFS objects apart.
    pub fn estimated_bytes(&self) -> Result<u64> {
        let mut total = self.file_bytes();
        for repo_view in self
            .all()
            .iter()
            .filter_map(|(_, survey)| survey.repo_view.as_ref())
        {
            total += PackContents::list(repo_view, &BTreeSet::new())?
                .stored_bytes(&repo_view.scratch_repo)?;
            total += repo_view.state.files.values().map(Vec::len).sum::<usize>() as u64;
            total += index::serialize(&repo_view.index.0).len() as u64;
        }
        Ok(total)
    }

    /// Examines the worktree again, and lists what changed since this survey. `saved` returns a
    /// file's copy in the bundle.
    pub(super) fn changes_since(
        &self,
        saved: &(dyn Fn(&RawPath) -> Option<SavedFile> + Sync),
    ) -> Vec<String> {
        let root = &self.source.root;
        let in_git = || {
            self.repo_view.as_ref().and_then(
                |RepoView {
                     repository, state, ..
                 }| match GitDirState::read(repository) {
                    Ok(later) => state.difference(&later, repository),
                    Err(_) => Some("the repository".to_owned()),
                },
            )
        };
        let (later, in_git) =
            rayon::join(|| walk(root, self.repo_view.as_ref(), self.options), in_git);
        let mut changed: BTreeSet<RawPath> = self.tree.differences(&later).into_iter().collect();
        let recent = |found: &&DiskEntry| {
            found.stat.changed.0 >= self.taken.timestamp() - CLOCK_SLACK_SECONDS
        };
        let differs = |found: &&DiskEntry| {
            let path = found.on_disk(root);
            match (
                saved(&found.path),
                found.tracked.zip(self.repo_view.as_ref()),
            ) {
                (Some(copy), _) => disk::sha256(&path).ok() != Some(copy.sha256),
                (None, Some((at, repo_view))) if !self.is_saved(&found.path) => {
                    disk::file_blob_id(repo_view.scratch_repo.format, &path)
                        .is_ok_and(|id| id != repo_view.index.0[at].id)
                }
                (None, _) => false,
            }
        };
        let files = self
            .tree
            .found
            .par_iter()
            .filter(|found| found.shape == FileKind::File);
        changed.par_extend(
            files
                .filter(recent)
                .filter(differs)
                .map(|found| found.path.clone()),
        );
        // A server that adds to its log has taken nothing away from the copy.
        let only_grew = |found: &DiskEntry| {
            saved(&found.path).is_some_and(|copy| {
                disk::sha256_of_start(&found.on_disk(root), copy.bytes)
                    .is_ok_and(|hash| hash == copy.sha256)
            })
        };
        for found in self
            .tree
            .found
            .iter()
            .filter(|found| found.is_ignored_log())
        {
            if changed.contains(&found.path) && only_grew(found) {
                changed.remove(&found.path);
            }
        }
        changed
            .iter()
            .map(RawPath::to_string)
            .chain(in_git)
            .collect()
    }
}

fn walk(root: &Path, repo_view: Option<&RepoView>, options: SurveyOptions) -> DiskTree {
    let files = repo_view
        .map(|repo_view| repo_view.pattern_files(root, "core.excludesfile", "ignore", "exclude"));
    let case = match repo_view.and_then(|repo_view| repo_view.state.flag("core.ignorecase")) {
        Some(true) => Case::Insensitive,
        _ => Case::Sensitive,
    };
    let empty = EntryList::default();
    Walk {
        root,
        index: repo_view.map_or(&empty, |repo_view| &repo_view.index),
        rules: IgnoreRules::from_files(files.unwrap_or_default(), case),
        all_ignored: options.all_ignored,
        with_git: repo_view.is_none(),
        precomposes: repo_view
            .is_some_and(|repo_view| repo_view.state.flag("core.precomposeunicode") == Some(true)),
    }
    .run()
}
