//! `git clean`.

use super::Git;
use super::pathspec::Pathspec;
use crate::base::paths::AbsPath;
use crate::facts::reason::GitEffect;
use crate::git::output::{Refusal, cleaned_paths};
use crate::shell::globs::glob;
use crate::shell::state::{ExitStatus, OK};

impl Git<'_, '_> {
    pub(super) fn clean(&mut self) -> ExitStatus {
        let (flags, before) = (self.flags, self.world().clone());
        if self.was_refused(Refusal::Clean)
            || (!flags.has(["-f", "--force", "-i"]) && self.stderr_not_recorded())
        {
            return ExitStatus::Failed;
        }
        let cwd = self.shell.scope.cwd.clone();
        let spec = if flags.operands.is_empty() {
            Pathspec::all_of(&cwd)
        } else {
            self.pathspec(&flags.operands)
        };
        let listed = cleaned_paths(self.output())
            .into_iter()
            .map(|name| self.shell.path(&name));
        let listed: Vec<AbsPath> = listed
            .filter(|path| spec.matches(path) && before.context.in_checkout(path).is_some())
            .collect();
        let list_is_whole = self.output_is_shown() && !self.is_quiet() && self.is_only_run();
        for path in self.candidates(&spec, &before.work, &before.git.index) {
            let is_listed = listed.iter().any(|removed| path.is_within(removed));
            let is_tracked = before
                .is_tracked(&path)
                .filter(|&is_tracked| !(is_tracked && before.may_be_untracked(&path)));
            if before.get(&path).is_absent()
                || (is_tracked == Some(true) && !(is_listed && list_is_whole))
            {
                continue;
            }
            match is_tracked {
                _ if list_is_whole && !is_listed => {}
                _ if list_is_whole => self.shell.world.remove(&path),
                _ if !self.is_cleaned(&path, &spec) => {}
                Some(false) if !flags.has("-x") && before.may_be_ignored(&path) => {
                    let doubt = self.doubt(GitEffect::TookUnlessIgnored);
                    self.shell.world.doubt(&path, &doubt);
                }
                Some(false) if !flags.has(["-i", "--interactive"]) => {
                    self.shell.world.remove(&path)
                }
                _ => {
                    let doubt = self.doubt(GitEffect::RemovedUnlessTracked);
                    self.shell.world.doubt(&path, &doubt);
                }
            }
        }
        if flags.has("-d") || !flags.operands.is_empty() {
            let folders = spec
                .folders()
                .flat_map(|folder| before.folders_in(&folder))
                .filter(|folder| spec.matches(folder) && *folder != cwd);
            let folders: Vec<AbsPath> = folders
                .filter(|folder| flags.has("-x") || !before.is_ignored_folder(folder))
                .collect();
            folders
                .iter()
                .rev()
                .for_each(|folder| self.shell.world.drop_if_empty(folder));
            self.shell.world.drop_emptied_folders(&before);
        }
        self.note_loss(&before);
        OK
    }

    /// Whether this `git clean` takes an untracked file.
    fn is_cleaned(&self, path: &AbsPath, spec: &Pathspec) -> bool {
        let (flags, world) = (self.flags, self.world());
        let is_excluded = flags
            .values(["-e", "--exclude"])
            .into_iter()
            .filter_map(|pattern| glob(pattern.trim_matches('/')))
            .any(|pattern| {
                let mut places = std::iter::once(path.clone()).chain(path.ancestors());
                places.any(|place| {
                    world.context.in_checkout(&place).is_some_and(|relative| {
                        pattern.is_match(relative) || pattern.is_match(place.name())
                    })
                })
            });
        let is_ignored = is_excluded || (!flags.has("-x") && world.is_ignored(path));
        let in_tracked_folder = |folder: AbsPath| {
            spec.folders().any(|start| start == folder)
                || !world.git.index.files_in(&world.context, &folder).is_empty()
        };
        let is_reached = flags.has("-d")
            || !flags.operands.is_empty()
            || path.parent().is_some_and(in_tracked_folder);
        is_reached && is_ignored == flags.has("-X")
    }
}
