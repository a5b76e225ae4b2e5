//! Why a commit's id was not found again.

use std::sync::Arc;

use super::dates::When;
use super::names;
use super::trees::{self, is_known};
use crate::base::text::{count, pattern};
use crate::git::object::Commit;
use crate::model::checkout::{CommitRef, SessionCommit};
use crate::model::world::World;

/// What is certain comes before what is only likely.
pub fn why_approximate(world: &World, made: &SessionCommit, parent_is_original: bool) -> String {
    let unknown_file = || file_reason(world, made, false);
    let certain = made
        .obstacle
        .as_ref()
        .map(ToString::to_string)
        .or_else(unknown_file)
        .or_else(|| {
            let reason = match made.parent {
                CommitRef::Unknown => "the commit that it was made on is not at hand",
                CommitRef::Session(parent)
                    if world.git.commits[parent].foreign && !parent_is_original =>
                {
                    "the commit that it was made on is not at hand"
                }
                _ if !parent_is_original => "its parent has a new id, which is part of its own",
                _ if made.printed.is_none() => "no output showed its id, so nothing can prove it",
                _ => return None,
            };
            Some(reason.to_owned())
        });
    let likely = || {
        trailer(world, made)
            .or_else(|| signed(world, made))
            .or_else(|| file_reason(world, made, true))
            .or_else(|| unread_date(made))
            .or_else(|| hook(world))
    };
    certain.or_else(likely).unwrap_or_else(|| {
        "no name, zone or time gave its id; it may hold a change that left no trace".to_owned()
    })
}

fn file_reason(world: &World, made: &SessionCommit, doubted: bool) -> Option<String> {
    let parent = world.tree_of(made.parent);
    let changes = trees::own_changes(&made.tree, &parent);
    let files: Vec<_> = changes
        .filter(|(_, entry)| {
            if doubted {
                entry.doubt.is_some()
            } else {
                entry.exists() && !is_known(entry)
            }
        })
        .collect();
    let Some((path, entry)) = files.first() else {
        let pending = made.tree.pending_doubts.last().filter(|_| doubted)?;
        return Some(format!(
            "it may hold other changes: {}",
            pending.doubt.reason
        ));
    };
    let name = world.context.in_checkout(path).unwrap_or(path);
    let others = if files.len() > 1 {
        format!(" and {}", count(files.len() - 1, "other file"))
    } else {
        String::new()
    };
    Some(match &entry.doubt {
        Some(doubt) if doubted => format!("{name}{others} may differ: {}", doubt.reason),
        _ => format!("the content of {name}{others} is not known"),
    })
}

fn signed(world: &World, made: &SessionCommit) -> Option<String> {
    let configured = || {
        world
            .context
            .repository
            .as_ref()?
            .main
            .config("commit.gpgsign")
    };
    let context = world
        .git
        .config
        .get("commit.gpgsign")
        .cloned()
        .or_else(configured);
    if context
        .is_some_and(|value| ["true", "yes", "on", "1"].contains(&value.to_lowercase().as_str()))
    {
        return Some("it was signed (commit.gpgsign is on)".to_owned());
    }
    let last_own = own_commits(world, made).into_iter().next()?;
    last_own
        .signed
        .then(|| "it was probably signed, as its committer's last commit was".to_owned())
}

/// The last few commits that the same person made on their own machine.
fn own_commits(world: &World, made: &SessionCommit) -> Vec<Arc<Commit>> {
    const FEW: usize = 5;
    let identities = names::identities(world, made.parent, made.call_context.time.timestamp());
    let is_own = |commit: &Arc<Commit>| {
        commit.committer.who == identities[0].who && commit.parents.len() < 2
    };
    names::neighbours(world, made.parent)
        .into_iter()
        .filter(is_own)
        .take(FEW)
        .collect()
}

/// A trailer with a new value in each commit, such as Gerrit's `Change-Id`, comes from a hook.
fn trailer(world: &World, made: &SessionCommit) -> Option<String> {
    let generated = pattern!(r"(?m)^([A-Z]\w*(?:-\w+)+): I?[0-9a-f]{8,}$");
    let own = own_commits(world, made);
    let mut keys = own
        .iter()
        .flat_map(|commit| generated.captures_iter(&commit.message))
        .map(|found| found[1].to_owned());
    let key = keys.find(|key| !made.message.contains(key))?;
    Some(format!(
        "a hook probably added a line to its message, as it added {key} to earlier ones"
    ))
}

fn unread_date(made: &SessionCommit) -> Option<String> {
    let dates = ["author_date", "committer_date"]
        .into_iter()
        .filter_map(|key| made.chosen.get(key));
    dates
        .into_iter()
        .find(|date| When::parse(date).is_none())
        .map(|date| format!("its date was given as \"{date}\", which names no exact second"))
}

fn hook(world: &World) -> Option<String> {
    let tracked = [
        ".husky/pre-commit",
        ".husky/commit-msg",
        ".pre-commit-config.yaml",
        "lefthook.yml",
        ".githooks/pre-commit",
    ];
    let tracked = tracked
        .into_iter()
        .find(|name| world.get(&world.context.top.join(name)).exists());
    let hooks = world
        .context
        .repository
        .as_ref()
        .map(|repository| repository.main.git_dir.join("hooks"));
    let installed = || {
        ["prepare-commit-msg", "commit-msg", "pre-commit"]
            .into_iter()
            .find(|name| {
                hooks
                    .as_ref()
                    .is_some_and(|hooks| hooks.join(name).is_file())
            })
    };
    tracked
        .or_else(installed)
        .map(|name| format!("a hook ({name}) probably changed its files or its message"))
}
