//! The terminal: results on standard output, everything else on standard error.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};

use super::wording::{screen_width, wrapped};
use crate::api;
use crate::base::masked_json::write_masked;
use crate::base::progress::{Progress, Stage};
use crate::base::secrets::mask_tokens;
use crate::base::text::escape_control_chars;
use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

/// The `schema` of every `--json` document. Fields are added under the same number.
const SCHEMA: u32 = 1;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const DOUBT: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const COMMAND: Style = AnsiColor::Cyan.on_default();

/// Control characters are escaped and credentials masked here, so no caller can forget to do it.
///
/// Printing never fails: a closed pipe must not stop a recovery halfway, or change its exit code.
pub struct Ui {
    pub json: bool,
    colour: bool,
    failure: Option<io::Error>,
    /// Credentials that the user typed into prompts, which no pattern could recognise.
    prompt_secrets: BTreeSet<String>,
}

impl Ui {
    pub(super) fn new(json: bool) -> Self {
        let colour = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
        Self {
            json,
            colour,
            failure: None,
            prompt_secrets: BTreeSet::new(),
        }
    }

    /// Masks these too, in all that is printed from now on.
    pub fn hide(&mut self, prompt_secrets: &BTreeSet<String>) {
        self.prompt_secrets.extend(prompt_secrets.iter().cloned());
    }

    pub fn line(&mut self, text: impl Display) {
        self.styled(&[(PLAIN, &text.to_string())]);
    }

    /// One line made of differently styled parts. A sentence that is too wide for the terminal is
    /// broken between words. Commands and indented rows never are.
    pub fn styled(&mut self, parts: &[(Style, &str)]) {
        let lines = match parts {
            [(style, text)]
                if *style != COMMAND && !text.starts_with(' ') && io::stdout().is_terminal() =>
            {
                let lines = wrapped(&mask_tokens(text, &self.prompt_secrets), screen_width());
                lines
                    .iter()
                    .map(|line| self.render_content(&[(*style, line)]))
                    .collect()
            }
            _ => vec![self.render(parts)],
        };
        self.rendered(&lines);
    }

    /// Prints lines that `render` made.
    pub fn rendered(&mut self, lines: &[String]) {
        for line in lines {
            let written = writeln!(anstream::AutoStream::always(io::stdout()), "{line}");
            self.remember(written);
        }
    }

    /// Prose, wrapped to the terminal.
    pub fn paragraph(&mut self, text: &str) {
        for line in wrapped(text, screen_width()) {
            self.line(line);
        }
    }

    /// Whether a person is there to see a question and answer it.
    pub fn can_ask(&self) -> bool {
        !self.json && io::stdin().is_terminal() && io::stdout().is_terminal()
    }

    /// Asks a question. Only a yes counts, so Enter alone and the end of input mean no.
    pub fn confirm(&mut self, question: &str) -> bool {
        let prompt = self.render(&[(BOLD, question), (PLAIN, " [y/N] ")]);
        let mut out = anstream::AutoStream::always(io::stdout());
        let mut answer = String::new();
        let asked = write!(out, "\n{prompt}").and_then(|()| out.flush());
        asked.is_ok()
            && io::stdin().read_line(&mut answer).is_ok()
            && ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
    }

    /// The line that `styled` would print, without its newline.
    pub fn render(&self, parts: &[(Style, &str)]) -> String {
        let masked = |(style, text): &(Style, &str)| {
            self.render_content(&[(*style, &mask_tokens(text, &self.prompt_secrets))])
        };
        parts.iter().map(masked).collect()
    }

    /// Like `render`, for a line of a file that the user asked to see. Nothing is masked.
    pub fn render_content(&self, parts: &[(Style, &str)]) -> String {
        let mut line = String::new();
        for (style, text) in parts {
            let style = if self.colour { *style } else { PLAIN };
            // Tabs are safe, and diffs need them.
            let text: Vec<_> = text.split('\t').map(escape_control_chars).collect();
            line += &format!("{style}{}{style:#}", text.join("\t"));
        }
        line
    }

    /// An indented command, ready to paste.
    pub fn command(&mut self, command: &str) {
        self.styled(&[(PLAIN, "  "), (COMMAND, command)]);
    }

    /// Exact bytes when piped; on a terminal, text with its control characters escaped.
    pub fn bytes(&mut self, bytes: &[u8]) {
        if io::stdout().is_terminal() {
            String::from_utf8_lossy(bytes)
                .lines()
                .for_each(|line| self.rendered(&[self.render_content(&[(PLAIN, line)])]));
        } else {
            let written = io::stdout().write_all(bytes);
            self.remember(written);
        }
    }

    /// The `--json` document: `result`'s fields after `schema`.
    pub fn document(&mut self, result: &impl Serialize) -> Result<()> {
        #[derive(Serialize)]
        struct Document<'a, T> {
            schema: u32,
            #[serde(flatten)]
            result: &'a T,
        }
        let document = Document {
            schema: SCHEMA,
            result,
        };
        // It is streamed, so a path that is not UTF-8 must fail before half of it is printed.
        serde_json::to_writer(io::sink(), &document)?;
        let mut out = io::BufWriter::new(io::stdout().lock());
        let written = write_masked(&mut out, &document, &self.prompt_secrets);
        let written = written
            .and_then(|()| writeln!(out))
            .and_then(|()| out.flush());
        self.remember(written);
        Ok(())
    }

    pub fn warn(&mut self, text: impl Display) {
        label(
            DOUBT.bold(),
            "warning",
            &mask_tokens(&text.to_string(), &self.prompt_secrets),
        );
    }

    pub fn error(&mut self, error: &anyhow::Error) {
        let error = api::Error::of(error);
        let (message, hint) = (error.message(), error.hint());
        label(
            BAD.bold(),
            "error",
            &mask_tokens(message, &self.prompt_secrets),
        );
        hint.inspect(|hint| {
            label(
                COMMAND.bold(),
                "hint",
                &mask_tokens(hint, &self.prompt_secrets),
            )
        });
        if self.json {
            let _ = self.document(&serde_json::json!({ "error": message, "hint": hint }));
        }
    }

    /// A bar of bytes, drawn only when standard error is a terminal.
    pub fn progress(&self, what: &'static str) -> Bar {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}");
        let bar = ProgressBar::new(0)
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
            .with_message(what)
            .with_finish(indicatif::ProgressFinish::AndClear);
        Bar(bar)
    }

    /// Fails if output was lost to anything but a closed pipe.
    pub fn finish(&mut self) -> Result<()> {
        let flushed = io::stdout().flush();
        self.remember(flushed);
        self.failure
            .take()
            .map_or(Ok(()), Err)
            .context("cannot write to standard output")
    }

    fn remember(&mut self, written: io::Result<()>) {
        if let Err(error) = written
            && error.kind() != ErrorKind::BrokenPipe
        {
            self.failure.get_or_insert(error);
        }
    }
}

/// Shows the library's progress, and clears itself when it is dropped.
pub struct Bar(ProgressBar);

impl Progress for Bar {
    fn start(&self, _stage: Stage, total: u64) {
        self.0.set_position(0);
        self.0.set_length(total);
    }

    fn advance(&self, amount: u64) {
        self.0.inc(amount);
    }
}

fn label(style: Style, name: &str, text: &str) {
    let lines: Vec<_> = text.lines().map(escape_control_chars).collect();
    let _ = writeln!(
        anstream::stderr(),
        "{style}{name}:{style:#} {}",
        lines.join("\n  ")
    );
}
