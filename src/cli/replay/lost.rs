//! What a replay says of the work that the assessment finds lost.

use std::path::Path;

use super::Args;
use crate::api::Recovery;
use crate::api::report::Report;
use crate::cli::Common;
use crate::cli::advice::{self, some_of};
use crate::cli::ui::{BAD, DOUBT, PLAIN, Ui};
use crate::cli::wording::{self, screen_width, wrapped};

const SHOWN: usize = 4;

/// The `undo` that `scan` and `locate` advise too, if the project's folder is there and lost work.
pub fn undo_command(recovery: &Recovery, args: &Args, common: &Common) -> Option<String> {
    let project = &recovery.replay.world.context.project;
    if args.until.is_some() || !Path::new(&project.spelled).is_dir() {
        return None;
    }
    let assessment = recovery.assessment();
    let flags = advice::selection_flags(&args.selection.also, &args.selection.repo);
    let arguments = advice::undo_arguments(assessment, assessment.to_undo()?, flags);
    Some(wording::ccrecover(common, &arguments))
}

pub fn print_unrecovered(report: &Report, ui: &mut Ui) {
    if report.unrecovered.is_empty() {
        return;
    }
    ui.styled(&[(
        DOUBT.bold(),
        "This lost work is not in the recovered files:",
    )]);
    for loss in report.unrecovered.iter().take(SHOWN) {
        let whole = loss.files.iter().filter(|it| it.content.bytes().is_some());
        let names: Vec<&str> = whole.map(|file| file.path.as_str()).collect();
        let mut texts = vec![(PLAIN, advice::event_of(loss))];
        if !names.is_empty() {
            texts.push((
                PLAIN,
                format!(
                    "`ccrecover history FILE` has an earlier version of {}",
                    some_of(&names, SHOWN)
                ),
            ));
        }
        texts.extend(
            advice::unrecoverable_files(loss)
                .into_iter()
                .map(|it| (BAD, it)),
        );
        for (index, (style, text)) in texts.iter().enumerate() {
            let indent = if index == 0 { "  " } else { "    " };
            for line in wrapped(text, screen_width() - indent.len()) {
                ui.styled(&[(PLAIN, indent), (*style, &line)]);
            }
        }
    }
    if report.unrecovered.len() > SHOWN {
        ui.line(format!(
            "  and {} more; --json lists them",
            report.unrecovered.len() - SHOWN
        ));
    }
    ui.line("");
}
