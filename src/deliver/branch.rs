//! Writes a plan to a repository as a new branch. No ref that exists is ever moved.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};

use crate::base::error::hinted;
use crate::base::text::shell_word;
use crate::base::writer::TEMPORARY_PREFIX;
use crate::commits::HistoryLine;
use crate::commits::plan::Plan;
use crate::commits::trees::{self, Objects};
use crate::git::backend::Backend;
use crate::git::object::{Commit, Format, Id, Kind, mode, parse_tree};
use crate::git::repository::Repository;
use crate::model::checkout::CommitRef;
use crate::model::entry::Blob;
use crate::model::world::World;

const REFLOG_MESSAGE: &str = "ccrecover: recovered";

/// Whether the sessions' uncommitted work goes on top of a plan.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Uncommitted {
    Include,
    Omit,
}

impl Uncommitted {
    /// The work belongs only on the line that was checked out.
    pub fn for_line(world: &World, line: &HistoryLine) -> Self {
        if line.tip == world.git.head {
            Self::Include
        } else {
            Self::Omit
        }
    }
}

pub fn branch_ref(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

pub fn check_name(branch: &str) -> Result<()> {
    match is_valid(branch) {
        true => Ok(()),
        false => Err(hinted(
            format!("git does not allow \"{branch}\" as the name of a branch"),
            "choose a name like recovered/checkout",
        )),
    }
}

pub(super) fn is_valid(branch: &str) -> bool {
    !branch.contains('\0')
        && !branch.starts_with('-')
        && !["HEAD", "@"].contains(&branch)
        && git2::Reference::is_valid_name(&branch_ref(branch))
}

/// The existing branch that prevents creating `branch` at `tip`. Git does not allow both `a` and
/// `a/b`.
pub(super) fn conflicting_branch(
    backend: &Backend,
    branch: &str,
    tip: Option<Id>,
) -> Option<String> {
    let wanted = branch_ref(branch);
    let is_inside = |inner: &str, outer: &str| {
        inner
            .strip_prefix(outer)
            .is_some_and(|rest| rest.starts_with('/'))
    };
    let blocks = |(name, id): &(String, Id)| {
        (*name == wanted && Some(*id) != tip)
            || is_inside(name, &wanted)
            || is_inside(&wanted, name)
    };
    backend
        .refs()
        .into_iter()
        .find(blocks)
        .map(|(name, _)| name["refs/heads/".len()..].to_owned())
}

/// Fails unless the branch can be at `tip`. True if it has yet to be made.
pub fn check_free(backend: &Backend, branch: &str, tip: Option<Id>) -> Result<bool> {
    check_name(branch)?;
    match conflicting_branch(backend, branch, tip) {
        None => Ok(backend.resolve(&branch_ref(branch)).is_none()),
        Some(other) => Err(hinted(
            format!("the branch {other} already exists, and ccrecover never moves one"),
            format!(
                "choose another name, such as --branch {}",
                shell_word(&free_name(backend, Some(branch), tip, |_| true))
            ),
        )),
    }
}

/// `recovered/NAME`, or the first like it that is free or already at `tip`.
pub fn free_name(
    backend: &Backend,
    original: Option<&str>,
    tip: Option<Id>,
    is_usable: impl Fn(&str) -> bool,
) -> String {
    let stem = original
        .filter(|name| is_valid(name))
        .map_or("work", |name| name.trim_start_matches("recovered/"));
    let flat = stem.replace('/', "-");
    let numbered = (2..).map(|number| format!("recovered-{flat}-{number}"));
    let mut names = [format!("recovered/{stem}"), format!("recovered-{flat}")]
        .into_iter()
        .chain(numbered);
    names
        .find(|name| conflicting_branch(backend, name, tip).is_none() && is_usable(name))
        .unwrap_or_default()
}

/// True if the branch was made, and false if it already stood there.
pub fn branch(repository: &Repository, plan: &Plan, branch: &str) -> Result<bool> {
    let tip = plan.tip.context("there is no commit for the branch")?;
    check_free(&repository.main, branch, plan.tip)?;
    store(
        &repository.main,
        Some(repository),
        &plan.objects,
        (tip, Kind::Commit),
    )?;
    repository
        .main
        .create_ref(&branch_ref(branch), tip, REFLOG_MESSAGE)
}

/// Turns the folder `out`, which already has the files, into a repository with this history. If it
/// is a repository already, this only adds the branch.
pub fn new_repository(
    world: &World,
    plan: &Plan,
    uncommitted: Uncommitted,
    out: &Path,
    name: &str,
) -> Result<bool> {
    let git_dir = out.join(".git");
    if git_dir.symlink_metadata().is_ok() {
        return branch(&Repository::open(out, &[] as &[&Path])?, plan, name);
    }
    let tip = plan.tip.context("there is no commit for the branch")?;
    let failed = |error: &dyn std::fmt::Display| {
        hinted(
            format!("cannot make a repository in {}: {error}", out.display()),
            "check its free space and permissions, then run it again",
        )
    };
    // Built aside and renamed, so that a kill leaves no half-made repository.
    let aside = tempfile::Builder::new()
        .prefix(TEMPORARY_PREFIX)
        .tempdir_in(out)
        .map_err(|error| failed(&error))?;
    let mut options = git2::RepositoryInitOptions::new();
    options
        .initial_head(&branch_ref(name))
        .external_template(false);
    let library = git2::Repository::init_opts(aside.path(), &options)
        .map_err(|error| failed(&error.message()))?;
    let backend = Backend::open(aside.path())?;
    store(&backend, None, &plan.objects, (tip, Kind::Commit))?;
    backend.create_ref(&branch_ref(name), tip, REFLOG_MESSAGE)?;
    let staged = store_index(world, plan, uncommitted, &backend)?;
    let stage = || {
        let mut index = library.index()?;
        index.read_tree(&library.find_tree(git2::Oid::from_bytes(staged.as_bytes())?)?)?;
        index.write()
    };
    stage().map_err(|error| failed(&error.message()))?;
    drop((library, backend));
    match std::fs::rename(aside.path().join(".git"), &git_dir) {
        Ok(()) => Ok(true),
        // Another ccrecover process made it first.
        Err(_) if git_dir.exists() => new_repository(world, plan, uncommitted, out, name),
        Err(error) => Err(failed(&error)),
    }
}

/// Stores the tree for the index and returns its id. It has what was staged, or the tip's files if
/// the uncommitted work is left out.
pub(super) fn store_index(
    world: &World,
    plan: &Plan,
    uncommitted: Uncommitted,
    backend: &Backend,
) -> Result<Id> {
    let is_known = uncommitted == Uncommitted::Include && world.git.head != CommitRef::Unknown;
    let staged = if is_known {
        trees::filled(&world.context, &world.git.index, &plan.tree)
    } else {
        plan.tree.clone()
    };
    let mut objects = Objects::default();
    let tree = trees::hash(&world.context, &staged, &mut objects);
    store(
        backend,
        world.context.repository.as_deref(),
        &objects,
        (tree, Kind::Tree),
    )
    .map(|()| tree)
}

/// Writes all that `root` needs and `target` lacks: from `objects`, or from the other repositories.
pub(crate) fn store(
    target: &Backend,
    source: Option<&Repository>,
    objects: &Objects,
    root: (Id, Kind),
) -> Result<()> {
    /// Bytes that wait in memory before they are written.
    const BATCH_BYTES: usize = 16 << 20;
    enum Step {
        Visit(Id, Kind),
        Write(Kind, Blob),
    }
    let flush = |ready: &mut Vec<(Kind, Blob)>| {
        let ready = std::mem::take(ready);
        target.write(
            &ready
                .iter()
                .map(|(kind, bytes)| (*kind, &bytes[..]))
                .collect::<Vec<_>>(),
        )
    };
    let (mut steps, mut seen, mut ready, mut waiting) = (
        vec![Step::Visit(root.0, root.1)],
        HashSet::new(),
        Vec::new(),
        0,
    );
    while let Some(step) = steps.pop() {
        match step {
            Step::Visit(id, kind) if seen.insert(id) => {
                let own = objects.0.get(&id).map(|(_, bytes)| bytes.clone());
                // An unreachable object may have lost its parts to a prune, so ours are written
                // even if it is there.
                if own.is_none() && target.size(id).is_some() {
                    continue;
                }
                // An object that a shallow or partial clone lacks is skipped.
                let Some(bytes) = own.or_else(|| source?.read(id, kind).map(Blob::from)) else {
                    continue;
                };
                let parts = parts_of(target.format, kind, &bytes);
                steps.push(Step::Write(kind, bytes));
                steps.extend(parts.into_iter().map(|(id, kind)| Step::Visit(id, kind)));
            }
            Step::Visit(..) => {}
            Step::Write(kind, bytes) => {
                waiting += bytes.len();
                ready.push((kind, bytes));
                if waiting > BATCH_BYTES {
                    waiting = 0;
                    flush(&mut ready)?;
                }
            }
        }
    }
    flush(&mut ready)
}

fn parts_of(format: Format, kind: Kind, bytes: &[u8]) -> Vec<(Id, Kind)> {
    match kind {
        Kind::Commit => Commit::parse(bytes)
            .map(|commit| {
                commit
                    .parents
                    .iter()
                    .map(|&id| (id, Kind::Commit))
                    .chain([(commit.tree, Kind::Tree)])
                    .collect()
            })
            .unwrap_or_default(),
        Kind::Tree => {
            let entries =
                parse_tree(bytes, if format == Format::Sha1 { 20 } else { 32 }).unwrap_or_default();
            let stored = entries
                .into_iter()
                .filter(|entry| entry.mode != mode::SUBMODULE);
            stored
                .map(|entry| {
                    (
                        entry.id,
                        if entry.mode == mode::FOLDER {
                            Kind::Tree
                        } else {
                            Kind::Blob
                        },
                    )
                })
                .collect()
        }
        Kind::Blob | Kind::Tag => Vec::new(),
    }
}
