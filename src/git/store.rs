//! The only writes to a repository: new objects, refs that did not exist, and one new commit on a
//! branch.

use std::io::Write;

use anyhow::{Result, anyhow};
use flate2::Compression;
use flate2::write::ZlibEncoder;
use git2::{ObjectType, Oid};
use sha1::{Digest, Sha1};
use sha2::Sha256;

use super::backend::Backend;
use super::object::{Format, Id, Kind};
use crate::base::error::hinted;

impl Backend {
    /// Stores objects in their order, so that a kill never leaves one without what it refers to.
    pub fn write(&self, objects: &[(Kind, &[u8])]) -> Result<()> {
        let written = match self.library() {
            _ if objects.is_empty() => Ok(()),
            Some(library) => {
                let write = |store: git2::Odb<'_>| {
                    objects.iter().try_for_each(|(kind, bytes)| {
                        store
                            .write(
                                ObjectType::from_str(kind.name()).unwrap_or(ObjectType::Blob),
                                bytes,
                            )
                            .map(drop)
                    })
                };
                library
                    .odb()
                    .and_then(write)
                    .map_err(|error| anyhow!("{}", error.message()))
            }
            None => pack(self.format, objects).and_then(|pack| {
                self.git()
                    .args(["unpack-objects", "-q"])
                    .input(pack)
                    .run()
                    .map(drop)
            }),
        };
        written.map_err(|error| {
            hinted(
                format!("cannot write to {}: {error:#}", self.git_dir.display()),
                "check its free space and permissions, then run it again",
            )
        })
    }

    /// Moves a branch from `parent` to its child, and fails if it no longer stands at `parent`.
    pub fn advance_ref(&self, name: &str, parent: Id, child: Id) -> Result<()> {
        let update = self
            .git()
            .args(["update-ref", "--no-deref", "-m", "ccrecover: commit", "--"])
            .args([name, &child.to_string(), &parent.to_string()]);
        update.run().map(drop).map_err(|error| {
            hinted(
                format!("cannot add the commit to {name}: {error:#}"),
                "the work is staged in the new worktree, so commit it there with git",
            )
        })
    }

    /// Never moves a ref. True if it was made, and false if it already stood at `id`.
    pub fn create_ref(&self, name: &str, id: Id, message: &str) -> Result<bool> {
        if self.resolve(name) == Some(id) {
            return Ok(false);
        }
        let created = match self.library() {
            // `reference_matching` checks under the ref's lock that it does not exist. `reference`
            // does not.
            Some(library) => Oid::from_bytes(id.as_bytes())
                .and_then(|id| {
                    library
                        .reference_matching(name, id, false, Oid::from_bytes(&[0; 20])?, message)
                        .map(drop)
                })
                .map_err(|error| anyhow!("{}", error.message())),
            None => self
                .git()
                .args([
                    "update-ref",
                    "--no-deref",
                    "-m",
                    message,
                    "--",
                    name,
                    &id.to_string(),
                    "",
                ])
                .run()
                .map(drop),
        };
        match created {
            Ok(()) => Ok(true),
            Err(_) if self.resolve(name) == Some(id) => Ok(false),
            Err(error) => {
                let lock = self.git_dir.join(format!("{name}.lock"));
                let hint = match lock.exists() {
                    true => format!(
                        "if no git or ccrecover is running, remove {} and run it again",
                        lock.display()
                    ),
                    false => "check that you can write to the repository, or choose another name"
                        .to_owned(),
                };
                Err(hinted(format!("cannot create {name}: {error:#}"), hint))
            }
        }
    }
}

/// A pack without deltas, so that one git process can store them all.
fn pack(format: Format, objects: &[(Kind, &[u8])]) -> Result<Vec<u8>> {
    let mut pack = [
        &b"PACK\0\0\0\x02"[..],
        &u32::try_from(objects.len())?.to_be_bytes(),
    ]
    .concat();
    for (kind, bytes) in objects {
        let number = match kind {
            Kind::Commit => 1,
            Kind::Tree => 2,
            Kind::Blob => 3,
            Kind::Tag => 4,
        };
        let (mut byte, mut size) = (number << 4 | (bytes.len() & 15) as u8, bytes.len() >> 4);
        while size > 0 {
            pack.push(byte | 128);
            (byte, size) = ((size & 127) as u8, size >> 7);
        }
        pack.push(byte);
        let mut encoder = ZlibEncoder::new(&mut pack, Compression::fast());
        encoder.write_all(bytes)?;
        encoder.finish()?;
    }
    let sum = if format == Format::Sha1 {
        Sha1::digest(&pack).to_vec()
    } else {
        Sha256::digest(&pack).to_vec()
    };
    pack.extend(sum);
    Ok(pack)
}
