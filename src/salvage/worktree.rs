//! Finds a worktree and its repository, however much of either is left.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};

use super::disk;
use super::raw_path::RawPath;
use crate::base::error::hinted;
use crate::base::paths::RealPath;
use crate::git::object::Format;
use crate::git::runner::{Git, supported_version};

/// A folder to save.
#[derive(Clone, Debug)]
pub struct Worktree {
    /// The folder may have been deleted, while the repository still has its index.
    pub root: PathBuf,
    /// The worktree's repository, or the reason why git cannot read it.
    pub(super) repository: Result<Repository, String>,
}

#[derive(Clone, Debug)]
pub(super) struct Repository {
    /// Holds this worktree's HEAD and index.
    pub git_dir: PathBuf,
    /// Holds the objects and refs that all worktrees share.
    pub common_dir: PathBuf,
    pub format: Format,
}

impl Repository {
    /// The repository at exactly `path`: a worktree's root, or a git directory. Git checks its
    /// owner.
    pub fn at(path: &Path) -> Result<Self> {
        supported_version()?;
        let ask = |option: &str| -> Result<PathBuf> {
            let git = Git::at(path).env("GIT_CEILING_DIRECTORIES", path.parent().unwrap_or(path));
            let answer = git.args(["rev-parse", option]).run()?;
            Ok(RawPath::from(answer.strip_suffix(b"\n").unwrap_or(&answer)).to_path())
        };
        let (git_dir, format) =
            rayon::join(|| ask("--absolute-git-dir"), || ask("--show-object-format"));
        let git_dir = git_dir?.real_path()?;
        let format = if format? == Path::new("sha256") {
            Format::Sha256
        } else {
            Format::Sha1
        };
        let common_dir = pointer(&git_dir.join("commondir"), "").unwrap_or_else(|| git_dir.clone());
        Ok(Self {
            git_dir,
            common_dir,
            format,
        })
    }

    /// Git in the real repository. Only for commands that read refs or settings.
    pub fn git(&self) -> Git {
        Git::at(&self.git_dir)
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", &self.git_dir)
    }

    pub fn is_linked(&self) -> bool {
        self.git_dir != self.common_dir
    }
}

impl Worktree {
    /// The worktree that `path` names or lies in. `repositories` help when its `.git` is gone.
    pub fn find(path: &Path, repositories: &[PathBuf]) -> Result<Self> {
        let root = crate::base::paths::resolve_on_disk(path)
            .with_context(|| format!("cannot find {}", path.display()))?;
        if has_git(&root) {
            return Ok(Self::at(root));
        }
        if let Some(git_dir) = find_registration(&root, repositories) {
            return Ok(Self::with(root, &git_dir));
        }
        if !root.is_dir() {
            let what = if root.exists() {
                "is not a folder"
            } else {
                "does not exist, and no repository nearby lists it"
            };
            return Err(hinted(
                format!("{} {what}", root.display()),
                "name a worktree; for a deleted one add --repo PATH, or see what is left with `ccrecover locate PATH`",
            ));
        }
        // If the enclosing worktree does not track this folder, it may be a separate worktree that
        // lost its `.git`.
        let enclosing = Self::enclosing(&root).filter(|enclosing| enclosing.tracks(&root));
        Ok(enclosing.unwrap_or(Self {
            root,
            repository: Err("it has no .git".into()),
        }))
    }

    /// The innermost worktree that holds `path`.
    pub fn enclosing(path: &Path) -> Option<Self> {
        Self::enclosing_root(path).map(Self::at)
    }

    pub(crate) fn enclosing_root(path: &Path) -> Option<PathBuf> {
        crate::base::paths::resolve_on_disk(path)
            .ok()?
            .ancestors()
            .find(|folder| has_git(folder))
            .map(Path::to_owned)
    }

    pub(crate) fn at(root: PathBuf) -> Self {
        Self::with(root.clone(), &root)
    }

    fn with(root: PathBuf, repository: &Path) -> Self {
        Self {
            root,
            repository: Repository::at(repository).map_err(|error| format!("{error:#}")),
        }
    }

    /// Every worktree of this one's repository, the main one first.
    pub fn siblings(&self) -> Result<Vec<Self>> {
        let repository = self.repository.as_ref().map_err(|why| {
            hinted(
                format!(
                    "cannot list the worktrees of {}: {why}",
                    self.root.display()
                ),
                "salvage them one by one",
            )
        })?;
        let main = match repository.is_linked() {
            false => Some(self.clone()),
            true => repository
                .common_dir
                .parent()
                .filter(|_| repository.common_dir.ends_with(".git"))
                .map(|root| Self::at(root.into())),
        };
        let mut all: Vec<Self> = main
            .into_iter()
            .chain(self.linked_siblings(|_| true))
            .collect();
        // A worktree that was moved by hand is registered under its old path.
        all.retain(|other| other.root == self.root || other.git_dir() != self.git_dir());
        if all.iter().all(|other| other.root != self.root) {
            all.push(self.clone());
        }
        Ok(all)
    }

    /// The repository's linked worktrees whose roots are `wanted`, gone or not. Nothing is pruned.
    pub(crate) fn linked_siblings(&self, wanted: impl Fn(&Path) -> bool) -> Vec<Self> {
        let linked = self
            .common_dir()
            .map(registered)
            .unwrap_or_default()
            .into_iter();
        linked
            .filter(|(root, _)| wanted(root))
            .map(|(root, git_dir)| Self::with(root, &git_dir))
            .collect()
    }

    fn git_dir(&self) -> Option<&Path> {
        self.repository
            .as_ref()
            .ok()
            .map(|repository| repository.git_dir.as_path())
    }

    pub(crate) fn common_dir(&self) -> Option<&Path> {
        self.repository
            .as_ref()
            .ok()
            .map(|repository| repository.common_dir.as_path())
    }

    pub fn is_linked(&self) -> bool {
        self.repository.as_ref().is_ok_and(Repository::is_linked)
    }

    /// Fails if writing to `out` would change the source, or be lost with it.
    pub fn check_outside(&self, out: &Path) -> Result<()> {
        let out = crate::base::paths::resolve_on_disk(out)?;
        match [Some(self.root.as_path()), self.common_dir()]
            .into_iter()
            .flatten()
            .find(|own| out.starts_with(own))
        {
            Some(own) => bail!(hinted(
                format!(
                    "{} lies inside {}, and would be lost with it",
                    out.display(),
                    own.display()
                ),
                "choose a place outside it with --out",
            )),
            None => Ok(()),
        }
    }

    fn tracks(&self, folder: &Path) -> bool {
        let ask = || {
            let repository = self.repository.as_ref().map_err(|why| anyhow!("{why}"))?;
            let inside = folder.strip_prefix(&self.root)?;
            repository
                .git()
                .args(["ls-tree", "--full-tree", "HEAD", "--"])
                .arg(inside)
                .run()
        };
        ask().is_ok_and(|listed| listed.starts_with(b"040000"))
    }
}

/// Whether `folder` holds a `.git` that claims to be, or to point to, a git directory.
pub(super) fn has_git(folder: &Path) -> bool {
    let git = folder.join(".git");
    git.exists()
        && (git.join("HEAD").is_file()
            || git.join("objects").is_dir()
            || pointer(&git, "gitdir: ").is_some())
}

/// The path in one of git's one-line pointer files, which may be relative to the file.
fn pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    let bytes = disk::read(file).ok()?;
    let target = RawPath::from(bytes.strip_prefix(prefix.as_bytes())?.trim_ascii_end()).to_path();
    crate::base::paths::resolve_on_disk(&file.parent()?.join(target)).ok()
}

fn registered(common_dir: &Path) -> Vec<(PathBuf, PathBuf)> {
    let root_of = |git_dir: PathBuf| {
        Some((
            pointer(&git_dir.join("gitdir"), "")?.parent()?.to_owned(),
            git_dir,
        ))
    };
    disk::children(&common_dir.join("worktrees"))
        .into_iter()
        .filter_map(root_of)
        .collect()
}

/// Looks for `root` among the worktrees of the given repositories, those around it and the current
/// one.
fn find_registration(root: &Path, repositories: &[PathBuf]) -> Option<PathBuf> {
    let here = std::env::current_dir()
        .ok()
        .and_then(|here| Worktree::enclosing_root(&here));
    let given = repositories
        .iter()
        .cloned()
        .chain(here)
        .filter_map(|path| Repository::at(&path).ok());
    let beside = root.ancestors().skip(1).take(2).flat_map(disk::children);
    let nearby = root
        .ancestors()
        .map(Path::to_owned)
        .chain(beside)
        .map(|folder| folder.join(".git"));
    let mut worktrees = given
        .map(|repository| repository.common_dir)
        .chain(nearby)
        .flat_map(|dir| registered(&dir));
    worktrees
        .find(|(registered, _)| registered == root)
        .map(|(_, git_dir)| git_dir)
}
