//! Answers questions about a replayed project: what each prompt changed, how two moments differ,
//! and which versions hold some text.

mod changes;
mod diff;
pub mod export;
mod file;
mod names;
pub mod nesting;
mod query;
mod search;
mod turns;

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::OnceLock;

use crate::base::paths::{AbsPath, Project};
use crate::facts::{Prompt, SessionId, Time};
use crate::losses::Assessment;
use crate::model::tree::HOLE;
use crate::replay::Replay;
use crate::sources::Evidence;
pub use changes::{Scope, end_of_session, files_changed_by};
pub use diff::{Diff, Doubted};
pub use file::{Comparison, End, FileHistory};
pub use names::{FileName, globs};
pub use query::Query;
pub use search::{FileMatch, OnDisk, PromptMatch};
pub use turns::{Turn, TurnFile};

/// A project with every version of its files, and the prompts that led to them.
pub struct History {
    pub replay: Replay,
    /// The repositories below the project's folder in which files were seen. Each is a project of
    /// its own.
    pub nested: BTreeSet<AbsPath>,
    pub warnings: Vec<String>,
    /// Oldest first.
    prompts: Vec<Prompt>,
    /// Indexes into `prompts`.
    prompts_by_session: HashMap<SessionId, Vec<usize>>,
    prompt_secrets: BTreeSet<String>,
    assess: fn(&Replay) -> Assessment,
    assessment: OnceLock<Assessment>,
}

impl History {
    /// `replay` must have kept the versions of all files. `assess` is called when it is first needed.
    pub fn new(replay: Replay, evidence: &Evidence, assess: fn(&Replay) -> Assessment) -> Self {
        let mut prompts_by_session: HashMap<SessionId, Vec<usize>> = HashMap::new();
        for (index, prompt) in evidence.prompts.iter().enumerate() {
            let own = prompts_by_session.entry(prompt.session.clone());
            own.or_default().push(index);
        }
        Self {
            nested: nesting::nested_projects(&replay),
            replay,
            warnings: evidence.warnings.clone(),
            prompts: evidence.prompts.clone(),
            prompts_by_session,
            prompt_secrets: evidence.prompt_secrets.clone(),
            assess,
            assessment: OnceLock::new(),
        }
    }

    pub fn project(&self) -> &Project {
        &self.replay.world.context.project
    }

    /// `text` without credentials, including those that only a prompt shows to be such.
    pub fn masked(&self, text: &str) -> String {
        crate::base::secrets::mask_tokens(text, &self.prompt_secrets)
    }

    /// The project's folder on this machine. It may be gone.
    pub fn folder(&self) -> &Path {
        Path::new(&self.project().spelled)
    }

    /// What is lost. The first call reads the disk and the repository.
    pub fn assessment(&self) -> &Assessment {
        self.assessment.get_or_init(|| (self.assess)(&self.replay))
    }

    /// Every file that a session read or changed, also outside the project, by path.
    pub fn all_files(&self) -> impl Iterator<Item = FileHistory<'_>> {
        let paths = self.replay.versions.keys();
        // The shell model keeps scratch files of its own in this folder.
        paths
            .filter(|path| !path.contains(HOLE) && !path.starts_with("/tmp/.ccrecover/"))
            .filter_map(|path| self.file(path))
    }

    /// Those that belong to this project and to none below it.
    pub fn own_files(&self) -> impl Iterator<Item = FileHistory<'_>> {
        self.all_files().filter(|file| {
            let is_in_git_folder = file.name().split('/').any(|name| name == ".git");
            file.is_inside() && file.nested_project().is_none() && !is_in_git_folder
        })
    }

    pub fn file(&self, path: &AbsPath) -> Option<FileHistory<'_>> {
        let (path, versions) = self.replay.versions.get_key_value(path)?;
        Some(FileHistory {
            history: self,
            path,
            versions,
        })
    }

    /// The nested projects in which `scope` changed files.
    pub fn nested_projects_changed(&self, scope: &Scope) -> BTreeSet<&AbsPath> {
        let changed = self.all_files().filter(|it| scope.changes(it.versions));
        changed.filter_map(FileHistory::nested_project).collect()
    }

    /// The nested project that holds all the changes in `scope`, if there is such a one.
    pub fn only_nested_project(&self, scope: &Scope) -> Option<&AbsPath> {
        let nested = self.nested_projects_changed(scope);
        let has_own = self.own_files().any(|file| scope.changes(file.versions));
        nested
            .first()
            .copied()
            .filter(|_| nested.len() == 1 && !has_own)
    }

    fn is_nested(&self, path: &AbsPath) -> bool {
        self.nested.iter().any(|folder| path.is_within(folder))
    }

    /// The index of the prompt that a session was answering at `time`.
    fn prompt_index(&self, session: &SessionId, time: Time) -> Option<usize> {
        let own = self.prompts_by_session.get(session)?;
        let earlier = own.partition_point(|&index| self.prompts[index].time <= time);
        own[..earlier].last().copied()
    }
}
