//! HEAD, the index, the stash and the commits that the sessions made.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rpds::{RedBlackTreeMapSync, VectorSync};

use super::entry::{Assumed, Body, Doubt, Entry};
use super::tree::{Base, PathScope, PendingDoubt, Tree};
use super::world::World;
use crate::base::paths::AbsPath;
use crate::facts::reason::{GitReason, Reason};
use crate::facts::{CallContext, Time};
use crate::git::attributes::Eol;
use crate::git::object::{Commit, Id, mode};

/// The position of a commit in `Checkout::commits`. A commit that was added later compares greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CommitIndex(usize);

impl CommitIndex {
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

impl std::ops::Index<CommitIndex> for VectorSync<Arc<SessionCommit>> {
    type Output = Arc<SessionCommit>;

    fn index(&self, index: CommitIndex) -> &Self::Output {
        &self[index.0]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CommitRef {
    /// A commit that the repository has.
    Real(Id),
    /// A commit that a session made.
    Session(CommitIndex),
    /// No commit yet, after `git init`.
    Unborn,
    #[default]
    Unknown,
}

#[derive(Clone, Debug, Default)]
pub struct Checkout {
    /// `None` when HEAD is detached, or nothing names the branch.
    pub branch: Option<String>,
    pub head: CommitRef,
    /// No id or reflog shows the starting commit: it was picked by its time.
    pub guessed: bool,
    pub index: Tree,
    /// Where the sessions left each branch that is not checked out.
    pub branches: RedBlackTreeMapSync<String, CommitRef>,
    /// What `git checkout -` and `ORIG_HEAD` mean.
    pub previous: Option<String>,
    pub original_head: CommitRef,
    /// When a command last set a branch to another commit, which may be an older one.
    pub last_reset: Option<Time>,
    /// Newest last.
    pub stashes: Vec<Stash>,
    pub commits: VectorSync<Arc<SessionCommit>>,
    /// `user.name` and the like, as commands set or printed them.
    pub config: BTreeMap<String, String>,
    /// The authors and committers that git's output named, as `Name <address>`, latest first.
    pub seen_authors: Vec<String>,
    /// Other repositories and worktrees that commands made. Git commands in them are not ours.
    pub others: Vec<AbsPath>,
    /// Those of `others` that are worktrees of this repository, and so share its stash.
    pub worktrees: Vec<AbsPath>,
    /// The line endings that git warned it would give each file.
    pub eol_warnings: RedBlackTreeMapSync<AbsPath, Eol>,
    /// Branches that a command deleted. They stay in `branches`, since their work may be wanted
    /// back.
    pub deleted: BTreeSet<String>,
    pub interrupted: Option<Interrupted>,
}

/// A merge, pick or rebase that git has stopped in.
#[derive(Clone, Debug)]
pub struct Interrupted {
    /// Where `--abort` goes back to.
    pub start: CommitRef,
    /// The second parent and the message of the commit that will conclude it.
    pub merges: Option<CommitRef>,
    pub message: Option<String>,
    /// It has several steps. We cannot tell which one git is at, so HEAD already stands at the
    /// last.
    pub is_rebase: bool,
    /// The files that are in doubt until it ends.
    pub unsettled: BTreeSet<AbsPath>,
}

#[derive(Clone, Debug)]
pub struct Stash {
    pub files: Vec<Stashed>,
    /// Staged files that its paths left out. Git leaves them in place, but saves them too.
    pub also_staged: Vec<Stashed>,
    /// The commit that it was made on. `None` for another worktree's, whose files are not known.
    pub head: Option<CommitRef>,
    pub call_context: Arc<CallContext>,
    /// A command elsewhere may have pushed or dropped a stash since, so its number is not sure.
    pub may_have_moved: bool,
}

#[derive(Clone, Debug)]
pub struct Stashed {
    pub path: AbsPath,
    pub head: Entry,
    pub staged: Entry,
    pub work: Entry,
}

#[derive(Clone, Debug)]
pub struct SessionCommit {
    pub parent: CommitRef,
    /// The second parent of a merge.
    pub merges: Option<CommitRef>,
    /// The sessions did not make it: it stands in for a commit that they checked out.
    pub foreign: bool,
    /// The commit whose author it keeps: the one that `--amend` replaced, or that a rebase or a
    /// pick copied.
    pub amends: Option<CommitRef>,
    pub tree: Tree,
    pub message: String,
    pub overrides: SignatureOverrides,
    /// Why its id cannot be found again, where the command already shows that.
    pub obstacle: Option<Reason>,
    pub call_context: Arc<CallContext>,
    /// Its id, or the start of it, as some output showed it.
    pub printed: Option<String>,
    /// How many more files its summary counted than `tree` changes.
    pub unseen_files: usize,
    pub proof: Proof,
}

/// The names and dates that a command set for its commit, as it spelled them.
#[derive(Clone, Debug, Default)]
pub struct SignatureOverrides {
    pub author: Option<String>,
    pub author_date: Option<String>,
    pub committer: Option<String>,
    pub committer_date: Option<String>,
}

impl SessionCommit {
    pub fn new(
        parent: CommitRef,
        tree: Tree,
        message: String,
        call_context: Arc<CallContext>,
    ) -> Self {
        let (merges, amends, obstacle, printed) = (None, None, None, None);
        Self {
            parent,
            merges,
            foreign: false,
            amends,
            tree,
            message,
            overrides: SignatureOverrides::default(),
            obstacle,
            call_context,
            printed,
            unseen_files: 0,
            proof: Proof::None,
        }
    }

    /// Whether it only stands in for the unknown result of a checkout, merge or pull.
    pub fn is_placeholder(&self) -> bool {
        let is_real = |reason: &Reason| matches!(reason, Reason::Git(GitReason::Obstacle(_)));
        self.obstacle
            .as_ref()
            .is_some_and(|reason| !is_real(reason))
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
    pub fn id_of(&self, revision: CommitRef) -> Option<Id> {
        match revision {
            CommitRef::Real(id) => Some(id),
            CommitRef::Session(index) => match self.commits[index].proof {
                Proof::Found(id) | Proof::Rebuilt(id, _) => Some(id),
                Proof::None => None,
            },
            CommitRef::Unborn | CommitRef::Unknown => None,
        }
    }

    pub fn add_commit(&mut self, commit: SessionCommit) -> CommitRef {
        let index = self.next_commit_index();
        self.commits.push_back_mut(Arc::new(commit));
        CommitRef::Session(index)
    }

    /// The index that the next added commit will get.
    pub fn next_commit_index(&self) -> CommitIndex {
        CommitIndex(self.commits.len())
    }

    /// The indexes of all session commits, oldest first.
    pub fn commit_indexes(&self) -> impl DoubleEndedIterator<Item = CommitIndex> + Clone + use<> {
        self.commit_indexes_from(CommitIndex(0))
    }

    /// The indexes of `first` and of every session commit added after it.
    pub fn commit_indexes_from(
        &self,
        first: CommitIndex,
    ) -> impl DoubleEndedIterator<Item = CommitIndex> + Clone + use<> {
        (first.0..self.commits.len()).map(CommitIndex)
    }

    /// Takes back the commits from this index on, which were added only to work out a result.
    pub fn forget_commits_from(&mut self, index: CommitIndex) {
        while self.commits.len() > index.0 {
            self.commits.drop_last_mut();
        }
    }

    pub fn update_commit(&mut self, index: CommitIndex, update: impl FnOnce(&mut SessionCommit)) {
        if let Some(commit) = self.commits.get_mut(index.0) {
            update(Arc::make_mut(commit));
        }
    }

    /// The session commits along the first parents of `revision`, newest first.
    pub fn made_line(&self, revision: CommitRef) -> impl Iterator<Item = CommitIndex> {
        let made = |revision: CommitRef| {
            if let CommitRef::Session(index) = revision {
                Some(index)
            } else {
                None
            }
        };
        std::iter::successors(made(revision), move |&index| {
            made(self.commits[index].parent)
        })
    }

    /// Remembers the tip of the current branch, and makes `branch` the current one.
    pub fn change_branch(&mut self, branch: Option<String>) {
        if let Some(left) = self.branch.take() {
            self.branches.insert_mut(left.clone(), self.head);
            self.previous = Some(left);
        }
        if let Some(branch) = &branch {
            self.branches.remove_mut(branch);
            self.deleted.remove(branch);
        }
        self.branch = branch;
    }
}

impl World {
    pub fn tree_of(&self, revision: CommitRef) -> Tree {
        match revision {
            CommitRef::Real(id) => Tree::of(Base::Commit(id)),
            CommitRef::Session(index) => self.git.commits[index].tree.clone(),
            CommitRef::Unborn => Tree::of(Base::Empty),
            CommitRef::Unknown => Tree::of(Base::Unknown),
        }
    }

    pub fn head_tree(&self) -> Tree {
        self.tree_of(self.git.head)
    }

    pub fn parent_of(&self, revision: CommitRef) -> CommitRef {
        let real = |id: Id| {
            Some(CommitRef::Real(
                *self
                    .context
                    .repository
                    .as_ref()?
                    .commit(id)?
                    .parents
                    .first()?,
            ))
        };
        match revision {
            CommitRef::Real(id) => real(id).unwrap_or(CommitRef::Unknown),
            CommitRef::Session(index) => self.git.commits[index].parent,
            CommitRef::Unborn | CommitRef::Unknown => CommitRef::Unknown,
        }
    }

    /// The commit with this id or start of an id.
    pub fn commit_with_id(&self, digits: &str) -> Option<CommitRef> {
        let has_id = |index: &CommitIndex| {
            let printed = self.git.commits[*index].printed.as_ref();
            printed
                .is_some_and(|printed| printed.starts_with(digits) || digits.starts_with(printed))
                || self
                    .git
                    .id_of(CommitRef::Session(*index))
                    .is_some_and(|id| id.starts_with(digits))
        };
        let made = self
            .git
            .commit_indexes()
            .rfind(has_id)
            .filter(|_| digits.len() >= 4)
            .map(CommitRef::Session);
        made.or_else(|| {
            self.context
                .repository
                .as_ref()?
                .expand_commit(digits)
                .map(CommitRef::Real)
        })
    }

    /// Starts from a clean checkout of `revision`.
    pub fn start_at(&mut self, revision: CommitRef) {
        self.git.head = revision;
        self.git.index = self.tree_of(revision);
        let tree = self.tree_of(revision);
        (self.work.base, self.work.pending_doubts) = (tree.base, tree.pending_doubts);
    }

    /// The tracked and untracked files that differ from HEAD, ignored ones aside.
    pub fn uncommitted(&self) -> Vec<AbsPath> {
        let head = self.head_tree();
        let is_ignored = |path: &AbsPath| {
            !self.git.index.get(&self.context, path).exists() && self.is_ignored(path)
        };
        self.work
            .differences(&head, &self.context)
            .into_iter()
            .filter(|path| !is_ignored(path))
            .collect()
    }

    /// Whether the index has `path`. `None` where nothing shows that.
    pub fn is_tracked(&self, path: &AbsPath) -> Option<bool> {
        self.is_in(&self.git.index, path)
    }

    /// Whether the index has `path` only if a command did what we are not sure of.
    pub fn may_be_untracked(&self, path: &AbsPath) -> bool {
        // A formatter's doubt is about the content alone.
        let doubt = self.git.index.get(&self.context, path).doubt;
        doubt.is_some_and(|doubt| !doubt.cause.is_formatter())
            && self.is_in(&self.head_tree(), path) != Some(true)
    }

    pub fn is_in(&self, tree: &Tree, path: &AbsPath) -> Option<bool> {
        let entry = tree.get(&self.context, path);
        if entry.body != Body::NoInformation {
            return Some(entry.exists());
        }
        let is_new =
            entry.doubt.is_none() && self.first_seen.get(path).is_some_and(Entry::is_absent);
        (is_new || self.is_ignored(path)).then_some(false)
    }

    /// Whether `path` is in a submodule, or in a repository or worktree that a command made.
    pub fn is_in_other_repository(&self, path: &AbsPath) -> bool {
        let in_submodule = || {
            let Base::Commit(commit) = self.work.base else {
                return None;
            };
            Some(
                self.context
                    .repository
                    .as_ref()?
                    .entry(commit, self.context.in_checkout(path)?)?
                    .0
                    == mode::SUBMODULE,
            )
        };
        self.git.others.iter().any(|other| path.is_within(other)) || in_submodule() == Some(true)
    }

    /// Doubts what the index, HEAD and the stash would hold otherwise if git stood as it does in
    /// `other`.
    pub fn doubt_git_differences(&mut self, other: &Self, doubt: &Arc<Doubt>) {
        let context = self.context.clone();
        let doubt_in = |tree: &mut Tree, others: &Tree| {
            for path in tree.differences(others, &context) {
                let (own, others) = (tree.get(&context, &path), others.get(&context, &path));
                if own.body != others.body || own.mode != others.mode {
                    tree.changes.insert_mut(path, own.doubted(doubt));
                }
            }
        };
        doubt_in(&mut self.git.index, &other.git.index);
        if let CommitRef::Session(index) = self.git.head
            && index >= other.git.next_commit_index()
        {
            self.git.update_commit(index, |commit| {
                doubt_in(&mut commit.tree, &other.head_tree())
            });
        }
        for stash in self.git.stashes.iter_mut().skip(other.git.stashes.len()) {
            stash
                .files
                .iter_mut()
                .for_each(|file| file.work = file.work.doubted(doubt));
        }
        if self.work.base != other.work.base {
            let differing =
                Tree::of(self.work.base).candidates(&Tree::of(other.work.base), &context);
            for path in differing {
                if !self.work.changes.contains_key(&path) {
                    self.doubt(&path, doubt);
                }
            }
        }
    }

    /// A stand-in for a commit that the sessions did not make, and that is not at hand.
    pub fn foreign_commit(&mut self, name: &str, doubt: &Arc<Doubt>) -> CommitRef {
        let stand_in = self.unknown_commit(name, doubt, None);
        self.git
            .update_commit(CommitIndex(self.git.commits.len() - 1), |commit| {
                (commit.parent, commit.foreign) = (CommitRef::Unknown, true)
            });
        stand_in
    }

    /// A stand-in for a commit that we know little of: like HEAD, with doubt on what it may have
    /// changed.
    pub fn unknown_commit(
        &mut self,
        message: &str,
        doubt: &Arc<Doubt>,
        may_differ: Option<&dyn Fn(&AbsPath) -> bool>,
    ) -> CommitRef {
        let mut tree = self.head_tree();
        let paths = tree.files_in(&self.context, &self.context.top);
        // Git writes a missing file again if the new commit changes it.
        let may_come_back = |path: &AbsPath, entry: &Entry| {
            entry.body == Body::Absent
                && entry.version.is_changed()
                && self.is_in(&tree, path).is_none()
        };
        let known = self
            .work
            .changes_in(&self.context.top)
            .filter(|(path, entry)| {
                (entry.version.is_original() && entry.exists()) || may_come_back(path, entry)
            })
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
            let (committed, work) = (tree.get(&self.context, &path), self.get(&path));
            // The working file may have been seen since, and then more is known of the same
            // version.
            let best = if work.same_as(&committed) {
                work
            } else {
                committed
            };
            let assumed = Assumed {
                mode: true,
                ..best.assumed
            };
            tree.changes.insert_mut(
                path,
                Entry {
                    assumed,
                    ..best.doubted(doubt)
                },
            );
        }
        if may_differ.is_none() {
            tree.add_pending_doubt(PendingDoubt {
                scope: PathScope::all_of(self.context.top.clone()),
                doubt: doubt.clone(),
            });
        }
        let commit = SessionCommit::new(
            self.git.head,
            tree,
            format!("{message}\n"),
            self.now.clone(),
        );
        self.git.add_commit(SessionCommit {
            obstacle: Some(doubt.reason.clone()),
            ..commit
        })
    }
}
