//! A bundle as one `.tar.gz`.

use std::cell::Cell;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail};
use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use sha2::Sha256;

use super::disk::{self, Hashing};
use super::format::{BundleReceipt, RECEIPT, SavedFile};
use super::raw_path::RawPath;
use crate::base::limits::{ARCHIVE_BYTES, ARCHIVE_FILES, ARCHIVE_HEADER_BYTES};
use crate::base::writer::{Writer, mode, refusal};

/// The one folder that `tar -x` makes of an archive.
const TOP: &str = "bundle";

/// Packs the bundle in `folder`, and reads the archive back to check it.
pub(super) fn pack(folder: &Path, receipt: &BundleReceipt, out: &Path) -> Result<()> {
    let (parent, name) = out
        .parent()
        .zip(out.file_name())
        .context("the path names no file")?;
    let writer = Writer::open(parent)?;
    writer.write_with(name, mode::PRIVATE, |file| {
        let mut builder = tar::Builder::new(GzEncoder::new(
            BufWriter::new(&mut *file),
            Compression::fast(),
        ));
        for path in std::iter::once(RECEIPT.into())
            .chain(receipt.files.iter().map(|file| file.path.to_path()))
        {
            let content = disk::open(&folder.join(&path))?;
            let mut header = tar::Header::new_gnu();
            header.set_size(content.limit());
            header.set_mode(disk::FileStat::of(&content.get_ref().metadata()?).mode);
            header.set_mtime(receipt.created.timestamp().unsigned_abs());
            builder.append_data(&mut header, Path::new(TOP).join(path), content)?;
        }
        builder.into_inner()?.finish()?.flush()?;
        file.sync_all()
    })?;
    let mut found = Vec::new();
    let checked = read(out, |path, _, content| {
        let mut hashing = Hashing::<Sha256, _>::new(io::sink());
        disk::copy(content, &mut hashing)?;
        let (bytes, sha256) = hashing.finish();
        found.push(SavedFile {
            path: RawPath::of(path),
            bytes,
            sha256,
        });
        Ok(())
    });
    if checked.is_err() || found.get(1..) != Some(&receipt.files) {
        writer.remove(name)?;
        return checked.and_then(|()| bail!("it did not read back as it was written"));
    }
    Ok(super::sink::flush(parent)?)
}

/// Unpacks the regular files of `archive` below `writer`.
pub(super) fn unpack(archive: &Path, writer: &Writer) -> Result<()> {
    // Reading it through first keeps an archive that is past a limit from filling the disk.
    read(archive, |_, _, content| {
        Ok(disk::copy(content, &mut io::sink()).map(drop)?)
    })?;
    read(archive, |path, size, content| {
        #[cfg(unix)]
        if rustix::fs::statvfs(writer.root())
            .is_ok_and(|disk| disk.f_bavail.saturating_mul(disk.f_frsize) < size)
        {
            bail!(
                "{} does not fit in the temporary folder; set TMPDIR to a disk with room",
                path.display()
            );
        }
        writer.write_with(path, mode::PRIVATE, |file| {
            match disk::copy(content, file)? == size {
                true => Ok(()),
                false => Err(io::Error::other("the archive ends in the middle of it")),
            }
        })
    })
}

/// Hands over each file with its path inside the bundle and its size.
fn read(
    archive: &Path,
    mut receive: impl FnMut(&Path, u64, &mut dyn Read) -> Result<()>,
) -> Result<()> {
    let allowed = Cell::new(ARCHIVE_HEADER_BYTES);
    let mut tar = tar::Archive::new(LimitedReader {
        inner: GzDecoder::new(BufReader::new(disk::open(archive)?)),
        remaining: &allowed,
    });
    let mut total = 0_u64;
    for (number, entry) in tar.entries()?.enumerate() {
        let mut entry = entry?;
        let (name, size, kind) = (
            entry.path()?.into_owned(),
            entry.size(),
            entry.header().entry_type(),
        );
        total = total.saturating_add(size);
        if total > ARCHIVE_BYTES || number >= ARCHIVE_FILES {
            bail!(
                "it unpacks to more than {} GiB or {ARCHIVE_FILES} files",
                ARCHIVE_BYTES >> 30
            );
        }
        let name: PathBuf = name
            .components()
            .filter(|part| *part != Component::CurDir)
            .collect();
        if let Some(why) = refusal(&name)
            .or((!kind.is_file() && !kind.is_dir()).then_some("it is not a regular file"))
        {
            bail!(
                "it holds {}, which is refused because {why}",
                name.display()
            );
        }
        let inside: PathBuf = name.components().skip(1).collect();
        if kind.is_file() && !inside.as_os_str().is_empty() {
            allowed.set(size);
            receive(&inside, size, &mut entry)?;
        }
        allowed.set(ARCHIVE_HEADER_BYTES);
    }
    // Gzip's checksum comes last.
    io::copy(&mut tar.into_inner(), &mut io::sink())?;
    Ok(())
}

/// Keeps the tar reader from loading a header that claims to be huge.
struct LimitedReader<'a, R> {
    inner: R,
    remaining: &'a Cell<u64>,
}

impl<R: Read> Read for LimitedReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.inner.read(buffer)?;
        let left = self.remaining.get().checked_sub(bytes as u64);
        self.remaining
            .set(left.ok_or_else(|| io::Error::other("a header in it is too large"))?);
        Ok(bytes)
    }
}
