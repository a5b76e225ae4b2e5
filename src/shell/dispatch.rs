//! Simple commands: expands them, sees through wrappers, and hands each to what models it.

use super::ast::{Assignment, AssignmentValue, Segment, SimpleCommand, Word};
use super::budget::check_size;
use super::flags::Flags;
use super::pipeline_reads::Enclosing;
use super::state::{Dialect, Flow, OK, Shell, Status, Stop, Value};
use super::streams::{Io, Stream};
use super::{programs, tools};
use crate::base::paths::AbsPath;
use crate::base::text::{among, pattern};
use crate::facts::reason::{CommandProblem, GiveUpReason};
use crate::model::tree::HOLE;

/// A program's name without its folder, `.exe` or `@version`.
pub fn program_name(word: &str) -> &str {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
    let name = name.strip_suffix(".exe").unwrap_or(name);
    name.split_once('@')
        .filter(|(name, _)| !name.is_empty())
        .map_or(name, |(name, _)| name)
}

/// The command that a wrapper such as `sudo` or `npx` runs, if `words` is one.
fn unwrapped(words: &[String]) -> Option<&[String]> {
    let second = words.get(1).map_or("", String::as_str);
    let (own_words, valued) = match program_name(&words[0]) {
        "command" if among(second, "-v -V") => return None,
        name if among(
            name,
            "command builtin exec nohup time caffeinate stdbuf rtk bunx uvx pnpx",
        ) =>
        {
            (1, "--from --with")
        }
        "sudo" | "nice" => (1, "-u -g -n"),
        "env" => (1, "-u"),
        "npx" => (1, "-p --package"),
        "timeout" | "gtimeout" => (1, "-s -k --signal"),
        name if among(name, "uv poetry pipenv pdm pipx hatch conda") && second == "run" => {
            (2, "--with --python -p --project --extra --group -n --name")
        }
        name if among(name, "pnpm yarn npm bundle") && among(second, "exec dlx") => (2, ""),
        "bun" if second == "x" => (2, ""),
        "mise" if among(second, "exec x") => (words.iter().position(|word| word == "--")?, ""),
        _ => return None,
    };
    let mut rest = &words[own_words..];
    while let Some(flag) = rest.first().filter(|word| word.starts_with('-')) {
        rest = rest.get(if among(flag, valued) { 2 } else { 1 }..)?;
    }
    rest.get(usize::from(words[0].ends_with("timeout"))..)
        .filter(|rest| !rest.is_empty())
}

/// Whether a command cannot change a file, judged from its words alone.
pub fn only_reads(words: &[String]) -> bool {
    let innermost = std::iter::successors(Some(words), |words| unwrapped(words))
        .last()
        .unwrap_or(words);
    let name = program_name(&innermost[0]);
    let is_system = !innermost[0].contains('/')
        || innermost[0].starts_with("/usr/")
        || innermost[0].starts_with("/bin/");
    is_system
        && tools::only_reads(name, &innermost[1..])
            .unwrap_or_else(|| programs::only_reads(name, &innermost[1..]))
}

/// The start of a command, for reasons.
pub fn outline(words: &[String]) -> String {
    words
        .iter()
        .take(40)
        .map(|word| &word[..word.floor_char_boundary(400)])
        .collect::<Vec<_>>()
        .join(" ")
}

impl Shell<'_> {
    pub fn simple(&mut self, simple: &SimpleCommand, io: &Io) -> Flow {
        let name = simple.name.literal().unwrap_or_default();
        if among(&name, "export local declare typeset readonly") {
            return self.declare(&name, &simple.arguments, io);
        }
        // `<(…)` runs beside the command, like an earlier stage of a pipeline.
        let runs_beside = simple.arguments.iter().any(|word| {
            word.source
                .as_ref()
                .is_some_and(|raw| raw.starts_with("<("))
        });
        if !runs_beside {
            return self.expanded(simple, None, io);
        }
        let enclosing = self.pipeline_reads.enter();
        self.pipeline_reads.start_substitutions(&enclosing);
        let result = self.expanded(simple, Some(&enclosing), io);
        self.pipeline_reads.leave(enclosing);
        result
    }

    fn expanded(&mut self, simple: &SimpleCommand, enclosing: Option<&Enclosing>, io: &Io) -> Flow {
        self.substituted = None;
        let values = self.expand_all(std::iter::once(&simple.name).chain(&simple.arguments), io)?;
        if let Some(enclosing) = enclosing {
            self.pipeline_reads.end_substitutions(enclosing);
        }
        let words: Vec<String> = values.iter().map(|value| value.text.clone()).collect();
        self.current = outline(&words);
        if words.is_empty() {
            simple
                .assignments
                .iter()
                .try_for_each(|assignment| self.assignment(assignment, io))?;
        }
        let Some(opened) = self.redirect(&simple.redirects, io)? else {
            return Ok(Status::Failed);
        };
        match &words[..] {
            [] => return Ok(self.substituted.unwrap_or(OK)),
            [only] if only == "exec" => {
                return Err(Stop::GaveUp(GiveUpReason::UnmodelledDescriptors));
            }
            _ => {}
        }
        let saved = simple
            .assignments
            .iter()
            .map(|one| {
                (
                    one.name.clone(),
                    self.scope.variables.get(&one.name).cloned(),
                )
            })
            .collect();
        let exported = self.scope.exported.len();
        simple
            .assignments
            .iter()
            .try_for_each(|assignment| self.assignment(assignment, io))?;
        self.scope
            .exported
            .extend(simple.assignments.iter().map(|one| one.name.clone()));
        let result = match values.iter().find_map(|value| value.doubt.clone()) {
            Some(doubt) => {
                self.write(
                    &opened.output,
                    Stream {
                        bytes: Vec::new(),
                        doubt: Some(doubt.clone()),
                    },
                )?;
                self.uncertainly(&doubt, |shell| shell.run(&words, &opened))
            }
            None => self.run(&words, &opened),
        };
        self.scope
            .exported
            .drain(exported..exported + simple.assignments.len());
        self.restore(saved);
        result
    }

    fn restore(&mut self, saved: Vec<(String, Option<Vec<Value>>)>) {
        for (name, old) in saved.into_iter().rev() {
            match old {
                Some(old) => self.scope.variables.insert(name, old),
                None => self.scope.variables.remove(&name),
            };
        }
    }

    fn assignment(&mut self, assignment: &Assignment, io: &Io) -> Flow<()> {
        let old = || {
            self.scope
                .variables
                .get(&assignment.name)
                .cloned()
                .unwrap_or_else(|| vec![Value::hole()])
        };
        let mut values = if assignment.append { old() } else { Vec::new() };
        match &assignment.value {
            _ if assignment.has_index => values = vec![Value::hole()],
            AssignmentValue::Array(words) => values.extend(self.expand_all(words, io)?),
            AssignmentValue::Scalar(word) => {
                let (start, value) = (
                    values.first().cloned().unwrap_or_default(),
                    self.expand_text(word, io)?,
                );
                check_size(start.text.len() + value.text.len())?;
                values.splice(
                    ..values.len().min(1),
                    [Value {
                        text: start.text + &value.text,
                        doubt: start.doubt.or(value.doubt),
                    }],
                );
            }
        }
        self.budget.spend(
            values
                .iter()
                .map(|value| value.text.len() + size_of::<Value>())
                .sum(),
        )?;
        self.scope.variables.insert(assignment.name.clone(), values);
        Ok(())
    }

    fn declare(&mut self, keyword: &str, words: &[Word], io: &Io) -> Flow {
        let is_local = among(keyword, "local declare typeset");
        let mut exports = keyword == "export";
        for word in words {
            let (name, values) = if let Some(Segment::ArrayAssignment {
                name,
                elements,
                append,
            }) = word.outline.first()
            {
                (
                    name.clone(),
                    Some(if *append {
                        vec![Value::hole()]
                    } else {
                        self.expand_all(elements, io)?
                    }),
                )
            } else {
                let Value { text, doubt } = self.expand_text(word, io)?;
                self.budget.spend(text.len())?;
                match text.split_once('=') {
                    _ if among(&text, "-x -r -a -f") => {
                        exports |= text == "-x";
                        continue;
                    }
                    _ if text.starts_with(['-', '+']) && self.control.effects_ahead() => {
                        return Err(Stop::GaveUp(GiveUpReason::UnmodelledConstruct));
                    }
                    Some((name, _)) if name.ends_with('+') => (
                        name.trim_end_matches('+').to_owned(),
                        Some(vec![Value::hole()]),
                    ),
                    Some((name, text)) => (
                        name.to_owned(),
                        Some(vec![Value {
                            text: text.to_owned(),
                            doubt,
                        }]),
                    ),
                    None => (text, is_local.then(Vec::new)),
                }
            };
            if is_local {
                self.scope
                    .hidden
                    .push((name.clone(), self.scope.variables.get(&name).cloned()));
            }
            self.scope.exported.extend(exports.then(|| name.clone()));
            self.scope
                .variables
                .extend(values.map(|values| (name, values)));
        }
        Ok(OK)
    }

    /// Runs a command whose words are expanded.
    pub fn run(&mut self, words: &[String], io: &Io) -> Flow {
        self.budget.step()?;
        self.nested(|shell| shell.run_program(words, io))
    }

    /// Runs a command for `find` or `xargs`, which give it no input.
    pub fn run_inner(&mut self, words: &[String], io: &Io) -> Flow {
        let outer = std::mem::replace(&mut self.current, outline(words));
        let status = self.subshell(|shell| {
            shell.scope.dialect = Dialect::Bash;
            shell.run(words, &io.with_input(Stream::default()))
        });
        self.current = outer;
        status
    }

    fn run_program(&mut self, words: &[String], io: &Io) -> Flow {
        let Some((program, arguments)) = words.split_first() else {
            return Ok(OK);
        };
        if self.scope.functions.contains_key(program) {
            return self.call(words, io);
        }
        if let Some((name, value)) = program
            .split_once('=')
            .filter(|_| pattern!(r"^\w+=").is_match(program))
        {
            return self.subshell(|shell| {
                shell.assign(name, Value::sure(value));
                shell.scope.exported.push(name.to_owned());
                shell.run(arguments, io)
            });
        }
        if let Some(inner) = unwrapped(words) {
            self.current = outline(inner);
            return self.wrapped(program_name(program), inner, io);
        }
        if self.record.output.contains("not found") && self.was_not_found(program) {
            return self
                .write(&io.errors, Stream::hole())
                .map(|()| Status::Code(127));
        }
        let name = program_name(program);
        if program.contains('/') && self.entry(&self.file(program)).bytes().is_some() {
            return self.held_program(words, io);
        }
        let is_own_script =
            program.contains('/') && !program.contains("bin/") && !program.ends_with(".exe");
        match name {
            _ if is_own_script => programs::judge(self, words, io),
            "git" => self.git(arguments, io),
            "sh" | "bash" | "zsh" | "dash" => self.shell(words, io),
            "source" | "." => self.source(arguments, io),
            "eval" if arguments.iter().any(|word| word.contains(HOLE)) => {
                self.unknown_output(io).map(|()| Status::Unknown)
            }
            "eval" => self.script(&arguments.join(" "), io),
            _ => match self
                .builtin(name, arguments, io)
                .or_else(|| tools::run(self, name, arguments, io))
            {
                Some(result) => result,
                None => programs::judge(self, words, io),
            },
        }
    }

    fn wrapped(&mut self, wrapper: &str, inner: &[String], io: &Io) -> Flow {
        let status = self.run(inner, io)?;
        match wrapper {
            "exec" => Err(Stop::Exit(status)),
            // It condenses output, so what was printed is no sighting.
            "rtk" => {
                self.observed.ambiguous = true;
                self.unknown_output(io).map(|()| status)
            }
            _ => Ok(status),
        }
    }

    fn was_not_found(&self, program: &str) -> bool {
        let says_so = |line: &str| {
            [
                format!(": {program}: command not found"),
                format!("command not found: {program}"),
                format!(": {program}: not found"),
            ]
            .iter()
            .any(|end| line.ends_with(end))
        };
        self.record.output.lines().any(says_so)
    }

    fn call(&mut self, words: &[String], io: &Io) -> Flow {
        let Some(body) = self.scope.functions.get(&words[0]).cloned() else {
            return Ok(OK);
        };
        let arguments = std::iter::once(self.variable("0"))
            .chain(words[1..].iter().map(Value::sure))
            .collect();
        let (outer, hidden) = (
            std::mem::replace(&mut self.scope.arguments, arguments),
            std::mem::take(&mut self.scope.hidden),
        );
        let result = self.command(&body, io);
        self.scope.arguments = outer;
        let own = std::mem::replace(&mut self.scope.hidden, hidden);
        self.restore(own);
        result.or_else(|stop| {
            if let Stop::Return(status) = stop {
                Ok(status)
            } else {
                Err(stop)
            }
        })
    }

    fn shell(&mut self, words: &[String], io: &Io) -> Flow {
        let own = 1 + words[1..]
            .iter()
            .enumerate()
            .take_while(|(at, word)| {
                word.starts_with('-') || (words[*at].starts_with('-') && words[*at].ends_with('o'))
            })
            .count();
        let flags = Flags::parse(&words[1..own], "-o");
        let (script, arguments) = match words[own..].split_first() {
            _ if flags.has("-n --version") => {
                return self.unknown_output(io).map(|()| Status::Unknown);
            }
            Some((text, [])) if flags.has("-c") => (Value::sure(text), &words[..1]),
            Some((text, arguments)) if flags.has("-c") => (Value::sure(text), arguments),
            Some((file, _)) if !flags.has("-s") => match self.read_file(file) {
                Some(script) => (script.into_value(), &words[own..]),
                None => return self.unknown_output(io).map(|()| Status::Failed),
            },
            _ => (io.input.take().into_value(), &words[own - 1..]),
        };
        if script.text == HOLE.to_string() {
            return programs::judge_unseen_script(self, &words[own.min(words.len() - 1)..], io);
        }
        let dialect = match program_name(&words[0]) {
            "bash" => Dialect::Bash,
            "zsh" => Dialect::Zsh,
            _ => Dialect::Sh,
        };
        self.child_shell(&script, dialect, arguments, io, |shell| {
            shell.scope.exit_on_error = flags.has("-e");
            shell.scope.pipefail = flags.value("-o") == Some("pipefail");
        })
    }

    /// Runs a script as a new process would.
    pub fn child_shell(
        &mut self,
        script: &Value,
        dialect: Dialect,
        arguments: &[String],
        io: &Io,
        prepare: impl FnOnce(&mut Self),
    ) -> Flow {
        let is_tested = self.control.is_tested();
        let run = |shell: &mut Self| {
            shell.subshell(|shell| {
                let scope = &mut shell.scope;
                scope
                    .variables
                    .retain(|name, _| scope.exported.contains(name) && name != "IFS");
                scope
                    .functions
                    .retain(|_, _| shell.record.text.contains("export -f"));
                (
                    scope.dialect,
                    scope.exit_on_error,
                    scope.pipefail,
                    scope.ignores_errexit,
                ) = (dialect, false, false, false);
                scope.arguments = arguments.iter().map(Value::sure).collect();
                prepare(shell);
                // The caller may test the script's last status, but that does not turn off its own `set -e`.
                if is_tested && !script.text.contains("set -") && !shell.scope.exit_on_error {
                    shell.control.mark_tested();
                }
                shell.doubted_script(script, io)
            })
        };
        self.as_statement(run)
    }

    /// Runs the commands of a Makefile target or a similar task, each in its own `sh`.
    pub fn run_recipe(&mut self, commands: &[String], folder: &AbsPath, io: &Io) -> Flow {
        let outer = self.current.clone();
        let status = commands.iter().try_fold(OK, |_, command| {
            self.child_shell(
                &Value::sure(command),
                Dialect::Sh,
                &[HOLE.to_string()],
                io,
                |shell| shell.scope.cwd = folder.clone(),
            )
        });
        self.current = outer;
        status
    }

    fn doubted_script(&mut self, script: &Value, io: &Io) -> Flow {
        match script.doubt.clone().or_else(|| {
            script
                .text
                .contains(HOLE)
                .then(|| self.new_doubt(CommandProblem::PartlyKnownScript))
        }) {
            Some(doubt) => self.uncertainly(&doubt, |shell| shell.script(&script.text, io)),
            None => self.script(&script.text, io),
        }
    }

    fn source(&mut self, arguments: &[String], io: &Io) -> Flow {
        match arguments
            .first()
            .and_then(|file| self.read_file(file))
            .map(|script| script.into_value())
        {
            None => Ok(Status::Failed),
            // Unseen files that are sourced set up environments, as `.venv/bin/activate` does.
            Some(script) if script.text == HOLE.to_string() => Ok(Status::Unknown),
            Some(script) => self.doubted_script(&script, io).or_else(|stop| {
                if let Stop::Return(status) = stop {
                    Ok(status)
                } else {
                    Err(stop)
                }
            }),
        }
    }

    /// A file of the project that is run by its path: its first line names its interpreter.
    fn held_program(&mut self, words: &[String], io: &Io) -> Flow {
        let entry = self.entry(&self.file(&words[0]));
        if self.errors().complained_about(&words[0]) {
            return self.unknown_output(io).map(|()| Status::Code(126));
        }
        let first_line = entry
            .bytes()
            .and_then(|bytes| bytes.split(|&byte| byte == b'\n').next())
            .unwrap_or_default();
        let named = String::from_utf8_lossy(first_line.strip_prefix(b"#!").unwrap_or(b"bash"));
        let interpreter = named
            .split_whitespace()
            .map(|word| program_name(word).to_owned());
        self.run(
            &interpreter.chain(words.iter().cloned()).collect::<Vec<_>>(),
            io,
        )
    }
}
