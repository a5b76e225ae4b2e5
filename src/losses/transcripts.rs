//! Sums up the sessions' work by who else still has it: the folder, a branch, or nobody.

use serde::Serialize;

use super::assessment::{Assessment, Cause, CommittedFile, Loss, LostFile};
use super::branch::{Merged, mainlines, remote_branches};
use super::{Moment, Session, Work};
use crate::commits::{HistoryLine, lines};
use crate::git::object::Id;
use crate::model::checkout::{CommitIndex, Proof};
use crate::model::tree::Base;
use crate::model::world::World;

#[derive(Debug, Serialize)]
pub struct Transcripts {
    pub sessions: Vec<Session>,
    /// The commits that no branch has, and how many of those git itself has lost.
    pub lost_commits: usize,
    pub commits_only_here: usize,
    /// When the newest of them was made.
    pub last_lost_commit: Option<Moment>,
    /// The commit that their commits were squashed into, if there is one.
    pub squashed: Option<Merged>,
    /// Files that the sessions left uncommitted, and that neither the folder nor a branch has.
    pub lost_files: Vec<String>,
    /// Uncommitted files that the folder still has.
    pub files_in_folder: usize,
    /// Lost files of which the transcripts show only the name or some lines.
    pub incomplete_files: Vec<String>,
    /// Files that the sessions left uncommitted, and that a branch has now.
    pub kept_files: Vec<CommittedFile>,
    /// The calls that threw away work which never came back, the most important first.
    pub discarded_by: Vec<String>,
    /// One of those losses raises an alarm.
    pub ends_in_loss: bool,
    /// The files of the first of them.
    pub discarded_files: usize,
    pub last_change: Option<Moment>,
    /// The repository has the commit that the work began from.
    pub has_base: bool,
    /// The branch of the commits that would be brought back.
    pub branch: Option<String>,
    /// No session ran in a git checkout, so even a file that was only read is in no repository.
    #[serde(skip)]
    pub had_no_repository: bool,
}

impl Transcripts {
    pub(super) fn of(work: &Work<'_>, assessment: &Assessment) -> Self {
        let (replay, world) = (work.replay, &work.replay.world);
        let changes = (replay.versions.values().flat_map(|versions| &versions.list))
            .filter(|version| version.is_change)
            .map(|version| &version.call_context);
        let calls = changes.chain(world.git.commits.iter().map(|commit| &commit.call_context));
        let lines = lines(world);
        let is_gone =
            |index: &CommitIndex| !matches!(world.git.commits[*index].proof, Proof::Found(_));
        let only_here = |line: &HistoryLine| {
            let lost = world.git.made_line(line.tip).take(line.lost);
            lost.filter(is_gone).count()
        };
        let is_by_call =
            |loss: &&Loss| loss.point.is_some() || matches!(loss.cause, Cause::Call { .. });
        let discarded: Vec<&Loss> = assessment.losses.iter().filter(is_by_call).collect();
        let vanished = assessment.alarms().filter(|loss| !is_by_call(loss));
        let (whole, incomplete): (Vec<_>, Vec<_>) = vanished
            .flat_map(|loss| &loss.files)
            .partition(|file| file.content.bytes().is_some());
        let paths = |files: Vec<&LostFile>| files.iter().map(|file| file.path.clone()).collect();
        let lost_lines = lines.iter().filter(|line| line.lost > 0);
        Self {
            sessions: work.sessions.clone(),
            lost_commits: assessment.lost_commits,
            commits_only_here: lines.iter().map(only_here).sum(),
            last_lost_commit: lost_lines
                .filter_map(|it| Some(it.newest.as_ref()?.1))
                .max(),
            branch: lines.first().and_then(|line| line.branch.clone()),
            squashed: (lines.iter()).find_map(|line| squashed(world, line.squashed?)),
            lost_files: paths(whole),
            files_in_folder: assessment.files_in_folder,
            incomplete_files: paths(incomplete),
            kept_files: assessment.committed.clone(),
            discarded_by: (discarded.iter())
                .map(|loss| loss.cause.to_string().trim_matches('`').to_owned())
                .collect(),
            ends_in_loss: discarded.iter().any(|loss| !loss.is_minor),
            discarded_files: discarded.first().map_or(0, |first| first.files.len()),
            last_change: calls.map(|call_context| call_context.started).max(),
            has_base: world.context.repository.is_some()
                && !matches!(world.head_tree().base, Base::Unknown),
            had_no_repository: world.context.repository.is_none() && world.git.branch.is_none(),
        }
    }
}

fn squashed(world: &World, id: Id) -> Option<Merged> {
    let repository = world.context.repository.as_ref()?;
    let locals = repository
        .refs
        .iter()
        .filter_map(|(name, tip)| Some((name.strip_prefix("refs/heads/")?.to_owned(), *tip)));
    let mut branches = mainlines(repository)
        .into_iter()
        .chain(locals)
        .chain(remote_branches(repository));
    branches
        .find(|(_, tip)| repository.contains(*tip, id))
        .map(|(into, _)| Merged {
            into,
            as_commit: Some(id),
        })
}
