//! Rebuilds a worktree from a bundle in a new folder, and compares the two.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::Serialize;

use super::bundle::{Bundle, copy_of};
use super::compare::{self, Expected};
use super::disk;
use super::format::{self, EntryKind, GIT_DIR, GitManifest, Manifest, ManifestEntry, SET_ASIDE};
use super::index::{EntryList, IndexEntry};
use super::linked::{Host, Linked, receipt_of};
use super::plumbing::read_blobs;
use super::raw_path::RawPath;
use super::rebuild::{HistorySource, Rebuild};
use super::worktree::{Repository, Worktree};
use crate::base::error::{Hinted, hinted};
use crate::base::paths::RealPath;
use crate::base::progress::{self, Progress};
use crate::base::text::count;
use crate::base::writer::{Writer, mode};
use crate::git::object::mode as git_mode;

/// A marker file that exists while a restore runs. If it is still there, the restore was
/// interrupted.
const UNFINISHED: &str = "RESTORE-UNFINISHED";
const LINK_TARGET_BYTES: u64 = 4096;

#[derive(Debug, Default, Serialize)]
pub struct RestoreReport {
    /// The bundle is complete, and all that was rebuilt matches it.
    pub complete: bool,
    /// Files and links that were written.
    pub files: usize,
    pub problems: Vec<String>,
    /// What to know before going on with the work.
    pub warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub linked: Option<Linked>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RestoreAs {
    /// A repository of its own.
    Repository,
    /// A linked worktree of the repository that it came from.
    Worktree,
}

/// Where the git data of a restored worktree comes to be.
enum GitTarget<'a> {
    Own(Option<&'a HistorySource>),
    Linked(&'a Host),
}

impl GitTarget<'_> {
    fn kind(&self) -> RestoreAs {
        match self {
            Self::Own(_) => RestoreAs::Repository,
            Self::Linked(_) => RestoreAs::Worktree,
        }
    }
}

/// Rebuilds `bundle` in the new or empty folder `out`. `repositories` may supply its pushed
/// history.
pub fn restore(
    bundle: &Bundle,
    out: &Path,
    kind: RestoreAs,
    repositories: &[PathBuf],
    progress: &dyn Progress,
) -> Result<RestoreReport> {
    bundle.check()?;
    for given in repositories {
        let found = given
            .real_path()
            .map_err(anyhow::Error::from)
            .and_then(|path| Repository::at(&path));
        found.map_err(|error| {
            hinted(
                format!("{} is no repository: {error:#}", given.display()),
                "give --repo the top folder of a clone",
            )
        })?;
    }
    let here = std::env::current_dir()
        .ok()
        .and_then(|here| Worktree::enclosing_root(&here));
    let candidates: Vec<PathBuf> = repositories.iter().cloned().chain(here).collect();
    let top = RawPath::default();
    let manifest = bundle.manifest(&top)?;
    let mut restorer = Restorer {
        bundle,
        progress,
        result: RestoreReport::default(),
    };
    let git = manifest.git.as_ref();
    let (mut host, mut history_source) = (None, None);
    match (kind, git) {
        (RestoreAs::Worktree, _) => host = Some(Host::choose(git, out, repositories, &candidates)?),
        (RestoreAs::Repository, Some(git)) => {
            history_source = HistorySource::find(git, &candidates)
                .with_context(|| format!("cannot rebuild {}", bundle.path.display()))?;
        }
        (RestoreAs::Repository, None) => {}
    }

    progress::check(progress)?;
    let writer = match host.as_ref().zip(git) {
        Some((host, git)) => restorer.add_worktree(host, git)?,
        None => claim_folder(out)?,
    };
    restorer.result.problems.extend(
        bundle
            .receipt
            .problems
            .iter()
            .map(|why| format!("when it was saved: {why}")),
    );
    let level = RestoreTarget {
        folder: top.clone(),
        path: top,
        manifest,
        writer,
        candidates,
    };
    let git_target = match &host {
        Some(host) => GitTarget::Linked(host),
        None => GitTarget::Own(history_source.as_ref()),
    };
    restorer.restore(&level, &git_target)?;
    if host.is_some() {
        receipt_of(bundle, &level.manifest).write_for_worktree(level.writer.root())?;
    }
    let mut result = restorer.result;
    result.complete = bundle.receipt.complete && result.problems.is_empty();
    Ok(result)
}

fn claim_folder(out: &Path) -> Result<Writer> {
    let writer = Writer::create(&crate::base::paths::resolve_on_disk(out)?)?;
    if writer.claim(UNFINISHED)? {
        return Ok(writer);
    }
    let why = if out.join(UNFINISHED).exists() {
        "holds a restore that did not finish"
    } else {
        "is not empty"
    };
    Err(hinted(
        format!("{} {why}, and nothing is ever overwritten", out.display()),
        "choose a new folder with --out",
    ))
}

/// Proves a bundle by restoring it into a temporary folder.
pub fn verify(
    bundle: &Bundle,
    repositories: &[PathBuf],
    progress: &dyn Progress,
) -> Result<RestoreReport> {
    let folder = disk::temporary_folder()?;
    let restored = restore(
        bundle,
        &folder.path().join("worktree"),
        RestoreAs::Repository,
        repositories,
        progress,
    );
    unlock(folder.path());
    restored
}

/// Makes every folder writable, so that the temporary restore can be deleted.
fn unlock(folder: &Path) {
    for inner in disk::children(folder)
        .iter()
        .filter(|path| path.symlink_metadata().is_ok_and(|found| found.is_dir()))
    {
        #[cfg(unix)]
        let _ =
            std::fs::set_permissions(inner, std::os::unix::fs::PermissionsExt::from_mode(0o700));
        unlock(inner);
    }
}

/// The worktree itself, or one repository nested in it.
struct RestoreTarget {
    /// In the bundle.
    folder: RawPath,
    /// In the worktree.
    path: RawPath,
    manifest: Manifest,
    writer: Writer,
    candidates: Vec<PathBuf>,
}

struct Restorer<'a> {
    bundle: &'a Bundle,
    progress: &'a dyn Progress,
    result: RestoreReport,
}

impl Restorer<'_> {
    fn problem(&mut self, level: &RestoreTarget, text: impl std::fmt::Display) {
        let place = if level.path.0.is_empty() {
            String::new()
        } else {
            format!("in {}: ", level.path)
        };
        self.result.problems.push(format!("{place}{text:#}"));
    }

    fn add_worktree(&mut self, host: &Host, manifest: &GitManifest) -> Result<Writer> {
        let rebuild = Rebuild {
            bundle: self.bundle,
            folder: &RawPath::default(),
            manifest,
            root: host.root(),
        };
        self.result.warnings.extend(host.unrestored_refs(manifest));
        self.result.linked = Some(host.add_worktree(&rebuild)?);
        let writer = Writer::open(host.root())?;
        writer.write(UNFINISHED, b"", mode::PLAIN)?;
        Ok(writer)
    }

    fn restore(&mut self, level: &RestoreTarget, git_target: &GitTarget<'_>) -> Result<()> {
        let (bundle, root) = (self.bundle, level.writer.root());
        let rebuild = level.manifest.git.as_ref().map(|manifest| Rebuild {
            bundle,
            folder: &level.folder,
            manifest,
            root,
        });
        let mut expected = BTreeMap::new();
        let mut failures = Vec::new();
        let mut index = EntryList::default();
        if let Some(rebuild) = &rebuild {
            let failed_steps = match git_target {
                GitTarget::Own(history_source) => rebuild.run(*history_source),
                GitTarget::Linked(host) => host.place_state(rebuild).map(|()| Vec::new()),
            };
            match failed_steps.and_then(|steps| Ok((steps, EntryList::of_index(rebuild.git())?))) {
                Ok(rebuilt) => (failures, index) = rebuilt,
                Err(error) => failures.push(error.context("cannot rebuild the repository")),
            }
            failures.extend(check_out(level, rebuild, &index, &mut expected));
        }
        let placed: Vec<_> = level
            .manifest
            .entries
            .par_iter()
            .filter(|_| !self.progress.is_cancelled())
            .map(|entry| (entry, self.place(level, entry)))
            .collect();
        progress::check(self.progress)?;
        for (entry, placed) in placed {
            match placed {
                Ok(placed) => expected.extend(placed.map(|placed| (entry.path.clone(), placed))),
                Err(error) => failures.push(error),
            }
        }
        self.result.files += expected
            .values()
            .filter(|e| !matches!(e, Expected::Directory { .. } | Expected::Repository))
            .count();
        self.restore_nested(level, &mut failures);
        progress::check(self.progress)?;
        failures.extend(set_folder_modes(level, &expected).err());
        if level.path.0.is_empty() && !expected.contains_key(&UNFINISHED.into()) {
            level.writer.remove(UNFINISHED)?;
        }

        let differences = rebuild
            .iter()
            .map(|rebuild| compare::repository(rebuild, &index, git_target.kind()));
        for found in differences.chain([compare::files(root, &expected)]) {
            failures.extend(found.map_or_else(
                |error| vec![error],
                |all| all.into_iter().map(anyhow::Error::msg).collect(),
            ));
        }
        failures
            .into_iter()
            .for_each(|failure| self.problem(level, failure));
        self.add_warnings(level);
        Ok(())
    }

    fn place(
        &self,
        level: &RestoreTarget,
        ManifestEntry { path, kind }: &ManifestEntry,
    ) -> Result<Option<Expected>> {
        let (writer, target_path) = (&level.writer, path.to_path());
        Ok(Some(match kind {
            EntryKind::Absent => return Ok(None),
            EntryKind::File { mode } => {
                let copy = copy_of(&level.folder, path);
                write_exactly(writer, path, &mut self.bundle.file(&copy)?, *mode)?;
                Expected::Copy {
                    sha256: self.bundle.hash_of(&copy),
                    mode: *mode,
                }
            }
            EntryKind::Link { target } => {
                writer
                    .link(target_path, &target.to_path())
                    .map(|()| Expected::Link {
                        target: target.clone(),
                    })?
            }
            EntryKind::Directory { mode } => writer
                .create_dir(target_path)
                .map(|()| Expected::Directory { mode: *mode })?,
            EntryKind::Repository { .. } => writer
                .create_dir(target_path)
                .map(|()| Expected::Repository)?,
        }))
    }

    fn restore_nested(&mut self, level: &RestoreTarget, failures: &mut Vec<anyhow::Error>) {
        let repositories = level
            .manifest
            .entries
            .iter()
            .filter(|entry| matches!(entry.kind, EntryKind::Repository { .. }));
        for (number, ManifestEntry { path, .. }) in repositories.enumerate() {
            let restored = self.enter(level, number, path).and_then(|mut inner| {
                let history_source = inner
                    .manifest
                    .git
                    .as_ref()
                    .map(|git| HistorySource::find(git, &inner.candidates))
                    .transpose();
                // Its changed files are still worth having.
                let history_source = history_source.unwrap_or_else(|error| {
                    let hint = error
                        .downcast_ref::<Hinted>()
                        .map_or("", |hinted| &hinted.hint);
                    self.problem(
                        &inner,
                        format!("only the changed files are back, because {error}; {hint}"),
                    );
                    inner.manifest.git = None;
                    None
                });
                self.restore(&inner, &GitTarget::Own(history_source.flatten().as_ref()))
            });
            failures.extend(
                restored
                    .with_context(|| format!("cannot restore {path}"))
                    .err(),
            );
        }
    }

    fn enter(&self, level: &RestoreTarget, number: usize, path: &RawPath) -> Result<RestoreTarget> {
        let folder = format::nested_folder(&level.folder, number);
        // This fails where a link stands in the way, so the path below stays inside.
        level.writer.create_dir(path.to_path())?;
        let writer = Writer::open(&level.writer.root().join(path.to_path()))?;
        anyhow::ensure!(
            disk::children(writer.root()).is_empty(),
            "something else is already in its place"
        );
        let recorded = level
            .manifest
            .git
            .iter()
            .map(|git| git.repository.to_path());
        let outer: Vec<PathBuf> = level.candidates.iter().cloned().chain(recorded).collect();
        let inside = outer.iter().flat_map(|outer| {
            ["", "modules", ".git/modules"].map(|store| outer.join(store).join(path.to_path()))
        });
        let candidates = inside
            .chain(level.candidates.iter().cloned())
            .filter(|path| path.exists())
            .collect();
        Ok(RestoreTarget {
            manifest: self.bundle.manifest(&folder)?,
            folder,
            path: level.path.join(&path.0),
            writer,
            candidates,
        })
    }

    fn add_warnings(&mut self, level: &RestoreTarget) {
        if let Some(example) = level.manifest.set_aside.first() {
            let (files, place) = (
                count(level.manifest.set_aside.len(), "file"),
                level.folder.join(SET_ASIDE),
            );
            self.problem(
                level,
                format!("{files} named like or inside a .git, such as {example}, stayed in the bundle's {place}/"),
            );
        }
        let todo = self.bundle.file(
            &level
                .folder
                .join(GIT_DIR)
                .join("rebase-merge/git-rebase-todo"),
        );
        let todo = todo.ok().and_then(|file| {
            std::io::read_to_string(file.take(crate::base::limits::METADATA_BYTES)).ok()
        });
        let runs = |line: &&str| matches!(line.split_whitespace().next(), Some("exec" | "x"));
        if let Some(line) = todo.unwrap_or_default().lines().find(runs) {
            self.result.warnings.push(format!(
                "continuing the rebase will run commands, starting with: {line}"
            ));
        }
    }
}

/// Writes the index's version of each file that the manifest does not name.
fn check_out(
    level: &RestoreTarget,
    rebuild: &Rebuild,
    index: &EntryList,
    expected: &mut BTreeMap<RawPath, Expected>,
) -> Vec<anyhow::Error> {
    let is_named = |item: &IndexEntry| {
        level
            .manifest
            .entries
            .binary_search_by(|entry| entry.path.cmp(&item.path))
            .is_ok()
    };
    let items: Vec<&IndexEntry> = index
        .0
        .iter()
        .filter(|item| item.is_checked_out() && !is_named(item))
        .collect();
    let mut failures = Vec::new();
    let read = read_blobs(
        rebuild.git(),
        items.iter().map(|item| &item.id),
        |at, content| {
            let IndexEntry { path, id, mode, .. } = items[at];
            let mode = (*mode != git_mode::LINK).then(|| level.manifest.modes.of(*mode));
            let written = content
                .with_context(|| {
                    format!("the content of {path} is in no repository that was found")
                })
                .and_then(|content| match mode {
                    Some(mode) => write_exactly(&level.writer, path, content, mode),
                    None => {
                        let mut target = RawPath::default();
                        content.take(LINK_TARGET_BYTES).read_to_end(&mut target.0)?;
                        level.writer.link(path.to_path(), &target.to_path())
                    }
                });
            match written {
                Ok(()) => drop(expected.insert(
                    path.clone(),
                    Expected::Blob {
                        format: rebuild.manifest.object_format,
                        id: *id,
                        mode,
                    },
                )),
                Err(error) => failures.push(error),
            }
            Ok(())
        },
    );
    failures.extend(read.err());
    failures
}

/// The file is private until it has its own mode.
fn write_exactly(writer: &Writer, path: &RawPath, content: &mut dyn Read, mode: u32) -> Result<()> {
    writer.write_with(path.to_path(), mode::PRIVATE, |file| {
        disk::copy(content, file)?;
        #[cfg(unix)]
        file.set_permissions(cap_std::fs::PermissionsExt::from_mode(mode & 0o777))?;
        #[cfg(not(unix))]
        let _ = mode;
        Ok(())
    })
}

/// Innermost first, since a folder may become read-only.
fn set_folder_modes(level: &RestoreTarget, expected: &BTreeMap<RawPath, Expected>) -> Result<()> {
    let implied: BTreeSet<&[u8]> = expected.keys().flat_map(RawPath::folders).collect();
    let mut modes: BTreeMap<&[u8], u32> = implied
        .into_iter()
        .map(|path| (path, level.manifest.modes.executable | 0o700))
        .collect();
    for ManifestEntry { path, kind } in &level.manifest.entries {
        if let EntryKind::Directory { mode } | EntryKind::Repository { mode } = kind {
            modes.insert(&path.0, *mode);
        }
    }
    modes
        .into_iter()
        .rev()
        .try_for_each(|(path, mode)| level.writer.set_mode(RawPath::from(path).to_path(), mode))
}
