//! The answer that `locate` leads with.

use super::has_any_source;
use crate::api::locate::Located;
use crate::base::text::count;
use crate::cli::advice::size_of;
use crate::cli::wording::place;
use crate::losses::{Next, Report};

/// As in `2 commits, and 40 lines in 3 files`. Empty if the assessment raises no alarm.
pub fn what_is_lost(report: &Report) -> String {
    let assessment = &report.assessment;
    let commits = (assessment.lost_commits > 0).then(|| count(assessment.lost_commits, "commit"));
    let files = (assessment.alarms().next()).map(|_| size_of(assessment.alarms()));
    let parts: Vec<String> = commits.into_iter().chain(files).collect();
    parts.join(", and ")
}

pub fn of(asked: &Located) -> String {
    let (located, next) = asked.next();
    let report = &located.report;
    let folder = place(&report.path);
    let is_whole = (report.assessment.alarms()).all(|loss| loss.gone().next().is_none());
    let nothing_lost =
        |place: &str| format!("No lost work was found: the recorded work is {place}");
    match next {
        _ if report.path != asked.report.path => {
            format!(
                "Work was lost when {folder} was removed: {}",
                what_is_lost(report)
            )
        }
        Next::Restore { .. } => "Your work was saved before it was lost".to_owned(),
        Next::Undo(_) | Next::Worktree { .. } | Next::Files { .. } | Next::Commits { .. } => {
            let start = if is_whole { "Your" } else { "Part of your" };
            format!(
                "{start} lost work can be brought back: {}",
                what_is_lost(report)
            )
        }
        Next::History(_) => format!("Work was lost: {}", what_is_lost(report)),
        Next::Prevent => format!(
            "Work was lost, and no copy of it was found: {}",
            what_is_lost(report)
        ),
        Next::Branch { tip, .. } => format!(
            "Git still has {}, though on no branch",
            count(tip.commits, "commit")
        ),
        Next::Pin | Next::Staged { .. } => "Git still has what was staged in the folder".to_owned(),
        Next::Unstash(_) => "Git still has a stash that was dropped".to_owned(),
        Next::Blob(_) => "Git still has content that was staged and never committed".to_owned(),
        Next::Locate(_) => {
            "No work was lost in this folder, but one of its worktrees is gone".to_owned()
        }
        Next::InTrash(_) => "The folder is in the trash".to_owned(),
        Next::Moved(path) => format!("The project was moved to {}", place(path)),
        Next::CheckOut { branch, .. } | Next::Log(branch) => nothing_lost(&format!("on {branch}")),
        Next::ShowStash(number) => nothing_lost(&format!("in stash@{{{number}}}")),
        Next::Status(path) if path == report.path => nothing_lost("in the folder"),
        Next::Status(path) => nothing_lost(&format!("in {}", place(path))),
        Next::Fetch | Next::Scan if has_any_source(located) => {
            "No lost work was found here".to_owned()
        }
        Next::Fetch | Next::Scan => {
            format!("No repository, session or snapshot was found for {folder}")
        }
    }
}
