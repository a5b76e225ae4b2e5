//! The commands that save worktrees and bring them back.

use anyhow::Result;

use super::ui::Ui;
use super::{Common, Outcome};

#[derive(clap::Subcommand)]
pub enum Command {}

pub(super) fn run(command: Command, _common: &Common, _ui: &mut Ui) -> Result<Outcome> {
    match command {}
}
