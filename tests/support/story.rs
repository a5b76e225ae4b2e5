//! Builds small transcripts, in the shapes that the real client writes.

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};
use serde_json::{Value, json};

use super::sandbox::Sandbox;

pub const PROJECT: &str = "/home/dev/shop";

#[derive(Clone)]
pub struct Story {
    pub session: String,
    pub cwd: String,
    pub version: String,
    pub branch: String,
    /// Of the last record. Each new one comes a second later.
    pub time: DateTime<Utc>,
    pub records: Vec<Value>,
}

impl Story {
    /// A session in `PROJECT`, which exists on no disk.
    pub fn new() -> Self {
        Self::at(PROJECT)
    }

    pub fn at(cwd: &str) -> Self {
        Self {
            session: "11111111-1111-4111-8111-111111111111".into(),
            cwd: cwd.into(),
            version: "2.1.358".into(),
            branch: "main".into(),
            time: "2020-03-01T10:00:00Z".parse().unwrap(),
            records: Vec::new(),
        }
    }

    /// Another session in the same place, which begins a minute after this one's last record.
    pub fn next(&self, session: &str) -> Self {
        Self {
            session: session.into(),
            time: self.time + TimeDelta::minutes(1),
            records: Vec::new(),
            ..self.clone()
        }
    }

    /// Adds `fields` as a record, with the ones that every record has.
    pub fn record(&mut self, fields: Value) -> &mut Self {
        self.time += TimeDelta::seconds(1);
        let mut record = json!({
            "parentUuid": self.records.last().map(|last| &last["uuid"]),
            "uuid": format!("{}-{}", self.session, self.records.len()),
            "sessionId": self.session,
            "cwd": self.cwd,
            "version": self.version,
            "gitBranch": self.branch,
            "timestamp": self.time.to_rfc3339_opts(SecondsFormat::Millis, true),
        });
        record
            .as_object_mut()
            .unwrap()
            .extend(fields.as_object().unwrap().clone());
        self.records.push(record);
        self
    }

    pub fn prompt(&mut self, text: &str) -> &mut Self {
        self.record(json!({"type": "user", "message": {"role": "user", "content": text}}))
    }

    /// A call with no result yet.
    pub fn ask(&mut self, tool: &str, input: Value) -> &mut Self {
        let id = format!("toolu_{}_{}", self.session, self.records.len());
        let block = json!({"type": "tool_use", "id": id, "name": tool, "input": input});
        self.record(
            json!({"type": "assistant", "message": {"role": "assistant", "content": [block]}}),
        )
    }

    /// The result of the last call. A string for `detail` makes it an error, as in real records.
    pub fn answer(&mut self, text: &str, detail: Value) -> &mut Self {
        let id = &self.records.last().unwrap()["message"]["content"][0]["id"];
        let block = json!({"type": "tool_result", "tool_use_id": id, "content": text, "is_error": detail.is_string()});
        self.record(json!({"type": "user", "message": {"role": "user", "content": [block]}, "toolUseResult": detail}))
    }

    pub fn path(&self, path: &str) -> String {
        if path.starts_with('/') {
            path.into()
        } else {
            format!("{}/{path}", self.cwd)
        }
    }

    /// A Write of a new file.
    pub fn write(&mut self, path: &str, content: &str) -> &mut Self {
        let path = self.path(path);
        let detail = json!({"type": "create", "filePath": path, "content": content});
        self.ask("Write", json!({"file_path": path, "content": content}));
        self.answer(&format!("File created successfully at: {path}"), detail)
    }

    /// An Edit whose result does not hold the original, as for any large file.
    pub fn edit(&mut self, path: &str, old: &str, new: &str) -> &mut Self {
        let path = self.path(path);
        let detail =
            json!({"filePath": path, "oldString": old, "newString": new, "originalFile": null});
        self.ask(
            "Edit",
            json!({"file_path": path, "old_string": old, "new_string": new}),
        );
        self.answer(
            &format!("The file {path} has been updated successfully."),
            detail,
        )
    }

    pub fn read(&mut self, path: &str, content: &str) -> &mut Self {
        self.read_lines(path, content, 1, usize::MAX)
    }

    /// A Read of at most `most` lines from line `first` on, of a file that holds `content`.
    pub fn read_lines(
        &mut self,
        path: &str,
        content: &str,
        first: usize,
        most: usize,
    ) -> &mut Self {
        let (path, lines) = (self.path(path), content.split('\n').collect::<Vec<_>>());
        let shown: Vec<&str> = lines.iter().copied().skip(first - 1).take(most).collect();
        let file = json!({"filePath": path, "content": shown.join("\n"), "startLine": first, "totalLines": lines.len()});
        self.ask("Read", json!({"file_path": path}))
            .answer("", json!({"type": "text", "file": file}))
    }

    /// A command that succeeded and printed nothing.
    pub fn bash(&mut self, command: &str) -> &mut Self {
        self.ran(command, 0, "")
    }

    pub fn ran(&mut self, command: &str, code: i32, output: &str) -> &mut Self {
        let output = output.trim_start_matches('\n').trim_end();
        self.ask("Bash", json!({"command": command}));
        match code {
            0 => self.answer(
                output,
                json!({"stdout": output, "stderr": "", "interrupted": false}),
            ),
            _ => self.answer(
                &format!("Exit code {code}\n{output}"),
                json!(format!("Error: Exit code {code}")),
            ),
        }
    }

    pub fn text(&self) -> String {
        self.records
            .iter()
            .map(|record| format!("{record}\n"))
            .collect()
    }

    /// Where `save` puts it, from the sandbox's root.
    pub fn file(&self) -> String {
        format!(
            "claude/projects/{}/{}.jsonl",
            self.cwd.replace(|c: char| !c.is_alphanumeric(), "-"),
            self.session
        )
    }

    pub fn save(&self, sandbox: &Sandbox) {
        sandbox.write(self.file(), self.text());
    }
}
