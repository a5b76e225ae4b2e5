//! The shell's builtins: those that change its state, and those that print.

use super::flags::Flags;
use super::outcome::{Complaint, Prospect};
use super::state::{Dialect, ExitStatus, Flow, OK, Shell, Stop, UNLISTED_FILES, Value, is_marked};
use super::streams::{Io, Stream};
use super::tools::sandbox;
use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::facts::reason::{CommandProblem, GiveUpReason};
use crate::model::folders::FolderAge;
use crate::model::tree::HOLE;

/// What `read` does with a backslash. With `-r` it is literal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Backslash {
    Literal,
    Escapes,
}

impl Shell<'_> {
    /// Runs a builtin. Returns `None` if `name` is not one.
    pub fn builtin(&mut self, name: &str, arguments: &[String], io: &Io) -> Option<Flow> {
        let number = arguments.first().map(|word| word.parse::<usize>().ok());
        let status = number.map_or(self.scope.status, |number| {
            number.map_or(ExitStatus::Unknown, |code| {
                ExitStatus::Code((code % 256) as i32)
            })
        });
        let levels = number.flatten().unwrap_or(1).max(1);
        Some(match name {
            "sleep" => {
                self.sleep(arguments);
                Ok(OK)
            }
            "which" | "command" | "whence" | "type" if io.output.is_kept() => {
                self.which(name, arguments, io)
            }
            ":" | "true" | "wait" | "hash" | "sync" | "umask" | "ulimit" | "disown" => Ok(OK),
            "false" => Ok(ExitStatus::Code(1)),
            "exit" => Err(Stop::Exit(status)),
            "return" => Err(Stop::Return(status)),
            "break" => Err(Stop::Break(levels)),
            "continue" => Err(Stop::Continue(levels)),
            "cd" | "pushd" | "popd" => self.change_folder(name, arguments, io),
            "pwd" => self
                .write(&io.output, Stream::sure(self.variable("PWD").text + "\n"))
                .map(|()| OK),
            "set" => self.set(arguments),
            "shift" => {
                let can = levels < self.scope.arguments.len();
                can.then(|| drop(self.scope.arguments.drain(1..=levels)));
                Ok(ExitStatus::of(can))
            }
            "unset" => {
                arguments
                    .iter()
                    .for_each(|name| self.assign(name, Value::default()));
                Ok(OK)
            }
            "trap" => {
                if arguments
                    .iter()
                    .skip(1)
                    .any(|signal| matches!(signal.as_str(), "EXIT" | "0"))
                {
                    self.scope.at_exit = arguments.first().filter(|script| *script != "-").cloned();
                }
                Ok(OK)
            }
            "let" => arguments
                .iter()
                .try_fold(OK, |_, expression| self.arithmetic_status(expression, io)),
            "read" => Ok(self.read(arguments, io)),
            "echo" => self.echo(arguments, io),
            "printf" => self.printf(arguments, io),
            "test" | "[" => Ok(self.evaluate(
                arguments
                    .strip_suffix(&["]".to_owned()])
                    .filter(|_| name == "[")
                    .unwrap_or(arguments),
            )),
            _ if matches!(
                name,
                "shopt" | "setopt" | "unsetopt" | "alias" | "mapfile" | "readarray" | "getopts"
            ) && self.control.effects_ahead() =>
            {
                Err(Stop::GaveUp(GiveUpReason::UnmodelledConstruct))
            }
            _ => return None,
        })
    }

    /// Prints where a program is. Its folder is not known, but `$(which tool)` still runs that tool.
    fn which(&mut self, name: &str, arguments: &[String], io: &Io) -> Flow {
        let flags = Flags::parse(arguments, []);
        let prints_path =
            flags.only(["-v", "-p", "-P"]) && (name != "type" || !flags.flags.is_empty());
        let ([program], true) = (&flags.operands[..], prints_path) else {
            return self.unknown_output(io).map(|()| ExitStatus::Unknown);
        };
        let mut status = ExitStatus::Unknown;
        if self.control.is_tested() && !self.decide(&mut status) {
            return Ok(status);
        }
        let path = Stream::sure(format!("{HOLE}/bin/{program}\n"));
        self.write(&io.output, path).map(|()| status)
    }

    fn change_folder(&mut self, name: &str, arguments: &[String], io: &Io) -> Flow {
        let word = Flags::parse(arguments, [])
            .operands
            .into_iter()
            .next()
            .unwrap_or_else(|| self.variable("HOME").text);
        let goes_back = name == "popd" || word == "-";
        let back = || {
            self.scope
                .previous_folders
                .last()
                .cloned()
                .unwrap_or_else(|| AbsPath::new(&HOLE.to_string()))
        };
        let target = if goes_back { back() } else { self.path(&word) };
        let is_folder = if target.contains([HOLE, UNLISTED_FILES]) {
            None
        } else {
            self.world.is_folder(&self.world.follow_links(&target))
        };
        let complaint = Complaint::own_if(self.errors().has_error_about(&word));
        if is_folder == Some(false)
            || (is_folder.is_none() && !self.did_run(Prospect::MayFail, complaint, io))
        {
            return self
                .write(&io.errors, Stream::hole())
                .map(|()| ExitStatus::Failed);
        }
        if is_folder.is_none()
            && !target.contains([HOLE, UNLISTED_FILES])
            && !self.control.is_unsure()
            && self.control.effects_ahead()
        {
            self.world.make_folder(&target, FolderAge::MayHaveExisted);
        }
        let left = std::mem::replace(&mut self.scope.cwd, target);
        match name {
            "popd" => drop(self.scope.previous_folders.pop()),
            "cd" if self.record.text.contains("popd") => {}
            _ => self.scope.previous_folders.push(left.clone()),
        }
        let old = self.spelled(&left);
        self.assign("OLDPWD", old);
        if name != "cd" || goes_back {
            self.write(&io.output, Stream::hole())?;
        }
        Ok(OK)
    }

    fn set(&mut self, arguments: &[String]) -> Flow {
        let mut words = arguments.iter();
        while let Some(word) = words.next() {
            if word == "--" || !word.starts_with(['-', '+']) {
                self.scope.arguments.truncate(1);
                self.scope.arguments.extend(
                    (word != "--")
                        .then_some(word)
                        .into_iter()
                        .chain(words)
                        .map(Value::sure),
                );
                break;
            }
            let option = if word.ends_with('o') {
                words.next().map_or("", String::as_str)
            } else {
                ""
            };
            if word.contains(['C', 'f']) || matches!(option, "noclobber" | "noglob") {
                return Err(Stop::GaveUp(GiveUpReason::UnmodelledOption));
            }
            let on = word.starts_with('-');
            self.scope.exit_on_error = if word.contains('e') || option == "errexit" {
                on && !self.scope.ignores_errexit
            } else {
                self.scope.exit_on_error
            };
            self.scope.pipefail = if option == "pipefail" {
                on
            } else {
                self.scope.pipefail
            };
        }
        Ok(OK)
    }

    fn read(&mut self, arguments: &[String], io: &Io) -> ExitStatus {
        let flags = Flags::parse(arguments, ["-d", "-a", "-n", "-p", "-t", "-u"]);
        let names = if flags.operands.is_empty() {
            vec![flags.value("-a").unwrap_or("REPLY").to_owned()]
        } else {
            flags.operands.clone()
        };
        let mut input = io.input.borrow_mut();
        let end = flags
            .value("-d")
            .map_or(b'\n', |end| end.bytes().next().unwrap_or(0));
        let length = memchr::memchr(end, &input.bytes);
        let line = Stream {
            bytes: input.bytes[..length.unwrap_or(input.bytes.len())].to_vec(),
            doubt: input.doubt.clone(),
        }
        .into_value();
        let separators = self.variable("IFS").text;
        let is_plain = flags.only(["-r", "-d"])
            && !is_marked(&separators)
            && (flags.has("-r") || !line.text.ends_with('\\'));
        if !is_plain || line.doubt.is_some() || line.text.contains(HOLE) {
            names
                .iter()
                .for_each(|name| self.assign(name, Value::hole()));
            *input = Stream::hole();
            return ExitStatus::Unknown;
        }
        let taken = length.map_or(input.bytes.len(), |length| length + 1);
        input.bytes.drain(..taken);
        let fields = split_line(
            &line.text,
            if flags.operands.is_empty() {
                ""
            } else {
                &separators
            },
            names.len(),
            if flags.has("-r") {
                Backslash::Literal
            } else {
                Backslash::Escapes
            },
        );
        names
            .iter()
            .zip(fields)
            .for_each(|(name, field)| self.assign(name, field));
        ExitStatus::of(length.is_some())
    }

    fn echo(&mut self, arguments: &[String], io: &Io) -> Flow {
        let options = arguments
            .iter()
            .take_while(|word| pattern!("^-[neE]+$").is_match(word))
            .count();
        let (letters, mut text) = (
            arguments[..options].concat(),
            arguments[options..].join(" "),
        );
        let is_kept = io.output.is_kept() && self.control.effects_ahead();
        // `sh` is dash on some systems and bash on others, and their `echo` differ.
        let is_unportable =
            self.scope.dialect == Dialect::Sh && (options > 0 || text.contains('\\'));
        if is_unportable {
            let doubt = Some(self.new_doubt(CommandProblem::UnportableEcho));
            self.write(
                &io.output,
                Stream {
                    bytes: Vec::new(),
                    doubt,
                },
            )?;
        }
        let escapes = |shell: &mut Self| {
            letters.rfind('e').map_or_else(
                || !letters.contains('E') && (is_unportable || shell.is_zsh()),
                |at| !letters[at..].contains('E'),
            )
        };
        if (is_unportable || text.contains('\\')) && !is_kept {
            return self.write(&io.output, Stream::hole()).map(|()| OK);
        }
        let interprets = text.contains('\\') && escapes(self);
        text.extend((!letters.contains('n')).then_some('\n'));
        if interprets {
            return self.printf(&["%b".to_owned(), text], io);
        }
        self.print(&io.output, Stream::sure(text)).map(|()| OK)
    }

    fn printf(&mut self, arguments: &[String], io: &Io) -> Flow {
        if let [flag, name, rest @ ..] = arguments
            && flag == "-v"
        {
            let (captured, buffer) = io.captured();
            let status = self.printf(rest, &captured)?;
            self.assign(name, buffer.take().into_value());
            return Ok(status);
        }
        let format = arguments
            .iter()
            .find(|word| *word != "--")
            .map_or("", String::as_str);
        let escaped = if format.contains("%b") {
            arguments.join(" ")
        } else {
            format.to_owned()
        };
        // bashkit drops NULs and mistakes bytes for characters; `%(…)T` is the clock; a width needs
        // the real text.
        let is_unknowable = pattern!(r"\\(?:0|x0|x[89a-fA-F]|[23][0-7][0-7]|[cuUE'?])|%\(|%q")
            .is_match(&escaped.replace(r"\\", "_"))
            || (arguments.iter().any(|word| !word.is_ascii())
                && pattern!(r"%[^s%b]").is_match(format));
        let printed = (self.control.effects_ahead() && !is_unknowable)
            .then(|| sandbox::filter("printf", arguments, &[], self.budget.allowance()))
            .flatten();
        match printed {
            Some(output) => self.print(&io.output, Stream::sure(output)).map(|()| OK),
            None => self
                .write(&io.output, Stream::hole())
                .map(|()| ExitStatus::Unknown),
        }
    }
}

/// A line as `read` shares it among `count` variables. The last one takes the rest.
fn split_line(line: &str, separators: &str, count: usize, backslash: Backslash) -> Vec<Value> {
    let tokens = if backslash == Backslash::Literal {
        pattern!("(?s).")
    } else {
        pattern!(r"(?s)\\?.")
    };
    let tokens: Vec<&str> = tokens.find_iter(line).map(|token| token.as_str()).collect();
    let separates = |token: &&str| token.chars().count() == 1 && separators.contains(*token);
    let is_blank = |token: &&str| separates(token) && matches!(*token, " " | "\t" | "\n");
    let blanks = |tokens: &[&str]| tokens.iter().take_while(|token| is_blank(token)).count();
    let mut rest = &tokens[blanks(&tokens)..];
    rest = &rest[..rest.len()
        - rest
            .iter()
            .rev()
            .take_while(|token| is_blank(token))
            .count()];
    let field = |index: usize| {
        let is_last = index + 1 == count;
        // Shells differ on whether the last variable keeps a final separator.
        if is_last
            && rest
                .last()
                .is_some_and(|last| separates(last) || last.ends_with(' ') && last.len() > 1)
        {
            return Value::hole();
        }
        let (own, after) = rest.split_at(
            rest.iter()
                .position(separates)
                .filter(|_| !is_last)
                .unwrap_or(rest.len()),
        );
        rest = &after[blanks(after)..];
        rest = &rest[usize::from(rest.first().is_some_and(separates))..];
        rest = &rest[blanks(rest)..];
        Value::sure(
            own.iter()
                .filter_map(|token| token.chars().last())
                .collect::<String>(),
        )
    };
    (0..count).map(field).collect()
}
