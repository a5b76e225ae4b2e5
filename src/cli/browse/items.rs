//! What the browser lists, and one list with its cursor and filter.

use std::cmp::Reverse;
use std::ops::Deref;
use std::sync::Arc;

use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

use crate::base::paths::AbsPath;
use crate::facts::Time;
use crate::history::{FileHistory, FileMatch, History, PromptMatch};
use crate::losses::Loss;

/// A replayed project. Two are equal only if they are the same replay.
#[derive(Clone)]
pub struct Project(Arc<History>);

impl Deref for Project {
    type Target = History;

    fn deref(&self) -> &History {
        &self.0
    }
}

impl PartialEq for Project {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// A project with the rows of its losses and files.
#[derive(Clone)]
pub struct Opened {
    pub project: Project,
    pub items: Vec<Item>,
}

/// Something that can be marked, restored or exported.
#[derive(Clone, PartialEq)]
pub enum Choice {
    Loss(LossRef),
    Version(VersionRef),
}

#[derive(Clone, PartialEq)]
pub struct LossRef {
    pub project: Project,
    index: usize,
}

#[derive(Clone, PartialEq)]
pub struct VersionRef {
    pub project: Project,
    pub path: AbsPath,
    pub index: usize,
}

#[derive(Clone)]
pub enum Item {
    Project(ProjectRow),
    Loss(LossRef),
    /// A file, with the version that is most likely wanted.
    File(VersionRef, FileState),
    Version(VersionRef),
    Match(Box<FileMatch>),
    Prompt(PromptMatch),
}

#[derive(Clone)]
pub struct ProjectRow {
    pub path: String,
    pub time: Time,
    pub exists: bool,
}

/// In the order in which files are listed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileState {
    Lost,
    /// A session changed it, and it is not on the disk.
    Gone,
    Changed,
    OnlyRead,
    Outside,
}

impl Opened {
    /// Assesses the project, which reads the disk.
    pub fn new(history: History) -> Self {
        let project = Project(Arc::new(history));
        let losses = (0..project.assessment().losses.len()).map(|index| {
            let project = project.clone();
            Item::Loss(LossRef { project, index })
        });
        let mut files = Vec::new();
        for file in project
            .all_files()
            .filter(|it| it.nested_project().is_none())
        {
            let suggestion = file.suggestion();
            let state = match &suggestion {
                _ if !file.is_inside() => FileState::Outside,
                Some(suggestion) if suggestion.was_lost => FileState::Lost,
                _ if !file.was_edited() => FileState::OnlyRead,
                _ if file.place_on_disk().symlink_metadata().is_err() => FileState::Gone,
                _ => FileState::Changed,
            };
            let version = VersionRef {
                project: project.clone(),
                path: file.path.clone(),
                index: suggestion.map_or(file.list().len() - 1, |it| it.index),
            };
            files.push((state, Reverse(file.last_time()), version));
        }
        files.sort_by_key(|(state, time, _)| (*state, *time));
        let files = files
            .into_iter()
            .map(|(state, _, it)| Item::File(it, state));
        let items = losses.chain(files).collect();
        Self { project, items }
    }

    /// The row's version of a file, or the one with this index.
    pub fn version(&self, path: &AbsPath, index: Option<usize>) -> Option<VersionRef> {
        let file = self.project.file(path)?;
        let last = file.list().len() - 1;
        let index = index.or_else(|| Some(file.suggestion()?.index));
        Some(VersionRef {
            project: self.project.clone(),
            path: path.clone(),
            index: index.unwrap_or(last).min(last),
        })
    }
}

impl LossRef {
    pub fn loss(&self) -> &Loss {
        &self.project.assessment().losses[self.index]
    }
}

impl VersionRef {
    pub fn file(&self) -> FileHistory<'_> {
        FileHistory {
            history: &self.project,
            path: &self.path,
            versions: &self.project.replay.versions[&self.path],
        }
    }
}

impl Choice {
    pub fn project(&self) -> &Project {
        match self {
            Self::Loss(loss) => &loss.project,
            Self::Version(version) => &version.project,
        }
    }

    pub fn is_of_file(&self, path: &AbsPath) -> bool {
        matches!(self, Self::Version(version) if version.path == *path)
    }
}

impl Item {
    /// The project that must be replayed before this can be shown or entered.
    pub fn needed_project(&self) -> Option<&str> {
        match self {
            Self::Project(row) => Some(&row.path),
            Self::Match(found) => Some(&found.project),
            _ => None,
        }
    }

    /// What the filter matches.
    fn name(&self) -> String {
        match self {
            Self::Project(row) => row.path.clone(),
            Self::Loss(loss) => format!("{} {}", loss.loss().id, loss.loss().cause),
            Self::File(version, _) => version.file().name().to_owned(),
            Self::Version(version) => {
                let cause = version.file().cause(version.index);
                format!("{} {cause}", version.index + 1)
            }
            Self::Match(found) => found.absolute_path.to_string(),
            Self::Prompt(prompt) => prompt.line.clone(),
        }
    }
}

/// One of the lists that the user has gone into.
pub struct Level {
    pub title: String,
    /// The project that all its items belong to.
    pub project: Option<Project>,
    /// The text that a search looked for, to bring into view.
    pub searched: Option<String>,
    pub items: Vec<Item>,
    pub filter: String,
    /// Indexes into `items` of those that pass the filter, the best first.
    pub shown: Vec<usize>,
    /// An index into `shown`.
    pub cursor: usize,
}

impl Level {
    pub fn new(title: String, project: Option<Project>, items: Vec<Item>) -> Self {
        Self {
            title,
            project,
            searched: None,
            filter: String::new(),
            shown: (0..items.len()).collect(),
            items,
            cursor: 0,
        }
    }

    /// The versions of a file, the newest first, with the cursor on `chosen`.
    pub fn versions(chosen: &VersionRef) -> Self {
        let file = chosen.file();
        let version = |index| {
            Item::Version(VersionRef {
                index,
                ..chosen.clone()
            })
        };
        let items = (0..file.list().len()).rev().map(version).collect();
        Self {
            cursor: file.list().len() - 1 - chosen.index,
            ..Self::new(file.name().to_owned(), Some(chosen.project.clone()), items)
        }
    }

    pub fn selected(&self) -> Option<&Item> {
        self.items.get(*self.shown.get(self.cursor)?)
    }

    pub fn move_by(&mut self, rows: isize) {
        let last = self.shown.len().saturating_sub(1);
        self.cursor = self.cursor.saturating_add_signed(rows).min(last);
    }

    pub fn set_filter(&mut self, filter: String) {
        let selected = self.shown.get(self.cursor).copied();
        let pattern = Pattern::parse(&filter, CaseMatching::Smart, Normalization::Smart);
        let (mut matcher, mut buffer) = (Matcher::new(Config::DEFAULT.match_paths()), Vec::new());
        let mut scored = Vec::new();
        for (index, item) in self.items.iter().enumerate() {
            let score = pattern.score(Utf32Str::new(&item.name(), &mut buffer), &mut matcher);
            scored.extend(score.map(|score| (Reverse(score), index)));
        }
        scored.sort_unstable();
        self.shown = scored.into_iter().map(|(_, index)| index).collect();
        // When the filter is cleared, the cursor stays on what it had found.
        self.cursor = selected.filter(|_| filter.is_empty()).unwrap_or(0);
        self.filter = filter;
    }
}
