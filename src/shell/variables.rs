//! Variables, and the `${…}` forms that transform them.

use regex::Regex;

use super::budget::check_size;
use super::globs::{glob, translate};
use super::state::{ExitStatus, Flow, GUESS, Shell, Stop, UNLISTED_FILES, Value};
use super::streams::Io;
use super::word_parts::{Quoting, split};
use crate::base::paths::{AbsPath, Platform};
use crate::base::text::pattern;
use crate::model::tree::HOLE;

impl Shell<'_> {
    pub fn assign(&mut self, name: &str, value: Value) {
        self.scope.variables.insert(name.to_owned(), vec![value]);
    }

    pub fn variable(&self, name: &str) -> Value {
        let guessed = |path: &str| Value::sure(format!("{path}{GUESS}"));
        if let Ok(number) = name.parse::<usize>() {
            return self
                .scope
                .arguments
                .get(number)
                .cloned()
                .unwrap_or_default();
        }
        match (self.scope.variables.get(name), name, self.scope.status) {
            (Some(values), ..) => values.first().cloned().unwrap_or_default(),
            (None, "#", _) => count(&self.scope.arguments[1..]),
            (None, "?", ExitStatus::Code(code)) => Value::sure(code.to_string()),
            (None, "PWD", _) => self.spelled(&self.scope.cwd),
            (None, "BASH_SOURCE", _) => self.variable("0"),
            (None, "HOME", _) => self
                .world
                .now
                .cwd
                .home()
                .map_or_else(Value::hole, |home| guessed(&home)),
            (None, "TMPDIR" | "TMP" | "TEMP", _) => guessed("/tmp"),
            // `$$` mostly serves to make the name of a scratch file unique.
            (None, "$", _) => guessed("pid"),
            (None, "IFS", _) => Value::sure(" \t\n"),
            (None, ..) => Value::hole(),
        }
    }

    /// A path as the shell would print it. It is marked as a guess if we may have normalised its
    /// spelling.
    pub fn spelled(&self, path: &AbsPath) -> Value {
        let platform = self.world.now.platform;
        let is_private =
            path.starts_with("/var/") || (path.starts_with("/tmp") && platform == Platform::MacOs);
        let is_own = platform == Platform::Windows
            || !self.world.context.project.aliases.is_empty()
            || is_private;
        Value::sure(if is_own {
            format!("{path}{GUESS}")
        } else {
            path.to_string()
        })
    }

    fn elements(&self, name: &str) -> Vec<Value> {
        self.scope
            .variables
            .get(name)
            .cloned()
            .unwrap_or_else(|| vec![self.variable(name)])
    }

    /// What is inside `${…}`. It gives several values only for `@`.
    pub fn parameter(&mut self, text: &str, quoting: Quoting, io: &Io) -> Flow<Vec<Value>> {
        let form =
            pattern!(r"(?s)^(#?)([A-Za-z_][A-Za-z0-9_]*|[0-9]+|[@*#?$])(?:\[([^\]]*)\])?(.*)$");
        let Some(found) = form.captures(text) else {
            return Ok(vec![Value::hole()]);
        };
        let (counts, name, operation) = (!found[1].is_empty(), &found[2], &found[4]);
        let index = found
            .get(3)
            .map(|index| index.as_str())
            .or(Some(name).filter(|name| matches!(*name, "@" | "*")));
        let all = if matches!(name, "@" | "*") {
            self.scope.arguments[1..].to_vec()
        } else {
            self.elements(name)
        };
        let value = match index {
            Some("@" | "*") if !operation.is_empty() => Value::hole(),
            Some("@" | "*") if counts => return Ok(vec![count(&all)]),
            Some("@") => return Ok(all),
            Some("*") if self.variable("IFS").text.starts_with(' ') => Value::joined(all),
            Some("*") => Value::hole(),
            // zsh counts from one, and takes a bare name for the whole array.
            _ if name != "BASH_SOURCE" && (index.is_some() || all.len() > 1) && self.is_zsh() => {
                Value::hole()
            }
            Some(index) => {
                let index = self
                    .arithmetic(index, io)?
                    .text
                    .parse::<usize>()
                    .ok()
                    .filter(|_| name == "BASH_SOURCE" || count(&all).is_sure());
                index.map_or_else(Value::hole, |index| {
                    all.get(index).cloned().unwrap_or_default()
                })
            }
            None => self.variable(name),
        };
        Ok(vec![match operation {
            "" if counts && value.is_sure() && value.text.is_ascii() => {
                Value::sure(value.text.len().to_string())
            }
            _ if counts => Value::hole(),
            "" => value,
            _ => self.nested(|shell| shell.reshape(name, value, operation, quoting, io))?,
        }])
    }

    fn reshape(
        &mut self,
        name: &str,
        value: Value,
        operation: &str,
        quoting: Quoting,
        io: &Io,
    ) -> Flow<Value> {
        let operator = pattern!(r"^(:?[-=+?]|##?|%%?|/[/#%]?|\^\^?|,,?|:)?")
            .find(operation)
            .map_or("", |found| found.as_str());
        let operand = &operation[operator.len()..];
        if operator.ends_with(['-', '=', '+', '?']) {
            // We do not tell an empty variable from one that is not set.
            if value.doubt.is_some()
                || value.text.chars().all(|c| c == HOLE)
                    && (!value.text.is_empty() || operator.len() == 1)
            {
                return Ok(Value::hole());
            }
            if value.text.is_empty() == operator.ends_with('+') {
                return Ok(value);
            } else if operator.ends_with('?') {
                return Err(Stop::Exit(ExitStatus::Failed));
            } else if operand.contains(['"', '\'', '\\', '~']) {
                return Ok(Value::hole());
            }
            let other = self.join(&split(operand, quoting)?, io)?;
            if operator.ends_with('=') {
                self.assign(name, other.clone());
            }
            return Ok(other);
        }
        let mark = [HOLE, UNLISTED_FILES]
            .into_iter()
            .find(|mark| value.text.contains(*mark));
        let text = value.text.replace(GUESS, "");
        let reshaped = if mark.is_some() || !self.control.effects_ahead() {
            None
        } else {
            self.reshaped(&text, operator, operand, io)?
        };
        Ok(match reshaped {
            Some(text) if value.text.contains(GUESS) => Value {
                text: format!("{text}{GUESS}"),
                ..value
            },
            Some(text) => Value { text, ..value },
            None => Value::sure(mark.unwrap_or(HOLE)),
        })
    }

    fn reshaped(
        &mut self,
        text: &str,
        operator: &str,
        operand: &str,
        io: &Io,
    ) -> Flow<Option<String>> {
        if operator.starts_with(['#', '%']) {
            let Some(glob) = self
                .glob_of(&split(operand, Quoting::Bare)?, text, io)?
                .and_then(|text| glob(&text))
                .filter(|_| text.len() < 10_000)
            else {
                return Ok(None);
            };
            let mut cuts: Vec<usize> = (0..=text.len())
                .filter(|at| text.is_char_boundary(*at))
                .collect();
            if operator == "##" || operator == "%" {
                cuts.reverse();
            }
            let sides = |at: usize| {
                if operator.starts_with('#') {
                    text.split_at(at)
                } else {
                    (&text[at..], &text[..at])
                }
            };
            return Ok(Some(
                cuts.into_iter()
                    .map(sides)
                    .find(|(cut, _)| glob.is_match(cut))
                    .map_or(text, |(_, kept)| kept)
                    .to_owned(),
            ));
        }
        if operator.starts_with('/') {
            return self.replaced(text, operator, operand, io);
        }
        let (start, rest) = text.split_at(if operator.len() == 2 {
            text.len()
        } else {
            text.ceil_char_boundary(1)
        });
        Ok(match operator {
            _ if !text.is_ascii() => None,
            "^" | "^^" if operand.is_empty() => Some(start.to_uppercase() + rest),
            "," | ",," if operand.is_empty() => Some(start.to_lowercase() + rest),
            ":" => pattern!(r"^(\d+)(?::(\d+))?$")
                .captures(operand)
                .and_then(|found| {
                    let length = found
                        .get(2)
                        .map_or(Ok(usize::MAX), |length| length.as_str().parse())
                        .ok()?;
                    Some(
                        text.chars()
                            .skip(found[1].parse().ok()?)
                            .take(length)
                            .collect(),
                    )
                }),
            _ => None,
        })
    }

    fn replaced(
        &mut self,
        text: &str,
        operator: &str,
        operand: &str,
        io: &Io,
    ) -> Flow<Option<String>> {
        // Versions of bash differ on quotes, backslashes and `&` in the replacement.
        let Some(found) =
            pattern!(r#"^((?:\\.|"[^"/]*"|[^\\/"'])+)(?:/([^"'\\~]*))?$"#).captures(operand)
        else {
            return Ok(None);
        };
        let replacement = self.join(
            &split(
                found.get(2).map_or("", |found| found.as_str()),
                Quoting::Quotes,
            )?,
            io,
        )?;
        let glob = self
            .glob_of(&split(&found[1], Quoting::Bare)?, text, io)?
            .filter(|glob| !glob.is_empty());
        let (before, after) = (
            if operator == "/#" { "^" } else { "" },
            if operator == "/%" { "$" } else { "" },
        );
        let regex =
            glob.and_then(|glob| Regex::new(&format!("{before}{}{after}", translate(&glob))).ok());
        let Some(regex) =
            regex.filter(|_| replacement.is_sure() && !replacement.text.contains(['&', '\\']))
        else {
            return Ok(None);
        };
        let most = if operator == "//" {
            regex.find_iter(text).count()
        } else {
            1
        };
        check_size(text.len() + most * replacement.text.len())?;
        Ok(Some(
            regex
                .replacen(text, most, regex::NoExpand(&replacement.text))
                .into_owned(),
        ))
    }
}

/// Counts words. The count is unknown if a value is, since that may have split into any number.
fn count(values: &[Value]) -> Value {
    if values.iter().all(Value::is_sure) {
        Value::sure(values.len().to_string())
    } else {
        Value::hole()
    }
}
