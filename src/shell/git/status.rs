//! What `git status` proves by leaving a file out.

use std::sync::Arc;

use chrono::TimeDelta;

use super::Git;
use crate::base::paths::AbsPath;
use crate::facts::reason::GitEffect;
use crate::git::output::{Message, modified_files};
use crate::model::entry::{Doubt, Entry};
use crate::model::hints::Hint;
use crate::model::tree::PendingDoubt;

/// Only doubts younger than this are cleared. Given more time, the user may have committed the
/// change unseen, which also makes the file look clean.
const RECENT: TimeDelta = TimeDelta::minutes(15);

impl Git<'_, '_> {
    /// Clears the doubt on each file that a command may have changed, if `git status` does not list
    /// it. Such a file still equals its staged version.
    pub(super) fn clear_what_status_omits(&mut self) {
        if !self.status_names_all() {
            return;
        }
        self.doubt_staged_versions_of_clean_files();
        let (world, output) = (self.world(), self.output());
        let is_recent =
            |doubt: &Doubt| doubt.reason.names_a_command() && world.now.time - doubt.time <= RECENT;
        let is_omitted = |path: &AbsPath| {
            world
                .context
                .in_checkout(path)
                .is_some_and(|name| name.is_ascii() && !names_path(output, name))
        };
        let cleared = |(path, work): (&AbsPath, &Entry)| {
            let staged = work
                .doubt
                .as_deref()
                .filter(|doubt| is_recent(doubt) && is_omitted(path))
                .map(|_| self.staged(path))?;
            let is_same = staged.sure_bytes().is_some()
                && staged.body == work.body
                && staged.mode == work.mode;
            is_same.then(|| {
                (
                    path.clone(),
                    Entry {
                        doubt: None,
                        fragments: None,
                        version: staged.version,
                        ..work.clone()
                    },
                )
            })
        };
        let cleared: Vec<(AbsPath, Entry)> = world
            .work
            .changes_in(&world.context.top)
            .filter_map(cleared)
            .collect();
        let is_lifted = |pending: &PendingDoubt| {
            let is_staged = world
                .git
                .index
                .pending_doubts
                .iter()
                .any(|other| other.doubt.version == pending.doubt.version);
            !pending.scope.creates
                && is_recent(&pending.doubt)
                && pending.scope.folder().is_within(&world.context.top)
                && !is_staged
        };
        let kept: Vec<PendingDoubt> = world
            .work
            .pending_doubts
            .iter()
            .filter(|pending| !is_lifted(pending))
            .cloned()
            .collect();
        // The files that it lists stay in doubt, so they get their own copy of the pending doubt.
        let named = modified_files(output)
            .into_iter()
            .map(|name| world.context.top.join(&name));
        let named: Vec<(AbsPath, Entry)> = named
            .map(|path| (path.clone(), world.get(&path)))
            .filter(|(path, entry)| entry.doubt.is_some() && !world.work.changes.contains_key(path))
            .collect();
        self.shell.world.work.pending_doubts = Arc::new(kept);
        cleared
            .into_iter()
            .chain(named)
            .for_each(|(path, entry)| self.shell.world.set(&path, entry));
    }

    /// Even a part of a status shows that the files which it names have changed.
    pub(super) fn single_out_what_status_names(&mut self) {
        for name in modified_files(self.output()) {
            let path = self.world().context.top.join(&name);
            let world = &mut self.shell.world;
            let (entry, committed) = (
                world.get(&path),
                world.head_tree().get(&world.context, &path),
            );
            if entry.doubted_in_bulk && entry.bytes().is_some() && entry.body == committed.body {
                world.note_hint(&path, &entry, Hint::Differs);
            }
            world.single_out(&path);
        }
    }

    /// A changed file that git calls clean was committed or reverted by hand. So the index may hold
    /// it, and a later restore may not bring back the old version.
    fn doubt_staged_versions_of_clean_files(&mut self) {
        let world = self.world();
        let mut paths = world.work.differences(&world.git.index, &world.context);
        paths.retain(|path| {
            let (work, staged) = (world.get(path), self.staged(path));
            work.version.is_changed()
                && work.sure_bytes().is_some()
                && staged.sure_bytes().is_some()
                && work.body != staged.body
                && path.is_ascii()
                && !self.output().contains(path.name())
        });
        let doubt = self.doubt(GitEffect::ShowedNoChange);
        for path in &paths {
            self.set_staged(path, self.staged(path).doubted(&doubt));
        }
    }

    /// Whether the record holds all that this `git status` printed, and no other one's lines.
    fn status_names_all(&self) -> bool {
        let is_plain = self.flags.operands.is_empty()
            && self.flags.only([
                "-s",
                "--short",
                "--porcelain",
                "-b",
                "--branch",
                "-u",
                "-a",
                "-l",
                "-n",
                "-o",
                "--untracked-files",
            ]);
        let has_run = Message::Status.is_in(self.output());
        let is_sure = has_run
            && !self.shell.control.is_unsure()
            && !self.output().contains("fatal: ")
            && !self.output().contains('\x1b');
        is_plain
            && is_sure
            && self.flags.value("--porcelain") != Some("v2")
            && self.output_is_shown()
            && self.is_only_run()
    }
}

/// Whether `output` has this path, other than as the end of a longer one.
fn names_path(output: &str, name: &str) -> bool {
    let is_in_path = |c: char| c.is_alphanumeric() || "/._-".contains(c);
    let mut places = output.match_indices(name);
    places.any(|(at, _)| !output[..at].ends_with(is_in_path))
}
