//! A hash of the work in a worktree, which tells guard whether anything changed since a snapshot.
//!
//! Receipts store it. If the hashed text changes, every worktree gets one needless snapshot.

use std::io::{self, Write};

use anyhow::Result;
use sha2::Sha256;

use super::disk::{self, FileStat, Hashing};
use super::format::{LogEntry, Ref, Refs};
use super::index;
use super::repo_view::RepoView;
use super::status::WorktreeStatus;
use super::survey::Survey;

/// A larger file is represented by its metadata instead of its bytes.
const HASHED_FILE_BYTES: u64 = 1024 * 1024;

impl Survey {
    /// The same for two surveys of the same work, even if git refreshed its index between them.
    pub(crate) fn fingerprint(&self) -> Result<String> {
        let mut out = Hashing::<Sha256, _>::new(io::sink());
        for (path, survey) in self.all() {
            let WorktreeStatus { tracked, others } = &survey.status;
            write!(out, "{path:?}{:?}", survey.changes.entries)?;
            write!(out, "Status {{ tracked: {tracked:?}, others: {others:?} }}")?;
            write!(out, "{:?}", survey.problems)?;
            // A log that only grows is no reason for another snapshot.
            for found in survey.saved_files().filter(|found| !found.is_ignored_log()) {
                if found.stat.bytes > HASHED_FILE_BYTES {
                    write_stat(&mut out, &found.stat)?;
                } else {
                    let file = found.on_disk(&survey.source.root);
                    write!(out, "{:?}", disk::sha256(&file).ok())?;
                }
            }
            if let Some(repo_view) = &survey.repo_view {
                write_repository(&mut out, repo_view)?;
            }
        }
        Ok(out.finish().1)
    }
}

fn write_stat(out: &mut impl Write, stat: &FileStat) -> io::Result<()> {
    write!(
        out,
        "Stamp {{ modified: {:?}, changed: {:?}, inode: {}, bytes: {}, mode: {} }}",
        stat.modified, stat.changed, stat.inode, stat.bytes, stat.mode
    )
}

fn write_repository(out: &mut impl Write, repo_view: &RepoView) -> io::Result<()> {
    write_refs(out, &repo_view.state.refs)?;
    let files = repo_view.state.operation_files();
    let files: Vec<_> = files.filter(|(name, _)| *name != "ORIG_HEAD").collect();
    write!(out, "{files:?}")?;
    let staged = repo_view.staged.iter().map(|&at| &repo_view.index.0[at]);
    out.write_all(&index::serialize(staged))
}

fn write_refs(out: &mut impl Write, refs: &Refs) -> io::Result<()> {
    let ref_text = |Ref { name, id }: &Ref| format!("Ref {{ name: {name:?}, id: \"{id}\" }}");
    let stash_text = |stash: &LogEntry| {
        format!(
            "LogEntry {{ id: \"{}\", signature: {:?}, message: {:?} }}",
            stash.id, stash.signature, stash.message
        )
    };
    let local: Vec<_> = refs.local.iter().map(ref_text).collect();
    let stashes: Vec<_> = refs.stashes.iter().map(stash_text).collect();
    write!(
        out,
        "({:?}, {:?}, [{}], [{}])",
        refs.base.map(|id| id.to_string()),
        refs.branch,
        local.join(", "),
        stashes.join(", ")
    )
}
