//! A session that really runs its commands with bash and git, and records them as the client does.
//!
//! The ids that the tests expect are therefore git's own.

use std::io::Write;
use std::path::PathBuf;

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};
use serde_json::{Value, json};

use crate::harness::{Run, Sandbox};

pub const SESSION: &str = "5e551011-0000-4000-8000-000000000001";

pub struct Session<'a> {
    sandbox: &'a Sandbox,
    pub cwd: PathBuf,
    /// The zone of the machine that it runs on. Recovery runs in UTC.
    pub zone: &'static str,
    calls: usize,
}

/// `origin` with one commit, made with `flags` to `git init`, and its clone `shop`.
pub fn shop(flags: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!(
        "git init -q {flags} origin && cd origin && mkdir src && echo cart > src/cart.js && echo old > src/old.js
        echo '*.log' > .gitignore && git add -A
        GIT_COMMITTER_DATE='2020-01-01T00:00:00Z' git commit -qm 'Initial import'
        cd .. && git clone -q origin shop"
    ));
    sandbox
}

impl<'a> Session<'a> {
    pub fn new(sandbox: &'a Sandbox, folder: &str) -> Self {
        std::fs::create_dir_all(sandbox.path(folder)).unwrap();
        Self {
            sandbox,
            cwd: sandbox.path(folder),
            zone: "IST-5:30",
            calls: 0,
        }
    }

    /// Runs a script in the session's folder without recording it, as the user might.
    pub fn by_hand(&self, script: &str) -> String {
        let run = self.execute(script);
        assert_eq!(run.code, 0, "{script}\n{}", run.stderr);
        run.stdout.trim_end().to_owned()
    }

    fn execute(&self, script: &str) -> Run {
        let mut bash = self.sandbox.program("bash");
        bash.args(["-c", script])
            .current_dir(&self.cwd)
            .env("TZ", self.zone)
            .output()
            .unwrap()
            .into()
    }

    pub fn bash(&mut self, command: &str) -> &mut Self {
        let (branch, started) = (self.branch(), Utc::now());
        let run = self.execute(command);
        let (stdout, stderr) = (run.stdout.trim_end(), run.stderr.trim_end());
        let text = format!("{stdout}\n{stderr}").trim().to_owned();
        let answer = match run.code {
            0 => (
                text,
                json!({ "stdout": stdout, "stderr": stderr, "interrupted": false }),
            ),
            code => (
                format!("Exit code {code}\n{text}"),
                json!(format!("Error: Exit code {code}")),
            ),
        };
        self.record(
            "Bash",
            json!({ "command": command }),
            answer,
            &branch,
            started,
        )
    }

    /// A Read of the whole file.
    pub fn read(&mut self, path: &str) -> &mut Self {
        let path = self.cwd.join(path);
        let content = self.sandbox.read(&path);
        let lines = content.split('\n').count();
        let file =
            json!({ "filePath": path, "content": content, "startLine": 1, "totalLines": lines });
        let answer = (String::new(), json!({ "type": "text", "file": file }));
        let branch = self.branch();
        self.record(
            "Read",
            json!({ "file_path": path }),
            answer,
            &branch,
            Utc::now(),
        )
    }

    pub fn write(&mut self, path: &str, content: &str) -> &mut Self {
        self.write_earlier(path, content, 0)
    }

    /// A Write that is recorded as `seconds` ago, so that a pause follows it without a wait.
    pub fn write_earlier(&mut self, path: &str, content: &str, seconds: i64) -> &mut Self {
        let path = self.cwd.join(path);
        let kind = if path.exists() { "update" } else { "create" };
        self.sandbox.write(&path, content);
        let text = format!("File created successfully at: {}", path.display());
        let detail =
            json!({ "type": kind, "filePath": path, "content": content, "structuredPatch": [] });
        let branch = self.branch();
        self.record(
            "Write",
            json!({ "file_path": path, "content": content }),
            (text, detail),
            &branch,
            Utc::now() - TimeDelta::seconds(seconds),
        )
    }

    fn branch(&self) -> String {
        self.by_hand("git symbolic-ref -q --short HEAD 2>/dev/null || echo HEAD")
    }

    fn record(
        &mut self,
        tool: &str,
        input: Value,
        (text, detail): (String, Value),
        branch: &str,
        started: DateTime<Utc>,
    ) -> &mut Self {
        self.calls += 1;
        let call = format!(
            "toolu_{}_{}",
            self.cwd.file_name().unwrap().display(),
            self.calls
        );
        let record = |kind: &str, time: DateTime<Utc>, block: Value| {
            json!({
                "type": kind, "uuid": format!("{call}-{kind}"), "sessionId": SESSION, "version": "2.1.358",
                "cwd": self.cwd, "gitBranch": branch, "timestamp": time.to_rfc3339_opts(SecondsFormat::Millis, true),
                "message": { "role": kind, "content": [block] },
            })
        };
        let request = record(
            "assistant",
            started,
            json!({ "type": "tool_use", "id": call, "name": tool, "input": input }),
        );
        let block = json!({ "type": "tool_result", "tool_use_id": call, "content": text, "is_error": detail.is_string() });
        let mut result = record(
            "user",
            if tool == "Bash" { Utc::now() } else { started },
            block,
        );
        result["toolUseResult"] = detail;
        let folder = self.sandbox.path("claude/projects").join(
            self.cwd
                .to_str()
                .unwrap()
                .replace(|c: char| !c.is_ascii_alphanumeric(), "-"),
        );
        std::fs::create_dir_all(&folder).unwrap();
        let mut file = std::fs::File::options()
            .create(true)
            .append(true)
            .open(folder.join(format!("{SESSION}.jsonl")))
            .unwrap();
        writeln!(file, "{request}\n{result}").unwrap();
        self
    }

    /// Deletes the folder, and returns the id of its last commit.
    pub fn lose(&self) -> String {
        let head = self.by_hand("git rev-parse HEAD");
        std::fs::remove_dir_all(&self.cwd).unwrap();
        head
    }

    /// `ccrecover replay` of this session's folder.
    pub fn replay(&self, flags: &[&str]) -> Run {
        self.sandbox
            .run(&[&["replay", "--project", self.cwd.to_str().unwrap()], flags].concat())
    }
}

/// The name and content of every file below `folder`.
pub fn fingerprint(sandbox: &Sandbox, folder: &str) -> String {
    sandbox.sh(&format!(
        "find {folder} -type f -exec cksum {{}} + | sort -k3; find {folder} ! -type f | sort"
    ))
}

/// Makes one test of `$check` for each kind of repository. It is given the flags for `git init`.
macro_rules! in_each_kind_of_repository {
    ($check:ident) => {
        mod $check {
            #[test]
            fn plain() {
                super::$check("");
            }

            #[test]
            fn sha256() {
                super::$check("--object-format=sha256");
            }

            #[test]
            #[ignore = "needs git 2.45 or newer"]
            fn reftable() {
                super::$check("--ref-format=reftable");
            }
        }
    };
}
pub(crate) use in_each_kind_of_repository;

/// The report of `--commits --json`.
pub fn history(run: &Run) -> Value {
    run.json()["history"].clone()
}

pub fn statuses(run: &Run) -> Vec<String> {
    history(run)["commits"]
        .as_array()
        .unwrap()
        .iter()
        .map(|commit| commit["status"].as_str().unwrap().to_owned())
        .collect()
}
