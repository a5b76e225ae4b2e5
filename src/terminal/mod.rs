//! Opens a tab in each kind of terminal.

mod drivers;

use std::io::{ErrorKind, Read, Seek};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fmt, thread};

use anyhow::{Result, anyhow, bail};
use clap::ValueEnum;

use crate::base::text::{one_line, pattern};
use crate::base::writer::{Writer, mode};

/// How long to wait for the last command. It may never exit: some terminals stay in the foreground,
/// and macOS may be asking for permission.
const LAUNCH_WAIT: Duration = Duration::from_secs(3);
/// How long to wait for a command that has a fallback. It only sends a request to a running
/// terminal, which may be slow to refuse on a busy machine.
const REQUEST_WAIT: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Terminal {
    Tmux,
    Zellij,
    Kitty,
    Wezterm,
    Ghostty,
    #[value(alias = "iterm")]
    Iterm2,
    #[value(name = "terminal-app", alias = "terminal")]
    Apple,
    #[value(name = "gnome-terminal")]
    Gnome,
    Konsole,
    #[value(name = "windows-terminal", alias = "wt")]
    Windows,
}

impl fmt::Display for Terminal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_possible_value()
            .map_or(Ok(()), |value| formatter.write_str(value.get_name()))
    }
}

pub(crate) struct Tab<'a> {
    pub name: &'a str,
    /// Only a convenience: `command` changes to it in any case.
    pub directory: &'a str,
    pub command: &'a [String],
    /// A private folder for any file that the driver needs.
    pub scratch: &'a Path,
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

impl Terminal {
    pub fn detect() -> Option<Self> {
        Self::from_variables(variable)
    }

    /// Multiplexers come first, since the outer terminal's variables leak into them. `TERM_PROGRAM`
    /// comes next: a terminal started from another inherits that one's other variables.
    fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let first_set = |marks: &[(&str, Self)]| {
            marks
                .iter()
                .find(|(name, _)| variable(name).is_some())
                .map(|mark| mark.1)
        };
        let program = || match variable("TERM_PROGRAM")?.as_str() {
            "WezTerm" => Some(Self::Wezterm),
            "ghostty" => Some(Self::Ghostty),
            "iTerm.app" => Some(Self::Iterm2),
            "Apple_Terminal" => Some(Self::Apple),
            _ => None,
        };
        let kitty = || (variable("TERM")? == "xterm-kitty").then_some(Self::Kitty);
        first_set(&[("TMUX", Self::Tmux), ("ZELLIJ", Self::Zellij)])
            .or_else(kitty)
            .or_else(program)
            .or_else(|| {
                first_set(&[
                    ("KITTY_WINDOW_ID", Self::Kitty),
                    ("WEZTERM_PANE", Self::Wezterm),
                    ("GNOME_TERMINAL_SCREEN", Self::Gnome),
                    ("KONSOLE_VERSION", Self::Konsole),
                    ("WT_SESSION", Self::Windows),
                ])
            })
    }

    /// Tries each of the driver's commands until one succeeds.
    pub(crate) fn open(self, tab: &Tab<'_>) -> Result<()> {
        let host = drivers::Host {
            macos: cfg!(target_os = "macos"),
            wsl: variable("WSL_DISTRO_NAME"),
            ghostty: (self == Self::Ghostty).then(ghostty_version).flatten(),
        };
        if self == Self::Zellij {
            Writer::open(tab.scratch)?.write(
                drivers::LAYOUT,
                drivers::layout(tab).as_bytes(),
                mode::PRIVATE,
            )?;
        }
        let mut failure = anyhow!("{self} has no way to open a tab");
        let commands = drivers::commands(self, tab, &host);
        for (tried, command) in (1..).zip(&commands) {
            match launch(
                command,
                if tried < commands.len() {
                    REQUEST_WAIT
                } else {
                    LAUNCH_WAIT
                },
            ) {
                Ok(()) => return Ok(()),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }
}

fn ghostty_version() -> Option<(u32, u32)> {
    let said = Command::new("ghostty")
        .arg("+version")
        .stdin(Stdio::null())
        .output()
        .ok()?
        .stdout;
    let said = String::from_utf8_lossy(&said);
    let found = pattern!(r"([0-9]+)\.([0-9]+)").captures(&said)?;
    found[1].parse().ok().zip(found[2].parse().ok())
}

/// Succeeds if the command does, or is still running after `wait`.
fn launch(words: &[String], wait: Duration) -> Result<()> {
    let Some((program, arguments)) = words.split_first() else {
        bail!("there is no command")
    };
    // A file, not a pipe: a new window would hold a pipe open for as long as it lives.
    let mut errors = tempfile::tempfile()?;
    let mut command = Command::new(program);
    command
        .args(arguments)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(errors.try_clone()?);
    let mut child = command.spawn().map_err(|error| match error.kind() {
        ErrorKind::NotFound => anyhow!("{program} is not on PATH"),
        _ => anyhow!("cannot start {program}: {error}"),
    })?;
    let deadline = Instant::now() + wait;
    while Instant::now() < deadline {
        match child.try_wait()? {
            None => thread::sleep(Duration::from_millis(10)),
            Some(status) if status.success() => break,
            Some(status) => {
                let mut said = Vec::new();
                errors
                    .rewind()
                    .and_then(|()| errors.take(4096).read_to_end(&mut said))?;
                let said = one_line(&String::from_utf8_lossy(&said), 200);
                bail!(
                    "{program} failed: {}",
                    if said.is_empty() {
                        status.to_string()
                    } else {
                        said
                    }
                );
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_terminal_is_detected() {
        let cases = [
            ("TMUX=x TERM_PROGRAM=iTerm.app", Some(Terminal::Tmux)),
            (
                "ZELLIJ=0 TERM=xterm-kitty KITTY_WINDOW_ID=1",
                Some(Terminal::Zellij),
            ),
            (
                "TERM=xterm-kitty TERM_PROGRAM=Apple_Terminal",
                Some(Terminal::Kitty),
            ),
            (
                "TERM_PROGRAM=ghostty GNOME_TERMINAL_SCREEN=x",
                Some(Terminal::Ghostty),
            ),
            ("WEZTERM_PANE=0", Some(Terminal::Wezterm)),
            ("TERM_PROGRAM=iTerm.app", Some(Terminal::Iterm2)),
            ("TERM_PROGRAM=Apple_Terminal", Some(Terminal::Apple)),
            ("GNOME_TERMINAL_SCREEN=x", Some(Terminal::Gnome)),
            ("KONSOLE_VERSION=221203", Some(Terminal::Konsole)),
            ("WT_SESSION=x", Some(Terminal::Windows)),
            ("TERM_PROGRAM=vscode VTE_VERSION=7000", None),
        ];
        for (set, expected) in cases {
            let variable = |name: &str| {
                set.split(' ')
                    .find_map(|it| Some(it.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
            };
            assert_eq!(Terminal::from_variables(variable), expected, "{set}");
        }
    }
}
