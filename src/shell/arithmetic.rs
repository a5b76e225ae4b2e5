//! `$(( … ))`, `(( … ))` and `let`.

use super::state::{ExitStatus, Flow, Shell, Value};
use super::streams::Io;
use super::tools::sandbox;
use super::word_parts::{Quoting, split};
use crate::base::limits::SCRIPT_DEPTH;
use crate::base::text::pattern;

impl Shell<'_> {
    /// Evaluates an expression with bashkit, if all of its variables are known integers.
    pub fn arithmetic(&mut self, source: &str, io: &Io) -> Flow<Value> {
        let expression = self.nested(|shell| shell.join(&split(source, Quoting::Quotes)?, io))?;
        if expression.is_sure() && pattern!("^(0|[1-9][0-9]{0,9})$").is_match(&expression.text) {
            return Ok(expression);
        }
        let names = pattern!(r"\b[A-Za-z_]\w*").find_iter(&expression.text);
        let variables: Vec<(&str, Value)> = names
            .map(|name| (name.as_str(), self.variable(name.as_str())))
            .collect();
        let is_known = |(name, value): &(&str, Value)| {
            let is_only_set = expression
                .text
                .trim_start()
                .strip_prefix(name)
                .is_some_and(|rest| pattern!(r"^\s*=[^=]").is_match(rest))
                && variables.iter().filter(|other| other.0 == *name).count() == 1;
            is_only_set
                || (value.is_sure()
                    && pattern!("^(|-?(0|[1-9][0-9]{0,17}))$").is_match(&value.text))
        };
        let is_plain = expression.text.len() <= 1000
            && pattern!(r"^[\w\s+*/%()<>=!&|^?:,-]*$").is_match(&expression.text)
            && !pattern!(r"\b0\w").is_match(&expression.text)
            && expression.text.matches('(').count() < SCRIPT_DEPTH;
        let can = self.control.effects_ahead()
            && expression.is_sure()
            && is_plain
            && variables.iter().all(is_known);
        if let Some((text, changed)) = can
            .then(|| sandbox::calculate(&expression.text, &variables, self.budget.allowance()))
            .flatten()
        {
            changed
                .into_iter()
                .for_each(|(name, text)| self.assign(&name, Value::sure(text)));
            return Ok(Value::sure(text));
        }
        if pattern!(r"[^=!<>]=[^=]|<<=|>>=|\+\+|--").is_match(&expression.text) {
            variables
                .iter()
                .for_each(|(name, _)| self.assign(name, Value::hole()));
        }
        Ok(Value::hole())
    }

    pub fn arithmetic_status(&mut self, source: &str, io: &Io) -> Flow {
        let value = self.arithmetic(source, io)?;
        Ok(if value.is_sure() {
            ExitStatus::of(value.text != "0")
        } else {
            ExitStatus::Unknown
        })
    }
}
