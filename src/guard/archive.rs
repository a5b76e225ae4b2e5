//! Archives transcripts and file backups, which the client deletes after 30 days.
//!
//! Only named kinds of file are copied, and no link is followed, so credentials never are.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::folder::{LOCK_TIMEOUT, lock, open_versioned};
use crate::base::home::ClaudeDir;
use crate::base::writer::{Writer, mode};
use crate::salvage::disk;

const PROJECTS: &str = "projects";
const BACKUPS: &str = "file-history";
/// Touched after each pass over all sessions.
const LAST_PASS: &str = "last-pass";
const PASS_EVERY: Duration = Duration::from_secs(24 * 60 * 60);
/// How much of each end of a copy is compared, to see that its transcript only grew.
const COMPARED_BYTES: u64 = 64 * 1024;

/// Archives every session. Returns what could not be copied.
pub fn archive_all(claude: &ClaudeDir) -> Result<Vec<anyhow::Error>> {
    let archive = Archive::open(claude)?;
    let sessions = disk::children(&claude.projects())
        .into_iter()
        .filter(|project| !project.is_symlink());
    let starts = sessions
        .flat_map(|project| disk::children(&project))
        .chain([claude.root.join(BACKUPS)]);
    let failures = archive.copy_below(starts);
    archive.writer.write(LAST_PASS, b"", mode::PRIVATE)?;
    Ok(failures)
}

/// A session that crashed ran no hook, so now and then all sessions are looked at.
pub(super) fn is_pass_due(claude: &ClaudeDir) -> bool {
    let age = || {
        claude
            .archive()
            .ok()?
            .join(LAST_PASS)
            .metadata()
            .ok()?
            .modified()
            .ok()?
            .elapsed()
            .ok()
    };
    age().is_none_or(|age| age >= PASS_EVERY)
}

/// Archives one session, wherever the client has moved it.
pub(super) fn archive_session(claude: &ClaudeDir, session: &str) -> Result<Vec<anyhow::Error>> {
    anyhow::ensure!(
        is_session_id(session),
        "Claude Code gave no usable session id"
    );
    let projects = disk::children(&claude.projects())
        .into_iter()
        .filter(|project| !project.is_symlink());
    let parts = projects.flat_map(|project| {
        [
            project.join(format!("{session}.jsonl")),
            project.join(session),
        ]
    });
    let starts = parts
        .chain([claude.root.join(BACKUPS).join(session)])
        .filter(|path| path.exists());
    Ok(Archive::open(claude)?.copy_below(starts))
}

fn is_session_id(name: &str) -> bool {
    uuid::Uuid::try_parse(name).is_ok()
}

/// `path` is relative to the client's directory.
fn is_allowed(path: &Path) -> bool {
    let names: Vec<_> = path.iter().map(|name| name.to_string_lossy()).collect();
    let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
    match names[..] {
        [BACKUPS, _session, backup] => backup.contains("@v"),
        [PROJECTS, _project, .., name] if is_transcript(name) => true,
        [PROJECTS, _project, _session, "subagents", .., name] => name.ends_with(".meta.json"),
        [PROJECTS, _project, _session, "workflows", .., name] => {
            name.ends_with(".json") || name.ends_with(".js")
        }
        [PROJECTS, _project, _session, "tool-results", _] => true,
        _ => false,
    }
}

fn is_transcript(name: &str) -> bool {
    name.ends_with(".jsonl") || name.contains(".jsonl.superseded-")
}

struct Archive<'a> {
    claude: &'a ClaudeDir,
    writer: Writer,
    _lock: std::fs::File,
}

impl<'a> Archive<'a> {
    fn open(claude: &'a ClaudeDir) -> Result<Self> {
        let writer = open_versioned(&claude.archive()?)?;
        Ok(Self {
            claude,
            _lock: lock(writer.root(), LOCK_TIMEOUT)?,
            writer,
        })
    }

    fn copy_below(&self, starts: impl Iterator<Item = PathBuf>) -> Vec<anyhow::Error> {
        let projects = disk::children(&self.writer.root().join(PROJECTS));
        let files = starts.flat_map(|start| {
            self.follow_move(&start, &projects);
            disk::files_below(&start)
        });
        let copy = |path: io::Result<PathBuf>| {
            let path = path?;
            let inside = path.strip_prefix(&self.claude.root)?;
            if !is_allowed(inside) {
                return Ok(());
            }
            // The client may move or delete files at any moment.
            self.copy(&path, inside)
                .or_else(|error| if path.exists() { Err(error) } else { Ok(()) })
                .with_context(|| format!("cannot archive {}", path.display()))
        };
        files.filter_map(|path| copy(path).err()).collect()
    }

    /// When the client moves a session to another project folder, moves the archived copy too. A
    /// stale copy in the old folder would hide the new one.
    fn follow_move(&self, start: &Path, projects: &[PathBuf]) -> Option<()> {
        let name = start.file_name()?;
        let inside = start
            .strip_prefix(&self.claude.root)
            .ok()
            .filter(|inside| inside.starts_with(PROJECTS))?;
        let new = self.writer.root().join(inside);
        if !is_session_id(name.to_str()?.trim_end_matches(".jsonl")) || new.exists() {
            return None;
        }
        let was_left = |project: &&PathBuf| {
            project.join(name).exists()
                && !self
                    .claude
                    .projects()
                    .join(project.file_name().unwrap_or_default())
                    .join(name)
                    .exists()
        };
        let old = projects.iter().find(was_left)?.join(name);
        self.writer.create_dir(inside.parent()?).ok()?;
        std::fs::rename(old, new).ok()
    }

    fn copy(&self, source: &Path, inside: &Path) -> Result<()> {
        let copy = self.writer.root().join(inside);
        let (now, before) = (source.symlink_metadata()?, copy.symlink_metadata().ok());
        let modified = now.modified()?;
        if before.as_ref().is_some_and(|before| {
            before.len() == now.len() && before.modified().ok() == Some(modified)
        }) {
            return Ok(());
        }
        let mut original = disk::open(source)?;
        let name = inside.file_name().unwrap_or_default().to_string_lossy();
        if let Some(before) = before.filter(|_| name.ends_with(".jsonl")) {
            if only_grew(original.get_mut(), &copy, before.len())? {
                // A kill here leaves a shorter copy, which the next pass completes.
                original.get_mut().seek(SeekFrom::Start(before.len()))?;
                original.set_limit(original.limit().saturating_sub(before.len()));
                let mut file = std::fs::File::options().append(true).open(&copy)?;
                disk::copy(original, &mut file)?;
                return Ok(file.set_modified(modified)?);
            }
            // It was rewritten or cut short, so the old copy may hold what it no longer does.
            let kept = format!(
                "{name}.superseded-{}",
                chrono::Utc::now().timestamp_millis()
            );
            std::fs::rename(&copy, copy.with_file_name(kept))?;
            original.get_mut().rewind()?;
        }
        self.writer.write_with(inside, mode::PRIVATE, |file| {
            disk::copy(original, file)?;
            file.try_clone()?.into_std().set_modified(modified)
        })
    }
}

fn only_grew(original: &mut std::fs::File, copy: &Path, length: u64) -> io::Result<bool> {
    let mut copy = disk::open(copy)?.into_inner();
    let part = |file: &mut std::fs::File, start: u64| {
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(start))?;
        file.take(COMPARED_BYTES.min(length))
            .read_to_end(&mut bytes)
            .map(|_| bytes)
    };
    let tail = length.saturating_sub(COMPARED_BYTES);
    Ok(
        part(original, 0)? == part(&mut copy, 0)?
            && part(original, tail)? == part(&mut copy, tail)?,
    )
}
