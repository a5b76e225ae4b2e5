//! Tells which project a file belongs to, so that two repositories are never replayed as one.

use std::collections::BTreeSet;
use std::path::Path;

use crate::base::home::user_home;
use crate::base::paths::AbsPath;
use crate::facts::CallContext;
use crate::replay::Replay;

const CLIENT_WORKTREES: &str = "/.claude/worktrees/";

/// The client's worktree or the checkout on this disk that `path` lies in, or is.
///
/// The home directory does not count, since a repository there holds only dotfiles.
pub fn checkout_holding(path: &AbsPath) -> Option<AbsPath> {
    if let Some((checkout, rest)) = path.rsplit_once(CLIENT_WORKTREES) {
        let name = rest.split('/').next()?;
        return Some(AbsPath::new(&format!("{checkout}{CLIENT_WORKTREES}{name}")));
    }
    let home = user_home().ok();
    std::iter::once(path.clone())
        .chain(path.ancestors())
        .take_while(|folder| home.as_deref() != Some(Path::new(&**folder)))
        .find(|folder| Path::new(&**folder).join(".git").exists())
}

/// The repositories below the project's folder in which the replay saw files.
pub fn nested_projects(replay: &Replay) -> BTreeSet<AbsPath> {
    let root = &replay.world.context.project.root;
    let is_below = |folder: &AbsPath| folder != root && folder.is_within(root);
    let folders: BTreeSet<AbsPath> = replay
        .versions
        .keys()
        .filter_map(AbsPath::parent)
        .filter(is_below)
        .collect();
    let mut nested: BTreeSet<AbsPath> = folders
        .iter()
        .filter_map(checkout_holding)
        .filter(is_below)
        .collect();

    // Of a folder that is gone, only a recorded branch shows that it was in a repository.
    let versions = replay.versions.values().flat_map(|versions| &versions.list);
    let calls: Vec<&CallContext> = versions.map(|version| &*version.call_context).collect();
    let in_repositories: BTreeSet<&AbsPath> = calls
        .iter()
        .filter(|call| !["", "HEAD"].contains(&&*call.branch))
        .map(|call| &call.cwd)
        .collect();
    if replay.world.context.repository.is_none() && !in_repositories.contains(root) {
        // Sorted paths put a folder before all that lie in it.
        for folder in in_repositories.into_iter().filter(|cwd| is_below(cwd)) {
            if !nested.iter().any(|outer| folder.is_within(outer)) {
                nested.insert(folder.clone());
            }
        }
    }
    nested
}
