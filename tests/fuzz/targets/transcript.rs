//! Any bytes as a transcript: through lines, calls and evidence to a planned replay.

use std::path::PathBuf;
use std::sync::Arc;

use crate::base::paths::Project;
use crate::base::progress::Silent;
use crate::deliver::files::{self, Effect, OnConflict, Options};
use crate::model::formatting::FormatterRunner;
use crate::replay::host::LocalHost;
use crate::replay::{self, FileSelection, Replay, Request};
use crate::sources::claude::ClaudeSource;
use crate::sources::claude::transcript::discover;
use crate::sources::source::EventSource;
use serde_json::{Value, json};

use super::fixtures;

pub const PROJECT: &str = "/home/dev/shop";

pub fn run(input: &[u8]) -> bool {
    replay(input, &[]).is_some()
}

pub fn seeds() -> Vec<Vec<u8>> {
    fixtures::stretches("recordings")
}

pub fn replay(transcript: &[u8], repositories: &[PathBuf]) -> Option<Replay> {
    replay_with(transcript, repositories, None)
}

pub fn replay_with(
    transcript: &[u8],
    repositories: &[PathBuf],
    formatters: Option<Arc<dyn FormatterRunner>>,
) -> Option<Replay> {
    let file = discover::describe(&fixtures::scratch_file("replayed.jsonl", transcript))
        .unwrap()
        .unwrap();
    let project = Project::new(PROJECT);
    let files = [file];
    let source = ClaudeSource::new(&project, &files, &[]).unwrap();
    replay_sources(&[&source], repositories, formatters)
}

pub fn replay_sources(
    sources: &[&dyn EventSource],
    repositories: &[PathBuf],
    formatters: Option<Arc<dyn FormatterRunner>>,
) -> Option<Replay> {
    let project = Project::new(PROJECT);
    let evidence = replay::gather(sources, &Silent).unwrap();
    let request = Request {
        formatters,
        host: &LocalHost,
        project: &project,
        repositories,
        until: None,
        keep_versions: &|_| true,
        progress: &Silent,
    };
    let mut replay = replay::run(&request, &evidence).unwrap()?;
    if let Ok(loss) = replay.loss(None) {
        replay.undo(loss);
    }
    let options = Options {
        out: None,
        on_conflict: OnConflict::Keep,
        effect: Effect::DryRun,
        prompt_secrets: &evidence.prompt_secrets,
    };
    files::deliver(&replay, &replay.files(FileSelection::default()), &options).unwrap();
    Some(replay)
}

/// Sound records around fuzzed values.
#[derive(Default)]
pub struct Records {
    pub text: String,
    count: usize,
}

impl Records {
    pub fn push(&mut self, mut record: Value) {
        self.count += 1;
        record["uuid"] = self.count.to_string().into();
        record["cwd"] = PROJECT.into();
        record["sessionId"] = "session".into();
        record["version"] = "2.1.358".into();
        record["gitBranch"] = "main".into();
        record["timestamp"] = format!("2020-03-01T10:00:00.{:09}Z", self.count).into();
        self.text += &format!("{record}\n");
    }

    pub fn call(&mut self, tool: &str, input: Value, text: &str, detail: Value) {
        let id = format!("call{}", self.count);
        let request = json!({"type": "tool_use", "id": id, "name": tool, "input": input});
        self.push(json!({"type": "assistant", "message": {"content": [request]}}));
        let answer = json!({"type": "tool_result", "tool_use_id": id, "content": text});
        self.push(
            json!({"type": "user", "message": {"content": [answer]}, "toolUseResult": detail}),
        );
    }

    pub fn write(&mut self, path: &str, content: &str) {
        self.call(
            "Write",
            json!({"file_path": path, "content": content}),
            "",
            json!({"type": "create"}),
        );
    }
}
