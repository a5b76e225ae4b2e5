//! Finds every transcript that touched a project and reads them in parallel.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;

use super::extract::Extractor;
use super::transcript::discover::TranscriptFile;
use super::transcript::lines::Damage;
use super::transcript::mentions::Mentions;
use crate::base::paths::Project;
use crate::facts::timeline::{Store, Timeline};

/// Hears how far reading has got. The library knows nothing of terminals.
pub trait Progress: Sync {
    fn start(&self, _total_bytes: u64) {}
    fn advance(&self, _bytes: u64) {}
}

pub struct Silent;

impl Progress for Silent {}

pub struct Evidence {
    pub timeline: Timeline,
    /// Indexed by `CallContext::transcript`.
    pub transcripts: Vec<PathBuf>,
    pub prompt_secrets: BTreeSet<String>,
    pub warnings: Vec<String>,
    /// A transcript that may have mattered could not be read at all.
    pub unreadable: bool,
}

/// `roots` are the directories that may hold the client's backups.
pub fn gather(
    project: &Project,
    files: &[TranscriptFile],
    roots: &[PathBuf],
    progress: &dyn Progress,
) -> Result<Evidence> {
    let mentions = Mentions::of(project)?;
    let store = Store::default();
    let mut seen = HashSet::new();
    let files: Vec<&TranscriptFile> = files
        .iter()
        .filter(|file| seen.insert(&file.path))
        .collect();
    progress.start(files.iter().map(|file| file.bytes).sum());
    let read = |(index, file): (usize, &&TranscriptFile)| {
        let extract = || Extractor::new(project, roots, &store, index).read(&file.path);
        let found = mentions
            .found_in(&file.path)
            .and_then(|found| found.then(extract).transpose());
        progress.advance(file.bytes);
        found
    };
    let results: Vec<_> = files
        .par_iter()
        .with_max_len(1)
        .enumerate()
        .map(read)
        .collect();
    let (mut slots, mut prompt_secrets, mut warnings, mut unreadable) =
        (Vec::new(), BTreeSet::new(), Vec::new(), false);
    for (file, result) in files.iter().zip(results) {
        match result {
            Ok(Some((found, summary))) if found.relevant => {
                slots.push(found.slots);
                prompt_secrets.extend(found.prompt_secrets);
                warnings.extend(describe_damage(&file.path, &summary.damage));
            }
            Ok(_) => {}
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
            Err(error) => {
                unreadable = true;
                warnings.push(format!(
                    "{}: skipped the whole file: {error}",
                    file.path.display()
                ));
            }
        }
    }
    let transcripts = files.iter().map(|file| file.path.clone()).collect();
    Ok(Evidence {
        timeline: Timeline::merge(slots, store)?,
        transcripts,
        prompt_secrets,
        warnings,
        unreadable,
    })
}

fn describe_damage(path: &Path, damage: &[Damage]) -> Vec<String> {
    // With the count of the rest, as many as a screen shows.
    const SHOWN: usize = 4;
    let lines: Vec<&Damage> = damage
        .chunk_by(|a, b| a.line == b.line)
        .map(|on_line| &on_line[0])
        .collect();
    let describe = |damage: &&Damage| {
        let place = if damage.at_end { " at the end" } else { "" };
        format!(
            "{}:{}: skipped {}{place}",
            path.display(),
            damage.line,
            damage.kind
        )
    };
    let more = lines
        .len()
        .checked_sub(SHOWN + 1)
        .map(|more| format!("{}: and {} more damaged lines", path.display(), more + 1));
    lines.iter().take(SHOWN).map(describe).chain(more).collect()
}
