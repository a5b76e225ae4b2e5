//! Finds where a project's work is: its own losses, and those of folders that belonged with it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::losses::{Assess, Assessed};
use super::project::{ProjectQuery, absolute};
use crate::base::home::ClaudeDir;
use crate::base::paths::Project;
use crate::base::progress::Silent;
use crate::facts::Time;
use crate::git::repository::Repository;
use crate::losses::traces::Traces;
use crate::losses::{self, Next, Report, Work, relatives, trash};
use crate::replay::host::LocalHost;
use crate::replay::{self, Replay, Request};
use crate::sessions::complete;
use crate::sessions::swept::{self, SweptSession};
use crate::sources::claude::transcript::discover::{self, TranscriptFile};
use crate::sources::claude::{ClaudeSource, projects};

/// The vanished folders that are examined for one project, the newest first. Each costs a replay.
const MOST_RELATIVES: usize = 12;
/// How far below a project's parent folder a worktree or a clone of it is expected.
const NEIGHBOUR_DEPTH: usize = 3;
/// With fewer characters, a name is taken for a folder rather than the start of an id.
const SHORTEST_ID: usize = 4;

/// A project's report, and what it takes to ask about the same project again.
pub struct Located {
    pub report: Report,
    pub repository: Option<Arc<Repository>>,
    /// The other paths that it had, as given or as found.
    pub aliases: Vec<String>,
    pub given_repositories: Vec<PathBuf>,
    /// Its vanished worktrees and clones that held work which is lost now, the newest first.
    pub relatives: Vec<Located>,
    pub swept: Vec<SweptSession>,
    pub warnings: Vec<String>,
    /// Credentials from the project's prompts, to keep off the screen.
    pub prompt_secrets: BTreeSet<String>,
}

impl Located {
    /// The one step to take, and the project that it concerns. That is a relative if this project
    /// has nothing to bring back itself.
    pub fn next(&self) -> (&Self, Next<'_>) {
        let own = self.report.next(self.repository.as_deref());
        match self.relatives.first() {
            Some(relative) if !own.recovers() || matches!(own, Next::Locate(_)) => relative.next(),
            _ => (self, own),
        }
    }
}

/// The folder that `name` stands for: a path, or the id of a session or an agent.
pub fn folder_named(claude: &ClaudeDir, name: &str) -> Result<PathBuf> {
    let is_id = name.len() >= SHORTEST_ID
        && !name.contains(['/', '\\', '.', '~'])
        && !Path::new(name).exists();
    let recorded = match is_id {
        true => folder_of_session(claude, name)?,
        false => None,
    };
    let path = recorded.map_or_else(|| absolute(name), Ok)?;
    Ok(losses::checkout_of(Path::new(&path)))
}

/// `None` if no id starts with `start`.
fn folder_of_session(claude: &ClaudeDir, start: &str) -> Result<Option<String>> {
    let files = discover::list(claude).unwrap_or_default().files;
    let swept = swept::find(claude, &files);
    let id_of = |file: &TranscriptFile| file.agent.clone().or_else(|| file.session.clone());
    let ids = (files.iter().filter_map(id_of)).chain(swept.iter().map(|it| it.id.clone()));
    let ids: Vec<String> = ids.filter(|id| id.starts_with(start)).collect();
    if ids.is_empty() {
        return Ok(None);
    }
    let id = complete("session", start, ids.iter().map(String::as_str))?;
    match files.iter().find(|file| id_of(file).as_deref() == Some(id)) {
        Some(file) => projects::of_transcript(&file.path).map(Some),
        None => Ok(swept.into_iter().find(|it| it.id == id).map(|it| it.cwd)),
    }
}

impl Assess<'_> {
    /// Reports on the project alone.
    pub fn report(&self, assessed: Assessed) -> Result<Located> {
        let Assessed {
            assessment,
            recovery,
            gathered,
            repository,
            stores,
        } = assessed;
        let work = (recovery.as_ref())
            .map(|recovery| Work::new(&recovery.replay, &gathered.evidence.timeline))
            .transpose()?;
        let mut report = Report::of(assessment, repository.as_deref(), work.as_ref());
        let trash = match self.query.places.searches_home {
            true => trash::find(&report.path),
            false => Vec::new(),
        };
        let snapshots = &stores.tool_snapshots;
        report.traces = Traces::of(&report.path, repository.as_deref(), snapshots, trash);
        (report.snapshots, report.bundles) = (stores.snapshots, stores.bundles);
        let warnings = gathered.evidence.warnings.iter();
        Ok(Located {
            report,
            repository,
            aliases: self.query.aliases.clone(),
            given_repositories: self.repositories.to_vec(),
            relatives: Vec::new(),
            swept: Vec::new(),
            prompt_secrets: gathered.evidence.prompt_secrets.clone(),
            warnings: warnings.cloned().chain(stores.warnings).collect(),
        })
    }

    /// Reports on the project, together with what it was called before a move, its vanished
    /// worktrees and clones, and its sessions that have no transcript any more.
    pub fn locate(&self) -> Result<Located> {
        let files = discover::list(self.claude).unwrap_or_default().files;
        let mut assessed = self.run()?;
        let mut query = self.query.clone();
        let Kin { moved_from, others } = Kin::of(self.claude, &assessed, &files);
        query.aliases.extend(moved_from);
        query.aliases.sort();
        query.aliases.dedup();
        let assess = Assess {
            query: &query,
            ..*self
        };
        if query.aliases.len() > self.query.aliases.len() {
            assessed = assess.run()?;
        }
        let mut located = assess.report(assessed)?;
        for path in others {
            self.add_relative(&mut located, path)?;
        }
        located.swept = swept::find(self.claude, &files);
        let places = located.aliases.iter().map(Path::new);
        let places: Vec<&Path> = places.chain([&*located.report.path]).collect();
        (located.swept).retain(|it| {
            places
                .iter()
                .any(|place| Path::new(&it.cwd).starts_with(place))
        });
        Ok(located)
    }

    fn add_relative(&self, located: &mut Located, path: PathBuf) -> Result<()> {
        let query = ProjectQuery {
            path: Some(path.to_string_lossy().into_owned()),
            places: self.query.places.clone(),
            ..ProjectQuery::default()
        };
        let repository = located.repository.iter().map(|it| it.place().to_owned());
        let assess = Assess {
            query: &query,
            repositories: &Vec::from_iter(repository),
            ..*self
        };
        let assessed = assess.run()?;
        if assessed.assessment.has_lost_work() {
            let mut relative = assess.report(assessed)?;
            relative.given_repositories.clear();
            located.relatives.push(relative);
        }
        located.report.examined_worktrees.push(path);
        Ok(())
    }
}

/// The vanished folders that belong with a project.
#[derive(Default)]
struct Kin {
    moved_from: Vec<String>,
    /// Its worktrees and clones, the newest first.
    others: Vec<PathBuf>,
}

impl Kin {
    fn of(claude: &ClaudeDir, assessed: &Assessed, files: &[TranscriptFile]) -> Self {
        let (root, mut kin) = (&assessed.assessment.root, Self::default());
        if !assessed.assessment.exists {
            return kin;
        }
        let repository = assessed.repository.as_deref();
        let registered = repository.map_or_else(Vec::new, |it| it.main.worktrees());
        for (path, folder) in vanished_folders(assessed, files) {
            let is_worktree = path.starts_with(root.join(".claude/worktrees"))
                || registered.iter().any(|worktree| worktree.path == path);
            if is_worktree {
                kin.others.push(path);
                continue;
            }
            let Some(replay) = replay_alone(claude, &path, &folder.transcripts) else {
                continue;
            };
            if relatives::has_moved_to(&replay, root) {
                kin.moved_from.push(path.to_string_lossy().into_owned());
            } else if repository.is_some_and(|it| relatives::shares_history(&replay, it)) {
                kin.others.push(path);
            }
        }
        kin
    }
}

#[derive(Default)]
struct VanishedFolder {
    last_active: Time,
    /// Those that began in it.
    transcripts: Vec<TranscriptFile>,
}

/// The newest folders that sessions worked in, that are gone, and that by their place or name may
/// belong with the project.
fn vanished_folders(
    assessed: &Assessed,
    files: &[TranscriptFile],
) -> Vec<(PathBuf, VanishedFolder)> {
    let root = &assessed.assessment.root;
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    let may_belong = |path: &Path| {
        let below_parent = root.parent().and_then(|it| path.strip_prefix(it).ok());
        let is_near = below_parent.is_some_and(|it| it.iter().count() <= NEIGHBOUR_DEPTH);
        match path.starts_with(root) {
            true => path.starts_with(root.join(".claude/worktrees")),
            false => is_near || path.to_string_lossy().contains(&*name),
        }
    };
    let mut folders: BTreeMap<PathBuf, VanishedFolder> = BTreeMap::new();
    for (path, transcripts) in by_first_folder(files) {
        if may_belong(&path) && !losses::folder_exists(&path) {
            let folder = folders.entry(path).or_default();
            let times = transcripts.iter().map(|file| Time::from(file.modified));
            folder.last_active = times.fold(folder.last_active, Time::max);
            folder.transcripts.extend(transcripts.into_iter().cloned());
        }
    }
    // A session that entered a worktree is filed under the folder that it began in.
    let replay = assessed.recovery.as_ref().map(|recovery| &recovery.replay);
    for (file, call) in replay.into_iter().flat_map(|it| &it.discards.authors) {
        let worktree = replay.and_then(|it| it.world.context.project.inner_worktree(file));
        let path = worktree.map(|worktree| PathBuf::from(&*worktree));
        if let Some(path) = path.filter(|it| folders.contains_key(it) || !losses::folder_exists(it))
        {
            let folder = folders.entry(path).or_default();
            folder.last_active = folder.last_active.max(call.time);
        }
    }
    let mut folders: Vec<_> = folders.into_iter().collect();
    folders.sort_by_key(|(_, folder)| Reverse(folder.last_active));
    folders.truncate(MOST_RELATIVES);
    folders
}

/// Groups transcripts by the folder that their session began in. The client files them by that, so
/// one transcript speaks for all those beside it.
fn by_first_folder(files: &[TranscriptFile]) -> Vec<(PathBuf, Vec<&TranscriptFile>)> {
    let mut filed: BTreeMap<&Path, Vec<&TranscriptFile>> = BTreeMap::new();
    for file in files {
        let is_project_folder = |it: &&Path| it.parent().is_some_and(|it| it.ends_with("projects"));
        if let Some(folder) = file.path.ancestors().find(is_project_folder) {
            filed.entry(folder).or_default().push(file);
        }
    }
    let first_folder = |transcripts: &[&TranscriptFile]| {
        let mut own = transcripts.iter().filter(|file| file.agent.is_none());
        own.find_map(|file| projects::of_transcript(&file.path).ok())
    };
    (filed.into_values())
        .filter_map(|transcripts| Some((first_folder(&transcripts)?.into(), transcripts)))
        .collect()
}

/// A replay of `path` from its own transcripts only, which is enough to tell whose it was.
fn replay_alone(claude: &ClaudeDir, path: &Path, files: &[TranscriptFile]) -> Option<Replay> {
    let (project, roots) = (Project::new(&path.to_string_lossy()), claude.roots());
    let source = ClaudeSource::new(&project, files, &roots).ok()?;
    let request = Request {
        project: &project,
        host: &LocalHost,
        formatters: None,
        repositories: &[],
        until: None,
        keep_versions: &|_| false,
        progress: &Silent,
    };
    replay::run(&request, &replay::gather(&[&source], &Silent).ok()?).ok()?
}
