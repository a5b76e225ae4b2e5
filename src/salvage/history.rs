//! Decides which commits and other objects a bundle must hold.

use std::collections::BTreeSet;

use anyhow::Result;

use super::format::History;
use super::scratch_repo::ScratchRepo;
use super::state::{GitDirState, SHALLOW};
use crate::git::object::{Format, Id, Kind};

/// How much of a repository's history a bundle holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum HistoryScope {
    Unpushed,
    Whole,
}

#[derive(Clone, Debug, Default)]
pub(super) struct HistoryPlan {
    pub history: History,
    /// What no commit reaches: staged blobs, trees in state files, annotated tags.
    pub loose: BTreeSet<Id>,
}

impl HistoryPlan {
    pub fn new(
        scratch_repo: &ScratchRepo,
        state: &GitDirState,
        scope: HistoryScope,
    ) -> Result<Self> {
        let refs = &state.refs;
        let logged = refs
            .stashes
            .iter()
            .chain(&refs.head_log)
            .map(|entry| &entry.id);
        let named = refs
            .base
            .iter()
            .chain(refs.local.iter().map(|found| &found.id));
        let names: BTreeSet<String> = named
            .chain(logged)
            .map(Id::to_string)
            .chain(mentioned(state, scratch_repo.format).map(str::to_owned))
            .collect();
        let objects = scratch_repo.describe(
            names
                .iter()
                .flat_map(|name| [name.to_string(), format!("{name}^{{}}")]),
        )?;
        let mut plan = Self::default();
        let mut commits = BTreeSet::new();
        for object in objects.into_iter().flatten() {
            if object.kind == Kind::Commit {
                &mut commits
            } else {
                &mut plan.loose
            }
            .insert(object.id);
        }
        if scope == HistoryScope::Unpushed {
            let tips = scratch_repo
                .describe(pushed_tips(state))?
                .into_iter()
                .flatten();
            plan.history.pushed = tips
                .filter(|object| object.kind == Kind::Commit)
                .map(|object| object.id)
                .collect();
        }
        if plan.history.pushed.is_empty() {
            plan.history.tips = commits;
            return Ok(plan);
        }
        for line in scratch_repo
            .rev_list(&["--boundary"], &commits, &plan.history.pushed)?
            .lines()
        {
            match line.strip_prefix('-') {
                Some(boundary) => plan.history.prerequisites.extend(Id::parse(boundary)),
                None => plan
                    .history
                    .tips
                    .extend(Id::parse(line).and_then(|id| commits.take(&id))),
            }
        }
        plan.history.prerequisites.append(&mut commits);
        Ok(plan)
    }
}

/// A topic branch may be deleted or rewritten on its remote, so only default branches are relied
/// on.
fn pushed_tips(state: &GitDirState) -> BTreeSet<&Id> {
    let remote = &state.refs.remote;
    let usual = remote
        .iter()
        .filter(|found| [&b"main"[..], b"master"].contains(&found.name.name()));
    let usual = usual.filter(|found| found.name.folders().count() == 3);
    let tips: BTreeSet<&Id> = state
        .default_tips
        .iter()
        .chain(usual.map(|found| &found.id))
        .collect();
    if tips.is_empty() {
        remote.iter().map(|found| &found.id).collect()
    } else {
        tips
    }
}

/// The object ids in state files. A todo list shortens them, and an autostash is named nowhere
/// else.
fn mentioned(state: &GitDirState, format: Format) -> impl Iterator<Item = &str> {
    state
        .operation_files()
        .filter(|(name, _)| *name != SHALLOW)
        .flat_map(move |(name, bytes)| {
            let shortened = name.ends_with("todo") || name.ends_with("/done");
            let words = bytes
                .split(|byte| !byte.is_ascii_alphanumeric())
                .filter_map(|word| str::from_utf8(word).ok());
            let is_short_id = move |word: &str| {
                shortened && word.len() >= 4 && word.bytes().all(|byte| byte.is_ascii_hexdigit())
            };
            words.filter(move |word| format.is_id(word) || is_short_id(word))
        })
}
