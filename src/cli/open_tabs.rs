//! `ccrecover open-tabs`.

use std::path::PathBuf;

use crate::base::text::{count, one_line};
use crate::sessions::scan::{DEFAULT_GRACE, DEFAULT_MINUTES, Selection};
use crate::sessions::tabs::{self, Tab, TabOptions, TabStatus, launcher};
use crate::terminal::Terminal;
use anyhow::Result;

use crate::cli::ui::{BAD, BOLD, COMMAND, DIM, DOUBT, GOOD, PLAIN, Ui};
use crate::cli::wording::{self, ccrecover, cell, place, screen_width, short, word};
use crate::cli::{Common, Outcome};

/// Reopen each interrupted session in its own tab
///
/// Each is told what was unfinished, and starts work on it at once. A session that is running is left alone, so running this twice opens nothing twice.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ccrecover open-tabs
  ccrecover open-tabs --dry-run
  ccrecover open-tabs e196be31 --terminal tmux --claude-args '--model opus'")]
pub struct Args {
    /// Session ids; the first few characters are enough [default: those interrupted in the last 24 hours]
    #[arg(value_name = "SESSION")]
    sessions: Vec<String>,
    /// Take the sessions from a saved `scan --json`
    #[arg(long, value_name = "FILE", conflicts_with = "sessions")]
    scan: Option<PathBuf>,
    /// Where to open the tabs [default: the terminal that this runs in]
    #[arg(long, value_name = "NAME", ignore_case = true)]
    terminal: Option<Terminal>,
    /// Also reopen the sessions that had finished, without giving them a prompt
    #[arg(long)]
    include_idle: bool,
    /// Write each session's script and opening prompt, and open nothing
    #[arg(long)]
    dry_run: bool,
    /// Skip a session that was active this recently, since it may still be running
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_GRACE)]
    grace: u64,
    /// More arguments for claude, as one string
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    claude_args: Option<String>,
}

/// Run by a tab's script, just before it resumes its session
#[derive(clap::Args)]
pub struct ClaimArgs {
    folder: PathBuf,
    #[arg(long)]
    pid: u32,
    #[arg(long)]
    grace: u64,
}

pub fn claim(args: &ClaimArgs, common: &Common) -> Result<Outcome> {
    tabs::claim(&common.claude_dir()?, &args.folder, args.pid, args.grace).map(|()| Outcome::Whole)
}

pub fn run(args: &Args, common: &Common, ui: &mut Ui) -> Result<Outcome> {
    let selection = match &args.scan {
        Some(file) => Selection::Saved(tabs::sessions_of_scan(file)?),
        None if args.sessions.is_empty() => Selection::Recent(DEFAULT_MINUTES),
        None => Selection::Named(args.sessions.clone()),
    };
    let terminal = args
        .terminal
        .or_else(Terminal::detect)
        .filter(|_| !args.dry_run);
    let request = TabOptions {
        selection,
        grace: args.grace,
        include_idle: args.include_idle,
        terminal,
        claude_args: args.claude_args.clone(),
    };
    let result = tabs::open_tabs(&common.claude_dir()?, request)?;
    wording::warn(&result.warnings, ui);
    let by_hand = !args.dry_run
        && result
            .tabs
            .iter()
            .any(|tab| tab.status == TabStatus::Written);
    if by_hand {
        ui.warn("no known terminal was detected; name one with --terminal");
    }
    match ui.json {
        true => ui.document(&result)?,
        false => show(&result.tabs, terminal, args, common, ui),
    }
    let has = |status| result.tabs.iter().any(|tab| tab.status == status);
    let is_waiting = result.tabs.iter().any(|tab| tab.waiting);
    Ok(
        if is_waiting || has(TabStatus::Failed) || has(TabStatus::Held) {
            Outcome::Gaps
        } else {
            Outcome::Whole
        },
    )
}

/// Whether the tab was not opened only because its session may still be running.
fn needs_confirmation(tab: &Tab) -> bool {
    tab.command
        .as_ref()
        .is_some_and(|command| command[0] == "open-tabs")
}

fn show(tabs: &[Tab], terminal: Option<Terminal>, args: &Args, common: &Common, ui: &mut Ui) {
    let number = |status| tabs.iter().filter(|tab| tab.status == status).count();
    let due = count(tabs.len() - number(TabStatus::Running), "session");
    let headline = match terminal {
        _ if tabs.is_empty() => {
            "No session was interrupted, so there is nothing to reopen.".to_owned()
        }
        _ if tabs.len() == number(TabStatus::Running) => {
            "Nothing to reopen: each of these is running already.".to_owned()
        }
        Some(terminal) => format!(
            "Opened {} of {due} in {terminal}",
            number(TabStatus::Opened)
        ),
        None => format!(
            "Wrote scripts for {} of {due}, and opened nothing",
            number(TabStatus::Written)
        ),
    };
    ui.styled(&[(BOLD, &headline)]);
    if !tabs.is_empty() {
        ui.line("");
    }
    let undecided: Vec<&Tab> = tabs.iter().filter(|tab| needs_confirmation(tab)).collect();
    let by_hand = |tab: &Tab| {
        tab.script
            .clone()
            .filter(|_| matches!(tab.status, TabStatus::Written | TabStatus::Failed))
    };
    for tab in tabs {
        row(tab, ui);
        let explained_below =
            tab.status == TabStatus::Running || needs_confirmation(tab) && undecided.len() > 1;
        if let Some(reason) = tab.reason.as_ref().filter(|_| !explained_below) {
            ui.line(format!("      {}", one_line(reason, 5 * screen_width())));
        }
        let remedy = tab
            .command
            .as_ref()
            .filter(|_| !needs_confirmation(tab))
            .map(|command| ccrecover(common, command));
        let script = by_hand(tab).map(|script| {
            launcher(&script)
                .iter()
                .map(|it| word(it))
                .collect::<Vec<_>>()
        });
        if let Some(command) = remedy.or(script.map(|words| words.join(" "))) {
            ui.styled(&[(PLAIN, "      "), (COMMAND, &command)]);
        }
    }
    ui.line("");
    if tabs.iter().any(|tab| tab.waiting) {
        ui.line("A session that is waiting does nothing until you answer in its tab.");
    } else if tabs
        .iter()
        .any(|tab| tab.status == TabStatus::Opened && tab.brief.is_some())
    {
        ui.line("Each interrupted session is in its own tab, and was told what was unfinished.");
    }
    if tabs.iter().any(|tab| by_hand(tab).is_some()) {
        ui.line("Run each script in its own tab. The prompt that it sends is in brief.txt there.");
    } else if undecided.is_empty() {
        ui.line("To see the state of every session:");
        ui.command(&ccrecover(common, &["scan"]));
    }
    if !undecided.is_empty() {
        ui.line(format!(
            "{} may still be running, though no Claude Code process was found.",
            count(undecided.len(), "skipped session")
        ));
        ui.line("If you are sure that nothing is running, reopen anyway:");
        ui.command(&ccrecover(common, &without_grace(args)));
    }
}

/// This command again with `--grace 0`, for a user who knows that the sessions have ended.
fn without_grace(args: &Args) -> Vec<String> {
    let valued = [
        ("--grace", Some("0".to_owned())),
        (
            "--scan",
            args.scan
                .as_ref()
                .map(|file| file.to_string_lossy().into_owned()),
        ),
        (
            "--terminal",
            args.terminal.map(|terminal| terminal.to_string()),
        ),
        ("--claude-args", args.claude_args.clone()),
    ];
    let mut words = [&["open-tabs".to_owned()], &args.sessions[..]].concat();
    words.extend(
        valued
            .into_iter()
            .filter_map(|(flag, value)| Some([flag.to_owned(), value?]))
            .flatten(),
    );
    words.extend(args.include_idle.then(|| "--include-idle".to_owned()));
    words.extend(args.dry_run.then(|| "--dry-run".to_owned()));
    words
}

fn row(tab: &Tab, ui: &mut Ui) {
    let (style, status) = match tab.status {
        TabStatus::Opened if tab.waiting => (DOUBT, "waiting"),
        TabStatus::Opened => (GOOD, "opened"),
        TabStatus::Written => (PLAIN, "written"),
        TabStatus::Running => (DIM, "running"),
        TabStatus::Held => (DOUBT, "skipped"),
        TabStatus::Failed => (BAD, "failed"),
    };
    let directory = tab.cwd.as_ref().map(place).unwrap_or_default();
    let rest = format!(
        "{}  {}  {directory}",
        cell(short(&tab.session), 8),
        cell(&tab.title, 33)
    );
    ui.styled(&[(PLAIN, "  "), (style, &cell(status, 9)), (PLAIN, &rest)]);
}
