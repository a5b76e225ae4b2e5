//! `cp`, `mv` and `install`. They carry whole entries, so what is unknown or doubted stays so.

use std::collections::BTreeSet;

use super::files::{executable_after, last_name, set_executable};
use crate::base::paths::{AbsPath, Platform};
use crate::facts::reason::CommandProblem;
use crate::model::entry::{Body, Entry, Mode};
use crate::model::tree::{HOLE, PathScope};
use crate::model::world::FinalLink;
use crate::shell::flags::Flags;
use crate::shell::state::{Flow, OK, Shell, Status, UNLISTED_FILES};
use crate::shell::streams::Io;

const FAILED: Status = Status::Code(1);

#[derive(Clone, Copy)]
struct Manner {
    moves: bool,
    /// It takes folders, and links as they are.
    recursive: bool,
    /// The target is replaced, mode and all. Otherwise it is written through.
    replaces: bool,
    keeps_mode: bool,
    keeps_existing: bool,
}

impl Shell<'_> {
    pub(super) fn copy(&mut self, name: &str, arguments: &[String], io: &Io) -> Flow {
        let mut flags = Flags::parse(
            arguments,
            if name == "install" {
                "-t -m -o -g"
            } else {
                "-t --target-directory"
            },
        );
        let folder = flags
            .value("-t --target-directory")
            .map(|folder| format!("{folder}/"));
        if name == "install" && flags.has("-d") {
            return self.mkdir(&[&["-p".to_owned()], &flags.operands[..]].concat(), io);
        }
        let Some(target) = folder.or_else(|| flags.operands.pop()) else {
            return Ok(FAILED);
        };
        let mode = (name == "install")
            .then(|| executable_after(flags.value("-m").unwrap_or("755")).flatten());
        let known = "-r -R -a -p -f -n -v -t -m -D --recursive --archive --force --no-clobber --verbose --target-directory";
        if !flags.only(known) || mode == Some(None) {
            let is_folder = self.world.is_folder(&self.file(&target)) == Some(true)
                && !flags.has("-T --parents");
            let inside = |source: &String| {
                if is_folder {
                    format!("{target}/{}", last_name(source))
                } else {
                    target.clone()
                }
            };
            let moved = flags.operands.iter().filter(|_| name == "mv").cloned();
            return self.doubt_operands(
                &flags
                    .operands
                    .iter()
                    .map(inside)
                    .chain(moved)
                    .collect::<Vec<_>>(),
                io,
            );
        }
        self.chatter(&flags, io)?;
        let manner = Manner {
            moves: name == "mv",
            recursive: name == "mv" || flags.has("-r -R -a --recursive --archive"),
            replaces: name != "cp",
            keeps_mode: flags.has("-p -a --archive"),
            keeps_existing: flags.has("-n --no-clobber"),
        };
        if let Some(parent) = self
            .path(&format!("{target}x"))
            .parent()
            .filter(|parent| flags.has("-D") && !parent.contains(HOLE))
        {
            self.make_folders(&parent, false);
        }
        let into = self.is_target_folder(&flags.operands, &target);
        self.for_operands(&flags.operands, io, |shell, source| {
            // BSD's cp takes `folder/` for its contents.
            let is_bsd = shell.world.now.platform == Platform::MacOs && name == "cp";
            let spills = is_bsd && source.ends_with('/') && into;
            let word = if into && !spills {
                format!("{target}/{}", last_name(source))
            } else {
                target.clone()
            };
            let status = shell.transfer(source, &word, manner, io)?;
            let path = shell.file(&word);
            if let Some(Some(executable)) =
                mode.filter(|_| status == OK && shell.entry(&path).exists())
            {
                set_executable(&mut shell.world, &path, executable);
            }
            Ok(status)
        })
    }

    fn is_target_folder(&mut self, sources: &[String], target: &str) -> bool {
        let path = self.file(target);
        let [source] = sources else { return true };
        let source = self.file(source);
        let from_folder = self.world.is_folder(&source) == Some(true);
        match self.world.is_folder(&path) {
            Some(true) => true,
            known if target.ends_with('/') => {
                !from_folder
                    || (known.is_none() && self.world.get(&path).body == Body::NoInformation)
            }
            Some(false) => false,
            // Nothing shows what the name is, so where both readings are likely, both are followed.
            None if !path.extension().is_empty() || path.contains(HOLE) => false,
            None if from_folder => {
                self.world.get(&path).body == Body::NoInformation
                    && self.world.context.in_checkout(&path).is_some()
                    && !self.choose()
            }
            None => !source.extension().is_empty() && !self.choose(),
        }
    }

    fn transfer(&mut self, source: &str, target: &str, manner: Manner, io: &Io) -> Flow {
        if target.starts_with("/dev/") {
            return self.skip(io, false);
        }
        let from = self.world.real_path(
            &self.path(source),
            FinalLink::follow_if(!manner.recursive || source.ends_with(['/', '.'])),
        );
        if from.contains([HOLE, UNLISTED_FILES]) || self.was_refused(source) {
            if manner.moves {
                self.operand(source);
            }
            let doubt = self.new_doubt(CommandProblem::UnknownSource);
            self.doubt_word(target, &doubt);
            return Ok(Status::Unknown);
        }
        let Some(to) = self.operand(target) else {
            let doubt = self.new_doubt(CommandProblem::UnknownDestination);
            manner.moves.then(|| self.doubt_word(source, &doubt));
            return Ok(Status::Unknown);
        };
        let has_folder = to
            .parent()
            .is_some_and(|folder| self.world.is_folder(&folder) != Some(false));
        if from == to && manner.keeps_existing {
            return Ok(Status::Unknown);
        }
        if source.is_empty() || target.is_empty() || from == to || !has_folder {
            return Ok(FAILED);
        }
        if to
            .parent()
            .is_some_and(|folder| self.world.is_folder(&folder).is_none())
            && self.complained_about_folder(target)
        {
            return Ok(FAILED);
        }
        if self.world.is_folder(&from) == Some(true) {
            return Ok(if manner.recursive {
                self.transfer_folder(&from, &to, manner)
            } else {
                FAILED
            });
        }
        let mut entry = if source == "/dev/null" {
            Entry::of(Body::Bytes(Vec::new().into()))
        } else {
            self.world.get(&from)
        };
        if !entry.exists() {
            let mut status = self.found(source, io);
            if !self.decide(&mut status) {
                return Ok(FAILED);
            }
            if manner.recursive && from.extension().is_empty() {
                let doubt = self.new_doubt(CommandProblem::UnseenSource);
                self.world
                    .doubt_scope(&PathScope::all_of(to.clone()), &doubt);
                manner.moves.then(|| self.remove_tree(&from));
                return Ok(OK);
            }
            entry.body = Body::ExistsUnread;
            entry.assumed.mode = true;
        }
        if entry.body == Body::ExistsUnread && entry.doubt.is_none() && entry.fragments.is_none() {
            entry.doubt = Some(self.new_doubt(CommandProblem::UnreadSource));
        }
        Ok(self.transfer_file(&from, entry, &to, manner))
    }

    /// The error names the target as it was written, which may be without the file's name.
    fn complained_about_folder(&self, target: &str) -> bool {
        let folder = target.rsplit_once('/').map_or(target, |(folder, _)| folder);
        [target, &target.replace("//", "/"), folder]
            .iter()
            .any(|word| self.complained_about(word))
    }

    fn transfer_file(
        &mut self,
        from: &AbsPath,
        mut entry: Entry,
        to: &AbsPath,
        manner: Manner,
    ) -> Status {
        let writes_through = !manner.replaces && entry.mode != Mode::Link;
        let to = &self
            .world
            .real_path(to, FinalLink::follow_if(writes_through));
        let old = self.world.get(to);
        // Versions differ on whether leaving a file alone is a failure.
        if manner.keeps_existing
            && (old.exists() || (old.body == Body::NoInformation && !self.choose()))
        {
            return Status::Unknown;
        }
        if self.world.is_folder(to) == Some(true)
            || from == to
            || (old.mode == Mode::Link && writes_through)
        {
            return FAILED;
        }
        if writes_through && !manner.keeps_mode && old.exists() {
            (entry.mode, entry.assumed.mode) = (old.mode, old.assumed.mode);
        }
        if manner.moves {
            self.world.remove(from);
        }
        self.world.change(
            to,
            Entry {
                interpreted: true,
                ..entry
            },
        );
        OK
    }

    fn transfer_folder(&mut self, from: &AbsPath, to: &AbsPath, manner: Manner) -> Status {
        let is_occupied = manner.moves && !self.world.list(to).names.is_empty();
        if self.world.get(to).exists() || is_occupied || (manner.moves && to.is_within(from)) {
            return FAILED;
        }
        let files: Vec<(AbsPath, Entry)> = self
            .world
            .work
            .files_in(&self.world.context, from)
            .into_iter()
            .map(|path| (path.clone(), self.world.get(&path)))
            .collect();
        let mut folders: BTreeSet<AbsPath> = self
            .world
            .folders_in(from)
            .into_iter()
            .chain([from.clone()])
            .collect();
        folders.extend(files.iter().filter_map(|(path, _)| path.parent()));
        let is_whole = !to.is_within(from)
            && folders
                .iter()
                .all(|folder| self.world.list(folder).complete);
        let is_new = manner.moves || self.world.is_folder(to) == Some(false);
        if !is_whole {
            let doubt = self.new_doubt(CommandProblem::PartlyKnownSource);
            self.world
                .doubt_scope(&PathScope::all_of(to.clone()), &doubt);
        }
        self.make_folders(to, is_new && is_whole);
        let moved = |path: &AbsPath| to.join(path.below(from).unwrap_or_default());
        folders
            .iter()
            .for_each(|folder| self.world.make_folder(&moved(folder), false));
        let each = Manner {
            moves: false,
            ..manner
        };
        let status = files.into_iter().fold(OK, |status, (path, entry)| {
            status.and(self.transfer_file(&path, entry, &moved(&path), each))
        });
        if manner.moves {
            self.remove_tree(from);
        }
        status
    }

    /// Its filters and rules are not modelled, so it doubts its target.
    pub(super) fn rsync(&mut self, arguments: &[String], io: &Io) -> Flow {
        let flags = Flags::parse(
            arguments,
            "-e -f --exclude --include --filter --exclude-from --files-from",
        );
        let first = if flags.has("--remove-source-files") {
            0
        } else {
            flags.operands.len().saturating_sub(1)
        };
        let is_local = |word: &&String| !word.contains(':') && !flags.has("-n --dry-run");
        self.doubt_operands(
            &flags.operands[first..]
                .iter()
                .filter(is_local)
                .cloned()
                .collect::<Vec<_>>(),
            io,
        )
    }
}
