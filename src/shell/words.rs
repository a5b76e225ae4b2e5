//! Expands words: variables, substitutions, braces, splitting and globs.

use bashkit::parser::{Command, Word, WordPart};
use globset::{GlobBuilder, GlobMatcher};

use super::state::{Flow, GUESS, STRANGER, Shell, Status, Stop, Value};
use super::streams::Io;
use super::tools::sandbox;
use crate::limits::COMMAND_WORDS;
use crate::model::tree::HOLE;
use crate::paths::{AbsPath, Platform};
use crate::text::pattern;

/// A word being built: its text, and the same as a glob in which quoted characters are escaped.
#[derive(Default)]
struct Field {
    value: Value,
    glob: String,
    is_glob: bool,
    /// Quotes make a word even when it is empty.
    begun: bool,
}

impl Field {
    fn push(&mut self, value: &Value, active: bool) {
        self.value.text += &value.text;
        self.value.doubt = self.value.doubt.take().or(value.doubt.clone());
        self.begun |= !active || !value.text.is_empty();
        self.is_glob |= active
            && (value.text.contains(['*', '?'])
                || value.text.split_once('[').is_some_and(|(_, rest)| rest.contains(']')));
        for c in value.text.chars() {
            self.glob
                .extend((if active { "\\{}" } else { "\\{}*?[]" }).contains(c).then_some('\\').into_iter().chain([c]));
        }
    }
}

pub fn glob(pattern: &str) -> Option<GlobMatcher> {
    Some(GlobBuilder::new(pattern).backslash_escape(true).build().ok()?.compile_matcher())
}

/// bashkit marks quoting by part in mixed words, and for the whole word otherwise.
fn is_quoted(word: &Word, index: usize) -> bool {
    let by_part = word.part_quoted.len() == word.parts.len() && word.part_quoted.contains(&true);
    if by_part { word.part_quoted[index] } else { word.quoted && !word.has_unquoted_glob }
}

/// In a word with a glob, bashkit escapes the quoted parts.
fn literal(word: &Word, index: usize, text: &str) -> String {
    if word.has_unquoted_glob && is_quoted(word, index) {
        pattern!(r"\\(.)").replace_all(text, "$1").into_owned()
    } else {
        text.to_owned()
    }
}

impl Shell<'_> {
    pub fn assign(&mut self, name: &str, value: Value) {
        self.scope.variables.insert(name.to_owned(), vec![value]);
    }

    pub fn variable(&self, name: &str) -> Value {
        let guessed = |path: &str| Value::sure(format!("{path}{GUESS}"));
        if let Ok(number) = name.parse::<usize>() {
            return self.scope.arguments.get(number).cloned().unwrap_or_default();
        }
        match (self.scope.variables.get(name), name) {
            (Some(values), _) => values.first().cloned().unwrap_or_default(),
            (None, "#") => Value::sure((self.scope.arguments.len() - 1).to_string()),
            (None, "?") => {
                if let Status::Code(code) = self.scope.status {
                    Value::sure(code.to_string())
                } else {
                    Value::hole()
                }
            }
            (None, "PWD") => self.spelled(&self.scope.cwd),
            (None, "BASH_SOURCE") => self.variable("0"),
            (None, "HOME") => self.world.now.cwd.home().map_or_else(Value::hole, |home| guessed(&home)),
            (None, "TMPDIR" | "TMP" | "TEMP") => guessed("/tmp"),
            (None, "IFS") => Value::sure(" \t\n"),
            (None, _) => Value::hole(),
        }
    }

    /// A path as the shell would print it. We spell some paths in a way of our own.
    pub fn spelled(&self, path: &AbsPath) -> Value {
        let project = &self.world.setting.project;
        let is_own = self.world.now.platform == Platform::Windows
            || !project.aliases.is_empty()
            || path.starts_with("/var/")
            || (path.starts_with("/tmp") && self.world.now.platform == Platform::MacOs);
        Value::sure(format!("{path}{}", if is_own { GUESS.to_string() } else { String::new() }))
    }

    /// A part's values: several only for `$@` and `${array[@]}`.
    fn part(&mut self, part: &WordPart, io: &Io) -> Flow<Vec<Value>> {
        let elements = |shell: &Self, name: &str| {
            shell.scope.variables.get(name).cloned().unwrap_or_else(|| vec![shell.variable(name)])
        };
        let joined = |values: Vec<Value>| {
            let text = values.iter().map(|value| value.text.as_str()).collect::<Vec<_>>().join(" ");
            Value { text, doubt: values.into_iter().find_map(|value| value.doubt) }
        };
        Ok(vec![match part {
            WordPart::Literal(text) => Value::sure(text),
            WordPart::Variable(name) if name == "@" => return Ok(self.scope.arguments[1..].to_vec()),
            WordPart::Variable(name) if name == "*" => joined(self.scope.arguments[1..].to_vec()),
            WordPart::Variable(name) => self.variable(name),
            WordPart::ArrayAccess { name, index } => match (index.as_str(), index.parse::<usize>()) {
                ("@", _) => return Ok(elements(self, name)),
                ("*", _) => joined(elements(self, name)),
                // zsh counts from one.
                (_, Ok(index)) if name == "BASH_SOURCE" || !self.is_zsh() => {
                    elements(self, name).get(index).cloned().unwrap_or_else(Value::hole)
                }
                _ => Value::hole(),
            },
            WordPart::CommandSubstitution(commands) => self.substitute(commands, io)?,
            WordPart::ProcessSubstitution { commands, is_input: true } => {
                let (captured, buffer) = io.captured();
                self.subshell(|shell| shell.sequence(commands, &captured))?;
                let path = self.temporary_path();
                self.put(&path, Default::default());
                self.write(&super::streams::Sink::File(path.clone()), buffer.take())?;
                Value::sure(format!("{path}{GUESS}"))
            }
            WordPart::ProcessSubstitution { .. } => return Err(Stop::GaveUp("uses a construct that is not modelled")),
            WordPart::ArithmeticExpansion(expression) => self.compute(&format!("$(({expression}))"), true)?,
            WordPart::ParameterExpansion { .. } | WordPart::Length(_) | WordPart::Substring { .. } => {
                self.compute(&Word { parts: vec![part.clone()], ..Word::literal("") }.to_string(), false)?
            }
            WordPart::ArrayLength(name) if elements(self, name).iter().all(Value::is_sure) => {
                Value::sure(elements(self, name).len().to_string())
            }
            _ => Value::hole(),
        }])
    }

    pub fn temporary_path(&self) -> AbsPath {
        AbsPath::new(&format!("/tmp/.ccrecover/{}", crate::model::entry::next_revision()))
    }

    fn substitute(&mut self, commands: &[Command], io: &Io) -> Flow<Value> {
        let (captured, buffer) = io.captured();
        let current = self.current.clone();
        self.scope.status = self.subshell(|shell| {
            shell.scope.exit_on_error = false;
            match commands {
                // `$(< file)`
                [Command::Simple(only)] if only.name.to_string().is_empty() && only.assignments.is_empty() => {
                    let Some(opened) = shell.redirect(&only.redirects, &captured)? else { return Ok(Status::Failed) };
                    shell.run(&["cat".to_owned()], &opened)
                }
                _ => shell.sequence(commands, &captured),
            }
        })?;
        self.current = current;
        let mut value = buffer.take().into_value();
        value.text.truncate(value.text.trim_end_matches('\n').len());
        Ok(value)
    }

    /// Has bashkit work out `${name%…}` and the like, or arithmetic, from the variables that it names.
    fn compute(&mut self, expression: &str, arithmetic: bool) -> Flow<Value> {
        let inner = &expression[2..];
        let names =
            if arithmetic { pattern!(r"\b([A-Za-z_]\w*)|\$\{?(\d|#)") } else { pattern!(r"^#?(\w+)|\$\{?(\w+|#)") };
        let named = names.captures_iter(inner).filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str()));
        let variables: Vec<(&str, Value)> = named.map(|name| (name, self.variable(name))).collect();
        let runs_commands = inner.contains('`') || inner.replace("$((", "").contains("$(");
        let is_known = |(name, value): &(&str, Value)| {
            value.is_sure() && self.scope.variables.get(*name).is_none_or(|values| values.len() == 1)
        };
        let is_plain = arithmetic
            || (pattern!(r"^#?\w").is_match(inner) && !pattern!(r"^\w+(\[|:[A-Za-z ]|/.*&|.*\\)").is_match(inner));
        let computed = (self.effects_ahead && is_plain && !runs_commands && variables.iter().all(is_known))
            .then(|| sandbox::expand(expression, &variables, &self.scope.arguments, self.deadline))
            .flatten();
        if let Some((text, after)) = computed {
            Self::check_size(text.len())?;
            after.into_iter().for_each(|(name, text)| self.assign(&name, Value::sure(text)));
            let was_guessed = variables.iter().any(|(_, value)| value.text.contains(GUESS)) && !text.contains(GUESS);
            return Ok(Value::sure(if was_guessed { format!("{text}{GUESS}") } else { text }));
        }
        if pattern!(r"[^=!<>]=[^=]|\+\+|--").is_match(inner) {
            variables.iter().for_each(|(name, _)| self.assign(name, Value::hole()));
        }
        let stranger = variables.iter().any(|(_, value)| value.text.contains(STRANGER));
        Ok(match variables.first() {
            Some(("TMPDIR", value)) if inner.starts_with("TMPDIR:-") => value.clone(),
            _ => Value::sure(if stranger { STRANGER } else { HOLE }),
        })
    }

    pub fn arithmetic_status(&mut self, expression: &str) -> Flow {
        let value = self.compute(&format!("$(({expression}))"), true)?;
        Ok(if value.is_sure() { Status::of(value.text != "0") } else { Status::Unknown })
    }

    /// A word as one value, as in an assignment or a heredoc.
    pub fn expand_text(&mut self, word: &Word, io: &Io) -> Flow<Value> {
        let mut text = Value::default();
        for (index, part) in word.parts.iter().enumerate() {
            for (number, value) in self.part(part, io)?.into_iter().enumerate() {
                text.text += if number > 0 { " " } else { "" };
                text.text +=
                    &if matches!(part, WordPart::Literal(_)) { literal(word, index, &value.text) } else { value.text };
                text.doubt = text.doubt.or(value.doubt);
                Self::check_size(text.text.len())?;
            }
        }
        Ok(text)
    }

    /// A redirection's target. A glob or a doubted name in it could be any file that it resembles.
    pub fn expand_target(&self, word: &Word, value: Value) -> String {
        match value.doubt {
            Some(_) => HOLE.to_string(),
            None if !word.quoted || word.has_unquoted_glob => value.text.replace(['*', '?'], &HOLE.to_string()),
            None => value.text,
        }
    }

    /// Replaces a leading `~`, which quotes would have kept.
    pub fn with_home(&self, word: &Word, text: String) -> String {
        let starts_bare = matches!(word.parts.first(), Some(WordPart::Literal(first)) if first.starts_with('~'))
            && !is_quoted(word, 0);
        match text.strip_prefix('~').filter(|rest| starts_bare && (rest.is_empty() || rest.starts_with('/'))) {
            Some(rest) => self.variable("HOME").text + rest,
            None => text,
        }
    }

    pub fn expand_all<'w>(&mut self, words: impl IntoIterator<Item = &'w Word>, io: &Io) -> Flow<Vec<Value>> {
        let mut values = Vec::new();
        let mut bytes = 0;
        for word in words {
            for word in braces(word)? {
                for field in self.fields(&word, io)?.into_iter().filter(|field| field.begun) {
                    bytes += field.value.text.len();
                    Self::check_size(bytes)?;
                    if field.is_glob { values.extend(self.expand_glob(field)?) } else { values.push(field.value) }
                }
                if values.len() > COMMAND_WORDS {
                    return Err(Stop::GaveUp("has more words than the limit"));
                }
            }
        }
        Ok(values)
    }

    fn fields(&mut self, word: &Word, io: &Io) -> Flow<Vec<Field>> {
        let (mut done, mut field) = (Vec::new(), Field::default());
        for (index, part) in word.parts.iter().enumerate() {
            let quoted = is_quoted(word, index);
            if let WordPart::Literal(text) = part {
                let text = literal(word, index, text);
                field.push(&Value::sure(if index == 0 { self.with_home(word, text) } else { text }), !quoted);
                continue;
            }
            for (number, value) in self.part(part, io)?.into_iter().enumerate() {
                if number > 0 {
                    done.push(std::mem::take(&mut field));
                }
                let separators = self.variable("IFS").text;
                let is_special = |c: char| separators.contains(c) || "*?[".contains(c);
                let stays_whole = quoted
                    || !value.text.contains(is_special)
                    || (!matches!(part, WordPart::CommandSubstitution(_)) && self.is_zsh());
                if stays_whole {
                    field.push(&value, !quoted && value.text.is_empty());
                } else if separators.trim().is_empty() {
                    for (number, piece) in value.text.split(|c| separators.contains(c)).enumerate() {
                        done.extend((number > 0).then(|| std::mem::take(&mut field)));
                        field.push(&Value { text: piece.to_owned(), doubt: value.doubt.clone() }, true);
                    }
                } else {
                    field.push(&Value::hole(), false);
                }
                if done.len() > COMMAND_WORDS {
                    return Err(Stop::GaveUp("has more words than the limit"));
                }
                Self::check_size(field.value.text.len())?;
            }
        }
        done.push(field);
        Ok(done)
    }

    fn expand_glob(&mut self, field: Field) -> Flow<Vec<Value>> {
        let blurred = |mark: char| {
            pattern!(r"\*\*/|\[[^\]]*\]|[*?]+").replace_all(&field.value.text, mark.to_string()).into_owned()
        };
        // A glob in a flag, as in `--include=*.rs`, matches nothing and is passed on as it is.
        if field.value.text.starts_with('-') {
            return Ok(vec![field.value]);
        }
        if !self.effects_ahead
            || !field.value.is_sure()
            || self.scope.cwd.contains(HOLE)
            || (field.glob.contains("**") && self.is_zsh())
        {
            return Ok(vec![Value::sure(blurred(HOLE))]);
        }
        let (mut found, mut complete) = (vec![String::new()], true);
        let components: Vec<&str> = field.glob.split('/').collect();
        for (depth, component) in components.iter().enumerate() {
            let is_last = depth + 1 == components.len();
            let separator = if is_last { "" } else { "/" };
            let plain = pattern!(r"\\(.)").replace_all(component, "$1");
            let matcher = pattern!(r"^(?:[^\\*?\[]|\\.)*[*?\[]")
                .is_match(component)
                .then(|| glob(&component.replace("**", "*")))
                .flatten();
            let mut next = Vec::new();
            for prefix in &found {
                self.step()?;
                let Some(matcher) = &matcher else {
                    let path = self.path(&format!("{prefix}{plain}"));
                    let (entry, is_folder) = (self.entry(&path), self.world.is_folder(&self.world.locate(&path, true)));
                    complete &= !is_last || entry.exists() || entry.is_absent() || is_folder.is_some();
                    next.extend(
                        (!is_last || entry.exists() || is_folder == Some(true))
                            .then(|| format!("{prefix}{plain}{separator}")),
                    );
                    continue;
                };
                let listing = self.world.list(&self.file(if prefix.is_empty() { "." } else { prefix }));
                complete &= listing.complete;
                let visible = |name: &str| !name.starts_with('.') || component.starts_with('.');
                let names = listing
                    .names
                    .iter()
                    .filter(|(name, is_folder)| visible(name) && (is_last || **is_folder) && matcher.is_match(name));
                next.extend(names.map(|(name, _)| format!("{prefix}{name}{separator}")));
            }
            found = next;
        }
        found.sort();
        // Which order a glob has depends on a locale that we do not know.
        if !found.is_sorted_by_key(|name| collation_key(name)) && !self.choose() {
            found.sort_by_key(|name| collation_key(name));
        }
        if found.is_empty() && self.record.output.contains(&format!("no matches found: {}", field.value.text)) {
            return Err(Stop::Exit(Status::Failed));
        }
        if !complete && self.choose() {
            found.insert(0, blurred(STRANGER));
            found.push(blurred(STRANGER));
        }
        Ok(if found.is_empty() { vec![field.value] } else { found.into_iter().map(Value::sure).collect() })
    }

    /// Whether a value matches a pattern of `case` or `[[ == ]]`.
    pub fn matches(&mut self, subject: &Value, pattern: &Word, io: &Io) -> Flow {
        let fields = self.fields(pattern, io)?;
        Ok(match &fields[..] {
            [field] if field.glob == "*" => Status::of(true),
            [field] if field.value.is_sure() && subject.is_sure() && !subject.text.contains(GUESS) => {
                glob(&field.glob).map_or(Status::Unknown, |matcher| Status::of(matcher.is_match(&subject.text)))
            }
            _ => Status::Unknown,
        })
    }
}

/// Roughly how an English locale orders text.
pub fn collation_key(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// `a{b,c}` and `{1..3}`, in unquoted literal parts.
fn braces(word: &Word) -> Flow<Vec<Word>> {
    let group = pattern!(r"\{([^{}]*,[^{}]*)\}|\{(-?\d{1,9})\.\.(-?\d{1,9})\}");
    let unknown = pattern!(r"\{[^{}]*\.\.[^{}]*\}|\{[^}]*\{.*,|\{[^}]*,[^}]*$");
    let (mut done, mut pending) = (Vec::new(), vec![word.clone()]);
    while let Some(word) = pending.pop() {
        let mut literals = word.parts.iter().enumerate().filter_map(|(index, part)| match part {
            WordPart::Literal(text) if !is_quoted(&word, index) && text.contains('{') => Some((index, text)),
            _ => None,
        });
        let with = |index: usize, text: String| {
            let mut word = word.clone();
            word.parts[index] = WordPart::Literal(text);
            word
        };
        match literals
            .find(|(_, text)| group.is_match(text) || unknown.is_match(text))
            .map(|(index, text)| (index, text, group.captures(text)))
        {
            None => done.push(word.clone()),
            Some((index, text, Some(found))) if !text[..found.get(0).map_or(0, |all| all.start())].contains('{') => {
                let alternatives: Vec<String> = match found.get(1) {
                    Some(list) => list.as_str().split(',').map(str::to_owned).collect(),
                    None => numbers(&found[2], &found[3]).take(COMMAND_WORDS + 1).collect(),
                };
                pending.extend(
                    alternatives
                        .iter()
                        .rev()
                        .map(|one| with(index, group.replacen(text, 1, regex::NoExpand(one)).into_owned())),
                );
            }
            Some(_) => done.push(Word::quoted_literal(HOLE)),
        }
        if done.len() + pending.len() > COMMAND_WORDS {
            return Err(Stop::GaveUp("has more words than the limit"));
        }
    }
    Ok(done)
}

fn numbers(first: &str, last: &str) -> impl Iterator<Item = String> + use<> {
    let padded = [first, last].iter().any(|end| end.len() > 1 && end.starts_with('0'));
    let width = if padded { first.len().max(last.len()) } else { 0 };
    let (first, last): (i64, i64) = (first.parse().unwrap_or(0), last.parse().unwrap_or(0));
    (0..=(last - first).abs()).map(move |step| format!("{:0width$}", first + step * (last - first).signum()))
}
