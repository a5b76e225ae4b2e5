//! Expands words: substitutes their parts, and splits the result into fields.

use super::ast::{Command, Word};
use super::budget::check_size;
use super::globs::{TOO_MANY_WORDS, glob, is_glob};
use super::state::{Dialect, ExitStatus, Flow, GUESS, Shell, Value, is_marked};
use super::streams::{Io, Sink};
use super::word_parts::{Part, Piece, Quoting, parts};
use crate::base::limits::COMMAND_WORDS;
use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::model::tree::HOLE;
use crate::model::version_id::VersionId;

/// A word being built: its text, and the same as a glob in which quoted characters are escaped.
#[derive(Default)]
struct Field {
    value: Value,
    glob: String,
    /// Quotes make a word even when it is empty.
    begun: bool,
}

/// Whether `*`, `?` and `[` in a piece of a word match file names.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Wildcards {
    Active,
    Literal,
}

impl Wildcards {
    fn active_if(condition: bool) -> Self {
        if condition {
            Self::Active
        } else {
            Self::Literal
        }
    }
}

impl Field {
    fn push(&mut self, value: &Value, wildcards: Wildcards) {
        let active = wildcards == Wildcards::Active;
        self.value.text += &value.text;
        self.value.doubt = self.value.doubt.take().or(value.doubt.clone());
        self.begun |= !active || !value.text.is_empty() || value.doubt.is_some();
        for c in value.text.chars() {
            self.glob.extend(
                (if active { "\\" } else { "\\*?[]" })
                    .contains(c)
                    .then_some('\\')
                    .into_iter()
                    .chain([c]),
            );
        }
    }
}

impl Shell<'_> {
    /// A piece's values: several only for `$@` and `${array[@]}`.
    fn values(&mut self, part: &Part, io: &Io) -> Flow<Vec<Value>> {
        Ok(vec![match &part.piece {
            Piece::Text(text) => Value::sure(text),
            Piece::Variable(_, true) if self.is_zsh() => Value::hole(),
            Piece::Variable(text, _) | Piece::Parameter(text) => {
                let quoting = if part.quoted {
                    Quoting::Quotes
                } else {
                    Quoting::Bare
                };
                return self.parameter(text, quoting, io);
            }
            Piece::Arithmetic(source) => self.arithmetic(source, io)?,
            Piece::Commands(commands) => self.substitute(commands, io)?,
            Piece::Process(commands) => {
                let (path, (captured, buffer)) = (self.temporary_path(), io.captured());
                self.subshell(|shell| shell.sequence(commands, &captured))?;
                self.put(&path, Default::default());
                self.write(&Sink::File(path.clone()), buffer.take())?;
                Value::sure(format!("{path}{GUESS}"))
            }
            Piece::Unknown => Value::hole(),
        }])
    }

    pub fn temporary_path(&self) -> AbsPath {
        AbsPath::new(&format!("/tmp/.ccrecover/{}", VersionId::next()))
    }

    fn substitute(&mut self, commands: &[Command], io: &Io) -> Flow<Value> {
        let (captured, buffer) = io.captured();
        let current = self.current.clone();
        let status = self.subshell(|shell| {
            shell.scope.exit_on_error =
                shell.scope.exit_on_error && (shell.scope.dialect == Dialect::Sh || shell.is_zsh());
            match commands {
                // `$(< file)`
                [Command::Simple(only)] if only.name.is_empty() && only.assignments.is_empty() => {
                    let Some(opened) = shell.redirect(&only.redirects, &captured)? else {
                        return Ok(ExitStatus::Failed);
                    };
                    shell.run(&["cat".to_owned()], &opened)
                }
                _ => shell.sequence(commands, &captured),
            }
        })?;
        (self.current, self.scope.status, self.substituted) = (current, status, Some(status));
        let mut value = buffer.take().into_value();
        value.text.truncate(value.text.trim_end_matches('\n').len());
        Ok(value)
    }

    /// Parts as one value, as in a heredoc.
    pub fn join(&mut self, parts: &[Part], io: &Io) -> Flow<Value> {
        let mut joined = Value::default();
        for part in parts {
            let value = Value::joined(self.values(part, io)?);
            joined.text += &value.text;
            joined.doubt = joined.doubt.or(value.doubt);
            check_size(joined.text.len())?;
        }
        Ok(joined)
    }

    /// A word as one value, as in an assignment.
    pub fn expand_text(&mut self, word: &Word, io: &Io) -> Flow<Value> {
        let parts = self.with_home(parts(word)?);
        self.join(&parts, io)
    }

    /// Replaces a leading `~`. After `=` or `:` it is sometimes replaced too, so the word is not
    /// known.
    fn with_home(&self, mut parts: Vec<Part>) -> Vec<Part> {
        if parts
            .iter()
            .filter_map(Part::as_bare)
            .any(|text| text.contains(":~") || (text.contains("=~/") && !text.starts_with('-')))
        {
            return vec![Part {
                piece: Piece::Unknown,
                quoted: true,
            }];
        }
        if let Some(rest) = parts
            .first()
            .and_then(Part::as_bare)
            .and_then(|text| text.strip_prefix('~'))
            .map(str::to_owned)
        {
            let is_own = rest.starts_with('/') || (rest.is_empty() && parts.len() == 1);
            let home = if is_own {
                Piece::Text(self.variable("HOME").text)
            } else {
                Piece::Unknown
            };
            parts.splice(
                ..1,
                [
                    Part {
                        piece: home,
                        quoted: true,
                    },
                    Part::bare(rest),
                ],
            );
        }
        parts
    }

    /// Expands a redirection's target. It is unknown if it gives several words, or a doubted one.
    pub fn expand_target(&mut self, word: &Word, io: &Io) -> Flow<String> {
        if self.is_path_from_environment(word) {
            return Ok(format!("/tmp/.ccrecover/{HOLE}"));
        }
        Ok(match &self.expand_all([word], io)?[..] {
            [only] if only.doubt.is_none() => only.text.clone(),
            [] => String::new(),
            _ if self.record.output.contains("ambiguous redirect") => String::new(),
            _ => HOLE.to_string(),
        })
    }

    /// Whether a word is only a variable that nothing in the command can have set. Such a path, as of a CI
    /// job's summary, is not the project's.
    fn is_path_from_environment(&self, word: &Word) -> bool {
        let source = word.source.as_deref().unwrap_or_default();
        let found = pattern!(r#"^"?\$\{?([A-Z][A-Z0-9_]+)\}?"?$"#).captures(source);
        found.is_some_and(|found| {
            !self.scope.variables.contains_key(&found[1]) && !self.assumptions.may_lack_variables()
        })
    }

    pub fn expand_all<'w>(
        &mut self,
        words: impl IntoIterator<Item = &'w Word>,
        io: &Io,
    ) -> Flow<Vec<Value>> {
        let (mut values, mut bytes) = (Vec::new(), 0);
        for word in words {
            for parts in self.expand_braces(parts(word)?)? {
                for field in self
                    .fields(&self.with_home(parts), io)?
                    .into_iter()
                    .filter(|field| field.begun)
                {
                    bytes += field.value.text.len();
                    check_size(bytes)?;
                    if is_glob(&field.glob) {
                        values.extend(self.expand_glob(field.value, &field.glob)?)
                    } else {
                        values.push(field.value)
                    }
                }
                if values.len() > COMMAND_WORDS {
                    return Err(TOO_MANY_WORDS);
                }
            }
        }
        Ok(values)
    }

    fn fields(&mut self, parts: &[Part], io: &Io) -> Flow<Vec<Field>> {
        let (mut done, mut field, mut bytes) = (Vec::new(), Field::default(), 0);
        for part in parts {
            if let Piece::Text(text) = &part.piece {
                field.push(&Value::sure(text), Wildcards::active_if(!part.quoted));
                continue;
            }
            for (number, value) in self.values(part, io)?.into_iter().enumerate() {
                bytes += value.text.len();
                check_size(bytes)?;
                done.extend((number > 0).then(|| std::mem::take(&mut field)));
                let separators = self.variable("IFS").text;
                let is_special = |c: char| separators.contains(c) || "*?[".contains(c);
                let is_whole = part.quoted
                    || !value.text.contains(is_special)
                    || (!matches!(part.piece, Piece::Commands(_)) && self.is_zsh());
                if !part.quoted
                    && (is_marked(&separators)
                        || (!is_whole && !separators.trim_ascii().is_empty()))
                {
                    field.push(&Value::hole(), Wildcards::Literal);
                } else if is_whole {
                    field.push(
                        &value,
                        Wildcards::active_if(!part.quoted && value.text.is_empty()),
                    );
                } else {
                    for (number, piece) in value
                        .text
                        .split(|c| separators.contains(c))
                        .enumerate()
                        .take(COMMAND_WORDS + 2)
                    {
                        done.extend((number > 0).then(|| std::mem::take(&mut field)));
                        field.push(
                            &Value {
                                text: piece.to_owned(),
                                doubt: value.doubt.clone(),
                            },
                            Wildcards::Active,
                        );
                    }
                }
                if done.len() > COMMAND_WORDS {
                    return Err(TOO_MANY_WORDS);
                }
            }
        }
        done.push(field);
        Ok(done)
    }

    /// Parts as a pattern for `subject`. `None` if it is not known, or if the locale could change
    /// what it matches.
    pub fn glob_of(&mut self, parts: &[Part], subject: &str, io: &Io) -> Flow<Option<String>> {
        let mut field = Field::default();
        for part in parts {
            let value = Value::joined(self.values(part, io)?);
            let is_literal =
                part.quoted || (part.as_bare().is_none() && is_glob(&value.text) && self.is_zsh());
            field.push(&value, Wildcards::active_if(!is_literal));
        }
        let is_extended = parts
            .iter()
            .filter_map(Part::as_bare)
            .any(|text| text.contains('('));
        let is_known = field.value.doubt.is_none() && !is_marked(&field.glob) && !is_extended;
        Ok(
            (is_known && (subject.is_ascii() || !field.glob.contains(['?', '['])))
                .then_some(field.glob),
        )
    }

    /// Whether a value matches a pattern of `case` or `[[ == ]]`.
    pub fn matches(&mut self, subject: &Value, pattern: &Word, io: &Io) -> Flow {
        Ok(match self.glob_of(&parts(pattern)?, &subject.text, io)? {
            Some(text) if text == "*" => ExitStatus::of(true),
            Some(text) if subject.doubt.is_none() && !is_marked(&subject.text) => glob(&text)
                .map_or(ExitStatus::Unknown, |glob| {
                    ExitStatus::of(glob.is_match(&subject.text))
                }),
            _ => ExitStatus::Unknown,
        })
    }
}
