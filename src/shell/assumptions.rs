//! Assumptions about the machine that no record settles: its shell, its locale and its folders.
//!
//! We make an assumption only where it changes a result, since each may double the execution paths.

use super::state::{Dialect, Shell};

/// What a locale does with punctuation when it sorts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Punctuation {
    Compared,
    Skipped,
}

#[derive(Default)]
pub struct Assumptions {
    zsh: Option<bool>,
    c_locale: Option<bool>,
    skips_punctuation: Option<bool>,
    folders_are_whole: Option<bool>,
    folders_ascend: Option<bool>,
    /// The command read a file whose line endings are assumed, so those that it writes are too.
    line_endings: bool,
    /// The command ran shell code that we never saw, which may have set any variable.
    unseen_code: bool,
}

impl Assumptions {
    pub fn note_assumed_line_endings(&mut self) {
        self.line_endings = true;
    }

    pub fn has_assumed_line_endings(&self) -> bool {
        self.line_endings
    }

    pub fn note_unseen_code(&mut self) {
        self.unseen_code = true;
    }

    pub fn may_lack_variables(&self) -> bool {
        self.unseen_code
    }

    /// What has been assumed so far, without asking.
    pub fn lists_backwards(&self) -> bool {
        self.folders_ascend == Some(false)
    }
}

impl Shell<'_> {
    /// Makes an assumption on first use, and keeps it for the whole execution path.
    fn assume(&mut self, which: fn(&mut Assumptions) -> &mut Option<bool>) -> Option<bool> {
        if which(&mut self.assumptions).is_none()
            && self.control.effects_ahead()
            && !self.control.is_unsure()
        {
            *which(&mut self.assumptions) = Some(self.choices.choose());
        }
        *which(&mut self.assumptions)
    }

    pub fn is_zsh(&mut self) -> bool {
        match self.scope.dialect {
            Dialect::BashOrZsh => self.assume(|all| &mut all.zsh).unwrap_or(false),
            dialect => dialect == Dialect::Zsh,
        }
    }

    /// A folder may be listed in any order. We try two, forwards and backwards, and trust a result
    /// that is the same in both.
    pub fn lists_backwards(&mut self) -> bool {
        self.assume(|all| &mut all.folders_ascend);
        self.assumptions.lists_backwards()
    }

    /// Whether folders that are known only in part hold more than we know.
    pub fn assumes_unlisted_files(&mut self) -> bool {
        self.assume(|all| &mut all.folders_are_whole) != Some(true)
    }

    pub fn sorts_by_bytes(&self) -> bool {
        matches!(self.variable("LC_ALL").text.as_str(), "C" | "POSIX")
    }

    /// Sorts as this execution path's locale does.
    pub fn collate(&mut self, lines: &mut [String]) {
        lines.sort();
        if is_sorted_everywhere(lines)
            || self.sorts_by_bytes()
            || self.assume(|all| &mut all.c_locale) != Some(false)
        {
            return;
        }
        lines.sort_by_cached_key(|line| collation_key(line, Punctuation::Compared));
        if !lines.is_sorted_by_key(|line| collation_key(line, Punctuation::Skipped))
            && self.assume(|all| &mut all.skips_punctuation) == Some(true)
        {
            lines.sort_by_cached_key(|line| collation_key(line, Punctuation::Skipped));
        }
    }
}

pub fn is_sorted_everywhere(lines: &[String]) -> bool {
    lines.is_sorted()
        && [Punctuation::Skipped, Punctuation::Compared]
            .iter()
            .all(|punctuation| lines.is_sorted_by_key(|line| collation_key(line, *punctuation)))
}

/// Roughly how an English locale orders text: by letters first, then small before capital. Systems
/// differ on punctuation.
fn collation_key(text: &str, punctuation: Punctuation) -> (Vec<(usize, char)>, Vec<bool>) {
    use unicode_normalization::UnicodeNormalization;
    let rank = |c: char| {
        if c.is_alphanumeric() {
            usize::MAX
        } else {
            " _-,;:!?.'\"()[]{}@*/".find(c).unwrap_or(99)
        }
    };
    let kept = || {
        text.nfd().filter(|c| {
            c.is_alphanumeric() || (c.is_ascii() && punctuation == Punctuation::Compared)
        })
    };
    (
        kept()
            .flat_map(char::to_lowercase)
            .map(|c| (rank(c), c))
            .collect(),
        kept().map(char::is_uppercase).collect(),
    )
}
