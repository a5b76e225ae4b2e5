//! How bundles and snapshots are put into words.

use std::fmt::Display;

use anstyle::Style;
use ccrecover::guard::Snapshot;
use ccrecover::salvage::{Contents, Omission};
use ccrecover::text::{count, grouped, one_line};
use chrono::{DateTime, Local, Utc};

use crate::cli::ui::{DIM, DOUBT, PLAIN, Ui};

/// How many lines of a list are shown, so that the whole fits one screen.
pub const SHOWN: usize = 6;

pub fn size(bytes: u64) -> String {
    indicatif::DecimalBytes(bytes).to_string()
}

pub fn time(time: DateTime<Utc>) -> String {
    time.with_timezone(&Local).format("%b %e %H:%M:%S").to_string()
}

/// `2 staged, 1 untracked, 3 unpushed commits, a merge in progress`.
pub fn summary(contents: &Contents) -> String {
    let Contents { staged, unstaged, conflicted, untracked, ignored, commits, stashes, repositories, .. } = *contents;
    let counts = [
        (staged, "staged", "staged"),
        (unstaged, "unstaged", "unstaged"),
        (conflicted, "in conflict", "in conflict"),
        (untracked, "untracked", "untracked"),
        (ignored, "ignored", "ignored"),
        (commits, "unpushed commit", "unpushed commits"),
        (stashes, "stash", "stashes"),
        (repositories, "nested repository", "nested repositories"),
    ];
    let present = counts.into_iter().filter(|(number, ..)| *number > 0);
    let parts =
        present.map(|(number, one, many)| format!("{} {}", grouped(number), if number == 1 { one } else { many }));
    let parts: Vec<_> = parts.chain(contents.operation.iter().map(|name| format!("{name} in progress"))).collect();
    if parts.is_empty() { "no uncommitted or unpushed work".to_owned() } else { parts.join(", ") }
}

/// The first `most` of `items`, each after `label`, and how many more there are.
pub fn list(ui: &mut Ui, style: Style, label: &str, items: &[impl Display], most: usize) {
    for item in items.iter().take(most) {
        let text = item.to_string().replace("\n\t", " ").replace('\n', " ");
        ui.styled(&[(style, &format!("  {label:<9} ")), (PLAIN, &text)]);
    }
    if items.len() > most {
        ui.styled(&[(DIM, &format!("  {:<9} and {} more; --json lists them", "", grouped(items.len() - most)))]);
    }
}

pub fn omissions(ui: &mut Ui, omitted: &[Omission]) {
    let lines: Vec<_> = omitted.iter().map(|omission| format!("{} ({})", omission.path, omission.reason)).collect();
    list(ui, DOUBT, "left out", &lines, SHOWN);
}

/// A table of the newest snapshots, then the command that restores the likeliest one.
pub fn snapshots(ui: &mut Ui, snapshots: &[Snapshot]) {
    let Some(likeliest) = Snapshot::likeliest(snapshots) else { return };
    for (_, snapshot) in
        snapshots.iter().enumerate().filter(|(at, found)| *at < SHOWN || found.bundle == likeliest.bundle)
    {
        let name = snapshot.worktree.to_path().file_name().unwrap_or_default().to_string_lossy().into_owned();
        let name = one_line(&name, 17) + if snapshot.vanished { " (gone)" } else { "" };
        let mark = if snapshot.bundle == likeliest.bundle { "*" } else { " " };
        let changes = count(snapshot.contents.changes(), "change");
        let row =
            format!("{mark} {}  {name:<18} {changes:>11}  {}", time(snapshot.time), one_line(&snapshot.cause, 36));
        ui.styled(&[(PLAIN, &row), (DOUBT, if snapshot.complete { "" } else { "  incomplete" })]);
    }
    if snapshots.len() > SHOWN {
        ui.styled(&[(DIM, "  --json lists them all, each with its command")]);
    }
    ui.line("");
    ui.line("To restore the one marked * into a new folder:");
    ui.command(&likeliest.restore_command);
}
