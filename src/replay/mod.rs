//! Replays a project's timeline into each file's versions and status.

mod approximate;
mod bases;
mod changes;
mod checkpoints;
mod commands;
mod discarded;
pub mod discards;
mod engine;
mod fit;
mod formatter_detector;
mod head;
mod hooks;
pub mod host;
mod later_output;
mod later_work;
pub mod line_endings;
pub mod losses;
mod metadata_hints;
mod modes;
mod overlaps;
mod printed;
mod regenerated;
pub mod report;
mod repository;
mod saves;
pub mod shell_stats;
mod sightings;
mod snapshots;
mod start;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use crate::base::error::hinted;
use crate::base::paths::{AbsPath, Project};
use crate::base::progress::Progress;
use crate::commits;
use crate::facts::{Action, CallContext, CallKind, Event, Fact, SessionId, Time};
use crate::git::repository::Repository;
use crate::model::checkout::CommitRef;
use crate::model::context::ReplayContext;
use crate::model::entry::Entry;
use crate::model::formatting::FormatterRunner;
use crate::model::version_cause::VersionCause;
use crate::model::versions::{VersionLog, Versions, Wanted};
use crate::model::world::World;
use crate::shell;
use crate::sources::source::EventSource;
use crate::sources::{self, Evidence};
use discards::Discards;
use engine::Engine;
use host::Host;
use losses::LossPoint;
pub use report::{FileSelection, Recovered};
use shell_stats::ShellStats;

pub struct Request<'a> {
    pub project: &'a Project,
    /// If this is empty, replay looks for the repository itself.
    pub repositories: &'a [PathBuf],
    pub until: Option<Time>,
    /// The files whose every version is to be kept.
    pub keep_versions: Wanted<'a>,
    pub host: &'a dyn Host,
    /// Without this, no formatter is run.
    pub formatters: Option<Arc<dyn FormatterRunner>>,
    pub progress: &'a dyn Progress,
}

pub struct Replay {
    /// Credentials that the user typed into prompts.
    pub prompt_secrets: BTreeSet<String>,
    /// The final state.
    pub world: World,
    /// What was checked out when the work began, and whether that is a guess.
    pub start: CommitRef,
    pub start_guessed: bool,
    pub sessions: BTreeSet<SessionId>,
    /// The times of the first and the last event that were replayed.
    pub span: (Time, Time),
    /// The calls that discarded work which never came back, oldest first.
    pub losses: Vec<LossPoint>,
    /// Every uncommitted version that left the disk, by whatever means.
    pub discards: Discards,
    pub versions: BTreeMap<AbsPath, Versions>,
    pub shell_stats: ShellStats,
    /// The snapshots that other tools left in the repository were looked at.
    pub uses_git_snapshots: bool,
    /// The text that editors held for files and never saved.
    unsaved: BTreeMap<AbsPath, Entry>,
    /// Set by `stop_before`: the state is the one from just before this time.
    cut: Option<Time>,
}

/// Reads the sources, and keeps the events that a replay needs.
pub fn gather(sources: &[&dyn EventSource], progress: &dyn Progress) -> Result<Evidence> {
    sources::gather(sources, &admit, progress)
}

/// Whether replay needs an event. A command also starts to load any interpreter that it will need.
fn admit(event: &Event) -> bool {
    match &event.action {
        Action::File(_, Fact::HookRan(hook)) => hooks::may_rewrite(hook),
        Action::Command(command) => {
            shell::prepare_for(&command.text);
            true
        }
        _ => true,
    }
}

/// `None` if no transcript shows anything of the project.
pub fn run(request: &Request<'_>, evidence: &Evidence) -> Result<Option<Replay>> {
    let (timeline, project) = (&evidence.timeline, request.project);
    let events = timeline.count_until(request.until);
    let Some(first) = first_call(project, evidence, events)? else {
        return Ok(None);
    };
    let found = || {
        repository::find(request.host, project, timeline, &first)
            .and_then(|path| Repository::open(&path, &[] as &[PathBuf]).ok())
    };
    let repository = match request.repositories.split_first() {
        Some((main, others)) => Some(Repository::open(main, others)?),
        None => found(),
    };
    let mut context = ReplayContext::new(
        project.clone(),
        project.root.clone(),
        first.platform,
        repository.map(Arc::new),
    );
    context.formatters = request.formatters.clone();
    if let Some(repository) = &context.repository {
        context.top = repository::top(request.host, &context, repository, evidence);
    }
    context.excludes = repository::excludes(request.host, context.repository.as_deref());
    let first = saves::with_checked_out_branch(first, &context, request.host);
    let (start, start_guessed) = start::commit(&context, evidence, &first);
    let mut world = World::new(Arc::new(context), first.clone());
    world.start_at(start);
    world.git.guessed = start_guessed;
    let is_named = first.cwd.is_within(&project.root) && !["", "HEAD"].contains(&&*first.branch);
    world.git.branch = is_named.then(|| first.branch.to_string());
    let mut engine = Engine::new(
        evidence,
        request.host,
        world,
        VersionLog::new(request.keep_versions),
    );
    engine.run(events, request.progress)?;
    engine.see_snapshots_before(request.until);
    commits::finish(&mut engine.world);
    engine.record_changes(VersionCause::ProvedByCommit);
    engine.fill_from_git();
    engine.check_later_commits(request.until);
    let Engine {
        world,
        version_log,
        mut losses,
        discards,
        sessions,
        shell_stats,
        saves,
        ..
    } = engine;
    losses
        .iter_mut()
        .for_each(|point| point.compare_with_final_state(&world));
    losses.retain(|point| point.files().next().is_some());
    let span = (first.started, world.now.time);
    let is_empty = sessions.is_empty()
        && version_log
            .files
            .keys()
            .all(|path| !path.is_within(&project.root));
    Ok((!is_empty).then_some(Replay {
        prompt_secrets: evidence.prompt_secrets.clone(),
        world,
        start,
        start_guessed,
        sessions,
        span,
        losses,
        discards,
        versions: version_log.files,
        shell_stats,
        uses_git_snapshots: evidence.uses_git_snapshots,
        unsaved: saves.unsaved,
        cut: None,
    }))
}

/// The first call made in the project, else the first on one of its files, else the last thing
/// done in an editor, else the first call of all.
fn first_call(
    project: &Project,
    evidence: &Evidence,
    events: usize,
) -> Result<Option<Arc<CallContext>>> {
    let (mut on_a_file, mut in_editor, mut any) = (None, None, None);
    for position in 0..events {
        let event = evidence.timeline.get(position)?;
        if event.call_context.is_in_editor() {
            in_editor = Some(event.call_context.clone());
            continue;
        }
        if project.relative(&event.call_context.cwd).is_some()
            && event.call_context.kind != CallKind::Backup
        {
            return Ok(Some(event.call_context.clone()));
        }
        if matches!(&event.action, Action::File(path, _) if path.is_within(&project.root)) {
            on_a_file.get_or_insert_with(|| event.call_context.clone());
        }
        any.get_or_insert_with(|| event.call_context.clone());
    }
    Ok(on_a_file.or(in_editor).or(any))
}

impl Replay {
    /// The index of loss point `number`, counted from 1, or of the one that discarded the most.
    pub fn loss(&self, number: Option<usize>) -> Result<usize> {
        let largest = || (0..self.losses.len()).max_by_key(|&index| self.losses[index].lines());
        let chosen = number.map_or_else(largest, |number| {
            number
                .checked_sub(1)
                .filter(|&index| index < self.losses.len())
        });
        chosen.ok_or_else(|| match number.filter(|_| !self.losses.is_empty()) {
            Some(number) => hinted(
                format!("there is no loss number {number}"),
                format!(
                    "choose one from 1 to {}; --dry-run lists them",
                    self.losses.len()
                ),
            ),
            None => hinted(
                "no recorded command discarded work that is still lost",
                "leave out that flag, or choose a moment with --until; for an overwritten file, use `ccrecover undo` or `ccrecover history FILE`",
            ),
        })
    }

    /// Goes back to just before a loss point.
    pub fn stop_before(&mut self, index: usize) {
        self.losses.truncate(index + 1);
        let point = self.losses.remove(index);
        // Commits that were proved only later are still the same commits.
        let commits = self.world.git.commits.clone();
        self.world = point.before().clone();
        for (index, commit) in commits
            .iter()
            .take(self.world.git.commits.len())
            .enumerate()
        {
            self.world.git.commits.set_mut(index, commit.clone());
        }
        self.cut = Some(point.call_context.time);
    }

    /// Brings back what a loss point discarded.
    pub fn undo(&mut self, index: usize) {
        self.losses.remove(index).undo(&mut self.world);
    }
}
