//! What the errors in the recorded output say about files that we know nothing else of.

use super::outcome::Complaint;
use super::pipes::Pipe;
use super::state::{GUESS, Shell};
use super::streams::{Io, Sink};
use crate::base::text::pattern;
use crate::facts::{Command, Ending};

/// The recorded output, read for error messages of the running program or of the shell.
pub struct RecordedErrors<'a> {
    record: &'a Command,
    program: &'a str,
    pipes: &'a [Pipe],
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
            pipes: &self.pipes,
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
        let reaches_terminal = match sink {
            Sink::Terminal => true,
            Sink::Buffer(buffer) => self.pipes.iter().any(|pipe| pipe.shows(buffer)),
            Sink::Null | Sink::File(_) => false,
        };
        reaches_terminal && self.record.output_whole && self.record.ending != Ending::Unfinished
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

    /// Whether the shell itself said that it could not open this word, or would not overwrite it.
    pub fn shell_complaint_about(&self, word: &str) -> Complaint {
        let errors = pattern!(
            r"(?i)^(\S+: line \d+|\(eval\):\d+): .*(no such file or directory|cannot overwrite existing|file exists)"
        );
        if !self.has_error(word, errors) {
            Complaint::None
        } else if self.may_be_from_another_run(word, Reporter::Shell) {
            Complaint::Shared
        } else {
            Complaint::Own
        }
    }

    /// Whether the running program complained of this word or a path below it, for any reason. A
    /// question counts, since an alias such as `cp -i` gets no answer.
    pub fn complaint_about(&self, word: &str, io: &Io) -> Complaint {
        let (word, text) = (
            word.replace(GUESS, "").replace("//", "/"),
            &self.record.text,
        );
        let word = word.trim_end_matches('/');
        if word.is_empty() || !self.record.output.contains(word) {
            return Complaint::None;
        }
        let start = format!("{}: ", self.program);
        let is_complaint = |line: &&str| {
            let is_question =
                pattern!(r"^(?:\S+: )?(?:overwrite|remove|replace|override) .*\?").is_match(line);
            let is_error = line.starts_with(&start)
                && !pattern!(r"^\S+ (?:warning|created|removing|preserving|failed to preserve)")
                    .is_match(line);
            let is_answered = !io.input.borrow().bytes.is_empty();
            let asks = matches!(self.program, "cp" | "mv" | "rm") && !is_answered;
            (if is_question { asks } else { is_error }) && names(line, word, " :'\"’?/")
        };
        let Some(line) = self.record.output.lines().find(is_complaint) else {
            return Complaint::None;
        };
        let is_repeated = self.may_be_from_another_run(word, Reporter::Program);
        if is_repeated && pattern!(r"(?i)no such file|file exists|directory").is_match(line) {
            // The model foresees these, so it can tell which of the runs failed.
            Complaint::None
        } else if is_repeated
            || pattern!(r"\bdone\b|\bxargs\b|-exec|\(\)|\bsh\b|\bbash\b").is_match(text)
        {
            Complaint::Shared
        } else {
            Complaint::Own
        }
    }

    /// Whether the running program said that this word does not exist.
    pub fn says_is_missing(&self, word: &str) -> bool {
        self.has_error(word, pattern!(r"(?i)no such file or directory"))
    }

    fn has_error(&self, word: &str, errors: &regex::Regex) -> bool {
        let word = word.replace(GUESS, "");
        let program = self.program;
        let is_ours = |line: &str| {
            line.starts_with(&format!("{program}: "))
                || pattern!(r"^\S*(sh|\(eval\)):|^\S+: line \d+: |^Can't open ").is_match(line)
        };
        self.record.output.contains(&word)
            && self
                .record
                .output
                .lines()
                .any(|line| errors.is_match(line) && is_ours(line) && names(line, &word, " :'\"’"))
    }
}

/// Whether `word` stands in `line` by itself, before the line's end or one of the characters `ends`.
fn names(line: &str, word: &str, ends: &str) -> bool {
    line.match_indices(word).any(|(at, _)| {
        let (before, after) = (
            line[..at].chars().last(),
            line[at + word.len()..].chars().next(),
        );
        before.is_none_or(|c| " :'\"‘".contains(c)) && after.is_none_or(|c| ends.contains(c))
    })
}
