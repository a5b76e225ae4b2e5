//! Evidence about a doubted file that is too weak to settle it.

use rpds::RedBlackTreeMapSync;

use super::entry::Entry;
use super::version_id::VersionId;
use super::world::World;
use crate::base::paths::AbsPath;
use crate::git::object::Id;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint {
    /// A check that catches most wrong files has passed.
    ProbablyRight,
    /// Git showed that the real file is not what the model has.
    Differs,
}

/// A hint holds for one version with one content, so a later change or doubt ends it.
#[derive(Clone, Default)]
pub(super) struct Hints(RedBlackTreeMapSync<(AbsPath, VersionId), (Option<Id>, Hint)>);

impl World {
    pub fn note_hint(&mut self, path: &AbsPath, entry: &Entry, hint: Hint) {
        let content = self.content_id(entry);
        self.hints
            .0
            .insert_mut((path.clone(), entry.version), (content, hint));
    }

    /// `None` also for a file that is no longer in doubt.
    pub fn hint(&self, path: &AbsPath, entry: &Entry) -> Option<Hint> {
        let (content, hint) = self.hints.0.get(&(path.clone(), entry.version))?;
        (entry.doubt.is_some() && *content == self.content_id(entry)).then_some(*hint)
    }

    fn content_id(&self, entry: &Entry) -> Option<Id> {
        entry.bytes().map(|bytes| bytes.id(self.context.format()))
    }
}
