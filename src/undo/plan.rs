//! What an undo or a revert will do, worked out from the disk without writing.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::checkout::{Checkout, Content};
use super::journal::Journal;
use super::planner::{Base, Change, Planner};
use super::step::{Action, Step};
use crate::base::text::differing_lines;
use crate::facts::Time;
use crate::git::object::Format;
use crate::git::patch::{self, FileChange};
use crate::model::entry::{Blob, Mode};

/// One file to bring back.
pub struct Wanted {
    /// Relative to the checkout, with `/`.
    pub path: String,
    /// For a link, its target.
    pub bytes: Blob,
    /// `None` keeps the mode that the file has on the disk.
    pub mode: Option<Mode>,
    pub base: MergeBase,
    /// Why the bytes may be wrong.
    pub doubt: Option<String>,
}

/// The version that both the wanted file and the one on the disk were made from.
pub enum MergeBase {
    Bytes(Blob),
    /// There was no file.
    Absent,
    /// A differing file on the disk stays, and the wanted one goes beside it.
    Unknown,
    /// The user chose this very version, so it replaces the file. The journal keeps the old one.
    Overwrite,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
    Undo,
    /// Takes back the undo whose journal has this number.
    Revert(u32),
}

pub struct Plan {
    pub purpose: Purpose,
    /// What the undo is for, as a sentence. A revert repeats that of its undo.
    pub description: String,
    /// When the undo was planned, or the interrupted run that this finishes.
    pub started: Time,
    pub steps: Vec<Step>,
    /// The number of the interrupted journal that this plan finishes.
    pub(super) finishes: Option<u32>,
    /// The folders that the undo creates, and that its revert removes if they are empty.
    pub(super) new_folders: BTreeSet<String>,
}

impl Plan {
    pub fn new(checkout: &Path, description: &str, files: Vec<Wanted>) -> Result<Self> {
        let checkout = Checkout::open(checkout)?;
        let paths = files.iter().map(|file| file.path.clone());
        let mut planner = Planner::new(&checkout, Purpose::Undo, paths);
        let mut steps = Vec::new();
        for file in files {
            let disk = checkout.read(&file.path);
            let change = file.into_change(disk.as_ref().ok().and_then(Option::as_ref));
            steps.push(planner.plan(change, disk));
        }
        Ok(Self {
            purpose: Purpose::Undo,
            description: description.to_owned(),
            started: chrono::Utc::now(),
            new_folders: missing_folders(&checkout, &steps),
            steps,
            finishes: None,
        })
    }

    /// Names a file that is part of the loss, and that cannot be brought back.
    pub fn add_gone(&mut self, path: &str, reason: &str) {
        self.steps
            .push(Step::idle(path, Action::Gone).because(reason));
    }

    /// Merges the way back from `journal` into the files as they are now.
    pub(super) fn reverting(checkout: &Checkout, journal: Journal) -> Self {
        let purpose = Purpose::Revert(journal.number);
        let mut planner = Planner::new(checkout, purpose, journal.paths());
        let mut steps = Vec::new();
        for step in journal.steps.into_iter().filter(Step::is_pending) {
            let disk = checkout.read(step.written_path());
            if journal.is_finished || was_written(&step, &disk) {
                let change = Change {
                    path: step.written_path().to_owned(),
                    base: Base::Known(step.after),
                    target: step.before,
                    doubt: None,
                };
                steps.push(planner.plan(change, disk));
            }
        }
        Self {
            purpose,
            description: journal.description,
            started: journal.time,
            steps,
            finishes: None,
            new_folders: journal.new_folders,
        }
    }

    /// Merges what an interrupted run had yet to write into the files as they are now.
    pub(super) fn finishing(checkout: &Checkout, journal: Journal) -> Self {
        let mut planner = Planner::new(checkout, journal.purpose, journal.paths());
        let steps: Vec<Step> = journal
            .steps
            .into_iter()
            .map(|step| resume(step, checkout, &mut planner))
            .collect();
        let mut new_folders = journal.new_folders;
        if journal.purpose == Purpose::Undo {
            new_folders.extend(missing_folders(checkout, &steps));
        }
        Self {
            purpose: journal.purpose,
            description: journal.description,
            started: journal.time,
            steps,
            finishes: Some(journal.number),
            new_folders,
        }
    }

    pub fn finishes_an_interrupted_run(&self) -> bool {
        self.finishes.is_some()
    }

    pub fn pending(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.is_pending())
    }

    /// What it has yet to change on the disk.
    pub fn changes(&self) -> Vec<FileChange> {
        self.pending().map(Step::change).collect()
    }

    pub fn patch(&self) -> Result<Vec<u8>> {
        patch::write(&self.changes(), Format::default())
    }

    /// Whether applying it leaves every file as wanted, with no conflict and no doubt.
    pub fn is_whole(&self) -> bool {
        self.steps.iter().all(Step::is_clean)
    }
}

impl Wanted {
    fn into_change(self, disk: Option<&Content>) -> Change {
        let mode_now = disk.map_or(Mode::Plain, |disk| disk.mode);
        let mode = match (self.mode, &self.base) {
            (Some(mode), MergeBase::Overwrite)
            | (Some(mode @ (Mode::Link | Mode::Executable)), _) => mode,
            // A run bit on the disk may have been set after the loss, so it stays.
            _ => Mode::executable_if(mode_now == Mode::Executable),
        };
        let base = match self.base {
            MergeBase::Bytes(bytes) => Base::Known(Some(Content::new(bytes, mode_now))),
            MergeBase::Absent => Base::Known(None),
            MergeBase::Unknown => Base::Unknown,
            MergeBase::Overwrite => Base::Known(disk.cloned()),
        };
        Change {
            path: self.path,
            base,
            target: Some(Content::new(self.bytes, mode)),
            doubt: self.doubt,
        }
    }
}

fn missing_folders(checkout: &Checkout, steps: &[Step]) -> BTreeSet<String> {
    steps
        .iter()
        .filter(|step| step.is_pending())
        .flat_map(|step| checkout.missing_folders(step.written_path()))
        .map(str::to_owned)
        .collect()
}

/// One step of an interrupted run, planned again if its file has changed since.
fn resume(step: Step, checkout: &Checkout, planner: &mut Planner<'_>) -> Step {
    if !step.is_pending() {
        return step;
    }
    let disk = checkout.read(step.written_path());
    if disk.as_ref().is_ok_and(|disk| *disk == step.before) {
        return step;
    }
    if was_written(&step, &disk) {
        return Step {
            is_done: true,
            ..step
        };
    }
    let change = Change {
        path: step.written_path().to_owned(),
        base: Base::Known(step.before),
        target: step.after,
        doubt: step.doubt,
    };
    let mut again = planner.plan(change, disk);
    if step.action == Action::Conflict && matches!(again.action, Action::Restore | Action::Merge) {
        again.action = Action::Conflict;
    }
    again
}

/// Whether an interrupted run got as far as `step`. A file that has been edited since is taken to
/// come from the version that it is closer to. Either answer leads to a merge, which loses nothing.
fn was_written(step: &Step, disk: &std::io::Result<Option<Content>>) -> bool {
    match disk {
        Ok(disk) if *disk == step.after => true,
        Ok(disk) if *disk != step.before => {
            let distance =
                |other: &Option<Content>| differing_lines(bytes_of(disk), bytes_of(other));
            distance(&step.after) <= distance(&step.before)
        }
        _ => false,
    }
}

fn bytes_of(content: &Option<Content>) -> &[u8] {
    content.as_ref().map_or(&[], |content| &content.bytes)
}
