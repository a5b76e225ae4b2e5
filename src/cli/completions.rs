//! `completions`: a shell's completion script.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use super::ui::Ui;
use super::{Cli, Outcome};

/// Print the completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ccrecover completions bash > ~/.local/share/bash-completion/completions/ccrecover
  ccrecover completions zsh > ~/.zfunc/_ccrecover
  ccrecover completions fish > ~/.config/fish/completions/ccrecover.fish")]
pub struct Args {
    /// The shell that will read the script
    shell: Shell,
}

pub fn run(args: &Args, ui: &mut Ui) -> Result<Outcome> {
    // The script is made in memory first, because the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(
        args.shell,
        &mut Cli::command(),
        env!("CARGO_PKG_NAME"),
        &mut script,
    );
    if ui.json {
        ui.document(&json!({ "script": String::from_utf8_lossy(&script) }))?;
    } else {
        ui.bytes(&script);
    }
    Ok(Outcome::Whole)
}
