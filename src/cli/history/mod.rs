//! `history`: a project's timeline, or every version of one file.

mod file;
pub(super) mod timeline;

use std::path::PathBuf;

use anyhow::Result;

use super::moment::Moment;
use super::replay::Selection;
use super::ui::Ui;
use super::{Common, Outcome, wording};
use crate::api::history::Reader;
use crate::api::project::ProjectQuery;
use crate::history::{Comparison, History, Scope};
pub(super) use file::{command_for, restore_versions};

/// Show what each prompt changed, or every version of one file
///
/// A file's versions include your own from before the first edit, and those that were later deleted
/// or reverted. If this project has no such file, all other projects are searched.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ccrecover history                          what each prompt changed
  ccrecover history --since yesterday
  ccrecover history src/cart.js              each version of one file
  ccrecover history cart.js --diff 2..5
  ccrecover history cart.js --restore 2      shows the diff, and asks
  ccrecover history '*.env' --show 1 > .env")]
#[command(group = clap::ArgGroup::new("version").requires("path"))]
pub struct Args {
    /// The file: its path, only its name, or a glob [default: the project's timeline]
    #[arg(conflicts_with_all = ["session", "since", "until"])]
    path: Option<String>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    scope: ScopeArgs,
    /// Print the bytes of version N
    #[arg(long, value_name = "N", group = "version")]
    show: Option<usize>,
    /// With --show, accept a version of which only some lines are known
    #[arg(long, requires = "show", conflicts_with = "out")]
    partial: bool,
    /// With --show, write the file into this folder instead
    #[arg(long, value_name = "DIR", requires = "show")]
    out: Option<PathBuf>,
    /// Print what version N changed, or compare two; `disk` stands for the file as it is now
    #[arg(long, value_name = "N[..M]", group = "version")]
    diff: Option<Comparison>,
    /// Replace the file with version N; `ccrecover undo --revert` reverses that
    #[arg(long, value_name = "N", group = "version")]
    restore: Option<usize>,
    /// With --restore, do not ask
    #[arg(long, short, requires = "restore")]
    yes: bool,
}

/// The flags that choose a part of the work, shared by `history` and `diff`.
#[derive(clap::Args)]
pub struct ScopeArgs {
    /// Only this session, with its agents; the start of its id is enough
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only from this time on: 14:05, '2h ago', 'yesterday 2pm' or 2026-03-01T14:05
    #[arg(long, value_name = "TIME", value_parser = Moment::parse)]
    since: Option<Moment>,
    /// Only up to and including this time
    #[arg(long, value_name = "TIME", value_parser = Moment::parse)]
    until: Option<Moment>,
}

pub fn run(args: &Args, common: &Common, ui: &mut Ui) -> Result<Outcome> {
    match &args.path {
        Some(name) => file::run(name, args, common, ui),
        None => timeline::run(args, common, ui),
    }
}

impl ScopeArgs {
    pub fn is_given(&self) -> bool {
        self.session.is_some() || self.since.is_some() || self.until.is_some()
    }

    /// Replays the project, and says which part of its work the flags mean.
    pub fn open(
        &self,
        selection: &Selection,
        common: &Common,
        ui: &mut Ui,
    ) -> Result<(History, Scope)> {
        let (history, scope) = with_reader(selection, common, ui, |reader| {
            reader.project(&query_of(selection, common), self.session.as_deref())
        })?;
        ui.hide(&history.replay.prompt_secrets);
        wording::warn(&history.warnings, ui);
        let span = history.replay.span;
        let scope = Scope {
            since: self.since.as_ref().map(|since| since.start(span)),
            until: self.until.as_ref().map(|until| until.end(span)),
            ..scope
        };
        Ok((history, scope))
    }
}

pub(super) fn query_of(selection: &Selection, common: &Common) -> ProjectQuery {
    ProjectQuery {
        path: selection.project.clone(),
        aliases: selection.also.clone(),
        places: common.sources.places(),
        ..ProjectQuery::default()
    }
}

/// Runs `read` under a progress bar, which is gone before anything is printed.
pub(super) fn with_reader<T>(
    selection: &Selection,
    common: &Common,
    ui: &Ui,
    read: impl FnOnce(Reader<'_>) -> Result<T>,
) -> Result<T> {
    read(Reader {
        claude: &common.claude_dir()?,
        places: &common.sources.places(),
        repositories: &selection.repo,
        progress: &ui.progress("Reading transcripts"),
    })
}
