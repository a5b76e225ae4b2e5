//! What a repository knows of one worktree, apart from objects: refs, settings and state files.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::disk::{self, FileStat};
use super::format::{LogEntry, Ref, Refs};
use super::plumbing::{lines, records, split_once};
use super::raw_path::RawPath;
use super::worktree::Repository;
use crate::git::object::Id;

pub(super) const INDEX: &str = "index";
/// Saved for whoever wants to look, and never restored.
pub(super) const INDEX_LOCK: &str = "index.lock";
pub(super) const DAMAGED_INDEX: &str = "index.damaged";
pub(super) const SHALLOW: &str = "shallow";

/// Under reftable these are no files, so git is asked for them.
const PSEUDO_REFS: [&str; 6] = [
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "REBASE_HEAD",
    "ORIG_HEAD",
    "AUTO_MERGE",
    "BISECT_HEAD",
];
const OWN_FILES: [&str; 4] = [
    INDEX,
    "SQUASH_MSG",
    "COMMIT_EDITMSG",
    "info/sparse-checkout",
];
const OWN_PREFIXES: [&str; 3] = ["sharedindex.", "MERGE_", "BISECT_"];
const OWN_FOLDERS: [&str; 3] = ["rebase-merge/", "rebase-apply/", "sequencer/"];
pub(super) const SHARED_FILES: [&str; 2] = [SHALLOW, "info/exclude"];

/// The files of a git directory that are saved and restored. Configuration and hooks never are.
pub(super) fn is_state_file(name: &str) -> bool {
    [&PSEUDO_REFS[..], &OWN_FILES, &SHARED_FILES]
        .concat()
        .contains(&name)
        || OWN_FOLDERS.iter().any(|folder| name.starts_with(folder))
        || (!name.contains('/') && OWN_PREFIXES.iter().any(|prefix| name.starts_with(prefix)))
}

/// The settings that are saved and restored. None of them names a program.
pub(super) fn is_kept_setting(key: &str) -> bool {
    let (section, name) = (
        key.split('.').next().unwrap_or_default(),
        key.rsplit('.').next().unwrap_or_default(),
    );
    match section {
        "core" => [
            "autocrlf",
            "eol",
            "filemode",
            "sparsecheckout",
            "sparsecheckoutcone",
        ]
        .contains(&name),
        "index" => name == "sparse",
        "remote" => ["url", "fetch", "promisor", "partialclonefilter"].contains(&name),
        "branch" => ["remote", "merge"].contains(&name),
        "submodule" => ["url", "active"].contains(&name),
        _ => false,
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct GitDirState {
    pub refs: Refs,
    /// The tips of the remotes' default branches.
    pub default_tips: Vec<Id>,
    /// All settings, in the order that git reads them.
    settings: Vec<Setting>,
    pub files: BTreeMap<String, Vec<u8>>,
    /// When the index was written, in seconds.
    pub index_time: i64,
}

#[derive(Clone, Debug)]
struct Setting {
    key: String,
    value: String,
    /// Set by the repository or the worktree, not by the user or the system.
    is_local: bool,
}

impl GitDirState {
    pub fn read(repository: &Repository) -> Result<Self> {
        let mut state = Self::default();
        state.read_files(repository)?;
        state.read_settings(repository)?;
        state.read_refs(repository)?;
        Ok(state)
    }

    fn read_files(&mut self, repository: &Repository) -> Result<()> {
        let Repository {
            git_dir,
            common_dir,
            ..
        } = repository;
        // Read the time before the index itself. A time that is too early only causes more files to
        // be hashed.
        self.index_time = git_dir
            .join(INDEX)
            .metadata()
            .map_or(0, |index| FileStat::of(&index).modified.0);
        let wanted = |name: &str| is_state_file(name) || name == INDEX_LOCK;
        let name_in = |folder: &Path, path: &Path| {
            RawPath::of(path.strip_prefix(folder).unwrap_or(path)).to_string()
        };
        let own = disk::children(git_dir).into_iter().filter(|path| {
            let name = name_in(git_dir, path);
            wanted(&name) || wanted(&format!("{name}/")) || name == "info"
        });
        let shared = SHARED_FILES.map(|name| (common_dir, common_dir.join(name)));
        for (folder, start) in own.map(|path| (git_dir, path)).chain(shared) {
            for path in disk::files_below(&start) {
                let path = path?;
                let name = name_in(folder, &path);
                if wanted(&name) {
                    let bytes = disk::read(&path)
                        .with_context(|| format!("cannot read {}", path.display()))?;
                    self.files.insert(name, bytes);
                }
            }
        }
        Ok(())
    }

    fn read_settings(&mut self, repository: &Repository) -> Result<()> {
        let listed = repository
            .git()
            .args(["config", "-z", "--list", "--show-scope"])
            .run()?;
        let mut fields = records(&listed).map(String::from_utf8_lossy);
        while let Some((scope, setting)) = fields.next().zip(fields.next()) {
            let (key, value) = setting.split_once('\n').unwrap_or((&setting, "true"));
            self.settings.push(Setting {
                key: key.to_owned(),
                value: value.to_owned(),
                is_local: scope == "local" || scope == "worktree",
            });
        }
        Ok(())
    }

    fn read_refs(&mut self, repository: &Repository) -> Result<()> {
        let listed = repository
            .git()
            .args([
                "for-each-ref",
                "--format=%(objectname) %(refname) %(symref)",
            ])
            .run()?;
        let mut has_stash = false;
        for line in listed.split(|&byte| byte == b'\n') {
            let Some((id, (name, target))) =
                split_once(line, b' ').and_then(|(id, rest)| Some((id, split_once(rest, b' ')?)))
            else {
                continue;
            };
            let Some(id) = Id::parse(&String::from_utf8_lossy(id)) else {
                continue;
            };
            let found = Ref {
                name: name.into(),
                id,
            };
            match (name.starts_with(b"refs/remotes/"), target.is_empty()) {
                (true, true) => self.refs.remote.push(found),
                (true, false) => self.default_tips.push(found.id),
                (false, true) if name.starts_with(b"refs/prefetch/") => {}
                (false, true) => self.refs.local.push(found),
                (false, false) => {}
            }
            has_stash |= name == b"refs/stash";
        }

        let head = repository
            .git()
            .args(["symbolic-ref", "--quiet", "HEAD"])
            .output()?;
        self.refs.branch = head
            .status
            .success()
            .then(|| head.stdout.trim_ascii_end().into());
        let names = lines(["HEAD"].iter().chain(&PSEUDO_REFS));
        let resolved = repository
            .git()
            .args(["cat-file", "--batch-check=%(objectname)"])
            .input(names)
            .text()?;
        let mut ids = resolved.lines().map(Id::parse);
        self.refs.base = ids.next().flatten();
        // Git names a branch that is unborn, but not one whose ref is damaged.
        if self.refs.base.is_none() && self.refs.branch.is_none() {
            bail!("HEAD is damaged: it names no commit");
        }
        for (name, id) in PSEUDO_REFS.into_iter().zip(ids) {
            if let Some(id) = id {
                self.files
                    .entry(name.to_owned())
                    .or_insert_with(|| format!("{id}\n").into_bytes());
            }
        }
        if has_stash {
            self.refs.stashes = read_log(repository, "refs/stash")?;
        }
        if self.refs.base.is_some() {
            self.refs.head_log = read_log(repository, "HEAD")?;
        }
        Ok(())
    }

    pub fn setting(&self, key: &str) -> Option<&str> {
        self.settings
            .iter()
            .rfind(|setting| setting.key == key)
            .map(|setting| setting.value.as_str())
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        self.setting(key)
            .map(|value| !["false", "no", "off", "0", ""].contains(&value.to_lowercase().as_str()))
    }

    /// The repository's own settings that a restored one needs, without passwords.
    pub fn kept_settings(&self) -> Vec<(String, String)> {
        let kept = self
            .settings
            .iter()
            .filter(|setting| setting.is_local && is_kept_setting(&setting.key));
        kept.map(|Setting { key, value, .. }| {
            (without_credentials(key), without_credentials(value))
        })
        .collect()
    }

    pub fn is_partial_clone(&self) -> bool {
        self.settings.iter().any(|Setting { key, .. }| {
            key.ends_with(".promisor") || key == "extensions.partialclone"
        })
    }

    pub fn operation(&self) -> Option<&'static str> {
        let signs = [
            ("rebase-apply/applying", "am"),
            ("rebase-", "rebase"),
            ("MERGE_HEAD", "merge"),
            ("REVERT_HEAD", "revert"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("sequencer/", "cherry-pick"),
            ("BISECT_LOG", "bisect"),
        ];
        signs
            .into_iter()
            .find(|(sign, _)| self.files.keys().any(|name| name.starts_with(sign)))
            .map(|sign| sign.1)
    }

    /// The state files of a merge, rebase or similar operation: all but the index and its shared
    /// parts.
    pub fn operation_files(&self) -> impl Iterator<Item = (&String, &Vec<u8>)> {
        self.files
            .iter()
            .filter(|(name, _)| !name.starts_with(INDEX) && !name.starts_with("sharedindex."))
    }

    /// What differs from `later`. Other worktrees move the shared refs, which is no change to a
    /// linked one.
    pub fn difference(&self, later: &Self, repository: &Repository) -> Option<String> {
        let (a, b) = (&self.refs, &later.refs);
        let mut names = self.files.keys().chain(later.files.keys());
        if let Some(name) = names.find(|name| self.files.get(*name) != later.files.get(*name)) {
            return Some(format!("git's {name}"));
        }
        [
            (
                "HEAD",
                (&a.base, &a.branch, &a.head_log) != (&b.base, &b.branch, &b.head_log),
            ),
            ("the stash", a.stashes != b.stashes),
            (
                "a branch or tag",
                !repository.is_linked() && a.local != b.local,
            ),
        ]
        .into_iter()
        .find_map(|(what, differs)| differs.then(|| what.to_owned()))
    }
}

fn read_log(repository: &Repository, name: &str) -> Result<Vec<LogEntry>> {
    let options = [
        "log",
        "-g",
        "--no-show-signature",
        "--no-notes",
        "--no-color",
        "--encoding=UTF-8",
        "--date=raw",
    ];
    let listed = repository
        .git()
        .args(options)
        .args(["--format=%H%x00%gn <%ge>%x00%gd%x00%gs", name, "--"])
        .text()?;
    let entry = |line: &str| {
        let [id, who, selector, message] =
            line.splitn(4, '\0').collect::<Vec<_>>().try_into().ok()?;
        let time = selector.rsplit_once('{')?.1.trim_end_matches('}');
        Some(LogEntry {
            id: Id::parse(id)?,
            signature: format!("{who} {time}"),
            message: message.to_owned(),
        })
    };
    Ok(listed.lines().rev().filter_map(entry).collect())
}

/// An HTTP address may carry a token as its user name. An SSH one needs its user, but no password.
fn without_credentials(text: &str) -> String {
    let strip = || {
        let (scheme, rest) = text.split_once("://")?;
        let at = rest.split('/').next()?.rfind('@')?;
        let user = rest[..at]
            .split(':')
            .next()
            .filter(|_| scheme.contains("ssh"));
        Some(format!(
            "{scheme}://{}{}",
            user.map(|user| format!("{user}@")).unwrap_or_default(),
            &rest[at + 1..]
        ))
    };
    strip().unwrap_or_else(|| text.to_owned())
}
