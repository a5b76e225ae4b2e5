//! Proves and rebuilds the commits that the sessions made.
//!
//! A commit's id is a hash of its tree, parent, names, times and message. The replay gives the tree
//! and the message; `search` tries names, zones and seconds until the hash begins with the digits
//! that some output showed. A match proves every byte of the tree, and `adopt` tells the model so.
//!
//! After the replay, `plan` builds one line of history in memory, and `deliver` writes it.

mod adopt;
pub(crate) mod blobs;
mod dates;
mod lines;
mod log;
mod names;
mod outside;
pub mod plan;
mod prove;
mod reasons;
mod search;
mod surviving;
pub(crate) mod trees;

pub use lines::{HistoryLine, lines};
pub use names::note_names;

use crate::base::limits::GUESSES_PER_SHORT_ID;
use crate::git::output::Logged;
use crate::model::checkout::CommitIndex;
use crate::model::checkout::CommitRef;
use crate::model::world::World;

/// One id is searched for at most three times, and the shares add up to its budget.
const FIRST_GUESSES: usize = GUESSES_PER_SHORT_ID / 2;
const LATER_GUESSES: usize = GUESSES_PER_SHORT_ID / 4;

/// Tries to prove the commits that the last command made or logged, then corrects HEAD by the log.
/// `logs` has an item for each `git log` that ran: the modelled HEAD if it started there.
pub fn observe(world: &mut World, logs: &[Option<CommitRef>], log: &[Logged]) {
    let commits = &world.git.commits;
    let is_new =
        |index: &CommitIndex| std::sync::Arc::ptr_eq(&commits[*index].call_context, &world.now);
    let mut due: Vec<CommitIndex> = world
        .git
        .commit_indexes()
        .rev()
        .take_while(is_new)
        .collect();
    due.extend(log::attach(world, log));
    due.sort_unstable();
    due.dedup();
    due.iter()
        .for_each(|&index| prove::with_descendants(world, index, &due));
    if logs.first() == Some(&Some(world.git.head)) {
        // With several logs in one output, only the first line surely belongs to the first of them.
        let own = if logs.len() == 1 {
            log.len()
        } else {
            log.len().min(1)
        };
        log::follow(world, &log[..own]);
    }
}

/// Runs after the last event. It retries the unproven commits with all that was learned since, and
/// fills partly known files from dangling blobs.
pub fn finish(world: &mut World) {
    prove_with_hindsight(world);
    blobs::fill_from_dangling(world);
}

fn prove_with_hindsight(world: &mut World) {
    let unproven = |world: &World| -> Vec<CommitIndex> {
        world
            .git
            .commit_indexes()
            .filter(|&index| world.git.id_of(CommitRef::Session(index)).is_none())
            .collect()
    };
    if unproven(world).is_empty() {
        return;
    }
    let surviving = surviving::SurvivingCommits::with_unreachable(world);
    for index in unproven(world).into_iter().rev() {
        if world.git.id_of(CommitRef::Session(index)).is_none()
            && let Some(id) = surviving.original_of(&world.git.commits[index])
        {
            adopt::record_found(world, index, id);
        }
    }
    adopt::share_what_was_learned(world, &unproven(world));
    for index in unproven(world) {
        prove::by_search(world, index, LATER_GUESSES);
    }
}

/// How many commits `--commits` would bring back that no branch or tag has.
pub fn lost_count(world: &World) -> usize {
    lines(world).first().map_or(0, |line| line.lost)
}
