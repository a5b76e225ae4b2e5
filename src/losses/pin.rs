//! Pins everything that a report found lost.

use anyhow::Result;

use super::Report;
use crate::deliver::pins;
use crate::git::object::Kind;
use crate::git::repository::Repository;

/// Pins all that the report found lost and is not pinned yet, and returns the new refs.
pub fn all(repository: &Repository, report: &mut Report) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for index in report
        .indexes
        .iter_mut()
        .filter(|index| !index.pinned && !index.staged.is_empty())
    {
        names.push(index.as_commit.pin(repository)?);
        index.pinned = true;
    }
    let tips = report
        .lost_commits
        .iter_mut()
        .map(|tip| ("commit", tip.id, Kind::Commit, &mut tip.pinned));
    let dropped = report
        .stashes
        .iter_mut()
        .filter(|stash| stash.listed.is_none());
    let stashes = dropped.map(|stash| ("stash", stash.id, Kind::Commit, &mut stash.pinned));
    let blobs = report
        .blobs
        .iter_mut()
        .map(|blob| ("blob", blob.id, Kind::Blob, &mut blob.pinned));
    for (what, id, kind, pinned) in tips.chain(stashes).chain(blobs).filter(|object| !*object.3) {
        names.push(pins::object(repository, what, id, kind)?);
        *pinned = true;
    }
    Ok(names)
}
