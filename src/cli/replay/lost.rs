//! What a replay says of the work that the assessment finds lost.

use std::path::Path;

use anstyle::Style;

use super::Args;
use crate::api::Recovery;
use crate::api::report::Report;
use crate::base::paths::Project;
use crate::cli::Common;
use crate::cli::advice::{self, some_of};
use crate::cli::ui::{BAD, DOUBT, PLAIN, Ui};
use crate::cli::wording::{self, screen_width, wrapped};
use crate::losses::Loss;
use crate::replay::Replay;

const SHOWN: usize = 4;

/// Writes the files of one loss into a folder of their own. It works where the project is gone too.
fn export_command(loss: &Loss, args: &Args, project: &Project, common: &Common) -> String {
    let name = format!("{}-lost-{}", project.root.name(), loss.id);
    let mut out = wording::out_flag(&name);
    if out.is_empty() {
        out = vec!["--out".to_owned(), name];
    }
    let start = vec!["diff".to_owned(), loss.id.clone()];
    wording::ccrecover(
        common,
        &[start, args.selection.words(project), out].concat(),
    )
}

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

pub fn print_unrecovered(
    report: &Report,
    args: &Args,
    replay: &Replay,
    common: &Common,
    ui: &mut Ui,
) {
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
        print_indented(2, PLAIN, &advice::event_of(loss), ui);
        for text in advice::unrecoverable_files(loss) {
            print_indented(4, BAD, &text, ui);
        }
        if !names.is_empty() {
            let text = format!("to get the earlier version of {}:", some_of(&names, SHOWN));
            print_indented(4, PLAIN, &text, ui);
            let command = export_command(loss, args, &replay.world.context.project, common);
            ui.command(&format!("    {command}"));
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

fn print_indented(indent: usize, style: Style, text: &str, ui: &mut Ui) {
    for line in wrapped(text, screen_width() - indent) {
        ui.styled(&[(PLAIN, &" ".repeat(indent)), (style, &line)]);
    }
}
