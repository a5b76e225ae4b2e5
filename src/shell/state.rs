//! One course of one recorded command: its variables, its place, and what it may still spend.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use bashkit::parser::Command as Node;

use super::assumptions::Assumptions;
use super::printed::{Observed, Printed};
use crate::base::limits::{COMMAND_STEPS, FILE_BYTES, SCRIPT_DEPTH};
use crate::base::paths::{AbsPath, Platform};
use crate::base::secrets;
use crate::base::text::one_line;
use crate::facts::Command;
use crate::facts::reason::{CommandProblem, CommandReason, GiveUpReason};
use crate::model::entry::{Body, Cause, Doubt, Entry};
use crate::model::tree::{HOLE, PathScope};
use crate::model::world::World;

/// Marks text that is good enough as a path but not as content, such as `$HOME`.
pub const GUESS: char = '\u{fdd1}';
/// In a name, stands for the files that a partly known folder may also hold.
pub const UNLISTED_FILES: char = '\u{fdd2}';

pub fn is_marked(text: &str) -> bool {
    text.contains([HOLE, GUESS, UNLISTED_FILES])
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Code(i32),
    /// Not zero.
    Failed,
    Unknown,
}

pub const OK: Status = Status::Code(0);

impl Status {
    pub fn of(succeeded: bool) -> Self {
        Self::Code(i32::from(!succeeded))
    }

    /// The status of a tool that did two things, and fails if either did.
    pub fn and(self, other: Self) -> Self {
        if self == OK || other.succeeded() == Some(false) {
            other
        } else {
            self
        }
    }

    pub fn succeeded(self) -> Option<bool> {
        (self != Self::Unknown).then_some(self == OK)
    }
}

pub enum Stop {
    Break(usize),
    Continue(usize),
    Return(Status),
    Exit(Status),
    /// The interpreter cannot follow the command any further.
    GaveUp(GiveUpReason),
}

pub type Flow<T = Status> = Result<T, Stop>;

#[derive(Clone, Debug, Default)]
pub struct Value {
    pub text: String,
    /// The text is our best guess. Parts that are not even that are `HOLE`s.
    pub doubt: Option<Arc<Doubt>>,
}

impl Value {
    pub fn sure(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            doubt: None,
        }
    }

    pub fn hole() -> Self {
        Self::sure(HOLE)
    }

    pub fn joined(mut values: Vec<Self>) -> Self {
        if values.len() == 1 {
            return values.remove(0);
        }
        let text = values
            .iter()
            .map(|value| value.text.as_str())
            .collect::<Vec<_>>()
            .join(" ");
        Self {
            text,
            doubt: values.into_iter().find_map(|value| value.doubt),
        }
    }

    pub fn is_sure(&self) -> bool {
        self.doubt.is_none() && !self.text.contains([HOLE, UNLISTED_FILES])
    }
}

/// What a subshell copies.
#[derive(Clone)]
pub struct Scope {
    pub cwd: AbsPath,
    pub previous_folders: Vec<AbsPath>,
    /// A plain variable has one element. One that is not here comes from an environment that we never see.
    pub variables: HashMap<String, Vec<Value>>,
    pub exported: Vec<String>,
    /// The values that `local` has hidden in the running function.
    pub hidden: Vec<(String, Option<Vec<Value>>)>,
    pub functions: HashMap<String, Rc<Node>>,
    /// `$0` first.
    pub arguments: Vec<Value>,
    pub exit_on_error: bool,
    /// `set -e` does nothing here, because of how the client ran the command.
    pub ignores_errexit: bool,
    pub pipefail: bool,
    pub status: Status,
    pub dialect: Dialect,
    /// Scripts that `trap … EXIT` left to run.
    pub at_exit: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Bash,
    Zsh,
    /// `sh`, whose `echo` differs between systems.
    Sh,
    /// The client uses the user's shell, which on macOS is usually zsh.
    BashOrZsh,
}

/// Answers to the questions that the evidence leaves open. Each course gives a different set.
#[derive(Default)]
pub struct Choices {
    answers: Vec<bool>,
    asked: usize,
}

impl Choices {
    pub fn choose(&mut self) -> bool {
        self.asked += 1;
        if self.asked > self.answers.len() {
            self.answers.push(true);
        }
        self.answers[self.asked - 1]
    }

    /// Prepares the next course. False when every one has been taken.
    pub fn advance(&mut self) -> bool {
        self.asked = 0;
        while self.answers.last() == Some(&false) {
            self.answers.pop();
        }
        self.answers.last_mut().map(|last| *last = false).is_some()
    }
}

pub struct Shell<'a> {
    pub world: World,
    pub record: &'a Command,
    pub choices: &'a mut Choices,
    pub deadline: Instant,
    pub scope: Scope,
    pub steps: usize,
    pub depth: usize,
    pub written_bytes: usize,
    /// Something from here on may change a file. Otherwise nothing needs to be computed.
    pub effects_ahead: bool,
    /// The status of what is running decides a branch.
    pub tested: bool,
    /// What is running may or may not have run, so every branch is taken and all of it is doubted.
    pub unsure: bool,
    /// A branch that changes nothing was guessed, so what it prints proves nothing.
    pub guessing: bool,
    /// The simple command that is running, for reasons.
    pub current: String,
    /// The status of the last `$(…)`, which is that of a command made of assignments alone.
    pub substituted: Option<Status>,
    pub printed: Vec<Printed>,
    pub observed: Observed,
    /// What this course has assumed about the machine.
    pub assumptions: Assumptions,
    /// It read a file whose line endings are assumed, and so are those of what it writes.
    pub assumed_line_endings: bool,
    /// The files and folders read so far, each folder with the names that were looked for, and which of
    /// those by earlier stages of the running pipeline.
    pub reads: Vec<(AbsPath, Option<regex::Regex>)>,
    pub upstream: Option<Range<usize>>,
    /// A stage of that pipeline has just begun, and no loop or script in it has.
    pub stage_begins: bool,
    /// How often a file was opened for writing while it was being read.
    pub races: usize,
    /// The record contradicts the replay, so no status that it computes is believed.
    pub distrusts: bool,
}

impl<'a> Shell<'a> {
    pub fn new(
        world: World,
        record: &'a Command,
        choices: &'a mut Choices,
        deadline: Instant,
    ) -> Self {
        let scope = Scope {
            cwd: world.now.cwd.clone(),
            previous_folders: Vec::new(),
            variables: HashMap::new(),
            exported: Vec::new(),
            hidden: Vec::new(),
            functions: HashMap::new(),
            arguments: vec![Value::hole()],
            exit_on_error: false,
            ignores_errexit: record.ignores_errexit,
            pipefail: false,
            status: OK,
            dialect: if world.now.platform == Platform::MacOs {
                Dialect::BashOrZsh
            } else {
                Dialect::Bash
            },
            at_exit: None,
        };
        Self {
            world,
            record,
            choices,
            deadline,
            scope,
            steps: 0,
            depth: 0,
            written_bytes: 0,
            effects_ahead: false,
            tested: false,
            unsure: false,
            guessing: false,
            current: String::new(),
            substituted: None,
            printed: Vec::new(),
            observed: Observed::default(),
            assumptions: Assumptions::default(),
            assumed_line_endings: false,
            reads: Vec::new(),
            upstream: None,
            stage_begins: false,
            races: 0,
            distrusts: false,
        }
    }

    pub fn step(&mut self) -> Flow<()> {
        self.steps += 1;
        self.check_time()
    }

    pub fn check_time(&self) -> Flow<()> {
        if self.steps > COMMAND_STEPS || Instant::now() > self.deadline {
            return Err(Stop::GaveUp(GiveUpReason::TooSlow));
        }
        Ok(())
    }

    pub fn nested<T>(&mut self, run: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        if self.depth >= SCRIPT_DEPTH {
            return Err(Stop::GaveUp(GiveUpReason::TooDeep));
        }
        self.depth += 1;
        let result = run(self);
        self.depth -= 1;
        result
    }

    pub fn check_size(bytes: usize) -> Flow<()> {
        if bytes > FILE_BYTES {
            Err(Stop::GaveUp(GiveUpReason::TooMuchText))
        } else {
            Ok(())
        }
    }

    /// True in the first course that asks, and false in a later one.
    pub fn choose(&mut self) -> bool {
        self.unsure || !self.effects_ahead || self.choices.choose()
    }

    /// The path that a word names. It may hold `HOLE`s.
    pub fn path(&self, word: &str) -> AbsPath {
        let word = word.replace(GUESS, "");
        let climbs_unknown =
            word.contains("..") && (word.contains(HOLE) || self.scope.cwd.contains(HOLE));
        if climbs_unknown {
            AbsPath::new(&HOLE.to_string())
        } else if word.starts_with(HOLE) {
            AbsPath::new(&word)
        } else {
            self.world.resolve(&word, &self.scope.cwd)
        }
    }

    /// The file that a word leads to, through any links.
    pub fn file(&self, word: &str) -> AbsPath {
        self.world.follow_links(&self.path(word))
    }

    pub fn entry(&self, path: &AbsPath) -> Entry {
        match path {
            _ if path.contains(UNLISTED_FILES) => Entry::of(Body::ExistsUnread),
            _ if path.contains(HOLE) => Entry::default(),
            _ => self.world.get(path),
        }
    }

    /// The running command, short and fit to be shown.
    pub fn shown(&self) -> String {
        let root = format!("{}/", self.world.context.project.root);
        let command = self
            .current
            .replace(GUESS, "")
            .replace([HOLE, UNLISTED_FILES], "…")
            .replace(&root, "");
        one_line(&secrets::mask(&command), 48)
    }

    /// The reason that blames the running command for `problem`.
    pub fn reason(&self, problem: CommandProblem) -> CommandReason {
        CommandReason::Command {
            shown: self.shown(),
            problem,
        }
    }

    /// A doubt that blames the running command. It is not yet attached to any file.
    pub fn new_doubt(&self, problem: CommandProblem) -> Arc<Doubt> {
        self.world.new_doubt(self.reason(problem), Cause::Other)
    }

    /// Like `new_doubt`, but it keeps the whole recorded command, so that the user can run it again.
    pub fn new_doubt_with_command(&self, problem: CommandProblem) -> Arc<Doubt> {
        let command = secrets::mask(&self.record.text).into_owned();
        self.world
            .new_doubt(self.reason(problem), Cause::MadeBy(command))
    }

    /// `what` completes a sentence about the running command.
    #[allow(dead_code)]
    pub fn doubt(&self, what: &str) -> Arc<Doubt> {
        self.world
            .new_doubt(format!("`{}` {what}", self.shown()), Cause::Other)
    }

    /// Doubts whatever a word may name: a file, a folder's files, or all that its holes could reach.
    pub fn doubt_word(&mut self, word: &str, doubt: &Arc<Doubt>) {
        if !word.is_empty() && !word.contains(UNLISTED_FILES) && !word.starts_with("/dev/") {
            let scope = PathScope::all_of(self.path(word));
            self.world.doubt_scope(&scope, doubt);
        }
    }

    pub fn doubt_everything(&mut self, doubt: &Arc<Doubt>) {
        let top = self.world.context.top.clone();
        self.world.doubt_scope(&PathScope::all_of(top), doubt);
    }

    /// Runs something that may not have run like this, and doubts all that it changes.
    pub fn uncertainly(&mut self, doubt: &Arc<Doubt>, run: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let (before, variables, cwd) = (
            self.world.clone(),
            self.scope.variables.clone(),
            self.scope.cwd.clone(),
        );
        let saved = (
            std::mem::replace(&mut self.unsure, true),
            std::mem::replace(&mut self.guessing, true),
        );
        let result = run(self);
        (self.unsure, self.guessing) = saved;
        self.world.doubt_since(&before, doubt);
        for (name, values) in &mut self.scope.variables {
            let same = variables.get(name).is_some_and(|old| {
                old.iter()
                    .map(|v| &v.text)
                    .eq(values.iter().map(|v| &v.text))
            });
            values
                .iter_mut()
                .filter(|_| !same)
                .for_each(|value| value.text.push(HOLE));
        }
        if self.scope.cwd != cwd {
            self.scope.cwd = AbsPath::new(&HOLE.to_string());
        }
        match result {
            Err(Stop::GaveUp(why)) => Err(Stop::GaveUp(why)),
            Err(Stop::Exit(_)) if !self.choose() => Err(Stop::Exit(Status::Unknown)),
            _ => Ok(Status::Unknown),
        }
    }
}
