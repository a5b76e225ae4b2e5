//! What the disk and git hold now, as far as an assessment asks. Nothing is read until it does.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::assessment::Place;
use super::branch::mainlines;
use super::disposable::has_generated_name;
use crate::base::limits::{FILE_BYTES, HISTORY_COMMITS};
use crate::base::line_changes::Lines;
use crate::base::paths::{AbsPath, RealPath};
use crate::facts::Time;
use crate::git::object::{Format, Id, Kind};
use crate::git::repository::Repository;
use crate::git::worktrees::Worktree;
use crate::model::tree::Tree;
use crate::replay::Replay;

/// The search for moved code looks at this many entries of a project, and reads this many of its
/// latest files, up to this size.
const MOVED_CODE_ENTRIES: usize = 100_000;
const MOVED_CODE_FILES: usize = 2_000;
const MOVED_CODE_FILE_BYTES: u64 = 1 << 20;
/// Clocks differ, so commits and files that are this much older than the work are looked at too.
const CLOCK_SLACK_SECONDS: i64 = 3600;

pub(super) enum DiskFile {
    Absent,
    /// A file's content, or a link's target.
    Bytes(Vec<u8>),
    /// Something is there that we may not read, that is too large, or that is no file.
    Unreadable,
}

pub(super) struct Present<'a> {
    pub root: &'a Path,
    pub exists: bool,
    pub replay: Option<&'a Replay>,
    pub repository: Option<&'a Repository>,
    /// The checkout that the project is, or lies in.
    pub checkout: Option<Worktree>,
    /// What git puts before a path of the project: nothing, or its folder and a slash.
    prefix: String,
    /// When the earliest work began.
    since: i64,
    other_worktrees: Vec<PathBuf>,
    recent_commits: OnceCell<Vec<Id>>,
    branches: RefCell<HashMap<Id, String>>,
    since_start: OnceCell<NewContent>,
    since_end: OnceCell<NewContent>,
}

/// What the project's files have gained since some moment.
#[derive(Default)]
pub(super) struct NewContent {
    pub lines: Lines,
    files: HashSet<Id>,
}

impl NewContent {
    pub fn has_file(&self, bytes: &[u8]) -> bool {
        !bytes.is_empty() && self.files.contains(&content_id(bytes))
    }

    fn add(&mut self, old: &[u8], new: &[u8]) {
        if old != new {
            self.files.insert(content_id(new));
            self.lines.add(&Lines::of(new).without(&Lines::of(old)));
        }
    }
}

fn content_id(bytes: &[u8]) -> Id {
    Id::of(Format::default(), Kind::Blob, bytes)
}

pub(super) fn read_file(file: &Path) -> DiskFile {
    use std::io::ErrorKind::{NotADirectory, NotFound};
    let bytes = match file.symlink_metadata() {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => return DiskFile::Absent,
        Ok(found) if found.is_symlink() => {
            (file.read_link().ok()).map(|target| target.into_os_string().into_encoded_bytes())
        }
        Ok(found) if found.is_file() && found.len() <= FILE_BYTES as u64 => {
            std::fs::read(file).ok()
        }
        _ => None,
    };
    bytes.map_or(DiskFile::Unreadable, DiskFile::Bytes)
}

/// Whether a project's folder is there. The client makes its settings folder again in a worktree
/// that was removed under it, so that alone does not count.
pub fn folder_exists(path: &Path) -> bool {
    match path.read_dir() {
        Ok(entries) => entries.flatten().any(|it| it.file_name() != ".claude"),
        Err(error) => error.kind() == std::io::ErrorKind::PermissionDenied,
    }
}

impl<'a> Present<'a> {
    pub fn new(
        root: &'a Path,
        replay: Option<&'a Replay>,
        repository: Option<&'a Repository>,
        since: Time,
    ) -> Self {
        // With no `.git` in it, a folder is left empty by the removal of its last files.
        let was_plain = |replay: &Replay| {
            let world = &replay.world;
            world.context.repository.is_none() && world.git.branch.is_none()
        };
        let exists = folder_exists(root) || (root.is_dir() && replay.is_some_and(was_plain));
        let real_root = root.real_path().unwrap_or_else(|_| root.to_owned());
        let mut worktrees = repository.map_or_else(Vec::new, |it| it.main.worktrees());
        worktrees.retain(|worktree| !worktree.is_gone);
        let checkout = worktrees
            .iter()
            .filter(|worktree| exists && real_root.starts_with(&worktree.path))
            .max_by_key(|worktree| worktree.path.as_os_str().len())
            .cloned();
        worktrees.retain(|other| checkout.as_ref().is_none_or(|own| own.path != other.path));
        let context = replay.map(|replay| &replay.world.context);
        let below_top = context.and_then(|context| context.project.root.below(&context.top));
        Self {
            root,
            exists,
            replay,
            repository,
            checkout,
            prefix: below_top
                .filter(|it| !it.is_empty())
                .map_or_else(String::new, |folder| format!("{folder}/")),
            since: since.timestamp() - CLOCK_SLACK_SECONDS,
            other_worktrees: worktrees.into_iter().map(|it| it.path).collect(),
            recent_commits: OnceCell::new(),
            branches: RefCell::default(),
            since_start: OnceCell::new(),
            since_end: OnceCell::new(),
        }
    }

    pub fn on_disk(&self, relative: &str) -> DiskFile {
        read_file(&self.root.join(relative))
    }

    /// The file as the sessions left it, which is what a replay of a vanished folder gives back.
    pub fn after_replay(&self, relative: &str) -> DiskFile {
        let Some(world) = self.replay.map(|replay| &replay.world) else {
            return DiskFile::Absent;
        };
        let entry = world.get(&world.context.project.root.join(relative));
        match entry.bytes() {
            Some(bytes) => DiskFile::Bytes(bytes.to_vec()),
            None => DiskFile::Absent,
        }
    }

    pub fn is_in_inner_repository(&self, relative: &str) -> bool {
        let mut folders = relative.match_indices('/').map(|(end, _)| &relative[..end]);
        folders.any(|folder| self.root.join(folder).join(".git").exists())
    }

    /// A path of the project as git names it.
    pub fn in_git(&self, relative: &str) -> String {
        format!("{}{relative}", self.prefix)
    }

    /// A path that git names, from the project's folder. `None` if it lies outside that.
    pub fn in_project<'p>(&self, in_git: &'p str) -> Option<&'p str> {
        in_git.strip_prefix(&self.prefix)
    }

    /// The branch that the sessions ended on, or else the one that is checked out.
    pub fn own_branch(&self) -> Option<&str> {
        let replayed = self.replay.and_then(|it| it.world.git.branch.as_deref());
        replayed.or_else(|| self.checkout.as_ref()?.branch.as_deref())
    }

    /// The branch that the sessions' uncommitted work belongs on. Such work follows a switch of
    /// branches, so the checked-out one is as good as theirs if it stands at the same commit.
    pub fn branch_of_final_state(&self) -> Option<String> {
        let git = &self.replay?.world.git;
        let theirs = [
            git.id_of(git.head),
            self.own_tips().last().map(|(_, tip)| tip),
        ];
        match &self.checkout {
            Some(checkout) if checkout.head.is_some() && theirs.contains(&checkout.head) => {
                checkout.branch.clone()
            }
            _ => git.branch.clone(),
        }
    }

    fn head(&self) -> Option<Id> {
        self.checkout.as_ref()?.head
    }

    /// HEAD, the reachable commits since the work began, and the tips that may be older.
    fn recent_commits(&self) -> &[Id] {
        self.recent_commits.get_or_init(|| {
            let Some(repository) = self.repository else {
                return Vec::new();
            };
            let walk = repository
                .walk(repository.branch_tips().chain(self.head()))
                .take_while(|(_, commit)| commit.committer.seconds >= self.since)
                .map(|(id, _)| id);
            let mut recent: Vec<Id> = walk.collect();
            // The first commits after the work are the likeliest to hold it.
            recent.reverse();
            recent.truncate(HISTORY_COMMITS);
            let tips = self.own_tips().chain(mainlines(repository));
            let tips = tips.map(|(_, tip)| tip);
            self.head().into_iter().chain(tips).chain(recent).collect()
        })
    }

    /// The remotes' copies of the project's own branch, and then the local one.
    fn own_tips(&self) -> impl Iterator<Item = (String, Id)> {
        let own = self.own_branch().unwrap_or_default();
        let refs = self.repository.into_iter().flat_map(|it| &it.refs);
        let copies = refs.clone().filter_map(move |(name, tip)| {
            let short = name.strip_prefix("refs/remotes/")?;
            (short.split_once('/')?.1 == own).then(|| (short.to_owned(), *tip))
        });
        let local = refs.filter(move |(name, _)| name.strip_prefix("refs/heads/") == Some(own));
        copies.chain(local.map(move |(_, tip)| (own.to_owned(), *tip)))
    }

    /// Whether the checked-out branch got a commit in this period.
    pub fn has_commit_between(&self, after: Time, until: Time) -> bool {
        let Some((repository, head)) = self.repository.zip(self.head()) else {
            return false;
        };
        repository
            .first_parents(head)
            .take(HISTORY_COMMITS)
            .map(|(_, commit)| commit.committer.seconds)
            .take_while(|&seconds| seconds > after.timestamp())
            .any(|seconds| seconds <= until.timestamp())
    }

    /// Whether anyone made a commit after `time`.
    pub fn was_committed_after(&self, time: Time) -> bool {
        let git = self.replay.map(|replay| &replay.world.git);
        let mut made = git.into_iter().flat_map(|git| git.commits.iter());
        let start = self.replay.and_then(|it| it.world.git.id_of(it.start));
        made.any(|commit| commit.obstacle.is_none() && commit.call_context.time > time)
            || (self.head() != start && self.has_commit_between(time, Time::MAX_UTC))
    }

    /// A reachable commit whose version of the file passes `test`.
    pub fn commit_with(&self, relative: &str, test: impl Fn(&[u8]) -> bool) -> Option<Id> {
        let (repository, path) = (self.repository?, self.in_git(relative));
        let mut tried = HashSet::new();
        self.recent_commits().iter().copied().find(|&commit| {
            let blob = repository.entry(commit, &path).map(|(_, blob)| blob);
            blob.filter(|&blob| tried.insert(blob))
                .and_then(|blob| repository.blob(blob))
                .is_some_and(|bytes| test(&bytes))
        })
    }

    /// A reachable commit of any age that has exactly these bytes, at this path or, if it is
    /// recent, at another.
    pub fn commit_with_bytes(&self, relative: &str, bytes: &[u8]) -> Option<Id> {
        let (repository, path) = (self.repository?, self.in_git(relative));
        let blob = Id::of(repository.main.format, Kind::Blob, bytes);
        if bytes.is_empty() || !repository.has(blob) {
            return None;
        }
        let has_at = |commit: Id, path: &str| {
            (repository.entry(commit, path)).is_some_and(|(_, found)| found == blob)
        };
        let history = repository.walk(repository.branch_tips().chain(self.head()));
        let mut history = history.take(HISTORY_COMMITS).map(|(id, _)| id);
        let adds_it = |&id: &Id| {
            let parent = (repository.commit(id)).and_then(|it| it.parents.first().copied());
            let changed = repository.changed_between(parent, id);
            changed.iter().any(|path| has_at(id, path))
        };
        (history.find(|&commit| has_at(commit, &path)))
            .or_else(|| self.recent_commits().iter().copied().find(adds_it))
    }

    /// A commit in this period that changed the file, and is likely to be the work itself: it is on
    /// the project's own branch, or it adds the file to a mainline.
    pub fn commit_changing(&self, relative: &str, after: Time, until: Time) -> Option<Id> {
        let (repository, path) = (self.repository?, self.in_git(relative));
        let period = after.timestamp()..=until.timestamp();
        let own: Vec<Id> = self.own_tips().map(|(_, tip)| tip).collect();
        let main: Vec<Id> = mainlines(repository).iter().map(|it| it.1).collect();
        let replayed_head = self
            .replay
            .and_then(|it| it.world.git.id_of(it.world.git.head));
        self.recent_commits().iter().copied().find(|&id| {
            let Some(commit) = repository.commit(id) else {
                return false;
            };
            if !period.contains(&commit.committer.seconds) {
                return false;
            }
            let new = repository.entry(id, &path);
            let old = (commit.parents.first()).and_then(|&parent| repository.entry(parent, &path));
            let is_replayed = until == Time::MAX_UTC
                && replayed_head.is_some_and(|head| repository.entry(head, &path) == new);
            new.is_some()
                && new != old
                && !is_replayed
                && (repository.reaches(own.iter().copied(), id)
                    || (old.is_none() && repository.reaches(main.iter().copied(), id)))
        })
    }

    pub fn is_checked_out(&self, commit: Id) -> bool {
        (self.repository.zip(self.head())).is_some_and(|(it, head)| it.contains(head, commit))
    }

    /// The branch to name for a reachable commit: the project's own, a mainline, or else any.
    pub fn branch_with(&self, commit: Id) -> String {
        let find = || {
            let repository = self.repository?;
            let short =
                |(name, tip): (&String, &Id)| Some((name.splitn(3, '/').nth(2)?.to_owned(), *tip));
            let others = repository.refs.iter().filter_map(short);
            let mut all = self.own_tips().chain(mainlines(repository)).chain(others);
            all.find(|(_, tip)| repository.contains(*tip, commit))
        };
        let name = || find().map_or_else(|| "HEAD".to_owned(), |(name, _)| name);
        let mut branches = self.branches.borrow_mut();
        branches.entry(commit).or_insert_with(name).clone()
    }

    pub fn has_other_worktrees(&self) -> bool {
        !self.other_worktrees.is_empty()
    }

    /// A listed stash or another worktree whose version of the file passes `test`.
    pub fn shelf_with(&self, relative: &str, test: impl Fn(&[u8]) -> bool) -> Option<Place> {
        let (repository, path) = (self.repository?, self.in_git(relative));
        for (number, stash) in repository.reflog("refs/stash").iter().rev().enumerate() {
            let untracked = (repository.commit(stash.id)).and_then(|it| it.parents.get(2).copied());
            let mut versions = (untracked.into_iter().chain([stash.id]))
                .filter_map(|part| repository.blob(repository.entry(part, &path)?.1));
            if versions.any(|bytes| test(&bytes)) {
                return Some(Place::Stash(number));
            }
        }
        let has_it = |worktree: &&PathBuf| matches!(read_file(&worktree.join(&path)), DiskFile::Bytes(bytes) if test(&bytes));
        let worktree = self.other_worktrees.iter().find(has_it)?;
        Some(Place::Worktree(worktree.clone()))
    }

    /// What the files have gained since the sessions began.
    pub fn new_since_start(&self) -> &NewContent {
        self.since_start.get_or_init(|| {
            self.new_content(self.replay.map(|it| it.world.tree_of(it.start)).as_ref())
        })
    }

    /// What they have gained since the sessions ended.
    pub fn new_since_end(&self) -> &NewContent {
        self.since_end
            .get_or_init(|| self.new_content(self.replay.map(|replay| &replay.world.work)))
    }

    fn new_content(&self, earlier: Option<&Tree>) -> NewContent {
        let context = self.replay.map(|replay| &replay.world.context);
        let old_bytes = |relative: &str| match earlier.zip(context) {
            Some((tree, context)) => {
                let entry = tree.get(context, &context.project.root.join(relative));
                entry.bytes().map(|bytes| bytes.to_vec())
            }
            None => {
                let (_, blob) = self.repository?.entry(self.head()?, relative)?;
                self.repository?.blob(blob)
            }
        };
        let mut content = NewContent::default();
        for relative in self.recently_written() {
            let now = match self.exists {
                true => self.on_disk(&relative),
                false => self.after_replay(&relative),
            };
            if let DiskFile::Bytes(bytes) = now {
                content.add(&old_bytes(&relative).unwrap_or_default(), &bytes);
            }
        }
        content
    }

    /// The files that changed since the work began, the latest first.
    fn recently_written(&self) -> Vec<String> {
        if let Some(world) = self.replay.map(|it| &it.world).filter(|_| !self.exists) {
            let project = &world.context.project;
            let name = |(path, _): (&AbsPath, _)| Some(project.relative(path)?.to_owned());
            let files = world.work.changes_in(&project.root).filter_map(name);
            return files.take(MOVED_CODE_FILES).collect();
        }
        let walk = ignore::WalkBuilder::new(self.root)
            .hidden(false)
            .filter_entry(|entry| {
                let name = entry.file_name().to_string_lossy();
                let is_other_checkout = entry.path().ends_with(".claude/worktrees");
                name != ".git" && !is_other_checkout && !has_generated_name(&name)
            })
            .build();
        let recent = |entry: ignore::DirEntry| {
            let metadata = entry.metadata().ok()?;
            let modified = Time::from(metadata.modified().ok()?).timestamp();
            let relative = entry.path().strip_prefix(self.root).ok()?.to_str()?;
            let is_wanted = metadata.is_file()
                && metadata.len() <= MOVED_CODE_FILE_BYTES
                && modified >= self.since;
            is_wanted.then(|| (std::cmp::Reverse(modified), relative.replace('\\', "/")))
        };
        let entries = walk.take(MOVED_CODE_ENTRIES).flatten();
        let mut files: Vec<_> = entries.filter_map(recent).collect();
        files.sort();
        files.truncate(MOVED_CODE_FILES);
        files.into_iter().map(|(_, relative)| relative).collect()
    }
}
