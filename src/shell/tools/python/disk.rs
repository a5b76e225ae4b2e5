//! The modelled disk as the sandboxed CPython sees it. It notes each time that it cannot answer for
//! sure.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use bashkit::{DirEntry, FileSystem, FileSystemExt, FileType, Metadata, Result, async_trait};

use crate::base::limits::{COMMAND_WRITTEN_BYTES, FILE_BYTES};
use crate::base::paths::AbsPath;
use crate::facts::reason::PythonProblem;
use crate::model::entry::{Body, Doubt, Entry, Mode, Source};
use crate::model::folders::FolderAge;
use crate::model::world::{FinalLink, World};
use crate::shell::tools::modes::set_mode;

/// driver.py sends us a message by creating a symbolic link at this path, with the message as its
/// target. It gets an answer by reading that link, one piece at a time.
const MAILBOX: &str = "/.ccrecover";

/// A link's target must fit the shortest buffer that CPython may use.
const ANSWER_PIECE: usize = 1000;

/// A request to run a command, or the answer to one, with the disk as it is by then.
pub struct Letter {
    pub text: String,
    pub world: World,
}

/// The way to the thread that interprets commands.
pub struct Channel {
    pub requests: Sender<Letter>,
    pub answers: Receiver<Letter>,
}

pub struct DiskState {
    pub channel: Option<Channel>,
    /// The pieces of an answer that the script has yet to read, last first.
    unread: Vec<String>,
    pub world: World,
    /// The first reason not to trust the run.
    pub trouble: Option<PythonProblem>,
    /// The first doubt about a file that it read.
    pub inherited: Option<Arc<Doubt>>,
    /// It went through a folder or a set, whose order is not known.
    pub saw_order: bool,
    pub assumed_line_endings: bool,
    /// Nothing that it does from here on counts.
    pub stopped: bool,
    written_bytes: usize,
}

pub struct Disk(Mutex<DiskState>);

fn failure<T>(kind: ErrorKind, message: &str) -> Result<T> {
    Err(io::Error::new(kind, message).into())
}

impl Disk {
    pub fn new(world: World) -> Self {
        Self(Mutex::new(DiskState {
            channel: None,
            unread: Vec::new(),
            world,
            trouble: None,
            inherited: None,
            saw_order: false,
            assumed_line_endings: false,
            stopped: false,
            written_bytes: 0,
        }))
    }

    pub fn state(&self) -> MutexGuard<'_, DiskState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn at<T>(
        &self,
        path: &Path,
        final_link: FinalLink,
        act: impl FnOnce(&mut DiskState, &AbsPath) -> Result<T>,
    ) -> Result<T> {
        let mut state = self.state();
        let path = state.locate(&path.to_string_lossy(), final_link);
        if state.stopped {
            failure(ErrorKind::PermissionDenied, "stopped")
        } else {
            act(&mut state, &path)
        }
    }
}

impl DiskState {
    fn locate(&self, path: &str, final_link: FinalLink) -> AbsPath {
        self.world
            .real_path(&self.world.resolve(path, &self.world.now.cwd), final_link)
    }

    fn distrust(&mut self, why: PythonProblem) {
        self.trouble.get_or_insert(why);
    }

    fn stop<T>(&mut self, why: PythonProblem) -> Result<T> {
        self.distrust(why);
        self.stopped = true;
        failure(ErrorKind::PermissionDenied, "stopped")
    }

    fn metadata(&mut self, path: &AbsPath) -> Result<Metadata> {
        let entry = self.world.get(path);
        let file_type = match entry.body {
            Body::Bytes(_) | Body::ExistsUnread if entry.mode == Mode::Link => FileType::Symlink,
            Body::Bytes(_) | Body::ExistsUnread => FileType::File,
            _ if self.world.is_folder(path) == Some(true)
                || *path == self.world.context.top.join(".git") =>
            {
                FileType::Directory
            }
            Body::Absent => return failure(ErrorKind::NotFound, "not found"),
            Body::NotInGit | Body::NoInformation => {
                self.distrust(PythonProblem::UnseenPath);
                return failure(ErrorKind::NotFound, "not found");
            }
        };
        let size = entry.bytes().map_or(1, |bytes| bytes.len() as u64);
        Ok(Metadata {
            file_type,
            size,
            mode: 0o644,
            modified: SystemTime::UNIX_EPOCH,
            created: SystemTime::UNIX_EPOCH,
        })
    }

    fn write(&mut self, path: &AbsPath, bytes: &[u8]) -> Result<()> {
        self.written_bytes += bytes.len();
        if bytes.len() > FILE_BYTES || self.written_bytes > COMMAND_WRITTEN_BYTES {
            return self.stop(PythonProblem::TooMuchWritten);
        }
        if self.world.is_folder(path) == Some(true) {
            return self.stop(PythonProblem::WroteToFolder);
        }
        if path
            .parent()
            .is_some_and(|folder| self.world.is_folder(&folder) == Some(false))
        {
            return failure(ErrorKind::NotFound, "not found");
        }
        let old = self.world.get(path);
        let mut entry = Entry {
            mode: old.mode,
            source: Source::Shell,
            interpreted: true,
            ..Entry::of(Body::Bytes(bytes.into()))
        };
        entry.assumed.mode = old.assumed.mode || old.body == Body::NoInformation;
        entry.assumed.line_endings = self.assumed_line_endings;
        self.world.change(path, entry);
        Ok(())
    }

    fn run_command(&mut self, request: &str) -> Result<()> {
        let request = Letter {
            text: request.to_owned(),
            world: self.world.clone(),
        };
        let answer = self.channel.as_ref().and_then(|channel| {
            channel.requests.send(request).ok()?;
            channel.answers.recv().ok()
        });
        let Some(answer) = answer else {
            return self.stop(PythonProblem::Other);
        };
        self.world = answer.world;
        let pieces = answer.text.as_bytes().chunks(ANSWER_PIECE).rev();
        self.unread = pieces
            .map(|piece| String::from_utf8_lossy(piece).into_owned())
            .collect();
        Ok(())
    }

    fn receive(&mut self, message: &str) -> Result<()> {
        match message.split('\n').collect::<Vec<_>>()[..] {
            ["order"] => self.saw_order = true,

            ["empty", path] => self.write(&self.locate(path, FinalLink::Follow), b"")?,
            ["folder", path] => {
                let path = self.locate(path, FinalLink::Follow);
                if self.world.is_folder(&path).is_none() {
                    self.world.make_folder(&path, FolderAge::MayHaveExisted);
                }
            }
            ["chmod", path, bits] => {
                let path = self.locate(path, FinalLink::Follow);
                if self.metadata(&path)?.file_type.is_file() {
                    set_mode(&mut self.world, &path, Mode::executable_if(bits != "0"));
                }
            }
            ["copymode", from, to] => {
                let (mode, to) = (
                    self.world.get(&self.locate(from, FinalLink::Follow)).mode,
                    self.locate(to, FinalLink::Follow),
                );
                set_mode(
                    &mut self.world,
                    &to,
                    Mode::executable_if(mode == Mode::Executable),
                );
            }
            ["run", request] => self.run_command(request)?,
            ["stop", name] => self.stop(PythonProblem::Uses(name.to_owned()))?,
            _ => self.stop(PythonProblem::Other)?,
        }
        Ok(())
    }
}

impl FileSystemExt for Disk {}

#[async_trait]
impl FileSystem for Disk {
    async fn read_file(&self, path: &Path) -> Result<Vec<u8>> {
        self.at(path, FinalLink::Follow, |state, path| {
            let entry = state.world.get(path);
            state.inherited = state.inherited.take().or(entry.doubt.clone());
            state.assumed_line_endings |= entry.assumed.line_endings;
            entry.bytes().map_or_else(
                || state.stop(PythonProblem::UnseenContent),
                |bytes| Ok(bytes.to_vec()),
            )
        })
    }

    async fn write_file(&self, path: &Path, content: &[u8]) -> Result<()> {
        self.at(path, FinalLink::Follow, |state, path| {
            state.write(path, content)
        })
    }

    async fn append_file(&self, _: &Path, _: &[u8]) -> Result<()> {
        self.state().stop(PythonProblem::Other)
    }

    async fn mkdir(&self, path: &Path, _: bool) -> Result<()> {
        self.at(path, FinalLink::Keep, |state, path| {
            if path
                .parent()
                .is_some_and(|folder| state.world.is_folder(&folder) == Some(false))
            {
                return failure(ErrorKind::NotFound, "not found");
            }
            state.world.make_folder(
                path,
                FolderAge::new_if(state.world.is_folder(path) == Some(false)),
            );
            Ok(())
        })
    }

    async fn remove(&self, path: &Path, _: bool) -> Result<()> {
        self.at(path, FinalLink::Keep, |state, path| {
            match state.metadata(path)?.file_type {
                _ if state.world.context.project.root.is_within(path) => {
                    state.stop(PythonProblem::RemovedProject)?
                }
                FileType::Directory => state.world.remove_folder(path),
                _ => state.world.remove(path),
            }
            Ok(())
        })
    }

    async fn stat(&self, path: &Path) -> Result<Metadata> {
        self.at(path, FinalLink::Follow, DiskState::metadata)
    }

    async fn lstat(&self, path: &Path) -> Result<Metadata> {
        self.at(path, FinalLink::Keep, DiskState::metadata)
    }

    async fn read_dir(&self, path: &Path) -> Result<Vec<DirEntry>> {
        self.at(path, FinalLink::Follow, |state, path| {
            let listing = state.world.list(path);
            if !listing.complete {
                state.distrust(PythonProblem::PartlyKnownFolder);
            }
            let git = (*path == state.world.context.top
                && state.world.context.repository.is_some())
            .then(|| ".git".to_owned());
            let names: Vec<String> = listing.names.into_keys().chain(git).collect();
            state.saw_order |= names.len() > 1;
            names
                .into_iter()
                .map(|name| {
                    Ok(DirEntry {
                        metadata: state.metadata(&path.join(&name))?,
                        name,
                    })
                })
                .collect()
        })
    }

    async fn exists(&self, path: &Path) -> Result<bool> {
        self.at(path, FinalLink::Follow, |state, path| {
            Ok(state.world.get(path).exists() || state.world.is_folder(path) == Some(true))
        })
    }

    async fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        self.at(from, FinalLink::Keep, |state, from| {
            let to = state.locate(&to.to_string_lossy(), FinalLink::Keep);
            let has_folder = to
                .parent()
                .is_some_and(|folder| state.world.is_folder(&folder) != Some(false));
            if state.metadata(from)?.file_type.is_dir() || state.world.is_folder(&to) == Some(true)
            {
                return state.stop(PythonProblem::MovedFolder);
            } else if !has_folder {
                return failure(ErrorKind::NotFound, "not found");
            }
            let entry = state.world.get(from);
            state.world.remove(from);
            state.world.change(
                &to,
                Entry {
                    interpreted: true,
                    ..entry
                },
            );
            Ok(())
        })
    }

    async fn copy(&self, _: &Path, _: &Path) -> Result<()> {
        self.state().stop(PythonProblem::Other)
    }

    async fn symlink(&self, target: &Path, link: &Path) -> Result<()> {
        let target = target.to_string_lossy();
        self.at(link, FinalLink::Keep, |state, link| {
            if &**link == MAILBOX {
                return state.receive(&target);
            } else if state.world.get(link).exists() || state.world.is_folder(link) == Some(true) {
                return failure(ErrorKind::AlreadyExists, "already exists");
            }
            let entry = Entry::of(Body::Bytes(target.as_bytes().into()));
            state.world.change(
                link,
                Entry {
                    mode: Mode::Link,
                    source: Source::Shell,
                    interpreted: true,
                    ..entry
                },
            );
            Ok(())
        })
    }

    async fn read_link(&self, path: &Path) -> Result<PathBuf> {
        self.at(path, FinalLink::Keep, |state, path| {
            if &**path == MAILBOX {
                return Ok(format!("+{}", state.unread.pop().unwrap_or_default()).into());
            }
            let entry = state.world.get(path);
            match entry.sure_bytes().filter(|_| entry.mode == Mode::Link) {
                Some(target) => Ok(String::from_utf8_lossy(target).into_owned().into()),
                None if entry.mode == Mode::Link => state.stop(PythonProblem::UnknownLink),
                None => failure(ErrorKind::InvalidInput, "not a link"),
            }
        })
    }

    async fn chmod(&self, _: &Path, _: u32) -> Result<()> {
        self.state().stop(PythonProblem::Other)
    }

    async fn set_modified_time(&self, _: &Path, _: SystemTime) -> Result<()> {
        Ok(())
    }
}
