//! Recorded crashes, made-up transcripts and stand-ins for the client.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};
use serde_json::{Value, json};

use crate::harness::{Run, Sandbox};

pub const VERSIONS: [&str; 2] = ["2.1.358", "2.1.240"];
pub const HOUR: i64 = 3600;

fn stamp(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Millis, true)
}

pub fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder)
        .into_iter()
        .map(|entry| entry.unwrap().path().to_owned());
    let mut files: Vec<_> = entries.filter(|path| path.is_file()).collect();
    files.sort();
    files
}

pub fn contents_below(folder: &Path) -> Vec<(Vec<u8>, PathBuf)> {
    files_below(folder)
        .into_iter()
        .map(|path| (fs::read(&path).unwrap(), path))
        .collect()
}

pub fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("not text: {value}"))
}

pub fn items(value: &Value) -> &[Value] {
    value
        .as_array()
        .unwrap_or_else(|| panic!("not a list: {value}"))
}

pub fn records(path: &Value) -> Vec<Value> {
    fs::read_to_string(text(path))
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// The JSON of a command that must exit 0.
pub fn succeed(sandbox: &Sandbox, arguments: &[&str]) -> Value {
    let run = sandbox.run(&[arguments, &["--json"]].concat());
    assert_eq!(run.code, 0, "{run:#?}");
    run.json()
}

/// Runs a command that must fail, saying `why`, and change nothing.
pub fn refuse(sandbox: &Sandbox, arguments: &[&str], why: &str) {
    let before = contents_below(&sandbox.path("claude"));
    let run = sandbox.run(arguments);
    assert!(
        run.code == 2 && run.stderr.contains(why),
        "{arguments:?} should say {why:?}: {run:#?}"
    );
    assert!(
        contents_below(&sandbox.path("claude")) == before,
        "{arguments:?} changed the Claude directory"
    );
}

pub fn session<'s>(scan: &'s Value, id: &str) -> &'s Value {
    items(&scan["sessions"])
        .iter()
        .find(|it| it["id"] == id)
        .unwrap_or_else(|| panic!("no {id} in {scan:#}"))
}

pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A recorded crash, moved into a sandbox and to `age` seconds ago.
pub struct Crash {
    pub sandbox: Sandbox,
    pub expected: Vec<Value>,
}

impl Crash {
    pub fn load(version: &str, age: i64) -> Self {
        let sandbox = Sandbox::unpack(&format!("crashes/crash.{version}.tar.gz"));
        let times = regex::Regex::new(r"20[0-9]{2}-[0-9-]{5}T[0-9:.]{12}Z").unwrap();
        let time = |text: &str| text.parse::<DateTime<Utc>>().unwrap();
        let mut files = contents_below(&sandbox.path("claude"));
        files.push((
            sandbox.read("expected.json").into(),
            sandbox.path("expected.json"),
        ));
        let files: Vec<_> = files
            .into_iter()
            .map(|(bytes, path)| (String::from_utf8(bytes).unwrap(), path))
            .collect();
        let last = files
            .iter()
            .flat_map(|(text, _)| times.find_iter(text))
            .map(|it| time(it.as_str()))
            .max()
            .unwrap();
        let shift = Utc::now() - TimeDelta::seconds(age) - last;
        let root = sandbox.root.to_str().unwrap();
        for (text, path) in files {
            let text = text
                .replace("/home/dev/.claude", "/home/dev/claude")
                .replace("/home/dev", root);
            // The lab had its own process namespace. Here the clients are to have died on this machine.
            let text = text.replace("pidDomain", "recordedDomain");
            fs::remove_file(&path).unwrap();
            fs::write(
                path,
                &*times.replace_all(&text, |it: &regex::Captures<'_>| {
                    stamp(time(&it[0]) + shift)
                }),
            )
            .unwrap();
        }
        let expected: Value = serde_json::from_str(&sandbox.read("expected.json")).unwrap();
        Self {
            expected: items(&expected["sessions"]).to_vec(),
            sandbox,
        }
    }

    pub fn case(&self, why: &str) -> &Value {
        self.expected
            .iter()
            .find(|session| session["why"] == why)
            .unwrap()
    }

    pub fn id(&self, why: &str) -> &str {
        text(&self.case(why)["id"])
    }
}

/// A process that the test owns, and ends when it is dropped.
pub struct StandIn(pub Child);

impl StandIn {
    pub fn start(command: &mut Command) -> Self {
        Self(command.spawn().unwrap())
    }

    pub fn client_of(sandbox: &Sandbox, session: &str) -> Self {
        let stand_in = Self::start(sandbox.program("sleep").arg("600"));
        stand_in.register(sandbox, session, json!({}));
        stand_in
    }

    pub fn register(&self, sandbox: &Sandbox, session: &str, changes: Value) {
        let pid = self.0.id();
        let stat = fs::read_to_string(format!("/proc/{pid}/stat"));
        let start = match stat {
            Ok(stat) => stat
                .rsplit_once(')')
                .unwrap()
                .1
                .split_whitespace()
                .nth(19)
                .unwrap()
                .to_owned(),
            Err(_) => sandbox.sh(&format!("LC_ALL=C ps -o lstart= -p {pid}")),
        };
        let mut entry = json!({
            "pid": pid, "sessionId": session, "cwd": sandbox.path("shop"), "procStart": start,
            "startedAt": Utc::now().timestamp_millis(), "kind": "interactive", "entrypoint": "cli",
        });
        entry
            .as_object_mut()
            .unwrap()
            .extend(changes.as_object().unwrap().clone());
        sandbox.write(format!("claude/sessions/{pid}.json"), entry.to_string());
    }

    pub fn runs(&mut self) -> bool {
        self.0.try_wait().unwrap().is_none()
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Installs a shell script as `bin/<name>`.
pub fn install(sandbox: &Sandbox, name: &str, body: &str) {
    // Written by another process: a thread that forks while we hold the file open would make it "busy".
    sandbox.write("script", format!("#!/bin/sh\n{body}\n"));
    sandbox.sh(&format!("mkdir -p bin && cp script bin/{name}"));
    fs::set_permissions(
        sandbox.path("bin").join(name),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
}

/// `open-tabs` with the sandbox's `bin/` first on PATH, where a stand-in hides any real client.
pub fn open_tabs(sandbox: &Sandbox, arguments: &[&str]) -> Command {
    if !sandbox.path("bin/claude").exists() {
        install(sandbox, "claude", "exit 0");
    }
    let mut command = sandbox.ccrecover(&[&["open-tabs"], arguments].concat());
    command.env(
        "PATH",
        format!(
            "{}:{}",
            sandbox.path("bin").display(),
            std::env::var("PATH").unwrap()
        ),
    );
    command
}

pub fn finish(command: &mut Command) -> Run {
    command.output().unwrap().into()
}

/// A made-up transcript, in the client's own field order, whose records are a second apart.
pub struct Talk {
    pub id: String,
    pub cwd: PathBuf,
    pub lines: Vec<String>,
    pub time: DateTime<Utc>,
    pub agent: Option<String>,
    pub sidechain: bool,
    pub parent: Option<String>,
}

impl Talk {
    /// In `~/shop`, starting `age` seconds ago.
    pub fn new(sandbox: &Sandbox, id: &str, age: i64) -> Self {
        fs::create_dir_all(sandbox.path("shop")).unwrap();
        let time = Utc::now() - TimeDelta::seconds(age);
        Self {
            id: id.into(),
            cwd: sandbox.path("shop"),
            lines: Vec::new(),
            time,
            agent: None,
            sidechain: false,
            parent: None,
        }
    }

    pub fn agent(&self, id: &str) -> Self {
        let (session, cwd) = (self.id.clone(), self.cwd.clone());
        Self {
            id: session,
            cwd,
            lines: Vec::new(),
            time: self.time,
            agent: Some(id.into()),
            sidechain: true,
            parent: None,
        }
    }

    pub fn later(&mut self, seconds: i64) -> &mut Self {
        self.time += TimeDelta::seconds(seconds);
        self
    }

    pub fn note(&mut self, mut record: Value) -> &mut Self {
        record["timestamp"] = json!(stamp(self.later(1).time));
        self.lines.push(record.to_string());
        self
    }

    pub fn add(&mut self, kind: &str, message: Value, more: Value) -> &mut Self {
        let id = format!(
            "{}-{}",
            self.agent.as_ref().unwrap_or(&self.id),
            self.lines.len()
        );
        let mut record = json!({
            "parentUuid": self.parent.replace(id.clone()), "isSidechain": self.sidechain, "type": kind, "message": message,
            "uuid": id, "timestamp": "", "cwd": self.cwd, "sessionId": self.id, "version": "2.1.240", "gitBranch": "main",
        });
        let fields = record.as_object_mut().unwrap();
        fields.extend(
            self.agent
                .iter()
                .map(|agent| ("agentId".to_owned(), json!(agent))),
        );
        fields.extend(more.as_object().unwrap().clone());
        self.note(record)
    }

    pub fn ask(&mut self, prompt: &str) -> &mut Self {
        self.add(
            "user",
            json!({ "role": "user", "content": prompt }),
            json!({}),
        )
    }

    pub fn say(&mut self, block: Value, stop: Value) -> &mut Self {
        let id = format!("msg{}", self.lines.len());
        self.add(
            "assistant",
            json!({ "id": id, "content": [block], "stop_reason": stop }),
            json!({}),
        )
    }

    pub fn answer(&mut self, text: &str) -> &mut Self {
        self.say(json!({ "type": "text", "text": text }), json!("end_turn"))
    }

    pub fn call(&mut self, tool: &str, input: Value) -> &mut Self {
        let id = format!("call{}", self.lines.len());
        self.say(
            json!({ "type": "tool_use", "id": id, "name": tool, "input": input }),
            json!("tool_use"),
        )
    }

    pub fn bash(&mut self, command: &str) -> &mut Self {
        self.call("Bash", json!({ "command": command }))
    }

    fn reply(&mut self, text: &str, failed: bool, details: Value) -> &mut Self {
        let call = format!("call{}", self.lines.len() - 1);
        let block = json!({ "type": "tool_result", "tool_use_id": call, "content": text, "is_error": failed });
        self.add(
            "user",
            json!({ "role": "user", "content": [block] }),
            json!({ "toolUseResult": details }),
        )
    }

    pub fn result(&mut self, text: &str, details: Value) -> &mut Self {
        self.reply(text, false, details)
    }

    pub fn error(&mut self, text: &str) -> &mut Self {
        self.reply(text, true, json!(text))
    }

    pub fn queue(&mut self, operation: &str, content: Option<&str>) -> &mut Self {
        self.note(json!({ "type": "queue-operation", "operation": operation, "content": content }))
    }

    pub fn bytes(&self) -> String {
        self.lines.iter().flat_map(|line| [line, "\n"]).collect()
    }

    /// Writes it where the client would, and returns that path.
    pub fn save(&self, sandbox: &Sandbox) -> PathBuf {
        let path = sandbox.path("claude/projects/p").join(match &self.agent {
            None => format!("{}.jsonl", self.id),
            Some(agent) => format!("{}/subagents/agent-{agent}.jsonl", self.id),
        });
        let _ = fs::remove_file(&path);
        sandbox.write(&path, self.bytes());
        path
    }
}

pub fn notice(task: &str, status: &str) -> String {
    format!(
        "<task-notification>\n<task-id>{task}</task-id>\n<status>{status}</status>\n</task-notification>"
    )
}
