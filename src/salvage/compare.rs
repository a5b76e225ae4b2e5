//! Reads a restored worktree back, and says where it differs from its bundle.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;

use super::disk::{self, FileStat};
use super::format::Refs;
use super::index::{self, EntryList};
use super::linked::is_own_state;
use super::plumbing::lines;
use super::raw_path::RawPath;
use super::rebuild::Rebuild;
use super::restore::RestoreAs;
use super::state::{GitDirState, SHALLOW};
use super::worktree::Repository;
use crate::git::object::{Format, Id, mode as git_mode};

/// What one path of a restored worktree must be.
pub(super) enum Expected {
    /// A checked-out blob. Without a mode it is a link.
    Blob {
        format: Format,
        id: Id,
        mode: Option<u32>,
    },
    Copy {
        sha256: Option<String>,
        mode: u32,
    },
    Link {
        target: RawPath,
    },
    Directory {
        mode: u32,
    },
    Repository,
}

/// The paths below `root` that are not as expected, or not expected at all.
pub(super) fn files(root: &Path, expected: &BTreeMap<RawPath, Expected>) -> Result<Vec<String>> {
    let differs = |(path, wanted): &(&RawPath, &Expected)| {
        !matches(&root.join(path.to_path()), wanted).unwrap_or(false)
    };
    let mut wrong: Vec<_> = expected
        .par_iter()
        .filter(differs)
        .map(|(path, _)| format!("{path} is not as it was saved"))
        .collect();
    let folders: HashSet<&[u8]> = expected.keys().flat_map(RawPath::folders).collect();
    let mut pending = vec![RawPath::default()];
    while let Some(folder) = pending.pop() {
        for child in disk::children(&root.join(folder.to_path())) {
            let path = RawPath::of(child.strip_prefix(root)?);
            match expected.get(&path) {
                Some(Expected::Directory { .. }) => pending.push(path),
                None if folders.contains(path.0.as_slice()) => pending.push(path),
                None if path.0 != b".git" => {
                    wrong.push(format!("{path} is there, but was not saved"))
                }
                _ => {}
            }
        }
    }
    Ok(wrong)
}

fn matches(path: &Path, expected: &Expected) -> std::io::Result<bool> {
    let metadata = path.symlink_metadata()?;
    let has_mode = |mode: &u32| cfg!(not(unix)) || FileStat::of(&metadata).mode == mode & 0o777;
    Ok(match expected {
        Expected::Blob { format, id, mode } => {
            // Where there are no links, the target was written as a file.
            let blob_id = if cfg!(unix) && mode.is_none() {
                disk::link_blob_id
            } else {
                disk::file_blob_id
            };
            mode.as_ref().is_none_or(has_mode) && blob_id(*format, path)? == *id
        }
        Expected::Copy { sha256, mode } => has_mode(mode) && Some(disk::sha256(path)?) == *sha256,
        Expected::Link { target } => RawPath::of(&path.read_link()?) == *target,
        Expected::Directory { mode } => metadata.is_dir() && has_mode(mode),
        Expected::Repository => metadata.is_dir(),
    })
}

/// How the new repository's HEAD, refs, index and state differ from those that were saved. A
/// linked worktree is judged only by what is its own.
pub(super) fn repository(
    rebuild: &Rebuild,
    index: &EntryList,
    kind: RestoreAs,
) -> Result<Vec<String>> {
    let repository = Repository::at(rebuild.root)?;
    let state = GitDirState::read(&repository)?;
    let is_linked = kind == RestoreAs::Worktree;
    let (
        found,
        Refs {
            base,
            branch,
            local,
            stashes,
            ..
        },
    ) = (&state.refs, &rebuild.manifest.refs);
    let saved_index = rebuild.bundle.index_entries(rebuild.folder)?;
    let checks = [
        (
            "HEAD",
            found.base == *base && (is_linked || found.branch == *branch),
        ),
        ("a branch or tag", is_linked || found.local == *local),
        ("the stash", is_linked || found.stashes == *stashes),
        (
            "the index",
            saved_index.is_some_and(|saved| index::serialize(&saved) == index::serialize(&index.0)),
        ),
    ];
    let mut wrong: Vec<String> = checks
        .iter()
        .filter(|(_, same)| !same)
        .map(|(what, _)| what.to_string())
        .collect();
    for (saved, path) in rebuild.state_files() {
        // A shallow source repository adds its own entries to the `shallow` file.
        if path != Path::new(SHALLOW)
            && (!is_linked || is_own_state(&path))
            && disk::sha256(&repository.git_dir.join(&path)).ok() != rebuild.bundle.hash_of(&saved)
        {
            wrong.push(format!("git's {}", path.display()));
        }
    }
    let mut wrong: Vec<String> = wrong
        .iter()
        .map(|what| format!("{what} is not as it was saved"))
        .collect();
    if !state.is_partial_clone() && !is_connected(rebuild, index)? {
        wrong.push("the history or the index lacks some objects".to_owned());
    }
    Ok(wrong)
}

fn is_connected(rebuild: &Rebuild, index: &EntryList) -> Result<bool> {
    let history = &rebuild.manifest.history;
    let blobs = index
        .0
        .iter()
        .filter(|item| item.mode != git_mode::SUBMODULE && !item.intent_to_add)
        .map(|item| &item.id);
    let tips = history.tips.iter();
    let revisions =
        lines(tips.chain(blobs)) + &lines(history.prerequisites.iter().map(|id| format!("^{id}")));
    Ok(rebuild
        .git()
        .args(["rev-list", "--objects", "--quiet", "--stdin"])
        .input(revisions)
        .output()?
        .status
        .success())
}
