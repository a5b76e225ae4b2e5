//! What to search for, and the plain text that a transcript must hold to be worth replaying.

use std::ops::Range;

use anyhow::Result;
use regex::bytes::{Regex, RegexBuilder};
use regex_syntax::hir::{Hir, HirKind};

use crate::base::error::hinted;
use crate::base::text::pattern;
use crate::sources::claude::transcript::hits::{Case, RawPattern};

/// Case matters only if the query has a capital letter.
pub struct Query {
    regex: Regex,
    case: Case,
    /// Every match holds one of these. `None` if no such texts are known.
    required: Option<Vec<String>>,
}

impl Query {
    pub fn literal(text: &str) -> Result<Self> {
        // Text that was pasted from several lines is also to match a file with CRLF.
        let pattern = regex::escape(text).replace('\n', r"\r?\n");
        Self::new(&pattern, smart_case(text), Some(vec![text.to_owned()]))
    }

    pub fn regex(pattern: &str) -> Result<Self> {
        let without_escapes = pattern!(r"\\[pP]\{[^}]*\}|\\.").replace_all(pattern, "");
        let parsed = regex_syntax::parse(pattern).ok();
        let required = parsed.as_ref().and_then(required_texts);
        Self::new(pattern, smart_case(&without_escapes), required)
    }

    fn new(pattern: &str, case: Case, required: Option<Vec<String>>) -> Result<Self> {
        if pattern.is_empty() {
            return Err(hinted(
                "there is no text to search for",
                "give a word that you remember, such as a function's name",
            ));
        }
        let regex = RegexBuilder::new(pattern)
            .case_insensitive(case == Case::Ignored)
            .multi_line(true)
            .crlf(true)
            .build()
            .map_err(|error| {
                hinted(
                    error.to_string(),
                    "leave out --regex to search for the text literally",
                )
            })?;
        Ok(Self {
            regex,
            case,
            required,
        })
    }

    pub fn find(&self, bytes: &[u8], from: usize) -> Option<Range<usize>> {
        Some(self.regex.find_at(bytes, from)?.range())
    }

    /// Matches the raw bytes of every record that holds a match.
    pub fn raw_pattern(&self) -> Result<RawPattern> {
        let anything = [String::new()];
        RawPattern::any_of(self.required.as_deref().unwrap_or(&anything), self.case)
    }
}

fn smart_case(text: &str) -> Case {
    if text.contains(char::is_uppercase) {
        Case::Exact
    } else {
        Case::Ignored
    }
}

/// Texts of which every match holds at least one.
fn required_texts(hir: &Hir) -> Option<Vec<String>> {
    match hir.kind() {
        HirKind::Literal(literal) => Some(vec![String::from_utf8(literal.0.to_vec()).ok()?]),
        HirKind::Capture(capture) => required_texts(&capture.sub),
        HirKind::Repetition(repeated) if repeated.min > 0 => required_texts(&repeated.sub),
        HirKind::Concat(parts) => parts
            .iter()
            .filter_map(required_texts)
            .max_by_key(|texts| texts.iter().map(String::len).min()),
        HirKind::Alternation(choices) => {
            let each: Option<Vec<_>> = choices.iter().map(required_texts).collect();
            Some(each?.concat())
        }
        _ => None,
    }
}
