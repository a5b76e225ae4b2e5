//! The syntax tree of a shell script. It holds only what the interpreter uses.

use std::rc::Rc;

pub enum Command {
    Simple(SimpleCommand),
    Pipeline(Pipeline),
    List(CommandList),
    Compound(CompoundCommand, Vec<Redirect>),
    Function { name: String, body: Rc<Command> },
}

pub struct SimpleCommand {
    pub assignments: Vec<Assignment>,
    /// It is empty if there are only assignments or redirections.
    pub name: Word,
    pub arguments: Vec<Word>,
    pub redirects: Vec<Redirect>,
}

pub struct Pipeline {
    /// It starts with `!`.
    pub negated: bool,
    pub commands: Vec<Command>,
}

pub struct CommandList {
    pub first: Box<Command>,
    pub rest: Vec<(ListOperator, Command)>,
}

#[derive(PartialEq, Eq)]
pub enum ListOperator {
    And,
    Or,
    Semicolon,
    Background,
}

pub enum CompoundCommand {
    If {
        arms: Vec<GuardedBody>,
        otherwise: Vec<Command>,
    },
    For(ForLoop),
    ArithmeticFor(ArithmeticForLoop),
    While(GuardedBody),
    Until(GuardedBody),
    Case(Case),
    Subshell(Vec<Command>),
    BraceGroup(Vec<Command>),
    /// `(( … ))`
    Arithmetic(String),
    /// `[[ … ]]`
    Conditional(Vec<Word>),
    Time(Option<Box<Command>>),
    /// `select` or `coproc`.
    Unmodelled,
}

/// An arm of an `if`, or a `while` or `until` loop.
pub struct GuardedBody {
    pub condition: Vec<Command>,
    pub body: Vec<Command>,
}

impl GuardedBody {
    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.condition.iter().chain(&self.body)
    }
}

pub struct ForLoop {
    pub variable: String,
    /// Without `in`, the loop goes over the script's arguments.
    pub words: Option<Vec<Word>>,
    pub body: Vec<Command>,
}

pub struct ArithmeticForLoop {
    pub init: String,
    pub condition: String,
    pub step: String,
    pub body: Vec<Command>,
}

pub struct Case {
    pub word: Word,
    pub arms: Vec<CaseArm>,
}

pub struct CaseArm {
    pub patterns: Vec<Word>,
    pub commands: Vec<Command>,
    /// It ends in `;&` or `;;&`.
    pub falls_through: bool,
}

pub struct Assignment {
    pub name: String,
    pub value: AssignmentValue,
    /// It sets one element, as in `name[1]=value`.
    pub has_index: bool,
    /// It uses `+=`.
    pub append: bool,
}

pub enum AssignmentValue {
    Scalar(Word),
    Array(Vec<Word>),
}

pub struct Redirect {
    pub fd: Option<i32>,
    pub kind: RedirectKind,
    /// A file name, a descriptor or the body of a here-document.
    pub target: Word,
    /// The here-document's delimiter is quoted, so its body is not expanded.
    pub is_literal: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RedirectKind {
    /// `>` or `>|`
    Output,
    /// `>>`
    Append,
    /// `&>`
    OutputBoth,
    /// `>&`
    DupOutput,
    /// `<`
    Input,
    /// `<&`
    DupInput,
    /// `<>`
    ReadWrite,
    /// `<<` or `<<-`
    HereDoc,
    /// `<<<`
    HereString,
}

pub struct Word {
    /// The word as it was written, which is what gets expanded. A word that the parser made up has
    /// none.
    pub source: Option<String>,
    /// The parser's rough view of the word, which is enough to tell what it may do.
    pub outline: Vec<Segment>,
    pub quoted: bool,
}

pub enum Segment {
    Literal(String),
    /// `name=(…)` or `name+=(…)`, as an argument of `declare` or a similar command.
    ArrayAssignment {
        name: String,
        append: bool,
        elements: Vec<Word>,
    },
    /// A command substitution or a process substitution.
    Commands(Vec<Command>),
    /// Arithmetic, or an expansion with an operator such as `${name:=default}`.
    MayAssign,
    /// Any other expansion.
    Expansion,
}

impl Word {
    /// Its text, if it has nothing to expand.
    pub fn literal(&self) -> Option<String> {
        self.outline
            .iter()
            .map(|segment| match segment {
                Segment::Literal(text) => Some(text.as_str()),
                _ => None,
            })
            .collect()
    }

    pub fn is_empty(&self) -> bool {
        self.literal().is_some_and(|text| text.is_empty())
    }
}
