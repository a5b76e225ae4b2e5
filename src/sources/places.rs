//! Where to look for the sources other than Claude Code, and which sources to leave out.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::editor::DataFolder;
use crate::base::error::hinted;
use crate::base::home::{user_home, variable};
use crate::facts::SourceId;

/// The default value names no place, and looks in none.
#[derive(Clone, Debug, Default)]
pub struct Places {
    pub codex_dir: Option<PathBuf>,
    /// Data folders of editors.
    pub editor_dirs: Vec<PathBuf>,
    /// Also look under the user's home, for each source that has no place named here.
    pub searches_home: bool,
    pub turned_off: Vec<SourceId>,
}

impl Places {
    /// Completes the places that an embedding program named. Once it has named any, no source is
    /// looked for under the user's home.
    pub fn for_library(mut self, claude_dir: Option<&Path>) -> Self {
        let names_another = self.codex_dir.is_some() || !self.editor_dirs.is_empty();
        self.searches_home = claude_dir.is_none() && !names_another;
        if claude_dir.is_none() && names_another {
            self.turned_off.push(SourceId::Claude);
        }
        self
    }

    pub fn uses(&self, source: SourceId) -> bool {
        !self.turned_off.contains(&source)
    }

    /// The named directory, else `$CODEX_HOME`, else `~/.codex`. Only a named one must exist.
    pub fn codex(&self) -> Result<Option<PathBuf>> {
        if !self.uses(SourceId::Codex) {
            return Ok(None);
        }
        if let Some(named) = &self.codex_dir {
            require_folder(named, "Codex's directory is usually ~/.codex")?;
            return Ok(Some(named.clone()));
        }
        if !self.searches_home {
            return Ok(None);
        }
        Ok(variable("CODEX_HOME").or_else(|| Some(user_home().ok()?.join(".codex"))))
    }

    /// The data folders that were named, else those of every editor under the user's home.
    pub fn editors(&self) -> Result<Vec<DataFolder>> {
        if !self.uses(SourceId::Editor) {
            return Ok(Vec::new());
        }
        if self.editor_dirs.is_empty() && self.searches_home {
            return Ok(DataFolder::under_home());
        }
        let named = |path: &PathBuf| {
            let hint = "give the editor's data folder, such as ~/.config/Code";
            require_folder(path, hint)?;
            DataFolder::named(path).ok_or_else(|| {
                let path = path.display();
                hinted(format!("{path} holds no editor's local history"), hint)
            })
        };
        self.editor_dirs.iter().map(named).collect()
    }
}

fn require_folder(path: &Path, hint: &str) -> Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    Err(hinted(
        format!("there is no folder {}", path.display()),
        hint,
    ))
}
