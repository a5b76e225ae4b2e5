//! What stays the same throughout a replay.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::fast::RandomState;
use ignore::gitignore::Gitignore;

use super::entry::Blob;
use super::formatting::FormatterRunner;
use crate::base::limits::CACHED_BLOB_BYTES;
use crate::base::paths::{AbsPath, Platform, Project};
use crate::git::object::{Format, Id};
use crate::git::repository::Repository;

pub struct ReplayContext {
    pub project: Project,
    /// The top of the checkout: the project, or a folder above it.
    pub top: AbsPath,
    pub platform: Platform,
    pub repository: Option<Arc<Repository>>,
    /// The text of the user's global ignore file, and of the repository's `info/exclude`.
    pub excludes: Vec<u8>,
    /// Without this, no formatter is run.
    pub formatters: Option<Arc<dyn FormatterRunner>>,
    /// The repository's `core.autocrlf`.
    pub autocrlf: Option<String>,
    /// Compiled ignore rules, by the id of their text. `None` is for those from outside the work
    /// tree.
    pub(super) ignore_rules: Mutex<HashMap<Option<Id>, Arc<Gitignore>>>,
    blobs: Mutex<BlobCache>,
}

/// The blobs that were read lately. The model asks for the same ones again and again.
#[derive(Default)]
struct BlobCache {
    by_id: HashMap<Id, Blob, RandomState>,
    bytes: usize,
}

impl ReplayContext {
    pub fn new(
        project: Project,
        top: AbsPath,
        platform: Platform,
        repository: Option<Arc<Repository>>,
    ) -> Self {
        let autocrlf = repository
            .as_ref()
            .and_then(|repository| repository.main.config("core.autocrlf"));
        Self {
            autocrlf,
            project,
            top,
            platform,
            repository,
            excludes: Vec::new(),
            formatters: None,
            ignore_rules: Mutex::default(),
            blobs: Mutex::default(),
        }
    }

    /// A blob of the repository. `None` also for one that is too large to replay.
    pub fn blob(&self, id: Id) -> Option<Blob> {
        let mut cache = self.blobs.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(blob) = cache.by_id.get(&id) {
            return Some(blob.clone());
        }
        let blob = Blob::with_id(self.repository.as_ref()?.blob(id)?, id);
        if cache.bytes > CACHED_BLOB_BYTES {
            *cache = BlobCache::default();
        }
        cache.bytes += blob.len();
        cache.by_id.insert(id, blob.clone());
        Some(blob)
    }

    /// The path as git names it, if it belongs to the checkout.
    pub fn in_checkout<'p>(&self, path: &'p AbsPath) -> Option<&'p str> {
        path.below(&self.top).filter(|relative| {
            !relative.starts_with(".claude/worktrees/")
                && relative.split('/').all(|name| name != ".git")
        })
    }

    pub fn format(&self) -> Format {
        self.repository
            .as_ref()
            .map(|repository| repository.main.format)
            .unwrap_or_default()
    }
}
