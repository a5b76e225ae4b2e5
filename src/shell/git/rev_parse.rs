//! What a name such as `main~2` stood for when the command ran.

use std::collections::{BTreeSet, HashSet};

use super::Git;
use crate::base::limits::HISTORY_COMMITS;
use crate::base::text::{among, pattern};
use crate::git::object::Id;
use crate::model::checkout::CommitIndex;
use crate::model::checkout::CommitRef;

#[derive(Clone, Copy)]
pub struct Resolved {
    pub commit: CommitRef,
    /// No reflog tells where the ref stood: the commit was picked by its time.
    pub guessed: bool,
}

impl Resolved {
    pub fn sure(revision: CommitRef) -> Self {
        Self {
            commit: revision,
            guessed: false,
        }
    }
}

impl Git<'_, '_> {
    /// `None` if nothing at hand tells. `CommitRef::Unknown` is the commit that the sessions started from.
    pub(super) fn resolve(&self, word: &str) -> Option<Resolved> {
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
        let git = &self.world().git;
        let short = name.strip_prefix("refs/heads/").unwrap_or(name);
        match short {
            _ if among(short, "HEAD @ HEAD@{0}") || git.branch.as_deref() == Some(short) => {
                Some(Resolved::sure(git.head))
            }
            "ORIG_HEAD" => Some(Resolved::sure(git.original_head))
                .filter(|_| git.original_head != CommitRef::Unknown),
            "MERGE_HEAD" => git.interrupted.as_ref()?.merges.map(Resolved::sure),
            "-" | "@{-1}" => self.resolve_name(
                git.previous
                    .as_ref()
                    .filter(|previous| !among(previous, "- @{-1}"))?,
            ),
            "@{u}" | "@{upstream}" => self.resolve_ref(&format!("origin/{}", git.branch.as_ref()?)),
            _ => self.resolve_branch(short).or_else(|| {
                let by_id = pattern!("^[0-9a-f]{4,64}$")
                    .is_match(name)
                    .then(|| self.world().commit_with_id(name));
                by_id
                    .flatten()
                    .map(Resolved::sure)
                    .or_else(|| self.resolve_ref(name))
            }),
        }
    }

    /// A branch that the sessions left, unless its reflog shows that someone has moved it on since.
    fn resolve_branch(&self, name: &str) -> Option<Resolved> {
        let git = &self.world().git;
        let left = *git
            .branches
            .get(name)
            .filter(|_| !git.deleted.contains(name))?;
        let moved_on = || {
            let (repository, id) = (self.repository()?, git.id_of(left)?);
            let logged = self.logged(&format!("refs/heads/{name}"))?;
            (logged != id && repository.contains(logged, id)).then(|| self.known_as(logged))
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
        let id = known.or_else(|| repository.ref_at(full, self.world().now.started.timestamp()))?;
        Some(Resolved {
            commit: self.known_as(id),
            guessed: known.is_none(),
        })
    }

    /// Where the reflog puts a ref, leaving out what this very call did to it.
    fn logged(&self, name: &str) -> Option<Id> {
        let (repository, now) = (self.repository()?, &self.world().now);
        let moves_branches = pattern!(r"\b(?:commit|merge|pull|rebase|reset|cherry-pick|revert)\b")
            .is_match(&self.shell.record.text);
        let before = (name.starts_with("refs/heads/") && moves_branches)
            .then(|| repository.logged_at(name, now.started.timestamp() - 1));
        before
            .flatten()
            .or_else(|| repository.logged_at(name, now.time.timestamp()))
    }

    /// A commit of the repository, as the one that a session made if it is that.
    pub(super) fn known_as(&self, id: Id) -> CommitRef {
        self.world()
            .commit_with_id(&id.to_string())
            .unwrap_or(CommitRef::Real(id))
    }

    pub(super) fn parents(&self, revision: CommitRef) -> Vec<CommitRef> {
        let git = &self.world().git;
        let real = git
            .id_of(revision)
            .and_then(|id| self.repository()?.commit(id));
        match (revision, real) {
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

    pub(super) fn message_of(&self, revision: CommitRef) -> Option<String> {
        match revision {
            CommitRef::Session(index) => Some(&self.world().git.commits[index])
                .filter(|commit| !commit.foreign)
                .map(|commit| commit.message.clone()),
            CommitRef::Real(id) => Some(self.repository()?.commit(id)?.message.clone()),
            CommitRef::Unborn | CommitRef::Unknown => None,
        }
    }

    /// The made commits that `revision` descends from, and the older commits that they rest on.
    fn ancestry(&self, revision: CommitRef) -> (BTreeSet<CommitIndex>, Vec<CommitRef>) {
        let (mut made, mut roots, mut pending) = (BTreeSet::new(), Vec::new(), vec![revision]);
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

    pub(super) fn merge_base(&self, one: CommitRef, other: CommitRef) -> Option<CommitRef> {
        let sides = [self.ancestry(one), self.ancestry(other)];
        let in_repository = self.repository().and_then(|repository| {
            let [ones, others] = sides.each_ref().map(|(made, roots)| {
                let revisions = made
                    .iter()
                    .map(|&index| CommitRef::Session(index))
                    .chain(roots.iter().copied());
                repository
                    .walk(revisions.filter_map(|revision| self.world().git.id_of(revision)))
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
    pub(super) fn line_between(&self, base: CommitRef, tip: CommitRef) -> Option<Vec<CommitRef>> {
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

    pub(super) fn is_same_commit(&self, one: CommitRef, other: CommitRef) -> bool {
        let git = &self.world().git;
        one == other
            || git
                .id_of(one)
                .is_some_and(|id| git.id_of(other) == Some(id))
    }

    /// The commit that git said HEAD had moved to.
    pub(super) fn announced_head(&self) -> Option<CommitRef> {
        let ids: Vec<_> = pattern!(r"(?m)^HEAD is now at ([0-9a-f]{7,64})\b")
            .captures_iter(self.output())
            .collect();
        let is_ours = ids.len() == 1 && self.is_only_run() && !self.is_quiet();
        self.world()
            .commit_with_id(&ids.first().filter(|_| is_ours)?[1])
    }

    /// The commit that a word names, or a doubted stand-in for one that is not at hand.
    pub(super) fn resolve_or_stand_in(&mut self, word: &str) -> Resolved {
        self.resolve(word).unwrap_or_else(|| {
            let doubt = self.doubt("took it from a commit that is not at hand");
            Resolved::sure(self.shell.world.foreign_commit(word, &doubt))
        })
    }

    /// Whether a word before any `--` is a revision and not a path.
    pub(super) fn is_revision(&self, word: &str) -> bool {
        let path = self.shell.path(word);
        let is_there = self.world().get(&path).exists()
            || self.staged(&path).exists()
            || self.world().is_folder(&path) == Some(true);
        let looks_like_a_file = pattern!(r"^[./:]|\.[A-Za-z]\w*$|[*?]|/$").is_match(word);
        let is_range = pattern!(r"[^./]\.\.\.?(?:[^/]|$)").is_match(word);
        is_range || self.resolve(word).is_some() || !(is_there || looks_like_a_file)
    }
}
