//! The hook may not disturb the agent, so it writes its failures down for `guard status`.

use anyhow::Result;
use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use super::folder::{LOCK_TIMEOUT, lock, open_versioned, state_folder};

use crate::base::writer::{Writer, mode};
use crate::salvage::disk;

const FILE: &str = "failures.json";
/// An empty file, which fits even on a full disk. Its time is that of a failure whose message did not.
const UNRECORDED: &str = "unrecorded-failure";
const KEPT: usize = 50;
const SHOWN_FOR: TimeDelta = TimeDelta::days(7);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub time: DateTime<Utc>,
    pub message: String,
}

pub(super) fn record(message: &str) -> Result<()> {
    append(message).or_else(|_| {
        let mark = std::fs::File::create(state_folder()?.join(UNRECORDED))?;
        Ok(mark.set_modified(std::time::SystemTime::now())?)
    })
}

fn append(message: &str) -> Result<()> {
    let writer = open_versioned(&state_folder()?)?;
    let _lock = lock(writer.root(), LOCK_TIMEOUT)?;
    let mut failures = recorded();
    failures.push(Failure {
        time: Utc::now(),
        message: message.chars().take(1000).collect(),
    });
    let newest = &failures[failures.len().saturating_sub(KEPT)..];
    writer.write(FILE, &serde_json::to_vec_pretty(newest)?, mode::PRIVATE)
}

/// Oldest first.
pub(super) fn recent() -> Vec<Failure> {
    let mut failures = recorded();
    failures.extend(unrecorded());
    failures.retain(|failure| Utc::now() - failure.time < SHOWN_FOR);
    failures.sort_by_key(|failure| failure.time);
    failures
}

fn unrecorded() -> Option<Failure> {
    let mark = state_folder().ok()?.join(UNRECORDED).metadata().ok()?;
    Some(Failure {
        time: mark.modified().ok()?.into(),
        message: "a snapshot or a copy of a transcript failed, probably because the disk was full"
            .to_owned(),
    })
}

fn recorded() -> Vec<Failure> {
    let bytes = state_folder()
        .ok()
        .and_then(|folder| disk::read(&folder.join(FILE)).ok())
        .unwrap_or_default();
    serde_json::from_slice(&bytes).unwrap_or_default()
}

/// On a read-only disk not even a failure gets recorded, so `status` must find out itself.
pub(super) fn check_writable() -> Result<()> {
    let folder = state_folder()?;
    if !folder.exists() {
        return Ok(());
    }
    let writer = Writer::open(&folder)?;
    writer
        .write("probe", &[0; 4096], mode::PRIVATE)
        .and_then(|()| writer.remove("probe"))
}
