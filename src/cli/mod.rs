//! The command line: one file per command, each with its arguments and one `run` function.

mod advice;
mod browse;
mod bundle_wording;
mod completions;
mod diff;
#[cfg(test)]
mod examples;
mod guard;
mod help;
mod history;
mod locate;
mod man;
pub(crate) mod moment;
mod open_tabs;
mod orphans;
mod pager;
mod promote;
mod repair;
mod replay;
mod restore;
mod salvage;
mod scan;
mod search;
mod sources;
mod splice;
mod ui;
mod undo;
mod verify;
mod wording;

use std::path::PathBuf;
use std::process::ExitCode;

use crate::base::home::ClaudeDir;
use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use ui::Ui;

/// Gets back work lost around Claude Code: files, commits, worktrees and sessions
#[derive(Parser)]
#[command(version, max_term_width = 100)]
#[command(after_help = "Examples:
  ccrecover                      start here; it changes nothing
  ccrecover undo                 after the agent's git reset --hard
  ccrecover locate ~/shop        where lost work is, and what to run next
  ccrecover replay ~/shop        get a deleted project's files back
  ccrecover search applyCoupon   find text in every version of every file
  ccrecover open-tabs            reopen interrupted sessions after a crash
  ccrecover guard install        keep snapshots from now on")]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(
        flatten,
        next_help_heading = "Options of scan, which runs if no command is given"
    )]
    scan: scan::Args,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Common options")]
struct Common {
    /// Claude Code's directory [default: $CLAUDE_CONFIG_DIR, else ~/.claude]
    #[arg(long, global = true, value_name = "DIR")]
    claude_dir: Option<PathBuf>,
    #[command(flatten)]
    sources: sources::SourceArgs,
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
    Locate(locate::Args),
    Undo(undo::Args),
    Replay(Box<replay::Args>),
    History(Box<history::Args>),
    Diff(Box<diff::Args>),
    Search(search::Args),
    Browse(browse::Args),
    Verify(verify::Args),
    Scan(scan::Args),
    OpenTabs(open_tabs::Args),
    Promote(promote::Args),
    Splice(splice::Args),
    Repair(repair::Args),
    Orphans(orphans::Args),
    #[command(hide = true)]
    ClaimTab(open_tabs::ClaimArgs),
    Salvage(salvage::Args),
    Restore(restore::Args),
    Guard(guard::Args),
    Completions(completions::Args),
    Man(man::Args),
}

/// How a command ended, short of failing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Outcome {
    /// Exit code 0.
    Whole,
    /// Exit code 1: something is in doubt, missing or left undone.
    Gaps,
}

impl Outcome {
    fn whole_if(condition: bool) -> Self {
        if condition { Self::Whole } else { Self::Gaps }
    }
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

/// Prints the help, the version or a usage error. A program that asked for JSON gets the error as JSON too.
fn exit_with_usage(error: &clap::Error) -> ! {
    let mut options = std::env::args_os().take_while(|word| word != "--");
    if error.use_stderr() && options.any(|word| word == "--json") {
        let text = error.to_string();
        let cause = text.split("\n\n").next().unwrap_or_default();
        let _ = Ui::new(true).document(&serde_json::json!({
            "error": cause.trim_start_matches("error: "),
            "hint": "run the command with --help to see its options",
        }));
    }
    error.exit()
}

/// Runs the command line on this process's arguments.
pub fn main() -> ExitCode {
    silence_caught_panics();
    // Git does not hash each object that it reads either, and zlib's checksum catches damage.
    git2::opts::strict_hash_verification(false);
    // `Repository` keeps the objects that it needs again.
    git2::opts::enable_caching(false);
    let matches = help::grouped_by_job(Cli::command()).try_get_matches();
    let cli = matches.and_then(|matches| Cli::from_arg_matches(&matches));
    let cli = cli.unwrap_or_else(|error| exit_with_usage(&error));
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

fn run(cli: Cli, ui: &mut Ui) -> Result<Outcome> {
    let common = cli.common;
    match cli.command {
        None => scan::run(&cli.scan, &common, ui),
        Some(_) if cli.scan != scan::Args::default() => Err(crate::base::error::hinted(
            "an option of `scan` was given before another command",
            "put each option after the command's name",
        )),
        Some(Command::Replay(args)) => replay::run(&args, &common, ui),
        Some(Command::Undo(args)) => undo::run(&args, &common, ui),
        Some(Command::History(args)) => history::run(&args, &common, ui),
        Some(Command::Diff(args)) => diff::run(&args, &common, ui),
        Some(Command::Search(args)) => search::run(&args, &common, ui),
        Some(Command::Browse(args)) => browse::run(&args, &common, ui),
        Some(Command::Verify(args)) => verify::run(&args, ui),
        Some(Command::Locate(args)) => locate::run(&args, &common, ui),
        Some(Command::Scan(args)) => scan::run(&args, &common, ui),
        Some(Command::OpenTabs(args)) => open_tabs::run(&args, &common, ui),
        Some(Command::Promote(args)) => promote::run(&args, &common, ui),
        Some(Command::Splice(args)) => splice::run(args, &common, ui),
        Some(Command::Repair(args)) => repair::run(&args, &common, ui),
        Some(Command::Orphans(args)) => orphans::run(&args, &common, ui),
        Some(Command::ClaimTab(args)) => open_tabs::claim(&args, &common),
        Some(Command::Salvage(args)) => salvage::run(&args, ui),
        Some(Command::Restore(args)) => restore::run(&args, ui),
        Some(Command::Guard(args)) => guard::run(args, &common, ui),
        Some(Command::Completions(args)) => completions::run(&args, ui),
        Some(Command::Man(args)) => man::run(&args, ui),
    }
}
