//! `ccrecover guard`.

use std::path::{Path, PathBuf};

use crate::base::error::hinted;
use crate::base::home::ClaudeDir;
use crate::base::paths::RealPath;
use crate::base::text::count;
use crate::guard::{self, Hook, SettingsChange};
use anyhow::Result;

use super::bundle_wording::{self, size};
use crate::cli::ui::{BAD, BOLD, DIM, DOUBT, GOOD, PLAIN, Ui};
use crate::cli::wording::path_to_paste;
use crate::cli::{Common, Outcome};

/// Snapshot worktrees automatically, and keep transcripts past 30 days
///
/// Installs hooks in Claude Code's settings. They save the worktree when a turn ends, and before a
/// worktree is left or a command such as `git reset --hard` runs. They never block the agent.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ccrecover guard install
  ccrecover guard status
  ccrecover restore ~/shop               list the snapshots of that project")]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add guard's hooks to Claude Code's settings.json
    #[command(after_help = "Examples:\n  ccrecover guard install")]
    Install,
    /// Take the hooks out again; snapshots and archived transcripts stay
    #[command(after_help = "Examples:\n  ccrecover guard uninstall")]
    Uninstall,
    /// Show whether guard is on, what it holds and where it failed
    #[command(after_help = "Examples:\n  ccrecover guard status\n  ccrecover guard status --json")]
    Status,
    /// Delete all snapshots of one worktree
    #[command(after_help = "Examples:\n  ccrecover guard forget ~/shop/.claude/worktrees/old-task")]
    Forget {
        /// The worktree's path, which need not exist any more
        worktree: PathBuf,
    },
    /// What Claude Code runs, with an event on standard input
    #[command(
        hide = true,
        after_help = "Examples:\n  ccrecover guard hook < event.json"
    )]
    Hook,
}

pub fn run(args: Args, common: &Common, ui: &mut Ui) -> Result<Outcome> {
    let again = |action: &str| {
        let place = common
            .claude_dir
            .as_ref()
            .map(|folder| format!(" --claude-dir {}", path_to_paste(folder)));
        format!("ccrecover guard {action}{}", place.unwrap_or_default())
    };
    match args.action.unwrap_or(Action::Status) {
        Action::Install => install(&common.claude_dir()?, &again("status"), ui),
        Action::Uninstall => uninstall(&common.claude_dir()?, &again("status"), ui),
        Action::Status => status(&common.claude_dir()?, &again("install"), ui),
        Action::Forget { worktree } => forget(&worktree, ui),
        Action::Hook => {
            guard::on_hook(common.claude_dir(), std::io::stdin().lock());
            Ok(Outcome::Whole)
        }
    }
}

/// The path by which hooks start ccrecover. One on PATH is preferred, since it survives an upgrade.
fn own_path() -> Result<PathBuf> {
    let program = std::env::current_exe()?.real_path()?;
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let mut named = std::env::split_paths(&folders)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(format!("ccrecover{}", std::env::consts::EXE_SUFFIX)));
    Ok(named
        .find(|path| path.real_path().is_ok_and(|path| path == program))
        .unwrap_or(program))
}

fn install(claude: &ClaudeDir, next: &str, ui: &mut Ui) -> Result<Outcome> {
    let change = guard::install(claude, &own_path()?)?;
    let failures = guard::archive_all(claude).unwrap_or_else(|error| vec![error]);
    failures
        .iter()
        .take(bundle_wording::SHOWN)
        .for_each(|error| ui.warn(format_args!("{error:#}")));
    let problems = guard::status(claude)?.problems;
    problems.iter().for_each(|problem| ui.warn(problem));
    let whole = Outcome::whole_if(failures.is_empty() && problems.is_empty());
    if ui.json {
        return ui.document(&change).map(|()| whole);
    }
    match change.added.is_empty() {
        true => ui.styled(&[(
            BOLD,
            "Guard was already installed. The settings are unchanged.",
        )]),
        false => ui.styled(&[
            (GOOD.bold(), "Guard is installed. "),
            (BOLD, "It covers sessions that start from now on."),
        ]),
    }
    show_change(&change, ui);
    bundle_wording::sentence(
        ui,
        &format!("Transcripts are kept in {}", claude.archive()?.display()),
    );
    ui.line("To see what it has saved:");
    ui.command(next);
    Ok(whole)
}

fn uninstall(claude: &ClaudeDir, next: &str, ui: &mut Ui) -> Result<Outcome> {
    let change = guard::uninstall(claude)?;
    if ui.json {
        return ui.document(&change).map(|()| Outcome::Whole);
    }
    let answer = if change.removed.is_empty() {
        "Guard was not installed. The settings are unchanged."
    } else {
        "Guard is uninstalled."
    };
    ui.styled(&[(BOLD, answer)]);
    show_change(&change, ui);
    ui.line("Snapshots and archived transcripts stay. To see them:");
    ui.command(next);
    Ok(Outcome::Whole)
}

fn show_change(change: &SettingsChange, ui: &mut Ui) {
    ui.line("");
    for (style, sign, hooks) in [(BAD, "-", &change.removed), (GOOD, "+", &change.added)] {
        let Some(first) = hooks.first() else { continue };
        bundle_wording::sentence(ui, &format!("In {}:", change.settings.display()));
        for Hook { event, matcher, .. } in hooks {
            let tools = matcher
                .as_ref()
                .map(|matcher| format!(" for {matcher}"))
                .unwrap_or_default();
            ui.styled(&[(style, &format!("  {sign} {event} hook{tools}"))]);
        }
        bundle_wording::list(ui, DIM, "each runs", &[&first.command], 1);
        ui.line("");
    }
    if let Some(backup) = &change.backup {
        bundle_wording::sentence(ui, &format!("The old settings are in {}", backup.display()));
    }
}

fn status(claude: &ClaudeDir, install: &str, ui: &mut Ui) -> Result<Outcome> {
    let status = guard::status(claude)?;
    let working = status.installed && status.problems.is_empty();
    let whole = Outcome::whole_if(working && !status.out_of_date && status.failures.is_empty());
    if ui.json {
        return ui.document(&status).map(|()| whole);
    }
    match (status.installed, working, status.failures.len()) {
        (false, ..) => ui.styled(&[(DOUBT.bold(), "Guard is not installed.")]),
        (_, false, _) => ui.styled(&[(BAD.bold(), "Guard is installed, but cannot work.")]),
        (.., 0) if status.out_of_date => ui.styled(&[(
            DOUBT.bold(),
            "Guard is on, but its hooks are out of date, so it can miss a loss.",
        )]),
        (.., 0) => ui.styled(&[(GOOD.bold(), "Guard is on.")]),
        (.., failures) => ui.styled(&[(
            DOUBT.bold(),
            &format!(
                "Guard is on, but failed {} in the last week.",
                count(failures, "time")
            ),
        )]),
    }
    ui.line("");
    bundle_wording::list(
        ui,
        PLAIN,
        "snapshots",
        &[format!(
            "{}, taking {}",
            status.snapshots.len(),
            size(status.snapshot_bytes)
        )],
        1,
    );
    bundle_wording::list(
        ui,
        PLAIN,
        "archive",
        &[format!(
            "{} in {}",
            size(status.archive_bytes),
            status.archive.display()
        )],
        1,
    );
    bundle_wording::list(ui, BAD, "problem", &status.problems, 4);
    let failures: Vec<_> = status
        .failures
        .iter()
        .rev()
        .map(|failure| {
            format!(
                "{}  {}",
                bundle_wording::time(failure.time),
                failure.message
            )
        })
        .collect();
    bundle_wording::list(ui, DOUBT, "failed", &failures, 3);
    if !status.snapshots.is_empty() {
        ui.line("");
        bundle_wording::snapshots(ui, &status.snapshots, bundle_wording::SHOWN);
    }
    if !working {
        ui.line("");
        ui.line(if status.installed {
            "Fix the problem, and then install the hooks again:"
        } else {
            "To turn it on:"
        });
        ui.command(install);
    } else if status.out_of_date {
        ui.line("");
        ui.line("To bring the hooks up to date:");
        ui.command(install);
    }
    Ok(whole)
}

fn forget(worktree: &Path, ui: &mut Ui) -> Result<Outcome> {
    match guard::forget(worktree)? {
        0 => {
            let message = format!("guard has no snapshot of exactly {}", worktree.display());
            return Err(hinted(
                message,
                "`ccrecover guard status --json` lists each snapshot's worktree",
            ));
        }
        dropped if ui.json => ui.document(&serde_json::json!({ "dropped": dropped }))?,
        dropped => ui.line(format!(
            "Deleted {} of {}.",
            count(dropped, "snapshot"),
            worktree.display()
        )),
    }
    Ok(Outcome::Whole)
}
