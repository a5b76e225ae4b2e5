//! `git rm`.

use super::Git;
use crate::base::paths::AbsPath;
use crate::facts::reason::GitEffect;
use crate::git::output::{Refusal, removed_files};
use crate::model::entry::{Body, Entry};
use crate::model::version_id::VersionId;
use crate::shell::state::{ExitStatus, OK};

impl Git<'_, '_> {
    pub(super) fn remove_files(&mut self) -> ExitStatus {
        let (flags, words) = (self.flags, &self.flags.operands);
        let spec = self.pathspec(words);
        let (world, only_staged) = (self.world(), flags.has("--cached"));
        let mut paths = self.files_matching(&spec, &world.git.index);
        let on_disk = self.files_matching(&spec, &world.work).into_iter();
        let named = spec
            .named()
            .filter(|path| world.is_folder(path) != Some(true))
            .cloned();
        paths.extend(
            on_disk
                .chain(named)
                .filter(|path| world.is_tracked(path).is_none()),
        );
        let head = world.head_tree();
        let has_changes = |path: &AbsPath| {
            let (work, staged) = (world.get(path), self.staged(path));
            let differences = [
                !work.same_as(&staged),
                !staged.same_as(&self.entry_in(&head, path)),
            ];
            work.sure_bytes().is_some()
                && if only_staged {
                    differences == [true; 2]
                } else {
                    differences.contains(&true)
                }
        };
        let names_a_folder =
            !flags.has("-r") && spec.named().any(|path| world.is_folder(path) == Some(true));
        let lacks_one =
            !flags.has("--ignore-unmatch") && self.matches_nothing(words, &[&world.git.index]);
        let would_fail = lacks_one
            || names_a_folder
            || (!flags.has(["-f", "--force"]) && paths.iter().any(has_changes));
        let listed: Vec<AbsPath> = removed_files(self.output())
            .into_iter()
            .map(|name| world.context.top.join(name))
            .collect();
        let seems_to_fail = would_fail
            && self.stderr_not_recorded()
            && !listed.iter().any(|path| spec.matches(path));
        let is_unsure = paths.iter().any(|path| {
            self.staged(path)
                .doubt
                .or(self.entry_in(&head, path).doubt)
                .is_some()
        });
        let said_nothing = listed.is_empty() && !flags.has("--ignore-unmatch");
        let may_be_untracked = |path: &AbsPath| {
            world.is_tracked(path).is_none() && world.is_folder(path) != Some(true)
        };
        let may_fail = said_nothing && spec.named().any(may_be_untracked);
        if (said_nothing
            && self.output_is_shown()
            && self.stderr_not_recorded()
            && !self.is_quiet())
            || self.was_refused(Refusal::Remove)
            || (may_fail && !seems_to_fail && self.failed_unseen())
            || (seems_to_fail && !(is_unsure && self.shell.choose()))
        {
            return ExitStatus::Failed;
        }
        let before = self.world().clone();
        paths.extend(listed.iter().filter(|path| spec.matches(path)).cloned());
        for path in &paths {
            let is_named =
                spec.named().any(|named| named == path) && !flags.has("--ignore-unmatch");
            if before.is_tracked(path) == Some(true) || is_named || listed.contains(path) {
                let gone = Entry {
                    version: VersionId::next(),
                    ..Entry::of(Body::Absent)
                };
                if !only_staged {
                    self.shell.world.set(path, gone.clone());
                }
                self.set_staged(path, gone);
            } else if !only_staged && (listed.is_empty() || !self.output_is_shown()) {
                let doubt = self.doubt(GitEffect::RemovedIfTracked);
                self.shell.world.doubt(path, &doubt);
            }
        }
        self.shell.world.drop_emptied_folders(&before);
        self.note_loss(&before);
        OK
    }
}
