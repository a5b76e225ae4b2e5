//! Reads just enough of a sed script to tell what it reaches and where seds disagree on it.

use std::ops::Range;

use crate::base::text::pattern;

/// The kind of POSIX regular expression. `-E` chooses the extended one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RegexSyntax {
    Basic,
    Extended,
}

/// What stands between two delimiters.
#[derive(PartialEq, Eq)]
enum Section {
    Regex,
    Text,
}

#[derive(Default)]
pub struct SedScript<'s> {
    text: &'s str,
    at: usize,
    /// Each command's letter, in order.
    letters: String,
    regexes: Vec<Range<usize>>,
    pub read: Vec<String>,
    pub written: Vec<String>,
    /// It has an address, a flag or an escape that only GNU's sed is sure to take this way.
    gnu_only: bool,
    has_address: bool,
}

impl<'s> SedScript<'s> {
    /// `None` if it is not well formed.
    pub fn parse(text: &'s str) -> Option<Self> {
        let mut script = Self {
            text,
            ..Self::default()
        };
        loop {
            script.take(pattern!(r"^[\s;]*"));
            if script.at == text.len() {
                return Some(script);
            }
            let start = script.at;
            script.address()?;
            script.has_address |= script.at > start;
            if !script.take(pattern!(r"^\s*,\s*")).is_empty() {
                script.address()?;
            }
            script.take(pattern!(r"^[ \t!]*"));
            script.command()?;
        }
    }

    fn take(&mut self, start: &regex::Regex) -> &'s str {
        let taken = start
            .find(&self.text[self.at..])
            .map_or("", |found| found.as_str());
        self.at += taken.len();
        taken
    }

    fn next(&mut self) -> Option<char> {
        let next = self.text[self.at..].chars().next()?;
        self.at += next.len_utf8();
        Some(next)
    }

    fn address(&mut self) -> Option<()> {
        let line = self.take(pattern!(r"^(\$|[+~]?\d+(~\d+)?)"));
        self.gnu_only |= line == "0" || line.contains(['~', '+']);
        if let Some(end) = self.take(pattern!(r"^(/|\\.)")).chars().last() {
            let regex = self.until(end, Section::Regex)?;
            self.regexes.push(regex);
            self.gnu_only |= !self.take(pattern!("^[IM]*")).is_empty();
        }
        Some(())
    }

    fn until(&mut self, end: char, section: Section) -> Option<Range<usize>> {
        let is_regex = section == Section::Regex;
        let start = self.at;
        loop {
            if is_regex {
                while !self.take(bracket()).is_empty() {}
            }
            match self.next()? {
                // An escaped delimiter that is also an operator is read differently by each sed.
                '\\' => self.gnu_only |= self.next()? == end && is_regex && "|+?.*".contains(end),
                found if found == end => return Some(start..self.at - end.len_utf8()),
                _ => {}
            }
        }
    }

    fn command(&mut self) -> Option<()> {
        let letter = self.next()?;
        self.letters.push(letter);
        match letter {
            's' | 'y' => {
                let end = self.next()?;
                let first = if letter == 's' {
                    Section::Regex
                } else {
                    Section::Text
                };
                let regex = self.until(end, first)?;
                let replacement = self.until(end, Section::Text)?;
                self.regexes.extend((letter == 's').then_some(regex));
                self.gnu_only |= escapes(&self.text[replacement])
                    .any(|escaped| escaped.is_ascii_alphabetic() || escaped == '0');
                let flags = self.take(pattern!(r"^[gpiImMe\d]*"));
                self.gnu_only |= !pattern!(r"^(p?g?p?|\d+p?)$").is_match(flags);
                self.letters.extend(flags.matches('e'));
            }
            'a' | 'i' | 'c' => drop(self.take(pattern!(r"^(?s:\\.|[^\\\n])*"))),
            'r' | 'R' | 'w' | 'W' | 'e' | '#' => {
                let name = self.take(pattern!("^.*")).trim_start().to_owned();
                match letter {
                    'r' | 'R' => self.read.push(name),
                    'w' | 'W' if !name.starts_with("/dev/") => self.written.push(name),
                    _ => {}
                }
            }
            ':' | 'b' | 't' | 'T' => drop(self.take(pattern!(r"^[^;\n]*"))),
            'q' | 'Q' | 'l' => drop(self.take(pattern!(r"^ *\d*"))),
            _ => return "{}=dDgGhHnNpPxzF".contains(letter).then_some(()),
        }
        Some(())
    }

    pub fn has(&self, letters: &str) -> bool {
        self.letters.contains(|letter| letters.contains(letter))
    }

    /// For a script of plain substitutions: text that a line must hold for one of them to change
    /// it.
    pub fn required_texts(&self) -> Option<Vec<&'s str>> {
        let required_text = |regex: &Range<usize>| {
            let regex = Some(&self.text[regex.clone()]).filter(|regex| !regex.contains('|'))?;
            // The last character is left out, since what follows may make it optional.
            Some(
                pattern!(r#"(?-u)^(?:\^|\\b)?([\w "'@/:,;=<>#%!~-]{2,})[\w "'@/:,;=<>#%!~-]"#)
                    .captures(regex)?
                    .get(1)?
                    .as_str(),
            )
        };
        let is_plain = !self.has_address
            && !self.gnu_only
            && self.letters.bytes().all(|letter| letter == b's');
        self.regexes
            .iter()
            .map(required_text)
            .collect::<Option<_>>()
            .filter(|_| is_plain)
    }

    /// Whether BSD's sed is sure to do as GNU's does.
    pub fn is_portable(&self, syntax: RegexSyntax) -> bool {
        let is_plain = |regex: &str| {
            let has_escape_in_bracket =
                pattern!(r"\[\^?\]?[^\]]*\\[a-z][^\]]*\]").is_match(&regex.replace(r"\[", ""));
            let is_special = |escaped: char| {
                (escaped.is_ascii_alphabetic() && escaped != 'n')
                    || "<>`'".contains(escaped)
                    || (syntax == RegexSyntax::Basic && "+?|".contains(escaped))
            };
            !has_escape_in_bracket
                && !escapes(regex).any(is_special)
                && !regex.contains("[[:<:]]")
                && !regex.contains("[[:>:]]")
        };
        !self.gnu_only
            && !self.has("aicNRWTQzFlb:t")
            && self
                .regexes
                .iter()
                .all(|regex| is_plain(&self.text[regex.clone()]))
    }

    /// Whether bashkit's regular expressions may match otherwise than POSIX's, whatever the order
    /// of alternatives.
    pub fn is_misread(&self, syntax: RegexSyntax) -> bool {
        let is_misread = |regex: &str| {
            let has_loose_edge =
                pattern!(r"\\<(?:$|[^\w\[\\(])|(?:^|[^\w\])*+])\\>").is_match(regex);
            has_loose_edge
                || (syntax == RegexSyntax::Extended
                    && pattern!(r"(?:^|[^\\])(?:[*+?}]\?|\(\?)").is_match(regex))
        };
        self.regexes
            .iter()
            .any(|regex| is_misread(&self.text[regex.clone()]))
    }

    /// The same script with each list of alternatives in the opposite order.
    pub fn reordered(&self, syntax: RegexSyntax) -> String {
        let mut text = self.text.to_owned();
        for regex in self.regexes.iter().rev() {
            text.replace_range(
                regex.clone(),
                &alternatives_reversed(&self.text[regex.clone()], syntax),
            );
        }
        text
    }
}

fn bracket() -> &'static regex::Regex {
    pattern!(r"^\[\^?\]?(?:\[:\w+:\]|[^\]\n])*\]")
}

fn escapes(text: &str) -> impl Iterator<Item = char> {
    pattern!(r"(?s)\\.")
        .find_iter(text)
        .filter_map(|found| found.as_str().chars().last())
}

/// POSIX takes the longest alternative and bashkit the first. Where both orders agree, that makes
/// no difference.
pub fn alternatives_reversed(regex: &str, syntax: RegexSyntax) -> String {
    let [open, or, close] = if syntax == RegexSyntax::Extended {
        ["(", "|", ")"]
    } else {
        [r"\(", r"\|", r"\)"]
    };
    let joined = |mut alternatives: Vec<String>| {
        alternatives.reverse();
        alternatives.join(or)
    };
    let (mut outer, mut group, mut rest) = (Vec::new(), vec![String::new()], regex);
    while let Some(token) = bracket()
        .find(rest)
        .or_else(|| pattern!(r"^(?s:\\.|.)").find(rest))
        .map(|found| found.as_str())
    {
        rest = &rest[token.len()..];
        let text = if token == open {
            outer.push(std::mem::replace(&mut group, vec![String::new()]));
            continue;
        } else if token == or {
            group.push(String::new());
            continue;
        } else if token == close
            && let Some(around) = outer.pop()
        {
            format!(
                "{open}{}{close}",
                joined(std::mem::replace(&mut group, around))
            )
        } else {
            token.to_owned()
        };
        group.last_mut().into_iter().for_each(|last| *last += &text);
    }
    if outer.is_empty() {
        joined(group)
    } else {
        regex.to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn alternatives_are_reversed_at_every_depth() {
        assert_eq!(
            alternatives_reversed(r"x(a|[|]b)|\|", RegexSyntax::Extended),
            r"\||x([|]b|a)"
        );
        assert_eq!(
            alternatives_reversed(r"(a|b)\(c\|d\)", RegexSyntax::Basic),
            r"(a|b)\(d\|c\)"
        );
    }

    #[test]
    fn only_commands_count_as_commands() {
        let script = SedScript::parse("/w x/{s|w [|]|e|gw out\n}\n$a\\\nw text").unwrap();
        assert_eq!(
            (script.written.as_slice(), script.has("e")),
            (&["out".to_owned()][..], false)
        );
    }
}
