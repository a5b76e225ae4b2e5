//! Restores a bundle as a linked worktree of the repository that it came from.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use super::bundle::copy_of;
use super::format::{EntryKind, GIT_DIR, GitManifest, Manifest, ManifestEntry};
use super::rebuild::Rebuild;
use super::state::SHARED_FILES;
use super::{Bundle, RawPath, disk};
use crate::base::error::hinted;
use crate::base::text::count;
use crate::base::writer::Writer;
use crate::deliver::branch::branch_ref;
use crate::deliver::pins;
use crate::deliver::receipt::{self, FileRecord, Receipt};
use crate::deliver::worktree::{self, Place};
use crate::git::object::{Id, Kind};
use crate::git::repository::Repository;
use crate::git::runner::Git;
use crate::model::entry::{Body, Entry, Mode, Source};

const REFLOG_MESSAGE: &str = "ccrecover: restored";

/// Where a bundle was restored as a worktree.
#[derive(Debug, Serialize)]
pub struct Linked {
    pub repository: RawPath,
    /// `None` when HEAD was detached.
    pub branch: Option<String>,
    /// Why it is not on the original branch.
    pub detour: Option<String>,
    /// Refs that hold what the repository no longer had: a stash, or an old worktree's index.
    pub pinned: Vec<String>,
}

/// The repository that is to get the worktree, and the commit and the place of that worktree.
pub(super) struct Host {
    repository: Repository,
    head: Id,
    place: Place,
    is_detached: bool,
}

impl Host {
    /// Takes the first of `given`, or else the first related one of `nearby` and the recorded
    /// repository. It writes nothing.
    pub fn choose(
        git: Option<&GitManifest>,
        out: &Path,
        given: &[PathBuf],
        nearby: &[PathBuf],
    ) -> Result<Self> {
        let Some((git, head)) = git.and_then(|git| Some((git, git.refs.base?))) else {
            return Err(hinted(
                "the bundle has no commit, and a worktree needs one",
                "restore it with --out instead",
            ));
        };
        let open = |path: &PathBuf| Repository::open(path, &[] as &[&Path]);
        let found = match given.first() {
            Some(path) => Some(open(path)?),
            None => [git.repository.to_path()]
                .iter()
                .chain(nearby)
                .filter_map(|path| open(path).ok())
                .find(|repository| shares_a_commit(repository, git)),
        };
        let repository = found.ok_or_else(|| {
            hinted(
                format!("the bundle's repository is no longer at {}", git.repository),
                "name a clone of it with --repo, or restore with --out as a repository of its own",
            )
        })?;
        let mut needed = git.history.prerequisites.iter();
        if repository.main.format != git.object_format || !needed.all(|&id| repository.has(id)) {
            return Err(hinted(
                format!(
                    "{} lacks commits that the bundle builds on",
                    repository.place().display()
                ),
                "run git fetch there, or name another clone with --repo",
            ));
        }
        let branch = git.refs.branch.as_ref().map(ToString::to_string);
        let original = branch
            .as_deref()
            .and_then(|name| name.strip_prefix("refs/heads/"));
        Ok(Self {
            place: Place::choose(&repository, Some(head), out, None, original)?,
            is_detached: branch.is_none(),
            repository,
            head,
        })
    }

    /// Copies the saved commits into the repository, and registers the worktree without any file.
    pub fn add_worktree(&self, rebuild: &Rebuild<'_>) -> Result<Linked> {
        let (backend, root) = (&self.repository.main, &self.place.path);
        rebuild
            .unpack_with(|| backend.git())
            .context("cannot copy the saved commits into the repository")?;
        let no_tree = Id::null(backend.format);
        let mut pinned = worktree::pin_replaced(&self.repository, root, no_tree, self.head)?;
        pinned.extend(self.pin_dropped_stashes(rebuild.manifest)?);
        let branch = (!self.is_detached).then(|| self.place.branch.clone());
        backend
            .git()
            .args(["worktree", "add", "--quiet", "--no-checkout", "--detach"])
            .args(["--force", "--force"])
            .arg(root)
            .arg(self.head.to_string())
            .run()?;
        if let Some(branch) = &branch {
            backend.create_ref(&branch_ref(branch), self.head, REFLOG_MESSAGE)?;
            Git::at(root)
                .args(["symbolic-ref", "HEAD", &branch_ref(branch)])
                .run()?;
        }
        Ok(Linked {
            repository: RawPath::of(self.repository.place()),
            branch,
            detour: self.place.detour.clone(),
            pinned,
        })
    }

    /// Puts back the index and any operation in progress. What all worktrees share stays as it is.
    pub fn place_state(&self, rebuild: &Rebuild<'_>) -> Result<()> {
        let git_dir = worktree::git_dir_of(self.root()).context("git made no worktree")?;
        let own = Writer::open(&git_dir)?;
        let shared = Writer::open(&self.repository.main.git_dir)?;
        for (saved, path) in rebuild.state_files() {
            if is_own_state(&path) {
                rebuild.copy_state_file(&saved, &own, &path)?;
            } else if path.starts_with("lfs") && !shared.root().join(&path).exists() {
                rebuild.copy_state_file(&saved, &shared, &path)?;
            }
        }
        rebuild.write_cached_trees(&own)?;
        self.create_rebased_branch(rebuild.bundle, rebuild.manifest)
    }

    /// A rebase in progress can only end if the branch that it began on exists.
    fn create_rebased_branch(&self, bundle: &Bundle, git: &GitManifest) -> Result<()> {
        for folder in ["rebase-merge", "rebase-apply"] {
            let mut name = Vec::new();
            if let Ok(file) = bundle.file(&RawPath::from(GIT_DIR).join(folder).join("head-name")) {
                disk::copy(file, &mut name)?;
            }
            let mut saved = git.refs.local.iter();
            if let Some(found) = saved.find(|found| found.name.0 == name.trim_ascii())
                && found.name.0.starts_with(b"refs/heads/")
                && self.repository.main.resolve(&found.name.text()).is_none()
            {
                let backend = &self.repository.main;
                backend.create_ref(&found.name.text(), found.id, REFLOG_MESSAGE)?;
            }
        }
        Ok(())
    }

    /// The stash belongs to the whole repository, so it is left as it is.
    fn pin_dropped_stashes(&self, git: &GitManifest) -> Result<Vec<String>> {
        let current = self.repository.main.reflog("refs/stash");
        git.refs
            .stashes
            .iter()
            .filter(|saved| current.iter().all(|entry| entry.id != saved.id))
            .map(|saved| pins::object(&self.repository, "stash", saved.id, Kind::Commit))
            .collect()
    }

    /// Tells of the bundle's other branches and tags whose commits no ref of the repository has.
    pub fn unrestored_refs(&self, git: &GitManifest) -> Option<String> {
        let repository = &self.repository;
        let is_unreached =
            |id| !repository.reaches(repository.branch_tips().chain([self.head]), id);
        let names: Vec<&RawPath> = git
            .refs
            .local
            .iter()
            .filter(|saved| saved.name.0.starts_with(b"refs/heads/") && is_unreached(saved.id))
            .map(|saved| &saved.name)
            .collect();
        Some(format!(
            "the bundle has commits on {} that the repository no longer has, such as {}; --out restores those too",
            count(names.len(), "other ref"),
            names.first()?
        ))
    }

    pub fn root(&self) -> &Path {
        &self.place.path
    }
}

/// What `verify` compares the worktree with: the files of which the bundle has a copy.
pub(super) fn receipt_of(bundle: &Bundle, manifest: &Manifest) -> Receipt {
    let record = |entry: &ManifestEntry| {
        let EntryKind::File { mode } = entry.kind else {
            return None;
        };
        let path = str::from_utf8(&entry.path.0).ok()?;
        Some(FileRecord {
            sha256: bundle.hash_of(&copy_of(&RawPath::default(), &entry.path)),
            mode: Some(Mode::executable_if(mode & 0o100 != 0)),
            source: Some(Source::Disk),
            written: Some(path.to_owned()),
            ..FileRecord::of_entry(path, Entry::of(Body::Bytes("".into())))
        })
    };
    Receipt {
        formatters: Vec::new(),
        prompt_secrets: Default::default(),
        format: receipt::FORMAT,
        complete: true,
        project: bundle.receipt.worktree.to_string(),
        sessions: Vec::new(),
        base: None,
        files: manifest.entries.iter().filter_map(record).collect(),
        aside: Vec::new(),
    }
}

/// Whether a path in a git directory belongs to one worktree, and not to all.
pub(super) fn is_own_state(path: &Path) -> bool {
    !path.starts_with("lfs") && !SHARED_FILES.iter().any(|shared| path == Path::new(shared))
}

/// Another project may have taken the recorded path since.
fn shares_a_commit(repository: &Repository, git: &GitManifest) -> bool {
    let refs = &git.refs;
    let named = refs.local.iter().chain(&refs.remote).map(|saved| saved.id);
    let visited = refs.head_log.iter().map(|entry| entry.id);
    let needed = git.history.prerequisites.iter().copied();
    let mut commits = named.chain(visited).chain(needed);
    commits.any(|id| repository.has(id))
}
