//! What the errors in the recorded output say about files that we know nothing else of.

use super::state::{GUESS, Shell};
use super::streams::{Io, Sink};
use crate::base::text::pattern;
use crate::facts::{Command, Ending};

/// The recorded output, read for error messages of the running program or of the shell.
pub struct RecordedErrors<'a> {
    record: &'a Command,
    program: &'a str,
}

/// Who reported an error. That decides where else in the command it could have come from.
#[derive(Clone, Copy)]
pub enum Reporter {
    /// The running program, so only its other runs count.
    Program,
    /// The shell, which opens the redirections of every program.
    Shell,
}

impl Shell<'_> {
    pub fn errors(&self) -> RecordedErrors<'_> {
        RecordedErrors {
            record: self.record,
            program: self.current.split(' ').next().unwrap_or_default(),
        }
    }
}

impl RecordedErrors<'_> {
    /// Whether an error about `word` may come from another use of it in the same recorded command.
    pub fn may_be_from_another_run(&self, word: &str, reporter: Reporter) -> bool {
        let text = &self.record.text;
        match reporter {
            Reporter::Program => {
                let commands = text.split([';', '&', '|', '\n']);
                commands
                    .filter(|command| command.contains(self.program) && command.contains(word))
                    .count()
                    > 1
            }
            // A word that the text never spells out was computed, perhaps more than once.
            Reporter::Shell => text.matches(word).count() != 1,
        }
    }

    /// Whether everything written to `sink` would appear in the recorded output.
    pub fn shows(&self, sink: &Sink) -> bool {
        matches!(sink, Sink::Terminal)
            && self.record.output_whole
            && self.record.ending != Ending::Unfinished
    }

    pub fn shows_errors(&self, io: &Io) -> bool {
        self.shows(&io.errors)
    }

    /// Whether any line of the record is an error of `program`.
    pub fn has_error_from(&self, program: &str) -> bool {
        self.record.output.contains(&format!("{program}: "))
    }

    /// Whether the record has a system error about this word, from the running program or the
    /// shell.
    pub fn has_error_about(&self, word: &str) -> bool {
        let errors = pattern!(
            r"(?i)no such file or directory|not a directory|is a directory|file exists|cannot overwrite|not empty"
        );
        self.has_error(word, errors) || self.was_refused(word)
    }

    /// Whether the record has an error about this word that our model cannot foresee, such as a
    /// denied permission.
    pub fn was_refused(&self, word: &str) -> bool {
        self.has_error(
            word,
            pattern!(
                r"(?i)permission denied|read-only file system|no space left|operation not permitted"
            ),
        )
    }

    /// Whether the shell itself reported "no such file or directory" for this word.
    pub fn shell_could_not_open(&self, word: &str) -> bool {
        self.has_error(
            word,
            pattern!(r"(?i)^(\S+: line \d+|\(eval\):\d+): .*no such file or directory"),
        )
    }

    fn has_error(&self, word: &str, errors: &regex::Regex) -> bool {
        let word = word.replace(GUESS, "");
        let program = self.program;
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
}
