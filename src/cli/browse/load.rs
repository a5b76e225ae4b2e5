//! Does in the background whatever the state needs, and cancels what it no longer does.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::thread;

use anyhow::{Result, anyhow};

use super::highlight::{self, Colours};
use super::items::{Opened, ProjectRow};
use super::preview::{Preview, Subject};
use super::state::{Search, State};
use crate::api::history::Reader;
use crate::api::project::ProjectQuery;
use crate::api::search::{Found, REPLAY_STACK_BYTES};
use crate::base::home::ClaudeDir;
use crate::base::progress::{Progress, Stage};
use crate::history::{FileMatch, Query};
use crate::sources::places::Places;

pub struct Loader {
    sources: Sources,
    projects: Slot<(), Vec<ProjectRow>>,
    project: Slot<String, Opened>,
    search: Slot<Search, Found>,
    preview: Slot<Subject, PreviewPart>,
}

/// A preview comes as plain text first, since colouring takes much longer.
enum PreviewPart {
    Plain(Preview),
    Colours(Colours),
    End,
}

/// Holds at most one job, for the key that was last asked for.
struct Slot<K, T> {
    key: Option<K>,
    /// `None` once the job has ended.
    results: Option<Receiver<Result<T>>>,
    control: Arc<Control>,
}

#[derive(Default)]
struct Control {
    is_cancelled: AtomicBool,
    done: AtomicU64,
    total: AtomicU64,
}

impl Progress for Control {
    fn start(&self, _stage: Stage, total: u64) {
        self.done.store(0, Relaxed);
        self.total.store(total, Relaxed);
    }

    fn advance(&self, amount: u64) {
        self.done.fetch_add(amount, Relaxed);
    }

    fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Relaxed)
    }
}

impl Loader {
    pub fn new(claude: ClaudeDir, places: Places) -> Self {
        Self {
            sources: Sources { claude, places },
            projects: Slot::empty(),
            project: Slot::empty(),
            search: Slot::empty(),
            preview: Slot::empty(),
        }
    }

    pub fn is_busy(&self) -> bool {
        self.projects.is_busy()
            || self.project.is_busy()
            || self.search.is_busy()
            || self.preview.is_busy()
    }

    /// Takes in what is ready, and starts what is needed next. Returns whether the state changed.
    pub fn update(&mut self, state: &mut State) -> bool {
        self.start_jobs(state);
        let has_results = self.take_results(state);
        self.start_jobs(state);
        let awaited = match (&state.search, state.awaited_project()) {
            (Some(_), _) => Some(&self.search.control),
            (None, Some(_)) => Some(&self.project.control),
            (None, None) => None,
        };
        let percent = awaited.map(|it| it.done.load(Relaxed) * 100 / it.total.load(Relaxed).max(1));
        std::mem::replace(&mut state.percent_read, percent) != percent || has_results
    }

    fn start_jobs(&mut self, state: &State) {
        let sources = self.sources.clone();
        self.projects.want(Some(()), move |(), control, _| {
            list_projects(reader(&sources, control))
        });
        let (sources, path) = (self.sources.clone(), state.project_to_load());
        self.project
            .want(path.map(str::to_owned), move |path, control, _| {
                let query = ProjectQuery {
                    path: Some(path),
                    ..ProjectQuery::default()
                };
                Ok(Opened::new(reader(&sources, control).exactly(&query)?))
            });
        let sources = self.sources.clone();
        self.search
            .want(state.search.clone(), move |search, control, _| {
                run_search(&search, reader(&sources, control))
            });
        self.preview
            .want(Some(state.subject()), |subject, control, send| {
                let (preview, code) = Preview::of(&subject);
                let first_line = preview.first_line();
                send(PreviewPart::Plain(preview));
                if let Some(code) = code {
                    highlight::colour(&code, first_line, control, |it| {
                        send(PreviewPart::Colours(it))
                    });
                }
                Ok(PreviewPart::End)
            });
    }

    fn take_results(&mut self, state: &mut State) -> bool {
        let mut has_results = false;
        if let Some(rows) = self.projects.next_result() {
            state.projects_listed(rows);
            has_results = true;
        }
        if let Some(opened) = self.project.next_result() {
            state.project_loaded(self.project.key.take().unwrap_or_default(), opened);
            has_results = true;
        }
        if let Some(found) = self.search.next_result() {
            state.search_ended(found);
            has_results = true;
        }
        while let Some(part) = self.preview.next_result() {
            match part {
                Ok(PreviewPart::Plain(preview)) => state.preview_loaded(preview),
                Ok(PreviewPart::Colours(colours)) => state.preview.colour(colours),
                Ok(PreviewPart::End) => {}
                Err(error) => state.fail(&error),
            }
            has_results = true;
        }
        has_results
    }
}

#[derive(Clone)]
struct Sources {
    claude: ClaudeDir,
    places: Places,
}

fn reader<'a>(sources: &'a Sources, progress: &'a Control) -> Reader<'a> {
    Reader {
        claude: &sources.claude,
        places: &sources.places,
        repositories: &[],
        progress,
    }
}

fn list_projects(reader: Reader<'_>) -> Result<Vec<ProjectRow>> {
    let rows = reader
        .recorded_projects()?
        .into_iter()
        .map(|it| ProjectRow {
            exists: Path::new(&it.path).is_dir(),
            time: it.modified.into(),
            path: it.path,
        });
    Ok(rows.collect())
}

fn run_search(search: &Search, reader: Reader<'_>) -> Result<Found> {
    let query = Query::literal(&search.text)?;
    let Some(project) = &search.project else {
        return reader.search_everywhere(&query);
    };
    let files = project
        .all_files()
        .filter(|it| it.nested_project().is_none());
    let mut matches: Vec<FileMatch> = files.filter_map(|file| file.search(&query)).collect();
    FileMatch::sort(&mut matches);
    Ok(Found {
        matches,
        ..Found::default()
    })
}

impl<K, T> Slot<K, T> {
    fn empty() -> Self {
        Self {
            key: None,
            results: None,
            control: Arc::default(),
        }
    }

    fn is_busy(&self) -> bool {
        self.results.is_some()
    }

    fn next_result(&mut self) -> Option<Result<T>> {
        let received = self.results.as_ref()?.try_recv();
        if matches!(received, Err(TryRecvError::Disconnected)) {
            self.results = None;
        }
        received.ok()
    }
}

impl<K: Clone + PartialEq + Send + 'static, T: Send + 'static> Slot<K, T> {
    /// Starts `job` unless it was started for `key` already. It may send early results.
    fn want(
        &mut self,
        key: Option<K>,
        job: impl FnOnce(K, &Control, &dyn Fn(T)) -> Result<T> + Send + 'static,
    ) {
        if key == self.key {
            return;
        }
        *self = Self::empty();
        let Some(key) = key else {
            return;
        };
        let (sender, results) = mpsc::channel();
        (self.key, self.results) = (Some(key.clone()), Some(results));
        let (control, for_failure) = (self.control.clone(), sender.clone());
        let run = move || {
            // Nobody listens to a job that was cancelled.
            let send = |result| drop(sender.send(result));
            let early = |part| send(Ok(part));
            let outcome = catch_unwind(AssertUnwindSafe(|| job(key, &control, &early)));
            send(outcome.unwrap_or_else(|_| Err(anyhow!("a bug in ccrecover stopped this"))));
        };
        if let Err(error) = thread::Builder::new()
            .stack_size(REPLAY_STACK_BYTES)
            .spawn(run)
        {
            let _ = for_failure.send(Err(error.into()));
        }
    }
}

impl<K, T> Drop for Slot<K, T> {
    fn drop(&mut self) {
        self.control.is_cancelled.store(true, Relaxed);
    }
}
