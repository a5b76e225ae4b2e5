//! Colours source code, a screenful at a time.

use std::sync::LazyLock;
use std::time::Duration;

use ratatui::style::Color;
use ratatui::text::Line;
use syntect::easy::HighlightLines;
use syntect::highlighting::{self, Theme};
use syntect::parsing::SyntaxSet;
use two_face::theme::EmbeddedThemeName;

use super::text::{LINE_BYTES, PLAIN, span};
use crate::base::progress::Progress;

/// While a key is held, each preview is replaced sooner than this, and so is never coloured.
const PATIENCE: Duration = Duration::from_millis(30);
/// How many lines are coloured before and after the first one in view. The rest stay plain.
const LINES_BEFORE: usize = 300;
const LINES_AFTER: usize = 3_000;
const LINES_PER_BATCH: usize = 50;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_no_newlines);
/// It names the terminal's own colours.
static THEME: LazyLock<Theme> = LazyLock::new(|| {
    two_face::theme::extra()
        .get(EmbeddedThemeName::Ansi)
        .clone()
});

pub struct Code {
    /// The file's name, without its folder.
    pub name: String,
    pub text: String,
}

/// Lines to put in the place of the plain ones, from index `start` on.
pub struct Colours {
    pub start: usize,
    pub lines: Vec<Line<'static>>,
}

pub fn colour(code: &Code, first_in_view: usize, job: &dyn Progress, send: impl Fn(Colours)) {
    std::thread::sleep(PATIENCE);
    if job.is_cancelled() {
        return;
    }
    let extension = code.name.rsplit('.').next().unwrap_or_default();
    let by_name = [code.name.as_str(), extension].map(|it| SYNTAXES.find_syntax_by_extension(it));
    let Some(syntax) = by_name.into_iter().flatten().next() else {
        return;
    };
    let mut highlighter = HighlightLines::new(syntax, &THEME);
    let first = first_in_view.saturating_sub(LINES_BEFORE);
    let lines: Vec<&str> = code
        .text
        .lines()
        .take(first_in_view + LINES_AFTER)
        .skip(first)
        .collect();
    for (number, batch) in lines.chunks(LINES_PER_BATCH).enumerate() {
        let mut lines = Vec::new();
        for text in batch {
            if job.is_cancelled() {
                return;
            }
            // Minified code could take seconds.
            let parts =
                (text.len() < LINE_BYTES).then(|| highlighter.highlight_line(text, &SYNTAXES));
            lines.push(match parts {
                Some(Ok(parts)) => parts
                    .iter()
                    .map(|(style, part)| span(part, PLAIN.fg(colour_of(style.foreground))))
                    .collect(),
                _ => Line::from(span(text, PLAIN)),
            });
        }
        let start = first + number * LINES_PER_BATCH;
        send(Colours { start, lines });
    }
}

/// The theme puts the number of a terminal colour in `r`, and marks that with an alpha of zero.
fn colour_of(colour: highlighting::Color) -> Color {
    match (colour.a, colour.r) {
        // Black and white are unreadable on one theme or the other.
        (0, number @ 1..=6) => Color::Indexed(number),
        _ => Color::Reset,
    }
}
