//! Merges into an undone loss what happened after the transcripts end, on the disk or in git.

use std::path::Path;

use super::Replay;
use super::host::Host;
use super::line_endings::as_on_disk;
use crate::base::paths::AbsPath;
use crate::base::text::differing_lines;
use crate::facts::reason::FileReason;
use crate::git::merge::{Labels, Sides, merge_working_file};
use crate::git::object::Id;
use crate::model::entry::{Body, Cause, Entry, Mode, Source};
use crate::model::world::World;

const LABELS: Labels<'_> = Labels {
    ours: "later work",
    theirs: "recovered by ccrecover",
};

/// Where the newest version of each file is.
struct Newest<'a> {
    /// `None` if the project's folder is on another branch by now.
    disk: Option<&'a dyn Host>,
    /// The tip of the sessions' branch, and where it stood when they ended.
    tip: Option<Id>,
    tip_then: Option<Id>,
}

impl Replay {
    /// `replayed` is the final state from before the loss was undone.
    pub fn keep_later_work(&mut self, replayed: &World, host: &dyn Host) {
        let newest = Newest::find(replayed, host);
        let root = &replayed.context.project.root;
        let changed: Vec<AbsPath> = self
            .world
            .work
            .changes_in(root)
            .filter(|(_, entry)| entry.version.is_changed() && entry.mode != Mode::Link)
            .map(|(path, _)| path.clone())
            .collect();
        for path in changed {
            if let Some(entry) = with_later_work(&self.world, replayed, &newest, &path) {
                self.world.change(&path, entry);
            }
        }
    }
}

/// `None` if there is no later work on the file, or if it cannot be merged.
fn with_later_work(
    undone: &World,
    replayed: &World,
    newest: &Newest<'_>,
    path: &AbsPath,
) -> Option<Entry> {
    let own = as_on_disk(undone, path, undone.get(path));
    let (later, source) = newest.version(replayed, path)?;
    let bytes_of = |entry: Entry| {
        let entry = as_on_disk(replayed, path, entry);
        entry
            .bytes()
            .map(|bytes| bytes.to_vec())
            .unwrap_or_default()
    };
    // The later work began on the sessions' version, or on a committed one after a further reset.
    let bases = [
        Some(bytes_of(replayed.get(path))),
        Some(bytes_of(replayed.head_tree().get(&replayed.context, path))),
        committed(replayed, newest.tip_then, path),
    ];
    let base = bases
        .iter()
        .flatten()
        .min_by_key(|base| (differing_lines(base, &later), **base != later))?;
    let own_bytes = own
        .bytes()
        .filter(|own| ***own != *later && *base != later)?;
    if **own_bytes == **base {
        return Some(Entry {
            mode: own.mode,
            source,
            ..Entry::of(Body::Bytes(later.into()))
        });
    }
    let sides = Sides {
        base,
        ours: &later,
        theirs: own_bytes,
    };
    let merged = merge_working_file(sides, LABELS)?;
    let reason = if merged.has_conflicts {
        FileReason::UndoConflicts
    } else {
        FileReason::UndoMerged
    };
    Some(Entry {
        body: Body::Bytes(merged.bytes.into()),
        doubt: Some(undone.new_doubt(reason, Cause::Other)),
        fragments: None,
        ..own
    })
}

impl<'a> Newest<'a> {
    fn find(world: &World, host: &'a dyn Host) -> Self {
        let context = &world.context;
        let Some((repository, branch)) = context.repository.as_ref().zip(world.git.branch.as_ref())
        else {
            return Self {
                disk: Some(host),
                tip: None,
                tip_then: None,
            };
        };
        let tip = repository.branch_ref(branch).map(|(_, tip)| tip);
        let is_on_other_branch = repository.main.worktrees().iter().any(|worktree| {
            AbsPath::new(&worktree.path.to_string_lossy()) == context.top
                && worktree.branch.as_ref() != Some(branch)
        });
        let ended = world.now.time.timestamp();
        let mut history = tip
            .into_iter()
            .flat_map(|tip| repository.first_parents(tip));
        Self {
            disk: (tip.is_none() || !is_on_other_branch).then_some(host),
            tip,
            tip_then: history
                .find(|(_, commit)| commit.committer.seconds <= ended)
                .map(|(id, _)| id),
        }
    }

    fn version(&self, world: &World, path: &AbsPath) -> Option<(Vec<u8>, Source)> {
        let project = &world.context.project;
        let file = Path::new(&project.spelled).join(project.relative(path)?);
        let on_disk = self.disk.and_then(|disk| disk.regular_file(&file));
        match on_disk {
            Some(file) => Some((file.bytes, Source::Disk)),
            None => Some((committed(world, self.tip, path)?, Source::Git)),
        }
    }
}

fn committed(world: &World, commit: Option<Id>, path: &AbsPath) -> Option<Vec<u8>> {
    let repository = world.context.repository.as_ref()?;
    let (_, blob) = repository.entry(commit?, world.context.in_checkout(path)?)?;
    repository.blob(blob)
}
