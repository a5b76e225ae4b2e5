//! From the command line to a replay: which project, which transcripts and which repository.

use std::path::{Path, PathBuf};

use crate::base::error::hinted;
use crate::base::paths::{self, AbsPath, Project};
use crate::model::versions::Wanted;
use crate::replay::host::LocalHost;
use crate::replay::{self, Replay, Request};
use crate::sessions::complete;
use crate::sources::claude::ClaudeSource;
use crate::sources::claude::projects;
use crate::sources::claude::transcript::discover::{self, TranscriptFile};
use crate::sources::{Evidence, Progress};
use anyhow::Result;
use indicatif::ProgressBar;

use crate::cli::moment::{self, Moment};
use crate::cli::ui::Ui;
use crate::cli::{Common, wording};

const NEAREST_SHOWN: usize = 5;

#[derive(clap::Args, Clone, Default)]
pub struct Selection {
    /// The project's path as the transcripts recorded it, even if it is gone [default: the current directory]
    #[arg(long, value_name = "PATH", allow_hyphen_values = true)]
    pub project: Option<String>,
    /// Another path where the same project lived, to replay as one with it
    #[arg(long, value_name = "PATH")]
    pub also: Vec<String>,
    /// A repository of the project that survives; further ones are searched too [default: found unaided]
    #[arg(long, value_name = "PATH")]
    pub repo: Vec<PathBuf>,
}

/// A project and what the transcripts hold about it.
pub struct Gathered {
    pub project: Project,
    pub evidence: Evidence,
    files: Vec<TranscriptFile>,
}

struct Bar(ProgressBar);

impl Progress for Bar {
    fn start(&self, total_bytes: u64) {
        self.0.set_length(total_bytes);
    }

    fn advance(&self, bytes: u64) {
        self.0.inc(bytes);
    }
}

impl Selection {
    /// `named` are what the user gave without a flag: a project, session ids or transcript files.
    pub fn gather(&self, named: &[String], common: &Common, ui: &mut Ui) -> Result<Gathered> {
        let claude = common.claude_dir()?;
        let has_files = named.iter().any(|name| Path::new(name).is_file());
        let mut listing = discover::list(&claude).or_else(|error| {
            if has_files {
                Ok(Default::default())
            } else {
                Err(error)
            }
        })?;
        let mut places: Vec<String> = self
            .project
            .iter()
            .map(|path| absolute(path))
            .collect::<Result<_>>()?;
        for name in named {
            let place = place_of(name, &mut listing.files, &mut listing.warnings)?;
            places.extend(self.project.is_none().then_some(place));
        }
        let project = self.project_of(places)?;
        let bar = Bar(ui.progress("Reading transcripts"));
        let roots = claude.roots();
        let source = ClaudeSource::new(&project, &listing.files, &roots)?;
        let mut evidence = replay::gather(&[&source], &bar)?;
        drop(bar);
        evidence.unreadable |= !listing.warnings.is_empty();
        evidence.warnings.splice(..0, listing.warnings);
        wording::warn(&evidence.warnings, ui);
        Ok(Gathered {
            project,
            evidence,
            files: listing.files,
        })
    }

    fn project_of(&self, mut places: Vec<String>) -> Result<Project> {
        places.sort_by_key(String::len);
        let mut project = Project::new(&places.first().cloned().map_or_else(|| absolute("."), Ok)?);
        if let Some(other) = places
            .iter()
            .find(|place| !AbsPath::new(place).is_within(&project.root))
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
        // The client records a directory by its real path.
        let real = Path::new(&project.spelled)
            .canonicalize()
            .ok()
            .map(|path| path.to_string_lossy().into_owned());
        let others = self
            .also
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

    /// `None` if the transcripts show nothing of the project by then.
    pub fn try_replay(
        &self,
        gathered: &Gathered,
        until: Option<&Moment>,
        keep_versions: Wanted<'_>,
    ) -> Result<Option<Replay>> {
        let until = until
            .zip(gathered.evidence.timeline.span())
            .map(|(until, span)| until.resolve(span));
        replay::run(
            &Request {
                project: &gathered.project,
                host: &LocalHost,
                repositories: &self.repo,
                until,
                keep_versions,
            },
            &gathered.evidence,
        )
    }

    pub fn replay(
        &self,
        gathered: &Gathered,
        until: Option<&Moment>,
        keep_versions: Wanted<'_>,
    ) -> Result<Replay> {
        self.try_replay(gathered, until, keep_versions)?
            .ok_or_else(|| match until.zip(gathered.evidence.timeline.span()) {
                Some((until, (first, last))) => hinted(
                    format!(
                        "nothing had happened in {} by {}",
                        gathered.project.spelled, until.text
                    ),
                    format!(
                        "the recorded work runs from {} to {}",
                        moment::short(first),
                        moment::short(last)
                    ),
                ),
                None => gathered.nothing_found(),
            })
    }

    /// The flags that select the same again.
    pub fn words(&self, project: &Project) -> Vec<String> {
        let others = self.also.iter().map(|path| ("--also", path.clone()));
        let repositories = self
            .repo
            .iter()
            .map(|path| ("--repo", path.to_string_lossy().into_owned()));
        let flags = [("--project", project.spelled.clone())]
            .into_iter()
            .chain(others)
            .chain(repositories);
        flags
            .flat_map(|(flag, value)| [flag.to_owned(), value])
            .collect()
    }
}

impl Gathered {
    /// The error for a project that no transcript shows, with the nearest ones that some do.
    pub fn nothing_found(&self) -> anyhow::Error {
        let nearest = projects::nearest(&self.project, &self.files, NEAREST_SHOWN);
        let hint = match nearest
            .iter()
            .map(|path| format!("--project {}", wording::word(path)))
            .collect::<Vec<_>>()
        {
            nearest if nearest.is_empty() => {
                "no other project is recorded either; is --claude-dir the right directory?"
                    .to_owned()
            }
            nearest => format!("the nearest recorded projects are:\n{}", nearest.join("\n")),
        };
        hinted(
            format!("no transcript shows work in {}", self.project.spelled),
            hint,
        )
    }
}

/// The directory that one argument stands for. A transcript from elsewhere is added to `files`, with its agents.
fn place_of(
    name: &str,
    files: &mut Vec<TranscriptFile>,
    warnings: &mut Vec<String>,
) -> Result<String> {
    let path = std::path::absolute(name)?;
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
    let id = complete(
        "session",
        name,
        files.iter().filter_map(|file| file.session.as_deref()),
    )?;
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
