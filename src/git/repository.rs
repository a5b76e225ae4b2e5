//! The repositories that survive, as one store of commits, trees and blobs.

use std::collections::{BTreeMap, BinaryHeap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::Result;
use foldhash::fast::RandomState;

use super::backend::{Backend, ReflogEntry};
use super::lost::Lost;
use super::object::{self, Commit, Id, Kind, TreeEntry, mode};
use super::past::RecentCommit;
use super::snapshots::is_snapshot_ref;
use crate::base::home::user_home;
use crate::base::limits::{FILE_BYTES, SURVEYED_OBJECTS};

/// Where `locate --pin` keeps lost objects safe from `git gc`.
pub const PINS: &str = "refs/ccrecover/";

type Cache<T> = Mutex<HashMap<Id, Arc<T>, RandomState>>;

pub struct Repository {
    /// The first repository, and the only one that is ever written to.
    pub main: Backend,
    others: Vec<Backend>,
    /// By full name. Where several repositories have a ref, the first wins.
    pub refs: BTreeMap<String, Id>,
    commits: Cache<Commit>,
    trees: Cache<Vec<TreeEntry>>,
    reflogs: Mutex<HashMap<String, Arc<[ReflogEntry]>>>,
    lost: OnceLock<Lost>,
    /// Apart from `lost`, which is empty for a large repository.
    lost_at_any_cost: OnceLock<Lost>,
    user: OnceLock<[Option<String>; 2]>,
    /// The commits that are searched for the versions of a file, newest first.
    pub(super) recent: OnceLock<Vec<RecentCommit>>,
}

impl Repository {
    pub fn open(path: &Path, others: &[impl AsRef<Path>]) -> Result<Self> {
        let main = Backend::open(path)?;
        let others: Vec<Backend> = others
            .iter()
            .map(|path| Backend::open(path.as_ref()))
            .collect::<Result<_>>()?;
        let refs = others
            .iter()
            .rev()
            .chain([&main])
            .flat_map(Backend::refs)
            .collect();
        Ok(Self {
            main,
            others,
            refs,
            commits: Cache::default(),
            trees: Cache::default(),
            reflogs: Mutex::default(),
            lost: OnceLock::new(),
            lost_at_any_cost: OnceLock::new(),
            user: OnceLock::new(),
            recent: OnceLock::new(),
        })
    }

    /// The directory to show to the user.
    pub fn place(&self) -> &Path {
        let git_dir = &self.main.git_dir;
        git_dir
            .parent()
            .filter(|_| git_dir.ends_with(".git"))
            .unwrap_or(git_dir)
    }

    pub(super) fn backends(&self) -> impl Iterator<Item = &Backend> {
        std::iter::once(&self.main).chain(&self.others)
    }

    pub fn read(&self, id: Id, kind: Kind) -> Option<Vec<u8>> {
        self.backends().find_map(|backend| backend.read(id, kind))
    }

    /// `None` also for one that is too large to replay.
    pub fn blob(&self, id: Id) -> Option<Vec<u8>> {
        self.size(id)
            .filter(|&size| size <= FILE_BYTES)
            .and_then(|_| self.read(id, Kind::Blob))
    }

    pub fn size(&self, id: Id) -> Option<usize> {
        self.backends().find_map(|backend| backend.size(id))
    }

    pub fn has(&self, id: Id) -> bool {
        self.size(id).is_some()
    }

    pub fn expand(&self, digits: &str) -> Option<Id> {
        self.backends().find_map(|backend| backend.expand(digits))
    }

    pub fn expand_commit(&self, digits: &str) -> Option<Id> {
        self.expand(digits).filter(|&id| self.commit(id).is_some())
    }

    pub fn commit(&self, id: Id) -> Option<Arc<Commit>> {
        cached(&self.commits, id, || {
            Commit::parse(&self.read(id, Kind::Commit)?)
        })
    }

    pub fn tree(&self, id: Id) -> Option<Arc<Vec<TreeEntry>>> {
        cached(&self.trees, id, || {
            object::parse_tree(&self.read(id, Kind::Tree)?, id.as_bytes().len())
        })
    }

    pub fn seconds_of(&self, commit: Id) -> i64 {
        self.commit(commit)
            .map_or(0, |commit| commit.committer.seconds)
    }

    /// The mode and id that a commit has at `path`. A path inside a submodule gives the submodule.
    pub fn entry(&self, commit: Id, path: &str) -> Option<(u32, Id)> {
        self.entry_in_tree(self.commit(commit)?.tree, path)
    }

    pub fn entry_in_tree(&self, tree: Id, path: &str) -> Option<(u32, Id)> {
        let mut found = (mode::FOLDER, tree);
        for name in path.split('/').filter(|name| !name.is_empty()) {
            if found.0 == mode::SUBMODULE {
                break;
            }
            let entries = self.tree(found.1).filter(|_| found.0 == mode::FOLDER)?;
            found = object::find_entry(&entries, name).map(|entry| (entry.mode, entry.id))?;
        }
        Some(found)
    }

    /// The files that differ between two trees, below `prefix`. With one side `None`, all of the
    /// other's.
    pub fn differences(&self, prefix: &str, from: Option<Id>, to: Option<Id>) -> Vec<String> {
        let mut found = Vec::new();
        let mut pending = vec![(prefix.to_owned(), from, to)];
        while let Some((folder, from, to)) = pending.pop() {
            let mut sides: BTreeMap<Vec<u8>, [Option<(u32, Id)>; 2]> = BTreeMap::new();
            for (side, tree) in [from, to].into_iter().enumerate() {
                for entry in tree
                    .and_then(|tree| self.tree(tree))
                    .iter()
                    .flat_map(|entries| entries.iter())
                {
                    sides.entry(entry.name.clone()).or_default()[side] =
                        Some((entry.mode, entry.id));
                }
            }
            for (name, pair) in sides.into_iter().filter(|(_, [from, to])| from != to) {
                let path = format!(
                    "{folder}{}{}",
                    if folder.is_empty() { "" } else { "/" },
                    String::from_utf8_lossy(&name)
                );
                let [from, to] = pair.map(|side| {
                    side.filter(|side| side.0 == mode::FOLDER)
                        .map(|side| side.1)
                });
                if pair
                    .iter()
                    .flatten()
                    .any(|side| ![mode::FOLDER, mode::SUBMODULE].contains(&side.0))
                {
                    found.push(path.clone());
                }
                if from.is_some() || to.is_some() {
                    pending.push((path, from, to));
                }
            }
        }
        found.sort();
        found
    }

    /// The files that differ between two commits.
    pub fn changed_between(&self, from: Option<Id>, to: Id) -> Vec<String> {
        let tree = |commit: Id| Some(self.commit(commit)?.tree);
        self.differences("", from.and_then(tree), tree(to))
    }

    /// `tips` and their ancestors, newest first.
    pub fn walk(
        &self,
        tips: impl IntoIterator<Item = Id>,
    ) -> impl Iterator<Item = (Id, Arc<Commit>)> {
        let mut seen: HashSet<Id, RandomState> = tips.into_iter().collect();
        let mut pending: BinaryHeap<(i64, Id)> =
            seen.iter().map(|&id| (self.seconds_of(id), id)).collect();
        std::iter::from_fn(move || {
            loop {
                let (_, id) = pending.pop()?;
                let Some(commit) = self.commit(id) else {
                    continue;
                };
                pending.extend(
                    commit
                        .parents
                        .iter()
                        .filter(|&&parent| seen.insert(parent))
                        .map(|&parent| (self.seconds_of(parent), parent)),
                );
                return Some((id, commit));
            }
        })
    }

    pub fn first_parents(&self, tip: Id) -> impl Iterator<Item = (Id, Arc<Commit>)> {
        let load = |id: Id| Some((id, self.commit(id)?));
        std::iter::successors(load(tip), move |(_, commit)| load(*commit.parents.first()?))
    }

    pub fn contains(&self, tip: Id, ancestor: Id) -> bool {
        self.reaches([tip], ancestor)
    }

    pub fn reaches(&self, tips: impl IntoIterator<Item = Id>, ancestor: Id) -> bool {
        // Clocks differ, so the walk goes on for a day past the ancestor's time.
        let oldest = self.seconds_of(ancestor) - 86_400;
        self.walk(tips)
            .take_while(|(_, commit)| commit.committer.seconds >= oldest)
            .any(|(id, _)| id == ancestor)
    }

    /// The tips of every ref that a user would look at: all but the stash, our own pins and the
    /// snapshots of other tools.
    pub fn branch_tips(&self) -> impl Iterator<Item = Id> {
        let is_shown =
            |name: &str| name != "refs/stash" && !name.starts_with(PINS) && !is_snapshot_ref(name);
        self.refs
            .iter()
            .filter(move |(name, _)| is_shown(name))
            .map(|(_, id)| *id)
    }

    /// `user.name` and `user.email`.
    pub fn user(&self) -> &[Option<String>; 2] {
        self.user
            .get_or_init(|| ["user.name", "user.email"].map(|key| self.main.config(key)))
    }

    /// The script of an installed hook, such as `pre-commit`.
    pub fn hook(&self, name: &str) -> Option<Vec<u8>> {
        std::fs::read(self.main.git_dir.join("hooks").join(name)).ok()
    }

    pub fn has_hook(&self, name: &str) -> bool {
        self.main.git_dir.join("hooks").join(name).is_file()
    }

    /// Like `refs`, it is read once.
    pub fn reflog(&self, name: &str) -> Arc<[ReflogEntry]> {
        let read = || {
            let mut logs = self.backends().map(|backend| backend.reflog(name));
            logs.find(|log| !log.is_empty()).unwrap_or_default().into()
        };
        let mut known = self.reflogs.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(name.to_owned()).or_insert_with(read).clone()
    }

    /// The objects that no ref reaches. A repository with more than `SURVEYED_OBJECTS` objects is
    /// not searched.
    pub fn lost(&self) -> &Lost {
        self.lost
            .get_or_init(|| Lost::survey(self, SURVEYED_OBJECTS))
    }

    /// `lost`, however large the repository is.
    pub fn lost_at_any_cost(&self) -> &Lost {
        match self.lost.get() {
            Some(lost) if lost.is_complete => lost,
            _ => self
                .lost_at_any_cost
                .get_or_init(|| Lost::survey(self, usize::MAX)),
        }
    }
}

/// `user.name` and `user.email` from this machine's global and system settings.
pub fn global_user() -> &'static [Option<String>; 2] {
    static USER: OnceLock<[Option<String>; 2]> = OnceLock::new();
    USER.get_or_init(|| {
        let config = git2::Config::open_default().ok();
        ["user.name", "user.email"].map(|key| config.as_ref()?.get_string(key).ok())
    })
}

/// The file of ignore rules that holds for all of this user's repositories.
pub fn global_ignore_file(repository: Option<&Repository>) -> Option<PathBuf> {
    const KEY: &str = "core.excludesfile";
    let configured = match repository {
        Some(repository) => repository.main.config(KEY),
        None => git2::Config::open_default().ok()?.get_string(KEY).ok(),
    };
    let home = user_home().ok()?;
    if let Some(path) = configured {
        return Some(home.join(path.strip_prefix("~/").unwrap_or(&path)));
    }
    let folder = std::env::var_os("XDG_CONFIG_HOME").filter(|folder| !folder.is_empty());
    let folder = folder.map_or_else(|| home.join(".config"), PathBuf::from);
    Some(folder.join("git/ignore"))
}

fn cached<T>(cache: &Cache<T>, id: Id, load: impl FnOnce() -> Option<T>) -> Option<Arc<T>> {
    /// Enough for any one walk to be quick, and little enough that a huge history fits in memory.
    const MOST: usize = 20_000;
    let mut cache = cache.lock().unwrap_or_else(PoisonError::into_inner);
    if cache.len() >= MOST {
        cache.clear();
    }
    if let Some(found) = cache.get(&id) {
        return Some(found.clone());
    }
    // A miss is not cached, since we may write that object later.
    load()
        .map(Arc::new)
        .inspect(|loaded| drop(cache.insert(id, loaded.clone())))
}
