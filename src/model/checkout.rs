//! HEAD, the index, the stash and the commits that the sessions made.

use std::collections::BTreeMap;
use std::sync::Arc;

use rpds::VectorSync;

use super::entry::{Body, Cause, Doubt, Entry};
use super::tree::{Base, Cloud, Reach, Tree};
use super::world::World;
use crate::evidence::Stamp;
use crate::git::object::{Commit, Id};
use crate::paths::AbsPath;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Revision {
    /// A commit that the repository has.
    Real(Id),
    /// An index into `Checkout::commits`.
    Made(usize),
    /// No commit yet, after `git init`.
    Unborn,
    #[default]
    Unknown,
}

#[derive(Clone, Debug, Default)]
pub struct Checkout {
    /// `None` when HEAD is detached, or nothing names the branch.
    pub branch: Option<String>,
    pub head: Revision,
    /// No id or reflog shows the starting commit: it was picked by its time.
    pub guessed: bool,
    pub index: Tree,
    /// Where the sessions left each branch that is not checked out.
    pub branches: BTreeMap<String, Revision>,
    /// What `git checkout -` and `ORIG_HEAD` mean.
    pub previous: Option<String>,
    pub original_head: Revision,
    /// Newest last.
    pub stashes: Vec<Stash>,
    pub commits: VectorSync<Arc<MadeCommit>>,
    /// `user.name` and the like, as commands set or printed them.
    pub config: BTreeMap<String, String>,
    /// Other repositories and worktrees that commands made. Git commands in them are not ours.
    pub others: Vec<AbsPath>,
}

#[derive(Clone, Debug)]
pub struct Stash {
    pub files: Vec<Stashed>,
    pub stamp: Arc<Stamp>,
}

#[derive(Clone, Debug)]
pub struct Stashed {
    pub path: AbsPath,
    pub head: Entry,
    pub staged: Entry,
    pub work: Entry,
}

#[derive(Clone, Debug)]
pub struct MadeCommit {
    pub parent: Revision,
    /// The commit that `--amend` replaced, whose author it keeps.
    pub amends: Option<Revision>,
    pub tree: Tree,
    pub message: String,
    /// Names and dates that the command chose: `author`, `author_date`, `committer`, `committer_date`.
    pub chosen: BTreeMap<&'static str, String>,
    /// Why its id cannot be found again, where the command already shows that.
    pub obstacle: Option<String>,
    pub stamp: Arc<Stamp>,
    /// Its id, or the start of it, as some output showed it.
    pub printed: Option<String>,
    pub proof: Proof,
}

#[derive(Clone, Debug)]
pub enum Proof {
    None,
    /// The repository still has it.
    Found(Id),
    /// These bytes hash to the id that was printed, for it or for a descendant.
    Rebuilt(Id, Arc<Commit>),
}

impl Checkout {
    pub fn id_of(&self, revision: Revision) -> Option<Id> {
        match revision {
            Revision::Real(id) => Some(id),
            Revision::Made(index) => match self.commits[index].proof {
                Proof::Found(id) | Proof::Rebuilt(id, _) => Some(id),
                Proof::None => None,
            },
            Revision::Unborn | Revision::Unknown => None,
        }
    }

    pub fn add_commit(&mut self, commit: MadeCommit) -> Revision {
        self.commits.push_back_mut(Arc::new(commit));
        Revision::Made(self.commits.len() - 1)
    }

    pub fn update_commit(&mut self, index: usize, update: impl FnOnce(&mut MadeCommit)) {
        self.commits.get_mut(index).map(|commit| update(Arc::make_mut(commit)));
    }

    /// The made commits from `revision` back, newest first.
    pub fn made_line(&self, revision: Revision) -> impl Iterator<Item = usize> {
        let made = |revision: Revision| if let Revision::Made(index) = revision { Some(index) } else { None };
        std::iter::successors(made(revision), move |&index| made(self.commits[index].parent))
    }

    /// Notes where the branch that is being left stands, and takes up another.
    pub fn change_branch(&mut self, branch: Option<String>) {
        if let Some(left) = self.branch.take() {
            self.branches.insert(left.clone(), self.head);
            self.previous = Some(left);
        }
        branch.as_ref().map(|branch| self.branches.remove(branch));
        self.branch = branch;
    }
}

impl World {
    pub fn tree_of(&self, revision: Revision) -> Tree {
        match revision {
            Revision::Real(id) => Tree::of(Base::Commit(id)),
            Revision::Made(index) => self.git.commits[index].tree.clone(),
            Revision::Unborn => Tree::of(Base::Empty),
            Revision::Unknown => Tree::of(Base::Unknown),
        }
    }

    pub fn head_tree(&self) -> Tree {
        self.tree_of(self.git.head)
    }

    pub fn parent_of(&self, revision: Revision) -> Revision {
        let real = |id: Id| Some(Revision::Real(*self.setting.repository.as_ref()?.commit(id)?.parents.first()?));
        match revision {
            Revision::Real(id) => real(id).unwrap_or(Revision::Unknown),
            Revision::Made(index) => self.git.commits[index].parent,
            Revision::Unborn | Revision::Unknown => Revision::Unknown,
        }
    }

    /// The commit with this id or start of an id.
    pub fn revision_with_id(&self, digits: &str) -> Option<Revision> {
        let has_id = |index: &usize| {
            let printed = self.git.commits[*index].printed.as_ref();
            printed.is_some_and(|printed| printed.starts_with(digits) || digits.starts_with(printed))
                || self.git.id_of(Revision::Made(*index)).is_some_and(|id| id.starts_with(digits))
        };
        let made = (0..self.git.commits.len()).rfind(has_id).filter(|_| digits.len() >= 4).map(Revision::Made);
        made.or_else(|| self.setting.repository.as_ref()?.expand_commit(digits).map(Revision::Real))
    }

    /// Starts from a clean checkout of `revision`.
    pub fn start_at(&mut self, revision: Revision) {
        self.git.head = revision;
        self.git.index = self.tree_of(revision);
        let tree = self.tree_of(revision);
        (self.work.base, self.work.clouds) = (tree.base, tree.clouds);
    }

    /// The tracked and untracked files that differ from HEAD, ignored ones aside.
    pub fn uncommitted(&self) -> Vec<AbsPath> {
        let head = self.head_tree();
        let is_ignored =
            |path: &AbsPath| !self.git.index.get(&self.setting, path).exists() && self.is_ignored(path, false);
        self.work.differences(&head, &self.setting).into_iter().filter(|path| !is_ignored(path)).collect()
    }

    /// What a tree has at `path`, to put on the disk.
    pub fn checked_out(&self, tree: &Tree, path: &AbsPath) -> Entry {
        let entry = tree.get(&self.setting, path);
        match (&entry.body, self.first_seen.get(path)) {
            (Body::Unlisted, _) => Entry::of(Body::Absent),
            (Body::Unseen, Some(first)) if !first.exists() => first.clone(),
            (Body::Unseen, Some(first)) => {
                let doubt = self.new_doubt(
                    "git restored it from a commit that is not at hand; this is how it was first seen",
                    Cause::Other,
                );
                Entry { doubt: Some(doubt), revision: 0, confirmed: false, ..first.clone() }
            }
            _ => entry,
        }
    }

    /// Moves HEAD as `git checkout` does: files without local changes follow it, and the others stay.
    pub fn move_head(&mut self, target: Revision) {
        let setting = self.setting.clone();
        let (old, new) = (self.head_tree(), self.tree_of(target));
        let staged = self.git.index.differences(&old, &setting);
        let index = std::mem::replace(&mut self.git.index, new.clone());
        for path in staged {
            self.git.index.changes.insert_mut(path.clone(), index.get(&setting, &path));
        }
        let paths = self
            .work
            .changes_in(&setting.top)
            .chain(new.changes_in(&setting.top))
            .chain(old.changes_in(&setting.top))
            .map(|(path, _)| path.clone());
        for path in paths.filter(|path| setting.in_checkout(path).is_some()).collect::<std::collections::BTreeSet<_>>()
        {
            let (work, was, becomes) = (self.get(&path), old.get(&setting, &path), new.get(&setting, &path));
            let unchanged = was.same_as(&becomes)
                && (was.body == Body::Unseen) == (becomes.body == Body::Unseen)
                && old.base == new.base;
            // A file that was only in doubt may well have had no local change.
            if (work.same_as(&was) || (work.bytes().is_some() && work.body == was.body))
                && !unchanged
                && !(work.same_as(&becomes) && becomes.bytes().is_some())
            {
                let taken = self.checked_out(&new, &path);
                self.set(
                    &path,
                    if let Some(doubt) = work.doubt.as_ref().filter(|_| !work.same_as(&was)) {
                        taken.doubted(doubt)
                    } else {
                        taken
                    },
                );
            } else if !self.work.changes.contains_key(&path) {
                self.work.changes.insert_mut(path, work);
            }
        }
        let committed = |cloud: &&Cloud| old.clouds.iter().any(|other| Arc::ptr_eq(&other.doubt, &cloud.doubt));
        let clouds =
            self.work.clouds.iter().filter(|cloud| !committed(cloud)).chain(new.clouds.iter()).cloned().collect();
        (self.work.base, self.work.clouds) = (new.base, Arc::new(clouds));
        self.git.head = target;
    }

    /// A stand-in for a commit that we know little of: like HEAD, with doubt on what it may have changed.
    pub fn unknown_commit(
        &mut self,
        message: &str,
        doubt: &Arc<Doubt>,
        may_differ: Option<&dyn Fn(&AbsPath) -> bool>,
    ) -> Revision {
        let mut tree = self.head_tree();
        let paths = tree.files_in(&self.setting, &self.setting.top);
        let known = self
            .work
            .changes_in(&self.setting.top)
            .filter(|(_, entry)| entry.revision == 0 && entry.exists())
            .map(|(path, _)| path.clone());
        let changed: Vec<AbsPath> = match may_differ {
            Some(may_differ) => paths.into_iter().chain(known).filter(|path| may_differ(path)).collect(),
            None => tree.changes.keys().cloned().chain(known).collect(),
        };
        for path in changed {
            let (committed, work) = (tree.get(&self.setting, &path), self.get(&path));
            // A later sighting may have taught us more about the same content.
            let best = if work.same_as(&committed) { work } else { committed };
            if best.exists() {
                tree.changes.insert_mut(path, best.doubted(doubt));
            }
        }
        if may_differ.is_none() {
            tree.add_cloud(Cloud { reach: Reach::all_of(self.setting.top.clone()), doubt: doubt.clone() });
        }
        self.git.add_commit(MadeCommit {
            parent: self.git.head,
            amends: None,
            tree,
            message: format!("{message}\n"),
            chosen: BTreeMap::new(),
            obstacle: Some(doubt.reason.clone()),
            stamp: self.now.clone(),
            printed: None,
            proof: Proof::None,
        })
    }
}
