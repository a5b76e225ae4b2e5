//! `test`, `[` and `[[ … ]]`.

use super::ast::Word;
use super::state::{ExitStatus, Flow, GUESS, Shell, UNLISTED_FILES, Value};
use super::streams::Io;
use crate::model::entry::{Body, Mode};
use crate::model::tree::HOLE;
use crate::model::world::FinalLink;

impl Shell<'_> {
    /// `[[ … ]]`
    pub fn conditional(&mut self, words: &[Word], io: &Io) -> Flow {
        let is = |word: &Word, operators: &[&str]| {
            !word.quoted
                && word
                    .literal()
                    .is_some_and(|text| operators.contains(&text.as_str()))
        };
        if words.iter().any(|word| is(word, &["(", ")", "=~"])) {
            self.assign("BASH_REMATCH", Value::hole());
            return Ok(ExitStatus::Unknown);
        }
        for (operator, decisive) in [("||", true), ("&&", false)] {
            if let Some(at) = words.iter().position(|word| is(word, &[operator])) {
                let sides = [
                    self.conditional(&words[..at], io)?,
                    self.conditional(&words[at + 1..], io)?,
                ]
                .map(ExitStatus::succeeded);
                return Ok(if sides.contains(&Some(decisive)) {
                    ExitStatus::of(decisive)
                } else if sides.contains(&None) {
                    ExitStatus::Unknown
                } else {
                    ExitStatus::of(!decisive)
                });
            }
        }
        if let [subject, operator, pattern] = words
            && is(operator, &["==", "=", "!="])
        {
            let subject = self.expand_text(subject, io)?;
            let matches = self.matches(&subject, pattern, io)?.succeeded();
            return Ok(matches.map_or(ExitStatus::Unknown, |matches| {
                ExitStatus::of(matches != is(operator, &["!="]))
            }));
        }
        let values: Vec<Value> = words
            .iter()
            .map(|word| self.expand_text(word, io))
            .collect::<Flow<_>>()?;
        let is_pattern = words.iter().any(|word| is(word, &["==", "=", "!="]));
        let texts: Vec<String> = values.iter().map(|value| value.text.clone()).collect();
        Ok(if values.iter().all(Value::is_sure) && !is_pattern {
            self.evaluate(&texts)
        } else {
            ExitStatus::Unknown
        })
    }

    pub fn evaluate(&self, words: &[String]) -> ExitStatus {
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let is_known = words
            .iter()
            .all(|word| !word.contains([HOLE, UNLISTED_FILES]));
        is_known
            .then(|| self.holds(&words))
            .flatten()
            .map_or(ExitStatus::Unknown, ExitStatus::of)
    }

    pub fn holds(&self, words: &[&str]) -> Option<bool> {
        match *words {
            [] => Some(false),
            [word] | ["-n", word] => Some(!word.is_empty()),
            ["-z", word] => Some(word.is_empty()),
            [left, operator, right] if matches!(operator, "=" | "==" | "!=") => {
                (!(left.contains(GUESS) || right.contains(GUESS)))
                    .then(|| (left == right) != (operator == "!="))
            }
            ["!", ref rest @ ..] => self.holds(rest).map(|holds| !holds),
            [operator, word] => self.file_test(operator, word),
            [left, operator, right] => {
                let order = left
                    .trim()
                    .parse::<i64>()
                    .ok()?
                    .cmp(&right.trim().parse().ok()?);
                let answers = [
                    ("-eq", order.is_eq()),
                    ("-ne", order.is_ne()),
                    ("-lt", order.is_lt()),
                    ("-le", order.is_le()),
                    ("-gt", order.is_gt()),
                    ("-ge", order.is_ge()),
                ];
                answers
                    .into_iter()
                    .find(|(name, _)| *name == operator)
                    .map(|(_, answer)| answer)
            }
            _ => None,
        }
    }

    pub fn file_test(&self, operator: &str, word: &str) -> Option<bool> {
        let asks_link = matches!(operator, "-L" | "-h");
        let path = self
            .world
            .real_path(&self.path(word), FinalLink::follow_if(!asks_link));
        let (entry, is_folder) = (self.entry(&path), self.world.is_folder(&path)?);
        match operator {
            _ if word.is_empty() => Some(false),
            _ if asks_link => Some(entry.mode == Mode::Link),
            "-d" => Some(is_folder),
            "-e" | "-r" => Some(is_folder || entry.exists()),
            "-f" => Some(entry.exists()),
            "-s" | "-x" if entry.body == Body::Absent && !is_folder => Some(false),
            "-s" => entry.sure_bytes().map(|bytes| !bytes.is_empty()),
            "-x" => {
                (entry.exists() && !entry.assumed.mode).then_some(entry.mode == Mode::Executable)
            }
            _ => None,
        }
    }
}
