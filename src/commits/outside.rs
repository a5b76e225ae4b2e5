//! Commits that the user made, pulled or dropped outside the transcript.

use super::dates::CommitTime;
use super::search::{Chain, Draft, search};
use super::trees::{Objects, is_known, same_content};
use super::{adopt, names, prove, trees};
use crate::base::limits::GUESSES_PER_SHORT_ID;
use crate::base::paths::AbsPath;
use crate::facts::reason::{GitReason, Obstacle};
use crate::git::object::{Commit, Id, Kind};
use crate::git::output::Logged;
use crate::model::checkout::{CommitIndex, CommitRef, SessionCommit};
use crate::model::entry::{Cause, Entry};
use crate::model::idle_snapshots::Pause;
use crate::model::tree::Tree;
use crate::model::world::World;

/// With more changed files than this, we do not try each file alone, or all files but one.
const FEW_FILES: usize = 12;

/// Whether a log showed a commit's parent. Without the right parent, no search can find its id.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Parentage {
    Known,
    Assumed,
}

/// Whether the commit was made after HEAD was.
pub fn is_ahead(world: &World, id: Id) -> bool {
    let seconds = world
        .context
        .repository
        .as_ref()
        .map_or(0, |repository| repository.seconds_of(id));
    made_at(world, world.git.head).is_none_or(|head| seconds >= head)
}

fn made_at(world: &World, revision: CommitRef) -> Option<i64> {
    match (names::commit_at(world, revision), revision) {
        (Some(commit), _) => Some(commit.committer.seconds),
        (None, CommitRef::Session(index)) => {
            Some(world.git.commits[index].call_context.started.timestamp())
        }
        _ => None,
    }
}

/// Moves HEAD to `target`, where a log showed it to be, and doubts the files that this may have
/// changed.
pub fn move_to(world: &mut World, target: CommitRef) {
    let (context, head) = (world.context.clone(), world.git.head);
    let (old, new) = (world.head_tree(), world.tree_of(target));
    let undone: Vec<CommitIndex> = world
        .git
        .made_line(head)
        .take_while(|&at| CommitRef::Session(at) != target)
        .collect();
    let is_step_back = undone.last().is_some_and(|&oldest| {
        let parent = world.git.commits[oldest].parent;
        parent == target
            || world
                .git
                .id_of(parent)
                .is_some_and(|id| world.git.id_of(target) == Some(id))
    });
    if is_step_back
        && undone.iter().all(|&at| {
            world.git.commits[at].printed.is_none()
                && world.git.id_of(CommitRef::Session(at)).is_none()
        })
    {
        // Nothing ever showed these commits, so they failed, and their files are still staged.
        world.git.head = target;
        return;
    }
    let seconds = made_at(world, target).unwrap_or(i64::MAX);
    let to = world.git.id_of(target).map(|id| id.short());
    let doubt = world.new_doubt(GitReason::HeadMovedOutside { to }, Cause::Other);
    let worked_on: Vec<(AbsPath, Entry)> = (world.work.changes_in(&context.top))
        .filter(|(path, entry)| entry.version.is_changed() && context.in_checkout(path).is_some())
        .map(|(path, entry)| (path.clone(), entry.clone()))
        .collect();
    let is_ahead = !is_step_back
        && world
            .git
            .id_of(target)
            .is_some_and(|id| is_ahead(world, id));
    world.move_head(target);
    world.git.guessed = false;
    for (path, work) in worked_on {
        let (was, is) = (old.get(&context, &path), new.get(&context, &path));
        let was_committed = work.same_as(&was);
        if same_content(&was, &is) || (was_committed && is_ahead) {
            continue;
        }
        let predates_it = !world.idle_snapshots.changed_after(&path, seconds);
        if is_ahead && predates_it {
            world.unstage(&path);
        }
        if same_content(&work, &is) {
            world.set(
                &path,
                if predates_it && is_ahead && work.exists() {
                    work.confirmed()
                } else {
                    work
                },
            );
        } else if is_ahead && predates_it && !is_known(&work) && is.exists() {
            world.set(
                &path,
                Entry {
                    version: work.version,
                    ..is
                }
                .doubted(&doubt),
            );
        } else if was_committed || (is_ahead && predates_it) {
            // A reset may have been soft or hard, and a commit may hold more edits or fewer. The
            // bytes stay either way.
            world.set(&path, if work.exists() { work } else { is }.doubted(&doubt));
        }
    }
}

pub fn add_on_top(world: &mut World, logged: &Logged) {
    let until = world.now.time.timestamp();
    let commit = reconstruct(world, world.git.head, logged, until, Parentage::Known);
    make_head(world, commit);
}

/// Adds a logged commit on top of HEAD without a search, since its real parent may be another.
pub fn add_unproven(world: &mut World, logged: &Logged) {
    let until = world.now.time.timestamp();
    let commit = reconstruct(world, world.git.head, logged, until, Parentage::Assumed);
    make_head(world, commit);
}

pub fn add_below(world: &mut World, child: CommitIndex, logged: &Logged) {
    let made = world.git.commits[child].clone();
    let commit = reconstruct(
        world,
        made.parent,
        logged,
        made.call_context.time.timestamp(),
        Parentage::Known,
    );
    let parent = add(world, commit);
    let (files, index) = (world.work.clone(), world.git.index.clone());
    adopt::reparent(world, child, parent);
    if world.git.id_of(parent).is_none() {
        (world.work, world.git.index) = (files, index);
    }
}

/// Makes the commit HEAD. It was made from the working files, so those stay as they are.
fn make_head(world: &mut World, commit: (SessionCommit, Option<Commit>)) {
    let (context, old) = (world.context.clone(), world.head_tree());
    world.git.head = add(world, commit);
    world.git.index = trees::rebased(&context, &world.git.index, &old, &world.head_tree());
}

fn add(world: &mut World, (made, proven): (SessionCommit, Option<Commit>)) -> CommitRef {
    let tree = made.tree.clone();
    let revision = world.git.add_commit(made);
    if let (CommitRef::Session(index), Some(commit)) = (revision, proven) {
        adopt::record_rebuilt(
            world,
            index,
            Id::of(world.context.format(), Kind::Commit, &commit.to_bytes()),
            commit,
            &tree,
        );
    }
    revision
}

/// Searches for a logged commit among the states that the files had between its parent's time and
/// `until`. Returns the modelled commit, and the real one if the id matched.
fn reconstruct(
    world: &World,
    parent: CommitRef,
    logged: &Logged,
    until: i64,
    parentage: Parentage,
) -> (SessionCommit, Option<Commit>) {
    let (context, base) = (&world.context, world.tree_of(parent));
    let since = made_at(world, parent).unwrap_or(i64::MIN);
    let clipped = |pause: Pause| {
        Some(Pause {
            from: pause.from.max(since),
            to: pause.to.min(until),
            ..pause
        })
        .filter(|pause| pause.from <= pause.to)
    };
    let pauses: Vec<Pause> = world
        .idle_snapshots
        .pauses(&world.now, &world.work)
        .into_iter()
        .filter_map(clipped)
        .collect();
    let message = format!("{}\n", logged.subject);
    let mut made = SessionCommit::new(parent, base.clone(), message.clone(), world.now.clone());
    made.printed = Some(logged.id.clone());
    let (mut chains, mut candidates) = (Vec::new(), Vec::new());
    if let Some(parent_id) =
        prove::id_as_parent(world, parent).filter(|_| parentage == Parentage::Known)
    {
        for pause in pauses.iter().rev() {
            let first_of_pause = chains.len();
            for (files, odds) in
                likely_subsets(world, &base, &changes(world, &base, pause), &logged.subject)
            {
                let mut tree = base.clone();
                files
                    .into_iter()
                    .for_each(|(path, entry)| tree.changes.insert_mut(path, entry));
                let id = trees::hash(context, &tree, &mut Objects::default());
                let committed = CommitTime::Within(pause.from, pause.to);
                let drafts = vec![Draft {
                    tree: id,
                    merges: None,
                    message: message.clone(),
                    author: None,
                    committer: None,
                    authored: None,
                    committed,
                }];
                if !chains[first_of_pause..]
                    .iter()
                    .any(|chain: &Chain| chain.drafts == drafts)
                {
                    chains.push(Chain {
                        parent: parent_id,
                        drafts,
                        odds,
                    });
                    candidates.push(tree);
                }
            }
        }
    }
    // There are many seconds to try here, so unlikely time zones get a smaller share of the budget.
    let mut identities = names::identities(world, parent, until);
    identities
        .iter_mut()
        .filter(|identity| identity.odds >= names::UNLIKELY_ZONE)
        .for_each(|identity| identity.odds *= 4);
    let proven = search(
        context.format(),
        &logged.id,
        &chains,
        &identities,
        GUESSES_PER_SHORT_ID,
    );
    let longest = pauses.iter().max_by_key(|pause| pause.to - pause.from);
    let seconds = match &proven {
        Some((matched, commits)) => {
            made.tree = candidates.swap_remove(*matched);
            commits[0].committer.seconds
        }
        None => {
            let doubt = world.new_doubt(
                GitReason::CommittedOutside {
                    id: logged.id.clone(),
                },
                Cause::Other,
            );
            for (path, entry) in longest
                .map(|pause| changes(world, &base, pause))
                .unwrap_or_default()
            {
                made.tree.changes.insert_mut(
                    path,
                    if entry.exists() {
                        entry.doubted(&doubt)
                    } else {
                        entry
                    },
                );
            }
            made.obstacle = Some(Obstacle::MadeOutside.into());
            longest.map_or(until, |pause| pause.from)
        }
    };
    made.overrides.author_date = Some(format!("@{seconds}"));
    made.overrides.committer_date = made.overrides.author_date.clone();
    (made, proven.and_then(|(_, mut commits)| commits.pop()))
}

type Files = Vec<(AbsPath, Entry)>;

/// What `git add -A` would have staged during the pause, with all that was learned of those files
/// since.
fn changes(world: &World, base: &Tree, pause: &Pause) -> Files {
    let context = &world.context;
    let unchanged = world
        .work
        .changes
        .iter()
        .filter(|(_, entry)| entry.version.is_original())
        .map(|(path, _)| path);
    let paths: std::collections::BTreeSet<&AbsPath> = trees::own_changes(&pause.work, base)
        .map(|(path, _)| path)
        .chain(unchanged)
        .collect();
    let changed = |path: &AbsPath| {
        let (then, now, old) = (
            pause.work.get(context, path),
            world.get(path),
            base.get(context, path),
        );
        let best = if then.version == now.version {
            now
        } else {
            then
        };
        let is_staged = is_known(&best)
            && !same_content(&best, &old)
            && (old.exists() || (best.exists() && !world.is_ignored(path)));
        is_staged.then(|| (path.clone(), best))
    };
    paths
        .into_iter()
        .filter(|path| context.in_checkout(path).is_some())
        .filter_map(changed)
        .collect()
}

/// Which of the changed files a person commits, with the odds against each choice.
fn likely_subsets(world: &World, base: &Tree, changed: &Files, subject: &str) -> Vec<(Files, i64)> {
    let only = |keep: &dyn Fn(&AbsPath, &Entry) -> bool| {
        changed
            .iter()
            .filter(|(path, entry)| keep(path, entry))
            .cloned()
            .collect::<Files>()
    };
    let subject = subject.to_lowercase();
    let is_named = |path: &AbsPath| {
        path.name()
            .split('.')
            .find(|part| !part.is_empty())
            .is_some_and(|stem| stem.len() > 2 && subject.contains(&stem.to_lowercase()))
    };
    let mut choices = vec![
        (changed.clone(), 1),
        (only(&|path, _| is_named(path)), 1),
        (
            only(&|path, entry| world.git.index.get(&world.context, path).same_as(entry)),
            1,
        ),
        (only(&|path, _| base.get(&world.context, path).exists()), 2),
        (only(&|_, entry| entry.version.is_changed()), 2),
    ];
    for (one, _) in changed.iter().filter(|_| changed.len() <= FEW_FILES) {
        choices.extend([
            (only(&|path, _| path == one), 16),
            (only(&|path, _| path != one), 16),
        ]);
    }
    choices.retain(|(files, _)| !files.is_empty());
    choices.sort_by_key(|(_, odds)| *odds);
    choices
}
