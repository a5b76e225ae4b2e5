//! The checkout that a path belongs to, and its repository where no transcript shows one.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::base::home::user_home;
use crate::base::paths::RealPath;
use crate::git::repository::Repository;
use crate::git::worktrees::registered_worktrees;
use crate::replay::Replay;

const MOST_NEIGHBOURS: usize = 300;
const MOST_FILES: usize = 100;
/// Kept small, since trying a repository may cost a whole replay.
const MOST_LIKELY: usize = 3;

/// The top of the checkout that `path` is a folder of, or else `path` itself.
pub fn checkout_of(path: &Path) -> PathBuf {
    let Ok(real) = path
        .real_path()
        .map(|real| if cfg!(windows) { path.to_owned() } else { real })
    else {
        // Git records a worktree by its real path, also behind a link such as macOS's `/tmp`.
        let real = path.parent().and_then(|parent| parent.real_path().ok());
        return real
            .zip(path.file_name())
            .map_or_else(|| path.to_owned(), |(parent, name)| parent.join(name));
    };
    let folder = real.parent().filter(|_| real.is_file()).unwrap_or(&real);
    // Do not climb into a home that is a repository of dotfiles, or out of a removed worktree.
    let home = user_home().ok();
    let above = folder.ancestors().take_while(|above| {
        *above == folder
            || (Some(*above) != home.as_deref() && !above.ends_with(".claude/worktrees"))
    });
    above
        .into_iter()
        .find(|above| above.join(".git").exists())
        .unwrap_or(folder)
        .to_owned()
}

/// The given repository, else one nearby that had `path` as a worktree, else the one that `path` lies in.
pub fn repository_of(path: &Path, given: &[PathBuf]) -> Result<Option<Repository>> {
    if let Some((main, others)) = given.split_first() {
        return Repository::open(main, others).map(Some);
    }
    let had_it = |folder: &PathBuf| {
        [folder.join(".git"), folder.clone()].iter().any(|git_dir| {
            registered_worktrees(git_dir)
                .iter()
                .any(|(_, worktree)| worktree == path)
        })
    };
    let is_repository = |folder: &&Path| {
        folder.join(".git").exists()
            || (folder.join("HEAD").is_file() && folder.join("objects").is_dir())
    };
    let own = Some(path).filter(is_repository).map(Path::to_owned);
    let found = own
        .or_else(|| near(path).find(had_it))
        .or_else(|| path.ancestors().find(is_repository).map(Path::to_owned));
    found
        .map(|folder| Repository::open(&folder, &[] as &[PathBuf]))
        .transpose()
}

/// The folders above `path`, the checkout that we run in, and the folders beside `path` and its parent.
pub(super) fn near(path: &Path) -> impl Iterator<Item = PathBuf> {
    let listing = |folder: &Path| {
        folder
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .take(MOST_NEIGHBOURS)
    };
    let beside = path
        .ancestors()
        .skip(1)
        .take(2)
        .flat_map(listing)
        .map(|entry| entry.path());
    let here = std::env::current_dir().ok().map(|here| checkout_of(&here));
    path.ancestors()
        .map(Path::to_owned)
        .chain(here)
        .chain(beside)
}

/// Repositories nearby that have files which the sessions read or changed, those with the most first.
pub fn likely_repositories(path: &Path, replay: &Replay) -> Vec<PathBuf> {
    let project = &replay.world.context.project;
    let files: Vec<&str> = replay
        .versions
        .keys()
        .filter_map(|file| project.relative(file))
        .take(MOST_FILES)
        .collect();
    let folders: BTreeSet<PathBuf> = near(path)
        .filter(|folder| folder.join(".git").is_dir())
        .collect();
    let shared = |folder: PathBuf| {
        (
            Reverse(
                files
                    .iter()
                    .filter(|file| folder.join(file).is_file())
                    .count(),
            ),
            folder,
        )
    };
    let ranked: BTreeSet<_> = folders
        .into_iter()
        .map(shared)
        .filter(|(shared, _)| shared.0 > 0)
        .collect();
    ranked
        .into_iter()
        .take(MOST_LIKELY)
        .map(|(_, folder)| folder)
        .collect()
}
