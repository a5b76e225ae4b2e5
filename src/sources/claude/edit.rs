//! One Edit: bytes and replacements in, bytes or a reason out.

use std::borrow::Cow;

use memchr::memmem;

use super::client::Client;
use crate::base::limits::FILE_BYTES;
use crate::base::patch::Hunk;
use crate::base::text::after_lines;
use crate::facts::{Edit, Replacement};
use crate::sources::file_tools::{Edited, Misfit};
use crate::sources::text_view;

/// Applies an Edit as each of `clients` would, and lets the recorded diff choose between them.
pub fn apply(bytes: &[u8], edit: &Edit, clients: &[Client]) -> Result<Edited, Misfit> {
    let is_plain = memchr::memchr(b'\r', bytes).is_none()
        && !text_view::is_utf16(bytes)
        && edit
            .replacements
            .iter()
            .all(|replacement| !replacement.old.contains(['"', '\'']));
    let mut results = Vec::new();
    for &client in if is_plain { &clients[..1] } else { clients } {
        let (new, ambiguous) = apply_as(client, bytes, &edit.replacements)?;
        let fits_hunks = hunks_fit(bytes, &new, &edit.hunks);
        results.push(Edited {
            bytes: new,
            fits_hunks,
            ambiguous,
        });
    }
    let mut best = results.swap_remove(
        results
            .iter()
            .position(|result| result.fits_hunks)
            .unwrap_or(0),
    );
    best.ambiguous |= results
        .iter()
        .any(|other| other.fits_hunks == best.fits_hunks && other.bytes != best.bytes);
    Ok(best)
}

fn apply_as(
    client: Client,
    bytes: &[u8],
    replacements: &[Replacement],
) -> Result<(Vec<u8>, bool), Misfit> {
    let raw = text_view::decode(bytes);
    let lf = text_view::with_lf(Cow::Borrowed(&raw));
    let mut text = Cow::Borrowed(&*lf);
    for replacement in replacements {
        text = replace(&text, replacement, client)?.into();
    }
    let (crlf_lines, mut text) = (raw.len() - lf.len(), text.into_owned());
    let is_mixed = crlf_lines > 0 && crlf_lines < lf.matches('\n').count();
    let mut ambiguous = false;
    if is_mixed && client == Client::Late {
        (text, ambiguous) = with_own_endings(&raw, &text);
    } else if crlf_lines > 0
        && text_view::is_mostly_crlf(&raw)
        && !(client == Client::Early && text_view::is_utf16(bytes))
    {
        text = text.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    Ok((text_view::encode(text, bytes), ambiguous))
}

/// Gives each line of `text` the ending that it had in `raw`. True if some line is new, so that its
/// ending is a guess.
fn with_own_endings(raw: &str, text: &str) -> (String, bool) {
    let (old, new): (Vec<&str>, Vec<&str>) = (
        raw.split_inclusive('\n').collect(),
        text.split_inclusive('\n').collect(),
    );
    let bare = |line: &str| line.trim_end_matches(['\r', '\n']).to_owned();
    let same_start = old
        .iter()
        .zip(&new)
        .take_while(|(old, new)| bare(old) == bare(new))
        .count();
    let mostly_crlf = text_view::mostly_crlf(raw);
    let with_ending = |(index, line): (usize, &&str)| {
        let own = if index < same_start {
            index
        } else {
            (index + old.len())
                .saturating_sub(new.len())
                .max(same_start)
        };
        let is_crlf = old
            .get(own)
            .map_or(mostly_crlf, |old| old.ends_with("\r\n"));
        if is_crlf {
            line.replace('\n', "\r\n")
        } else {
            (*line).to_owned()
        }
    };
    let changed = old
        .iter()
        .zip(&new)
        .filter(|(old, new)| bare(old) != bare(new))
        .count();
    (
        new.iter().enumerate().map(with_ending).collect(),
        old.len() != new.len() || changed > 1,
    )
}

/// One replacement in text that has LF only.
pub fn replace(text: &str, replacement: &Replacement, client: Client) -> Result<String, Misfit> {
    let Replacement {
        old,
        new,
        everywhere,
        ..
    } = replacement;
    if old.is_empty() {
        return if text.trim().is_empty() {
            Ok(new.clone())
        } else {
            Err(Misfit::NotFound)
        };
    }
    let places = |needle: &str| memmem::find_iter(text.as_bytes(), needle).collect::<Vec<_>>();
    let (mut matched, mut found, mut new) = (
        Cow::Borrowed(old.as_str()),
        places(old),
        Cow::Borrowed(new.as_str()),
    );
    if found.is_empty() {
        let named = replacement
            .matched
            .as_deref()
            .filter(|matched| !matched.is_empty() && text.contains(matched));
        matched = named
            .or_else(|| find_ignoring_quote_style(text, old))
            .ok_or(Misfit::NotFound)?
            .into();
        found = places(&matched);
        if client > Client::Early {
            new = curl_quotes(&new, &matched).into();
        }
    }
    if found.len() > 1 && !everywhere {
        return Err(Misfit::Ambiguous);
    }
    // Removing text takes the newline after it too.
    if new.is_empty() && !matched.ends_with('\n') && text.contains(&format!("{matched}\n")) {
        matched.to_mut().push('\n');
        found = places(&matched);
    }
    let length = text.len() - found.len() * matched.len() + found.len().saturating_mul(new.len());
    if length > FILE_BYTES {
        return Err(Misfit::TooLarge);
    }
    let (mut result, mut done) = (String::with_capacity(length), 0);
    for at in found {
        result += &text[done..at];
        result += &new;
        done = at + matched.len();
    }
    Ok(result + &text[done..])
}

fn straighten_quote(c: char) -> char {
    match c {
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        _ => c,
    }
}

/// The part of `text` that equals `old` when curly quotes count as straighten_quote ones.
fn find_ignoring_quote_style<'t>(text: &'t str, old: &str) -> Option<&'t str> {
    let straightened = |text: &str| text.chars().map(straighten_quote).collect::<String>();
    let plain = straightened(text);
    let before = plain[..plain.find(&straightened(old))?].chars().count();
    let mut offsets = text.char_indices().map(|(at, _)| at).chain([text.len()]);
    let start = offsets.nth(before)?;
    Some(&text[start..offsets.nth(old.chars().count() - 1)?])
}

/// `new` with each kind of quote curl_quotes that is curly in `matched`.
fn curl_quotes(new: &str, matched: &str) -> String {
    let (doubles, singles) = (matched.contains(['“', '”']), matched.contains(['‘', '’']));
    let before = std::iter::once(' ').chain(new.chars());
    let curl = |(c, before): (char, char)| match (c, " \t\n\r([{—–".contains(before)) {
        ('"', true) if doubles => '“',
        ('"', false) if doubles => '”',
        ('\'', true) if singles => '‘',
        ('\'', false) if singles => '’',
        _ => c,
    };
    new.chars().zip(before).map(curl).collect()
}

pub fn hunks_fit(old: &[u8], new: &[u8], hunks: &[Hunk]) -> bool {
    hunks.is_empty() || {
        let (old, new) = (text_view::decode(old), text_view::decode(new));
        hunks.iter().all(|hunk| {
            has_lines(&old, hunk.old_start, hunk.old_lines())
                && has_lines(&new, hunk.new_start, hunk.new_lines())
        })
    }
}

/// The client's diffs show tabs as spaces, so white space is left out of the comparison.
fn has_lines<'l>(text: &str, first: usize, mut expected: impl Iterator<Item = &'l str>) -> bool {
    let start = after_lines(text.as_bytes(), first.saturating_sub(1));
    let is_visible = |c: &char| !c.is_whitespace() && *c != text_view::BOM;
    let mut lines = text[start..].split('\n');
    expected.all(|line| {
        lines.next().is_some_and(|own| {
            own.chars()
                .filter(is_visible)
                .eq(line.chars().filter(is_visible))
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(
        bytes: &str,
        old: &str,
        new: &str,
        clients: &[Client],
    ) -> Result<(String, bool), Misfit> {
        let replacements = vec![Replacement {
            old: old.into(),
            new: new.into(),
            ..Replacement::default()
        }];
        let edited = apply(
            bytes.as_bytes(),
            &Edit {
                replacements,
                ..Edit::default()
            },
            clients,
        )?;
        Ok((String::from_utf8(edited.bytes).unwrap(), edited.ambiguous))
    }

    #[test]
    fn text_must_match_exactly_once() {
        assert_eq!(
            edit("a a", "a", "b", &[Client::Late]),
            Err(Misfit::Ambiguous)
        );
        assert_eq!(
            edit("a a", "c", "b", &[Client::Late]),
            Err(Misfit::NotFound)
        );
    }

    #[test]
    fn removing_text_takes_the_newline_even_in_mid_line() {
        assert_eq!(
            edit("a b\nc\n", "b", "", &[Client::Late]).unwrap().0,
            "a c\n"
        );
    }

    #[test]
    fn mixed_endings_are_kept_only_by_late_clients() {
        let mixed = "a\r\nb\r\nc\n";
        assert_eq!(
            edit(mixed, "b", "B", &[Client::Late]).unwrap(),
            ("a\r\nB\r\nc\n".into(), false)
        );
        assert_eq!(
            edit(mixed, "b", "B", &[Client::Middle]).unwrap(),
            ("a\r\nB\r\nc\r\n".into(), false)
        );
        assert!(
            edit(mixed, "b", "B", &[Client::Middle, Client::Late])
                .unwrap()
                .1
        );
    }

    #[test]
    fn only_the_kinds_of_quote_that_matched_are_curled() {
        let edited = edit("é “x” y", "\"x\"", "(\"it's\")", &[Client::Middle])
            .unwrap()
            .0;
        assert_eq!(edited, "é (“it's”) y");
        assert_eq!(
            edit("“x”", "\"x\"", "\"y\"", &[Client::Early]).unwrap().0,
            "\"y\""
        );
    }
}
