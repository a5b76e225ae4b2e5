//! The only place that starts the `git` program.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Output, Stdio};
use std::sync::OnceLock;

use anyhow::{Result, bail};

use crate::base::error::hinted;

/// A git command that runs no hook or fsmonitor, takes no optional lock and never fetches.
///
/// It does not turn off filters, which git runs in commands that read or write the work tree.
pub struct Git {
    command: Command,
    input: Vec<u8>,
}

impl Git {
    pub fn at(directory: &Path) -> Self {
        let mut command = Command::new("git");
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"GIT_"))
        {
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
        // Git for Windows rejects the `\\?\` form of a path.
        command.arg("-C").arg(dunce::simplified(directory)).args([
            "-c",
            "core.fsmonitor=false",
            "-c",
            "core.hooksPath=/dev/null",
        ]);
        Self {
            command,
            input: Vec::new(),
        }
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
        self.command.env(name, dunce::simplified(Path::new(&value)));
        self
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = bytes.into();
        self
    }

    /// Reads no system or user configuration, so that no filter or alias of theirs applies.
    pub(crate) fn isolated(self) -> Self {
        self.env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_ATTR_NOSYSTEM", "1")
            .args(["-c", "core.attributesFile=/dev/null"])
    }

    /// Standard output. A failure carries git's own message.
    pub fn run(self) -> Result<Vec<u8>> {
        succeeded(self.output()?)
    }

    /// Standard output as text, without its final newline.
    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run()?)
            .trim_end_matches('\n')
            .to_owned())
    }

    /// Like `run`, with a file of any size as standard input.
    pub(crate) fn run_on(mut self, file: File) -> Result<Vec<u8>> {
        succeeded(self.start(file.into())?.wait_with_output()?)
    }

    /// Hands standard output to `consume` as it comes. `consume` must read it to its end, or fail.
    pub(crate) fn stream<T>(
        mut self,
        consume: impl FnOnce(&mut dyn Read) -> Result<T>,
    ) -> Result<T> {
        let mut child = self.start(Stdio::piped())?;
        let (stdin, stdout, stderr) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (consumed, stderr) = std::thread::scope(|scope| {
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(&self.input)));
            let errors = scope.spawn(|| {
                let mut text = Vec::new();
                stderr.map(|mut stderr| stderr.read_to_end(&mut text));
                text
            });
            // Closing the pipe afterwards ends a git that still has more to say.
            let consumed = match stdout {
                Some(mut stdout) => consume(&mut stdout),
                None => consume(&mut io::empty()),
            };
            (consumed, errors.join().unwrap_or_default())
        });
        let status = child.wait()?;
        let consumed = consumed?;
        succeeded(Output {
            status,
            stdout: Vec::new(),
            stderr,
        })?;
        Ok(consumed)
    }

    /// Fails only when git cannot be started.
    pub fn output(mut self) -> Result<Output> {
        let mut child = self.start(Stdio::piped())?;
        let stdin = child.stdin.take();
        // Written from another thread, or a git that answers as it reads would block on a full
        // pipe.
        std::thread::scope(|scope| {
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(&self.input)));
            Ok(child.wait_with_output()?)
        })
    }

    /// Starts a git that answers each line it is given, for as long as the caller keeps it.
    pub(super) fn spawn_interactive(mut self) -> io::Result<Child> {
        self.command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
    }

    fn start(&mut self, stdin: Stdio) -> Result<Child> {
        let started = self
            .command
            .stdin(stdin)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn();
        started.map_err(|error| match error.kind() {
            ErrorKind::NotFound => hinted("git is not installed", "install git, or put it on PATH"),
            _ => anyhow::Error::new(error).context("cannot start git"),
        })
    }
}

/// The major and minor numbers of a release of git.
pub type GitVersion = (u32, u32);

/// Ubuntu 22.04 has this one.
const OLDEST_SUPPORTED: GitVersion = (2, 34);

/// The release of the `git` on PATH. Fails if there is none, or it is too old.
pub fn supported_version() -> Result<GitVersion> {
    static VERSION: OnceLock<GitVersion> = OnceLock::new();
    if let Some(version) = VERSION.get() {
        return Ok(*version);
    }
    let said = Git::at(Path::new(".")).arg("--version").text()?;
    let mut numbers = said.split([' ', '.']).filter_map(|word| word.parse().ok());
    // A wrapper that words its version otherwise is taken to be recent.
    let version = numbers.next().zip(numbers.next()).unwrap_or((u32::MAX, 0));
    if version < OLDEST_SUPPORTED {
        let (major, minor) = OLDEST_SUPPORTED;
        return Err(hinted(
            format!("{said} is too old: ccrecover needs git {major}.{minor} or newer"),
            "install a newer git, and put it first on PATH",
        ));
    }
    Ok(*VERSION.get_or_init(|| version))
}

fn succeeded(output: Output) -> Result<Vec<u8>> {
    if !output.status.success() {
        match String::from_utf8_lossy(&output.stderr).trim() {
            "" => bail!("git: {}", output.status),
            message => bail!("git: {message}"),
        }
    }
    Ok(output.stdout)
}
