//! One Edit: bytes and replacements in, bytes or a reason out.

use std::borrow::Cow;

use super::client::Client;
use crate::base::limits::FILE_BYTES;
use crate::base::patch::Hunk;
use crate::base::text::{after_lines, find_all};
use crate::facts::{Edit, Replacement};
use crate::sources::file_tools::{Edited, Misfit};
use crate::sources::text_view;

/// Applies an Edit as each of `clients` would, and lets the recorded diff choose between them.
pub fn apply(bytes: &[u8], edit: &Edit, clients: &[Client]) -> Result<Edited, Misfit> {
    let raw = text_view::decode(bytes);
    let lf = text_view::with_lf(Cow::Borrowed(&raw));
    let is_plain = matches!(lf, Cow::Borrowed(_))
        && !text_view::is_utf16(bytes)
        && edit
            .replacements
            .iter()
            .all(|replacement| !replacement.old.contains(['"', '\'']));
    let mut results = Vec::new();
    for &client in if is_plain { &clients[..1] } else { clients } {
        let (new, ambiguous) = apply_as(client, bytes, &raw, &lf, &edit.replacements)?;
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

/// `raw` is the text of `bytes`, and `lf` is that with LF only.
fn apply_as(
    client: Client,
    bytes: &[u8],
    raw: &str,
    lf: &str,
    replacements: &[Replacement],
) -> Result<(Vec<u8>, bool), Misfit> {
    let mut text = Cow::Borrowed(lf);
    for replacement in replacements {
        text = replace(&text, replacement, client)?.into();
    }
    let (crlf_lines, mut text) = (raw.len() - lf.len(), text.into_owned());
    let is_mixed = crlf_lines > 0 && crlf_lines < lf.matches('\n').count();
    let mut ambiguous = false;
    if is_mixed && client == Client::Late {
        (text, ambiguous) = with_own_endings(raw, &text);
    } else if crlf_lines > 0
        && text_view::is_mostly_crlf(raw)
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
    let places = |needle: &str| find_all(text.as_bytes(), needle.as_bytes());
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

/// The part of `text` that equals `old` when curly quotes count as straight ones.
fn find_ignoring_quote_style<'t>(text: &'t str, old: &str) -> Option<&'t str> {
    if text.is_ascii() && old.is_ascii() || !old.contains(['\'', '"', '‘', '’', '“', '”']) {
        return None;
    }
    let straightened = |text: &str| text.chars().map(straighten_quote).collect::<String>();
    let plain = straightened(text);
    let before = plain[..plain.find(&straightened(old))?].chars().count();
    let mut offsets = text.char_indices().map(|(at, _)| at).chain([text.len()]);
    let start = offsets.nth(before)?;
    Some(&text[start..offsets.nth(old.chars().count() - 1)?])
}

/// `new` with each kind of quote curled that is curly in `matched`.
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
    fn as_utf8(bytes: &[u8]) -> Cow<'_, [u8]> {
        match text_view::is_utf16(bytes) {
            true => text_view::decode(bytes).into_owned().into_bytes().into(),
            false => bytes.into(),
        }
    }
    let (old, new) = (as_utf8(old), as_utf8(new));
    hunks.iter().all(|hunk| {
        has_lines(&old, hunk.old_start, hunk.old_lines())
            && has_lines(&new, hunk.new_start, hunk.new_lines())
    })
}

/// The client's diffs show tabs as spaces, so white space is left out of the comparison.
fn has_lines<'l>(text: &[u8], first: usize, mut expected: impl Iterator<Item = &'l str>) -> bool {
    let start = after_lines(text, first.saturating_sub(1));
    let is_visible = |c: &char| !c.is_whitespace() && *c != text_view::BOM;
    let mut lines = text[start..].split(|&byte| byte == b'\n');
    expected.all(|line| {
        lines.next().is_some_and(|own| {
            own == line.as_bytes()
                || (String::from_utf8_lossy(own).chars().filter(is_visible))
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
