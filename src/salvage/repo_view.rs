//! What git holds for one worktree: its state, index, base commit and unpushed history.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::disk;
use super::format::GitManifest;
use super::history::{HistoryPlan, HistoryScope};
use super::index::{self, EntryList, IndexEntry};
use super::raw_path::RawPath;
use super::scratch_repo::ScratchRepo;
use super::state::{GitDirState, INDEX, INDEX_LOCK};
use super::worktree::Repository;
use crate::base::home::user_home;
use crate::git::object::{Id, mode as git_mode};

/// What a cleanup or a destructive command could take away.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtStake {
    /// The worktree and its checked-out branch.
    Worktree,
    /// Also the repository's other branches and its stash.
    Repository,
}

pub(super) struct RepoView {
    pub repository: Repository,
    pub state: GitDirState,
    pub scratch_repo: ScratchRepo,
    pub index: EntryList,
    pub base: EntryList,
    /// An index that stands in for a damaged one.
    pub substitute_index: Option<Vec<u8>>,
    /// Positions of the index entries that the base does not have.
    pub staged: Vec<usize>,
    pub plan: HistoryPlan,
    /// The repository is damaged, so a file that matches the index is saved all the same.
    pub is_damaged: bool,
}

impl RepoView {
    pub fn read(
        repository: &Repository,
        scope: HistoryScope,
        problems: &mut Vec<String>,
    ) -> Result<Self> {
        let state = GitDirState::read(repository)?;
        let scratch_repo = ScratchRepo::new(&repository.common_dir, repository.format)?;
        for (name, bytes) in state.files.iter().filter(|(name, _)| *name != INDEX_LOCK) {
            scratch_repo.write(name, bytes)?;
        }
        // Without these, git would expand a sparse index and write its trees.
        for key in [
            "core.sparsecheckout",
            "core.sparsecheckoutcone",
            "index.sparse",
        ] {
            if state.flag(key) == Some(true) {
                scratch_repo.git().args(["config", key, "true"]).run()?;
            }
        }

        let list_base = || {
            state
                .refs
                .base
                .as_ref()
                .map(|base| EntryList::of_commit(scratch_repo.git(), base))
                .transpose()
        };
        let (index, (base, plan, sum)) = rayon::join(
            || EntryList::of_index(scratch_repo.git()).and_then(EntryList::checked),
            || {
                let sum = index::verify_checksum(state.files.get(INDEX), scratch_repo.format);
                (
                    list_base(),
                    HistoryPlan::new(&scratch_repo, &state, scope),
                    sum,
                )
            },
        );
        let index = index.and_then(|index| sum.map(|()| index));
        let known = problems.len();
        let mut note =
            |what: &str, error: anyhow::Error| problems.push(format!("{what}: {error:#}"));
        let base = base
            .map_err(|error| note("cannot read the commit at HEAD", error))
            .ok()
            .flatten()
            .unwrap_or_default();
        let plan = plan
            .map_err(|error| note("cannot read the history", error))
            .unwrap_or_default();
        let mut substitute_index = None;
        let index = index.or_else(|error| {
            note(
                "the index is damaged, so some staged changes may be missing",
                error,
            );
            substitute_index = Some(substitute(
                &scratch_repo,
                state.files.get(INDEX).context("git cannot list an index")?,
                &base,
            )?);
            EntryList::of_index(scratch_repo.git())
        })?;

        let staged = index.differing_from(&base);
        let is_damaged = problems.len() > known && substitute_index.is_none();
        let mut repo_view = Self {
            repository: repository.clone(),
            state,
            scratch_repo,
            index,
            base,
            substitute_index,
            staged,
            plan,
            is_damaged,
        };
        repo_view.plan_staged_objects(problems)?;
        Ok(repo_view)
    }

    /// Adds the objects that only the index holds to the plan.
    fn plan_staged_objects(&mut self, problems: &mut Vec<String>) -> Result<()> {
        let has_resolved = self
            .state
            .files
            .get(INDEX)
            .is_some_and(|index| memchr::memmem::find(index, b"REUC").is_some());
        let resolved = if has_resolved {
            EntryList::of_resolved_conflicts(self.scratch_repo.git())?
        } else {
            EntryList::default()
        };
        let staged = self.staged.iter().map(|&at| &self.index.0[at]);
        let items: Vec<&IndexEntry> = staged
            .chain(&resolved.0)
            .filter(|item| item.mode != git_mode::SUBMODULE)
            .collect();
        for (item, object) in items.iter().zip(
            self.scratch_repo
                .describe(items.iter().map(|item| &item.id))?,
        ) {
            match object {
                Some(object) => drop(self.plan.loose.insert(object.id)),
                None if item.intent_to_add
                    || (self.state.is_partial_clone() && !item.is_checked_out()) => {}
                None => {
                    problems.push(format!(
                        "the repository has lost the staged version of {}",
                        item.path
                    ));
                    self.is_damaged = true;
                }
            }
        }
        Ok(())
    }

    pub fn manifest(&self) -> GitManifest {
        GitManifest {
            repository: RawPath::of(&self.repository.common_dir),
            object_format: self.repository.format,
            refs: self.state.refs.clone(),
            config: self.state.kept_settings(),
            history: self.plan.history.clone(),
        }
    }

    /// The user's and then the repository's file of `ignore` patterns or of `attributes`.
    pub fn pattern_files(
        &self,
        root: &Path,
        setting: &str,
        user_file: &str,
        own_file: &str,
    ) -> Vec<PathBuf> {
        let home = user_home().unwrap_or_default();
        let config = std::env::var_os("XDG_CONFIG_HOME")
            .filter(|path| !path.is_empty())
            .map(PathBuf::from);
        let users = match self.state.setting(setting) {
            Some(path) => path
                .strip_prefix("~/")
                .map_or_else(|| root.join(path), |path| home.join(path)),
            None => config
                .unwrap_or_else(|| home.join(".config"))
                .join("git")
                .join(user_file),
        };
        vec![
            users,
            self.repository.common_dir.join("info").join(own_file),
        ]
    }

    /// Counts the commits at stake that `others` do not reach.
    pub fn count_commits<'a>(
        &'a self,
        at_stake: AtStake,
        others: impl Iterator<Item = &'a Id>,
    ) -> usize {
        let refs = &self.state.refs;
        let branches = refs.local.iter().filter(|found| {
            at_stake == AtStake::Repository && found.name.0.starts_with(b"refs/heads/")
        });
        let tips: BTreeSet<&Id> = refs
            .base
            .iter()
            .chain(branches.map(|found| &found.id))
            .collect();
        let others: BTreeSet<&Id> = others.collect();
        if tips.is_subset(&others) {
            return 0;
        }
        let counted = self
            .scratch_repo
            .rev_list(&["--count", "--ignore-missing"], tips, others);
        // Where git cannot count, there may be something to lose.
        counted
            .ok()
            .and_then(|count| count.parse().ok())
            .unwrap_or(1)
    }
}

/// Replaces the shadow's damaged index by the base's files and whatever entries are still whole.
fn substitute(scratch_repo: &ScratchRepo, damaged: &[u8], base: &EntryList) -> Result<Vec<u8>> {
    std::fs::remove_file(scratch_repo.path(INDEX))?;
    let rescued = EntryList::rescued_from(damaged, scratch_repo.format).0;
    let objects = scratch_repo.describe(rescued.iter().map(|item| &item.id))?;
    let rescued = rescued
        .iter()
        .zip(objects)
        .filter_map(|(item, object)| object.map(|_| item));
    let items = base
        .0
        .iter()
        .filter(|item| item.mode != git_mode::FOLDER)
        .chain(rescued.filter(|item| item.stage == 0));
    scratch_repo
        .git()
        .args(["update-index", "--force-write-index", "-z", "--index-info"])
        .input(index::serialize(items))
        .run()?;
    disk::read(&scratch_repo.path(INDEX))
        .context("cannot build an index in place of the damaged one")
}
