//! The two patches and the note with which plain git can rebuild a worktree.
//!
//! The patches are made from scratch indexes that hold only the changed paths, with the saved
//! copies as the working side, so they show exactly the bytes that the bundle holds.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::format::{EntryKind, FILES};
use super::index::{self, IndexEntry};
use super::plumbing::lines;
use super::raw_path::RawPath;
use super::repo_view::RepoView;
use super::scratch_repo::ScratchRepo;
use super::sink::BundleSink;
use super::survey::Survey;
use crate::base::limits::PATCHED_FILE_BYTES;
use crate::git::object::{Id, mode as git_mode};

/// One path in the base, the index and the working tree.
struct Versions([Option<IndexEntry>; 3]);

pub(super) fn save(
    survey: &Survey,
    repo_view: &RepoView,
    sink: &BundleSink,
    folder: &RawPath,
) -> Result<()> {
    let scratch_repo = &repo_view.scratch_repo;
    let mut all = versions(survey, repo_view, sink, folder)?;
    let ids: BTreeSet<&Id> = all
        .iter()
        .flat_map(Versions::blobs)
        .map(|item| &item.id)
        .collect();
    let sizes: HashMap<Id, u64> = scratch_repo
        .describe(ids)?
        .into_iter()
        .flatten()
        .map(|o| (o.id, o.bytes))
        .collect();
    let fits = |item: &IndexEntry| {
        item.mode != git_mode::FOLDER
            && sizes
                .get(&item.id)
                .is_some_and(|size| *size <= PATCHED_FILE_BYTES)
    };
    let mut left_out = 0;
    for Versions([base, rest @ ..]) in &mut all {
        for side in rest {
            if base
                .iter()
                .chain(&*side)
                .any(|item| item.mode != git_mode::SUBMODULE && !fits(item))
            {
                left_out += 1;
                side.clone_from(base);
            }
        }
    }

    let with_index = |side: usize| scratch_repo.path(&format!("side-{side}"));
    (0..3).into_par_iter().try_for_each(|side| {
        let items = index::serialize(all.iter().filter_map(|versions| versions.0[side].as_ref()));
        let git = scratch_repo
            .writing_git()
            .env("GIT_INDEX_FILE", with_index(side));
        git.args(["update-index", "-z", "--index-info"])
            .input(items)
            .run()
            .map(drop)
    })?;
    let base = scratch_repo
        .writing_git()
        .env("GIT_INDEX_FILE", with_index(0))
        .args(["write-tree", "--missing-ok"])
        .text()?;
    [(1, "index.patch"), (2, "worktree.patch")]
        .into_par_iter()
        .try_for_each(|(side, name)| {
            let options = [
                "diff-index",
                "--cached",
                "--patch",
                "--binary",
                "--full-index",
                "--no-renames",
                &base,
            ];
            sink.put_output(
                &folder.join(name),
                scratch_repo
                    .git()
                    .env("GIT_INDEX_FILE", with_index(side))
                    .args(options),
            )
        })?;
    sink.put_bytes(&folder.join("README.md"), note(repo_view, left_out))
}

impl Versions {
    fn blobs(&self) -> impl Iterator<Item = &IndexEntry> {
        self.0
            .iter()
            .flatten()
            .filter(|item| item.mode != git_mode::SUBMODULE)
    }
}

fn versions(
    survey: &Survey,
    repo_view: &RepoView,
    sink: &BundleSink,
    folder: &RawPath,
) -> Result<Vec<Versions>> {
    let entries = &survey.changes.entries;
    // A bundle holds no links, so untracked ones travel in the patch.
    let links = entries
        .iter()
        .filter(|(_, kind)| matches!(kind, EntryKind::Link { .. }))
        .map(|(path, _)| path);
    let paths: BTreeSet<&RawPath> = survey.status.tracked.keys().chain(links).collect();
    let not_yet_hashed = Id::null(repo_view.scratch_repo.format);
    let (mut all, mut unhashed) = (Vec::new(), Vec::new());
    for path in paths {
        let base = repo_view.base.get(path).cloned();
        let staged = match repo_view.index.get(path) {
            Some(item) if item.stage != 0 => base.clone(),
            item => item.filter(|item| !item.intent_to_add).cloned(),
        };
        let copy = folder.join(FILES).join(&path.0);
        let on_disk = sink.writer.root().join(copy.to_path());
        let working = match entries.get(path) {
            Some(EntryKind::File { mode }) => {
                if on_disk
                    .metadata()
                    .is_ok_and(|copy| copy.len() <= PATCHED_FILE_BYTES)
                {
                    unhashed.push((all.len(), on_disk));
                }
                let mode = if mode & 0o100 == 0 {
                    git_mode::PLAIN
                } else {
                    git_mode::EXECUTABLE
                };
                Some(IndexEntry::new(path.clone(), mode, not_yet_hashed))
            }
            Some(EntryKind::Link { target }) => {
                let name = format!("links/{}", all.len());
                repo_view.scratch_repo.write(&name, &target.0)?;
                unhashed.push((all.len(), repo_view.scratch_repo.path(&name)));
                Some(IndexEntry::new(
                    path.clone(),
                    git_mode::LINK,
                    not_yet_hashed,
                ))
            }
            // Applying a patch to the working tree cannot move a submodule.
            Some(EntryKind::Repository { .. } | EntryKind::Directory { .. }) => {
                base.clone().filter(|item| item.mode == git_mode::SUBMODULE)
            }
            Some(EntryKind::Absent) => None,
            None => staged.clone(),
        };
        all.push(Versions([base, staged, working]));
    }
    let ids = store_blobs(
        &repo_view.scratch_repo,
        unhashed.iter().map(|(_, file)| RawPath::of(file)),
    )?;
    for ((at, _), id) in unhashed.iter().zip(ids.lines()) {
        if let Some(working) = &mut all[*at].0[2] {
            working.id = Id::parse(id).context("git printed no object id")?;
        }
    }
    Ok(all)
}

fn store_blobs(scratch_repo: &ScratchRepo, files: impl Iterator<Item = RawPath>) -> Result<String> {
    let names = lines(files.map(|file| file.quoted()));
    scratch_repo
        .writing_git()
        .args(["hash-object", "-w", "--no-filters", "--stdin-paths"])
        .input(names)
        .text()
}

/// The bundle's README. Its commands contain only object ids, so no file name can inject anything
/// into them.
fn note(repo_view: &RepoView, left_out: usize) -> String {
    let start = match repo_view.plan.history.prerequisites.is_empty() {
        true => format!(
            "git init --quiet --object-format={} \"$OUT\"",
            repo_view.scratch_repo.format.name()
        ),
        false => "git clone --quiet --no-checkout \"$REPO\" \"$OUT\"".to_owned(),
    };
    let checkout = match &repo_view.state.refs.base {
        Some(base) => format!("git checkout --quiet --detach {base}"),
        None => "git read-tree --empty".to_owned(),
    };
    let left_out = match left_out > 0 {
        true => {
            "\nSome files were too large for the patches, or their old versions could not be found.\nTheir working copies are in files/, and their staged ones in packs/.\n"
        }
        false => "",
    };
    include_str!("note.md")
        .replace("{start}", &start)
        .replace("{checkout}", &checkout)
        + left_out
}
