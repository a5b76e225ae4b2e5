//! The browser's styles, and the one way by which recorded text gets onto its screen.
//!
//! Only the terminal's own colours are used, so that they suit a light theme as well as a dark one.

use ratatui::style::{Color, Style};
use ratatui::text::Span;

use crate::base::text::escape_control_chars;
use crate::model::status::FileStatus;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dim();
pub const SELECTED: Style = Style::new().reversed();
pub const GOOD: Style = Style::new().fg(Color::Green);
pub const DOUBT: Style = Style::new().fg(Color::Yellow);
pub const BAD: Style = Style::new().fg(Color::Red);
pub const KEY: Style = Style::new().fg(Color::Cyan).bold();

/// The rest of a longer line is not shown.
pub const LINE_BYTES: usize = 2_000;

/// `text` with its control characters spelled out, and its tabs as spaces.
pub fn span(text: &str, style: Style) -> Span<'static> {
    let text = text[..text.floor_char_boundary(LINE_BYTES)].replace('\t', "    ");
    Span::styled(escape_control_chars(&text).into_owned(), style)
}

pub fn style_of(status: FileStatus) -> Style {
    match status {
        FileStatus::Exact => GOOD,
        FileStatus::Uncertain | FileStatus::Partial => DOUBT,
        FileStatus::Missing | FileStatus::Deleted => BAD,
    }
}
