//! `locate`: says where the work is, and ends with the one command to run next.

mod headline;
mod lost_rows;
mod rows;
mod trace_rows;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::advice::Advice;
use super::ui::{BOLD, COMMAND, PLAIN, Ui};
use super::wording::{self, place, screen_width, wrapped};
use super::{Common, Outcome};
use crate::api::locate::{Located, folder_named};
use crate::api::losses::Assess;
use crate::api::project::ProjectQuery;
use crate::base::error::hinted;
use crate::base::text::count;
use crate::losses::{Report, export, pin};
use crate::sessions::swept::SweptSession;
pub(super) use headline::what_is_lost;

const LABEL_WIDTH: usize = 15;

/// Say what is lost, where your work is, and what to run next
///
/// Compares what the transcripts, guard's snapshots and salvage bundles show with the files and git as they
/// are now. Also looks at the branch and its reflog, unreachable commits, stashes, dangling blobs and deleted
/// worktrees. Changes nothing without --pin or --export.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ccrecover locate                         this folder and its worktrees
  ccrecover locate ~/task                  a worktree that is gone
  ccrecover locate 5e1cb08f                the project of a session
  ccrecover locate ~/task --repo ~/shop    if its repository is not found
  ccrecover locate --pin                   keep what is lost safe from git gc")]
pub struct Args {
    /// The folder that the work was in, even if it is gone, or a session's id [default: the current directory]
    #[arg(value_name = "PATH|SESSION")]
    path: Option<String>,
    /// Another path where the same project lived
    #[arg(long, value_name = "PATH")]
    also: Vec<String>,
    /// A clone of the project that still exists; may be repeated [default: found automatically]
    #[arg(long, value_name = "PATH")]
    repo: Vec<PathBuf>,
    /// Put each lost commit, stash, index and blob under refs/ccrecover/, safe from git gc
    #[arg(long)]
    pin: bool,
    /// Write the deleted files from outside the project, such as a scratchpad, into this new folder
    #[arg(long, value_name = "DIR", conflicts_with = "pin")]
    export: Option<PathBuf>,
    /// As `replay` takes it.
    #[arg(long, hide = true, conflicts_with = "path")]
    project: Option<String>,
}

#[derive(Serialize)]
struct Document<'a> {
    /// Whether any work is lost. The command in `next` brings back what can be.
    lost: bool,
    next: &'a str,
    pinned: &'a [String],
    exported: &'a [PathBuf],
    #[serde(flatten)]
    report: &'a Report,
    /// The other paths that the project had.
    also: &'a [String],
    /// Its vanished worktrees and clones that held lost work.
    related: Vec<&'a Path>,
    swept_sessions: &'a [SweptSession],
    warnings: &'a [String],
}

pub fn run(args: &Args, common: &Common, ui: &mut Ui) -> Result<Outcome> {
    let claude = common.claude_dir()?;
    let name = args.path.as_ref().or(args.project.as_ref());
    let name = name.map_or(".", String::as_str);
    let query = ProjectQuery {
        path: Some(folder_named(&claude, name)?.to_string_lossy().into_owned()),
        aliases: args.also.clone(),
        places: common.sources.places(),
        ..ProjectQuery::default()
    };
    let mut located = Assess {
        claude: &claude,
        query: &query,
        repositories: &args.repo,
        progress: &ui.progress("Reading transcripts"),
    }
    .locate()?;
    ui.hide(&located.prompt_secrets);
    wording::warn(&located.warnings, ui);
    let pinned = match (args.pin, &located.repository) {
        (false, _) => Vec::new(),
        (true, Some(repository)) => pin::all(repository, &mut located.report)?,
        (true, None) => {
            return Err(hinted(
                "no repository was found, so there is nothing to pin",
                "name one with --repo",
            ));
        }
    };
    let exported = match &args.export {
        Some(out) => export(&located.report.assessment.outside, out)?,
        None => Vec::new(),
    };
    let advice = Advice::of(&located, common);
    if ui.json {
        ui.document(&Document {
            lost: located.next().1.follows_a_loss(),
            next: &advice.command,
            pinned: &pinned,
            exported: &exported,
            report: &located.report,
            also: &located.aliases,
            related: (located.relatives.iter().map(|it| &*it.report.path)).collect(),
            swept_sessions: &located.swept,
            warnings: &located.warnings,
        })?;
    } else if args.export.is_some() {
        ui.styled(&[(BOLD, &format!("Wrote {}:", count(exported.len(), "file")))]);
        (exported.iter()).for_each(|path| ui.line(format!("  {}", place(path))));
    } else {
        print(&located, name, common, ui);
        if args.pin {
            let pins = count(pinned.len(), "pin");
            ui.line(format!(
                "Added {pins} under refs/ccrecover/, where git gc will not delete the work."
            ));
        }
        ui.line(&advice.heading);
        ui.command(&advice.command);
    }
    Ok(Outcome::whole_if(has_any_source(&located)))
}

/// `name` is the folder or the session that the user asked about.
fn print(located: &Located, name: &str, common: &Common, ui: &mut Ui) {
    for line in wrapped(&headline::of(located), screen_width()) {
        ui.styled(&[(BOLD, &line)]);
    }
    let sections = [
        lost_rows::losses(located, common),
        rows::rows(located),
        trace_rows::rows(located),
        lost_rows::notes(located, name, common),
    ];
    for section in sections.iter().filter(|rows| !rows.is_empty()) {
        ui.line("");
        section.iter().for_each(|row| print_row(row, ui));
    }
    ui.line("");
}

fn print_row(row: &rows::Row, ui: &mut Ui) {
    for (at, line) in wrapped(&row.text, screen_width() - LABEL_WIDTH)
        .iter()
        .enumerate()
    {
        let label = if at == 0 { row.label } else { "" };
        let label = format!("  {label:<0$}", LABEL_WIDTH - 2);
        ui.styled(&[(row.style, &label), (PLAIN, line)]);
    }
    if let Some(command) = &row.command {
        ui.styled(&[(PLAIN, &" ".repeat(LABEL_WIDTH)), (COMMAND, command)]);
    }
}

/// Whether there was a repository, a session, a snapshot or a bundle to look in.
fn has_any_source(located: &Located) -> bool {
    let report = &located.report;
    report.repository.is_some()
        || report.transcripts.is_some()
        || !report.traces.trash.is_empty()
        || !(report.snapshots.is_empty() && report.bundles.is_empty() && located.swept.is_empty())
}
