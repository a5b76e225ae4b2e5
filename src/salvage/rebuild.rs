//! Builds a new repository from a bundle's packs, refs and state files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::bundle::Bundle;
use super::disk;
use super::format::{GIT_DIR, GitManifest, LFS, LogEntry, PACKS, Ref};
use super::packs::lfs_path;
use super::plumbing::lines;
use super::raw_path::RawPath;
use super::scratch_repo::ScratchRepo;
use super::state::{self, SHALLOW};
use super::worktree::Repository;
use crate::base::error::hinted;
use crate::base::paths::RealPath;
use crate::base::writer::{Writer, mode};
use crate::git::object::{Format, Id};
use crate::git::runner::Git;

/// A surviving repository that has all the commits that a bundle builds on.
pub(super) struct HistorySource {
    scratch_repo: ScratchRepo,
    shallow: Vec<u8>,
}

impl HistorySource {
    /// Finds a repository with the bundle's prerequisite commits, first among `candidates` and then
    /// among the paths that the bundle records. `None` if the bundle needs none.
    pub fn find(git: &GitManifest, candidates: &[PathBuf]) -> Result<Option<Self>> {
        let needed = &git.history.prerequisites;
        let Some(example) = git
            .refs
            .base
            .as_ref()
            .filter(|base| needed.contains(*base))
            .or(needed.first())
        else {
            return Ok(None);
        };
        let urls = || {
            git.config
                .iter()
                .filter(|(key, _)| key.starts_with("remote.") && key.ends_with(".url"))
        };
        let local =
            urls().map(|(_, url)| PathBuf::from(url.strip_prefix("file://").unwrap_or(url)));
        let places = candidates
            .iter()
            .cloned()
            .chain([git.repository.to_path()])
            .chain(local);
        // Otherwise every repository would seem to lack the commits.
        crate::git::runner::supported_version()?;
        disk::temporary_folder()?;
        let supplies = |place: PathBuf| {
            let repository = Repository::at(&place.real_path().ok()?).ok()?;
            let scratch_repo = ScratchRepo::new(&repository.common_dir, git.object_format).ok()?;
            let shallow = disk::read(&repository.common_dir.join(SHALLOW)).unwrap_or_default();
            scratch_repo
                .describe(needed)
                .ok()?
                .iter()
                .all(Option::is_some)
                .then_some(Self {
                    scratch_repo,
                    shallow,
                })
        };
        let remote = urls().next().map_or("the repository", |(_, url)| url);
        places.filter_map(supplies).next().map(Some).ok_or_else(|| {
            hinted(
                format!("the commits that it builds on, such as {example}, are in no repository that was found"),
                format!("clone {remote}, then name the clone with --repo; or take the changed files from the bundle's files/"),
            )
        })
    }
}

pub(super) struct Rebuild<'a> {
    pub bundle: &'a Bundle,
    pub folder: &'a RawPath,
    pub manifest: &'a GitManifest,
    pub root: &'a Path,
}

impl Rebuild<'_> {
    /// Git in the new repository. No setting of the user's applies, so no filter of theirs runs.
    pub fn git(&self) -> Git {
        let git = Git::at(self.root)
            .isolated()
            .env("GIT_DIR", self.root.join(".git"))
            .env("GIT_WORK_TREE", self.root);
        git.args(["-c", "sparse.expectFilesOutsideOfPatterns=true"])
    }

    /// Goes on after a step fails, and returns the failures. Fails if there is no repository at
    /// all.
    pub fn run(&self, history_source: Option<&HistorySource>) -> Result<Vec<anyhow::Error>> {
        let format = format!("--object-format={}", self.manifest.object_format.name());
        Git::at(self.root)
            .isolated()
            .args(["init", "--quiet", "--template=", &format])
            .run()?;
        let git_dir = Writer::open(&self.root.join(".git"))?;
        let steps = [
            self.place_state(&git_dir)
                .context("cannot restore git's state files"),
            history_source
                .map_or(Ok(()), |history_source| {
                    self.borrow(history_source, &git_dir)
                })
                .context("cannot copy the pushed history"),
            self.unpack_with(|| self.git())
                .context("cannot restore the saved commits"),
            self.set_refs(&git_dir)
                .context("cannot restore the branches"),
            self.configure().context("cannot restore the settings"),
        ];
        self.write_cached_trees(&git_dir)?;
        Ok(steps.into_iter().filter_map(Result::err).collect())
    }

    /// The index's cache-tree may name trees that no commit has. `write-tree` creates them again,
    /// but fails harmlessly during a conflict.
    pub fn write_cached_trees(&self, git_dir: &Writer) -> Result<()> {
        let scratch = git_dir.root().join("index.scratch");
        if std::fs::copy(git_dir.root().join("index"), &scratch).is_ok() {
            self.git()
                .env("GIT_INDEX_FILE", &scratch)
                .args(["write-tree", "--missing-ok"])
                .output()?;
            git_dir.remove("index.scratch")?;
        }
        Ok(())
    }

    /// Each state file and LFS object, by its path in the bundle and in the git directory.
    pub fn state_files(&self) -> Vec<(RawPath, PathBuf)> {
        let (state, lfs) = (self.folder.join(GIT_DIR), self.folder.join(LFS));
        let names = self
            .bundle
            .below(&state)
            .into_iter()
            .filter(|name| state::is_state_file(&name.text()));
        let objects = self.bundle.below(&lfs).into_iter();
        let objects = objects.filter_map(|id| {
            Some((
                lfs.join(&id.0),
                Path::new("lfs/objects").join(lfs_path(&id.text())?),
            ))
        });
        names
            .map(|name| (state.join(&name.0), name.to_path()))
            .chain(objects)
            .collect()
    }

    fn place_state(&self, git_dir: &Writer) -> Result<()> {
        self.state_files()
            .into_iter()
            .try_for_each(|(saved, path)| self.copy_state_file(&saved, git_dir, &path))
    }

    pub fn copy_state_file(&self, saved: &RawPath, git_dir: &Writer, path: &Path) -> Result<()> {
        let content = self.bundle.file(saved)?;
        git_dir.write_with(path, mode::PLAIN, |file| {
            disk::copy(content, file).map(drop)
        })
    }

    fn index_pack(&self, git: Git) -> Git {
        let partial = self
            .manifest
            .config
            .iter()
            .any(|(key, _)| key.ends_with(".promisor"));
        git.args(["index-pack", "--stdin"])
            .args(partial.then_some("--promisor"))
    }

    /// Copies the pushed history, so that the new repository does not depend on the donor.
    fn borrow(&self, history_source: &HistorySource, git_dir: &Writer) -> Result<()> {
        let own = disk::read(&git_dir.root().join(SHALLOW)).unwrap_or_default();
        let shallow: BTreeSet<&[u8]> = [&own, &history_source.shallow]
            .iter()
            .flat_map(|ids| ids.split_inclusive(|&byte| byte == b'\n'))
            .collect();
        if !shallow.is_empty() {
            let shallow = Vec::from_iter(shallow).concat();
            history_source.scratch_repo.write(SHALLOW, &shallow)?;
            git_dir.write(SHALLOW, &shallow, mode::PLAIN)?;
        }
        let remote = history_source
            .scratch_repo
            .describe(self.manifest.refs.remote.iter().map(|found| &found.id))?;
        let wanted = remote
            .iter()
            .flatten()
            .map(|object| &object.id)
            .chain(&self.manifest.history.prerequisites);
        let options = [
            "pack-objects",
            "--stdout",
            "--quiet",
            "--revs",
            "--delta-base-offset",
            "--missing=allow-any",
        ];
        let pack = |output: &mut dyn std::io::Read| {
            git_dir.write_with("borrowed", mode::PRIVATE, |file| disk::copy(output, file))
        };
        history_source
            .scratch_repo
            .git()
            .args(options)
            .input(lines(wanted))
            .stream(pack)?;
        let indexed = self
            .index_pack(self.git())
            .run_on(disk::open(&git_dir.root().join("borrowed"))?.into_inner());
        git_dir.remove("borrowed").and(indexed.map(drop))
    }

    /// Adds the bundle's packs to the repository that `git` runs in.
    pub fn unpack_with(&self, git: impl Fn() -> Git) -> Result<()> {
        let packs = self.folder.join(PACKS);
        let unpack = |name: RawPath| {
            self.index_pack(git())
                .run_on(self.bundle.file(&packs.join(name.0))?.into_inner())
                .map(drop)
        };
        self.bundle.below(&packs).into_iter().try_for_each(unpack)
    }

    fn set_refs(&self, git_dir: &Writer) -> Result<()> {
        let refs = &self.manifest.refs;
        let all: Vec<&Ref> = refs.local.iter().chain(&refs.remote).collect();
        let ids = lines(all.iter().map(|found| &found.id));
        let present = self
            .git()
            .args(["cat-file", "--batch-check=%(objecttype)"])
            .input(ids)
            .text()?;
        let mut updates = Vec::new();
        // A ref whose commit is missing shows in the comparison afterwards.
        for (found, _) in all
            .iter()
            .zip(present.lines())
            .filter(|(_, answer)| !answer.ends_with(" missing"))
        {
            updates.extend(
                [
                    b"create ",
                    found.name.0.as_slice(),
                    b"\0",
                    found.id.to_string().as_bytes(),
                    b"\0",
                ]
                .concat(),
            );
        }
        let head = match (&refs.branch, &refs.base) {
            (Some(branch), _) => [b"ref: ", branch.0.as_slice(), b"\n"].concat(),
            (None, base) => lines(base).into_bytes(),
        };
        self.git()
            .args(["update-ref", "-z", "--stdin"])
            .input(updates)
            .run()?;
        git_dir.write("HEAD", &head, mode::PLAIN)?;
        for (name, entries) in [
            ("logs/HEAD", &refs.head_log),
            ("logs/refs/stash", &refs.stashes),
        ] {
            if !entries.is_empty() {
                git_dir.write(
                    name,
                    reflog(self.manifest.object_format, entries).as_bytes(),
                    mode::PLAIN,
                )?;
            }
        }
        Ok(())
    }

    fn configure(&self) -> Result<()> {
        let mut seen = BTreeSet::new();
        self.manifest.config.iter().try_for_each(|(key, value)| {
            let how = if seen.insert(key) {
                "--replace-all"
            } else {
                "--add"
            };
            self.git()
                .args(["config", "--local", how, "--", key, value])
                .run()
                .map(drop)
        })
    }
}

fn reflog(format: Format, entries: &[LogEntry]) -> String {
    let none = Id::null(format);
    let before = std::iter::once(&none).chain(entries.iter().map(|entry| &entry.id));
    lines(before.zip(entries).map(
        |(
            old,
            LogEntry {
                id,
                signature,
                message,
            },
        )| format!("{old} {id} {signature}\t{message}"),
    ))
}
