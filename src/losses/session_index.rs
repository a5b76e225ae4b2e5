//! Looks up which session made an unreachable git object, and which file a blob was.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Serialize;

use super::{Session, Work};
use crate::base::paths::AbsPath;
use crate::commits::blobs::TELLING_LINES;
use crate::git::object::Id;
use crate::model::checkout::CommitIndex;
use crate::model::checkout::CommitRef;
use crate::model::entry::Entry;
use crate::model::fragments::Fragments;
use crate::model::versions::Versions;
use crate::model::world::World;

const MOST_OF_ONE_SIZE: usize = 200;
/// A user may commit or stash this long after a session's last call.
const AFTERMATH_SECONDS: i64 = 600;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sign {
    Id,
    Branch,
    Time,
    Content,
}

#[derive(Debug, Serialize)]
pub struct Match {
    pub id: String,
    pub by: Vec<Sign>,
}

#[derive(Default)]
pub(super) struct SessionIndex<'w> {
    world: Option<&'w World>,
    sessions: &'w [Session],
    /// The sessions' commits that the repository has.
    made: HashMap<Id, CommitIndex>,
    /// The contents that the sessions left in files, commits and stashes.
    contents: HashMap<Id, String>,
    /// Every earlier version too. A version is rebuilt and hashed only when a blob has its size.
    by_size: HashMap<usize, Vec<(&'w str, &'w Versions, usize)>>,
    partly_seen: Vec<(String, Arc<Fragments>)>,
}

impl<'w> SessionIndex<'w> {
    pub fn of(work: &'w Work<'w>) -> Self {
        let world = &work.replay.world;
        let made = world
            .git
            .commit_indexes()
            .filter_map(|index| Some((world.git.id_of(CommitRef::Session(index))?, index)));
        let mut session_index = Self {
            world: Some(world),
            sessions: &work.sessions,
            made: made.collect(),
            ..Self::default()
        };
        for (path, versions) in &work.replay.versions {
            let Some(name) = world.context.in_checkout(path) else {
                continue;
            };
            for (at, size) in versions
                .list
                .iter()
                .enumerate()
                .filter_map(|(at, version)| Some((at, version.size?)))
            {
                session_index
                    .by_size
                    .entry(size)
                    .or_default()
                    .push((name, versions, at));
            }
        }
        let trees = world
            .git
            .commits
            .iter()
            .map(|commit| &commit.tree)
            .chain([&world.git.index, &world.work]);
        let stashed = world
            .git
            .stashes
            .iter()
            .flat_map(|stash| &stash.files)
            .map(|file| (&file.path, &file.work));
        trees
            .flat_map(|tree| tree.changes.iter())
            .chain(stashed)
            .for_each(|(path, entry)| session_index.note(world, path, entry));
        let partly = world
            .work
            .changes
            .iter()
            .filter(|(_, entry)| entry.sure_bytes().is_none());
        let partly = partly.filter_map(|(path, entry)| {
            Some((
                world.context.in_checkout(path)?.to_owned(),
                entry.fragments.clone()?,
            ))
        });
        session_index.partly_seen = partly
            .filter(|(_, fragments)| fragments.known_lines() >= TELLING_LINES)
            .collect();
        session_index
    }

    fn note(&mut self, world: &World, path: &AbsPath, entry: &Entry) {
        if let Some((name, bytes)) = world
            .context
            .in_checkout(path)
            .zip(entry.bytes())
            .filter(|(_, bytes)| entry.version.is_changed() && !bytes.is_empty())
        {
            self.contents
                .entry(bytes.id(world.context.format()))
                .or_insert_with(|| name.to_owned());
        }
    }

    /// `line` is a tip and its lost ancestors, and `blobs` are the files that they changed.
    pub fn session_of(
        &self,
        line: &[Id],
        branch: Option<&str>,
        seconds: i64,
        blobs: &[Id],
    ) -> Option<Match> {
        let maker = line.iter().find_map(|id| {
            Some(
                &self.world?.git.commits[*self.made.get(id)?]
                    .call_context
                    .session,
            )
        });
        let has_content = blobs.iter().any(|blob| self.contents.contains_key(blob));
        let signs = |session: &Session| {
            let span = session.first.timestamp()..=session.last.timestamp() + AFTERMATH_SECONDS;
            let signs = [
                (Sign::Id, maker.is_some_and(|maker| **maker == *session.id)),
                (
                    Sign::Branch,
                    branch.is_some_and(|branch| session.branches.iter().any(|own| own == branch)),
                ),
                (Sign::Time, span.contains(&seconds)),
                (Sign::Content, has_content && seconds >= *span.start()),
            ];
            Match {
                id: session.id.clone(),
                by: signs
                    .into_iter()
                    .filter(|sign| sign.1)
                    .map(|sign| sign.0)
                    .collect(),
            }
        };
        // A branch or a time alone is shared with too much other work.
        let convinces = |found: &Match| {
            found.by.len() > 1 || matches!(found.by[..], [Sign::Id | Sign::Content])
        };
        self.sessions
            .iter()
            .map(signs)
            .filter(convinces)
            .max_by_key(|found| (found.by[0] == Sign::Id, found.by.len()))
    }

    pub fn branch_of(&self, tip: Id) -> Option<String> {
        let (git, made) = (&self.world?.git, CommitRef::Session(*self.made.get(&tip)?));
        let left = || {
            git.branches
                .iter()
                .find(|(_, at)| **at == made)
                .map(|(name, _)| name.clone())
        };
        if git.head == made {
            git.branch.clone()
        } else {
            left()
        }
    }

    /// What a session's `--amend` made of this commit, if the repository has that.
    pub fn amended_into(&self, id: Id) -> Option<Id> {
        let (world, amended) = (self.world?, CommitRef::Session(*self.made.get(&id)?));
        let index = world
            .git
            .commit_indexes()
            .find(|&index| world.git.commits[index].amends == Some(amended))?;
        world.git.id_of(CommitRef::Session(index)).filter(|&id| {
            world
                .context
                .repository
                .as_ref()
                .is_some_and(|repository| repository.has(id))
        })
    }

    /// The file that a blob was: found by its hash, or else by lines that were seen in only one file.
    pub fn name_of(
        &self,
        blob: Id,
        size: usize,
        read: impl FnOnce() -> Option<Vec<u8>>,
    ) -> Option<String> {
        if let Some(name) = self.contents.get(&blob) {
            return Some(name.clone());
        }
        let same_size = self.by_size.get(&size).map_or(&[][..], Vec::as_slice);
        let bytes = if same_size.is_empty() && self.partly_seen.is_empty() {
            None
        } else {
            read()
        }?;
        let mut versions = same_size.iter().rev().take(MOST_OF_ONE_SIZE);
        if let Some((name, ..)) =
            versions.find(|(_, versions, at)| versions.bytes(*at).as_ref() == Some(&bytes))
        {
            return Some((*name).to_owned());
        }
        let text = String::from_utf8(bytes).ok()?;
        let mut fitting = self
            .partly_seen
            .iter()
            .filter(|(_, fragments)| fragments.fit(&text));
        fitting
            .next()
            .filter(|_| fitting.next().is_none())
            .map(|(path, _)| path.clone())
    }
}
