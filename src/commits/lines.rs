//! The lines of history that the sessions left, and how much of each no branch has any more.

use std::collections::HashSet;

use super::surviving::SurvivingCommits;
use super::trees::{self, same_content};
use crate::facts::Time;
use crate::git::object::{Id, subject};
use crate::model::checkout::{CommitIndex, CommitRef, Proof};
use crate::model::world::World;

#[derive(Clone, Debug)]
pub struct HistoryLine {
    pub tip: CommitRef,
    pub branch: Option<String>,
    /// How many of its commits no branch or tag has, not even as a rebased copy.
    pub lost: usize,
    /// A commit on some branch that has all of their files, so that none counts as lost.
    pub squashed: Option<Id>,
    /// The subject and time of its newest commit, if the sessions made it.
    pub newest: Option<(String, Time)>,
}

/// The lines of history, the best one to recover first. HEAD's is always among them, and others
/// only if they hold lost work.
pub fn lines(world: &World) -> Vec<HistoryLine> {
    let (git, surviving) = (&world.git, SurvivingCommits::on_branches(world));
    let mut counted = HashSet::new();
    let mut line = |tip: CommitRef, branch: Option<String>| {
        let newest = git.made_line(tip).next().map(|index| {
            (
                subject(&git.commits[index].message),
                git.commits[index].call_context.time,
            )
        });
        let lost = lost(world, &surviving, tip, &mut counted);
        let squashed = (lost > 0)
            .then(|| surviving.squash_of(world, tip))
            .flatten();
        HistoryLine {
            tip,
            branch,
            lost: if squashed.is_some() { 0 } else { lost },
            squashed,
            newest,
        }
    };
    let head = line(git.head, git.branch.clone());
    let covered = git
        .commits
        .iter()
        .flat_map(|commit| [Some(commit.parent), commit.merges, commit.amends])
        .flatten()
        .chain([git.head]);
    let covered: HashSet<CommitIndex> = covered
        .filter_map(|revision| git.made_line(revision).next())
        .collect();
    let mut lines = Vec::new();
    for index in git
        .commit_indexes()
        .rev()
        .filter(|index| !covered.contains(index) && was_left_behind(world, *index))
    {
        let tip = CommitRef::Session(index);
        let named = git
            .branches
            .iter()
            .find(|(_, at)| **at == tip)
            .map(|(name, _)| name.clone());
        let recorded = Some(git.commits[index].call_context.branch.to_string())
            .filter(|name| !name.is_empty() && name != "HEAD");
        lines.extend(Some(line(tip, named.or(recorded))).filter(|line| line.lost > 0));
    }
    lines.insert(if head.lost > 0 { 0 } else { lines.len() }, head);
    lines
}

fn lost(
    world: &World,
    surviving: &SurvivingCommits,
    tip: CommitRef,
    counted: &mut HashSet<CommitIndex>,
) -> usize {
    let (mut lost, mut pending) = (0, vec![tip]);
    while let Some(at) = pending.pop() {
        match at {
            CommitRef::Session(index) if counted.insert(index) => {
                let made = &world.git.commits[index];
                let is_there = matches!(made.proof, Proof::Found(id) if surviving.has(id) || is_on_a_branch(world, id));
                if !(is_there || made.foreign || surviving.has_copy_of(world, made)) {
                    // The placeholder for a pull or merge that no output named may be no commit at
                    // all.
                    lost += usize::from(!is_placeholder(world, index));
                    pending.extend([made.parent].into_iter().chain(made.merges));
                }
            }
            CommitRef::Real(id) if !surviving.has(id) && !is_on_a_branch(world, id) => {
                lost += 1;
                pending.push(world.parent_of(at));
            }
            _ => {}
        }
    }
    lost
}

fn is_on_a_branch(world: &World, id: Id) -> bool {
    world
        .context
        .repository
        .as_ref()
        .is_some_and(|repository| repository.reaches(repository.branch_tips(), id))
}

fn is_placeholder(world: &World, index: CommitIndex) -> bool {
    let made = &world.git.commits[index];
    let parent = world.tree_of(made.parent);
    let changes_bytes = || {
        trees::own_changes(&made.tree, &parent)
            .any(|(path, entry)| !same_content(entry, &parent.get(&world.context, path)))
    };
    made.foreign
        || (made.obstacle.is_some()
            && made.printed.is_none()
            && matches!(made.proof, Proof::None)
            && !changes_bytes())
}

/// Whether the files lack what this commit did. After a squash or a merge they still have it.
fn was_left_behind(world: &World, index: CommitIndex) -> bool {
    let made = &world.git.commits[index];
    let parent = world.tree_of(made.parent);
    trees::own_changes(&made.tree, &parent).any(|(path, entry)| {
        let (old, work) = (parent.get(&world.context, path), world.get(path));
        !same_content(entry, &old)
            && (same_content(&work, &old) || (work.is_absent() && entry.exists()))
    })
}
