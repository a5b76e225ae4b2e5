//! What replay may read of the machine that it runs on, besides the repository's objects and refs.

use std::fs;
use std::path::{Path, PathBuf};

use crate::base::limits::FILE_BYTES;
use crate::base::writer::is_executable;
use crate::model::entry::Mode;

pub trait Host: Sync {
    /// A regular file within the size limit. A symbolic link gives `None`.
    fn regular_file(&self, path: &Path) -> Option<HostFile>;
    /// The content of a file, following symbolic links.
    fn read(&self, path: &Path) -> Option<Vec<u8>>;
    fn exists(&self, path: &Path) -> bool;
    fn is_folder(&self, path: &Path) -> bool;
    /// The paths of at most `limit` entries of a folder.
    fn list(&self, folder: &Path, limit: usize) -> Vec<PathBuf>;
    fn current_dir(&self) -> Option<PathBuf>;
}

pub struct HostFile {
    pub bytes: Vec<u8>,
    pub mode: Mode,
}

/// The machine that this process runs on.
pub struct LocalHost;

impl Host for LocalHost {
    fn regular_file(&self, path: &Path) -> Option<HostFile> {
        let metadata = path.symlink_metadata().ok()?;
        if !metadata.is_file() || metadata.len() > FILE_BYTES as u64 {
            return None;
        }
        Some(HostFile {
            bytes: self.read(path)?,
            mode: Mode::executable_if(is_executable(&metadata)),
        })
    }

    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        fs::read(path).ok()
    }

    fn exists(&self, path: &Path) -> bool {
        path.exists()
    }

    fn is_folder(&self, path: &Path) -> bool {
        path.is_dir()
    }

    fn list(&self, folder: &Path, limit: usize) -> Vec<PathBuf> {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        entries.take(limit).map(|entry| entry.path()).collect()
    }

    fn current_dir(&self) -> Option<PathBuf> {
        std::env::current_dir().ok()
    }
}
