//! Some clients do not run a plain `sed -i 's/…/…/' FILE` that the user approved. They write the
//! preview that they showed, which is one JavaScript `replace` over the whole file.

use fancy_regex::Regex;

use super::transcript::calls::ToolResult;
use super::version::ClientVersion;
use crate::base::paths::AbsPath;
use crate::base::substitute::replace_matches;
use crate::base::text::pattern;
use crate::facts::Substitution;
use crate::sources::text_view;

/// The substitution that the client made, or may have made, in place of a command that succeeded.
/// 2.1.100 and 2.1.240 do this, and 2.0.77 and 2.1.358 do not.
pub fn substitution(
    command: &str,
    answer: &ToolResult,
    resolve: impl Fn(&str) -> AbsPath,
) -> Option<Substitution> {
    let version = ClientVersion::parse(&answer.at.version);
    if version <= ClientVersion::new(2, 0, 77) || version >= ClientVersion::new(2, 1, 358) {
        return None;
    }
    // Only a command that really ran has this field. A subagent's record has no fields at all.
    let detail = answer.detail.as_ref().map(|detail| detail.get());
    if detail.is_some_and(|detail| detail.contains("\"isImage\"")) {
        return None;
    }
    let is_plain =
        pattern!(r#"^\s*sed (?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^'"\\;&|<>()$`*\n])*\s*$"#);
    if !is_plain.is_match(command) {
        return None;
    }
    let (mut operands, mut is_in_place, mut is_extended) = (Vec::new(), false, false);
    let mut words = shlex::split(command)?.into_iter().skip(1).peekable();
    while let Some(word) = words.next() {
        match word.as_str() {
            "-i" | "--in-place" => {
                is_in_place = true;
                words.next_if(|suffix| suffix.is_empty() || suffix.starts_with('.'));
            }
            "-E" | "-r" | "--regexp-extended" => is_extended = true,
            "-e" | "--expression" => {}
            _ if word.starts_with("-i") => is_in_place = true,
            _ if word.starts_with('-') => {
                operands.push(word.strip_prefix("--expression=")?.to_owned())
            }
            _ => operands.push(word),
        }
    }
    let [script, file] = &operands[..] else {
        return None;
    };
    let parts = pattern!(r"(?s)^s/((?:[^\\/]|\\.)*)/((?:[^\\/]|\\.)*)/([gpimIM1-9]*)$")
        .captures(script)
        .filter(|_| is_in_place)?;
    Some(Substitution {
        path: resolve(file),
        pattern: parts[1].to_owned(),
        replacement: parts[2].to_owned(),
        flags: parts[3].to_owned(),
        is_extended,
        is_certain: detail.is_some(),
    })
}

/// The bytes that the client leaves. `None` if we cannot be sure of them.
pub fn apply(old: &[u8], substitution: &Substitution) -> Option<Vec<u8>> {
    let raw = str::from_utf8(old).ok()?;
    let text = raw.replace("\r\n", "\n");
    // JavaScript ends a line at these too, and counts a rare character as two.
    let is_odd = |c: char| matches!(c, '\r' | '\u{2028}' | '\u{2029}' | text_view::BOM);
    let counts_characters = substitution.pattern.contains(['.', '[']);
    if text.contains(is_odd) || (counts_characters && text.contains(|c| c > '\u{ffff}')) {
        return None;
    }
    let flags = substitution.flags.to_lowercase();
    let options: String = flags.matches(['i', 'm']).collect();
    let regex = Regex::new(&format!("(?{options}:{})", translated(substitution)?)).ok()?;
    let template = template(&substitution.replacement)?;
    let most = if flags.contains('g') { usize::MAX } else { 1 };
    let new = replace_matches(&regex, &text, &template, most)?;
    if text_view::is_mostly_crlf(raw) {
        return Some(new.replace('\n', "\r\n").into_bytes());
    }
    Some(new.into_bytes())
}

/// The client reads `&` as sed does, and leaves all else to JavaScript.
fn template(replacement: &str) -> Option<String> {
    if pattern!(r"\$(?:0|\{\d)").is_match(replacement) {
        return None;
    }
    let template = pattern!(r"\\[/&]|&").replace_all(replacement, |found: &regex::Captures<'_>| {
        found[0].strip_prefix('\\').unwrap_or("$&").to_owned()
    });
    Some(template.into_owned())
}

/// The pattern as JavaScript reads it, in the syntax of our own regular expressions.
fn translated(substitution: &Substitution) -> Option<String> {
    let tokens = pattern!(r"(?s)\[(?:[^\]\\]|\\.)*\]|\{\d+(?:,\d*)?\}|\\.|.");
    let mut pattern = String::new();
    for token in tokens.find_iter(&substitution.pattern) {
        let token = token.as_str();
        let bare = token.strip_prefix('\\').unwrap_or(token);
        pattern += &match token {
            _ if matches!(bare, "+" | "?" | "|" | "(" | ")") => {
                let is_operator = (bare == token) == substitution.is_extended;
                if is_operator {
                    bare.to_owned()
                } else {
                    regex::escape(bare)
                }
            }
            "." | "*" | "^" | "$" => token.to_owned(),
            r"\b" => r"(?:(?<=[0-9A-Za-z_])(?![0-9A-Za-z_])|(?<![0-9A-Za-z_])(?=[0-9A-Za-z_]))"
                .to_owned(),
            "[" => return None,
            _ if token.starts_with('{') && token.len() > 1 => token.to_owned(),
            _ if token.starts_with('[') => class(&token[1..token.len() - 1])?,
            _ => format!("[{}]", member(token)?),
        };
    }
    Some(pattern)
}

/// A class ends at its first `]`, since JavaScript knows no `[:digit:]`.
fn class(members: &str) -> Option<String> {
    let (mut class, members) = match members.strip_prefix('^') {
        Some(rest) => ("[^".to_owned(), rest),
        None => ("[".to_owned(), members),
    };
    for token in pattern!(r"(?s)\\.|.").find_iter(members) {
        let is_inner = token.start() > 0 && token.end() < members.len();
        match token.as_str() {
            "-" if is_inner && !class.ends_with('-') => class.push('-'),
            other => class += &member(other)?,
        }
    }
    (!members.is_empty()).then(|| class + "]")
}

/// One character or escape, as it is written inside a class.
fn member(token: &str) -> Option<String> {
    Some(match token.strip_prefix('\\') {
        Some("d") => "0-9".to_owned(),
        Some("w") => "0-9A-Za-z_".to_owned(),
        Some("s" | "S" | "n" | "r" | "t") => token.to_owned(),
        Some(other) if other.contains(char::is_alphanumeric) => return None,
        other => format!(
            r"\x{{{:x}}}",
            u32::from(other.unwrap_or(token).chars().next()?)
        ),
    })
}
