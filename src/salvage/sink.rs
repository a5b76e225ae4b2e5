//! Writes a bundle's files, and remembers the hash of each for the receipt.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use sha2::Sha256;

use super::disk::{self, Hashing};
use super::format::SavedFile;
use super::raw_path::RawPath;
use crate::base::writer::{Writer, mode};
use crate::git::runner::Git;

/// A disk flushes many files in one go, if they all wait at the same time.
const FLUSHING_THREADS: usize = 16;

pub(super) struct BundleSink {
    pub writer: Writer,
    saved: Mutex<BTreeMap<RawPath, SavedFile>>,
}

impl BundleSink {
    pub fn new(writer: Writer) -> Self {
        Self {
            writer,
            saved: Mutex::default(),
        }
    }

    fn saved(&self) -> MutexGuard<'_, BTreeMap<RawPath, SavedFile>> {
        self.saved.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn put(&self, path: &RawPath, content: impl Read, mode: u32) -> Result<()> {
        let (bytes, sha256) = self.writer.write_with(path.to_path(), mode, |file| {
            let mut hashing = Hashing::<Sha256, _>::new(file);
            disk::copy(content, &mut hashing)?;
            Ok(hashing.finish())
        })?;
        self.saved().insert(
            path.clone(),
            SavedFile {
                path: path.clone(),
                bytes,
                sha256,
            },
        );
        Ok(())
    }

    pub fn put_bytes(&self, path: &RawPath, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.put(path, bytes.as_ref(), mode::PRIVATE)
    }

    /// Saves what `git` prints, and removes the file again if git fails.
    pub fn put_output(&self, path: &RawPath, git: Git) -> Result<()> {
        git.stream(|output| self.put(path, output, mode::PRIVATE))
            .inspect_err(|_| {
                self.saved().remove(path);
                let _ = self.writer.remove(path.to_path());
            })
    }

    /// Hard-links a file of an earlier bundle into this one.
    pub fn link_from(&self, bundle: &Path, file: &SavedFile) -> Result<()> {
        self.writer
            .hard_link(file.path.to_path(), &bundle.join(file.path.to_path()))?;
        self.saved().insert(file.path.clone(), file.clone());
        Ok(())
    }

    pub fn saved_as(&self, path: &RawPath) -> Option<SavedFile> {
        self.saved().get(path).cloned()
    }

    pub fn files(&self) -> Vec<SavedFile> {
        self.saved().values().cloned().collect()
    }

    /// Puts every file and folder on the disk, so that a power cut after the source's removal loses
    /// nothing.
    pub fn flush(&self) -> io::Result<()> {
        let files = self.files();
        let folders: BTreeSet<&[u8]> = files.iter().flat_map(|file| file.path.folders()).collect();
        let folders = folders
            .into_iter()
            .chain([&b"."[..], b".."])
            .map(RawPath::from);
        let paths: Vec<RawPath> = files
            .iter()
            .map(|file| file.path.clone())
            .chain(folders)
            .collect();
        let flush = |paths: &[RawPath]| {
            paths
                .iter()
                .try_for_each(|path| flush(&self.writer.root().join(path.to_path())))
        };
        std::thread::scope(|scope| {
            let shares = paths.chunks(paths.len().div_ceil(FLUSHING_THREADS));
            let threads: Vec<_> = shares
                .map(|share| scope.spawn(move || flush(share)))
                .collect();
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().unwrap_or(Err(io::ErrorKind::Other.into())))
        })
    }
}

/// Flushes a file or folder to the disk. Errors that only mean that this system cannot flush it are
/// ignored.
pub(super) fn flush(path: &Path) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    // Windows flushes only a file that is open for writing.
    let file = std::fs::File::options()
        .read(true)
        .write(cfg!(windows))
        .open(path);
    match file.and_then(|file| file.sync_all()) {
        Err(error) if [InvalidInput, PermissionDenied, Unsupported].contains(&error.kind()) => {
            Ok(())
        }
        flushed => flushed,
    }
}
