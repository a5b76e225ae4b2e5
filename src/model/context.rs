//! What stays the same throughout a replay.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use ignore::gitignore::Gitignore;

use super::cache::Cache;
use super::entry::Blob;
use super::formatting::FormatterRunner;
use crate::base::paths::{AbsPath, Platform, Project};
use crate::git::line_counts::Counting;
use crate::git::object::{Format, Id};
use crate::git::patch::LineCounts;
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
    /// How many guesses at a commit were in vain, by a hash of what they were made from.
    pub failed_commit_searches: Cache<u64, usize>,
    blobs: Cache<Id, Blob>,
    /// What commits have at paths, and whether a checkout gives those files CRLF.
    entries: Cache<(Id, AbsPath), Option<(u32, Id)>>,
    pub(super) checked_out_with_crlf: Cache<(Id, AbsPath), bool>,
    line_counts: Cache<(Id, Id, Counting), LineCounts>,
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
            failed_commit_searches: Cache::default(),
            blobs: Cache::default(),
            entries: Cache::default(),
            checked_out_with_crlf: Cache::default(),
            line_counts: Cache::default(),
        }
    }

    /// A blob of the repository. `None` also for one that is too large to replay.
    pub fn blob(&self, id: Id) -> Option<Blob> {
        self.blobs.get(&id).or_else(|| {
            let bytes = self.repository.as_ref()?.blob(id)?;
            let length = bytes.len();
            Some(self.blobs.keep(id, Blob::with_id(bytes, id), length))
        })
    }

    /// The mode and id that a commit has at a path of the checkout.
    pub(super) fn entry_in(&self, commit: Id, path: &AbsPath) -> Option<(u32, Id)> {
        let key = (commit, path.clone());
        self.entries.get(&key).unwrap_or_else(|| {
            let found = self
                .repository
                .as_ref()?
                .entry(commit, self.in_checkout(path)?);
            self.entries.keep(key, found, path.len())
        })
    }

    pub(super) fn count_lines(&self, old: &Blob, new: &Blob, counting: Counting) -> LineCounts {
        let has_cr = |bytes: &Blob| memchr::memchr(b'\r', bytes).is_some();
        let counting = match counting {
            Counting::WithoutCrlf if !has_cr(old) && !has_cr(new) => Counting::Default,
            _ => counting,
        };
        let key = (old.id(self.format()), new.id(self.format()), counting);
        let count = || self.line_counts.keep(key, counting.count(old, new), 0);
        self.line_counts.get(&key).unwrap_or_else(count)
    }

    /// The path as git names it, if it belongs to the checkout.
    pub fn in_checkout<'p>(&self, path: &'p AbsPath) -> Option<&'p str> {
        path.below(&self.top).filter(|relative| {
            !relative.starts_with(".claude/worktrees/")
                && relative
                    .as_bytes()
                    .split(|&byte| byte == b'/')
                    .all(|name| name != b".git")
        })
    }

    pub fn format(&self) -> Format {
        self.repository
            .as_ref()
            .map(|repository| repository.main.format)
            .unwrap_or_default()
    }
}
