//! Draws the state. It reads nothing else of the browser's, and changes nothing.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Color;
use ratatui::text::Line;
use ratatui::widgets::{Block, Borders, Padding, Paragraph};

use super::items::Item;
use super::keys::HELP;
use super::preview::{Preview, View};
use super::rows;
use super::state::{Field, Message, Mode, State};
use super::text::{BAD, BOLD, DIM, GOOD, KEY, PLAIN, SELECTED, span};
use crate::base::text::{count, grouped};
use crate::cli::wording::path_end;

/// The list's share of the width. The preview has the rest.
pub fn list_width(state: &State) -> u16 {
    if state.is_zoomed {
        return 0;
    }
    let width = state.size.width;
    (width / 5 * 2).min(56).max(34.min(width / 2))
}

pub fn draw(state: &State, frame: &mut Frame<'_>) {
    let line = Constraint::Length(1);
    let [title, body, status, keys] =
        Layout::vertical([line, Constraint::Fill(1), line, line]).areas(frame.area());
    draw_title(state, frame, title);
    let frame_of_body = Block::new()
        .borders(Borders::TOP | Borders::BOTTOM)
        .border_style(DIM);
    let inside = frame_of_body.inner(body);
    frame.render_widget(frame_of_body, body);
    if matches!(state.mode, Mode::Help) {
        draw_help(frame, inside);
    } else {
        let widths = [Constraint::Length(list_width(state)), Constraint::Fill(1)];
        let [list, preview] = Layout::horizontal(widths).areas(inside);
        draw_list(state, frame, list);
        draw_preview(state, frame, preview);
    }
    draw_status(state, frame, status);
    frame.render_widget(key_line(state), keys);
    if !state.has_colour {
        for cell in &mut frame.buffer_mut().content {
            cell.set_fg(Color::Reset);
        }
    }
}

fn draw_title(state: &State, frame: &mut Frame<'_>, area: Rect) {
    let level = state.level();
    let position = match level.shown.len() {
        0 => String::new(),
        total => format!(" {} of {}", grouped(level.cursor + 1), grouped(total)),
    };
    let titles: Vec<&str> = state.levels().iter().map(|it| it.title.as_str()).collect();
    let room = usize::from(area.width).saturating_sub(position.len() + 1);
    frame.render_widget(span(&path_end(titles.join(" › "), room), BOLD), area);
    frame.render_widget(Line::from(span(&position, DIM)).right_aligned(), area);
}

fn draw_list(state: &State, frame: &mut Frame<'_>, area: Rect) {
    let (level, height) = (state.level(), usize::from(area.height));
    let is_waiting = state.destination.is_some() || (!state.has_projects && level.items.is_empty());
    if is_waiting || level.shown.is_empty() {
        let note = match level.filter.as_str() {
            _ if is_waiting => "  Loading…",
            "" => "  Nothing is recorded here.",
            _ => "  No name matches.",
        };
        return frame.render_widget(span(note, DIM), area);
    }
    let last_top = level.shown.len().saturating_sub(height);
    let top = level.cursor.saturating_sub(height / 2).min(last_top);
    let mut lines = Vec::new();
    for (row, &index) in level.shown.iter().enumerate().skip(top).take(height) {
        let (item, columns) = (
            &level.items[index],
            usize::from(area.width).saturating_sub(1),
        );
        if row == level.cursor {
            let mut line = rows::line(item, ">", columns, state);
            line.spans.iter_mut().for_each(|span| span.style = SELECTED);
            lines.push(line);
        } else {
            lines.push(rows::line(item, " ", columns, state));
        }
    }
    frame.render_widget(Paragraph::new(lines), area);
}

fn draw_preview(state: &State, frame: &mut Frame<'_>, area: Rect) {
    let preview = &state.preview;
    let mut block = Block::new().border_style(DIM);
    if !state.is_zoomed {
        block = block.borders(Borders::LEFT).padding(Padding::left(1));
    }
    let inside = block.inner(area);
    frame.render_widget(block, area);
    let mut heading = Vec::from_iter(preview.view.map(tabs));
    heading.extend(preview.heading.iter().cloned());
    let heading_height = heading.len() + usize::from(!heading.is_empty());
    let heights = [
        Constraint::Length(heading_height as u16),
        Constraint::Fill(1),
    ];
    let [top, rest] = Layout::vertical(heights).areas(inside);
    frame.render_widget(Paragraph::new(heading), top);

    // The last page stays full.
    let height = usize::from(rest.height);
    let first = state
        .scroll
        .line
        .min(preview.lines.len().saturating_sub(height));
    let in_view = first..preview.lines.len().min(first + height);
    let digits = preview.lines.len().to_string().len();
    let gutter_width = if preview.has_line_numbers {
        digits + 1
    } else {
        0
    };
    let widths = [Constraint::Length(gutter_width as u16), Constraint::Fill(1)];
    let [gutter, text] = Layout::horizontal(widths).areas(rest);
    let numbers: Vec<Line<'_>> = in_view
        .clone()
        .map(|it| number(preview, it, digits))
        .collect();
    frame.render_widget(Paragraph::new(numbers), gutter);
    let lines = Paragraph::new(preview.lines[in_view].to_vec());
    frame.render_widget(lines.scroll((0, state.scroll.column)), text);
}

fn number(preview: &Preview, index: usize, digits: usize) -> Line<'static> {
    let style = if preview.focus == Some(index) {
        SELECTED
    } else {
        DIM
    };
    span(&format!("{:>digits$}", index + 1), style).into()
}

fn tabs(current: View) -> Line<'static> {
    let tab = |view: View| {
        if view == current {
            span(&format!("[{}] ", view.name()), KEY)
        } else {
            span(&format!(" {}  ", view.name()), DIM)
        }
    };
    View::ALL.into_iter().map(tab).collect()
}

fn draw_help(frame: &mut Frame<'_>, area: Rect) {
    let row = |(keys, effect): (&str, &str)| {
        Line::from(vec![
            span(&format!("  {keys:<13}"), KEY),
            span(effect, PLAIN),
        ])
    };
    frame.render_widget(Paragraph::new(HELP.map(row).to_vec()), area);
}

fn draw_status(state: &State, frame: &mut Frame<'_>, area: Rect) {
    if let Mode::Typing(field, text) = &state.mode {
        let label = span(label_of(*field), KEY);
        let line = Line::from(vec![label, span(text, PLAIN)]);
        let width = u16::try_from(line.width()).unwrap_or(u16::MAX);
        let hidden = width.saturating_sub(area.width.saturating_sub(1));
        frame.set_cursor_position((area.x + width - hidden, area.y));
        return frame.render_widget(Paragraph::new(line).scroll((0, hidden)), area);
    }
    let line = match (&state.message, state.percent_read) {
        (Some(Message::Problem(text)), _) => span(text, BAD),
        (Some(Message::Note(text)), _) => span(text, GOOD),
        (None, Some(100..)) => span("Loading… replaying the work", DIM),
        (None, Some(percent)) => span(&format!("Loading… {percent}% of the transcripts"), DIM),
        (None, None) => span(&summary(state), DIM),
    };
    frame.render_widget(line, area);
}

fn label_of(field: Field) -> &'static str {
    match field {
        Field::Filter => "Filter names: ",
        Field::SearchHere => "Search every version in this project: ",
        Field::SearchEverywhere => "Search all projects: ",
        Field::ExportFolder => "Export into the folder: ",
        Field::ExportPatch => "Write the patch to: ",
    }
}

/// The marks and the filter, or else the whole name of a row that may have been cut.
fn summary(state: &State) -> String {
    let mut parts = Vec::new();
    if !state.marks.is_empty() {
        parts.push(count(state.marks.len(), "mark"));
    }
    if !state.level().filter.is_empty() {
        parts.push(format!("Filter: {}", state.level().filter));
    }
    let columns = usize::from(state.size.width);
    match state.level().selected() {
        _ if !parts.is_empty() => parts.join("   "),
        Some(Item::Project(row)) => path_end(&row.path, columns),
        Some(Item::File(version, _)) => path_end(&*version.path, columns),
        Some(Item::Match(found)) => path_end(&*found.absolute_path, columns),
        Some(Item::Loss(chosen)) => chosen.loss().cause.to_string(),
        Some(Item::Prompt(prompt)) => path_end(&prompt.project, columns),
        _ => String::new(),
    }
}

fn key_line(state: &State) -> Line<'static> {
    let keys: &[&str] = match (&state.mode, state.level().selected()) {
        (Mode::Help, _) => &["Esc close the help"],
        (Mode::Typing(..), _) => &["Enter accept", "Esc cancel", "Ctrl-U clear"],
        (_, _) if state.is_zoomed => {
            &["↑↓ scroll", "Esc back", "Tab view", "r restore", "e export"]
        }
        (_, Some(Item::Version(_))) => &[
            "Esc back",
            "Tab view",
            "Space mark",
            "r restore",
            "e export",
        ],
        (_, Some(Item::Loss(_))) => &[
            "Enter view",
            "/ filter",
            "s search",
            "r restore",
            "e export",
        ],
        (_, Some(Item::File(..) | Item::Match(_))) => &[
            "Enter versions",
            "/ filter",
            "s search",
            "r restore",
            "e export",
        ],
        _ if state.levels().len() > 1 => &["Enter open", "Esc back", "/ filter", "s search"],
        _ => &["↑↓ move", "Enter open", "/ filter", "s search all projects"],
    };
    let always = ["? help", "q quit"]
        .iter()
        .filter(|_| matches!(state.mode, Mode::Browsing));
    let project = state.level().project.as_ref();
    let is_folder_gone = project.is_some_and(|project| !project.assessment().exists);
    let parts = keys
        .iter()
        .filter(|hint| !(is_folder_gone && **hint == "r restore"))
        .chain(always)
        .filter_map(|hint| hint.split_once(' '));
    parts
        .flat_map(|(key, effect)| [span(key, KEY), span(&format!(" {effect}  "), PLAIN)])
        .collect()
}
