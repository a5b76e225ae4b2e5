//! Decides which project is meant, reads its transcripts and replays them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use unicode_normalization::UnicodeNormalization;

use super::quoting::word;
use super::records::Records;
use crate::base::error::hinted;
use crate::base::home::ClaudeDir;
use crate::base::paths::{self, AbsPath, Project};
use crate::base::progress::Progress;
use crate::facts::Time;
use crate::formatters::{self, FormatterUse};
use crate::model::versions::Wanted;
use crate::replay::host::LocalHost;
use crate::replay::{self, Replay, Request};
use crate::sessions::complete;
use crate::sources::Evidence;
use crate::sources::claude::projects;
use crate::sources::claude::transcript::discover::{self, TranscriptFile};
use crate::sources::codex;
use crate::sources::places::Places;

const NEAREST_SHOWN: usize = 5;

/// The ways in which a caller can name a project. With none of them, it is the current directory.
#[derive(Clone, Debug, Default)]
pub struct ProjectQuery {
    pub path: Option<String>,
    /// Other paths where the same project lived.
    pub aliases: Vec<String>,
    /// Each is a project's path, a session's id or a transcript file.
    pub named: Vec<String>,
    /// What each replay of it does about the formatters that the sessions ran.
    pub formatters: FormatterUse,
    /// Where the sources other than Claude Code are.
    pub places: Places,
}

/// A project, and what the transcripts hold about it.
pub struct Gathered {
    pub project: Project,
    pub evidence: Evidence,
    pub formatters: FormatterUse,
    records: Records,
}

pub struct ReplayOptions<'a> {
    /// With none, one is looked for.
    pub repositories: &'a [PathBuf],
    pub until: Option<Time>,
    pub keep_versions: Wanted<'a>,
    pub progress: &'a dyn Progress,
}

impl ProjectQuery {
    /// Reads every transcript that touched the project.
    pub fn gather(&self, claude: &ClaudeDir, progress: &dyn Progress) -> Result<Gathered> {
        let (project, records) = self.resolve(Records::list(claude, &self.places)?)?;
        Ok(Gathered {
            formatters: self.formatters,
            ..Gathered::read(project, records, progress)?
        })
    }

    /// The project that is meant. A transcript that was named is added to the records.
    pub(super) fn resolve(&self, mut records: Records) -> Result<(Project, Records)> {
        let mut directories = Vec::from_iter(self.path.as_deref().map(absolute).transpose()?);
        for name in &self.named {
            let directory = directory_of(name, &mut records)?;
            if self.path.is_none() {
                directories.push(directory);
            }
        }
        Ok((self.project_of(directories)?, records))
    }

    /// The outermost of `directories`, which must contain all the others.
    fn project_of(&self, mut directories: Vec<String>) -> Result<Project> {
        directories.sort_by_key(String::len);
        let mut project = Project::new(
            &directories
                .first()
                .cloned()
                .map_or_else(|| absolute("."), Ok)?,
        );
        if let Some(other) = directories
            .iter()
            .find(|path| !AbsPath::new(path).is_within(&project.root))
        {
            return Err(hinted(
                format!("{} and {other} are different projects", project.spelled),
                "replay each by itself, or join them with --project ONE --also OTHER",
            ));
        }
        if &*project.root == "/" {
            return Err(hinted(
                "the root directory is not a project",
                "name the project's own folder with --project",
            ));
        }
        // The client records a directory by its real path, and with its accents composed.
        let real = paths::resolve_on_disk(Path::new(&project.spelled))
            .ok()
            .filter(|_| Path::new(&project.spelled).is_absolute());
        let real = real.map(|path| path.to_string_lossy().into_owned());
        let composed = real
            .iter()
            .chain([&project.spelled])
            .map(|path| path.nfc().collect());
        let real: BTreeSet<String> = real.clone().into_iter().chain(composed).collect();
        let others = self
            .aliases
            .iter()
            .map(|path| absolute(path))
            .collect::<Result<Vec<_>>>()?;
        project.aliases = others
            .iter()
            .chain(&real)
            .map(|path| AbsPath::new(path))
            .filter(|path| *path != project.root)
            .collect();
        Ok(project)
    }
}

impl Gathered {
    pub(super) fn read(
        project: Project,
        records: Records,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let evidence = records.read(&project, progress)?;
        Ok(Self {
            project,
            evidence,
            formatters: FormatterUse::Ignore,
            records,
        })
    }

    /// `None` if the transcripts show nothing of the project by `options.until`.
    pub fn replay(&self, options: &ReplayOptions<'_>) -> Result<Option<Replay>> {
        let request = Request {
            project: &self.project,
            host: &LocalHost,
            formatters: formatters::runner(self.formatters),
            repositories: options.repositories,
            until: options.until,
            keep_versions: options.keep_versions,
            progress: options.progress,
        };
        replay::run(&request, &self.evidence)
    }

    /// The error for a project that no transcript shows, with the nearest ones that some do.
    pub fn nothing_found(&self) -> anyhow::Error {
        if let Some(error) = self.records.missing_claude_dir() {
            return error;
        }
        let nearest = projects::nearest(&self.project, &self.records.transcripts, NEAREST_SHOWN);
        let hint = match nearest
            .iter()
            .map(|path| format!("--project {}", word(path)))
            .collect::<Vec<_>>()
        {
            nearest if nearest.is_empty() => {
                "no other project is recorded either; is --claude-dir the right directory?"
                    .to_owned()
            }
            nearest => format!(
                "`ccrecover browse` lists all recorded projects; the closest are:\n{}",
                nearest.join("\n")
            ),
        };
        hinted(
            format!("no transcript shows work in {}", self.project.spelled),
            hint,
        )
    }
}

/// The directory that one argument stands for. A transcript from elsewhere is added to `records`, with its agents.
fn directory_of(name: &str, records: &mut Records) -> Result<String> {
    let path = std::path::absolute(name)?;
    if let Some(rollout) = codex::describe(&path) {
        records.rollouts.push(rollout.clone());
        return rollout.first_cwd();
    }
    let (files, warnings) = (&mut records.transcripts, &mut records.warnings);
    if let Some(file) = discover::describe(&path).ok().flatten() {
        files.push(file);
        files.extend(discover::walk(
            &path.with_extension("").join("subagents"),
            warnings,
        ));
        return projects::of_transcript(&path);
    }
    if name.ends_with(".jsonl") {
        return Err(hinted(
            format!("there is no file {name}"),
            "check the path, or give the session's id",
        ));
    }
    if path.is_dir() || name.contains(['/', '\\', '.', '~']) {
        return absolute(name);
    }
    if let Some(error) = records.missing_claude_dir() {
        return Err(error);
    }
    let (files, rollouts) = (&records.transcripts, &records.rollouts);
    let id = complete("session", name, records.session_ids())?;
    if let Some(rollout) = rollouts.iter().find(|rollout| rollout.id == id) {
        return rollout.first_cwd();
    }
    let mut own: Vec<&TranscriptFile> = files
        .iter()
        .filter(|file| file.session.as_deref() == Some(id))
        .collect();
    own.sort_by_key(|file| file.agent.is_some());
    projects::of_transcript(&own[0].path)
}

/// A path as given if it is absolute on any system, else from the current directory.
pub fn absolute(path: &str) -> Result<String> {
    let path = match path.strip_prefix("~/") {
        _ if paths::is_absolute(path) => return Ok(path.to_owned()),
        Some(rest) => crate::base::home::user_home()?.join(rest),
        None => std::path::absolute(path)?,
    };
    let text = path.to_string_lossy();
    Ok(if cfg!(windows) || text.starts_with("/private/") {
        text.into_owned()
    } else {
        AbsPath::new(&text).to_string()
    })
}
