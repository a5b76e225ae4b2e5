//! Carries out a plan: first the journal, then the files, then the mark that it is finished.

use std::collections::BTreeSet;
use std::fs::File;

use anyhow::{Context, Result};

use super::checkout::{self, Checkout};
use super::journal::{CONTENTS, Journals, Record};
use super::plan::{Plan, Purpose};
use super::step::Step;
use crate::base::error::hinted;
use crate::base::text::{count, shell_word};
use crate::base::writer::{Writer, open_lock_file};

impl Journals {
    /// After a failure, the journal is left so that the plan can be finished or reverted.
    pub fn apply(&self, plan: &Plan) -> Result<()> {
        let is_new_undo = plan.purpose == Purpose::Undo && plan.finishes.is_none();
        if is_new_undo && plan.pending().next().is_none() {
            return Ok(());
        }
        let checkout = self.open_checkout()?;
        let store = Writer::create_private(&self.folder).map_err(cannot_save)?;
        let _lock = self.lock().map_err(cannot_save)?;
        self.clear_up_after_interruption(plan, &checkout)?;
        check_unchanged(plan, &checkout)?;

        let next_number = || {
            self.numbers()
                .last()
                .map_or(1, |last| last.saturating_add(1))
        };
        let number = plan.finishes.unwrap_or_else(next_number);
        let mut record =
            Record::save_contents(&store, &self.checkout, plan).map_err(cannot_save)?;
        record.write(&store, number).map_err(cannot_save)?;
        sync_folders(&[&self.folder.join(CONTENTS), &self.folder]);

        self.write_files(plan, &checkout)?;
        if plan.purpose != Purpose::Undo {
            for folder in plan.new_folders.iter().rev() {
                checkout.remove_folder_if_empty(folder);
            }
        }
        record.finished = true;
        record.write(&store, number).map_err(|error| {
            let message = format!(
                "every file was written, but the undo could not be marked as finished: {error:#}"
            );
            hinted(message, self.how_to_go_on(record.purpose))
        })
    }

    /// Waits for any other undo in this checkout.
    fn lock(&self) -> Result<File> {
        let path = self.folder.join("lock");
        let lock = || {
            let file = open_lock_file(&path)?;
            file.lock().map(|()| file)
        };
        lock().with_context(|| format!("cannot lock {}", path.display()))
    }

    /// Removes what a kill left half written. Fails if a journal is waiting that `plan` ignores.
    fn clear_up_after_interruption(&self, plan: &Plan, checkout: &Checkout) -> Result<()> {
        checkout::remove_temporary_files(&self.folder);
        checkout::remove_temporary_files(&self.folder.join(CONTENTS));
        let Some((number, record)) = self.interrupted()? else {
            return Ok(());
        };
        if plan.finishes != Some(number) && plan.purpose != Purpose::Revert(number) {
            return Err(hinted(
                "an earlier undo or revert in this checkout was interrupted",
                self.how_to_go_on(record.purpose),
            ));
        }
        let folders: BTreeSet<&str> = record
            .files
            .iter()
            .map(|file| file.path.rsplit_once('/').map_or("", |(folder, _)| folder))
            .collect();
        for folder in folders {
            checkout.remove_temporary_files(folder);
        }
        Ok(())
    }

    /// One file that fails does not keep the others from being written.
    fn write_files(&self, plan: &Plan, checkout: &Checkout) -> Result<()> {
        let mut steps: Vec<&Step> = plan.pending().collect();
        // Removals come first, since they make room on a full disk.
        steps.sort_by_key(|step| step.after.is_some());
        let write = |step: &&Step| {
            checkout.replace(
                step.written_path(),
                step.before.as_ref(),
                step.after.as_ref(),
            )
        };
        let failures: Vec<_> = steps.iter().map(write).filter_map(Result::err).collect();
        let Some(first) = failures.first() else {
            return Ok(());
        };
        let written = steps.len() - failures.len();
        let message = format!(
            "only {written} of {} could be changed, and the others are as they were: {first:#}",
            count(steps.len(), "file")
        );
        Err(hinted(message, self.how_to_go_on(plan.purpose)))
    }

    fn how_to_go_on(&self, purpose: Purpose) -> String {
        let checkout = self.checkout.to_string_lossy();
        let undo = format!("ccrecover undo --project {}", shell_word(&checkout));
        match purpose {
            Purpose::Undo => {
                format!("finish it, or take it back, with one of these:\n{undo}\n{undo} --revert")
            }
            Purpose::Revert(_) => format!("finish the revert with:\n{undo} --revert"),
        }
    }
}

/// Catches an edit that was made while the user was reading the plan.
fn check_unchanged(plan: &Plan, checkout: &Checkout) -> Result<()> {
    for step in plan.pending() {
        let path = step.written_path();
        if let Err(error) = checkout.check_unchanged(path, step.before.as_ref()) {
            return Err(hinted(
                format!("no file was changed, because of {path}: {error}"),
                "run the same command again for a new plan",
            ));
        }
    }
    Ok(())
}

fn cannot_save(error: anyhow::Error) -> anyhow::Error {
    hinted(
        format!(
            "no file was changed, because the backup for --revert could not be saved: {error:#}"
        ),
        "free some space or check the permissions there, then run it again",
    )
}

/// Makes the names of the saved files last through a power cut, where the system allows that.
fn sync_folders(folders: &[&std::path::Path]) {
    for folder in folders {
        let _ = File::open(folder).and_then(|folder| folder.sync_all());
    }
}
