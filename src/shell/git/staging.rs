//! `git add` and `git update-index`.

use super::Git;
use super::pathspec::Pathspec;
use crate::base::paths::AbsPath;
use crate::facts::reason::GitEffect;
use crate::git::output::Refusal;
use crate::model::entry::{Body, Entry, Mode};
use crate::model::tree::Tree;
use crate::model::version_id::VersionId;
use crate::shell::state::{ExitStatus, OK};

/// Which files that the index lacks are added to it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Untracked {
    None,
    NotIgnored,
    All,
}

impl Git<'_, '_> {
    pub(super) fn add(&mut self) -> ExitStatus {
        let (flags, words) = (self.flags, &self.flags.operands);
        let refused = self.was_refused(Refusal::Add);
        if refused
            || (self.stderr_not_recorded()
                && self.matches_nothing(words, &[&self.world().work, &self.world().git.index])
                && !self.shell.choose())
        {
            return ExitStatus::Failed;
        }
        if words.is_empty()
            && !flags.has([
                "-A",
                "--all",
                "-u",
                "--update",
                "-p",
                "--patch",
                "-i",
                "--pathspec-from-file",
            ])
        {
            return OK;
        }
        let spec = self.pathspec_or_all(words);
        let untracked = match () {
            () if flags.has(["-u", "--update", "-p", "--patch", "--renormalize"]) => {
                Untracked::None
            }
            () if flags.has(["-f", "--force"]) => Untracked::All,
            () => Untracked::NotIgnored,
        };
        let before = self.world().git.index.clone();
        let complained = self.output().contains("The following paths are ignored");
        let mut status = OK;
        for path in spec.named().filter(|_| untracked != Untracked::None) {
            let is_listed = |line: &str| {
                !line.is_empty()
                    && path.is_within(&self.world().context.top.join(line))
                    && !line.contains(": ")
            };
            let is_ignored = match self.world().is_folder(path) {
                Some(true) => self.world().is_ignored_folder(path),
                _ => self.world().is_ignored(path),
            } && self.world().is_tracked(path) != Some(true);
            if untracked != Untracked::All
                && (complained && self.output().lines().any(is_listed)
                    || is_ignored && self.stderr_not_recorded())
            {
                status = ExitStatus::Code(1);
            } else {
                self.add_named(path);
            }
        }
        let refused: Vec<&AbsPath> = spec
            .named()
            .filter(|path| status != OK && !self.staged(path).exists())
            .collect();
        let mut index = self.staged_from_disk(self.world().git.index.clone(), &spec, untracked);
        for path in refused {
            index.changes.remove_mut(path);
        }
        self.shell.world.git.index = index;
        let stages_in_part = flags.has([
            "-p",
            "--patch",
            "-i",
            "--interactive",
            "-e",
            "--edit",
            "-N",
            "--intent-to-add",
            "--pathspec-from-file",
            "--no-all",
            "--ignore-removal",
        ]);
        if stages_in_part {
            let doubt = self.doubt(GitEffect::StagedInPart);
            for path in self
                .world()
                .git
                .index
                .differences(&before, &self.world().context)
            {
                self.set_staged(&path, self.staged(&path).doubted(&doubt));
            }
        }
        self.change_staged_mode(&spec);
        self.check_staged_totals();
        status
    }

    /// Git accepted this path, so the file exists and is not ignored, whatever the model said.
    fn add_named(&mut self, path: &AbsPath) {
        let (world, work) = (self.world(), self.world().get(path));
        if work.exists()
            && world.context.in_checkout(path).is_some()
            && !world.is_in_other_repository(path)
        {
            self.set_staged(path, work);
        } else if work.body == Body::NotInGit
            && !self.staged(path).exists()
            && world.is_folder(path).is_none()
            && !path.extension().is_empty()
        {
            self.shell.world.set(path, Entry::of(Body::ExistsUnread));
        }
    }

    /// `index` with the matching files as they are on the disk.
    pub(super) fn staged_from_disk(
        &self,
        mut index: Tree,
        spec: &Pathspec,
        untracked: Untracked,
    ) -> Tree {
        let world = self.world();
        let is_staged = |work: &Entry, staged: &Entry| {
            let knowledge = |it: &Entry| (it.source, it.assumed, it.interpreted, it.confirmed);
            work.is_same_sure_version(staged) && knowledge(work) == knowledge(staged)
        };
        for path in self.candidates_unless(spec, &world.work, &index, is_staged) {
            let mut work = world.get(&path);
            let is_wanted = untracked == Untracked::All
                || (untracked == Untracked::NotIgnored && !world.is_ignored(&path));
            let is_likely_ignored =
                work.exists() && world.is_often_ignored(&path) && world.may_be_ignored(&path);
            match world.is_tracked(&path) {
                Some(true) => {}
                // It keeps its version, as below.
                _ if is_wanted && untracked == Untracked::NotIgnored && is_likely_ignored => {
                    work.doubt = work
                        .doubt
                        .or_else(|| Some(self.doubt(GitEffect::TookUnlessIgnored)));
                }
                _ if is_wanted => {}
                // It keeps its version: only its place in the index is in doubt, not its content.
                None if work.doubt.is_none() && work.exists() => {
                    work.doubt = Some(self.doubt(GitEffect::StagedIfTracked))
                }
                None => {}
                Some(false) => continue,
            }
            index.changes.insert_mut(
                path,
                if work.is_absent() {
                    Entry {
                        body: Body::Absent,
                        ..work
                    }
                } else {
                    work
                },
            );
        }
        for pending in world
            .work
            .pending_doubts
            .iter()
            .flat_map(|pending| spec.parts_of(pending))
        {
            if !index
                .pending_doubts
                .iter()
                .any(|own| own.scope == pending.scope && own.doubt.version == pending.doubt.version)
            {
                index.add_pending_doubt(pending);
            }
        }
        index
    }

    fn change_staged_mode(&mut self, spec: &Pathspec) {
        let Some(mode) = self
            .flags
            .value("--chmod")
            .map(|change| Mode::executable_if(change == "+x"))
        else {
            return;
        };
        for path in self.files_matching(spec, &self.world().git.index) {
            let staged = self.staged(&path);
            if staged.mode != mode && staged.mode != Mode::Link {
                self.set_staged(
                    &path,
                    Entry {
                        mode,
                        version: VersionId::next(),
                        ..staged
                    },
                );
            }
        }
    }

    pub(super) fn update_index(&mut self) -> ExitStatus {
        let spec = self.pathspec(&self.flags.operands);
        if self.flags.only(["--chmod", "--add", "--remove"]) {
            let untracked = if self.flags.has("--add") {
                Untracked::All
            } else {
                Untracked::None
            };
            self.shell.world.git.index =
                self.staged_from_disk(self.world().git.index.clone(), &spec, untracked);
            self.change_staged_mode(&spec);
        } else if !self.flags.only(["--refresh", "--really-refresh", "-q"]) {
            // `--assume-unchanged` and the like change what later commands stage and restore.
            let doubt = self.doubt(GitEffect::ChangedIndexFlags);
            spec.named()
                .for_each(|path| self.set_staged(path, self.staged(path).doubted(&doubt)));
        }
        ExitStatus::Unknown
    }
}
