//! Sessions whose transcripts the client has deleted. Its `history.jsonl` still has their prompts.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use super::Time;
use crate::base::home::ClaudeDir;
use crate::base::secrets;
use crate::sources::claude::transcript::discover::TranscriptFile;
use crate::sources::claude::transcript::lines;

/// The client writes a prompt to its history a moment before it starts the transcript.
const JUST_STARTED: chrono::TimeDelta = chrono::TimeDelta::minutes(2);

#[derive(Clone, Debug, Serialize)]
pub struct SweptSession {
    pub id: String,
    pub cwd: String,
    pub last_active: Time,
    /// Oldest first, with secrets masked.
    pub prompts: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct HistoryRow {
    display: String,
    /// In milliseconds.
    timestamp: i64,
    project: String,
    session_id: String,
}

/// The sessions in the client's history that none of `transcripts` belongs to, newest first.
pub fn find<'a>(
    claude: &ClaudeDir,
    transcripts: impl IntoIterator<Item = &'a TranscriptFile>,
) -> Vec<SweptSession> {
    let own = transcripts.into_iter().filter(|file| file.agent.is_none());
    let surviving: HashSet<&str> = own.filter_map(|file| file.session.as_deref()).collect();
    let mut sessions = BTreeMap::new();
    let read_row = |_, text: &str| {
        let Ok(row) = serde_json::from_str::<HistoryRow>(text) else {
            return true;
        };
        // A session in which only a command such as /exit was typed never had a transcript.
        let is_command = row.display.starts_with('/') && !row.display.trim().contains(' ');
        if let Some(time) = Time::from_timestamp_millis(row.timestamp)
            && !is_command
            && !surviving.contains(&*row.session_id)
        {
            let new = SweptSession {
                id: row.session_id.clone(),
                cwd: row.project,
                last_active: time,
                prompts: Vec::new(),
            };
            let session = sessions.entry(row.session_id).or_insert(new);
            session.last_active = session.last_active.max(time);
            session.prompts.push(secrets::mask_prompt(&row.display));
        }
        true
    };
    let history = claude.root.join("history.jsonl");
    if !history.is_file() || lines::read_file(&history, read_row).is_err() {
        return Vec::new();
    }
    let mut sessions: Vec<SweptSession> = sessions.into_values().collect();
    sessions.retain(|session| chrono::Utc::now() - session.last_active > JUST_STARTED);
    sessions.sort_by_key(|session| std::cmp::Reverse(session.last_active));
    sessions
}
