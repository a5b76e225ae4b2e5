//! Searches all projects: one pass over the raw bytes chooses those that are worth replaying.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

use super::history::{Quiet, Reader, project_at};
use super::project::{Gathered, ProjectQuery};
use super::records::Records;
use crate::base::paths::{self, AbsPath, Project};
use crate::base::progress::{self, Stage};
use crate::history::nesting::checkout_holding;
use crate::history::{FileHistory, FileMatch, FileName, History, PromptMatch, Query};
use crate::sources::claude::projects;
use crate::sources::claude::transcript::discover::TranscriptFile;
use crate::sources::claude::transcript::hits::{CallHit, Case, FoundPrompt, Hits, RawPattern};
use crate::sources::claude::transcript::mentions::Mentions;
use crate::sources::codex::Rollout;

/// A replay recurses as deeply as the commands nest, so its thread gets the main thread's stack.
pub const REPLAY_STACK_BYTES: usize = 8 << 20;

#[derive(Default, Serialize)]
pub struct Found {
    pub matches: Vec<FileMatch>,
    pub prompts: Vec<PromptMatch>,
    pub warnings: Vec<String>,
}

pub(super) struct NamedFile {
    pub project: String,
    pub path: AbsPath,
    pub name: String,
}

/// What the raw bytes showed.
#[derive(Default)]
struct Candidates {
    projects: BTreeMap<AbsPath, Project>,
    prompts: Vec<FoundPrompt>,
    warnings: Vec<String>,
}

/// What a search found in one project, with the path of the file that each result is about.
struct ProjectResults<T> {
    root: AbsPath,
    results: Vec<(AbsPath, T)>,
    /// The repositories below it that have results, and so need a replay of their own.
    nested: Vec<Project>,
}

type Inspect<'a, T> = &'a (dyn Fn(FileHistory<'_>) -> Option<T> + Sync);

impl Reader<'_> {
    pub fn search_everywhere(&self, query: &Query) -> Result<Found> {
        let records = self.records()?.require_transcripts()?;
        let mut candidates = self.candidates(&records, &query.raw_pattern()?, &|_| true)?;
        let mut matches =
            self.inspect_all(&mut candidates, &records, &|file| file.search(query))?;
        FileMatch::sort(&mut matches);
        Ok(Found {
            matches,
            prompts: PromptMatch::among(&candidates.prompts, query),
            warnings: candidates.warnings,
        })
    }

    /// Replays the project whatever the raw bytes hold, so it also finds what a command produced.
    pub fn search_project(&self, project: &ProjectQuery, query: &Query) -> Result<Found> {
        let (project, records) = project.resolve(self.records()?)?;
        let mut candidates = self.candidates(&records, &query.raw_pattern()?, &|_| false)?;
        let is_here = |cwd: &str| project.places().any(|it| AbsPath::new(cwd).is_within(it));
        candidates.prompts.retain(|prompt| is_here(&prompt.cwd));
        let history = self.open(project.clone(), records.clone())?;
        let inspect: Inspect<'_, FileMatch> = &|file| file.search(query);
        let own = self.inspect(&history, inspect)?;
        let nested = own.nested.iter().map(|it| (it.root.clone(), it.clone()));
        candidates.projects = nested.collect();
        let mut matches = self.inspect_all(&mut candidates, &records, inspect)?;
        matches.extend(own.results.into_iter().map(|(_, found)| found));
        FileMatch::sort(&mut matches);
        Ok(Found {
            matches,
            prompts: PromptMatch::among(&candidates.prompts, query),
            warnings: history.warnings,
        })
    }

    pub(super) fn files_named(&self, name: &FileName) -> Result<Vec<NamedFile>> {
        let records = self.records()?.require_transcripts()?;
        let pattern = RawPattern::any_of(&[name.required_text().to_owned()], Case::Exact)?;
        let may_touch_it = |hit: &CallHit| match &hit.file {
            Some(file) => name.matches(&AbsPath::new(file)),
            None => hit.is_in_request,
        };
        let mut candidates = self.candidates(&records, &pattern, &may_touch_it)?;
        self.inspect_all(&mut candidates, &records, &|file| {
            name.matches(file.path).then(|| NamedFile {
                project: file.history.project().spelled.clone(),
                path: file.path.clone(),
                name: file.name().to_owned(),
            })
        })
    }

    fn candidates(
        &self,
        records: &Records,
        pattern: &RawPattern,
        counts: &dyn Fn(&CallHit) -> bool,
    ) -> Result<Candidates> {
        let total = records.transcripts.iter().map(|file| file.bytes).sum();
        self.progress.start(Stage::Reading, total);
        let read = |file: &TranscriptFile| {
            if self.progress.is_cancelled() {
                return Ok(Hits::default());
            }
            let hits = pattern.hits_in(&file.path);
            self.progress.advance(file.bytes);
            hits
        };
        let all_hits: Vec<_> = records
            .transcripts
            .par_iter()
            .with_max_len(1)
            .map(read)
            .collect();
        progress::check(self.progress)?;

        let mut candidates = Candidates {
            warnings: records.warnings.clone(),
            ..Candidates::default()
        };
        for (file, hits) in records.transcripts.iter().zip(all_hits) {
            match hits {
                Ok(mut hits) => {
                    hits.calls.retain(counts);
                    candidates.add(hits, || projects::of_transcript(&file.path));
                }
                Err(error) => candidates.skip(&file.path, &error),
            }
        }
        let read = |rollout: &Rollout| match self.progress.is_cancelled() {
            true => Ok(Hits::default()),
            false => rollout.hits(pattern),
        };
        let all_hits: Vec<_> = records.rollouts.par_iter().map(read).collect();
        for (rollout, hits) in records.rollouts.iter().zip(all_hits) {
            match hits {
                Ok(mut hits) => {
                    hits.calls.retain(counts);
                    candidates.add(hits, || rollout.first_cwd());
                }
                Err(error) => candidates.skip(&rollout.path, &error),
            }
        }
        Ok(candidates)
    }

    /// Replays each candidate. A file that several have is taken from the innermost that holds it.
    fn inspect_all<T: Send>(
        &self,
        candidates: &mut Candidates,
        records: &Records,
        inspect: Inspect<'_, T>,
    ) -> Result<Vec<T>> {
        let mut best: BTreeMap<AbsPath, (Option<usize>, T)> = BTreeMap::new();
        let mut known: BTreeSet<AbsPath> = candidates.projects.keys().cloned().collect();
        let mut waiting: Vec<Project> = candidates.projects.values().cloned().collect();
        while !waiting.is_empty() {
            let projects = std::mem::take(&mut waiting);
            let outcomes = self.inspect_each(&projects, records, inspect)?;
            progress::check(self.progress)?;
            for outcome in outcomes {
                let found = match outcome {
                    Ok(found) => found,
                    Err(error) => {
                        candidates.warnings.push(format!("{error:#}"));
                        continue;
                    }
                };
                waiting.extend(
                    found
                        .nested
                        .into_iter()
                        .filter(|it| known.insert(it.root.clone())),
                );
                for (path, result) in found.results {
                    let depth = path.is_within(&found.root).then_some(found.root.len());
                    if best.get(&path).is_none_or(|(other, _)| depth > *other) {
                        best.insert(path, (depth, result));
                    }
                }
            }
        }
        Ok(best.into_values().map(|(_, result)| result).collect())
    }

    /// One project at a time on each core, which bounds the memory. The order is that of `projects`.
    fn inspect_each<T: Send>(
        &self,
        projects: &[Project],
        records: &Records,
        inspect: Inspect<'_, T>,
    ) -> Result<Vec<Result<ProjectResults<T>>>> {
        let records = &self.narrowed(records, projects)?;
        let quiet = Reader {
            progress: &Quiet(self.progress),
            repositories: &[],
            ..*self
        };
        let next = AtomicUsize::new(0);
        let work = || {
            let mut outcomes = Vec::new();
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(project) = projects.get(index) else {
                    return outcomes;
                };
                let outcome = quiet.inspect_project(project, records, inspect);
                outcomes.extend(outcome.transpose().map(|outcome| (index, outcome)));
            }
        };
        let mut outcomes = Vec::new();
        thread::scope(|scope| -> Result<()> {
            let mut workers = Vec::new();
            for _ in 0..rayon::current_num_threads().min(projects.len()) {
                let builder = thread::Builder::new().stack_size(REPLAY_STACK_BYTES);
                workers.push(builder.spawn_scoped(scope, work)?);
            }
            for worker in workers {
                outcomes.extend(
                    worker
                        .join()
                        .unwrap_or_else(|it| std::panic::resume_unwind(it)),
                );
            }
            Ok(())
        })?;
        outcomes.sort_by_key(|(index, _)| *index);
        Ok(outcomes.into_iter().map(|(_, outcome)| outcome).collect())
    }

    /// The transcripts that mention any of `projects`. One pass for all spares each a pass of its own.
    fn narrowed(&self, records: &Records, projects: &[Project]) -> Result<Records> {
        let (windows, others): (Vec<&Project>, Vec<&Project>) = projects
            .iter()
            .partition(|it| paths::is_windows(&it.spelled));
        let (([first, rest @ ..], []) | ([], [first, rest @ ..])) = (&windows[..], &others[..])
        else {
            return Ok(records.clone());
        };
        if rest.is_empty() {
            return Ok(records.clone());
        }
        let all = Project {
            aliases: rest.iter().map(|project| project.root.clone()).collect(),
            ..(*first).clone()
        };
        let mentions = Mentions::of(&all)?;
        let may_matter = |file: &&TranscriptFile| {
            !self.progress.is_cancelled() && mentions.found_in(&file.path).unwrap_or(false)
        };
        let files = records
            .transcripts
            .par_iter()
            .with_max_len(1)
            .filter(may_matter);
        let mut narrowed = records.clone();
        narrowed.transcripts = files.cloned().collect();
        narrowed.warnings.clear();
        Ok(narrowed)
    }

    fn inspect_project<T>(
        &self,
        project: &Project,
        records: &Records,
        inspect: Inspect<'_, T>,
    ) -> Result<Option<ProjectResults<T>>> {
        let history = Gathered::read(project.clone(), records.clone(), self.progress)
            .and_then(|gathered| self.replay(&gathered))
            .map_err(|error| error.context(format!("{} was not searched", project.spelled)))?;
        history.map(|it| self.inspect(&it, inspect)).transpose()
    }

    fn inspect<T>(&self, history: &History, inspect: Inspect<'_, T>) -> Result<ProjectResults<T>> {
        let project = history.project();
        let (mut results, mut nested) = (Vec::new(), BTreeSet::new());
        for file in history.all_files() {
            progress::check(self.progress)?;
            match (inspect(file), file.nested_project()) {
                (None, _) => {}
                (Some(_), Some(folder)) => drop(nested.insert(folder)),
                (Some(result), None) => results.push((file.path.clone(), result)),
            }
        }
        let nested = nested
            .into_iter()
            .map(|it| project_at(it, &project.spelled));
        Ok(ProjectResults {
            root: project.root.clone(),
            results,
            nested: nested.collect(),
        })
    }
}

impl Candidates {
    fn skip(&mut self, path: &Path, error: &io::Error) {
        if error.kind() != ErrorKind::NotFound {
            let path = path.display();
            self.warnings
                .push(format!("{path}: skipped the whole file: {error}"));
        }
    }

    /// `began_in` gives the directory of the session that had the hits.
    fn add(&mut self, hits: Hits, began_in: impl FnOnce() -> Result<String>) {
        self.prompts.extend(hits.prompts);
        if hits.calls.is_empty() {
            return;
        }
        let Ok(began_in) = began_in() else {
            return;
        };
        let start = AbsPath::new(&began_in);
        for hit in hits.calls {
            let cwd = Some(AbsPath::new(&hit.cwd)).filter(|_| !hit.cwd.is_empty());
            let cwd = cwd.unwrap_or_else(|| start.clone());
            let named = hit.file.as_deref().filter(|file| paths::is_absolute(file));
            let place = named.map_or_else(|| cwd.clone(), AbsPath::new);
            let session_folder = if cwd.is_within(&start) { &start } else { &cwd };
            let folder = checkout_holding(&place)
                .or_else(|| checkout_holding(session_folder))
                .unwrap_or_else(|| session_folder.clone());
            // The root directory is no project, so a session that ran there is searched by folder.
            let folder = match &*folder {
                "/" => named.and(place.parent()).filter(|it| &**it != "/"),
                _ => Some(folder),
            };
            if let Some(folder) = folder {
                let project = project_at(&folder, &began_in);
                self.projects.insert(folder, project);
            }
        }
    }
}
