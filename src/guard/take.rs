//! Takes a snapshot, and shares its files with earlier ones.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use chrono::Utc;

use super::cause::Cause;
use super::folder::{LOCK_TIMEOUT, lock};
use super::prune;
use super::store::{NAME_FORMAT, POOL, Store};
use crate::base::limits::SNAPSHOT_BYTES;
use crate::base::writer::{Writer, mode};
use crate::salvage::disk::{self, FileStat};
use crate::salvage::{
    AtStake, BundleReceipt, Captured, RECEIPT, RawPath, SavedFile, Survey, SurveyOptions, Trigger,
    Worktree, capture_snapshot,
};

/// The agent is blocked during a snapshot, so a disturbed one is retried only if it was quick.
const TRIES: usize = 3;
const RETRY_WITHIN: Duration = Duration::from_secs(10);

impl Store {
    /// Takes a snapshot, unless there is nothing to lose or nothing changed since the last one.
    pub fn take(&self, source: Worktree, cause: &Cause, at_stake: AtStake) -> Result<()> {
        let started = Instant::now();
        let mut problems = Vec::new();
        // Another agent may change the worktree during the capture. A disturbed snapshot is kept
        // even after a retry, in case the change deleted work.
        for _ in 0..TRIES {
            let Some(captured) = self.take_once(source.clone(), cause, at_stake)? else {
                return Ok(());
            };
            problems = captured.receipt.problems;
            if started.elapsed() > RETRY_WITHIN || !captured.was_disturbed {
                break;
            }
        }
        problems
            .first()
            .map_or(Ok(()), |problem| bail!("it is incomplete: {problem}"))
    }

    /// `None` if no new snapshot was needed.
    fn take_once(
        &self,
        source: Worktree,
        cause: &Cause,
        at_stake: AtStake,
    ) -> Result<Option<Captured>> {
        let survey = Survey::take(
            source,
            SurveyOptions {
                without_siblings: true,
                most_bytes: Some(SNAPSHOT_BYTES),
                ..SurveyOptions::default()
            },
        );
        if !survey.has_something_to_lose(at_stake) {
            return Ok(None);
        }
        let set = self.set_for(&survey.source)?;
        let held = lock(&set.folder, LOCK_TIMEOUT)?;
        let fingerprint = survey.fingerprint()?;
        let last = set.receipts().next();
        let is_same = |receipt: &BundleReceipt| {
            receipt
                .trigger
                .as_ref()
                .is_some_and(|trigger| trigger.fingerprint == fingerprint)
        };
        let trigger = Trigger {
            cause: cause.to_string(),
            fingerprint: fingerprint.clone(),
        };
        if let Some((_, bundle, receipt)) = &last
            && is_same(receipt)
            && receipt.problems == survey.problems()
        {
            // Nothing changed, so relabel the last snapshot. The user and `likeliest` both look for
            // the command that discarded the work.
            if matches!(cause, Cause::Before(_)) && receipt.trigger.as_ref() != Some(&trigger) {
                let relabelled = serde_json::to_vec_pretty(&BundleReceipt {
                    trigger: Some(trigger),
                    ..receipt.clone()
                })?;
                Writer::open(bundle)?.write_durably(RECEIPT, &relabelled, mode::PRIVATE)?;
            }
            return Ok(None);
        }
        // A new name must sort after the last one, even if the clock went back.
        let after_last = set
            .bundles()
            .last()
            .map(|(time, _)| *time + chrono::TimeDelta::milliseconds(1));
        let bundle = set.folder.join(
            after_last
                .unwrap_or_default()
                .max(Utc::now())
                .format(NAME_FORMAT)
                .to_string(),
        );
        let earlier = last
            .map(|(_, path, _)| path)
            .or_else(|| self.newest_of(set.label.repository.as_ref()?));
        let captured = capture_snapshot(&survey, &bundle, trigger, earlier.as_deref())?;
        // Sharing only saves room, so a disk without hard links does without.
        let _ = self.share(&bundle, &captured.receipt.files);
        drop(held);
        prune::prune(self);
        Ok(Some(captured))
    }

    fn newest_of(&self, repository: &RawPath) -> Option<PathBuf> {
        let sets = self
            .sets()
            .into_iter()
            .filter(|set| set.label.repository.as_ref() == Some(repository));
        sets.flat_map(|set| set.bundles())
            .max()
            .map(|(_, path)| path)
    }

    /// Replaces each file by a link to its equal in the pool, or adds it to the pool.
    fn share(&self, bundle: &Path, files: &[SavedFile]) -> Result<()> {
        let (pool, writer) = (
            Writer::create_private(&self.root.join(POOL))?,
            Writer::open(bundle)?,
        );
        for SavedFile { path, sha256, .. } in files {
            let own = bundle.join(path.to_path());
            let stat = FileStat::of(&own.symlink_metadata().context("a saved file is gone")?);
            let name = format!("{sha256}-{:o}", stat.mode);
            let pooled = pool.root().join(&name);
            match pooled
                .symlink_metadata()
                .map(|pooled| FileStat::of(&pooled).inode)
            {
                Ok(inode) if inode == stat.inode => {}
                // One damaged file in the pool must not spread.
                Ok(_) if disk::sha256(&pooled).is_ok_and(|hash| hash == *sha256) => {
                    writer.hard_link(path.to_path(), &pooled)?
                }
                _ => pool.hard_link(name, &own)?,
            }
        }
        Ok(())
    }
}
