//! The table of a plan: one row for each file.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use crate::base::text::grouped;
use crate::cli::ui::{BAD, DIM, DOUBT, GOOD, PLAIN, Ui};
use crate::cli::wording::{screen_width, wrapped};
use crate::git::patch::LineCounts;
use crate::undo::{Action, Plan, Step};

const LABEL_COLUMNS: usize = 12;
/// A longer path pushes its own row out, and not the whole table.
const WIDEST_PATH: usize = 44;

/// The rows, ready to print. Those that need a look come last, next to the question.
pub(super) fn rows(plan: &Plan, ui: &Ui) -> Vec<String> {
    let mut steps: Vec<&Step> = plan.steps.iter().collect();
    steps.sort_by_key(|step| (!step.is_clean(), step.action as u8, &step.path));
    let sizes: Vec<String> = steps.iter().map(|step| size(step)).collect();
    let path_widths = steps.iter().map(|step| step.path.width());
    let path_columns = path_widths.filter(|&width| width <= WIDEST_PATH).max();
    let size_columns = sizes.iter().map(String::len).max().unwrap_or(0);
    let mut lines = Vec::new();
    for (step, size) in steps.iter().zip(&sizes) {
        let (style, label) = label(step);
        let label = format!("{:LABEL_COLUMNS$}", format!("  {label}"));
        let padding = " ".repeat(path_columns.unwrap_or(0).saturating_sub(step.path.width()));
        let cells = format!("{}{padding}  {size:size_columns$}  ", step.path);
        let note = note(step);
        if !note.is_empty() && LABEL_COLUMNS + cells.width() + note.width() <= screen_width() {
            lines.push(ui.render(&[(style, &label), (PLAIN, &cells), (DIM, &note)]));
            continue;
        }
        lines.push(ui.render(&[(style, &label), (PLAIN, cells.trim_end())]));
        let indent = " ".repeat(LABEL_COLUMNS + 2);
        let below = wrapped(&note, screen_width() - indent.len());
        let below = below.iter().filter(|line| !line.is_empty());
        lines.extend(below.map(|line| ui.render(&[(PLAIN, &indent), (DIM, line)])));
    }
    lines
}

fn label(step: &Step) -> (Style, &'static str) {
    let (style, label) = match step.action {
        Action::Restore => (GOOD, "restore"),
        Action::Merge => (GOOD, "merge"),
        Action::Remove => (GOOD, "remove"),
        Action::AlreadyThere => (DIM, "unchanged"),
        Action::Conflict => (DOUBT, "conflict"),
        Action::Beside => (DOUBT, "copy"),
        Action::Keep => (DOUBT, "keep"),
        Action::Blocked => (BAD, "blocked"),
        Action::Gone => (BAD, "not found"),
    };
    (if step.doubt.is_some() { DOUBT } else { style }, label)
}

fn size(step: &Step) -> String {
    match step.line_counts() {
        _ if step.before == step.after => String::new(),
        None => "binary".to_owned(),
        Some(LineCounts { added, removed: 0 }) => format!("+{}", grouped(added)),
        Some(LineCounts { added: 0, removed }) => format!("-{}", grouped(removed)),
        Some(LineCounts { added, removed }) => format!("+{} -{}", grouped(added), grouped(removed)),
    }
}

fn note(step: &Step) -> String {
    let of_action = match step.action {
        _ if step.is_done => Some("already written".to_owned()),
        Action::Merge => Some("keeps your later changes".to_owned()),
        Action::Conflict => Some("you have since changed the same lines".to_owned()),
        Action::Keep => Some("you have changed it since the undo made it".to_owned()),
        _ => step.reason.clone(),
    };
    let beside = step
        .beside
        .as_ref()
        .map(|path| format!("the lost version is saved as {path}"));
    let doubt = step
        .doubt
        .as_ref()
        .map(|doubt| format!("it may be wrong: {doubt}"));
    let parts: Vec<String> = [of_action, beside, doubt].into_iter().flatten().collect();
    parts.join("; ")
}
