//! Reads single uncommitted files out of a bundle, without restoring it.

use std::collections::HashMap;
use std::io::Read;
use std::sync::OnceLock;

use anyhow::Result;
use tempfile::TempDir;

use super::bundle::{Bundle, copy_of};
use super::disk;
use super::format::{EntryKind, INDEX_PACK, PACKS, STATUS};
use super::plumbing::records;
use super::raw_path::RawPath;
use crate::base::limits::FILE_BYTES;
use crate::base::text::sha256_hex;
use crate::git::object::{Id, Kind, mode};
use crate::git::repository::Repository;
use crate::model::entry::Mode;

/// A file that differed from HEAD when the bundle was made.
pub struct UncommittedFile {
    /// From the top of the worktree.
    pub path: String,
    pub mode: Mode,
    /// `None` if HEAD was unborn.
    pub base_commit: Option<Id>,
    stored: Stored,
}

enum Stored {
    Copy(RawPath),
    Link(RawPath),
    /// The disk had the staged version, so the bundle holds it only as an object.
    Staged(Id),
}

/// The staged objects of a bundle, unpacked into a temporary folder when one is first needed.
#[derive(Default)]
pub(super) struct StagedObjects(OnceLock<Option<(git2::Odb<'static>, TempDir)>>);

impl Bundle {
    /// The changed and untracked files. Ignored files and nested repositories are left out.
    pub fn uncommitted_files(&self) -> Result<Vec<UncommittedFile>> {
        let top = RawPath::default();
        let manifest = self.manifest(&top)?;
        let base_commit = manifest.git.as_ref().and_then(|git| git.refs.base);
        let entries = manifest.entries.iter();
        let kinds: HashMap<&RawPath, &EntryKind> = entries.map(|it| (&it.path, &it.kind)).collect();
        let mut index = None;
        let mut files = Vec::new();
        for row in records(&self.read(&STATUS.into())?) {
            let Some((letters, name)) = row.split_at_checked(3) else {
                continue;
            };
            let (path, text) = (RawPath::from(name), str::from_utf8(name));
            let is_allowed = super::bundle::check_path(&path).is_ok();
            let (Ok(text), true) = (text, is_allowed && letters != b"!! ") else {
                continue;
            };
            let (mode, stored) = match kinds.get(&path) {
                Some(EntryKind::File { mode }) => (
                    Mode::executable_if(mode & 0o100 != 0),
                    Stored::Copy(copy_of(&top, &path)),
                ),
                Some(EntryKind::Link { target }) => (Mode::Link, Stored::Link(target.clone())),
                Some(_) => continue,
                None => {
                    let index = index.get_or_insert_with(|| self.staged_entries());
                    let Some(&(bits, id)) = index.get(&path) else {
                        continue;
                    };
                    (Mode::from_git(bits), Stored::Staged(id))
                }
            };
            files.push(UncommittedFile {
                path: text.to_owned(),
                mode,
                base_commit,
                stored,
            });
        }
        Ok(files)
    }

    fn staged_entries(&self) -> HashMap<RawPath, (u32, Id)> {
        let entries = self.index_entries(&RawPath::default()).ok().flatten();
        (entries.into_iter().flatten())
            .filter(|entry| entry.stage == 0 && entry.mode != mode::SUBMODULE)
            .map(|entry| (entry.path, (entry.mode, entry.id)))
            .collect()
    }

    /// The bytes of a file. `None` if they are too many, or do not match their hash.
    pub fn content_of(
        &self,
        file: &UncommittedFile,
        repository: Option<&Repository>,
    ) -> Option<Vec<u8>> {
        match &file.stored {
            Stored::Link(target) => Some(target.0.clone()),
            Stored::Copy(copy) => {
                let mut bytes = Vec::new();
                let mut start = self.file(copy).ok()?.take(FILE_BYTES as u64);
                start.read_to_end(&mut bytes).ok()?;
                (self.hash_of(copy)? == sha256_hex(&bytes)).then_some(bytes)
            }
            Stored::Staged(id) => (repository.and_then(|repository| repository.blob(*id)))
                .or_else(|| self.staged_blob(*id)),
        }
    }

    fn staged_blob(&self, id: Id) -> Option<Vec<u8>> {
        let unpack = || {
            let folder = disk::temporary_folder().ok()?;
            let objects = git2::Odb::new().ok()?;
            let packs = folder.path().join("pack");
            std::fs::create_dir(&packs).ok()?;
            let mut indexer = git2::Indexer::new(None, &packs, 0, false).ok()?;
            let mut pack = self.file(&RawPath::from(PACKS).join(INDEX_PACK)).ok()?;
            std::io::copy(&mut pack, &mut indexer).ok()?;
            indexer.commit().ok()?;
            objects.add_disk_alternate(packs.parent()?.to_str()?).ok()?;
            Some((objects, folder))
        };
        let (objects, _) = self.staged_objects.0.get_or_init(unpack).as_ref()?;
        let oid = git2::Oid::from_bytes(id.as_bytes()).ok()?;
        let (size, _) = objects.read_header(oid).ok()?;
        let object = (size <= FILE_BYTES).then(|| objects.read(oid).ok())??;
        let is_intact = Id::of(Default::default(), Kind::Blob, object.data()) == id;
        is_intact.then(|| object.data().to_vec())
    }
}
