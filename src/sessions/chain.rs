//! The `parentUuid` chain: how much of it a resume would follow, and how to close its breaks.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hasher};

use crate::sources::claude::transcript::conversation::Link;
use crate::sources::claude::transcript::lines::Damage;

/// The parent links of a transcript. It stores only thirteen bytes for each record, since there can
/// be millions.
#[derive(Default)]
pub(super) struct Chain {
    ids: Vec<u64>,
    lines: Vec<u32>,
    is_message: Vec<bool>,
    /// The positions of the messages that start a turn.
    turns: HashSet<usize>,
    /// The parent of each record that does not simply follow the one before it.
    jumps: HashMap<usize, Option<u64>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Assessment {
    /// Messages that a resume would load once the chain is mended.
    pub messages: usize,
    /// Those of them that it would not load now.
    pub lost: usize,
    /// New parents by position among the linked records. `None` makes a root.
    pub relinks: HashMap<usize, Option<usize>>,
}

/// What to do where a turn goes on from an earlier message, and so leaves later ones behind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Forks {
    /// Leave it, since the user may have gone back on purpose.
    Keep,
    /// Put the messages that were left behind back into the conversation.
    Join,
}

fn hash(id: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(id.as_bytes());
    hasher.finish()
}

impl Chain {
    pub fn push(&mut self, line: u64, link: &Link<'_>) {
        let parent = link.parent.map(hash);
        if parent.is_none() || parent != self.ids.last().copied() {
            self.jumps.insert(self.ids.len(), parent);
        }
        if link.starts_turn {
            self.turns.insert(self.ids.len());
        }
        self.ids.push(hash(link.id));
        self.lines.push(line.try_into().unwrap_or(u32::MAX));
        self.is_message.push(link.is_message);
    }

    pub fn assess(&self, damage: &[Damage]) -> Assessment {
        self.assess_with(damage, Forks::Keep)
    }

    pub fn assess_with(&self, damage: &[Damage], forks: Forks) -> Assessment {
        let parents = self.parent_positions();
        let last_message = |readable: &dyn Fn(usize) -> bool| {
            (0..self.ids.len())
                .rev()
                .find(|&at| self.is_message[at] && readable(at))
        };

        // We rescue whole records from a damaged or shared line. The client skips that line.
        let damaged: HashSet<u64> = damage.iter().map(|damage| damage.line).collect();
        let readable = |at: usize| {
            let shared = |other: usize| self.lines.get(other) == Some(&self.lines[at]);
            !damaged.contains(&self.lines[at].into())
                && !shared(at + 1)
                && !shared(at.wrapping_sub(1))
        };
        let mut seen = vec![false; self.ids.len()];
        let mut loaded = 0;
        let mut next = last_message(&readable);
        while let Some(at) = next.filter(|&at| readable(at) && !seen[at]) {
            seen[at] = true;
            loaded += usize::from(self.is_message[at]);
            next = self.parent(at, &parents).flatten();
        }

        let mut assessment = Assessment::default();
        seen.fill(false);
        let mut earliest = usize::MAX;
        let mut next = last_message(&|_| true);
        // The results of parallel calls branch off too, and the client loads those all the same.
        let mut is_at_turn = false;
        while let Some(at) = next {
            seen[at] = true;
            earliest = earliest.min(at);
            assessment.messages += usize::from(self.is_message[at]);
            if self.is_message[at] {
                is_at_turn = self.turns.contains(&at);
            }
            let may_join = forks == Forks::Join && is_at_turn && at == earliest;
            if let Some(tip) = may_join.then(|| self.abandoned_tip(at, &parents)).flatten() {
                assessment.relinks.insert(at, Some(tip));
                next = Some(tip);
                continue;
            }
            next = match self.parent(at, &parents) {
                None => None,
                Some(Some(parent)) if !seen[parent] => Some(parent),
                // The parent is missing or forms a loop. Link to the record before all those
                // visited so far, which cannot form a new loop.
                Some(_) => {
                    assessment.relinks.insert(at, earliest.checked_sub(1));
                    earliest.checked_sub(1)
                }
            };
        }
        assessment.lost = assessment.messages.saturating_sub(loaded);
        assessment
    }

    /// The last message before the record `at`, if it is on another branch from the same parent.
    fn abandoned_tip(&self, at: usize, positions: &HashMap<u64, Option<usize>>) -> Option<usize> {
        let parent = self.parent(at, positions)??;
        let tip = (parent + 1..at).rfind(|&position| self.is_message[position])?;
        let earlier = |&child: &usize| {
            self.parent(child, positions)?
                .filter(|&parent| parent < child)
        };
        let mut ancestors = std::iter::successors(Some(tip), earlier);
        (ancestors.find(|&ancestor| ancestor <= parent) == Some(parent)).then_some(tip)
    }

    /// `None` for a root, `Some(None)` for a parent that is not there.
    fn parent(&self, at: usize, positions: &HashMap<u64, Option<usize>>) -> Option<Option<usize>> {
        match self.jumps.get(&at) {
            None => Some(at.checked_sub(1)),
            Some(parent) => parent.map(|parent| positions[&parent]),
        }
    }

    fn parent_positions(&self) -> HashMap<u64, Option<usize>> {
        let mut positions: HashMap<_, _> = self
            .jumps
            .values()
            .flatten()
            .map(|&parent| (parent, None))
            .collect();
        if !positions.is_empty() {
            for (at, id) in self.ids.iter().enumerate() {
                positions
                    .entry(*id)
                    .and_modify(|position| *position = Some(at));
            }
        }
        positions
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn assess(links: &[(usize, Option<usize>)]) -> Assessment {
        let mut chain = Chain::default();
        for (line, (id, parent)) in (1..).zip(links) {
            let (id, parent) = (id.to_string(), parent.map(|parent| parent.to_string()));
            chain.push(
                line,
                &Link {
                    id: &id,
                    parent: parent.as_deref(),
                    is_message: true,
                    starts_turn: true,
                    sidechain: false,
                },
            );
        }
        chain.assess(&[])
    }

    #[test]
    fn a_missing_record_loses_all_before_it() {
        let found = assess(&[(1, None), (2, Some(1)), (4, Some(3)), (5, Some(4))]);
        assert_eq!(
            found,
            Assessment {
                messages: 4,
                lost: 2,
                relinks: [(2, Some(1))].into()
            }
        );
    }

    #[test]
    fn forks_compaction_and_late_prompts_are_no_breaks() {
        let fork = [(1, None), (2, Some(1)), (3, Some(1))];
        let compacted = [(1, None), (3, Some(2)), (4, None), (5, Some(4))];
        let late_prompt = [(2, Some(1)), (1, None), (3, Some(2))];
        for links in [&fork[..], &compacted, &late_prompt] {
            let found = assess(links);
            assert_eq!((found.lost, found.relinks.len()), (0, 0), "{links:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), ..ProptestConfig::default() })]

        #[test]
        fn any_tangle_is_whole_once_relinked(parents in prop::collection::vec(prop::option::of(0..40usize), 0..30)) {
            let mut links: Vec<_> = parents.into_iter().enumerate().collect();
            let before = assess(&links);
            for (&at, &parent) in &before.relinks {
                links[at].1 = parent;
            }
            prop_assert_eq!(assess(&links), Assessment { messages: before.messages, ..Assessment::default() });
        }
    }
}
