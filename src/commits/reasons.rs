//! Works out why a commit's original id was not found.

use std::sync::Arc;

use super::dates::CommitTime;
use super::trees::is_known;
use super::{names, trees};
use crate::base::text::pattern;
use crate::facts::reason::{SomeFiles, WhyApproximate};
use crate::git::object::Commit;
use crate::model::checkout::{CommitRef, SessionCommit};
use crate::model::entry::Entry;
use crate::model::world::World;

/// Whether all of a commit's parents kept their ids.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ParentIds {
    Original,
    Changed,
}

/// Certain causes come before likely ones.
pub fn why_approximate(world: &World, made: &SessionCommit, parents: ParentIds) -> WhyApproximate {
    made.obstacle
        .clone()
        .map(WhyApproximate::Obstacle)
        .or_else(|| unknown_content(world, made))
        .or_else(|| missing_id(world, made, parents))
        .or_else(|| generated_trailer(world, made))
        .or_else(|| signed(world, made))
        .or_else(|| doubted_content(world, made))
        .or_else(|| inexact_date(made))
        .or_else(|| hook(world))
        .unwrap_or(WhyApproximate::NoMatch)
}

fn missing_id(world: &World, made: &SessionCommit, parents: ParentIds) -> Option<WhyApproximate> {
    let is_changed = parents == ParentIds::Changed;
    match made.parent {
        CommitRef::Unknown => Some(WhyApproximate::ParentMissing),
        CommitRef::Session(parent) if is_changed && world.git.commits[parent].foreign => {
            Some(WhyApproximate::ParentMissing)
        }
        _ if is_changed => Some(WhyApproximate::ParentChanged),
        _ => made
            .printed
            .is_none()
            .then_some(WhyApproximate::IdNeverShown),
    }
}

/// The first file that the commit changed and `is_wanted` accepts, and how many more there are.
fn first_change(
    world: &World,
    made: &SessionCommit,
    is_wanted: impl Fn(&Entry) -> bool,
) -> Option<(SomeFiles, Entry)> {
    let parent = world.tree_of(made.parent);
    let mut changes = trees::own_changes(&made.tree, &parent).filter(|(_, entry)| is_wanted(entry));
    let (path, entry) = changes.next()?;
    let files = SomeFiles {
        first: world.context.in_checkout(path).unwrap_or(path).to_owned(),
        others: changes.count(),
    };
    Some((files, entry.clone()))
}

fn unknown_content(world: &World, made: &SessionCommit) -> Option<WhyApproximate> {
    let (files, _) = first_change(world, made, |entry| entry.exists() && !is_known(entry))?;
    Some(WhyApproximate::ContentUnknown(files))
}

fn doubted_content(world: &World, made: &SessionCommit) -> Option<WhyApproximate> {
    if let Some((files, entry)) = first_change(world, made, |entry| entry.doubt.is_some()) {
        return Some(WhyApproximate::ContentInDoubt(
            files,
            entry.doubt?.reason.clone(),
        ));
    }
    let pending = made.tree.pending_doubts.last()?;
    Some(WhyApproximate::MayHoldMore(pending.doubt.reason.clone()))
}

fn signed(world: &World, made: &SessionCommit) -> Option<WhyApproximate> {
    const KEY: &str = "commit.gpgsign";
    let in_repository = || world.context.repository.as_ref()?.main.config(KEY);
    let setting = world.git.config.get(KEY).cloned().or_else(in_repository);
    if setting
        .is_some_and(|value| matches!(value.to_lowercase().as_str(), "true" | "yes" | "on" | "1"))
    {
        return Some(WhyApproximate::SigningConfigured);
    }
    let last_own = own_commits(world, made).into_iter().next()?;
    last_own.signed.then_some(WhyApproximate::ProbablySigned)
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
fn generated_trailer(world: &World, made: &SessionCommit) -> Option<WhyApproximate> {
    let generated = pattern!(r"(?m)^([A-Z]\w*(?:-\w+)+): I?[0-9a-f]{8,}$");
    own_commits(world, made)
        .iter()
        .flat_map(|commit| generated.captures_iter(&commit.message))
        .map(|found| found[1].to_owned())
        .find(|key| !made.message.contains(key))
        .map(WhyApproximate::GeneratedTrailer)
}

fn inexact_date(made: &SessionCommit) -> Option<WhyApproximate> {
    [&made.overrides.author_date, &made.overrides.committer_date]
        .into_iter()
        .flatten()
        .find(|date| CommitTime::parse(date).is_none())
        .cloned()
        .map(WhyApproximate::InexactDate)
}

fn hook(world: &World) -> Option<WhyApproximate> {
    let tracked = [
        ".husky/pre-commit",
        ".husky/commit-msg",
        ".pre-commit-config.yaml",
        "lefthook.yml",
        ".githooks/pre-commit",
    ]
    .into_iter()
    .find(|name| world.get(&world.context.top.join(name)).exists());
    let installed = || {
        let repository = world.context.repository.as_ref()?;
        ["prepare-commit-msg", "commit-msg", "pre-commit"]
            .into_iter()
            .find(|name| repository.has_hook(name))
    };
    tracked.or_else(installed).map(WhyApproximate::Hook)
}
