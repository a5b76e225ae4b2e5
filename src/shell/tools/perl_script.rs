//! Reads and applies Perl's `s///` statements, as far as we know that our regex engine agrees.

use fancy_regex::{Captures, Regex, RegexBuilder};

use super::sandbox::{wide_char, widen};
use crate::base::limits::FILE_BYTES;
use crate::base::text::pattern;
use crate::shell::budget::Allowance;

enum ReplacementPart {
    Text(char),
    Group(usize),
}

pub struct Substitution {
    regex: Regex,
    replacement: Vec<ReplacementPart>,
    global: bool,
    /// After an empty match, Perl tries for a longer one in the same place, which could then
    /// succeed.
    has_choices: bool,
    /// `if /…/` or `unless /…/`.
    condition: Option<(Regex, bool)>,
}

/// The text up to an unescaped `end`. Brackets nest.
fn delimited(rest: &mut &str, start: char) -> Option<String> {
    let end = "()[]{}<>"
        .find(start)
        .filter(|at| at % 2 == 0)
        .map_or(start, |at| char::from(b"()[]{}<>"[at + 1]));
    let (mut chars, mut depth, mut text) = (rest.chars(), 0, String::new());
    loop {
        match chars.next()? {
            '\\' => match chars.next()? {
                // Perl drops the backslash first, which would make an operator of it.
                escaped if escaped == end && start == end && "|+*?.^$".contains(end) => {
                    return None;
                }
                escaped => text.extend(['\\', escaped]),
            },
            found if found == end && depth == 0 => break,
            found => {
                depth += i32::from(found == start) - i32::from(found == end);
                text.push(found);
            }
        }
    }
    *rest = chars.as_str();
    Some(text)
}

fn take<'t>(rest: &mut &'t str, start: &regex::Regex) -> &'t str {
    let (taken, after) = rest.split_at(start.find(rest).map_or(0, |found| found.end()));
    *rest = after;
    taken
}

pub fn substitutions(program: &str) -> Option<Vec<Substitution>> {
    let (program, mut all) = (widen(program.as_bytes()), Vec::new());
    let mut rest = program.as_str();
    while {
        take(&mut rest, pattern!(r"^[\s;]*"));
        !rest.is_empty()
    } {
        let start = take(&mut rest, pattern!(r"^s[/|#!~,:%@{(]"))
            .chars()
            .nth(1)?;
        let source = delimited(&mut rest, start)?;
        let second = if "{(".contains(start) {
            take(&mut rest, pattern!(r"^\s*[{(]")).chars().last()?
        } else {
            start
        };
        let replacement = fragments(&delimited(&mut rest, second)?)?;
        let flags = take(&mut rest, pattern!("^[gimsa]*"));
        let condition = match take(&mut rest, pattern!(r"^\s+(if|unless)\s+/")) {
            "" => None,
            keyword => Some((
                compile(
                    &delimited(&mut rest, '/')?,
                    take(&mut rest, pattern!("^[ims]*")),
                )?,
                keyword.contains("if"),
            )),
        };
        if !pattern!(r"^\s*(;|$)").is_match(rest) {
            return None;
        }
        let has_choices = pattern!(r"\||[*+?}]\?|\\K").is_match(&source);
        all.push(Substitution {
            regex: compile(&source, flags)?,
            replacement,
            global: flags.contains('g'),
            has_choices,
            condition,
        });
    }
    Some(all)
}

/// The character that an escape such as `\n` or `\x41` stands for.
fn escaped(escape: &str) -> Option<char> {
    match escape.strip_prefix('\\')? {
        "n" => Some('\n'),
        "t" => Some('\t'),
        "r" => Some('\r'),
        "e" => Some('\x1b'),
        hex if hex.len() == 3 && hex.starts_with('x') => {
            u8::from_str_radix(&hex[1..], 16).ok().map(wide_char)
        }
        other => other.chars().next().filter(|c| !c.is_ascii_alphanumeric()),
    }
}

fn fragments(replacement: &str) -> Option<Vec<ReplacementPart>> {
    let tokens = pattern!(
        r"(?s)\$\d+(?:[\[{]|->[\[{])?|\$\{\d+\}|\$&|@[\w{$:]|\\x[0-9a-fA-F]{2}|\\\d+|\\.|."
    )
    .find_iter(replacement);
    let piece = |token: &str| match token.chars().next()? {
        '$' if token == "$&" => Some(ReplacementPart::Group(0)),
        '$' => pattern!(r"^\$([1-9]\d*)$|^\$\{([1-9]\d*)\}$")
            .captures(token)?
            .extract::<1>()
            .1[0]
            .parse()
            .ok()
            .map(ReplacementPart::Group),
        '\\' if pattern!(r"^\\[1-9]$").is_match(token) => {
            token[1..].parse().ok().map(ReplacementPart::Group)
        }
        '\\' => escaped(token).map(ReplacementPart::Text),
        only => (token.len() == only.len_utf8()).then_some(ReplacementPart::Text(only)),
    };
    tokens.map(|token| piece(token.as_str())).collect()
}

/// Translates the part of Perl's syntax that we know to mean the same. An empty pattern means the
/// last one used.
fn compile(source: &str, flags: &str) -> Option<Regex> {
    let literal = |c: char| format!(r"\x{{{:x}}}", u32::from(c));
    let (mut rest, mut regex, mut in_class) = (
        Some(source).filter(|source| !source.is_empty())?,
        String::new(),
        false,
    );
    let lines = flags.contains('m');
    while !rest.is_empty() {
        let token = take(
            &mut rest,
            pattern!(
                r"^(?s:\\Q.*?(?:\\E|$)|\\x[0-9a-fA-F]{2}|\\.|\(\?(?:[:=!>]|<[=!])?|\[:\w+:\]|\{\d*,?\d*\}|.)"
            ),
        );
        let first = token.chars().next()?;
        regex += &match token {
            "@" if rest.starts_with(|c: char| c.is_ascii_alphanumeric() || "_{$:".contains(c)) => {
                return None;
            }
            "$" if in_class || !(rest.is_empty() || rest.starts_with([')', '|'])) => return None,
            r"\d" | r"\D" | r"\w" | r"\W" | r"\s" | r"\S" => token.to_owned(),
            r"\h" => r"[ \t]".to_owned(),
            _ if token.starts_with(r"\Q") => Some(token[2..].trim_end_matches(r"\E"))
                .filter(|text| !text.contains(['$', '@', '\\']))?
                .chars()
                .map(literal)
                .collect(),
            "]" if in_class && !regex.ends_with('[') && !regex.ends_with("[^") => {
                in_class = false;
                token.to_owned()
            }
            "-" | "^" if in_class && !rest.starts_with('-') => token.to_owned(),
            _ if first == '[' && token.len() > 1 => in_class.then(|| token.to_owned())?,
            _ if in_class && first != '\\' => token.chars().map(literal).collect(),
            _ if in_class => literal(escaped(token)?),
            "[" => {
                in_class = true;
                token.to_owned()
            }
            "(?" => return None,
            "$" if lines => "(?m:$)".to_owned(),
            "$" | r"\Z" => r"(?=\n?\z)".to_owned(),
            "^" if lines => r"(?:\A|(?<=\n)(?!\z))".to_owned(),
            r"\A" | r"\z" | r"\b" | r"\B" | r"\K" => token.to_owned(),
            _ if pattern!(r"^\\[1-9]$").is_match(token)
                && !rest.starts_with(|c: char| c.is_ascii_digit()) =>
            {
                token.to_owned()
            }
            _ if first == '\\' => literal(escaped(token)?),
            _ if token.starts_with("{,") => return None,
            "{" | "}" | "{}" | "]" => token.chars().map(literal).collect(),
            _ => token.to_owned(),
        };
    }
    RegexBuilder::new(&regex)
        .case_insensitive(flags.contains('i'))
        .dot_matches_new_line(flags.contains('s'))
        .build()
        .ok()
}

impl Substitution {
    fn expand(&self, found: &Captures<'_, str>, into: &mut String) {
        for piece in &self.replacement {
            match piece {
                ReplacementPart::Text(c) => into.push(*c),
                ReplacementPart::Group(number) => {
                    into.push_str(found.get(*number).map_or("", |group| group.as_str()))
                }
            }
        }
    }

    pub fn apply(&self, record: String, allowance: &Allowance) -> Option<String> {
        allowance.spend(1 + record.len() / 64).ok()?;
        if let Some((condition, wanted)) = &self.condition
            && condition.is_match(&record).ok()? != *wanted
        {
            return Some(record);
        }
        let (mut result, mut done, mut from) = (String::new(), 0, 0);
        while from <= record.len()
            && let Some(found) = self.regex.captures_from_pos(record.as_str(), from).ok()?
        {
            let whole = found.get(0)?;
            result += record.get(done..whole.start())?;
            self.expand(&found, &mut result);
            let is_empty = whole.range().is_empty()
                && (whole.end() == from || !self.regex.as_str().contains(r"\K"));
            if result.len() > FILE_BYTES
                || allowance.spend(1).is_err()
                || (is_empty && self.global && self.has_choices)
            {
                return None;
            }
            done = whole.end();
            from = if is_empty {
                done + record[done..].chars().next().map_or(1, char::len_utf8)
            } else {
                done
            };
            if !self.global {
                break;
            }
        }
        Some(result + &record[done..])
    }
}
