//! The answer that `locate` leads with.

use super::has_any_source;
use crate::api::locate::Located;
use crate::base::text::count;
use crate::cli::advice::size_of;
use crate::cli::wording::{WIDTH, place};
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
    let folder = place(&report.path, WIDTH / 2);
    let is_whole = (report.assessment.alarms()).all(|loss| loss.gone().next().is_none());
    let nothing_lost =
        |place: &str| format!("Nothing is lost that left a trace: the work is {place}");
    match next {
        _ if report.path != asked.report.path => {
            format!("Work was lost with {folder}: {}", what_is_lost(report))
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
            "Work was lost, and no record has it: {}",
            what_is_lost(report)
        ),
        Next::Branch { tip, .. } => format!(
            "Git still has {} that no branch shows",
            count(tip.commits, "commit")
        ),
        Next::Pin | Next::Staged { .. } => "Git still has what was staged in the folder".to_owned(),
        Next::Unstash(_) => "Git still has a stash that was dropped".to_owned(),
        Next::Blob(_) => "Git still has content that was staged and never committed".to_owned(),
        Next::Locate(_) => {
            "Nothing of this folder is lost, but a worktree of it is gone".to_owned()
        }
        Next::InTrash(_) => "The folder is in the trash".to_owned(),
        Next::Moved(path) => format!("The project was moved to {}", place(path, WIDTH / 2)),
        Next::CheckOut { branch, .. } | Next::Log(branch) => nothing_lost(&format!("on {branch}")),
        Next::ShowStash(number) => nothing_lost(&format!("in stash@{{{number}}}")),
        Next::Status(path) if path == report.path => nothing_lost("in the folder"),
        Next::Status(path) => nothing_lost(&format!("in {}", place(path, WIDTH / 2))),
        Next::Fetch | Next::Scan if has_any_source(located) => {
            "No lost work was found here".to_owned()
        }
        Next::Fetch | Next::Scan => format!("No repository, session or snapshot knows {folder}"),
    }
}
