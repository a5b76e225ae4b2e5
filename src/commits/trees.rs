//! Turns the model's trees into git's.

use std::collections::BTreeMap;
use std::path::Path;

use crate::base::paths::AbsPath;
use crate::base::writer::refusal;
use crate::git::attributes::Eol;
use crate::git::object::{Format, Id, Kind, TreeEntry, mode, tree_bytes};
use crate::git::repository::Repository;
use crate::model::context::ReplayContext;
use crate::model::entry::{Blob, Body, Entry};
use crate::model::tree::Tree;

/// Objects that exist only in memory so far.
#[derive(Debug, Default)]
pub struct Objects(pub BTreeMap<Id, (Kind, Blob)>);

impl Objects {
    pub fn add(&mut self, format: Format, kind: Kind, bytes: Vec<u8>) -> Id {
        let id = Id::of(format, kind, &bytes);
        self.0.insert(id, (kind, bytes.into()));
        id
    }
}

type Change<'a> = (&'a str, Option<(u32, Id)>);

/// The id of `tree`. A file whose bytes are not known stays as its base has it.
pub fn hash(context: &ReplayContext, tree: &Tree, objects: &mut Objects) -> Id {
    let mut changes: Vec<Change<'_>> = Vec::new();
    for (path, entry) in tree.changes_in(&context.top) {
        let Some(relative) = context
            .in_checkout(path)
            .filter(|relative| may_commit(relative))
        else {
            continue;
        };
        if let Some(bytes) = as_stored(context, tree, path, entry).bytes() {
            let id = bytes.id(context.format());
            objects.0.insert(id, (Kind::Blob, bytes.clone()));
            changes.push((relative, Some((entry.mode.to_git(), id))));
        } else if entry.is_absent() {
            changes.push((relative, None));
        }
    }
    let base = context
        .repository
        .as_deref()
        .zip(tree.base_folder(context, &context.top));
    let built = build(context.format(), base, changes, objects);
    built.unwrap_or_else(|| objects.add(context.format(), Kind::Tree, Vec::new()))
}

/// The file with LF again, if its attributes had git check it out with CRLF.
fn as_stored(context: &ReplayContext, tree: &Tree, path: &AbsPath, entry: &Entry) -> Entry {
    let has_crlf = entry.bytes().is_some_and(|bytes| has_early_crlf(bytes));
    if has_crlf && tree.attributes(context, path).checks_out_crlf() {
        return entry.clone().with_eol(Eol::Lf);
    }
    entry.clone()
}

/// Only the first line is looked at, since every hash of a tree asks this of each changed file.
fn has_early_crlf(bytes: &[u8]) -> bool {
    memchr::memchr(b'\n', bytes).is_some_and(|end| bytes[..end].ends_with(b"\r"))
}

/// The id of the tree that an index stands for.
pub fn of_entries(
    format: Format,
    entries: &BTreeMap<String, (u32, Id)>,
    objects: &mut Objects,
) -> Id {
    let changes = entries
        .iter()
        .filter(|(path, _)| may_commit(path))
        .map(|(path, file)| (path.as_str(), Some(*file)));
    let built = build(format, None, changes.collect(), objects);
    built.unwrap_or_else(|| objects.add(format, Kind::Tree, Vec::new()))
}

/// Whether git would accept this path. It refuses the same names as our writer. The limit on depth
/// keeps `build` from overflowing the stack.
fn may_commit(relative: &str) -> bool {
    const DEEPEST: usize = 512;
    !relative.is_empty()
        && relative.matches('/').count() < DEEPEST
        && refusal(Path::new(relative)).is_none()
}

/// `None` for a folder that ends up empty.
fn build(
    format: Format,
    base: Option<(&Repository, Id)>,
    changes: Vec<Change<'_>>,
    objects: &mut Objects,
) -> Option<Id> {
    let listed = base.and_then(|(repository, base)| repository.tree(base));
    let listed = listed.iter().flat_map(|entries| entries.iter());
    let mut entries: BTreeMap<&[u8], (u32, Id)> = listed
        .map(|entry| (&entry.name[..], (entry.mode, entry.id)))
        .collect();
    let mut folders: BTreeMap<&str, Vec<Change<'_>>> = BTreeMap::new();
    for (path, file) in changes {
        match (path.split_once('/'), file) {
            (Some((folder, rest)), _) => folders.entry(folder).or_default().push((rest, file)),
            (None, Some(file)) => drop(entries.insert(path.as_bytes(), file)),
            // The model calls a folder's own path absent, since no file is there.
            (None, None)
                if entries
                    .get(path.as_bytes())
                    .is_some_and(|entry| entry.0 == mode::FOLDER) => {}
            (None, None) => drop(entries.remove(path.as_bytes())),
        }
    }
    for (name, changes) in folders {
        let old = entries.get(name.as_bytes()).copied();
        if old.is_some_and(|old| old.0 == mode::SUBMODULE) {
            continue;
        }
        let old_folder = old.filter(|old| old.0 == mode::FOLDER).map(|old| old.1);
        match build(
            format,
            base.map(|base| base.0).zip(old_folder),
            changes,
            objects,
        ) {
            Some(id) => drop(entries.insert(name.as_bytes(), (mode::FOLDER, id))),
            None if old_folder.is_some() => drop(entries.remove(name.as_bytes())),
            None => {}
        }
    }
    let entries: Vec<_> = entries
        .into_iter()
        .map(|(name, (mode, id))| TreeEntry {
            mode,
            name: name.to_vec(),
            id,
        })
        .collect();
    (!entries.is_empty()).then(|| objects.add(format, Kind::Tree, tree_bytes(entries)))
}

pub fn is_known(entry: &Entry) -> bool {
    !matches!(entry.body, Body::ExistsUnread | Body::NoInformation)
}

pub fn same_content(one: &Entry, other: &Entry) -> bool {
    (one.is_absent() && other.is_absent()) || (one.body == other.body && one.mode == other.mode)
}

/// `tree`, with each file of unknown content as `parent` has it.
pub fn filled(context: &ReplayContext, tree: &Tree, parent: &Tree) -> Tree {
    let mut filled = tree.clone();
    for (path, _) in tree.changes.iter().filter(|(_, entry)| !is_known(entry)) {
        filled
            .changes
            .insert_mut(path.clone(), parent.get(context, path));
    }
    filled
}

/// The changes that `tree` makes to `old`, made to `new` instead.
pub fn rebased(context: &ReplayContext, tree: &Tree, old: &Tree, new: &Tree) -> Tree {
    let mut rebased = new.clone();
    for path in tree.differences(old, context) {
        rebased
            .changes
            .insert_mut(path.clone(), tree.get(context, &path));
    }
    let inherited = |doubt| {
        old.pending_doubts
            .iter()
            .any(|pending| std::sync::Arc::ptr_eq(&pending.doubt, doubt))
    };
    tree.pending_doubts
        .iter()
        .filter(|pending| !inherited(&pending.doubt))
        .for_each(|pending| rebased.add_pending_doubt(pending.clone()));
    rebased
}

/// The entries of `tree` that are not simply inherited from `parent`, found without reading a blob.
pub fn own_changes<'t>(
    tree: &'t Tree,
    parent: &'t Tree,
) -> impl Iterator<Item = (&'t AbsPath, &'t Entry)> {
    tree.changes.iter().filter(|(path, entry)| {
        parent
            .changes
            .get(*path)
            .is_none_or(|old| old.version != entry.version || !same_content(old, entry))
    })
}
