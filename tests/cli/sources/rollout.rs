//! Builds small rollouts, in the shapes that the real Codex CLI writes.

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};

use crate::harness::Sandbox;
use crate::replay::story::{PROJECT, Replayed};

pub const SESSION: &str = "019d8d44-1742-74b0-bce1-cdb243f3d288";

pub struct Rollout {
    pub cwd: String,
    /// Of the last record. Each new one comes a second later.
    pub time: DateTime<Utc>,
    pub lines: Vec<String>,
}

impl Rollout {
    pub fn new(version: &str) -> Self {
        Self::at(PROJECT, version, Value::Null)
    }

    pub fn at(cwd: &str, version: &str, git: Value) -> Self {
        let mut rollout = Self {
            cwd: cwd.to_owned(),
            time: "2020-03-01T10:00:00Z".parse().unwrap(),
            lines: Vec::new(),
        };
        let meta = json!({"id": SESSION, "cwd": cwd, "cli_version": version, "git": git});
        rollout.record("session_meta", meta);
        rollout
    }

    pub fn record(&mut self, kind: &str, payload: Value) -> &mut Self {
        self.time += TimeDelta::seconds(1);
        let record = json!({"timestamp": self.time, "type": kind, "payload": payload});
        self.lines.push(format!("{record}\n"));
        self
    }

    /// A call with no answer yet. `input` is text for a custom tool, or the arguments of a function.
    pub fn ask(&mut self, tool: &str, input: Value) -> &mut Self {
        let id = format!("call_{}", self.lines.len());
        let call = match input {
            Value::String(_) => {
                json!({"type": "custom_tool_call", "name": tool, "call_id": id, "input": input})
            }
            _ => {
                json!({"type": "function_call", "name": tool, "call_id": id, "arguments": input.to_string()})
            }
        };
        self.record("response_item", call)
    }

    /// The answer to the record before it.
    pub fn answer(&mut self, output: impl Into<Value>) -> &mut Self {
        let id = format!("call_{}", self.lines.len() - 1);
        let answer =
            json!({"type": "function_call_output", "call_id": id, "output": output.into()});
        self.record("response_item", answer)
    }

    pub fn ask_patch(&mut self, body: &str) -> &mut Self {
        let patch = format!("*** Begin Patch\n{body}\n*** End Patch\n");
        self.ask("apply_patch", patch.into())
    }

    pub fn patch(&mut self, body: &str) -> &mut Self {
        let output = "Success. Updated the following files:\n";
        let answer = json!({"output": output, "metadata": {"exit_code": 0}});
        self.ask_patch(body).answer(answer.to_string())
    }

    pub fn command(&mut self, text: &str, output: &str) -> &mut Self {
        self.ask("exec_command", json!({"cmd": text}))
            .answer(process("exited with code 0", output))
    }

    /// A script that ran to its end and printed `output`.
    pub fn script(&mut self, code: &str, output: &str) -> &mut Self {
        let header = "Script completed\nWall time 0.1 seconds\nOutput:\n";
        self.ask("exec", code.into())
            .answer(json!([{"text": header}, {"text": output}]))
    }

    pub fn text(&self) -> String {
        self.lines.concat()
    }

    pub fn save(&self, sandbox: &Sandbox) {
        sandbox.write(
            format!(".codex/sessions/2020/03/01/{}", name()),
            self.text(),
        );
    }

    pub fn replay(&self) -> Replayed {
        let sandbox = Sandbox::new();
        self.save(&sandbox);
        super::replay(sandbox, &self.cwd)
    }
}

pub fn name() -> String {
    format!("rollout-2020-03-01T10-00-00-{SESSION}.jsonl")
}

/// The answer of `exec_command` or `write_stdin`.
pub fn process(state: &str, output: &str) -> String {
    format!("Chunk ID: 3aa41c\nWall time: 0.0000 seconds\nProcess {state}\nOutput:\n{output}")
}
