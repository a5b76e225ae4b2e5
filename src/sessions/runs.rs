//! Workflow runs on disk. The client scatters one run's files over project folders.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::files::{entries, name_of, read_json};
use crate::base::home::ClaudeDir;
use crate::sources::claude::transcript::lines;

pub(super) const JOURNAL: &str = "journal.jsonl";
pub(super) const ORIGIN: &str = "ccrecover-splice.json";

/// What `splice` leaves in its copy of a run.
#[derive(Deserialize, Serialize)]
pub(super) struct Origin {
    pub version: u32,
    /// The run that was copied.
    pub run: String,
    pub agent: String,
}

/// Every `projects/*/<session>/`, by session.
pub(super) fn session_folders(claude: &ClaudeDir) -> HashMap<String, Vec<PathBuf>> {
    let mut folders = HashMap::<String, Vec<PathBuf>>::new();
    for path in entries(&claude.projects())
        .iter()
        .flat_map(|project| entries(project))
    {
        if path.extension().is_none() {
            folders
                .entry(name_of(&path).to_owned())
                .or_default()
                .push(path);
        }
    }
    folders
}

#[derive(Clone, Default)]
pub(super) struct RunFiles {
    pub id: String,
    pub journal: Option<PathBuf>,
    pub script: Option<PathBuf>,
    /// Written when the run ends.
    pub summary: Option<PathBuf>,
    pub copy_of: Option<String>,
}

/// The runs in the folders of one session.
pub(super) fn find(folders: &[PathBuf]) -> Vec<RunFiles> {
    let mut runs = BTreeMap::<String, RunFiles>::new();
    for folder in
        below(folders, "subagents/workflows").filter(|folder| folder.join(JOURNAL).is_file())
    {
        let id = name_of(&folder).to_owned();
        let copy_of = read_json::<Origin>(&folder.join(ORIGIN))
            .ok()
            .map(|origin| origin.run);
        let run = RunFiles {
            journal: Some(folder.join(JOURNAL)),
            copy_of,
            ..RunFiles::launched(&id, folders)
        };
        runs.insert(id, run);
    }
    runs.into_values().collect()
}

fn below<'a>(folders: &'a [PathBuf], path: &'a str) -> impl Iterator<Item = PathBuf> + 'a {
    folders
        .iter()
        .flat_map(move |folder| entries(&folder.join(path)))
}

impl RunFiles {
    /// A run as it is before its first agent starts, without a journal.
    pub fn launched(id: &str, folders: &[PathBuf]) -> Self {
        Self {
            id: id.to_owned(),
            script: below(folders, "workflows/scripts")
                .find(|path| name_of(path).ends_with(&format!("-{id}.js"))),
            summary: below(folders, "workflows").find(|path| name_of(path) == format!("{id}.json")),
            ..Self::default()
        }
    }

    pub fn name(&self) -> String {
        let file = self.script.as_deref().map_or("", name_of);
        let name = file
            .strip_suffix(&format!("-{}.js", self.id))
            .or(file.strip_suffix(".js"));
        name.unwrap_or("workflow").to_owned()
    }

    /// Whether the client recorded the run as ended, and has not resumed it since.
    pub fn has_ended(&self) -> bool {
        #[derive(Deserialize)]
        struct Summary {
            status: Option<String>,
        }
        let modified = |path: &Option<PathBuf>| path.as_ref()?.metadata().ok()?.modified().ok();
        let resumed = modified(&self.journal)
            .zip(modified(&self.summary))
            .is_some_and(|(journal, summary)| {
                journal
                    .duration_since(summary)
                    .is_ok_and(|later| later.as_secs() >= 2)
            });
        let summary = self
            .summary
            .as_deref()
            .and_then(|path| read_json::<Summary>(path).ok());
        !resumed
            && summary.is_some_and(|summary| {
                matches!(
                    summary.status.as_deref(),
                    None | Some("completed" | "failed")
                )
            })
    }

    pub fn calls(&self) -> io::Result<Vec<JournalCall>> {
        self.journal.as_deref().map_or(Ok(Vec::new()), read_journal)
    }
}

/// One `agent()` call of a script.
pub(super) struct JournalCall {
    pub key: String,
    /// The latest agent to take it up.
    pub agent: String,
    pub label: Option<String>,
    pub result: Option<Value>,
}

fn read_journal(path: &Path) -> io::Result<Vec<JournalCall>> {
    #[derive(Deserialize)]
    struct Line {
        #[serde(rename = "type", default)]
        kind: String,
        key: Option<String>,
        #[serde(rename = "agentId")]
        agent: Option<String>,
        label: Option<String>,
        #[serde(default)]
        result: Value,
    }
    let mut calls = Vec::new();
    let mut positions = HashMap::new();
    lines::read_file(path, |_, text| {
        let Ok(line) = serde_json::from_str::<Line>(text) else {
            return false;
        };
        let (Some(key), Some(agent)) = (line.key, line.agent) else {
            return true;
        };
        let at = *positions.entry(key.clone()).or_insert_with(|| {
            calls.push(JournalCall {
                key,
                agent: agent.clone(),
                label: None,
                result: None,
            });
            calls.len() - 1
        });
        let call = &mut calls[at];
        match &*line.kind {
            "started" => (call.agent, call.label) = (agent, line.label),
            "result" => (call.agent, call.result) = (agent, Some(line.result)),
            _ => {}
        }
        true
    })?;
    Ok(calls)
}
