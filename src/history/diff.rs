//! A patch with its doubts, and the patches that would bring lost work back to the disk.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use crate::git::object::Format;
use crate::git::patch::{self, FileChange, LineCounts, Side};
use crate::losses::{Assessment, Content, Loss};
use crate::model::status::FileStatus;
use crate::replay::{FileSelection, Replay};
use crate::undo::{self, Action, Plan};

const NEVER_WHOLE: &str = "no complete copy of it was found";

pub struct Diff {
    pub changes: Vec<FileChange>,
    pub doubted: Vec<Doubted>,
    format: Format,
}

#[derive(Serialize)]
pub struct Doubted {
    pub path: String,
    pub reason: String,
    pub in_patch: bool,
}

impl Diff {
    pub(super) fn empty(format: Format) -> Self {
        Self {
            changes: Vec::new(),
            doubted: Vec::new(),
            format,
        }
    }

    pub fn patch(&self) -> Result<Vec<u8>> {
        patch::write(&self.changes, self.format)
    }

    /// The files as the patch leaves them.
    pub fn new_files(&self) -> Vec<Side> {
        let sides = self.changes.iter().map(|change| change.new.clone());
        sides.flatten().collect()
    }

    /// The changes that `undo` would make to bring `losses` back. Where the folder is gone, each
    /// file is a new one. A file that several of them took comes from the first.
    pub fn of_losses(
        assessment: &Assessment,
        losses: &[&Loss],
        replay: Option<&Replay>,
    ) -> Result<Self> {
        let context = replay.map(|replay| &replay.world.context);
        let mut diff = Self::empty(context.map(|it| it.format()).unwrap_or_default());
        let mut taken = BTreeSet::new();
        for loss in losses {
            let mut own = Self::empty(diff.format);
            if assessment.exists {
                own.add_plan(&undo::plan_loss(&assessment.root, loss, &|_| true)?);
            } else {
                own.add_as_new_files(loss);
            }
            diff.doubted.append(&mut own.doubted);
            for change in own.changes {
                if taken.insert(change.path().to_owned()) {
                    diff.push(change);
                } else {
                    let reason = format!(
                        "more of it was lost earlier or later: see `ccrecover diff {}`",
                        loss.id
                    );
                    diff.doubt(change.path(), reason);
                }
            }
        }
        let prefix = context.and_then(|it| it.project.root.below(&it.top));
        if let Some(prefix) = prefix.filter(|prefix| !prefix.is_empty() && assessment.exists) {
            // `git apply` reads paths from the top of the checkout.
            for change in &mut diff.changes {
                for side in change.old.iter_mut().chain(&mut change.new) {
                    side.path = format!("{prefix}/{}", side.path);
                }
            }
        }
        diff.changes.sort_by(|a, b| a.path().cmp(b.path()));
        Ok(diff)
    }

    /// The same for every loss. A minor one is left out if it would remove more than it brings
    /// back, as a stub does that the user has replaced again.
    pub fn of_all_losses(assessment: &Assessment, replay: Option<&Replay>) -> Result<Self> {
        let mut losses = Vec::new();
        for loss in &assessment.losses {
            if !loss.is_minor || !Self::of_losses(assessment, &[loss], replay)?.shrinks() {
                losses.push(loss);
            }
        }
        Self::of_losses(assessment, &losses, replay)
    }

    fn shrinks(&self) -> bool {
        let counts = self.changes.iter().filter_map(FileChange::line_counts);
        let total = counts.fold(LineCounts::default(), |sum, more| sum + more);
        total.removed > total.added
    }

    /// Drops what lies in `folder`. Returns whether there was any.
    pub fn remove_folder(&mut self, folder: &str) -> bool {
        let is_outside = |path: &str| !Path::new(path).starts_with(folder);
        let before = self.changes.len() + self.doubted.len();
        self.changes.retain(|change| is_outside(change.path()));
        self.doubted.retain(|doubted| is_outside(&doubted.path));
        self.changes.len() + self.doubted.len() < before
    }

    /// Where `mv a b` may have met a folder, both `b` and `b/a` are candidates. Git would refuse
    /// a whole patch that has both.
    pub(super) fn leave_out_files_below_files(&mut self) {
        let sides = self.changes.iter().flat_map(|change| &change.new);
        let files: BTreeSet<PathBuf> = sides.map(|side| PathBuf::from(&side.path)).collect();
        let is_below_a_file = |change: &mut FileChange| {
            let mut folders = Path::new(change.path()).ancestors().skip(1);
            change.new.is_some() && folders.any(|folder| files.contains(folder))
        };
        let impossible: Vec<FileChange> = self.changes.extract_if(.., is_below_a_file).collect();
        for change in impossible {
            self.doubted.retain(|doubted| doubted.path != change.path());
            self.leave_out(
                change.path(),
                "a file probably stood in the place of its folder",
            );
        }
    }

    /// Every file that the work left, as a new one. It is for a folder that is gone.
    pub fn of_final_state(replay: &Replay) -> Self {
        let mut diff = Self::empty(replay.world.context.format());
        for file in replay.files(FileSelection::default()) {
            match (file.entry.bytes(), &file.entry.doubt) {
                (None, _) if file.status == FileStatus::Deleted => {}
                (None, _) => diff.leave_out(&file.path, NEVER_WHOLE),
                (Some(bytes), doubt) => {
                    if let Some(doubt) = doubt {
                        diff.doubt(&file.path, doubt.reason.to_string());
                    }
                    diff.add_new(&file.path, bytes, file.entry.mode.to_git());
                }
            }
        }
        diff.leave_out_files_below_files();
        diff
    }

    fn add_plan(&mut self, plan: &Plan) {
        for step in &plan.steps {
            let path = step.written_path();
            let reason = step.reason.as_deref().unwrap_or_default();
            match step.action {
                Action::Blocked | Action::Gone => self.leave_out(path, reason),
                Action::Conflict => self.doubt(path, "the patch leaves conflict markers in it"),
                Action::Beside => {
                    self.doubt(path, format!("it is written as a separate copy: {reason}"))
                }
                _ => {}
            }
            if let Some(doubt) = step.doubt.as_ref().filter(|_| step.is_pending()) {
                self.doubt(path, doubt);
            }
        }
        self.changes.extend(plan.changes());
    }

    fn add_as_new_files(&mut self, loss: &Loss) {
        for file in &loss.files {
            let Content::Whole(bytes) = &file.content else {
                self.leave_out(&file.path, NEVER_WHOLE);
                continue;
            };
            if let Some(doubt) = &file.doubt {
                self.doubt(&file.path, doubt);
            }
            self.add_new(&file.path, bytes, file.mode.to_git());
        }
    }

    fn add_new(&mut self, path: &str, bytes: &[u8], mode: u32) {
        let (path, bytes) = (path.to_owned(), bytes.to_vec());
        let new = Some(Side { path, bytes, mode });
        self.push(FileChange { old: None, new });
    }

    pub(super) fn push(&mut self, change: FileChange) {
        if change.old != change.new {
            self.changes.push(change);
        }
    }

    pub(super) fn with_renames(self) -> Self {
        let changes = patch::with_renames(self.changes);
        Self { changes, ..self }
    }

    pub(super) fn doubt(&mut self, path: &str, reason: impl Into<String>) {
        self.doubted.push(Doubted {
            path: path.to_owned(),
            reason: reason.into(),
            in_patch: true,
        });
    }

    pub(super) fn leave_out(&mut self, path: &str, reason: impl Into<String>) {
        self.doubted.push(Doubted {
            path: path.to_owned(),
            reason: reason.into(),
            in_patch: false,
        });
    }
}
