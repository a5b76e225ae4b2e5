//! `git add`, `git rm`, `git mv` and `git update-index`.

use super::pathspec::Pathspec;
use super::{Git, Place};
use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::model::entry::{Body, Entry, Mode};
use crate::model::tree::{HOLE, Tree};
use crate::model::version_id::VersionId;
use crate::shell::state::{OK, Status, UNLISTED_FILES};

/// Which files that the index lacks are added to it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Untracked {
    None,
    NotIgnored,
    All,
}

impl Git<'_, '_> {
    pub(super) fn add(&mut self) -> Status {
        let (flags, words) = (self.flags, &self.flags.operands);
        let refused = self.was_refused(pattern!(
            r"^fatal: (?:pathspec |adding files failed|.* is outside repository|.* is beyond a symbolic link)"
        ));
        if refused
            || (self.stderr_not_recorded()
                && self.matches_nothing(words, &[&self.world().work, &self.world().git.index])
                && !self.shell.choose())
        {
            return Status::Failed;
        }
        if words.is_empty() && !flags.has("-A --all -u --update -p --patch -i --pathspec-from-file")
        {
            return OK;
        }
        let spec = self.pathspec_or_all(words);
        let untracked = match () {
            () if flags.has("-u --update -p --patch --renormalize") => Untracked::None,
            () if flags.has("-f --force") => Untracked::All,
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
                status = Status::Code(1);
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
        if flags.has(
            "-p --patch -i --interactive -e --edit -N --intent-to-add --pathspec-from-file --no-all --ignore-removal",
        ) {
            let doubt = self.doubt("staged some of it, and what is not known");
            for path in self.world().git.index.differences(&before, &self.world().context) {
                self.set_staged(&path, self.staged(&path).doubted(&doubt));
            }
        }
        self.change_staged_mode(&spec);
        status
    }

    /// Git took this path, so it is there and not ignored, whatever we believed.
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
        for path in self.candidates(spec, &world.work, &index) {
            let mut work = world.get(&path);
            let is_wanted = untracked == Untracked::All
                || (untracked == Untracked::NotIgnored && !world.is_ignored(&path));
            match world.is_tracked(&path) {
                Some(true) => {}
                _ if is_wanted => {}
                // The same revision, since the file itself is not in question.
                None if work.doubt.is_none() && work.exists() => {
                    work.doubt = Some(self.doubt("staged it only if git already tracked it"))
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

    pub(super) fn update_index(&mut self) -> Status {
        let spec = self.pathspec(&self.flags.operands);
        if self.flags.only("--chmod --add --remove") {
            let untracked = if self.flags.has("--add") {
                Untracked::All
            } else {
                Untracked::None
            };
            self.shell.world.git.index =
                self.staged_from_disk(self.world().git.index.clone(), &spec, untracked);
            self.change_staged_mode(&spec);
        } else if !self.flags.only("--refresh --really-refresh -q") {
            // `--assume-unchanged` and the like change what later commands stage and restore.
            let doubt = self.doubt("changed how git treats it");
            spec.named()
                .for_each(|path| self.set_staged(path, self.staged(path).doubted(&doubt)));
        }
        Status::Unknown
    }

    pub(super) fn remove_files(&mut self) -> Status {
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
            || (!flags.has("-f --force") && paths.iter().any(has_changes));
        let refusals =
            pattern!(r"^fatal: (?:pathspec |not removing |git rm)|^error: the following files? ha");
        let listed: Vec<AbsPath> = pattern!(r"(?m)^rm '(.+)'$")
            .captures_iter(self.output())
            .map(|found| world.context.top.join(&found[1]))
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
        if self.was_refused(refusals) || (seems_to_fail && !(is_unsure && self.shell.choose())) {
            return Status::Failed;
        }
        let before = self.world().clone();
        paths.extend(listed.iter().filter(|path| spec.matches(path)).cloned());
        for path in &paths {
            let is_named =
                spec.named().any(|named| named == path) && !flags.has("--ignore-unmatch");
            if before.is_tracked(path) == Some(true) || is_named || listed.contains(path) {
                self.take_away(path, !only_staged);
            } else if !only_staged && (listed.is_empty() || !self.output_is_shown()) {
                let doubt = self.doubt("removed it if git tracked it");
                self.shell.world.doubt(path, &doubt);
            }
        }
        self.shell.world.drop_emptied_folders(&before);
        self.note_loss(&before);
        OK
    }

    /// Takes a file out of the index, and perhaps off the disk.
    fn take_away(&mut self, path: &AbsPath, from_disk: bool) {
        let gone = Entry {
            version: VersionId::next(),
            ..Entry::of(Body::Absent)
        };
        if from_disk {
            self.shell.world.set(path, gone.clone());
        }
        self.set_staged(path, gone);
    }

    pub(super) fn move_files(&mut self) -> Status {
        let Some((target, sources)) = self.flags.operands.split_last() else {
            return Status::Failed;
        };
        let sources: Vec<&String> = sources
            .iter()
            .filter(|word| !word.contains(UNLISTED_FILES))
            .collect();
        if self.flags.operands.iter().any(|word| word.contains(HOLE))
            || self.shell.scope.cwd.contains(HOLE)
        {
            let doubt = self.doubt("moved files whose names are not known");
            self.flags
                .operands
                .iter()
                .for_each(|word| self.shell.doubt_word(word, &doubt));
            return Status::Unknown;
        }
        let locate = |word: &str| self.world().follow_parent_links(&self.shell.path(word));
        let (destination, sources): (AbsPath, Vec<AbsPath>) = (
            locate(target),
            sources.into_iter().map(|word| locate(word)).collect(),
        );
        let into_folder = match self.world().is_folder(&destination) {
            Some(is_folder) => is_folder,
            None if sources.len() > 1 || target.ends_with('/') => true,
            // A file that keeps no extension is more likely to go into a folder, unless git's tree shows there is none.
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
                (
                    if into_folder {
                        destination.join(source.name())
                    } else {
                        destination.clone()
                    },
                    source,
                )
            })
            .map(|(to, from)| (from, to))
            .collect();
        if self.move_was_refused(&moves) {
            return Status::Failed;
        }
        let before = self.world().clone();
        moves.iter().for_each(|(from, to)| self.move_one(from, to));
        let (what, replaced) = (self.shell.shown(), moves.into_iter().map(|(_, to)| to));
        self.shell.world.note_loss(&what, &before, replaced);
        OK
    }

    fn move_was_refused(&mut self, moves: &[(AbsPath, AbsPath)]) -> bool {
        let world = self.world();
        let complaints =
            pattern!(r"(?m)^fatal: (?:.*, source=(.+), destination=|renaming '(.+)' failed)")
                .captures_iter(self.output());
        let named: Vec<&str> = complaints
            .filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str()))
            .collect();
        let is_impossible = |(from, to): &(AbsPath, AbsPath)| {
            let is_untracked = self.place == Place::Ours && world.is_tracked(from) == Some(false);
            let lacks_source = world.is_folder(from) == Some(false)
                && (world.get(from).is_absent() || is_untracked);
            let lacks_folder = to
                .parent()
                .is_some_and(|folder| world.is_folder(&folder) == Some(false));
            lacks_source
                || lacks_folder
                || (world.get(to).exists() && !self.flags.has("-f --force"))
        };
        let is_named = moves
            .iter()
            .any(|(from, _)| named.iter().any(|name| from.ends_with(&format!("/{name}"))));
        let is_expected =
            (self.stderr_not_recorded() || self.flags.has("-k")) && moves.iter().any(is_impossible);
        is_named
            || is_expected
            || self.was_refused(pattern!(r"^fatal: destination '.*' is not a directory"))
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
                    doubt: Some(self.doubt("moved it here, and its content was never shown")),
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
            if self.place != Place::Other && (!is_folder || before.is_tracked(&path) != Some(false))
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
            self.shell.world.make_folder(to, false);
        }
    }
}
