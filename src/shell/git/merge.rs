//! `git merge`, `pull`, `rebase`, `cherry-pick`, `revert` and `am`.
//!
//! The result comes from the repository if it has it. Else it is worked out where both sides are at
//! hand, and else whatever may have changed is doubted.

use std::collections::BTreeSet;

use super::Git;
use super::message::cleaned;
use super::rev_parse::Resolved;
use crate::base::limits::HISTORY_COMMITS;
use crate::base::paths::AbsPath;
use crate::base::text::{among, pattern};
use crate::git::object::{Id, subject};
use crate::git::output::{commits_in, made_commits_in};
use crate::model::checkout::{CommitIndex, CommitRef, Interrupted, SessionCommit};
use crate::model::tree::{HOLE, Tree};
use crate::shell::state::{OK, Status};

/// Where a merge or a series of picks ends.
struct Plan {
    tip: CommitRef,
    conflicts: BTreeSet<AbsPath>,
}

impl Git<'_, '_> {
    pub(super) fn integrate(&mut self) -> Status {
        let refusals = pattern!(
            r"would be overwritten by (?:merge|checkout):|^error: (?:cannot (?:rebase|pull with rebase)|\w+ is not possible because you have unmerged|your local changes would be overwritten|no cherry-pick or revert in progress|commit \w+ is a merge)|not something we can merge|^There is no tracking information|^fatal: (?:Not possible to fast-forward|Need to specify how to reconcile|refusing to merge unrelated|invalid upstream|[Nn]o rebase in progress|There is no merge|You have not concluded your merge|It seems that there is already a rebase|couldn't find remote ref)|^You must edit all merge conflicts"
        );
        let cannot_fetch = pattern!(r"^fatal: (?:Could not read from remote|unable to access)");
        let cannot_find = pattern!(r"^fatal: bad (?:revision|object)");
        if self.was_refused(refusals)
            || (self.name == "pull" && self.was_refused(cannot_fetch))
            || (among(self.name, "cherry-pick revert") && self.was_refused(cannot_find))
        {
            return Status::Failed;
        }
        if self.flags.has("--abort") {
            return self.abort();
        }
        if self.flags.has("--continue --skip") {
            return self.resume();
        }
        if self.flags.has("--quit --show-current-patch --edit-todo") {
            return OK;
        }
        if let Some(branch) = self.flags.operands.get(1).filter(|_| self.name == "rebase")
            && self.world().git.branch.as_ref() != Some(branch)
        {
            let target = self.resolve_or_stand_in(branch).commit;
            self.shell.world.git.change_branch(Some(branch.clone()));
            self.go_to(target);
        }
        let is_current = pattern!(r"(?m)^(?:Already up.to.date|Current branch \S+ is up to date)")
            .is_match(self.output());
        if is_current && self.is_only_merge() {
            return OK;
        }
        self.bring_in()
    }

    fn bring_in(&mut self) -> Status {
        let (start, stopped) = (self.world().git.head, self.said_conflict());
        let is_uncommitted = self.flags.has("--squash --no-commit")
            || (self.flags.has("-n") && among(self.name, "cherry-pick revert"));
        let commits = self.world().git.next_commit_index();
        let found = self
            .result_in_repository()
            .filter(|_| !stopped && !is_uncommitted);
        let mut plan = found
            .map(|tip| Plan {
                tip,
                conflicts: BTreeSet::new(),
            })
            .or_else(|| self.plan())
            .unwrap_or_else(|| self.unknown_plan());
        let says_done = pattern!(r"(?m)^(?:Merge made by|Successfully rebased|Fast-forward)")
            .is_match(self.output());
        if self.stderr_not_recorded()
            && !stopped
            && !says_done
            && self.would_overwrite(plan.tip)
            && !self.flags.has("--autostash")
        {
            self.shell.world.git.forget_commits_from(commits);
            return Status::Failed;
        }
        let stopped = (stopped && (self.is_only_merge() || !plan.conflicts.is_empty()))
            || (!plan.conflicts.is_empty() && !says_done && !self.output_is_shown());
        plan.conflicts
            .extend(self.named_conflicts().into_iter().filter(|_| stopped));
        self.shell.world.git.original_head = start;
        self.go_to(plan.tip);
        let is_single = matches!(plan.tip, CommitRef::Session(index) if index == commits);
        let is_rebase =
            self.is_rebase() || (self.name != "merge" && self.name != "pull" && !is_single);
        let made = if let CommitRef::Session(index) = plan.tip {
            Some(self.world().git.commits[index].clone())
        } else {
            None
        };
        if is_uncommitted || (stopped && !is_rebase) {
            self.shell.world.git.head = start;
            self.shell.world.git.forget_commits_from(commits);
        }
        if stopped || (is_uncommitted && self.name == "merge" && !self.flags.has("--squash")) {
            let merges = made.as_ref().and_then(|commit| commit.merges);
            let unsettled = if is_rebase {
                self.touched_by(start, plan.tip, commits)
            } else {
                plan.conflicts
            };
            self.unsettle(&unsettled);
            let message = made
                .filter(|_| !is_rebase)
                .map(|commit| commit.message.clone());
            self.shell.world.git.interrupted = Some(Interrupted {
                start,
                merges,
                message,
                is_rebase,
                unsettled,
            });
        }
        Status::of(!stopped)
    }

    fn is_rebase(&self) -> bool {
        let rebases = self.flags.has("-r --rebase")
            || self.config("pull.rebase") == Some("true")
            || pattern!(r"(?m)^Successfully rebased|git rebase --").is_match(self.output());
        self.name == "rebase" || (self.name == "pull" && rebases && !self.flags.has("--no-rebase"))
    }

    /// Whether no other command of the call can have printed what a merge prints.
    fn is_only_merge(&self) -> bool {
        self.is_only_run()
            && pattern!(r"\bgit (?:-C \S+ )?(?:merge|pull|rebase|cherry-pick|revert|am)(?: |$|;)")
                .find_iter(&self.shell.record.text)
                .count()
                <= 1
    }

    fn said_conflict(&self) -> bool {
        pattern!(r"(?mi)^CONFLICT \(|^Automatic merge failed|could not (?:apply|revert) [0-9a-f]{7}|git \S+ --abort|^Stopped at |^Patch failed at").is_match(self.output())
    }

    fn named_conflicts(&self) -> Vec<AbsPath> {
        let named = pattern!(r"(?m)^CONFLICT \([^)]*\): (?:Merge conflict in (.+)|(\S+) )")
            .captures_iter(self.output());
        named
            .filter_map(|found| {
                Some(
                    self.world()
                        .context
                        .top
                        .join(found.get(1).or(found.get(2))?.as_str()),
                )
            })
            .collect()
    }

    /// The files that differ between any of the steps of a rebase.
    fn touched_by(
        &self,
        start: CommitRef,
        tip: CommitRef,
        first_new: CommitIndex,
    ) -> BTreeSet<AbsPath> {
        let (world, last) = (self.world(), self.world().tree_of(tip));
        let steps = world
            .git
            .commit_indexes_from(first_new)
            .flat_map(|index| [CommitRef::Session(index), world.git.commits[index].parent]);
        steps
            .chain([start])
            .flat_map(|step| world.tree_of(step).differences(&last, &world.context))
            .collect()
    }

    /// Doubts files that git has stopped in the middle of.
    fn unsettle(&mut self, paths: &BTreeSet<AbsPath>) {
        let doubt = self.doubt("stopped at a conflict, or went on after one");
        for path in paths
            .iter()
            .filter(|path| self.world().context.in_checkout(path).is_some())
            .collect::<Vec<_>>()
        {
            self.shell.world.doubt(path, &doubt);
            self.set_staged(path, self.world().get(path));
        }
    }

    /// Ends a stopped merge or pick, for the commit that concludes it. Gives that commit's second parent.
    pub(super) fn conclude_interruption(&mut self) -> Option<CommitRef> {
        self.shell
            .world
            .git
            .interrupted
            .take_if(|interrupted| !interrupted.is_rebase)?
            .merges
    }

    fn abort(&mut self) -> Status {
        let Some(interrupted) = self.shell.world.git.interrupted.take() else {
            // With its complaint hidden, this is usually a precaution.
            return if self.stderr_not_recorded() {
                Status::Unknown
            } else {
                self.unmodelled(true)
            };
        };
        let world = self.world();
        let is_local = |path: &AbsPath| {
            !interrupted.unsettled.contains(path)
                && self
                    .staged(path)
                    .same_as(&self.entry_in(&world.head_tree(), path))
        };
        let local: Vec<_> = world
            .uncommitted()
            .into_iter()
            .filter(|path| !interrupted.is_rebase && is_local(path))
            .map(|path| (world.get(&path), path))
            .collect();
        self.shell.world.force_head(interrupted.start);
        local
            .into_iter()
            .for_each(|(entry, path)| self.shell.world.put_back(&path, entry));
        OK
    }

    fn resume(&mut self) -> Status {
        let Some(interrupted) = self.shell.world.git.interrupted.take() else {
            return self.unmodelled(true);
        };
        let (head, stopped) = (self.world().git.head, self.said_conflict());
        if interrupted.is_rebase || self.flags.has("--skip") {
            self.unsettle(&interrupted.unsettled);
        }
        let message = interrupted
            .message
            .clone()
            .or_else(|| self.message_of(head))
            .unwrap_or_else(|| HOLE.to_string());
        let parent = if interrupted.is_rebase {
            self.world().parent_of(head)
        } else {
            head
        };
        let mut commit = SessionCommit::new(
            parent,
            self.world().git.index.clone(),
            message,
            self.world().now.clone(),
        );
        commit.merges = interrupted.merges;
        if interrupted.is_rebase {
            commit.amends = Some(head);
            commit.obstacle = Some("it was made in a rebase that had conflicts".into());
        } else {
            commit.printed = self
                .announced_commit(&commit.message)
                .map(|(logged, _)| logged.id);
        }
        self.shell.world.git.head = self.record_commit(commit);
        if stopped {
            self.shell.world.git.interrupted = Some(Interrupted {
                is_rebase: true,
                ..interrupted
            });
        } else if let Some(tip) = self.result_in_repository() {
            self.go_to(tip);
        }
        Status::of(!stopped)
    }

    fn result_in_repository(&self) -> Option<CommitRef> {
        let (world, repository) = (self.world(), self.repository()?);
        let during = world.now.started.timestamp() - 1..=world.now.time.timestamp() + 1;
        let head = world.git.id_of(world.git.head);
        let by_output = || {
            let forwarded = pattern!(r"(?m)^Updating [0-9a-f]+\.\.([0-9a-f]+)\nFast-forward")
                .captures(self.output())
                .map(|found| found[1].to_owned());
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
                && self.known_as(*id) == CommitRef::Real(*id)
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
                .walk(repository.refs.values().copied())
                .take(HISTORY_COMMITS)
                .take_while(|(_, commit)| commit.committer.seconds >= *during.start());
            let mut merges = recent.filter(|(id, commit)| {
                commit.parents.len() > 1 && commit.parents.first().copied() == head && is_new(id)
            });
            merges
                .next()
                .map(|(id, _)| id)
                .filter(|_| among(self.name, "merge pull"))
        };
        by_output()
            .or_else(by_reflog)
            .or_else(by_log)
            .or_else(by_parent)
            .map(|id| self.known_as(id))
    }

    /// The other side of a merge or rebase, where it is known for sure.
    fn other_side(&self) -> Option<CommitRef> {
        let word = match (self.name, &self.flags.operands[..]) {
            ("pull", [remote, branch]) => format!("{remote}/{branch}"),
            ("pull", [] | [_]) | (_, []) => "@{u}".to_owned(),
            ("rebase", [word, ..]) | ("merge", [word]) => word.clone(),
            _ => return None,
        };
        self.sure(&word)
    }

    fn sure(&self, word: &str) -> Option<CommitRef> {
        self.resolve(word)
            .filter(|found| !found.guessed)
            .map(|Resolved { commit, .. }| commit)
    }

    fn plan(&mut self) -> Option<Plan> {
        let head = self.world().git.head;
        if self
            .flags
            .has("-i --interactive -x --exec --root -r --rebase-merges --autosquash")
            && self.name == "rebase"
        {
            return None;
        }
        match self.name {
            "am" => None,
            "cherry-pick" | "revert" => {
                let picks: Vec<Vec<CommitRef>> = self
                    .flags
                    .operands
                    .iter()
                    .map(|word| self.picks_named(word))
                    .collect::<Option<_>>()?;
                self.picked_onto(head, &picks.concat())
            }
            _ if self.is_rebase() => {
                let upstream = self.other_side()?;
                let onto = self
                    .flags
                    .value("--onto")
                    .map_or(Some(upstream), |word| self.sure(word))?;
                let base = self.merge_base(head, upstream)?;
                if self.is_same_commit(base, onto) {
                    return Some(Plan {
                        tip: head,
                        conflicts: BTreeSet::new(),
                    });
                }
                self.picked_onto(onto, &self.line_between(base, head)?)
            }
            _ => self.merged_with(self.other_side()?),
        }
    }

    fn picks_named(&self, word: &str) -> Option<Vec<CommitRef>> {
        let Some((from, to)) = word.split_once("..") else {
            return Some(vec![self.sure(word)?]);
        };
        let to = self.sure(if to.is_empty() { "HEAD" } else { to })?;
        let mut line = self.line_between(self.merge_base(self.sure(from)?, to)?, to)?;
        if self.name == "revert" {
            line.reverse();
        }
        Some(line)
    }

    fn merged_with(&mut self, other: CommitRef) -> Option<Plan> {
        let (world, flags) = (self.world(), self.flags);
        let (head, base) = (world.git.head, self.merge_base(world.git.head, other)?);
        let forwards = self.is_same_commit(base, head)
            && !flags.has("--no-ff")
            && !self.output().contains("Merge made by");
        if forwards || self.is_same_commit(base, other) || flags.has("--ff-only") {
            return Some(Plan {
                tip: if forwards { other } else { head },
                conflicts: BTreeSet::new(),
            });
        }
        let theirs = if flags.value("-s --strategy") == Some("ours") {
            base
        } else {
            other
        };
        let merged = self.merged_tree(
            &world.tree_of(base),
            &world.head_tree(),
            &world.tree_of(theirs),
        );
        let given = flags.values("-m --message").join("\n\n");
        let kind = if self.operand(0).starts_with("origin/") {
            "remote-tracking branch"
        } else {
            "branch"
        };
        let into = world
            .git
            .branch
            .as_ref()
            .filter(|branch| !among(branch, "main master"))
            .map_or(String::new(), |branch| format!(" into {branch}"));
        let message = if given.is_empty() {
            format!(
                "Merge {kind} '{}'{into}\n",
                flags.operands.last().map_or("@{u}", String::as_str)
            )
        } else {
            cleaned(&given, false)
        };
        let commit = SessionCommit {
            merges: Some(other),
            ..SessionCommit::new(head, merged.tree, message, world.now.clone())
        };
        Some(Plan {
            tip: self.record_commit(commit),
            conflicts: merged.conflicts,
        })
    }

    fn picked_onto(&mut self, onto: CommitRef, picks: &[CommitRef]) -> Option<Plan> {
        let mainline = self
            .flags
            .value("-m --mainline")
            .and_then(|number| number.parse::<usize>().ok())
            .unwrap_or(1);
        let steps: Vec<(CommitRef, String)> = picks
            .iter()
            .map(|&pick| {
                self.parents(pick)
                    .get(mainline.checked_sub(1)?)
                    .copied()
                    .zip(self.message_of(pick))
            })
            .collect::<Option<_>>()?;
        let mut plan = Plan {
            tip: onto,
            conflicts: BTreeSet::new(),
        };
        for (&pick, (parent, mut message)) in picks.iter().zip(steps) {
            let world = self.world();
            let (ours, mut sides): (Tree, [Tree; 2]) = (
                world.tree_of(plan.tip),
                [parent, pick].map(|revision| world.tree_of(revision)),
            );
            let id = world
                .git
                .id_of(pick)
                .map_or(HOLE.to_string(), |id| id.to_string());
            if self.name == "revert" {
                sides.reverse();
                message = format!(
                    "Revert \"{}\"\n\nThis reverts commit {id}.\n",
                    subject(&message)
                );
            } else if self.flags.has("-x") {
                message = super::message::with_trailer(
                    &message,
                    &format!("(cherry picked from commit {id})"),
                );
            }
            let merged = self.merged_tree(&sides[0], &ours, &sides[1]);
            let was_applied = merged.tree.differences(&ours, &world.context).is_empty()
                && !sides[0].differences(&sides[1], &world.context).is_empty();
            if was_applied {
                continue;
            }
            let mut commit = SessionCommit::new(plan.tip, merged.tree, message, world.now.clone());
            commit.amends = Some(pick).filter(|_| self.name != "revert");
            commit.printed = self
                .announced_commit(&commit.message)
                .map(|(logged, _)| logged.id);
            plan.conflicts.extend(merged.conflicts);
            plan.tip = self.record_commit(commit);
        }
        Some(plan)
    }

    fn unknown_plan(&mut self) -> Plan {
        let (doubt, message) = (
            self.doubt("may have changed it, and its result is not at hand"),
            self.shell.shown(),
        );
        let names = self.names_in_diffstat();
        let is_named = |path: &AbsPath| {
            names
                .iter()
                .flatten()
                .any(|name| path.ends_with(name.as_str()))
        };
        let tip = self.shell.world.unknown_commit(
            &message,
            &doubt,
            if names.is_some() {
                Some(&is_named)
            } else {
                None
            },
        );
        if self.flags.has("--autostash") || self.output().contains("autostash") {
            self.world()
                .uncommitted()
                .iter()
                .for_each(|path| self.shell.world.doubt(path, &doubt));
        }
        Plan {
            tip,
            conflicts: BTreeSet::new(),
        }
    }

    /// The ends of the paths that a merge changed, if its output names every one.
    fn names_in_diffstat(&self) -> Option<Vec<String>> {
        let total = pattern!(r"(?m)^ (\d+) files? changed").captures(self.output())?[1]
            .parse::<usize>()
            .ok()?;
        let names: Vec<&str> = pattern!(r"(?m)^ (\S.*?) +\| +(?:\d|Bin)")
            .captures_iter(self.output())
            .filter_map(|found| Some(found.get(1)?.as_str()))
            .collect();
        let is_own = among(self.name, "merge pull")
            && !self.is_rebase()
            && self.is_only_merge()
            && !self.shell.record.text.contains("--stat");
        let ends = |name: &str| {
            let name = super::commit::unquoted(name);
            let name = name
                .strip_prefix("...")
                .map_or_else(|| format!("/{name}"), str::to_owned);
            match pattern!(r"^(?:(.*)\{)?(.*) => (.*?)(?:\}(.*))?$").captures(&name) {
                Some(found) => [2, 3]
                    .map(|side| {
                        format!(
                            "{}{}",
                            &found[side],
                            found.get(4).map_or("", |rest| rest.as_str())
                        )
                    })
                    .to_vec(),
                None => vec![name],
            }
        };
        (is_own && names.len() == total).then(|| names.into_iter().flat_map(ends).collect())
    }
}
