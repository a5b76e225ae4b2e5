//! `git apply`.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Git, Location};
use crate::base::patch::{self, FilePatch, Placement};
use crate::base::paths::AbsPath;
use crate::facts::reason::GitEffect;
use crate::git::object::{Id, Kind};
use crate::git::output::{Refusal, unquoted};
use crate::model::entry::{Body, Cause, Doubt, Entry, Mode, Source};
use crate::model::tree::HOLE;
use crate::model::version_id::VersionId;
use crate::shell::state::{ExitStatus, OK, Value};

/// Flags that do not change what a patch that applies does.
const PLAIN_FLAGS: &[&str] = &[
    "-p",
    "-R",
    "--reverse",
    "-v",
    "--verbose",
    "-q",
    "--quiet",
    "--cached",
    "--index",
    "--directory",
    "-3",
    "--3way",
    "--apply",
    "--stat",
    "--summary",
    "--allow-empty",
    "--binary",
    "--whitespace",
    "--unidiff-zero",
];

/// Paths in git's own format start at the top of the checkout, and others at the current folder.
#[derive(Clone, Copy, PartialEq, Eq)]
enum PatchFormat {
    Git,
    Unified,
}

impl Git<'_, '_> {
    pub(super) fn apply(&mut self) -> ExitStatus {
        let is_partial = self.flags.has("--reject") || self.output().contains("with conflicts");
        if !is_partial && self.was_refused(Refusal::Apply) {
            return ExitStatus::Failed;
        }
        let Some(text) = self.patch_text() else {
            return ExitStatus::Failed;
        };
        if text.text.contains(HOLE) && !self.flags.has("--cached") {
            let doubt = self.doubt(GitEffect::PatchUnknown);
            self.doubt_checkout(&doubt);
            return ExitStatus::Unknown;
        }
        let fixes_space = self
            .flags
            .value("--whitespace")
            .is_some_and(|action| action == "fix" || action == "strip");
        let is_unmodelled = is_partial || fixes_space || !self.flags.only(PLAIN_FLAGS);
        let doubt = if is_unmodelled {
            Some(self.doubt(GitEffect::PatchOptionsNotModelled))
        } else {
            text.doubt
        };
        let mut results: BTreeMap<AbsPath, Entry> = BTreeMap::new();
        let mut fits = true;
        for patch in patch::parse(&text.text)
            .into_iter()
            .map(|patch| self.reversed_if_asked(patch))
        {
            fits &= self.apply_to_file(&patch, doubt.as_ref(), &mut results);
        }
        if !fits
            && self.stderr_not_recorded()
            && !self.flags.has(["-3", "--3way"])
            && !is_unmodelled
        {
            return ExitStatus::Failed;
        }
        let before = self.world().clone();
        for (path, entry) in results {
            if !self.flags.has("--cached") {
                self.shell.world.change(&path, entry.clone());
            }
            if self.flags.has(["--cached", "--index", "-3", "--3way"])
                && self.location != Location::Other
            {
                self.set_staged(
                    &path,
                    if self.flags.has("--cached") {
                        Entry {
                            version: VersionId::next(),
                            ..entry
                        }
                    } else {
                        self.world().get(&path)
                    },
                );
            }
        }
        self.shell.world.drop_emptied_folders(&before);
        if is_partial { ExitStatus::Unknown } else { OK }
    }

    /// `None` if a patch file is not there.
    fn patch_text(&mut self) -> Option<Value> {
        let standard_input = ["-".to_owned()];
        let mut whole = Value::default();
        for word in if self.flags.operands.is_empty() {
            &standard_input[..]
        } else {
            &self.flags.operands
        } {
            let part = if word == "-" {
                self.io.input.take()
            } else {
                self.shell.read_file(word)?
            }
            .into_value();
            whole.text += &part.text;
            whole.doubt = whole
                .doubt
                .filter(|doubt| doubt.cause != Cause::OwnDiff || part.doubt.is_none())
                .or(part.doubt);
        }
        Some(whole)
    }

    fn reversed_if_asked(&self, patch: FilePatch) -> FilePatch {
        if !self.flags.has(["-R", "--reverse"]) {
            return patch;
        }
        let hunks = patch.hunks.iter().map(|hunk| hunk.reversed()).collect();
        let executable = patch
            .executable
            .filter(|_| patch.old.is_some())
            .map(|executable| !executable);
        FilePatch {
            old: patch.new,
            new: patch.old,
            hunks,
            blobs: patch.blobs.map(|(old, new)| (new, old)),
            executable,
            incomplete: patch.incomplete,
        }
    }

    /// The file that a name in a patch means. `None` if it is outside the current folder, since git
    /// skips those.
    fn patched_path(&self, name: &str, format: PatchFormat) -> Option<AbsPath> {
        let strip = self
            .flags
            .value("-p")
            .and_then(|number| number.parse().ok())
            .unwrap_or(1);
        let name = unquoted(name);
        let name = name.splitn(strip + 1, '/').last()?;
        let (cwd, top) = (&self.shell.scope.cwd, &self.world().context.top);
        let root = if format == PatchFormat::Git && self.location == Location::Ours {
            top
        } else {
            cwd
        };
        let path = root
            .join(self.flags.value("--directory").unwrap_or_default())
            .join(name);
        (path.is_within(cwd) && !path.contains(HOLE)).then_some(path)
    }

    /// Adds what one file's patch makes to `results`. False if the patch surely does not fit.
    fn apply_to_file(
        &self,
        patch: &FilePatch,
        doubt: Option<&Arc<Doubt>>,
        results: &mut BTreeMap<AbsPath, Entry>,
    ) -> bool {
        let is_from_git = patch.blobs.is_some()
            || patch.hunks.is_empty()
            || self.shell.record.text.contains("diff --git");
        let format = if is_from_git {
            PatchFormat::Git
        } else {
            PatchFormat::Unified
        };
        let [from, to] =
            [&patch.old, &patch.new].map(|name| self.patched_path(name.as_ref()?, format));
        // Only git's own headers rename: `--- a/x.orig` and `+++ b/x` both mean `x`.
        let from = if is_from_git || from.is_none() {
            from
        } else {
            to.clone().or(from)
        };
        let current = |path: &AbsPath| {
            results.get(path).cloned().unwrap_or_else(|| {
                if self.flags.has("--cached") {
                    self.staged(path)
                } else {
                    self.world().get(path)
                }
            })
        };
        let old = from
            .as_ref()
            .map_or_else(|| Entry::of(Body::Bytes(Vec::new().into())), current);
        let placement = if self.flags.has("--unidiff-zero") {
            Placement::Nearest
        } else {
            Placement::Anchored
        };
        let bytes = old
            .bytes()
            .filter(|_| !patch.incomplete)
            .and_then(|bytes| patch::apply(bytes, &patch.hunks, placement));
        let is_taken = from.is_none()
            && to
                .as_ref()
                .is_some_and(|path| current(path).sure_bytes().is_some());
        let fits = !is_taken
            && old.body != Body::Absent
            && (bytes.is_some() || old.sure_bytes().is_none() || patch.incomplete);
        let is_proven = patch
            .blobs
            .as_ref()
            .zip(bytes.as_ref())
            .is_some_and(|((_, id), bytes)| {
                id.len() >= 7
                    && Id::of(self.world().context.format(), Kind::Blob, bytes).starts_with(id)
            });
        let mut new = match bytes {
            Some(bytes) if patch.hunks.is_empty() && from.is_some() => Entry {
                body: Body::Bytes(bytes.into()),
                ..old
            },
            Some(bytes) => Entry {
                body: Body::Bytes(bytes.into()),
                fragments: None,
                source: if from.is_some() {
                    old.source
                } else {
                    Source::Shell
                },
                ..old
            },
            None if old.bytes().is_some() && from.is_some() => {
                old.doubted(&self.doubt(GitEffect::PatchDidNotApply))
            }
            None => Entry {
                body: Body::ExistsUnread,
                ..old.doubted(&self.doubt(GitEffect::PatchedUnreadFile))
            },
        };
        new.mode = patch.executable.map_or(new.mode, Mode::executable_if);
        new.interpreted = true;
        // Our diff may split its hunks differently from git's. That is harmless if the result has
        // the blob id that the patch names, or if no hunk matters.
        let doubt = doubt.filter(|doubt| {
            doubt.cause != Cause::OwnDiff || !(is_proven || patch.hunks.is_empty() || to.is_none())
        });
        let doubt = doubt.map(|doubt| {
            if doubt.cause == Cause::OwnDiff {
                self.doubt(GitEffect::AppliedDiffElsewhere)
            } else {
                doubt.clone()
            }
        });
        if let Some(from) = from.filter(|from| Some(from) != to.as_ref()) {
            let kept = doubt
                .as_ref()
                .or(new
                    .doubt
                    .as_ref()
                    .filter(|_| patch.incomplete && to.is_some()))
                .map(|doubt| current(&from).doubted(doubt));
            results.insert(from, kept.unwrap_or_else(|| Entry::of(Body::Absent)));
        }
        results.extend(to.map(|to| {
            (
                to,
                doubt.map_or_else(|| new.clone(), |doubt| new.doubted(&doubt)),
            )
        }));
        fits
    }
}
