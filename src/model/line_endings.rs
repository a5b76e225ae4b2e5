//! The line endings that git gives a file when it writes it.
//!
//! Every tree of the model holds its files as they are on disk, so that commands see what they
//! really saw. A file gets its stored form only when a tree is hashed.

use super::context::ReplayContext;
use super::entry::{Body, Entry, Mode};
use super::tree::{Base, Tree};
use super::world::World;
use crate::base::paths::{AbsPath, Platform};
use crate::git::attributes::{self, Attributes, Eol};

const ATTRIBUTES_FILE: &str = ".gitattributes";

impl Tree {
    /// What this tree's `.gitattributes` files say about `path`.
    pub fn attributes(&self, context: &ReplayContext, path: &AbsPath) -> Attributes {
        let mut found = Attributes::default();
        // Reading one of those files must not need itself.
        if path.name() == ATTRIBUTES_FILE {
            return found;
        }
        let folders = path.ancestors();
        let folders: Vec<AbsPath> = folders
            .take_while(|folder| folder.is_within(&context.top))
            .collect();
        for folder in folders.iter().rev() {
            if let Some(text) = self.get(context, &folder.join(ATTRIBUTES_FILE)).bytes() {
                found.apply(text, path.below(folder).unwrap_or_default());
            }
        }
        found
    }
}

impl Base {
    /// A blob's entry as a checkout of this commit would have it.
    pub fn converted_for_checkout(
        self,
        context: &ReplayContext,
        path: &AbsPath,
        entry: Entry,
    ) -> Entry {
        let Self::Commit(commit) = self else {
            return entry;
        };
        let (cache, key) = (&context.checked_out_with_crlf, (commit, path.clone()));
        let has_crlf = cache.get(&key).unwrap_or_else(|| {
            let attributes = Tree::of(self).attributes(context, path);
            cache.keep(key, attributes.checks_out_crlf(), path.len())
        });
        if has_crlf {
            let mut converted = entry.with_eol(Eol::Crlf);
            converted.assumed.line_endings = false;
            return converted;
        }
        entry
    }
}

impl Entry {
    /// The same text with other line endings. A link or a binary file stays as it is.
    pub fn with_eol(self, eol: Eol) -> Self {
        let is_text = |bytes: &&[u8]| self.mode != Mode::Link && !bytes.contains(&0);
        let Some(text) = self.bytes().map(|bytes| &**bytes).filter(is_text) else {
            return self;
        };
        let stored = attributes::without_crlf(text);
        let converted = match eol {
            Eol::Lf => Some(stored),
            Eol::Crlf => attributes::with_crlf(&stored).map(String::into_bytes),
        };
        match converted {
            Some(bytes) => Self {
                body: Body::Bytes(bytes.into()),
                ..self
            },
            None => self,
        }
    }
}

impl World {
    /// The file that git writes to the disk for `entry`, which it holds.
    pub(super) fn as_written_by_git(&self, path: &AbsPath, mut entry: Entry) -> Entry {
        if entry.bytes().is_none() {
            return entry;
        }
        let attributes = self.work.attributes(&self.context, path);
        if attributes.checks_out_crlf() {
            return entry.with_eol(Eol::Crlf);
        }
        let warned = self.git.eol_warnings.get(path).copied();
        let eol = warned.or(attributes.checked_out_eol(self.autocrlf()));
        // Settings that we never saw may apply. A file that the sessions did not change keeps its
        // bytes, so that it still equals its commit's.
        let is_open = self.context.platform == Platform::Windows
            || (eol.is_none() && !self.git.eol_warnings.is_empty())
            || (eol == Some(Eol::Crlf) && entry.version.is_original());
        entry.assumed.line_endings |= is_open;
        // Git leaves the endings of a file that it already stores with CRLF.
        let is_stored_with_crlf = || {
            let stored = Tree::of(self.work.base).get(&self.context, path);
            stored.bytes().is_some_and(|bytes| bytes.contains(&b'\r'))
        };
        match eol {
            Some(eol) if !is_open && entry.version.is_changed() && !is_stored_with_crlf() => {
                entry.with_eol(eol)
            }
            _ => entry,
        }
    }

    fn autocrlf(&self) -> Option<Eol> {
        let setting = self.git.config.get("core.autocrlf");
        match setting.or(self.context.autocrlf.as_ref())?.as_str() {
            "true" => Some(Eol::Crlf),
            "input" => Some(Eol::Lf),
            _ => None,
        }
    }
}
