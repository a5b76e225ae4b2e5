//! Where a command's input comes from and where its output goes.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use memchr::memmem;

use super::budget::check_size;
use super::printed::Printed;
use super::state::{Flow, GUESS, Shell, UNLISTED_FILES, Value, is_marked};
use crate::base::paths::AbsPath;
use crate::facts::reason::CommandProblem;
use crate::model::entry::{Body, Doubt, Entry, Mode, Source};
use crate::model::tree::HOLE;

#[derive(Clone, Default)]
pub struct Stream {
    /// May hold `HOLE`s, like a `Value`.
    pub bytes: Vec<u8>,
    pub doubt: Option<Arc<Doubt>>,
}

impl Stream {
    pub fn sure(bytes: impl Into<Vec<u8>>) -> Self {
        Self {
            bytes: bytes.into(),
            doubt: None,
        }
    }

    pub fn hole() -> Self {
        Self::sure(HOLE.to_string())
    }

    pub fn has(&self, mark: char) -> bool {
        memmem::find(&self.bytes, mark.to_string().as_bytes()).is_some()
    }

    pub fn has_hole(&self) -> bool {
        self.has(HOLE)
    }

    pub fn is_marked(&self) -> bool {
        self.has_hole() || self.has(UNLISTED_FILES) || self.has(GUESS)
    }

    pub fn is_sure(&self) -> bool {
        self.doubt.is_none() && !self.is_marked()
    }

    pub fn into_value(self) -> Value {
        match String::from_utf8(self.bytes) {
            Ok(text) => Value {
                text: text.replace('\0', ""),
                doubt: self.doubt,
            },
            Err(_) => Value::hole(),
        }
    }
}

impl From<Value> for Stream {
    fn from(value: Value) -> Self {
        Self {
            bytes: value.text.into_bytes(),
            doubt: value.doubt,
        }
    }
}

pub type Shared = Rc<RefCell<Stream>>;

#[derive(Clone)]
pub enum Sink {
    Terminal,
    Null,
    Buffer(Shared),
    File(AbsPath),
}

impl Sink {
    pub fn is_kept(&self) -> bool {
        matches!(self, Self::Buffer(_) | Self::File(_))
    }
}

#[derive(Clone)]
pub struct Io {
    pub input: Shared,
    pub output: Sink,
    pub errors: Sink,
}

impl Io {
    pub fn terminal() -> Self {
        Self {
            input: Shared::default(),
            output: Sink::Terminal,
            errors: Sink::Terminal,
        }
    }

    pub fn with_input(&self, input: Stream) -> Self {
        Self {
            input: Rc::new(RefCell::new(input)),
            ..self.clone()
        }
    }

    /// The same, with output going to a new buffer.
    pub fn captured(&self) -> (Self, Shared) {
        let buffer = Shared::default();
        (
            Self {
                output: Sink::Buffer(buffer.clone()),
                ..self.clone()
            },
            buffer,
        )
    }
}

impl Shell<'_> {
    /// Gives a file new content, keeping its mode.
    pub fn put(&mut self, path: &AbsPath, content: Stream) {
        let old = self.world.get(path);
        let mut entry = Entry {
            source: Source::Shell,
            interpreted: true,
            doubt: content.doubt,
            ..Entry::of(Body::Bytes(content.bytes.into()))
        };
        entry.mode = if old.mode == Mode::Link {
            Mode::Plain
        } else {
            old.mode
        };
        entry.assumed.mode =
            old.assumed.mode || old.body == Body::NoInformation || old.doubt.is_some();
        self.world.change(path, entry);
    }

    /// A file's bytes, or a hole where they are not known. `None` if it cannot be read.
    pub fn read_file(&mut self, word: &str) -> Option<Stream> {
        let path = self.file(word);
        let entry = self.entry(&path);
        if entry.assumed.line_endings {
            self.assumptions.note_assumed_line_endings();
        }
        self.pipeline_reads.note_read(&path, None);
        self.budget
            .allowance()
            .charge_copy(entry.bytes().map_or(0, |bytes| bytes.len()));
        match entry.body {
            _ if word == "/dev/null" => Some(Stream::default()),
            Body::Bytes(bytes) => Some(Stream {
                bytes: bytes.to_vec(),
                doubt: entry.doubt,
            }),
            Body::Absent => None,
            _ if self.world.is_folder(&path) == Some(true) => None,
            _ => Some(Stream::hole()),
        }
    }

    pub fn write(&mut self, sink: &Sink, data: Stream) -> Flow<()> {
        self.budget.spend(data.bytes.len())?;
        match sink {
            Sink::Null => {}
            Sink::Terminal if data.bytes.is_empty() && data.doubt.is_none() => {}
            Sink::Terminal => self.printed.push(Printed::Unknown),
            Sink::Buffer(buffer) => {
                self.note_written_to_pipe(buffer, &data);
                let mut buffer = buffer.borrow_mut();
                check_size(buffer.bytes.len() + data.bytes.len())?;
                buffer.bytes.extend(data.bytes);
                buffer.doubt = buffer.doubt.take().or(data.doubt);
            }
            Sink::File(path) => self.append(path, data)?,
        }
        Ok(())
    }

    /// Like `write`, for text that the recorded output must show if it went to the terminal.
    pub fn print(&mut self, sink: &Sink, data: Stream) -> Flow<()> {
        match (sink, str::from_utf8(&data.bytes)) {
            (Sink::Terminal, Ok(text)) if data.is_sure() && text.len() < 10_000 => {
                self.printed.push(Printed::Text {
                    text: text.to_owned(),
                    certain: !self.control.is_guessing(),
                });
                Ok(())
            }
            _ => self.write(sink, data),
        }
    }

    fn append(&mut self, path: &AbsPath, data: Stream) -> Flow<()> {
        let mut entry = self.world.get(path);
        let (mut doubt, mut added) = (data.doubt, data.bytes);
        let text = String::from_utf8_lossy(&added);
        let marked = is_marked(&text);
        if marked {
            doubt = Some(self.new_doubt_with_command(CommandProblem::UnknownText));
            added = text.replace([HOLE, GUESS, UNLISTED_FILES], "").into_bytes();
        }
        match entry.body {
            Body::Bytes(old) if marked && old.is_empty() && added.trim_ascii().is_empty() => {
                entry.body = Body::ExistsUnread
            }
            Body::Bytes(old) => {
                check_size(old.len() + added.len())?;
                self.budget.allowance().charge_copy(old.len());
                entry.body = Body::Bytes([&old[..], &added].concat().into());
                entry.fragments = None;
            }
            _ if added.is_empty() => {
                entry.fragments = entry.fragments.map(|fragments| fragments.outdated())
            }
            _ => Arc::make_mut(entry.fragments.get_or_insert_default())
                .append(&String::from_utf8_lossy(&added)),
        }
        entry.assumed.line_endings |= self.assumptions.has_assumed_line_endings();
        // A file that was moved or removed while it was open is not followed.
        if entry.exists() {
            self.world.change(
                path,
                Entry {
                    doubt: entry.doubt.clone().or(doubt),
                    interpreted: true,
                    ..entry
                },
            );
        }
        Ok(())
    }

    /// Marks the output and errors of a program that we do not model as unknown.
    pub fn unknown_output(&mut self, io: &Io) -> Flow<()> {
        self.waited_seconds = f64::INFINITY;
        // It may have read its input, or left it for the next command.
        if !io.input.borrow().bytes.is_empty() {
            io.input.replace(Stream::hole());
        }
        self.write(&io.output, Stream::hole())?;
        self.write(&io.errors, Stream::hole())
    }
}
