//! The interpreter's state during one execution path, and the values that it works with.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use super::assumptions::Assumptions;
use super::ast::Command as Node;
use super::budget::{Allowance, Budget};
use super::control_flow::Control;
use super::pipeline_reads::PipelineReads;
use super::pipes::Pipe;
use super::printed::{Observed, Printed};
use crate::base::paths::{AbsPath, Platform};
use crate::base::secrets;
use crate::base::text::one_line;
use crate::facts::reason::{CommandProblem, CommandReason, GiveUpReason};
use crate::facts::{Command, GrepKind, ShellKind};
use crate::model::entry::{Body, Cause, Doubt, Entry};
use crate::model::tree::{HOLE, PathScope};
use crate::model::world::World;

/// Marks a guessed value, such as `$HOME`. It may be used as a path, but never as a file's content.
pub const GUESS: char = '\u{fdd1}';
/// In a path, this stands for any further files that a partly known folder holds.
pub const UNLISTED_FILES: char = '\u{fdd2}';

pub fn is_marked(text: &str) -> bool {
    text.contains([HOLE, GUESS, UNLISTED_FILES])
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExitStatus {
    Code(i32),
    /// It failed, with a code that we do not know.
    Failed,
    Unknown,
}

pub const OK: ExitStatus = ExitStatus::Code(0);

impl ExitStatus {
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
    Return(ExitStatus),
    Exit(ExitStatus),
    /// The interpreter cannot follow the command any further.
    GaveUp(GiveUpReason),
}

pub type Flow<T = ExitStatus> = Result<T, Stop>;

#[derive(Clone, Debug, Default)]
pub struct Value {
    pub text: String,
    /// Set if the text is only our best guess. A part that we cannot even guess is a `HOLE` in the
    /// text.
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

/// The state that a subshell copies, so that its changes are lost when it ends.
#[derive(Clone)]
pub struct Scope {
    pub cwd: AbsPath,
    pub previous_folders: Vec<AbsPath>,
    /// Every variable is an array, and a plain one has one element. A variable that is missing here
    /// may be in the environment, which is not recorded.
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
    pub status: ExitStatus,
    pub dialect: Dialect,
    /// The client may have defined a function named `grep`, which child processes do not get.
    pub replaces_grep: bool,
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

/// Answers to the questions that the evidence leaves open. Each execution path gives a different
/// set.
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

    /// Prepares the next execution path. False when every one has been taken.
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
    pub scope: Scope,
    pub budget: Budget,
    pub control: Control,
    pub pipeline_reads: PipelineReads,
    /// The pipes that running stages write to, outermost first.
    pub pipes: Vec<Pipe>,
    /// How long the real command waited. It is infinite once a program ran that we do not model.
    pub waited_seconds: f64,
    /// The simple command that is running. New doubts name it.
    pub current: String,
    /// The status of the last `$(…)`, which is that of a command made of assignments alone.
    pub substituted: Option<ExitStatus>,
    pub printed: Vec<Printed>,
    pub observed: Observed,
    /// What this execution path has assumed about the machine.
    pub assumptions: Assumptions,
}

impl<'a> Shell<'a> {
    pub fn new(
        world: World,
        record: &'a Command,
        choices: &'a mut Choices,
        allowance: Allowance,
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
            dialect: match (record.shell, world.now.platform) {
                (ShellKind::Zsh, _) => Dialect::Zsh,
                (ShellKind::BashOrZsh, _) | (ShellKind::Usual, Platform::MacOs) => {
                    Dialect::BashOrZsh
                }
                _ => Dialect::Bash,
            },
            replaces_grep: record.grep != GrepKind::System,
            at_exit: None,
        };
        Self {
            world,
            record,
            choices,
            scope,
            budget: Budget::within(allowance),
            control: Control::default(),
            pipeline_reads: PipelineReads::default(),
            pipes: Vec::new(),
            waited_seconds: 0.0,
            current: String::new(),
            substituted: None,
            printed: Vec::new(),
            observed: Observed::default(),
            assumptions: Assumptions::default(),
        }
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
        // A here-document may be long, and only its start is shown.
        let command = self.current[..self.current.floor_char_boundary(2000)]
            .replace(GUESS, "")
            .replace([HOLE, UNLISTED_FILES], "…")
            .replace(&root, "");
        one_line(&secrets::mask(&command), 48)
    }

    /// The reason that blames the running command for `problem`.
    fn reason(&self, problem: CommandProblem) -> CommandReason {
        CommandReason::Command {
            shown: self.shown(),
            problem,
        }
    }

    /// A doubt that blames the running command. It is not yet attached to any file.
    pub fn new_doubt(&self, problem: CommandProblem) -> Arc<Doubt> {
        self.world.new_doubt(self.reason(problem), Cause::Other)
    }

    /// Like `new_doubt`, but it keeps the whole recorded command, so that the user can run it
    /// again.
    pub fn new_doubt_with_command(&self, problem: CommandProblem) -> Arc<Doubt> {
        let command = secrets::mask(&self.record.text).into_owned();
        self.world
            .new_doubt(self.reason(problem), Cause::MadeBy(command))
    }

    /// Notes that the running program wrote this file, with content that we do not know.
    pub fn made_by_program(&mut self, word: &str) {
        super::programs::made_by_program(self, word);
    }

    /// Doubts whatever a word may name: a file, the files in a folder, or every path that fits its
    /// unknown parts.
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
}
