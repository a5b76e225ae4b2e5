//! Takes lost files from the snapshots that jj, Codex and Entire left in the repository.

use std::collections::BTreeMap;
use std::path::Path;

use super::assessment::{Content, MergeBase, Source};
use super::dangling::base_in;
use super::disposable::has_generated_name;
use super::moment;
use super::present::Present;
use super::suspects::{Incident, Suspect, Weight};
use crate::facts::reason::FileReason;
use crate::git::object::{Id, mode};
use crate::git::repository::Repository;
use crate::git::snapshots::ToolSnapshot;
use crate::model::entry::Mode;

/// The newest snapshots that are looked into.
const MOST_SNAPSHOTS: usize = 50;
/// The branches that a snapshot with no base is compared with.
const MOST_BRANCHES: usize = 20;

/// Every snapshot that may be of the checkout at `top`, oldest first.
pub fn find(repository: &Repository, top: &Path) -> Vec<ToolSnapshot> {
    let mut snapshots = repository.tool_snapshots(&top.to_string_lossy());
    let by_codex = repository.lost().codex_snapshots.iter();
    snapshots.extend(by_codex.filter_map(|&id| repository.commit_as_snapshot("Codex", id)));
    snapshots.sort_by_key(|snapshot| snapshot.seconds);
    snapshots
}

/// Adds the last uncommitted version that `snapshots` have of each file. Where the replay knows a
/// file, it has weighed them already.
pub(super) fn add(
    present: &Present<'_>,
    snapshots: &[ToolSnapshot],
    incidents: &mut Vec<Incident>,
) {
    let Some((repository, checkout)) = present.repository.zip(present.checkout.as_ref()) else {
        return;
    };
    let Some(head) = checkout.head else { return };
    let log = repository.reflog(&checkout.head_ref());
    // A hard reset discards the work that was done on the commit that it leaves.
    let left_by_reset = match &log[..] {
        [.., before, last] if last.message.starts_with("reset:") => Some(before.id),
        _ => None,
    };
    let mut suspects: BTreeMap<String, Suspect> = BTreeMap::new();
    for snapshot in snapshots.iter().rev().take(MOST_SNAPSHOTS) {
        let base = match snapshot.base {
            Some(base) if base == head || Some(base) == left_by_reset => base,
            None if builds_on(repository, snapshot, head) => head,
            _ => continue,
        };
        // What a later snapshot lacks, while it has other work, was most likely meant to go.
        let is_latest = suspects.is_empty();
        for path in snapshot.changes_from(repository, base) {
            if !suspects.contains_key(&path)
                && let Some(mut suspect) = suspect(present, snapshot, base, &path)
            {
                // People also delete their own new files all the time.
                if !is_latest || matches!(suspect.file.base, MergeBase::Absent) {
                    suspect.weight = Weight::Slight;
                }
                suspects.insert(path, suspect);
            }
        }
    }
    let is_judged = |suspect: &Suspect| {
        let mut others = incidents.iter().flat_map(|incident| &incident.suspects);
        is_replayed(present, suspect) || others.any(|other| other.file.path == suspect.file.path)
    };
    let suspects: Vec<Suspect> = suspects.into_values().filter(|it| !is_judged(it)).collect();
    if let Some(time) = suspects.iter().map(|suspect| suspect.changed).max() {
        incidents.push(Incident {
            branch: checkout.branch.clone(),
            suspects,
            ..Incident::unwitnessed(present, time)
        });
    }
}

/// Whether a snapshot that names no base is newer than `head`, and no nearer to another branch.
fn builds_on(repository: &Repository, snapshot: &ToolSnapshot, head: Id) -> bool {
    let distance = |commit: Id| snapshot.changes_from(repository, commit).len();
    if snapshot.seconds < repository.seconds_of(head) {
        return false;
    }
    let own = distance(head);
    let mut tips = repository.branch_tips().take(MOST_BRANCHES);
    tips.all(|tip| distance(tip) >= own)
}

/// Whether the replay changed the file as late as this version of it, or later.
fn is_replayed(present: &Present<'_>, suspect: &Suspect) -> bool {
    let versions = present.replay.and_then(|replay| {
        let path = replay.world.context.project.root.join(&suspect.file.path);
        replay.versions.get(&path)
    });
    let mut versions = versions.into_iter().flat_map(|versions| &versions.list);
    versions.any(|version| version.is_change && version.call_context.time >= suspect.changed)
}

fn suspect(
    present: &Present<'_>,
    snapshot: &ToolSnapshot,
    base: Id,
    path: &str,
) -> Option<Suspect> {
    let repository = present.repository?;
    let relative = present
        .in_project(path)
        .filter(|it| !has_generated_name(it))?;
    let (bits, blob) = repository.entry_in_tree(snapshot.tree, path)?;
    let bytes = repository.blob(blob).filter(|_| bits != mode::SUBMODULE)?;
    let (content, time) = (Content::Whole(bytes.into()), moment(snapshot.seconds));
    let mut suspect = Suspect::new(relative.to_owned(), content, Source::ToolSnapshot, time);
    suspect.file.mode = Mode::from_git(bits);
    suspect.file.is_users_own = true;
    // With one checkout, there is no other that the snapshot could be of.
    let place = snapshot.to_string();
    let reason = FileReason::TakenFromSnapshot { place };
    suspect.file.doubt = present.has_other_worktrees().then(|| reason.to_string());
    suspect.set_base(base_in(repository, Some(base), path));
    Some(suspect)
}
