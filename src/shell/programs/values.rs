//! Works out the paths and commands that an expression in a script may stand for.

use std::collections::HashMap;

use regex::Regex;

use super::expressions::{Call, arguments, as_call, enclosed, split};
use super::targets::Script;
use crate::base::text::pattern;
use crate::model::tree::HOLE;

/// How many variables are followed in one chain and in one script, and how many values one
/// expression may have.
const LONGEST_CHAIN: usize = 12;
const MOST_LOOKUPS: usize = 300;
const MOST_VALUES: usize = 64;
const LONGEST_EXPRESSION: usize = 400;

/// Stands before each item in the value of a list.
pub const ITEM: char = '\u{fdd3}';
/// The value of an environment variable that the command did not set.
pub const FROM_ENVIRONMENT: char = '\u{fdd4}';
/// The value of a variable that is still being worked out.
const CIRCULAR: char = '\u{fdd5}';

fn unknown() -> Vec<String> {
    vec![HOLE.to_string()]
}

pub struct Resolver<'s> {
    script: &'s Script<'s>,
    /// The variables that are being worked out, outermost first.
    chain: Vec<String>,
    settled: HashMap<String, Vec<String>>,
    lookups: usize,
}

impl<'s> Resolver<'s> {
    pub fn new(script: &'s Script<'s>) -> Self {
        Self {
            script,
            chain: Vec::new(),
            settled: HashMap::new(),
            lookups: 0,
        }
    }

    /// Every value that an expression may have, with a `HOLE` for each part that is computed.
    pub fn values(&mut self, expression: &str) -> Vec<String> {
        let mut values = self.evaluate(expression);
        for value in &mut values {
            *value = value.replace(CIRCULAR, &HOLE.to_string());
        }
        values
    }

    fn evaluate(&mut self, expression: &str) -> Vec<String> {
        let expression = expression.trim();
        if expression.len() > LONGEST_EXPRESSION {
            return unknown();
        }
        if pattern!(r"(?i)env").is_match(expression) {
            let choices = expression
                .replace(" ?? ", "|")
                .replace(" or ", "|")
                .replace("||", "|");
            if let choices @ [_, _, ..] = &split(&choices, '|')[..] {
                return choices
                    .iter()
                    .flat_map(|choice| self.evaluate(choice))
                    .collect();
            }
        }
        for (operator, joint) in [('+', ""), ('/', "/")] {
            if let parts @ [_, _, ..] = &split(expression, operator)[..] {
                return self.joined(parts, joint);
            }
        }
        if let Some(values) = self.literal(expression).or_else(|| self.given(expression)) {
            return values;
        }
        if let Some(call) = as_call(expression) {
            return self.call(expression, &call);
        }
        match expression {
            "__dirname" | "__dir__" | "__DIR__" | "import.meta.dir" | "import.meta.dirname" => {
                self.own_path("/..")
            }
            "__file__" | "__filename" | "import.meta.url" => self.own_path(""),
            "sys.executable" => vec!["python3".to_owned()],
            _ if pattern!(r"^\$?\w+$").is_match(expression) => self.variable(expression),
            _ => match expression.strip_suffix(".parent") {
                Some(child) => self.joined(&[child, "'..'"], "/"),
                None => unknown(),
            },
        }
    }

    fn own_path(&self, end: &str) -> Vec<String> {
        vec![match self.script.path {
            "" => ".".to_owned(),
            path => format!("{path}{end}"),
        }]
    }

    /// A string or a list that is written out.
    fn literal(&mut self, expression: &str) -> Option<Vec<String>> {
        if let Some(items) = expression.strip_prefix('[')
            && enclosed(items).len() + 1 == items.len()
        {
            let mut parts = vec![vec![String::new()]];
            parts.extend(arguments(items).iter().map(|item| self.evaluate(item)));
            return Some(combinations(parts, &ITEM.to_string()));
        }
        let found =
            pattern!(r#"^(f?)r?(?:"([^"]*)"|'([^']*)'|`([^`]*)`)$"#).captures(expression)?;
        let text = found.iter().skip(2).flatten().next()?.as_str();
        let slots = if found[1].is_empty() {
            pattern!(r"[$#]\{([^}]*)\}|\$(\w+)")
        } else {
            pattern!(r"\{([^}]*)\}")
        };
        Some(self.filled(text, slots))
    }

    /// An argument of the script, or a variable of its environment.
    fn given(&mut self, expression: &str) -> Option<Vec<String>> {
        let argument = pattern!(r"^(process\.argv|sys\.argv|os\.Args)\[(\d)\]$");
        if let Some(found) = argument.captures(expression) {
            let is_after_script = &found[1] == "process.argv" && !self.script.path.is_empty();
            let number: usize = found[2].parse().ok()?;
            let at = number.checked_sub(if is_after_script { 2 } else { 1 })?;
            return Some(vec![self.script.arguments.get(at)?.clone()]);
        }
        let variable = pattern!(
            r#"^(?:process\.env|Bun\.env|Deno\.env\.get|os\.environ(?:\.get)?|(?:os\.)?[gG]etenv|ENV(?:\.fetch)?)(?:\.(\w+)|[\[(]["'](\w+)["'](?:,(.*))?[\])])$"#
        );
        let found = variable.captures(expression)?;
        let name = found.get(1).or(found.get(2))?.as_str();
        if let Some(value) = self.script.environment.get(name) {
            return Some(vec![value.clone()]);
        }
        let mut values = match name {
            "PWD" | "INIT_CWD" => vec![".".to_owned()],
            "HOME" | "TMPDIR" | "RUNNER_TEMP" => vec![format!("/tmp/{HOLE}")],
            // A `.env` file belongs to the project, and may well name a path in it.
            _ if self.script.text.contains("dotenv") => unknown(),
            _ => vec![FROM_ENVIRONMENT.to_string()],
        };
        values.extend(
            found
                .get(3)
                .map(|default| self.evaluate(default.as_str()))
                .unwrap_or_default(),
        );
        Some(values)
    }

    fn call(&mut self, expression: &str, call: &Call<'_>) -> Vec<String> {
        let makes_temporary =
            pattern!(r"^[\w.]*(?:mkdtemp|[tT]mpdir|TempDir|MkdirTemp|Temporary|gettempdir)");
        let is_function = matches!(call.receiver, "" | "glob" | "fs" | "fg");
        match (call.name, &call.arguments[..]) {
            _ if makes_temporary.is_match(expression) => vec![format!("/tmp/{HOLE}")],
            ("cwd" | "getcwd" | "Path", []) => vec![".".to_owned()],
            ("resolve" | "absolute", []) => self.evaluate(call.receiver),
            ("dirname", [child]) => self.joined(&[child, "'..'"], "/"),
            ("sorted" | "list", [items]) => self.evaluate(items),
            ("glob" | "iglob" | "rglob" | "globSync", [wanted, ..]) => {
                let folder = if is_function { "'.'" } else { call.receiver };
                let between = if call.name == "rglob" { "'**'" } else { "'.'" };
                let wildcards = pattern!(r"\*\*/\*?|\*+|\?|\[.*\]|\{.*\}");
                let is_rooted = is_function && !wanted.contains(['"', '\'']);
                let parts = [folder, between, wanted];
                let paths = self.joined(&parts[if is_rooted { 2 } else { 0 }..], "/");
                let as_item = |path: &String| {
                    format!("{ITEM}{}", wildcards.replace_all(path, HOLE.to_string()))
                };
                paths.iter().map(as_item).collect()
            }
            // With a string before it, `join` is no function of paths.
            _ if call.receiver.contains(['"', '\'']) => unknown(),
            (
                "join" | "Join" | "resolve" | "Path" | "str" | "abspath" | "fileURLToPath" | "",
                parts @ [_, ..],
            ) => self.joined(parts, "/"),
            _ => unknown(),
        }
    }

    fn joined(&mut self, parts: &[&str], joint: &str) -> Vec<String> {
        combinations(
            parts.iter().map(|part| self.evaluate(part)).collect(),
            joint,
        )
    }

    fn filled(&mut self, text: &str, slots: &Regex) -> Vec<String> {
        let mut names = slots.captures_iter(text);
        let mut parts = Vec::new();
        for part in slots.split(text) {
            parts.push(vec![part.to_owned()]);
            if let Some(name) = names
                .next()
                .and_then(|slot| slot.iter().skip(1).flatten().next())
            {
                parts.push(self.evaluate(name.as_str()));
            }
        }
        combinations(parts, "")
    }

    fn variable(&mut self, name: &str) -> Vec<String> {
        if let Some(values) = self.settled.get(name) {
            return values.clone();
        } else if self.chain.iter().any(|outer| outer == name) {
            return vec![CIRCULAR.to_string()];
        } else if self.chain.len() >= LONGEST_CHAIN || self.lookups >= MOST_LOOKUPS {
            return unknown();
        }
        self.lookups += 1;
        self.chain.push(name.to_owned());
        let mut values = self.assigned(name).unwrap_or_else(unknown);
        self.chain.pop();
        values.sort();
        values.dedup();
        // A path that grows from itself, as in a recursive copy, starts with one of its other values.
        let grows = |value: &String| value.starts_with(CIRCULAR);
        if values.iter().any(grows) {
            if values.iter().all(grows) {
                return values;
            }
            values.retain(|value| !grows(value));
            for value in values.iter_mut().filter(|value| !value.ends_with(HOLE)) {
                value.push(HOLE);
            }
            values.dedup();
        } else {
            self.settled.insert(name.to_owned(), values.clone());
        }
        values
    }

    /// Every value that the script gives a variable. `None` if one of them is not written out.
    fn assigned(&mut self, name: &str) -> Option<Vec<String>> {
        let mut values = Vec::new();
        for (before, after) in uses(self.script.text, name) {
            let line = before.rsplit(['\n', ';']).next().unwrap_or_default();
            let line =
                &line[line.ceil_char_boundary(line.len().saturating_sub(LONGEST_EXPRESSION))..];
            let assignment = pattern!(r"^ *(?:: *\w+ *)?:?= *([^=>\n;])").captures(after);
            if let Some(start) = assignment.as_ref().and_then(|found| found.get(1)) {
                values.extend(self.evaluate(first_expression(&after[start.start()..])));
            }
            if let Some(parameter) = Parameter::between(line, after) {
                values.extend(self.passed_as(&parameter)?);
            } else if let Some(found) = pattern!(r"^ +(?:of|in) +").find(after)
                && pattern!(r"\bfor[ (]+(?:const |let |var )?$").is_match(line)
            {
                values.extend(self.items(&after[found.end()..])?);
            } else if assignment.is_none()
                && (pattern!(r"^ *(?:\+=|=>)|^[\w, ]*\) *=>|^(?:, *\w+)+ *:?=[^=]").is_match(after)
                    || pattern!(r"\b(?:def|function|func|for|lambda|as)\b[^={:)]*$").is_match(line)
                        && !pattern!(r" (?:in|of) ").is_match(line))
            {
                return None;
            }
            if values.len() > MOST_VALUES {
                return None;
            }
        }
        Some(values).filter(|values| !values.is_empty())
    }

    /// What a loop takes from the list at the start of `text`.
    fn items(&mut self, text: &str) -> Option<Vec<String>> {
        if let Some(items) = text.strip_prefix(['[', '(']) {
            return Some(
                arguments(items)
                    .iter()
                    .flat_map(|item| self.evaluate(item))
                    .collect(),
            );
        }
        let mut items = Vec::new();
        for list in self.evaluate(split(first_expression(text), ':')[0]) {
            items.extend(list.strip_prefix(ITEM)?.split(ITEM).map(str::to_owned));
        }
        Some(items)
    }

    /// What the script's own calls pass for a parameter. `None` if it may be called in other ways.
    fn passed_as(&mut self, parameter: &Parameter<'_>) -> Option<Vec<String>> {
        let mut values = Vec::new();
        for (before, after) in uses(self.script.text, parameter.function) {
            let is_definition = ["def", "function", "func", "const", "let", "var"]
                .iter()
                .any(|keyword| before.trim_end_matches(' ').ends_with(keyword));
            if is_definition {
                continue;
            }
            let passed = arguments(after.strip_prefix('(')?);
            if passed.iter().any(|text| text.starts_with(['*', '.'])) {
                return None;
            }
            // A keyword argument reads as an assignment, so it is found as one.
            let is_keyword = |text: &&&str| pattern!(r"^\w+ *=[^=>]").is_match(text);
            if let Some(text) = passed
                .get(parameter.position)
                .filter(|text| !is_keyword(text))
            {
                values.extend(self.evaluate(text));
            }
        }
        Some(values).filter(|values| !values.is_empty())
    }
}

/// A parameter of a function that has a name.
struct Parameter<'t> {
    function: &'t str,
    position: usize,
}

impl<'t> Parameter<'t> {
    /// The parameter that is declared between the start of a line and the text after it.
    fn between(line: &'t str, after: &str) -> Option<Self> {
        let header = pattern!(
            r"(?:\b(?:def|function|func) +(\w+)|\b(?:const|let|var) +(\w+) *= *(?:async)?) *\(((?:[^(){}\[\]]*,)?) *$"
        );
        let found = header.captures(line)?;
        let is_function =
            found.get(1).is_some() || pattern!(r"^[^()\n]*\)[^=\n]*=>").is_match(after);
        is_function.then_some(Self {
            function: found.get(1).or(found.get(2))?.as_str(),
            position: found[3].matches(',').count(),
        })
    }
}

/// The text before and after each place where `name` stands as a word of its own.
fn uses<'t>(text: &'t str, name: &str) -> Vec<(&'t str, &'t str)> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_' || c == '.';
    text.match_indices(name)
        .map(|(at, _)| (&text[..at], &text[at + name.len()..]))
        .filter(|(before, after)| !before.ends_with(is_word) && !after.starts_with(is_word))
        .collect()
}

/// The expression at the start of `text`. It goes on over line ends only inside brackets.
fn first_expression(text: &str) -> &str {
    ['\n', ';', ',', '#']
        .iter()
        .fold(enclosed(text), |text, end| split(text, *end)[0])
}

/// Every way to take one value of each part.
fn combinations(parts: Vec<Vec<String>>, joint: &str) -> Vec<String> {
    let join = |start: &String, end: &String| {
        if joint == "/" && end.starts_with('/') && start.starts_with('.') {
            end.clone()
        } else {
            format!("{start}{joint}{end}")
        }
    };
    let all = parts.into_iter().reduce(|starts, ends| {
        let ends = if starts.len() * ends.len() > MOST_VALUES {
            unknown()
        } else {
            ends
        };
        starts
            .iter()
            .flat_map(|start| ends.iter().map(move |end| join(start, end)))
            .collect()
    });
    all.unwrap_or_default()
}
