//! Finds the repository that a project belonged to, and the top of its checkout.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::host::Host;
use super::start::early_sightings;
use crate::base::paths::{AbsPath, Project};
use crate::facts::timeline::Timeline;
use crate::facts::{Action, CallContext};
use crate::git::backend::Backend;
use crate::git::output::{commits_in, made_commits_in};
use crate::git::repository::{Repository, global_ignore_file};
use crate::git::worktrees::registered_worktrees;
use crate::model::context::ReplayContext;
use crate::sources::Evidence;

/// Branches that others push to, and whose names do not identify a project.
pub const SHARED_BRANCHES: &[&str] = &["main", "master", "trunk", "develop", "dev"];

const MOST_NEIGHBOURS: usize = 300;
const MOST_IDS: usize = 20;

/// A repository that survives on this machine, where the disk or the transcripts show one.
pub fn find(
    host: &dyn Host,
    project: &Project,
    timeline: &Timeline,
    first: &CallContext,
) -> Option<PathBuf> {
    let place = Path::new(&project.spelled);
    if host.is_folder(place) && Backend::open(place).is_ok() {
        return Some(place.to_owned());
    }
    if let Some((checkout, _)) = project
        .spelled
        .split_once("/.claude/worktrees/")
        .filter(|(checkout, _)| host.exists(&Path::new(checkout).join(".git")))
    {
        return Some(checkout.into());
    }
    let (mut ids, mut folders) = (BTreeSet::new(), BTreeSet::new());
    for (_, event) in timeline.about_git() {
        let is_here = event.call_context.cwd.is_within(&project.root);
        let log = match &event.action {
            Action::Status(status) if is_here => status.log.clone(),
            Action::Command(command) if is_here && ids.len() < MOST_IDS => [
                commits_in(&command.output),
                made_commits_in(&command.output),
            ]
            .concat(),
            Action::Command(command)
                if command.text.contains("worktree")
                    && command.text.contains(project.root.name()) =>
            {
                folders.insert(PathBuf::from(&*event.call_context.cwd));
                continue;
            }
            _ => continue,
        };
        ids.extend(log.into_iter().take(MOST_IDS).map(|logged| logged.id));
    }
    let beside = place
        .ancestors()
        .skip(1)
        .take(2)
        .flat_map(|folder| host.list(folder, MOST_NEIGHBOURS));
    let here = host.current_dir();
    let near = place
        .ancestors()
        .map(Path::to_owned)
        .chain(here)
        .chain(beside);
    let candidates: Vec<PathBuf> = folders
        .iter()
        .cloned()
        .chain(near)
        .filter(|folder| host.exists(&folder.join(".git")))
        .collect();
    // The evidence that a folder is the right repository, from the strongest to the weakest.
    let rank = |folder: &PathBuf| {
        let backend = Backend::open(folder).ok()?;
        let had_it = registered_worktrees(&backend.git_dir)
            .iter()
            .any(|(_, worktree)| host_path(worktree).is_within(&project.root));
        let has_commit = || ids.iter().any(|id| backend.expand(id).is_some());
        let has_branch = || {
            !SHARED_BRANCHES.contains(&&*first.branch)
                && backend
                    .refs()
                    .contains_key(&format!("refs/heads/{}", first.branch))
        };
        [had_it, has_commit(), folders.contains(folder), has_branch()]
            .iter()
            .position(|&sign| sign)
    };
    candidates
        .into_iter()
        .filter_map(|folder| Some((rank(&folder)?, folder)))
        .min()
        .map(|(_, folder)| folder)
}

/// The ignore rules that lie outside the working files, the weakest first.
pub fn excludes(host: &dyn Host, repository: Option<&Repository>) -> Vec<u8> {
    let own = repository.map(|repository| repository.main.git_dir.join("info/exclude"));
    let files = global_ignore_file(repository).into_iter().chain(own);
    let texts: Vec<Vec<u8>> = files.filter_map(|file| host.read(&file)).collect();
    texts.join(&b'\n')
}

/// Whether the repository is another checkout of `branch`, whose reflog says nothing of ours. Git
/// lets only one worktree of a repository have a branch.
pub fn is_other_checkout(context: &ReplayContext, branch: &str) -> bool {
    context.repository.as_ref().is_some_and(|repository| {
        let work_dir = repository.main.work_dir.as_deref().map(host_path);
        work_dir.is_some_and(|folder| context.project.places().all(|own| !own.is_within(&folder)))
            && repository.main.target_of("HEAD") == Some(format!("refs/heads/{branch}"))
    })
}

fn host_path(path: &Path) -> AbsPath {
    AbsPath::new(&path.to_string_lossy())
}

/// The project itself, unless the repository shows that it was a folder inside a checkout.
pub fn top(
    host: &dyn Host,
    context: &ReplayContext,
    repository: &Repository,
    evidence: &Evidence,
) -> AbsPath {
    let root = &context.project.root;
    let work_dir = repository.main.work_dir.as_deref().map(host_path);
    let place = Path::new(&context.project.spelled);
    if let Some(work_dir) = work_dir.filter(|dir| {
        root.below(dir)
            .is_some_and(|rest| !rest.contains(".claude/worktrees/"))
            && host.is_folder(place)
    }) {
        return work_dir;
    }
    let Some(tip) = repository
        .default_branch()
        .and_then(|branch| Some(repository.branch_ref(&branch)?.1))
    else {
        return root.clone();
    };
    let sightings = early_sightings(context, evidence);
    let known = |top: &AbsPath| {
        sightings
            .iter()
            .filter(|(path, _)| {
                path.below(top)
                    .is_some_and(|relative| repository.entry(tip, relative).is_some())
            })
            .count()
    };
    std::iter::once(root.clone())
        .chain(root.ancestors())
        .min_by_key(|top| std::cmp::Reverse(known(top)))
        .unwrap_or_else(|| root.clone())
}
