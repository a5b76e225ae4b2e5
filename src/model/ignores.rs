//! Whether git ignores a path, by the `.gitignore` files as they stand in the model.

use std::sync::{Arc, PoisonError};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::entry::Blob;
use super::world::World;
use crate::base::paths::AbsPath;

/// What the client and macOS put into users' global excludes, which we never see.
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
