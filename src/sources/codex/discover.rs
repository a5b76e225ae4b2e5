//! Lists and opens rollouts. Nothing else in Codex's directory is read, since it holds credentials.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use encoding_rs_io::DecodeReaderBytes;
use ruzstd::decoding::StreamingDecoder;
use walkdir::WalkDir;

use crate::base::error::hinted;
use crate::base::limits::RECORD_BYTES;
use crate::base::text::pattern;

#[derive(Clone, Debug)]
pub struct Rollout {
    pub path: PathBuf,
    /// The id at the end of its name.
    pub id: String,
    pub bytes: u64,
    pub modified: SystemTime,
}

/// Every rollout in Codex's directory, sorted by path. The directory need not exist.
pub fn list(codex_dir: &Path, warnings: &mut Vec<String>) -> Vec<Rollout> {
    let mut rollouts = Vec::new();
    for folder in ["sessions", "archived_sessions"] {
        for entry in WalkDir::new(codex_dir.join(folder)).follow_links(true) {
            match entry {
                Ok(entry) => rollouts.extend(describe(entry.path())),
                Err(error)
                    if error.io_error().map(io::Error::kind) == Some(ErrorKind::NotFound) => {}
                Err(error) => warnings.push(format!("skipped a folder: {error}")),
            }
        }
    }
    // While Codex compresses a rollout or resumes one, both forms exist and the plain one counts.
    let paths: HashSet<PathBuf> = rollouts.iter().map(|found| found.path.clone()).collect();
    rollouts.retain(|rollout| {
        !is_compressed(&rollout.path) || !paths.contains(&rollout.path.with_extension(""))
    });
    rollouts.sort_by(|a, b| a.path.cmp(&b.path));
    rollouts
}

/// `None` unless `path` is a regular file with the name of a rollout.
pub fn describe(path: &Path) -> Option<Rollout> {
    let name = pattern!(r"^rollout-(?:\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-)?(.+)\.jsonl(?:\.zst)?$");
    let id = name.captures(path.file_name()?.to_str()?)?[1].to_owned();
    let metadata = path.metadata().ok().filter(|found| found.is_file())?;
    Some(Rollout {
        path: path.to_owned(),
        id,
        bytes: metadata.len(),
        modified: metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH),
    })
}

impl Rollout {
    /// The directory that its session began in.
    pub fn first_cwd(&self) -> anyhow::Result<String> {
        self.recorded_cwd().ok_or_else(|| {
            hinted(
                format!("{} does not say where its session ran", self.path.display()),
                "name the project's folder with --project",
            )
        })
    }

    fn recorded_cwd(&self) -> Option<String> {
        let start = open(&self.path).ok()?.take(RECORD_BYTES as u64);
        let text = BufReader::new(DecodeReaderBytes::new(start));
        let mut records = serde_json::Deserializer::from_reader(text).into_iter();
        let record: serde_json::Value = records.next()?.ok()?;
        Some(record["payload"]["cwd"].as_str()?.to_owned())
    }
}

fn is_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "zst")
}

/// A rollout's text. One that grows meanwhile is read up to the length that it has now.
pub(super) fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    let file = File::open(path)?;
    if is_compressed(path) {
        let decoder = StreamingDecoder::new(BufReader::new(file));
        return Ok(Box::new(
            decoder.map_err(|error| io::Error::other(error.to_string()))?,
        ));
    }
    let length = file.metadata()?.len();
    Ok(Box::new(file.take(length)))
}
