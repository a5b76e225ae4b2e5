//! What a name such as `main~2` stood for when the command ran, and how commits are related.

use std::collections::{BTreeSet, HashSet};

use crate::base::limits::HISTORY_COMMITS;
use crate::base::text::pattern;
use crate::git::object::Id;
use crate::git::repository::Repository;
use crate::model::checkout::{CommitIndex, CommitRef};
use crate::model::world::World;

#[derive(Clone, Copy)]
pub struct Resolved {
    pub commit: CommitRef,
    /// No reflog tells where the ref stood: the commit was picked by its time.
    pub guessed: bool,
}

impl Resolved {
    pub fn sure(commit_ref: CommitRef) -> Self {
        Self {
            commit: commit_ref,
            guessed: false,
        }
    }
}

/// A read-only view of the commits and refs at the moment of one call.
pub struct History<'a> {
    world: &'a World,
    /// The whole shell command of the call.
    script: &'a str,
}

impl<'a> History<'a> {
    pub fn new(world: &'a World, script: &'a str) -> Self {
        Self { world, script }
    }

    fn repository(&self) -> Option<&Repository> {
        self.world.context.repository.as_deref()
    }

    /// Like `resolve`, but `None` where the commit would be a guess.
    pub fn resolve_exactly(&self, word: &str) -> Option<CommitRef> {
        self.resolve(word)
            .filter(|found| !found.guessed)
            .map(|found| found.commit)
    }

    /// `None` if neither the model nor the repository knows the name. `CommitRef::Unknown` is the
    /// commit that the sessions started from.
    pub fn resolve(&self, word: &str) -> Option<Resolved> {
        let (name, steps) = word.split_at(word.find(['~', '^']).unwrap_or(word.len()));
        let mut found = self.resolve_name(name)?;
        let steps = steps
            .strip_suffix("^{commit}")
            .or_else(|| steps.strip_suffix("^{}"))
            .unwrap_or(steps);
        if !pattern!(r"^(?:[~^]\d*)*$").is_match(steps) {
            return None;
        }
        for step in pattern!(r"([~^])(\d*)").captures_iter(steps) {
            let number = if step[2].is_empty() {
                1
            } else {
                step[2]
                    .parse()
                    .ok()
                    .filter(|&number| number < HISTORY_COMMITS)?
            };
            let (times, parent) = if &step[1] == "~" || number == 0 {
                (number, 0)
            } else {
                (1, number - 1)
            };
            for _ in 0..times {
                found.commit = *self.parents(found.commit).get(parent)?;
            }
        }
        Some(found)
    }

    fn resolve_name(&self, name: &str) -> Option<Resolved> {
        let git = &self.world.git;
        let short = name.strip_prefix("refs/heads/").unwrap_or(name);
        match short {
            _ if matches!(short, "HEAD" | "@" | "HEAD@{0}")
                || git.branch.as_deref() == Some(short) =>
            {
                Some(Resolved::sure(git.head))
            }
            "ORIG_HEAD" => Some(Resolved::sure(git.original_head))
                .filter(|_| git.original_head != CommitRef::Unknown),
            "MERGE_HEAD" => git.interrupted.as_ref()?.merges.map(Resolved::sure),
            "-" | "@{-1}" => self.resolve_name(
                git.previous
                    .as_ref()
                    .filter(|previous| !matches!(previous.as_str(), "-" | "@{-1}"))?,
            ),
            "@{u}" | "@{upstream}" => self.resolve_ref(&format!("origin/{}", git.branch.as_ref()?)),
            _ => self.resolve_branch(short).or_else(|| {
                let by_id = pattern!("^[0-9a-f]{4,64}$")
                    .is_match(name)
                    .then(|| self.world.commit_with_id(name));
                by_id
                    .flatten()
                    .map(Resolved::sure)
                    .or_else(|| self.resolve_ref(name))
            }),
        }
    }

    /// Where the sessions left a branch, or a later commit if its reflog shows that someone moved
    /// it.
    fn resolve_branch(&self, name: &str) -> Option<Resolved> {
        let git = &self.world.git;
        let left = *git
            .branches
            .get(name)
            .filter(|_| !git.deleted.contains(name))?;
        let moved_on = || {
            let (repository, id) = (self.repository()?, git.id_of(left)?);
            let name = format!("refs/heads/{name}");
            let logged = self.logged(&name)?;
            let at_last_reset = || repository.logged_at(&name, git.last_reset?.timestamp());
            (logged != id && at_last_reset() != Some(logged) && repository.contains(logged, id))
                .then(|| self.known_as(logged))
        };
        Some(Resolved::sure(moved_on().unwrap_or(left)))
    }

    fn resolve_ref(&self, name: &str) -> Option<Resolved> {
        let repository = self.repository()?;
        let full = repository
            .named_ref(name)
            .or_else(|| Some(repository.branch_ref(name)?.0))?;
        let tag = full
            .starts_with("refs/tags/")
            .then(|| repository.refs[full])
            .filter(|&id| repository.commit(id).is_some());
        let known = tag.or_else(|| self.logged(full));
        let id = known.or_else(|| repository.ref_at(full, self.world.now.started.timestamp()))?;
        Some(Resolved {
            commit: self.known_as(id),
            guessed: known.is_none(),
        })
    }

    /// Where the reflog puts a ref, leaving out what this very call did to it.
    fn logged(&self, name: &str) -> Option<Id> {
        let (repository, now) = (self.repository()?, &self.world.now);
        let moves_branches = pattern!(r"\b(?:commit|merge|pull|rebase|reset|cherry-pick|revert)\b")
            .is_match(self.script);
        let before = (name.starts_with("refs/heads/") && moves_branches)
            .then(|| repository.logged_at(name, now.started.timestamp() - 1));
        before
            .flatten()
            .or_else(|| repository.logged_at(name, now.time.timestamp()))
    }

    /// The session commit that has this id, or else the repository's commit.
    pub fn known_as(&self, id: Id) -> CommitRef {
        self.world
            .commit_with_id(&id.to_string())
            .unwrap_or(CommitRef::Real(id))
    }

    pub fn parents(&self, commit_ref: CommitRef) -> Vec<CommitRef> {
        let git = &self.world.git;
        let real = git
            .id_of(commit_ref)
            .and_then(|id| self.repository()?.commit(id));
        match (commit_ref, real) {
            (CommitRef::Session(index), _) if git.commits[index].foreign => Vec::new(),
            (CommitRef::Session(index), _) => {
                let commit = &git.commits[index];
                [commit.parent]
                    .into_iter()
                    .filter(|&parent| parent != CommitRef::Unborn)
                    .chain(commit.merges)
                    .collect()
            }
            (_, Some(commit)) => commit.parents.iter().map(|&id| self.known_as(id)).collect(),
            _ => Vec::new(),
        }
    }

    pub fn message_of(&self, commit_ref: CommitRef) -> Option<String> {
        match commit_ref {
            CommitRef::Session(index) => Some(&self.world.git.commits[index])
                .filter(|commit| !commit.foreign)
                .map(|commit| commit.message.clone()),
            CommitRef::Real(id) => Some(self.repository()?.commit(id)?.message.clone()),
            CommitRef::Unborn | CommitRef::Unknown => None,
        }
    }

    /// The session commits that `commit_ref` descends from, and the other commits where those lines
    /// end.
    fn ancestry(&self, commit_ref: CommitRef) -> (BTreeSet<CommitIndex>, Vec<CommitRef>) {
        let (mut made, mut roots, mut pending) = (BTreeSet::new(), Vec::new(), vec![commit_ref]);
        while let Some(next) = pending.pop() {
            match next {
                CommitRef::Session(index) if made.insert(index) => {
                    pending.extend(self.parents(next))
                }
                CommitRef::Session(_) => {}
                _ => roots.push(next),
            }
        }
        (made, roots)
    }

    pub fn merge_base(&self, one: CommitRef, other: CommitRef) -> Option<CommitRef> {
        let sides = [self.ancestry(one), self.ancestry(other)];
        let in_repository = self.repository().and_then(|repository| {
            let [ones, others] = sides.each_ref().map(|(made, roots)| {
                let revisions = made
                    .iter()
                    .map(|&index| CommitRef::Session(index))
                    .chain(roots.iter().copied());
                repository
                    .walk(revisions.filter_map(|commit_ref| self.world.git.id_of(commit_ref)))
                    .take(HISTORY_COMMITS)
                    .map(|(id, _)| id)
            });
            let ones: HashSet<Id> = ones.collect();
            others
                .into_iter()
                .find(|id| ones.contains(id))
                .map(|id| self.known_as(id))
        });
        let made = sides[0].0.intersection(&sides[1].0).copied().max();
        let from_start = sides
            .iter()
            .all(|(_, roots)| roots.contains(&CommitRef::Unknown));
        match (made, in_repository) {
            (Some(index), Some(CommitRef::Session(found))) => {
                Some(CommitRef::Session(index.max(found)))
            }
            (Some(index), _) => Some(CommitRef::Session(index)),
            (None, found) => found.or(from_start.then_some(CommitRef::Unknown)),
        }
    }

    /// The commits after `base` up to `tip`, oldest first. `None` unless they form a line.
    pub fn line_between(&self, base: CommitRef, tip: CommitRef) -> Option<Vec<CommitRef>> {
        let (mut line, mut at) = (Vec::new(), tip);
        while !self.is_same_commit(at, base) {
            line.push(at);
            let [parent] = self.parents(at)[..] else {
                return None;
            };
            at = Some(parent).filter(|_| line.len() < HISTORY_COMMITS)?;
        }
        line.reverse();
        Some(line)
    }

    pub fn is_same_commit(&self, one: CommitRef, other: CommitRef) -> bool {
        let git = &self.world.git;
        one == other
            || git
                .id_of(one)
                .is_some_and(|id| git.id_of(other) == Some(id))
    }
}
