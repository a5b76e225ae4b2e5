//! What the client attaches to a conversation by itself: files, notices, git's status and backups.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::value::RawValue;

use super::json::lenient;
use super::reads;
use crate::base::limits::FILE_BYTES;
use crate::base::text::pattern;
use crate::base::writer::refusal;
use crate::facts::{ExternalChange, GitStatus, Sighting, Time};
use crate::git::output::commits_in;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Attachment<'a> {
    #[serde(rename = "type")]
    kind: String,
    filename: Option<String>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    snippet: Option<String>,
    reread_entry: Option<Reread>,
    context: Option<SessionContext>,
    #[serde(rename = "toolUseID")]
    call: Option<String>,
    hook_event: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reread {
    content_hash: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SessionContext {
    git_status: Option<String>,
}

pub enum Attached {
    File(String, Sighting),
    Status(GitStatus),
    /// A hook changed the file that the call with this id had just written.
    ChangedByHook(String),
}

pub fn read(body: &RawValue) -> Option<Attached> {
    let attachment: Attachment<'_> = lenient(body)?;
    match attachment.kind.as_str() {
        "file" => reads::structured(attachment.content?)
            .map(|(path, sighting)| Attached::File(path, sighting)),
        "edited_text_file" => {
            let mut notice = regions(&attachment.snippet.unwrap_or_default());
            notice.hash = attachment
                .reread_entry
                .and_then(|entry| u64::from_str_radix(&entry.content_hash?, 36).ok());
            Some(Attached::File(
                attachment.filename?,
                Sighting::ExternalChange(notice),
            ))
        }
        "hook_additional_context" if attachment.hook_event.as_deref() == Some("PostToolUse") => {
            // A redacted text, such as `[redacted]`, may have been that message.
            let says_so = pattern!(r"^PostToolUse hook modified |^[(\[<][\w ]{1,20}[)\]>]$");
            let texts: Vec<String> = lenient(attachment.content?)?;
            attachment
                .call
                .filter(|_| texts.iter().any(|text| says_so.is_match(text)))
                .map(Attached::ChangedByHook)
        }
        "session_context" => Some(Attached::Status(git_status(
            &attachment.context?.git_status?,
        ))),
        _ => None,
    }
}

fn regions(snippet: &str) -> ExternalChange {
    let mut notice = ExternalChange {
        cut: snippet.is_empty(),
        ..ExternalChange::default()
    };
    let mut in_region = false;
    for line in snippet.split('\n') {
        match (reads::numbered(line), notice.regions.last_mut()) {
            (Some((_, text)), Some((_, region))) if in_region => *region += &format!("\n{text}"),
            (Some((number, text)), _) => notice.regions.push((number, text.to_owned())),
            (None, _) => notice.cut |= line.contains("truncated"),
        }
        in_region = reads::numbered(line).is_some();
    }
    notice
}

fn git_status(text: &str) -> GitStatus {
    let section = |title: &str| {
        text.split_once(title)
            .map(|(_, rest)| rest.split("\n\n").next().unwrap_or_default())
    };
    let status = section("\nStatus:\n");
    let is_entry = |line: &&str| *line != "(clean)" && !line.starts_with("...");
    GitStatus {
        user: section("\nGit user: ").map(str::to_owned),
        dirty: status
            .unwrap_or_default()
            .lines()
            .filter(is_entry)
            .map(str::to_owned)
            .collect(),
        dirty_whole: status.is_some_and(|status| !status.contains("(truncated")),
        log: commits_in(section("\nRecent commits:\n").unwrap_or_default()),
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Backup {
    /// `None` when the file did not exist.
    pub backup_file_name: Option<String>,
    pub backup_time: Time,
    pub real_parent_dir: Option<String>,
}

/// The backups that a `file-history-*` record lists, by tracked path.
pub fn backups(record: &str) -> BTreeMap<String, Backup> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Record {
        tracking_path: Option<String>,
        backup: Option<Backup>,
        snapshot: Option<Snapshot>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Snapshot {
        tracked_file_backups: BTreeMap<String, Backup>,
    }
    let Ok(record) = serde_json::from_str::<Record>(record) else {
        return BTreeMap::new();
    };
    let mut backups = record
        .snapshot
        .map(|snapshot| snapshot.tracked_file_backups)
        .unwrap_or_default();
    backups.extend(record.tracking_path.zip(record.backup));
    backups
}

/// The folders that hold a session's backups. Its id comes from a transcript, so it must be one
/// plain name.
pub fn backup_folders(roots: &[PathBuf], session: &str) -> Vec<PathBuf> {
    let folders = roots
        .iter()
        .filter(|_| is_plain_name(session))
        .map(|root| root.join("file-history").join(session));
    folders.filter(|folder| folder.is_dir()).collect()
}

pub fn read_backup(folders: &[PathBuf], name: &str) -> Option<Sighting> {
    folders
        .iter()
        .filter(|_| is_plain_name(name))
        .find_map(|folder| {
            let path = folder.join(name);
            let metadata = path
                .symlink_metadata()
                .ok()
                .filter(|found| found.is_file() && found.len() <= FILE_BYTES as u64)?;
            Some(Sighting::Raw {
                bytes: std::fs::read(path).ok()?,
                executable: crate::base::writer::is_executable(&metadata),
            })
        })
}

fn is_plain_name(name: &str) -> bool {
    Path::new(name).components().count() == 1 && refusal(Path::new(name)).is_none()
}
