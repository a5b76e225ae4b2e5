//! Finds the sessions that died with work in flight.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::error::{Result, attempt};
use crate::base::home::ClaudeDir;
use crate::base::progress::{Progress, Silent};
use crate::sessions::report;
use crate::sessions::scan::{self, DEFAULT_GRACE, DEFAULT_MINUTES, ScanOptions, Selection};

/// Looks over Claude Code's sessions, and changes nothing. By default it takes the sessions of
/// every project that were active in the last day.
#[must_use]
pub struct Scan<'a> {
    claude_dir: Option<PathBuf>,
    options: ScanOptions,
    progress: &'a dyn Progress,
}

impl Default for Scan<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a> Scan<'a> {
    /// Starts to describe a scan.
    pub fn new() -> Self {
        Self {
            claude_dir: None,
            options: ScanOptions {
                selection: Selection::Recent(DEFAULT_MINUTES),
                project: None,
                grace: DEFAULT_GRACE,
            },
            progress: &Silent,
        }
    }

    /// Claude Code's directory. The default is `$CLAUDE_CONFIG_DIR`, else `~/.claude`.
    pub fn claude_dir(mut self, directory: impl Into<PathBuf>) -> Self {
        self.claude_dir = Some(directory.into());
        self
    }

    /// Takes only the sessions that worked in or below this directory.
    pub fn project(mut self, path: impl Into<PathBuf>) -> Self {
        self.options.project = Some(path.into());
        self
    }

    /// Takes the sessions that were active within `period`, rounded up to a minute, or are running.
    pub fn within(mut self, period: Duration) -> Self {
        self.options.selection = Selection::Recent(period.as_secs().div_ceil(60));
        self
    }

    /// Takes every session, however old.
    pub fn all(mut self) -> Self {
        self.options.selection = Selection::All;
        self
    }

    /// A session that wrote this recently may still be running. The default is two minutes.
    pub fn grace(mut self, period: Duration) -> Self {
        self.options.grace = period.as_secs();
        self
    }

    /// Lets `progress` cancel before each session is read.
    pub fn progress(mut self, progress: &'a dyn Progress) -> Self {
        self.progress = progress;
        self
    }

    /// Reads the sessions.
    pub fn run(mut self) -> Result<ScanReport> {
        attempt(|| {
            // A path from another system, such as `C:\work`, stays as it was recorded.
            if let Some(project) = &mut self.options.project
                && project.to_string_lossy().get(1..2) != Some(":")
            {
                *project = std::path::absolute(&project)?;
            }
            let claude = ClaudeDir::resolve(self.claude_dir.as_deref())?;
            scan::scan(&claude, &self.options, self.progress).map(ScanReport)
        })
    }
}

/// What a [`Scan`] found.
#[derive(Debug)]
pub struct ScanReport(pub(crate) report::Scan);

impl ScanReport {
    /// The most urgent first, and then the newest.
    pub fn sessions(&self) -> impl Iterator<Item = Session<'_>> {
        self.0.sessions.iter().map(Session)
    }

    /// What had to be skipped, such as a transcript that cannot be read.
    pub fn warnings(&self) -> &[String] {
        &self.0.warnings
    }
}

/// One session of Claude Code, with its agents.
#[derive(Clone, Copy, Debug)]
pub struct Session<'a>(&'a report::Session);

/// Whether a session is running, and if not, how it ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SessionState {
    /// It died with work in flight.
    Owed,
    /// No client shows, but it wrote so recently that one may be running.
    Writing,
    /// A client is running it.
    Live,
    /// It ended with nothing in flight.
    Clean,
}

impl<'a> Session<'a> {
    /// The id that `claude --resume` takes.
    pub fn id(&self) -> &'a str {
        &self.0.id
    }

    /// Its title, for a person.
    pub fn title(&self) -> &'a str {
        &self.0.title
    }

    /// The directory that it worked in, if that was recorded.
    pub fn directory(&self) -> Option<&'a Path> {
        self.0.cwd.as_deref().map(Path::new)
    }

    /// When it last wrote.
    pub fn last_active(&self) -> SystemTime {
        self.0.last_active.into()
    }

    /// Whether it is running, and if not, how it ended.
    pub fn state(&self) -> SessionState {
        match self.0.state {
            report::SessionState::Owed => SessionState::Owed,
            report::SessionState::Writing => SessionState::Writing,
            report::SessionState::Live => SessionState::Live,
            report::SessionState::Clean => SessionState::Clean,
        }
    }
}
