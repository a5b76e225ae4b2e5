//! Splits a PowerShell script into statements, pipeline stages and tokens.
//!
//! It does not tell expressions from commands. The interpreter matches the shapes that it knows.

use std::rc::Rc;

use crate::base::limits::{SCRIPT_BYTES, SCRIPT_DEPTH};
use crate::base::text::pattern;

pub type Script = Rc<[Statement]>;

pub struct Statement {
    pub runs_if: RunsIf,
    /// Its start as it was written, to be named in a doubt.
    pub source: String,
    pub stages: Vec<Vec<Token>>,
}

/// How the previous statement must have ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RunsIf {
    Always,
    Succeeded,
    Failed,
}

pub struct Token {
    pub kind: Kind,
    /// No space comes before it.
    pub is_attached: bool,
}

pub enum Kind {
    /// A bare word with nothing to expand.
    Word(String),
    /// A bare word that holds quotes or variables.
    Compound(Vec<Part>),
    Quoted(Vec<Part>),
    /// Its name, in lower case.
    Variable(String),
    /// `(…)` or `$(…)`
    Group(Script),
    /// `@(…)`
    Array(Script),
    /// `{…}`
    Block(Script),
    /// `@{…}`
    Table(Script),
    /// `[System.IO.File]`, in lower case and without `system.`.
    Type(String),
    /// `.Name` or `::Name`, in lower case.
    Member(String),
    /// An index, a splatted variable or another form that we do not model.
    Other,
    Comma,
    /// `=`, or an operator such as `+=`.
    Assign(String),
    /// `&`
    Call,
    /// As it was written, such as `>>` or `2>&1`.
    Redirect(String),
}

pub enum Part {
    Literal(String),
    Variable(String),
    Script(Script),
}

impl Token {
    /// The word in lower case, if this is a bare one.
    pub fn keyword(&self) -> Option<String> {
        match &self.kind {
            Kind::Word(word) => Some(word.to_lowercase()),
            _ => None,
        }
    }
}

/// `None` if the script is not valid, or is past a limit.
pub fn parse(text: &str) -> Option<Script> {
    // PowerShell takes typographic quotes and dashes for plain ones, outside a here-string.
    let outside = pattern!(r#"(?s)@'\r?\n.*?\n'@|@"\r?\n.*?\n"@"#).replace_all(text, "");
    if text.len() > SCRIPT_BYTES || pattern!(r"[‘-„]|\s[–—―]\w").is_match(&outside) {
        return None;
    }
    Parser {
        rest: text,
        depth: 0,
    }
    .script(None)
}

struct Parser<'t> {
    rest: &'t str,
    depth: usize,
}

impl<'t> Parser<'t> {
    fn take(&mut self, start: &str) -> bool {
        let rest = self.rest.strip_prefix(start);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn take_match(&mut self, pattern: &regex::Regex) -> Option<&'t str> {
        let found = pattern.find(self.rest)?.as_str();
        self.rest = &self.rest[found.len()..];
        Some(found)
    }

    fn take_char(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn skip_spaces(&mut self) -> bool {
        let blank = pattern!(r"^(?:[^\S\n]|`\r?\n|(?s:<#.*?#>)|#[^\n]*)+");
        self.take_match(blank).is_some()
    }

    fn skip_lines(&mut self) {
        while self.skip_spaces() || self.take("\n") {}
    }

    fn script(&mut self, closer: Option<&str>) -> Option<Script> {
        self.depth += 1;
        if self.depth > SCRIPT_DEPTH {
            return None;
        }
        let (mut statements, mut runs_if) = (Vec::new(), RunsIf::Always);
        loop {
            self.skip_lines();
            if closer.map_or(self.rest.is_empty(), |closer| self.take(closer)) {
                self.depth -= 1;
                return Some(statements.into());
            }
            if self.take(";") {
                continue;
            }
            statements.push(self.statement(runs_if)?);
            runs_if = if self.take("&&") {
                RunsIf::Succeeded
            } else if self.take("||") {
                RunsIf::Failed
            } else {
                RunsIf::Always
            };
        }
    }

    fn statement(&mut self, runs_if: RunsIf) -> Option<Statement> {
        let (start, mut stages) = (self.rest, vec![self.stage()?]);
        while self.take_match(pattern!(r"^\|[ \t\r\n]")).is_some()
            || (!self.rest.starts_with("||") && self.take("|"))
        {
            self.skip_lines();
            stages.push(self.stage()?);
        }
        let source = &start[..start.len() - self.rest.len()];
        Some(Statement {
            runs_if,
            source: source[..source.floor_char_boundary(400)].to_owned(),
            stages,
        })
    }

    fn stage(&mut self) -> Option<Vec<Token>> {
        let mut tokens: Vec<Token> = Vec::new();
        loop {
            let is_attached = !self.skip_spaces() && !tokens.is_empty();
            if self.rest.starts_with('\n') && self.goes_on(&tokens) {
                self.skip_lines();
            } else if pattern!(r"^(?:$|[\n;|)}]|&&)").is_match(self.rest) {
                return (!tokens.is_empty()).then_some(tokens);
            }
            let kind = self.token(&tokens, tokens.last().filter(|_| is_attached))?;
            tokens.push(Token { kind, is_attached });
        }
    }

    /// Whether the statement continues after the line break that comes next.
    fn goes_on(&self, tokens: &[Token]) -> bool {
        let first = tokens.first().and_then(Token::keyword);
        match tokens.last().map(|last| &last.kind) {
            Some(Kind::Comma | Kind::Assign(_)) => true,
            Some(Kind::Word(word)) if first.is_none() => word == "+",
            Some(Kind::Block(_)) => {
                pattern!(r"(?i)^\s*(?:else|elseif|catch|finally)\b").is_match(self.rest)
            }
            _ => pattern!(r"^\s*\{").is_match(self.rest),
        }
    }

    fn token(&mut self, earlier: &[Token], attached_to: Option<&Token>) -> Option<Kind> {
        let follows_value = attached_to.is_some_and(|last| {
            !matches!(
                last.kind,
                Kind::Word(_) | Kind::Comma | Kind::Assign(_) | Kind::Redirect(_) | Kind::Call
            )
        });
        if follows_value {
            if let Some(member) = self.take_match(pattern!(r"^(?:\.|::)\w+")) {
                let name = member.trim_start_matches(['.', ':']);
                return Some(Kind::Member(name.to_lowercase()));
            } else if self.take_match(pattern!(r"^\[[^\]()\n]*\]")).is_some() {
                return Some(Kind::Other);
            }
        }
        let is_target = |token: &Token| {
            matches!(
                token.kind,
                Kind::Variable(_) | Kind::Type(_) | Kind::Member(_) | Kind::Other
            )
        };
        if !earlier.is_empty()
            && pattern!(r"^[-+*/]?=").is_match(self.rest)
            && earlier.iter().take(8).all(is_target)
        {
            let operator = self.take_match(pattern!(r"^[-+*/]?="))?;
            return Some(Kind::Assign(operator.to_owned()));
        }
        if follows_value && self.take("+") {
            return Some(Kind::Word("+".to_owned()));
        }
        if let Some(redirect) = self.take_match(pattern!(r"^[1-6*]?>(?:>|&1)?")) {
            return Some(Kind::Redirect(redirect.to_owned()));
        }
        if pattern!(r#"^\[[\w.]+(?:\[\])?\](?:::|[$(@'"])"#).is_match(self.rest) {
            let name = self.take_match(pattern!(r"^\[[\w.]+(?:\[\])?\]"))?;
            let name = name.trim_matches(['[', ']']).to_lowercase();
            return Some(Kind::Type(name.trim_start_matches("system.").to_owned()));
        }
        self.value()
    }

    fn value(&mut self) -> Option<Kind> {
        let lone_variable = pattern!(r"^\$(?:\w+(?::\w+)?|\?|\{[^}]*\})(?:$|[\s.\[;|&(){},=+]|::)");
        Some(if self.take("(") || self.take("$(") {
            Kind::Group(self.script(Some(")"))?)
        } else if self.take("@(") {
            Kind::Array(self.script(Some(")"))?)
        } else if self.take("{") {
            Kind::Block(self.script(Some("}"))?)
        } else if self.take("@{") {
            Kind::Table(self.script(Some("}"))?)
        } else if self.take(",") {
            Kind::Comma
        } else if self.take("&") {
            Kind::Call
        } else if self.take_match(pattern!(r"^@'[ \t]*\r?\n")).is_some() {
            Kind::Quoted(vec![Part::Literal(self.here_text("'@")?.to_owned())])
        } else if self.take_match(pattern!(r#"^@"[ \t]*\r?\n"#)).is_some() {
            let (rest, depth) = (self.here_text("\"@")?, self.depth);
            let mut parts = Vec::new();
            let mut inner = Parser { rest, depth };
            while !inner.rest.is_empty() {
                inner.expandable_part(&mut parts)?;
            }
            Kind::Quoted(parts)
        } else if self.take_match(pattern!(r"^@\w+")).is_some() {
            Kind::Other
        } else if self.rest.starts_with(['\'', '"']) {
            let mut parts = Vec::new();
            self.quoted(&mut parts)?;
            Kind::Quoted(parts)
        } else if lone_variable.is_match(self.rest) {
            Kind::Variable(self.variable()?)
        } else {
            self.bare_word()?
        })
    }

    /// The text of a here-string, up to the line that starts with `closer`.
    fn here_text(&mut self, closer: &str) -> Option<&'t str> {
        if self.take(closer) {
            return Some("");
        }
        let (text, rest) = self.rest.split_once(&format!("\n{closer}"))?;
        self.rest = rest;
        Some(text.strip_suffix('\r').unwrap_or(text))
    }

    fn bare_word(&mut self) -> Option<Kind> {
        let (start, mut parts) = (self.rest, Vec::new());
        while !pattern!(r"^(?:$|[\s;|&(){},]|`\r?\n)").is_match(self.rest) {
            if self.rest.starts_with(['\'', '"']) {
                self.quoted(&mut parts)?;
            } else {
                self.expandable_part(&mut parts)?;
            }
        }
        match &parts[..] {
            [] => None,
            [Part::Literal(word)] if start.starts_with(word.as_str()) => {
                Some(Kind::Word(word.clone()))
            }
            _ => Some(Kind::Compound(parts)),
        }
    }

    /// A string in either kind of quotes. A doubled quote stands for itself.
    fn quoted(&mut self, parts: &mut Vec<Part>) -> Option<()> {
        let quote = self.take_char()?;
        let closer = quote.to_string();
        loop {
            if self.take(&closer) {
                if !self.take(&closer) {
                    return Some(());
                }
                push_char(parts, quote);
            } else if quote == '"' {
                self.expandable_part(parts)?;
            } else {
                push_char(parts, self.take_char()?);
            }
        }
    }

    /// One character, escape, variable or `$(…)`.
    fn expandable_part(&mut self, parts: &mut Vec<Part>) -> Option<()> {
        if !self.rest.starts_with(['$', '`']) {
            push_char(parts, self.take_char()?);
        } else if self.take("$(") {
            parts.push(Part::Script(self.script(Some(")"))?));
        } else if let Some(name) = self.variable() {
            parts.push(Part::Variable(name));
        } else if self.take("`") {
            let escaped = match self.take_char()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                '0' => '\0',
                'a' => '\x07',
                'b' => '\x08',
                'f' => '\x0c',
                'v' => '\x0b',
                // Only PowerShell 7 knows these two.
                'e' | 'u' => crate::model::tree::HOLE,
                other => other,
            };
            push_char(parts, escaped);
        } else {
            push_char(parts, self.take_char()?);
        }
        Some(())
    }

    fn variable(&mut self) -> Option<String> {
        let found = self.take_match(pattern!(r"^\$(?:\w[\w?]*(?::\w+)?|[?$^]|\{[^}]*\})"))?;
        Some(found[1..].trim_matches(['{', '}']).to_lowercase())
    }
}

fn push_char(parts: &mut Vec<Part>, next: char) {
    match parts.last_mut() {
        Some(Part::Literal(text)) => text.push(next),
        _ => parts.push(Part::Literal(next.to_string())),
    }
}
