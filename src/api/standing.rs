//! Sorts a replay's files by whether they need the user's attention.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::base::limits::HISTORY_COMMITS;
use crate::base::paths::AbsPath;
use crate::facts::reason::{GitEffect, GitReason, Reason};
use crate::model::status::FileStatus;
use crate::model::version_cause::VersionCause;
use crate::replay::report::InGit;
use crate::replay::{Recovered, Replay};
use crate::salvage::REBUILDABLE;

/// Folders that never hold the user's work, whether git ignores them or not.
const DEPENDENCY_FOLDERS: [&str; 3] = ["node_modules", "__pycache__", ".venv"];

/// Paths from the project's root. A file that is in neither set is work that git does not have.
#[derive(Default, Serialize)]
pub struct Standing {
    /// A commit that a branch or a tag reaches has the file as the work left it.
    pub committed: BTreeSet<String>,
    /// It lies in a dependency or build folder, or changed only because of a checkout.
    pub incidental: BTreeSet<String>,
}

impl Standing {
    pub fn of(replay: &Replay, files: &[Recovered], lost_commits: usize) -> Self {
        let (world, context) = (&replay.world, &replay.world.context);
        let head = world.head_tree();
        let has_head = context.repository.is_some() && lost_commits == 0;
        let (mut standing, mut with_a_blob) = (Self::default(), Vec::new());
        for file in files {
            let path = context.project.root.join(&file.path);
            let at_head = head.get(context, &path);
            let is_as_at_head = world.get(&path).same_as(&at_head);
            // A file that the sessions only read may still be the user's own work.
            let may_follow = !file.calls.is_empty() || (at_head.exists() && is_as_at_head);
            if is_generated(replay, &path, file)
                || (may_follow && only_followed_a_checkout(replay, &path))
            {
                standing.incidental.insert(file.path.clone());
            } else if file.status == FileStatus::Deleted {
                continue;
            } else if has_head && at_head.exists() && is_as_at_head {
                standing.committed.insert(file.path.clone());
            } else if file.git == Some(InGit::Same) && file.status == FileStatus::Exact {
                with_a_blob.push((path, file));
            }
        }
        standing.add_reachable(replay, with_a_blob);
        standing
    }

    /// That the repository has a blob is not enough, since `git gc` deletes one that nothing reaches.
    fn add_reachable(&mut self, replay: &Replay, mut files: Vec<(AbsPath, &Recovered)>) {
        let context = &replay.world.context;
        let Some(repository) = &context.repository else {
            return;
        };
        for (commit, _) in repository
            .walk(repository.branch_tips())
            .take(HISTORY_COMMITS)
        {
            if files.is_empty() {
                return;
            }
            let found = files.extract_if(.., |(path, file)| {
                let stored = context
                    .in_checkout(path)
                    .and_then(|name| repository.entry(commit, name));
                let own = file.entry.bytes().map(|bytes| bytes.id(context.format()));
                stored.map(|(_, blob)| blob) == own
            });
            self.committed
                .extend(found.map(|(_, file)| file.path.clone()));
        }
    }
}

fn is_generated(replay: &Replay, path: &AbsPath, file: &Recovered) -> bool {
    let mut folders = file.path.split('/').rev().skip(1);
    folders.any(|folder| {
        DEPENDENCY_FOLDERS.contains(&folder)
            || (REBUILDABLE.contains(&folder) && replay.world.is_ignored(path))
    })
}

/// Whether nothing but a move of HEAD changed the file.
fn only_followed_a_checkout(replay: &Replay, path: &AbsPath) -> bool {
    let versions = replay.versions.get(path).into_iter();
    let mut changes = versions
        .flat_map(|versions| &versions.list)
        .filter(|version| version.is_change);
    changes.all(|version| {
        let reason = version.doubt.as_ref().map(|doubt| &doubt.reason);
        matches!(
            *version.cause,
            VersionCause::BranchChanged | VersionCause::HeadMoved
        ) || matches!(
            reason,
            Some(Reason::Git(GitReason::Command {
                effect: GitEffect::TakenFromGuessedBranch | GitEffect::TakenFromMissingCommit,
                ..
            }))
        )
    })
}
