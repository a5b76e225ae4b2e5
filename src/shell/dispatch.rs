//! Simple commands: expands them, sees through wrappers, and hands each to what models it.

use bashkit::parser::{Assignment, AssignmentValue, SimpleCommand, Word, WordPart};

use super::flags::Flags;
use super::state::{Dialect, Flow, OK, Shell, Status, Stop, Value};
use super::streams::Io;
use super::{programs, tools};
use crate::limits::SCRIPT_DEPTH;
use crate::model::tree::HOLE;
use crate::text::{among, pattern};

/// A program's name without its folder, `.exe` or `@version`.
pub fn program_name(word: &str) -> &str {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
    let name = name.strip_suffix(".exe").unwrap_or(name);
    name.split_once('@').filter(|(name, _)| !name.is_empty()).map_or(name, |(name, _)| name)
}

/// The command that a wrapper such as `sudo` or `npx` runs, if `words` is one.
fn unwrapped(words: &[String]) -> Option<&[String]> {
    let second = words.get(1).map_or("", String::as_str);
    let (own_words, valued) = match program_name(&words[0]) {
        "command" if among(second, "-v -V") => return None,
        name if among(name, "command builtin exec nohup time caffeinate stdbuf rtk bunx uvx pnpx") => {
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
    rest.get(usize::from(words[0].ends_with("timeout"))..).filter(|rest| !rest.is_empty())
}

/// Whether a command cannot change a file, judged from its words alone.
pub fn only_reads(words: &[String]) -> bool {
    let innermost = std::iter::successors(Some(words), |words| unwrapped(words)).last().unwrap_or(words);
    let name = program_name(&innermost[0]);
    let is_system =
        !innermost[0].contains('/') || innermost[0].starts_with("/usr/") || innermost[0].starts_with("/bin/");
    is_system && tools::only_reads(name, &innermost[1..]).unwrap_or_else(|| programs::only_reads(name, &innermost[1..]))
}

impl Shell<'_> {
    pub fn simple(&mut self, simple: &SimpleCommand, io: &Io) -> Flow {
        let written = std::iter::once(&simple.name).chain(&simple.args);
        let status_before = self.scope.status;
        let name = simple.name.to_string();
        let declares = among(&name, "export local declare typeset readonly");
        let values = if declares { Vec::new() } else { self.expand_all(written, io)? };
        let words: Vec<String> = values.iter().map(|value| value.text.clone()).collect();
        self.current = words.iter().take(40).map(String::as_str).collect::<Vec<_>>().join(" ");
        let Some(opened) = self.redirect(&simple.redirects, io)? else {
            self.write(&io.errors, super::streams::Stream::hole())?;
            return Ok(Status::Failed);
        };
        if declares {
            return self.declare(&simple.args, io);
        }
        if words == ["exec"] {
            return Err(Stop::GaveUp("uses file descriptors that are not modelled"));
        }
        let saved: Vec<_> =
            simple.assignments.iter().map(|one| (&one.name, self.scope.variables.get(&one.name).cloned())).collect();
        let mut status = OK;
        for assignment in &simple.assignments {
            self.scope.status = status_before;
            self.assignment(assignment, io)?;
            let substitutes = matches!(&assignment.value, AssignmentValue::Scalar(word) if word.parts.iter().any(|part| matches!(part, WordPart::CommandSubstitution(_))));
            status = if substitutes { self.scope.status } else { status };
        }
        if words.is_empty() {
            return Ok(status);
        }
        let result = match values.iter().find_map(|value| value.doubt.clone()) {
            Some(doubt) => {
                self.write(&opened.output, super::streams::Stream { bytes: Vec::new(), doubt: Some(doubt.clone()) })?;
                self.uncertainly(&doubt, |shell| shell.run(&words, &opened))
            }
            None => self.run(&words, &opened),
        };
        for (name, old) in saved {
            match old {
                Some(old) => self.scope.variables.insert(name.clone(), old),
                None => self.scope.variables.remove(name),
            };
        }
        result
    }

    fn assignment(&mut self, assignment: &Assignment, io: &Io) -> Flow<()> {
        let old = || self.scope.variables.get(&assignment.name).cloned().unwrap_or_else(|| vec![Value::hole()]);
        let mut values = if assignment.append { old() } else { Vec::new() };
        match &assignment.value {
            _ if assignment.index.is_some() => values = vec![Value::hole()],
            AssignmentValue::Array(words) => values.extend(self.expand_all(words, io)?),
            AssignmentValue::Scalar(word) => {
                let (start, value) = (values.pop().unwrap_or_default(), self.expand_text(word, io)?);
                Self::check_size(start.text.len() + value.text.len())?;
                values.push(Value {
                    text: start.text + &self.with_home(word, value.text),
                    doubt: start.doubt.or(value.doubt),
                });
            }
        }
        self.written_bytes += values.iter().map(|value| value.text.len()).sum::<usize>();
        self.scope.variables.insert(assignment.name.clone(), values);
        self.write(&super::streams::Sink::Null, Default::default())
    }

    fn declare(&mut self, words: &[Word], io: &Io) -> Flow {
        let mut plain = true;
        for word in words {
            if let Some(WordPart::CompoundAssignment { name, elements, append }) = word.parts.first() {
                let values = if plain && !append { self.expand_all(elements, io)? } else { vec![Value::hole()] };
                self.scope.variables.insert(name.clone(), values);
                continue;
            }
            let value = self.expand_text(word, io)?;
            match value.text.split_once('=') {
                _ if value.text.starts_with('-') => plain &= among(&value.text, "-x -r -a -g"),
                Some((name, text)) if plain && !text.starts_with('~') => {
                    self.assign(name, Value { text: text.to_owned(), doubt: value.doubt.clone() })
                }
                Some((name, _)) => self.assign(name, Value::hole()),
                None => {}
            }
        }
        Ok(OK)
    }

    /// Runs a command whose words are expanded.
    pub fn run(&mut self, words: &[String], io: &Io) -> Flow {
        self.step()?;
        if self.depth >= SCRIPT_DEPTH {
            return Err(Stop::GaveUp("is nested deeper than the limit"));
        }
        self.depth += 1;
        let result = self.run_program(words, io);
        self.depth -= 1;
        result
    }

    fn run_program(&mut self, words: &[String], io: &Io) -> Flow {
        let Some((program, arguments)) = words.split_first() else { return Ok(OK) };
        if self.scope.functions.contains_key(program) {
            return self.call(words, io);
        }
        if let Some((name, value)) = program.split_once('=').filter(|_| pattern!(r"^\w+=").is_match(program)) {
            return self.subshell(|shell| {
                shell.assign(name, Value::sure(value));
                shell.run(arguments, io)
            });
        }
        if let Some(inner) = unwrapped(words) {
            return self.wrapped(program_name(program), inner, io);
        }
        if self.record.output.contains("not found") && self.was_not_found(program) {
            return self.unknown_output(io).map(|()| Status::Code(127));
        }
        let name = program_name(program);
        if program.contains('/') && self.entry(&self.file(program)).bytes().is_some() {
            return self.held_program(words, io);
        }
        let is_own_script = program.contains('/') && !program.contains("bin/") && !program.ends_with(".exe");
        match name {
            _ if is_own_script => self.unmodelled(words, io),
            "git" => self.git(arguments, io),
            "sh" | "bash" | "zsh" | "dash" => self.shell(words, io),
            "source" | "." => self.source(arguments, io),
            "eval" if arguments.iter().any(|word| word.contains(HOLE)) => {
                self.unknown_output(io).map(|()| Status::Unknown)
            }
            "eval" => self.script(&arguments.join(" "), io),
            _ => match self.builtin(name, arguments, io).or_else(|| self.tool(name, arguments, io)) {
                Some(result) => result,
                None => self.unmodelled(words, io),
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
        let Some(body) = self.scope.functions.get(&words[0]).cloned() else { return Ok(OK) };
        let text = format!("{body:?}");
        let arguments = std::iter::once(self.variable("0")).chain(words[1..].iter().map(Value::sure)).collect();
        let (outer, variables) =
            (std::mem::replace(&mut self.scope.arguments, arguments), self.scope.variables.clone());
        let result = self.command(&body, io);
        self.scope.arguments = outer;
        // We do not track which variables were local, so a change to one that was set before is unknown.
        if ["local", "declare", "typeset"].iter().any(|word| text.contains(&format!("Literal(\"{word}\")"))) {
            for (name, values) in &mut self.scope.variables {
                if variables.get(name).is_none_or(|old| old.iter().map(|v| &v.text).ne(values.iter().map(|v| &v.text)))
                {
                    *values = vec![Value::hole()];
                }
            }
        }
        result.or_else(|stop| if let Stop::Return(status) = stop { Ok(status) } else { Err(stop) })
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
            _ if flags.has("-n --version") => return self.unknown_output(io).map(|()| Status::Unknown),
            Some((text, [])) if flags.has("-c") => (Value::sure(text), &words[..1]),
            Some((text, arguments)) if flags.has("-c") => (Value::sure(text), arguments),
            Some((file, _)) if !flags.has("-s") => match self.read_file(file) {
                Some(script) => (script.into_value(), &words[own..]),
                None => return self.unknown_output(io).map(|()| Status::Failed),
            },
            _ => (io.input.take().into_value(), &words[own - 1..]),
        };
        if script.text == HOLE.to_string() {
            return self.unheld_script(&words[own.min(words.len() - 1)..], io);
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

    /// Runs a script as a new process would. We do not track `export`, so it inherits variables only as paths.
    pub fn child_shell(
        &mut self,
        script: &Value,
        dialect: Dialect,
        arguments: &[String],
        io: &Io,
        prepare: impl FnOnce(&mut Self),
    ) -> Flow {
        let tested = std::mem::take(&mut self.tested);
        let result = self.subshell(|shell| {
            let scope = &mut shell.scope;
            scope.variables.values_mut().flatten().for_each(|value| value.text.push(super::state::GUESS));
            scope.variables.remove("IFS");
            scope.functions.clear();
            (scope.dialect, scope.exit_on_error, scope.pipefail) = (dialect, false, false);
            scope.arguments = arguments.iter().map(Value::sure).collect();
            prepare(shell);
            // The caller may test the script's last status.
            shell.tested = tested && !script.text.contains("set -") && !shell.scope.exit_on_error;
            shell.doubted_script(script, io)
        });
        self.tested = tested;
        result
    }

    fn doubted_script(&mut self, script: &Value, io: &Io) -> Flow {
        match script
            .doubt
            .clone()
            .or_else(|| script.text.contains(HOLE).then(|| self.doubt("ran a script that is known only in part")))
        {
            Some(doubt) => self.uncertainly(&doubt, |shell| shell.script(&script.text, io)),
            None => self.script(&script.text, io),
        }
    }

    fn source(&mut self, arguments: &[String], io: &Io) -> Flow {
        match arguments.first().and_then(|file| self.read_file(file)).map(|script| script.into_value()) {
            None => Ok(Status::Failed),
            // Unseen files that are sourced set up environments, as `.venv/bin/activate` does.
            Some(script) if script.text == HOLE.to_string() => Ok(Status::Unknown),
            Some(script) => self
                .doubted_script(&script, io)
                .or_else(|stop| if let Stop::Return(status) = stop { Ok(status) } else { Err(stop) }),
        }
    }

    /// A file of the project that is run by its path: its first line names its interpreter.
    fn held_program(&mut self, words: &[String], io: &Io) -> Flow {
        let entry = self.entry(&self.file(&words[0]));
        if self.complained_about(&words[0]) {
            return self.unknown_output(io).map(|()| Status::Code(126));
        }
        let first_line = entry.bytes().and_then(|bytes| bytes.split(|&byte| byte == b'\n').next()).unwrap_or_default();
        let named = String::from_utf8_lossy(first_line.strip_prefix(b"#!").unwrap_or(b"bash"));
        let interpreter = named.split_whitespace().map(|word| program_name(word).to_owned());
        self.run(&interpreter.chain(words.iter().cloned()).collect::<Vec<_>>(), io)
    }
}
