//! The copies that an editor keeps of text that was not saved.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use super::data_folder::{DataFolder, children};
use super::history::{Record, modified, read_plain_file};
use crate::base::paths::{AbsPath, Project};
use crate::facts::Fact;

/// The editor keeps a copy's first line shorter than this.
const HEADER_BYTES: u64 = 10_000;

/// Each copy that belongs to the project, with its file. Of others, only the first line is read.
pub fn list(data: &DataFolder, project: &Project) -> Vec<(PathBuf, AbsPath)> {
    let mut found = Vec::new();
    for workspace in data.backups().iter().flat_map(|backups| children(backups)) {
        for scheme in ["file", "vscode-remote"] {
            for copy in children(&workspace.join(scheme)) {
                let file = uri_of(&copy).and_then(|uri| data.file_of(&uri, project));
                found.extend(file.map(|file| (copy, file)));
            }
        }
    }
    found
}

fn uri_of(copy: &Path) -> Option<String> {
    copy.symlink_metadata().ok().filter(|it| it.is_file())?;
    let mut header = String::new();
    let start = File::open(copy).ok()?.take(HEADER_BYTES);
    BufReader::new(start).read_line(&mut header).ok()?;
    Some(header.split_whitespace().next()?.to_owned())
}

pub fn record(copy: &Path, file: &AbsPath) -> io::Result<Record> {
    let bytes = read_plain_file(copy)?;
    let header = memchr::memchr(b'\n', &bytes).ok_or(io::ErrorKind::UnexpectedEof)?;
    Ok(Record {
        time: modified(copy)?,
        path: file.clone(),
        fact: Fact::Unsaved(bytes[header + 1..].to_vec()),
    })
}
