//! `history` with no file: one row for each prompt.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::{Args, command_for};
use crate::base::paths::AbsPath;
use crate::base::text::{count, one_line};
use crate::cli::diff::signed;
use crate::cli::ui::{BAD, BOLD, DIM, DOUBT, GOOD, PLAIN, Ui};
use crate::cli::wording::{self, cell, place, screen_width, short};
use crate::cli::{Common, Outcome, moment};
use crate::facts::Time;
use crate::history::{History, Turn, TurnFile};

const INDENT: &str = "    ";
const NESTED_SHOWN: usize = 8;

#[derive(Serialize)]
struct Document<'a> {
    project: &'a str,
    /// Whether its folder is on the disk.
    exists: bool,
    turns: &'a [Turn],
    /// Repositories below the project's folder. Each has a timeline of its own.
    nested_projects: &'a BTreeSet<AbsPath>,
    warnings: &'a [String],
}

pub(super) fn run(args: &Args, common: &Common, ui: &mut Ui) -> Result<Outcome> {
    let (history, scope) = args.scope.open(&args.selection, common, ui)?;
    let turns = history.turns(&scope);
    if ui.json {
        ui.document(&Document {
            project: &history.project().spelled,
            exists: history.assessment().exists,
            turns: &turns,
            nested_projects: &history.nested,
            warnings: &history.warnings,
        })?;
        return Ok(Outcome::Whole);
    }
    ui.styled(&[(BOLD, &heading(&history, &turns))]);
    if turns.is_empty() {
        let (first, last) = history.replay.span;
        let (first, last) = (moment::short(first), moment::short(last));
        ui.line(format!("The recorded work runs from {first} to {last}."));
    } else {
        ui.line("");
    }
    let times: Vec<Time> = turns.iter().map(|turn| turn.time).collect();
    for (turn, time) in turns.iter().zip(moment::column(&times)) {
        print_turn(turn, &time, ui);
    }
    print_nested_projects(&history, common, ui);
    print_hint(&history, &turns, args, common, ui);
    if !history.assessment().exists {
        ui.line("");
        ui.line("The project's folder is not on this disk. To see how to get it back:");
        ui.command(&wording::ccrecover(
            common,
            &["locate", &history.project().spelled],
        ));
    }
    Ok(Outcome::Whole)
}

fn heading(history: &History, turns: &[Turn]) -> String {
    let prompts = turns.iter().filter(|turn| turn.prompt.is_some()).count();
    let sessions: BTreeSet<_> = turns.iter().flat_map(|turn| &turn.session).collect();
    let files = turns.iter().flat_map(|turn| &turn.files);
    let files: BTreeSet<_> = files.map(|file| &file.path).collect();
    format!(
        "{}: {} in {} changed {}",
        place(history.folder()),
        count(prompts, "prompt"),
        count(sessions.len(), "session"),
        count(files.len(), "file")
    )
}

/// The prompt, or what stands in its place.
pub fn title_of(turn: &Turn) -> &str {
    match (&turn.prompt, &turn.session) {
        (Some(prompt), _) => prompt,
        (None, Some(_)) => "(no prompt is recorded)",
        (None, None) => "(afterwards, outside any session)",
    }
}

fn print_turn(turn: &Turn, time: &str, ui: &mut Ui) {
    let session = cell(turn.session.as_deref().map_or("", short), 8);
    let title = one_line(title_of(turn), screen_width() - time.len() - 12);
    let style = if turn.files.is_empty() { DIM } else { PLAIN };
    ui.styled(&[
        (style, time),
        (DIM, &format!("  {session}  ")),
        (style, &title),
    ]);
    if !turn.files.is_empty() {
        let lines = signed(turn.lines());
        let lines = if lines.is_empty() {
            lines
        } else {
            lines + "  "
        };
        let names = file_names(&turn.files, screen_width() - INDENT.len() - lines.len());
        ui.styled(&[(PLAIN, INDENT), (BOLD, &lines), (PLAIN, &names)]);
    }
    for commit in &turn.commits {
        let label = format!("commit {}", commit.id.as_deref().unwrap_or_default());
        let subject = one_line(
            &commit.subject,
            screen_width().saturating_sub(label.len() + 6),
        );
        ui.styled(&[
            (PLAIN, INDENT),
            (GOOD, label.trim_end()),
            (PLAIN, &format!("  {subject}")),
        ]);
    }
    for loss in &turn.losses {
        let (style, kind) = if loss.minor {
            (DOUBT, "minor loss")
        } else {
            (BAD, "LOSS")
        };
        let text = format!("  {} lost: {}", count(loss.lines, "line"), loss.cause);
        let label = format!("{kind} {}", loss.id);
        let text = format!("  {}", one_line(&text, screen_width() - label.len() - 6));
        ui.styled(&[(PLAIN, INDENT), (style, &label), (PLAIN, &text)]);
    }
}

/// Whole paths if they all fit, and else as many bare names as do.
pub fn file_names(files: &[TurnFile], columns: usize) -> String {
    let label = |file: &TurnFile, name: &str| {
        format!("{name}{}", if file.deleted { " (deleted)" } else { "" })
    };
    let paths: Vec<String> = files.iter().map(|file| label(file, &file.path)).collect();
    if paths.join(", ").width() <= columns {
        return paths.join(", ");
    }
    let bare = |file: &TurnFile| label(file, file.path.rsplit('/').next().unwrap_or_default());
    let names: Vec<String> = files.iter().take(columns).map(bare).collect();
    let first = |shown: usize| match files.len() - shown {
        0 => names.join(", "),
        more => format!("{} and {more} more", names[..shown].join(", ")),
    };
    let fitting = (1..=names.len())
        .rev()
        .map(first)
        .find(|it| it.width() <= columns);
    fitting.unwrap_or_else(|| one_line(&first(1), columns))
}

fn print_nested_projects(history: &History, common: &Common, ui: &mut Ui) {
    if history.nested.is_empty() {
        return;
    }
    ui.line("");
    ui.line("Each repository below this folder has a timeline of its own:");
    for folder in history.nested.iter().take(NESTED_SHOWN) {
        ui.command(&wording::ccrecover(
            common,
            &["history", "--project", folder],
        ));
    }
    if let Some(more @ 1..) = history.nested.len().checked_sub(NESTED_SHOWN) {
        ui.line(format!("  and {more} more; --json has them all"));
    }
}

fn print_hint(history: &History, turns: &[Turn], args: &Args, common: &Common, ui: &mut Ui) {
    let project = args.selection.words(history.project());
    let command = |words: &[&str]| {
        let project = project.iter().map(String::as_str);
        let words: Vec<&str> = words.iter().copied().chain(project).collect();
        wording::ccrecover(common, &words)
    };
    let mut losses = turns.iter().flat_map(|turn| &turn.losses);
    if let Some(loss) = losses.rfind(|loss| !loss.minor) {
        ui.line("");
        ui.line("To see the work that was lost last:");
        ui.command(&command(&["diff", &loss.id]));
    } else if let Some(turn) = turns.iter().rfind(|turn| !turn.files.is_empty()) {
        ui.line("");
        ui.line("To see what a session changed, or the versions of a file:");
        if let Some(session) = &turn.session {
            ui.command(&command(&["diff", "--session", session]));
        }
        ui.command(&command_for(&turn.files[0].path, &project, &[], common));
    }
}
