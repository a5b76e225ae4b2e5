//! Restores and exports what was chosen, and remembers the commands that do the same.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use clap::{Args as _, FromArgMatches};

use super::items::{Choice, LossRef, VersionRef};
use super::keys::{Export, ExportFormat};
use crate::api::project::absolute;
use crate::base::text::count;
use crate::cli::history::{command_for, restore_versions};
use crate::cli::ui::Ui;
use crate::cli::undo::{self, Consent};
use crate::cli::wording::{self, word};
use crate::cli::{Common, Outcome};
use crate::history::{Comparison, Diff, End, export};

pub struct Done<'a> {
    common: &'a Common,
    /// What was exported, in words.
    summaries: Vec<String>,
    commands: Vec<String>,
    has_doubts: bool,
}

impl<'a> Done<'a> {
    pub fn new(common: &'a Common) -> Self {
        Self {
            common,
            summaries: Vec::new(),
            commands: Vec::new(),
            has_doubts: false,
        }
    }

    /// Returns a sentence that says what was written.
    pub fn export(&mut self, export: &Export) -> Result<String> {
        let place = absolute(&export.path)?;
        let diffs = export.choices.iter().map(diff_from_disk);
        let diffs: Vec<Diff> = diffs.collect::<Result<_>>()?;
        let mut summary = match export.format {
            ExportFormat::Folder => self.export_files(&export.choices, &diffs, &place)?,
            ExportFormat::Patch => self.export_patch(&export.choices, &diffs, &place)?,
        };
        summary += &format!(" {}.", export.path);
        let doubted = diffs.iter().flat_map(|diff| &diff.doubted);
        let doubted: Vec<&str> = doubted.map(|it| it.path.as_str()).collect();
        if !doubted.is_empty() {
            self.has_doubts = true;
            summary += &format!(" May be wrong or left out: {}.", doubted.join(", "));
        }
        self.summaries.push(summary.clone());
        Ok(summary)
    }

    fn export_files(&mut self, choices: &[Choice], diffs: &[Diff], folder: &str) -> Result<String> {
        let (mut files, mut commands) = (Vec::new(), Vec::new());
        for (choice, diff) in choices.iter().zip(diffs) {
            match choice {
                Choice::Loss(loss) => {
                    files.extend(diff.new_files());
                    commands.push(self.loss_command("diff", loss, &["--out", folder]));
                }
                Choice::Version(version) => {
                    files.push(version.file().exported(version.index)?);
                    let number = (version.index + 1).to_string();
                    commands
                        .push(self.file_command(version, &["--show", &number, "--out", folder]));
                }
            }
        }
        refuse_repeats(files.iter().map(|file| file.path.as_str()))?;
        export::to_folder(Path::new(folder), &files)?;
        self.commands.extend(commands);
        Ok(format!("Wrote {} into", count(files.len(), "file")))
    }

    fn export_patch(&mut self, choices: &[Choice], diffs: &[Diff], path: &str) -> Result<String> {
        let changes = diffs.iter().flat_map(|diff| &diff.changes);
        refuse_repeats(changes.clone().map(|change| change.path()))?;
        let files = changes.count();
        anyhow::ensure!(
            files > 0,
            "The disk already has this, so there is no patch."
        );
        let patches: Vec<Vec<u8>> = diffs.iter().map(Diff::patch).collect::<Result<_>>()?;
        export::to_patch_file(Path::new(path), patches.concat())?;
        for (index, choice) in choices.iter().enumerate() {
            let command = match choice {
                Choice::Loss(loss) => self.loss_command("diff", loss, &[]),
                Choice::Version(version) => self.file_command(
                    version,
                    &["--diff", &format!("disk..{}", version.index + 1)],
                ),
            };
            let redirect = if index == 0 { ">" } else { ">>" };
            self.commands
                .push(format!("{command} {redirect} {}", word(path)));
        }
        Ok(format!("Wrote a patch of {} to", count(files, "file")))
    }

    /// Runs on the ordinary screen, where `undo` shows its plan and asks.
    pub fn restore(&mut self, choices: &[Choice], ui: &mut Ui) -> Result<Outcome> {
        let mut is_whole = !self.has_doubts;
        let mut versions = Vec::new();
        for choice in choices {
            match choice {
                Choice::Loss(loss) => {
                    self.commands.push(self.loss_command("undo", loss, &[]));
                    is_whole &= undo::run(&undo_args(loss)?, self.common, ui)? == Outcome::Whole;
                }
                Choice::Version(version) => {
                    let number = (version.index + 1).to_string();
                    self.commands
                        .push(self.file_command(version, &["--restore", &number]));
                    versions.push((version.file(), version.index));
                }
            }
        }
        if !versions.is_empty() {
            is_whole &= restore_versions(&versions, Consent::Ask, ui)? == Outcome::Whole;
        }
        Ok(Outcome::whole_if(is_whole))
    }

    pub fn print(&self, ui: &mut Ui) {
        self.summaries.iter().for_each(|summary| ui.line(summary));
        if !self.commands.is_empty() {
            ui.line("");
            ui.line("To do the same without the browser:");
            self.commands.iter().for_each(|command| ui.command(command));
        }
    }

    fn loss_command(&self, verb: &str, loss: &LossRef, flags: &[&str]) -> String {
        let start = [
            verb,
            &loss.loss().id,
            "--project",
            &loss.project.project().spelled,
        ];
        wording::ccrecover(self.common, &[&start[..], flags].concat())
    }

    fn file_command(&self, version: &VersionRef, flags: &[&str]) -> String {
        let project = [
            "--project".to_owned(),
            version.project.project().spelled.clone(),
        ];
        command_for(version.file().name(), &project, flags, self.common)
    }
}

/// The arguments of the very command that is printed for a loss.
fn undo_args(loss: &LossRef) -> Result<undo::Args> {
    let words = [
        "undo",
        &loss.loss().id,
        "--project",
        &loss.project.project().spelled,
    ];
    let matches =
        undo::Args::augment_args(clap::Command::new("undo")).try_get_matches_from(words)?;
    Ok(undo::Args::from_arg_matches(&matches)?)
}

fn diff_from_disk(choice: &Choice) -> Result<Diff> {
    let project = choice.project();
    match choice {
        Choice::Loss(it) => {
            Diff::of_losses(project.assessment(), &[it.loss()], Some(&project.replay))
        }
        Choice::Version(version) => version.file().compare(Comparison {
            old: Some(End::Disk),
            new: End::Version(version.index + 1),
        }),
    }
}

fn refuse_repeats<'p>(paths: impl Iterator<Item = &'p str>) -> Result<()> {
    let mut seen = HashSet::new();
    for path in paths {
        anyhow::ensure!(
            seen.insert(path),
            "{path} is in two of the marked rows. Export them one by one."
        );
    }
    Ok(())
}
