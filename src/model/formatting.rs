//! What a replay may ask of the user's own formatters. `crate::formatters` answers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::entry::Blob;
use super::world::World;
use crate::base::paths::AbsPath;
use crate::facts::reason::FormatterCaveat;

/// The only programs that `--run-formatters` starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Formatter {
    Biome,
    Black,
    Eslint,
    Gofmt,
    Goimports,
    Prettier,
    RuffCheck,
    RuffFormat,
    Rustfmt,
}

impl Formatter {
    pub fn program(self) -> &'static str {
        match self {
            Self::Biome => "biome",
            Self::Black => "black",
            Self::Eslint => "eslint",
            Self::Gofmt => "gofmt",
            Self::Goimports => "goimports",
            Self::Prettier => "prettier",
            Self::RuffCheck | Self::RuffFormat => "ruff",
            Self::Rustfmt => "rustfmt",
        }
    }
}

/// A formatter with the settings of one recorded run.
#[derive(Clone, Debug, Hash)]
pub struct Invocation {
    pub formatter: Formatter,
    /// The subcommand and flags. Each comes from our own list, or is a plain value of such a flag.
    pub options: Vec<String>,
    /// Flags such as `--config`, each with the file that it names.
    pub config_options: Vec<(&'static str, AbsPath)>,
    /// The working directory.
    pub folder: AbsPath,
    pub version: RecordedVersion,
    /// `cargo fmt` tells rustfmt the edition of each package.
    pub is_through_cargo: bool,
}

/// Which version of the formatter the recorded run used.
#[derive(Clone, Debug, Hash)]
pub enum RecordedVersion {
    /// The one that the project locks or has installed.
    OfProject,
    Exactly(String),
    Unknown,
}

/// A file to format.
pub struct Input {
    pub path: AbsPath,
    pub bytes: Blob,
    /// The folder in which the formatter came across it. `None` if the command named the file.
    /// Formatters apply their lists of excluded files only to those that they come across.
    pub found_in: Option<AbsPath>,
}

pub struct Formatted {
    /// The program and its version, as in `prettier 3.6.2`.
    pub release: String,
    /// Why the result may differ from the recorded run's, if it may.
    pub caveat: Option<FormatterCaveat>,
    /// A file is left out if the formatter failed on it.
    pub files: BTreeMap<AbsPath, Blob>,
}

pub trait FormatterRunner: Send + Sync {
    /// Whether the installed version is the one that the recorded run used.
    fn has_recorded_version(&self, world: &World, invocation: &Invocation) -> bool;
    /// `None` if the formatter did not run.
    fn format(&self, world: &World, invocation: &Invocation, inputs: &[Input])
    -> Option<Formatted>;
    /// Each program that was asked for so far.
    fn programs(&self) -> Vec<ProgramRecord>;
    /// The programs that ran on a file, each once and with its version.
    fn releases_run_on(&self, path: &AbsPath) -> Vec<String>;
}

/// One formatter that a replay needed, as the receipt lists it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProgramRecord {
    pub program: String,
    /// `None` if it is not installed.
    pub path: Option<PathBuf>,
    /// `None` if it was not started.
    pub version: Option<String>,
    /// The configuration files that it runs as code, each with where it was taken from.
    pub code: BTreeSet<String>,
    /// Why it first failed to format a file.
    pub problem: Option<String>,
}
