//! Splits a word into parts that each know whether they were quoted.
//!
//! The parser's own parts lose some quoting, and one wrong `*` or `\` names a wrong file. So each
//! word is read again from its source text.

use std::rc::Rc;

use super::ast::{Command, Segment, Word};
use super::state::{Flow, Stop};
use super::syntax::{UNPARSED, parse};
use crate::base::limits::SCRIPT_DEPTH;
use crate::base::text::pattern;
use crate::facts::reason::GiveUpReason;

/// Where the text that is being read ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Until {
    ClosingQuote,
    End,
}

#[derive(Clone)]
pub enum Piece {
    Text(String),
    /// `$name`, and whether zsh would take what follows for an index or a modifier.
    Variable(String, bool),
    /// What is inside `${…}`.
    Parameter(String),
    Arithmetic(String),
    Commands(Rc<[Command]>),
    /// `<(…)`
    Process(Rc<[Command]>),
    Unknown,
}

#[derive(Clone)]
pub struct Part {
    pub piece: Piece,
    pub quoted: bool,
}

impl Part {
    pub fn bare(text: impl Into<String>) -> Self {
        Self {
            piece: Piece::Text(text.into()),
            quoted: false,
        }
    }

    /// Its text, if it is literal and unquoted. Each `{`, `,` and `}` is a part of its own.
    pub fn as_bare(&self) -> Option<&str> {
        if let (Piece::Text(text), false) = (&self.piece, self.quoted) {
            Some(text)
        } else {
            None
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quoting {
    Bare,
    Quotes,
    Heredoc,
}

pub fn parts(word: &Word) -> Flow<Vec<Part>> {
    match (&word.source, &word.outline[..]) {
        (Some(source), _) => split(source, Quoting::Bare),
        // Operators and descriptors, which the parser makes up itself.
        (None, [Segment::Literal(text)]) => Ok(vec![Part {
            piece: Piece::Text(text.clone()),
            quoted: !text.is_empty(),
        }]),
        (None, _) => Ok(vec![Part {
            piece: Piece::Unknown,
            quoted: true,
        }]),
    }
}

pub fn split(source: &str, quoting: Quoting) -> Flow<Vec<Part>> {
    let mut reader = Reader {
        rest: source,
        parts: Vec::new(),
    };
    reader.read(quoting, Until::End)?;
    Ok(reader.parts)
}

struct Reader<'s> {
    rest: &'s str,
    parts: Vec<Part>,
}

impl<'s> Reader<'s> {
    fn take(&mut self, start: &regex::Regex) -> Option<&'s str> {
        let (taken, rest) = self.rest.split_at(start.find(self.rest)?.end());
        self.rest = rest;
        Some(taken)
    }

    fn skip(&mut self, start: &str) -> bool {
        self.rest
            .strip_prefix(start)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn read(&mut self, quoting: Quoting, until: Until) -> Flow<()> {
        let is_bare = quoting == Quoting::Bare;
        while let Some(first) = self.rest.chars().next() {
            let (piece, quoted) = match first {
                '"' if until == Until::ClosingQuote => {
                    return if self.skip("\"") {
                        Ok(())
                    } else {
                        Err(UNPARSED)
                    };
                }
                '"' | '$' if is_bare && (self.skip("\"") || self.skip("$\"")) => {
                    let count = self.parts.len();
                    self.read(Quoting::Quotes, Until::ClosingQuote)?;
                    if self.parts.len() > count {
                        continue;
                    }
                    (Piece::Text(String::new()), true)
                }
                '\'' if is_bare => (
                    Piece::Text(inner(self.take(pattern!("^'[^']*'")).ok_or(UNPARSED)?).to_owned()),
                    true,
                ),
                '$' if is_bare && self.rest.starts_with("$'") => (
                    unescaped(
                        &inner(
                            self.take(pattern!(r"^\$'(?s:\\.|[^'\\])*'"))
                                .ok_or(UNPARSED)?,
                        )[1..],
                    ),
                    true,
                ),
                '\\' if self.skip("\\\n") => continue,
                '\\' => {
                    let escape = self.take(pattern!(r"^\\.?")).ok_or(UNPARSED)?;
                    let is_escape = escape.len() > 1
                        && (is_bare
                            || escape.ends_with(['$', '`', '\\'])
                            || (quoting == Quoting::Quotes && escape.ends_with('"')));
                    (
                        Piece::Text(escape[usize::from(is_escape)..].to_owned()),
                        true,
                    )
                }
                '`' => {
                    let source = inner(
                        self.take(pattern!(r"^`(?s:\\.|[^`\\])*`"))
                            .ok_or(UNPARSED)?,
                    );
                    let escapes = if quoting == Quoting::Quotes {
                        pattern!(r#"\\([$`\\"])"#)
                    } else {
                        pattern!(r"\\([$`\\])")
                    };
                    (
                        parse(&escapes.replace_all(source, "$1"))
                            .map_or(Piece::Unknown, |commands| Piece::Commands(commands.into())),
                        !is_bare,
                    )
                }
                '$' => (self.expansion()?, !is_bare),
                '<' if is_bare && self.skip("<(") => (Piece::Process(self.commands()?), true),
                '>' if is_bare && self.rest.starts_with(">(") => {
                    return Err(Stop::GaveUp(GiveUpReason::UnmodelledConstruct));
                }
                _ => {
                    let plain = if is_bare {
                        pattern!(r#"^(?s:[{,}]|.[^{,}"'$`\\<>]*)"#)
                    } else {
                        pattern!(r#"^(?s:.)[^"$`\\]*"#)
                    };
                    (
                        Piece::Text(self.take(plain).ok_or(UNPARSED)?.to_owned()),
                        !is_bare,
                    )
                }
            };
            self.parts.push(Part { piece, quoted });
        }
        if until == Until::ClosingQuote {
            Err(UNPARSED)
        } else {
            Ok(())
        }
    }

    fn expansion(&mut self) -> Flow<Piece> {
        if let Some(name) = self.take(pattern!(r"^\$([A-Za-z_][A-Za-z0-9_]*|[0-9@*#?$!-])")) {
            return Ok(Piece::Variable(
                name[1..].to_owned(),
                pattern!(r"^(\[|:[aAcehlPqQrstu])").is_match(self.rest),
            ));
        }
        if self.rest.starts_with("$((")
            && let Some(length) = balanced(&self.rest[1..], '(', ')')
                .filter(|length| self.rest[..=*length].ends_with("))"))
        {
            let expression = self.rest[3..length - 1].to_owned();
            self.rest = &self.rest[length + 1..];
            return Ok(Piece::Arithmetic(expression));
        }
        if self.rest.starts_with("${") {
            let (taken, rest) =
                self.rest[1..].split_at(balanced(&self.rest[1..], '{', '}').ok_or(UNPARSED)?);
            self.rest = rest;
            return Ok(Piece::Parameter(inner(taken).to_owned()));
        }
        if self.skip("$(") {
            return Ok(Piece::Commands(self.commands()?));
        }
        self.skip("$");
        Ok(if self.rest.starts_with('[') {
            Piece::Unknown
        } else {
            Piece::Text("$".to_owned())
        })
    }

    /// A substitution ends at the first `)` before which its text is a whole script.
    fn commands(&mut self) -> Flow<Rc<[Command]>> {
        // No `)` in the body of a leading heredoc can be the one, which saves trying each.
        let heredoc = pattern!(r#"^\s*cat\s*<<-?\s*['"]?(\w+)['"]?\s*\n"#).captures(self.rest);
        let from = heredoc
            .and_then(|found| self.rest.find(&format!("\n{}", &found[1])))
            .unwrap_or(0);
        let ends = self.rest[from..]
            .match_indices(')')
            .map(|(at, _)| from + at)
            .take(4 * SCRIPT_DEPTH);
        let mut whole = ends
            .filter(|end| !self.rest[..*end].ends_with('\\'))
            .filter_map(|end| Some((end, parse(&self.rest[..end]).ok()?)));
        let (end, commands) = whole.next().ok_or(UNPARSED)?;
        self.rest = &self.rest[end + 1..];
        Ok(commands.into())
    }
}

fn inner(enclosed: &str) -> &str {
    &enclosed[1..enclosed.len() - 1]
}

/// The length of the bracketed text at the start, with its brackets.
fn balanced(text: &str, open: char, close: char) -> Option<usize> {
    let mut depth = 0usize;
    let mut tokens = pattern!(r#"(?s)\\.|'[^']*'|"(?:\\.|[^"\\])*"|[(){}]"#).find_iter(text);
    let last = tokens.find(|token| {
        depth = depth + usize::from(token.as_str().starts_with(open))
            - usize::from(token.as_str().starts_with(close));
        depth == 0
    });
    last.map(|token| token.end())
}

/// The text of `$'…'`.
fn unescaped(source: &str) -> Piece {
    let character = |token: &str| match token.strip_prefix('\\') {
        None => token.chars().next(),
        Some(hex) if hex.starts_with('x') => u8::from_str_radix(&hex[1..], 16)
            .ok()
            .filter(|byte| (1..128).contains(byte))
            .map(char::from),
        Some(octal) if octal.starts_with(|c: char| c.is_digit(8)) => u8::from_str_radix(octal, 8)
            .ok()
            .filter(|byte| (1..128).contains(byte))
            .map(char::from),
        Some(letter) => "ntrabefv\\'\""
            .find(letter)
            .and_then(|at| "\n\t\r\x07\x08\x1b\x0c\x0b\\'\"".chars().nth(at)),
    };
    let tokens = pattern!(r"(?s)\\x[0-9a-fA-F]{1,2}|\\[0-7]{1,3}|\\.|.").find_iter(source);
    tokens
        .map(|token| character(token.as_str()))
        .collect::<Option<String>>()
        .map_or(Piece::Unknown, Piece::Text)
}
