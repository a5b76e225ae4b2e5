//! Brace expansion, as in `a{b,c}` and `{1..3}`.

use super::globs::TOO_MANY_WORDS;
use super::state::{Flow, Shell};
use super::word_parts::{Part, Piece};
use crate::base::limits::COMMAND_WORDS;
use crate::base::text::pattern;

impl Shell<'_> {
    /// `a{b,c}` and `{1..3}`.
    pub fn expand_braces(&self, word: Vec<Part>) -> Flow<Vec<Vec<Part>>> {
        let (mut done, mut pending, mut parts) = (Vec::new(), vec![word], 0);
        while let Some(word) = pending.pop() {
            self.budget.tick()?;
            let Some((start, end, alternatives)) =
                (0..word.len()).find_map(|start| group(&word, start))
            else {
                done.push(word);
                continue;
            };
            parts += alternatives.len() * (word.len() - (end - start));
            if parts > 4 * COMMAND_WORDS
                || done.len() + pending.len() + alternatives.len() > COMMAND_WORDS
            {
                return Err(TOO_MANY_WORDS);
            }
            pending.extend(
                alternatives
                    .iter()
                    .rev()
                    .map(|one| [&word[..start], one, &word[end + 1..]].concat()),
            );
        }
        Ok(done)
    }
}

/// The group of alternatives that opens at `start`, if one does, and where it starts and ends.
fn group(word: &[Part], start: usize) -> Option<(usize, usize, Vec<Vec<Part>>)> {
    word[start].as_bare().filter(|text| *text == "{")?;
    let (mut depth, mut alternatives) = (0, vec![Vec::new()]);
    for (end, part) in word.iter().enumerate().skip(start + 1) {
        match part.as_bare() {
            Some("}") if depth == 0 => {
                // bash joins the braces' text to the name of a variable before them.
                let joins_name = word[..start].last().is_some_and(|before| {
                    matches!(before.piece, Piece::Variable(..)) && !before.quoted
                });
                let alternatives = if alternatives.len() > 1 {
                    alternatives
                } else {
                    sequence(&alternatives[0])?
                };
                return Some((
                    start,
                    end,
                    if joins_name { unknown() } else { alternatives },
                ));
            }
            Some(",") if depth == 0 => alternatives.push(Vec::new()),
            text => {
                depth += i32::from(text == Some("{")) - i32::from(text == Some("}"));
                alternatives.last_mut()?.push(part.clone());
            }
        }
    }
    None
}

fn unknown() -> Vec<Vec<Part>> {
    vec![vec![Part {
        piece: Piece::Unknown,
        quoted: false,
    }]]
}

fn sequence(parts: &[Part]) -> Option<Vec<Vec<Part>>> {
    let text = parts
        .iter()
        .filter_map(Part::as_bare)
        .find(|text| text.contains(".."))?;
    let Some((_, [first, last])) = pattern!(r"^([0-9]{1,9})\.\.([0-9]{1,9})$")
        .captures(text)
        .filter(|_| parts.len() == 1)
        .map(|found| found.extract())
    else {
        return pattern!(r"^-?\w*\.\.-?\w*(\.\.-?\d+)?$")
            .is_match(text)
            .then(unknown);
    };
    let is_padded = [first, last]
        .iter()
        .any(|end| end.len() > 1 && end.starts_with('0'));
    let width = if is_padded {
        first.len().max(last.len())
    } else {
        0
    };
    let (first, last): (i64, i64) = (first.parse().ok()?, last.parse().ok()?);
    let numbers = (0..=(last - first).abs())
        .take(COMMAND_WORDS + 1)
        .map(|step| first + step * (last - first).signum());
    Some(
        numbers
            .map(|number| vec![Part::bare(format!("{number:0width$}"))])
            .collect(),
    )
}
