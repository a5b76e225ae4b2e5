//! `undo`: merges lost work back into the checkout, and takes that back.

mod review;
mod table;

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::replay::Selection;
use super::replay::formatters::{Tense, offer_heading, print_formatters};
use super::ui::{BOLD, DIM, Ui};
use super::wording::{self, place, screen_width};
use super::{Common, Outcome, moment};
use crate::api::losses::Assess;
use crate::api::project::{ProjectQuery, absolute};
use crate::api::undo::{journals_of, plan_finish};
use crate::base::error::hinted;
use crate::base::paths::RealPath;
use crate::base::text::{count, one_line};
use crate::formatters::FormatterUse;
use crate::history::globs;
use crate::history::nesting::nested_projects;
use crate::losses::{self, Assessment, Cause, Loss, Source};
use crate::replay::Replay;
use crate::undo::{self, Journals, Plan, Wanted};
pub(super) use review::Consent;
use review::{Report, Review};

const OTHERS_SHOWN: usize = 5;

/// Put lost work back into your checkout
///
/// Shows what was lost and the diff, asks, and merges the work into the files as they are now. Later
/// edits and commits stay. It changes nothing in git, and --revert takes it back.
#[derive(clap::Args)]
#[command(mut_arg("project", |arg| arg.help("The checkout [default: the one that you are in]")))]
#[command(after_help = "Examples:
  ccrecover undo                         after git reset --hard or an overwrite
  ccrecover undo --dry-run               only show the plan and the diff
  ccrecover undo 3fa9c1 --include cart.js    one file of another loss
  ccrecover undo --revert                take the last undo back")]
pub struct Args {
    /// The loss's id, as `ccrecover locate` shows it [default: the first one listed]
    #[arg(value_name = "LOSS")]
    loss: Option<String>,
    #[command(flatten)]
    selection: Selection,
    /// Only files that match; a pattern without a slash matches in any folder
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,
    /// Show the plan and the diff, and change nothing
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    /// Run your installed formatters where the sessions ran them, in a temporary copy
    #[arg(long, conflicts_with = "revert")]
    run_formatters: bool,
    /// Take back the last undo, and keep what was changed after it
    #[arg(long, conflicts_with_all = ["loss", "include"])]
    revert: bool,
}

pub fn run(args: &Args, common: &Common, ui: &mut Ui) -> Result<Outcome> {
    let checkout = match &args.selection.project {
        Some(path) => PathBuf::from(absolute(path)?),
        None => losses::checkout_of(Path::new(&absolute(".")?)),
    };
    let journals = journals_of(&checkout)?;
    if args.revert {
        return revert(args, common, &journals, ui);
    }
    let Some(plan) = plan_finish(&journals)? else {
        return undo_loss(args, common, &checkout, ui);
    };
    let heading = format!(
        "{} was interrupted. This finishes it, and --revert takes it back.",
        name_of("The undo", &plan)
    );
    args.review(common, &journals, &plan, heading)
        .run(ui)?
        .finish(ui)
}

/// Shows `heading` with the plan for `files`, asks, and writes them so that `--revert` works.
pub(super) fn restore_files(
    ui: &mut Ui,
    checkout: &Path,
    heading: &str,
    files: Vec<Wanted>,
    consent: Consent,
) -> Result<Outcome> {
    let review = Review {
        journals: &journals_of(checkout)?,
        plan: &Plan::new(checkout, heading, files)?,
        heading: heading.to_owned(),
        consent,
        confirming_command: None,
    };
    review.run(ui)?.finish(ui)
}

fn revert(args: &Args, common: &Common, journals: &Journals, ui: &mut Ui) -> Result<Outcome> {
    let plan = journals.plan_revert()?.ok_or_else(|| {
        hinted(
            format!(
                "there is no undo to take back in {}",
                journals.checkout().display()
            ),
            "run it in the checkout that the undo changed, or name that with --project",
        )
    })?;
    let heading = if plan.finishes_an_interrupted_run() {
        let name = name_of("The revert", &plan);
        format!("{name} was interrupted. This finishes it.")
    } else {
        format!("This takes back {}.", name_of("the undo", &plan))
    };
    args.review(common, journals, &plan, heading)
        .run(ui)?
        .finish(ui)
}

/// An earlier undo or revert, with its time and what it was for.
fn name_of(kind: &str, plan: &Plan) -> String {
    let (time, subject) = (
        moment::short(plan.started),
        plan.description.trim_end_matches(['.', ':']),
    );
    format!("{kind} from {time} ({subject})")
}

fn undo_loss(args: &Args, common: &Common, checkout: &Path, ui: &mut Ui) -> Result<Outcome> {
    let include = globs(&args.include)?;
    let filter = |path: &str| include.is_empty() || include.is_match(path);
    let assessed = Assess {
        claude: &common.claude_dir()?,
        query: &ProjectQuery {
            path: Some(checkout.to_string_lossy().into_owned()),
            aliases: args.selection.also.clone(),
            formatters: match (args.dry_run, args.run_formatters) {
                (true, _) => FormatterUse::List,
                (_, true) => FormatterUse::Run,
                _ => FormatterUse::Ignore,
            },
            places: common.sources.places(),
            ..ProjectQuery::default()
        },
        repositories: &args.selection.repo,
        progress: &ui.progress("Reading transcripts"),
    }
    .run()?;
    if let Some(recovery) = &assessed.recovery {
        ui.hide(&recovery.prompt_secrets);
        wording::warn(recovery.warnings(), ui);
    }
    let assessment = &assessed.assessment;
    let loss = undo::choose_loss(assessment, args.loss.as_deref(), &filter)?;
    if let (None, None, Some(recovery)) = (&args.loss, &args.selection.project, &assessed.recovery)
    {
        refuse_parent_folder(checkout, &recovery.replay, common)?;
    }
    let has_chosen_file = |loss: &Loss| loss.files.iter().any(|file| filter(&file.path));
    let mut report = match loss.filter(|loss| has_chosen_file(loss)) {
        Some(loss) => {
            let plan = undo::plan_loss(checkout, loss, &filter)?;
            let (journals, heading) = (journals_of(checkout)?, heading_of(loss, &plan));
            args.review(common, &journals, &plan, heading).run(ui)?
        }
        None if assessment.losses.is_empty() => nothing_lost(checkout, ui),
        None => {
            return Err(hinted(
                "no lost file matches --include",
                "leave it out, and add --dry-run to see the lost files",
            ));
        }
    };
    let others: Vec<&Loss> = assessment
        .losses
        .iter()
        .filter(|other| loss.is_none_or(|loss| loss.id != other.id))
        .collect();
    report.loss = loss.map(|loss| loss.id.clone());
    report.other_losses = others.iter().map(|other| other.id.clone()).collect();
    report.lost_commits = assessment.lost_commits;
    report.whole &= assessment.lost_commits == 0;
    let replay = assessed.recovery.as_ref().map(|recovery| &recovery.replay);
    report.formatters = replay.map(Replay::formatters).unwrap_or_default();
    if !ui.json {
        let tense = match args.dry_run {
            true => Tense::WouldRun,
            false => Tense::Ran,
        };
        print_formatters(&report.formatters, tense, ui);
        if let Some((loss, replay)) = loss.zip(replay).filter(|_| !args.run_formatters) {
            let waiting = files_awaiting_formatter(loss, replay);
            args.offer_formatters(waiting, &report, checkout, common, ui);
        }
        let command_for =
            |loss: &Loss| wording::ccrecover(common, &args.command_for(Some(&loss.id), checkout));
        print_other_losses(&others, command_for, ui);
        point_to_locate(assessment, common, ui);
    }
    report.finish(ui)
}

/// From a folder such as the home, the projects below it would be taken for one, and their
/// committed work for lost files.
fn refuse_parent_folder(folder: &Path, replay: &Replay, common: &Common) -> Result<()> {
    let projects = nested_projects(replay);
    if projects.is_empty() || folder.join(".git").exists() {
        return Ok(());
    }
    let commands = projects.iter().take(OTHERS_SHOWN).map(|path| {
        let verb: &[&str] = if Path::new(&**path).is_dir() {
            &["undo", "--project"]
        } else {
            &["locate"]
        };
        wording::ccrecover(common, &[verb, &[path]].concat())
    });
    let commands: Vec<String> = commands.collect();
    Err(hinted(
        format!(
            "{} is not a git checkout, and the work was in {} below it",
            place(folder),
            count(projects.len(), "project")
        ),
        format!(
            "run `ccrecover` to see which of them lost work, or name one:\n{}",
            commands.join("\n")
        ),
    ))
}

fn heading_of(loss: &Loss, plan: &Plan) -> String {
    let when = match loss.cause {
        Cause::Call { .. } => "At",
        _ => "After",
    };
    let mut heading = format!("{when} {}, {}", moment::short(loss.time), plan.description);
    let mut sources = loss.files.iter().map(|file| &file.source);
    if let Some(source) = sources.find(|source| !matches!(source, Source::Replay)) {
        heading += &format!(" The best copy is from {source}.");
    }
    heading
}

fn nothing_lost(checkout: &Path, ui: &mut Ui) -> Report {
    if !ui.json {
        let place = place(checkout);
        ui.styled(&[(BOLD, &format!("No lost files were found in {place}."))]);
    }
    Report::without_a_plan(checkout)
}

fn files_awaiting_formatter(loss: &Loss, replay: &Replay) -> usize {
    let world = match loss.point {
        Some(point) => replay.losses[point].before(),
        None => &replay.world,
    };
    let awaits_formatter = |file: &&losses::LostFile| {
        let entry = world.get(&world.context.project.root.join(&file.path));
        file.doubt.is_some() && entry.awaited_formatter().is_some()
    };
    loss.files.iter().filter(awaits_formatter).count()
}

fn print_other_losses(others: &[&Loss], command_for: impl Fn(&Loss) -> String, ui: &mut Ui) {
    if others.is_empty() {
        return;
    }
    ui.line("");
    ui.line("Other work was discarded here too:");
    for loss in others.iter().take(OTHERS_SHOWN) {
        let start = format!("  {}  {}  ", loss.id, moment::short(loss.time));
        let extent = match loss.lines() {
            _ if !loss.is_recoverable() => ", no copy found".to_owned(),
            0 => String::new(),
            lines => format!(", {}", count(lines, "line")),
        };
        let size = format!("  ({}{extent})", count(loss.files.len(), "file"));
        let room = screen_width().saturating_sub(start.len() + size.len());
        ui.line(format!(
            "{start}{}{size}",
            one_line(&loss.cause.to_string(), room)
        ));
    }
    if others.len() > OTHERS_SHOWN {
        let more = others.len() - OTHERS_SHOWN;
        ui.styled(&[(DIM, &format!("  and {more} more; --json lists their ids"))]);
    }
    // A small revert was probably meant, so nothing invites the user to undo it.
    let is_worth_advising = |loss: &&&Loss| !loss.is_minor && loss.is_recoverable();
    let Some(next) = others.iter().find(is_worth_advising) else {
        return ui.line(
            "To see one of those, run `ccrecover undo ID`. It asks before it changes a file.",
        );
    };
    ui.line("To bring back more:");
    ui.command(&command_for(next));
}

fn point_to_locate(assessment: &Assessment, common: &Common, ui: &mut Ui) {
    let reason = match assessment.lost_commits {
        0 if !assessment.losses.is_empty() => return,
        0 if assessment.set_aside.is_empty() => {
            "If something is still missing, this also looks in git and the trash:".to_owned()
        }
        0 => "Some work is in a stash, or on another branch or worktree. To see where:".to_owned(),
        commits => format!(
            "Undo restores only files, and the sessions lost {}. To see how to get commits back:",
            count(commits, "commit")
        ),
    };
    ui.line("");
    ui.paragraph(&reason);
    let root = assessment.root.to_string_lossy();
    ui.command(&wording::ccrecover(common, &["locate", &root]));
}

/// `--project`, unless a command that is run from here would find the checkout anyway.
fn project_flag(checkout: &Path) -> Vec<String> {
    let here = std::env::current_dir().map(|here| losses::checkout_of(&here));
    if here.is_ok_and(|here| checkout.real_path().is_ok_and(|real| real == here)) {
        return Vec::new();
    }
    vec![
        "--project".to_owned(),
        checkout.to_string_lossy().into_owned(),
    ]
}

impl Args {
    /// The words of an `undo` of `loss`, from the same sources as this one.
    fn command_for(&self, loss: Option<&str>, checkout: &Path) -> Vec<String> {
        let mut words = vec!["undo".to_owned()];
        words.extend(loss.map(str::to_owned));
        words.extend(project_flag(checkout));
        for path in &self.selection.also {
            words.extend(["--also".to_owned(), path.clone()]);
        }
        for path in &self.selection.repo {
            words.extend(["--repo".to_owned(), path.to_string_lossy().into_owned()]);
        }
        words
    }

    fn offer_formatters(
        &self,
        waiting: usize,
        report: &Report,
        checkout: &Path,
        common: &Common,
        ui: &mut Ui,
    ) {
        if waiting == 0 {
            return;
        }
        ui.line("");
        ui.line(offer_heading(waiting));
        let mut print_command = |loss: Option<&str>, flag: &str| {
            let mut words = self.command_for(loss, checkout);
            words.push(flag.to_owned());
            ui.command(&wording::ccrecover(common, &words));
        };
        if report.applied {
            print_command(None, "--revert");
        }
        print_command(report.loss.as_deref(), "--run-formatters");
    }

    fn review<'a>(
        &self,
        common: &Common,
        journals: &'a Journals,
        plan: &'a Plan,
        heading: String,
    ) -> Review<'a> {
        let mut words = self.command_for(self.loss.as_deref(), journals.checkout());
        for glob in &self.include {
            words.extend(["--include".to_owned(), glob.clone()]);
        }
        words.extend(self.revert.then(|| "--revert".to_owned()));
        words.extend(self.run_formatters.then(|| "--run-formatters".to_owned()));
        words.push("--yes".to_owned());
        Review {
            journals,
            plan,
            heading,
            consent: match (self.dry_run, self.yes) {
                (true, _) => Consent::DryRun,
                (_, true) => Consent::Given,
                _ => Consent::Ask,
            },
            confirming_command: Some(wording::ccrecover(common, &words)),
        }
    }
}
