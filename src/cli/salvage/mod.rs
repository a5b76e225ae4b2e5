//! The commands that save worktrees and bring them back.

mod guard;
mod restore;
mod save;
mod words;

use std::path::Path;

use anyhow::Result;

use super::ui::Ui;
use super::{Common, Outcome};

#[derive(clap::Subcommand)]
pub enum Command {
    Salvage(save::Args),
    Restore(restore::Args),
    Guard(guard::Args),
}

pub(super) fn run(command: Command, common: &Common, ui: &mut Ui) -> Result<Outcome> {
    match command {
        Command::Salvage(args) => save::run(&args, ui),
        Command::Restore(args) => restore::run(&args, ui),
        Command::Guard(args) => guard::run(args, common, ui),
    }
}

/// `verify` for a bundle: checks its hashes, then proves it by a restore into a temporary folder.
pub(super) fn verify_bundle(path: &Path, repo: Option<&Path>, ui: &mut Ui) -> Result<Outcome> {
    restore::verify(path, repo, ui)
}

fn outcome(whole: bool) -> Outcome {
    if whole { Outcome::Whole } else { Outcome::Gaps }
}
