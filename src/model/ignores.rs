//! Whether git ignores a path, by the `.gitignore` files as they stand in the model.

use std::sync::{Arc, PoisonError};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::entry::Blob;
use super::tree::Base;
use super::world::World;
use crate::base::paths::AbsPath;
use crate::base::text::pattern;

/// What the client and macOS put into the global ignore file, which may be on another machine.
const USUALLY_IGNORED: &str = ".DS_Store\n**/.claude/settings.local.json\n";

#[derive(Clone, Copy, PartialEq, Eq)]
enum PathKind {
    File,
    Folder,
}

impl World {
    pub fn is_ignored(&self, file: &AbsPath) -> bool {
        self.is_ignored_as(file, PathKind::File)
    }

    pub fn is_ignored_folder(&self, folder: &AbsPath) -> bool {
        self.is_ignored_as(folder, PathKind::Folder)
    }

    /// Whether a rule that we have not seen may ignore the file.
    pub fn may_be_ignored(&self, file: &AbsPath) -> bool {
        // A repository that the sessions began has no rules but those that they show.
        if self.git.index.base == Base::Empty && !self.is_often_ignored(file) {
            return false;
        }
        let top = &self.context.top;
        let is_unknown = |rules: AbsPath| {
            let entry = self.get(&rules);
            let should_be_known = rules.parent().as_ref() == Some(top) || entry.exists();
            should_be_known && entry.sure_bytes().is_none() && !entry.is_absent()
        };
        let folders = file.ancestors().take_while(|folder| folder.is_within(top));
        let is_set_unseen = self.git.config.contains_key("core.excludesfile")
            || self
                .get(&top.join(".git/info/exclude"))
                .version
                .is_changed();
        is_set_unseen
            || folders
                .map(|folder| folder.join(".gitignore"))
                .any(is_unknown)
    }

    /// Whether the file is of a kind that people often have git ignore, such as `.env`.
    pub fn is_often_ignored(&self, file: &AbsPath) -> bool {
        let usual = pattern!(concat!(
            r"(?:^|/)(?:\.(?:env|idea|vscode|claude|venv|cache)|(?:node_modules|dist|build|tmp)/)",
            r"|\.(?:log|local|pem|key|bak|tmp|swp)\b",
        ));
        self.context
            .in_checkout(file)
            .is_some_and(|name| usual.is_match(name))
    }

    fn is_ignored_as(&self, path: &AbsPath, kind: PathKind) -> bool {
        let is_folder = kind == PathKind::Folder;
        if self.context.in_checkout(path).is_none() {
            return false;
        }
        let mut folders: Vec<AbsPath> = path
            .ancestors()
            .take_while(|folder| folder.is_within(&self.context.top))
            .collect();
        folders.reverse();
        let mut rules = vec![(&self.context.top, self.rules(None))];
        for (depth, folder) in folders.iter().enumerate() {
            let text = self.work.get(&self.context, &folder.join(".gitignore"));
            rules.extend(text.bytes().map(|text| (folder, self.rules(Some(text)))));
            let (next, next_is_folder) = folders
                .get(depth + 1)
                .map_or((path, is_folder), |next| (next, true));
            let verdicts = rules.iter().rev().map(|(owner, rules)| {
                rules.matched(next.below(owner).unwrap_or_default(), next_is_folder)
            });
            // Nothing inside an ignored folder can be brought back by a later rule.
            if verdicts
                .filter(|verdict| !verdict.is_none())
                .map(|verdict| verdict.is_ignore())
                .next()
                == Some(true)
            {
                return true;
            }
        }
        false
    }

    /// The rules of one `.gitignore`, or with `None` those from outside the work tree.
    fn rules(&self, text: Option<&Blob>) -> Arc<Gitignore> {
        let compile = || {
            let text = text.map_or_else(
                || [USUALLY_IGNORED.as_bytes(), &self.context.excludes].concat(),
                |text| text.to_vec(),
            );
            let mut builder = GitignoreBuilder::new("");
            // Git passes over a malformed pattern too.
            String::from_utf8_lossy(&text)
                .lines()
                .for_each(|line| drop(builder.add_line(None, line)));
            Arc::new(builder.build().unwrap_or_else(|_| Gitignore::empty()))
        };
        let mut compiled = self
            .context
            .ignore_rules
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        compiled
            .entry(text.map(|text| text.id(self.context.format())))
            .or_insert_with(compile)
            .clone()
    }
}
