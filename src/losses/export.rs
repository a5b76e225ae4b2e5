//! Writes the files that vanished outside a project into a new folder. They never go back to their
//! own places, since those paths come from a transcript.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::assessment::OutsideFile;
use crate::base::error::hinted;
use crate::base::writer::{Writer, mode, refusal};
use crate::model::entry::Mode;

/// Writes each file below `out`, without the folders that all of them share. Returns the new files.
pub fn export(files: &[OutsideFile], out: &Path) -> Result<Vec<PathBuf>> {
    let Some(first) = files.first() else {
        return Err(hinted(
            "no file that a session wrote outside the project has vanished",
            "leave out --export to see where the project's own work is",
        ));
    };
    if out.read_dir().is_ok_and(|mut it| it.next().is_some()) {
        return Err(hinted(
            format!("{} is not empty", out.display()),
            "name a new folder, so that nothing is replaced",
        ));
    }
    let holds_all = |folder: &&Path| files.iter().all(|file| file.path.starts_with(folder));
    let shared = first.path.ancestors().skip(1).find(holds_all);
    let writer = Writer::create_private(out)?;
    let mut written = Vec::new();
    for file in files {
        let relative = file.path.strip_prefix(shared.unwrap_or(Path::new("")))?;
        // A drive's colon may not stand in a name.
        let relative = PathBuf::from(relative.to_string_lossy().replace(':', ""));
        if refusal(&relative).is_none() {
            let bits = match file.mode {
                Mode::Executable => mode::EXECUTABLE,
                Mode::Plain | Mode::Link => mode::PLAIN,
            };
            writer.write(&relative, &file.bytes, bits)?;
            written.push(out.join(relative));
        }
    }
    Ok(written)
}
