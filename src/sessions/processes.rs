//! The process table.

use crate::base::paths::RealPath;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use sysinfo::{
    Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System, UpdateKind,
};

/// What Linux adds to a link in `/proc` whose target is gone.
const DELETED: &str = " (deleted)";

#[derive(Clone, Debug)]
pub(super) struct Process {
    pub pid: u32,
    pub parent: Option<u32>,
    /// Seconds since the epoch.
    pub started: i64,
    /// Linux's start time in clock ticks since boot, which no change of the clock moves.
    pub ticks: Option<u64>,
    pub arguments: Vec<String>,
}

fn snapshot(which: ProcessesToUpdate<'_>, details: ProcessRefreshKind) -> Option<System> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(which, true, details.without_tasks());
    Some(system)
}

fn running(which: ProcessesToUpdate<'_>) -> Vec<Process> {
    let Some(system) = snapshot(
        which,
        ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always),
    ) else {
        return Vec::new();
    };
    let runs = |process: &&sysinfo::Process| {
        !matches!(
            process.status(),
            ProcessStatus::Zombie | ProcessStatus::Dead
        )
    };
    let describe = |process: &sysinfo::Process| Process {
        pid: process.pid().as_u32(),
        parent: process.parent().map(Pid::as_u32),
        started: process.start_time().try_into().unwrap_or_default(),
        ticks: stat_field(process.pid().as_u32(), 22),
        arguments: process
            .cmd()
            .iter()
            .map(|argument| argument.to_string_lossy().into_owned())
            .collect(),
    };
    system
        .processes()
        .values()
        .filter(runs)
        .map(describe)
        .collect()
}

/// Every running process. `None` if the table cannot be read, which shows in our own absence from
/// it.
pub(super) fn all() -> Option<Vec<Process>> {
    Some(running(ProcessesToUpdate::All))
        .filter(|all| all.iter().any(|process| process.pid == std::process::id()))
}

pub(super) fn one(pid: u32) -> Option<Process> {
    running(ProcessesToUpdate::Some(&[Pid::from_u32(pid)])).pop()
}

/// A numeric field of Linux's `/proc/<pid>/stat`, counted from 1 as in proc(5).
fn stat_field(pid: u32, number: usize) -> Option<u64> {
    let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The second field is the program's name, which may hold spaces and brackets.
    String::from_utf8_lossy(&stat)
        .rsplit_once(')')?
        .1
        .split_whitespace()
        .nth(number - 3)?
        .parse()
        .ok()
}

/// Whether another user has a process of this id, which the table may hide from us.
pub(super) fn is_hidden(pid: u32) -> bool {
    #[cfg(unix)]
    return i32::try_from(pid)
        .ok()
        .and_then(rustix::process::Pid::from_raw)
        .is_some_and(|pid| {
            rustix::process::test_kill_process(pid) == Err(rustix::io::Errno::PERM)
        });
    #[cfg(not(unix))]
    return {
        let _ = pid;
        false
    };
}

fn names_client(path: &str) -> bool {
    let mut parts = path.rsplit(['/', '\\']);
    matches!(parts.next(), Some("claude" | "claude.exe"))
        || matches!(parts.next(), Some("claude-code"))
        || path.contains("claude/versions/")
}

impl Process {
    pub fn is_client(&self) -> bool {
        // The second argument is the client when the first is node or a shell.
        self.arguments
            .iter()
            .take(2)
            .any(|argument| names_client(argument))
    }

    /// Whether a client was started as in `claude mcp serve`. A prompt of one word looks the same.
    pub fn runs_subcommand(&self) -> bool {
        let first = self
            .arguments
            .iter()
            .skip_while(|argument| !names_client(argument))
            .nth(1);
        first.is_some_and(|word| !word.is_empty() && !word.starts_with('-') && !word.contains(' '))
    }

    /// Whether Linux shows it to be the client's own program, reading and writing a terminal that
    /// has been closed. One that runs under node is not recognised, which is as well: it overwrites
    /// its arguments.
    pub fn is_client_on_closed_terminal(&self) -> bool {
        let link =
            |name| std::fs::read_link(format!("/proc/{}/{name}", self.pid)).unwrap_or_default();
        let [program, input, output] =
            ["exe", "fd/0", "fd/1"].map(|name| link(name).to_string_lossy().into_owned());
        let closed = |device: &str| device.starts_with("/dev/pts/") && device.ends_with(DELETED);
        names_client(program.trim_end_matches(DELETED)) && closed(&input) && closed(&output)
    }

    /// Its working directory, if that can be read.
    pub fn directory(&self) -> Option<PathBuf> {
        let pid = Pid::from_u32(self.pid);
        let details = ProcessRefreshKind::nothing().with_cwd(UpdateKind::Always);
        Some(
            snapshot(ProcessesToUpdate::Some(&[pid]), details)?
                .process(pid)?
                .cwd()?
                .to_owned(),
        )
    }

    /// The session that its command line resumes or starts.
    pub fn named_session(&self) -> Option<&str> {
        let value = |flags: &[&str]| {
            self.arguments
                .iter()
                .enumerate()
                .find_map(|(at, argument)| match argument.split_once('=') {
                    Some((flag, value)) => flags.contains(&flag).then_some(value),
                    None => self
                        .arguments
                        .get(at + 1)
                        .filter(|_| flags.contains(&argument.as_str()))
                        .map(String::as_str),
                })
        };
        value(&["--session-id"])
            .or_else(|| value(&["--resume", "-r"]).filter(|_| !self.has_flag(&["--fork-session"])))
    }

    pub fn has_flag(&self, flags: &[&str]) -> bool {
        self.arguments
            .iter()
            .skip(1)
            .any(|argument| flags.contains(&argument.as_str()))
    }

    /// Whether its environment selects the Claude directory `root`. `None` if that cannot be read.
    pub fn uses(&self, root: &Path) -> Option<bool> {
        let pid = Pid::from_u32(self.pid);
        let details = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
        let system = snapshot(ProcessesToUpdate::Some(&[pid]), details)?;
        let environment: &[OsString] = system.process(pid)?.environ();
        let variable = |prefix: &str| {
            let value = environment
                .iter()
                .find_map(|entry| entry.to_str()?.strip_prefix(prefix));
            value.filter(|value| !value.is_empty()).map(PathBuf::from)
        };
        let home = if cfg!(windows) {
            "USERPROFILE="
        } else {
            "HOME="
        };
        let theirs =
            variable("CLAUDE_CONFIG_DIR=").or_else(|| Some(variable(home)?.join(".claude")))?;
        Some(
            theirs
                .real_path()
                .is_ok_and(|theirs| root.real_path().is_ok_and(|ours| ours == theirs)),
        )
    }

    /// `None` where that cannot be told.
    pub fn has_terminal(&self) -> Option<bool> {
        if cfg!(target_os = "linux") {
            return stat_field(self.pid, 7).map(|device| device != 0);
        }
        let ps = std::process::Command::new("/bin/ps")
            .args(["-o", "tty=", "-p", &self.pid.to_string()])
            .output();
        let name = String::from_utf8(ps.ok().filter(|ps| ps.status.success())?.stdout).ok()?;
        Some(!name.trim().starts_with(['?', '-']))
    }

    /// Whether this very process, and not a later one with its id, still runs.
    pub fn still_runs(&self) -> bool {
        one(self.pid).is_some_and(|now| {
            now.ticks == self.ticks && (now.ticks.is_some() || now.started == self.started)
        })
    }

    /// Sends `signal` if the process still runs. Returns whether it was sent.
    pub fn signal(&self, signal: Signal) -> bool {
        let pid = Pid::from_u32(self.pid);
        let system = snapshot(
            ProcessesToUpdate::Some(&[pid]),
            ProcessRefreshKind::nothing(),
        );
        let handle = system
            .as_ref()
            .and_then(|system| system.process(pid))
            .filter(|_| self.still_runs());
        handle.and_then(|handle| handle.kill_with(signal)) == Some(true)
    }
}
