//! Shows a plan, asks, applies it, and says what came of it.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::{project_flag, table};
use crate::base::text::count;
use crate::cli::advice::some_of;
use crate::cli::ui::{BOLD, DIM, Ui};
use crate::cli::wording::{place, screen_width, word, wrapped};
use crate::cli::{Outcome, pager};
use crate::git::patch::LineCounts;
use crate::model::formatting::ProgramRecord;
use crate::salvage::RawPath;
use crate::undo::{Action, Journals, Plan, Purpose, Step};

/// The table above the diff names them all.
const PATHS_SHOWN: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Consent {
    /// Asks on a terminal. Without one, nothing is changed.
    Ask,
    Given,
    DryRun,
}

pub(super) struct Review<'a> {
    pub journals: &'a Journals,
    pub plan: &'a Plan,
    pub heading: String,
    pub consent: Consent,
    /// The command that applies the plan without asking.
    pub confirming_command: Option<String>,
}

/// The document of `undo --json`.
#[derive(Default, Serialize)]
pub(super) struct Report {
    pub whole: bool,
    pub applied: bool,
    checkout: RawPath,
    pub loss: Option<String>,
    description: Option<String>,
    files: Vec<FileReport>,
    /// The diff, if it was not applied.
    patch: Option<String>,
    pub other_losses: Vec<String>,
    pub lost_commits: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub formatters: Vec<ProgramRecord>,
}

#[derive(Serialize)]
struct FileReport {
    path: String,
    action: Action,
    beside: Option<String>,
    reason: Option<String>,
    doubt: Option<String>,
    lines: Option<LineCounts>,
}

impl Report {
    pub fn without_a_plan(checkout: &Path) -> Self {
        Self {
            whole: true,
            checkout: RawPath::of(checkout),
            ..Self::default()
        }
    }

    pub fn finish(self, ui: &mut Ui) -> Result<Outcome> {
        if ui.json {
            ui.document(&self)?;
        }
        Ok(Outcome::whole_if(self.whole))
    }
}

impl Review<'_> {
    pub fn run(&self, ui: &mut Ui) -> Result<Report> {
        let plan = self.plan;
        let has_changes = plan.pending().next().is_some();
        let mut applied = match self.consent {
            Consent::Given => true,
            // With no file to change there is nothing to ask, but a journal may need closing.
            Consent::Ask => !has_changes,
            Consent::DryRun => false,
        };
        let patch = (has_changes && !applied)
            .then(|| plan.patch())
            .transpose()?;
        let asks = self.consent == Consent::Ask && has_changes && ui.can_ask();
        if !ui.json {
            self.show(patch.as_deref(), ui);
        }
        if asks {
            applied = ui.confirm(&self.question());
        }
        if applied {
            self.journals.apply(plan)?;
        }
        if !ui.json {
            ui.line("");
            match &self.confirming_command {
                _ if applied || !has_changes => self.print_result(ui),
                Some(command) if !asks => {
                    ui.line("Nothing was changed. To apply these changes:");
                    ui.command(command);
                }
                _ => ui.line("Nothing was changed."),
            }
        }
        Ok(Report {
            whole: plan.is_whole() && (applied || self.consent == Consent::DryRun),
            applied,
            description: Some(plan.description.clone()),
            files: plan.steps.iter().map(FileReport::of).collect(),
            patch: patch.map(|patch| String::from_utf8_lossy(&patch).into_owned()),
            ..Report::without_a_plan(self.journals.checkout())
        })
    }

    /// The table goes into the pager with the diff, or a long diff would push it off the screen.
    fn show(&self, patch: Option<&[u8]>, ui: &mut Ui) {
        let heading = wrapped(&self.heading, screen_width());
        let mut lines: Vec<String> = heading
            .iter()
            .map(|line| ui.render(&[(BOLD, line)]))
            .collect();
        lines.push(String::new());
        lines.extend(table::rows(self.plan, ui));
        let Some(patch) = patch else {
            return ui.rendered(&lines);
        };
        lines.push(String::new());
        if self.consent == Consent::Ask && ui.can_ask() {
            let advice =
                "The diff follows. If it fills the screen, press q to go on to the question.";
            lines.extend([ui.render(&[(DIM, advice)]), String::new()]);
        }
        pager::show_patch_below(&lines, patch, ui);
    }

    fn question(&self) -> String {
        let files = count(self.plan.pending().count(), "file");
        let conflicts = match self.paths(|step| step.action == Action::Conflict).len() {
            0 => String::new(),
            conflicts => format!(", {conflicts} with conflict markers"),
        };
        let checkout = place(self.journals.checkout());
        format!("Change {files} in {checkout}{conflicts}?")
    }

    fn paths(&self, test: impl Fn(&Step) -> bool) -> Vec<&str> {
        let steps = self.plan.steps.iter().filter(|step| test(step));
        steps.map(Step::written_path).collect()
    }

    fn print_result(&self, ui: &mut Ui) {
        let is_undo = self.plan.purpose == Purpose::Undo;
        let changed = self.paths(|step| step.before != step.after).len();
        let back = self.paths(|step| matches!(step.action, Action::Restore | Action::Merge));
        let verdict = match (changed, back.len()) {
            (0, _) => "No file was changed.".to_owned(),
            _ if !is_undo => format!("Reverted the undo in {}.", count(changed, "file")),
            (_, 0) => format!("Changed {}.", count(changed, "file")),
            (_, back) => format!("Restored {}.", count(back, "file")),
        };
        ui.styled(&[(BOLD, &verdict)]);
        let of = |action: Action| self.paths(|step| step.action == action);
        let remarks = [
            (
                "Resolve the conflict markers (<<<<<<<) in",
                of(Action::Conflict),
            ),
            (
                "Could not be merged, so compare this copy with your file:",
                of(Action::Beside),
            ),
            (
                "May be wrong, so check:",
                self.paths(|step| step.doubt.is_some()),
            ),
            ("Kept, since you have changed it:", of(Action::Keep)),
            ("Could not be written:", of(Action::Blocked)),
            ("Could not be recovered:", of(Action::Gone)),
        ];
        for (remark, paths) in remarks.iter().filter(|(_, paths)| !paths.is_empty()) {
            ui.paragraph(&format!("{remark} {}", some_of(paths, PATHS_SHOWN)));
        }
        if is_undo && changed > 0 {
            let flag = project_flag(self.journals.checkout());
            let flag: String = flag.iter().map(|text| format!(" {}", word(text))).collect();
            ui.line("");
            ui.line("To take this back:");
            ui.command(&format!("ccrecover undo --revert{flag}"));
        }
    }
}

impl FileReport {
    fn of(step: &Step) -> Self {
        Self {
            path: step.path.clone(),
            action: step.action,
            beside: step.beside.clone(),
            reason: step.reason.clone(),
            doubt: step.doubt.clone(),
            lines: step.line_counts(),
        }
    }
}
