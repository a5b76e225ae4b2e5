//! Expands globs, over folders that may be known only in part.

use regex::Regex;

use super::state::{ExitStatus, Flow, Shell, Stop, UNLISTED_FILES, Value};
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
    /// Expands one word. `glob` is the same word with its quoted characters escaped.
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
            return Err(Stop::Exit(ExitStatus::Failed));
        }
        if !is_whole && self.assumes_unlisted_files() {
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
}
