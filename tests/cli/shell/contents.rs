//! Reads a folder whole, to compare it with another.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

#[derive(Clone, PartialEq)]
pub enum Content {
    File { bytes: Vec<u8>, executable: bool },
    Link(String),
}

impl std::fmt::Debug for Content {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::File { bytes, executable } => {
                write!(
                    formatter,
                    "\"{}\"{}",
                    bytes.escape_ascii(),
                    if *executable { " +x" } else { "" }
                )
            }
            Self::Link(target) => write!(formatter, "-> {target}"),
        }
    }
}

/// Every file below `root`, without git's folder and ours.
pub fn contents(root: &Path) -> BTreeMap<String, Content> {
    let (mut found, mut folders) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder)
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path())
        {
            let (name, metadata) = (
                path.strip_prefix(root)
                    .unwrap()
                    .to_string_lossy()
                    .into_owned(),
                path.symlink_metadata().unwrap(),
            );
            if metadata.is_symlink() {
                found.insert(
                    name,
                    Content::Link(path.read_link().unwrap().display().to_string()),
                );
            } else if metadata.is_file() {
                found.insert(
                    name,
                    Content::File {
                        bytes: fs::read(&path).unwrap(),
                        executable: metadata.permissions().mode() & 0o100 != 0,
                    },
                );
            } else if name != ".git" && name != ".ccrecover" {
                folders.push(path);
            }
        }
    }
    found
}
