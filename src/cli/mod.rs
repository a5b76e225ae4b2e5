//! The command line: one file per command, each with its arguments and one `run` function.

mod completions;
#[cfg(test)]
mod examples;
mod history;
mod locate;
mod man;
mod moment;
mod replay;
mod salvage;
mod sessions;
mod ui;
mod verify;
mod wording;

use std::path::PathBuf;
use std::process::ExitCode;

use crate::base::home::ClaudeDir;
use anyhow::Result;
use clap::{Parser, Subcommand};

use ui::Ui;

/// Gets back work lost around Claude Code: files, commits, worktrees and sessions
#[derive(Parser)]
#[command(version, max_term_width = 100)]
#[command(after_help = "Examples:
  ccrecover                              what died, and what is at risk; changes nothing
  ccrecover open-tabs                    reopen the sessions that a crash ended
  ccrecover locate ~/shop                where lost work is, and what to run next
  ccrecover replay --project ~/shop      get a deleted project's files back
  ccrecover replay --undo-loss           after the agent's git reset --hard
  ccrecover guard install                keep snapshots from now on")]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Common options")]
struct Common {
    /// The client's directory [default: $CLAUDE_CONFIG_DIR, else ~/.claude]
    #[arg(long, global = true, value_name = "DIR")]
    claude_dir: Option<PathBuf>,
    /// Print one JSON document instead of text
    #[arg(long, global = true)]
    json: bool,
}

impl Common {
    fn claude_dir(&self) -> Result<ClaudeDir> {
        ClaudeDir::resolve(self.claude_dir.as_deref())
    }
}

#[derive(Subcommand)]
enum Command {
    Locate(locate::LocateArgs),
    Replay(Box<replay::Args>),
    History(history::Args),
    Verify(verify::Args),
    #[command(flatten)]
    Sessions(sessions::Command),
    #[command(flatten)]
    Salvage(salvage::Command),
    Completions(completions::Args),
    Man(man::Args),
}

/// How a command ended, short of failing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Outcome {
    Whole,
    Gaps,
}

/// Keeps the message of a panic off the terminal if the shell model is about to catch it.
fn silence_caught_panics() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !crate::shell::is_in_guarded_call() {
            report(panic);
        }
    }));
}

pub fn main() -> ExitCode {
    silence_caught_panics();
    let cli = Cli::parse();
    let mut ui = Ui::new(cli.common.json);
    match run(cli, &mut ui).and_then(|outcome| ui.finish().map(|()| outcome)) {
        Ok(Outcome::Whole) => ExitCode::SUCCESS,
        Ok(Outcome::Gaps) => ExitCode::from(1),
        Err(error) => {
            ui.error(&error);
            ExitCode::from(2)
        }
    }
}

fn run(Cli { command, common }: Cli, ui: &mut Ui) -> Result<Outcome> {
    match command {
        None => sessions::front_door(&common, ui),
        Some(Command::Replay(args)) => replay::run(&args, &common, ui),
        Some(Command::History(args)) => history::run(&args, &common, ui),
        Some(Command::Verify(args)) => verify::run(&args, ui),
        Some(Command::Locate(args)) => locate::run(&args, &common, ui),
        Some(Command::Sessions(command)) => sessions::run(command, &common, ui),
        Some(Command::Salvage(command)) => salvage::run(command, &common, ui),
        Some(Command::Completions(args)) => completions::run(&args, ui),
        Some(Command::Man(args)) => man::run(&args, ui),
    }
}
