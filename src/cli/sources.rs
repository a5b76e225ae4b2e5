//! The flags that say where to look besides Claude Code's directory, and where not to.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::wording::path_to_paste;
use crate::facts::SourceId;
use crate::sources::places::Places;

#[derive(clap::Args)]
pub struct SourceArgs {
    /// Codex's directory [default: $CODEX_HOME, else ~/.codex]
    #[arg(long, global = true, value_name = "DIR")]
    codex_dir: Option<PathBuf>,
    /// A data folder of VS Code or a fork, such as ~/.config/Code [default: all that are found]
    #[arg(long, global = true, value_name = "DIR")]
    editor_dir: Vec<PathBuf>,
    /// Recover no files from this source
    #[arg(long, global = true, value_name = "SOURCE", value_delimiter = ',', value_parser = source_parser())]
    no_source: Vec<SourceId>,
}

fn source_parser() -> impl TypedValueParser<Value = SourceId> {
    PossibleValuesParser::new(SourceId::ALL.map(SourceId::name)).map(|name| {
        let mut sources = SourceId::ALL.into_iter();
        sources.find(|it| it.name() == name).unwrap_or_default()
    })
}

impl SourceArgs {
    pub fn places(&self) -> Places {
        Places {
            codex_dir: self.codex_dir.clone(),
            editor_dirs: self.editor_dir.clone(),
            searches_home: true,
            turned_off: self.no_source.clone(),
        }
    }

    /// The same flags, ready to paste into the next command.
    pub fn to_paste(&self) -> Vec<String> {
        let mut flags = Vec::new();
        if let Some(directory) = &self.codex_dir {
            flags.push(format!("--codex-dir {}", path_to_paste(directory)));
        }
        for directory in &self.editor_dir {
            flags.push(format!("--editor-dir {}", path_to_paste(directory)));
        }
        for source in &self.no_source {
            flags.push(format!("--no-source {}", source.name()));
        }
        flags
    }
}
