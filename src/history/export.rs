//! Writes chosen files, or a patch, to a new place. Nothing that exists is replaced.

use std::path::Path;

use anyhow::{Context, Result};

use crate::base::error::hinted;
use crate::base::writer::{Existing, Writer, mode};
use crate::git::patch::Side;
use crate::model::entry::Mode;

/// Writes none of the files if something else stands in the place of one.
pub fn to_folder(folder: &Path, files: &[Side]) -> Result<()> {
    let writer = Writer::create(folder)?;
    for file in files {
        let place = folder.join(&file.path);
        let existing = writer.existing(&file.path);
        let is_free = match existing.with_context(|| format!("cannot write {}", place.display()))? {
            None => true,
            Some(Existing::File { bytes, .. }) => bytes == file.bytes,
            Some(Existing::Link(target)) => target.as_os_str().as_encoded_bytes() == file.bytes,
            Some(Existing::Other) => false,
        };
        if !is_free {
            return Err(hinted(
                format!("{} already exists, with other content", place.display()),
                "choose a new name",
            ));
        }
    }
    for file in files {
        match Mode::from_git(file.mode) {
            Mode::Link => writer.link(
                &file.path,
                Path::new(&*String::from_utf8_lossy(&file.bytes)),
            ),
            Mode::Executable => writer.write(&file.path, &file.bytes, mode::EXECUTABLE),
            Mode::Plain => writer.write(&file.path, &file.bytes, mode::PLAIN),
        }?;
    }
    Ok(())
}

pub fn to_patch_file(path: &Path, patch: Vec<u8>) -> Result<()> {
    let path = std::path::absolute(path)?;
    let (folder, name) = path
        .parent()
        .zip(path.file_name())
        .context("the patch needs a file name")?;
    let file = Side {
        path: name.to_string_lossy().into_owned(),
        bytes: patch,
        mode: Mode::Plain.to_git(),
    };
    to_folder(folder, &[file])
}
