//! One line of history, built in memory. A dry run prints the same plan that a real run writes.

use std::collections::HashMap;

use serde::Serialize;

use super::lines::HistoryLine;
use super::reasons::ParentIds;
use super::trees::Objects;
use super::{dates, names, prove, reasons, trees};
use crate::base::text::{escape_control_chars, pattern};
use crate::git::object::{Commit, Id, Kind, subject};
use crate::model::checkout::{CommitIndex, CommitRef, Proof};
use crate::model::tree::{Base, HOLE, Tree};
use crate::model::world::World;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum CommitStatus {
    /// A repository still has it.
    Found,
    /// Rebuilt with its original id, which proves every byte.
    Rebuilt,
    Approximate,
}

#[derive(Debug, Serialize)]
pub struct Planned {
    pub id: Id,
    pub status: CommitStatus,
    pub subject: String,
    /// The id, or start of one, that an approximate commit had.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub original: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

pub struct Plan {
    /// Oldest first.
    pub commits: Vec<Planned>,
    /// `None` when there is no commit at all.
    pub tip: Option<Id>,
    /// The files of `tip`.
    pub(crate) tree: Tree,
    pub(crate) objects: Objects,
}

/// A commit as the plan has it, which its children build on.
#[derive(Clone)]
struct BuiltCommit {
    id: Option<Id>,
    tree: Tree,
    is_original: bool,
}

impl Plan {
    pub fn new(world: &World, line: &HistoryLine) -> Self {
        let mut plan = Self {
            commits: Vec::new(),
            tip: None,
            tree: Tree::default(),
            objects: Objects::default(),
        };
        let mut built: HashMap<CommitIndex, BuiltCommit> = HashMap::new();
        let oldest = world.git.made_line(line.tip).last();
        plan.add_unreachable(
            world,
            oldest.map_or(line.tip, |oldest| world.git.commits[oldest].parent),
        );
        // Parents come first, without recursion, since a line may be thousands of commits long.
        let mut pending = vec![line.tip];
        while let Some(&revision) = pending.last() {
            let is_open = |revision: &CommitRef| built_commit(world, &built, *revision).is_none();
            let CommitRef::Session(index) = revision else {
                break;
            };
            let made = &world.git.commits[index];
            match [Some(made.parent), made.merges]
                .into_iter()
                .flatten()
                .find(is_open)
            {
                _ if !is_open(&revision) => pending.truncate(pending.len() - 1),
                Some(parent) => pending.push(parent),
                None => {
                    let parents: Vec<BuiltCommit> = [Some(made.parent), made.merges]
                        .into_iter()
                        .flatten()
                        .filter_map(|parent| built_commit(world, &built, parent))
                        .collect();
                    built.insert(index, plan.add(world, index, &parents));
                }
            }
        }
        if let Some(tip) = built_commit(world, &built, line.tip) {
            (plan.tip, plan.tree) = (tip.id, tip.tree);
        }
        plan
    }

    /// Adds the commits from `start` back that no branch reaches, such as ones that the user made
    /// by hand.
    fn add_unreachable(&mut self, world: &World, start: CommitRef) {
        let Some((repository, start)) = world
            .context
            .repository
            .as_ref()
            .zip(world.git.id_of(start))
        else {
            return;
        };
        let lost = repository
            .first_parents(start)
            .take_while(|(id, _)| !repository.reaches(repository.branch_tips(), *id));
        self.commits.extend(
            lost.map(|(id, commit)| Planned::original(id, CommitStatus::Found, &commit.message)),
        );
        self.commits.reverse();
    }

    fn add(&mut self, world: &World, index: CommitIndex, parents: &[BuiltCommit]) -> BuiltCommit {
        let (context, made) = (&world.context, &world.git.commits[index]);
        let tree = trees::filled(context, &made.tree, &parents[0].tree);
        let known = names::commit_at(world, CommitRef::Session(index));
        let planned = if let Proof::Found(id) = made.proof {
            Planned::original(
                id,
                CommitStatus::Found,
                known
                    .as_ref()
                    .map_or(&made.message, |commit| &commit.message),
            )
        } else {
            let tree = trees::hash(context, &tree, &mut self.objects);
            let guess = || {
                let identities =
                    names::identities(world, made.parent, made.call_context.time.timestamp());
                prove::draft(world, made, tree)
                    .best_guess(&identities[0], dates::likeliest_second(&made.call_context))
            };
            let mut commit = Commit {
                tree,
                parents: parents.iter().filter_map(|parent| parent.id).collect(),
                ..known.map_or_else(guess, |known| (*known).clone())
            };
            commit.parents.dedup();
            let original = world.git.id_of(CommitRef::Session(index));
            if original != Some(Id::of(context.format(), Kind::Commit, &commit.to_bytes())) {
                add_trailers(&mut commit.message, &missing_files(world, index));
            }
            let id = self
                .objects
                .add(context.format(), Kind::Commit, commit.to_bytes());
            // It counts as rebuilt only if the bytes that will be written hash to the original id.
            match original {
                Some(original) if original == id => {
                    Planned::original(id, CommitStatus::Rebuilt, &commit.message)
                }
                proven => Planned {
                    original: proven
                        .map(|id| id.to_string())
                        .or_else(|| made.printed.clone()),
                    reason: Some(
                        reasons::why_approximate(
                            world,
                            made,
                            if parents.iter().all(|parent| parent.is_original) {
                                ParentIds::Original
                            } else {
                                ParentIds::Changed
                            },
                        )
                        .to_string(),
                    ),
                    ..Planned::original(id, CommitStatus::Approximate, &commit.message)
                },
            }
        };
        let built = BuiltCommit {
            id: Some(planned.id),
            tree,
            is_original: planned.status != CommitStatus::Approximate,
        };
        self.commits.push(planned);
        built
    }
}

impl Planned {
    fn original(id: Id, status: CommitStatus, message: &str) -> Self {
        Self {
            id,
            status,
            subject: subject(message),
            original: None,
            reason: None,
        }
    }
}

/// The files that a commit changed, and whose new content is not known.
fn missing_files(world: &World, index: CommitIndex) -> Vec<String> {
    let made = &world.git.commits[index];
    let parent = world.tree_of(made.parent);
    trees::own_changes(&made.tree, &parent)
        .filter(|(_, entry)| !trees::is_known(entry) && entry.version.is_changed())
        .filter_map(|(path, _)| world.context.in_checkout(path))
        .filter(|path| !path.is_empty() && !path.contains(HOLE))
        .map(|path| escape_control_chars(path).into_owned())
        .collect()
}

/// Names each missing file in a trailer, so that the commit itself tells a reviewer what it lacks.
fn add_trailers(message: &mut String, missing: &[String]) {
    const MOST: usize = 40;
    if missing.is_empty() {
        return;
    }
    message.truncate(message.trim_end().len());
    // Git reads trailers from the last paragraph only, so ours join any that are there.
    let is_trailer = |line: &str| pattern!(r"^[\w-]+: ").is_match(line);
    let has_trailers = message
        .rsplit_once("\n\n")
        .is_some_and(|(_, last)| last.lines().all(is_trailer));
    message.push_str(if has_trailers { "\n" } else { "\n\n" });
    let more = (missing.len() > MOST).then(|| format!("and {} more", missing.len() - MOST));
    for path in missing.iter().take(MOST).chain(&more) {
        message.push_str(&format!("Ccrecover-Missing: {path}\n"));
    }
}

/// `None` for a session commit that is not planned yet.
fn built_commit(
    world: &World,
    built: &HashMap<CommitIndex, BuiltCommit>,
    revision: CommitRef,
) -> Option<BuiltCommit> {
    let (id, tree) = (world.git.id_of(revision), world.tree_of(revision));
    match revision {
        // The sessions only checked this commit out, so we cannot rebuild it. The last known commit
        // takes its place.
        CommitRef::Session(index) if world.git.commits[index].foreign && id.is_none() => {
            let id = if let Base::Commit(id) = tree.base {
                Some(id)
            } else {
                None
            };
            Some(BuiltCommit {
                id,
                tree: Tree::of(tree.base),
                is_original: false,
            })
        }
        CommitRef::Session(index) if !world.git.commits[index].foreign => {
            built.get(&index).cloned()
        }
        _ => Some(BuiltCommit {
            id,
            tree,
            is_original: revision != CommitRef::Unknown,
        }),
    }
}
