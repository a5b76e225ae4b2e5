//! Redirections, and the opening of files that they and some tools need.

use super::ast::{Redirect, RedirectKind};
use super::outcome::Prospect;
use super::state::{Flow, Shell, Stop, UNLISTED_FILES, Value};
use super::streams::{Io, Sink, Stream};
use super::word_parts::{Quoting, split};
use crate::base::paths::AbsPath;
use crate::facts::reason::{CommandProblem, GiveUpReason};
use crate::model::entry::{Body, Entry};
use crate::model::tree::HOLE;

impl Shell<'_> {
    /// Opens redirections in order, as a shell does before the command runs. `None` if one fails.
    pub fn redirect(&mut self, redirects: &[Redirect], io: &Io) -> Flow<Option<Io>> {
        use RedirectKind::{
            Append, DupInput, DupOutput, HereDoc, HereString, Input, Output, OutputBoth, ReadWrite,
        };
        let (mut opened, mut input_file) = (io.clone(), None);
        for redirect in redirects {
            let word = match redirect.kind {
                HereDoc | HereString => String::new(),
                _ => self.expand_target(&redirect.target, io)?,
            };
            let sink = match redirect.kind {
                HereDoc | HereString if redirect.fd.unwrap_or(0) != 0 => {
                    return Err(Stop::GaveUp(GiveUpReason::UnmodelledDescriptors));
                }
                HereDoc => {
                    let body = redirect.target.source.as_deref().unwrap_or_default();
                    let text = if redirect.is_literal {
                        Value::sure(body)
                    } else {
                        self.join(&split(body, Quoting::Heredoc)?, io)?
                    };
                    opened = opened.with_input(text.into());
                    continue;
                }
                HereString => {
                    let mut text = self.expand_text(&redirect.target, io)?;
                    text.text.push('\n');
                    opened = opened.with_input(text.into());
                    continue;
                }
                Input => match self
                    .read_file(&word)
                    .filter(|input| !input.has_hole() || !self.errors().has_error_about(&word))
                {
                    Some(input) if redirect.fd.unwrap_or(0) == 0 => {
                        (opened, input_file) = (opened.with_input(input), Some(self.file(&word)));
                        continue;
                    }
                    Some(_) => {
                        return Err(Stop::GaveUp(GiveUpReason::UnmodelledDescriptors));
                    }
                    None => return self.write(&opened.errors, Stream::hole()).map(|()| None),
                },
                DupOutput if word == "1" => opened.output.clone(),
                DupOutput if word == "2" => opened.errors.clone(),
                DupOutput | DupInput if word == "-" => Sink::Null,
                DupOutput if word.parse::<u8>().is_ok() => {
                    return Err(Stop::GaveUp(GiveUpReason::UnmodelledDescriptors));
                }
                DupInput | ReadWrite => {
                    return Err(Stop::GaveUp(GiveUpReason::UnmodelledDescriptors));
                }
                Output | Append | OutputBoth | DupOutput => {
                    let mode = if redirect.kind == Append {
                        OpenMode::Append
                    } else {
                        OpenMode::Truncate
                    };
                    let Some(sink) = self.open(&word, mode, &opened) else {
                        return self.write(&opened.errors, Stream::hole()).map(|()| None);
                    };
                    if matches!(&sink, Sink::File(path) if input_file.as_ref() == Some(path)) {
                        // The command reads the emptied file, and then perhaps its own output.
                        self.pipeline_reads.note_race();
                        let doubt = self.new_doubt(CommandProblem::ReadAndWritten);
                        self.write(
                            &sink,
                            Stream {
                                bytes: Vec::new(),
                                doubt: Some(doubt),
                            },
                        )?;
                        opened = opened.with_input(Stream::hole());
                    }
                    if matches!(redirect.kind, OutputBoth | DupOutput) {
                        opened.errors = sink.clone();
                    }
                    sink
                }
            };
            match redirect.fd.unwrap_or(1) {
                1 => opened.output = sink,
                2 => opened.errors = sink,
                _ if redirect.kind == DupInput => {}
                _ => return Err(Stop::GaveUp(GiveUpReason::UnmodelledDescriptors)),
            }
        }
        Ok(Some(opened))
    }

    /// Opens a file for writing. `None` if that fails.
    pub fn open(&mut self, word: &str, mode: OpenMode, io: &Io) -> Option<Sink> {
        match word {
            "/dev/stdout" | "/dev/fd/1" => return Some(io.output.clone()),
            "/dev/stderr" | "/dev/fd/2" => return Some(io.errors.clone()),
            _ if word.starts_with("/dev/") || word.contains(UNLISTED_FILES) => {
                return Some(Sink::Null);
            }
            _ => {}
        }
        let path = self.file(word);
        if path.contains(HOLE) {
            let doubt = self.new_doubt(CommandProblem::UnknownTarget);
            self.doubt_word(word, &doubt);
            return Some(Sink::Null);
        }
        if word.is_empty() || !self.can_create(&path, word) {
            return None;
        }
        let prospect = match path.parent().map(|folder| self.world.is_folder(&folder)) {
            Some(None) => Prospect::MayFail,
            _ => Prospect::Works,
        };
        let complaint = self.errors().shell_complaint_about(word);
        if !self.did_run(prospect, complaint, io) {
            return None;
        }
        let old = self.world.get(&path);
        let is_raced = self.pipeline_reads.is_read_upstream(&path);
        let may_be_listed = !old.exists() && self.pipeline_reads.may_be_listed_upstream(&path);
        match old.body {
            _ if is_raced => {
                self.pipeline_reads.note_race();
                let doubt = self.new_doubt(CommandProblem::WrittenWhileRead);
                self.world.doubt(&path, &doubt);
                io.input.borrow_mut().doubt.get_or_insert(doubt);
                return Some(Sink::Null);
            }
            _ if mode == OpenMode::Truncate => self.put(&path, Stream::default()),
            Body::Bytes(_) | Body::ExistsUnread => {}
            Body::Absent => self.put(&path, Stream::default()),
            Body::NotInGit => self.put(
                &path,
                Stream {
                    bytes: Vec::new(),
                    doubt: Some(self.new_doubt(CommandProblem::AppendedToUntracked)),
                },
            ),
            Body::NoInformation => self.world.change(
                &path,
                Entry {
                    doubt: Some(self.new_doubt(CommandProblem::AppendedToUnseen)),
                    ..Entry::of(Body::ExistsUnread)
                },
            ),
        }
        if may_be_listed {
            self.world
                .doubt(&path, &self.new_doubt(CommandProblem::CreatedWhileListed));
        }
        Some(Sink::File(path))
    }

    pub fn can_create(&self, path: &AbsPath, word: &str) -> bool {
        match (
            path.parent()
                .map_or(Some(false), |folder| self.world.is_folder(&folder)),
            self.world.is_folder(path),
        ) {
            (Some(false), _) | (_, Some(true)) => false,
            (None, _) => !self.errors().has_error_about(word),
            _ => !self.errors().was_refused(word),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OpenMode {
    Truncate,
    Append,
}
