//! `git mv`.

use super::{Git, Location};
use crate::base::paths::AbsPath;
use crate::facts::reason::GitEffect;
use crate::git::output::{Refusal, unmoved_paths};
use crate::model::entry::{Body, Entry};
use crate::model::folders::FolderAge;
use crate::model::tree::HOLE;
use crate::model::version_id::VersionId;
use crate::shell::state::{ExitStatus, OK, UNLISTED_FILES};

impl Git<'_, '_> {
    pub(super) fn move_files(&mut self) -> ExitStatus {
        let Some((target, sources)) = self.flags.operands.split_last() else {
            return ExitStatus::Failed;
        };
        let sources: Vec<&String> = sources
            .iter()
            .filter(|word| !word.contains(UNLISTED_FILES))
            .collect();
        if self.flags.operands.iter().any(|word| word.contains(HOLE))
            || self.shell.scope.cwd.contains(HOLE)
        {
            let doubt = self.doubt(GitEffect::MovedUnknownPaths);
            self.flags
                .operands
                .iter()
                .for_each(|word| self.shell.doubt_word(word, &doubt));
            return ExitStatus::Unknown;
        }
        let locate = |word: &str| self.world().follow_parent_links(&self.shell.path(word));
        let (destination, sources): (AbsPath, Vec<AbsPath>) = (
            locate(target),
            sources.into_iter().map(|word| locate(word)).collect(),
        );
        let respelled = match &sources[..] {
            [source] => self.world().respelling(source, &self.shell.path(target)),
            _ => None,
        };
        let destination = respelled.clone().unwrap_or(destination);
        let into_folder = match self.world().is_folder(&destination) {
            _ if respelled.is_some() => false,
            Some(is_folder) => is_folder,
            None if sources.len() > 1 || target.ends_with('/') => true,
            // A destination without the source's extension may be a folder, so both are tried.
            None => {
                let loses_extension = destination.extension().is_empty()
                    && sources.iter().any(|source| !source.extension().is_empty());
                loses_extension
                    && self.world().get(&destination).body == Body::NoInformation
                    && self.shell.choose()
            }
        };
        let moves: Vec<(AbsPath, AbsPath)> = sources
            .into_iter()
            .map(|source| {
                let to = if into_folder {
                    destination.join(source.name())
                } else {
                    destination.clone()
                };
                (source, to)
            })
            .collect();
        if self.move_was_refused(&moves) {
            return ExitStatus::Failed;
        }
        let before = self.world().clone();
        moves.iter().for_each(|(from, to)| self.move_one(from, to));
        let (what, replaced) = (self.shell.shown(), moves.into_iter().map(|(_, to)| to));
        self.shell.world.note_loss(&what, &before, replaced);
        OK
    }

    fn move_was_refused(&mut self, moves: &[(AbsPath, AbsPath)]) -> bool {
        let world = self.world();
        let named = unmoved_paths(self.output());
        let is_impossible = |(from, to): &(AbsPath, AbsPath)| {
            let is_untracked =
                self.location == Location::Ours && world.is_tracked(from) == Some(false);
            let lacks_source = world.is_folder(from) == Some(false)
                && (world.get(from).is_absent() || is_untracked);
            let lacks_folder = to
                .parent()
                .is_some_and(|folder| world.is_folder(&folder) == Some(false));
            lacks_source
                || lacks_folder
                || (world.get(to).exists() && !self.flags.has(["-f", "--force"]))
        };
        let is_named = moves
            .iter()
            .any(|(from, _)| named.iter().any(|name| from.ends_with(&format!("/{name}"))));
        let is_expected =
            (self.stderr_not_recorded() || self.flags.has("-k")) && moves.iter().any(is_impossible);
        is_named || is_expected || self.was_refused(Refusal::Move)
    }

    fn move_one(&mut self, from: &AbsPath, to: &AbsPath) {
        let before = self.world().clone();
        let is_folder = before.is_folder(from) == Some(true);
        let mut files = before.work.files_in(&before.context, from);
        files.extend((!is_folder).then(|| from.clone()));
        for path in files {
            let (target, mut work, staged) = (
                to.join(path.below(from).unwrap_or_default()),
                before.get(&path),
                self.staged(&path),
            );
            let was_staged = work.same_as(&staged)
                || (staged.body == Body::NoInformation && work.version.is_original());
            if !work.exists() {
                work = Entry {
                    doubt: Some(self.doubt(GitEffect::MovedUnreadFile)),
                    ..Entry::of(Body::ExistsUnread)
                };
            }
            self.shell.world.change(
                &target,
                Entry {
                    interpreted: true,
                    ..work
                },
            );
            self.shell.world.remove(&path);
            if self.location != Location::Other
                && (!is_folder || before.is_tracked(&path) != Some(false))
            {
                let staged = match staged {
                    _ if was_staged => self.world().get(&target),
                    _ if staged.exists() => Entry {
                        version: VersionId::next(),
                        ..staged
                    },
                    _ => Entry {
                        version: VersionId::next(),
                        ..Entry::of(Body::ExistsUnread)
                    },
                };
                self.set_staged(&target, staged);
                self.set_staged(&path, self.world().get(&path));
            }
        }
        if is_folder {
            self.shell.world.remove_folder(from);
            self.shell.world.make_folder(to, FolderAge::MayHaveExisted);
        }
    }
}
