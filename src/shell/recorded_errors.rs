//! What the errors in the recorded output say about files that we know nothing else of.

use super::state::{GUESS, OK, Shell, Status, UNLISTED_FILES};
use super::streams::{Io, Sink};
use crate::base::text::pattern;
use crate::facts::Ending;
use crate::model::entry::Body;
use crate::model::tree::HOLE;

impl Shell<'_> {
    /// Whether all that is written here would be in the record.
    pub fn shows(&self, sink: &Sink) -> bool {
        matches!(sink, Sink::Terminal)
            && self.record.output_whole
            && self.record.ending != Ending::Unfinished
    }

    pub fn shows_errors(&self, io: &Io) -> bool {
        self.shows(&io.errors)
    }

    /// Whether any line of the record is an error of `program`.
    pub fn has_complaint(&self, program: &str) -> bool {
        self.record.output.contains(&format!("{program}: "))
    }

    /// Whether the record has a system error about this word, from the running program or the shell.
    pub fn complained_about(&self, word: &str) -> bool {
        let errors = pattern!(
            r"(?i)no such file or directory|not a directory|is a directory|file exists|cannot overwrite|not empty"
        );
        self.has_error(word, errors) || self.was_refused(word)
    }

    /// The same, for errors that our model of the disk cannot foresee.
    pub fn was_refused(&self, word: &str) -> bool {
        self.has_error(
            word,
            pattern!(
                r"(?i)permission denied|read-only file system|no space left|operation not permitted"
            ),
        )
    }

    /// Whether the shell itself found no folder for this word, or no such file.
    pub fn shell_could_not_open(&self, word: &str) -> bool {
        self.has_error(
            word,
            pattern!(r"(?i)^(\S+: line \d+|\(eval\):\d+): .*no such file or directory"),
        )
    }

    fn has_error(&self, word: &str, errors: &regex::Regex) -> bool {
        let word = word.replace(GUESS, "");
        let program = self.current.split(' ').next().unwrap_or_default();
        let is_ours = |line: &str| {
            line.starts_with(&format!("{program}: "))
                || pattern!(r"^\S*(sh|\(eval\)):|^\S+: line \d+: |^Can't open ").is_match(line)
        };
        let is_edge = |c: Option<char>| c.is_none_or(|c| " :'\"‘’".contains(c));
        let names = |line: &str| {
            line.match_indices(&word).any(|(at, _)| {
                is_edge(line[..at].chars().last())
                    && is_edge(line[at + word.len()..].chars().next())
            })
        };
        self.record.output.contains(&word)
            && self
                .record
                .output
                .lines()
                .any(|line| errors.is_match(line) && is_ours(line) && names(line))
    }

    /// Whether the running program may be given `word` twice, so that an error could be the other run's.
    pub fn is_tried_again(&self, word: &str) -> bool {
        let program = self.current.split(' ').next().unwrap_or_default();
        let commands = self.record.text.split([';', '&', '|', '\n']);
        commands
            .filter(|command| command.contains(program) && command.contains(word))
            .count()
            > 1
    }

    /// The status of a program that needs `word` to exist.
    pub fn found(&self, word: &str, io: &Io) -> Status {
        let path = self.file(word);
        let entry = self.entry(&path);
        match entry.body {
            _ if path.contains([HOLE, UNLISTED_FILES]) => Status::Unknown,
            _ if word.is_empty() => Status::Code(1),
            _ if entry.doubt.is_some() && self.complained_about(word) => Status::Unknown,
            _ if entry.exists()
                || word.starts_with("/dev/")
                || self.world.is_folder(&path) == Some(true) =>
            {
                OK
            }
            Body::NoInformation | Body::NotInGit
                if self.complained_about(word) && self.is_tried_again(word) =>
            {
                Status::Unknown
            }
            _ if self.complained_about(word) => Status::Code(1),
            _ if self.shows_errors(io) && !self.guessing => {
                if entry.body == Body::Absent {
                    Status::Code(1)
                } else {
                    OK
                }
            }
            Body::Absent => Status::Code(1),
            _ => Status::Unknown,
        }
    }
}
