//! Simple commands: expands them, sees through wrappers, and hands each to what models it.

use super::ast::{Assignment, AssignmentValue, Segment, SimpleCommand, Word};
use super::budget::check_size;
use super::pipeline_reads::Enclosing;
use super::state::{ExitStatus, Flow, OK, Shell, Stop, Value};
use super::streams::{Io, Stream};
use super::{powershell, programs, tools};
use crate::base::text::pattern;
use crate::facts::reason::GiveUpReason;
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
    let (own_words, valued): (usize, &[&str]) = match program_name(&words[0]) {
        "command" if matches!(second, "-v" | "-V") => return None,
        "command" | "builtin" | "exec" | "nohup" | "time" | "caffeinate" | "stdbuf" | "rtk"
        | "bunx" | "uvx" | "pnpx" => (1, &["--from", "--with"]),
        "sudo" | "nice" => (1, &["-u", "-g", "-n"]),
        "env" => (1, &["-u"]),
        "npx" => (1, &["-p", "--package"]),
        "timeout" | "gtimeout" => (1, &["-s", "-k", "--signal", "--kill-after"]),
        name if matches!(
            name,
            "uv" | "poetry" | "pipenv" | "pdm" | "pipx" | "hatch" | "conda"
        ) && second == "run" =>
        {
            (
                2,
                &[
                    "--with",
                    "--python",
                    "-p",
                    "--project",
                    "--extra",
                    "--group",
                    "-n",
                    "--name",
                ],
            )
        }
        name if matches!(name, "pnpm" | "yarn" | "npm" | "bundle")
            && matches!(second, "exec" | "dlx") =>
        {
            (2, &[])
        }
        "bun" if second == "x" => (2, &[]),
        "mise" if matches!(second, "exec" | "x") => {
            (words.iter().position(|word| word == "--")?, &[])
        }
        _ => return None,
    };
    let mut rest = &words[own_words..];
    while let Some(flag) = rest.first().filter(|word| word.starts_with('-')) {
        rest = rest.get(
            if valued.contains(&flag.as_str()) {
                2
            } else {
                1
            }..,
        )?;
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

/// The start of a command, to be shown in the reason for a doubt.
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
        if matches!(
            name.as_str(),
            "export" | "local" | "declare" | "typeset" | "readonly"
        ) {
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
        let mut words: Vec<String> = values.iter().map(|value| value.text.clone()).collect();
        self.current = outline(&words);
        if self.scope.replaces_grep && !self.scope.functions.contains_key("grep") {
            tools::as_clients_grep(&mut words);
        }
        if words.is_empty() {
            simple
                .assignments
                .iter()
                .try_for_each(|assignment| self.assignment(assignment, io))?;
        }
        let Some(opened) = self.redirect(&simple.redirects, io)? else {
            return Ok(ExitStatus::Failed);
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
        let is_local = matches!(keyword, "local" | "declare" | "typeset");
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
                    _ if matches!(text.as_str(), "-x" | "-r" | "-a" | "-f") => {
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
        if !self.is_installed(program, io) {
            return self
                .write(&io.errors, Stream::hole())
                .map(|()| ExitStatus::Code(127));
        }
        if let Some(inner) = unwrapped(words) {
            self.current = outline(inner);
            return self.wrapped(&words[..words.len() - inner.len()], inner, io);
        }
        let name = program_name(program);
        if program.contains('/') && self.entry(&self.file(program)).bytes().is_some() {
            return self.run_known_script(words, io);
        }
        let is_own_script =
            program.contains('/') && !program.contains("bin/") && !program.ends_with(".exe");
        match name {
            _ if is_own_script => programs::judge(self, words, io),
            _ if powershell::is_powershell(name) => powershell::run(self, words, io),
            "git" => self.git(arguments, io),
            "sh" | "bash" | "zsh" | "dash" => self.shell(words, io),
            "source" | "." => self.source(arguments, io),
            "eval"
                if arguments
                    .iter()
                    .all(|word| word.trim_matches(HOLE).is_empty()) =>
            {
                self.assumptions.note_unseen_code();
                self.unknown_output(io).map(|()| ExitStatus::Unknown)
            }
            "eval" => self.doubted_script(&Value::sure(arguments.join(" ")), io),
            _ => match self
                .builtin(name, arguments, io)
                .or_else(|| tools::run(self, name, arguments, io))
            {
                Some(result) => result,
                None => programs::judge(self, words, io),
            },
        }
    }

    /// `own` holds the wrapper's own words, and `inner` the command that it runs.
    fn wrapped(&mut self, own: &[String], inner: &[String], io: &Io) -> Flow {
        let wrapper = program_name(&own[0]);
        let status = match (wrapper, own.last()) {
            ("timeout" | "gtimeout", Some(limit)) => self.under_timeout(limit, inner, io)?,
            // Python's launchers take a script or a module in place of a program.
            ("uv" | "pipx" | "pdm" | "hatch", Some(last))
                if inner[0].ends_with(".py") || last == "-m" =>
            {
                let python = ["python3".to_owned()]
                    .into_iter()
                    .chain((last == "-m").then(|| last.clone()));
                self.run(&python.chain(inner.iter().cloned()).collect::<Vec<_>>(), io)?
            }
            _ => self.run(inner, io)?,
        };
        match wrapper {
            "exec" => Err(Stop::Exit(status)),
            // `rtk` condenses output, so what it printed does not show a file's content.
            "rtk" => {
                self.observed.ambiguous = true;
                self.unknown_output(io).map(|()| status)
            }
            _ => Ok(status),
        }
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
}
