//! Starts a formatter: with no shell, a bare environment and a time limit.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use wait_timeout::ChildExt;

use super::Problem;
use super::installed::search_path;
use crate::base::limits::{FILE_BYTES, FORMATTER_SECONDS};
use crate::base::secrets;
use crate::base::text::{one_line, pattern};

/// The variables that programs and version managers need to find their own files.
#[rustfmt::skip]
const INHERITED: &[&str] = &[
    "HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "SYSTEMROOT", "XDG_CONFIG_HOME",
    "XDG_DATA_HOME", "RUSTUP_HOME", "CARGO_HOME", "GOPATH", "GOMODCACHE", "PYENV_ROOT",
    "MISE_DATA_DIR", "ASDF_DATA_DIR", "VOLTA_HOME",
];

/// These switch off the downloads of toolchains and version managers, and colours.
const FIXED: &[(&str, &str)] = &[
    ("RUSTUP_AUTO_INSTALL", "0"),
    ("CARGO_NET_OFFLINE", "true"),
    ("GOTOOLCHAIN", "local"),
    ("GOPROXY", "off"),
    ("GOSUMDB", "off"),
    ("GOVCS", "*:off"),
    ("CGO_ENABLED", "0"),
    ("npm_config_offline", "true"),
    ("COREPACK_ENABLE_NETWORK", "0"),
    ("UV_OFFLINE", "1"),
    ("MISE_OFFLINE", "1"),
    ("MISE_NOT_FOUND_AUTO_INSTALL", "0"),
    ("PYTHONDONTWRITEBYTECODE", "1"),
    ("PYTHONUTF8", "1"),
    ("NO_COLOR", "1"),
];

pub struct Finished {
    pub code: Option<i32>,
    pub output: Vec<u8>,
    pub errors: String,
}

impl Finished {
    pub fn messages(&self) -> String {
        format!("{}\n{}", self.errors, String::from_utf8_lossy(&self.output))
    }

    /// Quotes the line that most likely says what went wrong.
    pub fn failure(&self) -> Problem {
        let messages = self.messages();
        let lines = || messages.lines().filter(|line| !line.trim().is_empty());
        let is_error = |line: &&str| pattern!(r"(?i)×|error\b|cannot|couldn't").is_match(line);
        let line = lines().find(is_error).or(lines().next());
        let line = line.unwrap_or("it gave no reason").trim();
        let relative = pattern!(r"[^\s'\x22]*ccrecover-format-\w+[/\\]project[/\\]");
        let line = relative.replace_all(line, "");
        Problem::Failed(one_line(&secrets::mask(&line), 160))
    }
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

/// A command whose caches and temporary files go into `scratch`.
pub fn command(program: &Path, scratch: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(FIXED.iter().copied());
    for name in INHERITED {
        command.envs(std::env::var_os(name).map(|value| (name, value)));
    }
    command.envs(std::env::join_paths(search_path()).map(|path| ("PATH", path)));
    for name in [
        "TMPDIR",
        "TEMP",
        "XDG_CACHE_HOME",
        "GOCACHE",
        "BLACK_CACHE_DIR",
    ] {
        command.env(name, scratch);
    }
    command.current_dir(scratch);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command
}

pub fn run(command: &mut Command, input: &[u8]) -> Result<Finished, Problem> {
    run_within(command, input, Duration::from_secs(FORMATTER_SECONDS))
}

/// Its streams are files, so that a child which it leaves behind cannot keep us waiting.
fn run_within(command: &mut Command, input: &[u8], limit: Duration) -> Result<Finished, Problem> {
    let mut stdin = tempfile::tempfile()?;
    stdin.write_all(input)?;
    stdin.rewind()?;
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let mut child = command
        .stdin(stdin)
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?)
        .spawn()?;
    let Some(status) = child.wait_timeout(limit)? else {
        kill(&mut child);
        return Err(Problem::TimedOut);
    };
    Ok(Finished {
        code: status.code(),
        output: read_whole(stdout)?,
        errors: String::from_utf8_lossy(&read_whole(stderr)?).into_owned(),
    })
}

pub fn read_whole(mut file: File) -> Result<Vec<u8>, Problem> {
    if file.metadata()?.len() > FILE_BYTES as u64 {
        return Err(Problem::Failed("it wrote more than the limit".to_owned()));
    }
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A launcher may have started the real program, so the whole group goes. An error means that it
/// has ended already.
fn kill(child: &mut Child) {
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
    }
    let _ = child.kill();
    let _ = child.wait();
}

#[cfg(all(test, unix))]
mod tests {
    use std::process::Stdio;

    use super::*;

    fn shell(script: &str, scratch: &Path) -> Command {
        let mut shell = command(Path::new("/bin/sh"), scratch);
        shell.args(["-c", script]);
        shell
    }

    #[test]
    fn a_program_that_passes_the_time_limit_is_stopped() {
        let scratch = tempfile::tempdir().unwrap();
        let mut hanging = shell("sleep 60", scratch.path());
        let result = run_within(&mut hanging, b"", Duration::from_millis(10));
        assert!(matches!(result, Err(Problem::TimedOut)));
    }

    #[test]
    fn stopping_a_launcher_stops_the_program_that_it_started() {
        let scratch = tempfile::tempdir().unwrap();
        let mut launcher = shell("(echo up; sleep 60; echo survived) & wait", scratch.path());
        let mut child = launcher.stdout(Stdio::piped()).spawn().unwrap();
        let mut output = child.stdout.take().unwrap();
        output.read_exact(&mut [0; 3]).unwrap();
        kill(&mut child);
        assert_eq!(io::read_to_string(output).unwrap(), "");
    }
}
