//! The commands for after a crash.

use anyhow::Result;

use super::ui::Ui;
use super::{Common, Outcome};

#[derive(clap::Subcommand)]
pub enum Command {}

pub(super) fn run(command: Command, _common: &Common, _ui: &mut Ui) -> Result<Outcome> {
    match command {}
}

/// What plain `ccrecover` does.
pub(super) fn front_door(_common: &Common, _ui: &mut Ui) -> Result<Outcome> {
    anyhow::bail!("name a command")
}
