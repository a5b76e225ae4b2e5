//! Computes the commits that a merge, rebase or pick makes.

use std::collections::BTreeSet;

use super::Git;
use super::message::{Cleanup, cleaned, with_trailer};
use crate::base::paths::AbsPath;
use crate::facts::reason::GitEffect;
use crate::git::object::subject;
use crate::git::output::diffstat_suffixes;
use crate::model::checkout::{CommitRef, SessionCommit};
use crate::model::tree::{HOLE, Tree};

/// Where a merge or a series of picks ends.
pub struct MergePlan {
    pub tip: CommitRef,
    pub conflicts: BTreeSet<AbsPath>,
}

impl Git<'_, '_> {
    pub(super) fn plan(&mut self) -> Option<MergePlan> {
        let head = self.world().git.head;
        if self.flags.has([
            "-i",
            "--interactive",
            "-x",
            "--exec",
            "--root",
            "-r",
            "--rebase-merges",
            "--autosquash",
        ]) && self.name == "rebase"
        {
            return None;
        }
        match self.name {
            "am" => None,
            "cherry-pick" | "revert" => {
                let picks: Vec<Vec<CommitRef>> = self
                    .flags
                    .operands
                    .iter()
                    .map(|word| self.picks_named(word))
                    .collect::<Option<_>>()?;
                self.picked_onto(head, &picks.concat())
            }
            _ if self.is_rebase() => {
                let upstream = self.other_side()?;
                let onto = self
                    .flags
                    .value("--onto")
                    .map_or(Some(upstream), |word| self.history().resolve_exactly(word))?;
                let base = self.history().merge_base(head, upstream)?;
                if self.history().is_same_commit(base, onto) {
                    return Some(MergePlan {
                        tip: head,
                        conflicts: BTreeSet::new(),
                    });
                }
                self.picked_onto(onto, &self.history().line_between(base, head)?)
            }
            _ => self.merged_with(self.other_side()?),
        }
    }

    /// The other side of a merge or rebase, where it is known for sure.
    fn other_side(&self) -> Option<CommitRef> {
        self.history().resolve_exactly(&self.other_side_name()?)
    }

    pub(super) fn other_side_name(&self) -> Option<String> {
        match (self.name, &self.flags.operands[..]) {
            ("pull", [remote, branch]) => Some(format!("{remote}/{branch}")),
            ("pull", [] | [_]) | (_, []) => Some("@{u}".to_owned()),
            ("rebase", [word, ..]) | ("merge", [word]) => Some(word.clone()),
            _ => None,
        }
    }

    fn picks_named(&self, word: &str) -> Option<Vec<CommitRef>> {
        let Some((from, to)) = word.split_once("..") else {
            return Some(vec![self.history().resolve_exactly(word)?]);
        };
        let to = self
            .history()
            .resolve_exactly(if to.is_empty() { "HEAD" } else { to })?;
        let mut line = self.history().line_between(
            self.history()
                .merge_base(self.history().resolve_exactly(from)?, to)?,
            to,
        )?;
        if self.name == "revert" {
            line.reverse();
        }
        Some(line)
    }

    fn merged_with(&mut self, other: CommitRef) -> Option<MergePlan> {
        let (world, flags) = (self.world(), self.flags);
        let (head, base) = (
            world.git.head,
            self.history().merge_base(world.git.head, other)?,
        );
        let forwards = self.history().is_same_commit(base, head)
            && !flags.has("--no-ff")
            && !self.output().contains("Merge made by");
        if forwards || self.history().is_same_commit(base, other) || flags.has("--ff-only") {
            return Some(MergePlan {
                tip: if forwards { other } else { head },
                conflicts: BTreeSet::new(),
            });
        }
        let theirs = if flags.value(["-s", "--strategy"]) == Some("ours") {
            base
        } else {
            other
        };
        let merged = self.merger().merged_tree(
            &world.tree_of(base),
            &world.head_tree(),
            &world.tree_of(theirs),
        );
        let given = flags.values(["-m", "--message"]).join("\n\n");
        let kind = if self.operand(0).starts_with("origin/") {
            "remote-tracking branch"
        } else {
            "branch"
        };
        let into = world
            .git
            .branch
            .as_ref()
            .filter(|branch| !matches!(branch.as_str(), "main" | "master"))
            .map_or(String::new(), |branch| format!(" into {branch}"));
        let message = if given.is_empty() {
            format!(
                "Merge {kind} '{}'{into}\n",
                flags.operands.last().map_or("@{u}", String::as_str)
            )
        } else {
            cleaned(&given, Cleanup::Whitespace)
        };
        let commit = SessionCommit {
            merges: Some(other),
            ..SessionCommit::new(head, merged.tree, message, world.now.clone())
        };
        Some(MergePlan {
            tip: self.record_commit(commit),
            conflicts: merged.conflicts,
        })
    }

    /// Whether a commit also holds the change of one that the sessions did not make, and whose
    /// parent is not known.
    fn amends_unknown_change(&self, pick: CommitRef) -> bool {
        let world = self.world();
        let amended = |commit: &CommitRef| match *commit {
            CommitRef::Session(index) => world.git.commits[index].amends,
            _ => None,
        };
        let original = std::iter::successors(amended(&pick), amended).last();
        world.parent_of(pick) == CommitRef::Unknown
            && original.is_some_and(|it| !matches!(it, CommitRef::Session(_)))
    }

    fn picked_onto(&mut self, onto: CommitRef, picks: &[CommitRef]) -> Option<MergePlan> {
        let mainline = self
            .flags
            .value(["-m", "--mainline"])
            .and_then(|number| number.parse::<usize>().ok())
            .unwrap_or(1);
        if picks.iter().any(|&pick| self.amends_unknown_change(pick)) {
            return None;
        }
        let steps: Vec<(CommitRef, String)> = picks
            .iter()
            .map(|&pick| {
                self.history()
                    .parents(pick)
                    .get(mainline.checked_sub(1)?)
                    .copied()
                    .zip(self.history().message_of(pick))
            })
            .collect::<Option<_>>()?;
        let mut plan = MergePlan {
            tip: onto,
            conflicts: BTreeSet::new(),
        };
        for (&pick, (parent, mut message)) in picks.iter().zip(steps) {
            let world = self.world();
            let (ours, mut sides): (Tree, [Tree; 2]) = (
                world.tree_of(plan.tip),
                [parent, pick].map(|revision| world.tree_of(revision)),
            );
            let id = world
                .git
                .id_of(pick)
                .map_or(HOLE.to_string(), |id| id.to_string());
            if self.name == "revert" {
                sides.reverse();
                message = format!(
                    "Revert \"{}\"\n\nThis reverts commit {id}.\n",
                    subject(&message)
                );
            } else if self.flags.has("-x") {
                message = with_trailer(&message, &format!("(cherry picked from commit {id})"));
            }
            let merged = self.merger().merged_tree(&sides[0], &ours, &sides[1]);
            let was_applied = merged.tree.differences(&ours, &world.context).is_empty()
                && !sides[0].differences(&sides[1], &world.context).is_empty();
            if was_applied {
                continue;
            }
            let mut commit = SessionCommit::new(plan.tip, merged.tree, message, world.now.clone());
            commit.amends = Some(pick).filter(|_| self.name != "revert");
            commit.printed = self
                .announced_commit(&commit.message)
                .map(|(logged, _)| logged.id);
            plan.conflicts.extend(merged.conflicts);
            plan.tip = self.record_commit(commit);
        }
        Some(plan)
    }

    pub(super) fn unknown_plan(&mut self) -> MergePlan {
        let (doubt, message) = (
            self.doubt(GitEffect::MergeResultUnknown),
            self.shell.shown(),
        );
        let names = self.names_in_diffstat();
        let is_named = |path: &AbsPath| {
            names
                .iter()
                .flatten()
                .any(|name| path.ends_with(name.as_str()))
        };
        let tip = self.shell.world.unknown_commit(
            &message,
            &doubt,
            if names.is_some() {
                Some(&is_named)
            } else {
                None
            },
        );
        if self.flags.has("--autostash") || self.output().contains("autostash") {
            self.world()
                .uncommitted()
                .iter()
                .for_each(|path| self.shell.world.doubt(path, &doubt));
        }
        MergePlan {
            tip,
            conflicts: BTreeSet::new(),
        }
    }

    /// The ends of the paths that a merge changed, if its output names every one.
    fn names_in_diffstat(&self) -> Option<Vec<String>> {
        let is_own = matches!(self.name, "merge" | "pull")
            && !self.is_rebase()
            && self.is_only_merge()
            && !self.shell.record.text.contains("--stat");
        diffstat_suffixes(self.output()).filter(|_| is_own)
    }
}
