//! The paths that a git command names.

use std::collections::BTreeSet;

use globset::{GlobBuilder, GlobMatcher};

use super::Git;
use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::model::entry::Entry;
use crate::model::tree::{HOLE, PathScope, PendingDoubt, Tree};
use crate::shell::state::UNLISTED_FILES;

struct Item {
    path: AbsPath,
    glob: Option<GlobMatcher>,
}

impl Item {
    fn matches(&self, path: &AbsPath) -> bool {
        PathScope::all_of(self.path.clone()).covers(path)
            || self
                .glob
                .as_ref()
                .is_some_and(|glob| glob.is_match(&**path))
    }

    /// The deepest folder that holds all that it matches.
    fn folder(&self) -> AbsPath {
        let pattern = if self.glob.is_some() {
            self.path.replace(['*', '?', '['], &HOLE.to_string())
        } else {
            self.path.to_string()
        };
        PathScope::all_of(AbsPath::new(&pattern)).folder()
    }
}

#[derive(Default)]
pub struct Pathspec {
    included: Vec<Item>,
    excluded: Vec<Item>,
}

impl Pathspec {
    pub fn all_of(folder: &AbsPath) -> Self {
        Self {
            included: vec![Item {
                path: folder.clone(),
                glob: None,
            }],
            excluded: Vec::new(),
        }
    }

    pub fn matches(&self, path: &AbsPath) -> bool {
        self.included.iter().any(|item| item.matches(path))
            && !self.excluded.iter().any(|item| item.matches(path))
    }

    /// The files and folders that it names literally, without a glob.
    pub fn named(&self) -> impl Iterator<Item = &AbsPath> {
        self.included
            .iter()
            .map(|item| &item.path)
            .filter(|path| !path.contains([HOLE, '*', '?']) && self.matches(path))
    }

    pub fn folders(&self) -> impl Iterator<Item = AbsPath> {
        self.included.iter().map(Item::folder)
    }

    /// Whether it matches every file in the scope of a pending doubt.
    pub fn holds(&self, pending: &PendingDoubt) -> bool {
        let folder = pending.scope.folder();
        self.excluded.is_empty()
            && self
                .included
                .iter()
                .any(|item| folder.is_within(&item.path))
    }

    /// The pending doubt, narrowed to each folder that this pathspec may match.
    pub fn parts_of(&self, pending: &PendingDoubt) -> Vec<PendingDoubt> {
        let may_have_new_files = pending.scope.folder();
        let part = |folder: AbsPath| match () {
            () if may_have_new_files.is_within(&folder) => Some(pending.clone()),
            () if !folder.is_within(&may_have_new_files) => None,
            () if pending.scope.path.contains(HOLE) => Some(pending.clone()),
            () => Some(PendingDoubt {
                scope: PathScope {
                    path: folder,
                    ..pending.scope.clone()
                },
                doubt: pending.doubt.clone(),
            }),
        };
        self.folders().filter_map(part).collect()
    }
}

impl Git<'_, '_> {
    pub(super) fn pathspec(&self, words: &[String]) -> Pathspec {
        let mut spec = Pathspec::default();
        let top = &self.world().context.top;
        for word in words.iter().filter(|word| !word.contains(UNLISTED_FILES)) {
            let magic = pattern!(r"^:(?:\([^)]*\)|[/!^]*:?)")
                .find(word)
                .map_or("", |found| found.as_str());
            let rest = &word[magic.len()..];
            let path = if magic.contains('/') || magic.contains("top") {
                top.join(rest)
            } else {
                self.shell.path(rest)
            };
            let path = self.world().follow_parent_links(&path);
            let is_glob = rest.contains(['*', '?', '[']) && !magic.contains("literal");
            let escaped = path.replace('{', "\\{").replace('}', "\\}");
            let mut builder = GlobBuilder::new(&escaped);
            builder
                .backslash_escape(true)
                .literal_separator(magic.contains("glob"))
                .case_insensitive(magic.contains("icase"));
            let glob = is_glob
                .then(|| builder.build().ok())
                .flatten()
                .map(|glob| glob.compile_matcher());
            let excludes = magic.contains(['!', '^']) || magic.contains("exclude");
            let items = if excludes {
                &mut spec.excluded
            } else {
                &mut spec.included
            };
            items.push(Item { path, glob });
        }
        if spec.included.is_empty() && !spec.excluded.is_empty() {
            spec.included.push(Item {
                path: self.shell.scope.cwd.clone(),
                glob: None,
            });
        }
        if self.flags.has("--pathspec-from-file") {
            spec.included.push(Item {
                path: top.join(&HOLE.to_string()),
                glob: None,
            });
        }
        spec
    }

    /// What the words name, or with none the whole checkout.
    pub(super) fn pathspec_or_all(&self, words: &[String]) -> Pathspec {
        if words.is_empty() {
            Pathspec::all_of(&self.world().context.top)
        } else {
            self.pathspec(words)
        }
    }

    /// The matching files where two trees may differ, and those that are named.
    pub(super) fn candidates(
        &self,
        spec: &Pathspec,
        one: &Tree,
        other: &Tree,
    ) -> BTreeSet<AbsPath> {
        self.candidates_unless(spec, one, other, |_, _| false)
    }

    /// The same, without the changes that are `alike` in both trees, unless they are named.
    pub(super) fn candidates_unless(
        &self,
        spec: &Pathspec,
        one: &Tree,
        other: &Tree,
        alike: fn(&Entry, &Entry) -> bool,
    ) -> BTreeSet<AbsPath> {
        let world = self.world();
        let is_known = |path: &&AbsPath| {
            world.get(path).exists()
                || [one, other]
                    .iter()
                    .any(|tree| self.entry_in(tree, path).exists())
        };
        let named = spec.named().filter(is_known).cloned();
        let is_ours = |path: &AbsPath| {
            world.context.in_checkout(path).is_some() && !world.is_in_other_repository(path)
        };
        one.candidates_unless(other, &world.context, alike)
            .into_iter()
            .chain(named)
            .filter(|path| spec.matches(path) && is_ours(path))
            .collect()
    }

    /// Every matching file of a tree.
    pub(super) fn files_matching(&self, spec: &Pathspec, tree: &Tree) -> BTreeSet<AbsPath> {
        let context = &self.world().context;
        let files = spec
            .folders()
            .flat_map(|folder| tree.files_in(context, &folder));
        files
            .filter(|path| spec.matches(path) && context.in_checkout(path).is_some())
            .collect()
    }

    /// Whether one of the words surely matches no file of any of the trees, which makes git give
    /// up.
    pub(super) fn matches_nothing(&self, words: &[String], trees: &[&Tree]) -> bool {
        words
            .iter()
            .filter(|word| !word.starts_with(':') && !word.contains([HOLE, UNLISTED_FILES]))
            .any(|word| {
                let (spec, path) = (
                    self.pathspec(std::slice::from_ref(word)),
                    self.shell.path(word),
                );
                let lacks = |tree: &&Tree| {
                    let is_absent = self.entry_in(tree, &path).is_absent()
                        || self
                            .world()
                            .first_seen
                            .get(&path)
                            .is_some_and(|first| first.is_absent());
                    is_absent && self.files_matching(&spec, tree).is_empty()
                };
                trees.iter().all(lacks)
            })
    }
}
