//! Assesses the projects of a scan, as many of them as can be done quickly.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use chrono::TimeDelta;

use super::locate::Located;
use super::losses::Assess;
use super::project::ProjectQuery;
use crate::base::home::{ClaudeDir, user_home};
use crate::base::limits::{SCANNED_IDLE_DAYS, SCANNED_PROJECTS, SCANNED_TRANSCRIPT_BYTES};
use crate::base::progress::Progress;
use crate::facts::Time;
use crate::losses::{Loss, checkout_of};
use crate::sessions::projects::{self, ActiveProject};
use crate::sessions::report::Scan;
use crate::sources::places::Places;

/// The current project's losses are shown for at least this long, since the last session that saw
/// the work may be days older than the loss.
const CURRENT_PROJECT_PERIOD: TimeDelta = TimeDelta::days(7);

#[derive(Default)]
pub struct LostWork {
    /// The projects that lost work: the current one, and then the largest and newest losses.
    pub projects: Vec<Located>,
    /// The current project, if it was assessed and has no recent loss.
    pub current: Option<Located>,
    /// Projects that are gone, and whose work is safe or only moved.
    pub gone_but_safe: Vec<Located>,
    /// The folders that were assessed, and those that were not.
    pub checked: Vec<PathBuf>,
    pub unchecked: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

impl Located {
    /// The losses that raise an alarm and are no older than `since`.
    pub fn alarms_since(&self, since: Time) -> impl Iterator<Item = &Loss> {
        let alarms = self.report.assessment.alarms();
        alarms.filter(move |loss| loss.time >= since)
    }

    /// When the latest work that is lost now was last known to exist.
    fn last_loss(&self) -> Option<Time> {
        if self.report.moved_to.is_some() {
            return None;
        }
        let commit = (self.report.transcripts.as_ref()).and_then(|work| work.last_lost_commit);
        let files = self.alarms_since(Time::MIN_UTC).map(|loss| loss.time);
        files.chain(commit).max()
    }
}

impl LostWork {
    /// `here` is the project that the user asked about, or else the directory that they are in.
    pub fn of(
        claude: &ClaudeDir,
        places: &Places,
        scan: &Scan,
        here: &Path,
        progress: &dyn Progress,
    ) -> Self {
        let (mut found, here) = (Self::default(), checkout_of(here));
        let mut projects = projects::of(&scan.sessions);
        if here.join(".git").exists() && projects.iter().all(|project| project.path != here) {
            projects.push(ActiveProject {
                path: here.clone(),
                is_suspect: false,
                last_active: Time::MIN_UTC,
                bytes: 0,
            });
        }
        projects.sort_by_key(|project| project.path != here);
        let (home, mut bytes_left) = (user_home().ok(), SCANNED_TRANSCRIPT_BYTES);
        // Each assessment searches every transcript, which takes too long if there are very many.
        let is_large = projects.iter().map(|it| it.bytes).sum::<u64>() > SCANNED_TRANSCRIPT_BYTES;
        let idle_before = chrono::Utc::now() - TimeDelta::days(SCANNED_IDLE_DAYS);
        let mut assessed = 0;
        for project in projects {
            // A replay of the home folder would take in every project below it.
            let is_too_much = assessed == SCANNED_PROJECTS
                || project.bytes > bytes_left
                || (is_large && project.last_active < idle_before && project.path != here)
                || home
                    .as_ref()
                    .is_some_and(|home| home.starts_with(&project.path));
            if found.checked.contains(&project.path) {
                continue;
            } else if is_too_much {
                found.unchecked.push(project.path);
                continue;
            }
            (assessed, bytes_left) = (assessed + 1, bytes_left - project.bytes);
            let query = ProjectQuery {
                path: Some(project.path.to_string_lossy().into_owned()),
                places: places.clone(),
                ..ProjectQuery::default()
            };
            let assess = Assess {
                claude,
                query: &query,
                repositories: &[],
                progress,
            };
            let outcome = match project.path == here {
                true => found.add_current(&assess, scan.since),
                false => found.add_other(&assess, scan.since),
            };
            if let Err(error) = outcome {
                let path = project.path.display();
                (found.warnings).push(format!("cannot check {path} for lost work: {error:#}"));
                found.unchecked.push(project.path);
            }
        }
        found.rank(&here);
        found
    }

    fn add_current(&mut self, assess: &Assess<'_>, since: Time) -> anyhow::Result<()> {
        let mut located = assess.locate()?;
        let since = since.min(chrono::Utc::now() - CURRENT_PROJECT_PERIOD);
        self.checked.push(located.report.path.clone());
        self.checked
            .extend(located.aliases.iter().map(PathBuf::from));
        self.checked
            .extend(located.report.examined_worktrees.clone());
        let relatives = std::mem::take(&mut located.relatives).into_iter();
        self.projects
            .extend(relatives.filter(|it| it.last_loss() >= Some(since)));
        match located.last_loss() >= Some(since) {
            true => self.projects.push(located),
            false => self.current = Some(located),
        }
        Ok(())
    }

    fn add_other(&mut self, assess: &Assess<'_>, since: Time) -> anyhow::Result<()> {
        let assessed = assess.run()?;
        let assessment = &assessed.assessment;
        self.checked.push(assessment.root.clone());
        let replay = assessed.recovery.as_ref().map(|recovery| &recovery.replay);
        let inner = replay.into_iter().flat_map(|it| it.inner_worktrees());
        let has_gone_worktree = inner.into_iter().any(|it| !Path::new(&*it).exists());
        if assessment.exists && !assessment.has_lost_work() && !has_gone_worktree {
            return Ok(());
        }
        let mut located = match has_gone_worktree {
            true => assess.locate()?,
            false => assess.report(assessed)?,
        };
        for relative in std::mem::take(&mut located.relatives) {
            if relative.last_loss() >= Some(since) && !self.checked.contains(&relative.report.path)
            {
                self.projects.push(relative);
            }
        }
        self.checked
            .extend(located.report.examined_worktrees.clone());
        if located.last_loss() >= Some(since)
            || (!located.report.exists && located.last_loss().is_some())
        {
            self.projects.push(located);
        } else if !located.report.exists {
            self.gone_but_safe.push(located);
        }
        Ok(())
    }

    fn rank(&mut self, here: &Path) {
        let latest = self.projects.iter().filter_map(Located::last_loss).max();
        self.projects.sort_by_cached_key(|located| {
            let (report, time) = (&located.report, located.last_loss());
            let is_recent = (latest.zip(time)).is_some_and(|(a, b)| a - b < TimeDelta::days(1));
            let lines: usize = report.assessment.alarms().map(Loss::lines).sum();
            let is_related = report.repository.as_deref() == Some(here);
            let size = is_recent.then_some(lines);
            (
                report.path != here,
                !is_related,
                Reverse(size),
                Reverse(time),
            )
        });
    }
}
