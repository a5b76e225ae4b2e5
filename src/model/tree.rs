//! A set of files, kept as changes to a commit that is read only when asked.

use std::collections::BTreeSet;
use std::sync::Arc;

use rpds::RedBlackTreeMapSync;

use super::context::ReplayContext;
use super::entry::{Assumed, Body, Doubt, Entry, Mode, Source};
use crate::base::paths::{AbsPath, Platform};
use crate::git::object::{Id, mode};

/// Stands for unknown text in a path or a value. It is a noncharacter, so no real text has it.
pub const HOLE: char = '\u{fdd0}';

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Base {
    Commit(Id),
    Empty,
    #[default]
    Unknown,
}

/// The file extensions that a program is limited to. `None` if it may touch any file.
pub type Extensions = Option<&'static [&'static str]>;

/// The files that something could have touched.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PathScope {
    /// A file or a folder. A `HOLE` in it matches anything.
    pub path: AbsPath,
    pub extensions: Extensions,
    /// It may also have made new files.
    pub creates: bool,
}

impl PathScope {
    pub fn all_of(path: AbsPath) -> Self {
        Self {
            path,
            extensions: None,
            creates: true,
        }
    }

    pub fn covers(&self, path: &AbsPath) -> bool {
        self.extensions
            .is_none_or(|extensions| extensions.contains(&path.extension()))
            && if self.path.contains(HOLE) {
                std::iter::once(path.clone())
                    .chain(path.ancestors())
                    .any(|place| matches_holes(&self.path, &place))
            } else {
                path.is_within(&self.path)
            }
    }

    /// The deepest folder that holds everything it covers.
    pub fn folder(&self) -> AbsPath {
        match self.path.split_once(HOLE) {
            Some((known, _)) => {
                AbsPath::new(known.rsplit_once('/').map_or("", |(folder, _)| folder))
            }
            None => self.path.clone(),
        }
    }
}

fn matches_holes(pattern: &str, text: &str) -> bool {
    let mut parts = pattern.split(HOLE);
    let (first, last) = (
        parts.next().unwrap_or_default(),
        parts.next_back().unwrap_or_default(),
    );
    let middle = text
        .strip_prefix(first)
        .and_then(|rest| rest.strip_suffix(last));
    middle.is_some_and(|middle| {
        parts
            .try_fold(middle, |rest, part| Some(rest.split_once(part)?.1))
            .is_some()
    })
}

/// A doubt about files that are not loaded yet. It is applied to each one when it is read.
#[derive(Clone, Debug)]
pub struct PendingDoubt {
    pub scope: PathScope,
    pub doubt: Arc<Doubt>,
}

#[derive(Clone, Debug, Default)]
pub struct Tree {
    pub base: Base,
    pub changes: RedBlackTreeMapSync<AbsPath, Entry>,
    pub pending_doubts: Arc<Vec<PendingDoubt>>,
}

impl Tree {
    pub fn of(base: Base) -> Self {
        Self {
            base,
            ..Self::default()
        }
    }

    pub fn get(&self, context: &ReplayContext, path: &AbsPath) -> Entry {
        if let Some(entry) = self.changes.get(path) {
            return entry.clone();
        }
        let entry = self.in_base(context, path);
        match self.pending_doubts.iter().rfind(|pending| {
            (entry.exists() || pending.scope.creates) && pending.scope.covers(path)
        }) {
            Some(pending) if entry.body != Body::NoInformation => Entry {
                version: pending.doubt.version,
                doubted_in_bulk: true,
                ..entry.doubted(&pending.doubt)
            },
            _ => entry,
        }
    }

    fn in_base(&self, context: &ReplayContext, path: &AbsPath) -> Entry {
        let commit = match (self.base, context.in_checkout(path), &context.repository) {
            (Base::Commit(commit), Some(_), Some(_)) => commit,
            (Base::Empty, Some(_), _) => return Entry::of(Body::NotInGit),
            _ => return Entry::default(),
        };
        match context.entry_in(commit, path) {
            None | Some((mode::FOLDER, _)) => Entry::of(Body::NotInGit),
            Some((mode::SUBMODULE, _)) => Entry::default(),
            Some((bits, blob)) => {
                // A checkout holds what an LFS pointer points to, which we do not have.
                let bytes = context
                    .blob(blob)
                    .filter(|bytes| !bytes.starts_with(b"version https://git-lfs"));
                let assumed = Assumed {
                    line_endings: context.platform == Platform::Windows
                        || context.autocrlf.as_deref() == Some("true"),
                    mode: false,
                };
                let stored = Entry {
                    mode: Mode::from_git(bits),
                    source: Source::Git,
                    assumed,
                    ..Entry::of(bytes.map_or(Body::ExistsUnread, Body::Bytes))
                };
                self.base.converted_for_checkout(context, path, stored)
            }
        }
    }

    /// The base's tree at `folder`, if it has one there.
    pub fn base_folder(&self, context: &ReplayContext, folder: &AbsPath) -> Option<Id> {
        let Base::Commit(commit) = self.base else {
            return None;
        };
        let (bits, tree) = context.entry_in(commit, folder)?;
        (bits == mode::FOLDER).then_some(tree)
    }

    /// The changed entries at or below `folder`.
    pub fn changes_in(&self, folder: &AbsPath) -> impl Iterator<Item = (&AbsPath, &Entry)> {
        let (prefix, folder) = (folder.clone(), folder.clone());
        let from = self.changes.range(prefix.clone()..);
        from.take_while(move |(path, _)| path.starts_with(&*prefix))
            .filter(move |(path, _)| path.is_within(&folder))
    }

    /// Every file known to be at or below `folder`.
    pub fn files_in(&self, context: &ReplayContext, folder: &AbsPath) -> BTreeSet<AbsPath> {
        let inner = if context.top.is_within(folder) {
            &context.top
        } else {
            folder
        };
        let listed = context
            .repository
            .as_ref()
            .zip(self.base_folder(context, inner));
        let in_base = listed
            .into_iter()
            .flat_map(|(repository, tree)| repository.differences("", None, Some(tree)));
        let mut files: BTreeSet<AbsPath> = in_base.map(|relative| inner.join(&relative)).collect();
        files.extend(self.get(context, folder).exists().then(|| folder.clone()));
        for (path, entry) in self.changes_in(folder) {
            if entry.exists() {
                files.insert(path.clone())
            } else {
                files.remove(path)
            };
        }
        files
    }

    pub fn add_pending_doubt(&mut self, pending: PendingDoubt) {
        let pending_doubts = Arc::make_mut(&mut self.pending_doubts);
        pending_doubts.retain(|older| older.scope != pending.scope);
        pending_doubts.push(pending);
    }

    /// The paths in the checkout that either tree has changed, but for those that both have changed
    /// to entries that are `alike`.
    pub(super) fn unshared_changes(
        &self,
        other: &Self,
        context: &ReplayContext,
        alike: fn(&Entry, &Entry) -> bool,
    ) -> BTreeSet<AbsPath> {
        // After many commits nearly all changes are shared, so both lists are read side by side.
        let mut others = other.changes.iter().peekable();
        let mut paths = Vec::new();
        for (path, own) in &self.changes {
            while let Some((earlier, _)) = others.next_if(|(other, _)| *other < path) {
                paths.push(earlier);
            }
            let twin = others.next_if(|(other, _)| *other == path);
            if !twin.is_some_and(|(_, twin)| alike(own, twin)) {
                paths.push(path);
            }
        }
        paths.extend(others.map(|(path, _)| path));
        paths.retain(|path| context.in_checkout(path).is_some());
        paths.into_iter().cloned().collect()
    }

    /// The paths in the checkout where two trees may differ.
    pub fn candidates(&self, other: &Self, context: &ReplayContext) -> BTreeSet<AbsPath> {
        self.candidates_unless(other, context, |_, _| false)
    }

    /// The same, without the changes that are `alike` in both.
    pub fn candidates_unless(
        &self,
        other: &Self,
        context: &ReplayContext,
        alike: fn(&Entry, &Entry) -> bool,
    ) -> BTreeSet<AbsPath> {
        let mut paths = self.unshared_changes(other, context, alike);
        if let Some(repository) = &context.repository
            && self.base != other.base
        {
            let trees = [self, other].map(|tree| tree.base_folder(context, &context.top));
            paths.extend(
                repository
                    .differences("", trees[0], trees[1])
                    .iter()
                    .map(|relative| context.top.join(relative)),
            );
        }
        paths
    }

    /// The paths in the checkout where two trees do differ.
    pub fn differences(&self, other: &Self, context: &ReplayContext) -> Vec<AbsPath> {
        self.candidates_unless(other, context, Entry::same_as)
            .into_iter()
            .filter(|path| !self.get(context, path).same_as(&other.get(context, path)))
            .collect()
    }
}
