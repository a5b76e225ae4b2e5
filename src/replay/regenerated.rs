//! Proves commits with the files that the user has made again in an earlier output folder.

use std::path::Path;

use super::Replay;
use super::host::Host;
use crate::base::paths::AbsPath;
use crate::base::writer::refusal;
use crate::commits;
use crate::model::checkout::CommitRef;
use crate::model::entry::{Body, Entry, Source};
use crate::model::world::World;

impl Replay {
    /// Tries each file in `folder` in place of one that the replay is unsure of. It is taken only
    /// if a commit then hashes to its id.
    pub fn prove_with_files_in(&mut self, folder: &Path, host: &dyn Host) {
        let unproven = unproven_commits(&self.world);
        if unproven == 0 {
            return;
        }
        let mut trial = self.world.clone();
        let mut tried: Vec<(AbsPath, Entry)> = Vec::new();
        let project = &self.world.context.project;
        for (path, entry) in self.world.work.changes_in(&project.root) {
            let is_unsure = entry.doubt.is_some() && entry.version.is_changed() && entry.exists();
            let regenerated = project
                .relative(path)
                .filter(|relative| is_unsure && refusal(Path::new(relative)).is_none())
                .and_then(|relative| host.regular_file(&folder.join(relative)))
                .filter(|file| entry.bytes().is_none_or(|own| **own != file.bytes));
            if let Some(file) = regenerated {
                let candidate = Entry {
                    body: Body::Bytes(file.bytes.into()),
                    fragments: None,
                    source: Source::Disk,
                    ..entry.clone()
                };
                trial.refine_version(path, candidate);
                tried.push((path.clone(), entry.clone()));
            }
        }
        if tried.is_empty() {
            return;
        }
        commits::finish(&mut trial);
        if unproven_commits(&trial) == unproven {
            return;
        }
        for (path, entry) in tried {
            if trial.get(&path).doubt.is_some() {
                trial.refine_version(&path, entry);
            }
        }
        self.world = trial;
    }
}

fn unproven_commits(world: &World) -> usize {
    let is_unproven = |index: &_| world.git.id_of(CommitRef::Session(*index)).is_none();
    world.git.commit_indexes().filter(is_unproven).count()
}
