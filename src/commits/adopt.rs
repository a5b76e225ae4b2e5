//! Corrects the model by a proven commit: its own tree, and the same versions of its files in later
//! commits, the index and the working tree.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::trees;
use super::trees::{is_known, same_content};
use crate::base::paths::{AbsPath, Platform};
use crate::facts::reason::GitReason;
use crate::git::attributes::{may_convert, without_crlf};
use crate::git::object::{Commit, Id, subject};
use crate::model::checkout::{CommitIndex, CommitRef, Proof};
use crate::model::entry::{Assumed, Entry, Mode};
use crate::model::tree::{Base, PendingDoubt, Tree};
use crate::model::version_id::VersionId;
use crate::model::world::World;

/// Records that the repository has this commit under `id`. Its real parents also identify the
/// session commits before it.
pub fn record_found(world: &mut World, index: CommitIndex, id: Id) {
    let Some(repository) = world.context.repository.clone() else {
        return;
    };
    let mut line = vec![(index, id)];
    while let Some(&(child, id)) = line.last() {
        let real_parent = repository
            .commit(id)
            .and_then(|commit| commit.parents.first().copied());
        let modelled = world.git.commits[child].parent;
        let Some((real_parent, real)) =
            real_parent.and_then(|parent| Some((parent, repository.commit(parent)?)))
        else {
            break;
        };
        match modelled {
            _ if world.git.id_of(modelled) == Some(real_parent) => break,
            CommitRef::Session(parent)
                if world.git.id_of(modelled).is_none()
                    && is_same_commit(world, parent, real_parent, &real) =>
            {
                line.push((parent, real_parent));
            }
            _ => {
                let earlier = world
                    .git
                    .commit_indexes()
                    .filter(|&at| at < child)
                    .rfind(|&at| world.git.id_of(CommitRef::Session(at)) == Some(real_parent));
                reparent(
                    world,
                    child,
                    earlier.map_or(CommitRef::Real(real_parent), CommitRef::Session),
                );
                break;
            }
        }
    }
    for (index, id) in line.into_iter().rev() {
        let (tree, real) = (
            world.git.commits[index].tree.clone(),
            Tree::of(Base::Commit(id)),
        );
        let real_parent = repository
            .commit(id)
            .and_then(|commit| commit.parents.first().copied());
        let mut paths: BTreeSet<AbsPath> = repository
            .changed_between(real_parent, id)
            .iter()
            .map(|path| world.context.top.join(path))
            .collect();
        if real_parent.is_some_and(|parent| repository.commit(parent).is_none())
            || tree.base == Base::Unknown
        {
            // The edge of a shallow clone, or a first commit of files that nothing showed.
            fill_unknown_base(world, index, id);
            paths = tree.changes.keys().cloned().collect();
        }
        apply_proof(world, index, &real, paths, Proof::Found(id));
    }
}

fn is_same_commit(world: &World, index: CommitIndex, id: Id, real: &Commit) -> bool {
    let made = &world.git.commits[index];
    match &made.printed {
        Some(digits) => id.starts_with(digits),
        None => made.obstacle.is_some() || subject(&made.message) == subject(&real.message),
    }
}

fn fill_unknown_base(world: &mut World, index: CommitIndex, id: Id) {
    let fill = |tree: &mut Tree| {
        tree.base = if tree.base == Base::Unknown {
            Base::Commit(id)
        } else {
            tree.base
        }
    };
    for at in descendants(world, index).into_iter().chain([index]) {
        world.git.update_commit(at, |commit| fill(&mut commit.tree));
    }
    if is_checked_out(world, index) {
        fill(&mut world.git.index);
        fill(&mut world.work);
    }
}

/// Records that `commit`, whose tree is `real`, hashes to the id that was shown.
pub fn record_rebuilt(world: &mut World, index: CommitIndex, id: Id, commit: Commit, real: &Tree) {
    let real = Tree {
        pending_doubts: Arc::default(),
        ..real.clone()
    };
    let paths = trees::own_changes(&real, &world.git.commits[index].tree)
        .map(|(path, _)| path.clone())
        .collect();
    apply_proof(
        world,
        index,
        &real,
        paths,
        Proof::Rebuilt(id, Arc::new(commit)),
    );
}

fn descendants(world: &World, index: CommitIndex) -> Vec<CommitIndex> {
    let mut family = HashSet::from([index]);
    // A commit that was noticed late comes after its child, so go on until nothing is added.
    loop {
        let is_child = |at: &CommitIndex| matches!(world.git.commits[*at].parent, CommitRef::Session(parent) if family.contains(&parent));
        let before = family.len();
        let mut added = Vec::new();
        for at in world.git.commit_indexes().filter(|at| !family.contains(at)) {
            let follows = matches!(world.git.commits[at].parent, CommitRef::Session(parent) if added.last() == Some(&parent));
            if follows || is_child(&at) {
                added.push(at);
            }
        }
        family.extend(added);
        if family.len() == before {
            return family.into_iter().filter(|&at| at != index).collect();
        }
    }
}

fn is_checked_out(world: &World, index: CommitIndex) -> bool {
    world.git.made_line(world.git.head).any(|at| at == index)
}

/// Gives a commit another parent, and carries that parent's changes up to HEAD and the files.
pub fn reparent(world: &mut World, index: CommitIndex, parent: CommitRef) {
    let (context, old_parent) = (world.context.clone(), world.git.commits[index].parent);
    let (old, new) = (world.tree_of(old_parent), world.tree_of(parent));
    for at in descendants(world, index).into_iter().chain([index]) {
        if world.git.id_of(CommitRef::Session(at)).is_none() {
            world.git.update_commit(at, |commit| {
                commit.tree = trees::rebased(&context, &commit.tree, &old, &new)
            });
        }
    }
    let is_settled = world
        .git
        .made_line(world.git.head)
        .take_while(|&at| at != index)
        .any(|at| world.git.id_of(CommitRef::Session(at)).is_some());
    if is_checked_out(world, index) && !is_settled {
        let (head, staged) = (
            world.git.head,
            trees::rebased(&context, &world.git.index, &old, &new),
        );
        world.git.head = old_parent;
        world.move_head(parent);
        (world.git.head, world.git.index) = (head, staged);
    }
    world
        .git
        .update_commit(index, |commit| commit.parent = parent);
}

/// Where a proven commit lies in the history.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Position {
    /// It is HEAD, or one of HEAD's first-parent ancestors.
    BehindHead,
    Elsewhere,
}

/// One file of a proven commit.
struct ProvenFile {
    path: AbsPath,
    modelled: Entry,
    real: Entry,
    /// The commit differs from its parent here.
    changed: bool,
}

/// Replaces the commit's modelled tree with `real`. It compares `paths`, the files that the
/// modelled commit changed, and every unconfirmed file.
fn apply_proof(
    world: &mut World,
    index: CommitIndex,
    real: &Tree,
    mut paths: BTreeSet<AbsPath>,
    proof: Proof,
) {
    let (context, made) = (world.context.clone(), world.git.commits[index].clone());
    let parent = world.tree_of(made.parent);
    paths.extend(trees::own_changes(&made.tree, &parent).map(|(path, _)| path.clone()));
    paths.extend(
        made.tree
            .changes
            .iter()
            .filter(|(_, entry)| !entry.confirmed)
            .map(|(path, _)| path.clone()),
    );
    if !made.tree.pending_doubts.is_empty() {
        let has_pending_version = |entry: &Entry| {
            made.tree
                .pending_doubts
                .iter()
                .any(|pending| pending.doubt.version == entry.version)
        };
        paths.extend(
            world
                .work
                .changes
                .iter()
                .filter(|(_, entry)| has_pending_version(entry))
                .map(|(path, _)| path.clone()),
        );
    }
    let compare = |path: AbsPath| {
        let (modelled, real, old) = (
            made.tree.get(&context, &path),
            real.get(&context, &path),
            parent.get(&context, &path),
        );
        let changed = !same_content(&real, &old) && (is_known(&old) || is_known(&real));
        let real = match same_content(&modelled, &real) {
            true => Entry {
                assumed: still_assumed(modelled.assumed, context.platform),
                ..modelled.confirmed()
            },
            // If the model also changed the file, this is the true content of that version.
            // Otherwise the model missed a change, which is a new version.
            false if changed && modelled.version != old.version => Entry {
                version: modelled.version,
                ..real.confirmed()
            },
            false if changed => Entry {
                version: VersionId::next(),
                ..real.confirmed()
            },
            false => Entry {
                version: old.version,
                ..real.confirmed()
            },
        };
        ProvenFile {
            path,
            modelled,
            real,
            changed,
        }
    };
    let files: Vec<ProvenFile> = paths
        .into_iter()
        .filter(|path| context.in_checkout(path).is_some())
        .map(compare)
        .collect();
    world.git.update_commit(index, |commit| {
        files.iter().for_each(|file| {
            commit
                .tree
                .changes
                .insert_mut(file.path.clone(), file.real.clone())
        });
        (commit.tree.pending_doubts, commit.proof) = (Arc::default(), proof);
    });
    let later = descendants(world, index);
    // A proven descendant has already given newer content.
    if later
        .iter()
        .any(|&at| world.git.id_of(CommitRef::Session(at)).is_some())
    {
        return;
    }
    let carry = |tree: &mut Tree| {
        for file in &files {
            if is_same_file(&tree.get(&context, &file.path), &file.modelled) {
                tree.changes
                    .insert_mut(file.path.clone(), file.real.clone());
            }
        }
        clear_pending_doubts(tree, &made.tree.pending_doubts);
    };
    later.into_iter().for_each(|at| {
        world
            .git
            .update_commit(at, |commit| carry(&mut commit.tree))
    });
    let checked_out = is_checked_out(world, index);
    let position = if checked_out {
        Position::BehindHead
    } else {
        Position::Elsewhere
    };
    if checked_out {
        world.git.guessed = false;
        carry(&mut world.git.index);
    }
    for file in &files {
        if let Some(entry) = proven_working_file(world, file, position) {
            world.set(&file.path, entry);
        }
    }
    if checked_out {
        clear_pending_doubts(&mut world.work, &made.tree.pending_doubts);
    }
}

fn is_same_file(entry: &Entry, modelled: &Entry) -> bool {
    entry.version == modelled.version
        && (entry.version.is_changed() || same_content(entry, modelled) || !is_known(entry))
        || (entry.doubt.is_none() && is_known(entry) && same_content(entry, modelled))
}

/// Only on Windows does git usually store a file other than as it is.
fn still_assumed(assumed: Assumed, platform: Platform) -> Assumed {
    if platform == Platform::Windows {
        assumed
    } else {
        Assumed::default()
    }
}

fn clear_pending_doubts(tree: &mut Tree, lifted: &[PendingDoubt]) {
    let is_lifted = |pending: &PendingDoubt| {
        lifted
            .iter()
            .any(|other| Arc::ptr_eq(&other.doubt, &pending.doubt) && other.scope == pending.scope)
    };
    if tree.pending_doubts.iter().any(is_lifted) {
        Arc::make_mut(&mut tree.pending_doubts).retain(|pending| !is_lifted(pending));
    }
}

/// The corrected working file, if it is still the version that was committed.
fn proven_working_file(world: &World, file: &ProvenFile, position: Position) -> Option<Entry> {
    let ProvenFile {
        path,
        modelled,
        real,
        changed,
    } = file;
    let work = world.get(path);
    let is_that_file = match work.version {
        VersionId::ORIGINAL => {
            position == Position::BehindHead
                && modelled.version.is_original()
                && (same_content(&work, modelled) || (*changed && !is_known(&work)))
        }
        version => version == modelled.version,
    };
    if !is_that_file {
        return None;
    }
    let confirmed = Entry {
        assumed: still_assumed(work.assumed, world.context.platform),
        ..work.confirmed()
    };
    if same_content(&work, real) {
        return (work.exists() && world.work.changes.contains_key(path)).then_some(confirmed);
    }
    // Git may be set to drop carriage returns and the executable bit. The file on disk keeps them.
    let is_stored_plainer = work.bytes().zip(real.bytes()).is_some_and(|(own, stored)| {
        let keeps_mode = work.mode == real.mode
            || (real.mode == Mode::Plain && !work.assumed.mode)
            || world.context.platform == Platform::Windows;
        let is_converted = || is_filtered(world, path) && without_crlf(stored) == **own;
        keeps_mode && (own == stored || without_crlf(own) == **stored || is_converted())
    });
    if is_stored_plainer {
        return Some(confirmed);
    }
    // If the commit did not take this version, it was never staged. It is uncommitted work and must
    // stay.
    if !changed || (!real.exists() && work.version.is_changed() && work.exists()) {
        return None;
    }
    if !is_known(real) || is_filtered(world, path) {
        let doubt = world.new_doubt(GitReason::StoredThroughFilter, Default::default());
        return (work.version != real.version).then(|| work.doubted(&doubt));
    }
    Some(real.clone())
}

/// Whether an attribute makes the stored bytes differ from the file's.
fn is_filtered(world: &World, path: &AbsPath) -> bool {
    path.ancestors()
        .take_while(|folder| folder.is_within(&world.context.top))
        .any(|folder| {
            let attributes = world.get(&folder.join(".gitattributes"));
            let relative = path.below(&folder).unwrap_or_default();
            attributes
                .bytes()
                .is_some_and(|text| may_convert(text, relative))
        })
}

/// Gives unproven commits the bytes of their doubted files, where a later sighting showed the same
/// revision.
pub fn share_what_was_learned(world: &mut World, unproven: &[CommitIndex]) {
    let mut sure: HashMap<(AbsPath, VersionId), Entry> = HashMap::new();
    let doubted = |at: &CommitIndex| {
        world.git.commits[*at]
            .tree
            .changes
            .iter()
            .filter(|(_, entry)| entry.version.is_changed() && entry.sure_bytes().is_none())
    };
    let wanted: BTreeMap<&AbsPath, ()> = unproven
        .iter()
        .flat_map(doubted)
        .map(|(path, _)| (path, ()))
        .collect();
    for tree in world
        .git
        .commits
        .iter()
        .map(|commit| &commit.tree)
        .chain([&world.work])
    {
        let known = wanted
            .keys()
            .filter_map(|&path| Some((path, tree.changes.get(path)?)))
            .filter(|(_, entry)| entry.sure_bytes().is_some());
        sure.extend(known.map(|(path, entry)| ((path.clone(), entry.version), entry.clone())));
    }
    for &at in unproven {
        world.git.update_commit(at, |commit| {
            for ((path, _), learned) in &sure {
                commit.tree.refine(path, learned);
            }
        });
    }
}
