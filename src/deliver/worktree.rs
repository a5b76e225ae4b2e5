//! Makes a real git worktree of a plan, with the uncommitted work in place.
//!
//! It is built beside its place and moved there when whole. Git only registers it: the files are
//! written here, from raw blobs, so that no filter or hook runs and nothing is fetched.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::branch::{self, Uncommitted, branch_ref};
use super::pins;
use super::receipt::{FileRecord, Receipt};
use super::rest::RestCommit;
use crate::base::error::hinted;
use crate::base::text::sha256_hex;
use crate::base::writer::{self, Existing, TEMPORARY_PREFIX, Writer};
use crate::commits::plan::Plan;
use crate::commits::trees::is_known;
use crate::git::object::{Id, Kind, mode};
use crate::git::repository::Repository;
use crate::git::runner::Git;
use crate::git::worktrees::Worktree;
use crate::model::entry::{Blob, Mode};
use crate::model::world::World;

/// Where a worktree will be, and on which branch. Finding that out writes nothing.
pub struct Place {
    pub path: PathBuf,
    pub branch: String,
    /// Why it is not on the original branch.
    pub detour: Option<String>,
}

#[derive(Default)]
pub struct Made {
    pub branch_is_new: bool,
    /// Files of the commit that could not be written, each with the reason.
    pub unwritten: Vec<(String, WhyUnwritten)>,
    /// Refs that now hold what git still kept of an earlier worktree at this path.
    pub pinned: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhyUnwritten {
    /// The writer refuses the path, for this reason.
    UnsafePath(&'static str),
    ParentIsFile,
    /// A partial clone lacks the blob.
    NotFetched,
}

impl fmt::Display for WhyUnwritten {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::UnsafePath(why) => why,
            Self::ParentIsFile => "a file stands where its folder should be",
            Self::NotFetched => "this clone never fetched it",
        })
    }
}

impl serde::Serialize for WhyUnwritten {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Place {
    /// The worktree at `path`, if an earlier run made it and it still stands at `tip`.
    pub fn made_earlier(repository: &Repository, tip: Option<Id>, path: &Path) -> Option<Self> {
        let path = crate::base::paths::resolve_on_disk(path).ok()?;
        let mut worktrees = repository.main.worktrees().into_iter();
        let found = worktrees.find(|found| found.path == path && found.name.is_some())?;
        (found.head == tip && Receipt::read(&path).is_ok()).then_some(Self {
            path,
            branch: found.branch?,
            detour: None,
        })
    }

    pub fn choose(
        repository: &Repository,
        tip: Option<Id>,
        path: &Path,
        asked: Option<&str>,
        original: Option<&str>,
    ) -> Result<Self> {
        let path = check_folder(path)?;
        let worktrees = repository.main.worktrees();
        let holder = |branch: &str| {
            worktrees.iter().find(|worktree| {
                !worktree.is_gone
                    && !is_unfinished(worktree)
                    && worktree.branch.as_deref() == Some(branch)
            })
        };
        let in_use = |branch: &str| {
            holder(branch)
                .map(|worktree| format!("{branch} is checked out in {}", worktree.path.display()))
        };
        if let Some(branch) = asked {
            branch::check_free(&repository.main, branch, tip)?;
            return match in_use(branch) {
                Some(why) => Err(hinted(
                    why,
                    "choose another name with --branch, or leave that flag out",
                )),
                None => Ok(Self {
                    path,
                    branch: branch.to_owned(),
                    detour: None,
                }),
            };
        }
        let original = original.filter(|name| branch::is_valid(name));
        let taken = |branch: &str| {
            branch::conflicting_branch(&repository.main, branch, tip)
                .map(|other| format!("{other} exists at another commit"))
        };
        let detour = original.and_then(|branch| in_use(branch).or_else(|| taken(branch)));
        let branch = match original.filter(|_| detour.is_none()) {
            Some(branch) => branch.to_owned(),
            None => branch::free_name(&repository.main, original, tip, |name| {
                holder(name).is_none()
            }),
        };
        Ok(Self {
            path,
            branch,
            detour,
        })
    }
}

/// The folder's absolute path, if it is new or empty.
pub fn check_folder(path: &Path) -> Result<PathBuf> {
    let resolved = crate::base::paths::resolve_on_disk(path)?;
    let is_free = resolved.symlink_metadata().is_err()
        || resolved
            .read_dir()
            .is_ok_and(|mut entries| entries.next().is_none());
    match is_free {
        true => Ok(resolved),
        false => Err(hinted(
            format!("{} is not an empty folder", path.display()),
            "give --worktree a folder that does not exist yet",
        )),
    }
}

/// What a worktree is made of.
pub struct Contents<'a> {
    pub plan: &'a Plan,
    pub uncommitted: Uncommitted,
    /// A commit of the uncommitted work, to go on top of the plan.
    pub rest: Option<&'a RestCommit>,
    pub receipt: &'a Receipt,
}

/// Writes the plan's objects, creates the branch if needed, and checks it out at `place`.
pub fn make(
    world: &World,
    repository: &Repository,
    contents: &Contents<'_>,
    place: &Place,
) -> Result<Made> {
    let (plan, uncommitted) = (contents.plan, contents.uncommitted);
    let tip = plan.tip.context("there is no commit for the worktree")?;
    let (parent, name) = place
        .path
        .parent()
        .zip(place.path.file_name())
        .context("the worktree's path has no name")?;
    let aside = Path::new(&format!(
        "{TEMPORARY_PREFIX}{}",
        uuid::Uuid::new_v4().simple()
    ))
    .to_owned();
    Writer::create(parent)?.write(aside.join(LOCK), b"", writer::mode::PLAIN)?;
    let _held = try_lock(&parent.join(&aside));
    clear_leftovers(repository, parent, &aside);
    let (aside, git) = (parent.join(aside), || repository.main.git());
    let unfinished = aside.join(name);
    let build = || {
        let mut made = Made::default();
        branch::store(
            &repository.main,
            Some(repository),
            &plan.objects,
            (tip, Kind::Commit),
        )?;
        let staged = match contents.rest {
            Some(rest) => {
                let root = (rest.id, Kind::Commit);
                branch::store(&repository.main, Some(repository), &rest.objects, root)?;
                rest.tree
            }
            None => branch::store_index(world, plan, uncommitted, &repository.main)?,
        };
        git()
            .args(["worktree", "add", "--quiet", "--no-checkout", "--detach"])
            .arg(&unfinished)
            .arg(tip.to_string())
            .run()?;
        made.unwritten = write_files(
            world,
            repository,
            tip,
            contents,
            &Writer::open(&unfinished)?,
        )?;
        Git::at(&unfinished)
            .args(["read-tree", "--no-sparse-checkout", &staged.to_string()])
            .run()?;
        contents.receipt.write_for_worktree(&unfinished)?;
        made.pinned = pin_replaced(repository, &place.path, staged, tip)?;
        made.branch_is_new = branch::branch(repository, plan, &place.branch)?;
        Git::at(&unfinished)
            .args(["symbolic-ref", "HEAD", &branch_ref(&place.branch)])
            .run()?;
        // Given a folder, git moves the worktree into it under its own name, and refuses if that is
        // taken.
        git()
            .args(["worktree", "move", "--force", "--force"])
            .arg(&unfinished)
            .arg(parent)
            .run()?;
        // This comes last, so that a kill leaves the work staged and the branch where it was.
        if let Some(rest) = contents.rest {
            let name = branch_ref(&place.branch);
            repository.main.advance_ref(&name, tip, rest.id)?;
        }
        anyhow::Ok(made)
    };
    let built = build();
    if built.is_err() {
        let _ = git()
            .args(["worktree", "remove", "--force"])
            .arg(&unfinished)
            .run();
    }
    let _ = std::fs::remove_dir_all(&aside);
    built.map_err(|error| match error.is::<crate::base::error::Hinted>() {
        true => error,
        false => hinted(
            format!("cannot make a worktree at {}: {error:#}", place.path.display()),
            "check that the folder is still free, and the space and permissions there and in the repository",
        ),
    })
}

/// Adds the commit of the rest to a worktree that `make` made earlier. Fails if it was changed since.
pub fn commit_in(
    world: &World,
    repository: &Repository,
    contents: &Contents<'_>,
    place: &Place,
) -> Result<()> {
    let Some((rest, tip)) = contents.rest.zip(contents.plan.tip) else {
        return Ok(());
    };
    let files = Writer::open(&place.path)?;
    let is_intact = |record: &FileRecord| match files.existing(record.written.as_ref()?) {
        Ok(Some(Existing::File { bytes, .. })) => Some(record.sha256 == Some(sha256_hex(&bytes))),
        found => Some(matches!(found, Ok(Some(Existing::Link(_))))),
    };
    let staged = branch::store_index(world, contents.plan, contents.uncommitted, &repository.main)?;
    // Unlike `write-tree`, this leaves the index as it is, and so runs no filter.
    let compare = [
        "diff-index",
        "--cached",
        "--quiet",
        &staged.to_string(),
        "--",
    ];
    let is_staged_as_it_was = Git::at(&place.path).args(compare).run().is_ok();
    let mut records = contents.receipt.files.iter();
    if !is_staged_as_it_was || records.any(|record| is_intact(record) == Some(false)) {
        return Err(hinted(
            format!(
                "{} has been changed since it was recovered",
                place.path.display()
            ),
            "commit the work there with git, or give --worktree a new folder",
        ));
    }
    let root = (rest.id, Kind::Commit);
    branch::store(&repository.main, Some(repository), &rest.objects, root)?;
    Git::at(&place.path)
        .args(["read-tree", "--no-sparse-checkout", &rest.tree.to_string()])
        .run()?;
    repository
        .main
        .advance_ref(&branch_ref(&place.branch), tip, rest.id)
}

/// Pins what git still keeps of a removed worktree at `path`, since a new one there drops those
/// records. The new one has the index `staged` on `tip`.
pub fn pin_replaced(
    repository: &Repository,
    path: &Path,
    staged: Id,
    tip: Id,
) -> Result<Vec<String>> {
    let mut pinned = Vec::new();
    for old in repository.main.worktrees() {
        if old.is_gone && old.path == path {
            pinned.extend(pins::worktree(repository, &old, staged, tip)?);
        }
    }
    Ok(pinned)
}

/// The git directory of the linked worktree at `root`.
pub fn git_dir_of(root: &Path) -> Option<PathBuf> {
    let link = std::fs::read_to_string(root.join(".git")).ok()?;
    Some(
        root.join(
            link.strip_prefix("gitdir: ")?
                .trim_end_matches(['\r', '\n']),
        ),
    )
}

/// Locked while a worktree is being built, so that another run can tell an abandoned folder from
/// one in use.
const LOCK: &str = "ccrecover.lock";

fn try_lock(aside: &Path) -> Option<File> {
    File::open(aside.join(LOCK))
        .ok()
        .filter(|file| file.try_lock().is_ok())
}

/// Removes the unfinished worktrees that killed runs left in `parent`. They hold nothing but
/// copies.
fn clear_leftovers(repository: &Repository, parent: &Path, own: &Path) {
    for worktree in repository.main.worktrees() {
        let Some(aside) = worktree
            .path
            .parent()
            .filter(|aside| aside.parent() == Some(parent) && !aside.ends_with(own))
        else {
            continue;
        };
        // If its folder is gone, the killed run may just have moved it into place. Its records then
        // stay, unless it had no HEAD yet.
        if (!worktree.is_gone || (worktree.head.is_none() && worktree.branch.is_none()))
            && is_unfinished(&worktree)
            && let Some(_held) = try_lock(aside)
        {
            // `git worktree remove` refuses a worktree that was only half added.
            let _ = std::fs::remove_dir_all(&worktree.records);
            let _ = std::fs::remove_dir_all(aside);
        }
    }
}

fn is_unfinished(worktree: &Worktree) -> bool {
    worktree
        .path
        .parent()
        .and_then(Path::file_name)
        .is_some_and(|name| name.to_string_lossy().starts_with(TEMPORARY_PREFIX))
}

enum Content {
    Stored(Id),
    Replayed(Blob),
}

fn write_files(
    world: &World,
    repository: &Repository,
    tip: Id,
    contents: &Contents<'_>,
    writer: &Writer,
) -> Result<Vec<(String, WhyUnwritten)>> {
    let mut files = files_of(repository, tip)?;
    for (path, entry) in world
        .work
        .changes_in(&world.context.top)
        .filter(|(_, entry)| contents.uncommitted == Uncommitted::Include && is_known(entry))
    {
        let Some(relative) = world
            .context
            .in_checkout(path)
            .filter(|relative| !relative.is_empty())
        else {
            continue;
        };
        match entry.bytes() {
            // For a committed file that the sessions only read, the blob is better: the client may
            // have shown it with LF in place of CRLF.
            Some(_)
                if entry.version.is_original()
                    && entry.same_as(&world.head_tree().get(&world.context, path)) => {}
            Some(bytes) => drop(files.insert(
                relative.into(),
                (entry.mode.to_git(), Content::Replayed(bytes.clone())),
            )),
            None => drop(files.remove(Path::new(relative))),
        }
    }
    let mut unwritten = Vec::new();
    for (path, (bits, content)) in &files {
        let blocked = || {
            path.ancestors().skip(1).any(|folder| {
                files
                    .get(folder)
                    .is_some_and(|(bits, _)| *bits != mode::SUBMODULE)
            })
        };
        let refused = writer::refusal(path)
            .map(WhyUnwritten::UnsafePath)
            .or_else(|| blocked().then_some(WhyUnwritten::ParentIsFile));
        let bytes = match content {
            Content::Replayed(bytes) => Some(bytes.clone()),
            Content::Stored(id) => repository.read(*id, Kind::Blob).map(Blob::from),
        };
        match (refused, Mode::from_git(*bits), bytes) {
            (Some(why), ..) => unwritten.push((path.display().to_string(), why)),
            _ if *bits == mode::SUBMODULE => writer.create_dir(path)?,
            (_, _, None) => unwritten.push((path.display().to_string(), WhyUnwritten::NotFetched)),
            (_, Mode::Link, Some(target)) => writer.link(path, &path_of(&target))?,
            (_, file_mode, Some(bytes)) if matches!(content, Content::Replayed(_)) => {
                let place = world.context.top.join(&path.to_string_lossy());
                let bits = super::permissions::for_new_file(
                    world,
                    &place,
                    &bytes,
                    file_mode,
                    &contents.receipt.prompt_secrets,
                );
                writer.write(path, &bytes, bits)?
            }
            (_, Mode::Plain, Some(bytes)) => writer.write(path, &bytes, writer::mode::PLAIN)?,
            (_, Mode::Executable, Some(bytes)) => {
                writer.write(path, &bytes, writer::mode::EXECUTABLE)?
            }
        }
    }
    Ok(unwritten)
}

fn files_of(repository: &Repository, commit: Id) -> Result<BTreeMap<PathBuf, (u32, Content)>> {
    let lacking = |what: Id| {
        hinted(
            format!("the repository lacks the object {what}"),
            "run git fetch there, or name a complete clone with another --repo",
        )
    };
    let root = repository
        .commit(commit)
        .ok_or_else(|| lacking(commit))?
        .tree;
    let (mut files, mut folders) = (BTreeMap::new(), vec![(PathBuf::new(), root)]);
    while let Some((folder, tree)) = folders.pop() {
        for entry in repository.tree(tree).ok_or_else(|| lacking(tree))?.iter() {
            let path = folder.join(path_of(&entry.name));
            if entry.mode == mode::FOLDER {
                folders.push((path, entry.id))
            } else {
                drop(files.insert(path, (entry.mode, Content::Stored(entry.id))))
            }
        }
    }
    Ok(files)
}

fn path_of(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}
