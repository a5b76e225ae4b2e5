//! A file known only by some of its lines.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::base::limits::FILE_BYTES;
use crate::base::patch::Hunk;
use crate::base::text::grouped;
use crate::facts::{Replacement, Window};

#[derive(Clone, Debug, Default)]
pub struct Fragments {
    /// By line number, from 1.
    lines: BTreeMap<usize, Arc<str>>,
    /// Counts the empty line after a final newline.
    total: Option<usize>,
    /// Edits that fell outside the known lines.
    pub unapplied: Vec<Replacement>,
    /// The file has changed in an unknown way, so these lines cannot be joined with later ones.
    outdated: bool,
}

impl Fragments {
    pub fn outdated(self: &Arc<Self>) -> Arc<Self> {
        let mut outdated = self.clone();
        if !self.outdated {
            Arc::make_mut(&mut outdated).outdated = true;
        }
        outdated
    }

    pub fn add(&mut self, window: &Window) {
        let seen = || {
            (window.start..)
                .zip(&window.lines)
                .filter_map(|(number, line)| Some((number, line.as_deref()?)))
        };
        let contradicts = seen().any(|(number, line)| {
            self.lines
                .get(&number)
                .is_some_and(|known| **known != *line)
        }) || self
            .total
            .zip(window.total)
            .is_some_and(|(known, now)| known != now);
        if self.outdated || contradicts {
            *self = Self {
                unapplied: std::mem::take(&mut self.unapplied),
                ..Self::default()
            };
        }
        self.lines
            .extend(seen().map(|(number, line)| (number, line.into())));
        self.total = window.total.or(self.total);
    }

    /// The whole text, once every line is known.
    pub fn whole(&self) -> Option<String> {
        let total = self.total.filter(|_| !self.outdated)?;
        (self.lines.len() == total && self.lines.keys().next_back() == Some(&total)).then(|| {
            self.lines
                .values()
                .map(|line| &**line)
                .collect::<Vec<_>>()
                .join("\n")
        })
    }

    /// Whether `text` has every line that is still known.
    pub fn fit(&self, text: &str) -> bool {
        let lines: Vec<&str> = text.split('\n').collect();
        let has = |(number, line): (&usize, &Arc<str>)| {
            lines
                .get(number - 1)
                .is_some_and(|own| *own == line.trim_start_matches('\u{feff}'))
        };
        self.outdated
            || (self.total.is_none_or(|total| total == lines.len()) && self.lines.iter().all(has))
    }

    /// Each run of consecutive lines: its first number, its length and its text.
    fn runs(&self) -> Vec<(usize, usize, String)> {
        let lines: Vec<(&usize, &Arc<str>)> = self.lines.iter().collect();
        let run = |run: &[(&usize, &Arc<str>)]| {
            (
                *run[0].0,
                run.len(),
                run.iter()
                    .map(|line| &**line.1)
                    .collect::<Vec<_>>()
                    .join("\n"),
            )
        };
        lines.chunk_by(|a, b| a.0 + 1 == *b.0).map(run).collect()
    }

    /// Applies one replacement where its text is known. `edit` gives a run's new text, if it
    /// matches there.
    pub fn replace(
        &mut self,
        replacement: &Replacement,
        hunks: &[Hunk],
        edit: impl Fn(&str) -> Option<String>,
    ) {
        let keeps_lines = !replacement.old.contains('\n')
            && !replacement.new.contains('\n')
            && !replacement.new.is_empty();
        // Removing text also removes the newline after it, and a run does not hold its last one.
        let is_clear =
            |text: &str| !replacement.new.is_empty() || !text.ends_with(&replacement.old);
        let runs = self.runs();
        let mut size: usize = runs.iter().map(|run| run.2.len()).sum();
        let edited = runs
            .iter()
            .filter(|run| is_clear(&run.2))
            .filter_map(|run| Some((run, edit(&run.2)?)));
        let edited = edited.map_while(|((start, length, old), new)| {
            size = size - old.len() + new.len();
            (size <= FILE_BYTES).then_some((*start, *length, new))
        });
        let edited: Vec<_> = edited
            .take(if replacement.everywhere {
                usize::MAX
            } else {
                1
            })
            .collect();
        let is_too_large = size > FILE_BYTES;
        if !edited.is_empty() && !is_too_large && (keeps_lines || !replacement.everywhere) {
            for (start, length, text) in edited {
                self.splice(
                    start,
                    length,
                    text.split('\n').map(|line| Some(line.into())).collect(),
                );
            }
            return;
        }
        self.unapplied.push(replacement.clone());
        self.outdated |= is_too_large || (hunks.is_empty() && !keeps_lines);
        hunks.iter().rev().for_each(|hunk| self.follow(hunk));
    }

    /// Renumbers the known lines as a hunk requires. The text of the hunk is not used, since it
    /// shows tabs as spaces.
    fn follow(&mut self, hunk: &Hunk) {
        let start = hunk.old_start.max(1);
        let (mut old, mut new) = (start, Vec::new());
        for line in &hunk.lines {
            match line.bytes().next() {
                Some(b' ') => new.push(self.lines.get(&old).cloned()),
                Some(b'+') => new.push(None),
                Some(b'\\') => self.total = None,
                _ => {}
            }
            old += usize::from(line.starts_with([' ', '-']));
        }
        self.splice(start, old - start, new);
    }

    fn splice(&mut self, start: usize, length: usize, new: Vec<Option<Arc<str>>>) {
        let after = self.lines.split_off(&start).split_off(&(start + length));
        let added = new.len();
        self.lines.extend(
            (start..)
                .zip(new)
                .filter_map(|(number, line)| Some((number, line?))),
        );
        self.lines.extend(
            after
                .into_iter()
                .map(|(number, line)| (number + added - length, line)),
        );
        self.total = self
            .total
            .and_then(|total| (total + added).checked_sub(length));
    }

    /// Keeps text that was added to the end of a file whose start is not known.
    pub fn append(&mut self, text: &str) {
        self.total = None;
        self.unapplied.push(Replacement {
            new: text.to_owned(),
            ..Replacement::default()
        });
    }

    /// Whether the known lines show the file as it is, with no change or edit that they lack.
    pub fn is_current(&self) -> bool {
        !self.outdated && self.unapplied.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty() && self.unapplied.is_empty()
    }

    pub fn known_lines(&self) -> usize {
        self.lines.len()
    }

    pub fn describe(&self) -> String {
        let seen = grouped(self.lines.len());
        match self.total {
            _ if self.lines.is_empty() => {
                "only edits to it were recorded, never the whole file".to_owned()
            }
            Some(total) if total > self.lines.len() => {
                format!("{seen} of {} lines were recorded", grouped(total - 1))
            }
            _ => format!("{seen} of its lines were recorded"),
        }
    }

    /// The known lines with the gaps marked, then the edits that could not be applied.
    pub fn render(&self) -> String {
        let mut text = String::from(if self.outdated {
            "[ccrecover: the file changed after these lines were seen]\n"
        } else {
            ""
        });
        let mut next = 1;
        for (start, length, run) in self.runs() {
            if start > next {
                text += &format!(
                    "[ccrecover: lines {next} to {} were never seen]\n",
                    start - 1
                );
            }
            text += &format!("{run}\n");
            next = start + length;
        }
        if self.total.is_none_or(|total| total >= next) {
            text += &format!("[ccrecover: from line {next} on, nothing was seen]\n");
        }
        for Replacement { old, new, .. } in &self.unapplied {
            text += &match old.as_str() {
                "" => format!("\n[ccrecover: this was appended]\n{new}"),
                _ => format!(
                    "\n[ccrecover: an edit that could not be applied replaced]\n{old}\n[ccrecover: with]\n{new}\n"
                ),
            };
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn window(start: usize, lines: &[&str], total: usize) -> Window {
        Window {
            start,
            lines: lines.iter().map(|line| Some(line.to_string())).collect(),
            total: Some(total),
        }
    }

    #[test]
    fn windows_join_across_an_edit_that_adds_a_line() {
        let mut fragments = Fragments::default();
        fragments.add(&window(1, &["a", "b"], 4));
        let replacement = Replacement {
            old: "b".into(),
            new: "b\nb2".into(),
            ..Replacement::default()
        };
        fragments.replace(&replacement, &[], |run| Some(run.replace('b', "b\nb2")));
        assert_eq!(fragments.whole(), None);
        fragments.add(&window(4, &["c", ""], 5));
        assert_eq!(fragments.whole().unwrap(), "a\nb\nb2\nc\n");
    }

    #[test]
    fn windows_from_before_an_unknown_change_are_not_joined() {
        let mut fragments = Fragments::default();
        fragments.add(&window(1, &["a"], 2));
        fragments = Arc::unwrap_or_clone(Arc::new(fragments).outdated());
        fragments.add(&window(2, &["b"], 2));
        assert_eq!(fragments.whole(), None);
    }
}
