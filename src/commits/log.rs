//! Reads `git log` output: ids for commits made with `-q`, and commits that no command made.

use super::{LATER_GUESSES, adopt, names, outside, prove};
use crate::base::text::pattern;
use crate::git::object::subject;
use crate::git::output::Logged;
use crate::model::checkout::{CommitIndex, CommitRef, Proof, SessionCommit};
use crate::model::world::World;

/// `cut` and `%<(50,trunc)` shorten subjects. What is left must be long enough to tell them apart.
const SHORTEST_CUT_SUBJECT: usize = 20;

fn has_subject(made: &SessionCommit, logged: &Logged) -> bool {
    let (own, shown) = (
        subject(&made.message),
        logged.subject.trim_end_matches(['.', '…']),
    );
    let first_line = made.message.lines().next().unwrap_or_default();
    // A commit-msg hook may have added a ticket's number or a trailer to the line.
    let is_extended = !own.is_empty()
        && (logged.subject.starts_with(&format!("{own} "))
            || logged.subject.ends_with(&format!(" {own}")))
        && pattern!(r"[A-Z]+-\d+|#\d+|[A-Z][\w-]+: \w+$")
            .is_match(&logged.subject.replacen(&own, "", 1));
    own == logged.subject
        || is_extended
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
    // Both run newest first, so equal subjects pair up in order. HEAD's line comes before other
    // branches.
    let tips = std::iter::once(world.git.head).chain(world.git.branches.values().copied());
    let mut waiting: Vec<CommitIndex> = tips
        .flat_map(|tip| world.git.made_line(tip))
        .filter(|&index| has_no_id(world, index))
        .collect();
    let mut attached = Vec::new();
    for logged in log {
        store_full_id(world, logged);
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

/// Stores a commit's full id. With it, the commit's children can be proven even if it cannot.
fn store_full_id(world: &mut World, logged: &Logged) {
    if logged.id.len() >= 40
        && let Some(CommitRef::Session(index)) = world.commit_with_id(&logged.id)
    {
        world
            .git
            .update_commit(index, |commit| commit.printed = Some(logged.id.clone()));
    }
}

/// Corrects the model by a log that started at HEAD.
pub fn follow(world: &mut World, log: &[Logged]) {
    let Some(newest) = log.first() else { return };

    let (head, shown) = (world.git.head, world.commit_with_id(&newest.id));
    match (head, shown) {
        (_, Some(shown)) if is_same_commit(world, head, shown) => {
            world.git.guessed &= !shows_where_work_began(world, log);
        }
        (CommitRef::Session(index), _)
            if has_no_id(world, index) && world.git.commits[index].obstacle.is_some() =>
        {
            return identify_placeholder(world, index, newest, shown);
        }
        (_, Some(shown)) => outside::move_to(world, shown),
        (CommitRef::Unknown, None) => return,
        (_, None) => add_newer_commits(world, log),
    }
    insert_missing_parents(world, log);
    if log.len() > 1 {
        world.idle_snapshots.forget_pauses(&world.now);
    }
}

/// Whether a log that starts at HEAD reaches a commit whose files are all known.
fn shows_where_work_began(world: &World, log: &[Logged]) -> bool {
    let mut at = world.git.head;
    for logged in log {
        let shown = world.commit_with_id(&logged.id);
        if !shown.is_some_and(|shown| is_same_commit(world, at, shown)) {
            return false;
        }
        if world.git.id_of(at).is_some() {
            return true;
        }
        at = world.parent_of(at);
    }
    false
}

fn is_same_commit(world: &World, one: CommitRef, other: CommitRef) -> bool {
    one == other
        || world
            .git
            .id_of(one)
            .is_some_and(|id| world.git.id_of(other) == Some(id))
}

/// Gives its id to the placeholder commit of a merge, rebase or pull, which only this log names.
fn identify_placeholder(
    world: &mut World,
    index: CommitIndex,
    newest: &Logged,
    shown: Option<CommitRef>,
) {
    world.git.guessed &= !matches!(shown, Some(CommitRef::Real(_)));
    let made = &world.git.commits[index];
    let is_own = |id| {
        let real = names::commit_at(world, CommitRef::Real(id));
        let during = prove::committed(made);
        !made.is_placeholder() || real.is_some_and(|real| during.admits(real.committer.seconds, 0))
    };
    match shown {
        Some(CommitRef::Real(id)) if is_own(id) => adopt::record_found(world, index, id),
        // It made no commit, and at most moved to one that was already there.
        Some(existing) => world.move_head(existing),
        None => world.git.update_commit(index, |commit| {
            commit.printed = Some(newest.id.clone());
            if !has_subject(commit, newest) {
                commit.message = format!("{}\n", newest.subject);
            }
        }),
    }
}

/// The log begins with commits that neither the sessions nor the repository know.
fn add_newer_commits(world: &mut World, log: &[Logged]) {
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

/// Inserts the commits that the user made just before a session commit, and retries its proof with
/// the right parent.
fn insert_missing_parents(world: &mut World, log: &[Logged]) {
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
            let skips_made_ones = matches!(made.parent, CommitRef::Session(parent) if !matches!(world.git.commits[parent].proof, Proof::Found(_)));
            if skips_made_ones || !matches!(below, CommitRef::Real(_)) {
                continue;
            }
            adopt::reparent(world, child, below);
        } else if between.is_empty() {
            continue;
        }
        between
            .iter()
            .rev()
            .for_each(|logged| outside::add_below(world, child, logged));
        // The parent has changed, so searches that failed before may now succeed.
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

/// Checksums and counts also print as digits followed by text, and must not pass for commits.
fn looks_like_a_commit(logged: &Logged) -> bool {
    !logged.subject.starts_with([' ', '*'])
        && !logged.id.bytes().all(|digit| digit.is_ascii_digit())
}
