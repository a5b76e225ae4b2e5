//! `ccrecover scan`, and plain `ccrecover`.

mod lost;
mod screen;
mod sessions;

use std::path::PathBuf;
use std::time::Duration;

use crate::api;
use crate::api::lost_work::LostWork;
use crate::cli::ui::Ui;
use crate::cli::{Common, Outcome, wording};
use crate::sessions::report::Scan;
use anyhow::Result;
use lost::{LostProject, LostScreen};
use screen::Screen;

/// Show lost work, interrupted sessions, and what else is at risk
///
/// It changes nothing. A session is shown as `interrupted` (it stopped with work unfinished), `running`,
/// `running?` (it was just active, or could not be checked) or `finished`.
#[derive(clap::Args, Default, PartialEq)]
#[command(after_help = "Examples:
  ccrecover scan
  ccrecover scan --minutes 90 --project ~/shop
  ccrecover scan --all --json > scan.json")]
pub struct Args {
    /// Look back this many minutes [default: 1440, one day]
    #[arg(long, value_name = "N", conflicts_with = "all")]
    minutes: Option<u64>,
    /// Look at every transcript
    #[arg(long)]
    all: bool,
    /// Only sessions that worked in or below this directory
    #[arg(long, value_name = "PATH")]
    project: Option<PathBuf>,
    /// A session that was active this recently may still be running [default: 120]
    #[arg(long, value_name = "SECONDS")]
    grace: Option<u64>,
    /// List every session, unfinished task and risk in full
    #[arg(long, short)]
    verbose: bool,
}

#[derive(serde::Serialize)]
struct Document<'a> {
    /// The projects that lost work, the most important first.
    lost: Vec<LostProject<'a>>,
    /// The command for the first of them.
    next: Option<String>,
    /// The projects that were not checked for lost work.
    unchecked: &'a [PathBuf],
    #[serde(flatten)]
    scan: &'a Scan,
}

pub fn run(args: &Args, common: &Common, ui: &mut Ui) -> Result<Outcome> {
    let mut scan = api::Scan::new();
    if let Some(directory) = &common.claude_dir {
        scan = scan.claude_dir(directory);
    }
    if let Some(project) = &args.project {
        scan = scan.project(project);
    }
    if let Some(minutes) = args.minutes {
        scan = scan.within(Duration::from_secs(minutes.saturating_mul(60)));
    }
    if args.all {
        scan = scan.all();
    }
    if let Some(seconds) = args.grace {
        scan = scan.grace(Duration::from_secs(seconds));
    }
    let mut scan = scan.run()?.0;
    let asked = args.project.as_ref().map(|path| path.to_string_lossy());
    let here = PathBuf::from(api::project::absolute(asked.as_deref().unwrap_or("."))?);
    let progress = ui.progress("Looking for lost work");
    let found = LostWork::of(
        &common.claude_dir()?,
        &common.sources.places(),
        &scan,
        &here,
        &progress,
    );
    drop(progress);
    for located in found.projects.iter().chain(&found.current) {
        ui.hide(&located.prompt_secrets);
    }
    scan.warnings.extend(found.warnings.iter().cloned());
    wording::warn(&scan.warnings, ui);
    lost::settle_risks(&mut scan.risks, &found);
    if ui.json {
        scan.risks.extend(lost::as_risks(&found, common));
        scan.risks.sort_by_key(|risk| risk.kind);
        let lost = found.projects.iter().map(|it| LostProject::of(it, common));
        let lost: Vec<LostProject> = lost.collect();
        ui.document(&Document {
            next: lost.first().map(|project| project.next.clone()),
            lost,
            unchecked: &found.unchecked,
            scan: &scan,
        })?;
    } else {
        let lost = LostScreen {
            found: &found,
            common,
            verbose: args.verbose,
        };
        Screen {
            scan: &scan,
            args,
            common,
            ui,
        }
        .show(&lost);
    }
    Ok(Outcome::Whole)
}
