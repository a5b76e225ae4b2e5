//! Words that stand for several: braces, and globs over folders that may be known only in part.

use regex::Regex;

use super::state::{Flow, Shell, Status, Stop, UNLISTED_FILES, Value};
use super::word_parts::{Part, Piece};
use crate::base::limits::COMMAND_WORDS;
use crate::base::text::pattern;
use crate::facts::reason::GiveUpReason;
use crate::model::tree::HOLE;

pub const TOO_MANY_WORDS: Stop = Stop::GaveUp(GiveUpReason::TooManyWords);

/// A glob as a regular expression without anchors. `*` matches `/` too.
pub fn translate(glob: &str) -> String {
    let tokens = pattern!(r"(?s)\\.|\[[!^]?\]?(?:\[:\w+:\]|\\.|[^\]\\])*\]|.")
        .find_iter(glob)
        .map(|token| token.as_str());
    let in_class = |token: regex::Match<'_>| match token.as_str() {
        plain if plain == "-" || plain.starts_with("[:") => plain.to_owned(),
        other => regex::escape(other.strip_prefix('\\').unwrap_or(other)),
    };
    let translated = tokens.map(|token| match token {
        "*" => ".*".to_owned(),
        "?" => ".".to_owned(),
        _ if token.starts_with('[') && token.len() > 2 => {
            let (negation, members) = if token[1..].starts_with(['!', '^']) {
                ("^", &token[2..])
            } else {
                ("", &token[1..])
            };
            let members = pattern!(r"(?s)\[:\w+:\]|\\.|.").find_iter(&members[..members.len() - 1]);
            format!("[{negation}{}]", members.map(in_class).collect::<String>())
        }
        _ => regex::escape(
            token
                .strip_prefix('\\')
                .filter(|rest| !rest.is_empty())
                .unwrap_or(token),
        ),
    });
    format!("(?s:{})", translated.collect::<String>())
}

pub fn glob(glob: &str) -> Option<Regex> {
    Regex::new(&format!("^{}$", translate(glob))).ok()
}

/// Whether it has a `*`, `?` or `[…]` that is not escaped.
pub fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '['])
        && pattern!(r"(?s)^(?:[^\\*?]|\\.)*?(?:[*?]|\[(?:[^\\]|\\.)+?\])").is_match(text)
}

impl Shell<'_> {
    /// `glob` is the word again, with its quoted characters escaped.
    pub fn expand_glob(&mut self, word: Value, glob: &str) -> Flow<Vec<Value>> {
        let blurred = |mark: char| {
            pattern!(r"\*\*/|\[[^\]]*\]|[*?]+")
                .replace_all(&word.text, mark.to_string())
                .into_owned()
        };
        // A glob in a flag, as in `--include=*.rs`, matches nothing and is passed on as it is.
        if word.text.starts_with('-') {
            return Ok(vec![word]);
        }
        if !self.control.effects_ahead()
            || !word.is_sure()
            || self.scope.cwd.contains(HOLE)
            || (glob.contains("**") && self.is_zsh())
        {
            return Ok(vec![Value::sure(blurred(HOLE))]);
        }
        let (mut found, is_whole) = self.matching_paths(glob)?;
        self.collate(&mut found);
        if found.is_empty()
            && self
                .record
                .output
                .contains(&format!("no matches found: {}", word.text))
        {
            return Err(Stop::Exit(Status::Failed));
        }
        if !is_whole && self.has_strangers() {
            found.insert(0, blurred(UNLISTED_FILES));
            found.push(blurred(UNLISTED_FILES));
        }
        Ok(if found.is_empty() {
            vec![word]
        } else {
            found.into_iter().map(Value::sure).collect()
        })
    }

    /// The known paths that match, and whether there is no sign of others.
    fn matching_paths(&mut self, text: &str) -> Flow<(Vec<String>, bool)> {
        let (mut found, mut is_whole) = (vec![String::new()], true);
        let components: Vec<&str> = text.split('/').collect();
        for (depth, component) in components.iter().enumerate() {
            let is_last = depth + 1 == components.len();
            let separator = if is_last { "" } else { "/" };
            let plain = pattern!(r"\\(.)").replace_all(component, "$1");
            let matcher = is_glob(component).then(|| glob(component)).flatten();
            let mut next = Vec::new();
            for prefix in &found {
                self.budget.step()?;
                let Some(matcher) = &matcher else {
                    let path = self.file(&format!("{prefix}{plain}"));
                    let (entry, is_folder) = (
                        self.entry(
                            &self
                                .world
                                .follow_parent_links(&self.path(&format!("{prefix}{plain}"))),
                        ),
                        self.world.is_folder(&path),
                    );
                    is_whole &=
                        !is_last || entry.exists() || entry.is_absent() || is_folder.is_some();
                    next.extend(
                        (!is_last || entry.exists() || is_folder == Some(true))
                            .then(|| format!("{prefix}{plain}{separator}")),
                    );
                    continue;
                };
                let folder = self.file(if prefix.is_empty() { "." } else { prefix });
                self.pipeline_reads.note_read(&folder, Some(matcher));
                let listing = self.world.list(&folder);
                is_whole &= listing.complete || self.world.is_folder(&folder) == Some(false);
                let is_visible = |name: &str| !name.starts_with('.') || plain.starts_with('.');
                let can_enter = |name: &str| {
                    self.world
                        .is_folder(&self.world.follow_links(&folder.join(name)))
                        == Some(true)
                };
                let names = listing.names.keys().filter(|name| {
                    is_visible(name) && matcher.is_match(name) && (is_last || can_enter(name))
                });
                next.extend(names.map(|name| format!("{prefix}{name}{separator}")));
            }
            if next.len() > COMMAND_WORDS {
                return Err(TOO_MANY_WORDS);
            }
            found = next;
        }
        Ok((found, is_whole))
    }

    /// `a{b,c}` and `{1..3}`.
    pub fn expand_braces(&self, word: Vec<Part>) -> Flow<Vec<Vec<Part>>> {
        let (mut done, mut pending, mut parts) = (Vec::new(), vec![word], 0);
        while let Some(word) = pending.pop() {
            self.budget.check_time()?;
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
