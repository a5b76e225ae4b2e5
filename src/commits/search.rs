//! Tries names, zones and seconds, likeliest first, until a commit hashes to the digits that were
//! shown.

use super::dates::CommitTime;
use crate::git::object::{Commit, Format, Id, Kind, Signature};

/// A commit whose names and times are not yet decided.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Draft {
    pub tree: Id,
    /// The second parent of a merge.
    pub merges: Option<Id>,
    pub message: String,
    /// `None` means the identity that is being tried.
    pub author: Option<String>,
    pub committer: Option<String>,
    /// `None` is the same as `committed`, since git reads the clock once.
    pub authored: Option<CommitTime>,
    pub committed: CommitTime,
}

/// Drafts, oldest first, of which only the last has a known id.
#[derive(Debug, PartialEq, Hash)]
pub struct Chain {
    pub parent: Option<Id>,
    pub drafts: Vec<Draft>,
    /// How many times less likely it is than the likeliest.
    pub odds: i64,
}

/// A name and time zone that the user's machine may have had. `odds` is how many times less likely
/// it is than the likeliest.
#[derive(Clone, Debug, Hash)]
pub struct IdentityCandidate {
    pub who: String,
    pub zone_minutes: i32,
    pub odds: i64,
}

/// The index of the chain that matched, and its commits. `guesses` is the budget for seven digits.
pub fn search(
    format: Format,
    digits: &str,
    chains: &[Chain],
    identities: &[IdentityCandidate],
    guesses: usize,
) -> Option<(usize, Vec<Commit>)> {
    // Each digit makes a false match sixteen times rarer, which allows more guesses. From eight
    // digits on, running time sets the budget.
    let left = match digits.len() {
        ..7 => guesses >> (4 * (7 - digits.len())),
        7 => guesses,
        _ => guesses * 4,
    };
    let mut search = Search {
        format,
        digits,
        left,
        made: Vec::new(),
        tried: 0,
        reach: 0,
    };
    // A commit is made at the start of a call or, after tests or a prompt, at its end. So each
    // round reaches twice as far in from both ends, and less far for what is less likely.
    for round in 0..48 {
        let mut more_to_try = false;
        for (index, chain) in chains.iter().enumerate() {
            let depth = chain.drafts.iter().map(Draft::depth).max().unwrap_or(0);
            for identity in identities {
                let odds = chain.odds * identity.odds;
                (search.tried, search.reach) = ((1 << round) / 2 / odds, (1 << round) / odds);
                more_to_try |= search.reach < depth;
                if search.tried < search.reach.min(depth)
                    && search.extend(chain.parent, &chain.drafts, identity, Prefix::Tried)
                {
                    return Some((index, search.made));
                }
            }
        }
        if !more_to_try || search.left == 0 {
            break;
        }
    }
    None
}

impl Draft {
    /// The reach at which every second has been tried.
    fn depth(&self) -> i64 {
        let depth = |when: CommitTime| {
            let (first, last, _) = when.in_zone(0);
            (last - first) / 2 + 1
        };
        self.authored.map_or(1, depth).max(depth(self.committed))
    }

    /// The likeliest commit, for when no id can be matched. `likeliest` is the second at which git
    /// probably started.
    pub fn best_guess(&self, identity: &IdentityCandidate, likeliest: i64) -> Commit {
        let moment = |when: CommitTime| {
            let (first, last, zone) = when.in_zone(identity.zone_minutes);
            let is_within = (first..=last).contains(&likeliest);
            (if is_within { likeliest } else { first }, zone)
        };
        self.commit(
            None,
            identity,
            moment(self.authored.unwrap_or(self.committed)),
            moment(self.committed),
        )
    }

    fn commit(
        &self,
        parent: Option<Id>,
        identity: &IdentityCandidate,
        authored: (i64, i32),
        committed: (i64, i32),
    ) -> Commit {
        let signature = |who: &Option<String>, (seconds, zone_minutes)| Signature {
            who: who.as_ref().unwrap_or(&identity.who).clone(),
            seconds,
            zone_minutes,
        };
        Commit {
            tree: self.tree,
            parents: parent.into_iter().chain(self.merges).collect(),
            author: signature(&self.author, authored),
            committer: signature(&self.committer, committed),
            message: self.message.clone(),
            signed: false,
        }
    }
}

/// Whether an earlier round already tried the commits of a chain that are fixed so far.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Prefix {
    Tried,
    New,
}

struct Search<'a> {
    format: Format,
    digits: &'a str,
    left: usize,
    made: Vec<Commit>,
    /// How many seconds from each end of the time window the earlier rounds covered. `reach` is the
    /// same for this round.
    tried: i64,
    reach: i64,
}

impl Search<'_> {
    /// Tries each time for the first draft, and recurses into the rest. True once the last id
    /// matches.
    fn extend(
        &mut self,
        parent: Option<Id>,
        drafts: &[Draft],
        identity: &IdentityCandidate,
        prefix: Prefix,
    ) -> bool {
        let Some((draft, rest)) = drafts.split_first() else {
            return false;
        };
        let is_last_choice = rest.is_empty() && draft.authored.is_none();
        let nearest = if is_last_choice && prefix == Prefix::Tried {
            self.tried
        } else {
            0
        };
        // A commit that took its time from the clock is not older than its parent.
        let is_clock =
            |when: CommitTime| matches!(when, CommitTime::Within(first, last) if first < last);
        let earliest = self
            .made
            .last()
            .filter(|_| is_clock(draft.committed))
            .map(|parent| parent.committer.seconds);
        let earliest = earliest.filter(|&seconds| draft.committed.admits(seconds, 0));
        // Only the times differ from one guess to the next, so the rest is built once.
        let mut candidate = None;
        for (committed, inward) in moments(draft.committed, identity, nearest, self.reach) {
            if earliest.is_some_and(|earliest| committed.0 < earliest) {
                continue;
            }
            let authored: Vec<_> = match draft.authored {
                Some(when) => moments(when, identity, 0, self.reach)
                    .take(self.left.max(1))
                    .collect(),
                None => vec![(committed, inward)],
            };
            for (authored, author_inward) in authored {
                let prefix = if inward.max(author_inward) >= self.tried {
                    Prefix::New
                } else {
                    prefix
                };
                if rest.is_empty() && prefix == Prefix::Tried {
                    continue;
                }
                if self.left == 0 {
                    return false;
                }
                self.left -= 1;
                let (commit, text, links) = candidate.get_or_insert_with(|| {
                    let commit = draft.commit(parent, identity, authored, committed);
                    let text = commit.links();
                    let links = text.len();
                    (commit, text, links)
                });
                (commit.author.seconds, commit.author.zone_minutes) = authored;
                (commit.committer.seconds, commit.committer.zone_minutes) = committed;
                text.truncate(*links);
                commit.append_rest(text);
                let id = Id::of(self.format, Kind::Commit, text.as_bytes());
                if rest.is_empty() && !id.starts_with(self.digits) {
                    continue;
                }
                self.made.push(commit.clone());
                if rest.is_empty() || self.extend(Some(id), rest, identity, prefix) {
                    return true;
                }
                self.made.pop();
            }
        }
        false
    }
}

/// Each second and zone that lies `nearest..reach` seconds in from an end, with that distance.
fn moments(
    when: CommitTime,
    identity: &IdentityCandidate,
    nearest: i64,
    reach: i64,
) -> impl Iterator<Item = ((i64, i32), i64)> + use<> {
    let (first, last, zone) = when.in_zone(identity.zone_minutes);
    (nearest..reach.min((last - first) / 2 + 1)).flat_map(move |inward| {
        let from_end = (last - inward > first + inward).then_some(last - inward);
        from_end
            .into_iter()
            .chain([first + inward])
            .map(move |seconds| ((seconds, zone), inward))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn identity(zone_minutes: i32, odds: i64) -> IdentityCandidate {
        IdentityCandidate {
            who: "Dev <dev@example.com>".to_owned(),
            zone_minutes,
            odds,
        }
    }

    fn chain(windows: &[(i64, i64)]) -> Chain {
        let draft = |&(first, last): &(i64, i64)| Draft {
            tree: Id::of(Format::Sha1, Kind::Tree, b""),
            merges: None,
            message: "Work\n".to_owned(),
            author: None,
            committer: None,
            authored: None,
            committed: CommitTime::Within(first, last),
        };
        Chain {
            parent: None,
            drafts: windows.iter().map(draft).collect(),
            odds: 1,
        }
    }

    fn digits(chain: &Chain, seconds: &[i64], zone: i32) -> String {
        let add = |parent, (draft, &seconds): (&Draft, &i64)| {
            let commit = draft.commit(parent, &identity(zone, 1), (seconds, zone), (seconds, zone));
            Some(Id::of(Format::Sha1, Kind::Commit, &commit.to_bytes()))
        };
        chain
            .drafts
            .iter()
            .zip(seconds)
            .fold(None, add)
            .unwrap()
            .short()
    }

    #[test]
    fn every_second_of_a_window_is_tried_exactly_once() {
        let chains = [chain(&[(1000, 1040)])];
        for second in 1000..=1040 {
            let digits = digits(&chains[0], &[second], 0);
            let (_, made) = search(Format::Sha1, &digits, &chains, &[identity(0, 1)], 41).unwrap();
            assert_eq!(made[0].committer.seconds, second);
        }
    }

    #[test]
    fn the_budget_ends_a_search_that_would_succeed() {
        let chains = [chain(&[(1000, 1040)])];
        assert!(
            search(
                Format::Sha1,
                &digits(&chains[0], &[1020], 0),
                &chains,
                &[identity(0, 1)],
                40
            )
            .is_none()
        );
    }

    #[test]
    fn one_id_gives_the_times_of_all_commits_before_it_even_in_an_unlikely_zone() {
        let chains = [chain(&[(10, 16), (12, 19), (30, 31)])];
        for seconds in [[13, 13, 31], [10, 19, 30], [16, 17, 30]] {
            let identities = [identity(0, 1), identity(345, 128)];
            let (_, made) = search(
                Format::Sha1,
                &digits(&chains[0], &seconds, 345),
                &chains,
                &identities,
                2000,
            )
            .unwrap();
            assert_eq!(
                made.iter()
                    .map(|commit| commit.committer.seconds)
                    .collect::<Vec<_>>(),
                seconds
            );
        }
    }
}
