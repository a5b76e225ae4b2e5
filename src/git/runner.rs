//! The one door to the `git` program.

use std::ffi::OsStr;
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};

use anyhow::{Result, bail};

use crate::error::hinted;

/// A git command that runs no hook or fsmonitor, takes no optional lock and never fetches.
///
/// Filters are the caller's care: they run in commands that read or write the work tree.
pub struct Git {
    command: Command,
    input: Vec<u8>,
}

impl Git {
    pub fn at(directory: &Path) -> Self {
        let mut command = Command::new("git");
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"GIT_")) {
            command.env_remove(name);
        }
        command.envs([
            ("LC_ALL", "C"),
            ("GIT_OPTIONAL_LOCKS", "0"),
            ("GIT_NO_LAZY_FETCH", "1"),
            ("GIT_ALLOW_PROTOCOL", "none"),
            ("GIT_NO_REPLACE_OBJECTS", "1"),
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_LITERAL_PATHSPECS", "1"),
        ]);
        command.arg("-C").arg(directory).args(["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"]);
        Self { command, input: Vec::new() }
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.arg(argument);
        self
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = bytes.into();
        self
    }

    /// Standard output. A failure carries git's own message.
    pub fn run(self) -> Result<Vec<u8>> {
        let output = self.output()?;
        if !output.status.success() {
            bail!("git: {}", String::from_utf8_lossy(&output.stderr).trim());
        }
        Ok(output.stdout)
    }

    /// Standard output as text, without its final newline.
    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run()?).trim_end_matches('\n').to_owned())
    }

    /// Fails only when git cannot be started.
    pub fn output(mut self) -> Result<Output> {
        let started = self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = started.map_err(|error| match error.kind() {
            ErrorKind::NotFound => hinted("git is not installed", "install git, or put it on PATH"),
            _ => anyhow::Error::new(error).context("cannot start git"),
        })?;
        let stdin = child.stdin.take();
        // Written from another thread, or a git that answers as it reads would block on a full pipe.
        std::thread::scope(|scope| {
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(&self.input)));
            Ok(child.wait_with_output()?)
        })
    }
}
