//! The repository's commits from the time of the sessions, to match those whose ids were never
//! shown.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::prove;
use crate::base::paths::AbsPath;
use crate::git::object::{Commit, Id, subject};
use crate::model::checkout::{CommitRef, SessionCommit};
use crate::model::world::World;

/// Clocks differ, so a walk by time goes on for this long past the first commit.
const SLACK_SECONDS: i64 = 86_400;

#[derive(Default)]
pub struct SurvivingCommits {
    ids: HashSet<Id>,
    by_subject: HashMap<String, Vec<(Id, Arc<Commit>)>>,
}

impl SurvivingCommits {
    /// What branches, tags and remote branches have.
    pub fn on_branches(world: &World) -> Self {
        let refs = world
            .context
            .repository
            .iter()
            .flat_map(|repository| repository.branch_tips());
        Self::from_tips(world, refs.collect())
    }

    pub fn with_unreachable(world: &World) -> Self {
        let repository = world.context.repository.iter();
        Self::from_tips(
            world,
            repository
                .flat_map(|repository| repository.refs.values().chain(&repository.lost().tips))
                .copied()
                .collect(),
        )
    }

    fn from_tips(world: &World, tips: Vec<Id>) -> Self {
        let mut surviving = Self::default();
        let Some(repository) = &world.context.repository else {
            return surviving;
        };
        let made = world
            .git
            .commits
            .iter()
            .map(|commit| prove::committed(commit).in_zone(0).0);
        let Some(first) = made.min() else {
            return surviving;
        };
        for (id, commit) in repository
            .walk(tips)
            .take_while(|(_, commit)| commit.committer.seconds >= first - SLACK_SECONDS)
        {
            surviving.ids.insert(id);
            surviving
                .by_subject
                .entry(subject(&commit.message))
                .or_default()
                .push((id, commit));
        }
        surviving
    }

    pub fn has(&self, id: Id) -> bool {
        self.ids.contains(&id)
    }

    /// The one commit with this subject that was made during the call.
    pub fn original_of(&self, made: &SessionCommit) -> Option<Id> {
        let is_it = |(id, real): &&(Id, Arc<Commit>)| {
            prove::committed(made).admits(real.committer.seconds, real.committer.zone_minutes)
                && made
                    .printed
                    .as_ref()
                    .is_none_or(|digits| id.starts_with(digits))
        };
        match self
            .by_subject
            .get(&subject(&made.message))?
            .iter()
            .filter(is_it)
            .collect::<Vec<_>>()[..]
        {
            [(id, _)] => Some(*id),
            _ => None,
        }
    }

    /// The oldest commit with every file that the made commits up to `tip` changed, as after a
    /// squash.
    pub fn squash_of(&self, world: &World, tip: CommitRef) -> Option<Id> {
        let (context, repository) = (&world.context, world.context.repository.as_ref()?);
        let first = &world.git.commits[world.git.made_line(tip).last()?];
        let (old, new) = (world.tree_of(first.parent), world.tree_of(tip));
        let stored = |path: &AbsPath| {
            let entry = new.get(context, path);
            let blob = if entry.is_absent() {
                None
            } else {
                Some(entry.bytes()?.id(context.format()))
            };
            Some((context.in_checkout(path)?.to_owned(), blob))
        };
        let files: Vec<(String, Option<Id>)> = new
            .differences(&old, context)
            .iter()
            .map(stored)
            .collect::<Option<_>>()?;
        let has_all = |id: Id| {
            files
                .iter()
                .all(|(path, blob)| repository.entry(id, path).map(|entry| entry.1) == *blob)
        };
        let later = self.by_subject.values().flatten().filter(|(_, commit)| {
            commit.committer.seconds >= first.call_context.started.timestamp()
        });
        let is_telling = files.iter().any(|(_, blob)| blob.is_some());
        later
            .filter(|(id, _)| is_telling && has_all(*id))
            .min_by_key(|(id, commit)| (commit.committer.seconds, *id))
            .map(|(id, _)| *id)
    }

    /// Whether it lives on under any id. A rebase or a cherry-pick keeps the subject and the
    /// author's date.
    pub fn has_copy_of(&self, world: &World, made: &SessionCommit) -> bool {
        let authored = prove::author(world, made).1;
        let same_subject = self
            .by_subject
            .get(&subject(&made.message))
            .into_iter()
            .flatten();
        same_subject
            .into_iter()
            .any(|(_, real)| authored.admits(real.author.seconds, real.author.zone_minutes))
    }
}
