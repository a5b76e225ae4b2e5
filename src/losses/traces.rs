//! The places outside the sessions that `locate` points to: the trash, other tools' snapshots, and
//! an IDE's own history.

use std::path::Path;

use serde::Serialize;

use super::moment;
use super::trash::Trashed;
use crate::facts::Time;
use crate::git::object::Id;
use crate::git::repository::Repository;
use crate::git::snapshots::ToolSnapshot;

#[derive(Debug, Default, Serialize)]
pub struct Traces {
    /// The whole folder first, and then the newest first.
    pub trash: Vec<Trashed>,
    /// One for each tool.
    pub tool_snapshots: Vec<SnapshotsOfTool>,
    /// The project has `.idea`, so a JetBrains IDE may have its files in its local history.
    pub jetbrains: bool,
}

#[derive(Debug, Serialize)]
pub struct SnapshotsOfTool {
    pub tool: &'static str,
    pub count: usize,
    /// The newest that holds uncommitted work, with the commit that it builds on and its time.
    pub newest: Id,
    pub base: Option<Id>,
    pub time: Time,
}

impl Traces {
    /// `snapshots` are sorted oldest first.
    pub fn of(
        root: &Path,
        repository: Option<&Repository>,
        snapshots: &[ToolSnapshot],
        trash: Vec<Trashed>,
    ) -> Self {
        let mut tool_snapshots: Vec<SnapshotsOfTool> = Vec::new();
        for snapshot in snapshots.iter().rev() {
            let base = repository.zip(snapshot.base);
            let is_clean =
                || base.is_some_and(|(it, base)| snapshot.changes_from(it, base).is_empty());
            if tool_snapshots.iter().all(|it| it.tool != snapshot.tool) && !is_clean() {
                tool_snapshots.push(SnapshotsOfTool {
                    tool: snapshot.tool,
                    count: snapshots
                        .iter()
                        .filter(|it| it.tool == snapshot.tool)
                        .count(),
                    newest: snapshot.id,
                    base: snapshot.base,
                    time: moment(snapshot.seconds),
                });
            }
        }
        Self {
            trash,
            tool_snapshots,
            jetbrains: has_idea_folder(root, repository),
        }
    }
}

/// Where the folder is gone, its repository still shows which IDE its user has.
fn has_idea_folder(root: &Path, repository: Option<&Repository>) -> bool {
    let in_repository = |repository: &Repository| {
        let head = repository.main.resolve("HEAD");
        repository.place().join(".idea").is_dir()
            || head.is_some_and(|head| repository.entry(head, ".idea").is_some())
    };
    root.join(".idea").is_dir() || repository.is_some_and(in_repository)
}
