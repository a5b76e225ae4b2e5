//! The whole modelled disk, keyed by absolute path, with the checkout's HEAD, index and stash.

use std::collections::BTreeSet;
use std::sync::Arc;

use rpds::{HashTrieMapSync, ListSync, RedBlackTreeMapSync, VectorSync};

use super::checkout::Checkout;
use super::context::ReplayContext;
use super::entry::{Body, Cause, Doubt, Entry, Mode};
use super::folders::Folder;
use super::hints::Hints;
use super::idle_snapshots::IdleSnapshots;
use super::previews::Preview;
use super::tree::{Base, HOLE, PathScope, PendingDoubt, Tree};
use super::version_id::VersionId;
use crate::base::paths::AbsPath;
use crate::facts::CallContext;
use crate::facts::reason::Reason;

/// What to do when the last part of a path is a symbolic link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FinalLink {
    Follow,
    Keep,
}

impl FinalLink {
    pub fn follow_if(condition: bool) -> Self {
        if condition { Self::Follow } else { Self::Keep }
    }
}

/// Uncommitted work that a call discarded.
#[derive(Clone)]
pub struct Loss {
    pub what: String,
    /// Everything as it was just before.
    pub before: World,
    pub files: Vec<LostFile>,
}

#[derive(Clone)]
pub struct LostFile {
    pub path: AbsPath,
    pub lost: Entry,
    /// What took its place.
    pub left: Entry,
}

#[derive(Clone)]
pub struct World {
    /// The files and folders that a `chmod` closed to other users.
    private_paths: rpds::RedBlackTreeSetSync<AbsPath>,
    pub context: Arc<ReplayContext>,
    /// The call that is being replayed.
    pub now: Arc<CallContext>,
    pub work: Tree,
    pub git: Checkout,
    pub idle_snapshots: IdleSnapshots,
    pub(super) hints: Hints,
    pub(super) folders: RedBlackTreeMapSync<AbsPath, Folder>,
    /// Marks when a program last ran that may have created files without a record.
    pub(super) last_program: VersionId,
    /// Marks when git last listed every untracked file.
    pub untracked_listed: VersionId,
    /// On a disk that ignores case, each known path by its lower-case form.
    pub(super) spellings: RedBlackTreeMapSync<String, AbsPath>,
    /// How each file first looked, where no repository tells what HEAD had.
    pub first_seen: RedBlackTreeMapSync<AbsPath, Entry>,
    /// The version that a formatter left a file in, by the file and a hash of the formatter's
    /// settings.
    pub formatted: HashTrieMapSync<(AbsPath, u64), VersionId>,
    /// Oldest first.
    pub(super) previews: VectorSync<Preview>,
    /// The call that removed the project's own root. That is the loss itself, and is never applied.
    pub removed_by: Option<Arc<CallContext>>,
    /// Paths set, and losses noted, since the replay last collected them.
    pub touched: ListSync<AbsPath>,
    pub losses: Vec<Arc<Loss>>,
    /// What the current command has left running in the background may go on writing here.
    pub job_scopes: ListSync<PathScope>,
}

impl World {
    pub fn new(context: Arc<ReplayContext>, now: Arc<CallContext>) -> Self {
        Self {
            context,
            now,
            work: Tree::default(),
            git: Checkout::default(),
            idle_snapshots: IdleSnapshots::default(),
            hints: Hints::default(),
            folders: RedBlackTreeMapSync::default(),
            last_program: VersionId::ORIGINAL,
            private_paths: Default::default(),
            untracked_listed: VersionId::ORIGINAL,
            spellings: RedBlackTreeMapSync::default(),
            first_seen: RedBlackTreeMapSync::default(),
            formatted: HashTrieMapSync::default(),
            previews: VectorSync::default(),
            removed_by: None,
            touched: ListSync::default(),
            losses: Vec::new(),
            job_scopes: ListSync::default(),
        }
    }

    pub fn resolve(&self, text: &str, cwd: &AbsPath) -> AbsPath {
        self.context.project.resolve(text, cwd, self.now.platform)
    }

    /// What is at `path` itself, without following a link.
    pub fn get(&self, path: &AbsPath) -> Entry {
        let entry = self.work.get(&self.context, path);
        if entry.exists() || self.work.changes.contains_key(path) {
            return entry;
        }
        match self.emptied_at(path) {
            Some(version) if version > self.last_program && !path.contains(HOLE) => {
                Entry::of(Body::Absent)
            }
            _ if entry.body == Body::NotInGit && self.is_ignored(path) => Entry::default(),
            _ if entry.body == Body::NotInGit && self.untracked_listed > self.last_program => {
                Entry::of(Body::Absent)
            }
            _ => entry,
        }
    }

    pub fn set(&mut self, path: &AbsPath, entry: Entry) {
        if entry.exists() {
            self.note_spelling(path);
        }
        self.work.changes.insert_mut(path.clone(), entry);
        self.touched.push_front_mut(path.clone());
    }

    /// Sets a path to what a call made of it.
    pub fn change(&mut self, path: &AbsPath, entry: Entry) {
        if self.work.base == Base::Unknown
            && !self.work.changes.contains_key(path)
            && self.get(path).body == Body::Absent
        {
            self.first_seen
                .insert_mut(path.clone(), Entry::of(Body::Absent));
        }
        if self.context.in_checkout(path).is_some() {
            self.idle_snapshots.note(path, &self.now, &self.work);
        }
        self.set(
            path,
            Entry {
                version: VersionId::next(),
                confirmed: false,
                doubted_in_bulk: false,
                ..entry
            },
        );
    }

    /// The paths set since this state was `earlier`.
    pub fn touched_since(&self, earlier: &Self) -> BTreeSet<AbsPath> {
        self.touched
            .iter()
            .take(self.touched.len().saturating_sub(earlier.touched.len()))
            .cloned()
            .collect()
    }

    /// Doubts all that changed since `earlier`, for a call that may or may not have done it.
    pub fn doubt_since(&mut self, earlier: &Self, doubt: &Arc<Doubt>) {
        for path in self.touched_since(earlier) {
            let (was, is) = (earlier.get(&path), self.get(&path));
            // A formatter's doubt already allows for a run that did not happen.
            let is_only_formatted = is.doubt.as_ref().is_some_and(|own| {
                let is_our_result = own.version > was.version;
                own.cause.is_formatter()
                    && is.mode == was.mode
                    && (is.body == was.body || (is_our_result && !is.interpreted))
            });
            if is_only_formatted {
                continue;
            }
            // Prefer the state that has bytes, since they may still be right.
            let best = if is.bytes().is_none() && was.bytes().is_some() || !is.exists() {
                was
            } else {
                is
            };
            let doubted_in_bulk = best.doubted_in_bulk;
            self.set(
                &path,
                Entry {
                    doubted_in_bulk,
                    ..best.doubted(doubt)
                },
            );
        }
        self.doubt_git_differences(earlier, doubt);
    }

    /// Notes that whatever changed files since `earlier` is still running, and may change them again.
    pub fn note_job(&mut self, earlier: &Self) {
        for path in self.touched_since(earlier) {
            self.job_scopes.push_front_mut(PathScope::all_of(path));
        }
        let known = earlier.work.pending_doubts.iter();
        let latest = known.map(|pending| pending.doubt.version).max();
        for pending in self.work.pending_doubts.iter() {
            if Some(pending.doubt.version) > latest {
                self.job_scopes.push_front_mut(pending.scope.clone());
            }
        }
    }

    pub fn make_private(&mut self, path: &AbsPath) {
        self.private_paths.insert_mut(path.clone());
    }

    /// Whether a `chmod` ever closed `path`, or a folder above it, to other users.
    pub fn is_private(&self, path: &AbsPath) -> bool {
        self.private_paths
            .iter()
            .any(|private| path.is_within(private))
    }

    pub fn remove(&mut self, path: &AbsPath) {
        self.change(path, Entry::of(Body::Absent));
    }

    /// The file that `path` leads to, through every symbolic link, as `stat` finds it.
    pub fn follow_links(&self, path: &AbsPath) -> AbsPath {
        self.real_path(path, FinalLink::Follow)
    }

    /// The same without following a link at the end of `path`, as `lstat` finds it.
    pub fn follow_parent_links(&self, path: &AbsPath) -> AbsPath {
        self.real_path(path, FinalLink::Keep)
    }

    pub fn real_path(&self, path: &AbsPath, final_link: FinalLink) -> AbsPath {
        let follow = final_link == FinalLink::Follow;
        let mut path = path.clone();
        // As many links as Linux follows.
        for _ in 0..40 {
            let mut places = follow
                .then(|| path.clone())
                .into_iter()
                .chain(path.ancestors());
            let Some((link, target)) =
                places.find_map(|place| self.link_target(&place).map(|target| (place, target)))
            else {
                break;
            };
            let folder = link.parent().unwrap_or_else(|| link.clone());
            path = self
                .resolve(&target, &folder)
                .join(path.below(&link).unwrap_or_default());
        }
        self.as_spelled_on_disk(path)
    }

    fn link_target(&self, path: &AbsPath) -> Option<String> {
        let in_base = || {
            let Base::Commit(commit) = self.work.base else {
                return None;
            };
            Some(Mode::from_git(self.context.entry_in(commit, path)?.0))
        };
        let mode = self
            .work
            .changes
            .get(path)
            .map(|entry| entry.mode)
            .or_else(in_base)?;
        (mode == Mode::Link)
            .then(|| Some(String::from_utf8_lossy(self.get(path).bytes()?).into_owned()))?
    }

    pub fn new_doubt(&self, reason: impl Into<Reason>, cause: Cause) -> Arc<Doubt> {
        Arc::new(Doubt {
            reason: reason.into(),
            cause,
            time: self.now.time,
            version: VersionId::next(),
        })
    }

    pub fn doubt(&mut self, path: &AbsPath, doubt: &Arc<Doubt>) {
        self.set(path, self.get(path).doubted(doubt));
    }

    /// Doubts a file as one of many that a command may have changed.
    pub fn doubt_in_bulk(&mut self, path: &AbsPath, doubt: &Arc<Doubt>) {
        let old = self.get(path);
        let doubted_in_bulk = old.doubt.is_none() || old.doubted_in_bulk;
        self.set(
            path,
            Entry {
                doubted_in_bulk,
                ..old.doubted(doubt)
            },
        );
    }

    /// Notes that the record names this very file as changed, so that it is listed even if we hold only
    /// its old bytes.
    pub fn single_out(&mut self, path: &AbsPath) {
        let entry = self.get(path);
        if entry.doubted_in_bulk {
            self.set(
                path,
                Entry {
                    doubted_in_bulk: false,
                    ..entry
                },
            );
        }
    }

    /// Doubts every file in `scope`. Files that were never loaded get their doubt when they are
    /// first read.
    pub fn doubt_scope(&mut self, scope: &PathScope, doubt: &Arc<Doubt>) {
        let scope = &PathScope {
            path: self.follow_links(&scope.path),
            ..scope.clone()
        };
        let is_reached = |(path, entry): &(&AbsPath, &Entry)| {
            // A deleted file is affected only if it is named directly. Programs do not rewrite
            // symbolic links that they merely come across.
            scope.covers(path)
                && entry.mode != Mode::Link
                && (entry.exists() || **path == scope.path)
        };
        let reached: Vec<AbsPath> = self
            .work
            .changes_in(&scope.folder())
            .filter(is_reached)
            .map(|(path, _)| path.clone())
            .collect();
        for path in &reached {
            if scope.path.starts_with(&**path) {
                self.doubt(path, doubt);
            } else {
                self.doubt_in_bulk(path, doubt);
            }
        }
        if reached.is_empty() && scope.covers(&scope.path) && self.get(&scope.path).exists() {
            self.doubt(&scope.path, doubt);
        } else if reached != std::slice::from_ref(&scope.path) {
            self.work.add_pending_doubt(PendingDoubt {
                scope: scope.clone(),
                doubt: doubt.clone(),
            });
        }
        if scope.creates {
            self.program_ran();
        }
    }

    /// After any program that we do not model, no folder is known to hold only what we put there.
    pub fn program_ran(&mut self) {
        self.last_program = VersionId::next();
    }

    /// Records a loss for each of `paths` whose content in `before` is now gone, and is not in
    /// HEAD.
    pub fn note_loss(
        &mut self,
        what: &str,
        before: &Self,
        paths: impl IntoIterator<Item = AbsPath>,
    ) {
        let head = before.head_tree();
        let lost_file = |path: AbsPath| {
            let (lost, left) = (before.work.changes.get(&path)?.clone(), self.get(&path));
            let has_content = lost.bytes().is_some()
                || lost
                    .fragments
                    .as_ref()
                    .is_some_and(|fragments| !fragments.is_empty());
            let committed = head.get(&self.context, &path);
            let is_work = has_content
                && !lost.same_as(&committed)
                && lost.body != committed.body
                && lost.body != left.body;
            (is_work && self.context.project.relative(&path).is_some()).then_some(LostFile {
                path,
                lost,
                left,
            })
        };
        let files: Vec<LostFile> = paths.into_iter().filter_map(lost_file).collect();
        self.add_loss(what, before, files);
    }

    pub fn add_loss(&mut self, what: &str, before: &Self, mut files: Vec<LostFile>) {
        if files.is_empty() {
            return;
        }
        // One call is one loss point, however many steps it took.
        let (what, before) = match self.losses.pop().map(Arc::unwrap_or_clone) {
            Some(earlier) => {
                files.retain(|file| earlier.files.iter().all(|lost| lost.path != file.path));
                files.extend(earlier.files);
                (
                    if earlier.what.contains(what) {
                        earlier.what
                    } else {
                        format!("{}; {what}", earlier.what)
                    },
                    earlier.before,
                )
            }
            None => (
                what.to_owned(),
                Self {
                    touched: ListSync::default(),
                    ..before.clone()
                },
            ),
        };
        files.sort_by(|a, b| a.path.cmp(&b.path));
        self.losses.push(Arc::new(Loss {
            what,
            before,
            files,
        }));
    }
}
