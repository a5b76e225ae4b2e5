//! Measures how much of a change another version of the file still has, by counting lines.
//!
//! Order is ignored, so a block that moved still counts as kept. So are spacing, quotes and
//! separators, which a formatter changes.

use std::collections::HashMap;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;

/// How often each line occurs, by a hash of what matters in it.
#[derive(Clone, Debug, Default)]
pub struct Lines(HashMap<u64, usize, foldhash::fast::RandomState>);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Detail {
    /// Leaves out what a formatter changes, and lines with no letter or digit.
    Wording,
    /// Leaves out only the line ending.
    Exact,
}

impl Lines {
    pub fn of(bytes: &[u8]) -> Self {
        Self::count(bytes, Detail::Wording)
    }

    fn count(bytes: &[u8], detail: Detail) -> Self {
        let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
        let mut counts = HashMap::default();
        let mut kept = Vec::new();
        for line in bytes.split_inclusive(|&byte| byte == b'\n') {
            kept.clear();
            kept.extend_from_slice(line);
            match detail {
                Detail::Wording if !line.iter().any(is_word) => continue,
                Detail::Wording => kept.retain(|byte| {
                    !matches!(
                        byte,
                        b' ' | b'\t' | b'\r' | b'\n' | b'\'' | b'"' | b'`' | b',' | b';'
                    )
                }),
                Detail::Exact => kept.retain(|byte| !matches!(byte, b'\r' | b'\n')),
            }
            *counts
                .entry(FixedState::default().hash_one(&kept))
                .or_default() += 1;
        }
        Self(counts)
    }

    pub fn total(&self) -> usize {
        self.0.values().sum()
    }

    /// The lines that this has more often than `other`.
    pub fn without(&self, other: &Self) -> Self {
        let surplus = |(line, count): (&u64, &usize)| {
            let surplus = count.saturating_sub(other.0.get(line).copied().unwrap_or(0));
            (surplus > 0).then_some((*line, surplus))
        };
        Self(self.0.iter().filter_map(surplus).collect())
    }

    pub fn add(&mut self, other: &Self) {
        for (line, count) in &other.0 {
            *self.0.entry(*line).or_default() += count;
        }
    }

    /// The lines that either has, each as often as the one that has it most.
    fn union(&self, other: &Self) -> Self {
        let mut union = self.clone();
        union.add(&other.without(self));
        union
    }

    fn intersection(&self, other: &Self) -> Self {
        self.without(&self.without(other))
    }
}

/// What became of some work in a later version of its file.
#[derive(Debug)]
pub struct LineChanges {
    /// The lines that the work added, and those of them that the later version lacks.
    pub added: usize,
    pub missing: Lines,
    /// The lines that the work removed, and how many of them the later version has again.
    pub removed: usize,
    pub returned: usize,
    /// The lines of the later version that neither the work nor an earlier version had.
    pub new: usize,
}

impl LineChanges {
    /// The work is whatever sets `work` apart from all of the `earlier` versions.
    pub fn measure(earlier: &[&[u8]], work: &[u8], later: &[u8]) -> Self {
        let by_wording = Self::measure_in(Detail::Wording, earlier, work, later);
        if by_wording.added + by_wording.removed > 0 {
            return by_wording;
        }
        Self::measure_in(Detail::Exact, earlier, work, later)
    }

    fn measure_in(detail: Detail, earlier: &[&[u8]], work: &[u8], later: &[u8]) -> Self {
        let (work, later) = (Lines::count(work, detail), Lines::count(later, detail));
        let earlier = earlier.iter().map(|bytes| Lines::count(bytes, detail));
        let earlier: Vec<Lines> = earlier.collect();
        let combined = |combine: fn(&Lines, &Lines) -> Lines| {
            let all = earlier.iter().cloned().reduce(|a, b| combine(&a, &b));
            all.unwrap_or_default()
        };
        let (in_any, in_all) = (combined(Lines::union), combined(Lines::intersection));
        let (added, removed) = (work.without(&in_any), in_all.without(&work));
        Self {
            added: added.total(),
            missing: added.intersection(&work.without(&later)),
            removed: removed.total(),
            returned: removed.intersection(&later.without(&work)).total(),
            new: later.without(&in_any.union(&work)).total(),
        }
    }

    /// Whether the later version has at least half of the work.
    pub fn keeps_most(&self) -> bool {
        if self.added > 0 {
            self.missing.total() * 2 <= self.added
        } else {
            self.returned * 2 <= self.removed
        }
    }

    /// Whether next to nothing took the place of the work, as in a stub or an older copy.
    pub fn is_unreplaced(&self) -> bool {
        self.new * 4 <= self.missing.total()
    }

    /// Whether most of what the work removed is there again.
    pub fn is_taken_back(&self) -> bool {
        self.returned * 2 > self.removed
    }
}
