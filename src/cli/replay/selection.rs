//! The flags that choose a project and its repositories, shared by `replay`, `history` and `locate`.

use std::path::PathBuf;

use anyhow::Result;

use crate::api::Recovery;
use crate::api::project::{Gathered, ProjectQuery, ReplayOptions};
use crate::base::error::hinted;
use crate::base::paths::Project;
use crate::base::progress::Silent;
use crate::cli::moment::{self, Moment};
use crate::cli::ui::Ui;
use crate::cli::{Common, wording};
use crate::model::versions::Wanted;

#[derive(clap::Args, Clone, Default)]
pub struct Selection {
    /// The project's path as the transcripts recorded it, even if it is gone [default: the current directory]
    #[arg(long, value_name = "PATH", allow_hyphen_values = true)]
    pub project: Option<String>,
    /// Another path where the same project lived; its sessions are included
    #[arg(long, value_name = "PATH")]
    pub also: Vec<String>,
    /// A clone of the project that still exists; may be repeated [default: found automatically]
    #[arg(long, value_name = "PATH")]
    pub repo: Vec<PathBuf>,
}

impl Selection {
    /// `named` are what the user gave without a flag: a project, session ids or transcript files.
    pub fn gather(&self, named: &[String], common: &Common, ui: &mut Ui) -> Result<Gathered> {
        let query = ProjectQuery {
            path: self.project.clone(),
            aliases: self.also.clone(),
            named: named.to_vec(),
            places: common.sources.places(),
            ..ProjectQuery::default()
        };
        let gathered = query.gather(&common.claude_dir()?, &ui.progress("Reading transcripts"))?;
        ui.hide(&gathered.evidence.prompt_secrets);
        wording::warn(&gathered.evidence.warnings, ui);
        Ok(gathered)
    }

    pub fn recover(
        &self,
        gathered: &Gathered,
        until: Option<&Moment>,
        keep_versions: Wanted<'_>,
    ) -> Result<Recovery> {
        let until = until.zip(gathered.evidence.timeline.span());
        let options = ReplayOptions {
            repositories: &self.repo,
            until: until.map(|(until, span)| until.end(span)),
            keep_versions,
            progress: &Silent,
        };
        match (Recovery::of(gathered, &options)?, until) {
            (Some(recovery), _) => Ok(recovery),
            (None, None) => Err(gathered.nothing_found()),
            (None, Some((until, (first, last)))) => Err(hinted(
                format!(
                    "nothing had happened in {} by {}",
                    gathered.project.spelled, until.text
                ),
                format!(
                    "the recorded work runs from {} to {}",
                    moment::short(first),
                    moment::short(last)
                ),
            )),
        }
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
