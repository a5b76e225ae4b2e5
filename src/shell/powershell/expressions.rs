//! Values, and the expressions that work on text: strings, lists, `+`, `-replace` and `-join`.

use fancy_regex::Regex;

use super::Interpreter;
use super::content::Encoding;
use super::statements::Pipeline;
use super::syntax::{Kind, Part, Script, Token};
use crate::base::substitute::replace_matches;
use crate::base::text::pattern;
use crate::facts::reason::CommandProblem;
use crate::model::tree::HOLE;
use crate::shell::budget::check_size;
use crate::shell::state::{ExitStatus, Flow, GUESS, Value, is_marked};

#[derive(Clone)]
pub enum Data {
    Text(Value),
    /// `$null` is an empty list.
    List(Vec<Value>),
    Flag(bool),
    Encoding(Encoding),
}

/// Output that may be any number of any items.
pub fn unknown() -> Vec<Value> {
    vec![Value::hole()]
}

/// Whether an item is surely one item, even if its text is in doubt.
pub fn is_known(item: &Value) -> bool {
    !item.text.contains(HOLE)
}

impl PartialEq for Data {
    fn eq(&self, other: &Self) -> bool {
        let alike = |a: &Value, b: &Value| a.text == b.text && a.is_sure() == b.is_sure();
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => alike(a, b),
            (Self::List(a), Self::List(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| alike(a, b))
            }
            (Self::Flag(a), Self::Flag(b)) => a == b,
            (Self::Encoding(a), Self::Encoding(b)) => a == b,
            _ => false,
        }
    }
}

impl Data {
    pub fn unknown() -> Self {
        Self::Text(Value::hole())
    }

    /// What a pipeline's output becomes. A single item is not a list.
    pub fn collected(mut items: Vec<Value>) -> Self {
        match items.len() {
            1 => Self::Text(items.remove(0)),
            _ => Self::List(items),
        }
    }

    pub fn into_items(self) -> Vec<Value> {
        match self {
            Self::Text(value) => vec![value],
            Self::List(items) => items,
            Self::Flag(_) | Self::Encoding(_) => unknown(),
        }
    }

    /// The text that it has inside a string.
    pub fn into_text(self) -> Value {
        Value::joined(self.into_items())
    }

    pub fn plus(self, other: Self) -> Self {
        match self {
            Self::Text(start) => Self::Text(joined(vec![start, other.into_text()], "")),
            // It may be `$null`, which adds up differently from an empty list.
            Self::List(items) if items.is_empty() => Self::unknown(),
            list => Self::List([list.into_items(), other.into_items()].concat()),
        }
    }

    /// Changes the text of each item.
    pub fn map(self, mut change: impl FnMut(Value) -> Value) -> Self {
        match self {
            Self::List(items) => Self::List(items.into_iter().map(change).collect()),
            other => Self::Text(change(other.into_text())),
        }
    }

    fn size(&self) -> usize {
        match self {
            Self::Text(value) => value.text.len(),
            Self::List(items) => items.iter().map(|item| item.text.len() + 1).sum(),
            Self::Flag(_) | Self::Encoding(_) => 0,
        }
    }
}

pub fn joined(items: Vec<Value>, separator: &str) -> Value {
    let texts: Vec<&str> = items.iter().map(|item| item.text.as_str()).collect();
    Value {
        text: texts.join(separator),
        doubt: items.iter().find_map(|item| item.doubt.clone()),
    }
}

/// How many tokens make up the first operand: a value, its members and calls, and more after commas.
pub fn operand_length(tokens: &[Token]) -> usize {
    let goes_on = |pair: &[Token]| match (&pair[0].kind, &pair[1].kind) {
        (Kind::Comma, _) | (_, Kind::Comma) => true,
        (Kind::Word(_), _) | (_, Kind::Redirect(_)) => false,
        (_, Kind::Word(word)) if word == "+" => false,
        _ => pair[1].is_attached,
    };
    tokens.windows(2).take_while(|pair| goes_on(pair)).count() + usize::from(!tokens.is_empty())
}

/// A .NET pattern as one of ours. `None` where the two may differ.
fn compiled(pattern: &Value, operator: &str, text: &str) -> Option<Regex> {
    let differs = pattern!(r"\\[<>ZGkQhR0]|\(\?<\w|\(\?'|\[[^\]]*(?:\[|&&|--|~~)|\[\^?\]");
    let bare = pattern!(r"\\[\\\[\]$(]").replace_all(&pattern.text, "x");
    // Without `(?m)`, .NET's `$` also matches before a final newline.
    let ends_early =
        bare.contains('$') && !pattern!(r"^\(\?\w*m").is_match(&bare) && text.ends_with('\n');
    if is_marked(&pattern.text) || is_marked(text) || differs.is_match(&bare) || ends_early {
        return None;
    }
    let options = if operator.starts_with("-c") {
        ""
    } else {
        "(?i)"
    };
    Regex::new(&format!("{options}{}", pattern.text)).ok()
}

impl Interpreter<'_, '_> {
    pub(super) fn variable(&self, name: &str) -> Data {
        let guess = |path: &str| Data::Text(Value::sure(format!("{path}{GUESS}")));
        match name {
            "null" => Data::List(Vec::new()),
            "true" | "false" => Data::Flag(name == "true"),
            "psitem" => self.variable("_"),
            "pwd" => guess(&self.shell.scope.cwd),
            _ if self.state.variables.contains_key(name) => self.state.variables[name].clone(),
            "home" | "env:home" | "env:userprofile" => guess("~"),
            "env:temp" | "env:tmp" => guess("/tmp"),
            "env:appdata" => guess("~/AppData/Roaming"),
            "env:localappdata" => guess("~/AppData/Local"),
            _ => Data::unknown(),
        }
    }

    pub(super) fn set_variable(&mut self, name: &str, value: Data) -> Flow<()> {
        self.shell.budget.spend(value.size())?;
        if let Some(name) = name.strip_prefix("env:") {
            let name = name.to_uppercase();
            self.shell.assign(&name, value.clone().into_text());
            self.shell.scope.exported.push(name);
        }
        let name = name
            .trim_start_matches("script:")
            .trim_start_matches("global:");
        self.state.variables.insert(name.to_owned(), value);
        Ok(())
    }

    /// Operators are applied from left to right, so one that binds more tightly must come first.
    pub(super) fn expression(&mut self, tokens: &[Token]) -> Flow<Data> {
        let (mut operands, mut operators, mut rest) = (Vec::new(), Vec::new(), tokens);
        loop {
            let (operand, later) = rest.split_at(operand_length(rest));
            operands.push(operand);
            let [operator, later @ ..] = later else {
                break;
            };
            operators.push(operator.keyword().unwrap_or_default());
            rest = later;
        }
        let is_known = |operator: &String| pattern!(r"^-[ci]?replace$|^-join$").is_match(operator);
        // A bare word in an expression is a number or an operator.
        let is_bare = |token: &Token| matches!(token.kind, Kind::Word(_));
        if !operators
            .iter()
            .skip_while(|operator| *operator == "+")
            .all(is_known)
            || operands
                .iter()
                .any(|operand| operand.is_empty() || operand.iter().any(is_bare))
        {
            return self.run_nested_uncertainly(tokens).map(Data::collected);
        }
        let mut value = self.operand(operands[0])?;
        for (operator, operand) in operators.iter().zip(&operands[1..]) {
            let right = self.operand(operand)?;
            value = match operator.as_str() {
                "+" => value.plus(right),
                "-join" => {
                    let (items, separator) = (value.into_items(), right.into_text());
                    check_size(items.len().saturating_mul(separator.text.len()))?;
                    let mut text = joined(items, &separator.text);
                    text.doubt = text.doubt.or(separator.doubt);
                    Data::Text(text)
                }
                _ => self.replaced(value, operator, right.into_items())?,
            };
            check_size(value.size())?;
        }
        Ok(value)
    }

    fn replaced(&mut self, value: Data, operator: &str, operands: Vec<Value>) -> Flow<Data> {
        let (pattern, template) = match &operands[..] {
            [pattern] => (pattern.clone(), Value::default()),
            [pattern, template] => (pattern.clone(), template.clone()),
            _ => return Ok(Data::unknown()),
        };
        self.shell.budget.spend(value.size())?;
        let regex = compiled(&pattern, operator, &value.clone().into_text().text);
        let failure = self.shell.new_doubt(CommandProblem::EditNotReplayed);
        let mut room = crate::base::limits::FILE_BYTES;
        Ok(value.map(|item| {
            let regex = regex.as_ref().filter(|_| room > 0);
            let new = regex
                .and_then(|regex| replace_matches(regex, &item.text, &template.text, usize::MAX));
            room = room.saturating_sub(new.as_ref().map_or(0, String::len));
            let doubt = item
                .doubt
                .or(pattern.doubt.clone())
                .or(template.doubt.clone());
            Value {
                doubt: doubt.or_else(|| new.is_none().then(|| failure.clone())),
                text: new.unwrap_or(item.text),
            }
        }))
    }

    /// A value with its members, or several with commas between them.
    pub(super) fn operand(&mut self, tokens: &[Token]) -> Flow<Data> {
        let mut values = self.comma_separated(tokens)?;
        if values.len() == 1 {
            return Ok(values.remove(0));
        }
        Ok(Data::List(
            values.into_iter().flat_map(Data::into_items).collect(),
        ))
    }

    pub(super) fn comma_separated(&mut self, tokens: &[Token]) -> Flow<Vec<Data>> {
        let mut values = Vec::new();
        for part in tokens.split(|token| matches!(token.kind, Kind::Comma)) {
            let value = self.with_members(part)?;
            self.shell.budget.spend(value.size())?;
            values.push(value);
        }
        Ok(values)
    }

    pub(super) fn primary(&mut self, token: &Token) -> Flow<Data> {
        Ok(match &token.kind {
            // PowerShell may print a number in another form than it was written in.
            Kind::Word(word)
                if pattern!(r"(?i)^(?:0[\dx]\w*|\d*\.\d*0|\d+(?:e\d+|[kmgt]b|[ld]))$")
                    .is_match(word) =>
            {
                let doubt = Some(self.shell.new_doubt(CommandProblem::UnknownText));
                Data::Text(Value {
                    text: word.clone(),
                    doubt,
                })
            }
            Kind::Word(word) => Data::Text(Value::sure(word)),
            Kind::Quoted(parts) | Kind::Compound(parts) => Data::Text(self.expanded(parts)?),
            Kind::Variable(name) => self.variable(name),
            Kind::Group(script) => self.group(script)?,
            Kind::Array(script) => Data::List(self.group(script)?.into_items()),
            Kind::Table(script) => {
                for stage in script.iter().flat_map(|entry| &entry.stages) {
                    self.run_nested_uncertainly(stage)?;
                }
                Data::unknown()
            }
            Kind::Block(_) => {
                Data::collected(self.run_nested_uncertainly(std::slice::from_ref(token))?)
            }
            _ => Data::unknown(),
        })
    }

    fn group(&mut self, script: &Script) -> Flow<Data> {
        let (state, outer) = (&mut *self.state, self.shell.current.clone());
        let value = self.shell.nested(|shell| {
            let mut inner = Interpreter { shell, state };
            if let [only] = &script[..] {
                return inner.value_of(Pipeline::of(only));
            }
            let was_capturing = std::mem::replace(&mut inner.state.is_capturing, true);
            let output = inner.script(script);
            inner.state.is_capturing = was_capturing;
            output.map(Data::collected)
        });
        self.shell.current = outer;
        value
    }

    fn expanded(&mut self, parts: &[Part]) -> Flow<Value> {
        let (mut values, mut size) = (Vec::new(), 0);
        for part in parts {
            let value = match part {
                Part::Literal(text) => Value::sure(text),
                Part::Variable(name) => self.variable(name).into_text(),
                Part::Script(script) => self.group(script)?.into_text(),
            };
            size += value.text.len();
            check_size(size)?;
            values.push(value);
        }
        Ok(joined(values, ""))
    }

    /// Whether the condition of an `if` or a `Where-Object` holds.
    pub(super) fn condition(&mut self, script: &Script) -> Flow {
        match &script[..] {
            [only] if only.stages.len() == 1 => self.test(&only.stages[0]),
            _ => self.group(script).map(|_| ExitStatus::Unknown),
        }
    }

    fn test(&mut self, tokens: &[Token]) -> Flow {
        let negated = |status: ExitStatus| {
            status
                .succeeded()
                .map_or(status, |holds| ExitStatus::of(!holds))
        };
        let keyword = |at: usize| tokens.get(at).and_then(Token::keyword).unwrap_or_default();
        let kinds: Vec<&Kind> = tokens.iter().map(|token| &token.kind).collect();
        match (keyword(0).as_str(), &kinds[..]) {
            ("-not" | "!", [_, _]) => self.test(&tokens[1..]).map(negated),
            ("test-path", _) => self.test_path(&tokens[1..]),
            (_, [Kind::Group(script)]) => self.condition(script),
            (_, [Kind::Variable(name)]) if name == "?" => {
                let status = self.state.status;
                let is_open = status == ExitStatus::Unknown && self.shell.control.is_unsure();
                Ok(if is_open {
                    status
                } else {
                    ExitStatus::of(self.has_succeeded())
                })
            }
            (_, [Kind::Variable(name), _, _]) if name == "lastexitcode" && keyword(2) == "0" => {
                let mut status = self.state.program_status.unwrap_or(ExitStatus::Unknown);
                if !self.shell.control.is_unsure() {
                    self.shell.decide(&mut status);
                    self.state.program_status = self.state.program_status.map(|_| status);
                }
                Ok(match keyword(1).as_str() {
                    "-eq" => status,
                    "-ne" => negated(status),
                    _ => ExitStatus::Unknown,
                })
            }
            (_, [Kind::Variable(name), _, Kind::Quoted(parts)])
                if keyword(1).ends_with("match") =>
            {
                let (operator, pattern) = (keyword(1), self.expanded(parts)?);
                self.state.variables.remove("matches");
                let Data::Text(subject) = self.variable(name) else {
                    return Ok(ExitStatus::Unknown);
                };
                let regex = compiled(&pattern, &operator, &subject.text);
                let found = regex.and_then(|regex| regex.is_match(&subject.text).ok());
                let found = found.filter(|_| subject.is_sure() && pattern.is_sure());
                let wanted = !operator.contains("not");
                Ok(found.map_or(ExitStatus::Unknown, |found| ExitStatus::of(found == wanted)))
            }
            _ => {
                let pipeline = Pipeline {
                    first: tokens,
                    later: &[],
                };
                self.value_of(pipeline).map(|_| ExitStatus::Unknown)
            }
        }
    }
}
