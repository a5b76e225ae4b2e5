//! Everything that the browser shows, and what it needs to have loaded next.

use std::collections::HashMap;

use anyhow::Result;
use ratatui::layout::Size;

use super::items::{Choice, Item, Level, Opened, Project, ProjectRow, VersionRef};
use super::preview::{Focus, Preview, Subject, View};
use crate::api;
use crate::api::search::Found;
use crate::base::paths::AbsPath;
use crate::base::text::one_line;
use crate::cli::wording::place;

/// How many of the latest projects are checked for losses while the user looks at the list.
const PROJECTS_SURVEYED: usize = 20;

pub struct State {
    /// The lists that the user has gone into. The first is that of all projects.
    levels: Vec<Level>,
    pub has_projects: bool,
    /// Where to go as soon as its project is loaded.
    pub destination: Option<Destination>,
    pub search: Option<Search>,
    /// The project that was last loaded for the cursor, by the path that was asked for.
    opened: Option<(String, Result<Opened, String>)>,
    /// The number of losses in each project that has been assessed.
    pub losses: HashMap<String, usize>,
    pub marks: Vec<Choice>,
    pub mode: Mode,
    pub view: View,
    pub preview: Preview,
    pub scroll: Scroll,
    /// The preview has the whole width.
    pub is_zoomed: bool,
    pub message: Option<Message>,
    /// How far the reading of transcripts has come, while the user waits for it.
    pub percent_read: Option<u64>,
    pub size: Size,
    pub has_colour: bool,
}

pub struct Destination {
    pub project: String,
    pub file: Option<AbsPath>,
    /// An index into that file's versions.
    pub version: Option<usize>,
}

#[derive(Clone, PartialEq)]
pub struct Search {
    pub text: String,
    /// `None` for all projects.
    pub project: Option<Project>,
}

pub enum Mode {
    Browsing,
    Help,
    Typing(Field, String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Filter,
    SearchHere,
    SearchEverywhere,
    ExportFolder,
    ExportPatch,
}

#[derive(Clone, Copy, Default)]
pub struct Scroll {
    pub line: usize,
    pub column: u16,
}

pub enum Message {
    Note(String),
    Problem(String),
}

impl State {
    pub fn new(destination: Option<Destination>) -> Self {
        Self {
            levels: vec![Level::new("Projects".to_owned(), None, Vec::new())],
            has_projects: false,
            destination,
            search: None,
            opened: None,
            losses: HashMap::new(),
            marks: Vec::new(),
            mode: Mode::Browsing,
            view: View::Content,
            preview: Preview::default(),
            scroll: Scroll::default(),
            is_zoomed: false,
            message: None,
            percent_read: None,
            size: Size::default(),
            has_colour: true,
        }
    }

    pub fn levels(&self) -> &[Level] {
        &self.levels
    }

    pub fn level(&self) -> &Level {
        &self.levels[self.levels.len() - 1]
    }

    pub fn level_mut(&mut self) -> &mut Level {
        let last = self.levels.len() - 1;
        &mut self.levels[last]
    }

    fn loaded(&self, path: &str) -> Option<&Result<Opened, String>> {
        let (loaded, outcome) = self.opened.as_ref()?;
        (loaded == path).then_some(outcome)
    }

    /// The project that the user is waiting for.
    pub fn awaited_project(&self) -> Option<&str> {
        let path = match &self.destination {
            Some(destination) => &destination.project,
            None => self.level().selected()?.needed_project()?,
        };
        self.loaded(path).is_none().then_some(path)
    }

    /// That one or, while the list of projects is in view, the next to check for losses.
    pub fn project_to_load(&self) -> Option<&str> {
        let unchecked = || {
            let listed = self.level().items.iter().take(PROJECTS_SURVEYED);
            listed
                .filter(|item| matches!(item, Item::Project(row) if row.exists))
                .filter_map(Item::needed_project)
                .find(|path| !self.losses.contains_key(*path) && self.search.is_none())
        };
        self.awaited_project().or_else(unchecked)
    }

    /// What the cursor stands on, if that can be restored.
    pub fn choice(&self) -> Option<Choice> {
        match self.level().selected()? {
            Item::Loss(loss) => Some(Choice::Loss(loss.clone())),
            Item::File(version, _) => {
                let marked = self.marks.iter().find(|it| it.is_of_file(&version.path));
                Some(marked.cloned().unwrap_or(Choice::Version(version.clone())))
            }
            Item::Version(version) => Some(Choice::Version(version.clone())),
            Item::Match(found) => {
                let opened = self.project_of_match(&found.project)?;
                let version = opened.version(&found.absolute_path, Some(found.version - 1));
                version.map(Choice::Version)
            }
            Item::Project(_) | Item::Prompt(_) => None,
        }
    }

    fn project_of_match(&self, path: &str) -> Option<&Opened> {
        self.loaded(path)?.as_ref().ok()
    }

    /// What the preview is to show.
    pub fn subject(&self) -> Subject {
        let level = self.level();
        let Some(item) = level.selected().filter(|_| self.destination.is_none()) else {
            return Subject::Text(String::new());
        };
        let focus = match (&level.searched, item) {
            (Some(text), _) => Focus::Text(text.clone()),
            (None, Item::Version(_)) => Focus::Change,
            (None, _) => Focus::Top,
        };
        match (self.choice(), item) {
            (Some(Choice::Loss(loss)), _) => Subject::Loss(loss),
            (Some(Choice::Version(version)), _) => Subject::Version(version, self.view, focus),
            (None, Item::Prompt(prompt)) => Subject::Text(prompt.line.clone()),
            (None, _) => match item.needed_project().and_then(|path| self.loaded(path)) {
                Some(Ok(opened)) => Subject::Project(opened.project.clone()),
                Some(Err(problem)) => Subject::Text(problem.clone()),
                None => Subject::Text(String::new()),
            },
        }
    }

    pub fn enter(&mut self) {
        let into = |project: &str| Destination {
            project: project.to_owned(),
            file: None,
            version: None,
        };
        match (self.level().selected(), self.choice()) {
            (Some(Item::Project(row)), _) => self.destination = Some(into(&row.path)),
            (Some(Item::Prompt(prompt)), _) => self.destination = Some(into(&prompt.project)),
            (Some(Item::Match(found)), _) => {
                self.destination = Some(Destination {
                    file: Some(found.absolute_path.clone()),
                    version: Some(found.version - 1),
                    ..into(&found.project)
                });
            }
            (Some(Item::File(..)), Some(Choice::Version(version))) => self.show_versions(&version),
            (Some(Item::Loss(_) | Item::Version(_)), _) => self.is_zoomed = true,
            _ => {}
        }
        self.arrive();
    }

    fn show_versions(&mut self, version: &VersionRef) {
        let searched = self.level().searched.clone();
        self.levels.push(Level {
            searched,
            ..Level::versions(version)
        });
    }

    /// Goes to the destination, if its project is there.
    fn arrive(&mut self) {
        let path = self.destination.as_ref().map(|it| it.project.as_str());
        let Some(outcome) = path.and_then(|path| self.loaded(path)).cloned() else {
            return;
        };
        let (destination, opened) = match (self.destination.take(), outcome) {
            (Some(destination), Ok(opened)) => (destination, opened),
            (_, outcome) => return self.message = outcome.err().map(Message::Note),
        };
        let file = destination.file.as_ref();
        let version = file.and_then(|path| opened.version(path, destination.version));
        if destination.version.is_none() || version.is_none() {
            let title = place(opened.project.folder());
            self.levels
                .push(Level::new(title, Some(opened.project), opened.items));
        }
        if let Some(version) = version {
            self.show_versions(&version);
        }
    }

    /// Takes back the last step: the zoom, a wait, the filter, or going into a list.
    pub fn go_back(&mut self) {
        if std::mem::take(&mut self.is_zoomed)
            || self.search.take().is_some()
            || self.destination.take().is_some()
        {
            return;
        }
        if !self.level().filter.is_empty() {
            self.level_mut().set_filter(String::new());
        } else if self.levels.len() > 1 {
            self.levels.pop();
        }
    }

    pub fn toggle_mark(&mut self) {
        let Some(choice) = self.choice() else {
            return;
        };
        match self.marks.iter().position(|mark| *mark == choice) {
            Some(index) => drop(self.marks.remove(index)),
            None => self.mark(choice),
        }
    }

    /// Marks every listed file that a session changed, or takes all marks away.
    pub fn toggle_all_marks(&mut self) {
        if !self.marks.is_empty() {
            return self.marks.clear();
        }
        let level = self.level();
        let whole = |&index: &usize| match &level.items[index] {
            Item::File(version, _) => Some(version.clone()).filter(|version| {
                let file = version.file();
                file.is_inside() && file.was_edited() && file.list()[version.index].size.is_some()
            }),
            _ => None,
        };
        self.marks = level
            .shown
            .iter()
            .filter_map(whole)
            .map(Choice::Version)
            .collect();
    }

    fn mark(&mut self, choice: Choice) {
        let folder = choice.project().folder();
        if self
            .marks
            .iter()
            .any(|mark| mark.project().folder() != folder)
        {
            return self.complain("Another project has marks. Press a to clear them.");
        }
        if let Choice::Version(version) = &choice {
            self.marks.retain(|mark| !mark.is_of_file(&version.path));
        }
        self.marks.push(choice);
    }

    /// The marks, or else what the cursor stands on.
    pub fn chosen(&self) -> Vec<Choice> {
        if self.marks.is_empty() {
            Vec::from_iter(self.choice())
        } else {
            self.marks.clone()
        }
    }

    pub fn scroll_by(&mut self, lines: isize) {
        let last = self.preview.lines.len().saturating_sub(1);
        self.scroll.line = self.scroll.line.saturating_add_signed(lines).min(last);
    }

    pub fn complain(&mut self, problem: &str) {
        self.message = Some(Message::Problem(problem.to_owned()));
    }

    pub fn fail(&mut self, error: &anyhow::Error) {
        self.complain(api::Error::of(error).message());
    }

    pub fn exported(&mut self, summary: String) {
        self.marks.clear();
        self.message = Some(Message::Note(summary));
    }

    pub fn projects_listed(&mut self, rows: Result<Vec<ProjectRow>>) {
        self.has_projects = true;
        match rows {
            Ok(rows) => {
                self.levels[0].items = rows.into_iter().map(Item::Project).collect();
                let filter = self.levels[0].filter.clone();
                self.levels[0].set_filter(filter);
            }
            Err(error) => self.fail(&error),
        }
    }

    pub fn project_loaded(&mut self, path: String, outcome: Result<Opened>) {
        let alarms = |opened: &Opened| opened.project.assessment().alarms().count();
        self.losses
            .insert(path.clone(), outcome.as_ref().map_or(0, alarms));
        if self.awaited_project() == Some(path.as_str()) {
            let problem = |error| api::Error::of(&error).message().to_owned();
            self.opened = Some((path, outcome.map_err(problem)));
            self.arrive();
        }
    }

    pub fn search_ended(&mut self, outcome: Result<Found>) {
        let Some(Search { text, project }) = self.search.take() else {
            return;
        };
        let found = match outcome {
            Ok(found) => found,
            Err(error) => return self.fail(&error),
        };
        let matches = found.matches.into_iter().map(Box::new).map(Item::Match);
        let items: Vec<Item> = matches
            .chain(found.prompts.into_iter().map(Item::Prompt))
            .collect();
        if items.is_empty() {
            return self.complain(match project {
                Some(_) => "No version in this project has that text. S searches all projects.",
                None => "No version of a file and no prompt has that text.",
            });
        }
        self.is_zoomed = false;
        let title = format!("\"{}\"", one_line(&text, 30));
        self.levels.push(Level {
            searched: Some(text),
            ..Level::new(title, project, items)
        });
    }

    pub fn preview_loaded(&mut self, preview: Preview) {
        self.scroll = Scroll {
            line: preview.first_line(),
            column: 0,
        };
        self.preview = preview;
    }
}
