//! Reads files that other processes may be changing. No link is followed, and no FIFO can block a
//! read.

use std::fs::{File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::raw_path::RawPath;
use crate::base::limits::METADATA_BYTES;
use crate::base::text::hex;
use crate::git::object::{Format, Id, Kind};

/// The metadata that shows whether a file changed. Times are seconds and nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FileStat {
    pub modified: (i64, i64),
    pub changed: (i64, i64),
    pub inode: u64,
    pub bytes: u64,
    /// Permission bits.
    pub mode: u32,
}

impl FileStat {
    #[cfg(unix)]
    pub fn of(metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self {
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
            inode: metadata.ino(),
            bytes: metadata.len(),
            mode: metadata.mode() & 0o777,
        }
    }

    #[cfg(not(unix))]
    pub fn of(metadata: &Metadata) -> Self {
        let age = metadata
            .modified()
            .ok()
            .and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        let modified = age.map_or((0, 0), |age| {
            (age.as_secs() as i64, i64::from(age.subsec_nanos()))
        });
        let mode = if metadata.is_dir() { 0o755 } else { 0o644 };
        Self {
            modified,
            changed: modified,
            inode: 0,
            bytes: metadata.len(),
            mode,
        }
    }
}

/// Opens a regular file, and nothing else. It reads no further than the size that it had then.
pub(crate) fn open(path: &Path) -> io::Result<io::Take<File>> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    {
        let flags = rustix::fs::OFlags::NOFOLLOW | rustix::fs::OFlags::NONBLOCK;
        std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, flags.bits() as i32);
    }
    let file = options.read(true).open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::new(
            ErrorKind::InvalidInput,
            "it is not a regular file",
        ));
    }
    Ok(file.take(metadata.len()))
}

/// Reads a metadata file, such as a receipt or an index, into memory. Its size is limited.
pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = open(path)?;
    if file.limit() > METADATA_BYTES {
        return Err(io::Error::new(
            ErrorKind::FileTooLarge,
            format!("it is larger than {} MiB", METADATA_BYTES >> 20),
        ));
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(file.limit() as usize)?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Passes bytes on to `inner` while it hashes and counts them.
pub(crate) struct Hashing<D, W> {
    digest: D,
    inner: W,
    bytes: u64,
}

impl<D: Digest, W: Write> Hashing<D, W> {
    pub fn new(inner: W) -> Self {
        Self {
            digest: D::new(),
            inner,
            bytes: 0,
        }
    }

    /// The size and the hash.
    pub fn finish(self) -> (u64, String) {
        (self.bytes, hex(&self.digest.finalize()))
    }
}

impl<D: Digest, W: Write> Write for Hashing<D, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.inner.write(bytes)?;
        self.digest.update(&bytes[..written]);
        self.bytes += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

/// `io::copy` with a buffer that suits large files.
pub(crate) fn copy(from: impl Read, to: &mut (impl Write + ?Sized)) -> io::Result<u64> {
    io::copy(&mut io::BufReader::with_capacity(64 * 1024, from), to)
}

fn digest<D: Digest>(bytes: impl Read) -> io::Result<Vec<u8>> {
    let mut hashing = Hashing::<D, _>::new(io::sink());
    copy(bytes, &mut hashing)?;
    Ok(hashing.digest.finalize().to_vec())
}

pub(crate) fn sha256(path: &Path) -> io::Result<String> {
    Ok(hex(&digest::<Sha256>(open(path)?)?))
}

/// The hash of a file's first `bytes`.
pub(super) fn sha256_of_start(path: &Path, bytes: u64) -> io::Result<String> {
    Ok(hex(&digest::<Sha256>(open(path)?.take(bytes))?))
}

/// Hashes a stream as it is, without an object header.
pub(super) fn git_hash(format: Format, bytes: impl Read) -> io::Result<Id> {
    let hash = match format {
        Format::Sha1 => digest::<sha1::Sha1>(bytes)?,
        Format::Sha256 => digest::<Sha256>(bytes)?,
    };
    Ok(Id::from_bytes(&hash))
}

/// The id that git would give a file's raw bytes. The file is streamed, since it may be huge.
pub(super) fn file_blob_id(format: Format, path: &Path) -> io::Result<Id> {
    let file = open(path)?;
    let header = format!("blob {}\0", file.limit());
    git_hash(format, header.as_bytes().chain(file))
}

/// The id that git would give a symbolic link.
pub(super) fn link_blob_id(format: Format, path: &Path) -> io::Result<Id> {
    let target = RawPath::of(&path.read_link()?);
    Ok(Id::of(format, Kind::Blob, &target.0))
}

/// What a folder holds, sorted. Empty if it cannot be listed.
pub(crate) fn children(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths
}

/// The regular files at or below `path`, sorted, found through no link.
pub(crate) fn files_below(path: &Path) -> impl Iterator<Item = io::Result<PathBuf>> + use<> {
    let walk = walkdir::WalkDir::new(path)
        .follow_root_links(false)
        .sort_by_file_name();
    walk.into_iter().filter_map(|entry| match entry {
        Ok(entry) => entry.file_type().is_file().then(|| Ok(entry.into_path())),
        Err(error)
            if error
                .io_error()
                .is_some_and(|error| error.kind() == ErrorKind::NotFound) =>
        {
            None
        }
        Err(error) => Some(Err(io::Error::other(error.to_string()))),
    })
}

/// A private folder that is removed when it is dropped.
pub(super) fn temporary_folder() -> Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder
        .prefix("ccrecover-")
        .tempdir()
        .context("cannot make a temporary folder; set TMPDIR to a disk with room")
}
