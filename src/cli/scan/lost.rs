//! The part of a scan that tells of lost work.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::api::locate::Located;
use crate::api::lost_work::LostWork;
use crate::base::text::count;
use crate::cli::Common;
use crate::cli::advice::{Advice, event_of, recoverable_files, some_of, unrecoverable_files};
use crate::cli::locate::what_is_lost;
use crate::cli::ui::{BAD, BOLD, DIM, PLAIN, Ui};
use crate::cli::wording::{ccrecover, place, screen_width, wrapped_under};
use crate::losses::{Assessment, Loss, checkout_of};
use crate::sessions::report::{Risk, RiskKind};

const MOST_PROJECTS: usize = 5;
const MOST_LOSSES: usize = 3;

/// One project that lost work, for `--json`.
#[derive(Serialize)]
pub struct LostProject<'a> {
    path: &'a Path,
    exists: bool,
    lost_commits: usize,
    #[serde(flatten)]
    assessment: &'a Assessment,
    pub next: String,
}

impl<'a> LostProject<'a> {
    pub fn of(located: &'a Located, common: &Common) -> Self {
        let assessment = &located.report.assessment;
        Self {
            path: &assessment.root,
            exists: assessment.exists,
            lost_commits: assessment.lost_commits,
            assessment,
            next: Advice::of(located, common).command,
        }
    }
}

fn locate(path: &Path) -> Vec<String> {
    vec!["locate".to_owned(), path.to_string_lossy().into_owned()]
}

/// Drops each guess at a loss that an assessment has settled. A folder that is gone stays
/// listed if it is not listed as lost work, since its sessions cannot be resumed.
pub fn settle_risks(risks: &mut Vec<Risk>, found: &LostWork) {
    risks.retain_mut(|risk| {
        let path = checkout_of(&risk.path);
        let mut safe = found.gone_but_safe.iter().chain(&found.current);
        match (risk.kind, safe.find(|located| located.report.path == path)) {
            (RiskKind::DirectoryGone, Some(located)) => {
                if let Some(path) = &located.report.moved_to {
                    risk.detail = format!("was moved to {}", place(path));
                }
                true
            }
            (RiskKind::DirectoryGone | RiskKind::LossPoint, _) => !found.checked.contains(&path),
            _ => true,
        }
    });
}

/// The lost work as risks, which is where scripts have always found it.
pub fn as_risks(found: &LostWork, common: &Common) -> Vec<Risk> {
    let risk = |located: &Located| {
        let report = &located.report;
        let advice = Advice::of(located, common);
        Risk {
            kind: match report.exists {
                true => RiskKind::LossPoint,
                false => RiskKind::DirectoryGone,
            },
            path: report.path.clone(),
            detail: format!("lost {}", what_is_lost(report)),
            command: advice.arguments.unwrap_or_else(|| locate(&report.path)),
        }
    };
    found.projects.iter().map(risk).collect()
}

/// Where the command for the first project goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FirstCommand {
    WithItsProject,
    AtTheEnd,
}

pub struct LostScreen<'a> {
    pub found: &'a LostWork,
    pub common: &'a Common,
    pub verbose: bool,
}

impl LostScreen<'_> {
    fn most(&self, usual: usize) -> usize {
        if self.verbose { usize::MAX } else { usual }
    }

    pub fn projects(&self, first_command: FirstCommand, ui: &mut Ui) {
        let projects = &self.found.projects;
        let headline = match &projects[..] {
            [] => return,
            [only] => format!("Work was lost in {}", place(&only.report.path)),
            all => format!("Work was lost in {}", count(all.len(), "project")),
        };
        ui.styled(&[(BAD.bold(), &headline)]);
        for (index, located) in projects.iter().take(self.most(MOST_PROJECTS)).enumerate() {
            ui.line("");
            if projects.len() > 1 {
                ui.styled(&[(BOLD, &place(&located.report.path))]);
            }
            self.losses(located, ui);
            if index > 0 || first_command == FirstCommand::WithItsProject {
                let advice = Advice::of(located, self.common);
                ui.line(format!("  {}", advice.heading));
                ui.command(&format!("  {}", advice.command));
            }
        }
        if let Some(hidden) = projects
            .get(self.most(MOST_PROJECTS)..)
            .filter(|it| !it.is_empty())
        {
            ui.line("");
            let more = count(hidden.len(), "more project");
            ui.styled(&[(DIM, &format!("Add --verbose for {more}."))]);
        }
        ui.line("");
    }

    fn losses(&self, located: &Located, ui: &mut Ui) {
        let assessment = &located.report.assessment;
        let mut say = |style, indent: usize, text: &str| {
            let lines = wrapped_under(text, screen_width() - indent, screen_width() - 4);
            for (index, line) in lines.iter().enumerate() {
                let indent = if index == 0 { indent } else { 4 };
                ui.styled(&[(PLAIN, &" ".repeat(indent)), (style, line)]);
            }
        };
        let alarms: Vec<&Loss> = assessment.alarms().collect();
        for loss in alarms.iter().take(self.most(MOST_LOSSES)) {
            say(PLAIN, 2, &capitalised(&event_of(loss)));
            recoverable_files(loss).inspect(|text| say(PLAIN, 4, text));
            (unrecoverable_files(loss).iter()).for_each(|text| say(BAD, 4, text));
        }
        if alarms.len() > self.most(MOST_LOSSES) {
            let more = alarms.len() - MOST_LOSSES;
            say(DIM, 2, &format!("and {more} more; --verbose lists them"));
        }
        if assessment.lost_commits > 0 {
            let commits = count(assessment.lost_commits, "commit");
            say(
                PLAIN,
                2,
                &format!("{commits} from these sessions cannot be found on any branch"),
            );
        }
    }

    /// The command for the first project, as the last thing on the screen.
    pub fn first_command(&self, ui: &mut Ui) {
        let Some(first) = self.found.projects.first() else {
            return;
        };
        let advice = Advice::of(first, self.common);
        if self.found.projects.len() > 1 {
            ui.line(format!("Start with {}.", place(&first.report.path)));
        }
        ui.line(&advice.heading);
        ui.command(&advice.command);
    }

    /// What `locate` can tell more of: the current project's lesser losses, and unchecked projects.
    pub fn pointers(&self, ui: &mut Ui) {
        let mut point = |text: String, path: &Path| {
            ui.line("");
            (wrapped_under(&text, screen_width(), screen_width()).iter())
                .for_each(|line| ui.line(line));
            ui.command(&ccrecover(self.common, &locate(path)));
        };
        if let Some(current) = self.found.current.as_ref().filter(|it| it.report.exists) {
            let assessment = &current.report.assessment;
            let root = &assessment.root;
            let folder = place(root);
            if !assessment.outside.is_empty() {
                let files = count(assessment.outside.len(), "file");
                let text =
                    format!("Sessions wrote {files} outside {folder}, now gone. For details:");
                point(text, root);
            } else if !assessment.losses.is_empty() {
                let text = format!("Older or minor work was discarded in {folder}. To list it:");
                point(text, root);
            }
        }
        let unchecked: &[PathBuf] = &self.found.unchecked;
        if let Some(first) = unchecked.first() {
            let names: Vec<_> = unchecked.iter().map(|it| it.to_string_lossy()).collect();
            let names = some_of(&names, self.most(2));
            point(
                format!("Not checked for lost work: {names}. To check one:"),
                first,
            );
        }
    }
}

fn capitalised(text: &str) -> String {
    let (first, rest) = text.split_at_checked(1).unwrap_or(("", text));
    first.to_uppercase() + rest
}
