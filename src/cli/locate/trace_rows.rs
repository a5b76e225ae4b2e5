//! The rows for what other programs still have: the trash, snapshots in git and an IDE's history.

use super::rows::{Row, Rows};
use crate::api::locate::Located;
use crate::base::text::count;
use crate::cli::moment;
use crate::cli::ui::{GOOD, PLAIN};
use crate::cli::wording::{path_to_paste, place};
use crate::losses::trash::Trashed;

/// How many trashed items are shown, so that the whole fits one screen.
const SHOWN: usize = 3;

pub fn rows(located: &Located) -> Vec<Row> {
    let (report, mut rows) = (&located.report, Rows::default());
    let traces = &report.traces;
    for Trashed {
        path,
        location,
        deleted,
    } in traces.trash.iter().take(SHOWN)
    {
        let name = match path.strip_prefix(&report.path) {
            Ok(inner) if *path != report.path => inner.display().to_string(),
            _ => "the folder".to_owned(),
        };
        let location = place(location);
        let text = match deleted {
            Some(time) => format!("{name} was trashed at {}: {location}", moment::short(*time)),
            None => format!("a folder of the same name is at {location}"),
        };
        rows.add(GOOD, "trash", text);
    }
    rows.more(traces.trash.len().saturating_sub(SHOWN), "in the trash");
    let repository = report.repository.as_deref().unwrap_or(&report.path);
    for found in &traces.tool_snapshots {
        let text = format!(
            "{} left {} in git; to see the newest, from {}:",
            found.tool,
            count(found.count, "snapshot"),
            moment::short(found.time)
        );
        let base = found
            .base
            .map_or("HEAD".to_owned(), |id| id.short().to_string());
        let command = format!(
            "git -C {} diff {base} {}",
            path_to_paste(repository),
            found.newest.short()
        );
        rows.add_command(PLAIN, "other tools", text, command);
    }
    if traces.jetbrains {
        let text = "the project has .idea, so your IDE may have earlier versions: in it, \
                    right-click the folder and choose Local History";
        rows.add(PLAIN, "JetBrains", text.to_owned());
    }
    rows.0
}
