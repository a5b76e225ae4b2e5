//! Works out what stands beside the list: a file, a diff, or a project's timeline.

use anyhow::Result;
use ratatui::style::Style;
use ratatui::text::Line;

use super::highlight::{Code, Colours};
use super::items::{LossRef, Project, VersionRef};
use super::text::{BAD, BOLD, DIM, DOUBT, GOOD, KEY, PLAIN, span, style_of};
use crate::base::text::{common_ends, count, one_line};
use crate::cli::diff::signed;
use crate::cli::history::timeline::{file_names, title_of};
use crate::cli::moment;
use crate::cli::pager::{LineKind, readable_lines};
use crate::cli::wording::wrapped;
use crate::git::patch::is_binary;
use crate::history::{Comparison, Diff, End, FileHistory, Query, Scope};
use crate::model::status::FileStatus;

/// How many lines stay in view above the one of interest.
const CONTEXT_LINES: usize = 3;
/// Prose is wrapped to fit beside the list on the narrowest screen.
const PROSE_COLUMNS: usize = 44;
/// Enough of a prompt to fill the preview of a wide screen.
const PROMPT_COLUMNS: usize = 240;

#[derive(Clone, PartialEq)]
pub enum Subject {
    Text(String),
    Project(Project),
    Loss(LossRef),
    Version(VersionRef, View, Focus),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    Content,
    Change,
    Disk,
}

/// Which part of a file's content to bring into view.
#[derive(Clone, PartialEq)]
pub enum Focus {
    Top,
    Change,
    Text(String),
}

#[derive(Default)]
pub struct Preview {
    /// `None` for what has only one view.
    pub view: Option<View>,
    /// These stay in place when the rest scrolls.
    pub heading: Vec<Line<'static>>,
    pub lines: Vec<Line<'static>>,
    pub has_line_numbers: bool,
    /// The index of the line that was searched for, or that changed first.
    pub focus: Option<usize>,
}

impl View {
    pub const ALL: [Self; 3] = [Self::Content, Self::Change, Self::Disk];

    pub fn next(self) -> Self {
        Self::ALL[(self as usize + 1) % Self::ALL.len()]
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Content => "Content",
            Self::Change => "Change",
            Self::Disk => "Against disk",
        }
    }
}

impl Preview {
    /// The plain preview, and the code in it that can be coloured afterwards.
    pub fn of(subject: &Subject) -> (Self, Option<Code>) {
        let (mut preview, mut code) = (Self::default(), None);
        match subject {
            Subject::Text(text) => preview.say(text, PLAIN),
            Subject::Project(project) => preview.add_timeline(project),
            Subject::Loss(loss) => preview.add_loss(loss),
            Subject::Version(version, view, focus) => {
                let (file, index) = (version.file(), version.index);
                preview.view = Some(*view);
                preview.heading = version_heading(file, index);
                match view {
                    View::Content => code = preview.add_content(file, index, focus),
                    View::Change => preview.add_change(file, index),
                    View::Disk => preview.add_difference_from_disk(file, index),
                }
            }
        }
        (preview, code)
    }

    /// Where the view starts. A line of interest near the top needs no scrolling.
    pub fn first_line(&self) -> usize {
        let focus = self.focus.filter(|&line| line > 3 * CONTEXT_LINES);
        focus.map_or(0, |line| line - CONTEXT_LINES)
    }

    pub fn colour(&mut self, colours: Colours) {
        for (plain, coloured) in self.lines.iter_mut().skip(colours.start).zip(colours.lines) {
            *plain = coloured;
        }
    }

    fn add(&mut self, text: &str, style: Style) {
        self.lines.push(span(text, style).into());
    }

    fn say(&mut self, text: &str, style: Style) {
        for line in wrapped(text, PROSE_COLUMNS) {
            self.add(&line, style);
        }
    }

    fn add_timeline(&mut self, project: &Project) {
        self.heading = vec![span("What each prompt did, the latest first", BOLD).into()];
        for turn in project.turns(&Scope::default()).iter().rev() {
            let time = span(&format!("{}  ", moment::short(turn.time)), DIM);
            let title = span(&one_line(title_of(turn), PROMPT_COLUMNS), PLAIN);
            self.lines.push(Line::from(vec![time, title]));
            if !turn.files.is_empty() {
                let names = file_names(&turn.files, PROSE_COLUMNS - 12);
                self.add(
                    &format!("  {}", format!("{} {names}", signed(turn.lines())).trim()),
                    GOOD,
                );
            }
            for loss in &turn.losses {
                let style = if loss.minor { DOUBT } else { BAD };
                self.add(
                    &format!("  {} lost: {}", count(loss.lines, "line"), loss.cause),
                    style,
                );
            }
        }
    }

    fn add_loss(&mut self, chosen: &LossRef) {
        let (project, loss) = (&chosen.project, chosen.loss());
        let size = format!(
            "{} in {}",
            count(loss.lines(), "line"),
            count(loss.files.len(), "file")
        );
        self.heading = vec![
            span(&format!("Loss {}: {size}", loss.id), BOLD).into(),
            span(
                &format!("{}  {}", moment::short(loss.time), loss.cause),
                PLAIN,
            )
            .into(),
            span("This is what would come back:", DIM).into(),
        ];
        let diff = Diff::of_losses(project.assessment(), &[loss], Some(&project.replay));
        for doubted in diff.iter().flat_map(|diff| &diff.doubted) {
            let reason = project.masked(&doubted.reason);
            self.say(&format!("{}: {reason}", doubted.path), DOUBT);
        }
        self.add_patch(diff, "All that was recorded is already on disk.");
    }

    fn add_content(&mut self, file: FileHistory<'_>, index: usize, focus: &Focus) -> Option<Code> {
        let status = file.list()[index].status;
        let bytes = match file.known_text(index) {
            Some(bytes) if bytes.is_empty() => Err("The file is empty.".to_owned()),
            Some(bytes) if is_binary(&bytes) => Err(format!(
                "This is a binary file of {}.",
                count(bytes.len(), "byte")
            )),
            Some(bytes) => Ok(bytes),
            None if status == FileStatus::Deleted => Err("The file was deleted here.".to_owned()),
            None => Err("This version's content was not recorded.".to_owned()),
        };
        let bytes = bytes.inspect_err(|note| self.say(note, DIM)).ok()?;
        let offset = match focus {
            Focus::Top => None,
            Focus::Text(text) => Query::literal(text)
                .ok()
                .and_then(|it| Some(it.find(&bytes, 0)?.start)),
            Focus::Change => {
                let before = index.checked_sub(1).and_then(|it| file.known_text(it));
                before
                    .filter(|it| *it != bytes)
                    .map(|it| common_ends(&it, &bytes).0)
            }
        };
        let text = String::from_utf8_lossy(&bytes).into_owned();
        text.lines().for_each(|line| self.add(line, PLAIN));
        let line_at = |offset: usize| memchr::memchr_iter(b'\n', &bytes[..offset]).count();
        self.focus = offset.map(|offset| line_at(offset).min(self.lines.len() - 1));
        self.has_line_numbers = status != FileStatus::Partial;
        let name = file.path.name().to_owned();
        Some(Code { name, text })
    }

    fn add_change(&mut self, file: FileHistory<'_>, index: usize) {
        let new = End::Version(index + 1);
        let diff = file.compare(Comparison { old: None, new });
        self.add_file_patch(diff, "It has the same bytes as the version before.");
    }

    fn add_difference_from_disk(&mut self, file: FileHistory<'_>, index: usize) {
        let (old, new) = (Some(End::Disk), End::Version(index + 1));
        let diff = file.compare(Comparison { old, new });
        let lines = diff.iter().flat_map(|diff| &diff.changes).next();
        let summary = match lines {
            Some(change) if change.old.is_none() => "The file is not on the disk.",
            Some(_) => "Restoring adds + lines and removes - lines.",
            None => "",
        };
        self.heading
            .extend((!summary.is_empty()).then(|| Line::from(span(summary, DIM))));
        self.add_file_patch(diff, "The file on disk is the same as this version.");
    }

    /// The heading already names the file, so of git's header only the modes are kept.
    fn add_file_patch(&mut self, diff: Result<Diff>, if_empty: &str) {
        self.add_patch_lines(diff, if_empty, |line| {
            line.contains(" mode ").then_some(line)
        });
    }

    fn add_patch(&mut self, diff: Result<Diff>, if_empty: &str) {
        self.add_patch_lines(diff, if_empty, |line| {
            Some(
                line.strip_prefix("diff --git ")?
                    .rsplit_once(" b/")
                    .map_or(line, |it| it.1),
            )
        });
    }

    /// `header` says what to show of each header line.
    fn add_patch_lines(
        &mut self,
        diff: Result<Diff>,
        if_empty: &str,
        header: fn(&str) -> Option<&str>,
    ) {
        let patch = match diff.and_then(|diff| diff.patch()) {
            Ok(patch) if patch.is_empty() => return self.say(if_empty, DIM),
            Ok(patch) => patch,
            Err(error) => return self.say(&format!("There is no diff, since {error}."), DIM),
        };
        for (kind, line) in readable_lines(&String::from_utf8_lossy(&patch)) {
            match kind {
                LineKind::Header => self
                    .lines
                    .extend(header(line).map(|it| Line::from(span(it, BOLD)))),
                LineKind::HunkStart => self.add(line, KEY.not_bold()),
                LineKind::Added => self.add(line, GOOD),
                LineKind::Removed => self.add(line, BAD),
                LineKind::Context => self.add(line, PLAIN),
            }
        }
    }
}

fn version_heading(file: FileHistory<'_>, index: usize) -> Vec<Line<'static>> {
    let version = &file.list()[index];
    let place = format!("Version {} of {}  ", index + 1, file.list().len());
    let time = moment::precise(version.call_context.time);
    let mut lines = vec![
        Line::from(vec![
            span(&place, BOLD),
            span(version.status.name(), style_of(version.status)),
            span(&format!("  {time}"), PLAIN),
        ]),
        span(&file.cause(index), PLAIN).into(),
    ];
    let prompt = file
        .prompt(index)
        .map(|text| one_line(text, PROMPT_COLUMNS));
    lines.extend(prompt.map(|text| Line::from(span(&format!("> {text}"), DIM))));
    let doubt = wrapped(&file.doubt(index).unwrap_or_default(), PROSE_COLUMNS);
    let doubt = doubt.iter().filter(|line| !line.is_empty()).take(3);
    lines.extend(doubt.map(|line| Line::from(span(line, DOUBT))));
    lines
}
