//! One line of history laid out in memory. A dry run prints the very plan that a real run writes.

use serde::Serialize;

use super::lines::Line;
use super::trees::{self, Objects};
use super::{names, prove, reasons};
use crate::git::object::{Commit, Id, Kind, subject};
use crate::model::checkout::{Proof, Revision};
use crate::model::tree::Tree;
use crate::model::world::World;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// A repository still has it.
    Found,
    /// Rebuilt with its original id, which proves every byte.
    Rebuilt,
    Approximate,
}

#[derive(Debug, Serialize)]
pub struct Planned {
    pub id: Id,
    pub status: Status,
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
    pub(super) tree: Tree,
    pub(super) objects: Objects,
}

impl Plan {
    pub fn new(world: &World, line: &Line) -> Self {
        let mut made: Vec<usize> = world.git.made_line(line.tip).collect();
        made.reverse();
        let start = made.first().map_or(line.tip, |&first| world.git.commits[first].parent);
        let mut plan = Self {
            commits: Vec::new(),
            tip: world.git.id_of(start),
            tree: world.tree_of(start),
            objects: Objects::default(),
        };
        plan.add_unreachable(world);
        let mut is_original = start != Revision::Unknown;
        for index in made {
            plan.add(world, index, is_original);
            is_original = plan.commits.last().is_some_and(|commit| commit.status != Status::Approximate);
        }
        plan
    }

    /// The start itself may be lost: made by hand, and reached by no branch now.
    fn add_unreachable(&mut self, world: &World) {
        let Some((repository, start)) = world.setting.repository.as_ref().zip(self.tip) else { return };
        for (id, commit) in
            repository.first_parents(start).take_while(|(id, _)| !repository.reaches(repository.branch_tips(), *id))
        {
            self.commits.push(Planned {
                id,
                status: Status::Found,
                subject: subject(&commit.message),
                original: None,
                reason: None,
            });
        }
        self.commits.reverse();
    }

    fn add(&mut self, world: &World, index: usize, parent_is_original: bool) {
        let (setting, made) = (&world.setting, &world.git.commits[index]);
        self.tree = trees::filled(setting, &made.tree, &self.tree);
        let known = names::commit_at(world, Revision::Made(index));
        let subject = subject(known.as_ref().map_or(&made.message, |commit| &commit.message));
        let planned = if let Proof::Found(id) = made.proof {
            Planned { id, status: Status::Found, subject, original: None, reason: None }
        } else {
            let tree = trees::hash(setting, &self.tree, &mut self.objects);
            let commit = match known {
                Some(known) => Commit { tree, parents: self.tip.into_iter().collect(), ..(*known).clone() },
                None => {
                    let machines = names::machines(world, made.parent, made.stamp.time.timestamp());
                    prove::draft(world, made, tree).best_guess(self.tip, &machines[0])
                }
            };
            let id = self.objects.add(setting.format(), Kind::Commit, commit.to_bytes());
            // Only the id of the very bytes that will be written can make it an original.
            match world.git.id_of(Revision::Made(index)) {
                Some(original) if original == id => {
                    Planned { id, status: Status::Rebuilt, subject, original: None, reason: None }
                }
                proven => Planned {
                    id,
                    status: Status::Approximate,
                    subject,
                    original: proven.map(|id| id.to_string()).or_else(|| made.printed.clone()),
                    reason: Some(reasons::why_approximate(world, made, parent_is_original)),
                },
            }
        };
        self.tip = Some(planned.id);
        self.commits.push(planned);
    }
}
