//! A scratch git directory that borrows a repository's objects, and none of its settings.
//!
//! Even "read-only" git commands run filters and hooks, or rewrite the index. Here there is no
//! setting that names a program, the index is a copy, and the work tree is an empty folder.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tempfile::TempDir;

use super::disk;
use super::plumbing::lines;
use super::raw_path::RawPath;
use crate::base::writer::{Writer, mode};
use crate::git::object::{Format, Id, Kind};
use crate::git::runner::Git;

pub(super) struct ScratchRepo {
    folder: TempDir,
    writer: Writer,
    pub format: Format,
}

/// What `cat-file --batch-check` says of an object.
#[derive(Clone, Debug)]
pub(super) struct ObjectInfo {
    pub id: Id,
    pub kind: Kind,
    pub bytes: u64,
    pub stored_bytes: u64,
}

impl ScratchRepo {
    pub fn new(common_dir: &Path, format: Format) -> Result<Self> {
        let folder = disk::temporary_folder()?;
        let writer = Writer::open(folder.path())?;
        for name in ["refs", "own", "work"] {
            writer.create_dir(name)?;
        }
        let config = format!(
            "[core]\nrepositoryformatversion = 1\ncompression = 1\nlooseCompression = 0\nfsync = none\n\
             bigFileThreshold = 32m\nprotectNTFS = false\nprotectHFS = false\n[pack]\nwindowMemory = 32m\n\
             [extensions]\nobjectFormat = {}\n[sparse]\nexpectFilesOutsideOfPatterns = true\n",
            format.name()
        );
        let borrowed = [common_dir.join("objects"), folder.path().join("own")]
            .map(|path| RawPath::of(&path).quoted());
        let scratch_repo = Self {
            folder,
            writer,
            format,
        };
        scratch_repo.write("HEAD", b"ref: refs/heads/none\n")?;
        scratch_repo.write("config", config.as_bytes())?;
        scratch_repo.write("objects/info/alternates", lines(borrowed).as_bytes())?;
        Ok(scratch_repo)
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.writer.write(name, bytes, mode::PRIVATE)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn git(&self) -> Git {
        let work = self.path("work");
        Git::at(&work)
            .isolated()
            .env("GIT_DIR", self.folder.path())
            .env("GIT_WORK_TREE", &work)
    }

    /// Git for commands that write objects. It cannot see the real object store, because git
    /// updates the mtime of an object that already exists.
    pub fn writing_git(&self) -> Git {
        self.git().env("GIT_OBJECT_DIRECTORY", self.path("own"))
    }

    /// `git rev-list` of what `wanted` reaches and `unwanted` does not.
    pub fn rev_list(
        &self,
        options: &[&str],
        wanted: impl IntoIterator<Item = impl Display>,
        unwanted: impl IntoIterator<Item = impl Display>,
    ) -> Result<String> {
        let revisions = lines(wanted) + &lines(unwanted.into_iter().map(|id| format!("^{id}")));
        self.git()
            .arg("rev-list")
            .args(options)
            .arg("--stdin")
            .input(revisions)
            .text()
    }

    /// Each named object, or `None` where it is missing.
    pub fn describe(
        &self,
        names: impl IntoIterator<Item = impl Display>,
    ) -> Result<Vec<Option<ObjectInfo>>> {
        let names = lines(names);
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let format = "--batch-check=%(objectname) %(objecttype) %(objectsize) %(objectsize:disk)";
        let object = |line: &str| {
            let [id, kind, bytes, stored] = line.split(' ').collect::<Vec<_>>().try_into().ok()?;
            Some(ObjectInfo {
                id: Id::parse(id)?,
                kind: Kind::named(kind)?,
                bytes: bytes.parse().ok()?,
                stored_bytes: stored.parse().ok()?,
            })
        };
        Ok(self
            .git()
            .args(["cat-file", "--buffer", format])
            .input(names)
            .text()?
            .lines()
            .map(object)
            .collect())
    }
}
