//! `search`: finds text in every version of every file, and in prompts.

use anyhow::Result;

use super::history::{command_for, query_of, with_reader};
use super::replay::{Selection, style_of};
use super::ui::{BAD, BOLD, DIM, GOOD, PLAIN, Ui};
use super::wording::{self, place, screen_width, short};
use super::{Common, Outcome, moment};
use crate::api::search::Found;
use crate::base::text::{count, one_line};
use crate::history::{FileMatch, OnDisk, PromptMatch, Query};
use crate::model::status::FileStatus;

const FILES_SHOWN: usize = 8;
const PROMPTS_SHOWN: usize = 4;

/// Find text in every version of every file, and in your prompts
///
/// It looks in all projects, and finds text that was overwritten or deleted. Case matters only if the
/// text has a capital letter. It exits with 1 if nothing is found.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ccrecover search applyCoupon
  ccrecover search --regex 'fn \\w+_tax'
  ccrecover search applyCoupon --project ~/shop    also text that commands wrote")]
pub struct Args {
    /// What you remember: a name, or a part of a line
    text: String,
    /// Treat the text as a regular expression
    #[arg(long)]
    regex: bool,
    /// Search only this project, including text that commands such as sed wrote [default: all projects]
    #[arg(long, value_name = "PATH", allow_hyphen_values = true)]
    project: Option<String>,
    /// List every match, and not only the first few
    #[arg(long)]
    all: bool,
}

pub fn run(args: &Args, common: &Common, ui: &mut Ui) -> Result<Outcome> {
    let query = if args.regex {
        Query::regex(&args.text)?
    } else {
        Query::literal(&args.text)?
    };
    let selection = Selection {
        project: args.project.clone(),
        ..Selection::default()
    };
    let found = with_reader(&selection, common, ui, |reader| match args.project {
        Some(_) => reader.search_project(&query_of(&selection, common), &query),
        None => reader.search_everywhere(&query),
    })?;
    wording::warn(&found.warnings, ui);
    let is_empty = found.matches.is_empty() && found.prompts.is_empty();
    if ui.json {
        ui.document(&found)?;
    } else if is_empty {
        print_nothing_found(args, ui);
    } else {
        print_found(&found, args, common, ui);
    }
    Ok(Outcome::whole_if(!is_empty))
}

fn print_nothing_found(args: &Args, ui: &mut Ui) {
    ui.styled(&[(
        BOLD,
        "That text was not found in any version of a file, or in any prompt.",
    )]);
    ui.line("Try a shorter part of it, in lower case.");
    if args.project.is_none() {
        ui.line("Add --project PATH to also search text that commands such as sed wrote.");
    }
}

fn print_found(found: &Found, args: &Args, common: &Common, ui: &mut Ui) {
    let (files, prompts) = (&found.matches, &found.prompts);
    let mut places = Vec::new();
    places.extend((!files.is_empty()).then(|| count(files.len(), "file")));
    places.extend((!prompts.is_empty()).then(|| count(prompts.len(), "prompt")));
    ui.styled(&[(BOLD, &format!("Found in {}", places.join(" and ")))]);
    let limit = |most: usize| if args.all { usize::MAX } else { most };
    for file in files.iter().take(limit(FILES_SHOWN)) {
        print_file(file, common, ui);
    }
    for prompt in prompts.iter().take(limit(PROMPTS_SHOWN)) {
        print_prompt(prompt, ui);
    }
    let hidden = files.len().saturating_sub(limit(FILES_SHOWN))
        + prompts.len().saturating_sub(limit(PROMPTS_SHOWN));
    if hidden > 0 {
        ui.line("");
        ui.line(format!(
            "And {hidden} more. --all lists them, and --project narrows the search."
        ));
    }
    if let Some(prompt) = prompts.first().filter(|_| files.is_empty()) {
        ui.line("");
        ui.line("To see what the latest of those sessions changed:");
        ui.command(&wording::ccrecover(
            common,
            &["history", "--session", &prompt.session],
        ));
    }
}

fn describe(on_disk: OnDisk) -> &'static str {
    match on_disk {
        OnDisk::TextGone => "no longer in the file",
        OnDisk::FileGone => "file not on disk",
        OnDisk::Present => "on disk now",
    }
}

fn print_file(file: &FileMatch, common: &Common, ui: &mut Ui) {
    let state = format!("  {}", describe(file.on_disk));
    let style = if file.on_disk == OnDisk::Present {
        GOOD
    } else {
        BAD
    };
    ui.line("");
    ui.styled(&[(BOLD, &place(&*file.absolute_path)), (style, &state)]);
    let number = file.line_number.map(|number| format!("{number}: "));
    let number = format!("  {}", number.unwrap_or_default());
    ui.styled(&[
        (DIM, &number),
        (PLAIN, &one_line(&file.line, screen_width() - number.len())),
    ]);
    let status = match file.status {
        FileStatus::Exact => String::new(),
        status => format!(" Version {} is {}.", file.version, status.name()),
    };
    let appeared = format!("  Appeared {}.", moment::short(file.appeared.time));
    ui.styled(&[(DIM, &appeared), (style_of(file.status), &status)]);
    if let Some(step) = &file.vanished {
        let removed = format!("Removed {}: {}", moment::short(step.time), step.cause);
        ui.styled(&[(
            DIM,
            &format!("  {}", one_line(&removed, screen_width() - 2)),
        )]);
    }

    let version = file.version.to_string();
    let mut flags = vec!["--show", &version];
    flags.extend((file.status == FileStatus::Partial).then_some("--partial"));
    let project = ["--project".to_owned(), file.project.clone()];
    ui.command(&command_for(&file.path, &project, &flags, common));
}

fn print_prompt(prompt: &PromptMatch, ui: &mut Ui) {
    let heading = format!(
        "Prompt {}, session {}",
        moment::short(prompt.time),
        short(&prompt.session)
    );
    let project = place(&prompt.project);
    ui.line("");
    ui.styled(&[(BOLD, &heading), (DIM, &format!("  {project}"))]);
    ui.line(format!("  {}", one_line(&prompt.line, screen_width() - 2)));
}
