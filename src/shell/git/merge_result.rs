//! Finds the commit that a merge, rebase or pick ended at, if the repository still has it.

use super::Git;
use crate::base::limits::HISTORY_COMMITS;
use crate::base::text::pattern;
use crate::git::object::Id;
use crate::git::output::{commits_in, fast_forward_id, made_commits_in, totals_in};
use crate::model::checkout::CommitRef;

/// How many of the upstream's commits are tried as the ends of a fast-forward.
const MOST_RECENT: usize = 30;

impl Git<'_, '_> {
    pub(super) fn result_in_repository(&self) -> Option<CommitRef> {
        let (world, repository) = (self.world(), self.repository()?);
        let during = world.now.started.timestamp() - 1..=world.now.time.timestamp() + 1;
        let head = world.git.id_of(world.git.head);
        let by_output = || {
            let forwarded = fast_forward_id(self.output()).map(str::to_owned);
            let picked = || {
                made_commits_in(self.output())
                    .pop()
                    .map(|logged| logged.id)
                    .filter(|_| !self.shell.record.text.contains("commit"))
            };
            repository.expand_commit(&forwarded.or_else(picked).filter(|_| self.is_only_merge())?)
        };
        let by_reflog = || {
            let log = repository.reflog(&format!("refs/heads/{}", world.git.branch.as_ref()?));
            let start = log
                .iter()
                .rposition(|entry| Some(entry.id) == head)
                .map_or(0, |at| at + 1);
            let mut own = log[start..].iter().filter(|entry| {
                during.contains(&entry.seconds) && entry.message.starts_with(self.name)
            });
            if self.is_only_run() {
                own.next_back()
            } else {
                own.next()
            }
            .map(|entry| entry.id)
            .filter(|&id| repository.commit(id).is_some())
        };
        let is_new = |id: &Id| {
            during.contains(&repository.seconds_of(*id))
                && self.history().known_as(*id) == CommitRef::Real(*id)
                && Some(*id) != head
        };
        let by_log = || {
            let shows_head = self.is_only_merge()
                && pattern!(r"git log(?: --oneline| -n ?\d+| -\d+)* *(?:$|[;&|\n])")
                    .is_match(&self.shell.record.text)
                && !self.shell.record.text.contains("commit");
            repository
                .expand_commit(&commits_in(self.output()).first().filter(|_| shows_head)?.id)
                .filter(is_new)
        };
        let by_parent = || {
            let recent = repository
                .walk(repository.branch_tips())
                .take(HISTORY_COMMITS)
                .take_while(|(_, commit)| commit.committer.seconds >= *during.start());
            let mut merges = recent.filter(|(id, commit)| {
                commit.parents.len() > 1 && commit.parents.first().copied() == head && is_new(id)
            });
            merges
                .next()
                .map(|(id, _)| id)
                .filter(|_| matches!(self.name, "merge" | "pull"))
        };
        by_output()
            .or_else(by_reflog)
            .or_else(by_log)
            .or_else(by_parent)
            .or_else(|| self.fast_forward_by_totals())
            .map(|id| self.history().known_as(id))
    }

    /// The upstream commit of that time, if the totals that git printed are those of a fast-forward
    /// to it. A `| tail` usually cuts off the ids, and leaves the totals.
    fn fast_forward_by_totals(&self) -> Option<Id> {
        let (world, repository) = (self.world(), self.repository()?);
        let printed = *totals_in(self.output()).first()?;
        let name = self.other_side_name()?;
        // The remote's own repository has the branch under its plain name.
        let in_remote = || {
            let branch = match name.split_once('/') {
                Some((_, branch)) => branch,
                None => world.git.branch.as_deref().filter(|_| name == "@{u}")?,
            };
            repository.ref_at(repository.branch_ref(branch)?.0, world.now.time.timestamp())
        };
        let upstream = self.history().resolve(&name);
        let (head, tip) = (
            world.git.id_of(world.git.head)?,
            upstream.map_or_else(in_remote, |found| world.git.id_of(found.commit))?,
        );
        if self.name == "rebase" || !self.is_only_merge() || !repository.contains(tip, head) {
            return None;
        }
        let recent = || {
            let line = repository.first_parents(tip).map(|(id, _)| id);
            line.take(MOST_RECENT)
        };
        let fits = |from: Id, to: Id| repository.has_totals(from, to, printed);
        // A HEAD that was itself picked by its time may really have been older.
        let from_older = || world.git.guessed && recent().any(|older| fits(older, tip));
        let mut newer = recent().take_while(|&id| id != head);
        newer
            .find(|&id| fits(head, id))
            .or_else(|| from_older().then_some(tip))
    }
}
