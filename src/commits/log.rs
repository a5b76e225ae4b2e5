//! Reads `git log` output: ids for commits made with `-q`, and commits that no command made.

use super::{LATER_GUESSES, adopt, outside, prove};
use crate::git::object::subject;
use crate::git::output::Logged;
use crate::model::checkout::{CommitIndex, CommitRef, SessionCommit};
use crate::model::world::World;

/// `cut` and `%<(50,trunc)` shorten subjects. What is left must be long enough to tell them apart.
const SHORTEST_CUT_SUBJECT: usize = 20;

fn has_subject(made: &SessionCommit, logged: &Logged) -> bool {
    let (own, shown) = (
        subject(&made.message),
        logged.subject.trim_end_matches(['.', '…']),
    );
    let first_line = made.message.lines().next().unwrap_or_default();
    own == logged.subject
        || first_line == logged.subject
        || (shown.len() >= SHORTEST_CUT_SUBJECT && own.starts_with(shown))
}

fn has_no_id(world: &World, index: CommitIndex) -> bool {
    world.git.commits[index].printed.is_none()
        && world.git.id_of(CommitRef::Session(index)).is_none()
}

/// Gives logged ids to the made commits with those subjects, and returns those commits.
pub fn attach(world: &mut World, log: &[Logged]) -> Vec<CommitIndex> {
    if log.is_empty() {
        return Vec::new();
    }
    // Both run newest first, so equal subjects pair up in order. HEAD's line comes before other branches.
    let tips = std::iter::once(world.git.head).chain(world.git.branches.values().copied());
    let mut waiting: Vec<CommitIndex> = tips
        .flat_map(|tip| world.git.made_line(tip))
        .filter(|&index| has_no_id(world, index))
        .collect();
    let mut attached = Vec::new();
    for logged in log {
        lengthen(world, logged);
        let Some(&index) = waiting
            .iter()
            .find(|&&index| has_subject(&world.git.commits[index], logged))
        else {
            continue;
        };
        let is_free = match world.commit_with_id(&logged.id) {
            None => true,
            // An older commit may have the same subject.
            Some(CommitRef::Real(id)) => world
                .context
                .repository
                .as_ref()
                .and_then(|repository| repository.commit(id))
                .is_some_and(|real| {
                    prove::committed(&world.git.commits[index])
                        .admits(real.committer.seconds, real.committer.zone_minutes)
                }),
            Some(_) => false,
        };
        if is_free {
            world
                .git
                .update_commit(index, |commit| commit.printed = Some(logged.id.clone()));
            waiting.retain(|&other| other != index);
            attached.push(index);
        }
    }
    attached
}

/// A whole id lets a commit's children be proven even when it cannot be itself.
fn lengthen(world: &mut World, logged: &Logged) {
    if logged.id.len() >= 40
        && let Some(CommitRef::Session(index)) = world.commit_with_id(&logged.id)
    {
        world
            .git
            .update_commit(index, |commit| commit.printed = Some(logged.id.clone()));
    }
}

/// Brings the model in line with a log that started at HEAD. `alone` says that no other log follows it.
pub fn follow(world: &mut World, log: &[Logged], alone: bool) {
    let Some(newest) = log.first() else { return };
    let log = if alone { log } else { &log[..1] };
    let (head, shown) = (world.git.head, world.commit_with_id(&newest.id));
    match (head, shown) {
        (_, Some(shown)) if is_same_commit(world, head, shown) => {}
        (CommitRef::Session(index), _)
            if has_no_id(world, index) && world.git.commits[index].obstacle.is_some() =>
        {
            return name_stand_in(world, index, newest, shown);
        }
        (_, Some(shown)) => outside::move_to(world, shown),
        (CommitRef::Unknown, None) => return,
        (_, None) => on_top(world, log),
    }
    in_between(world, log);
    if log.len() > 1 {
        world.idle_snapshots.forget_pauses(&world.now);
    }
}

fn is_same_commit(world: &World, one: CommitRef, other: CommitRef) -> bool {
    one == other
        || world
            .git
            .id_of(one)
            .is_some_and(|id| world.git.id_of(other) == Some(id))
}

/// A merge, rebase or pull left a commit that only this log names.
fn name_stand_in(world: &mut World, index: CommitIndex, newest: &Logged, shown: Option<CommitRef>) {
    match shown {
        Some(CommitRef::Real(id)) => adopt::found(world, index, id),
        // It did nothing, or only moved to a commit that the sessions made.
        Some(made) => world.move_head(made),
        None => world.git.update_commit(index, |commit| {
            commit.printed = Some(newest.id.clone());
            if !has_subject(commit, newest) {
                commit.message = format!("{}\n", newest.subject);
            }
        }),
    }
}

/// The log begins with commits that neither the sessions nor the repository know.
fn on_top(world: &mut World, log: &[Logged]) {
    let new = log
        .iter()
        .take_while(|logged| world.commit_with_id(&logged.id).is_none())
        .count();
    let below = log
        .get(new)
        .and_then(|logged| world.commit_with_id(&logged.id));
    if let Some(below) = below.filter(|&below| !is_same_commit(world, world.git.head, below)) {
        match below {
            CommitRef::Real(id) if outside::is_ahead(world, id) => outside::move_to(world, below),
            // History was rewritten by hand. What the sessions made of the files still stands.
            _ => return outside::add_unproven(world, &log[0]),
        }
    }
    if below.is_none() && !looks_like_a_commit(&log[0]) {
        return;
    }
    if below.is_none() && new > 1 {
        // The log does not reach down to anything known, so it may not lead to HEAD at all.
        return outside::add_unproven(world, &log[0]);
    }
    log[..new]
        .iter()
        .rev()
        .for_each(|logged| outside::add_on_top(world, logged));
}

/// Commits that the user made before one of the sessions' own, whose proof then failed for its wrong parent.
fn in_between(world: &mut World, log: &[Logged]) {
    let known: Vec<(usize, CommitRef)> = log
        .iter()
        .enumerate()
        .filter_map(|(at, logged)| Some((at, world.commit_with_id(&logged.id)?)))
        .collect();
    for pair in known.windows(2).rev() {
        let [(above_at, above), (below_at, below)] = [pair[0], pair[1]];
        let CommitRef::Session(child) = above else {
            continue;
        };
        let made = world.git.commits[child].clone();
        if world.git.id_of(above).is_some() || made.obstacle.is_some() {
            continue;
        }
        let between = &log[above_at + 1..below_at];
        if !is_same_commit(world, made.parent, below) {
            let skips_made_ones = matches!(made.parent, CommitRef::Session(parent) if !matches!(world.git.commits[parent].proof, crate::model::checkout::Proof::Found(_)));
            if skips_made_ones || !matches!(below, CommitRef::Real(_)) {
                continue;
            }
            adopt::regraft(world, child, below);
        } else if between.is_empty() {
            continue;
        }
        between
            .iter()
            .rev()
            .for_each(|logged| outside::add_below(world, child, logged));
        // With another parent these are guesses at what could not have matched before.
        let line: Vec<CommitIndex> = world
            .git
            .made_line(world.git.head)
            .take_while(|&at| at != child)
            .chain([child])
            .collect();
        for at in line.into_iter().rev() {
            prove::by_search(world, at, LATER_GUESSES);
        }
    }
}

/// Checksums and counts also print as digits and text.
fn looks_like_a_commit(logged: &Logged) -> bool {
    !logged.subject.starts_with([' ', '*'])
        && !logged.id.bytes().all(|digit| digit.is_ascii_digit())
}
