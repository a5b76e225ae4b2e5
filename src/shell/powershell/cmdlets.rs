//! Runs one stage of a pipeline, and hands each cmdlet to what models it.

use super::Interpreter;
use super::arguments::{Argument, Bound, Signature};
use super::content::Encoding;
use super::expressions::{Data, is_known, operand_length, unknown};
use super::statements::is_expression;
use super::syntax::{Kind, Script, Token};
use crate::base::text::pattern;
use crate::facts::reason::CommandProblem;
use crate::shell::redirects::OpenMode;
use crate::shell::state::{ExitStatus, Flow, OK, Stop, Value};
use crate::shell::streams::{Io, Sink};

#[rustfmt::skip]
const ALIASES: &[(&str, &[&str])] = &[
    ("clear-content", &["clc"]),
    ("copy-item", &["copy", "cpi"]),
    ("foreach-object", &["%", "foreach"]),
    ("format-table", &["ft", "fl", "oh", "cls", "clear"]),
    ("get-childitem", &["dir", "gci"]),
    ("get-command", &["gcm", "gm", "gps", "sls", "measure", "group"]),
    ("get-content", &["gc", "type"]),
    ("get-item", &["gi", "rvpa"]),
    ("get-location", &["gl", "pwd"]),
    ("invoke-expression", &["iex"]),
    ("invoke-webrequest", &["iwr", "irm", "invoke-restmethod"]),
    ("mkdir", &["md"]),
    ("move-item", &["mi", "move"]),
    ("new-item", &["ni"]),
    ("pop-location", &["popd"]),
    ("push-location", &["pushd"]),
    ("remove-item", &["del", "erase", "rd", "ri"]),
    ("rename-item", &["ren", "rni"]),
    ("select-object", &["select"]),
    ("set-location", &["cd", "chdir", "sl"]),
    ("start-process", &["saps"]),
    ("where-object", &["?", "where"]),
    ("write-output", &["echo"]),
];

/// Elsewhere these names are left to the system's programs.
const WINDOWS_ALIASES: &[(&str, &[&str])] = &[
    ("add-content", &["ac"]),
    ("copy-item", &["cp"]),
    ("get-childitem", &["ls"]),
    ("get-command", &["diff", "compare", "ps", "sleep", "kill"]),
    ("get-content", &["cat"]),
    ("move-item", &["mv"]),
    ("remove-item", &["rm", "rmdir"]),
    ("set-content", &["sc"]),
    ("sort-object", &["sort"]),
    ("start-process", &["start"]),
    ("tee-object", &["tee"]),
    ("write-output", &["write"]),
];

/// One use of a cmdlet.
pub struct Call {
    /// The cmdlet's full name in lower case, and the name that it was called by.
    pub names: [String; 2],
    pub bound: Bound,
    pub input: Option<Vec<Value>>,
    pub io: Io,
}

impl Interpreter<'_, '_> {
    /// `input` is the output of the stage before, if there is one.
    pub(super) fn stage(
        &mut self,
        tokens: &[Token],
        input: Option<Vec<Value>>,
    ) -> Flow<Vec<Value>> {
        let is_redirect = |token: &Token| matches!(token.kind, Kind::Redirect(_));
        let (command, mut rest) =
            tokens.split_at(tokens.iter().position(is_redirect).unwrap_or(tokens.len()));
        let (mut io, mut target) = (self.state.io.clone(), None);
        while let [
            Token {
                kind: Kind::Redirect(operator),
                ..
            },
            later @ ..,
        ] = rest
        {
            let length = if operator.ends_with("&1") {
                0
            } else {
                operand_length(later)
            };
            let path = self.operand(&later[..length])?.into_items();
            rest = &later[length..];
            if operator.starts_with(['2', '*']) {
                io.errors = if length == 0 {
                    io.captured().0.output
                } else {
                    Sink::Null
                };
            }
            if length > 0 && operator.starts_with(['>', '1']) {
                let mode = if operator.ends_with(">>") {
                    OpenMode::Append
                } else {
                    OpenMode::Truncate
                };
                target = Some((path, mode));
            } else if length > 0 {
                path.iter().for_each(|path| self.doubt_path(&path.text));
            }
        }
        if !rest.is_empty() {
            self.doubt_everything();
            return Ok(unknown());
        }
        let was_capturing = self.state.is_capturing;
        self.state.is_capturing |= target.is_some();
        // `2>&1` sends errors wherever the output goes.
        let is_merged = matches!(io.errors, Sink::Buffer(_));
        if is_merged && !self.state.is_capturing {
            io.errors = io.output.clone();
        }
        self.state.status = OK;
        let output = if is_expression(command) {
            self.expression(command).map(Data::into_items)
        } else {
            self.command(command, input, io)
        };
        self.state.is_capturing = was_capturing;
        let mut output = output?;
        if is_merged && self.state.status != OK {
            output.extend(unknown());
        }
        let Some((paths, mode)) = target else {
            return Ok(output);
        };
        let (status, mut text) = (self.state.status, self.as_lines(output));
        if self.error_about(&["out-file".to_owned()], "") {
            text.doubt = Some(self.shell.new_doubt(CommandProblem::UnmodelledUse));
        }
        for path in &paths {
            self.write_text(path, text.clone(), Encoding::OfOutFile, mode)?;
        }
        self.state.status = status.and(self.state.status);
        Ok(Vec::new())
    }

    fn command(&mut self, tokens: &[Token], input: Option<Vec<Value>>, io: Io) -> Flow<Vec<Value>> {
        let is_called =
            matches!(tokens[0].kind, Kind::Call) || tokens[0].keyword().as_deref() == Some(".");
        let own = &tokens[usize::from(is_called)..];
        let (name, own) = own.split_at(operand_length(own));
        if matches!(
            name,
            [] | [Token {
                kind: Kind::Block(_),
                ..
            }]
        ) {
            return self.run_nested_uncertainly(tokens);
        }
        let typed = self.operand(name)?.into_text().text;
        let name = self.full_name(&typed.to_lowercase());
        if name == "new-object" {
            return self.new_object(own).map(Data::into_items);
        }
        let arguments = self.arguments(own)?;
        if let Some(body) = self.state.functions.get(&name).cloned() {
            return self.call_script(&body);
        }
        let is_cmdlet = pattern!(r"^[a-z]+-[a-z]+$").is_match(&name)
            && (is_known_verb(&name) || typed.starts_with(char::is_uppercase));
        if !is_cmdlet && name != "mkdir" {
            // A `&` at the end makes a background job of the command.
            if own
                .last()
                .is_some_and(|last| matches!(last.kind, Kind::Call))
            {
                return self.uncertainly(|inner| inner.program(&typed, arguments, input, &io));
            }
            return self.program(&typed, arguments, input, &io);
        }
        match (name.as_str(), &arguments[..]) {
            ("foreach-object", [Argument::Block(body)]) => {
                return self.for_items("_", input.unwrap_or_default(), body);
            }
            ("where-object", [Argument::Block(test)]) => {
                return self.filter(input.unwrap_or_default(), test);
            }
            _ => {}
        }
        for argument in &arguments {
            if let Argument::Block(body) = argument {
                self.call_script(body)?;
            }
        }
        let bound = Bound::new(&signature(&name), arguments);
        let action = match bound.text("erroraction").or(bound.text("ea")) {
            Some(action) => action.text.to_lowercase(),
            None => self
                .variable("erroractionpreference")
                .into_text()
                .text
                .to_lowercase(),
        };
        let is_quiet = matches!(action.as_str(), "silentlycontinue" | "ignore" | "0");
        let errors = if is_quiet {
            Sink::Null
        } else {
            io.errors.clone()
        };
        let io = Io { errors, ..io };
        self.state.status = OK;
        let output = self.cmdlet(Call {
            names: [name, typed],
            bound,
            input,
            io,
        })?;
        if action == "stop" && !self.has_succeeded() {
            return Err(Stop::Exit(ExitStatus::Unknown));
        }
        Ok(output)
    }

    fn full_name(&self, name: &str) -> String {
        let own = WINDOWS_ALIASES.iter().filter(|_| self.is_on_windows());
        let found = ALIASES
            .iter()
            .chain(own)
            .find(|(_, aliases)| aliases.contains(&name));
        match found {
            Some((full, _)) => (*full).to_owned(),
            // Only on Windows is `mkdir` a function of PowerShell's own.
            None if name == "mkdir" && !self.is_on_windows() => "/bin/mkdir".to_owned(),
            None => name.to_owned(),
        }
    }

    /// Runs a function or a block whose parameters we do not bind, so no variable is known in it.
    pub(super) fn call_script(&mut self, body: &Script) -> Flow<Vec<Value>> {
        let outer = std::mem::take(&mut self.state.variables);
        let output = self.uncertainly(|inner| inner.script(body));
        let assigned = std::mem::replace(&mut self.state.variables, outer);
        self.state.variables.extend(assigned);
        output
    }

    fn filter(&mut self, items: Vec<Value>, test: &Script) -> Flow<Vec<Value>> {
        let mut kept = Vec::new();
        for mut item in items {
            self.shell.budget.tick()?;
            self.set_variable("_", Data::Text(item.clone()))?;
            match self.condition(test)?.succeeded() {
                Some(false) => continue,
                Some(true) => {}
                None => item.doubt = Some(self.shell.new_doubt(CommandProblem::UnknownCondition)),
            }
            kept.push(item);
        }
        self.state.status = OK;
        Ok(kept)
    }

    fn cmdlet(&mut self, call: Call) -> Flow<Vec<Value>> {
        let (name, bound) = (call.names[0].as_str(), &call.bound);
        match name {
            "out-null" | "write-host" => Ok(Vec::new()),
            "write-output" if call.input.is_none() && !bound.is_unusual => {
                Ok(bound.items("inputobject").unwrap_or_default())
            }
            "get-location" => Ok(self.variable("pwd").into_items()),
            "join-path" if !bound.is_unusual => Ok(self.join_path(bound)),
            "get-childitem" | "get-item" | "resolve-path" => Ok(self.found_items(&call)),
            "get-content" => Ok(self.get_content(&call)),
            "set-location" | "push-location" | "pop-location" => self.change_location(&call),
            "set-content" | "add-content" | "clear-content" | "out-file" | "tee-object" => {
                self.set_content(call)
            }
            "new-item" | "mkdir" | "remove-item" | "copy-item" | "move-item" | "rename-item" => {
                self.change_items(&call)
            }
            // These only choose among the files that a pattern stands for.
            "where-object" | "select-object" | "sort-object"
                if call.input.iter().flatten().all(|item| !is_known(item)) =>
            {
                Ok(call.input.unwrap_or_default())
            }
            "invoke-expression" => {
                let text = bound.items("command").or(call.input).unwrap_or_default();
                let text = super::expressions::joined(text, "\n").text;
                self.uncertainly(|inner| inner.run_text(&text))
            }
            "start-process" => self.start_process(bound),
            "set-variable" | "remove-variable" | "clear-variable" | "new-variable" => {
                self.state.variables.clear();
                Ok(unknown())
            }
            _ => {
                let written = match name {
                    "invoke-webrequest" => bound.items("outfile"),
                    "expand-archive" => bound
                        .items("destinationpath")
                        .or(Some(vec![Value::sure(".")])),
                    "compress-archive" => bound.items("destinationpath"),
                    _ if only_reads(name) => None,
                    _ => Some(bound.others.clone()),
                };
                written
                    .iter()
                    .flatten()
                    .for_each(|path| self.doubt_path(&path.text));
                self.state.status = ExitStatus::Unknown;
                Ok(unknown())
            }
        }
    }

    /// Whether the record holds an error of a cmdlet that may be about the file `name`.
    pub(super) fn error_about(&self, cmdlet_names: &[String], name: &str) -> bool {
        let squeezed = |text: &str| text.to_lowercase().replace(char::is_whitespace, "");
        let output = pattern!(r"\x1b\[[\d;]*m").replace_all(&self.shell.record.output, "");
        let is_ours = |header: regex::Captures<'_>| {
            let rest = &output[header.get_match().end()..];
            let next = pattern!(r"(?m)^\S+ ?:\s")
                .find(rest)
                .map_or(rest.len(), |next| next.start());
            let message = squeezed(&rest[..next]);
            cmdlet_names
                .iter()
                .any(|own| own.eq_ignore_ascii_case(&header[1]))
                && (!pattern!(r"path'|'[^']*[/\\][^']*'").is_match(&message)
                    || message.contains(&squeezed(name)))
        };
        pattern!(r"(?m)^(\S+?) ?:\s")
            .captures_iter(&output)
            .any(is_ours)
    }
}

fn only_reads(cmdlet: &str) -> bool {
    pattern!(
        r"^(?:get|test|select|where|foreach|sort|group|measure|format|write|read|compare|resolve|join|split|convert|convertto|convertfrom|import|wait|stop|find|show)-|^out-(?:string|host|default)$|^(?:start-sleep|add-member|add-type|set-strictmode|set-executionpolicy|new-guid|new-timespan)$"
    )
    .is_match(cmdlet)
}

/// Programs such as `pre-commit` have a dash too, so a cmdlet in lower case is known by its verb.
fn is_known_verb(name: &str) -> bool {
    only_reads(name)
        || pattern!(r"^(?:set|add|clear|out|tee|new|remove|copy|move|rename|invoke|start|push|pop|expand|compress|export)-").is_match(name)
}

fn signature(cmdlet: &str) -> Signature {
    let (valued, positional, switches): (&[&str], _, &[&str]) = match cmdlet {
        "set-content" | "add-content" => (
            &["path", "value", "literalpath", "encoding"],
            2,
            &["nonewline", "force"],
        ),
        "out-file" | "tee-object" => (
            &["filepath", "encoding", "path", "literalpath", "inputobject"],
            2,
            &["append", "nonewline", "force"],
        ),
        "get-content" => (&["path", "literalpath", "encoding"], 1, &["raw", "force"]),
        "new-item" | "mkdir" => (
            &["path", "name", "itemtype", "type", "value"],
            1,
            &["force"],
        ),
        "remove-item" | "clear-content" => (&["path", "literalpath"], 1, &["recurse", "force"]),
        "copy-item" | "move-item" => (
            &["path", "destination", "literalpath"],
            2,
            &["recurse", "force"],
        ),
        "rename-item" => (&["path", "newname", "literalpath"], 2, &["force"]),
        "get-childitem" | "get-item" | "resolve-path" => (
            &[
                "path",
                "filter",
                "literalpath",
                "include",
                "exclude",
                "depth",
            ],
            2,
            &["recurse", "force", "file", "directory"],
        ),
        "set-location" | "push-location" => (&["path", "literalpath"], 1, &[]),
        "join-path" => (&["path", "childpath"], 2, &[]),
        "write-output" => (&["inputobject"], 1, &[]),
        "invoke-expression" => (&["command"], 1, &[]),
        "invoke-webrequest" => (&["outfile"], 0, &[]),
        "expand-archive" | "compress-archive" => (&["path", "destinationpath"], 2, &[]),
        "start-process" => (
            &[
                "filepath",
                "argumentlist",
                "workingdirectory",
                "redirectstandardoutput",
                "redirectstandarderror",
            ],
            2,
            &["wait"],
        ),
        _ => (&[], 0, &[]),
    };
    Signature {
        valued,
        positional,
        switches,
    }
}
