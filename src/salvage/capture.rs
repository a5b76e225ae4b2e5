//! Writes a survey into a bundle, and decides whether the bundle is complete.
//!
//! The receipt is written first, marked incomplete, and is replaced last. A capture that is killed
//! therefore never looks complete.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::bundle::{self, Bundle};
use super::format::{
    self, BundleReceipt, GIT_DIR, History, INDEX_ENTRIES, LFS, MANIFEST, PACKS, RECEIPT, Trigger,
};
use super::packs::PackContents;
use super::raw_path::RawPath;
use super::repo_view::RepoView;
use super::sink::BundleSink;
use super::state::{DAMAGED_INDEX, INDEX, SHALLOW};
use super::survey::Survey;
use super::{archive, disk, index, patches};
use crate::base::error::hinted;
use crate::base::progress::{self, Progress, Silent};
use crate::base::writer::{Writer, mode};

/// A file that reserves disk space, so that the final receipt can report even a full disk. Creating
/// it also claims the folder for this process.
const RESERVE: &str = ".reserve";
const RESERVE_BYTES: usize = 16 * 1024;
const NAMED_PROBLEMS: usize = 20;
/// After this many packs in a row, a snapshot packs its history afresh.
const CHAINED_PACKS: usize = 64;

/// Saves `survey` in the new folder `out`. Fails only if not even a receipt can be written there.
pub fn capture(survey: &Survey, out: &Path, progress: &dyn Progress) -> Result<BundleReceipt> {
    Capture::start(survey, out, None, progress)?
        .finish(survey, None)
        .map(|captured| captured.receipt)
}

/// Saves `survey` as the new archive `out`, by way of a folder beside it.
///
/// If the archive cannot be made, that folder stays, and the error says so.
pub fn capture_archive(
    survey: &Survey,
    out: &Path,
    progress: &dyn Progress,
) -> Result<BundleReceipt> {
    let out = crate::base::paths::resolve_on_disk(out)?;
    let mut folder = out.clone().into_os_string();
    folder.push(".partial");
    let folder = PathBuf::from(folder);
    if out.symlink_metadata().is_ok() {
        return Err(already_exists(&out));
    }
    let receipt = capture(survey, &folder, progress)?;
    // While this process has the folder, no other one can be making the same archive.
    let packed = if out.symlink_metadata().is_ok() {
        Err(already_exists(&out))
    } else if let Err(cancelled) = progress::check(progress) {
        Err(cancelled.into())
    } else {
        archive::pack(&folder, &receipt, &out)
    };
    packed.with_context(|| {
        format!(
            "no archive was made, but the bundle is in {}",
            folder.display()
        )
    })?;
    let _ = std::fs::remove_dir_all(&folder);
    Ok(receipt)
}

/// Like `capture`, but shares the history of an `earlier` snapshot, and leaves flushing to the
/// system.
pub(crate) fn capture_snapshot(
    survey: &Survey,
    out: &Path,
    trigger: Trigger,
    earlier: Option<&Path>,
) -> Result<Captured> {
    Capture::start(survey, out, Some(trigger), &Silent)?.finish(survey, earlier)
}

pub(crate) struct Captured {
    pub receipt: BundleReceipt,
    /// The receipt names something that changed during the capture, so a second try may do better.
    pub was_disturbed: bool,
}

struct Capture<'a> {
    sink: BundleSink,
    receipt: BundleReceipt,
    progress: &'a dyn Progress,
}

/// The history that a bundle shares with an earlier one.
#[derive(Default)]
struct SharedHistory {
    history: History,
    packs: usize,
}

impl<'a> Capture<'a> {
    fn start(
        survey: &Survey,
        out: &Path,
        trigger: Option<Trigger>,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        survey.source.check_outside(out)?;
        let writer = Writer::create_private(&crate::base::paths::resolve_on_disk(out)?)?;
        if !writer.claim(RESERVE)? {
            return Err(already_exists(out));
        }
        // The folder may already have existed, with looser permissions. Saving goes on even if the
        // file system cannot change them.
        #[cfg(unix)]
        let _ = std::fs::set_permissions(out, std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let receipt = BundleReceipt {
            format: format::FORMAT.to_owned(),
            version: format::VERSION,
            complete: false,
            problems: vec![
                "the capture did not finish: it was stopped, or is still running".to_owned(),
            ],
            worktree: RawPath::of(&survey.source.root),
            created: survey.taken,
            contents: survey.contents(),
            omitted: survey.omitted(),
            trigger,
            files: Vec::new(),
        };
        let begun = writer.write(
            RECEIPT,
            &serde_json::to_vec_pretty(&receipt)?,
            mode::PRIVATE,
        );
        begun.inspect_err(|_| drop(writer.remove(RESERVE)))?;
        let _ = writer.write(RESERVE, &[0; RESERVE_BYTES], mode::PRIVATE);
        Ok(Self {
            sink: BundleSink::new(writer),
            receipt,
            progress,
        })
    }

    fn finish(self, survey: &Survey, earlier: Option<&Path>) -> Result<Captured> {
        let top = RawPath::default();
        let shared = earlier
            .and_then(|earlier| self.share_history(survey, earlier))
            .unwrap_or_default();
        let mut problems = survey.problems();
        problems.extend(
            self.save(survey, &top, &shared)
                .iter()
                .map(|error| format!("{error:#}")),
        );
        let files = self.sink.files();
        let durable = self.is_durable();
        let mut was_disturbed = false;
        std::thread::scope(|scope| {
            let flushing = scope.spawn(|| if durable { self.sink.flush() } else { Ok(()) });
            problems.extend(bundle::damaged(self.sink.writer.root(), &files));
            let changed = self.changes_since(survey, &top);
            was_disturbed = !changed.is_empty() && problems.len() < NAMED_PROBLEMS;
            problems.extend(
                changed
                    .iter()
                    .map(|what| format!("{what} changed during the capture")),
            );
            if let Err(error) = flushing.join().unwrap_or(Err(io::ErrorKind::Other.into())) {
                problems.push(format!("the bundle could not be written: {error}"));
            }
        });
        Ok(Captured {
            receipt: self.seal(problems, files)?,
            was_disturbed,
        })
    }

    /// A snapshot does not wait for the disk, because the agent is waiting for the snapshot.
    fn is_durable(&self) -> bool {
        self.receipt.trigger.is_none()
    }

    fn seal(
        self,
        mut problems: Vec<String>,
        files: Vec<format::SavedFile>,
    ) -> Result<BundleReceipt> {
        let durable = self.is_durable();
        if problems.len() > NAMED_PROBLEMS {
            let more = problems.split_off(NAMED_PROBLEMS).len();
            problems.push(format!(
                "and {}",
                crate::base::text::count(more, "other problem")
            ));
        }
        let mut receipt = BundleReceipt {
            complete: problems.is_empty(),
            problems,
            files,
            ..self.receipt
        };
        let writer = &self.sink.writer;
        let write = |receipt: &BundleReceipt| {
            let bytes = serde_json::to_vec_pretty(receipt)?;
            if durable {
                writer.write_durably(RECEIPT, &bytes, mode::PRIVATE)
            } else {
                writer.write(RECEIPT, &bytes, mode::PRIVATE)
            }
        };
        let written = write(&receipt);
        let _ = writer.remove(RESERVE);
        if let Err(error) = written.or_else(|_| write(&receipt)) {
            receipt.complete = false;
            receipt.problems.push(format!("{error:#}"));
            // A receipt without its lists may still fit on the disk. If not, the first receipt
            // stays.
            let _ = write(&BundleReceipt {
                files: Vec::new(),
                omitted: Vec::new(),
                ..receipt.clone()
            });
        }
        Ok(receipt)
    }

    /// Saves the state files and the working files before the history, and goes on after a failure.
    fn save(
        &self,
        survey: &Survey,
        folder: &RawPath,
        shared: &SharedHistory,
    ) -> Vec<anyhow::Error> {
        let mut results = vec![self.save_manifest(survey, folder, shared)];
        let repo_view = survey.repo_view.as_ref();
        results.extend(repo_view.map(|repo_view| self.save_state(repo_view, folder)));
        let files: Vec<_> = survey.saved_files().collect();
        results.par_extend(files.par_iter().map(|found| {
            let path = found.on_disk(&survey.source.root);
            let file =
                disk::open(&path).with_context(|| format!("cannot read {}", path.display()))?;
            let copy = bundle::copy_of(folder, &found.path);
            self.sink.put(
                &copy,
                ProgressReader(file, self.progress),
                if found.stat.mode & 0o100 == 0 {
                    mode::PRIVATE
                } else {
                    0o700
                },
            )
        }));
        if let Err(cancelled) = progress::check(self.progress) {
            return vec![cancelled.into()];
        }
        if let Some(repo_view) = repo_view {
            let pack = || {
                PackContents::list(repo_view, &shared.history.tips)?.save(
                    repo_view,
                    &self.sink,
                    folder,
                    shared.packs + 1,
                )
            };
            let list = || {
                self.sink.put_bytes(
                    &folder.join(INDEX_ENTRIES),
                    index::serialize(&repo_view.index.0),
                )
            };
            let (patched, (packed, listed)) = rayon::join(
                || patches::save(survey, repo_view, &self.sink, folder),
                || (pack(), list()),
            );
            results.push(listed);
            results.push(packed.context("cannot save the commits and staged files"));
            results.push(patched.context("cannot write the patches"));
            results.push(
                self.sink
                    .put_bytes(&folder.join(format::STATUS), survey.status.serialize()),
            );
        }
        let mut errors: Vec<_> = results.into_iter().filter_map(Result::err).collect();
        for (number, (_, nested)) in survey.nested.iter().enumerate() {
            errors.extend(self.save(
                nested,
                &format::nested_folder(folder, number),
                &SharedHistory::default(),
            ));
        }
        errors
    }

    fn save_manifest(
        &self,
        survey: &Survey,
        folder: &RawPath,
        shared: &SharedHistory,
    ) -> Result<()> {
        let mut manifest = survey.manifest();
        if let Some(git) = &mut manifest.git {
            git.history.tips.extend(shared.history.tips.iter());
            git.history
                .prerequisites
                .extend(shared.history.prerequisites.iter());
        }
        self.sink.put_bytes(
            &folder.join(MANIFEST),
            serde_json::to_vec_pretty(&manifest)?,
        )
    }

    fn save_state(&self, repo_view: &RepoView, folder: &RawPath) -> Result<()> {
        let substitute = repo_view.substitute_index.as_ref();
        let files = repo_view
            .state
            .files
            .iter()
            .map(|(name, bytes)| match name.as_str() {
                INDEX if substitute.is_some() => (DAMAGED_INDEX, bytes),
                name => (name, bytes),
            });
        for (name, bytes) in files.chain(substitute.map(|bytes| (INDEX, bytes))) {
            self.sink
                .put_bytes(&folder.join(GIT_DIR).join(name), bytes)?;
        }
        Ok(())
    }

    /// Links the history packs of an earlier snapshot of the same repository, if they still fit.
    fn share_history(&self, survey: &Survey, earlier: &Path) -> Option<SharedHistory> {
        let repo_view = survey
            .repo_view
            .as_ref()
            .filter(|repo_view| !repo_view.state.files.contains_key(SHALLOW))?;
        let bundle = Bundle::open(earlier)
            .ok()
            .filter(|bundle| bundle.receipt.complete)?;
        let was_shallow = bundle.has(&RawPath::from(GIT_DIR).join(SHALLOW));
        let history = bundle.manifest(&RawPath::default()).ok()?.git?.history;
        let starting = |prefix: String| {
            bundle
                .receipt
                .files
                .iter()
                .filter(move |file| file.path.0.starts_with(prefix.as_bytes()))
        };
        let packs = starting(format!("{PACKS}/history-")).count();
        let files: Vec<_> = starting(format!("{PACKS}/history-"))
            .chain(starting(format!("{LFS}/")))
            .cloned()
            .collect();
        let fits = !was_shallow
            && packs < CHAINED_PACKS
            && history.pushed == repo_view.plan.history.pushed;
        if !fits || !bundle::damaged(earlier, &files).is_empty() {
            return None;
        }
        // If a link fails, the packs that came before it do no harm.
        files
            .iter()
            .try_for_each(|file| self.sink.link_from(earlier, file))
            .ok()?;
        Some(SharedHistory { history, packs })
    }

    fn changes_since(&self, survey: &Survey, folder: &RawPath) -> BTreeSet<String> {
        let mut changed: BTreeSet<_> = survey
            .changes_since(&|path| self.sink.saved_as(&bundle::copy_of(folder, path)))
            .into_iter()
            .collect();
        for (number, (path, nested)) in survey.nested.iter().enumerate() {
            let inner = self.changes_since(nested, &format::nested_folder(folder, number));
            changed.extend(inner.iter().map(|what| format!("in {path}, {what}")));
        }
        changed
    }
}

fn already_exists(out: &Path) -> anyhow::Error {
    hinted(
        format!(
            "{} already exists, and nothing is ever overwritten",
            out.display()
        ),
        "choose a new name with --out",
    )
}

struct ProgressReader<'a, R>(R, &'a dyn Progress);

impl<R: Read> Read for ProgressReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        progress::check(self.1).map_err(io::Error::other)?;
        self.0
            .read(buffer)
            .inspect(|&bytes| self.1.advance(bytes as u64))
    }
}
