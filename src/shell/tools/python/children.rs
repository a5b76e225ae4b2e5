//! Interprets the commands that a script starts through `subprocess` or `os.system`.

use std::sync::Arc;

use serde::Deserialize;

use crate::base::text::{hex, shell_word};
use crate::model::entry::Doubt;
use crate::model::tree::HOLE;
use crate::shell::context::LauncherContext;
use crate::shell::state::{ExitStatus, Flow, GUESS, OK, UNLISTED_FILES};
use crate::shell::streams::{Io, Shared, Sink, Stream};

/// A call, as children.py describes it.
#[derive(Deserialize)]
pub struct Request {
    command: CommandLine,
    folder: String,
    input: Option<String>,
    output: Destination,
    errors: Destination,
    /// A failure raises an exception.
    check: bool,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum CommandLine {
    ShellCode(String),
    Words(Vec<String>),
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Destination {
    Inherited,
    Captured,
    Discarded,
    Output,
}

/// What the script's children leave open, over one run of it.
#[derive(Default)]
pub struct Children {
    /// A child printed to the script's own output, in an order that depends on buffering.
    pub printed: bool,
    pub listed_in_part: bool,
    pub doubt: Option<Arc<Doubt>>,
}

impl Children {
    /// Runs one command. The answer holds its status, output and errors, each as `?` if it is not
    /// known, and the last two in hexadecimal.
    pub fn run(
        &mut self,
        context: &mut impl LauncherContext,
        request: &Request,
        io: &Io,
    ) -> Flow<String> {
        let code = match &request.command {
            CommandLine::ShellCode(code) => code.clone(),
            CommandLine::Words(words) => words
                .iter()
                .map(|word| shell_word(word))
                .collect::<Vec<_>>()
                .join(" "),
        };
        let (output, errors) = (Shared::default(), Shared::default());
        let child_io = Io {
            output: Sink::Buffer(output.clone()),
            errors: match request.errors {
                Destination::Inherited => io.errors.clone(),
                Destination::Captured => Sink::Buffer(errors.clone()),
                Destination::Discarded => Sink::Null,
                Destination::Output => Sink::Buffer(output.clone()),
            },
            ..io.with_input(Stream::sure(request.input.clone().unwrap_or_default()))
        };
        let folder = context.path(&request.folder);
        let mut status = context.run_recipe(&[code], &folder, &child_io)?;
        if status == ExitStatus::Unknown
            && request.check
            && context.errors().shows_errors(io)
            && !context.record().output.contains("CalledProcessError")
        {
            status = OK;
        }
        let status = match status {
            ExitStatus::Code(code) => code.to_string(),
            ExitStatus::Failed | ExitStatus::Unknown => "?".to_owned(),
        };
        let output = output.take();
        self.printed |= request.output == Destination::Inherited && !output.bytes.is_empty();
        let output = match request.output {
            Destination::Captured => self.best_guess(context, output),
            _ => String::new(),
        };
        let errors = if errors.borrow().bytes.is_empty() {
            ""
        } else {
            "?"
        };
        Ok(format!("{status} {output} {errors}"))
    }

    /// Python cannot carry marks, so a list of files that is known in part loses its marked names.
    fn best_guess(&mut self, context: &impl LauncherContext, output: Stream) -> String {
        self.doubt = self.doubt.take().or(output.doubt.clone());
        if !output.is_marked() {
            return hex(&output.bytes);
        }
        let mut kept = String::new();
        for line in String::from_utf8_lossy(&output.bytes).split_inclusive(['\n', '\0']) {
            let name = line.trim_end_matches(['\n', '\0']);
            let bare = name.trim_end_matches([GUESS, HOLE]);
            if name.contains(UNLISTED_FILES) {
                self.listed_in_part = true;
            } else if !name.contains([GUESS, HOLE]) {
                kept += line;
            } else if !bare.is_empty() && context.entry(&context.file(bare)).exists() {
                match context.entry(&context.file(bare)).doubt {
                    Some(doubt) => self.doubt = self.doubt.take().or(Some(doubt)),
                    None => self.listed_in_part = true,
                }
                if name.contains(GUESS) {
                    kept += &line.replace([GUESS, HOLE], "");
                }
            } else {
                return "?".to_owned();
            }
        }
        hex(kept.as_bytes())
    }
}
