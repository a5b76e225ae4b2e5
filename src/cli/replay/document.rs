//! Everything that a replay reports. The JSON is this, and the screen is drawn from it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::deliver::files::Delivery;
use crate::deliver::receipt::{FileRecord, Receipt};
use crate::facts::Time;
use crate::model::status::FileStatus;
use crate::replay::Replay;
use crate::replay::losses::LossPoint;
use crate::replay::tally::Tally;
use crate::sources::Evidence;
use serde::Serialize;

use super::Args;
use crate::cli::commits::Landed;

#[derive(Serialize)]
pub struct Document {
    /// Nothing is in doubt, missing or still discarded.
    pub whole: bool,
    pub dry_run: bool,
    pub out: Option<PathBuf>,
    /// Where `--force` saved the files that it replaced.
    pub saved_in: Option<PathBuf>,
    pub repository: Option<PathBuf>,
    #[serde(flatten)]
    pub receipt: Receipt,
    pub losses: Vec<Loss>,
    /// Files written outside the project.
    pub outside: Vec<String>,
    pub inner_worktrees: Vec<String>,
    /// Why files that are not listed may have changed too.
    pub unlisted_doubts: BTreeSet<String>,
    pub lost_commits: usize,
    pub history: Landed,
    pub shell: Tally,
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub struct Loss {
    /// The N of `--before-loss` and `--undo-loss`.
    pub number: usize,
    pub state: LossState,
    pub what: String,
    pub call: String,
    pub time: Time,
    pub files: Vec<String>,
    pub lines: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LossState {
    Lost,
    Undone,
    StoppedBefore,
    /// It came after the one that the replay stopped before.
    Later,
}

pub fn losses(replay: &Replay) -> Vec<Loss> {
    let project = &replay.world.context.project;
    let describe = |(index, point): (usize, &LossPoint)| Loss {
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

impl Document {
    pub fn new(
        args: &Args,
        replay: &Replay,
        evidence: &Evidence,
        delivery: Delivery,
        history: Landed,
        out: Option<PathBuf>,
        losses: Vec<Loss>,
    ) -> Self {
        let Delivery { receipt, saved_in } = delivery;
        let is_settled = |file: &FileRecord| {
            file.status == FileStatus::Deleted
                || (file.status == FileStatus::Exact && file.is_in_place())
        };
        let whole = receipt.files.iter().all(is_settled)
            && losses.iter().all(|loss| loss.state != LossState::Lost)
            && history.is_whole()
            && !evidence.unreadable;
        Self {
            whole,
            dry_run: args.dry_run,
            out,
            saved_in,
            repository: replay
                .world
                .context
                .repository
                .as_ref()
                .map(|repository| repository.place().to_owned()),
            receipt,
            losses,
            outside: replay
                .outside()
                .iter()
                .map(|path| path.to_string())
                .collect(),
            inner_worktrees: replay
                .inner_worktrees()
                .iter()
                .map(|path| path.to_string())
                .collect(),
            unlisted_doubts: replay.unlisted_doubts(),
            lost_commits: crate::commits::lost_count(&replay.world),
            history,
            shell: replay.tally.clone(),
            warnings: evidence.warnings.clone(),
        }
    }
}
