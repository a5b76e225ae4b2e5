//! The commands for after a crash.

mod open_tabs;
mod orphans;
mod promote;
mod repair;
mod scan;
mod splice;

use anyhow::Result;

use super::ui::Ui;
use super::{Common, Outcome};

#[derive(clap::Subcommand)]
pub enum Command {
    Scan(scan::Args),
    OpenTabs(open_tabs::Args),
    Promote(promote::Args),
    Splice(splice::Args),
    Repair(repair::Args),
    Orphans(orphans::Args),
    #[command(hide = true)]
    ClaimTab(open_tabs::ClaimArgs),
}

pub(super) fn run(command: Command, common: &Common, ui: &mut Ui) -> Result<Outcome> {
    match command {
        Command::Scan(args) => scan::run(&args, common, ui),
        Command::OpenTabs(args) => open_tabs::run(&args, common, ui),
        Command::Promote(args) => promote::run(&args, common, ui),
        Command::Splice(args) => splice::run(args, common, ui),
        Command::Repair(args) => repair::run(&args, common, ui),
        Command::Orphans(args) => orphans::run(&args, common, ui),
        Command::ClaimTab(args) => open_tabs::claim(&args, common),
    }
}

/// What plain `ccrecover` does.
pub(super) fn front_door(common: &Common, ui: &mut Ui) -> Result<Outcome> {
    scan::run(&scan::Args::default(), common, ui)
}
