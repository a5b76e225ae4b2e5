//! Guesses which snapshot someone who has lost work wants. The newest may show only the loss.

use chrono::TimeDelta;

use super::cause::Cause;
use super::store::Snapshot;
use crate::salvage::uncommitted_work;

/// A loss that is this much older than the newest snapshot is probably not the one that the user
/// wants to undo.
const RECENT: TimeDelta = TimeDelta::days(1);

impl Snapshot {
    /// The one to offer first among `snapshots`, which are sorted newest first.
    pub fn likeliest(snapshots: &[Self]) -> Option<&Self> {
        let mut offers: Vec<&Self> = Self::by_worktree(snapshots)
            .iter()
            .map(|own| before_the_loss(own))
            .collect();
        offers.sort_by_key(|offer| std::cmp::Reverse(offer.time));
        let newest = snapshots.first()?.time;
        let shows_loss = |offer: &Self| {
            (offer.vanished || offer.precedes_command()) && newest - offer.time < RECENT
        };
        offers
            .into_iter()
            .min_by_key(|offer| (!offer.holds_work(), !shows_loss(offer)))
    }

    /// The snapshots of each worktree, in the order that they come in.
    pub fn by_worktree<'a>(snapshots: impl IntoIterator<Item = &'a Self>) -> Vec<Vec<&'a Self>> {
        let mut groups: Vec<Vec<&Self>> = Vec::new();
        for snapshot in snapshots {
            let is_own = |other: &Self| {
                (&other.worktree, other.vanished) == (&snapshot.worktree, snapshot.vanished)
            };
            match groups.iter_mut().find(|group| is_own(group[0])) {
                Some(group) => group.push(snapshot),
                None => groups.push(vec![snapshot]),
            }
        }
        groups
    }

    /// The command that was about to discard work when this was taken.
    pub fn next_command(&self) -> Option<String> {
        match Cause::from_stored(&self.cause)? {
            Cause::Before(command) => Some(command),
            _ => None,
        }
    }

    fn precedes_command(&self) -> bool {
        self.next_command().is_some()
    }

    fn holds_more_than(&self, other: &Self) -> bool {
        self.contents.changes() > other.contents.changes()
            || self.contents.commits > other.contents.commits
    }

    /// Whether restoring this one instead of `later` would miss none of its work.
    fn covers(&self, later: &Self) -> bool {
        let work = |snapshot: &Self| uncommitted_work(&snapshot.bundle.to_path()).ok();
        self.contents.commits >= later.contents.commits
            && work(self)
                .zip(work(later))
                .is_some_and(|(own, later)| own.is_superset(&later))
    }

    fn holds_work(&self) -> bool {
        self.contents.changes() > 0 || (self.precedes_command() && self.contents.commits > 0)
    }
}

/// Chooses among one worktree's snapshots, of which there is at least one.
fn before_the_loss<'a>(own: &[&'a Snapshot]) -> &'a Snapshot {
    // The commits of a vanished worktree may be gone too, and an older snapshot would lack some.
    let lacks_commits =
        |older: &&Snapshot| own[0].vanished && older.contents.commits < own[0].contents.commits;
    let own = &own[..own.iter().position(lacks_commits).unwrap_or(own.len())];
    let mut own = &own[own
        .iter()
        .position(|snapshot| snapshot.holds_work())
        .unwrap_or(0)..];
    let lost_more = |earlier: &Snapshot, later: &Snapshot| {
        earlier.precedes_command() && earlier.holds_more_than(later)
    };
    // The state at the end of the last turn is still on the disk, so offer the one before the
    // destructive command.
    if matches!(own, [last, earlier, ..] if !last.vanished && !last.precedes_command() && lost_more(earlier, last))
    {
        own = &own[1..];
    }
    // Successive commands, such as `reset --hard` and `clean`, each discard a part of the work. Go
    // back to before the first of them.
    let earlier = own
        .windows(2)
        .take_while(|pair| pair[1].covers(pair[0]))
        .map(|pair| pair[1]);
    earlier.fold(own[0], |best, earlier| {
        if lost_more(earlier, best) {
            earlier
        } else {
            best
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::salvage::Contents;

    /// Each row, newest first, is the worktree, its age in hours, the cause, the changes and the
    /// commits.
    fn offered(rows: &[(&str, i64, &str, usize, usize)]) -> usize {
        let snapshot = |(at, &(worktree, hours, cause, untracked, commits)): (
            usize,
            &(&str, i64, &str, _, _),
        )| Snapshot {
            id: at.to_string(),
            time: chrono::DateTime::UNIX_EPOCH - TimeDelta::hours(hours),
            worktree: worktree.into(),
            vanished: worktree == "gone",
            cause: cause.to_owned(),
            complete: true,
            contents: Contents {
                untracked,
                commits,
                ..Contents::default()
            },
            bundle: Default::default(),
            restore_command: String::new(),
        };
        let snapshots: Vec<_> = rows.iter().enumerate().map(snapshot).collect();
        Snapshot::likeliest(&snapshots).unwrap().id.parse().unwrap()
    }

    #[test]
    fn the_state_before_a_loss_is_offered() {
        assert_eq!(
            offered(&[("w", 0, "turn", 1, 0), ("w", 1, "before reset", 5, 0)]),
            1
        );
        assert_eq!(
            offered(&[
                ("w", 0, "turn", 0, 1),
                ("w", 1, "before reset", 0, 4),
                ("w", 2, "turn", 9, 3)
            ]),
            1
        );
        assert_eq!(
            offered(&[("w", 0, "turn", 0, 1), ("w", 1, "turn", 5, 1)]),
            1
        );
        assert_eq!(
            offered(&[("w", 0, "turn", 6, 0), ("w", 1, "before rm", 5, 0)]),
            0
        );
    }

    #[test]
    fn a_worktree_that_just_vanished_comes_before_one_that_is_still_there() {
        assert_eq!(
            offered(&[("w", 0, "turn", 1, 0), ("gone", 1, "turn", 3, 0)]),
            1
        );
        assert_eq!(
            offered(&[("w", 0, "turn", 1, 0), ("gone", 48, "turn", 3, 0)]),
            0
        );
    }

    #[test]
    fn the_last_commits_of_a_vanished_worktree_are_not_passed_over() {
        assert_eq!(
            offered(&[("gone", 0, "turn", 0, 1), ("gone", 1, "before rm", 3, 0)]),
            0
        );
    }
}
