//! Where the client keeps its data, and where ccrecover keeps its own.

use crate::base::paths::RealPath;
use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::error::hinted;
use super::text::sha256_hex;

/// The client's directory. It also holds credentials, so only named parts of it are ever read.
#[derive(Clone, Debug)]
pub struct ClaudeDir {
    pub root: PathBuf,
}

impl ClaudeDir {
    /// The given directory, else `$CLAUDE_CONFIG_DIR`, else `~/.claude`. It need not exist.
    pub fn resolve(given: Option<&Path>) -> Result<Self> {
        let root = match given
            .map(Path::to_owned)
            .or_else(|| variable("CLAUDE_CONFIG_DIR"))
        {
            Some(root) => root,
            None => user_home()?.join(".claude"),
        };
        Ok(Self {
            root: std::path::absolute(root)?,
        })
    }

    pub fn projects(&self) -> PathBuf {
        self.root.join("projects")
    }

    /// Where `guard` keeps copies of this directory's transcripts and backups, in the same layout.
    pub fn archive(&self) -> Result<PathBuf> {
        let root = self.root.real_path().unwrap_or_else(|_| self.root.clone());
        let name = sha256_hex(root.as_os_str().as_encoded_bytes());
        Ok(data_dir()?.join("archive").join(&name[..16]))
    }

    /// The directory itself, then its archive: the places to look for a file, in order.
    pub fn roots(&self) -> Vec<PathBuf> {
        std::iter::once(self.root.clone())
            .chain(self.archive().ok())
            .collect()
    }
}

pub fn user_home() -> Result<PathBuf> {
    env::home_dir().ok_or_else(|| {
        hinted(
            "cannot tell where your home directory is",
            "set HOME, or pass --claude-dir",
        )
    })
}

/// `folder` if it lies in no checkout, and else the folder above the outermost one. A home that is
/// a repository of dotfiles does not count.
pub fn outside_checkouts(folder: &Path) -> &Path {
    let home = user_home().ok();
    let outermost = folder
        .ancestors()
        .take_while(|above| Some(*above) != home.as_deref())
        .filter(|above| above.join(".git").exists())
        .last();
    outermost.and_then(Path::parent).unwrap_or(folder)
}

/// `$CCRECOVER_HOME`, else `ccrecover` under `$XDG_DATA_HOME` or `~/.local/share`.
pub fn data_dir() -> Result<PathBuf> {
    if let Some(chosen) = variable("CCRECOVER_HOME") {
        return Ok(chosen);
    }
    let shared = match variable("XDG_DATA_HOME") {
        Some(shared) => shared,
        None => user_home()?.join(".local/share"),
    };
    Ok(shared.join("ccrecover"))
}

/// An environment variable that holds a path, unless it is unset or empty.
pub fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}
