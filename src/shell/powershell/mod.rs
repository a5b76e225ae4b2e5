//! Replays PowerShell: its simple statements, its common file cmdlets and calls of other programs.
//!
//! Other programs, git included, go to the same models as they do from bash. A statement of any
//! other shape is taken to have perhaps run, so all that it could change is doubted.

mod arguments;
mod cmdlets;
mod content;
mod expressions;
mod items;
mod methods;
mod programs;
mod statements;
mod syntax;

use std::borrow::Cow;
use std::collections::HashMap;

use super::dispatch::program_name;
use super::state::{ExitStatus, Flow, OK, Shell, Stop, Value};
use super::streams::{Io, Stream};
use crate::base::paths::Platform;
use crate::base::text::{pattern, shell_word};
use crate::facts::reason::CommandProblem;
use crate::facts::{Command, Edition, ShellKind};
use crate::model::tree::HOLE;
use expressions::Data;
use syntax::Script;

/// The name under which the client's PowerShell tool is started. No real program has it.
const CLIENT_TOOL: &str = "PowerShell:tool";

/// The recorded command as bash code.
pub fn as_bash(record: &Command) -> Cow<'_, str> {
    match record.shell {
        ShellKind::PowerShell(_) => format!("{CLIENT_TOOL} {}", shell_word(&record.text)).into(),
        _ => record.text.as_str().into(),
    }
}

pub fn is_powershell(program: &str) -> bool {
    program == CLIENT_TOOL || pattern!(r"(?i)^(?:pwsh|powershell)$").is_match(program)
}

/// What a PowerShell process remembers.
#[derive(Clone)]
struct State {
    edition: Edition,
    /// The client's tool has made UTF-8 the encoding of `>`, at least in its later releases.
    is_client_tool: bool,
    variables: HashMap<String, Data>,
    functions: HashMap<String, Script>,
    /// `$?`
    status: ExitStatus,
    /// `$LASTEXITCODE`
    program_status: Option<ExitStatus>,
    /// The output of the running statement becomes a value, and does not reach the terminal.
    is_capturing: bool,
    io: Io,
}

struct Interpreter<'r, 's> {
    shell: &'r mut Shell<'s>,
    state: &'r mut State,
}

/// Starts a PowerShell process. `words` begin with the program's name.
pub fn run(shell: &mut Shell<'_>, words: &[String], io: &Io) -> Flow {
    let is_client_tool = words[0] == CLIENT_TOOL;
    let edition = match shell.record.shell {
        ShellKind::PowerShell(edition) if is_client_tool => edition,
        _ if program_name(&words[0]).eq_ignore_ascii_case("pwsh") => Edition::Core,
        _ => Edition::Desktop,
    };
    let mut state = State {
        edition,
        is_client_tool,
        variables: HashMap::new(),
        functions: HashMap::new(),
        status: OK,
        program_status: None,
        is_capturing: false,
        io: io.clone(),
    };
    let text = script_text(&words[1..], io);
    let status = shell.subshell(|shell| {
        shell.scope.replaces_grep = false;
        let state = &mut state;
        Interpreter { shell, state }.run_text(&text)?;
        Ok(state.program_status.unwrap_or(state.status))
    })?;
    shell.write(&io.output, Stream::hole())?;
    Ok(if is_client_tool {
        status
    } else {
        ExitStatus::Unknown
    })
}

/// The code that PowerShell's own arguments ask it to run.
fn script_text(arguments: &[String], io: &Io) -> String {
    let mut rest = arguments;
    while let [flag, later @ ..] = rest {
        let flag = flag.to_lowercase();
        match flag.as_str() {
            "-c" | "-command" if later != ["-"] => return later.join(" "),
            "-f" | "-file" => {
                let quoted = later.iter().map(|word| word.replace('\'', "''"));
                return quoted.fold("&".to_owned(), |text, word| format!("{text} '{word}'"));
            }
            "-executionpolicy" | "-ep" | "-windowstyle" => {
                rest = later.get(1..).unwrap_or_default()
            }
            "-v" | "-version" | "--version" => return String::new(),
            "-" | "-c" | "-command" | "-sta" | "-mta" => rest = later,
            _ if flag.starts_with("-no") => rest = later,
            _ if pattern!(r"^-\w+$").is_match(&flag) => return HOLE.to_string(),
            _ => return rest.join(" "),
        }
    }
    io.input.take().into_value().text
}

impl Interpreter<'_, '_> {
    fn run_text(&mut self, text: &str) -> Flow<Vec<Value>> {
        let refused = pattern!(r"(?m)^ParserError:|CategoryInfo +: ParserError");
        let was_refused = refused.is_match(&self.shell.record.output);
        if was_refused
            && text == self.shell.record.text
            && !pattern!(r"(?i)\.ps1|iex|invoke-expression|pwsh|powershell").is_match(text)
        {
            return Err(Stop::Exit(ExitStatus::Failed));
        }
        let Some(script) = syntax::parse(text).filter(|_| !text.contains(HOLE)) else {
            self.shell.current = text[..text.floor_char_boundary(400)].to_owned();
            self.doubt_everything();
            return Ok(expressions::unknown());
        };
        let is_chained =
            |statement: &syntax::Statement| statement.runs_if != syntax::RunsIf::Always;
        if was_refused {
            return self.uncertainly(|inner| inner.script(&script));
        }
        // Windows PowerShell has neither `&&` nor `||`.
        if self.state.edition == Edition::Either && script.iter().any(is_chained) {
            self.state.edition = Edition::Core;
        }
        self.script(&script)
    }

    fn is_on_windows(&self) -> bool {
        self.shell.world.now.platform == Platform::Windows
    }

    fn doubt_everything(&mut self) {
        let doubt = self.shell.new_doubt(CommandProblem::UnmodelledUse);
        self.shell.doubt_everything(&doubt);
        self.state.status = ExitStatus::Unknown;
    }

    /// Doubts every file that a path may name, with or without wildcards.
    fn doubt_path(&mut self, path: &str) {
        let doubt = self.shell.new_doubt(CommandProblem::UnmodelledUse);
        self.shell.doubt_word(&items::blurred(path), &doubt);
        self.state.status = ExitStatus::Unknown;
    }

    /// Runs code that may not have run, or not just once. All that it changes is doubted, and its
    /// output and the variables that it sets are unknown.
    fn uncertainly<T>(
        &mut self,
        run: impl FnOnce(&mut Interpreter<'_, '_>) -> Flow<T>,
    ) -> Flow<Vec<Value>> {
        let doubt = self.shell.new_doubt(CommandProblem::UnmodelledUse);
        let (before, state) = (self.state.clone(), &mut *self.state);
        self.shell.uncertainly(&doubt, |shell| {
            run(&mut Interpreter { shell, state }).map(|_| OK)
        })?;
        for (name, data) in &mut self.state.variables {
            if before.variables.get(name) != Some(data) {
                *data = Data::unknown();
            }
        }
        if self.state.program_status != before.program_status {
            self.state.program_status = Some(ExitStatus::Unknown);
        }
        self.state.is_capturing = before.is_capturing;
        self.state.status = ExitStatus::Unknown;
        Ok(expressions::unknown())
    }
}
