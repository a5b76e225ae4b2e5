//! Which files make up a session, and finding one by the name that a user gives.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;

use super::Time;
use crate::base::error::hinted;
use crate::base::home::{ClaudeDir, data_dir};
use crate::base::limits::SIDE_FILE_BYTES;
use crate::base::paths::RealPath;
use crate::base::text::sha256_hex;
use crate::base::writer::Writer;
use crate::base::writer::open_lock_file;
use crate::sources::claude::transcript::discover::{self, TranscriptFile};

pub(super) const OWN_FOLDER_HINT: &str =
    "free some space, or set CCRECOVER_HOME to a folder that you can write to";

/// Whose conversation to read from a transcript.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    /// The main conversation, without the records of subagents.
    Session,
    /// Every record, as in a subagent's own file.
    Agent,
}

impl Owner {
    pub fn of(file: &TranscriptFile) -> Self {
        if file.agent.is_some() {
            Self::Agent
        } else {
            Self::Session
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct SessionFiles {
    pub id: String,
    /// Agents can outlast their parent's transcript.
    pub main: Option<TranscriptFile>,
    pub agents: Vec<TranscriptFile>,
}

impl SessionFiles {
    pub fn all(&self) -> impl Iterator<Item = &TranscriptFile> {
        self.main.iter().chain(&self.agents)
    }
}

/// Groups transcripts by session. Of two copies of one, the newer counts.
pub(super) fn by_session(mut files: Vec<TranscriptFile>) -> BTreeMap<String, SessionFiles> {
    files.sort_by_key(|file| std::cmp::Reverse(file.modified));
    let mut sessions = BTreeMap::<String, SessionFiles>::new();
    for file in files.into_iter().filter(|file| !file.set_aside) {
        let Some(id) = file.session.clone() else {
            continue;
        };
        let session = sessions.entry(id.clone()).or_insert_with(|| SessionFiles {
            id,
            ..SessionFiles::default()
        });
        match file.agent {
            Some(_) => session.agents.push(file),
            None => drop(session.main.get_or_insert(file)),
        }
    }
    sessions
}

/// The one name that `given` is, or starts.
pub fn complete<'n>(
    what: &str,
    given: &str,
    names: impl IntoIterator<Item = &'n str>,
) -> Result<&'n str> {
    let mut matches: Vec<&str> = names
        .into_iter()
        .filter(|name| !given.is_empty() && name.starts_with(given))
        .collect();
    matches.sort_unstable();
    matches.dedup();
    match matches[..] {
        [] => Err(hinted(
            format!("no {what} is named {given}"),
            "ccrecover scan --all --json lists them all",
        )),
        [only] => Ok(only),
        [first, ..] if first == given => Ok(first),
        [first, second, ..] => Err(hinted(
            format!("{given} matches more than one {what}, such as {first} and {second}"),
            "give more of the id",
        )),
    }
}

/// `given` as a transcript, if it is the path of a file.
pub(super) fn named_file(given: &str) -> Result<Option<TranscriptFile>> {
    if !given.contains(['/', '\\', '.']) {
        return Ok(None);
    }
    let file = discover::describe(&std::path::absolute(given)?)
        .with_context(|| format!("cannot read {given}"))?;
    file.map(Some).ok_or_else(|| {
        hinted(
            format!("{given} is not a file"),
            "give an id, or a .jsonl transcript",
        )
    })
}

/// A session's own transcript, by id, the start of one, or path.
pub(super) fn find_session(claude: &ClaudeDir, given: &str) -> Result<TranscriptFile> {
    let main = match named_file(given)? {
        Some(file) => Some(file).filter(|file| file.agent.is_none()),
        None => {
            let files = discover::list(claude)?.files;
            let swept = super::swept::find(claude, &files);
            let mut sessions = by_session(files);
            if !sessions.keys().any(|id| id.starts_with(given))
                && let Some(session) = swept.iter().find(|it| it.id.starts_with(given))
            {
                return Err(hinted(
                    format!("the transcript of session {given} is gone"),
                    format!(
                        "Claude Code's history.jsonl still has its prompts:\nccrecover locate {}",
                        crate::base::text::shell_word(&session.id)
                    ),
                ));
            }
            let id = complete("session", given, sessions.keys().map(String::as_str))?.to_owned();
            sessions.remove(&id).and_then(|session| session.main)
        }
    };
    main.ok_or_else(|| {
        hinted(
            format!("{given} names only agents, not a session's transcript"),
            "`ccrecover promote AGENT` turns an agent into a session",
        )
    })
}

/// When a client last wrote to `file`, whose last record is from `recorded`.
pub(super) fn last_write(file: &TranscriptFile, recorded: Option<Time>) -> Time {
    let modified = Time::from(file.modified);
    // A file that was written all at once, later than its records say, is a copy or a repair. Its
    // mtime says nothing about a client.
    let created = file
        .path
        .metadata()
        .and_then(|metadata| metadata.created())
        .map(Time::from);
    match (created, recorded) {
        (Ok(created), Some(recorded))
            if recorded < created && (modified - created).num_seconds() < 5 =>
        {
            recorded.min(modified)
        }
        _ => modified,
    }
}

/// The client's name for the project folder of `cwd`, unless it is so long that the client hashes
/// it.
pub(super) fn folder_name(cwd: &str) -> Option<String> {
    let letter = |unit: u16| {
        u8::try_from(unit)
            .ok()
            .filter(u8::is_ascii_alphanumeric)
            .map_or('-', char::from)
    };
    Some(cwd.encode_utf16().map(letter).collect::<String>())
        .filter(|name| (1..=200).contains(&name.len()))
}

/// Whether an id can stand in a file name and a command as it is.
pub(super) fn is_plain_id(id: &str) -> bool {
    id.starts_with(|c: char| c.is_ascii_alphanumeric())
        && id
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

/// The entries of a folder in order, and none if it cannot be read.
pub(super) fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths
}

pub(super) fn name_of(path: &Path) -> &str {
    path.file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default()
}

pub(super) fn read_small(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?
        .take(SIDE_FILE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    match bytes.len() > SIDE_FILE_BYTES {
        true => Err(io::Error::other(format!(
            "it is over the limit of {} MiB",
            SIDE_FILE_BYTES >> 20
        ))),
        false => Ok(bytes),
    }
}

/// One of the client's small JSON files. Opening anything but a regular file could block.
pub(super) fn read_json<T: DeserializeOwned>(path: &Path) -> io::Result<T> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    Ok(serde_json::from_slice(&read_small(path)?)?)
}

/// Our own private folder for one job on one Claude directory.
pub(super) fn own_folder(claude: &ClaudeDir, job: &str) -> Result<Writer> {
    let root = claude
        .root
        .real_path()
        .unwrap_or_else(|_| claude.root.clone());
    let name = sha256_hex(root.as_os_str().as_encoded_bytes());
    Writer::create_private(&std::path::absolute(data_dir()?)?.join(job).join(&name[..8]))
        .map_err(in_own_folder)
}

/// A failed write below [`own_folder`], with the way to move that.
pub(super) fn in_own_folder(error: anyhow::Error) -> anyhow::Error {
    hinted(format!("{error:#}"), OWN_FOLDER_HINT)
}

/// A failed write in the Claude directory, where nothing else can stand in.
pub(super) fn in_claude_dir(error: anyhow::Error) -> anyhow::Error {
    hinted(
        format!("{error:#}"),
        "no transcript was changed; free some space or check the permissions, then retry",
    )
}

/// Waits for any other copy of ccrecover that holds the lock of `folder`. Dropping the file
/// releases it.
pub(super) fn lock(folder: &Path) -> Result<File> {
    let path = folder.join("lock");
    let locked = open_lock_file(&path).and_then(|file| file.lock().map(|()| file));
    locked
        .with_context(|| format!("cannot lock {}", path.display()))
        .map_err(in_own_folder)
}
