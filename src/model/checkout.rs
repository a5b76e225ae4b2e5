//! HEAD, the index, the stash and the commits that the sessions made.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rpds::VectorSync;

use super::entry::{Assumed, Body, Doubt, Entry};
use super::tree::{Base, Cloud, Reach, Tree};
use super::world::World;
use crate::evidence::Stamp;
use crate::git::object::{Commit, Id, mode};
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
    /// Branches that a command deleted. They stay in `branches`, since their work may be wanted back.
    pub deleted: BTreeSet<String>,
    pub interrupted: Option<Interrupted>,
}

/// A merge, pick or rebase that git has stopped in.
#[derive(Clone, Debug)]
pub struct Interrupted {
    /// Where `--abort` goes back to.
    pub start: Revision,
    /// The second parent and the message of the commit that will conclude it.
    pub merges: Option<Revision>,
    pub message: Option<String>,
    /// It has several steps. We cannot tell which one git is at, so HEAD already stands at the last.
    pub is_rebase: bool,
    /// The files that are in doubt until it ends.
    pub unsettled: BTreeSet<AbsPath>,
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
    /// The second parent of a merge.
    pub merges: Option<Revision>,
    /// The sessions did not make it: it stands in for a commit that they checked out.
    pub foreign: bool,
    /// The commit whose author it keeps: the one that `--amend` replaced, or that a rebase or a pick copied.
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

impl MadeCommit {
    pub fn new(parent: Revision, tree: Tree, message: String, stamp: Arc<Stamp>) -> Self {
        let (merges, amends, obstacle, printed) = (None, None, None, None);
        Self {
            parent,
            merges,
            foreign: false,
            amends,
            tree,
            message,
            chosen: BTreeMap::new(),
            obstacle,
            stamp,
            printed,
            proof: Proof::None,
        }
    }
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

    /// Takes back the commits from this index on, which were added only to work out a result.
    pub fn forget_commits_from(&mut self, index: usize) {
        while self.commits.len() > index {
            self.commits.drop_last_mut();
        }
    }

    pub fn update_commit(&mut self, index: usize, update: impl FnOnce(&mut MadeCommit)) {
        if let Some(commit) = self.commits.get_mut(index) {
            update(Arc::make_mut(commit));
        }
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
        if let Some(branch) = &branch {
            self.branches.remove(branch);
            self.deleted.remove(branch);
        }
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

    /// Whether the index has `path`. `None` where nothing shows that.
    pub fn is_tracked(&self, path: &AbsPath) -> Option<bool> {
        self.is_in(&self.git.index, path)
    }

    pub fn is_in(&self, tree: &Tree, path: &AbsPath) -> Option<bool> {
        let entry = tree.get(&self.setting, path);
        if entry.body != Body::Unseen {
            return Some(entry.exists());
        }
        let is_new = entry.doubt.is_none() && self.first_seen.get(path).is_some_and(Entry::is_absent);
        (is_new || self.is_ignored(path, false)).then_some(false)
    }

    /// Whether `path` is in a submodule, or in a repository or worktree that a command made.
    pub fn is_in_other_repository(&self, path: &AbsPath) -> bool {
        let in_submodule = || {
            let Base::Commit(commit) = self.work.base else { return None };
            Some(self.setting.repository.as_ref()?.entry(commit, self.setting.in_checkout(path)?)?.0 == mode::SUBMODULE)
        };
        self.git.others.iter().any(|other| path.is_within(other)) || in_submodule() == Some(true)
    }

    /// Tells the index and HEAD what sightings have since shown of the files that they took from the disk.
    pub fn share_what_was_learned(&mut self) {
        let share = |tree: &mut Tree| {
            let unsure = tree.changes.iter().filter(|(_, own)| own.revision > 0 && own.sure_bytes().is_none());
            let better = |(path, own): (&AbsPath, &Entry)| {
                let work =
                    self.work.changes.get(path).filter(|work| work.revision == own.revision && work.confirmed)?;
                Some((path.clone(), work.clone()))
            };
            let learned: Vec<_> = unsure.filter_map(better).collect();
            learned.into_iter().for_each(|(path, entry)| tree.changes.insert_mut(path, entry));
        };
        share(&mut self.git.index);
        if let Revision::Made(index) = self.git.head
            && self.git.id_of(self.git.head).is_none()
        {
            self.git.update_commit(index, |commit| share(&mut commit.tree));
        }
    }

    /// Doubts what the index, HEAD and the stash would hold otherwise if git stood as it does in `other`.
    pub fn doubt_git_differences(&mut self, other: &Self, doubt: &Arc<Doubt>) {
        let setting = self.setting.clone();
        let doubt_in = |tree: &mut Tree, others: &Tree| {
            for path in tree.differences(others, &setting) {
                let (own, others) = (tree.get(&setting, &path), others.get(&setting, &path));
                if own.body != others.body || own.mode != others.mode {
                    tree.changes.insert_mut(path, own.doubted(doubt));
                }
            }
        };
        doubt_in(&mut self.git.index, &other.git.index);
        if let Revision::Made(index) = self.git.head
            && index >= other.git.commits.len()
        {
            self.git.update_commit(index, |commit| doubt_in(&mut commit.tree, &other.head_tree()));
        }
        for stash in self.git.stashes.iter_mut().skip(other.git.stashes.len()) {
            stash.files.iter_mut().for_each(|file| file.work = file.work.doubted(doubt));
        }
        if self.work.base != other.work.base {
            let differing = Tree::of(self.work.base).candidates(&Tree::of(other.work.base), &setting);
            for path in differing {
                if !self.work.changes.contains_key(&path) {
                    self.doubt(&path, doubt);
                }
            }
        }
    }

    /// A stand-in for a commit that the sessions did not make, and that is not at hand.
    pub fn foreign_commit(&mut self, name: &str, doubt: &Arc<Doubt>) -> Revision {
        let stand_in = self.unknown_commit(name, doubt, None);
        self.git.update_commit(self.git.commits.len() - 1, |commit| {
            (commit.parent, commit.foreign) = (Revision::Unknown, true)
        });
        stand_in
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
        // Git writes a missing file again if the new commit changes it.
        let may_come_back = |path: &AbsPath, entry: &Entry| {
            entry.body == Body::Absent && entry.revision > 0 && self.is_in(&tree, path).is_none()
        };
        let known = self
            .work
            .changes_in(&self.setting.top)
            .filter(|(path, entry)| (entry.revision == 0 && entry.exists()) || may_come_back(path, entry))
            .map(|(path, _)| path.clone());
        let changed: Vec<AbsPath> = match may_differ {
            Some(may_differ) => paths
                .into_iter()
                .chain(tree.changes.keys().cloned())
                .chain(known)
                .filter(|path| may_differ(path))
                .collect(),
            None => tree.changes.keys().cloned().chain(known).collect(),
        };
        for path in changed {
            let (committed, work) = (tree.get(&self.setting, &path), self.get(&path));
            // A later sighting may have taught us more about the same content.
            let best = if work.same_as(&committed) { work } else { committed };
            let assumed = Assumed { mode: true, ..best.assumed };
            tree.changes.insert_mut(path, Entry { assumed, ..best.doubted(doubt) });
        }
        if may_differ.is_none() {
            tree.add_cloud(Cloud { reach: Reach::all_of(self.setting.top.clone()), doubt: doubt.clone() });
        }
        let commit = MadeCommit::new(self.git.head, tree, format!("{message}\n"), self.now.clone());
        self.git.add_commit(MadeCommit { obstacle: Some(doubt.reason.clone()), ..commit })
    }
}
