//! Statements and pipelines: assignments, `if`, `foreach`, and all that is only doubted.

use super::Interpreter;
use super::expressions::{Data, is_known, unknown};
use super::syntax::{Kind, Part, RunsIf, Script, Statement, Token};
use crate::base::text::pattern;
use crate::shell::state::{ExitStatus, Flow, OK, Stop, Value};

/// A pipeline, whose first stage may be the end of a longer one.
#[derive(Clone, Copy)]
pub struct Pipeline<'s> {
    pub first: &'s [Token],
    pub later: &'s [Vec<Token>],
}

impl<'s> Pipeline<'s> {
    pub fn of(statement: &'s Statement) -> Self {
        Self {
            first: &statement.stages[0],
            later: &statement.stages[1..],
        }
    }

    fn skipping(self, count: usize) -> Self {
        Self {
            first: &self.first[count..],
            ..self
        }
    }
}

impl Interpreter<'_, '_> {
    /// Runs statements, and returns their output.
    pub(super) fn script(&mut self, script: &[Statement]) -> Flow<Vec<Value>> {
        let (state, mut output) = (&mut *self.state, Vec::new());
        self.shell.nested(|shell| {
            let mut inner = Interpreter { shell, state };
            for statement in script {
                inner.shell.budget.step()?;
                if inner.is_reached(statement.runs_if) {
                    inner.shell.current = statement.source.clone();
                    output.extend(inner.statement(Pipeline::of(statement))?);
                }
            }
            Ok(output)
        })
    }

    fn is_reached(&mut self, runs_if: RunsIf) -> bool {
        runs_if == RunsIf::Always
            || self.shell.control.is_unsure()
            || self.has_succeeded() == (runs_if == RunsIf::Succeeded)
    }

    /// `$?`. If it is not known, this execution path takes one answer.
    pub(super) fn has_succeeded(&mut self) -> bool {
        self.shell.decide(&mut self.state.status)
    }

    fn statement(&mut self, pipeline: Pipeline<'_>) -> Flow<Vec<Value>> {
        let tokens = pipeline.first;
        if let Some(at) = tokens
            .iter()
            .position(|token| matches!(token.kind, Kind::Assign(_)))
        {
            return self.assign(&tokens[..=at], pipeline.skipping(at + 1));
        }
        let keyword = tokens.first().and_then(Token::keyword).unwrap_or_default();
        match (keyword.as_str(), tokens) {
            ("if", _) if pipeline.later.is_empty() => self.branch(tokens),
            ("foreach", [_, head, body]) => match (&head.kind, &body.kind) {
                (Kind::Group(head), Kind::Block(body)) => self.for_each(head, body),
                _ => self.run_nested_uncertainly(tokens),
            },
            (
                "function" | "filter",
                [
                    _,
                    name,
                    ..,
                    Token {
                        kind: Kind::Block(body),
                        ..
                    },
                ],
            ) => {
                let name = name.keyword().unwrap_or_default();
                self.state.functions.insert(name, body.clone());
                Ok(Vec::new())
            }
            ("exit", _) => Err(Stop::Exit(ExitStatus::Unknown)),
            ("throw", _) => Err(Stop::Exit(ExitStatus::Failed)),
            ("break", _) => Err(Stop::Break(1)),
            ("continue", _) => Err(Stop::Continue(1)),
            ("return", [_]) => Err(Stop::Return(ExitStatus::Unknown)),
            ("return", _) => {
                self.pipeline(pipeline.skipping(1))?;
                Err(Stop::Return(ExitStatus::Unknown))
            }
            (
                "if" | "foreach" | "for" | "while" | "do" | "switch" | "try" | "trap" | "param",
                _,
            ) => {
                // In the second pass, whatever the first one set is unknown.
                self.run_nested_uncertainly(tokens)?;
                self.run_nested_uncertainly(tokens)
            }
            _ => self.pipeline(pipeline),
        }
    }

    /// `target` ends with the operator.
    fn assign(&mut self, target: &[Token], source: Pipeline<'_>) -> Flow<Vec<Value>> {
        let state = &mut *self.state;
        let value = (self.shell).nested(|shell| Interpreter { shell, state }.value_of(source))?;
        let kinds: Vec<&Kind> = target.iter().map(|token| &token.kind).collect();
        match kinds[..] {
            [Kind::Variable(name), Kind::Assign(operator)] => {
                let value = match operator.as_str() {
                    "=" => value,
                    "+=" => self.variable(name).plus(value),
                    _ => Data::unknown(),
                };
                self.set_variable(name, value)?;
            }
            _ => {
                for kind in kinds {
                    if let Kind::Variable(name) = kind {
                        self.set_variable(name, Data::unknown())?;
                    }
                }
            }
        }
        Ok(Vec::new())
    }

    /// The value of a statement, as an assignment or parentheses take it.
    pub(super) fn value_of(&mut self, pipeline: Pipeline<'_>) -> Flow<Data> {
        let was_capturing = std::mem::replace(&mut self.state.is_capturing, true);
        let value = match self.lone_value(pipeline) {
            Some(value) => value,
            None => self.statement(pipeline).map(Data::collected),
        };
        self.state.is_capturing = was_capturing;
        value
    }

    /// A value that must not go through a pipeline, which would make text or one item of it.
    fn lone_value(&mut self, pipeline: Pipeline<'_>) -> Option<Flow<Data>> {
        let tokens = Some(pipeline.first).filter(|_| pipeline.later.is_empty())?;
        if tokens.first()?.keyword().as_deref() == Some("new-object") {
            return Some(self.new_object(&tokens[1..]));
        }
        let is_plain = |token: &Token| !matches!(token.kind, Kind::Redirect(_) | Kind::Assign(_));
        (is_expression(tokens) && tokens.iter().all(is_plain)).then(|| self.expression(tokens))
    }

    /// `tokens` start with `if`, `elseif` or `else`, or follow the whole statement on its line.
    fn branch(&mut self, tokens: &[Token]) -> Flow<Vec<Value>> {
        let mut rest = tokens;
        while let [keyword, test, block, later @ ..] = rest
            && let (Kind::Group(test), Kind::Block(body)) = (&test.kind, &block.kind)
            && keyword.keyword().as_deref()
                == Some(if rest.len() == tokens.len() {
                    "if"
                } else {
                    "elseif"
                })
            && later
                .first()
                .is_none_or(|next| matches!(next.keyword().as_deref(), Some("else" | "elseif")))
        {
            let mut status = self.condition(test)?;
            if status == ExitStatus::Unknown && self.shell.control.is_unsure() {
                return self.run_nested_uncertainly(&rest[2..]);
            }
            if self.shell.decide(&mut status) {
                return self.script(body);
            }
            rest = later;
        }
        match rest {
            [] => Ok(Vec::new()),
            [
                _,
                Token {
                    kind: Kind::Block(body),
                    ..
                },
            ] => self.script(body),
            _ => {
                // Another statement follows on the same line, and we do not look for its start.
                self.doubt_everything();
                Ok(unknown())
            }
        }
    }

    fn for_each(&mut self, head: &Script, body: &Script) -> Flow<Vec<Value>> {
        let [statement] = &head[..] else {
            return self.uncertainly(|inner| inner.script(body));
        };
        let pipeline = Pipeline::of(statement);
        let [
            Token {
                kind: Kind::Variable(name),
                ..
            },
            _,
            _,
            ..,
        ] = pipeline.first
        else {
            return self.uncertainly(|inner| inner.script(body));
        };
        let items = self.value_of(pipeline.skipping(2))?.into_items();
        self.for_items(name, items, body)
    }

    /// Runs `body` with each item in the variable `name`. An item that is not fully known stands
    /// for any number of them.
    pub(super) fn for_items(
        &mut self,
        name: &str,
        items: Vec<Value>,
        body: &Script,
    ) -> Flow<Vec<Value>> {
        let mut output = Vec::new();
        for item in items {
            let is_one = is_known(&item);
            self.set_variable(name, Data::Text(item))?;
            if !is_one {
                self.uncertainly(|inner| inner.script(body))?;
                output.extend(self.uncertainly(|inner| inner.script(body))?);
                continue;
            }
            match self.script(body) {
                Ok(own) => output.extend(own),
                // `ForEach-Object` is a function of each item, and only `foreach` is a loop.
                Err(Stop::Return(_)) if name == "_" => output.extend(unknown()),
                Err(Stop::Continue(_)) if name != "_" => output.extend(unknown()),
                Err(Stop::Break(_)) if name != "_" => return Ok(unknown()),
                Err(stop) => return Err(stop),
            }
        }
        Ok(output)
    }

    pub(super) fn pipeline(&mut self, pipeline: Pipeline<'_>) -> Flow<Vec<Value>> {
        let stages =
            std::iter::once(pipeline.first).chain(pipeline.later.iter().map(Vec::as_slice));
        let (was_capturing, source) = (self.state.is_capturing, self.shell.current.clone());
        let (mut items, mut status) = (None, OK);
        for (index, stage) in stages.enumerate() {
            self.state.is_capturing = was_capturing || index < pipeline.later.len();
            self.shell.current = source.clone();
            let output = self.stage(stage, items.take());
            self.state.is_capturing = was_capturing;
            items = Some(output?);
            status = status.and(self.state.status);
        }
        self.state.status = status;
        Ok(items.unwrap_or_default())
    }

    /// Runs the code inside each token of a construct that we do not model.
    pub(super) fn run_nested_uncertainly(&mut self, tokens: &[Token]) -> Flow<Vec<Value>> {
        let outer_item = self.state.variables.insert("_".to_owned(), Data::unknown());
        for (at, token) in tokens.iter().enumerate() {
            match &token.kind {
                Kind::Block(script) | Kind::Group(script) | Kind::Array(script) => {
                    self.uncertainly(|inner| inner.script(script))?;
                }
                Kind::Member(name) if super::methods::may_write(name, &tokens[..at]) => {
                    self.doubt_everything();
                }
                Kind::Variable(name) if tokens.get(at + 1).is_some_and(is_step) => {
                    self.set_variable(name, Data::unknown())?;
                }
                Kind::Quoted(_) | Kind::Compound(_) | Kind::Table(_) => {
                    self.uncertainly(|inner| inner.expression(&tokens[at..=at]))?;
                }
                _ => {}
            }
        }
        self.state
            .variables
            .extend(outer_item.map(|item| ("_".to_owned(), item)));
        self.state.status = ExitStatus::Unknown;
        Ok(unknown())
    }
}

/// Whether the token after a variable gives it a new value: `in`, or the start of `++`.
fn is_step(token: &Token) -> bool {
    matches!(token.keyword().as_deref(), Some("in" | "+"))
}

/// Whether a stage is an expression, and not a command.
pub fn is_expression(tokens: &[Token]) -> bool {
    match tokens.first().map(|first| &first.kind) {
        Some(Kind::Word(word)) => pattern!(r"^(?:[-+!]|[\d.]+$)").is_match(word) && word != ".",
        Some(Kind::Call) => false,
        Some(Kind::Compound(parts)) => {
            !matches!(parts.first(), Some(Part::Literal(start)) if !start.starts_with(['!', '-', '+']))
        }
        _ => true,
    }
}
