//! Evaluates a command's arguments, and binds them to a cmdlet's parameters.

use std::collections::HashMap;

use super::Interpreter;
use super::expressions::{Data, operand_length};
use super::syntax::{Kind, Part, Script, Token};
use crate::base::text::pattern;
use crate::shell::state::{Flow, Value};

pub enum Argument {
    /// A bare word that starts with a dash, as it was written.
    Name(String),
    /// A bare word, which may be a pattern for a program.
    Bare(Value),
    Value(Data),
    /// Bare words with commas between them. A program gets them as one word.
    Joined(Vec<Value>),
    Block(Script),
}

impl Argument {
    pub fn into_data(self) -> Option<Data> {
        match self {
            Self::Name(_) => None,
            Self::Bare(value) => Some(Data::Text(value)),
            Self::Value(data) => Some(data),
            Self::Joined(items) => Some(Data::List(items)),
            Self::Block(_) => Some(Data::unknown()),
        }
    }
}

/// The parameters of a cmdlet that we model, in lower case.
pub struct Signature {
    /// Those that take a value. The first `positional` need not be named.
    pub valued: &'static [&'static str],
    pub positional: usize,
    pub switches: &'static [&'static str],
}

const COMMON_VALUED: &[&str] = &["erroraction", "ea", "warningaction"];
const COMMON_SWITCHES: &[&str] = &["verbose", "confirm:false"];

/// A cmdlet's arguments, by the full names of its parameters.
#[derive(Default)]
pub struct Bound {
    values: HashMap<&'static str, Data>,
    /// The values that no modelled parameter took.
    pub others: Vec<Value>,
    /// It was given something that we do not model.
    pub is_unusual: bool,
}

impl Bound {
    pub fn new(signature: &Signature, arguments: Vec<Argument>) -> Self {
        let (mut bound, mut unnamed) = (Self::default(), Vec::new());
        let mut arguments = arguments.into_iter();
        while let Some(argument) = arguments.next() {
            let Argument::Name(given) = argument else {
                unnamed.extend(argument.into_data());
                continue;
            };
            let Some(name) = signature.full_name(&given[1..].to_lowercase()) else {
                bound.is_unusual = true;
                continue;
            };
            let value = if signature.valued.contains(&name) || COMMON_VALUED.contains(&name) {
                arguments.next().and_then(Argument::into_data)
            } else {
                Some(Data::Flag(true))
            };
            bound.is_unusual |= value.is_none();
            bound.values.extend(value.map(|value| (name, value)));
        }
        let is_open =
            |name: &&&str| !(bound.has(name) || **name == "path" && bound.has("literalpath"));
        let open: Vec<_> = signature.valued[..signature.positional]
            .iter()
            .filter(is_open)
            .collect();
        let mut unnamed = unnamed.into_iter();
        bound
            .values
            .extend(open.into_iter().copied().zip(&mut unnamed));
        bound.others = unnamed.flat_map(Data::into_items).collect();
        bound.is_unusual |= !bound.others.is_empty();
        bound
    }

    pub fn has(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    pub fn items(&self, name: &str) -> Option<Vec<Value>> {
        self.values.get(name).cloned().map(Data::into_items)
    }

    pub fn text(&self, name: &str) -> Option<Value> {
        self.values.get(name).cloned().map(Data::into_text)
    }

    /// A value that is one of a few names, in lower case. It is empty if it was not given.
    pub fn choice(&self, name: &str) -> String {
        self.text(name).unwrap_or_default().text.to_lowercase()
    }
}

impl Signature {
    /// A name may be cut short as long as it stays unique.
    fn full_name(&self, given: &str) -> Option<&'static str> {
        let all = [self.valued, self.switches, COMMON_VALUED, COMMON_SWITCHES].concat();
        let longer: Vec<&str> = all
            .into_iter()
            .filter(|name| name.starts_with(given))
            .collect();
        match longer[..] {
            [only] if !only.contains(':') => Some(only),
            _ => longer.into_iter().find(|name| *name == given),
        }
    }
}

impl Interpreter<'_, '_> {
    pub(super) fn arguments(&mut self, tokens: &[Token]) -> Flow<Vec<Argument>> {
        let (mut arguments, mut rest) = (Vec::new(), tokens);
        while !rest.is_empty() {
            let (own, later) = rest.split_at(operand_length(rest));
            rest = later;
            let kinds: Vec<&Kind> = own.iter().map(|token| &token.kind).collect();
            arguments.push(match kinds[..] {
                [Kind::Word(word)] if pattern!(r"^-[A-Za-z]").is_match(word) => {
                    Argument::Name(word.clone())
                }
                [Kind::Word(_)] => Argument::Bare(self.operand(own)?.into_text()),
                [Kind::Block(script)] => Argument::Block(script.clone()),
                [Kind::Compound(parts)] => match switch_with_value(parts) {
                    Some(name) => Argument::Name(name),
                    None => Argument::Value(self.operand(own)?),
                },
                [Kind::Word(_), Kind::Comma, ..] => {
                    Argument::Joined(self.operand(own)?.into_items())
                }
                _ => Argument::Value(self.operand(own)?),
            });
        }
        Ok(arguments)
    }
}

/// `-Confirm:$false` becomes the name `-Confirm:false`.
fn switch_with_value(parts: &[Part]) -> Option<String> {
    match parts {
        [Part::Literal(name), Part::Variable(value)] if pattern!(r"^-\w+:$").is_match(name) => {
            Some(format!("{name}{value}"))
        }
        _ => None,
    }
}
