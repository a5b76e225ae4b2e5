//! Tools that make, remove and mark files without reading them.

use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::facts::reason::CommandProblem;
use crate::model::entry::{Body, Entry, Mode, Source};
use crate::model::tree::HOLE;
use crate::model::world::FinalLink;
use crate::model::world::World;
use crate::shell::flags::Flags;
use crate::shell::state::{Flow, GUESS, OK, Shell, Status, UNLISTED_FILES, is_marked};
use crate::shell::streams::{Io, Stream};

const FAILED: Status = Status::Code(1);

impl Shell<'_> {
    /// The path that a tool acts on, without following a last link. `None`, with a doubt, if it is not known.
    pub(super) fn operand(&mut self, word: &str) -> Option<AbsPath> {
        let path = self.path(word);
        if path.contains([HOLE, UNLISTED_FILES]) || self.was_refused(word) {
            let doubt = self.new_doubt(CommandProblem::MayHaveChanged);
            self.doubt_word(word, &doubt);
            return None;
        }
        Some(self.world.real_path(
            &path,
            FinalLink::follow_if(word.ends_with('/') || word.ends_with("/.")),
        ))
    }

    pub(super) fn chatter(&mut self, flags: &Flags, io: &Io) -> Flow<()> {
        if flags.has("-v --verbose") {
            self.write(&io.output, Stream::hole())
        } else {
            Ok(())
        }
    }

    pub(super) fn rm(&mut self, arguments: &[String], io: &Io) -> Flow {
        let flags = Flags::parse(arguments, "");
        if !flags.only("-r -R -f -v --recursive --force --verbose") {
            return self.doubt_operands(&flags.operands, io);
        }
        self.chatter(&flags, io)?;
        let (recursive, forced) = (flags.has("-r -R --recursive"), flags.has("-f --force"));
        let before = self.world.clone();
        let status = self.for_operands(&flags.operands, io, |shell, word| {
            if word.is_empty() || pattern!(r"(^|/)\.\.?/*$").is_match(word) {
                return Ok(Status::of(forced && word.is_empty()));
            }
            let unknown = if forced { OK } else { Status::Unknown };
            let Some(path) = shell.operand(word) else {
                return Ok(unknown);
            };
            let is_folder = shell.world.is_folder(&path);
            let existed = is_folder == Some(true) || shell.world.get(&path).exists();
            let status = if forced || existed {
                OK
            } else {
                shell.found(word, io)
            };
            match is_folder {
                Some(true) if !recursive => return Ok(FAILED),
                Some(true) | None if recursive => shell.remove_tree(&path),
                _ if existed || !shell.world.get(&path).is_absent() || is_folder.is_none() => {
                    shell.world.remove(&path)
                }
                _ => {}
            }
            Ok(status)
        })?;
        if recursive {
            let removed = self.world.touched_since(&before);
            self.world.note_loss(&self.shown(), &before, removed);
        }
        Ok(if forced && flags.operands.is_empty() {
            OK
        } else {
            status
        })
    }

    /// Removing the project itself is the loss that we are here to undo.
    pub(super) fn remove_tree(&mut self, path: &AbsPath) {
        if self.world.context.project.root.is_within(path) {
            self.world.removed_by = Some(self.world.now.clone());
            return;
        }
        let may_be_file =
            self.world.is_folder(path).is_none() && self.world.get(path).doubt.is_some();
        let maybes: Vec<AbsPath> = self
            .world
            .work
            .changes_in(path)
            .filter(|(_, entry)| entry.body == Body::NoInformation)
            .map(|(path, _)| path.clone())
            .collect();
        maybes
            .iter()
            .chain(may_be_file.then_some(path))
            .for_each(|file| self.world.remove(file));
        self.world.remove_folder(path);
    }

    pub(super) fn mkdir(&mut self, arguments: &[String], io: &Io) -> Flow {
        let flags = Flags::parse(arguments, "-m --mode");
        self.chatter(&flags, io)?;
        let parents = flags.has("-p --parents");
        self.for_operands(&flags.operands, io, |shell, word| {
            let path = shell.file(word);
            if path.contains([HOLE, UNLISTED_FILES]) || shell.was_refused(word) {
                return Ok(if parents { OK } else { Status::Unknown });
            }
            let is_blocked = std::iter::once(path.clone())
                .chain(path.ancestors())
                .any(|place| shell.world.get(&place).exists());
            let has_parent = parents
                || path
                    .parent()
                    .is_some_and(|parent| shell.world.is_folder(&parent) != Some(false));
            let status = match shell.world.is_folder(&path) {
                _ if is_blocked || word.is_empty() || !has_parent => return Ok(FAILED),
                Some(true) => return Ok(Status::of(parents)),
                None if !parents => shell.found(word, io),
                _ => OK,
            };
            if status == OK {
                shell.make_folders(&path, !parents);
            }
            Ok(status)
        })
    }

    /// `new` says that the folder was not there. Those above it may be known to be new too.
    pub(super) fn make_folders(&mut self, path: &AbsPath, new: bool) {
        let absent = std::iter::once(path.clone())
            .chain(path.ancestors())
            .filter(|place| self.world.is_folder(place) == Some(false))
            .last();
        if let Some(highest) = absent.filter(|_| !self.unsure) {
            self.world.make_folder(&highest, true);
        }
        self.world.make_folder(path, new && !self.unsure);
    }

    pub(super) fn rmdir(&mut self, arguments: &[String], io: &Io) -> Flow {
        self.for_operands(&Flags::parse(arguments, "").operands, io, |shell, word| {
            let path = shell.file(word);
            if path.contains([HOLE, UNLISTED_FILES]) {
                return Ok(Status::Unknown);
            }
            let listing = shell.world.list(&path);
            let status = match shell.world.is_folder(&path) {
                Some(false) => FAILED,
                _ if !listing.names.is_empty() => FAILED,
                Some(true) if listing.complete => OK,
                _ => shell.found(word, io),
            };
            if status == OK {
                shell.remove_tree(&path);
            }
            Ok(status)
        })
    }

    pub(super) fn touch(&mut self, arguments: &[String], io: &Io) -> Flow {
        let flags = Flags::parse(arguments, "-d -r -t -A --date --reference");
        self.for_operands(&flags.operands, io, |shell, word| {
            let path = shell.file(word);
            // Whatever an unknown name stood for, no content changed.
            let is_there =
                path.contains([HOLE, UNLISTED_FILES]) || shell.world.is_folder(&path) == Some(true);
            Ok(Status::of(
                is_there || flags.has("-c --no-create") || shell.open(word, true, io).is_some(),
            ))
        })
    }

    pub(super) fn truncate(&mut self, arguments: &[String], io: &Io) -> Flow {
        let flags = Flags::parse(arguments, "-s --size -r");
        if flags.value("-s --size") != Some("0") || !flags.only("-s --size") {
            return self.doubt_operands(&flags.operands, io);
        }
        self.for_operands(&flags.operands, io, |shell, word| {
            Ok(Status::of(shell.open(word, false, io).is_some()))
        })
    }

    /// The name is ours, so it serves as a path and never as content.
    pub(super) fn mktemp(&mut self, arguments: &[String], io: &Io) -> Flow {
        let (flags, path) = (
            Flags::parse(arguments, "-p --suffix"),
            self.temporary_path(),
        );
        if flags.has("-d --directory") {
            self.world.make_folder(&path, true);
        } else {
            self.world.change(
                &path,
                Entry {
                    source: Source::Shell,
                    ..Entry::of(Body::Bytes(Vec::new().into()))
                },
            );
        }
        self.write(&io.output, Stream::sure(format!("{path}{GUESS}\n")))
            .map(|()| OK)
    }

    pub(super) fn ln(&mut self, arguments: &[String], io: &Io) -> Flow {
        let flags = Flags::parse(arguments, "-t");
        let (target, name) = match &flags.operands[..] {
            [target] => (target, "."),
            [target, name]
                if flags.only("-s -f -n -h -v --symbolic --force")
                    && flags.has("-s --symbolic") =>
            {
                (target, name.as_str())
            }
            // A hard link shares its later changes with its source.
            all if !flags.has("-s --symbolic") => return self.doubt_operands(all, io),
            all => return self.doubt_operands(&all[all.len().saturating_sub(1)..], io),
        };
        self.chatter(&flags, io)?;
        self.for_operands(&[name.to_owned()], io, |shell, name| {
            let Some(mut path) = shell.operand(name) else {
                return Ok(Status::Unknown);
            };
            let folder = shell
                .world
                .real_path(&path, FinalLink::follow_if(!flags.has("-n -h")));
            if name.ends_with('/') || shell.world.is_folder(&folder) == Some(true) {
                let Some(inner) = shell.operand(&format!("{name}/{}", last_name(target))) else {
                    return Ok(Status::Unknown);
                };
                path = inner;
            }
            let (old, forced) = (shell.world.get(&path), flags.has("-f --force"));
            let was_refused = old.body != Body::Absent && shell.complained_about(name);
            let is_taken = !forced
                && (old.exists()
                    || (was_refused && !(shell.is_tried_again(name) && shell.choose())));
            if is_taken || !shell.can_create(&path, name) {
                return Ok(FAILED);
            }
            let is_sure = !is_marked(target)
                && flags.has("-s --symbolic")
                && (forced || old.is_absent() || shell.shows_errors(io));
            let doubt = (!is_sure).then(|| shell.new_doubt(CommandProblem::PartlyKnownLink));
            let body = if target.contains([HOLE, UNLISTED_FILES]) {
                Body::ExistsUnread
            } else {
                Body::Bytes(target.replace(GUESS, "").into())
            };
            shell.world.change(
                &path,
                Entry {
                    mode: Mode::Link,
                    source: Source::Shell,
                    interpreted: true,
                    doubt,
                    ..Entry::of(body)
                },
            );
            Ok(OK)
        })
    }

    pub(super) fn chmod(&mut self, arguments: &[String], io: &Io) -> Flow {
        let own = arguments
            .iter()
            .take_while(|word| pattern!("^-[Rfv-]+$").is_match(word))
            .count();
        let recursive = arguments[..own].iter().any(|word| word.contains('R'));
        let Some((mode, words)) = arguments[own..].split_first() else {
            return Ok(FAILED);
        };
        let Some(executable) = executable_after(mode) else {
            return self.doubt_operands(words, io);
        };
        self.for_operands(words, io, |shell, word| {
            let Some(executable) = executable else {
                return Ok(shell.found(word, io));
            };
            let Some(path) = shell.operand(word) else {
                return Ok(Status::Unknown);
            };
            let path = shell.world.follow_links(&path);
            if shell.world.is_folder(&path) == Some(true) {
                let files = if recursive {
                    shell.world.work.files_in(&shell.world.context, &path)
                } else {
                    Default::default()
                };
                files
                    .iter()
                    .for_each(|file| set_executable(&mut shell.world, file, executable));
                return Ok(OK);
            }
            let status = shell.found(word, io);
            if status == OK && (shell.world.get(&path).exists() || !recursive) {
                set_executable(&mut shell.world, &path, executable);
            }
            Ok(status)
        })
    }
}

pub fn set_executable(world: &mut World, path: &AbsPath, executable: bool) {
    let mut entry = world.get(path);
    let mode = Mode::executable_if(executable);
    if entry.mode != Mode::Link && (entry.mode != mode || entry.assumed.mode || !entry.exists()) {
        (entry.mode, entry.assumed.mode) = (mode, false);
        entry.body = if entry.exists() {
            entry.body
        } else {
            Body::ExistsUnread
        };
        world.change(path, entry);
    }
}

pub fn last_name(word: &str) -> &str {
    word.trim_end_matches('/')
        .rsplit('/')
        .next()
        .unwrap_or_default()
}

/// What a mode does to the one bit that git keeps: the owner's `x`. `None` if that is not understood.
pub fn executable_after(mode: &str) -> Option<Option<bool>> {
    if let Ok(bits) = u32::from_str_radix(mode, 8) {
        return Some(Some(bits & 0o100 != 0));
    }
    mode.split(',').try_fold(None, |executable, clause| {
        let (_, [who, operator, rights]) = pattern!("^([ugoa]*)([-+=])([rwxXst]*)$")
            .captures(clause)?
            .extract();
        Some(match operator {
            _ if !who.is_empty() && !who.contains(['u', 'a']) => executable,
            _ if rights.contains('x') => Some(operator != "-"),
            "=" | "-" if rights.contains('X') => return None,
            "=" => Some(false),
            _ => executable,
        })
    })
}
