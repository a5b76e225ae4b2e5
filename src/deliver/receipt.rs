//! The record of a replay, kept beside the files. `docs/formats.md` describes it.

use std::collections::BTreeSet;
use std::io::BufWriter;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::worktree::git_dir_of;
use crate::base::error::hinted;
use crate::base::limits::METADATA_BYTES;
use crate::base::masked_json::write_masked;
use crate::base::secrets::{self, Secret};
use crate::base::text::sha256_hex;
use crate::base::writer::{Writer, mode};
use crate::facts::Time;
use crate::model::entry::{Cause, Entry, Mode, Source};
use crate::model::formatting::ProgramRecord;
use crate::model::status::FileStatus;
use crate::replay::report::InGit;
use crate::replay::{Recovered, Replay};

pub const FORMAT: u32 = 1;
/// Everything in the output that is ours rather than the project's.
pub const FOLDER: &str = ".ccrecover";
pub const PATH: &str = ".ccrecover/receipt.json";
/// A worktree's receipt is in its git directory, so that its files are the project's alone.
const IN_GIT_DIR: &str = "ccrecover-receipt.json";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    /// Masked wherever the receipt quotes a command.
    #[serde(skip)]
    pub prompt_secrets: BTreeSet<String>,
    pub format: u32,
    /// Every file that it lists as written is on the disk.
    pub complete: bool,
    pub project: String,
    pub sessions: Vec<String>,
    /// The commit that the work began on.
    pub base: Option<Base>,
    pub files: Vec<FileRecord>,
    /// Work left in a stash, on another branch or unsaved in an editor.
    pub aside: Vec<AsideRecord>,
    /// The formatters that `--run-formatters` needed, or that a dry run found it would need.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub formatters: Vec<ProgramRecord>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Base {
    pub commit: String,
    /// It was picked by its time and by the files that were seen, since nothing named it.
    pub guessed: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AsideRecord {
    pub name: String,
    pub folder: String,
    pub files: Vec<FileRecord>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileRecord {
    pub path: String,
    pub status: FileStatus,
    pub reason: Option<String>,
    /// When what `reason` names happened.
    pub reason_time: Option<Time>,
    /// It is `uncertain`, but a check that catches most wrong files has passed.
    #[serde(default)]
    pub probably_right: bool,
    pub sha256: Option<String>,
    pub mode: Option<Mode>,
    pub source: Option<Source>,
    pub interpreted: bool,
    pub confirmed: bool,
    pub assumed: Vec<String>,
    pub git: Option<InGit>,
    /// The command to run again, for a file that only it can make.
    pub made_by: Option<String>,
    /// For a manifest or a lock file, the commands that make it again, to be run in the project's root.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub restore_with: Vec<String>,
    pub needs_python: bool,
    /// The formatter that `--run-formatters` would run on it, if that is its only doubt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub needs_formatter: Option<String>,
    /// The formatters that we ran on it, each once and with its version.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub formatted_by: Vec<String>,
    pub secrets: Vec<Secret>,
    /// What became of it in the output, and where its bytes and its known pieces are.
    pub outcome: Option<Outcome>,
    pub written: Option<String>,
    pub fragments: Option<String>,
    pub calls: Vec<Call>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Created,
    AlreadyThere,
    /// A differing file was there, and was saved first.
    Replaced,
    /// A differing file is there, and stays.
    Kept,
    /// Its name cannot be used here.
    NameTaken,
    /// It is a link that would lead out of the output, so its target is written as text.
    UnsafeLink,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub tool: String,
    /// Receipts from before there were other sources lack it.
    #[serde(default)]
    pub source: crate::facts::SourceId,
    pub session: crate::facts::SessionId,
    pub agent: Option<Arc<str>>,
    pub time: Time,
}

/// Why `file` is not exact, in words for a person.
pub fn reason_of(file: &Recovered) -> Option<String> {
    reason_of_entry(&file.entry)
}

pub(super) fn reason_of_entry(entry: &Entry) -> Option<String> {
    let status = FileStatus::of(entry);
    let doubt = entry
        .doubt
        .as_ref()
        .filter(|_| status != FileStatus::Deleted);
    match (status, &entry.fragments, doubt) {
        (FileStatus::Partial, Some(fragments), _) => Some(fragments.describe()),
        (_, _, Some(doubt)) => Some(doubt.reason.to_string()),
        (FileStatus::Missing, ..) => Some("only its name was recorded".to_owned()),
        _ => None,
    }
}

impl FileRecord {
    pub fn of(file: &Recovered, prompt_secrets: &BTreeSet<String>) -> Self {
        let (entry, bytes) = (&file.entry, file.entry.bytes());
        let doubt = entry
            .doubt
            .as_ref()
            .filter(|_| file.status != FileStatus::Deleted);
        let assumed = [
            ("line-endings", entry.assumed.line_endings),
            ("mode", entry.assumed.mode),
        ];
        let call = |call_context: &Arc<crate::facts::CallContext>| Call {
            id: call_context.call_id.clone(),
            tool: call_context.kind.to_string(),
            source: call_context.source,
            session: call_context.session.clone(),
            agent: call_context.agent.clone(),
            time: call_context.time,
        };
        Self {
            path: file.path.clone(),
            status: file.status,
            reason: reason_of(file),
            reason_time: doubt
                .filter(|_| file.status != FileStatus::Partial)
                .map(|doubt| doubt.time),
            probably_right: file.probably_right,
            sha256: bytes.map(|bytes| sha256_hex(bytes)),
            mode: bytes.map(|_| entry.mode),
            source: bytes.map(|_| entry.source),
            interpreted: entry.interpreted && bytes.is_some(),
            confirmed: entry.confirmed,
            assumed: assumed
                .iter()
                .filter(|(_, is)| *is && bytes.is_some())
                .map(|(name, _)| (*name).to_owned())
                .collect(),
            git: file.git,
            made_by: doubt.and_then(|doubt| {
                if let Cause::MadeBy(command)
                | Cause::Packages {
                    made_by: command, ..
                } = &doubt.cause
                {
                    Some(command.clone())
                } else {
                    None
                }
            }),
            restore_with: match doubt.map(|doubt| &doubt.cause) {
                Some(Cause::Packages { restore, .. }) => restore.clone(),
                _ => Vec::new(),
            },
            needs_python: doubt.is_some_and(|doubt| doubt.cause == Cause::NeedsPython),
            needs_formatter: entry.awaited_formatter().map(|it| it.program().to_owned()),
            formatted_by: file.formatted_by.clone(),
            secrets: bytes
                .map(|bytes| secrets::find(bytes, prompt_secrets))
                .unwrap_or_default(),
            outcome: None,
            written: None,
            fragments: None,
            calls: file.calls.iter().map(call).collect(),
        }
    }

    /// The record of a file that no replay listed.
    pub fn of_entry(path: &str, entry: Entry) -> Self {
        let file = Recovered {
            formatted_by: Vec::new(),
            probably_right: false,
            path: path.to_owned(),
            status: FileStatus::of(&entry),
            entry,
            git: None,
            calls: Vec::new(),
        };
        Self::of(&file, &BTreeSet::new())
    }

    /// Its bytes are under its own name.
    pub fn is_in_place(&self) -> bool {
        self.written.as_ref() == Some(&self.path)
    }
}

impl Receipt {
    /// A receipt that is not complete yet, and has nothing set aside.
    pub fn new(replay: &Replay, files: Vec<FileRecord>) -> Self {
        Self {
            prompt_secrets: replay.prompt_secrets.clone(),
            format: FORMAT,
            complete: false,
            formatters: replay.formatters(),
            project: replay.world.context.project.spelled.clone(),
            sessions: replay.sessions.iter().map(ToString::to_string).collect(),
            base: replay.world.git.id_of(replay.start).map(|id| Base {
                commit: id.to_string(),
                guessed: replay.start_guessed,
            }),
            files,
            aside: Vec::new(),
        }
    }

    /// The receipt of an output folder, or of a recovered worktree.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = match git_dir_of(folder) {
            Some(git_dir) if !folder.join(PATH).exists() => git_dir.join(IN_GIT_DIR),
            _ => folder.join(PATH),
        };
        let Some(size) = path
            .metadata()
            .ok()
            .filter(|found| found.is_file())
            .map(|found| found.len())
        else {
            return Err(hinted(
                format!("{} has no {PATH}", folder.display()),
                "give a folder or worktree that ccrecover made, or a bundle that `ccrecover salvage` wrote",
            ));
        };
        let damaged = |why: String| {
            hinted(
                format!("{} is damaged: {why}", path.display()),
                "run the replay again, into a new folder",
            )
        };
        if size > METADATA_BYTES {
            return Err(damaged("it is larger than any receipt".to_owned()));
        }
        Self::parse(
            &std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?,
        )
        .map_err(|error| match error {
            Unreadable::Newer(format) => hinted(
                format!(
                    "{} has format {format}, which is newer than this ccrecover",
                    path.display()
                ),
                "update ccrecover",
            ),
            Unreadable::Damaged(why) => damaged(why),
        })
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, Unreadable> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let damaged = |error: serde_json::Error| Unreadable::Damaged(error.to_string());
        match serde_json::from_slice::<Versioned>(bytes)
            .map_err(damaged)?
            .format
        {
            newer if newer > FORMAT => Err(Unreadable::Newer(newer)),
            _ => serde_json::from_slice(bytes).map_err(damaged),
        }
    }

    pub(super) fn write(&self, writer: &Writer) -> Result<()> {
        self.write_to(writer, PATH)
    }

    pub fn write_for_worktree(&self, root: &Path) -> Result<()> {
        let git_dir = git_dir_of(root).context("the worktree has no git directory")?;
        self.write_to(&Writer::open(&git_dir)?, IN_GIT_DIR)
    }

    fn write_to(&self, writer: &Writer, path: &str) -> Result<()> {
        // Streamed, since a long history lists hundreds of thousands of calls.
        writer.write_with(path, mode::PLAIN, |file| {
            let mut buffered = BufWriter::with_capacity(1 << 16, file);
            write_masked(&mut buffered, self, &self.prompt_secrets)?;
            buffered.into_inner()?.sync_all()
        })
    }

    /// The project's files, then those set aside.
    pub fn all_files(&self) -> impl Iterator<Item = &FileRecord> {
        self.files
            .iter()
            .chain(self.aside.iter().flat_map(|aside| &aside.files))
    }
}

pub enum Unreadable {
    Newer(u32),
    Damaged(String),
}
