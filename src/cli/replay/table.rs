//! The table of a replay's files by status. Doubted files are grouped by their reason.

use std::collections::HashMap;

use unicode_width::UnicodeWidthStr;

use super::screen::style_of;
use crate::base::text::{grouped, one_line};
use crate::cli::moment;
use crate::cli::ui::{DIM, PLAIN, Ui};
use crate::cli::wording::{screen_width, wrapped};
use crate::deliver::receipt::FileRecord;
use crate::model::status::FileStatus;

/// The groups of any one status.
const GROUPS_SHOWN: usize = 4;
/// The lines that name the files of one group.
const NAME_LINES: usize = 2;
/// The columns of a row's status and count.
const LABEL_WIDTH: usize = 18;

fn names_width() -> usize {
    screen_width() - LABEL_WIDTH
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Summary,
    EveryFile,
}

/// Files with the same status for the same reason.
struct Group<'a> {
    reason: String,
    files: Vec<&'a FileRecord>,
}

pub fn print(files: &[&FileRecord], detail: Detail, ui: &mut Ui) {
    for status in FileStatus::ALL {
        let own: Vec<&FileRecord> = files
            .iter()
            .copied()
            .filter(|file| file.status == status)
            .collect();
        if !own.is_empty() {
            print_status(status, &own, detail, ui);
        }
    }
}

fn print_status(status: FileStatus, files: &[&FileRecord], detail: Detail, ui: &mut Ui) {
    let blank = " ".repeat(LABEL_WIDTH);
    let mut label = format!("  {:<9} {:>4}  ", status.name(), grouped(files.len()));
    let groups = groups_of(files);
    let shown = match detail {
        Detail::Summary => GROUPS_SHOWN.min(groups.len()),
        Detail::EveryFile => groups.len(),
    };
    for group in &groups[..shown] {
        let names = match detail {
            Detail::Summary => names_in_lines(&group.files),
            Detail::EveryFile => group.files.iter().map(|file| file.path.clone()).collect(),
        };
        let remark = group.remark();
        let fits = names.len() == 1 && names[0].width() + 2 + remark.width() <= names_width();
        for name in &names {
            let beside = if fits && !remark.is_empty() {
                format!("  {remark}")
            } else {
                String::new()
            };
            ui.styled(&[(style_of(status), &label), (PLAIN, name), (DIM, &beside)]);
            label.clone_from(&blank);
        }
        if !fits && !remark.is_empty() {
            for line in wrapped(&remark, names_width() - 2) {
                ui.styled(&[(DIM, &format!("{blank}  {line}"))]);
            }
        }
    }
    let hidden: usize = groups[shown..].iter().map(|group| group.files.len()).sum();
    if hidden > 0 {
        let more = format!("{blank}and {} more; --dry-run lists them", grouped(hidden));
        ui.styled(&[(DIM, &more)]);
    }
}

/// The largest group first.
fn groups_of<'a>(files: &[&'a FileRecord]) -> Vec<Group<'a>> {
    let mut by_reason: HashMap<String, Vec<&FileRecord>> = HashMap::new();
    for file in files {
        let reason = match command_to_run_again(file) {
            Some(command) => format!("made by: {}", one_line(command, names_width() - 11)),
            None if file.probably_right => {
                format!(
                    "probably right, though {}",
                    file.reason.as_deref().unwrap_or_default()
                )
            }
            None => file.reason.clone().unwrap_or_default(),
        };
        by_reason.entry(reason).or_default().push(file);
    }
    let mut groups: Vec<Group<'a>> = by_reason
        .into_iter()
        .map(|(reason, files)| Group { reason, files })
        .collect();
    groups.sort_by_key(|group| {
        (
            std::cmp::Reverse(group.files.len()),
            group.files[0].path.clone(),
        )
    });
    groups
}

pub fn command_to_run_again(file: &FileRecord) -> Option<&str> {
    let command = file.made_by.as_deref();
    command.filter(|_| file.status == FileStatus::Missing)
}

impl Group<'_> {
    fn remark(&self) -> String {
        if self.reason.is_empty() || command_to_run_again(self.files[0]).is_some() {
            return self.reason.clone();
        }
        let latest = self.files.iter().filter_map(|file| file.reason_time).max();
        let time = latest.map(|time| format!(" ({})", moment::short(time)));
        let start = if self.files.len() > 1 {
            "for each, "
        } else {
            ""
        };
        format!("{start}{}{}", self.reason, time.unwrap_or_default())
    }
}

/// As many whole names as fit in a few lines, then the number of the others.
fn names_in_lines(files: &[&FileRecord]) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for (index, file) in files.iter().enumerate() {
        let is_full = lines.len() == NAME_LINES;
        // The last line keeps room for the number.
        let reserved = if is_full && index + 1 < files.len() {
            16
        } else {
            1
        };
        match lines.last_mut() {
            Some(line) if line.width() + 2 + file.path.width() + reserved <= names_width() => {
                line.extend([", ", &file.path]);
            }
            Some(line) if is_full => {
                line.push_str(&format!(" and {} more", grouped(files.len() - index)));
                break;
            }
            _ => lines.push(file.path.clone()),
        }
    }
    lines
}
