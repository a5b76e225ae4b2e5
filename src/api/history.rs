//! Opens a project's history, or that of one file, for `history`, `diff` and `browse`.

use std::path::PathBuf;

use anyhow::Result;

use super::losses::assess_replay;
use super::project::{Gathered, ProjectQuery, ReplayOptions};
use super::quoting::word;
use super::records::Records;
use crate::base::error::hinted;
use crate::base::home::ClaudeDir;
use crate::base::paths::{self, AbsPath, Project};
use crate::base::progress::Progress;
use crate::base::text::count;
use crate::facts::SessionId;
use crate::history::nesting::checkout_holding;
use crate::history::{FileName, History, Scope};
use crate::sessions::complete;
use crate::sources::claude::projects::RecordedProject;
use crate::sources::places::Places;

const CHOICES_SHOWN: usize = 12;

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub claude: &'a ClaudeDir,
    /// These count, and not those of a query.
    pub places: &'a Places,
    /// With none, one is looked for.
    pub repositories: &'a [PathBuf],
    /// It follows the reading of transcripts, and can cancel a replay too.
    pub progress: &'a dyn Progress,
}

/// A file, in the project that it belongs to.
pub struct FoundFile {
    pub history: History,
    pub path: AbsPath,
    /// The project that was asked has no such file.
    pub is_elsewhere: bool,
}

/// Passes on a cancellation, and reports nothing.
pub(super) struct Quiet<'a>(pub &'a dyn Progress);

impl Progress for Quiet<'_> {
    fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }
}

impl Reader<'_> {
    pub(super) fn records(&self) -> Result<Records> {
        Records::list(self.claude, self.places)
    }

    /// The folders in which sessions began, the most recent first.
    pub fn recorded_projects(&self) -> Result<Vec<RecordedProject>> {
        self.records()?.projects()
    }

    /// The project that `query` names. Unless it gives a path, that is the whole checkout. From a
    /// folder above a repository that holds all the work, it is that repository.
    ///
    /// `session` may be the start of an id. The whole id is returned in the scope.
    pub fn project(&self, query: &ProjectQuery, session: Option<&str>) -> Result<(History, Scope)> {
        let mut query = query.clone();
        query.named.extend(session.map(str::to_owned));
        let (mut project, records) = query.resolve(self.records()?)?;
        let ids = records.session_ids();
        let session = session.map(|id| complete("session", id, ids)).transpose()?;
        let scope = Scope {
            session: session.map(SessionId::new),
            ..Scope::default()
        };
        if query.path.is_none()
            && let Some(checkout) = checkout_holding(&project.root).filter(|it| *it != project.root)
        {
            project = project_at(&checkout, &project.spelled);
        }
        let history = self.open(project, records)?;
        match history.only_nested_project(&scope) {
            Some(nested) => Ok((self.open_nested(nested, &history)?, scope)),
            None => Ok((history, scope)),
        }
    }

    /// The project in the very folder that `query` names.
    pub fn exactly(&self, query: &ProjectQuery) -> Result<History> {
        let (project, records) = query.resolve(self.records()?)?;
        self.open(project, records)
    }

    /// The one file that `name` fits: in the project of `query`, or else in any other.
    pub fn file(&self, query: &ProjectQuery, name: &FileName) -> Result<FoundFile> {
        let (project, records) = query.resolve(self.records()?)?;
        let gathered = Gathered::read(project, records, self.progress)?;
        let here = self.replay(&gathered)?;
        let files = here.as_ref().map(|history| name.files_in(history));
        let (path, nested) = match files.as_deref().unwrap_or_default() {
            [] => return self.file_elsewhere(name, &gathered.project),
            [only] => (only.path.clone(), only.nested_project().cloned()),
            several => {
                let choices = several.iter().map(|file| word(file.name())).collect();
                return Err(ambiguous(name, choices));
            }
        };
        let mut history = here.ok_or_else(|| gathered.nothing_found())?;
        if let Some(nested) = nested {
            let own = self.open_nested(&nested, &history)?;
            history = if own.file(&path).is_some() {
                own
            } else {
                history
            };
        }
        Ok(FoundFile {
            history,
            path,
            is_elsewhere: false,
        })
    }

    fn file_elsewhere(&self, name: &FileName, asked: &Project) -> Result<FoundFile> {
        let found = self.files_named(name)?;
        match &found[..] {
            [] => Err(hinted(
                format!(
                    "no session in {} or any other project read or changed a file like {}",
                    asked.spelled, name.typed
                ),
                "try part of its name as a glob, such as '*cart*', or some of its text with `ccrecover search`",
            )),
            [only] => Ok(FoundFile {
                history: self.open(Project::new(&only.project), self.records()?)?,
                path: only.path.clone(),
                is_elsewhere: true,
            }),
            several => {
                let choices = several
                    .iter()
                    .map(|file| format!("{} --project {}", word(&file.name), word(&file.project)));
                Err(ambiguous(name, choices.collect()))
            }
        }
    }

    fn open_nested(&self, folder: &AbsPath, outer: &History) -> Result<History> {
        let project = project_at(folder, &outer.project().spelled);
        self.open(project, self.records()?)
    }

    pub(super) fn open(&self, project: Project, records: Records) -> Result<History> {
        let gathered = Gathered::read(project, records, self.progress)?;
        self.replay(&gathered)?
            .ok_or_else(|| gathered.nothing_found())
    }

    pub(super) fn replay(&self, gathered: &Gathered) -> Result<Option<History>> {
        let replay = gathered.replay(&ReplayOptions {
            repositories: self.repositories,
            until: None,
            keep_versions: &|_| true,
            progress: &Quiet(self.progress),
        })?;
        Ok(replay.map(|replay| History::new(replay, &gathered.evidence, assess_replay)))
    }
}

/// The project in `folder`, spelled for the same system as the path `like`.
pub(super) fn project_at(folder: &AbsPath, like: &str) -> Project {
    match folder[1..].split_once('/') {
        Some((drive, rest)) if paths::is_windows(like) && drive.len() == 1 => {
            let (drive, rest) = (drive.to_uppercase(), rest.replace('/', r"\"));
            Project::new(&format!(r"{drive}:\{rest}"))
        }
        _ => Project::new(folder),
    }
}

fn ambiguous(name: &FileName, mut choices: Vec<String>) -> anyhow::Error {
    let message = format!("{} matches {}", name.typed, count(choices.len(), "file"));
    choices.truncate(CHOICES_SHOWN);
    let hint = format!("give one of them, such as:\n{}", choices.join("\n"));
    hinted(message, hint)
}
