//! Finds the paths that a command may name, before it runs.
//!
//! A variable stands for every value that the script gives it anywhere, so the result may hold too
//! much. Text that is known only when the command runs becomes `*`.

use std::collections::HashMap;

use super::ast::{
    AssignmentValue, Command, CompoundCommand, Redirect, RedirectKind, Segment, Word,
};
use super::syntax;
use crate::base::limits::{INSPECTED_COMMAND_BYTES, INSPECTED_COMMAND_DEPTH};
use crate::base::text::pattern;

/// The most values that one word is expanded to.
const MOST_VALUES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The command only works in this folder, as with `cd` or `git -C`.
    Place,
    /// The command may change it, and all that lies below it.
    Operand,
    /// A `>` replaces its content.
    Overwritten,
}

#[derive(Debug, PartialEq, Eq)]
pub struct NamedPath {
    /// A path or a glob. It may be relative, and may start with `~`.
    pub pattern: String,
    pub role: Role,
}

/// `environment` gives the variables that the script does not set itself.
pub fn named_paths(script: &str, environment: &dyn Fn(&str) -> Option<String>) -> Vec<NamedPath> {
    let mut collector = Collector::default();
    collector.script(script, 0);
    let mut paths = Vec::new();
    for (source, role) in &collector.words {
        for pattern in collector.expand(source, environment) {
            paths.push(NamedPath {
                pattern,
                role: *role,
            });
        }
    }
    paths
}

#[derive(Default)]
struct Collector {
    /// Each word as it was written.
    words: Vec<(String, Role)>,
    variables: HashMap<String, Vec<String>>,
}

impl Collector {
    fn script(&mut self, text: &str, depth: usize) {
        if depth > INSPECTED_COMMAND_DEPTH {
            return;
        }
        let parsed = (text.len() <= INSPECTED_COMMAND_BYTES).then(|| syntax::parse(text).ok());
        match parsed.flatten() {
            Some(commands) => self.commands(&commands, depth),
            None => {
                let is_break = |c: char| c.is_whitespace() || ";&|()\"'".contains(c);
                let words = text.split(is_break).filter(|word| !word.is_empty());
                self.words
                    .extend(words.map(|word| (word.to_owned(), Role::Operand)));
            }
        }
    }

    fn commands<'c>(&mut self, commands: impl IntoIterator<Item = &'c Command>, depth: usize) {
        for command in commands {
            self.command(command, depth);
        }
    }

    fn command(&mut self, command: &Command, depth: usize) {
        match command {
            Command::Simple(simple) => {
                for assignment in &simple.assignments {
                    let values = match &assignment.value {
                        AssignmentValue::Scalar(word) => std::slice::from_ref(word),
                        AssignmentValue::Array(words) => words,
                    };
                    self.bind(&assignment.name, values, depth);
                }
                let role = match simple.name.literal().as_deref() {
                    Some("cd" | "pushd" | "git" | "ls" | "echo") => Role::Place,
                    _ => Role::Operand,
                };
                for word in &simple.arguments {
                    self.argument(word, role, depth);
                }
                self.redirects(&simple.redirects, depth);
            }
            Command::Pipeline(pipeline) => self.commands(&pipeline.commands, depth),
            Command::List(list) => {
                self.command(&list.first, depth);
                self.commands(list.rest.iter().map(|(_, command)| command), depth);
            }
            Command::Compound(compound, redirects) => {
                self.compound(compound, depth);
                self.redirects(redirects, depth);
            }
            Command::Function { body, .. } => self.command(body, depth),
        }
    }

    fn compound(&mut self, compound: &CompoundCommand, depth: usize) {
        match compound {
            CompoundCommand::If { arms, otherwise } => {
                self.commands(
                    arms.iter().flat_map(|arm| arm.commands()).chain(otherwise),
                    depth,
                );
            }
            CompoundCommand::For(each) => {
                self.bind(
                    &each.variable,
                    each.words.as_deref().unwrap_or_default(),
                    depth,
                );
                self.commands(&each.body, depth);
            }
            CompoundCommand::ArithmeticFor(each) => self.commands(&each.body, depth),
            CompoundCommand::While(repeat) | CompoundCommand::Until(repeat) => {
                self.commands(repeat.commands(), depth);
            }
            CompoundCommand::Case(case) => {
                self.commands(case.arms.iter().flat_map(|arm| &arm.commands), depth);
            }
            CompoundCommand::Subshell(body) | CompoundCommand::BraceGroup(body) => {
                self.commands(body, depth);
            }
            CompoundCommand::Time(timed) => self.commands(timed.as_deref(), depth),
            CompoundCommand::Arithmetic(_)
            | CompoundCommand::Conditional(_)
            | CompoundCommand::Unmodelled => {}
        }
    }

    fn bind(&mut self, name: &str, values: &[Word], depth: usize) {
        for value in values {
            self.substitutions(value, depth);
            let source = source_of(value);
            // An assignment such as `GIT_WORK_TREE=…` names a place without any later `$`.
            self.words.push((source.clone(), Role::Place));
            self.variables
                .entry(name.to_owned())
                .or_default()
                .push(source);
        }
    }

    fn argument(&mut self, word: &Word, role: Role, depth: usize) {
        self.substitutions(word, depth);
        let source = source_of(word);
        // It may be the script of `bash -c`, `eval` or `ssh`.
        if role == Role::Operand && source.contains(char::is_whitespace) {
            for inner in shlex::split(&source).unwrap_or_default() {
                self.script(&inner, depth + 1);
            }
        }
        // As in `--work-tree=PATH` and `export NAME=PATH`.
        match source.split_once('=') {
            Some((name, value)) if !name.contains(['/', '"', '\'']) => {
                self.variables
                    .entry(name.to_owned())
                    .or_default()
                    .push(value.to_owned());
                self.words.push((value.to_owned(), Role::Place));
            }
            _ if source.starts_with('-') => {}
            _ => self.words.push((source, role)),
        }
    }

    fn substitutions(&mut self, word: &Word, depth: usize) {
        for segment in &word.outline {
            if let Segment::Commands(commands) = segment {
                self.commands(commands, depth);
            }
        }
    }

    fn redirects(&mut self, redirects: &[Redirect], depth: usize) {
        for redirect in redirects {
            self.substitutions(&redirect.target, depth);
            if matches!(
                redirect.kind,
                RedirectKind::Output | RedirectKind::OutputBoth
            ) {
                self.words
                    .push((source_of(&redirect.target), Role::Overwritten));
            }
        }
    }

    /// Every text that a word may stand for, without its quotes.
    fn expand(&self, source: &str, environment: &dyn Fn(&str) -> Option<String>) -> Vec<String> {
        let mut pending = vec![(source.to_owned(), 0)];
        let mut values = Vec::new();
        while let Some((text, depth)) = pending.pop().filter(|_| values.len() < MOST_VALUES) {
            let Some(found) = text
                .contains(['$', '`'])
                .then(|| expansion(&text))
                .flatten()
            else {
                values.extend(shlex::split(&text).unwrap_or_else(|| vec![text]));
                continue;
            };
            let name = found.get(1).or(found.get(2)).map(|name| name.as_str());
            let known = name
                .filter(|_| depth < INSPECTED_COMMAND_DEPTH)
                .and_then(|name| {
                    let own = self.variables.get(name).cloned();
                    own.or_else(|| Some(vec![environment(name)?]))
                });
            let place = found.get_match().range();
            let (before, after) = (&text[..place.start], &text[place.end..]);
            for value in known.unwrap_or_else(|| vec!["*".to_owned()]).iter().rev() {
                let value = escape_spaces(value, before);
                pending.push((format!("{before}{value}{after}"), depth + 1));
            }
        }
        values
    }
}

fn source_of(word: &Word) -> String {
    word.source
        .clone()
        .or_else(|| word.literal())
        .unwrap_or_default()
}

/// The first variable or command substitution in `text`.
fn expansion(text: &str) -> Option<regex::Captures<'_>> {
    pattern!(r"(?-u:\$\{(\w+))[^}]*\}|(?-u:\$(\w+))|\$\([^)]*\)|`[^`]*`").captures(text)
}

/// A value without its own quotes, in a form that stays one word after the text `before` it.
fn escape_spaces(value: &str, before: &str) -> String {
    let is_in_quotes = before.matches('"').count() % 2 == 1;
    let bare = value.replace(['"', '\''], "");
    if is_in_quotes {
        bare
    } else {
        bare.replace(' ', r"\ ")
    }
}
