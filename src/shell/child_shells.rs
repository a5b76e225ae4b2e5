//! Runs scripts and commands that another command starts: `sh`, `source`, `xargs` and `make`.

use super::dispatch::{outline, program_name};
use super::flags::Flags;
use super::programs;
use super::state::{Dialect, ExitStatus, Flow, OK, Shell, Stop, Value};
use super::streams::{Io, Stream};
use crate::base::paths::AbsPath;
use crate::facts::reason::CommandProblem;
use crate::model::tree::HOLE;

impl Shell<'_> {
    pub fn shell(&mut self, words: &[String], io: &Io) -> Flow {
        let own = 1 + words[1..]
            .iter()
            .enumerate()
            .take_while(|(at, word)| {
                word.starts_with('-') || (words[*at].starts_with('-') && words[*at].ends_with('o'))
            })
            .count();
        let flags = Flags::parse(&words[1..own], "-o");
        let (script, arguments) = match words[own..].split_first() {
            _ if flags.has(["-n", "--version"]) => {
                return self.unknown_output(io).map(|()| ExitStatus::Unknown);
            }
            Some((text, [])) if flags.has("-c") => (Value::sure(text), &words[..1]),
            Some((text, arguments)) if flags.has("-c") => (Value::sure(text), arguments),
            Some((file, _)) if !flags.has("-s") => match self.read_file(file) {
                Some(script) => (script.into_value(), &words[own..]),
                None => return self.unknown_output(io).map(|()| ExitStatus::Failed),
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
                scope.replaces_grep = false;
                scope.arguments = arguments.iter().map(Value::sure).collect();
                prepare(shell);
                // The caller may test the script's last status, but that does not turn off its own
                // `set -e`.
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

    pub fn doubted_script(&mut self, script: &Value, io: &Io) -> Flow {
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

    pub fn source(&mut self, arguments: &[String], io: &Io) -> Flow {
        match arguments
            .first()
            .and_then(|file| self.read_file(file))
            .map(|script| script.into_value())
        {
            None => Ok(ExitStatus::Failed),
            // Unseen files that are sourced set up environments, as `.venv/bin/activate` does.
            Some(script) if script.text == HOLE.to_string() => {
                self.assumptions.note_unseen_code();
                Ok(ExitStatus::Unknown)
            }
            Some(script) => self.doubted_script(&script, io).or_else(|stop| {
                if let Stop::Return(status) = stop {
                    Ok(status)
                } else {
                    Err(stop)
                }
            }),
        }
    }

    /// Runs a script whose content we know, with the interpreter that its `#!` line names.
    pub fn run_known_script(&mut self, words: &[String], io: &Io) -> Flow {
        let entry = self.entry(&self.file(&words[0]));
        if self.errors().has_error_about(&words[0]) {
            return self.unknown_output(io).map(|()| ExitStatus::Code(126));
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
