//! Checks a replay's output: against its receipt, against another version, and for syntax and
//! secrets.

pub mod against;
mod parser_process;
pub mod syntax;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

use crate::base::progress::{self, Progress};
use crate::base::secrets::{self, Secret};
use crate::base::text::sha256_hex;
use crate::base::writer::{Existing, Writer};
use crate::deliver::receipt::{FileRecord, Receipt};
use crate::model::entry::Mode;
use crate::model::status::FileStatus;
use against::{Baseline, Comparison};
use syntax::{Checkers, Syntax};

#[derive(Serialize)]
pub struct CheckedFile {
    pub path: String,
    pub status: FileStatus,
    /// `None` for a file that the replay had no bytes for.
    pub receipt: Option<Integrity>,
    pub against: Option<Comparison>,
    pub syntax: Option<Syntax>,
    pub secrets: Vec<Secret>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Integrity {
    Intact,
    Changed,
    Gone,
    Unreadable,
}

pub fn check(
    folder: &Path,
    receipt: &Receipt,
    other: Option<&Baseline>,
    progress: &dyn Progress,
) -> Result<Vec<CheckedFile>> {
    let writer = Writer::open(folder)?;
    let checkers = Checkers::default();
    let own = receipt
        .files
        .par_iter()
        .filter(|_| !progress.is_cancelled())
        .map(|record| check_file(&writer, &checkers, record, other));
    let aside = receipt
        .aside
        .par_iter()
        .flat_map(|aside| &aside.files)
        .filter(|_| !progress.is_cancelled())
        .map(|record| check_file(&writer, &checkers, record, None));
    let files = own.chain(aside).collect();
    progress::check(progress)?;
    Ok(files)
}

fn check_file(
    writer: &Writer,
    checkers: &Checkers,
    record: &FileRecord,
    other: Option<&Baseline>,
) -> CheckedFile {
    let found = record.written.as_ref().map(|place| writer.existing(place));
    let content = match &found {
        Some(Ok(Some(Existing::File { bytes, executable }))) => {
            Some((&bytes[..], Mode::executable_if(*executable)))
        }
        Some(Ok(Some(Existing::Link(target)))) => {
            Some((target.as_os_str().as_encoded_bytes(), Mode::Link))
        }
        _ => None,
    };
    let has_its_mode = |mode: Mode| {
        record.mode == Some(mode)
            || cfg!(not(unix))
            || !record.is_in_place()
            || record.assumed.iter().any(|what| what == "mode")
    };
    let integrity = found.as_ref().map(|found| match (found, content) {
        (_, Some((bytes, mode)))
            if record.sha256 == Some(sha256_hex(bytes)) && has_its_mode(mode) =>
        {
            Integrity::Intact
        }
        (Ok(None), _) => Integrity::Gone,
        (Ok(Some(_)), _) => Integrity::Changed,
        (Err(_), _) => Integrity::Unreadable,
    });
    let bytes = content.map(|(bytes, _)| bytes);
    // Secrets that came from a prompt cannot be detected again, so take them from the receipt.
    let secrets = match (integrity, bytes) {
        (Some(Integrity::Intact), Some(bytes)) => {
            let again = secrets::find(bytes, &BTreeSet::new()).into_iter();
            let unlisted = again.filter(|secret| {
                record
                    .secrets
                    .iter()
                    .all(|listed| listed.line != secret.line)
            });
            record.secrets.iter().cloned().chain(unlisted).collect()
        }
        (_, Some(bytes)) => secrets::find(bytes, &BTreeSet::new()),
        (_, None) => Vec::new(),
    };
    CheckedFile {
        path: record
            .written
            .clone()
            .unwrap_or_else(|| record.path.clone()),
        status: record.status,
        receipt: integrity,
        against: other
            .zip(bytes)
            .map(|(other, bytes)| other.compare(&record.path, bytes)),
        syntax: content
            .filter(|(_, mode)| *mode != Mode::Link)
            .map(|(bytes, _)| checkers.check(&record.path, bytes)),
        secrets,
    }
}
