//! Reads Codex's patches and recorded diffs, and turns them into facts.

use super::session::{Call, Session};
use crate::base::patch::Hunk;
use crate::base::text::pattern;
use crate::facts::reason::FileReason;
use crate::facts::{Action, Change, Chunk, Edit, Fact, Replacement, Sighting, Write};

pub const TOOL: &str = "apply_patch";
pub const BEGIN: &str = "*** Begin Patch";

pub struct FileChange {
    pub path: String,
    pub operation: Operation,
}

pub enum Operation {
    /// It replaces any file that is there.
    Add(String),
    /// With the file's last text, if that was recorded.
    Delete(Option<String>),
    Update {
        edit: Edit,
        moved_to: Option<String>,
    },
    /// A kind of change that we do not know.
    Unknown,
}

pub enum Outcome<'a> {
    Applied,
    /// It stopped with this error, perhaps after it had changed some of its files.
    Failed(&'a str),
    /// It was probably applied.
    Unsure(FileReason),
}

pub fn unanswered() -> FileReason {
    FileReason::CallUnanswered {
        tool: TOOL.to_owned(),
    }
}

/// The changes of every patch in `text`. Codex has already checked their syntax.
pub fn parse(text: &str) -> Vec<FileChange> {
    let mut changes: Vec<FileChange> = Vec::new();
    let mut is_inside = false;
    for line in text.lines() {
        if !is_inside {
            is_inside = line.trim_end().ends_with(BEGIN);
        } else if line.starts_with("*** End Patch") {
            is_inside = false;
        } else if let Some(change) = header(line) {
            changes.push(change);
        } else if let Some(change) = changes.last_mut() {
            add_line(&mut change.operation, line);
        }
    }
    for change in &mut changes {
        if let Operation::Update { edit, .. } = &mut change.operation {
            let chunks = edit.chunks.iter().filter(|chunk| !chunk.lines.is_empty());
            edit.replacements = chunks.map(|chunk| replacement(&chunk.lines)).collect();
        }
    }
    changes
}

fn header(line: &str) -> Option<FileChange> {
    let (verb, path) = line.strip_prefix("*** ")?.split_once(" File: ")?;
    let operation = match verb {
        "Add" => Operation::Add(String::new()),
        "Delete" => Operation::Delete(None),
        "Update" => Operation::Update {
            edit: Edit::default(),
            moved_to: None,
        },
        _ => Operation::Unknown,
    };
    Some(FileChange {
        path: path.trim_end().to_owned(),
        operation,
    })
}

fn add_line(operation: &mut Operation, line: &str) {
    match operation {
        Operation::Add(content) => {
            if let Some(text) = line.strip_prefix('+') {
                content.extend([text, "\n"]);
            }
        }
        Operation::Update { edit, moved_to } => match line.strip_prefix("*** Move to: ") {
            Some(path) => *moved_to = Some(path.trim_end().to_owned()),
            None => add_to_chunks(&mut edit.chunks, line),
        },
        Operation::Delete(_) | Operation::Unknown => {}
    }
}

fn add_to_chunks(chunks: &mut Vec<Chunk>, line: &str) {
    if let Some(rest) = line.strip_prefix("@@") {
        return chunks.push(Chunk {
            after: rest.strip_prefix(' ').map(str::to_owned),
            ..Chunk::default()
        });
    }
    match chunks.last_mut().filter(|chunk| !chunk.ends_file) {
        Some(chunk) if line.starts_with("*** End of File") => chunk.ends_file = true,
        // An empty line is one of context that has lost its space.
        Some(chunk) if line.is_empty() => chunk.lines.push(" ".to_owned()),
        Some(chunk) => chunk.lines.push(line.to_owned()),
        None if line.trim().is_empty() => {}
        // The first chunk needs no `@@`.
        None => chunks.push(Chunk {
            lines: vec![line.to_owned()],
            ..Chunk::default()
        }),
    }
}

/// The edit that a recorded diff stands for. Such a diff has no file headers.
pub fn edit_of_diff(diff: &str) -> Edit {
    let header = pattern!(r"^@@ -(\d{1,9})\S* \+(\d{1,9})");
    let mut hunks: Vec<Hunk> = Vec::new();
    for line in diff.split_terminator('\n') {
        if let Some(found) = header.captures(line) {
            hunks.push(Hunk {
                old_start: found[1].parse().unwrap_or_default(),
                new_start: found[2].parse().unwrap_or_default(),
                lines: Vec::new(),
            });
        } else if let Some(hunk) = hunks.last_mut() {
            hunk.lines.push(line.to_owned());
        }
    }
    Edit {
        replacements: hunks.iter().map(|hunk| replacement(&hunk.lines)).collect(),
        hunks,
        ..Edit::default()
    }
}

/// The same change as text to replace, for a file that is known only roughly or in part.
fn replacement(lines: &[String]) -> Replacement {
    let side = |sign: char| {
        let own = lines
            .iter()
            .filter_map(|line| line.strip_prefix([' ', sign]));
        own.flat_map(|line| [line.trim_end_matches('\r'), "\n"])
            .collect()
    };
    Replacement {
        old: side('-'),
        new: side('+'),
        ..Replacement::default()
    }
}

pub fn actions(
    session: &Session<'_, '_>,
    call: &Call,
    changes: Vec<FileChange>,
    outcome: &Outcome<'_>,
) -> Vec<Action> {
    let doubt = match outcome {
        Outcome::Applied => None,
        Outcome::Failed(_) => Some(FileReason::PatchFailedPartway),
        Outcome::Unsure(reason) => Some(reason.clone()),
    };
    let mut actions = Vec::new();
    for FileChange { path, operation } in changes {
        let file = session.resolve(call, &path);
        // What may not have happened is replayed only where that keeps more work.
        let mut facts = match (operation, outcome) {
            (Operation::Add(_), Outcome::Failed(error)) if error.contains(&path) => Vec::new(),
            (Operation::Add(content), _) => vec![Fact::Change(Change::Write(write(content)))],
            (Operation::Update { .. }, Outcome::Failed(_)) => Vec::new(),
            (Operation::Update { edit, moved_to }, _) => {
                let moved = moved_to.filter(|_| doubt.is_none());
                let moved = moved.map(|to| Fact::MovedTo(session.resolve(call, &to)));
                [Fact::Change(Change::Edit(edit))]
                    .into_iter()
                    .chain(moved)
                    .collect()
            }
            (Operation::Delete(content), Outcome::Applied) => {
                let seen = content.map(|text| Fact::Saw(Sighting::Text(text)));
                seen.into_iter().chain([Fact::Removed]).collect()
            }
            (Operation::Delete(_), _) => Vec::new(),
            (Operation::Unknown, _) => vec![Fact::Doubt(FileReason::ChangeRecordLost)],
        };
        facts.extend(doubt.clone().map(Fact::Doubt));
        for fact in facts {
            actions.push(Action::File(file.clone(), fact));
        }
    }
    actions
}

fn write(content: String) -> Write {
    Write {
        content,
        ..Write::default()
    }
}
