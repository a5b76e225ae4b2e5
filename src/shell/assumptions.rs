//! What no record tells of the machine: its shell, its locale and what its folders hold.
//!
//! Each is asked only where the answer would change something, since each may double the courses.

use super::state::{Dialect, Shell};

#[derive(Default)]
pub struct Assumptions {
    zsh: Option<bool>,
    c_locale: Option<bool>,
    skips_punctuation: Option<bool>,
    folders_are_whole: Option<bool>,
    folders_ascend: Option<bool>,
    /// The command read a file whose line endings are assumed, so those that it writes are too.
    line_endings: bool,
}

impl Assumptions {
    pub fn note_assumed_line_endings(&mut self) {
        self.line_endings = true;
    }

    pub fn has_assumed_line_endings(&self) -> bool {
        self.line_endings
    }

    /// What has been assumed so far, without asking.
    pub fn lists_backwards(&self) -> bool {
        self.folders_ascend == Some(false)
    }
}

impl Shell<'_> {
    /// One answer holds for a whole course.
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

    /// A folder's order could be any. What comes out the same forwards and backwards is taken not to depend on it.
    pub fn lists_backwards(&mut self) -> bool {
        self.assume(|all| &mut all.folders_ascend);
        self.assumptions.lists_backwards()
    }

    /// Whether folders that are known only in part hold more than we know.
    pub fn has_strangers(&mut self) -> bool {
        self.assume(|all| &mut all.folders_are_whole) != Some(true)
    }

    pub fn sorts_by_bytes(&self) -> bool {
        matches!(self.variable("LC_ALL").text.as_str(), "C" | "POSIX")
    }

    /// Sorts as this course's locale does.
    pub fn collate(&mut self, lines: &mut [String]) {
        lines.sort();
        if is_sorted_everywhere(lines)
            || self.sorts_by_bytes()
            || self.assume(|all| &mut all.c_locale) != Some(false)
        {
            return;
        }
        lines.sort_by_cached_key(|line| collation_key(line, false));
        if !lines.is_sorted_by_key(|line| collation_key(line, true))
            && self.assume(|all| &mut all.skips_punctuation) == Some(true)
        {
            lines.sort_by_cached_key(|line| collation_key(line, true));
        }
    }
}

pub fn is_sorted_everywhere(lines: &[String]) -> bool {
    lines.is_sorted()
        && [true, false]
            .iter()
            .all(|skips| lines.is_sorted_by_key(|line| collation_key(line, *skips)))
}

/// Roughly how an English locale orders text: by letters first, then small before capital. Systems differ on punctuation.
fn collation_key(text: &str, skips_punctuation: bool) -> (Vec<(usize, char)>, Vec<bool>) {
    use unicode_normalization::UnicodeNormalization;
    let rank = |c: char| {
        if c.is_alphanumeric() {
            usize::MAX
        } else {
            " _-,;:!?.'\"()[]{}@*/".find(c).unwrap_or(99)
        }
    };
    let kept = || {
        text.nfd()
            .filter(|c| c.is_alphanumeric() || (c.is_ascii() && !skips_punctuation))
    };
    (
        kept()
            .flat_map(char::to_lowercase)
            .map(|c| (rank(c), c))
            .collect(),
        kept().map(char::is_uppercase).collect(),
    )
}
