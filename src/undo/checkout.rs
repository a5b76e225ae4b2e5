//! Reads and replaces the working files of a checkout, never through a link.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;

use crate::base::writer::{self, Existing, TEMPORARY_PREFIX, Writer};
use crate::model::entry::{Blob, Mode};
use crate::salvage::RawPath;

/// A file, or a link with its target as `bytes`.
#[derive(Clone, Debug)]
pub struct Content {
    pub bytes: Blob,
    pub mode: Mode,
    /// The exact permission bits. `None` gives those of any new file.
    pub(super) permissions: Option<u32>,
}

/// Like git, this looks at no permission but the one to run a file.
impl PartialEq for Content {
    fn eq(&self, other: &Self) -> bool {
        self.mode == other.mode && self.bytes == other.bytes
    }
}

impl Content {
    pub(super) fn new(bytes: Blob, mode: Mode) -> Self {
        Self {
            bytes,
            // Elsewhere there is no run bit, and a link is written as a file.
            mode: if cfg!(unix) { mode } else { Mode::Plain },
            permissions: None,
        }
    }

    /// This content with the permissions of `old`, which it replaces, so that a private file stays
    /// private.
    pub(super) fn in_place_of(self, old: &Self) -> Self {
        let permissions = match (self.mode, old.permissions) {
            (Mode::Link, _) => None,
            (mode, kept) if mode == old.mode => kept,
            _ if self.permissions.is_some() => self.permissions,
            // Whoever may read it may run it.
            (Mode::Executable, bits) => bits.map(|bits| bits | 0o100 | (bits & 0o044) >> 2),
            (Mode::Plain, bits) => bits.map(|bits| bits & !0o111),
        };
        Self {
            permissions,
            ..self
        }
    }
}

pub(super) struct Checkout(Writer);

impl Checkout {
    pub fn open(root: &Path) -> Result<Self> {
        Writer::open(root).map(Self)
    }

    /// Fails wherever a file could not be written: on a folder, below a link, or inside a `.git`.
    pub fn read(&self, path: &str) -> io::Result<Option<Content>> {
        Ok(match self.0.existing(path)? {
            None => None,
            Some(Existing::File { bytes, executable }) => Some(Content {
                permissions: permissions_of(&self.0.root().join(path).symlink_metadata()?),
                ..Content::new(bytes.into(), Mode::executable_if(executable))
            }),
            Some(Existing::Link(target)) => {
                Some(Content::new(RawPath::of(&target).0.into(), Mode::Link))
            }
            Some(Existing::Other) => {
                return Err(io::Error::other("a folder or a device is in its place"));
            }
        })
    }

    /// Fails unless `path` still holds `expected`.
    pub fn check_unchanged(&self, path: &str, expected: Option<&Content>) -> io::Result<()> {
        if self.read(path)?.as_ref() == expected {
            Ok(())
        } else {
            Err(io::Error::other("it has changed since the plan was made"))
        }
    }

    /// Puts `new` in the place of `old`, if that is still there. `None` stands for no file.
    pub fn replace(&self, path: &str, old: Option<&Content>, new: Option<&Content>) -> Result<()> {
        let check = || {
            self.check_unchanged(path, old)
                .map_err(|error| anyhow::anyhow!("cannot write {path}: {error}"))
        };
        match new {
            None => check().and_then(|()| self.0.remove(path)),
            Some(link) if link.mode == Mode::Link => {
                check()?;
                self.0.link(path, &RawPath::from(&*link.bytes).to_path())
            }
            Some(file) => self.write_file(path, old, file),
        }
    }

    fn write_file(&self, path: &str, old: Option<&Content>, new: &Content) -> Result<()> {
        let first_permissions = match (new.permissions, new.mode) {
            (Some(_), _) => writer::mode::PRIVATE,
            (None, Mode::Executable) => writer::mode::EXECUTABLE,
            (None, _) => writer::mode::PLAIN,
        };
        self.0.write_with(path, first_permissions, |file| {
            file.write_all(&new.bytes)?;
            #[cfg(unix)]
            self.set_owner_and_permissions(path, file, new)?;
            file.sync_all()?;
            // Checked after the slow part, so that an editor has only an instant to slip in.
            self.check_unchanged(path, old)
        })
    }

    #[cfg(unix)]
    fn set_owner_and_permissions(
        &self,
        path: &str,
        file: &cap_std::fs::File,
        new: &Content,
    ) -> io::Result<()> {
        use std::os::unix::fs::{MetadataExt, fchown};

        if let Ok(old) = self.0.root().join(path).symlink_metadata() {
            // Only root may give a file away, and for anyone else the owner is nearly always right.
            let _ = fchown(file, Some(old.uid()), Some(old.gid()));
        }
        new.permissions.map_or(Ok(()), |bits| {
            file.set_permissions(cap_std::fs::PermissionsExt::from_mode(bits & 0o777))
        })
    }

    /// The folders that writing `path` would create.
    pub fn missing_folders<'p>(&self, path: &'p str) -> impl Iterator<Item = &'p str> {
        path.match_indices('/')
            .map(|(end, _)| &path[..end])
            .filter(|folder| matches!(self.0.existing(folder), Ok(None)))
    }

    pub fn remove_folder_if_empty(&self, folder: &str) {
        if self.is_real_folder(folder) {
            let _ = std::fs::remove_dir(self.0.root().join(folder));
        }
    }

    /// Removes the half-written files that a kill left in `folder`. The root is the empty string.
    pub fn remove_temporary_files(&self, folder: &str) {
        if folder.is_empty() || self.is_real_folder(folder) {
            remove_temporary_files(&self.0.root().join(folder));
        }
    }

    fn is_real_folder(&self, folder: &str) -> bool {
        matches!(self.0.existing(folder), Ok(Some(Existing::Other)))
    }
}

pub(super) fn remove_temporary_files(folder: &Path) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        if entry
            .file_name()
            .to_string_lossy()
            .starts_with(TEMPORARY_PREFIX)
        {
            let _ = std::fs::remove_file(entry.path());
        }
    }
}

fn permissions_of(metadata: &std::fs::Metadata) -> Option<u32> {
    #[cfg(unix)]
    return Some(std::os::unix::fs::MetadataExt::mode(metadata) & 0o777);
    #[cfg(not(unix))]
    {
        let _ = metadata;
        None
    }
}
