//! The hook may not disturb the agent, so it writes its failures down for `guard status`.

use anyhow::Result;
use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use super::folder::{LOCK_TIMEOUT, lock, open_versioned, state_folder};

use crate::base::writer::{Writer, mode};
use crate::salvage::disk;

const FILE: &str = "failures.json";
const KEPT: usize = 50;
const SHOWN_FOR: TimeDelta = TimeDelta::days(7);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub time: DateTime<Utc>,
    pub message: String,
}

pub(super) fn record(message: &str) -> Result<()> {
    let writer = open_versioned(&state_folder()?)?;
    let _lock = lock(writer.root(), LOCK_TIMEOUT)?;
    let mut failures = recent();
    failures.push(Failure {
        time: Utc::now(),
        message: message.chars().take(1000).collect(),
    });
    let newest = &failures[failures.len().saturating_sub(KEPT)..];
    writer.write(FILE, &serde_json::to_vec_pretty(newest)?, mode::PRIVATE)
}

pub(super) fn recent() -> Vec<Failure> {
    let bytes = state_folder()
        .ok()
        .and_then(|folder| disk::read(&folder.join(FILE)).ok())
        .unwrap_or_default();
    let failures: Vec<Failure> = serde_json::from_slice(&bytes).unwrap_or_default();
    failures
        .into_iter()
        .filter(|failure| Utc::now() - failure.time < SHOWN_FOR)
        .collect()
}

/// On a full or read-only disk not even a failure gets recorded, so `status` must find out itself.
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
