//! The repository's commits from the time of the sessions, to match those whose ids were never shown.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::prove;
use crate::git::object::{Commit, Id, subject};
use crate::model::checkout::MadeCommit;
use crate::model::world::World;

/// Clocks differ, so a walk by time goes on for this long past the first commit.
const SLACK_SECONDS: i64 = 86_400;

#[derive(Default)]
pub struct Kept {
    ids: HashSet<Id>,
    by_subject: HashMap<String, Vec<(Id, Arc<Commit>)>>,
}

impl Kept {
    /// What branches, tags and remote branches have.
    pub fn on_branches(world: &World) -> Self {
        let refs = world.setting.repository.iter().flat_map(|repository| repository.branch_tips());
        Self::from_tips(world, refs.collect())
    }

    pub fn with_unreachable(world: &World) -> Self {
        let repository = world.setting.repository.iter();
        Self::from_tips(
            world,
            repository
                .flat_map(|repository| repository.refs.values().chain(&repository.lost().tips))
                .copied()
                .collect(),
        )
    }

    fn from_tips(world: &World, tips: Vec<Id>) -> Self {
        let mut kept = Self::default();
        let Some(repository) = &world.setting.repository else { return kept };
        let made = world.git.commits.iter().map(|commit| prove::committed(commit).in_zone(0).0);
        let head =
            world.git.id_of(world.git.head).and_then(|id| repository.commit(id)).map(|head| head.committer.seconds);
        let Some(first) = made.chain(head).min() else { return kept };
        for (id, commit) in
            repository.walk(tips).take_while(|(_, commit)| commit.committer.seconds >= first - SLACK_SECONDS)
        {
            kept.ids.insert(id);
            kept.by_subject.entry(subject(&commit.message)).or_default().push((id, commit));
        }
        kept
    }

    pub fn has(&self, id: Id) -> bool {
        self.ids.contains(&id)
    }

    /// The one commit with this subject that was made during the call.
    pub fn original_of(&self, made: &MadeCommit) -> Option<Id> {
        let is_it = |(id, real): &&(Id, Arc<Commit>)| {
            prove::committed(made).admits(real.committer.seconds, real.committer.zone_minutes)
                && made.printed.as_ref().is_none_or(|digits| id.starts_with(digits))
        };
        match self.by_subject.get(&subject(&made.message))?.iter().filter(is_it).collect::<Vec<_>>()[..] {
            [(id, _)] => Some(*id),
            _ => None,
        }
    }

    /// Whether it lives on under any id. A rebase or a cherry-pick keeps the subject and the author's date.
    pub fn has_copy_of(&self, world: &World, made: &MadeCommit) -> bool {
        let authored = prove::author(world, made).1;
        let same_subject = self.by_subject.get(&subject(&made.message)).into_iter().flatten();
        same_subject.into_iter().any(|(_, real)| authored.admits(real.author.seconds, real.author.zone_minutes))
    }
}
