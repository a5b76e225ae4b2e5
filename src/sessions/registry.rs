//! The client's list of running sessions, `sessions/<pid>.json`, and whether an entry is still
//! true.

use std::fs;
use std::io::{self, ErrorKind};

use chrono::NaiveDateTime;
use serde::Deserialize;
use serde_json::Value;

use super::files::{name_of, read_json};
use super::processes::Process;
use crate::base::home::ClaudeDir;

/// Start times are known to a second, and Linux derives them from a boot time that wobbles.
const SLACK_SECONDS: i64 = 5;
/// A client registers this soon after its process starts, even behind a first-run question.
const STARTUP_SECONDS: i64 = 600;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct RegistryEntry {
    pub pid: u32,
    pub session_id: String,
    pub cwd: Option<String>,
    /// Milliseconds since the epoch.
    pub started_at: Option<i64>,
    /// Clock ticks on Linux, a date elsewhere.
    proc_start: Option<Value>,
    pid_domain: Option<String>,
    kind: Option<String>,
    entrypoint: Option<String>,
}

/// The entries, and a warning for each that cannot be read. Old clients keep no registry.
pub(super) fn read(
    claude: &ClaudeDir,
    warnings: &mut Vec<String>,
) -> io::Result<Vec<RegistryEntry>> {
    let listing = match fs::read_dir(claude.root.join("sessions")) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        listing => listing?,
    };
    let mut entries = Vec::new();
    for file in listing {
        let path = file?.path();
        let Some(pid) = name_of(&path)
            .strip_suffix(".json")
            .and_then(|pid| pid.parse().ok())
        else {
            continue;
        };
        match read_json::<RegistryEntry>(&path) {
            Ok(entry) => entries.push(RegistryEntry { pid, ..entry }),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => {
                warnings.push(format!("cannot read {}: {error}", path.display()));
                entries.push(RegistryEntry {
                    pid,
                    ..RegistryEntry::default()
                });
            }
        }
    }
    Ok(entries)
}

impl RegistryEntry {
    /// Whether the recorded start time is that of `process`. `None` if none can be compared.
    fn same_start(&self, process: &Process) -> Option<bool> {
        let recorded = self.proc_start.as_ref()?;
        let text = recorded
            .as_str()
            .map_or_else(|| recorded.to_string(), str::to_owned);
        if let Ok(ticks) = text.parse::<u64>() {
            return process.ticks.map(|actual| actual == ticks);
        }
        let date = NaiveDateTime::parse_from_str(text.trim(), "%a %b %e %H:%M:%S %Y").ok()?;
        Some((date.and_utc().timestamp() - process.started).abs() <= SLACK_SECONDS)
    }

    /// Whether `process` wrote this entry, beyond doubt: enough to signal it.
    pub fn is_surely(&self, process: &Process) -> bool {
        let Some(registered) = self.started_at else {
            return false;
        };
        let delay = registered / 1000 - process.started;
        let ours = !self.is_foreign() && self.pid == process.pid && delay >= -SLACK_SECONDS;
        ours && self
            .same_start(process)
            .unwrap_or_else(|| delay < STARTUP_SECONDS && process.is_client())
    }

    /// Whether `process` may have written it: enough to leave the session alone.
    pub fn may_be(&self, process: &Process) -> bool {
        let same_start = self.same_start(process);
        // From outside a container, its processes have other ids but the same start ticks.
        if self.pid != process.pid {
            return self.is_foreign() && same_start == Some(true) && process.is_client();
        }
        let delay = self
            .started_at
            .map(|registered| registered / 1000 - process.started);
        match same_start {
            Some(false) => false,
            // Ticks restart at boot. But a clock that was set forward also makes a process look too
            // young.
            Some(true) => delay.is_none_or(|delay| delay >= -SLACK_SECONDS) || process.is_client(),
            None => delay.is_none_or(|delay| {
                delay >= -SLACK_SECONDS && (delay < STARTUP_SECONDS || process.is_client())
            }),
        }
    }

    /// Written in another process namespace or on another machine, where its pid means something
    /// else.
    pub fn is_foreign(&self) -> bool {
        let Some(domain) = self.pid_domain.as_deref() else {
            return false;
        };
        match domain.split_once(':').unwrap_or((domain, "")) {
            ("linux", rest) if cfg!(target_os = "linux") => Self::is_other_namespace(rest),
            ("darwin", _) => !cfg!(target_os = "macos"),
            ("win32", host) if cfg!(windows) => {
                let is_ours = |name: String| host.is_empty() || name.eq_ignore_ascii_case(host);
                !std::env::var("COMPUTERNAME").map_or(true, is_ours)
            }
            _ => true,
        }
    }

    fn is_other_namespace(domain: &str) -> bool {
        let (machine, namespace) = domain.split_once(':').unwrap_or_default();
        let our_machine = fs::read_to_string("/etc/machine-id").unwrap_or_default();
        let same_machine =
            machine.is_empty() || our_machine.trim().is_empty() || our_machine.trim() == machine;
        !same_machine
            || !fs::read_link("/proc/self/ns/pid").is_ok_and(|ours| ours.as_os_str() == namespace)
    }

    /// 2.1.100 records no start time, and keeps the first session's id after `/clear` or
    /// `--resume`.
    pub fn names_its_session_reliably(&self) -> bool {
        self.proc_start.is_some()
    }

    /// Started by a person in a terminal, not by an editor, a script or as a background session.
    pub fn is_interactive(&self) -> bool {
        self.kind.as_deref() == Some("interactive")
            && self.entrypoint.as_deref().is_none_or(|from| from == "cli")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const STARTED: i64 = 1_796_000_000;

    fn verdicts(proc_start: Value, registered_after: i64, program: &str) -> (bool, bool) {
        let entry = json!({ "pid": 7, "procStart": proc_start, "startedAt": (STARTED + registered_after) * 1000 });
        let entry: RegistryEntry = serde_json::from_value(entry).unwrap();
        let process = Process {
            pid: 7,
            parent: None,
            started: STARTED,
            ticks: Some(500),
            arguments: vec![program.into()],
        };
        (entry.may_be(&process), entry.is_surely(&process))
    }

    #[test]
    fn a_process_is_known_by_its_start_time() {
        assert_eq!(verdicts(json!("500"), 1, "x"), (true, true));
        assert_eq!(verdicts(json!("499"), 1, "claude"), (false, false));
        assert_eq!(
            verdicts(json!("Mon Nov 30 00:53:20 2026"), 1, "x"),
            (true, true)
        );
        assert_eq!(
            verdicts(json!("Sun Nov  1 00:53:20 2026"), 1, "claude"),
            (false, false)
        );
    }

    #[test]
    fn equal_ticks_from_an_earlier_boot_never_justify_a_signal() {
        assert_eq!(verdicts(json!("500"), -9000, "x"), (false, false));
        assert_eq!(verdicts(json!("500"), -9000, "claude"), (true, false));
    }

    #[test]
    fn without_a_start_time_the_process_must_be_about_as_old_as_the_entry() {
        assert_eq!(verdicts(Value::Null, 1, "claude"), (true, true));
        assert_eq!(verdicts(Value::Null, -60, "claude"), (false, false));
        assert_eq!(verdicts(Value::Null, 9000, "init"), (false, false));
    }
}
