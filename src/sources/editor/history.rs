//! One folder of local history: an index, and a plain copy of each saved version of one file.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::data_folder::{children, name_of, project_file};
use crate::base::limits::FILE_BYTES;
use crate::base::paths::{AbsPath, Project};
use crate::base::text::pattern;
use crate::facts::{Fact, Time, is_plausible};

pub const INDEX: &str = "entries.json";

#[derive(Deserialize)]
pub struct Index {
    pub version: u32,
    /// The file's URI.
    pub resource: String,
    /// They are read one by one, so that a damaged entry costs only itself.
    pub entries: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct IndexEntry {
    /// The name of the copy.
    id: String,
    timestamp: f64,
    source: Option<String>,
    /// For a rename, the old path as the editor showed it.
    source_description: Option<String>,
}

struct SavedVersion {
    name: String,
    time: Time,
    renamed_from: Option<AbsPath>,
}

/// One thing that the user did to a file.
pub struct Record {
    pub time: Time,
    pub path: AbsPath,
    pub fact: Fact,
}

/// A regular file within the size limit. A link is refused, since it could lead to anything.
pub fn read_plain_file(path: &Path) -> io::Result<Vec<u8>> {
    let metadata = path.symlink_metadata()?;
    if !metadata.is_file() || metadata.len() > FILE_BYTES as u64 {
        let problem = "it is too large, or is not a regular file";
        return Err(io::Error::new(ErrorKind::InvalidData, problem));
    }
    fs::read(path)
}

pub fn modified(path: &Path) -> io::Result<Time> {
    Ok(path.symlink_metadata()?.modified()?.into())
}

/// The saves and renames of the file that is now at `file`, oldest first.
pub fn records(
    folder: &Path,
    file: &AbsPath,
    entries: &[Value],
    project: &Project,
    warnings: &mut Vec<String>,
) -> Vec<Record> {
    let mut versions = Vec::new();
    for entry in entries {
        match listed(entry, project) {
            Some(version) => versions.push(version),
            None => {
                let index = folder.join(INDEX);
                warnings.push(format!("{}: skipped a damaged entry", index.display()));
            }
        }
    }
    let unlisted = unlisted(folder, &versions);
    versions.extend(unlisted);
    versions.sort_by_key(|version| version.time);

    // A rename takes the older entries along, so the path is followed from the newest one back.
    let (mut records, mut path) = (Vec::new(), file.clone());
    for version in versions.into_iter().rev() {
        let mut add = |path: &AbsPath, fact| {
            records.push(Record {
                time: version.time,
                path: path.clone(),
                fact,
            });
        };
        let copy = folder.join(&version.name);
        match read_plain_file(&copy) {
            Ok(bytes) => add(&path, Fact::Saved(bytes)),
            Err(error) => warnings.push(format!(
                "{}: skipped a version of {}: {error}",
                copy.display(),
                path.name()
            )),
        }
        if let Some(old) = &version.renamed_from {
            add(old, Fact::MovedTo(path));
            path = old.clone();
        }
    }
    records.reverse();
    records
}

fn listed(entry: &Value, project: &Project) -> Option<SavedVersion> {
    let entry = IndexEntry::deserialize(entry).ok()?;
    if entry.id.contains(['/', '\\', ':']) {
        return None;
    }
    let is_rename = matches!(
        entry.source.as_deref(),
        Some("renamed.source" | "moved.source")
    );
    let old_path = entry.source_description.filter(|_| is_rename);
    Some(SavedVersion {
        name: entry.id,
        time: Time::from_timestamp_millis(entry.timestamp as i64).filter(is_plausible)?,
        renamed_from: old_path.and_then(|shown| shown_file(&shown, project)),
    })
}

/// The project's file that the editor showed as `shown`, where `~` is a home that we may not know.
fn shown_file(shown: &str, project: &Project) -> Option<AbsPath> {
    let Some(in_home) = shown.strip_prefix("~/") else {
        return project_file(shown, project);
    };
    let mut homes = project.places().flat_map(AbsPath::ancestors);
    homes.find_map(|home| project_file(&home.join(in_home), project))
}

/// The copies that the index does not list yet. A desktop editor writes it up to five minutes late.
fn unlisted(folder: &Path, listed: &[SavedVersion]) -> Vec<SavedVersion> {
    let copy_name = pattern!(r"^[A-Za-z0-9]{4}(?:\.[^.]*)?$");
    let version = |path: &Path| {
        let name = name_of(path);
        if !copy_name.is_match(name) || listed.iter().any(|version| version.name == name) {
            return None;
        }
        Some(SavedVersion {
            name: name.to_owned(),
            time: modified(path).ok()?,
            renamed_from: None,
        })
    };
    let paths = children(folder);
    paths.iter().filter_map(|path| version(path)).collect()
}
