//! How bundles and snapshots are put into words.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::IsTerminal;

use crate::base::home::user_home;
use crate::base::text::{count, grouped, one_line};
use crate::guard::Snapshot;
use crate::salvage::{Contents, Omission};
use anstyle::Style;
use chrono::{DateTime, Local, Utc};
use unicode_width::UnicodeWidthStr;

use crate::cli::ui::{BOLD, DIM, DOUBT, PLAIN, Ui};
use crate::cli::wording::{screen_width, wrapped_under};

/// How many lines of a list are shown, so that the whole fits one screen.
pub const SHOWN: usize = 6;
const LABEL_COLUMNS: usize = 12;

pub fn size(bytes: u64) -> String {
    indicatif::DecimalBytes(bytes).to_string()
}

pub fn time(time: DateTime<Utc>) -> String {
    time.with_timezone(&Local)
        .format("%b %e %H:%M:%S")
        .to_string()
}

/// `2 staged, 1 untracked, 3 unpushed commits, a merge in progress`.
pub fn summary(contents: &Contents) -> String {
    let Contents {
        staged,
        unstaged,
        conflicted,
        untracked,
        ignored,
        commits,
        stashes,
        repositories,
        ..
    } = *contents;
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
    let parts = present.map(|(number, one, many)| {
        format!(
            "{} {}",
            grouped(number),
            if number == 1 { one } else { many }
        )
    });
    let parts: Vec<_> = parts
        .chain(
            contents
                .operation
                .iter()
                .map(|name| format!("{name} in progress")),
        )
        .collect();
    if parts.is_empty() {
        "no uncommitted or unpushed work".to_owned()
    } else {
        parts.join(", ")
    }
}

/// Prints the first line of a screen, which starts with a coloured `verdict`, and an empty line.
pub fn headline(ui: &mut Ui, style: Style, verdict: &str, rest: &str) {
    paragraph(ui, (style.bold(), verdict), (BOLD, rest), 0);
    ui.line("");
}

pub fn sentence(ui: &mut Ui, text: &str) {
    paragraph(ui, (PLAIN, ""), (PLAIN, text), 2);
}

/// Shortens the home folder to `~`. On a terminal it breaks between words, and indents the later lines.
fn paragraph(ui: &mut Ui, lead: (Style, &str), (style, text): (Style, &str), indent: usize) {
    let home = user_home()
        .ok()
        .filter(|home| cfg!(unix) && home.parent().is_some());
    let home = home.map(|home| home.join("").to_string_lossy().into_owned());
    let text = format!(" {}", text.replace("\n\t", " ").replace('\n', " "));
    let text = home.map_or_else(
        || text.clone(),
        |home| text.replace(&format!(" {home}"), " ~/"),
    );
    let columns = if std::io::stdout().is_terminal() {
        screen_width()
    } else {
        usize::MAX
    };
    for (at, line) in wrapped_under(&text[1..], columns - lead.1.width(), columns - indent)
        .iter()
        .enumerate()
    {
        let margin = " ".repeat(indent);
        ui.styled(&[if at == 0 { lead } else { (PLAIN, &margin) }, (style, line)]);
    }
}

/// The first `most` of `items`, each after `label`, and how many more there are.
pub fn list(ui: &mut Ui, style: Style, label: &str, items: &[impl Display], most: usize) {
    let label = format!("{:<LABEL_COLUMNS$}", format!("  {label}"));
    for item in items.iter().take(most) {
        paragraph(
            ui,
            (style, &label),
            (PLAIN, &item.to_string()),
            LABEL_COLUMNS,
        );
    }
    if items.len() > most {
        ui.styled(&[(
            DIM,
            &format!(
                "  {:<9} and {} more; --json lists them",
                "",
                grouped(items.len() - most)
            ),
        )]);
    }
}

/// Names what was left out. Many paths with the same reason are named by their top folder.
pub fn omissions<'a>(ui: &mut Ui, omitted: impl IntoIterator<Item = &'a Omission>, most: usize) {
    const NAMED_SINGLY: usize = 3;
    let mut groups: BTreeMap<(&str, &[u8]), Vec<&Omission>> = BTreeMap::new();
    for omission in omitted {
        let top = omission.path.folders().next().unwrap_or_default();
        groups
            .entry((&omission.reason, top))
            .or_default()
            .push(omission);
    }
    let mut lines = Vec::new();
    for ((reason, _), group) in groups {
        if group.len() <= NAMED_SINGLY {
            lines.extend(
                group
                    .iter()
                    .map(|omission| format!("{} ({reason})", omission.path)),
            );
            continue;
        }
        let holds_all = |folder: &&[u8]| {
            group
                .iter()
                .all(|omission| omission.path.folders().any(|own| own == *folder))
        };
        let folder = group[0].path.folders().rfind(holds_all).unwrap_or(b".");
        lines.push(format!(
            "{} in {}/ ({reason})",
            count(group.len(), "path"),
            String::from_utf8_lossy(folder)
        ));
    }
    list(ui, DOUBT, "left out", &lines, most);
}

/// A table of the newest `most` snapshots, then the command that restores the likeliest one.
pub fn snapshots(ui: &mut Ui, snapshots: &[Snapshot], most: usize) {
    let Some(likeliest) = Snapshot::likeliest(snapshots) else {
        return;
    };
    let shown = snapshots
        .iter()
        .enumerate()
        .filter(|(at, snapshot)| *at < most || snapshot.id == likeliest.id);
    let shown: Vec<_> = shown.map(|(_, snapshot)| snapshot).collect();
    let work_columns = shown
        .iter()
        .map(|snapshot| work(snapshot).len())
        .max()
        .unwrap_or(0);
    for own in Snapshot::by_worktree(shown.iter().copied()) {
        sentence(
            ui,
            &format!(
                "{}{}",
                own[0].worktree,
                if own[0].vanished { " (gone)" } else { "" }
            ),
        );
        for snapshot in own {
            let mark = if snapshot.id == likeliest.id {
                "*"
            } else {
                " "
            };
            let row = format!(
                "{mark} {}  {}  {:<work_columns$}  ",
                snapshot.id,
                time(snapshot.time),
                work(snapshot)
            );
            let flaw = if snapshot.complete {
                ""
            } else {
                "incomplete, "
            };
            let cause = one_line(
                &snapshot.cause,
                screen_width().saturating_sub(row.len() + flaw.len()),
            );
            ui.styled(&[(PLAIN, &row), (DOUBT, flaw), (PLAIN, &cause)]);
        }
    }
    if snapshots.len() > shown.len() {
        ui.styled(&[(
            DIM,
            &format!(
                "  and {} more; --json lists them",
                grouped(snapshots.len() - shown.len())
            ),
        )]);
    }
    ui.line("");
    ui.line(match snapshots.len() {
        1 => "To restore it into a new folder:",
        _ => "To restore the one marked * into a new folder (or use another id):",
    });
    ui.command(&likeliest.restore_command);
}

/// Names the most valuable kind of work in a snapshot. If it holds only commits, "0 changes" would
/// make it look empty.
fn work(Snapshot { contents, .. }: &Snapshot) -> String {
    match (contents.changes(), contents.commits, contents.ignored) {
        (0, 0, ignored @ 1..) => format!("{} ignored", grouped(ignored)),
        (0, commits @ 1.., _) => count(commits, "commit"),
        (changes, ..) => count(changes, "change"),
    }
}
