//! Calls of other programs and of scripts from PowerShell.

use super::Interpreter;
use super::arguments::{Argument, Bound};
use super::content::lines_of;
use super::expressions::{joined, unknown};
use crate::base::text::pattern;
use crate::facts::Edition;
use crate::facts::reason::CommandProblem;
use crate::model::tree::HOLE;
use crate::shell::dispatch::program_name;
use crate::shell::state::{ExitStatus, Flow, OK, Value};
use crate::shell::streams::{Io, Sink, Stream};

impl Interpreter<'_, '_> {
    pub(super) fn program(
        &mut self,
        name: &str,
        arguments: Vec<Argument>,
        input: Option<Vec<Value>>,
        io: &Io,
    ) -> Flow<Vec<Value>> {
        let name = name.replace('\\', "/");
        if self.was_not_found(&name) {
            self.state.status = ExitStatus::Failed;
            return Ok(Vec::new());
        }
        let name = pattern!(r"(?i)\.(?:cmd|exe)$").replace(&name, "");
        let mut values = vec![Value::sure(name)];
        for argument in arguments {
            values.extend(self.words_of(argument)?);
        }
        let input = self.as_lines(input.unwrap_or_default());
        // Windows PowerShell drops empty arguments and inner quotes, and may not send UTF-8.
        let is_mangled = |value: &Value| value.text.is_empty() || value.text.contains('"');
        let may_differ = self.state.edition != Edition::Core
            && (values.iter().any(is_mangled) || !input.text.is_ascii());
        let is_unsure = may_differ || values.iter().any(|value| value.doubt.is_some());
        let words: Vec<String> = values.into_iter().map(|value| value.text).collect();
        let io = io.with_input(input.into());
        if is_unsure {
            return self.uncertainly(|inner| inner.run_words(&words, &io));
        }
        self.run_words(&words, &io)
    }

    fn was_not_found(&self, name: &str) -> bool {
        let output = &self.shell.record.output;
        output.contains(&format!("The term '{name}' is not recognized"))
    }

    fn words_of(&mut self, argument: Argument) -> Flow<Vec<Value>> {
        Ok(match argument {
            Argument::Name(word) => vec![Value::sure(word)],
            // On Windows, it is left to each program to expand a pattern.
            Argument::Bare(word) if !self.is_on_windows() && word.text.contains(['*', '?']) => {
                self.shell.expand_glob(word.clone(), &word.text)?
            }
            // A program gets a number just as it was written.
            Argument::Bare(word) => vec![Value::sure(word.text)],
            Argument::Joined(items) => vec![joined(items, ",")],
            Argument::Value(data) => data.into_items(),
            Argument::Block(_) => unknown(),
        })
    }

    fn run_words(&mut self, words: &[String], io: &Io) -> Flow<Vec<Value>> {
        let name = program_name(&words[0]).to_lowercase();
        let is_switch = |word: &&String| pattern!(r"^/[\w:]+$").is_match(word);
        let operands: Vec<&String> = words[1..].iter().filter(|word| !is_switch(word)).collect();
        match name.as_str() {
            _ if name.contains(HOLE) => self.doubt_everything(),
            _ if name.ends_with(".ps1") && self.run_script_file(&words[0])? => {}
            "robocopy" | "xcopy" => {
                let moves = words
                    .iter()
                    .any(|word| word.to_lowercase().starts_with("/mov"));
                let changed = operands
                    .iter()
                    .take(2)
                    .skip(usize::from(!moves && operands.len() > 1));
                changed.for_each(|path| self.doubt_path(path));
            }
            "cmd" => self.run_in_cmd(&words[1..], io)?,
            // These are Windows' own programs, and not the Unix ones.
            "find" | "findstr" | "where" | "timeout" if self.is_on_windows() => {}
            _ => return self.run_modelled(words, io),
        }
        self.state.status = ExitStatus::Unknown;
        self.state.program_status = Some(ExitStatus::Unknown);
        Ok(unknown())
    }

    fn run_modelled(&mut self, words: &[String], io: &Io) -> Flow<Vec<Value>> {
        let (mut captured, buffer) = io.captured();
        let is_merged = matches!(io.errors, Sink::Buffer(_));
        if is_merged {
            captured.errors = captured.output.clone();
        }
        let io = if self.state.is_capturing {
            &captured
        } else {
            io
        };
        let mut words = words.to_vec();
        // Git takes a backslash in a path for a separator on Windows.
        if self.is_on_windows()
            && program_name(&words[0]) == "git"
            && !words.iter().any(|word| word == "commit")
        {
            words
                .iter_mut()
                .for_each(|word| *word = word.replace('\\', "/"));
        }
        let status = self.shell.as_condition(|shell| shell.run(&words, io))?;
        self.state.program_status = Some(status);
        // Windows PowerShell counts any line on a redirected standard error as a failure.
        let is_redirected = pattern!(r"2>").is_match(&self.shell.record.text);
        let may_differ = status == OK && is_redirected && self.state.edition != Edition::Core;
        self.state.status = if may_differ {
            ExitStatus::Unknown
        } else {
            status
        };
        let output: Stream = buffer.take();
        let mut output = output.into_value();
        // The output is decoded as lines, except where a late PowerShell 7 passes its bytes on.
        let is_plain =
            output.text.is_ascii() && !output.text.contains('\r') && output.text.ends_with('\n');
        if !output.text.is_empty() && (!is_plain || self.is_on_windows()) {
            output
                .doubt
                .get_or_insert_with(|| self.shell.new_doubt(CommandProblem::UnportableEncoding));
        }
        Ok(lines_of(&output))
    }

    /// False if the script's text is not known.
    fn run_script_file(&mut self, path: &str) -> Flow<bool> {
        let entry = self.shell.entry(&self.shell.file(path));
        let Some(bytes) = entry.bytes() else {
            return Ok(false);
        };
        let text = crate::sources::text_view::shown(bytes);
        match super::syntax::parse(&text) {
            Some(script) => drop(self.call_script(&script)?),
            None => self.doubt_everything(),
        }
        Ok(true)
    }

    /// The language of `cmd /c` is not modelled, beyond one plain call of a program.
    fn run_in_cmd(&mut self, arguments: &[String], io: &Io) -> Flow<()> {
        let line = arguments.join(" ").replace("2>&1", "");
        let line = pattern!(r"^(?:/\w )+").replace(&line, "");
        let words: Vec<String> = line
            .split_whitespace()
            .map(|word| word.replace('\\', "/"))
            .collect();
        let writes = pattern!(r"(?i)^(?:del|erase|rd|rmdir|copy|move|ren|rename|mklink) ");
        if line.contains(['&', '|', '>', '%', '"', '(']) {
            self.doubt_everything();
        } else if writes.is_match(&line) {
            words[1..].iter().for_each(|path| self.doubt_path(path));
        } else if !words.is_empty() && !words[0].eq_ignore_ascii_case("cmd") {
            self.uncertainly(|inner| inner.run_words(&words, io))?;
        }
        Ok(())
    }

    pub(super) fn start_process(&mut self, bound: &Bound) -> Flow<Vec<Value>> {
        let line = [bound.text("filepath"), bound.text("argumentlist")];
        let line = joined(line.into_iter().flatten().collect(), " ").text;
        let words: Vec<String> = line
            .split_whitespace()
            .map(|word| word.trim_matches('"').replace('\\', "/"))
            .collect();
        let (before, io) = (self.shell.world.clone(), self.state.io.clone());
        let outputs = [
            bound.text("redirectstandardoutput"),
            bound.text("redirectstandarderror"),
        ];
        outputs
            .iter()
            .flatten()
            .for_each(|path| self.doubt_path(&path.text));
        let outer = self.shell.scope.cwd.clone();
        if let Some(folder) = bound.text("workingdirectory") {
            self.shell.scope.cwd = self.shell.path(&folder.text);
        }
        if !words.is_empty() {
            self.uncertainly(|inner| inner.run_words(&words, &io))?;
        }
        self.shell.scope.cwd = outer;
        if !bound.has("wait") {
            self.shell.world.note_job(&before);
        }
        Ok(unknown())
    }
}
