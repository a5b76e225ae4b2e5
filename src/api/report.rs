//! Everything that a replay reports. `replay --json` prints it, and the screen is drawn from it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::deliver::files::{Delivery, Effect};
use crate::deliver::receipt::{FileRecord, Receipt};
use crate::facts::Time;
use crate::losses::Loss;
use crate::model::status::FileStatus;
use crate::replay::losses::LossPoint;
use crate::replay::shell_stats::ShellStats;
use crate::replay::{Recovered, Replay};
use serde::Serialize;

use super::Recovery;
use super::landing::Landed;
use super::standing::Standing;

#[derive(Serialize)]
pub struct Report {
    /// Nothing is in doubt, missing or still discarded.
    pub whole: bool,
    pub dry_run: bool,
    pub out: Option<PathBuf>,
    /// Where `--force` saved the files that it replaced.
    pub saved_in: Option<PathBuf>,
    pub repository: Option<PathBuf>,
    #[serde(flatten)]
    pub receipt: Receipt,
    #[serde(flatten)]
    pub standing: Standing,
    pub losses: Vec<LossRecord>,
    /// Lost work that no replay writes: what is gone for good, and what was overwritten.
    pub unrecovered: Vec<Loss>,
    /// Files written outside the project.
    pub outside: Vec<String>,
    pub inner_worktrees: Vec<String>,
    /// Why files that are not listed may have changed too.
    pub unlisted_doubts: BTreeSet<String>,
    pub lost_commits: usize,
    pub history: Landed,
    pub shell: ShellStats,
    pub warnings: Vec<String>,
}

/// A call that discarded uncommitted work, and what this recovery did about it.
#[derive(Clone, Debug, Serialize)]
pub struct LossRecord {
    /// The N of `--before-loss` and `--undo-loss`.
    pub number: usize,
    pub state: LossState,
    pub what: String,
    pub call: String,
    pub time: Time,
    pub files: Vec<String>,
    pub lines: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LossState {
    Lost,
    Undone,
    StoppedBefore,
    /// It came after the one that the replay stopped before.
    Later,
}

pub fn loss_records(replay: &Replay) -> Vec<LossRecord> {
    let project = &replay.world.context.project;
    let describe = |(index, point): (usize, &LossPoint)| LossRecord {
        number: index + 1,
        state: LossState::Lost,
        what: point.what().to_owned(),
        call: point.call_context.call_id.clone(),
        time: point.call_context.time,
        files: point
            .files()
            .filter_map(|file| Some(project.relative(&file.path)?.to_owned()))
            .collect(),
        lines: point.lines(),
    };
    replay.losses.iter().enumerate().map(describe).collect()
}

impl Report {
    pub fn new(
        recovery: &Recovery,
        files: &[Recovered],
        delivery: Delivery,
        history: Landed,
        out: Option<PathBuf>,
        effect: Effect,
    ) -> Self {
        let replay = &recovery.replay;
        let Delivery { receipt, saved_in } = delivery;
        let is_settled = |file: &FileRecord| {
            file.status == FileStatus::Deleted
                || (file.status == FileStatus::Exact && file.is_in_place())
        };
        let unrecovered = super::losses::beyond_replay(recovery);
        let whole = receipt.files.iter().all(is_settled)
            && (recovery.loss_records.iter()).all(|loss| loss.state != LossState::Lost)
            && unrecovered.is_empty()
            && history.is_whole()
            && !replay.leaves_out_doubted_files()
            && replay.unseen_changes().is_empty()
            && !recovery.has_unreadable_transcript;
        let repository = replay.world.context.repository.as_ref();
        let lost_commits = crate::commits::lost_count(&replay.world);
        Self {
            whole,
            standing: Standing::of(replay, files, lost_commits),
            dry_run: effect == Effect::DryRun,
            out,
            saved_in,
            repository: repository.map(|repository| repository.place().to_owned()),
            receipt,
            losses: recovery.loss_records.clone(),
            unrecovered,
            outside: replay.outside().iter().map(ToString::to_string).collect(),
            inner_worktrees: replay
                .inner_worktrees()
                .iter()
                .map(ToString::to_string)
                .collect(),
            unlisted_doubts: replay.unlisted_doubts(),
            lost_commits,
            history,
            shell: replay.shell_stats.clone(),
            warnings: recovery.warnings().to_vec(),
        }
    }
}
