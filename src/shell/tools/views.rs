//! Tools that pass text on as it is. What they show on the terminal is a sighting.

use super::files::last_name;
use crate::model::entry::Body;
use crate::model::tree::HOLE;
use crate::shell::flags::Flags;
use crate::shell::printed::Printed;
use crate::shell::state::{Flow, GUESS, OK, Shell, Status, UNLISTED_FILES};
use crate::shell::streams::{Io, Sink, Stream};

impl Shell<'_> {
    /// Notes that lines of a file went to the terminal. `None` if they went elsewhere.
    pub(super) fn view(
        &mut self,
        word: &str,
        first: usize,
        most: Option<usize>,
        io: &Io,
    ) -> Option<Status> {
        let path = self.file(word);
        let is_plain =
            !path.contains([HOLE, UNLISTED_FILES]) && word != "-" && !word.starts_with("/dev/");
        if !matches!(io.output, Sink::Terminal)
            || !is_plain
            || self.world.is_folder(&path) == Some(true)
        {
            return None;
        }
        let entry = self.world.get(&path);
        let status = if entry.exists() || entry.body == Body::Absent || self.effects_ahead {
            self.found(word, io)
        } else {
            Status::Unknown
        };
        let is_shown = status.succeeded() != Some(false) && !self.unsure;
        self.printed.push(if is_shown {
            Printed::View {
                path,
                first,
                most,
                version: entry.version,
            }
        } else {
            Printed::Unknown
        });
        Some(status)
    }

    pub(super) fn cat(&mut self, arguments: &[String], io: &Io) -> Flow {
        let flags = Flags::parse(arguments, "");
        let words = if flags.operands.is_empty() {
            vec!["-".to_owned()]
        } else {
            flags.operands.clone()
        };
        if !flags.flags.is_empty() {
            return self.skip(io, flags.operands.is_empty());
        }
        self.for_operands(&words, io, |shell, word| {
            if word == "-" || word == "/dev/stdin" {
                return shell.write(&io.output, io.input.take()).map(|()| OK);
            }
            if let Some(status) = shell.view(word, 1, None, io) {
                return Ok(status);
            }
            let status = shell.found(word, io);
            let content = shell.read_file(word);
            // GNU's cat refuses to append a file to itself, and BSD's never ends.
            let feeds_itself = matches!(&io.output, Sink::File(path) if *path == shell.file(word));
            match content {
                Some(content) if feeds_itself && !content.bytes.is_empty() => shell.skip(io, false),
                _ if status.succeeded() == Some(false) => Ok(status),
                Some(content) => shell.write(&io.output, content).map(|()| status),
                None if shell.world.is_folder(&shell.file(word)) == Some(true) => {
                    Ok(Status::Code(1))
                }
                None => shell.skip(io, false),
            }
        })
    }

    pub(super) fn tee(&mut self, arguments: &[String], io: &Io) -> Flow {
        let flags = Flags::parse(arguments, "");
        let sinks: Vec<Option<Sink>> = flags
            .operands
            .iter()
            .map(|word| self.open(word, flags.has("-a --append"), io))
            .collect();
        let input = io.input.take();
        sinks
            .iter()
            .flatten()
            .chain([&io.output])
            .try_for_each(|sink| self.write(sink, input.clone()))?;
        if sinks.iter().any(Option::is_none) {
            return self
                .write(&io.errors, Stream::hole())
                .map(|()| Status::Code(1));
        }
        Ok(OK)
    }

    /// `basename` and `dirname`. They are ours because they must keep the marks of a partly known path.
    pub(super) fn path_part(&mut self, name: &str, arguments: &[String], io: &Io) -> Flow {
        let (word, suffix) = match arguments {
            [word] => (word, ""),
            [word, suffix] if name == "basename" => (word, suffix.as_str()),
            _ => return self.skip(io, false),
        };
        let trimmed = word.trim_end_matches('/');
        let part = match trimmed.rsplit_once('/') {
            _ if word.starts_with('-')
                || last_name(word).contains(HOLE)
                || suffix.contains(HOLE) =>
            {
                return self.skip(io, false);
            }
            _ if trimmed.is_empty() && !word.is_empty() => "/",
            _ if name == "basename" => last_name(word)
                .strip_suffix(suffix)
                .filter(|rest| !rest.is_empty())
                .unwrap_or(last_name(word)),
            Some((folder, _)) => Some(folder.trim_end_matches('/'))
                .filter(|folder| !folder.is_empty())
                .unwrap_or("/"),
            None => ".",
        };
        let mark = [GUESS, UNLISTED_FILES]
            .into_iter()
            .filter(|mark| name == "dirname" && word.contains(*mark) && !part.contains(*mark));
        self.write(
            &io.output,
            Stream::sure(format!("{part}{}\n", mark.collect::<String>())),
        )
        .map(|()| OK)
    }
}
