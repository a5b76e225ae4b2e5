//! `man`: the manual pages.

use std::path::PathBuf;

use crate::base::text::count;
use crate::base::writer::{Writer, mode};
use anyhow::Result;
use clap::{Command, CommandFactory};
use clap_mangen::Man;
use serde_json::json;

use super::ui::Ui;
use super::{Cli, Outcome};

/// Write a man page for each command
///
/// Replaces the pages of an earlier version, and leaves the folder's other files alone.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  ccrecover man --out ~/.local/share/man/man1")]
pub struct Args {
    /// The folder for the pages
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub fn run(args: &Args, ui: &mut Ui) -> Result<Outcome> {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    let mut pages = Vec::new();
    write_pages(&command, &Writer::create(&args.out)?, &mut pages)?;
    if ui.json {
        ui.document(&json!({ "pages": pages }))?;
    } else {
        ui.line(format!(
            "Wrote {} into {}",
            count(pages.len(), "man page"),
            args.out.display()
        ));
    }
    Ok(Outcome::Whole)
}

fn write_pages(command: &Command, writer: &Writer, pages: &mut Vec<String>) -> Result<()> {
    let source = concat!(env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION"));
    let page = Man::new(command.clone()).source(source);
    writer.write_with(page.get_filename(), mode::PLAIN, |file| page.render(file))?;
    pages.push(page.get_filename());
    command
        .get_subcommands()
        .filter(|inner| !inner.is_hide_set())
        .try_for_each(|inner| write_pages(inner, writer, pages))
}
