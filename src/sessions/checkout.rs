//! What git shows of a checkout, read without running any program that the repository names.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Time;
use super::report::Commit;
use crate::base::paths::RealPath;
use crate::git::runner::Git;

pub(super) struct Checkout {
    pub root: PathBuf,
    /// Relative paths. A new folder is one entry that ends in `/`.
    pub uncommitted: Vec<String>,
}

#[derive(Clone, Copy)]
pub(super) enum Branches {
    CheckedOut,
    All,
}

pub(super) struct LoggedCommit {
    pub commit: Commit,
    pub time: Time,
    pub files: Vec<String>,
}

/// The top of the checkout that holds `directory`.
pub(super) fn root_of(directory: &Path) -> Option<PathBuf> {
    let directory = Some(directory)
        .filter(|directory| directory.is_absolute())?
        .real_path()
        .ok()?;
    directory
        .ancestors()
        .find(|folder| folder.join(".git").exists())
        .map(Path::to_owned)
}

/// Every checkout of the repository that `root` belongs to, if it still exists.
pub(super) fn worktrees(root: &Path) -> Vec<PathBuf> {
    let listing = Git::at(root)
        .args(["worktree", "list", "--porcelain"])
        .text()
        .unwrap_or_default();
    let paths = listing
        .lines()
        .filter_map(|line| line.strip_prefix("worktree "))
        .map(Path::new);
    paths
        .filter(|path| path.join(".git").exists())
        .filter_map(root_of)
        .collect()
}

fn fields(output: &[u8]) -> impl Iterator<Item = String> {
    output
        .split(|&byte| byte == 0)
        .filter(|field| !field.is_empty())
        .map(|field| String::from_utf8_lossy(field).into())
}

impl Checkout {
    pub fn read(root: &Path) -> Result<Self> {
        let filters = Git::at(root)
            .args(["config", "-z", "--name-only", "--get-regexp", r"^filter\."])
            .output()?;
        let mut status = Git::at(root);
        let mut settings = 0;
        // A status runs each filter on files that were merely touched, so all are switched off.
        for key in fields(&filters.stdout) {
            let value = if key.ends_with(".required") {
                "false"
            } else {
                ""
            };
            status = status.env(&format!("GIT_CONFIG_KEY_{settings}"), key);
            status = status.env(&format!("GIT_CONFIG_VALUE_{settings}"), value);
            settings += 1;
        }
        let flags = [
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=normal",
            "--ignore-submodules=dirty",
        ];
        let listing = status
            .env("GIT_CONFIG_COUNT", settings.to_string())
            .arg("status")
            .args(flags)
            .run()?;
        let uncommitted = fields(&listing)
            .filter_map(|entry| Some(entry.get(3..)?.to_owned()))
            .collect();
        Ok(Self {
            root: root.to_owned(),
            uncommitted,
        })
    }

    pub fn is_uncommitted(&self, path: &str) -> bool {
        self.uncommitted
            .iter()
            .any(|entry| entry == path || entry.ends_with('/') && path.starts_with(entry))
    }

    /// The commits since a time, newest first.
    pub fn commits_since(&self, time: Time, branches: Branches) -> Result<Vec<LoggedCommit>> {
        let format = "--format=%x00%x01%H %ct %s";
        let log = Git::at(&self.root)
            .args([
                "log",
                "--no-show-signature",
                "--no-renames",
                "--no-relative",
                "--root",
                "--name-only",
                "-z",
                format,
            ])
            .args([
                &format!("--max-age={}", time.timestamp()),
                "--ignore-missing",
            ])
            .args([
                match branches {
                    Branches::CheckedOut => "HEAD",
                    Branches::All => "--all",
                },
                "--",
            ])
            .run()?;
        let mut commits = Vec::<LoggedCommit>::new();
        for field in fields(&log) {
            match (
                field.strip_prefix('\x01').and_then(header),
                commits.last_mut(),
            ) {
                (Some(landed), _) => commits.push(landed),
                (None, Some(landed)) => {
                    landed.files.push(field.trim_start_matches('\n').to_owned())
                }
                (None, None) => {}
            }
        }
        Ok(commits)
    }

    /// `None` if there is no such commit; else whether a branch, a tag or a checkout holds it.
    pub fn holds(&self, commit: &str) -> Option<bool> {
        let commit = Some(commit).filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
        let walk = Git::at(&self.root).args([
            "rev-list",
            "-n1",
            &format!("{commit}^{{commit}}"),
            "--not",
            "--all",
            "--",
        ]);
        walk.text().ok().map(|unreachable| unreachable.is_empty())
    }

    pub fn ignored(&self, paths: &[&str]) -> HashSet<String> {
        // check-ignore refuses the literal magic, and takes its input as plain paths anyway.
        let check = Git::at(&self.root).env("GIT_LITERAL_PATHSPECS", "0").args([
            "check-ignore",
            "-z",
            "--stdin",
        ]);
        check
            .input(paths.join("\0"))
            .output()
            .map(|output| fields(&output.stdout).collect())
            .unwrap_or_default()
    }
}

fn header(text: &str) -> Option<LoggedCommit> {
    let (id, rest) = text.split_once(' ')?;
    let (time, subject) = rest.split_once(' ')?;
    let commit = Commit {
        id: id.to_owned(),
        subject: subject.to_owned(),
    };
    Some(LoggedCommit {
        commit,
        time: Time::from_timestamp(time.parse().ok()?, 0)?,
        files: Vec::new(),
    })
}
