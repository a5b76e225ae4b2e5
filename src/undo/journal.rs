//! The stored record of each undo and revert in one checkout. `docs/undo.md` describes it; a change
//! needs a new version.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::checkout::{Checkout, Content};
use super::plan::{Plan, Purpose};
use super::step::{Action, Step};
use crate::base::error::hinted;
use crate::base::home::data_dir;
use crate::base::limits::METADATA_BYTES;
use crate::base::paths::RealPath;
use crate::base::text::sha256_hex;
use crate::base::writer::{Writer, mode};
use crate::facts::Time;
use crate::model::entry::Mode;
use crate::salvage::RawPath;

const VERSION: u32 = 1;
/// The folder of saved contents, each named by its SHA-256.
pub(super) const CONTENTS: &str = "contents";

/// The journals of one checkout, numbered from 1.
pub struct Journals {
    pub(super) checkout: PathBuf,
    pub(super) folder: PathBuf,
}

/// One journal with the contents of its files.
pub(super) struct Journal {
    pub number: u32,
    pub purpose: Purpose,
    pub description: String,
    pub time: Time,
    pub is_finished: bool,
    pub new_folders: BTreeSet<String>,
    pub steps: Vec<Step>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    version: u32,
    checkout: RawPath,
    time: Time,
    pub purpose: Purpose,
    description: String,
    /// Every file has been written.
    pub finished: bool,
    new_folders: BTreeSet<String>,
    pub files: Vec<FileRecord>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct FileRecord {
    pub path: String,
    action: Action,
    beside: Option<String>,
    reason: Option<String>,
    doubt: Option<String>,
    before: Option<ContentRecord>,
    after: Option<ContentRecord>,
}

#[derive(Serialize, Deserialize)]
struct ContentRecord {
    sha256: String,
    mode: Mode,
    permissions: Option<u32>,
}

impl Journal {
    pub fn paths(&self) -> impl Iterator<Item = String> {
        self.steps.iter().map(|step| step.written_path().to_owned())
    }
}

impl Journals {
    pub fn of(checkout: &Path) -> Result<Self> {
        let checkout = checkout
            .real_path()
            .with_context(|| format!("cannot open {}", checkout.display()))?;
        let name = sha256_hex(checkout.as_os_str().as_encoded_bytes());
        let folder = std::path::absolute(data_dir()?)?
            .join("undo")
            .join(&name[..16]);
        Ok(Self { checkout, folder })
    }

    pub fn checkout(&self) -> &Path {
        &self.checkout
    }

    /// The plan that finishes the last undo or revert, if that was interrupted.
    pub fn plan_finish(&self) -> Result<Option<Plan>> {
        let Some((number, record)) = self.interrupted()? else {
            return Ok(None);
        };
        let journal = self.load(number, record)?;
        Ok(Some(Plan::finishing(&self.open_checkout()?, journal)))
    }

    /// The plan that takes back the newest undo which has not been taken back, finished or not.
    pub fn plan_revert(&self) -> Result<Option<Plan>> {
        let mut reverted = HashSet::new();
        for number in self.numbers().into_iter().rev() {
            let record = self.read(number)?;
            match record.purpose {
                Purpose::Revert(_) if !record.finished => return self.plan_finish(),
                Purpose::Revert(undo) => drop(reverted.insert(undo)),
                Purpose::Undo if reverted.contains(&number) => {}
                Purpose::Undo => {
                    let journal = self.load(number, record)?;
                    return Ok(Some(Plan::reverting(&self.open_checkout()?, journal)));
                }
            }
        }
        Ok(None)
    }

    /// The path and SHA-256 of each file version that an undo replaced, and no revert put back.
    pub(super) fn replaced_versions(&self) -> HashSet<(String, String)> {
        let (mut reverted, mut replaced) = (HashSet::new(), HashSet::new());
        for number in self.numbers().into_iter().rev() {
            // A damaged journal is told of when it is needed.
            let Ok(record) = self.read(number) else {
                continue;
            };
            if let Purpose::Revert(undo) = record.purpose {
                reverted.insert(undo);
            } else if !reverted.contains(&number) {
                let files = record.files.into_iter();
                replaced.extend(files.filter_map(|file| Some((file.path, file.before?.sha256))));
            }
        }
        replaced
    }

    pub(super) fn open_checkout(&self) -> Result<Checkout> {
        Checkout::open(&self.checkout)
    }

    /// Only the newest journal can be waiting, since nothing new starts until it is dealt with.
    pub(super) fn interrupted(&self) -> Result<Option<(u32, Record)>> {
        let Some(number) = self.numbers().pop_last() else {
            return Ok(None);
        };
        let record = self.read(number)?;
        Ok((!record.finished).then_some((number, record)))
    }

    pub(super) fn numbers(&self) -> BTreeSet<u32> {
        let entries = self.folder.read_dir().into_iter().flatten().flatten();
        entries
            .filter_map(|entry| {
                entry
                    .file_name()
                    .to_str()?
                    .strip_suffix(".json")?
                    .parse()
                    .ok()
            })
            .collect()
    }

    fn read(&self, number: u32) -> Result<Record> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let path = self.folder.join(file_name(number));
        let read = || {
            ensure!(path.metadata()?.len() <= METADATA_BYTES, "it is too large");
            let bytes = fs::read(&path)?;
            let Versioned { version } = serde_json::from_slice(&bytes)?;
            Ok((version, bytes))
        };
        let (version, bytes) = read().map_err(|error| self.damaged(number, &error))?;
        if version > VERSION {
            return Err(hinted(
                format!(
                    "{} has version {version}, which is newer than this ccrecover",
                    path.display()
                ),
                "update ccrecover",
            ));
        }
        serde_json::from_slice(&bytes).map_err(|error| self.damaged(number, &error.into()))
    }

    fn load(&self, number: u32, record: Record) -> Result<Journal> {
        let load_step = |file: FileRecord| {
            let load = |saved: Option<ContentRecord>| saved.map(|it| self.content(it)).transpose();
            Ok(Step {
                before: load(file.before)?,
                after: load(file.after)?,
                path: file.path,
                action: file.action,
                beside: file.beside,
                reason: file.reason,
                doubt: file.doubt,
                is_done: false,
            })
        };
        let steps: Result<Vec<Step>> = record.files.into_iter().map(load_step).collect();
        Ok(Journal {
            number,
            purpose: record.purpose,
            description: record.description,
            time: record.time,
            is_finished: record.finished,
            new_folders: record.new_folders,
            steps: steps.map_err(|error| self.damaged(number, &error))?,
        })
    }

    fn content(&self, record: ContentRecord) -> Result<Content> {
        let name = &record.sha256;
        ensure!(
            name.bytes().all(|byte| byte.is_ascii_hexdigit()),
            "{name} is not a hash"
        );
        let bytes = fs::read(self.folder.join(CONTENTS).join(name))
            .with_context(|| format!("cannot read its saved file {name}"))?;
        ensure!(
            sha256_hex(&bytes) == *name,
            "its saved file {name} has been changed"
        );
        Ok(Content {
            permissions: record.permissions,
            ..Content::new(bytes.into(), record.mode)
        })
    }

    fn damaged(&self, number: u32, why: &anyhow::Error) -> anyhow::Error {
        hinted(
            format!(
                "the journal {} is damaged: {why:#}",
                self.folder.join(file_name(number)).display()
            ),
            format!(
                "move that file away to carry on without it; the files that it saved are in {}",
                self.folder.join(CONTENTS).display()
            ),
        )
    }
}

impl Record {
    /// Saves every content that `plan` names, and describes the plan as not yet finished.
    pub fn save_contents(store: &Writer, checkout: &Path, plan: &Plan) -> Result<Self> {
        let save = |content: &Option<Content>| {
            let saved = content.as_ref().map(|it| save_content(store, it));
            saved.transpose()
        };
        let mut files = Vec::new();
        for step in &plan.steps {
            files.push(FileRecord {
                path: step.path.clone(),
                action: step.action,
                beside: step.beside.clone(),
                reason: step.reason.clone(),
                doubt: step.doubt.clone(),
                before: save(&step.before)?,
                after: save(&step.after)?,
            });
        }
        Ok(Self {
            version: VERSION,
            checkout: RawPath::of(checkout),
            time: chrono::Utc::now(),
            purpose: plan.purpose,
            description: plan.description.clone(),
            finished: false,
            new_folders: plan.new_folders.clone(),
            files,
        })
    }

    pub fn write(&self, store: &Writer, number: u32) -> Result<()> {
        let bytes = serde_json::to_vec_pretty(self)?;
        store.write_durably(file_name(number), &bytes, mode::PRIVATE)
    }
}

fn save_content(store: &Writer, content: &Content) -> Result<ContentRecord> {
    let sha256 = sha256_hex(&content.bytes);
    let path = Path::new(CONTENTS).join(&sha256);
    // What is already saved takes no further space, so that a revert works on a nearly full disk.
    if !fs::read(store.root().join(&path)).is_ok_and(|saved| saved == *content.bytes) {
        store.write_durably(&path, &content.bytes, mode::PRIVATE)?;
    }
    Ok(ContentRecord {
        sha256,
        mode: content.mode,
        permissions: content.permissions,
    })
}

fn file_name(number: u32) -> String {
    format!("{number:06}.json")
}
