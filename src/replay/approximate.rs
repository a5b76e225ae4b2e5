//! Keeps a file that is in doubt as near to the truth as the evidence allows. Nothing here makes
//! one exact.

use crate::facts::{Edit, Window};
use crate::sources::text_view;

/// How far a window's lines may have moved from where the replay has them.
const DRIFT_LINES: usize = 200;
const ANCHOR_LINES: usize = 3;

/// Applies an Edit to text that a formatter has since laid out differently.
pub fn edited(bytes: &[u8], edit: &Edit) -> Option<Vec<u8>> {
    let mut text = text_view::shown(bytes).into_owned();
    for replacement in edit.replacements.iter() {
        let (offsets, own): (Vec<usize>, Vec<u8>) = text
            .bytes()
            .enumerate()
            .filter(|(_, byte)| is_significant(*byte))
            .unzip();
        let old: Vec<u8> = replacement
            .old
            .bytes()
            .filter(|&byte| is_significant(byte))
            .collect();
        let [at] = memchr::memmem::find_iter(&own, &old)
            .take(2)
            .collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let (mut start, mut end) = (
            *offsets.get(at).filter(|_| !old.is_empty())?,
            offsets[at + old.len() - 1] + 1,
        );
        // If the Edit's text starts or ends with spaces or punctuation, widen the match over those
        // on the same line.
        let is_layout = |c: char| c.is_ascii() && !is_significant(c as u8);
        let is_in_line = |c: char| is_layout(c) && c != '\n';
        let bare = replacement.old.trim_matches(is_layout);
        let (lead, tail) = replacement.old.split_once(bare)?;
        start = if lead.is_empty() {
            start
        } else {
            text[..start].trim_end_matches(is_in_line).len()
        };
        end = if tail.is_empty() {
            end
        } else {
            text.len() - text[end..].trim_start_matches(is_in_line).len()
        };
        start -= usize::from(lead.contains('\n') && text[..start].ends_with('\n'));
        end += usize::from(tail.contains('\n') && text[end..].starts_with('\n'));
        text.replace_range(start..end, &replacement.new);
    }
    Some(text_view::bytes_behind(&text, bytes))
}

/// Whether formatters leave this byte alone.
fn is_significant(byte: u8) -> bool {
    !byte.is_ascii_whitespace() && !b"\"',;".contains(&byte)
}

/// Puts a window's lines in place of those that they seem to correspond to. `None` if the file
/// already has them, or has nothing like them.
pub fn with_window(bytes: &[u8], window: &Window) -> Option<Vec<u8>> {
    let text = text_view::shown(bytes);
    let mut own: Vec<&str> = text.split('\n').collect();
    let seen: Vec<&str> = window
        .lines
        .iter()
        .map(Option::as_deref)
        .collect::<Option<_>>()?;
    let first = window.start.saturating_sub(1);
    let place = if window.total == Some(own.len()) {
        first..first + seen.len()
    } else {
        aligned(&own, &seen, first)?
    };
    if own.get(place.clone())? == seen {
        return None;
    }
    own.splice(place, seen);
    Some(text_view::bytes_behind(&own.join("\n"), bytes))
}

/// The lines of `own` that `seen` replaces, if it begins and ends with lines that `own` has nearby.
fn aligned(own: &[&str], seen: &[&str], first: usize) -> Option<std::ops::Range<usize>> {
    let nearest = |anchor: &[&str], place: usize| {
        let near = place.saturating_sub(DRIFT_LINES)..own.len().min(place + DRIFT_LINES);
        near.filter(|&at| own[at..].starts_with(anchor))
            .min_by_key(|at| at.abs_diff(place))
    };
    let last = seen
        .len()
        .checked_sub(ANCHOR_LINES)
        .filter(|&last| last >= ANCHOR_LINES)?;
    let start = nearest(&seen[..ANCHOR_LINES], first)?;
    let end = nearest(&seen[last..], start + last)? + ANCHOR_LINES;
    (end > start + seen.len() / 2 && end - start <= 2 * seen.len()).then_some(start..end)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::Replacement;

    #[test]
    fn an_edit_finds_its_text_through_other_quotes_and_layout() {
        let replacement = Replacement {
            old: "  f(\n    \"é\",\n  );\n".into(),
            new: "  g();\n".into(),
            ..Replacement::default()
        };
        let edit = Edit {
            replacements: vec![replacement],
            ..Edit::default()
        };
        assert_eq!(
            edited("a\n\tf('é')\nb\n".as_bytes(), &edit).unwrap(),
            b"a\n  g();\nb\n"
        );
    }

    #[test]
    fn a_window_with_an_added_line_is_placed_by_its_ends() {
        let lines = ["b", "c", "d", "new", "e", "f", "g"]
            .map(|line| Some(line.to_owned()))
            .to_vec();
        let window = Window {
            start: 2,
            lines,
            total: Some(10),
        };
        assert_eq!(
            with_window(b"a\nb\nc\nd\ne\nf\ng\nh\n", &window).unwrap(),
            b"a\nb\nc\nd\nnew\ne\nf\ng\nh\n"
        );
    }
}
