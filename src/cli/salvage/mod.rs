//! The commands that save worktrees and bring them back.

mod guard;
mod restore;
mod save;
mod words;

use anyhow::Result;

use super::ui::Ui;
use super::{Common, Outcome};
pub(super) use restore::report as report_restore;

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

fn outcome(whole: bool) -> Outcome {
    if whole { Outcome::Whole } else { Outcome::Gaps }
}
