//! `--run-formatters` on the screen: which programs ran or would run, and why one did not.

use crate::base::text::count;
use crate::cli::ui::{DIM, DOUBT, Ui};
use crate::cli::wording::{place, screen_width, wrapped};
use crate::model::formatting::ProgramRecord;

/// Whether the formatters were started, or only looked up for a dry run.
#[derive(Clone, Copy)]
pub enum Tense {
    Ran,
    WouldRun,
}

pub fn offer_heading(files: usize) -> String {
    format!(
        "{} may have been reformatted. To run your own formatters in the replay:",
        count(files, "file")
    )
}

pub fn print_formatters(programs: &[ProgramRecord], tense: Tense, ui: &mut Ui) {
    if programs.is_empty() {
        return;
    }
    ui.line("");
    ui.line(match tense {
        Tense::Ran => "Formatters:",
        Tense::WouldRun => "A dry run starts no formatter. With --run-formatters, these would run:",
    });
    for record in programs {
        let mut row = format!("  {}", record.program);
        if let Some(version) = &record.version {
            row.push_str(&format!(" {version}"));
        }
        if let Some(path) = &record.path {
            row.push_str(&format!("  {}", place(path)));
        }
        ui.line(row);
        let code = record.code.iter();
        let notes = code.map(|file| (DIM, format!("with the code in {file}")));
        let problem = record.problem.iter();
        let problem = problem.map(|why| (DOUBT, format!("left files as they were: {why}")));
        for (style, note) in notes.chain(problem) {
            for line in wrapped(&note, screen_width() - 4) {
                ui.styled(&[(style, &format!("    {line}"))]);
            }
        }
    }
}
