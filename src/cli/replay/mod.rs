//! `replay`: rebuilds a project's files from its transcripts.

mod commits;
pub mod formatters;
mod lost;
mod screen;
mod selection;
mod table;

use std::path::PathBuf;

use crate::api::Plan;
use crate::deliver::receipt;
use crate::formatters::FormatterUse;
use crate::history::{end_of_session, files_changed_by, globs};
use crate::replay::Replay;
use crate::replay::host::LocalHost;
use anyhow::Result;

use super::moment::Moment;
use super::ui::Ui;
use super::{Common, Outcome};
use commits::CommitArgs;
pub use screen::{style_of, warn_of_secrets};
pub use selection::Selection;

/// Rebuild a project's files from its transcripts
///
/// Merges every session and agent that touched the project, and replays their edits and shell commands
/// in memory. No recorded command is run, and nothing but the output folder is written.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ccrecover replay ~/task                       the files of a deleted folder
  ccrecover replay ~/task --worktree ~/task     the same, with its commits
  ccrecover replay ~/task --worktree ~/task --commit-rest 'Add the tax'
  ccrecover replay --undo-loss --out ../back     with what a reset discarded
  ccrecover replay 5e1cb08f --until 14:05       a session's project at that time")]
pub struct Args {
    /// A project's path, a session's id or the start of one, or transcript files
    #[arg(value_name = "PROJECT|SESSION|TRANSCRIPT")]
    named: Vec<String>,
    #[command(flatten)]
    selection: Selection,
    /// Where to write the files [default: the project's name and -recovered]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Also write the files that no session changed, to get a complete project
    #[arg(long)]
    full: bool,
    /// Only the files that this session and its agents changed, as it left them
    #[arg(long, value_name = "ID", conflicts_with_all = ["until", "full", "before_loss", "undo_loss"])]
    session: Option<String>,
    /// Only files that changed from this time on: 14:05, '2h ago', yesterday or 2026-03-01T14:05
    #[arg(long, value_name = "TIME", value_parser = Moment::parse)]
    since: Option<Moment>,
    /// Recover the files as they were at this time
    #[arg(long, value_name = "TIME", value_parser = Moment::parse)]
    until: Option<Moment>,
    /// Stop just before the command that discarded the most work, or before number N in the report
    #[arg(long, value_name = "N", conflicts_with = "undo_loss")]
    before_loss: Option<Option<usize>>,
    /// Bring back what that command discarded, and keep the later work
    #[arg(long, value_name = "N")]
    undo_loss: Option<Option<usize>>,
    /// Only files that match; a pattern without a slash matches in any folder
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,
    /// Leave out files that match
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Show what would be written, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Replace differing files in the output folder, after saving them
    #[arg(long)]
    force: bool,
    /// Run your installed formatters where the sessions ran them, in a temporary copy
    #[arg(long)]
    run_formatters: bool,
    #[command(flatten)]
    commits: CommitArgs,
}

pub fn run(args: &Args, common: &Common, ui: &mut Ui) -> Result<Outcome> {
    let (include, exclude) = (globs(&args.include)?, globs(&args.exclude)?);
    let named = [args.named.as_slice(), args.session.as_slice()].concat();
    let mut gathered = args.selection.gather(&named, common, ui)?;
    if args.dry_run {
        gathered.formatters = FormatterUse::List;
    } else if args.run_formatters {
        gathered.formatters = FormatterUse::Run;
    }
    let timeline = &gathered.evidence.timeline;
    let session = args.session.as_ref().map(|id| end_of_session(timeline, id));
    let (session, end) = session.transpose()?.unzip();
    let until = end.map(Moment::at).or_else(|| args.until.clone());
    let mut recovery = args
        .selection
        .recover(&gathered, until.as_ref(), &|_| false)?;
    // The report of a long history needs the memory that its events took.
    drop(gathered);
    if let Some(out) = args.out(&recovery.replay)
        && out.join(receipt::PATH).is_file()
    {
        recovery.replay.prove_with_files_in(&out, &LocalHost);
    }
    if let Some(number) = args.before_loss {
        recovery.stop_before_loss(number)?;
    } else if let Some(number) = args.undo_loss {
        let replayed = recovery.replay.world.clone();
        recovery.undo_loss(number)?;
        if args.until.is_none() {
            recovery.replay.keep_later_work(&replayed, &LocalHost);
        }
    }
    let replay = &recovery.replay;
    let own = session.map(|session| files_changed_by(replay, &session));
    let mut plan =
        Plan::new(&recovery, args.out(replay), args.commits.target()).only(move |path| {
            (include.is_empty() || include.is_match(path))
                && !exclude.is_match(path)
                && own.as_ref().is_none_or(|own| own.contains(path))
        });
    if let Some(since) = &args.since {
        plan = plan.changed_since(since.start(replay.span).into());
    }
    if args.full {
        plan = plan.with_unchanged_files();
    }
    if args.force {
        plan = plan.replace_differing_files();
    }
    let delivery = if args.dry_run {
        plan.preview()?
    } else {
        plan.apply()?
    };
    drop(plan);
    let report = &delivery.report;
    if ui.json {
        ui.document(report)?
    } else {
        screen::print(report, args, &recovery, common, ui)
    }
    for file in report.receipt.all_files() {
        warn_of_secrets(&file.path, &file.secrets, ui);
    }
    // The process is about to end, and freeing a long history takes longer than printing it.
    std::mem::forget(recovery);
    Ok(if delivery.is_whole() {
        Outcome::Whole
    } else {
        Outcome::Gaps
    })
}

impl Args {
    /// The flags that choose the same files, in the same state, again.
    fn words_for_same_files(&self) -> Vec<String> {
        let mut words = Vec::from_iter(self.full.then(|| "--full".to_owned()));
        for (flag, number) in [
            ("--before-loss", self.before_loss),
            ("--undo-loss", self.undo_loss),
        ] {
            words.extend(number.map(|_| flag.to_owned()));
            words.extend(number.flatten().map(|number| number.to_string()));
        }
        let since = self.since.iter().map(|since| ("--since", &since.text));
        let include = self.include.iter().map(|glob| ("--include", glob));
        let exclude = self.exclude.iter().map(|glob| ("--exclude", glob));
        for (flag, value) in since.chain(include).chain(exclude) {
            words.extend([flag.to_owned(), value.clone()]);
        }
        words
    }

    /// The output folder, or `None` when only a branch or a worktree is wanted.
    fn out(&self, replay: &Replay) -> Option<PathBuf> {
        let context = &replay.world.context;
        let goes_into_git = self.commits.worktree.is_some()
            || (self.commits.branch.is_some() && context.repository.is_some());
        // Each mode has its own default folder, so that one run's files are not in the next one's way.
        let suffix = match (self.before_loss, self.undo_loss) {
            (Some(_), _) => "before-loss",
            (_, Some(_)) => "loss-undone",
            (None, None) => "recovered",
        };
        self.out.clone().or_else(|| {
            (!goes_into_git).then(|| {
                format!(
                    "{}-{suffix}",
                    context.project.root.name().trim_start_matches('-')
                )
                .into()
            })
        })
    }
}
