//! The parts of the shell that a tool or a program may use.
//!
//! The three traits grow in power. Each function in `tools` and `programs` asks for the smallest
//! one that it needs, and none of them can reach variables, functions or control flow.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::budget::Allowance;
use super::outcome::{Complaint, Prospect};
use super::printed::{self, Printed};
use super::recorded_errors::RecordedErrors;
use super::redirects::OpenMode;
use super::state::{ExitStatus, Flow, Shell};
use super::streams::{Io, Sink, Stream};
use crate::base::paths::AbsPath;
use crate::facts::Command;
use crate::facts::reason::CommandProblem;
use crate::model::entry::{Doubt, Entry};
use crate::model::world::World;

/// What any program may do: read the record and the modelled disk, and raise doubts about files.
pub trait FileContext {
    /// The recorded command, with its output.
    fn record(&self) -> &Command;
    fn world(&self) -> &World;
    fn world_mut(&mut self) -> &mut World;
    fn cwd(&self) -> &AbsPath;
    /// The variables that the script has set.
    fn variable_names(&self) -> impl Iterator<Item = &String>;
    /// The variables that the script passes to the programs that it starts.
    fn environment(&self) -> BTreeMap<String, String>;
    /// Whether this command may not have run at all.
    fn is_unsure(&self) -> bool;
    /// The path that a word names. It may hold `HOLE`s.
    fn path(&self, word: &str) -> AbsPath;
    /// Like `path`, but it follows links.
    fn file(&self, word: &str) -> AbsPath;
    /// What is known of a path, which may hold marks.
    fn entry(&self, path: &AbsPath) -> Entry;
    /// A file's bytes, or a hole if they are unknown. `None` if reading fails.
    fn read_file(&mut self, word: &str) -> Option<Stream>;
    /// The running command, shortened and with secrets masked.
    fn shown(&self) -> String;

    /// A doubt that blames the running command. It is not yet attached to any file.
    fn new_doubt(&self, problem: CommandProblem) -> Arc<Doubt>;
    /// The same, keeping the whole command so that the user can run it again.
    fn new_doubt_with_command(&self, problem: CommandProblem) -> Arc<Doubt>;
    /// Attaches a doubt to every file that a word may name.
    fn doubt_word(&mut self, word: &str, doubt: &Arc<Doubt>);
}

/// What a modelled tool may also do: use its streams, and ask what the record leaves open.
pub trait ToolContext: FileContext {
    /// The work that is left to the command. The sandbox takes it.
    fn allowance(&self) -> &Allowance;
    /// Call this in every loop that the command can make long.
    fn tick(&self) -> Flow<()>;
    /// Counts bytes that the tool produced without `write`.
    fn spend(&mut self, bytes: usize) -> Flow<()>;
    /// Opens a file for writing. `None` if that fails.
    fn open(&mut self, word: &str, mode: OpenMode, io: &Io) -> Option<Sink>;
    fn can_create(&self, path: &AbsPath, word: &str) -> bool;
    fn write(&mut self, sink: &Sink, data: Stream) -> Flow<()>;
    /// Like `write`, for text that the recorded output must show exactly.
    #[cfg(feature = "python")]
    fn print(&mut self, sink: &Sink, data: Stream) -> Flow<()>;
    /// Marks the output, the errors and any unread input as unknown.
    fn unknown_output(&mut self, io: &Io) -> Flow<()>;
    fn note_printed(&mut self, printed: Printed);
    fn note_listed(&mut self, folder: &AbsPath);
    #[cfg(feature = "python")]
    fn note_assumed_line_endings(&mut self);
    fn spelled(&self, path: &AbsPath) -> super::state::Value;
    #[cfg(feature = "python")]
    fn has_assumed_backwards(&self) -> bool;
    fn temporary_path(&self) -> AbsPath;
    /// The error messages in the record that may come from this tool.
    fn errors(&self) -> RecordedErrors<'_>;
    /// The recorded lines that neither the command's text nor a modelled tool accounts for.
    fn unexplained_output(&self) -> Vec<String>;
    /// Whether a step did its work. It forks the execution path if nothing decides that.
    fn did_run(&mut self, prospect: Prospect, complaint: Complaint, io: &Io) -> bool;
    /// Whether this command or a later one may change a file.
    fn effects_ahead(&self) -> bool;
    /// Whether we guessed the branch that led here.
    fn is_guessing(&self) -> bool;
    /// Whether a file could depend on the tool's output or status. If not, skip it.
    fn result_matters(&self, io: &Io) -> bool;
    /// Forks the execution path: one gets `true` here, and another gets `false`.
    fn choose(&mut self) -> bool;
    /// Whether a status is success. An unknown one forks the execution path.
    fn decide(&mut self, status: &mut ExitStatus) -> bool;
    /// Whether this execution path lists folders in reverse order.
    fn lists_backwards(&mut self) -> bool;
    /// Whether this execution path assumes that partly known folders hold more files.
    fn assumes_unlisted_files(&mut self) -> bool;
    /// Whether the script itself chose the C locale.
    fn sorts_by_bytes(&self) -> bool;
    /// Sorts lines in this execution path's locale.
    fn collate(&mut self, lines: &mut [String]);
}

/// What `find`, `xargs` and task runners may also do: start other commands.
pub trait LauncherContext: ToolContext {
    /// Counts one step against the limit.
    fn step(&mut self) -> Flow<()>;
    /// Runs a command in place of this one, as a wrapper does.
    fn run(&mut self, words: &[String], io: &Io) -> Flow;
    /// Runs a command as a child process without input.
    fn run_inner(&mut self, words: &[String], io: &Io) -> Flow;
    /// Runs lines of shell code, each in its own `sh`.
    fn run_recipe(&mut self, commands: &[String], folder: &AbsPath, io: &Io) -> Flow;
    fn git(&mut self, arguments: &[String], io: &Io) -> Flow;
    /// Runs a command whose status decides what happens next.
    fn as_condition(&mut self, run: impl FnOnce(&mut Self) -> Flow) -> Flow;
    /// Runs a command that may not have run, and doubts all that it changes.
    fn uncertainly(&mut self, doubt: &Arc<Doubt>, run: impl FnOnce(&mut Self) -> Flow) -> Flow;
}

impl FileContext for Shell<'_> {
    fn record(&self) -> &Command {
        self.record
    }

    fn world(&self) -> &World {
        &self.world
    }

    fn world_mut(&mut self) -> &mut World {
        &mut self.world
    }

    fn cwd(&self) -> &AbsPath {
        &self.scope.cwd
    }

    fn variable_names(&self) -> impl Iterator<Item = &String> {
        self.scope.variables.keys()
    }

    fn environment(&self) -> BTreeMap<String, String> {
        let with_value = |name: &String| (name.clone(), self.variable(name).text);
        self.scope.exported.iter().map(with_value).collect()
    }

    fn is_unsure(&self) -> bool {
        self.control.is_unsure()
    }

    fn path(&self, word: &str) -> AbsPath {
        Shell::path(self, word)
    }

    fn file(&self, word: &str) -> AbsPath {
        Shell::file(self, word)
    }

    fn entry(&self, path: &AbsPath) -> Entry {
        Shell::entry(self, path)
    }

    fn read_file(&mut self, word: &str) -> Option<Stream> {
        Shell::read_file(self, word)
    }

    fn shown(&self) -> String {
        Shell::shown(self)
    }

    fn new_doubt(&self, problem: CommandProblem) -> Arc<Doubt> {
        Shell::new_doubt(self, problem)
    }

    fn new_doubt_with_command(&self, problem: CommandProblem) -> Arc<Doubt> {
        Shell::new_doubt_with_command(self, problem)
    }

    fn doubt_word(&mut self, word: &str, doubt: &Arc<Doubt>) {
        Shell::doubt_word(self, word, doubt)
    }
}

impl ToolContext for Shell<'_> {
    fn allowance(&self) -> &Allowance {
        self.budget.allowance()
    }

    fn tick(&self) -> Flow<()> {
        self.budget.tick()
    }

    fn spend(&mut self, bytes: usize) -> Flow<()> {
        self.budget.spend(bytes)
    }

    fn open(&mut self, word: &str, mode: OpenMode, io: &Io) -> Option<Sink> {
        Shell::open(self, word, mode, io)
    }

    fn can_create(&self, path: &AbsPath, word: &str) -> bool {
        Shell::can_create(self, path, word)
    }

    fn write(&mut self, sink: &Sink, data: Stream) -> Flow<()> {
        Shell::write(self, sink, data)
    }

    #[cfg(feature = "python")]
    fn print(&mut self, sink: &Sink, data: Stream) -> Flow<()> {
        Shell::print(self, sink, data)
    }

    fn unknown_output(&mut self, io: &Io) -> Flow<()> {
        Shell::unknown_output(self, io)
    }

    fn note_printed(&mut self, printed: Printed) {
        self.printed.push(printed)
    }

    fn note_listed(&mut self, folder: &AbsPath) {
        self.pipeline_reads.note_read(folder, None)
    }

    #[cfg(feature = "python")]
    fn note_assumed_line_endings(&mut self) {
        self.assumptions.note_assumed_line_endings()
    }

    fn spelled(&self, path: &AbsPath) -> super::state::Value {
        Shell::spelled(self, path)
    }

    #[cfg(feature = "python")]
    fn has_assumed_backwards(&self) -> bool {
        self.assumptions.lists_backwards()
    }

    fn temporary_path(&self) -> AbsPath {
        Shell::temporary_path(self)
    }

    fn errors(&self) -> RecordedErrors<'_> {
        Shell::errors(self)
    }

    fn unexplained_output(&self) -> Vec<String> {
        self.budget
            .allowance()
            .charge(self.record.output.len() / 16);
        printed::unexplained(&self.printed, self.record)
    }

    fn did_run(&mut self, prospect: Prospect, complaint: Complaint, io: &Io) -> bool {
        Shell::did_run(self, prospect, complaint, io)
    }

    fn effects_ahead(&self) -> bool {
        self.control.effects_ahead()
    }

    fn is_guessing(&self) -> bool {
        self.control.is_guessing()
    }

    fn result_matters(&self, io: &Io) -> bool {
        Shell::result_matters(self, io)
    }

    fn choose(&mut self) -> bool {
        Shell::choose(self)
    }

    fn decide(&mut self, status: &mut ExitStatus) -> bool {
        Shell::decide(self, status)
    }

    fn lists_backwards(&mut self) -> bool {
        Shell::lists_backwards(self)
    }

    fn assumes_unlisted_files(&mut self) -> bool {
        Shell::assumes_unlisted_files(self)
    }

    fn sorts_by_bytes(&self) -> bool {
        Shell::sorts_by_bytes(self)
    }

    fn collate(&mut self, lines: &mut [String]) {
        Shell::collate(self, lines)
    }
}

impl LauncherContext for Shell<'_> {
    fn step(&mut self) -> Flow<()> {
        self.budget.step()
    }

    fn run(&mut self, words: &[String], io: &Io) -> Flow {
        Shell::run(self, words, io)
    }

    fn run_inner(&mut self, words: &[String], io: &Io) -> Flow {
        Shell::run_inner(self, words, io)
    }

    fn run_recipe(&mut self, commands: &[String], folder: &AbsPath, io: &Io) -> Flow {
        Shell::run_recipe(self, commands, folder, io)
    }

    fn git(&mut self, arguments: &[String], io: &Io) -> Flow {
        Shell::git(self, arguments, io)
    }

    fn as_condition(&mut self, run: impl FnOnce(&mut Self) -> Flow) -> Flow {
        Shell::as_condition(self, run)
    }

    fn uncertainly(&mut self, doubt: &Arc<Doubt>, run: impl FnOnce(&mut Self) -> Flow) -> Flow {
        Shell::uncertainly(self, doubt, run)
    }
}
