//! Finds the commands and patches in the JavaScript that newer models send. It is never run.
//!
//! This matters only where Codex left no record of them: for every command in the releases around
//! 0.144, and otherwise after a crash.

use std::collections::HashMap;
use std::str::Chars;

use super::command::Invocation;
use crate::base::text::pattern;

/// How long Codex waits for a command before it lets the script go on.
const DEFAULT_WAIT_MILLISECONDS: f64 = 10_000.0;

pub enum Step {
    Command(LiteralCommand),
    /// One or more commands whose text the script computes.
    ComputedCommands,
    /// One or more patches, with the files that the script's text names.
    Patches(Vec<String>),
}

pub struct LiteralCommand {
    pub invocation: Invocation,
    pub cwd: String,
    /// No loop, condition or function comes before it, so it ran once if the script did not fail.
    pub runs_once: bool,
    /// The script applies a patch further down.
    pub precedes_patch: bool,
    /// The script prints this command's output, and nothing else.
    pub is_printed: bool,
    pub wait_milliseconds: f64,
}

/// A script whose comments are gone, and whose strings are numbered: `"0"`, `"1"` and so on.
struct Code {
    text: String,
    /// `None` for a template with values in it.
    strings: Vec<Option<String>>,
}

pub fn steps(script: &str) -> Vec<Step> {
    let command_call = pattern!(r"\b(?:exec_command|shell_command)\b");
    let code = Code::of(script);
    let last_patch = code.text.rfind("apply_patch");
    let first_branch =
        pattern!(r"\b(?:for|while|if|switch|function|catch|return|exit)\b|=>|\?|&&|\|\|")
            .find(&code.text)
            .map_or(usize::MAX, |found| found.start());
    let calls: Vec<_> = command_call.find_iter(&code.text).collect();
    let prints_output = code.text.matches("text(").count() == 1
        && pattern!(r"[;\n]\s*text\(\w+\.output\);?\s*$").is_match(&code.text);
    let (mut steps, mut has_patch) = (Vec::new(), last_patch.is_some());
    // A call may also hide where we cannot read it, as inside a template.
    let mut is_computed = script.matches("tools.exec_command").count() > calls.len();
    for call in &calls {
        let Some(mut command) = code.command(&code.text[call.end()..]) else {
            is_computed = true;
            continue;
        };
        if matches!(command.invocation, Invocation::Patch { .. }) {
            has_patch = true;
            continue;
        }
        command.runs_once = call.start() < first_branch;
        command.precedes_patch = last_patch > Some(call.start());
        command.is_printed = prints_output && calls.len() == 1;
        steps.push(Step::Command(command));
    }
    steps.extend(is_computed.then_some(Step::ComputedCommands));
    steps.extend(has_patch.then(|| Step::Patches(code.patched_files())));
    steps
}

impl Code {
    fn of(script: &str) -> Self {
        let (mut text, mut strings) = (String::new(), Vec::new());
        let mut rest = script.chars();
        while let Some(character) = rest.next() {
            let after = rest.as_str();
            match character {
                '/' if after.starts_with('/') => {
                    rest = after[after.find('\n').unwrap_or(after.len())..].chars();
                }
                '/' if after.starts_with('*') => {
                    rest = after.split_once("*/").map_or("", |parts| parts.1).chars();
                }
                '"' | '\'' | '`' => {
                    text += &format!("\"{}\"", strings.len());
                    strings.push(string(&mut rest, character));
                }
                _ => text.push(character),
            }
        }
        Self { text, strings }
    }

    /// The command of a call whose argument starts `text`, if it is spelled out.
    fn command(&self, text: &str) -> Option<LiteralCommand> {
        let object = pattern!(r"^\s*\(\s*\{([^{}]*)\}\s*\)").captures(text)?;
        let mut fields = HashMap::new();
        for field in object.get(1)?.as_str().split(',') {
            let (key, value) = field.split_once(':').unwrap_or((field, field));
            let key = key.trim();
            if key.starts_with("...") {
                return None;
            }
            fields.insert(self.literal(key).unwrap_or(key), value.trim());
        }
        let text = self.value(fields.get("cmd").or(fields.get("command"))?)?;
        let cwd = fields
            .get("workdir")
            .map_or(Some(""), |cwd| self.value(cwd))?;
        let wait = fields.get("yield_time_ms").and_then(|ms| ms.parse().ok());
        Some(LiteralCommand {
            invocation: Invocation::of_text(text),
            cwd: cwd.to_owned(),
            runs_once: false,
            precedes_patch: false,
            is_printed: false,
            wait_milliseconds: wait.unwrap_or(DEFAULT_WAIT_MILLISECONDS),
        })
    }

    fn literal(&self, expression: &str) -> Option<&str> {
        let number = expression.strip_prefix('"')?.strip_suffix('"')?;
        self.strings.get(number.parse::<usize>().ok()?)?.as_deref()
    }

    /// The value of a string, or of a constant that is declared once, as a string.
    fn value(&self, expression: &str) -> Option<&str> {
        self.literal(expression).or_else(|| {
            let mut declarations = pattern!(r"\bconst (\w+)\s*=([^;]*);")
                .captures_iter(&self.text)
                .filter(|found| &found[1] == expression);
            let only = declarations
                .next()
                .filter(|_| declarations.next().is_none())?;
            self.literal(only[2].trim())
        })
    }

    fn patched_files(&self) -> Vec<String> {
        let header = pattern!(r"(?m)^\*\*\* (?:\w+ File|Move to): (.+)$");
        let texts = self.strings.iter().flatten();
        let found = texts.flat_map(|text| header.captures_iter(text));
        found.map(|found| found[1].to_owned()).collect()
    }
}

/// Reads a string up to its closing quote. `None` if its value is not plain from its text.
fn string(rest: &mut Chars<'_>, quote: char) -> Option<String> {
    let (mut value, mut is_known) = (String::new(), true);
    loop {
        match rest.next()? {
            character if character == quote => return is_known.then_some(value),
            '$' if quote == '`' && rest.as_str().starts_with('{') => is_known = false,
            '\\' => match escape(rest) {
                Some(character) => value.push(character),
                None => is_known = false,
            },
            character => value.push(character),
        }
    }
}

/// The character that a backslash and what follows it stand for. `None` for the rarer forms.
fn escape(rest: &mut Chars<'_>) -> Option<char> {
    let digits = match rest.next()? {
        'n' => return Some('\n'),
        'r' => return Some('\r'),
        't' => return Some('\t'),
        'x' => 2,
        'u' => 4,
        'b' | 'f' | 'v' | '0'..='9' | '\n' | '\r' => return None,
        other => return Some(other),
    };
    let (number, after) = rest.as_str().split_at_checked(digits)?;
    let character = char::from_u32(u32::from_str_radix(number, 16).ok()?)?;
    *rest = after.chars();
    Some(character)
}
