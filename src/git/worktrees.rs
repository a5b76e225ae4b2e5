//! The worktrees that a repository has registered, whether or not their folders are still there.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use super::backend::Backend;
use super::object::{Format, Id};
use super::runner::Git;

#[derive(Clone, Debug)]
pub struct Worktree {
    /// `None` for the main one.
    pub name: Option<String>,
    /// Its git directory, which holds its HEAD and index.
    pub records: PathBuf,
    pub path: PathBuf,
    pub is_gone: bool,
    pub branch: Option<String>,
    /// `None` also when its branch was deleted.
    pub head: Option<Id>,
}

/// The git directory and the path of each linked worktree.
pub fn registered_worktrees(git_dir: &Path) -> Vec<(PathBuf, PathBuf)> {
    let folders = git_dir
        .join("worktrees")
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let place = |folder: PathBuf| {
        let link = std::fs::read_to_string(folder.join("gitdir")).ok()?;
        let mut worktree = PathBuf::new();
        for part in folder.join(link.trim_end()).parent()?.components() {
            if part == Component::ParentDir {
                worktree.pop();
            } else {
                worktree.push(part);
            }
        }
        Some((folder, worktree))
    };
    let mut all: Vec<_> = folders.filter_map(place).collect();
    all.sort();
    all
}

impl Backend {
    /// The main one first, unless the repository is bare.
    pub fn worktrees(&self) -> Vec<Worktree> {
        let main = self
            .git_dir
            .parent()
            .filter(|_| self.git_dir.ends_with(".git"));
        let main = main.map(|path| (self.git_dir.clone(), path.to_owned()));
        let read = |(records, path): (PathBuf, PathBuf)| {
            let name = records
                .file_name()
                .filter(|_| records != self.git_dir)
                .map(|name| name.to_string_lossy().into_owned());
            let (target, head) = self.head_in(&records);
            let branch = target.and_then(|name| Some(name.strip_prefix("refs/heads/")?.to_owned()));
            Worktree {
                name,
                is_gone: matches!(path.join(".git").try_exists(), Ok(false)),
                records,
                path,
                branch,
                head,
            }
        };
        main.into_iter()
            .chain(registered_worktrees(&self.git_dir))
            .map(read)
            .collect()
    }

    fn head_in(&self, records: &Path) -> (Option<String>, Option<Id>) {
        if self.has_reftable() {
            let ask =
                |words: [&str; 3]| Git::at(records).arg("--git-dir=.").args(words).text().ok();
            let head = ask(["rev-parse", "--verify", "HEAD"]).and_then(|id| Id::parse(&id));
            return (ask(["symbolic-ref", "-q", "HEAD"]), head);
        }
        let text = std::fs::read_to_string(records.join("HEAD")).unwrap_or_default();
        match text.trim().strip_prefix("ref: ") {
            Some(target) => (Some(target.to_owned()), self.resolve(target)),
            None => (None, Id::parse(text.trim())),
        }
    }
}

impl Worktree {
    /// The full name under which its HEAD and that one's reflog are found.
    pub fn head_ref(&self) -> String {
        self.name.as_ref().map_or_else(
            || "HEAD".to_owned(),
            |name| format!("worktrees/{name}/HEAD"),
        )
    }

    /// What is staged, by path. In a conflict, the last side.
    pub fn index(&self, format: Format) -> Option<BTreeMap<String, (u32, Id)>> {
        let file = Some(self.records.join("index")).filter(|file| file.is_file())?;
        if format == Format::Sha1
            && let Ok(index) = git2::Index::open(&file)
        {
            let entry = |entry: git2::IndexEntry| {
                (
                    String::from_utf8_lossy(&entry.path).into_owned(),
                    (entry.mode, Id::from_bytes(entry.id.as_bytes())),
                )
            };
            return Some(index.iter().map(entry).collect());
        }
        let listing = Git::at(&self.records)
            .args(["--git-dir=.", "ls-files", "--stage", "-z"])
            .text()
            .ok()?;
        let entry = |record: &str| {
            let (fields, path) = record.split_once('\t')?;
            let mut fields = fields.split(' ');
            Some((
                path.to_owned(),
                (
                    u32::from_str_radix(fields.next()?, 8).ok()?,
                    Id::parse(fields.next()?)?,
                ),
            ))
        };
        Some(listing.split('\0').filter_map(entry).collect())
    }
}
