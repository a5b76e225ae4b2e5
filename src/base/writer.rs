//! The one writer: confined to a directory, and atomic for each file.

use std::ffi::OsStr;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use cap_std::ambient_authority;
use cap_std::fs::{Dir, File, OpenOptions};

use super::error::hinted;

/// Names that start like this are unfinished writes, left only by a kill.
pub const TEMPORARY_PREFIX: &str = ".ccrecover-tmp-";

/// Unix permission bits for a new file, before the umask.
pub mod mode {
    pub const PLAIN: u32 = 0o666;
    pub const EXECUTABLE: u32 = 0o777;
    pub const PRIVATE: u32 = 0o600;
}

/// What is at a path. Links are never followed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Existing {
    File { bytes: Vec<u8>, executable: bool },
    Link(PathBuf),
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum MissingFolders {
    Create,
    Fail,
}

/// A directory that no relative path, and no link inside it, can lead out of or into a `.git`.
pub struct Writer {
    dir: Dir,
    root: PathBuf,
}

impl Writer {
    pub fn create(root: &Path) -> Result<Self> {
        std::fs::create_dir_all(root).map_err(|error| explain(error, root))?;
        Self::open(root)
    }

    /// Like `create`, but a new directory is readable by its owner alone.
    pub fn create_private(root: &Path) -> Result<Self> {
        let mut builder = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder
            .recursive(true)
            .create(root)
            .map_err(|error| explain(error, root))?;
        Self::open(root)
    }

    pub fn open(root: &Path) -> Result<Self> {
        let dir = Dir::open_ambient_dir(root, ambient_authority())
            .with_context(|| format!("cannot open {}", root.display()))?;
        Ok(Self {
            dir,
            root: root.to_owned(),
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn write(&self, path: impl AsRef<Path>, bytes: &[u8], mode: u32) -> Result<()> {
        self.write_with(path, mode, |file| file.write_all(bytes))
    }

    /// Lets `fill` write a temporary file, then gives it its name. A failure leaves no trace.
    pub fn write_with<T>(
        &self,
        path: impl AsRef<Path>,
        mode: u32,
        fill: impl FnOnce(&mut File) -> io::Result<T>,
    ) -> Result<T> {
        self.place(path.as_ref(), |dir, temporary| {
            let mut options = OpenOptions::new();
            options.write(true).create_new(true);
            #[cfg(unix)]
            cap_std::fs::OpenOptionsExt::mode(&mut options, mode);
            #[cfg(not(unix))]
            let _ = mode;
            fill(&mut dir.open_with(temporary, &options)?)
        })
    }

    /// Like `write`, and on the disk when it returns: for receipts, and for files that replace a
    /// user's.
    pub fn write_durably(&self, path: impl AsRef<Path>, bytes: &[u8], mode: u32) -> Result<()> {
        self.write_with(path, mode, |file| {
            file.write_all(bytes).and_then(|()| file.sync_all())
        })
    }

    /// Makes a symbolic link. Where there are none, writes the target as text, as git does.
    pub fn link(&self, path: impl AsRef<Path>, target: &Path) -> Result<()> {
        #[cfg(unix)]
        return self.place(path.as_ref(), |dir, temporary| {
            dir.symlink_contents(target, temporary)
        });
        #[cfg(not(unix))]
        return self.write(path, target.as_os_str().as_encoded_bytes(), mode::PLAIN);
    }

    pub fn create_dir(&self, path: impl AsRef<Path>) -> Result<()> {
        let inside = path.as_ref().join("_");
        self.parent(&inside, MissingFolders::Create)
            .map(drop)
            .map_err(|error| explain(error, &self.root.join(path)))
    }

    /// Takes an empty directory for this process by creating `marker`, which only one process can
    /// do. False when the directory holds anything else.
    pub(crate) fn claim(&self, marker: &str) -> Result<bool> {
        match self
            .dir
            .open_with(marker, OpenOptions::new().write(true).create_new(true))
        {
            Ok(_) if self.dir.entries()?.take(2).count() == 1 => Ok(true),
            Ok(_) => self.remove(marker).map(|()| false),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            Err(error) => Err(explain(error, &self.root)),
        }
    }

    /// Gives `existing` a second name here, so that both share their storage.
    pub(crate) fn hard_link(&self, path: impl AsRef<Path>, existing: &Path) -> Result<()> {
        let (folder, name) = existing
            .parent()
            .zip(existing.file_name())
            .context("the path names no file")?;
        let folder = Dir::open_ambient_dir(folder, ambient_authority())?;
        self.place(path.as_ref(), |dir, temporary| {
            folder.hard_link(name, dir, temporary)
        })
    }

    /// Sets a file's or folder's permission bits exactly, whatever the umask. Refuses a link.
    pub(crate) fn set_mode(&self, path: impl AsRef<Path>, mode: u32) -> Result<()> {
        let path = path.as_ref();
        let set = self
            .parent(path, MissingFolders::Fail)
            .and_then(|(dir, name)| {
                if dir.symlink_metadata(name)?.is_symlink() {
                    return Err(io::Error::new(ErrorKind::InvalidInput, "it is a link"));
                }
                #[cfg(unix)]
                dir.set_permissions(name, cap_std::fs::PermissionsExt::from_mode(mode & 0o777))?;
                #[cfg(not(unix))]
                let _ = mode;
                Ok(())
            });
        set.map_err(|error| explain(error, &self.root.join(path)))
    }

    pub fn remove(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        match self
            .parent(path, MissingFolders::Fail)
            .and_then(|(dir, name)| dir.remove_file(name))
        {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(explain(error, &self.root.join(path)))
            }
            _ => Ok(()),
        }
    }

    /// Fails where a write would fail too: below a link or a file, or at a refused name.
    pub fn existing(&self, path: impl AsRef<Path>) -> io::Result<Option<Existing>> {
        let found = self
            .parent(path.as_ref(), MissingFolders::Fail)
            .and_then(|(dir, name)| {
                let metadata = dir.symlink_metadata(name)?;
                if metadata.is_symlink() {
                    #[cfg(unix)]
                    return dir.read_link_contents(name).map(Existing::Link);
                }
                if !metadata.is_file() {
                    return Ok(Existing::Other);
                }
                let mut bytes = Vec::new();
                dir.open(name)?.read_to_end(&mut bytes)?;
                #[cfg(unix)]
                let executable = cap_std::fs::MetadataExt::mode(&metadata) & 0o100 != 0;
                #[cfg(not(unix))]
                let executable = false;
                Ok(Existing::File { bytes, executable })
            });
        match found {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            found => found.map(Some),
        }
    }

    fn place<T>(&self, path: &Path, make: impl FnOnce(&Dir, &str) -> io::Result<T>) -> Result<T> {
        let placed = self
            .parent(path, MissingFolders::Create)
            .and_then(|(dir, name)| {
                let temporary = format!("{TEMPORARY_PREFIX}{}", uuid::Uuid::new_v4().simple());
                let made = make(&dir, &temporary)
                    .and_then(|made| dir.rename(&temporary, &dir, name).map(|()| made));
                if made.is_err() {
                    let _ = dir.remove_file(&temporary);
                }
                made
            });
        placed.map_err(|error| explain(error, &self.root.join(path)))
    }

    /// Opens the folder of `path` one component at a time, through no link.
    fn parent<'p>(&self, path: &'p Path, missing: MissingFolders) -> io::Result<(Dir, &'p OsStr)> {
        let refuse = |why: &str| io::Error::new(ErrorKind::InvalidInput, why);
        if let Some(why) = refusal(path) {
            return Err(refuse(why));
        }
        let name = path.file_name().ok_or_else(|| refuse("it has no name"))?;
        let mut dir = self.dir.try_clone()?;
        for folder in path.parent().into_iter().flat_map(Path::components) {
            if missing == MissingFolders::Create
                && let Err(error) = dir.create_dir(folder)
                && error.kind() != ErrorKind::AlreadyExists
            {
                return Err(error);
            }
            if !dir.symlink_metadata(folder)?.is_dir() {
                return Err(refuse("a link or a file stands where its folder should be"));
            }
            dir = dir.open_dir(folder)?;
        }
        Ok((dir, name))
    }
}

/// Why `path` may not be written below any directory, if so.
pub fn refusal(path: &Path) -> Option<&'static str> {
    path.components().find_map(|component| match component {
        Component::Normal(name) if is_git_name(&name.to_string_lossy()) => {
            Some("it lies inside a .git")
        }
        Component::Normal(name) if name.as_encoded_bytes().contains(&0) => {
            Some("its name holds a NUL")
        }
        Component::Normal(_) => None,
        _ => Some("it leads out of the output directory"),
    })
}

/// Includes the spellings that NTFS and HFS+ take for `.git`.
fn is_git_name(name: &str) -> bool {
    let ignored = |c: &char| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let visible: String = name.chars().filter(|c| !ignored(c)).collect();
    let stem = visible
        .split([':', '\\'])
        .next()
        .unwrap_or_default()
        .trim_end_matches(['.', ' ']);
    stem.eq_ignore_ascii_case(".git") || stem.eq_ignore_ascii_case("git~1")
}

fn explain(error: io::Error, path: &Path) -> anyhow::Error {
    let hint = match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
            "free some space or write to another disk, then run it again"
        }
        _ => "choose a place that you can write to, then run it again",
    };
    hinted(format!("cannot write {}: {error}", path.display()), hint)
}

/// Opens or creates a file that serves only as a lock. Windows locks no file that is opened only to
/// append.
pub fn open_lock_file(path: &Path) -> io::Result<std::fs::File> {
    std::fs::File::options()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .open(path)
}

/// A file's Unix permissions. Where the system has none, those of a plain file.
pub fn permission_bits(metadata: &std::fs::Metadata) -> u32 {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::mode(metadata) & 0o777;
    #[cfg(not(unix))]
    {
        let _ = metadata;
        0o644
    }
}

/// Whether the owner may run a file. Never, where the system has no such bit.
pub fn is_executable(metadata: &std::fs::Metadata) -> bool {
    permission_bits(metadata) & 0o100 != 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_that_leave_or_reach_git_are_refused() {
        let temporary = tempfile::tempdir().unwrap();
        let writer = Writer::create(&temporary.path().join("out")).unwrap();
        for path in [
            "../x",
            "/x",
            "a/../../x",
            ".git/config",
            "a/.GIT/hooks/x",
            "git~1/x",
            ".git. /x",
            ".g\u{200c}it/x",
        ] {
            assert!(writer.write(path, b"x", mode::PLAIN).is_err(), "{path}");
        }
        assert_eq!(std::fs::read_dir(writer.root()).unwrap().count(), 0);
    }

    #[cfg(unix)]
    #[test]
    fn links_are_replaced_or_refused_but_never_followed() {
        let temporary = tempfile::tempdir().unwrap();
        let writer = Writer::create(&temporary.path().join("out")).unwrap();
        writer.link("up", temporary.path()).unwrap();
        writer
            .link("file", &temporary.path().join("victim"))
            .unwrap();
        assert!(writer.write("up/victim", b"x", mode::PLAIN).is_err());
        writer.write("file", b"x", mode::PLAIN).unwrap();
        assert!(!temporary.path().join("victim").exists());
    }

    #[test]
    fn a_failed_write_keeps_the_old_file_and_leaves_nothing_else() {
        let temporary = tempfile::tempdir().unwrap();
        let writer = Writer::open(temporary.path()).unwrap();
        writer.write("a", b"old", mode::PLAIN).unwrap();
        let full = writer.write_with("a", mode::PLAIN, |file| {
            file.write_all(b"ne")
                .and(Err::<(), _>(ErrorKind::StorageFull.into()))
        });
        assert!(full.is_err());
        assert_eq!(
            writer.existing("a").unwrap(),
            Some(Existing::File {
                bytes: b"old".to_vec(),
                executable: false
            })
        );
        assert_eq!(std::fs::read_dir(temporary.path()).unwrap().count(), 1);
    }
}
