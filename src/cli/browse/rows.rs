//! One row of the list for each kind of item.

use ratatui::style::Style;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::items::{Choice, FileState, Item, VersionRef};
use super::state::State;
use super::text::{BAD, BOLD, DIM, DOUBT, GOOD, KEY, PLAIN, span, style_of};
use crate::base::text::{count, one_line};
use crate::cli::moment;
use crate::cli::wording::path_end;
use crate::history::OnDisk;
use crate::model::status::FileStatus;

const WIDE_SCREEN_COLUMNS: u16 = 100;

/// A name at the left, and a note at the right.
struct Row {
    name: Name,
    style: Style,
    note: String,
    note_style: Style,
}

/// Which end of a name goes if it is too long.
enum Name {
    Path(String),
    Words(String),
    /// A number that is padded to line up, and then words.
    Numbered(String, String),
}

/// The row of `item`, `columns` wide. Its first two columns show the cursor and the mark.
pub fn line(item: &Item, cursor: &str, columns: usize, state: &State) -> Line<'static> {
    let row = row_of(item, state);
    let room = columns.saturating_sub(row.note.width() + 3).max(1);
    let name = match &row.name {
        Name::Path(path) => path_end(path, room),
        Name::Words(words) => one_line(words, room),
        Name::Numbered(number, words) => {
            format!(
                "{number} {}",
                one_line(words, room.saturating_sub(number.len() + 1).max(1))
            )
        }
    };
    let gap = " ".repeat(room.saturating_sub(name.width()) + 1);
    Line::from(vec![
        span(cursor, PLAIN),
        span(if is_marked(item, state) { "*" } else { " " }, KEY),
        span(&(name + &gap), row.style),
        span(&row.note, row.note_style),
    ])
}

fn is_marked(item: &Item, state: &State) -> bool {
    state.marks.iter().any(|mark| match (item, mark) {
        (Item::Loss(own), Choice::Loss(marked)) => own == marked,
        (Item::Version(own), Choice::Version(marked)) => own == marked,
        (Item::File(own, _), mark) => mark.is_of_file(&own.path),
        (Item::Match(found), mark) => mark.is_of_file(&found.absolute_path),
        _ => false,
    })
}

fn row_of(item: &Item, state: &State) -> Row {
    let row = |name, style, note: &str, note_style| Row {
        name,
        style,
        note: note.to_owned(),
        note_style,
    };
    match item {
        Item::Project(project) => {
            let name = Name::Path(project.path.clone());
            match state.losses.get(&project.path) {
                _ if !project.exists => row(name, PLAIN, "gone", DOUBT),
                Some(1) => row(name, BOLD, "1 loss", BAD),
                Some(losses @ 2..) => row(name, BOLD, &format!("{losses} losses"), BAD),
                _ => row(name, PLAIN, &moment::short(project.time), DIM),
            }
        }
        Item::Loss(chosen) => {
            let loss = chosen.loss();
            let (kind, style) = if loss.is_minor {
                ("Minor loss", DOUBT)
            } else {
                ("Loss", BAD.bold())
            };
            let name = Name::Words(format!("{kind}: {}", loss.cause));
            row(name, style, &count(loss.lines(), "line"), DIM)
        }
        Item::File(version, file_state) => {
            let name = Name::Path(version.file().name().to_owned());
            match file_state {
                FileState::Lost => row(name, PLAIN, "lost", BAD),
                FileState::Gone => row(name, PLAIN, "gone", DOUBT),
                FileState::Changed => row(name, PLAIN, "changed", DIM),
                FileState::OnlyRead => row(name, DIM, "only read", DIM),
                FileState::Outside => row(name, DIM, "outside", DIM),
            }
        }
        Item::Version(version) => version_row(version, state.size.width),
        Item::Match(found) => {
            let name = match state.level().project {
                Some(_) => Name::Path(found.path.clone()),
                None => Name::Path(found.absolute_path.to_string()),
            };
            match found.on_disk {
                OnDisk::TextGone => row(name, PLAIN, "text gone", BAD),
                OnDisk::FileGone => row(name, PLAIN, "file gone", DOUBT),
                OnDisk::Present => row(name, PLAIN, "on disk", GOOD),
            }
        }
        Item::Prompt(prompt) => row(Name::Words(prompt.line.clone()), PLAIN, "prompt", DIM),
    }
}

fn version_row(chosen: &VersionRef, screen_columns: u16) -> Row {
    // On a narrow screen the words need the room, and the preview has the exact time.
    let format_time = if screen_columns < WIDE_SCREEN_COLUMNS {
        moment::day_or_clock
    } else {
        moment::short
    };
    let version = &chosen.file().list()[chosen.index];
    let digits = chosen.file().list().len().to_string().len();
    let (number, cause) = (
        format!("{:>digits$}", chosen.index + 1),
        chosen.file().cause(chosen.index),
    );
    // The status is spelled out, so that it shows without colour too.
    let (words, style) = match version.status {
        FileStatus::Exact => (cause, PLAIN),
        status => (format!("{}: {cause}", status.name()), style_of(status)),
    };
    // Most causes are just "Edit", so the prompt is what tells two versions apart.
    let prompt = chosen.file().prompt(chosen.index);
    let words = prompt.map_or(words.clone(), |prompt| format!("{words} · {prompt}"));
    Row {
        name: Name::Numbered(number, words),
        style,
        note: format_time(version.call_context.time),
        note_style: DIM,
    }
}
