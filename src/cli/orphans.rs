//! `ccrecover orphans`.

use crate::base::text::count;
use crate::sessions::orphans::{self, Orphan, OrphanState};
use anyhow::Result;

use crate::cli::ui::{BOLD, DOUBT, GOOD, PLAIN, Ui};
use crate::cli::wording::{self, age, ccrecover, cell, place, short};
use crate::cli::{Common, Outcome};

/// List Claude Code processes that lost their terminal, or end them
///
/// Background and headless sessions, and the session that runs this command, are left alone.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ccrecover orphans
  ccrecover orphans --kill")]
pub struct Args {
    /// Send each TERM, and wait five seconds for it to exit
    #[arg(long)]
    kill: bool,
    /// Then send KILL to any that is left
    #[arg(long, requires = "kill")]
    force: bool,
}

pub fn run(args: &Args, common: &Common, ui: &mut Ui) -> Result<Outcome> {
    let mut found = orphans::find(&common.claude_dir()?)?;
    if args.kill {
        found.end(if args.force {
            orphans::Survivors::Kill
        } else {
            orphans::Survivors::Leave
        });
    }
    wording::warn(&found.warnings, ui);
    let left = found
        .orphans
        .iter()
        .filter(|orphan| orphan.state == OrphanState::Running)
        .count();
    match ui.json {
        true => ui.document(&found)?,
        false => show(&found.orphans, left, args, common, ui),
    }
    Ok(if args.kill && left > 0 {
        Outcome::Gaps
    } else {
        Outcome::Whole
    })
}

fn show(orphans: &[Orphan], left: usize, args: &Args, common: &Common, ui: &mut Ui) {
    let clients = count(orphans.len(), "Claude Code session");
    match (orphans.len(), args.kill) {
        (0, _) => {
            return ui.styled(&[(
                BOLD,
                "No Claude Code session is running without a terminal.",
            )]);
        }
        (_, false) => ui.styled(&[(BOLD, &format!("Found {clients} running without a terminal"))]),
        (all, true) => ui.styled(&[(
            BOLD,
            &format!("Ended {} of {clients} without a terminal", all - left),
        )]),
    }
    ui.line("");
    for orphan in orphans {
        let (style, fate) = match orphan.state {
            OrphanState::Running => (DOUBT, "running"),
            OrphanState::Ended => (GOOD, "ended"),
            OrphanState::Killed => (GOOD, "killed"),
        };
        let (age, cwd) = (
            orphan.started.map(age).unwrap_or_default(),
            orphan.cwd.as_deref().unwrap_or_default(),
        );
        let session = cell(orphan.session.as_deref().map_or("unknown", short), 8);
        let rest = format!(
            "pid {:<8} session {session} {age:>4}  {}",
            orphan.pid,
            place(cwd)
        );
        ui.styled(&[(PLAIN, "  "), (style, &cell(fate, 9)), (PLAIN, &rest)]);
    }
    ui.line("");
    let (advice, command): (_, &[&str]) = match (left, args.kill, args.force) {
        (1.., false, _) => (
            "To ask each to exit, so that its session can be reopened:",
            &["orphans", "--kill"],
        ),
        (1.., true, false) => (
            "To end the rest without letting them save:",
            &["orphans", "--kill", "--force"],
        ),
        _ => (
            "To see what they left unfinished:",
            &["scan", "--grace", "0"],
        ),
    };
    ui.line(advice);
    ui.command(&ccrecover(common, command));
}
