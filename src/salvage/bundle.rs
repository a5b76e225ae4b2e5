//! Reads a bundle, which may be damaged, unfinished or made to mislead.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::{Read, Take};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use serde::Deserialize;
use tempfile::TempDir;

use super::format::{
    self, BundleReceipt, EntryKind, FILES, GIT_DIR, GitManifest, INDEX_ENTRIES, INDEX_PACK,
    MANIFEST, Manifest, RECEIPT, SET_ASIDE, STATUS, SavedFile,
};
use super::plumbing::records;
use super::raw_path::RawPath;
use super::state::{self, DAMAGED_INDEX, INDEX_LOCK};
use super::uncommitted::StagedObjects;
use super::{archive, disk, index};
use crate::base::error::hinted;
use crate::base::limits::NESTED_REPOSITORIES;
use crate::base::paths::RealPath;
use crate::base::writer::{TEMPORARY_PREFIX, Writer, refusal};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

pub struct Bundle {
    pub receipt: BundleReceipt,
    /// As the user named it.
    pub(super) path: PathBuf,
    root: PathBuf,
    /// The files of the bundle; no other file is ever read. A hash is `None` if the capture was cut
    /// short.
    files: BTreeMap<RawPath, Option<String>>,
    pub(super) staged_objects: StagedObjects,
    _unpacked: Option<TempDir>,
}

#[derive(Deserialize)]
struct Header {
    format: String,
    version: u32,
}

/// Whether `path` is meant as a bundle, sound or not: a gzip file, or a folder with a bundle's
/// files.
pub fn is_bundle(path: &Path) -> bool {
    let start = |path: &Path, bytes: u64| {
        let mut start = Vec::new();
        let _ = path
            .real_path()
            .and_then(|path| disk::open(&path)?.take(bytes).read_to_end(&mut start));
        start
    };
    start(path, 2) == GZIP_MAGIC
        || memchr::memmem::find(&start(&path.join(RECEIPT), 256), format::FORMAT.as_bytes())
            .is_some()
        || (path.join(MANIFEST).is_file() && path.join(INDEX_ENTRIES).is_file())
}

/// The path in a bundle of the copy of the worktree's `path`. A path that git could take for part
/// of a `.git` is stored apart, under a changed name.
pub(super) fn copy_of(folder: &RawPath, path: &RawPath) -> RawPath {
    if refusal(&path.to_path()).is_none() {
        return folder.join(FILES).join(&path.0);
    }
    path.0
        .split(|&byte| byte == b'/')
        .fold(folder.join(SET_ASIDE), |copy, name| {
            match refusal(&RawPath::from(name).to_path()) {
                Some(_) => copy.join([b"_", name].concat()),
                None => copy.join(name),
            }
        })
}

/// Describes each of `files` below `root` that cannot be read or does not match its hash.
pub(super) fn damaged(root: &Path, files: &[SavedFile]) -> Vec<String> {
    let fault = |file: &SavedFile| match disk::sha256(&root.join(file.path.to_path())) {
        Ok(hash) if hash == file.sha256 => None,
        Ok(_) => Some(format!("{} does not match its hash", file.path)),
        Err(error) => Some(format!("cannot read {}: {error}", file.path)),
    };
    files.par_iter().filter_map(fault).collect()
}

/// The path and hash of each copy and of the staged objects in the bundle in `folder`, ignored
/// files apart.
pub(crate) fn uncommitted_work(folder: &Path) -> Result<HashSet<(RawPath, String)>> {
    let status = disk::read(&folder.join(STATUS))?;
    let ignored = records(&status).filter_map(|row| row.strip_prefix(b"!! "));
    let ignored: HashSet<RawPath> = ignored
        .map(|path| RawPath::from(FILES).join(path))
        .collect();
    let is_work = |path: &RawPath| {
        let is_copy = path
            .0
            .split(|&byte| byte == b'/')
            .any(|name| name == FILES.as_bytes());
        (is_copy || path.name() == INDEX_PACK.as_bytes()) && !ignored.contains(path)
    };
    let files = BundleReceipt::read(folder)?.files.into_iter();
    Ok(files
        .filter(|file| is_work(&file.path))
        .map(|file| (file.path, file.sha256))
        .collect())
}

impl BundleReceipt {
    /// The receipt of the bundle in `folder`.
    pub(crate) fn read(folder: &Path) -> Result<Self> {
        let bytes =
            disk::read(&folder.join(RECEIPT)).with_context(|| format!("cannot read {RECEIPT}"))?;
        let header: Header =
            serde_json::from_slice(&bytes).with_context(|| format!("{RECEIPT} is damaged"))?;
        ensure!(
            header.format == format::FORMAT,
            "{RECEIPT} is not a bundle's receipt"
        );
        if header.version != format::VERSION {
            let message = format!(
                "it has format version {}, and this ccrecover reads {}",
                header.version,
                format::VERSION
            );
            return Err(hinted(message, "upgrade ccrecover"));
        }
        serde_json::from_slice(&bytes).with_context(|| format!("{RECEIPT} is damaged"))
    }
}

impl Bundle {
    /// Reads the receipt of a folder or an archive. `check` looks at the rest.
    pub fn open(path: &Path) -> Result<Self> {
        Self::load(path).map_err(|error| refuse(path, error))
    }

    fn load(path: &Path) -> Result<Self> {
        let mut root = path.real_path()?;
        let mut unpacked = None;
        if !root.is_dir() {
            let folder = unpacked.insert(disk::temporary_folder()?).path();
            archive::unpack(&root, &Writer::open(folder)?)?;
            root = folder.to_owned();
        }
        let receipt = BundleReceipt::read(&root)?;
        let mut files: BTreeMap<_, _> = receipt
            .files
            .iter()
            .map(|file| (file.path.clone(), Some(file.sha256.clone())))
            .collect();
        if files.is_empty() && !receipt.complete {
            files = on_disk(&root)?
                .into_iter()
                .map(|path| (path, None))
                .collect();
        }
        Ok(Self {
            receipt,
            path: path.to_owned(),
            root,
            files,
            staged_objects: StagedObjects::default(),
            _unpacked: unpacked,
        })
    }

    /// Refuses a bundle that is damaged, or that names anything that it may not.
    pub(super) fn check(&self) -> Result<()> {
        self.check_files()
            .and_then(|()| self.check_manifest(&RawPath::default(), 0))
            .map_err(|error| refuse(&self.path, error))
    }

    fn check_files(&self) -> Result<()> {
        // The listing follows no link, so every file in it lies inside the bundle.
        let present = on_disk(&self.root)?;
        for path in self.files.keys() {
            check_path(path)?;
            ensure!(present.contains(path), "{path} is missing");
        }
        match &damaged(&self.root, &self.receipt.files)[..] {
            [] => Ok(()),
            [only] => bail!("{only}"),
            [first, others @ ..] => {
                bail!(
                    "{first}, and {} damaged too",
                    crate::base::text::count(others.len(), "other file")
                )
            }
        }
    }

    fn check_manifest(&self, folder: &RawPath, depth: usize) -> Result<()> {
        ensure!(
            depth <= NESTED_REPOSITORIES,
            "it nests more than {NESTED_REPOSITORIES} repositories"
        );
        if depth > 0 && !self.receipt.complete && !self.has(&folder.join(MANIFEST)) {
            return Ok(());
        }
        let manifest = self.manifest(folder)?;
        let indexed = self.index_entries(folder)?.unwrap_or_default();
        manifest.git.iter().try_for_each(check_git)?;
        for name in self.below(&folder.join(GIT_DIR)) {
            let known = state::is_state_file(&name.text())
                || [INDEX_LOCK, DAMAGED_INDEX].contains(&&*name.text());
            ensure!(
                known,
                "{GIT_DIR}/{name} is refused, because git's settings and hooks are never restored"
            );
        }
        let is_leaf =
            |kind: &EntryKind| !matches!(kind, EntryKind::Directory { .. } | EntryKind::Absent);
        let leaves: HashSet<&[u8]> = manifest
            .entries
            .iter()
            .filter(|e| is_leaf(&e.kind))
            .map(|e| e.path.0.as_slice())
            .collect();
        let mut nested = 0;
        for (at, format::ManifestEntry { path, kind }) in manifest.entries.iter().enumerate() {
            check_path(path)?;
            ensure!(
                at == 0 || manifest.entries[at - 1].path < *path,
                "{path} is listed twice or out of order"
            );
            let through =
                *kind != EntryKind::Absent && path.folders().any(|folder| leaves.contains(folder));
            ensure!(
                !through,
                "{path} is refused, because it leads through a link, a file or a repository"
            );
            match kind {
                EntryKind::File { .. } => {
                    ensure!(
                        !self.receipt.complete || self.has(&copy_of(folder, path)),
                        "the copy of {path} is missing"
                    )
                }
                EntryKind::Repository { .. } => {
                    self.check_manifest(&format::nested_folder(folder, nested), depth + 1)?;
                    nested += 1;
                }
                _ => {}
            }
        }
        indexed.iter().try_for_each(|item| {
            check_path(
                &item
                    .path
                    .0
                    .strip_suffix(b"/")
                    .unwrap_or(&item.path.0)
                    .into(),
            )
        })
    }

    pub(super) fn has(&self, path: &RawPath) -> bool {
        self.files.contains_key(path)
    }

    /// The hash that a saved file should have: the receipt's, or else that of the copy.
    pub(super) fn hash_of(&self, path: &RawPath) -> Option<String> {
        self.files
            .get(path)?
            .clone()
            .or_else(|| disk::sha256(&self.root.join(path.to_path())).ok())
    }

    /// The files below `folder`, named from there.
    pub(super) fn below(&self, folder: &RawPath) -> Vec<RawPath> {
        self.files
            .range(folder.join("")..)
            .map_while(|(path, _)| path.below(folder))
            .collect()
    }

    pub(super) fn file(&self, path: &RawPath) -> Result<Take<File>> {
        ensure!(self.has(path), "{path} was not saved");
        disk::open(&self.root.join(path.to_path())).with_context(|| format!("cannot read {path}"))
    }

    pub(super) fn read(&self, path: &RawPath) -> Result<Vec<u8>> {
        ensure!(
            self.has(path),
            "it has no {path}: its capture ended before anything was saved"
        );
        disk::read(&self.root.join(path.to_path())).with_context(|| format!("cannot read {path}"))
    }

    pub(super) fn manifest(&self, folder: &RawPath) -> Result<Manifest> {
        let path = folder.join(MANIFEST);
        serde_json::from_slice(&self.read(&path)?).with_context(|| format!("{path} is damaged"))
    }

    pub(super) fn index_entries(&self, folder: &RawPath) -> Result<Option<Vec<index::IndexEntry>>> {
        let path = folder.join(INDEX_ENTRIES);
        if !self.has(&path) {
            return Ok(None);
        }
        let items = records(&self.read(&path)?)
            .map(index::parse_entry)
            .collect::<Option<_>>();
        items
            .with_context(|| format!("{path} is damaged"))
            .map(Some)
    }
}

fn on_disk(root: &Path) -> Result<HashSet<RawPath>> {
    let mut paths = HashSet::new();
    for path in disk::files_below(root) {
        paths.insert(RawPath::of(path?.strip_prefix(root)?));
    }
    let unfinished = |path: &RawPath| {
        path.name().len() == TEMPORARY_PREFIX.len() + 32
            && path.name().starts_with(TEMPORARY_PREFIX.as_bytes())
    };
    Ok(paths.into_iter().filter(|path| !unfinished(path)).collect())
}

pub(super) fn check_path(path: &RawPath) -> Result<()> {
    let oddly_spelled = path
        .0
        .split(|&byte| byte == b'/')
        .any(|name| name.is_empty() || name == b".");
    match refusal(&path.to_path()).or(oddly_spelled.then_some("it is not a plain path")) {
        Some(why) => bail!("{path} is refused, because {why}"),
        None => Ok(()),
    }
}

/// Validates the ids, ref names and settings that will be passed to git.
fn check_git(git: &GitManifest) -> Result<()> {
    let refs = &git.refs;
    let logs = || refs.stashes.iter().chain(&refs.head_log);
    let named = || refs.local.iter().chain(&refs.remote);
    let ids = named()
        .map(|found| &found.id)
        .chain(logs().map(|entry| &entry.id))
        .chain(&refs.base);
    for id in ids.chain(&git.history.prerequisites) {
        ensure!(
            git.object_format.is_id(&id.to_string()),
            "{id} is no object id"
        );
    }
    for name in named().map(|found| &found.name).chain(&refs.branch) {
        let plain = name.0.starts_with(b"refs/")
            && !name.0.iter().any(|&byte| byte <= b' ')
            && !name.text().contains("..");
        ensure!(plain, "{name} is no name of a ref");
    }
    ensure!(
        logs().all(|entry| !entry.signature.contains('\n') && !entry.message.contains('\n')),
        "a reflog is damaged"
    );
    match git
        .config
        .iter()
        .find(|(key, _)| !state::is_kept_setting(key))
    {
        Some((key, _)) => {
            bail!("the setting {key} is refused, because it is not one that is ever saved")
        }
        None => Ok(()),
    }
}

fn refuse(path: &Path, error: anyhow::Error) -> anyhow::Error {
    let message = format!("cannot use the bundle {}", path.display());
    match error.downcast_ref::<crate::base::error::Hinted>() {
        Some(_) => error.context(message),
        None => hinted(
            format!("{message}: {error:#}"),
            "use another copy of it, or take single files from its files/ folder by hand",
        ),
    }
}
