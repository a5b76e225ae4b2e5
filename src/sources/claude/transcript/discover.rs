//! Lists the transcripts of a Claude directory, in every layout that clients have used.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use walkdir::WalkDir;

use crate::base::error::hinted;
use crate::base::home::ClaudeDir;

#[derive(Clone, Debug)]
pub struct TranscriptFile {
    pub path: PathBuf,
    /// The session, where the file's place shows it. A 2.0 subagent names it only in its records.
    pub session: Option<String>,
    pub agent: Option<String>,
    /// The client set it aside as orphaned or superseded. Its calls still ran.
    pub set_aside: bool,
    /// Only `guard`'s archive still has it.
    pub archived: bool,
    pub modified: SystemTime,
    pub bytes: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// Sorted by path.
    pub files: Vec<TranscriptFile>,
    /// What could not be listed, and why.
    pub warnings: Vec<String>,
}

pub fn list(claude: &ClaudeDir) -> Result<Listing> {
    let folders: Vec<PathBuf> = claude
        .roots()
        .iter()
        .map(|root| root.join("projects"))
        .collect();
    if !folders.iter().any(|folder| folder.exists()) {
        return Err(hinted(
            format!(
                "{} holds no transcripts: it has no projects folder",
                claude.root.display()
            ),
            "name Claude Code's directory with --claude-dir; it is usually ~/.claude",
        ));
    }
    let mut listing = Listing::default();
    let mut seen = HashSet::new();
    for (index, folder) in folders
        .iter()
        .enumerate()
        .filter(|(_, folder)| folder.exists())
    {
        for mut file in walk(folder, &mut listing.warnings) {
            // The client moves a session between project folders, so the folder is no part of its
            // name.
            let name: PathBuf = file
                .path
                .strip_prefix(folder)?
                .components()
                .skip(1)
                .collect();
            file.archived = index > 0;
            if seen.insert(name) || !file.archived {
                listing.files.push(file);
            }
        }
    }
    listing.files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(listing)
}

/// Every transcript below `folder`.
pub fn walk(folder: &Path, warnings: &mut Vec<String>) -> Vec<TranscriptFile> {
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true) {
        match entry {
            Ok(entry) if is_transcript_name(entry.path()) => {
                files.extend(describe(entry.path()).ok().flatten())
            }
            Ok(_) => {}
            // The client may move or delete files at any moment.
            Err(error)
                if error
                    .io_error()
                    .is_some_and(|error| error.kind() == ErrorKind::NotFound) => {}
            Err(error) => warnings.push(format!("skipped a folder: {error}")),
        }
    }
    files
}

fn is_transcript_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name != "journal.jsonl" && (name.ends_with(".jsonl") || name.contains(".jsonl.superseded-"))
}

/// What a file's name and place say about it. `None` for anything but a regular file.
pub fn describe(path: &Path) -> std::io::Result<Option<TranscriptFile>> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Ok(None);
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = name.split('.').next().unwrap_or_default();
    let agent = stem.strip_prefix("agent-").map(str::to_owned);
    let session = match agent {
        None => Some(stem.to_owned()),
        Some(_) => path
            .ancestors()
            .find(|folder| folder.file_name().is_some_and(|name| name == "subagents"))
            .and_then(|folder| Some(folder.parent()?.file_name()?.to_string_lossy().into_owned())),
    };
    Ok(Some(TranscriptFile {
        path: path.to_owned(),
        session,
        agent,
        set_aside: name.contains(".orphaned-") || name.contains(".superseded-"),
        archived: false,
        modified: metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH),
        bytes: metadata.len(),
    }))
}
